//! The likelihood of an allele's share `f` among some observations, relative to a share of zero.
//!
//! Each observation's probability is linear in `f`, so the log ratio is `Σ count × ln(1 + slope × f)`.
//! Pools, strand artefacts, stutter and paralogs all use this one curve, on different observations.

use multiversion::multiversion;

const LANES: usize = 8;
/// The most points that a grid has.
pub const MOST_POINTS: usize = 128;

/// Observations that have the same probability.
#[derive(Clone, Copy, Debug)]
pub struct Term {
    pub count: f32,
    /// Above -1; positive for observations of the allele.
    pub slope: f32,
}

/// Shares at which to evaluate a curve.
#[derive(Clone, Debug, Default)]
pub struct Grid {
    shares: [[f32; LANES]; MOST_POINTS / LANES],
    spreads: [[f32; LANES]; MOST_POINTS / LANES],
    len: usize,
}

impl Grid {
    /// Takes each share with the variance of the real share around it.
    pub fn new(points: impl IntoIterator<Item = (f64, f64)>) -> Self {
        let mut grid = Self::default();
        for (share, variance) in points {
            let binomial = share * (1.0 - share);
            grid.shares.as_flattened_mut()[grid.len] = share as f32;
            grid.spreads.as_flattened_mut()[grid.len] =
                if binomial > 0.0 { (variance / binomial) as f32 } else { 0.0 };
            grid.len += 1;
        }
        grid
    }
}

/// The top of a curve.
#[derive(Clone, Copy, Debug, Default)]
pub struct Peak {
    pub share: f64,
    pub height: f64,
}

/// The log ratio at one share.
pub fn height(terms: &[Term], share: f64) -> f64 {
    terms.iter().map(|term| f64::from(term.count) * (1.0 + f64::from(term.slope) * share).ln()).sum()
}

/// The most likely share, by Newton's method kept inside a shrinking bracket.
pub fn peak(terms: &[Term]) -> Peak {
    let derivatives = |share: f64| {
        terms.iter().fold((0.0, 0.0), |(rise, bend), term| {
            let step = f64::from(term.slope) / (1.0 + f64::from(term.slope) * share);
            (rise + f64::from(term.count) * step, bend + f64::from(term.count) * step * step)
        })
    };
    let (mut rise_at_zero, mut supporting, mut total) = (0.0, 0.0, 0.0);
    for term in terms {
        rise_at_zero += term.count * term.slope;
        supporting += if term.slope > 0.0 { term.count } else { 0.0 };
        total += term.count;
    }
    if rise_at_zero <= 0.0 {
        return Peak::default();
    }
    let (mut low, mut high, mut share) = (0.0, 1.0, f64::from(supporting / total));
    for _ in 0..40 {
        let (rise, bend) = derivatives(share);
        if rise * rise < 1e-4 * bend || (rise > 0.0 && share == 1.0) {
            break;
        }
        *(if rise > 0.0 { &mut low } else { &mut high }) = share;
        let next = share + rise / bend;
        share = if next > low && next < high { next } else { (low + high) / 2.0 };
    }
    Peak { share, height: height(terms, share).max(0.0) }
}

/// Fills `relative` with the likelihood at each point of `grid` over that at the returned peak.
///
/// METHOD: a point stands for a spread of real shares (unequal individuals, or the gap to the next
/// point). That is allowed for by quasi-likelihood: the log-likelihood is divided by the design
/// effect `1 + depth × spread`, which is exact in the Gaussian limit. Shares 0 and 1 are exact.
pub fn evaluate(terms: &[Term], grid: &Grid, relative: &mut [f32]) -> Peak {
    let top = peak(terms);
    evaluate_below(terms, grid, top.height as f32, &mut relative[..grid.len]);
    top
}

