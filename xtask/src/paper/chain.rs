//! Does calibration pay? A cohort from light to calls, with each stage ours or the usual one.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;

use super::{Page, allele_scores};
use crate::{
    demo::scores::{self, Sample},
    mapq,
    shell::Shell,
};

/// Stretches of 200 kb, and what each is rich in.
const REGIONS: [(&str, &str); 2] =
    [("Xp:7900001-8100000", "diverged repeats"), ("Xp:9200001-9400000", "near-identical duplications")];
const SAMPLES: usize = 8;
const BASE_CALLERS: [(&str, &str); 2] = [("Bustard's", "bustard"), ("ours", "adaptive")];
const VARIANT_CALLERS: [(&str, &str); 2] = [
    ("pool-snv, two pools", "pool-merge -u samples.csv | pool-snv -r ../ref.fa"),
    ("bcftools, unpooled", "bcftools mpileup -Ou -f ../ref.fa s?.bam | bcftools call -mv"),
];
const BWA: &str = "bwa mem -p ../ref.fa -";

#[derive(Args)]
pub struct Options {
    /// Seed of the cohort and its light
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
}

pub fn run(&Options { seed }: &Options, shell: &Shell, out: &Path) -> Result<()> {
    shell.require(&["bwa", "samtools", "bcftools"])?;
    let mut page = Page::new(out, "chain", "Does calibration pay?")?;
    page.text(&format!(
        "Made by `cargo xtask paper chain --seed {seed}`. {SAMPLES} diploids at 6x, on 200 kb of human \
         chromosome X. Our own simulator makes their light: pairs of 100 cycles on crowded tiles, with 5% \
         phiX. bwa aligns the reads, and every tool is at its defaults. SNVs and indels count together, \
         matched by allele. *Best* is the balanced accuracy at the best cut-off of QUAL."
    ));
    for (number, (region, repeats)) in REGIONS.into_iter().enumerate() {
        let shell = shell.in_folder(&format!("chain-{seed}-{number}"))?;
        shell.once(&format!(
            "{}; samtools faidx ref.fa {region} > region.fa; rm ref.fa*
             xtask cohort . --reference region.fa --samples {SAMPLES} --pool-size 4 --seed {seed}
             bwa index ref.fa
             for n in $(seq {SAMPLES}); do
                 intensity-io simulate -r s$n.fa --paired --cycles 100 --clusters 6300 --noise 0.08 \
                     --spill 0.2 --seed {seed}$n --truth s$n.truth.fa -o s$n.tiles
             done",
            mapq::HUMAN
        ))?;
        four_ways(&shell, page.text(&format!("## Rich in {repeats}")))?;
    }
    page.write()
}

fn four_ways(shell: &Shell, page: &mut Page<'_>) -> Result<()> {
    let bases = BASE_CALLERS.into_iter().map(|(name, method)| call_and_align(shell, name, method));
    page.table(
        &["bases", "wrong %", "gap between promised and observed quality"],
        bases.collect::<Result<Vec<_>>>()?,
    );
    let mut rows = Vec::new();
    for (caller, command) in VARIANT_CALLERS {
        for (bases, method) in BASE_CALLERS {
            for (mapq, folder) in [("bwa's", method.to_owned()), ("ours", format!("{method}-qtip"))] {
                let scores = allele_scores(&shell.in_folder(&folder)?, command)?;
                rows.push([[caller, bases, mapq].map(str::to_owned).into(), scores].concat());
            }
        }
    }
    page.table(
        &["caller", "bases", "MAPQ", "found", "missed", "false", "balanced accuracy %", "best %"],
        rows,
    );
    Ok(())
}

/// Fills the folders `method` and `method-qtip` with sorted alignments, and scores the bases.
fn call_and_align(shell: &Shell, name: &str, method: &str) -> Result<Vec<String>> {
    let shell = shell.in_folder(method)?;
    shell.once(&format!(
        r#"fitted=../{method}-qtip; mkdir -p $fitted
           cp ../samples.csv ../*.truth.fa .; cp samples.csv $fitted
           for n in $(seq {SAMPLES}); do
               ibis-call --method {method} ../s$n.tiles -o s$n.fq
               {BWA} -R "@RG\tID:s$n\tSM:s$n" < s$n.fq | samtools sort -u -o s$n.bam
           done
           samtools merge -u - s?.bam | qtip-sim -r ../ref.fa | {BWA} |
               qtip-fit train -r ../ref.fa -o mapq.model
           for bam in s?.bam; do qtip-fit -u -r ../ref.fa --model mapq.model $bam -o $fitted/$bam; done"#
    ))?;
    let samples = (1..=SAMPLES).map(|number| Sample::read(&shell, &format!("s{number}")));
    let qualities = scores::base_quality(&samples.collect::<Result<Vec<_>>>()?);
    let all = qualities.bands(&[0]).pop().context("no bases were called")?;
    let gap = qualities.calibration_error().context("too few errors to judge the qualities")?;
    Ok(vec![
        name.to_owned(),
        format!("{:.2}", 100.0 * all.wrong as f64 / all.calls as f64),
        format!("{gap:.1}"),
    ])
}
