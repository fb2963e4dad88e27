//! Thinning reads, and removing what tells their sample.
//!
//! Both are decided by hashes of the read's name, so mates agree without meeting, and a smaller
//! fraction keeps a subset of a larger one. The new name is a different hash from the one that
//! thins, so the output can be thinned again with the same seed.

use ngs_core::{
    align::{Batch, Record, Tag, TagValue},
    seed,
};
use rustc_hash::FxHashMap;

use crate::design::Design;

/// Read group, library, unit, program, comment, and the sample's barcode with its qualities.
const TELLTALE_TAGS: [Tag; 7] = [*b"RG", *b"LB", *b"PU", *b"PG", *b"CO", *b"BC", *b"QT"];
const NAME_LETTERS: &[u8; 64] = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_.";

/// One sample's reads.
#[derive(Clone, Copy, Default)]
pub struct Count {
    pub read: u64,
    pub kept: u64,
}

struct Recipe<'a> {
    fraction: f64,
    thinning_seed: u64,
    naming_seed: u64,
    pool: &'a [u8],
}

pub struct Mixer<'a> {
    recipes: Vec<Recipe<'a>>,
    counts: Vec<Count>,
}

impl<'a> Mixer<'a> {
    pub fn new(design: &'a Design, fraction: f64, seed: u64) -> Self {
        let mut pools_seen = FxHashMap::default();
        let recipes = design.samples.iter().map(|sample| {
            // A sample in two pools has its reads there under different names.
            let appearance = pools_seen.entry(&sample.name).and_modify(|count| *count += 1).or_insert(0);
            let of_sample =
                |seed, purpose: &[u8]| seed::hash(seed::hash(seed, purpose), sample.name.as_bytes());
            Recipe {
                fraction: fraction * sample.fraction,
                thinning_seed: of_sample(seed, b"thin"),
                naming_seed: of_sample(*appearance, b"name"),
                pool: design.pools[sample.pool].name.as_bytes(),
            }
        });
        Self { recipes: recipes.collect(), counts: vec![Count::default(); design.samples.len()] }
    }

    /// Decides whether a read of `sample` goes into its pool, and counts it.
    #[inline]
    pub fn keeps(&mut self, sample: usize, record: Record<'_>) -> bool {
        let recipe = &self.recipes[sample];
        let template = if record.name() == b"*" { record.as_bytes() } else { record.name() };
        let is_kept = unit_interval(seed::hash(recipe.thinning_seed, template)) < recipe.fraction;
        self.counts[sample].read += 1;
        self.counts[sample].kept += u64::from(is_kept);
        is_kept
    }

    /// Appends the read, whose read group is `group`, to `batch` as a read of its pool.
    #[inline]
    pub fn disguise(&self, sample: usize, record: Record<'_>, group: &[u8], batch: &mut Batch) {
        let recipe = &self.recipes[sample];
        // One sample's runs may each have numbered their reads from one.
        let hash = seed::hash(seed::hash(recipe.naming_seed, group), record.name());
        let name: [u8; 11] = std::array::from_fn(|digit| NAME_LETTERS[(hash >> (6 * digit)) as usize % 64]);
        let mut pooled = batch.push(record);
        pooled.remove_tags(|tag| TELLTALE_TAGS.contains(&tag));
        pooled.push_tag(*b"RG", TagValue::Text(recipe.pool));
        // Reads with no name are not each other's mates.
        if record.name() != b"*" {
            pooled.set_name(&name);
        }
    }

    pub fn counts(&self) -> &[Count] {
        &self.counts
    }
}

/// A hash as a number in `[0, 1)`.
fn unit_interval(hash: u64) -> f64 {
    (hash >> 11) as f64 / (1_u64 << 53) as f64
}
