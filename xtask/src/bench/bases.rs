//! `ibis-call` beside 3Dec, and `intensity-io` beside copying its input.

use anyhow::Result;

use super::{Bench, Usage, Yardstick, measure, measure_once};
use crate::shell::Shell;

/// Where 3Dec is not installed it stands in as this many times `gzip -1` on the same CIF file.
const GZIPS: f64 = 4.0;
const LARGE_CLUSTERS: f64 = 1_000_000.0;
const SMALL_CLUSTERS: f64 = 20_000.0;

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let dense = "$DATA/intensities/sim-dense";
    let (name, peer) = if shell.has("3Dec") {
        ("3Dec", measure(shell, &format!("3Dec -q -f -L -p 1 -i {dense} -o . s_1_0001"))?)
    } else {
        let gzip = measure(shell, &format!("gzip -1 < {dense}/s_1_0001.cif"))?;
        ("4 x gzip -1, for 3Dec", Usage { cpu: GZIPS * gzip.cpu, ..gzip })
    };
    shell.run(&format!(
        "intensity-io read {dense} > dense.tiles; ibis-call train dense.tiles > dense.model"
    ))?;
    let small = Yardstick::cpu(name, peer);
    let with_model = "ibis-call -t 1 --model dense.model";
    let fastq = bench.time(
        shell,
        "ibis-call --model, sim-dense",
        &format!("{with_model} dense.tiles"),
        &small.target(0.2),
    )?;
    bench.time(shell, "ibis-call, sim-dense", "ibis-call -t 1 dense.tiles", &small)?;
    for options in ["--gzip", "--format bam"] {
        let task = format!("ibis-call --model {options}, sim-dense");
        bench.time(
            shell,
            &task,
            &format!("{with_model} {options} dense.tiles"),
            &Yardstick::cpu("plain FASTQ", fastq),
        )?;
    }

    shell.once(&format!(
        "intensity-io simulate -r $DATA/intensities/ecoli.fa.gz --clusters {LARGE_CLUSTERS} --cycles 76 \\
             --tile-clusters 100000 --spill 0.3 --seed {} > large.tiles",
        bench.seed
    ))?;
    let scaled = Usage { cpu: peer.cpu * LARGE_CLUSTERS / SMALL_CLUSTERS, ..peer };
    let one = measure_once(shell, "ibis-call -t 1 large.tiles")?;
    bench.add(
        "ibis-call, a million clusters",
        one,
        &Yardstick::cpu(&format!("{name}, scaled"), scaled).target(0.5),
    );
    let two = measure_once(shell, "ibis-call -t 2 large.tiles")?;
    bench.add("ibis-call -t 2, a million clusters", two, &Yardstick::wall("-t 1", one).target(1.0 / 1.7));

    shell.once(
        "rm -rf cif int; intensity-io write --format cif-cycles -o cif large.tiles
         intensity-io write --format int -o int dense.tiles; intensity-io view dense.tiles > dense.tsv",
    )?;
    for (task, ours, floor) in [
        ("read, CIF of a million clusters", "read cif", "cat cif/L001/C*/*.cif | cksum"),
        ("stats, a million clusters", "stats large.tiles", "cksum large.tiles"),
        ("read, sim-dense as _int.txt", "read int", "wc -w int/*_int.txt"),
        ("read, sim-dense as a table", "read dense.tsv", "wc -w dense.tsv"),
        ("view, sim-dense", "view dense.tiles", "wc -w dense.tsv"),
    ] {
        let against =
            Yardstick::cpu(if floor.starts_with("wc") { "wc -w" } else { "cksum" }, measure(shell, floor)?);
        bench.time(shell, &format!("intensity-io {task}"), &format!("intensity-io -t 1 {ours}"), &against)?;
    }
    Ok(())
}
