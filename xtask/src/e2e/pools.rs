//! `pool-snv` on real cohorts, and on cohorts and amplicons sequenced by an independent simulator.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde_json::Value;

use super::{Checks, evaluation::agrees_with_scorer};
use crate::{
    amplicons,
    shell::{Shell, number},
};

/// Folders, and what `make_cohort.py` is told. The first five share the default settings.
const COHORTS: [(&str, &str); 7] = [
    ("sim", "--start 100001 --seed 1"),
    ("sim2", "--start 200001 --seed 3"),
    ("sim3", "--start 300001 --seed 4"),
    ("sim4", "--start 800001 --seed 5"),
    ("sim5", "--start 1 --seed 9"),
    ("sim32", "--start 700001 --length 50000 --seed 2 --individuals 64 --pool-size 32"),
    (
        "poolseq",
        "--start 620001 --length 20000 --seed 8 --individuals 600 --pool-size 50 --depth 1.6 --theta 0.01",
    ),
];
/// The real programs' SNV balanced accuracy on ceu and on sim.
const ORIGINALS: [(&str, [f64; 2]); 3] = [
    ("crisp", [0.924, 0.970]),
    ("lofreq", [0.875, 0.957]),
    ("varscan --varscan-min-frequency 0.03125 --varscan-significance 0.05", [0.894, 0.970]),
];
/// Calls two regions of all.bam moved beyond the reach of a BAI index, and moves the calls back. The
/// reference has a hole in place of the bases that nothing reads.
const FAR_REGIONS: &str = r#"
    by=600000000; contig=$(cut -f 1 ref.fa.fai); length=$((by + $(cut -f 2 ref.fa.fai)))
    echo ">$contig" > far.fa; start=$(wc -c < far.fa); truncate -s +$by far.fa
    (tail -n +2 ref.fa | tr -d '\n'; echo) >> far.fa
    printf '%s\t%s\t%s\t%s\t%s\n' $contig $length $start $length $((length + 1)) > far.fa.fai
    samtools view -h all.bam | sed "/^@SQ/s/LN:.*/LN:$length/" |
        awk -v OFS='\t' -v by=$by '!/^@/ { $4 += by; if ($8) $8 += by } 1' | samtools view -1 -o far.bam
    samtools index -c far.bam
    for part in 1-$((by + 50000)) $((by + 50001)); do
        pool-snv -r far.fa --model model --region $contig:$part far.bam -o far$part.bcf; echo far$part.bcf
    done > parts
    bcftools concat -f parts | awk -v OFS='\t' -v by=$by '!/^#/ { $2 -= by } 1'"#;
const SNV: &str = "/snv/balanced_accuracy";
const INDEL: &str = "/indel/balanced_accuracy";

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["art_illumina", "bwa", "samtools", "bcftools", "ivar", "python3"])?;
    let jobs = COHORTS.map(|(folder, options)| format!("'{folder} {options}'")).join(" ");
    shell.once(&format!(
        "printf '%s\\n' {jobs} | xargs -P 2 -L 1 python3 $TOOLS/make_cohort.py $DATA/pools/chr22_20-21M.fa.gz
         ln -sfn $DATA/pools/ceu ceu; ln -sfn $DATA/pools/giab giab"
    ))?;
    accuracy(shell, checks)?;
    calibration(shell, checks)?;
    published(shell, checks)?;
    formats(shell, checks)?;
    pool_seq(shell, checks)?;
    amplicon_panel(&shell.in_folder("panel")?, checks)
}

/// Pools a cohort, calls it into calls.vcf and scores that.
fn score(shell: &Shell, set: &str, merging: &str, calling: &str) -> Result<Value> {
    shell.json(&format!(
        "pool-merge -u {merging} {set}/samples.csv | pool-snv -r {set}/ref.fa {calling} > calls.vcf
         python3 $TOOLS/score_pools.py calls.vcf --ref {set}/ref.fa --truth {set}/truth.vcf \
             --pools {set}/samples.csv --bed {set}/confident.bed"
    ))
}

