//! What the checks, benchmarks and study of mapping quality share: aligners, genomes and read sets.

pub mod genome;

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;

use crate::shell::Shell;

/// Puts the human sequence in `ref.fa`.
pub const HUMAN: &str = "gzip -dc $DATA/mapq/human_chrX_40-70M.fa.gz > ref.fa";

/// Debian's aligners, at their defaults and on one thread, against `ref.fa`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Aligner {
    Bwa,
    Bowtie2,
    Bowtie2Local,
    Minimap2,
    Snap,
}

impl Aligner {
    pub fn name(self) -> &'static str {
        ["bwa", "bowtie2", "bowtie2-local", "minimap2", "snap"][self as usize]
    }

    /// Builds its index, once.
    pub fn index(self, shell: &Shell) -> Result<()> {
        shell.once(match self {
            Self::Bwa => "bwa index ref.fa",
            Self::Bowtie2 | Self::Bowtie2Local => "bowtie2-build -q ref.fa ref",
            Self::Minimap2 => "minimap2 -t 1 -x sr -d ref.mmi ref.fa",
            Self::Snap => "snap-aligner index ref.fa snap -t1",
        })
    }

    /// The command that aligns interleaved FASTQ from stdin.
    pub fn command(self, reads: &Reads) -> String {
        // bowtie2 calls no pair proper whose fragment is over 500 bases, unless told.
        let bowtie2 = match (reads.paired, reads.length > 125) {
            (false, _) => "-U -",
            (true, false) => "--interleaved -",
            (true, true) => "-X 1000 --interleaved -",
        };
        match self {
            Self::Bwa => "bwa mem -p ref.fa -".to_owned(),
            Self::Bowtie2 => format!("bowtie2 -x ref {bowtie2}"),
            Self::Bowtie2Local => format!("bowtie2 --local -x ref {bowtie2}"),
            Self::Minimap2 => "minimap2 -t 1 -ax sr ref.mmi -".to_owned(),
            Self::Snap if reads.paired => {
                "snap-aligner paired snap -pairedInterleavedFastq - -t 1 -o -sam -".to_owned()
            }
            Self::Snap => "snap-aligner single snap -fastq - -t 1 -o -sam -".to_owned(),
        }
    }
}

/// A set of reads that Mason simulates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reads {
    pub seed: u64,
    /// Each end of a pair counts.
    pub count: usize,
    pub length: usize,
    pub paired: bool,
}

impl Reads {
    pub fn layout(&self) -> &'static str {
        if self.paired { "paired" } else { "single" }
    }

    /// The stem of its files.
    pub fn stem(&self) -> String {
        format!("{}-{}x{}-{}", self.layout(), self.count, self.length, self.seed)
    }

    /// Makes `STEM.fq`, with pairs interleaved, and `STEM.truth.tsv` from `reference`, once.
    pub fn make(&self, shell: &Shell, reference: &str) -> Result<()> {
        let (Self { seed, count, length, paired }, stem, layout) = (self, self.stem(), self.layout());
        let count = if *paired { count / 2 } else { *count };
        let interleave = format!(
            r"; paste <(paste - - - - < {stem}_1.fq) <(paste - - - - < {stem}_2.fq) |
                tr '\t' '\n' > {stem}.fq; rm {stem}_?.fq"
        );
        let interleave = if *paired { interleave.as_str() } else { "" };
        shell.once(&format!(
            "bash $TOOLS/make_reads.sh {reference} {seed} {count} {length} {layout} {stem}{interleave}"
        ))
    }

    /// Aligns them, once, and returns the name of the uncompressed BAM file.
    pub fn align(&self, shell: &Shell, aligner: Aligner) -> Result<String> {
        self.make(shell, "ref.fa")?;
        aligner.index(shell)?;
        let (stem, command) = (self.stem(), aligner.command(self));
        let bam = format!("{stem}.{}.bam", aligner.name());
        shell.once(&format!("{command} < {stem}.fq | samtools view -u -o {bam} -"))?;
        Ok(bam)
    }
}

/// The independent scorer's verdict on `rewritten`.
pub fn score(shell: &Shell, original: &str, rewritten: &str, truth: &str) -> Result<Value> {
    shell.json(&format!("python3 $TOOLS/score_mapq.py {original} {rewritten} {truth}"))
}

/// The bands from MAPQ 10 up that hold more than twice the wrong alignments promised, give or take three.
pub fn overconfident_bands(score: &Value) -> Vec<String> {
    let bands = score["calibration"]["rewritten"].as_object().into_iter().flatten();
    let is_over = |band: &Value| {
        band["wrong"].as_f64() > band["promised"].as_f64().map(|promised| 2.0 * promised + 3.0)
    };
    let over = bands.filter(|(name, band)| !["0-2", "3-9"].contains(&name.as_str()) && is_over(band));
    over.map(|(name, band)| format!("{name}: {} wrong for {}", band["wrong"], band["promised"])).collect()
}
