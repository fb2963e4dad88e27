//! `cargo xtask demo`: from simulated light to scored calls, through the real binaries.

mod cohort;
pub mod scores;
mod stand_ins;

use std::{
    path::{Path, PathBuf},
    time::Instant,
};

use anyhow::{Result, ensure};
use clap::Subcommand;

use self::scores::Sample;
use crate::shell::{Shell, number};

const SAMPLES: usize = 16;

pub fn run(folder: Option<&Path>) -> Result<()> {
    eprintln!("Building the tools…");
    let (shell, start) = (Shell::new(folder)?, Instant::now());
    let show = |script: &str| {
        println!("$ {}", script.replace('\n', "\n  "));
        shell.run(script)
    };
    let for_each_sample = |pipe: &[&str]| {
        show(&format!("for n in $(seq {SAMPLES}); do\n    {}\ndone", pipe.join("\n        ")))
    };

    println!("# {SAMPLES} made-up people in two pools, and a 40 kb genome with repeats\n");
    show(&format!("xtask cohort . --bases 40000 --samples {SAMPLES} --pool-size 8"))?;

    println!("\n# 1. From light to bases. Each run learns from the 5% of its clusters that are phiX.\n");
    for_each_sample(&[
        "intensity-io simulate -r s$n.fa --paired --cycles 100 --clusters 3000 --noise 0.07 \\",
        "--seed $n --truth s$n.truth.fa | ibis-call > s$n.fq",
    ])?;
    let samples = (1..=SAMPLES).map(|number| Sample::read(&shell, &format!("s{number}")));
    let samples: Vec<_> = samples.collect::<Result<_>>()?;
    println!("\nBase quality, of the reads that are not phiX:\n{}", scores::base_quality(&samples));

    println!(
        "# 2. From bases to places. `xtask align` and `xtask sort` stand in for minimap2 and samtools.\n"
    );
    show(
        "xtask align ref.fa < s1.fq | qtip-sim -r ref.fa | xtask align ref.fa |\n    \
         qtip-fit train -r ref.fa > mapq.model",
    )?;
    for_each_sample(&[
        "xtask align ref.fa < s$n.fq | tee s$n.aligned.bam |",
        "qtip-fit -u -r ref.fa --model mapq.model --ties calibrated | xtask sort > s$n.bam",
    ])?;
    println!("\nThe aligner's MAPQ:\n{}", scores::mapping_quality(&shell, &samples, "aligned.bam")?);
    println!("Calibrated MAPQ:\n{}", scores::mapping_quality(&shell, &samples, "bam")?);

    println!("# 3. From pools to variants\n");
    show("pool-merge -u samples.csv | pool-snv -r ref.fa > calls.vcf")?;
    let summary = show(
        "vcf-eval -r ref.fa --truth truth.vcf --confident confident.bed --stats scores.json \\\n    \
         --html report.html calls.vcf | cut -f 1-9",
    )?;
    println!();
    for row in summary.lines() {
        let widths = [6, 6, 9, 4, 8, 4, 12, 12, 18];
        let cells = row.split('\t').zip(widths).map(|(cell, width)| format!("{cell:>width$}"));
        println!("{}", String::from_iter(cells));
    }
    let stats = shell.json("cat scores.json")?;
    println!("\nVariant quality, of the passing calls:\n{}", scores::variant_quality(&stats)?);

    let kept = folder.map_or("--keep DIR keeps the files".to_owned(), |dir| format!("see {}", dir.display()));
    println!("Done in {} s; {kept}.", start.elapsed().as_secs());
    ensure!(number(&stats, "/summary/snv_f1")? > 0.9, "the calls are far worse than they should be");
    Ok(())
}

/// What the demo's pipes need beside the tools.
#[derive(Subcommand)]
pub enum Step {
    /// Make up a small cohort
    Cohort(cohort::Cohort),
    /// Align interleaved FASTQ pairs from stdin, as `minimap2 -ax sr` would
    Align {
        /// The reference FASTA
        reference: PathBuf,
        /// Add a read group for this sample
        #[arg(long)]
        sample: Option<String>,
    },
    /// Sort a small BAM from stdin, as `samtools sort` would
    Sort,
}

impl Step {
    pub fn run(self) -> Result<()> {
        match self {
            Self::Cohort(cohort) => cohort.write(),
            Self::Align { reference, sample } => stand_ins::align(&reference, sample.as_deref()),
            Self::Sort => stand_ins::sort(),
        }
    }
}
