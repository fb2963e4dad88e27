//! What the checks, benchmarks and study of base calling share: the methods, and scoring their calls.

use anyhow::{Context, Result, ensure};
use ngs_core::reliability::Reliability;

use crate::shell::Shell;

pub const SAMPLED_READS: usize = 2_000;

/// How `calls.fq` compares with a tile's truth.
pub struct Score {
    /// For each cycle, the calls and the wrong ones.
    pub by_cycle: Vec<[f64; 2]>,
    pub reliability: Reliability,
    /// The first of the scored reads, as FASTA.
    pub sample: String,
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
            if nth < SAMPLED_READS {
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
