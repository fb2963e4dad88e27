//! Makes tandem reads: templates applied to origins drawn from the genome.

use std::{io::Write, ops::Range};

use anyhow::Result;
use ngs_core::{dna, pipeline, seed};
use rand::{RngExt, seq::IndexedRandom};

use crate::{
    aligner::Aligner,
    foreign::{Shares, Sign, native_odds},
    genome::Genome,
    origin::{Name, Origin, Provenance},
    placement::Kind,
    repeats::Repeats,
    sample::Sample,
    template::{End, Template},
};

/// Reads with mostly unique seeds are almost never misplaced, so only one in this many is kept.
const PLAIN_THINNING: u32 = 6;
/// The ends of a discordant pair keep their distance up to this; beyond it they are placed apart.
const LONGEST_FRAGMENT: i64 = 20_000;
/// Origins tried for a template before it is given up.
const TRIES: usize = 100;
/// Longer reads than this are drawn in smaller numbers, so that the bases to align stay the same.
const SHORT_READ: f64 = 300.0;
const SHORT_READS_PER_CHUNK: f64 = 2048.0;
const LEAST_DRAWS: f64 = 1000.0;

/// The number of reads to draw, before thinning, for an input of `alignments` on a genome of `bases`.
///
/// It grows with the root of the input, as Qtip's does, to where more stops paying; beyond 32 million
/// alignments it is 1% of them. A small genome has few places to learn, and a handful of reads are not
/// worth a long wait.
pub fn default_draws(alignments: u64, bases: usize, aligner: &Aligner) -> u64 {
    let alignments = alignments as f64;
    let usual = (600.0 * alignments.sqrt()).min(320_000.0) * aligner.appetite();
    let wanted = usual.max(alignments / 100.0).min(1e6);
    wanted.min(bases as f64 / 2.0).max(20_000.0).min(100.0 * alignments) as u64
}

/// Everything that the tandem reads of one input are made from.
pub struct Simulator<'a> {
    genome: &'a Genome,
    repeats: &'a Repeats,
    templates: [Vec<Template>; 4],
    /// For each kind, the reads or pairs to draw and what each weighs.
    quotas: [(usize, f32); 4],
    chunk_draws: usize,
    foreign: [Shares; 4],
    provenance: String,
    seed: u64,
}

/// One end of a tandem read, on the forward strand.
struct Read {
    /// None if it stands for a read from sequence that the reference lacks.
    origin: Option<Origin>,
    in_repeat: bool,
    bases: Vec<u8>,
}

impl<'a> Simulator<'a> {
    /// Plans about `draws` reads, or [`default_draws`], in the input's mix of kinds.
    pub fn new(
        genome: &'a Genome,
        repeats: &'a Repeats,
        sample: Sample,
        aligner: Aligner,
        draws: Option<u64>,
        seed: u64,
    ) -> Self {
        let alignments = sample.alignments.iter().sum();
        let shortness = (SHORT_READ * alignments as f64 / sample.bases.max(1) as f64).min(1.0);
        let usual = (default_draws(alignments, genome.bases(), &aligner) as f64 * shortness).max(LEAST_DRAWS);
        let draws = draws.map_or(usual, |draws| draws as f64);
        let chunk_draws = (SHORT_READS_PER_CHUNK * shortness).max(1.0) as usize;
        let quotas = Kind::ALL.map(|kind| {
            let count = sample.alignments[kind as usize] as f64;
            let share = draws * count / alignments.max(1) as f64;
            // A rare kind gets more than its share, so that there is something to learn from.
            let reads = share.max((draws / 50.0).min(20.0 * count));
            let aligned_ends = if matches!(kind, Kind::Concordant | Kind::Discordant) { 2.0 } else { 1.0 };
            ((reads / aligned_ends).ceil() as usize, (share / reads) as f32)
        });
        let provenance =
            Provenance { reference: genome.fingerprint(), aligner, tags: sample.tags() }.to_text();
        let templates = sample.into_templates();
        let signs = templates.each_ref().map(|list| {
            Vec::from_iter(list.iter().flatten().flatten().map(|end| sign(end, genome, repeats)))
        });
        // Improper pairs are rare and favour repeats, so they say nothing of native reads.
        let odds = native_odds(signs[..=Kind::Concordant as usize].iter().flatten().copied());
        let foreign = signs.map(|signs| Shares::estimate(signs.into_iter(), odds));
        Self { genome, repeats, templates, foreign, quotas, chunk_draws, provenance, seed }
    }

    /// Writes FASTQ, and returns the reads written of each [`Kind`].
    ///
    /// Pairs come first, their kinds mixed because aligners learn the fragment length from each batch.
    pub fn write(&self, output: &mut impl Write, threads: usize) -> Result<[u64; 4]> {
        let pairs: usize = self.quotas[1..].iter().map(|quota| quota.0).sum();
        let all = pairs + self.quotas[0].0;
        let chunks =
            (0..all).step_by(self.chunk_draws).map(|start| Ok(start..all.min(start + self.chunk_draws)));
        let mut written = [0; 4];
        pipeline::run(
            threads,
            chunks,
            |serials| Ok(self.chunk(serials, pairs)),
            |(text, counts)| {
                written.iter_mut().zip(counts).for_each(|(total, count)| *total += count);
                Ok(output.write_all(&text)?)
            },
        )?;
        Ok(written)
    }

