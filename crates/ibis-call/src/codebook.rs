//! Assigns spots to the codes of a book, with decoy codes to show how often that is false.

use std::{collections::BTreeSet, ops::Range, path::Path};

use anyhow::{Result, ensure};
use ngs_core::{dna, io::Input, seed, table::Table};
use rand::RngExt;

const CODES: [&str; 5] = ["code", "barcode", "codeword", "sequence", "seq"];
const NAMES: [&str; 6] = ["name", "gene", "genename", "genesymbol", "target", "id"];
/// The prior chance that a spot holds none of the codes.
const UNLISTED: f64 = 0.2;
/// Longer codes would make the chance of an arbitrary one vanish.
const LONGEST: usize = 200;
/// Codes this much less likely than the best so far are not followed.
const NEGLIGIBLE: f64 = 1e-5;

/// A listed code, or a decoy.
pub struct Entry {
    /// None for a decoy.
    pub name: Option<String>,
    pub codes: Vec<u8>,
}

/// Codes of one length, sorted.
pub struct Codebook {
    entries: Vec<Entry>,
    pub listed: usize,
}

#[derive(Default)]
struct Search {
    /// The summed likelihood of the listed codes.
    listed: f64,
    best: Option<(usize, f64)>,
}

impl Codebook {
    /// Reads a table of names and codes of `cycles` bases, and adds as many decoys as there is room for,
    /// up to one for each code.
    pub fn open(path: &Path, cycles: usize, seed: u64) -> Result<Self> {
        let is_header = |names: &[String]| names.iter().any(|name| CODES.contains(&name.as_str()));
        let mut table = Table::open(Input::open_path(path)?, "a column named code or barcode", is_header)?;
        let (code, name) = (table.column(&CODES)?.unwrap_or(0), table.column(&NAMES)?);
        ensure!(
            cycles <= LONGEST,
            "{}: codes of {cycles} cycles are over the limit of {LONGEST}",
            table.name()
        );
        let (mut entries, mut taken) = (Vec::new(), BTreeSet::new());
        while table.advance()? {
            let text = table.text(code)?;
            let codes: Vec<u8> = text.bytes().map(dna::code).collect();
            let fits = codes.len() == cycles && !codes.contains(&dna::UNKNOWN);
            ensure!(fits, table.error(format_args!("'{text}' is not {cycles} bases, as the spots are")));
            ensure!(taken.insert(codes.clone()), table.error(format_args!("'{text}' is listed twice")));
            entries.push(Entry { name: Some(table.text(name.unwrap_or(code))?.to_owned()), codes });
        }
        let (listed, mut rng) = (entries.len(), seed::rng(seed, "decoys", 0));
        ensure!(listed > 0, "{}: lists no codes", table.name());
        while entries.len() < (2 * listed).min(4_usize.saturating_pow(cycles as u32)) {
            let codes: Vec<u8> = (0..cycles).map(|_| rng.random_range(0..4)).collect();
            entries.extend(taken.insert(codes.clone()).then_some(Entry { name: None, codes }));
        }
        entries.sort_by(|one, other| one.codes.cmp(&other.codes));
        Ok(Self { entries, listed })
    }

    pub fn decoys(&self) -> usize {
        self.entries.len() - self.listed
    }

    /// The likeliest entry given each cycle's chances, and its posterior. A decoy's is what it would
    /// have if it alone were added to the list, so decoys take nothing from listed codes.
    pub fn decode(&self, chances: &[[f32; 4]]) -> Option<(&Entry, f64)> {
        let unlisted = UNLISTED / (1.0 - UNLISTED) * self.listed as f64 * 0.25_f64.powi(chances.len() as i32);
        let mut search = Search::default();
        self.follow(0..self.entries.len(), chances, 0, 1.0, unlisted, &mut search);
        let (best, likelihood) = search.best?;
        let entry = &self.entries[best];
        Some((
            entry,
            likelihood / (search.listed + unlisted + if entry.name.is_none() { likelihood } else { 0.0 }),
        ))
    }

    /// Visits the `entries` that share their first `cycle` bases, the likeliest next base first.
    fn follow(
        &self,
        entries: Range<usize>,
        chances: &[[f32; 4]],
        cycle: usize,
        so_far: f64,
        unlisted: f64,
        search: &mut Search,
    ) {
        let best = search.best.map_or(0.0, |(_, likelihood)| likelihood);
        if entries.is_empty() || so_far < NEGLIGIBLE * best.max(unlisted) {
            return;
        }
        let Some(next) = chances.get(cycle) else {
            search.listed += if self.entries[entries.start].name.is_some() { so_far } else { 0.0 };
            search.best = if so_far > best { Some((entries.start, so_far)) } else { search.best };
            return;
        };
        let start = |base: usize| {
            entries.start
                + self.entries[entries.clone()]
                    .partition_point(|entry| usize::from(entry.codes[cycle]) < base)
        };
        let mut bases = [0, 1, 2, 3];
        bases.sort_by(|&one, &other| next[other].total_cmp(&next[one]));
        for base in bases {
            self.follow(
                start(base)..start(base + 1),
                chances,
                cycle + 1,
                so_far * f64::from(next[base]),
                unlisted,
                search,
            );
        }
    }
}
