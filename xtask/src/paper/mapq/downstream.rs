//! Variant calls from the aligner's MAPQ and from ours, under each rule for ties.

use std::path::Path;

use anyhow::Result;

use crate::{
    mapq::{self, Aligner, Reads},
    paper::{Page, allele_scores},
    shell::Shell,
};

/// What each region is rich in, where it starts in `Xp`, and its aligner.
const SAMPLES: [(&str, usize, Aligner); 3] = [
    ("near-identical duplications", 11_600_001, Aligner::Bwa),
    ("diverged repeats", 7_900_001, Aligner::Bwa),
    ("diverged repeats", 7_900_001, Aligner::Bowtie2),
];
const RULES: [&str; 4] = ["aligner", "keep", "zero", "calibrated"];
const CALLERS: [(&str, &str); 3] = [
    ("bcftools", "bcftools mpileup -Ou -f ../ref.fa bam/*.bam | bcftools call -mv"),
    ("freebayes", "freebayes -f ../ref.fa bam/*.bam"),
    ("pool-snv", "pool-merge -u samples.csv | pool-snv -r ../ref.fa"),
];

pub fn run(shell: &Shell, out: &Path) -> Result<()> {
    shell.require(&["art_illumina", "bwa", "bowtie2", "samtools", "bcftools", "freebayes", "python3"])?;
    shell.once(mapq::HUMAN)?;
    let mut page = Page::new(out, "mapq-downstream", "Mapping quality and variant calls")?;
    page.text(
        "Made by `cargo xtask paper mapq downstream`. Four diploids at 12x, simulated by ART from 1 Mb of \
         human chromosome X. Each caller is at its defaults and is scored by allele, SNVs and indels \
         together. *Best* is the balanced accuracy at the best cut-off of QUAL.",
    );
    for (name, start, aligner) in SAMPLES {
        let sample = shell.in_folder(&start.to_string())?;
        sample.once(&format!(
            "python3 $TOOLS/make_cohort.py ../ref.fa made --start {start} --length 1000000 --seed 1 \
                 --individuals 4 --pool-size 2 --depth 12
             mv made/* ."
        ))?;
        page.text(&format!("## Rich in {name}, aligned by {}", aligner.name()));
        let columns = ["caller", "MAPQ", "found", "missed", "false", "balanced accuracy %", "best %"];
        page.table(&columns, call(&sample, aligner)?);
    }
    page.write()
}

fn call(shell: &Shell, aligner: Aligner) -> Result<Vec<Vec<String>>> {
    aligner.index(shell)?;
    let name = aligner.name();
    let command = aligner.command(&Reads { seed: 1, count: 0, length: 125, paired: true });
    shell.once(&match aligner {
        // The cohort comes aligned by bwa.
        Aligner::Bwa => "ln -s bam bwa".to_owned(),
        _ => format!(
            "mkdir -p {name}; for bam in bam/*.bam; do
                 sample=$(basename $bam .bam)
                 samtools collate -Ou $bam | samtools fastq -s /dev/null - | {command} |
                     samtools addreplacerg -u -r ID:$sample -r SM:$sample - |
                     samtools sort -o {name}/$sample.bam
                 samtools index {name}/$sample.bam
             done"
        ),
    })?;
    shell.once(&format!("samtools merge -u - {name}/*.bam | qtip-sim -r ref.fa | {command} > {name}.sam"))?;
    shell.run(&format!(
        "qtip-fit train -r ref.fa {name}.sam -o mapq.model
         mkdir -p {{aligner,keep,zero,calibrated}}/bam; cp {name}/* aligner/bam
         for rule in keep zero calibrated; do for bam in bam/*.bam; do
             qtip-fit -r ref.fa --model mapq.model --ties $rule -l 1 aligner/$bam -o $rule/$bam
             samtools index $rule/$bam
         done; done"
    ))?;
    let mut rows = Vec::new();
    for ((caller, command), rule) in CALLERS.into_iter().flat_map(|caller| RULES.map(|rule| (caller, rule))) {
        let scores = allele_scores(&shell.in_folder(rule)?, &format!("cp ../samples.csv .; {command}"))?;
        rows.push([vec![caller.to_owned(), rule.to_owned()], scores].concat());
    }
    Ok(rows)
}
