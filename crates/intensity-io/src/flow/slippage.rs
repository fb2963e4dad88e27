//! Strands that lose step with the flows (Margulies and others, Nature 437, 2005).

use serde::{Deserialize, Serialize};

use super::Recipe;

/// Shares of strands below this are not followed.
const NEGLIGIBLE: f32 = 2e-4;

/// How strands lose step, as shares in each flow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slippage {
    /// Strands that fail to extend, and wait for their nucleotide's next flow.
    pub incomplete_extension: f32,
    /// Strands that extend with what is left of the previous flow.
    pub carry_forward: f32,
}

impl Slippage {
    /// The light, in bases, of a template of `codes` in each of the first `flows` flows.
    pub fn light(&self, recipe: &Recipe, codes: &[u8], flows: usize) -> Vec<f32> {
        let runs: Vec<(u8, f32)> = codes.chunk_by(u8::eq).map(|run| (run[0], run.len() as f32)).collect();
        // The share of strands that wait at each homopolymer; only `live` ones hold any.
        let mut waiting = vec![0.0; runs.len() + 1];
        waiting[0] = 1.0;
        let (mut live, mut previous) = (0..1, None);
        let flow = |&nucleotide: &u8| {
            let mut extending = [0.0; 4];
            if let Some(previous) = previous.replace(nucleotide) {
                extending[usize::from(previous)] = self.carry_forward;
            }
            extending[usize::from(nucleotide)] = 1.0 - self.incomplete_extension;
            let (mut light, mut arriving, mut run) = (0.0, 0.0, live.start);
            while run < runs.len() && (run < live.end || arriving > NEGLIGIBLE / 100.0) {
                let (code, length) = runs[run];
                let here = waiting[run] + arriving;
                arriving = here * extending[usize::from(code)];
                waiting[run] = here - arriving;
                light += arriving * length;
                run += 1;
            }
            waiting[run] += arriving;
            live.end = run + 1;
            while live.len() > 1 && waiting[live.end - 1] < NEGLIGIBLE {
                live.end -= 1;
            }
            while live.len() > 1 && waiting[live.start] < NEGLIGIBLE {
                live.start += 1;
            }
            light
        };
        recipe.order[..flows].iter().map(flow).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn late_strands_glow_in_the_next_flow_of_their_base_and_early_ones_before_it() {
        let recipe = Recipe { order: [0, 1, 2, 3].repeat(2), key: Vec::new() };
        let late = Slippage { incomplete_extension: 0.1, carry_forward: 0.0 }.light(&recipe, &[0, 0], 5);
        assert!(late.iter().zip([1.8, 0.0, 0.0, 0.0, 0.18]).all(|(a, b)| (a - b).abs() < 1e-5), "{late:?}");
        let early = Slippage { incomplete_extension: 0.0, carry_forward: 0.1 }.light(&recipe, &[1, 0], 5);
        assert!(early.iter().zip([0.0, 1.1, 0.0, 0.0, 0.9]).all(|(a, b)| (a - b).abs() < 1e-5), "{early:?}");
    }
}
