//! Randomness that the seed and the data alone decide, whatever the thread count.

use rand::SeedableRng;
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A generator whose stream is the same on every platform.
pub type Rng = rand::rngs::Xoshiro256PlusPlus;

/// A hash that is the same on every platform and in every release.
#[inline]
pub fn hash(seed: u64, bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, seed)
}

/// An independent generator for piece `index` of the work called `purpose`.
pub fn rng(seed: u64, purpose: &str, index: u64) -> Rng {
    Rng::seed_from_u64(hash(hash(seed, purpose.as_bytes()), &index.to_le_bytes()))
}
