//! `intensity-io` on real instruments' files, and `ibis-call` on real and independently simulated light.

use anyhow::Result;

use super::Checks;
use crate::shell::{Shell, number};

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["bowtie2", "bwa", "samtools", "python3"])?;
    accuracy(shell, checks)?;
    real_files(shell, checks)?;
    outputs(shell, checks)
}

fn accuracy(shell: &Shell, checks: &mut Checks) -> Result<()> {
    let score = |set: &str, options: &str| {
        let (genome, reads) = if set == "phix45" { ("phix45/phix.fa", 100) } else { ("ecoli.fa.gz", 20_000) };
        // The scorer's mapped share is not checked, so a sliver of the genome spares it building an index.
        shell.json(&format!(
            "d=$DATA/intensities; intensity-io read $d/{set} | ibis-call {options} > calls.fq
             zcat -f $d/{genome} | sed -n 1,80p > sliver.fa
             python3 $TOOLS/score_bases.py calls.fq sliver.fa --truth $d/{set}/truth.fa --reads {reads}"
        ))
    };
    checks.at_most("phix45, error %", number(&score("phix45", "")?, "/error_pct")?, 9.5);
    checks.at_most("  log loss with no control", number(&score("phix45", "--no-control")?, "/logloss")?, 0.4);
    for (set, error, log_loss) in [("sim-sparse", 2.89, 0.140), ("sim-dense", 1.2, 0.109)] {
        let (trained, alone) = (score(set, "")?, score(set, "--no-control")?);
        checks.at_most(&format!("{set}, error %"), number(&trained, "/error_pct")?, error);
        checks.at_most("  calibration error", number(&trained, "/calibration_error")?, 0.5);
        checks.at_most("  log loss", number(&trained, "/logloss")?, log_loss);
        checks.at_most("  error % with no control", number(&alone, "/error_pct")?, error);
        checks.at_most("  its calibration error", number(&alone, "/calibration_error")?, 2.5);
        checks.at_most("  its log loss", number(&alone, "/logloss")?, log_loss);
    }
    Ok(())
}

fn real_files(shell: &Shell, checks: &mut Checks) -> Result<()> {
    let same = |script: &str| shell.run(&format!("d=$DATA/intensities; rm -rf out; {script}")).is_ok();
    for (what, script) in [
        (
            "CIF files by cycle hold the values of the same tile's text",
            "cmp <(intensity-io read --cycles 1-2 $d/cif4/L001 | intensity-io view | cut -f 3-) \\
                 <(intensity-io read $d/cif4/s_1_0001_int.txt.gz | intensity-io view | cut -f 5-)",
        ),
        (
            "a CIF file is written back byte for byte",
            "intensity-io read $d/cif76 | intensity-io write -o out; cmp {out,$d/cif76}/s_2_0001.cif",
        ),
        (
            "Firecrest's text is written back byte for byte",
            "intensity-io read $d/firecrest36 | intensity-io write --format int -o out
             cmp {out,$d/firecrest36}/s_1_0001_int.txt",
        ),
        (
            "a folder of BCL files is said to hold calls",
            "(! intensity-io read $d/formats/25T8B25T -o out 2>&1) | grep -q 'not intensities'",
        ),
    ] {
        checks.holds(what, same(script));
    }
    for positions in
        ["25T8B25T/Data/Intensities/L001/s_1_1101.clocs", "25T8B8B25T/Data/Intensities/L001/s_1_1101.locs"]
    {
        let columns = shell.run(&format!(
            "d=$DATA/intensities/formats; calls=$d/25T8B25T/Data/Intensities/BaseCalls/L001
             for n in $(seq 60); do echo 1 1101 0 0 1 2 3 4; done |
                 intensity-io read - $d/{positions} $calls/s_1_1101.filter |
                 intensity-io view | awk 'NR > 1 && $3 > 0 && $3 < 3000 && $4 > 0 && $5 ~ /^[01]$/' | wc -l"
        ))?;
        checks.equal(&format!("{positions} places 60 clusters"), columns.trim(), "60");
    }
    let agreement = shell.run(
        r#"d=$DATA/intensities/firecrest36
           intensity-io read $d | ibis-call | paste - - - - | paste - $d/s_1_0001_seq.txt |
           awk '$2 ~ /:N:/ { n += 25
                              for (i = 1; i <= 25; i++) same += substr($3, i, 1) == substr($NF, i, 1) }
                END { print 100 * same / n }'"#,
    )?;
    checks.at_least(
        "firecrest36, % of passing clusters' first 25 bases as Bustard called them",
        agreement.trim().parse()?,
        98.0,
    );
    Ok(())
}

fn outputs(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.run(
        "cp $ROOT/fixtures/chain/ref.fa .; bwa index ref.fa
         intensity-io simulate -r ref.fa --clusters 2000 --read-structure 60T8B60T > run.tiles
         ibis-call --sample one -o reads.bam run.tiles; ibis-call -o reads.fq.gz run.tiles
         samtools quickcheck -u reads.bam",
    )?;
    let fields =
        r#"paste - - - - | awk '{ split($2, f, ":"); print $1, f[1], f[2], f[4], $3, $5 }' | md5sum"#;
    let from_bam = shell.run(&format!("samtools fastq -n -i --index-format i8 reads.bam | {fields}"))?;
    checks.equal(
        "samtools turns the BAM into the FASTQ",
        from_bam,
        shell.run(&format!("zcat reads.fq.gz | {fields}"))?,
    );
    let proper =
        shell.run("ibis-call --drop-control run.tiles | bwa mem -p ref.fa - | samtools view -c -f 2")?;
    checks.at_least("reads that bwa pairs properly, of about 3,800", proper.trim().parse()?, 3_700.0);
    Ok(())
}
