//! A genome at two bits a base, from which the hash of any k-mer is a few instructions away.

use super::level::SHORT;

/// Bases in order, four to a byte, the first in the lowest bits. Anything but C, G and T is stored as A.
pub struct Packed(Vec<u8>);

impl Packed {
    /// Room for `length` bases, and for reading whole words at the end.
    pub fn new(length: usize) -> Self {
        Self(vec![0; length / 4 + 48])
    }

    /// Stores upper-case `bases` from position `start` on. Each position may be stored once.
    pub fn store(&mut self, start: usize, bases: &[u8]) {
        for (at, &base) in (start..).zip(bases) {
            let code = u8::from(base == b'C') | (2 * u8::from(base == b'G')) | (3 * u8::from(base == b'T'));
            self.0[at / 4] |= code << (at % 4 * 2);
        }
    }

    /// The 24 bases from `at` on, and their reverse complement.
    #[inline(always)]
    fn strands(&self, at: usize) -> (u64, u64) {
        let bytes = self.0[at / 4..at / 4 + 8].try_into().expect("eight bytes");
        let forward = (u64::from_le_bytes(bytes) >> (at % 4 * 2)) & ((1 << (2 * SHORT)) - 1);
        let swap = |word: u64, mask: u64, by: u32| ((word >> by) & mask) | ((word & mask) << by);
        let nibbles = swap((!forward).swap_bytes(), 0x0f0f_0f0f_0f0f_0f0f, 4);
        (forward, swap(nibbles, 0x3333_3333_3333_3333, 2) >> (64 - 2 * SHORT))
    }

    /// A hash of the short k-mer at `at` that is the same for both strands.
    #[inline(always)]
    pub fn short_hash(&self, at: usize) -> u64 {
        let (forward, reverse) = self.strands(at);
        mix(forward.min(reverse))
    }

    /// A hash of the long k-mer at `at` that is the same for both strands.
    #[inline(always)]
    pub fn long_hash(&self, at: usize) -> u64 {
        let [a, b, c, d] = [0, 1, 2, 3].map(|part| self.strands(at + part * SHORT));
        let chain = |parts: [u64; 4]| parts.into_iter().fold(0, |hash, part| mix(hash ^ part));
        mix(chain([a.0, b.0, c.0, d.0]).min(chain([d.1, c.1, b.1, a.1])))
    }
}

/// Spreads every bit of `word` over the result.
#[inline(always)]
fn mix(word: u64) -> u64 {
    let product = u128::from(word ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
    (product as u64 ^ (product >> 64) as u64).wrapping_mul(0xd6e8_feb8_6659_fd93)
}
