//! A small made-up cohort: a reference with repeats, each person's two haplotypes, and the truth.

use std::{fmt::Write, fs, path::PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use ngs_core::{dna::BASES, reference::Reference, seed};
use rand::{RngExt, seq::SliceRandom};

pub const CONTIG: &str = "chr";
/// Coverage falls away this close to an end.
const MARGIN: usize = 300;
const REPEAT_BASES: usize = 400;
/// One copy of a repeat for this many bases, with each of these divergences in turn.
const REPEAT_SPACING: usize = 2500;
const DIVERGENCES: [f64; 4] = [0.0, 0.01, 0.02, 0.04];
const VARIANT_SPACING: std::ops::Range<usize> = 10..200;
const INDEL_SHARE: f64 = 0.1;

#[derive(Args)]
pub struct Cohort {
    /// Gets ref.fa, truth.vcf, confident.bed, samples.csv and a FASTA file a sample
    folder: PathBuf,
    /// The length of a reference to make up
    #[arg(long, required_unless_present = "reference")]
    bases: Option<usize>,
    /// Take the first sequence of this FASTA as the reference
    #[arg(long, conflicts_with = "bases")]
    reference: Option<PathBuf>,
    /// The number of samples
    #[arg(long)]
    samples: usize,
    /// The samples in each pool
    #[arg(long)]
    pool_size: usize,
    /// Seed of everything
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

struct Variant {
    position: usize,
    replaced: usize,
    alternate: String,
    /// By haplotype.
    is_carried: Vec<bool>,
}

impl Cohort {
    pub fn write(&self) -> Result<()> {
        let mut rng = seed::rng(self.seed, "cohort", 0);
        let reference = String::from_utf8(match &self.reference {
            Some(path) => Reference::open(path)?.sequence(0),
            None => made_up_reference(self.bases.unwrap_or(0), &mut rng),
        })?;
        let is_possible = reference.len() >= REPEAT_SPACING && self.samples > 0 && self.pool_size > 0;
        ensure!(is_possible, "the cohort is too small");
        let variants = self.variants(&reference, &mut rng);
        let names: Vec<_> = (1..=self.samples).map(|number| format!("s{number}")).collect();
        fs::create_dir_all(&self.folder)?;
        let save = |name: &str, text: String| fs::write(self.folder.join(name), text);

        save("ref.fa", fasta(CONTIG, &reference))?;
        save("confident.bed", format!("{CONTIG}\t{MARGIN}\t{}\n", reference.len() - MARGIN))?;
        save("truth.vcf", truth(&reference, &variants, &names)?)?;
        let mut sheet = "sample,pool,path\n".to_owned();
        for (sample, name) in names.iter().enumerate() {
            writeln!(sheet, "{name},pool{},{name}.bam", sample / self.pool_size + 1)?;
            let copies = [0, 1].map(|copy| {
                fasta(&format!("{CONTIG}_{copy}"), &haplotype(&reference, &variants, 2 * sample + copy))
            });
            save(&format!("{name}.fa"), copies.concat())?;
        }
        Ok(save("samples.csv", sheet)?)
    }

    fn variants(&self, reference: &str, rng: &mut seed::Rng) -> Vec<Variant> {
        let (haplotypes, mut position, mut variants) = (2 * self.samples, MARGIN, Vec::new());
        while position < reference.len() - MARGIN {
            let base = reference.as_bytes()[position];
            let (replaced, alternate) = match (rng.random_bool(INDEL_SHARE), rng.random()) {
                (false, _) => (1, vec![other_base(base, rng)]),
                (true, false) => (rng.random_range(2..=3), vec![base]),
                (true, true) => (1, vec![base, other_base(base, rng)]),
            };
            // Log-uniform counts are close to a population's 1/k spectrum.
            let copies = (haplotypes as f64).powf(rng.random()) as usize;
            let mut is_carried: Vec<_> = (0..haplotypes).map(|haplotype| haplotype < copies).collect();
            is_carried.shuffle(rng);
            variants.push(Variant {
                position,
                replaced,
                alternate: alternate.into_iter().map(char::from).collect(),
                is_carried,
            });
            position += rng.random_range(VARIANT_SPACING);
        }
        variants
    }
}

fn made_up_reference(length: usize, rng: &mut seed::Rng) -> Vec<u8> {
    let mut bases: Vec<_> = (0..length).map(|_| BASES[rng.random_range(0..4)]).collect();
    for divergence in DIVERGENCES.into_iter().cycle().take(length / REPEAT_SPACING) {
        let [from, to] = [(); 2].map(|()| rng.random_range(0..length - REPEAT_BASES));
        bases.copy_within(from..from + REPEAT_BASES, to);
        for base in &mut bases[to..to + REPEAT_BASES] {
            *base = if rng.random_bool(divergence) { other_base(*base, rng) } else { *base };
        }
    }
    bases
}

fn other_base(base: u8, rng: &mut seed::Rng) -> u8 {
    BASES[(usize::from(ngs_core::dna::code(base)) + rng.random_range(1..4)) % 4]
}

fn haplotype(reference: &str, variants: &[Variant], haplotype: usize) -> String {
    let mut bases = reference.to_owned();
    for variant in variants.iter().rev().filter(|variant| variant.is_carried[haplotype]) {
        bases.replace_range(variant.position..variant.position + variant.replaced, &variant.alternate);
    }
    bases
}

fn fasta(name: &str, bases: &str) -> String {
    let lines = bases.as_bytes().chunks(60).map(|line| format!("{}\n", String::from_utf8_lossy(line)));
    std::iter::once(format!(">{name}\n")).chain(lines).collect()
}

fn truth(reference: &str, variants: &[Variant], names: &[String]) -> Result<String> {
    let contig = ngs_core::reference::Contig { name: CONTIG.to_owned(), length: reference.len() };
    let mut header = ngs_core::vcf::Header::new(&[contig], names.to_vec());
    header.push(r#"##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">"#);
    let mut text = header.text();
    for Variant { position, replaced, alternate, is_carried } in variants {
        write!(
            text,
            "{CONTIG}\t{}\t.\t{}\t{alternate}\t.\tPASS\t.\tGT",
            position + 1,
            &reference[*position..position + replaced]
        )?;
        is_carried
            .chunks(2)
            .try_for_each(|pair| write!(text, "\t{}|{}", u8::from(pair[0]), u8::from(pair[1])))?;
        text.push('\n');
    }
    Ok(text)
}
