//! The published base callers, real flowgrams and real images.

use anyhow::Result;

use super::Checks;
use crate::{
    basecall::Score,
    shell::{Shell, number},
};

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["bowtie2", "python3"])?;
    shell.run("intensity-io read $DATA/intensities/sim-sparse > sparse.tiles")?;
    for (method, bound) in [("bustard", 3.4), ("ibis", 3.2), ("freeibis", 3.2), ("ayb", 3.0)] {
        shell.run(&format!("ibis-call --method {method} sparse.tiles > calls.fq"))?;
        let error = Score::of(shell, "sim-sparse")?.error_percent();
        checks.at_most(&format!("sim-sparse, {method}: error (%)"), error, bound);
    }

    let flows = shell.json(
        "d=$DATA/intensities/flow454
         intensity-io read $d/dengue.sff | ibis-call --control $d/reference.fa --no-trim > flows.fq
         python3 $TOOLS/score_bases.py flows.fq $d/reference.fa --truth $d/truth.fa --indels",
    )?;
    checks.at_most("flow454: error (%)", number(&flows, "/error_pct")?, 0.64);
    checks.at_most("flow454: calibration error", number(&flows, "/calibration_error")?, 0.99);
    let alike = shell.run(
        "for sff in $DATA/intensities/formats/E3MFGYR02_*.sff; do intensity-io read $sff | md5sum; done |
             uniq -c",
    )?;
    checks.holds("an SFF's index may lie at the start, middle or end", alike.trim_start().starts_with("3 "));

    let spots = shell.json(
        r#"d=$DATA/intensities/iss; intensity-io read $d > iss.tiles
           ibis-call iss.tiles | awk -F '[,\r]' 'NR == FNR { book[$2]; next }
               FNR % 4 == 2 { n++; k += $0 in book }
               END { print "[" n "," 100 * k / n "]" }' $d/taglist.csv -"#,
    )?;
    checks.at_least("iss: spots", number(&spots, "/0")?, 1600.0);
    checks.at_least("iss: calls that are in the unseen code book (%)", number(&spots, "/1")?, 75.0);
    let table = shell.run("ibis-call --codebook $DATA/intensities/iss/taglist.csv iss.tiles")?;
    let [assigned, decoys] = ["\tassigned\t", "\tdecoy\t"].map(|status| table.matches(status).count() as f64);
    checks.at_most("iss: decoys for each 100 assigned spots", 100.0 * decoys / assigned, 5.0);
    Ok(())
}
