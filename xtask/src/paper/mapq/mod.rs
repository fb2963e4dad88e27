//! The study of Langmead's Qtip slides (2016): RCA and RCE, their curves and the overhead. And what the new
//! MAPQ does to variant calls.

mod downstream;
mod trial;

use std::path::Path;

use anyhow::Result;
use clap::{Args, ValueEnum};
use ngs_core::plot::{Chart, Mark};

use self::trial::Trial;
use super::Page;
use crate::{
    mapq::{self, Aligner, Reads, genome},
    shell::Shell,
};

const MAIZE_BASES: usize = 10_000_000;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Part {
    /// 27 Mb of human chromosome X
    Human,
    /// A generated genome of 10 Mb, four fifths young transposons
    Maize,
    /// Variant calls before and after
    Downstream,
}

#[derive(Args)]
pub struct Options {
    /// The parts to run, each of which writes a page [default: all]
    #[arg(value_name = "PART")]
    parts: Vec<Part>,

    /// The aligners [default: all]
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    aligners: Vec<Aligner>,

    /// The read lengths
    #[arg(long, value_name = "N", value_delimiter = ',', default_values = ["100", "250"])]
    lengths: Vec<usize>,

    /// Reads in each set
    #[arg(long, value_name = "N", default_value_t = 100_000)]
    reads: usize,

    /// Sets of each kind
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u64).range(1..))]
    seeds: u64,
}

fn or_all<T: ValueEnum>(chosen: &[T]) -> &[T] {
    if chosen.is_empty() { T::value_variants() } else { chosen }
}

pub fn run(options: &Options, shell: &Shell, out: &Path) -> Result<()> {
    for part in or_all(&options.parts) {
        match part {
            Part::Human => {
                let shell = shell.in_folder("human")?;
                shell.once(mapq::HUMAN)?;
                study(options, &shell, out, "human", "27 Mb of human chromosome X")?;
            }
            Part::Maize => {
                let shell = shell.in_folder("maize")?;
                genome::generate(&genome::MAIZE_LIKE, MAIZE_BASES, 1, &shell.path("ref.fa"))?;
                study(options, &shell, out, "maize", "a generated maize-like genome")?;
            }
            Part::Downstream => downstream::run(&shell.in_folder("downstream")?, out)?,
        }
    }
    Ok(())
}

/// The trials of one aligner on one kind of reads, a seed each.
struct Row {
    aligner: Aligner,
    reads: Reads,
    trials: Vec<Trial>,
}

impl Row {
    fn name(&self) -> String {
        format!("{}, {}, {}", self.aligner.name(), self.reads.layout(), self.reads.length)
    }

    fn mean(&self, of: impl Fn(&Trial) -> f64) -> f64 {
        self.trials.iter().map(of).sum::<f64>() / self.trials.len() as f64
    }

    fn spread(&self, of: impl Fn(&Trial) -> f64) -> String {
        let (mean, seeds) = (self.mean(&of), self.trials.len() as f64);
        let variance = self.mean(|trial| (of(trial) - mean).powi(2)) * seeds / (seeds - 1.0);
        if seeds > 1.0 { format!("{mean:.1} ± {:.1}", variance.sqrt()) } else { format!("{mean:.1}") }
    }
}

fn study(options: &Options, shell: &Shell, out: &Path, part: &str, title: &str) -> Result<()> {
    shell.run("qtip-fit index -r ref.fa -o ref.repeats")?;
    let (aligners, mut rows) = (or_all(&options.aligners), Vec::new());
    for &length in &options.lengths {
        for (paired, &aligner) in
            [false, true].into_iter().flat_map(|paired| std::iter::repeat(paired).zip(aligners))
        {
            let reads = Reads { seed: 0, count: options.reads, length, paired };
            let trials = (1..=options.seeds)
                .map(|seed| Trial::run(shell, aligner, Reads { seed: 10 + seed, ..reads }));
            rows.push(Row { aligner, reads, trials: trials.collect::<Result<_>>()? });
        }
    }

    let (name, title) = (format!("mapq-{part}"), format!("Mapping quality on {title}"));
    let mut page = Page::new(out, &name, &title)?;
    let Options { reads, seeds, .. } = options;
    let lengths = Vec::from_iter(options.lengths.iter().map(usize::to_string)).join(",");
    let aligners = Vec::from_iter(aligners.iter().map(|aligner| aligner.name())).join(",");
    page.text(&format!(
        "Made by `cargo xtask paper mapq {part} --reads {reads} --seeds {seeds} --lengths {lengths} \
         --aligners {aligners}`. Mason simulates the reads; `--ties calibrated`."
    ));
    accuracy(&mut page, &rows);
    curves(&mut page, &rows)?;
    overhead(&mut page, &rows);
    page.write()
}

