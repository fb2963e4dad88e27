//! The comparison of base callers in Ledergerber and Dessimoz (2011), for every method.

use std::path::Path;

use anyhow::Result;
use ngs_core::{
    plot::{Chart, Mark},
    reliability::Reliability,
};

use super::Page;
use crate::{
    basecall::{SAMPLED_READS, Score, tile_methods},
    shell::Shell,
    usage::measure_once,
};

/// Each tile's folder, its input there, its genome, and what it is.
const TILES: [(&str, &str, &str, &str); 3] = [
    (
        "phix45",
        "test100_int.txt",
        "phix45/phix.fa",
        "Real light, but only 100 clusters, most of them mixed: too few to rank good callers.",
    ),
    (
        "sim-sparse",
        "",
        "ecoli.fa.gz",
        "Simulated with the noise of a real run. A fifth of the clusters are the control, \
         and are not scored.",
    ),
    (
        "sim-dense",
        "",
        "ecoli.fa.gz",
        "The same with less noise, and with light that spills between neighbours.",
    ),
];

pub fn run(shell: &Shell, out: &Path) -> Result<()> {
    shell.require(&["bowtie2", "bowtie2-build"])?;
    let mut page = Page::new(out, "basecall", "Base callers compared")?;
    page.text(&format!(
        "The comparison of Ledergerber and Dessimoz (2011), made by `cargo xtask paper basecall`.\n\
         `adaptive` is the default; the others are [this project's versions](../base-calling-methods.md)\n\
         of published methods, not the authors' programs. Mapped is the share of the first {SAMPLED_READS}\n\
         scored reads that bowtie2 places end to end. The gap is the mean distance between promised and\n\
         observed quality, in Phred up to 40. Times are CPU seconds."
    ));
    let methods = tile_methods(shell)?;
    for (tile, input, genome, about) in TILES {
        let index = genome.replace('/', "_");
        shell.once(&format!("bowtie2-build -q $DATA/intensities/{genome} {index}"))?;
        shell.run(&format!("intensity-io read $DATA/intensities/{tile}/{input} > run.tiles"))?;
        let (mut rows, mut scores) = (Vec::new(), Vec::new());
        for method in methods.iter().map(String::as_str) {
            let training = measure_once(
                shell,
                &format!("ibis-call train -t 1 --method {method} run.tiles > run.model"),
            )?;
            let calling = measure_once(shell, "ibis-call -t 1 --model run.model run.tiles > calls.fq")?;
            let score = Score::of(shell, tile)?;
            std::fs::write(shell.path("sample.fa"), &score.sample)?;
            let placed = shell.run(&format!("bowtie2 -f --no-hd --no-unal -x {index} -U sample.fa"))?;
            rows.push(vec![
                method.to_owned(),
                format!("{:.2}", score.error_percent()),
                format!("{:.1}", 200.0 * placed.lines().count() as f64 / score.sample.lines().count() as f64),
                score.reliability.calibration_error().map_or_else(String::new, |gap| format!("{gap:.2}")),
                format!("{:.2}", training.cpu),
                format!("{:.2}", calling.cpu),
            ]);
            scores.push((method, score));
        }
        let by_cycle =
            scores.iter().fold(Chart::new(tile, "cycle", "wrong (%)"), |chart, (method, score)| {
                let errors = score.by_cycle.iter().map(|[calls, wrong]| 100.0 * wrong / calls);
                chart.series(method, Mark::Line, (1..).map(f64::from).zip(errors))
            });
        let qualities =
            Reliability::chart(tile, scores.iter().map(|(method, score)| (*method, &score.reliability)));
        page.text(&format!("## {tile}")).text(about);
        page.table(
            &["method", "wrong (%)", "mapped (%)", "quality gap", "training (s)", "calling (s)"],
            rows,
        );
        page.figure("Error by cycle", &by_cycle)?.figure("Promised against observed quality", &qualities)?;
    }
    page.write()
}
