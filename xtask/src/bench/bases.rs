//! `ibis-call` beside 3Dec, and `intensity-io` beside copying or splitting its input.

use anyhow::Result;

use super::{Bench, THREAD_GAIN, Yardstick};
use crate::shell::Shell;

/// Where 3Dec is not installed it stands in as this many times `gzip -1` on the same CIF file.
const GZIPS: f64 = 4.0;
const LARGE_CLUSTERS: f64 = 1_000_000.0;
const SMALL_CLUSTERS: f64 = 20_000.0;
const DENSE: &str = "$DATA/intensities/sim-dense";

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let peer = match shell.has("3Dec") {
        true => Yardstick::of(shell, "3Dec", &format!("3Dec -q -f -L -p 1 -i {DENSE} -o . s_1_0001"))?,
        false => Yardstick::of(shell, "gzip -1", &format!("gzip -1 < {DENSE}/s_1_0001.cif"))?.scaled(GZIPS),
    };
    small_calls(shell, bench, &peer)?;
    let large_peer = peer.scaled(LARGE_CLUSTERS / SMALL_CLUSTERS);
    simulate(shell, bench, &large_peer)?;
    let floor = floor(shell, "large.tiles")?;
    large_calls(shell, bench, &large_peer.above(&floor))?;
    binary_files(shell, bench, &floor)?;
    text_files(shell, bench)
}

/// The floor of a tile stream.
pub fn floor(shell: &Shell, stream: &str) -> Result<Yardstick> {
    Yardstick::of(shell, "cksum of a pipe", &format!("cat {stream} | cksum"))
}

fn small_calls(shell: &Shell, bench: &mut Bench, peer: &Yardstick) -> Result<()> {
    shell.run(&format!("intensity-io read {DENSE} > dense.tiles"))?;
    let peer = &peer.above(&floor(shell, "dense.tiles")?);
    let mut time = |options: &str, script: &str, against: &Yardstick| {
        bench.time(shell, &format!("ibis-call{options}, sim-dense"), script, against)
    };
    time("", "ibis-call -t 1 dense.tiles", peer)?;
    time(" --no-control", "ibis-call -t 1 --no-control dense.tiles", peer)?;
    time(" train", "ibis-call train -t 1 dense.tiles > dense.model", peer)?;
    let with_model = "ibis-call -t 1 --model dense.model";
    time(" --model, piped from read", &format!("intensity-io read -t 1 {DENSE} | {with_model}"), peer)?;
    let fastq = time(" --model", &format!("{with_model} dense.tiles"), &peer.target(0.2))?;
    for options in
        ["--gzip", "--format bam", "--split reads", "--iupac", "--probabilities p.tsv", "--html calls.html"]
    {
        let script = format!("{with_model} {options} dense.tiles");
        time(&format!(" --model {options}"), &script, &Yardstick::new("plain FASTQ", fastq))?;
    }
    Ok(())
}

/// Makes `large.tiles`, a million clusters in ten tiles.
fn simulate(shell: &Shell, bench: &mut Bench, peer: &Yardstick) -> Result<()> {
    let simulate = format!(
        "intensity-io simulate -r $DATA/intensities/ecoli.fa.gz --cycles 76 --spill 0.3 \\
             --clusters {LARGE_CLUSTERS} --tile-clusters 100000 --seed {} > large.tiles",
        bench.seed
    );
    bench.threads(shell, "intensity-io simulate, a million clusters", &simulate, peer).map(drop)
}

fn large_calls(shell: &Shell, bench: &mut Bench, peer: &Yardstick) -> Result<()> {
    let task = |name: &str| format!("{name}, a million clusters");
    let peer = peer.target(0.5).thread_target(THREAD_GAIN);
    bench.threads(shell, &task("ibis-call"), "ibis-call large.tiles", &peer)?;
    bench.time(shell, &task("ibis-call from a pipe"), "cat large.tiles | ibis-call -t 1", &peer).map(drop)
}

fn binary_files(shell: &Shell, bench: &mut Bench, floor: &Yardstick) -> Result<()> {
    let copy = Yardstick::of(shell, "cat to a file", "rm -f copy; cat large.tiles > copy")?;
    for format in ["cif", "cif-cycles"] {
        let script = format!("rm -rf {format}; intensity-io write --format {format} -o {format} large.tiles");
        bench.time(
            shell,
            &format!("intensity-io write --format {format}, a million clusters"),
            &script,
            &copy,
        )?;
    }
    for words in ["read cif", "read cif-cycles", "read large.tiles", "list cif-cycles", "stats large.tiles"] {
        let command = format!("intensity-io {words}");
        bench.threads(shell, &format!("{command}, a million clusters"), &command, floor)?;
    }
    shell.run("rm -r copy cif cif-cycles").map(drop)
}

fn text_files(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.run("intensity-io read --tiles 1 large.tiles > first.tiles")?;
    for (tiles, size) in [("dense.tiles", "sim-dense"), ("first.tiles", "100,000 clusters")] {
        shell.run(&format!(
            r#"rm -rf int; intensity-io write --format int -o int {tiles}
               intensity-io view {tiles} | tee wide.tsv | tr '\t.' ';,' > commas.csv
               awk -v OFS=, 'NR == 1 {{ print "spot,cycle,A,C,G,T"; next }}
                   {{ for (c = 1; c <= 76; c++) {{
                       i = NF - 4 * (77 - c); print "s" NR, c, $(i + 1), $(i + 2), $(i + 3), $(i + 4)
                   }} }}' wide.tsv > long.csv"#
        ))?;
        let (view, write) = (format!("view {tiles}"), format!("write --format int -o out {tiles}"));
        for (task, words, text) in [
            ("view", view.as_str(), "wide.tsv"),
            ("write --format int", &write, "int/*_int.txt"),
            ("read, _int.txt", "read int", "int/*_int.txt"),
            ("read, a row a spot", "read wide.tsv", "wide.tsv"),
            ("read, a row a spot from a pipe", "read < <(cat wide.tsv)", "wide.tsv"),
            ("read, semicolons", "read commas.csv", "wide.tsv"),
            ("read, a row a cycle", "read long.csv", "long.csv"),
        ] {
            let floor = Yardstick::of(shell, "wc -w", &format!("wc -w {text}"))?;
            let command = format!("rm -rf out; intensity-io {words}");
            bench.threads(shell, &format!("intensity-io {task}, {size}"), &command, &floor)?;
        }
    }
    Ok(())
}
