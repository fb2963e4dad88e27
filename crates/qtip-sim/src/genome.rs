//! The primary assembly of a reference, laid end to end.

use std::{ops::Range, path::Path, sync::Arc};

use anyhow::Result;
use ngs_core::{align::ReadOptions, pipeline::Workers, reference::Reference};

/// A reference without its ALT, HLA, patch and decoy contigs. Those repeat the primary assembly on purpose,
/// so counting them would make good reads at the MHC look ambiguous.
///
/// The primary contigs are numbered in the order of their names, so that origins and repeat indexes do not
/// depend on the order of the FASTA file.
pub struct Genome {
    reference: Arc<Reference>,
    fingerprint: u64,
    /// The reference's index of each primary contig.
    primaries: Vec<usize>,
    /// The number of each reference contig, if it is primary.
    numbers: Vec<Option<usize>>,
    /// Where each primary contig starts, and where the last ends.
    starts: Vec<usize>,
}

impl Genome {
    /// Opens a FASTA file.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self::new(Reference::open(path)?))
    }

    /// Finds the primary contigs. In a reference of nothing else, such as HLA alleles, all are primary.
    pub fn new(reference: Reference) -> Self {
        let contigs = reference.contigs();
        let mut primaries: Vec<usize> =
            (0..contigs.len()).filter(|&n| is_primary(&contigs[n].name)).collect();
        if primaries.is_empty() {
            primaries.extend(0..contigs.len());
        }
        primaries.sort_by_key(|&n| &contigs[n].name);
        let (mut numbers, mut starts) = (vec![None; contigs.len()], vec![0]);
        for (number, &index) in primaries.iter().enumerate() {
            numbers[index] = Some(number);
            starts.push(starts[number] + contigs[index].length);
        }
        Self {
            fingerprint: reference.fingerprint(),
            reference: Arc::new(reference),
            primaries,
            numbers,
            starts,
        }
    }

    /// The whole reference.
    pub fn reference(&self) -> &Reference {
        &self.reference
    }

    /// The options for reading alignments to this genome, CRAM included.
    pub fn read_options(&self, workers: &Workers) -> ReadOptions {
        ReadOptions::new(workers, Some(Arc::clone(&self.reference)))
    }

    /// Identifies the reference.
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint
    }

    /// The number of primary contigs.
    pub fn contigs(&self) -> usize {
        self.primaries.len()
    }

    /// The total length of the primary contigs.
    pub fn bases(&self) -> usize {
        self.starts[self.contigs()]
    }

    /// The number of the reference's contig `index`, if it is primary.
    pub fn number_of(&self, index: usize) -> Option<usize> {
        self.numbers[index]
    }

    /// Where a primary contig lies when all are laid end to end.
    #[inline]
    pub fn extent(&self, contig: usize) -> Range<usize> {
        self.starts[contig]..self.starts[contig + 1]
    }

    /// The primary contig at an offset below [`Self::bases`].
    pub fn contig_at(&self, offset: usize) -> usize {
        self.starts.partition_point(|&start| start <= offset) - 1
    }

    /// One base of a primary contig; `N` beyond its end.
    #[inline]
    pub fn base(&self, contig: usize, position: usize) -> u8 {
        self.reference.base(self.primaries[contig], position)
    }

    /// Replaces `bases` with those of `range` in a primary contig, and `N` beyond either end.
    #[inline]
    pub fn fetch(&self, contig: usize, range: Range<i64>, bases: &mut Vec<u8>) {
        let inside = range.start.max(0) as usize..range.end.max(0) as usize;
        self.reference.fetch(self.primaries[contig], inside, bases);
        if range.start < 0 {
            bases.splice(0..0, (range.start..range.end.min(0)).map(|_| b'N'));
        }
    }
}

/// Goes by the names that UCSC, the GRC, Ensembl and the 1000 Genomes Project give to the other kinds.
pub(crate) fn is_primary(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let haplotype =
        name.trim_end_matches(|c: char| c.is_ascii_digit()).ends_with("_hap") && name.starts_with("chr");
    let ucsc_haplotype = haplotype && name.matches('_').count() == 2;
    !(ucsc_haplotype
        || ["_alt", "_fix", "_decoy", "_patch"].iter().any(|suffix| name.ends_with(suffix))
        || ["hla-", "hschr", "chr_hschr", "chr_hg", "hs37d5", "hs38d1"]
            .iter()
            .any(|prefix| name.starts_with(prefix)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn contigs_are_told_apart_by_name() {
        for name in
            ["chr6_GL000250v2_alt", "HLA-A*01:01:01:01", "chr1_KN196472v1_fix", "hs37d5", "chr6_cox_hap2"]
        {
            assert!(!is_primary(name), "{name}");
        }
        for name in ["chr6", "6", "chrUn_KI270302v1", "chr1_KI270706v1_random", "MT", "chr1_hap1", "salt"] {
            assert!(is_primary(name), "{name}");
        }
    }
}
