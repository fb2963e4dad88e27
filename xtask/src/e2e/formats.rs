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
    long_contig(&shell.in_folder("long")?, checks)?;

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

/// A BAI index reaches only 512 Mb. Here the cohort of `fixtures/chain` lies beyond that, after a gap.
fn long_contig(shell: &Shell, checks: &mut Checks) -> Result<()> {
    const GAP: usize = 540_000_000;
    let mover = format!(
        r#"samtools view -h | sed 's/LN:5000/LN:{}/' |
           awk -v OFS='\t' '!/^@/ && $4 {{ $4 += {GAP}; $8 += {GAP} }} 1'"#,
        GAP + 5000
    );
    std::fs::write(shell.path("move.sh"), mover)?;
    shell.run(&format!(
        r#"cp "$ROOT"/fixtures/chain/* .; mv ref.fa near.fa; pool-merge samples.csv -o near.bam
           (echo '>chr'; head -c {GAP} /dev/zero | tr '\0' N; tail -n +2 near.fa | tr -d '\n'; echo) > far.fa
           sh move.sh < near.bam | samtools view --write-index -o far.bam
           samtools view -T far.fa --write-index -o far.cram far.bam"#
    ))?;
    let calls = |name: &str, input: &str, shift: usize| {
        let (first, last) = (shift + 2001, shift + 4000);
        shell.run(&format!(
            r"pool-snv -r {name}.fa --region chr:{first}-{last} {input} |
                  awk '!/^#/ {{ print $2 - {shift}, $4, $5, $7 }}'"
        ))
    };
    let expected = calls("near", "near.bam", 0)?;
    checks.at_least("calls on a short contig", expected.lines().count() as f64, 10.0);
    for input in ["far.bam", "far.cram"] {
        checks.equal(&format!("{input}: the same calls past 512 Mb"), &calls("far", input, GAP)?, &expected);
    }
    let records = shell.run("samtools view -c far.bam")?;
    let merged = shell.run("pool-merge -r far.fa far.cram | samtools view -c")?;
    checks.equal("pool-merge keeps the records past 512 Mb", &merged, &records);
    // No read comes from the gap, so aligning to the short contig and moving the result is the same.
    let fitted = shell.run(
        "qtip-fit -r far.fa --tandem-reads 20000 --aligner 'xtask align near.fa | sh move.sh' far.cram |
             samtools view -c",
    )?;
    checks.equal("qtip-fit keeps the records past 512 Mb", &fitted, &records);
    shell.run("rm far.fa").map(drop)
}