    fn chunk(&self, serials: Range<usize>, pairs: usize) -> (Vec<u8>, [u64; 4]) {
        let mut rng = seed::rng(self.seed, "tandem reads", serials.start as u64);
        let (mut text, mut counts) = (Vec::new(), [0; 4]);
        for serial in serials {
            let kind =
                if serial < pairs { self.kind_of_pair(rng.random_range(0..pairs)) } else { Kind::Unpaired };
            let template = self.templates[kind as usize].choose(&mut rng).expect("a quota has templates");
            let Some(reads) = self.draw(template, kind, &mut rng) else { continue };
            let is_plain = reads.iter().flatten().all(|read| !read.in_repeat);
            let thinning = if is_plain { PLAIN_THINNING } else { 1 };
            if rng.random_range(0..thinning) > 0 {
                continue;
            }
            let name = Name {
                serial: serial as u32,
                kind,
                weight: self.quotas[kind as usize].1 * thinning as f32,
                origins: reads.each_ref().map(|read| read.as_ref()?.origin),
                provenance: &self.provenance,
            };
            let suffixes: &[&str] = if kind == Kind::Unpaired { &[""] } else { &["/1", "/2"] };
            for ((read, end), suffix) in reads.into_iter().zip(template).zip(suffixes) {
                let end = end.as_ref().or(template.iter().flatten().next()).expect("a template has an end");
                let mut bases = read.map_or_else(|| end.random_read(&mut rng), |read| read.bases);
                if end.reverse {
                    dna::reverse_complement(&mut bases);
                }
                text.push(b'@');
                name.write(&mut text);
                for part in [suffix.as_bytes(), b"\n", &bases, b"\n+\n", &end.quality_text(), b"\n"] {
                    text.extend_from_slice(part);
                }
                counts[kind as usize] += 1;
            }
        }
        (text, counts)
    }

    fn kind_of_pair(&self, mut ticket: usize) -> Kind {
        for kind in [Kind::Concordant, Kind::Discordant] {
            let Some(rest) = ticket.checked_sub(self.quotas[kind as usize].0) else { return kind };
            ticket = rest;
        }
        Kind::OneEnd
    }

    fn draw(&self, template: &Template, kind: Kind, rng: &mut seed::Rng) -> Option<[Option<Read>; 2]> {
        if let [Some(first), Some(second)] = template {
            let distance = first.placement.range.start - second.placement.range.start;
            let is_near = kind == Kind::Concordant || distance.abs() <= LONGEST_FRAGMENT;
            if first.placement.contig == second.placement.contig && is_near {
                return self.place([first, second], kind, rng).map(|reads| reads.map(Some));
            }
        }
        let mut reads = [None, None];
        for (read, end) in reads.iter_mut().zip(template) {
            if let Some(end) = end {
                [*read] = self.place([end], kind, rng)?.map(Some);
            }
        }
        Some(reads)
    }

    /// Moves `ends` together to a random place where their aligned parts fit a contig. Ends that stand for
    /// foreign reads go to a repeat, as those do.
    fn place<const N: usize>(&self, ends: [&End; N], kind: Kind, rng: &mut seed::Rng) -> Option<[Read; N]> {
        let signs = ends.map(|end| sign(end, self.genome, self.repeats));
        let chance = signs.iter().map(|&sign| self.foreign[kind as usize].chance(sign)).fold(0.0, f32::max);
        let is_foreign = !signs.iter().any(|sign| sign.is_anchor()) && rng.random::<f32>() < chance;

        let first = ends.iter().map(|end| end.aligned().start).min()?;
        let span = ends.iter().map(|end| end.aligned().end).max()? - first;
        (0..TRIES).filter(|_| self.genome.bases() > 0).find_map(|_| {
            let contig = self.genome.contig_at(rng.random_range(0..self.genome.bases()));
            let room = self.genome.extent(contig).len() as i64 - span;
            let shift = (room >= 0).then(|| rng.random_range(0..=room))? - first;
            let mut is_suitable = true;
            let reads = ends.map(|end| {
                let range = end.placement.range.start + shift..end.placement.range.end + shift;
                let (origin, mut bases) =
                    (Origin { contig, start: range.start, reverse: end.reverse }, Vec::new());
                is_suitable &= end.copy(self.genome, contig, origin.start, rng, &mut bases);
                let in_repeat = is_repeat(self.genome, self.repeats, contig, range);
                Read { origin: (!is_foreign).then_some(origin), in_repeat, bases }
            });
            is_suitable &= !is_foreign || reads.iter().any(|read| read.in_repeat);
            is_suitable.then_some(reads)
        })
    }
}

/// Whether at most half of the seeds of a stretch are unique.
fn is_repeat(genome: &Genome, repeats: &Repeats, contig: usize, range: Range<i64>) -> bool {
    let seeds = repeats.window(genome, contig, range).short();
    2 * seeds.unique <= seeds.kmers
}

fn sign(end: &End, genome: &Genome, repeats: &Repeats) -> Sign {
    Sign {
        divergence: end.divergence(),
        in_repeat: is_repeat(genome, repeats, end.placement.contig, end.aligned()),
    }
}
