//! Promised against observed error at each of the demo's stages.

use anyhow::{Context, Result};
use ngs_core::{
    align::{ReadOptions, Reader, flags},
    io::Input,
    phred,
    pipeline::Workers,
    reliability::Reliability,
};
use serde_json::Value;

use super::{
    cohort::CONTIG,
    stand_ins::{Read, fastq},
};
use crate::shell::{Shell, number};

/// An alignment this near its origin is right. That also covers the haplotypes' few indels.
const NEAR: usize = 30;

struct Truth {
    bases: Vec<u8>,
    position: usize,
    is_reverse: bool,
}

/// One sample's reads, each with its truth unless it is a control.
pub struct Sample {
    name: String,
    reads: Vec<(Read, Option<Truth>)>,
}

impl Sample {
    pub fn read(shell: &Shell, name: &str) -> Result<Self> {
        let fasta = std::fs::read_to_string(shell.path(&format!("{name}.truth.fa")))?;
        let parse = |record: &str| {
            let &[_, contig, position, strand, bases] = &*Vec::from_iter(record.split_whitespace()) else {
                return None;
            };
            let position = position.parse().ok().filter(|_| contig.starts_with(CONTIG))?;
            Some(Truth { bases: bases.into(), position, is_reverse: strand == "-" })
        };
        let reads = fastq(Input::open_path(shell.path(&format!("{name}.fq")))?);
        let reads = reads.zip(fasta.split('>').skip(1)).map(|(read, record)| Ok((read?, parse(record))));
        Ok(Self { name: name.to_owned(), reads: reads.collect::<Result<_>>()? })
    }
}

pub fn base_quality(samples: &[Sample]) -> Reliability {
    let mut counts = [(0, 0); 256];
    for (read, truth) in samples.iter().flat_map(|sample| &sample.reads) {
        let Some(truth) = truth else { continue };
        for ((called, actual), &quality) in read.bases.iter().zip(&truth.bases).zip(&read.qualities) {
            counts[usize::from(quality)].0 += 1;
            counts[usize::from(quality)].1 += u64::from(called != actual);
        }
    }
    let mut table = Reliability::default();
    (0..).zip(counts).for_each(|(quality, (calls, wrong))| table.add_many(quality.into(), calls, wrong));
    table
}

/// Of the files named after each sample and `suffix`.
pub fn mapping_quality(shell: &Shell, samples: &[Sample], suffix: &str) -> Result<Reliability> {
    let (mut table, options) = (Reliability::default(), ReadOptions::new(&Workers::new(1), None));
    for sample in samples {
        let pairs = sample.reads.chunks(2).map(|pair| (pair[0].0.name.as_slice(), pair));
        let pairs: std::collections::HashMap<_, _> = pairs.collect();
        for batch in Reader::open(Some(&shell.path(&format!("{}.{suffix}", sample.name))), &options)? {
            for record in batch?.iter().filter(|record| record.is_mapped()) {
                let start = (record.position().unwrap_or(0) + 1).saturating_sub(record.cigar().clips().0);
                let truth = pairs[record.name()][usize::from(record.has(flags::LAST))].1.as_ref();
                let is_right = truth.is_some_and(|truth| {
                    truth.position.abs_diff(start) < NEAR && truth.is_reverse == record.has(flags::REVERSE)
                });
                table.add(record.mapq().into(), !is_right);
            }
        }
    }
    Ok(table)
}

/// From `vcf-eval`'s statistics.
pub fn variant_quality(stats: &Value) -> Result<Reliability> {
    let bands = stats["details"]["results"]["calibration"].as_array().context("no calibration table")?;
    let mut table = Reliability::default();
    for band in bands.iter().filter(|band| band["type"] == "all") {
        let calls = number(band, "/calls")?;
        let quality = phred::from_error(number(band, "/promised")? / calls);
        table.add_many(quality, calls as u64, number(band, "/wrong")? as u64);
    }
    Ok(table)
}
