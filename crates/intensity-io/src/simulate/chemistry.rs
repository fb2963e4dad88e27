//! From bases to light: strands that fall out of step, dyes that fade, stick and overlap.

use super::SimulateArgs;
use crate::tile::CHANNELS;

/// What each dye (a row) gives in each channel: A and C share one laser, and G and T the other.
const CROSSTALK: [[f32; CHANNELS]; CHANNELS] =
    [[1.0, 0.62, 0.03, 0.02], [0.16, 0.85, 0.02, 0.03], [0.02, 0.02, 1.1, 0.52], [0.01, 0.02, 0.09, 0.9]];
/// Strands further out of step than this give too little light to matter.
pub const REACH: usize = 8;

/// The part of the physics that is the same for every cluster.
pub struct Chemistry {
    /// For each cycle, the glowing share of strands that are from `REACH` bases behind to `REACH` ahead.
    shares: Vec<[f32; 2 * REACH + 1]>,
    sticking: f32,
    /// Stuck dye fades like the rest.
    lasting: f32,
}

impl Chemistry {
    pub fn new(args: &SimulateArgs, cycles: usize) -> Self {
        let mut now = [0.0; 2 * REACH + 1];
        now[REACH] = 1.0;
        let shares = (0..cycles).map(|_| {
            let before = now;
            now = std::array::from_fn(|step| {
                let lagging = before.get(step + 1).map_or(0.0, |share| share * args.phasing);
                let leading = step.checked_sub(1).map_or(0.0, |step| before[step] * args.prephasing);
                (before[step] * (1.0 - args.phasing - args.prephasing) + lagging + leading)
                    * (1.0 - args.decay)
            });
            now
        });
        Self { shares: shares.collect(), sticking: args.t_accumulation, lasting: 1.0 - args.decay }
    }

    /// Adds the light of strands that read `codes`, which run `REACH` bases past the last cycle.
    pub fn add_light(&self, codes: &[u8], brightness: f32, light: &mut [[f32; CHANNELS]]) {
        let mut stuck = 0.0;
        for (cycle, (light, shares)) in light.iter_mut().zip(&self.shares).enumerate() {
            let mut dyes = [0.0; CHANNELS];
            let (first, skipped) = (cycle.saturating_sub(REACH), REACH.saturating_sub(cycle));
            for (&code, share) in codes[first..].iter().zip(&shares[skipped..]) {
                dyes[usize::from(code)] += share;
            }
            (dyes[3], stuck) = (dyes[3] + stuck, (stuck + self.sticking * dyes[3]) * self.lasting);
            for (dye, spectrum) in dyes.iter().zip(&CROSSTALK) {
                light.iter_mut().zip(spectrum).for_each(|(light, share)| *light += brightness * dye * share);
            }
        }
    }
}