fn accuracy(shell: &Shell, checks: &mut Checks) -> Result<()> {
    let ceu = score(shell, "ceu", "", "")?;
    checks.at_least("ceu: SNV balanced accuracy", number(&ceu, SNV)?, 0.955);
    checks.at_least("ceu: singletons", number(&ceu, "/snv/singleton_sensitivity")?, 0.66);
    checks.at_most("ceu: false share", number(&ceu, "/snv/false_share")?, 0.03);
    let files = ["ceu/ref.fa", "ceu/truth.vcf", "ceu/samples.csv", "ceu/confident.bed"];
    agrees_with_scorer(shell, checks, "ceu", "calls.vcf", files)?;

    for (set, snvs, indels) in [("giab", 0.96, 0.94), ("sim", 0.987, 0.98), ("sim32", 0.987, 0.93)] {
        let scores = score(shell, set, "", "")?;
        checks.at_least(&format!("{set}: SNV balanced accuracy"), number(&scores, SNV)?, snvs);
        checks.at_least(&format!("{set}: indel balanced accuracy"), number(&scores, INDEL)?, indels);
    }

    let thinned = |set| -> Result<Vec<Value>> {
        (1..=3).map(|seed| score(shell, set, &format!("--fraction 0.25 --seed {seed}"), "")).collect()
    };
    let mean =
        |runs: &[Value], what| runs.iter().map(|run| Ok(number(run, what)? / 3.0)).sum::<Result<f64>>();
    let (ceu, sim) = (thinned("ceu")?, thinned("sim")?);
    checks.at_least("ceu, quarter depth: SNV balanced accuracy", mean(&ceu, SNV)?, 0.85);
    checks.at_most("ceu, quarter depth: frequency RMSE", mean(&ceu, "/snv/af_rmse")?, 0.08);
    checks.at_least("sim, quarter depth: SNV balanced accuracy", mean(&sim, SNV)?, 0.915);
    checks.at_least("sim, quarter depth: indel balanced accuracy", mean(&sim, INDEL)?, 0.915);
    Ok(())
}

fn calibration(shell: &Shell, checks: &mut Checks) -> Result<()> {
    for (depth, merging) in [("full", ""), ("quarter", "--fraction 0.25")] {
        // By kind and lowest QUAL: calls, false calls promised, false calls seen.
        let mut bins: BTreeMap<(&str, u64), [f64; 3]> = BTreeMap::new();
        for (set, _) in &COHORTS[..5] {
            let scores = score(shell, set, merging, "")?;
            for kind in ["snv", "indel"] {
                for row in scores[kind]["calibration"].as_array().context("no calibration")? {
                    let sums = bins.entry((kind, number(row, "/0")? as u64)).or_default();
                    for (sum, column) in sums.iter_mut().zip(["/1", "/2", "/3"]) {
                        *sum += number(row, column)?;
                    }
                }
            }
        }
        for ((kind, quality), [calls, promised, seen]) in &bins {
            let what = format!("{depth} depth, {kind}, QUAL from {quality}: {seen} of {calls} false");
            let is_near = (promised / 2.0 - 3.0..=promised * 2.0 + 3.0).contains(seen);
            checks.holds(&format!("{what}, {promised:.1} promised"), is_near);
        }
        let right = |least| {
            bins.range(..).filter(|(key, _)| key.1 >= least).map(|(_, bin)| bin[0] - bin[2]).sum::<f64>()
        };
        if merging.is_empty() {
            checks.at_least("true calls with QUAL 30 or more", right(30) / right(0), 0.9);
        }
    }
    Ok(())
}

fn published(shell: &Shell, checks: &mut Checks) -> Result<()> {
    for (method, originals) in ORIGINALS {
        for (set, original) in ["ceu", "sim"].into_iter().zip(originals) {
            let ours = number(&score(shell, set, "", &format!("--method {method}"))?, SNV)?;
            let what = format!("{set}, {method}: {ours} for the program's {original}");
            checks.holds(&what, (ours - original).abs() <= 0.02);
        }
    }
    let gatk = score(shell, "sim32", "", "--method gatk-ug")?;
    checks.at_least("sim32, gatk-ug: SNV balanced accuracy", number(&gatk, SNV)?, 0.9);
    Ok(())
}

