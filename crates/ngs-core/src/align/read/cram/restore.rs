//! Fields that CRAM leaves to the decoder, where noodles 0.119 and htslib choose differently.

use rustc_hash::FxHashMap;

use crate::align::{Batch, Record, flags, record::offset};

/// Gives unmapped reads MAPQ 0, and a pair's leftmost read the positive TLEN. noodles gives that to
/// whichever comes first in the file.
pub(super) fn as_htslib_does(batch: &mut Batch) {
    let (mut unmapped, mut swapped, mut start) = (Vec::new(), Vec::new(), 0);
    let mut suspects = FxHashMap::default();
    for record in batch.iter() {
        let length = record.template_length();
        let order = (record.position(), record.has(flags::REVERSE));
        if record.has(flags::UNMAPPED) {
            unmapped.push(start);
        } else if length > 0 && order > (record.mate_position(), record.has(flags::MATE_REVERSE)) {
            suspects.insert(record.name(), (start, record));
        } else if length < 0
            && !suspects.is_empty()
            && let Some((first_start, first)) = suspects.remove(record.name())
            && first.template_length() == -length
            && outer_span(first, record) == Some(length.unsigned_abs() as usize)
        {
            swapped.extend([(first_start, length), (start, -length)]);
        }
        start += record.as_bytes().len();
    }
    unmapped.into_iter().for_each(|start| batch.bytes[start + offset::MAPQ] = 0);
    for (start, length) in swapped {
        batch.bytes[start + offset::TEMPLATE_LENGTH..][..4].copy_from_slice(&length.to_le_bytes());
    }
}

/// What a decoder computes. Any other TLEN was stored in the file, and is right as it is.
fn outer_span(first: Record<'_>, second: Record<'_>) -> Option<usize> {
    let (first, second) = (first.span()?, second.span()?);
    Some(first.end.max(second.end) - first.start.min(second.start))
}
