//! The comparison of base callers in Ledergerber and Dessimoz (2011), for every method.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use ngs_core::{
    plot::{Chart, Mark},
    reliability::Reliability,
};

use super::Page;
use crate::{Data, bench::measure_once, shell::Shell};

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
const MAPPED_READS: usize = 2_000;

#[derive(Args)]
pub struct Options {
    /// The folder for the page and its figures
    #[arg(long, value_name = "DIR", default_value = "docs/studies")]
    out: PathBuf,

    #[command(flatten)]
    data: Data,
}

/// How `calls.fq` compares with a tile's truth.
pub struct Score {
    /// For each cycle, the calls and the wrong ones.
    by_cycle: Vec<[f64; 2]>,
    reliability: Reliability,
    /// The first of the scored reads, as FASTA.
    sample: String,
}

impl Score {
    pub fn of(shell: &Shell, tile: &str) -> Result<Self> {
        let truth = shell.run(&format!("cat $DATA/intensities/{tile}/truth.fa"))?;
        let calls = std::fs::read_to_string(shell.path("calls.fq"))?;
        let lines: Vec<&str> = calls.lines().collect();
        let mut score =
            Self { by_cycle: Vec::new(), reliability: Reliability::default(), sample: String::new() };
        for (nth, record) in truth.split('>').skip(1).enumerate() {
            let (place, bases) = record.trim_end().split_once('\n').context("a truth has no bases")?;
            let &[_, read, _, qualities] =
                lines.as_chunks().0.get(place.parse::<usize>()? - 1).context("a read is missing")?;
            score.by_cycle.resize(score.by_cycle.len().max(bases.len()), [0.0; 2]);
            for (cycle, base) in bases.bytes().enumerate() {
                let is_wrong = read.as_bytes()[cycle] != base;
                score.by_cycle[cycle][0] += 1.0;
                score.by_cycle[cycle][1] += f64::from(is_wrong);
                score.reliability.add(f64::from(qualities.as_bytes()[cycle] - b'!'), is_wrong);
            }
            if nth < MAPPED_READS {
                score.sample += &format!(">{place}\n{read}\n");
            }
        }
        Ok(score)
    }

    pub fn error_percent(&self) -> f64 {
        let [calls, wrong] =
            [0, 1].map(|column| self.by_cycle.iter().map(|counts| counts[column]).sum::<f64>());
        100.0 * wrong / calls
    }
}

/// The default, and then the published methods for Illumina, as `ibis-call` itself lists them.
pub fn tile_methods(shell: &Shell) -> Result<Vec<String>> {
    let help = shell.run("ibis-call --help | sed -n '/--method/,/default:/p'")?;
    let listed = help.lines().filter_map(|line| line.trim_start().strip_prefix("- ")?.split_once(':'));
    let for_tiles = listed.filter(|(_, about)| !about.contains("For flowgrams"));
    let methods: Vec<String> = for_tiles.map(|(name, _)| name.to_owned()).collect();
    ensure!(!methods.is_empty(), "`ibis-call --help` lists no methods");
    Ok(methods)
}

pub fn run(options: &Options) -> Result<()> {
    let shell = Shell::new(options.data.keep.as_deref())?.with_data(&options.data.data)?;
    shell.require(&["bowtie2", "bowtie2-build"])?;
    let mut page = Page::new(&options.out, "basecall", "Base callers compared")?;
    page.text(&format!(
        "The comparison of Ledergerber and Dessimoz (2011), made by `cargo xtask paper basecall`.\n\
         `adaptive` is the default; the others are [this project's versions](../base-calling-methods.md)\n\
         of published methods, not the authors' programs. Mapped is the share of the first {MAPPED_READS}\n\
         scored reads that bowtie2 places end to end. The gap is the mean distance between promised and\n\
         observed quality, in Phred up to 40. Times are CPU seconds."
    ));
    let methods = tile_methods(&shell)?;
    for (tile, input, genome, about) in TILES {
        let index = genome.replace('/', "_");
        shell.once(&format!("bowtie2-build -q $DATA/intensities/{genome} {index}"))?;
        shell.run(&format!("intensity-io read $DATA/intensities/{tile}/{input} > run.tiles"))?;
        let (mut rows, mut scores) = (Vec::new(), Vec::new());
        for method in methods.iter().map(String::as_str) {
            let training = measure_once(
                &shell,
                &format!("ibis-call train -t 1 --method {method} run.tiles > run.model"),
            )?;
            let calling = measure_once(&shell, "ibis-call -t 1 --model run.model run.tiles > calls.fq")?;
            let score = Score::of(&shell, tile)?;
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
