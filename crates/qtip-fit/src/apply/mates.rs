//! Keeps `MQ` tags true: each must hold the new MAPQ of a record that may be anywhere in the input.
//!
//! In aligner order the mate is in the same chunk. In a sorted file most are; a first pass scores the rest
//! and puts them in a sorted temporary file.

use std::io::{BufWriter, Write};

use anyhow::{Context, Result};
use memmap2::MmapMut;
use ngs_core::{
    align::{Batch, Record, Tag, flags},
    cli::Progress,
    io::temporary_file,
    pipeline, seed,
};
use qtip_sim::end_of;
use rustc_hash::FxHashMap;

use super::score::Scorer;
use crate::source::{Pass, chunks};

pub const MATE_MAPQ: Tag = *b"MQ";

/// Tells ends apart by place as well as by name, since read groups can share names.
fn key(record: Record<'_>, end: usize, contig: Option<usize>, position: Option<usize>) -> Option<u64> {
    Some(seed::hash((contig? as u64) << 33 | (position? as u64) << 1 | end as u64, record.name()))
}

/// The key under which an aligned end of a pair is found.
fn own_key(record: Record<'_>) -> Option<u64> {
    let is_end = record.has(flags::PAIRED) && record.is_primary() && record.is_mapped();
    is_end.then(|| key(record, end_of(record), record.contig(), record.position()))?
}

/// The key of the record's mate, if that is aligned.
fn mate_key(record: Record<'_>) -> Option<u64> {
    let has_mate = record.has(flags::PAIRED) && !record.has(flags::MATE_UNMAPPED);
    has_mate.then(|| key(record, 1 - end_of(record), record.mate_contig(), record.mate_position()))?
}

/// The key of the mate whose MAPQ the record quotes, if it does.
#[inline]
pub fn quoted_mate(record: Record<'_>) -> Option<u64> {
    (record.has(flags::PAIRED) && record.tag(MATE_MAPQ).is_some()).then(|| mate_key(record))?
}

/// The index in `chunk` of each aligned end, by key.
pub fn ends(chunk: &Batch) -> FxHashMap<u64, usize> {
    let mut ends = FxHashMap::with_capacity_and_hasher(chunk.len(), Default::default());
    ends.extend(chunk.iter().enumerate().filter_map(|(index, record)| Some((own_key(record)?, index))));
    ends
}

/// Whether an input that starts with `chunk` needs [`DistantMates`].
pub fn are_apart(chunk: &Batch, is_sorted: bool) -> bool {
    let ends = ends(chunk);
    chunk.iter().filter_map(quoted_mate).any(|key| is_sorted || !ends.contains_key(&key))
}

/// A key, then a MAPQ.
type Entry = [u8; 9];

/// The new MAPQ of every end that a record in another chunk may quote.
pub struct DistantMates(MmapMut);

impl DistantMates {
    pub fn collect<'a>(
        pass: Pass<'_>,
        scorer: impl Fn() -> Scorer<'a> + Sync,
        threads: usize,
    ) -> Result<Self> {
        const FAILED: &str = "cannot keep the MAPQs of distant mates in $TMPDIR";
        let score = |scorer: &mut Scorer<'_>, chunk: Batch| {
            // An end is settled here if its mate is here and has no further parts elsewhere.
            let is_whole = |record: &Record<'_>| record.is_primary() && record.tag(*b"SA").is_none();
            let settled: rustc_hash::FxHashSet<u64> =
                chunk.iter().filter(is_whole).filter_map(mate_key).collect();
            let (mut distant, mut keys) = (Batch::default(), Vec::new());
            for record in chunk.iter() {
                if let Some(key) = own_key(record).filter(|key| !settled.contains(key)) {
                    distant.push(record);
                    keys.push(key);
                }
            }
            let entries = keys.into_iter().zip(scorer.score(&distant)?);
            let bytes =
                entries.flat_map(|(key, verdict)| key.to_be_bytes().into_iter().chain([verdict.mapq()]));
            Ok((chunk.len(), bytes.collect::<Vec<u8>>()))
        };
        let (mut file, progress) = (BufWriter::new(temporary_file()?), Progress::new("records paired"));
        pipeline::run_with(threads, chunks(pass), scorer, score, |(records, entries)| {
            progress.add(records);
            file.write_all(&entries).context(FAILED)
        })?;
        // SAFETY: the file has no name, so nothing else can change it.
        let mut map = unsafe { MmapMut::map_mut(&file.into_inner().context(FAILED)?) }.context(FAILED)?;
        let entries: &mut [Entry] = map.as_chunks_mut().0;
        entries.sort_unstable_by_key(|entry| (key_of(entry), entry[8]));
        Ok(Self(map))
    }

    pub fn get(&self, key: u64) -> Option<u8> {
        let entries: &[Entry] = self.0.as_chunks().0;
        entries.binary_search_by_key(&key, key_of).ok().map(|index| entries[index][8])
    }
}

fn key_of(&[key @ .., _]: &Entry) -> u64 {
    u64::from_be_bytes(key)
}
