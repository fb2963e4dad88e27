//! Sequence that is known to be on the flow cell, and finding the reads that come from it.

mod barcodes;
mod gapped;
mod genome;
pub mod mask;
mod place;

use std::{collections::BTreeSet, path::Path};

use anyhow::{Context, Result, ensure};
use intensity_io::phix;
use ngs_core::{dna, io::Input, reference::Reference, table::text_input};

use self::genome::Genome;
pub use self::{
    gapped::{Step, Window},
    place::{Label, Placer},
};

/// Reads may run over the point at which a circular genome was cut.
const WRAP: usize = 600;
/// The reads of a larger genome are the sample itself, and are not flagged.
const LARGEST_SPIKE_IN: usize = 1_000_000;

/// What the control reads are reads of.
pub struct Control {
    /// For messages.
    pub name: String,
    genome: Genome,
    /// Each contig's name and start.
    contigs: Vec<(String, usize)>,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Linear,
    /// One contig of this length, and its start again.
    Circular(usize),
    /// Each contig is what a read starts with.
    Barcodes,
}

impl Control {
    pub fn phix() -> Result<Self> {
        let codes = codes_of(&phix::sequence());
        let contig = (phix::NAME.to_owned(), [&codes[..], &codes[..WRAP]].concat());
        Self::new(phix::NAME, [contig].into_iter(), Kind::Circular(codes.len()))
    }

    /// Reads FASTA or a list of barcodes. FASTA of only short sequences is a list of barcodes too.
    pub fn open(path: &Path) -> Result<Self> {
        let mut input = text_input(Input::open_path(path)?)?;
        let name = input.name().to_owned();
        if !input.peek(256)?.trim_ascii_start().starts_with(b">") {
            let mut list = barcodes::read(input)?;
            list.sort();
            list.dedup();
            let spell = |codes: &[u8]| codes.iter().map(|&code| char::from(dna::letter(code))).collect();
            return Self::new(&name, list.into_iter().map(|codes| (spell(&codes), codes)), Kind::Barcodes);
        }
        let reference = Reference::from_input(input)?;
        let contigs = reference.contigs().iter();
        let are_short = contigs.clone().all(|contig| contig.length <= barcodes::LONGEST);
        let contigs = contigs
            .enumerate()
            .map(|(index, contig)| (contig.name.clone(), codes_of(&reference.sequence(index))));
        Self::new(&name, contigs, if are_short { Kind::Barcodes } else { Kind::Linear })
    }

    /// A control that can only flag reads, from what [`Self::spike_in`] gave.
    pub fn from_spike_in(codes: Vec<u8>) -> Self {
        Self { name: String::new(), genome: Genome::new(codes, 2), contigs: Vec::new(), kind: Kind::Linear }
    }

    fn new(name: &str, contigs: impl Iterator<Item = (String, Vec<u8>)>, kind: Kind) -> Result<Self> {
        let (codes, contigs) = genome::join(contigs).with_context(|| name.to_owned())?;
        ensure!(codes.iter().any(|&code| code != dna::UNKNOWN), "{name}: holds no bases");
        Ok(Self { name: name.to_owned(), genome: Genome::new(codes, 0), contigs, kind })
    }

    /// What a model keeps in order to flag control clusters.
    pub fn spike_in(&self) -> Option<Vec<u8>> {
        let codes = &self.genome.codes;
        (self.kind != Kind::Barcodes && codes.len() <= LARGEST_SPIKE_IN).then(|| codes.clone())
    }

    /// The contig of each [`Label`]'s position, and the place in it from 1.
    pub fn locate(&self, positions: &BTreeSet<u32>) -> Vec<(String, usize)> {
        let locate = |&position: &u32| {
            let after = self.contigs.partition_point(|&(_, start)| start <= position as usize);
            let (name, start) = &self.contigs[after - 1];
            (name.clone(), position as usize - start + 1)
        };
        positions.iter().map(locate).collect()
    }

    /// The position of the base `at` a place in the genome, where a circle's start stands twice.
    fn wrapped(&self, at: isize) -> u32 {
        match (self.kind, self.contigs.first()) {
            (Kind::Circular(length), Some(&(_, start))) if at >= (start + length) as isize => {
                (at - length as isize) as u32
            }
            _ => at as u32,
        }
    }
}

fn complement(code: u8) -> u8 {
    if code < dna::UNKNOWN { 3 - code } else { dna::UNKNOWN }
}

fn codes_of(letters: &[u8]) -> Vec<u8> {
    letters.iter().map(|&letter| dna::code(letter)).collect()
}
