//! A tiled amplicon panel after PCR: the molecules that a read simulator then sequences.

use std::{fmt::Write, fs, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use ngs_core::{dna, reference::Reference, seed};
use rand::RngExt;
use rand_distr::{Distribution, LogNormal};

const CONTIG: &str = "panel";
const AMPLICON: usize = 250;
const PRIMER: usize = 22;
/// Each primer lies inside its neighbour's amplicon.
const STEP: usize = 190;
const MARGIN: usize = 100;
const VARIANT_SPACING: std::ops::Range<usize> = 20..100;
/// The median chance of a transition and of each transversion, and their spread between sites.
const PCR_ERRORS: (f64, f64, f64) = (3e-4, 4e-5, 0.7);

#[derive(Args)]
pub struct Panel {
    /// The genome whose first contig is amplified
    genome: PathBuf,
    /// Gets ref.fa, primers.bed, molecules.fa, and truth.txt with a line of POS, REF and ALT a variant
    folder: PathBuf,
    /// Where the panel starts, counting from 0
    #[arg(long)]
    start: usize,
    /// The number of amplicons
    #[arg(long)]
    amplicons: usize,
    /// The molecules of each
    #[arg(long)]
    depth: usize,
    /// The frequency of every variant
    #[arg(long, default_value_t = 0.01)]
    frequency: f64,
    /// Seed of everything
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

impl Panel {
    pub fn write(&self) -> Result<()> {
        let (mut rng, mut reference) = (seed::rng(self.seed, "panel", 0), Vec::new());
        let end = MARGIN + self.amplicons.saturating_sub(1) * STEP + AMPLICON;
        Reference::open(&self.genome)?.fetch(0, self.start..self.start + end + MARGIN, &mut reference);
        ensure!(!reference.contains(&b'N'), "the panel has unknown bases");

        // By position, and by the bits that turn the reference's code into another.
        let spread = LogNormal::new(0.0, PCR_ERRORS.2)?;
        let mut draw = |median: f64| median * spread.sample(&mut rng);
        let mut chances: Vec<_> =
            reference.iter().map(|_| [PCR_ERRORS.1, PCR_ERRORS.0, PCR_ERRORS.1].map(&mut draw)).collect();
        let changed =
            |position: usize, change: usize| dna::letter(dna::code(reference[position]) ^ (change as u8 + 1));
        let (mut truth, mut position) = (String::new(), MARGIN + PRIMER);
        while position < end - PRIMER {
            let change = [0, 1, 1, 1, 1, 2][rng.random_range(0..6)];
            chances[position][change] += self.frequency;
            let [from, to] = [reference[position], changed(position, change)].map(char::from);
            writeln!(truth, "{} {from} {to}", position + 1)?;
            position += rng.random_range(VARIANT_SPACING);
        }

        let (mut primers, mut molecules) = (String::new(), Vec::new());
        for (number, start) in (0..self.amplicons).map(|number| (number, MARGIN + number * STEP)) {
            for (from, side, strand) in [(start, "LEFT", '+'), (start + AMPLICON - PRIMER, "RIGHT", '-')] {
                writeln!(primers, "{CONTIG}\t{from}\t{}\ta{number}_{side}\t60\t{strand}", from + PRIMER)?;
            }
            for copy in 0..self.depth {
                let mut letters = reference[start..start + AMPLICON].to_vec();
                for position in start + PRIMER..start + AMPLICON - PRIMER {
                    let mut luck: f64 = rng.random();
                    let happens = |chance: &f64| {
                        luck -= chance;
                        luck < 0.0
                    };
                    if let Some(change) = chances[position].iter().position(happens) {
                        letters[position - start] = changed(position, change);
                    }
                }
                if rng.random() {
                    dna::reverse_complement(&mut letters);
                }
                molecules.extend([format!(">a{number}.{copy}\n").as_bytes(), &letters, b"\n"].concat());
            }
        }
        fs::create_dir_all(&self.folder)?;
        let save = |name: &str, bytes: &[u8]| fs::write(self.folder.join(name), bytes);
        save("ref.fa", &[b">", CONTIG.as_bytes(), b"\n", &reference, b"\n"].concat())?;
        save("primers.bed", primers.as_bytes())?;
        save("truth.txt", truth.as_bytes())?;
        Ok(save("molecules.fa", &molecules)?)
    }
}

/// A script that makes a panel in the working folder with `options`, and sequences it into reads.bam.
pub fn sequenced(options: &str) -> String {
    format!(
        "xtask amplicons $DATA/pools/chr22_20-21M.fa.gz . {options}
         art_illumina -ss MSv1 -amp -p -na -q -l 150 -c 1 -rs 1 -i molecules.fa -o r > /dev/null
         bwa index ref.fa; samtools faidx ref.fa
         bwa mem -t 2 -K 10000000 ref.fa r1.fq r2.fq | samtools sort -l 1 -o reads.bam
         samtools index reads.bam; rm molecules.fa r1.fq r2.fq"
    )
}
