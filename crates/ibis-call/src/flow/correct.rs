//! Scales a well by its key, and undoes incomplete extension and carry-forward.

use intensity_io::flow::{Recipe, Slippage, UNIT, Well};

/// Slippage is estimated from the first flows of a few wells, where their calls are sure.
const FITTED_WELLS: usize = 24;
const FITTED_FLOWS: usize = 300;
const MOST_SLIPPAGE: f32 = 0.05;
/// Instruments correct their own values, so a correction must fit this much better to be used.
const WORTHWHILE: f32 = 0.97;
const ROUNDS: usize = 3;

/// A well's values in bases. With `by_key`, the key's single bases set the unit.
pub fn scaled(recipe: &Recipe, well: &Well, by_key: bool) -> Vec<f32> {
    let key = recipe.lengths(0, &recipe.key);
    // The key's last flow may run on into the insert.
    let singles =
        key.iter().zip(&well.values).take(key.len().saturating_sub(1)).filter(|(bases, _)| **bases == 1);
    // Three flows are a noisy measure, so the stored unit counts as several more.
    let (light, count) = singles
        .fold((6.0 * UNIT, 6.0), |(light, count), (_, &value)| (light + f32::from(value), count + 1.0));
    let unit = if by_key { light / count } else { UNIT };
    well.values.iter().map(|&value| f32::from(value) / unit).collect()
}

/// What `values` would be if no strand slipped: each round takes away what its calls put out of step.
pub fn in_step(recipe: &Recipe, slippage: Slippage, values: &[f32]) -> Vec<f32> {
    let mut corrected = values.to_vec();
    for _ in 0..if slippage == Slippage::default() { 0 } else { ROUNDS } {
        let bases = recipe.spell(corrected.iter().map(|value| (value + 0.5) as u8));
        // Calls that no template could give, such as a whole round of empty flows, spell other flows.
        let (light, faultless) = (slippage.light(recipe, &bases, values.len()), recipe.lengths(0, &bases));
        let mut strays =
            light.iter().zip(&faultless).map(|(light, &bases)| (light - f32::from(bases), bases));
        for (corrected, value) in corrected.iter_mut().zip(values) {
            match strays.next() {
                Some((stray, bases)) if bases == (*corrected + 0.5) as u8 => *corrected = value - stray,
                _ => break,
            }
        }
    }
    corrected
}

/// The slippage whose correction brings the values of `wells` nearest to whole numbers.
pub fn estimate<'a>(recipe: &Recipe, wells: impl Iterator<Item = &'a Well>) -> Slippage {
    let wells: Vec<Vec<f32>> = wells.take(FITTED_WELLS).map(|well| scaled(recipe, well, false)).collect();
    let misfit = |[incomplete_extension, carry_forward]: [f32; 2]| -> f32 {
        let slippage = Slippage { incomplete_extension, carry_forward };
        let corrected =
            wells.iter().map(|values| in_step(recipe, slippage, &values[..values.len().min(FITTED_FLOWS)]));
        corrected.map(|values| scatter(&values)).sum()
    };
    let none = misfit([0.0; 2]);
    let mut best = (none, [0.0; 2]);
    for step in [0.004, 0.002, 0.001, 0.0005, 0.00025] {
        loop {
            let moves = [[step, 0.0], [0.0, step], [-step, 0.0], [0.0, -step]].into_iter();
            let near = moves.map(|change| [0, 1].map(|rate| best.1[rate] + change[rate]));
            let allowed = near.filter(|rates| rates.iter().all(|rate| (0.0..=MOST_SLIPPAGE).contains(rate)));
            match allowed.map(|rates| (misfit(rates), rates)).find(|tried| tried.0 < best.0) {
                Some(better) => best = better,
                None => break,
            }
        }
    }
    let [incomplete_extension, carry_forward] = if best.0 < WORTHWHILE * none { best.1 } else { [0.0; 2] };
    Slippage { incomplete_extension, carry_forward }
}

/// The summed squares of the distances to whole numbers, around the empty flows' own background.
fn scatter(values: &[f32]) -> f32 {
    let empty = || values.iter().filter(|&&value| value < 0.5);
    let background = empty().sum::<f32>() / empty().count().max(1) as f32;
    values.iter().map(|&value| (value - if value < 0.5 { background } else { value.round() }).powi(2)).sum()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn known_slippage_is_recovered() {
        let recipe = Recipe { order: [3, 0, 1, 2].repeat(50), key: Vec::new() };
        let truth = Slippage { incomplete_extension: 0.002, carry_forward: 0.005 };
        let mut rng = ngs_core::seed::rng(1, "templates", 0);
        let well = |_| {
            let codes: Vec<u8> = (0..250).map(|_| rng.random_range(0..4)).collect();
            let values =
                truth.light(&recipe, &codes, 200).iter().map(|light| (light * UNIT).round() as u16).collect();
            Well { name: String::new(), insert: 0..200, shared: 0, values }
        };
        let found = estimate(&recipe, (0..24).map(well).collect::<Vec<_>>().iter());
        assert!((found.incomplete_extension - 0.002).abs() < 6e-4, "{found:?}");
        assert!((found.carry_forward - 0.005).abs() < 1e-3, "{found:?}");
    }
}
