//! The published base callers beside AYB 2, and flowgrams and images beside the floor.

use anyhow::Result;

use super::{Bench, Yardstick, measure, measure_once};
use crate::{paper::basecall::METHODS, shell::Shell};

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.once(
        "d=$DATA/intensities; intensity-io read $d/sim-sparse > sparse.tiles; cp $d/sim-sparse/*.cif .",
    )?;
    let floor = Yardstick::cpu("gzip -1 of the CIF", measure(shell, "gzip -1 < s_1_0001.cif")?);
    let ayb = shell
        .has("AYB")
        .then(|| measure_once(shell, "AYB -b R76 -d cif -i . -o ayb s_1_0001"))
        .transpose()?;
    for method in &METHODS[1..] {
        let ratio = if ["bayescall", "alta-cyclic"].contains(method) { 1.0 } else { 0.5 };
        let against = ayb.map_or_else(|| floor.clone(), |ayb| Yardstick::cpu("AYB 2", ayb).target(ratio));
        let script = format!("ibis-call -t 1 --method {method} sparse.tiles");
        bench.time(shell, &format!("ibis-call --method {method}, with training"), &script, &against)?;
    }
    let shell = &shell.with("flows", "intensities/flow454");
    let floor = Yardstick::cpu("gzip -1 of the SFF", measure(shell, "gzip -1 < $DATA/$flows/dengue.sff")?);
    bench.time(
        shell,
        "intensity-io read, SFF",
        "intensity-io read $DATA/$flows/dengue.sff > flows",
        &floor,
    )?;
    for method in ["adaptive", "454", "pyrobayes"] {
        let script = format!("ibis-call -t 1 --method {method} --control $DATA/$flows/reference.fa flows");
        bench.time(shell, &format!("flowgrams, --method {method}, with training"), &script, &floor)?;
    }
    let floor = Yardstick::cpu("zcat of the images", measure(shell, "zcat $DATA/intensities/iss/*.tif.gz")?);
    bench.time(shell, "intensity-io read, images", "intensity-io read -t 1 $DATA/intensities/iss", &floor)?;
    Ok(())
}
