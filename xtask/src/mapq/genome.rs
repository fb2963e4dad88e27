//! Generates genomes with realistic repeats, of any size.

use std::{
    fs::File,
    io::{BufWriter, Write},
    path::Path,
};

use anyhow::Result;
use ngs_core::{dna, seed};
use rand::{RngExt, seq::IndexedRandom};

const LONGEST_CONTIG: usize = 125_000_000;
const LINE: usize = 60;
/// The copies of a family that new ones descend from, so that copies share mutations as real ones do.
const ACTIVE_COPIES: usize = 16;

/// What a stretch of the genome is.
#[derive(Clone, Copy)]
enum Stretch {
    Unique,
    /// A copy, often cut short, of one of `families` transposons, up to `divergence` from its parent.
    Transposon {
        families: usize,
        divergence: f64,
    },
    /// A copy of earlier sequence of the contig.
    Duplication {
        divergence: f64,
    },
    /// An array of one unit, of a length up to `unit`.
    Satellite {
        unit: usize,
    },
    Gap,
}

/// Each kind of stretch, with its share of the genome and its greatest length.
pub struct Recipe(&'static [(Stretch, f64, usize)]);

/// Half repeats, most of them old: Alu, L1, ancient elements, segmental duplications and satellites.
pub const HUMAN_LIKE: Recipe = Recipe(&[
    (Stretch::Unique, 0.44, 3000),
    (Stretch::Transposon { families: 3, divergence: 0.15 }, 0.10, 300),
    (Stretch::Transposon { families: 8, divergence: 0.15 }, 0.17, 6000),
    (Stretch::Transposon { families: 500, divergence: 0.3 }, 0.17, 1500),
    (Stretch::Duplication { divergence: 0.04 }, 0.05, 100_000),
    (Stretch::Satellite { unit: 2000 }, 0.03, 500_000),
    (Stretch::Satellite { unit: 6 }, 0.02, 80),
    (Stretch::Gap, 0.02, 100_000),
]);

/// Four fifths young LTR retrotransposons.
pub const MAIZE_LIKE: Recipe = Recipe(&[
    (Stretch::Unique, 0.15, 5000),
    (Stretch::Transposon { families: 60, divergence: 0.04 }, 0.75, 9000),
    (Stretch::Transposon { families: 200, divergence: 0.1 }, 0.07, 800),
    (Stretch::Duplication { divergence: 0.02 }, 0.02, 20_000),
    (Stretch::Satellite { unit: 180 }, 0.01, 20_000),
]);

/// Writes a FASTA file of `bases`, unless it is there.
pub fn generate(recipe: &Recipe, bases: usize, seed: u64, path: &Path) -> Result<()> {
    if path.exists() {
        return Ok(());
    }
    let mut rng = seed::rng(seed, "genome", 0);
    let mut family = |length| vec![random(length, &mut rng); ACTIVE_COPIES];
    let mut families = Vec::from_iter(recipe.0.iter().map(|&(stretch, _, length)| match stretch {
        Stretch::Transposon { families, .. } => Vec::from_iter((0..families).map(|_| family(length))),
        _ => Vec::new(),
    }));
    let kinds = Vec::from_iter(recipe.0.iter().enumerate());
    let unfinished = path.with_added_extension("part");
    let mut file = BufWriter::new(File::create(&unfinished)?);
    for (number, start) in (1..).zip((0..bases).step_by(LONGEST_CONTIG)) {
        let (length, mut contig) = (LONGEST_CONTIG.min(bases - start), Vec::new());
        while contig.len() < length {
            let &(kind, &(stretch, _, longest)) =
                kinds.choose_weighted(&mut rng, |(_, kind)| kind.1 / kind.2 as f64)?;
            let piece = stretch.make(rng.random_range(1..=longest), &mut families[kind], &contig, &mut rng);
            contig.extend(piece);
        }
        writeln!(file, ">chr{number}")?;
        contig[..length]
            .chunks(LINE)
            .try_for_each(|line| file.write_all(line).and_then(|()| file.write_all(b"\n")))?;
    }
    file.flush()?;
    Ok(std::fs::rename(unfinished, path)?)
}

impl Stretch {
    fn make(
        self,
        length: usize,
        families: &mut [Vec<Vec<u8>>],
        earlier: &[u8],
        rng: &mut seed::Rng,
    ) -> Vec<u8> {
        let mut piece = match self {
            Self::Unique => return random(length, rng),
            Self::Gap => return vec![b'N'; length],
            Self::Transposon { divergence, .. } => {
                // A few families hold most of the copies.
                let family = &mut families[(rng.random::<f64>().powi(2) * families.len() as f64) as usize];
                let parent = family[rng.random_range(0..ACTIVE_COPIES)].clone();
                let copy = mutate(
                    &parent[parent.len().saturating_sub(length)..],
                    divergence * rng.random::<f64>(),
                    rng,
                );
                if rng.random_bool(0.05) {
                    family[rng.random_range(0..ACTIVE_COPIES)] = mutate(&parent, 0.002, rng);
                }
                copy
            }
            Self::Duplication { divergence } => {
                let start = rng.random_range(0..=earlier.len().saturating_sub(length));
                mutate(
                    &earlier[start..earlier.len().min(start + length)],
                    divergence * rng.random::<f64>().powi(2),
                    rng,
                )
            }
            Self::Satellite { unit } => {
                let unit = random(rng.random_range(1..=unit), rng);
                mutate(
                    &Vec::from_iter(unit.into_iter().cycle().take(length)),
                    0.02 * rng.random::<f64>(),
                    rng,
                )
            }
        };
        if rng.random() {
            dna::reverse_complement(&mut piece);
        }
        piece
    }
}

fn random(length: usize, rng: &mut seed::Rng) -> Vec<u8> {
    (0..length).map(|_| dna::BASES[rng.random::<u32>() as usize % 4]).collect()
}

/// A copy in which `rate` of the bases have changed, one in ten of them by an indel.
fn mutate(mut bases: &[u8], rate: f64, rng: &mut seed::Rng) -> Vec<u8> {
    let mut copy = Vec::with_capacity(bases.len() + 16);
    loop {
        let unchanged = (-rng.random::<f64>().ln() / rate) as usize;
        copy.extend(&bases[..unchanged.min(bases.len())]);
        let Some((&base, rest)) = bases.get(unchanged..).and_then(<[u8]>::split_first) else { return copy };
        let other =
            if base == b'N' { base } else { dna::letter((dna::code(base) + rng.random_range(1..4)) % 4) };
        match rng.random_range(0..20) {
            0 => {}
            1 => copy.extend([base, other]),
            _ => copy.push(other),
        }
        bases = rest;
    }
}
