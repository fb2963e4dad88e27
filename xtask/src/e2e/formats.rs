//! The shared readers and writers against samtools and bcftools.

use anyhow::Result;

use super::Checks;
use crate::shell::Shell;

const CEU: &str = "$DATA/pools/ceu";

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["samtools", "bcftools"])?;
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
    for options in [
        "version=3.0",
        "version=3.0,embed_ref=1",
        "version=3.0,no_ref=1",
        "version=3.0,multi_seq_per_slice=1",
    ] {
        shell.run(&format!("samtools view -T {CEU}/ref.fa -O cram,{options} -o other.cram pools.bam"))?;
        let theirs = through(&format!(
            "<(samtools view -h -T {CEU}/ref.fa --input-fmt-option decode_md=0 other.cram)"
        ))?;
        checks.equal(&format!("CRAM ({options}) reads as samtools reads it"), through("other.cram")?, theirs);
    }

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