#[multiversion(targets("x86_64+avx2"))]
fn evaluate_below(terms: &[Term], grid: &Grid, top: f32, relative: &mut [f32]) {
    let depth: f32 = terms.iter().map(|term| term.count).sum();
    let mut all = [[0.0_f32; LANES]; MOST_POINTS / LANES];
    let points = grid.shares.iter().zip(&grid.spreads).take(relative.len().div_ceil(LANES));
    for ((shares, spreads), target) in points.zip(&mut all) {
        let mut sums = [0.0_f32; LANES];
        for term in terms {
            for lane in 0..LANES {
                sums[lane] += term.count * ln(1.0 + term.slope * shares[lane]);
            }
        }
        for lane in 0..LANES {
            let effect = 1.0 + depth * spreads[lane];
            sums[lane] = exp((sums[lane] - top) / effect) / effect.sqrt();
        }
        *target = sums;
    }
    relative.copy_from_slice(&all.as_flattened()[..relative.len()]);
}

/// The logarithm of a positive normal number, in arithmetic that vectorises and gives the same
/// bits on every processor.
#[inline(always)]
fn ln(value: f32) -> f32 {
    const ROOT_HALF: i32 = 0x3f35_04f3;
    let bits = value.to_bits() as i32;
    let exponent = (bits - ROOT_HALF) >> 23;
    let mantissa = f32::from_bits((bits - (exponent << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    let series = 2.0 + square * (2.0 / 3.0 + square * (2.0 / 5.0 + square * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + ratio * series
}

/// `e` to a power, capped at 0 and flushed to zero far below it; see [`ln`].
#[inline(always)]
fn exp(power: f32) -> f32 {
    // Adding this leaves the nearest integer in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    const LOWEST: f32 = -60.0;
    let clamped = power.clamp(LOWEST, 0.0);
    let shifted = clamped * std::f32::consts::LOG2_E + ROUNDER;
    let rest = clamped - (shifted - ROUNDER) * std::f32::consts::LN_2;
    let series = 1.0 + rest * (1.0 + rest * (0.5 + rest * (1.0 / 6.0 + rest * (1.0 / 24.0 + rest / 120.0))));
    let value = f32::from_bits(series.to_bits().wrapping_add(shifted.to_bits() << 23));
    if power > LOWEST { value } else { 0.0 }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(alt: f32, other: f32) -> [Term; 2] {
        [Term { count: alt, slope: 999.0 }, Term { count: other, slope: -0.999 }]
    }

    #[test]
    fn fast_functions_match_the_library() {
        for step in 0..500 {
            let value = 1e-4 * 1.05_f32.powi(step);
            assert!((ln(value) - value.ln()).abs() < 3e-6, "{value}");
            let power = -0.11 * step as f32;
            assert!((exp(power) / power.exp() - 1.0).abs() < 2e-5, "{power}");
        }
    }

    #[test]
    fn the_peak_is_the_share_beyond_errors() {
        assert!((peak(&terms(110.0, 9890.0)).share - 0.01).abs() < 5e-5);
        assert_eq!(peak(&terms(5.0, 9995.0)).share, 0.0);
        assert_eq!(peak(&terms(50.0, 0.0)).share, 1.0);
    }

    #[test]
    fn a_spread_share_gives_about_the_beta_binomial() {
        let (alt, other, mean, variance): (f64, f64, f64, f64) = (4.0, 156.0, 1.0 / 16.0, 3.3e-4);
        let size = mean * (1.0 - mean) / variance - 1.0;
        let (a, b) = (mean * size, (1.0 - mean) * size);
        let ln_beta = statrs::function::beta::ln_beta;
        let share = alt / (alt + other);
        let exact =
            ln_beta(a + alt, b + other) - ln_beta(a, b) - alt * share.ln() - other * (1.0 - share).ln();
        let terms = [Term { count: 4.0, slope: 1e6 }, Term { count: 156.0, slope: -0.999_999 }];
        let mut relative = [0.0];
        evaluate(&terms, &Grid::new([(mean, variance)]), &mut relative);
        assert!((f64::from(relative[0]).ln() - exact).abs() < 0.2, "{relative:?} {exact}");
    }
}
