//! `qtip-sim` and `qtip-fit` with stock aligners, by the independent scorer.

use anyhow::Result;
use serde_json::Value;

use super::Checks;
use crate::{
    mapq::{self, Aligner, Reads, overconfident_bands},
    shell::{Shell, number},
};

const SINGLE: Reads = Reads { seed: 1, count: 300_000, length: 100, paired: false };
const PAIRED: Reads = Reads { seed: 3, count: 300_000, length: 100, paired: true };

/// The most that RCA and RCE may be.
const TARGETS: [(Aligner, Reads, [f64; 2]); 8] = [
    (Aligner::Bwa, SINGLE, [-17.5, -53.0]),
    (Aligner::Minimap2, PAIRED, [-10.5, -46.5]),
    (Aligner::Bwa, PAIRED, [-10.5, -45.5]),
    (Aligner::Minimap2, SINGLE, [-13.0, -47.0]),
    (Aligner::Bowtie2, SINGLE, [-13.0, -24.0]),
    (Aligner::Bowtie2, PAIRED, [-13.5, -23.0]),
    (Aligner::Snap, SINGLE, [0.0, 0.0]),
    (Aligner::Snap, PAIRED, [0.0, 0.0]),
];

const PROGRAMS: [&str; 6] = ["bwa", "bowtie2", "minimap2", "snap-aligner", "samtools", "python3"];

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&PROGRAMS)?;
    real_reads(&shell.in_folder("giab")?, checks)?;
    every_aligner(&shell.in_folder("small")?, checks)?;
    alt_contigs(&shell.in_folder("alt")?, checks)?;
    targets(shell, checks, &TARGETS[..2])?;
    foreign_reads(shell, checks, TARGETS[0])
}

/// Every target, which takes ten minutes of aligning.
pub fn check_all_targets(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&PROGRAMS)?;
    targets(shell, checks, &TARGETS)?;
    TARGETS[..4].iter().try_for_each(|&target| foreign_reads(shell, checks, target))
}

fn rewrite(
    shell: &Shell,
    aligner: Aligner,
    reads: &Reads,
    bam: &str,
    truth: &str,
    options: &str,
) -> Result<Value> {
    let command = aligner.command(reads);
    shell.run(&format!(
        "qtip-fit -u -r ref.fa --ties calibrated {options} --aligner '{command}' < {bam} > new.bam"
    ))?;
    mapq::score(shell, bam, "new.bam", truth)
}

fn targets(shell: &Shell, checks: &mut Checks, targets: &[(Aligner, Reads, [f64; 2])]) -> Result<()> {
    shell.once(mapq::HUMAN)?;
    for &(aligner, reads, [rca, rce]) in targets {
        let (name, truth) = (format!("{}, {}", aligner.name(), reads.layout()), reads.stem() + ".truth.tsv");
        let score = rewrite(shell, aligner, &reads, &reads.align(shell, aligner)?, &truth, "")?;
        checks.at_most(&format!("{name}: RCA"), number(&score, "/rca_pct")?, rca);
        checks.at_most(&format!("{name}: RCE"), number(&score, "/rce_pct")?, rce);
        checks.equal(&format!("{name}: no band is overconfident"), overconfident_bands(&score), Vec::new());
        let ours =
            shell.json(&format!("qtip-fit eval --truth {truth} --stats /dev/stdout -o /dev/null new.bam"))?;
        let measures =
            |json: &Value| ["wrong", "rca_pct", "rce_pct", "rce_relabel_pct"].map(|key| json[key].as_f64());
        checks.equal(
            &format!("{name}: eval agrees with the scorer"),
            measures(&ours["summary"]),
            measures(&score),
        );
    }
    Ok(())
}

/// One read in a hundred is from chromosome 22, which the reference lacks.
fn foreign_reads(
    shell: &Shell,
    checks: &mut Checks,
    (aligner, reads, [rca, _]): (Aligner, Reads, [f64; 2]),
) -> Result<()> {
    let (bam, foreign) = (reads.align(shell, aligner)?, Reads { count: reads.count / 100, ..reads });
    foreign.make(shell, "$DATA/pools/chr22_20-21M.fa.gz")?;
    let (native, foreign, command) = (reads.stem(), foreign.stem(), aligner.command(&reads));
    shell.run(&format!(
        "sed '1~4s/^@r/@f/' {foreign}.fq | {command} | samtools view -u -o foreign.bam -
         samtools cat -o mixed.bam {bam} foreign.bam
         sed 's/^r/f/' {foreign}.truth.tsv | cat {native}.truth.tsv - > mixed.tsv"
    ))?;
    let score = rewrite(shell, aligner, &reads, "mixed.bam", "mixed.tsv", "")?;
    let name = format!("{}, {}, 1% foreign: RCA", aligner.name(), reads.layout());
    checks.at_most(&name, number(&score, "/rca_pct")?, rca + 2.0);
    Ok(())
}

