//! Inputs of awkward shapes, through `pool-merge`, `pool-snv` and `vcf-eval`.

use anyhow::Result;

use super::{Bench, Yardstick, mpileup};
use crate::{amplicons, shell::Shell};

/// Writes all.bam. For each line `CONTIG START PIECE` of stdin, it has six of the cohort's reads from
/// that piece of 250 bases, moved to a copy of the piece that follows `START`.
const SCATTER: &str = r#"scatter() {
    pool-merge -O sam --pool-size 300 ../cohort/samples.csv > one.sam; samtools faidx ref.fa
    awk -v OFS='\t' -v seed=$seed '
        BEGIN { srand(seed) }
        /^@RG/ { print }
        NR == FNR && $6 ~ /^[0-9]+M$/ && ($4 - 1) % 250 + length($10) <= 250 {
            piece = int(($4 - 1) / 250); read = piece SUBSEP count[piece]++
            flag[read] = int($2 / 16) % 2 * 16; start[read] = ($4 - 1) % 250 + 1
            rest[read] = $5 OFS $6 OFS "*" OFS 0 OFS 0 OFS $10 OFS $11 OFS $NF
        }
        NR > FNR && (step = count[$3] / 6) {
            for (at = rand() * step; at < count[$3]; at += step) {
                read = $3 SUBSEP int(at); print ++name, flag[read], $1, $2 + start[read], rest[read]
            }
        }' one.sam - | samtools view -1 -t ref.fa.fai -o all.bam
}"#;
/// Each shape's folder, its name, and how its reference and reads are made.
const SPARSE: [(&str, &str, &str); 2] = [
    (
        "contigs",
        "100,000 contigs",
        r#"tail -n +2 ../cohort/ref.fa | tr -d '\n' | fold -w 250 |
               awk '{ piece[NR - 1] = $0 }
                    END { for (c = 0; c < 100000; c++) print ">c" c "\n" piece[c % 80] }' > ref.fa
           seq 0 99999 | awk '{ print "c" $1, 0, $1 % 80 }' | scatter"#,
    ),
    (
        "genome",
        "3 Gb with few reads",
        r#"(tail -n +2 ../cohort/ref.fa | tr -d '\n'; echo) | fold -w 50 > unit
           for contig in $(seq 24); do echo ">c$contig"; cat $(seq 6250 | sed 's/.*/unit/'); done > ref.fa
           seq 0 23999 | awk '{ print "c" int($1 / 1000) + 1, $1 % 1000 * 120000 + $1 % 80 * 250, $1 % 80 }' |
               scatter"#,
    ),
];

/// Times `vcf-eval` on each of `options`, beside bcftools' reading of the files.
fn evaluate(shell: &Shell, bench: &mut Bench, shape: &str, truth: &str, options: &[&str]) -> Result<()> {
    let read = format!("bcftools view -Ou {truth}; bcftools view -Ou calls.vcf");
    let floor = Yardstick::of(shell, "bcftools view", &read)?;
    for options in options {
        let command = format!("vcf-eval -r ref.fa --truth {truth} {options}");
        bench.threads(shell, &format!("vcf-eval {options}, {shape}"), &command, &floor)?;
    }
    Ok(())
}

fn merge(shell: &Shell, bench: &mut Bench, shape: &str, inputs: &str) -> Result<()> {
    let peer = Yardstick::of(shell, "samtools merge", &format!("samtools merge -u - {inputs}"))?;
    bench
        .threads(shell, &format!("pool-merge -u, {shape}"), &format!("pool-merge -u {inputs}"), &peer)
        .map(drop)
}

/// The cohort's 600 individuals, three to a pool.
pub fn many_pools(shell: &Shell, bench: &mut Bench) -> Result<()> {
    const SHAPE: &str = "200 pools of 6";
    shell.once(
        r###"truth=../cohort/truth.vcf
           (grep '^##' $truth | grep -v '^##contig'; awk '{ print "##contig=<ID=" $1 ">" }' ref.fa.fai
            grep '^#CHROM' $truth
            for contig in $(cut -f 1 ref.fa.fai); do grep -v '^#' $truth | sed "s/^[^\t]*/$contig/"; done
           ) > truth.vcf"###,
    )?;
    merge(shell, bench, SHAPE, "pool*.bam")?;
    let peer = mpileup(shell, "pool*.bam")?;
    for options in ["-o calls.vcf", "-O bcf", "-O sync", "--method crisp", "--method gatk-ug"] {
        let command = format!("pool-snv -r ref.fa {options} pool*.bam");
        bench.threads(shell, &format!("pool-snv {options}, {SHAPE}"), &command, &peer)?;
    }
    evaluate(
        shell,
        bench,
        SHAPE,
        "truth.vcf",
        &["calls.vcf", "--html page.html --annotated labels.vcf calls.vcf"],
    )
}

/// One amplicon, whose 10,000 pairs are each repeated 100 times.
pub fn deep(shell: &Shell, bench: &mut Bench) -> Result<()> {
    const SHAPE: &str = "an amplicon at 1,000,000x";
    let panel = format!("--start 50000 --amplicons 1 --depth 10000 --seed {}", bench.seed);
    shell.once(&amplicons::sequenced(&panel))?;
    shell.once(
        r#"samtools view -h reads.bam |
           awk -v OFS='\t' '/^@/ { print; next }
                            { name = $1; for (i = 0; i < 100; i++) { $1 = name "." i; print } }' |
           samtools view -1 -o deep.bam"#,
    )?;
    merge(shell, bench, SHAPE, "deep.bam")?;
    let command = "pool-snv -r ref.fa --primers primers.bed deep.bam";
    bench.threads(shell, &format!("pool-snv, {SHAPE}"), command, &mpileup(shell, "deep.bam")?).map(drop)
}

/// Few reads in each of very many places.
pub fn sparse(shell: &Shell, bench: &mut Bench) -> Result<()> {
    for (folder, shape, script) in SPARSE {
        let shell = &shell.in_folder(folder)?;
        shell.once(&format!("{SCATTER}; seed={}; {script}", bench.seed))?;
        merge(shell, bench, shape, "all.bam")?;
        let command = "pool-snv -r ref.fa all.bam -o calls.vcf";
        bench.threads(shell, &format!("pool-snv, {shape}"), command, &mpileup(shell, "all.bam")?)?;
        evaluate(shell, bench, shape, "calls.vcf", &["calls.vcf"])?;
    }
    Ok(())
}
