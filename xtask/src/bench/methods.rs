//! The published base callers beside AYB 2, and flowgrams and images beside the floor.

use anyhow::Result;

use super::{Bench, Yardstick, bases};
use crate::{basecall::tile_methods, shell::Shell, usage::measure};

const SIMULATE: &str = "intensity-io simulate -r $DATA/intensities/ecoli.fa.gz";

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let methods = tile_methods(shell)?;
    small_tile(shell, bench, &methods)?;
    large_tile(shell, bench, &methods)?;
    flowgrams(shell, bench)?;
    images(shell, bench)
}

/// Adds rows for training on `input` with `options`, and for calling it from a pipe with that `model`.
fn train_and_call(
    shell: &Shell,
    bench: &mut Bench,
    [task, options, input]: [&str; 3],
    against: &Yardstick,
) -> Result<()> {
    let train = format!("ibis-call train -t 1 {options} {input} > model");
    bench.time(shell, &format!("ibis-call train {task}"), &train, against)?;
    let call = format!("cat {input} | ibis-call --model model");
    bench.threads(shell, &format!("ibis-call --model, {task}"), &call, against).map(drop)
}

fn small_tile(shell: &Shell, bench: &mut Bench, methods: &[String]) -> Result<()> {
    shell.once(
        "d=$DATA/intensities; intensity-io read $d/sim-sparse > sparse.tiles; cp $d/sim-sparse/*.cif .",
    )?;
    let gzip = Yardstick::of(shell, "gzip -1 of the CIF", "gzip -1 < s_1_0001.cif")?;
    let ayb =
        shell.has("AYB").then(|| Yardstick::of(shell, "AYB 2", "AYB -b R76 -d cif -i . -o ayb s_1_0001"));
    let (ayb, floor) = (ayb.transpose()?, bases::floor(shell, "sparse.tiles")?);
    for method in methods {
        let (task, options) = (format!("--method {method}, sim-sparse"), format!("--method {method}"));
        train_and_call(
            shell,
            bench,
            [&task, &options, "sparse.tiles"],
            &ayb.as_ref().unwrap_or(&gzip).above(&floor),
        )?;
        let ratio = if ["bayescall", "alta-cyclic"].contains(&method.as_str()) { 1.0 } else { 0.5 };
        let against = ayb.as_ref().map_or_else(|| gzip.clone(), |ayb| ayb.target(ratio)).above(&floor);
        bench.threads(
            shell,
            &format!("ibis-call {task}"),
            &format!("ibis-call {options} sparse.tiles"),
            &against,
        )?;
    }
    Ok(())
}

fn large_tile(shell: &Shell, bench: &mut Bench, methods: &[String]) -> Result<()> {
    const SIZE: &str = "one tile of a million clusters and 25 cycles";
    shell.once(&format!(
        "{SIMULATE} --clusters 1000000 --tile-clusters 1000000 --cycles 25 --spill 0.2 --seed {} > one.tiles
         rm -rf one; intensity-io write -o one one.tiles",
        bench.seed
    ))?;
    let floor = bases::floor(shell, "one.tiles")?;
    for (task, words) in [("read", "read one"), ("stats", "stats one.tiles")] {
        bench.threads(
            shell,
            &format!("intensity-io {task}, {SIZE}"),
            &format!("intensity-io {words}"),
            &floor,
        )?;
    }
    let gzip = Yardstick::of(shell, "gzip -1 of the CIF", "gzip -1 < one/*.cif")?.above(&floor);
    for method in methods {
        let (task, options) = (format!("--method {method}, {SIZE}"), format!("--method {method}"));
        train_and_call(shell, bench, [&task, &options, "one.tiles"], &gzip)?;
    }
    Ok(())
}

fn flowgrams(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let shell = &shell.with("real", "intensities/flow454");
    let floor = Yardstick::of(shell, "gzip -1 of the SFF", "gzip -1 < $DATA/$real/dengue.sff")?;
    let read = "intensity-io read $DATA/$real/dengue.sff > real.flows";
    bench.time(shell, "intensity-io read, SFF", read, &floor)?;

    let simulate = format!("{SIMULATE} --flows 800 --clusters 15000 --seed {} > large.flows", bench.seed);
    let made = measure(shell, &simulate)?;
    let large_floor = Yardstick::of(shell, "gzip -1 of the stream", "gzip -1 < large.flows")?;
    bench.add("intensity-io simulate, 15,000 flowgrams", made, &large_floor);
    for (task, words) in [("view", "view large.flows > flows.tsv"), ("read of a table", "read flows.tsv")] {
        let task = format!("intensity-io {task}, 15,000 flowgrams");
        bench.time(shell, &task, &format!("intensity-io -t 1 {words}"), &large_floor)?;
    }

    for (size, input, control, floor) in [
        ("1,000 real flowgrams", "real.flows", "--control $DATA/$real/reference.fa", &floor),
        ("15,000 flowgrams", "large.flows", "", &large_floor),
    ] {
        for method in ["adaptive", "454", "pyrobayes"] {
            let (task, options) =
                (format!("--method {method}, {size}"), format!("--method {method} {control}"));
            train_and_call(shell, bench, [&task, &options, input], floor)?;
        }
    }
    Ok(())
}

fn images(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let render = format!("{SIMULATE} --clusters 50000 --cycles 12 --images rendered --seed {}", bench.seed);
    shell.once(&format!("{render} > /dev/null; gzip -1f rendered/*.tif"))?;
    for (size, folder) in [("50,000 rendered spots", "rendered"), ("real", "$DATA/intensities/iss")] {
        let floor = Yardstick::of(shell, "zcat of the images", &format!("zcat {folder}/*.tif.gz"))?;
        let read = format!("intensity-io read {folder} > spots.tiles");
        bench.threads(shell, &format!("intensity-io read, images, {size}"), &read, &floor)?;
    }
    let fastq = Yardstick::of(shell, "plain FASTQ", "ibis-call -t 1 spots.tiles")?;
    let script = "ibis-call -t 1 --codebook $DATA/intensities/iss/taglist.csv spots.tiles";
    bench.time(shell, "ibis-call --codebook, real spots", script, &fastq).map(drop)
}