/// On 300 kb that is rich in duplications, so that it is quick.
fn every_aligner(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.once(&format!(
        "{}; samtools faidx ref.fa Xp:9150001-9450000 | sed 's/:.*//' > part.fa
         mv part.fa ref.fa; rm ref.fa.fai",
        mapq::HUMAN
    ))?;
    let few = "--tandem-reads 4000";
    for aligner in [Aligner::Bwa, Aligner::Bowtie2, Aligner::Bowtie2Local, Aligner::Minimap2, Aligner::Snap] {
        let mut total = 0.0;
        for (length, paired) in [(100, false), (100, true), (250, false), (250, true)] {
            let reads = Reads { seed: 2, count: 2000, length, paired };
            let score = rewrite(
                shell,
                aligner,
                &reads,
                &reads.align(shell, aligner)?,
                &(reads.stem() + ".truth.tsv"),
                few,
            )?;
            // So few tandem reads may prove nothing, and then MAPQ is left alone.
            let rce = number(&score, "/rce_pct")?;
            checks.at_most(&format!("{}, {}, {length} bases: RCE", aligner.name(), reads.layout()), rce, 0.0);
            total += rce;
        }
        checks.at_most(&format!("{}: mean RCE", aligner.name()), total / 4.0, -3.0);
    }

    let reads = Reads { seed: 2, count: 2000, length: 100, paired: false };
    let (stem, bowtie2) = (reads.stem(), "bowtie2 --mapq-extra -x ref -U -");
    let importance = shell.run(&format!(
        "{bowtie2} < {stem}.fq > extra.sam
         qtip-fit -r ref.fa --method qtip --tandem-reads 20000 --ties calibrated \
             --aligner '{bowtie2}' extra.sam -o new.bam --stats /dev/stdout"
    ))?;
    checks.holds("--method qtip learns from the figures of --mapq-extra", importance.contains("ZT figure"));
    let score = mapq::score(shell, "extra.sam", "new.bam", &format!("{stem}.truth.tsv"))?;
    checks.at_most("--method qtip: RCE", number(&score, "/rce_pct")?, -1.0);
    Ok(())
}

fn real_reads(shell: &Shell, checks: &mut Checks) -> Result<()> {
    // A second copy of a fifth of the region, one base in a hundred changed, gives the model work to do.
    shell.once(
        r"cp $DATA/pools/giab/ref.fa plain.fa; bwa index plain.fa
          (cat plain.fa; echo '>copy'
           sed -n '300,630{s/GAT/GCT/;p}' plain.fa; sed -n 700,800p plain.fa) > ref.fa
          bwa index ref.fa
          samtools merge -u - $DATA/pools/giab/bam/*.bam | samtools collate -Ou - |
              samtools fastq -s /dev/null - > reads.fq
          for name in plain ref; do bwa mem -p $name.fa reads.fq | samtools fixmate -u - $name.bam; done",
    )?;
    let digest = |script: &str| shell.run(&format!("{script} | md5sum"));
    for name in ["plain", "ref"] {
        shell.run(&format!(
            "cat {name}.bam | qtip-fit -r {name}.fa --ties calibrated --aligner 'bwa mem -p {name}.fa -' \
                 > new.bam
             samtools quickcheck new.bam"
        ))?;
        let rest = |bam: &str| digest(&format!("samtools view -x MQ -x Zm {bam} | cut -f 1-4,6-"));
        checks.equal(
            &format!("real reads, {name}.fa: only MAPQ changes"),
            rest("new.bam")?,
            rest(&format!("{name}.bam"))?,
        );
    }
    let changed = shell.run("samtools view -c -e '[Zm] != mapq' new.bam")?;
    checks.at_least("real reads: MAPQs changed", changed.trim().parse()?, 1000.0);
    let as_set = |command: &str| digest(&format!("{command} | samtools view -x MD -x NM | sort"));
    let expected = as_set("cat new.bam")?;
    checks.equal(
        "real reads: MQ is what fixmate makes it",
        digest("samtools fixmate -u new.bam - | samtools view --keep-tag MQ")?,
        digest("samtools view --keep-tag MQ new.bam")?,
    );
    let again = "qtip-fit -u -r ref.fa --ties calibrated --aligner 'bwa mem -p ref.fa -'";
    checks.equal(
        "real reads: a second pass changes nothing",
        as_set(&format!("{again} new.bam"))?,
        expected.clone(),
    );
    checks.equal(
        "real reads: sorted input gives the same records",
        as_set(&format!("samtools sort -u ref.bam | {again}"))?,
        expected,
    );
    let mapqs = |command: &str| digest(&format!("{command} | samtools view | cut -f 1,2,5 | sort"));
    let cram = format!("samtools sort -O cram --reference ref.fa ref.bam | {again}");
    checks.equal("real reads: CRAM gives the same MAPQs", mapqs(&cram)?, mapqs("cat new.bam")?);
    Ok(())
}

/// ALT-aware bwa gives MAPQ 60 to reads whose only other place is an ALT contig.
fn alt_contigs(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.once(&format!(
        r"{}; samtools faidx ref.fa Xp:9000001-9450000 | sed 's/:.*//' > primary.fa
          (cat primary.fa; samtools faidx primary.fa Xp:1-50000 | sed 's/>.*/>Xp_v1_alt/') > ref.fa
          rm ref.fa.fai
          printf 'Xp_v1_alt\t0\tXp\t1\t60\t50000M\t*\t0\t0\t*\t*\n' > ref.fa.alt",
        mapq::HUMAN
    ))?;
    let reads = Reads { seed: 4, count: 20_000, length: 100, paired: false };
    reads.make(shell, "primary.fa")?;
    Aligner::Bwa.index(shell)?;
    shell.run(&format!(
        "bwa mem ref.fa {}.fq | qtip-fit -r ref.fa --aligner 'bwa mem ref.fa -' > new.bam",
        reads.stem()
    ))?;
    let count = |filter: &str| -> Result<f64> {
        Ok(shell
            .run(&format!(r#"samtools view -c -e 'rname == "Xp" && pos < 50000 && {filter}' new.bam"#))?
            .trim()
            .parse()?)
    };
    let kept = count("[Zm] == 60 && mapq == 60")? / count("mapq >= 0")?;
    checks.at_least("share of the reads under an ALT contig that keep MAPQ 60", kept, 0.9);
    Ok(())
}