fn accuracy(page: &mut Page<'_>, rows: &[Row]) {
    page.text("## RCA and RCE").text(
        "Percent change from the aligner's MAPQ, as mean ± SD over the seeds; below zero is better. \
         *Renaming* is the best RCE of any renaming of the aligner's values. The last column counts the \
         bands from MAPQ 10 up, over all seeds, with more than twice the promised errors plus three.",
    );
    let columns = ["reads", "wrong %", "RCA", "RCE", "Qtip's RCA", "Qtip's RCE", "renaming", "overconfident"];
    let cells = |row: &Row| {
        vec![
            row.name(),
            format!("{:.1}", row.mean(|trial| trial.wrong_pct)),
            row.spread(|trial| trial.ours[0]),
            row.spread(|trial| trial.ours[1]),
            row.spread(|trial| trial.published[0]),
            row.spread(|trial| trial.published[1]),
            format!("{:.1}", row.mean(|trial| trial.renaming)),
            row.trials.iter().map(|trial| trial.overconfident).sum::<usize>().to_string(),
        ]
    };
    page.table(&columns, rows.iter().map(cells));
}

fn curves(page: &mut Page<'_>, rows: &[Row]) -> Result<()> {
    page.text("## Curves").text("The first seed at the first length. Below zero, the new MAPQ is ahead.");
    for (curve, (name, label)) in
        [("CID", "wrong alignments"), ("CSED", "squared error")].into_iter().enumerate()
    {
        let mut chart = Chart::new(name, "alignments, from high MAPQ to low", label);
        for row in rows.iter().filter(|row| row.reads.length == rows[0].reads.length) {
            let name = format!("{}, {}", row.aligner.name(), row.reads.layout());
            chart = chart.series(&name, Mark::Line, row.trials[0].curves[curve].iter().copied());
        }
        page.figure(name, &chart)?;
    }
    Ok(())
}

fn overhead(page: &mut Page<'_>, rows: &[Row]) {
    const LARGE: f64 = 1e7;
    page.text("## Overhead").text(
        "CPU seconds and peak anonymous memory. On sets this small the tandem reads cost about as much as \
         the input. The column for 10 million reads is not measured: it scales the aligner and `--model` by \
         the reads, and the other steps by the tandem reads that such an input gets.",
    );
    let columns = [
        "reads",
        "aligner",
        "simulate",
        "align tandem",
        "train",
        "apply",
        "% added at 10M",
        "aligner MB",
        "our MB",
    ];
    let cells = |row: &Row| {
        let [aligning, simulating, tandem, training, applying] =
            std::array::from_fn(|step| row.mean(|trial| trial.cpu[step]));
        let aligner = qtip_sim::aligner::Aligner(row.aligner.name().to_owned());
        let draws = |reads: f64| qtip_sim::default_draws(reads as u64, MAIZE_BASES, &aligner) as f64;
        let (reads, more) = (LARGE / row.reads.count as f64, draws(LARGE) / draws(row.reads.count as f64));
        let added = ((simulating + tandem + training) * more + applying * reads) / (aligning * reads);
        let seconds = [aligning, simulating, tandem, training, applying].map(|cpu| format!("{cpu:.2}"));
        let megabytes = [0, 1].map(|whose| format!("{:.0}", row.mean(|trial| trial.megabytes[whose])));
        [row.name()]
            .into_iter()
            .chain(seconds)
            .chain([format!("{:.1}", 100.0 * added)])
            .chain(megabytes)
            .collect()
    };
    page.table(&columns, rows.iter().map(cells));
}
