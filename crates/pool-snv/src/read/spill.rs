//! Reads in a temporary file, grouped into buckets so that a share of them can be read back.

use std::{fs::File, ops::Range, os::unix::fs::FileExt, sync::Arc};

use anyhow::{Context, Result};
use ngs_core::{
    align::{Record, flags},
    io::temporary_file,
    seed,
};

use super::shelves::Held;

pub const BUCKETS: usize = 1 << u8::BITS;
/// A new file is begun past this size, so that the old one can go when its reads are done with.
const FILE_BYTES: u64 = 64 << 20;
/// Before each record: its input, start, end and length.
const LEAD_BYTES: usize = 16;

/// The bucket of each read. Mates are in the same one.
pub fn buckets(held: &Held) -> Vec<u8> {
    let each = held.entries.iter().enumerate().map(|(index, entry)| match held.record(entry) {
        record if record.has(flags::PAIRED) => seed::hash(0, record.name()) as u8,
        _ => index as u8,
    });
    each.collect()
}

/// The file that is being filled, and its length.
#[derive(Default)]
pub struct Spill(Option<(Arc<File>, u64)>);

/// The reads of one [`Spill::write`].
pub struct Spilled {
    file: Arc<File>,
    /// Where each bucket starts in the file, and where the last ends.
    bounds: Vec<u64>,
}

impl Spill {
    pub fn write(&mut self, held: &Held) -> Result<Spilled> {
        let (file, start) = match self.0.take() {
            Some((file, length)) if length < FILE_BYTES => (file, length),
            _ => (Arc::new(temporary_file()?), 0),
        };
        let mut members = vec![Vec::new(); BUCKETS];
        for (entry, bucket) in held.entries.iter().zip(buckets(held)) {
            members[usize::from(bucket)].push(entry);
        }
        let (mut bounds, mut end, mut bytes) = (vec![start], start, Vec::new());
        for entries in members {
            bytes.clear();
            for entry in entries {
                let record = held.record(entry).as_bytes();
                let lead = [entry.input, entry.start, entry.end, record.len() as u32];
                bytes.extend_from_slice(lead.map(u32::to_le_bytes).as_flattened());
                bytes.extend_from_slice(record);
            }
            file.write_all_at(&bytes, end).context("cannot write very deep reads to a file in $TMPDIR")?;
            end += bytes.len() as u64;
            bounds.push(end);
        }
        self.0 = Some((Arc::clone(&file), end));
        Ok(Spilled { file, bounds })
    }
}

impl Spilled {
    /// Appends the reads of `buckets` to `held`.
    pub fn read(&self, buckets: Range<usize>, held: &mut Held) -> Result<()> {
        const FAULT: &str = "cannot read back a temporary file";
        let mut bytes = vec![0; (self.bounds[buckets.end] - self.bounds[buckets.start]) as usize];
        self.file.read_exact_at(&mut bytes, self.bounds[buckets.start]).context(FAULT)?;
        let mut rest = bytes.as_slice();
        while let Some(lead) = rest.split_off(..LEAD_BYTES) {
            let [input, start, end, length] =
                std::array::from_fn(|field| u32::from_le_bytes(lead.as_chunks().0[field]));
            let record = rest.split_off(..length as usize).and_then(|it| Record::check(it, usize::MAX).ok());
            held.push(input, start..end, record.context(FAULT)?);
        }
        Ok(())
    }
}
