//! The copy number of the place that a read is aligned to, which no aligner's output tells.

use std::ops::Range;

use ngs_core::align::{Record, flags};
use qtip_sim::{
    Genome, Kind, Locator, Placement, Repeats,
    repeats::{LONG, Levels},
};

pub const NAMES: [&str; 22] = [
    "least 24-mer copies",
    "most 24-mer copies",
    "mean 24-mer copies",
    "unique 24-mers",
    "least 96-mer copies",
    "most 96-mer copies",
    "mean 96-mer copies",
    "most 96-mer copies nearby",
    "mean 96-mer copies nearby",
    "quality of the telling base",
    "least neighbouring copies",
    "all neighbouring copies",
    "mate's least 24-mer copies",
    "mate's mean 24-mer copies",
    "mate's unique 24-mers",
    "mate's least 96-mer copies",
    "mate's mean 96-mer copies",
    "pair's least 24-mer copies",
    "pair's unique 24-mers",
    "pair's least 96-mer copies",
    "fragment's least 96-mer copies",
    "fragment's mean 96-mer copies",
];

/// Stands for the quality of the telling base where many bases tell.
const NO_SINGLE_BASE: u8 = 100;
/// How far to look for copies of a tandem repeat, and with how long a piece of it.
const NEIGHBOURHOOD: usize = 256;
const PROBE: usize = 20;
/// Bounds the work for a pair that its aligner calls proper across any distance.
const LONGEST_FRAGMENT: i64 = 2000;

#[inline]
pub fn describe(
    record: Record<'_>,
    placement: &Placement,
    qualities: &[u8],
    locator: &Locator<'_>,
    repeats: &Repeats,
    buffer: &mut Vec<u8>,
) -> [i64; NAMES.len()] {
    let window = |contig, range| repeats.window(locator.genome(), contig, range);
    let (contig, range) = (placement.contig, placement.range.clone());
    let own = window(contig, range.clone());
    let (short, long) = (own.short(), own.long());
    let reach = LONG as i64 / 2;
    let nearby = window(contig, range.start - reach..range.end + reach).long();
    let telling =
        own.telling_bases(short.least).and_then(|bases| qualities.get(bases)?.iter().copied().min());
    let is_repeat = 2 * short.unique <= short.kmers;
    let neighbours =
        if is_repeat { neighbouring_copies(locator.genome(), placement, buffer) } else { [0; 3] };

    let mate_contig = record.mate_contig().and_then(|index| locator.contig(index).ok()?);
    let has_mate = record.has(flags::PAIRED) && !record.has(flags::MATE_UNMAPPED);
    let (mut mate_short, mut mate_long, mut fragment) = (Levels::default(), Levels::default(), long);
    let (mut pair_short, mut pair_long) = (short.least, long.least);
    if let Some((mate_contig, start)) = mate_contig.zip(record.mate_position()).filter(|_| has_mate) {
        // The mate is taken to be as long as this read: its own length is in a tag that files may lack.
        let (start, end) = (start as i64, (start + qualities.len()) as i64);
        let mate = window(mate_contig, start..end);
        (mate_short, mate_long) = (mate.short(), mate.long());
        if Kind::of(record) == Kind::Concordant && mate_contig == contig {
            (pair_short, pair_long) = (short.least.min(mate_short.least), long.least.min(mate_long.least));
            let (start, end) = (start.min(range.start), end.max(range.end));
            fragment = window(contig, start..end.min(start + LONGEST_FRAGMENT)).long();
        }
    }
    [
        short.least.into(),
        short.most.into(),
        short.mean(),
        short.unique,
        long.least.into(),
        long.most.into(),
        long.mean(),
        nearby.most.into(),
        nearby.mean(),
        telling.unwrap_or(NO_SINGLE_BASE).into(),
        neighbours.into_iter().fold(u32::MAX, u32::min),
        neighbours.into_iter().sum(),
        mate_short.least.into(),
        mate_short.mean(),
        mate_short.unique,
        mate_long.least.into(),
        mate_long.mean(),
        pair_short.into(),
        short.unique + mate_short.unique,
        pair_long.into(),
        fragment.least.into(),
        fragment.mean(),
    ]
    .map(i64::from)
}

/// How often the first, middle and last bases of the place recur close by. A mate anchors a read among
/// distant copies, but not within a tandem repeat.
fn neighbouring_copies(genome: &Genome, placement: &Placement, bases: &mut Vec<u8>) -> [u32; 3] {
    let Range { start, end } = placement.range;
    let last = ((end - start) as usize).saturating_sub(PROBE).min(NEIGHBOURHOOD);
    let reach = NEIGHBOURHOOD as i64;
    genome.fetch(placement.contig, start - reach..start + (last + PROBE) as i64 + reach, bases);
    [0, last / 2, last].map(|offset| {
        let probe = &bases[NEIGHBOURHOOD + offset..][..PROBE];
        memchr::memmem::find_iter(bases, probe).count() as u32 - 1
    })
}
