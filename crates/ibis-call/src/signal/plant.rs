//! Known bases where there is no control: some of a patch's calls are exchanged for others, in its light.
//!
//! The real noise stays, but now lies around a base that it had no part in choosing. So calling
//! the patch again shows errors that the first calls, judged by themselves, cannot.

use intensity_io::maths::lanes::{LANES, Lanes, Quad};
use ngs_core::seed::Rng;
use rand::RngExt;

use super::block::Block;

/// One cycle in this many is planted in a round, so that the cycles around it stay real.
pub const ROUNDS: usize = 4;

/// The bases planted in one cycle of a block.
pub struct Planted {
    pub cycle: usize,
    pub codes: [u8; LANES],
}

/// Chooses new bases for the cycles of a `round`, and sets in `lost` the light that those then lose.
pub fn exchange(
    block: &Block,
    chances: &[Quad],
    round: usize,
    lost: &mut [Quad],
    rng: &mut Rng,
) -> Vec<Planted> {
    let plant = |cycle: usize| {
        let Lanes(brightness) = block.brightness[cycle] * block.visible[cycle];
        let codes = std::array::from_fn(|lane| {
            // Always taking away the likeliest base would leave only noise that agrees with the call.
            let old = draw(chances[cycle].map(|chance| chance.0[lane]), rng);
            let new = old ^ rng.random_range(1..4);
            (lost[cycle][old].0[lane], lost[cycle][new].0[lane]) = (brightness[lane], -brightness[lane]);
            new as u8
        });
        Planted { cycle, codes }
    };
    (round % ROUNDS..chances.len()).step_by(ROUNDS).map(plant).collect()
}

fn draw(chances: [f32; 4], rng: &mut Rng) -> usize {
    let (luck, [a, c, g, _]) = (rng.random::<f32>(), chances);
    [a, a + c, a + c + g].partition_point(|&sum| sum <= luck)
}
