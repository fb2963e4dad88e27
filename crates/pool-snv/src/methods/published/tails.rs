//! Upper tails of discrete distributions, as natural logarithms so that they never underflow.

use statrs::function::factorial::ln_binomial;

/// Counts up to this get the exact Poisson-binomial tail.
const MOST_EXACT: usize = 50;

/// `ln(Σ exp(value))`.
pub fn log_sum(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let top = values.clone().fold(f64::NEG_INFINITY, f64::max);
    if top.is_finite() { top + values.map(|value| (value - top).exp()).sum::<f64>().ln() } else { top }
}

/// The sum of a term with logarithm `first` and those that follow it by the given ratios.
fn series(first: f64, ratios: impl Iterator<Item = f64>) -> f64 {
    let (mut term, mut sum, mut scale) = (1.0, 1.0, first);
    for ratio in ratios {
        term *= ratio;
        sum += term;
        if sum > 1e200 {
            (term, scale, sum) = (term / sum, scale + sum.ln(), 1.0);
        } else if term < 1e-14 * sum {
            break;
        }
    }
    (scale + sum.ln()).min(0.0)
}

/// The logarithm of the probability of exactly `count` successes.
pub fn binomial_mass(count: u64, trials: u64, chance: f64) -> f64 {
    let power = |base: f64, times: u64| if times == 0 { 0.0 } else { times as f64 * base.ln() };
    ln_binomial(trials, count) + power(chance, count) + power(1.0 - chance, trials - count)
}

/// At least `count` successes.
pub fn binomial(count: u64, trials: u64, chance: f64) -> f64 {
    if count == 0 || chance >= 1.0 {
        return 0.0;
    }
    let ratios =
        (count..trials).map(|done| (trials - done) as f64 / (done + 1) as f64 * chance / (1.0 - chance));
    series(binomial_mass(count, trials, chance), ratios)
}

/// Fisher's one-sided test: a top left cell at least this large, given the margins.
pub fn fisher([[a, b], [c, d]]: [[u64; 2]; 2]) -> f64 {
    let first = ln_binomial(a + b, a) + ln_binomial(c + d, c) - ln_binomial(a + b + c + d, a + c);
    series(
        first,
        (0..b.min(c)).map(|step| ((b - step) * (c - step)) as f64 / ((a + step + 1) * (d + step + 1)) as f64),
    )
}

/// At least `count` successes in groups of trials, each with its own chance. Exact for small
/// counts, and otherwise by the saddle point, which is within a few percent.
pub fn poisson_binomial(count: usize, groups: &[(u32, f64)]) -> f64 {
    let mean: f64 = groups.iter().map(|&(trials, chance)| f64::from(trials) * chance).sum();
    if count as f64 <= mean {
        return 0.0;
    }
    if count > MOST_EXACT {
        return saddle_point(count as f64, groups);
    }
    // The last state holds `count` and more.
    let mut states = vec![0.0; count + 1];
    states[0] = 1.0;
    let mut masses = vec![0.0; count + 1];
    for &(trials, chance) in groups {
        let mut mass = (1.0 - chance).powf(trials.into());
        for (done, slot) in masses.iter_mut().enumerate() {
            *slot = mass;
            mass *= (f64::from(trials) - done as f64).max(0.0) / (done + 1) as f64 * chance / (1.0 - chance);
        }
        let mut at_least =
            if count <= trials as usize { binomial(count as u64, trials.into(), chance).exp() } else { 0.0 };
        for before in 0..count {
            states[count] += states[before] * at_least;
            at_least += masses[count - before - 1];
        }
        for state in (0..count).rev() {
            states[state] = (0..=state).map(|before| states[before] * masses[state - before]).sum();
        }
    }
    states[count].ln()
}

fn saddle_point(count: f64, groups: &[(u32, f64)]) -> f64 {
    let sum = |each: &dyn Fn(f64) -> f64| {
        groups.iter().map(|&(trials, chance)| f64::from(trials) * each(chance)).sum::<f64>()
    };
    if count >= sum(&|_| 1.0) {
        return sum(&f64::ln);
    }
    let tilted = |chance: f64, odds: f64| chance * odds / (1.0 - chance + chance * odds);
    let (mut low, mut high) = (0.0_f64, 40.0);
    for _ in 0..30 {
        let middle = (low + high) / 2.0;
        let odds = middle.exp();
        *(if sum(&|chance| tilted(chance, odds)) < count { &mut low } else { &mut high }) = middle;
    }
    let odds = high.exp();
    let variance = sum(&|chance| tilted(chance, odds) * (1.0 - tilted(chance, odds)));
    let exponent = sum(&|chance| (1.0 - chance + chance * odds).ln()) - high * count;
    (exponent - ((std::f64::consts::TAU * variance).sqrt() * (1.0 - 1.0 / odds)).ln().max(0.0)).min(0.0)
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Binomial, DiscreteCDF};

    use super::*;

    #[test]
    fn the_tea_tasting_table_has_its_textbook_value() {
        assert!((fisher([[3, 1], [1, 3]]).exp() - 17.0 / 70.0).abs() < 1e-12);
    }

    #[test]
    fn binomial_tails_match_the_library() {
        for (count, trials, chance) in [(3, 40, 0.01), (1, 5000, 0.4), (250, 1000, 0.2)] {
            let expected = Binomial::new(chance, trials).unwrap().sf(count - 1);
            assert!((binomial(count, trials, chance) - expected.ln()).abs() < 1e-8);
        }
    }

    #[test]
    fn the_poisson_binomial_matches_a_read_by_read_recurrence() {
        let groups = [(700, 0.001), (3, 0.2), (300, 0.03)];
        let mut masses = vec![1.0];
        for chance in groups.iter().flat_map(|&(trials, chance)| std::iter::repeat_n(chance, trials as usize))
        {
            masses.push(0.0);
            for count in (0..masses.len()).rev() {
                masses[count] = masses[count] * (1.0 - chance)
                    + count.checked_sub(1).map_or(0.0, |one| masses[one]) * chance;
            }
        }
        for (count, tolerance) in [(12, 1e-9), (50, 1e-9), (51, 0.05), (120, 0.05)] {
            let expected = masses[count..].iter().sum::<f64>().ln();
            assert!((poisson_binomial(count, &groups) - expected).abs() < tolerance, "{count}");
        }
    }
}
