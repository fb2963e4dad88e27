//! The molecules on a flow cell: fragments of a genome or of the control, between adapters.

use anyhow::{Result, ensure};
use ngs_core::{dna, reference::Reference, seed::Rng};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::SimulateArgs;
use crate::{
    phix,
    tile::{ReadStructure, Role},
};

/// What the first and second read run into past a short fragment (Illumina's TruSeq adapters).
const ADAPTERS: [&[u8]; 2] = [b"AGATCGGAAGAGCACACGTCTGAACTCCAGTCAC", b"AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT"];
/// The spread of fragment lengths, as a share of their mean.
const FRAGMENT_SPREAD: f32 = 0.12;
const MOST_DRAWS: usize = 10_000;

/// One fragment and its indexes.
pub struct Molecule {
    /// None for the control.
    contig: Option<usize>,
    start: usize,
    is_reverse: bool,
    /// As the first read meets them.
    letters: Vec<u8>,
    barcode: Option<usize>,
}

/// Draws molecules.
pub struct Library<'a> {
    args: &'a SimulateArgs,
    reference: &'a Reference,
    /// The summed lengths of the contigs up to and including each.
    ends: Vec<usize>,
    phix: Vec<u8>,
    fragment: usize,
}

impl<'a> Library<'a> {
    pub fn new(args: &'a SimulateArgs, reference: &'a Reference, structure: &ReadStructure) -> Result<Self> {
        let lengths = reference.contigs().iter().map(|contig| contig.length);
        let ends: Vec<usize> = lengths
            .scan(0, |end, length| {
                *end += length;
                Some(*end)
            })
            .collect();
        ensure!(ends.last().is_some_and(|&total| total > 0), "{}: holds no bases", reference.name());
        let longest_read = structure.reads(Role::Template).map(|read| read.len()).max().unwrap_or(0);
        let fragment = args.fragment.map_or((2 * longest_read).max(350), usize::from);
        Ok(Self { args, reference, ends, phix: phix::sequence(), fragment })
    }

    pub fn draw(&self, rng: &mut Rng) -> Result<Molecule> {
        let spread = 1.0 + FRAGMENT_SPREAD * rng.sample::<f32, _>(StandardNormal);
        let length = ((self.fragment as f32 * spread) as usize).max(1);
        let mut letters = Vec::new();
        let (contig, start) = if rng.random::<f32>() < self.args.phix {
            let length = length.min(self.phix.len());
            let start = rng.random_range(0..=self.phix.len() - length);
            letters.extend_from_slice(&self.phix[start..start + length]);
            (None, start)
        } else {
            let (contig, start) = self.draw_from_genome(length, rng, &mut letters)?;
            (Some(contig), start)
        };
        let is_reverse = rng.random();
        if is_reverse {
            dna::reverse_complement(&mut letters);
        }
        let barcode = contig.map(|_| rng.random_range(0..self.args.barcodes.len()));
        Ok(Molecule { contig, start, is_reverse, letters, barcode })
    }

    fn draw_from_genome(
        &self,
        length: usize,
        rng: &mut Rng,
        letters: &mut Vec<u8>,
    ) -> Result<(usize, usize)> {
        for _ in 0..MOST_DRAWS {
            let place = rng.random_range(0..self.ends[self.ends.len() - 1]);
            let contig = self.ends.partition_point(|&end| end <= place);
            let available = self.reference.contigs()[contig].length;
            let start = rng.random_range(0..=available.saturating_sub(length));
            self.reference.fetch(contig, start..available.min(start + length), letters);
            if !letters.contains(&b'N') {
                return Ok((contig, start));
            }
        }
        anyhow::bail!("{}: has too few stretches of {length} bases without N", self.reference.name())
    }

    /// Fills `codes` with what the `nth` read of its role meets, having read `before` cycles of that role.
    pub fn read(
        &self,
        molecule: &Molecule,
        role: Role,
        nth: usize,
        before: usize,
        rng: &mut Rng,
        codes: &mut [u8],
    ) {
        let mut fill = |letters: &mut dyn Iterator<Item = u8>| {
            let letters = letters.chain(std::iter::repeat(b'A'));
            codes.iter_mut().zip(letters).for_each(|(code, letter)| *code = dna::code(letter));
        };
        let (fragment, adapter) = (molecule.letters.iter().copied(), ADAPTERS[nth % 2].iter().copied());
        match (role, molecule.barcode) {
            (Role::Template, _) if nth.is_multiple_of(2) => fill(&mut fragment.chain(adapter)),
            (Role::Template, _) => fill(&mut fragment.rev().map(dna::complement).chain(adapter)),
            (Role::Barcode, Some(barcode)) => {
                fill(&mut self.args.barcodes[barcode].bytes().cycle().skip(before))
            }
            _ => codes.fill_with(|| rng.random_range(0..4)),
        }
    }

    /// The contig, the leftmost position (from 1) and the strand of the `nth` template read.
    pub fn origin(&self, molecule: &Molecule, nth: usize, cycles: usize) -> String {
        let contig = molecule.contig.map_or(phix::NAME, |contig| &self.reference.contigs()[contig].name);
        let is_reverse = molecule.is_reverse == nth.is_multiple_of(2);
        let skipped = if is_reverse { molecule.letters.len().saturating_sub(cycles) } else { 0 };
        format!("{contig} {} {}", molecule.start + skipped + 1, if is_reverse { '-' } else { '+' })
    }
}
