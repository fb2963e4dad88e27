//! Estimates how many reads come from sequence that the reference lacks.
//!
//! Such reads align, with many edits, to a relative in a family of repeats. Sequencing errors and variants
//! do not favour repeats, so where heavily edited reads crowd into them, the excess is foreign. Copying
//! those reads' edits to true origins would teach a model that such alignments are right.

/// The lowest share of edited bases in each stratum. Below the first, all reads count as native.
const STRATA: [f32; 3] = [0.03, 0.06, 0.10];

/// What the estimate needs to know of an aligned read.
#[derive(Clone, Copy, Debug)]
pub struct Sign {
    /// The share of its bases that are edits of good quality.
    pub divergence: f32,
    /// Whether it is aligned to a repeat.
    pub in_repeat: bool,
}

impl Sign {
    fn stratum(self) -> Option<usize> {
        STRATA.iter().rposition(|&least| self.divergence >= least)
    }

    /// Whether the read is a close match to unique sequence, which vouches for its mate too.
    pub fn is_anchor(self) -> bool {
        !self.in_repeat && self.stratum().is_none()
    }
}

/// The reads in repeats for each read outside them, among those with few edits.
pub fn native_odds(signs: impl Iterator<Item = Sign>) -> f32 {
    let mut counts = [1.0; 2];
    signs.filter(|sign| sign.stratum().is_none()).for_each(|sign| counts[usize::from(sign.in_repeat)] += 1.0);
    counts[1] / counts[0]
}

/// For each stratum, the share of the reads in repeats that are foreign.
#[derive(Clone, Copy, Debug)]
pub struct Shares([f32; STRATA.len()]);

impl Shares {
    /// Errs towards none: the excess must be beyond chance, and most of the stratum.
    pub fn estimate(signs: impl Iterator<Item = Sign>, native_odds: f32) -> Self {
        let mut counts = [[0.0f32; 2]; STRATA.len()];
        for sign in signs {
            sign.stratum()
                .into_iter()
                .for_each(|stratum| counts[stratum][usize::from(sign.in_repeat)] += 1.0);
        }
        Self(counts.map(|[outside, inside]| {
            let most_native = (outside + 2.0 * outside.sqrt() + 3.0) * native_odds;
            let is_clear =
                inside > 2.0 * most_native && inside > most_native + 3.0 * most_native.sqrt() + 3.0;
            if is_clear { 1.0 - (outside + 1.0) * native_odds / inside } else { 0.0 }
        }))
    }

    /// The chance that a read is foreign.
    pub fn chance(&self, sign: Sign) -> f32 {
        sign.stratum().filter(|_| sign.in_repeat).map_or(0.0, |stratum| self.0[stratum])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_excess_in_repeats_is_foreign() {
        let sign = |divergence, in_repeat| Sign { divergence, in_repeat };
        let counts = [
            (0.0, false, 8000),
            (0.0, true, 2000),
            (0.04, false, 80),
            (0.04, true, 25),
            (0.2, false, 39),
            (0.2, true, 100),
        ];
        let signs = counts.into_iter().flat_map(|(share, inside, count)| vec![sign(share, inside); count]);
        let shares = Shares::estimate(signs.clone(), native_odds(signs));
        assert!((shares.chance(sign(0.2, true)) - 0.9).abs() < 0.01);
        assert_eq!(
            [sign(0.2, false), sign(0.04, true), sign(0.0, true)].map(|sign| shares.chance(sign)),
            [0.0; 3]
        );
    }
}
