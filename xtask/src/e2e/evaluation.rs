//! `vcf-eval` against vcfeval's stored answers and the independent pool scorer.

use anyhow::Result;

use super::Checks;
use crate::{
    pools::overall,
    shell::{Shell, number},
};

/// The options of ours that stand for each case's vcfeval flags. `small_alt` has none: vcfeval
/// counts its records, where we count their alleles.
const RTG_CASES: [(&str, &str); 9] = [
    ("annotate", ""),
    ("combine2", "--truth-sample sample1 --sample sample2 --match allele"),
    ("split", "--sample sample1"),
    ("small_tricky", ""),
    ("small_tricky4", ""),
    ("updel2", ""),
    ("updel4", ""),
    ("avoid_overlap", "--truth-sample BASE --sample QUERY"),
    ("tetraploid", "--match genotype"),
];

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["bcftools", "python3"])?;
    single_samples(shell, checks)?;
    pools(shell, checks)?;
    files_with_themselves(shell, checks)
}

fn single_samples(shell: &Shell, checks: &mut Checks) -> Result<()> {
    for (set, bed) in [("giab-chr1-5mb", "confident.bed"), ("na12878-complex", "regions.bed")] {
        for query in ["query", "query-perturbed"] {
            let ours = shell.run(&format!(
                "d=$DATA/vcf/{set}
                 vcf-eval -r $d/ref.fa.gz --truth $d/truth.vcf.gz --confident $d/{bed} \
                     --annotated labels.bcf $d/{query}.vcf.gz > /dev/null
                 bcftools query -f '%SIDE %POS %REF %ALT %LABEL\\n' labels.bcf | sort | md5sum"
            ))?;
            let theirs = shell.run(&format!(
                r#"zcat $DATA/vcf/{set}/vcfeval.{query}.gt.tsv.gz | sed 's/^query/call/; s/_CA$//' |
                   awk 'NR > 1 && $7 != "OUT" {{ print $1, $3, $4, $5, $7 }}' | sort | md5sum"#
            ))?;
            checks.equal(&format!("{set}, {query}: every label is vcfeval's"), ours, theirs);
        }
    }
    for (case, options) in RTG_CASES {
        let ours = shell.run(&format!(
            r#"cd $DATA/vcf/rtg-cases/{case}; vcf-eval -r ref.fa --truth truth.vcf {options} query.vcf |
               awk '$1 $2 == "allall" {{ print $3, $5, $6, $4 }}'"#
        ))?;
        let theirs = shell.run(&format!(
            r#"awk -F '\t' '$1 == "{case}" {{ print $3, $4, $5, $6 }}' $DATA/vcf/rtg-cases/expected.tsv"#
        ))?;
        checks.equal(&format!("{case}: the counts are vcfeval's"), ours, theirs);
    }
    Ok(())
}

fn pools(shell: &Shell, checks: &mut Checks) -> Result<()> {
    let sim = "$DATA/vcf/callers/sim-pools";
    shell.run(&format!(
        r"(echo sample,pool; bcftools query -l {sim}/truth.vcf | sed 's/\(.*\)_.*/&,\1/') > sheet.csv
          printf 'chr20sub\t500\t9000\nchr20sub\t9500\t19000\n' > confident.bed"
    ))?;
    let callers = ["crisp", "varscan-2.4.6", "lofreq-2.1.5", "bcftools-1.16"];
    for caller in
        callers.into_iter().chain(["freebayes-1.3.6-pooled-discrete", "freebayes-1.3.6-pooled-continuous"])
    {
        let calls = format!("$DATA/vcf/callers/{caller}.vcf");
        agrees_with_scorer(
            shell,
            checks,
            caller,
            &calls,
            [&format!("{sim}/ref.fa"), &format!("{sim}/truth.vcf"), "sheet.csv", "confident.bed"],
        )?;
    }
    Ok(())
}

/// Checks that `vcf-eval` and `score_pools.py` give the same figures for `calls`.
pub fn agrees_with_scorer(
    shell: &Shell,
    checks: &mut Checks,
    name: &str,
    calls: &str,
    [reference, truth, sheet, bed]: [&str; 4],
) -> Result<()> {
    let ours = shell.json(&format!(
        "vcf-eval --format json -r {reference} --truth {truth} --sheet {sheet} --confident {bed} {calls}"
    ))?;
    let theirs = shell.json(&format!(
        "python3 $TOOLS/score_pools.py {calls} --ref {reference} --truth {truth} --pools {sheet} --bed {bed}"
    ))?;
    let mut differences = Vec::new();
    for kind in ["snv", "indel"] {
        let row = overall(&ours, kind)?;
        let same_names = [
            "sensitivity",
            "false_share",
            "balanced_accuracy",
            "singleton_sensitivity",
            "singletons",
            "af_rmse",
        ];
        for (ours, scorers) in same_names.map(|name| (name, name)).into_iter().chain([("fp", "false")]) {
            let Ok(expected) = number(&theirs, &format!("/{kind}/{scorers}")) else { continue };
            if row[ours].as_f64().is_none_or(|found| (found - expected).abs() > 6e-5) {
                differences.push(format!("{kind} {ours} {} for {expected}", row[ours]));
            }
        }
    }
    checks.equal(&format!("{name}: vcf-eval agrees with score_pools.py"), differences, Vec::new());
    Ok(())
}

/// Most of these files come without their genome. N agrees with any REF, so it stands in.
fn files_with_themselves(shell: &Shell, checks: &mut Checks) -> Result<()> {
    for file in shell.run("cd $DATA/vcf/callers; ls *.vcf")?.lines() {
        let errors = shell.run(&format!(
            r#"f=$DATA/vcf/callers/{file}
               awk '!/^#/ && $2 > last[$1] {{ last[$1] = $2 }}
                    END {{ for (c in last) print c, last[c] + 1000 }}' $f |
                   while read -r contig length; do
                       echo ">$contig"; head -c $length /dev/zero | tr '\0' N; echo
                   done > n.fa
               vcf-eval -r n.fa --truth $f $f | awk 'NR > 1 {{ wrong += $4 + $6 }} END {{ print wrong }}'"#
        ))?;
        checks.at_most(&format!("errors of {file} against itself"), errors.trim().parse()?, 0.0);
        let variants = shell.run(&format!(
            r#"bcftools view -H -f PASS,. $DATA/vcf/callers/{file} |
               awk '$10 !~ /^(0|\.)([\/|](0|\.))*(:|$)/ && $5 ~ /^[ACGT]/' | wc -l"#
        ))?;
        let matched = shell
            .json(&format!("f=$DATA/vcf/callers/{file}; vcf-eval --format json -r n.fa --truth $f $f"))?;
        checks.at_least("  matches", number(&matched, "/summary/2/truth_tp")?, variants.trim().parse()?);
    }
    Ok(())
}