fn formats(shell: &Shell, checks: &mut Checks) -> Result<()> {
    let shell = &shell.in_folder("formats")?;
    shell.run(
        "cp ../giab/ref.fa .; samtools faidx ref.fa; pool-merge ../giab/samples.csv -o all.bam
         pool-merge --split . ../giab/samples.csv
         for pool in pool1 pool2; do
             samtools view -C -T ref.fa -o $pool.cram $pool.bam; samtools index $pool.cram
         done
         samtools index all.bam; pool-snv train -r ref.fa all.bam -o model
         for format in vcf vcf.gz bcf; do pool-snv -r ref.fa --model model all.bam -o calls.$format; done",
    )?;
    let records = |script: &str| shell.run(&format!("({script}) | bcftools view -H 2>&1"));
    let whole = records("cat calls.vcf")?;
    checks.equal(
        "bcftools has no warning",
        shell.run("bcftools view calls.vcf 2>&1 > /dev/null")?,
        String::new(),
    );
    checks.at_least("records", whole.lines().count() as f64, 250.0);
    let scattered = |inputs| {
        format!(
            "for start in $(seq 1 7001 100000); do
                 pool-snv -r ref.fa --model model {inputs} -o $start.bcf \
                     --region $(cut -f 1 ref.fa.fai):$start-$((start + 7000))
                 echo $start.bcf
             done > parts; bcftools concat -f parts"
        )
    };
    for (what, script) in [
        ("bgzipped VCF", "cat calls.vcf.gz"),
        ("BCF", "cat calls.bcf"),
        ("no model, from a pipe", "samtools view -u all.bam | pool-snv -r ref.fa -t 3"),
        ("a file a pool", "pool-snv -r ref.fa pool1.bam pool2.bam"),
        ("regions of a BAM", &scattered("all.bam")),
        ("regions of CRAMs", &scattered("pool1.cram pool2.cram")),
        ("regions past 512 Mb, by a CSI index", FAR_REGIONS),
        ("left-aligned by bcftools", "bcftools norm -f ref.fa calls.vcf"),
    ] {
        checks.holds(&format!("the same records: {what}"), records(script)? == whole);
    }
    Ok(())
}

fn pool_seq(shell: &Shell, checks: &mut Checks) -> Result<()> {
    score(shell, "poolseq", "", "")?;
    let query = |file, format| {
        shell.run(&format!(
            "bcftools norm -m - {file} | bcftools query -i '{}' -f '%POS%REF%ALT[ {format}]\\n'",
            r#"FILTER="PASS" && STRLEN(REF)=1 && TYPE="snp""#
        ))
    };
    let (truth, calls) = (query("poolseq/truth.vcf", "%GT")?, query("calls.vcf", "%AF %AFL %AFH")?);
    let truth: BTreeMap<_, _> = truth.lines().filter_map(|line| line.split_once(' ')).collect();
    let (mut errors, mut covered) = (Vec::new(), 0.0);
    for (allele, estimates) in calls.lines().filter_map(|line| line.split_once(' ')) {
        let Some(genotypes) = truth.get(allele) else { continue };
        let estimates = estimates.split(' ').map(str::parse).collect::<Result<Vec<f64>, _>>()?;
        // A pool is fifty genotypes of four characters.
        for (members, estimate) in genotypes.as_bytes().chunks(200).zip(estimates.chunks(3)) {
            let frequency = members.iter().filter(|&&letter| letter == b'1').count() as f64 / 100.0;
            errors.push(estimate[0] - frequency);
            covered += f64::from((estimate[1]..=estimate[2]).contains(&frequency));
        }
    }
    let count = errors.len() as f64;
    checks.at_least("Pool-seq: frequencies compared", count, 5000.0);
    checks.at_most("Pool-seq: bias", (errors.iter().sum::<f64>() / count).abs(), 0.01);
    checks.at_least("Pool-seq: 95% intervals that cover", covered / count, 0.9);
    Ok(())
}

fn amplicon_panel(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.once(&amplicons::sequenced("--start 50000 --amplicons 12 --depth 10000"))?;
    shell.once(
        "ivar trim -e -i reads.bam -b primers.bed -p trimmed
         samtools sort -u trimmed.bam | samtools mpileup -aa -A -d 0 -B -Q 0 -f ref.fa - |
             ivar variants -p ivar -t 0.005 -r ref.fa",
    )?;
    let alleles =
        |script| Ok::<_, anyhow::Error>(BTreeSet::from_iter(shell.run(script)?.lines().map(str::to_owned)));
    let truth = alleles("cat truth.txt")?;
    let ivar = alleles(r#"awk '$14 == "TRUE" { print $2, $3, $4 }' ivar.tsv"#)?;
    let ours = alleles(
        r#"pool-snv -r ref.fa --primers primers.bed reads.bam | bcftools norm -m - -f ref.fa |
           bcftools query -i 'FILTER="PASS"' -f '%POS %REF %ALT\n'"#,
    )?;
    let errors = |calls| [truth.difference(calls).count() as f64, calls.difference(&truth).count() as f64];
    for ((what, ours), ivars) in ["misses", "false calls"].iter().zip(errors(&ours)).zip(errors(&ivar)) {
        checks.at_most(
            &format!("amplicons, {} alleles at 1%: {what} beside iVar's", truth.len()),
            ours,
            ivars,
        );
    }
    checks
        .holds("amplicons without --primers are refused", shell.run("pool-snv -r ref.fa reads.bam").is_err());
    Ok(())
}
