//! The shared readers and writers against samtools and bcftools.

use std::sync::Arc;

use anyhow::Result;
use ngs_core::{
    align::{Format, ReadOptions, Reader, Writer},
    io::{Content, Output},
    pipeline::Workers,
    reference::Reference,
};

use super::Checks;
use crate::shell::Shell;

const CEU: &str = "$DATA/pools/ceu";

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["samtools", "bcftools", "bwa"])?;
    shell.run(&format!(
        "pool-merge --fraction 0.2 {CEU}/samples.csv -o pools.bam; samtools index pools.bam"
    ))?;
    checks.holds("samtools quickcheck accepts our BAM", shell.run("samtools quickcheck pools.bam").is_ok());
    let digest = |script: &str| shell.run(&format!("{script} | grep -v '^@' | md5sum"));
    let ours = digest(&format!("pool-merge --fraction 0.2 -O sam {CEU}/samples.csv"))?;
    checks.equal("our SAM is samtools' spelling of our BAM", ours, digest("samtools view pools.bam")?);

    // pool-merge passes each format through the same steps, so equal records give equal output.
    let through = |input: &str| digest(&format!("pool-merge -O sam -r {CEU}/ref.fa {input}"));
    let expected = through("<(samtools view -h pools.bam)")?;
    checks.equal("BAM reads as SAM does", &through("pools.bam")?, &expected);
    cram_spellings(shell, checks)?;

    shell.run(&format!(
        "samtools view -C -T {CEU}/ref.fa --write-index -o pools.cram pools.bam
         samtools view --write-index -o csi.bam pools.bam
         awk 'NR % 40 == 0' {CEU}/confident.bed > targets.bed"
    ))?;
    let places = |script: &str| shell.run(&format!("{script} | grep -v '^@' | cut -f 2-6 | md5sum"));
    for input in ["pools.bam", "csi.bam", "pools.cram", "<(cat pools.bam)"] {
        let ours = places(&format!("pool-merge -O sam -r {CEU}/ref.fa --targets targets.bed {input}"))?;
        checks.equal(
            &format!("--targets on {input} gives samtools' reads"),
            ours,
            places("samtools view -L targets.bed pools.bam")?,
        );
    }

    let sim = "$DATA/vcf/callers/sim-pools";
    for caller in ["crisp", "varscan-2.4.6", "freebayes-1.3.6-pooled-discrete", "bcftools-1.16"] {
        let file = format!("$DATA/vcf/callers/{caller}.vcf");
        let score = |calls: &str| {
            shell.run(&format!("vcf-eval -r {sim}/ref.fa --truth {sim}/truth.vcf {calls} | cut -f 1-14"))
        };
        shell.run(&format!("bcftools view -Oz -o calls.vcf.gz {file}; bcftools index -ft calls.vcf.gz"))?;
        checks.equal(
            &format!("{caller} scores alike as BCF"),
            score("<(bcftools view -Ob calls.vcf.gz)")?,
            score(&file)?,
        );
    }
    Ok(())
}

/// Covers what noodles decodes differently: pairs in aligner order, names with zero-padded numbers,
/// and the streams that htslib flags as packed.
fn cram_spellings(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.run(&format!(
        r#"cp {CEU}/ref.fa .; bwa index ref.fa; samtools faidx ref.fa
           samtools collate -O {CEU}/bam/NA07051.bam | samtools fastq -n -s /dev/null - |
               awk 'NR % 4 == 1 {{ n = int(NR / 8); x = 99 - n % 2 * 50 - n % 7; $0 = sprintf("@r%d:%03d:%03d", n, x, x) }} 1' |
               bwa mem -p ref.fa - | samtools view -b -o aligned.bam"#
    ))?;
    let reference = Arc::new(Reference::open(shell.path("ref.fa"))?);
    let (workers, copy) = (Workers::new(2), shell.path("copy.sam"));
    for input in ["aligned.bam", &format!("{CEU}/bam/NA06986.bam"), &format!("{CEU}/bam/NA11919.bam")] {
        for options in
            ["3.0", "3.0,embed_ref=1", "3.0,no_ref=1", "3.0,multi_seq_per_slice=1", "3.1", "3.1,archive"]
        {
            shell.run(&format!("samtools view -T ref.fa -O cram,version={options} -o other.cram {input}"))?;
            let reader = Reader::open(
                Some(&shell.path("other.cram")),
                &ReadOptions::new(&workers, Some(reference.clone())),
            )?;
            let output = Output::create(Some(&copy), Content::Text)?;
            let mut writer = Writer::new(output, Format::Sam, 0, reader.header().clone(), &workers)?;
            reader.into_iter().try_for_each(|batch| writer.write(&batch?))?;
            writer.finish()?;
            let differences = shell.run(
                "diff <(samtools view copy.sam) <(samtools view -T ref.fa --input-fmt-option decode_md=0 other.cram) |
                 head -n 4 || true",
            )?;
            checks.equal(
                &format!("{input} as CRAM {options} reads as samtools reads it"),
                differences.as_str(),
                "",
            );
        }
    }
    Ok(())
}
