//! Each sample's mean depth, for `--depth`.

use anyhow::Result;
use ngs_core::{
    align::{Merge, flags},
    note,
    reference::example_names,
    region::Targets,
};

use crate::design::{Design, Sample};

/// A longer stretch with no read in any sample was not sequenced, and does not lower the mean.
const LONGEST_GAP: usize = 1000;
const UNCOUNTED: u16 = flags::UNMAPPED | flags::SECONDARY | flags::FAILED | flags::DUPLICATE;

/// Aligned bases per position of `targets`, or else of the part of the genome that has reads.
pub fn measure(mut merge: Merge, design: &Design, targets: Option<&Targets>) -> Result<Vec<f64>> {
    let mut bases = vec![0; design.samples.len()];
    let (mut sequenced, mut reached) = (0, None);
    while let Some((input, record)) = merge.next_record()? {
        let (Some(contig), Some(span), false) = (record.contig(), record.span(), record.has(UNCOUNTED))
        else {
            continue;
        };
        let from = match reached {
            Some((last_contig, end)) if last_contig == contig && span.start <= end + LONGEST_GAP => end,
            _ => span.start,
        };
        sequenced += span.end.saturating_sub(from);
        reached = Some((contig, span.end.max(from)));

        let (mut start, mut aligned) = (span.start, 0);
        for op in record.cigar().filter(|op| op.kind.consumes_reference()) {
            let end = start + op.len;
            if op.kind.is_aligned() {
                aligned += targets.map_or(op.len, |targets| {
                    targets
                        .overlapping(contig, start..end)
                        .map(|span| span.end.min(end) - span.start.max(start))
                        .sum()
                });
            }
            start = end;
        }
        design.routes[input]
            .samples_of(record, &mut None)?
            .iter()
            .for_each(|&sample| bases[sample] += aligned);
    }
    let positions = targets.map_or(sequenced, Targets::bases).max(1);
    Ok(bases.into_iter().map(|bases| bases as f64 / positions as f64).collect())
}

/// Lowers each sample's fraction so that it has the `wanted` depth, if it has that much.
pub fn thin_to(wanted: f64, depths: &[f64], samples: &mut [Sample]) {
    for (sample, depth) in samples.iter_mut().zip(depths) {
        sample.fraction *= (wanted / depth).min(1.0);
    }
    let shallow = samples
        .iter()
        .zip(depths)
        .filter(|(_, depth)| **depth < wanted)
        .map(|(sample, _)| sample.name.as_str());
    if let count @ 1.. = shallow.clone().count() {
        note!(
            "{count} samples have less than {wanted}x and are not thinned to it: {}",
            example_names(shallow)
        );
    }
}
