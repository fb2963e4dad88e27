//! The published base callers beside AYB 2, and flowgrams and images beside the floor.

use anyhow::Result;

use super::{Bench, Usage, Yardstick, measure, measure_once};
use crate::{paper::basecall::tile_methods, shell::Shell};

const SIMULATE: &str = "intensity-io simulate -r $DATA/intensities/ecoli.fa.gz";

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let methods = tile_methods(shell)?;
    small_tile(shell, bench, &methods)?;
    large_tile(shell, bench, &methods)?;
    flowgrams(shell, bench)?;
    images(shell, bench)
}

/// Adds rows for training on `input` with `options`, and for calling it with that `model`.
fn train_and_call(
    shell: &Shell,
    bench: &mut Bench,
    [task, options, input]: [&str; 3],
    against: &Yardstick,
) -> Result<[Usage; 2]> {
    let training = measure_once(shell, &format!("ibis-call train -t 1 {options} {input} > model"))?;
    bench.add(&format!("ibis-call train {task}"), training, against);
    let calling = measure_once(shell, &format!("ibis-call -t 1 --model model {input}"))?;
    bench.add(&format!("ibis-call --model, {task}"), calling, against);
    Ok([training, calling])
}

/// Adds a row for `command` on two threads, beside its usage on one.
fn two_threads(shell: &Shell, bench: &mut Bench, task: &str, command: &str, one: Usage) -> Result<()> {
    let two = measure_once(shell, &format!("{command} -t 2"))?;
    bench.add(&format!("{task}, -t 2"), two, &Yardstick::wall("-t 1", one));
    Ok(())
}

fn small_tile(shell: &Shell, bench: &mut Bench, methods: &[String]) -> Result<()> {
    shell.once(
        "d=$DATA/intensities; intensity-io read $d/sim-sparse > sparse.tiles; cp $d/sim-sparse/*.cif .",
    )?;
    let floor = Yardstick::cpu("gzip -1 of the CIF", measure(shell, "gzip -1 < s_1_0001.cif")?);
    let ayb = shell.has("AYB").then(|| measure_once(shell, "AYB -b R76 -d cif -i . -o ayb s_1_0001"));
    let ayb = ayb.transpose()?.map(|usage| Yardstick::cpu("AYB 2", usage));
    for method in methods {
        let (task, options) = (format!("--method {method}, sim-sparse"), format!("--method {method}"));
        train_and_call(shell, bench, [&task, &options, "sparse.tiles"], &floor)?;
        let ratio = if ["bayescall", "alta-cyclic"].contains(&method.as_str()) { 1.0 } else { 0.5 };
        let (task, command) = (format!("ibis-call {task}"), format!("ibis-call {options} sparse.tiles"));
        let one = measure_once(shell, &format!("{command} -t 1"))?;
        bench.add(&task, one, &ayb.as_ref().map_or_else(|| floor.clone(), |ayb| ayb.target(ratio)));
        two_threads(shell, bench, &task, &command, one)?;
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
    let copy = Yardstick::cpu("cksum of a pipe", measure(shell, "cat one.tiles | cksum")?);
    for (task, words) in [("read", "read one"), ("stats", "stats one.tiles")] {
        bench.time(
            shell,
            &format!("intensity-io {task}, {SIZE}"),
            &format!("intensity-io -t 1 {words}"),
            &copy,
        )?;
    }
    let floor = Yardstick::cpu("gzip -1 of the CIF", measure_once(shell, "gzip -1 < one/*.cif")?);
    for (nth, method) in methods.iter().enumerate() {
        let (task, options) = (format!("--method {method}, {SIZE}"), format!("--method {method}"));
        let [_, calling] = train_and_call(shell, bench, [&task, &options, "one.tiles"], &floor)?;
        // All methods share out a tile's patches by the same code.
        if nth == 0 {
            let task = format!("ibis-call --model, {task}");
            two_threads(shell, bench, &task, "ibis-call --model model one.tiles", calling)?;
        }
    }
    Ok(())
}

fn flowgrams(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let shell = &shell.with("real", "intensities/flow454");
    let floor = Yardstick::cpu("gzip -1 of the SFF", measure(shell, "gzip -1 < $DATA/$real/dengue.sff")?);
    let read = "intensity-io read $DATA/$real/dengue.sff > real.flows";
    bench.time(shell, "intensity-io read, SFF", read, &floor)?;

    let simulate = format!("{SIMULATE} --flows 800 --clusters 15000 --seed {} > large.flows", bench.seed);
    let made = measure_once(shell, &simulate)?;
    let large_floor = Yardstick::cpu("gzip -1 of the stream", measure_once(shell, "gzip -1 < large.flows")?);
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
            let [_, calling] = train_and_call(shell, bench, [&task, &options, input], floor)?;
            let piped = format!("cat {input} | ibis-call --model model");
            two_threads(shell, bench, &format!("ibis-call --model, {task}, piped"), &piped, calling)?;
        }
    }
    Ok(())
}

fn images(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let render = format!("{SIMULATE} --clusters 50000 --cycles 12 --images rendered --seed {}", bench.seed);
    shell.once(&format!("{render} > /dev/null; gzip -1f rendered/*.tif"))?;
    for (size, folder) in [("50,000 rendered spots", "rendered"), ("real", "$DATA/intensities/iss")] {
        let floor = Yardstick::cpu("zcat of the images", measure(shell, &format!("zcat {folder}/*.tif.gz"))?);
        let (task, read) =
            (format!("intensity-io read, images, {size}"), format!("intensity-io read {folder}"));
        let one = bench.time(shell, &task, &format!("{read} -t 1 > spots.tiles"), &floor)?;
        two_threads(shell, bench, &task, &read, one)?;
    }
    let fastq = Yardstick::cpu("plain FASTQ", measure(shell, "ibis-call -t 1 spots.tiles")?);
    let script = "ibis-call -t 1 --codebook $DATA/intensities/iss/taglist.csv spots.tiles";
    bench.time(shell, "ibis-call --codebook, real spots", script, &fastq).map(drop)
}
