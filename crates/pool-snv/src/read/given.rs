//! Alleles to report whether or not they are called.

use std::{ops::Range, path::Path};

use anyhow::{Result, ensure};
use ngs_core::{
    align::Header, allele::Allele, dna, note, pipeline::Workers, reference::Reference, region::Targets, text,
    vcf,
};

use crate::pileup::{LONGEST_INDEL, MOST_INDELS};

/// SNVs and left-aligned indels, by the header's contig and the position of their site.
#[derive(Default)]
pub struct Given(Vec<(usize, usize, Allele)>);

impl Given {
    /// Longer substitutions and complex alleles are split into SNVs and an indel.
    pub fn read(path: &Path, header: &Header, reference: &Reference, workers: &Workers) -> Result<Self> {
        let mut reader = vcf::Reader::open(Some(path), workers)?;
        let (mut alleles, mut left_out, mut expected) = (Vec::new(), 0, Vec::new());
        while reader.advance()? {
            let record = reader.record()?;
            let is_plain = |letters: &&[u8]| letters.iter().all(|&letter| dna::code(letter) != dna::UNKNOWN);
            let plain = || record.each_alternate().filter(is_plain).filter(|_| is_plain(&record.reference));
            left_out += record.each_alternate().count() - plain().count();
            if plain().next().is_none() {
                continue;
            }
            let name = String::from_utf8_lossy(record.contig);
            let (contig, sequence) =
                header.find_contig(record.contig).zip(reference.find(&name)).ok_or_else(|| {
                    reader.error(format_args!(
                        "contig '{name}' is not in both the alignments and the reference"
                    ))
                })?;
            reference.fetch(
                sequence,
                record.position..record.position + record.reference.len(),
                &mut expected,
            );
            ensure!(
                record.reference.iter().map(|&letter| dna::canonical(letter)).eq(expected.iter().copied()),
                reader.error(format_args!("REF is not the reference's {}", text::excerpt(&expected)))
            );
            let base = |position| reference.base(sequence, position);
            for alternate in plain() {
                for allele in Allele::primitives(record.position, record.reference, alternate, base) {
                    match allele.position.checked_sub(usize::from(allele.is_indel())) {
                        Some(site) if allele.deleted.max(allele.inserted.len()) <= LONGEST_INDEL => {
                            alleles.push((contig, site, allele))
                        }
                        _ => left_out += 1,
                    }
                }
            }
        }
        if left_out > 0 {
            note!(
                "{}: left out {left_out} alleles that are not SNVs or short indels inside a contig",
                reader.name()
            );
        }
        alleles.sort_unstable();
        alleles.dedup();
        for site in alleles.chunk_by(|a, b| (a.0, a.1) == (b.0, b.1)) {
            let (contig, position) = (&header.contigs()[site[0].0].name, site[0].1 + 1);
            let indels = site.iter().filter(|(.., allele)| allele.is_indel()).count();
            ensure!(
                indels <= MOST_INDELS,
                "{}: has over {MOST_INDELS} indels at {contig}:{position}",
                reader.name()
            );
        }
        Ok(Self(alleles))
    }

    /// The alleles whose site is in `span`, each after that position.
    pub fn within(&self, contig: usize, span: Range<usize>) -> impl Iterator<Item = (usize, &Allele)> {
        let index = |position| self.0.partition_point(|given| (given.0, given.1) < (contig, position));
        self.0[index(span.start)..index(span.end)].iter().map(|(_, site, allele)| (*site, allele))
    }

    pub fn positions(&self) -> Targets {
        self.0.iter().map(|&(contig, site, _)| (contig, site..site + 1)).collect()
    }
}
