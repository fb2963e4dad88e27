//! What is known of eight clusters while they are being called.

use intensity_io::maths::lanes::{DARK, Lanes, Quad, add_scaled, dot, each, scaled, total};
use multiversion::multiversion;

/// The regressors that do not depend on the bases being decided: see [`Block::history`].
pub const HISTORY: usize = 17;
/// Cycles of padding on each side, so that every cycle has neighbours.
const PAD: usize = 2;

/// One block's light and the calls of the last pass. Its accessors take a cycle and an offset from it.
pub struct Block {
    light: Vec<Quad>,
    /// The chances of each base, times the brightness.
    signal: Vec<Quad>,
    pub visible: Vec<Lanes>,
    /// The brightness around each cycle.
    pub brightness: Vec<Lanes>,
    pub mean_brightness: Lanes,
    /// The sum over cycles of the light that the calls do not explain.
    excess: Quad,
    /// One over the number of cycles in that sum.
    share: Lanes,
    sums: Vec<[Lanes; 2]>,
}

impl Block {
    pub fn new(cycles: usize) -> Self {
        Self {
            light: vec![DARK; cycles + 2 * PAD],
            signal: vec![DARK; cycles + 2 * PAD],
            visible: vec![Lanes::ZERO; cycles],
            brightness: vec![Lanes::ZERO; cycles],
            mean_brightness: Lanes::ZERO,
            excess: DARK,
            share: Lanes::ZERO,
            sums: vec![[Lanes::ZERO; 2]; cycles],
        }
    }

    pub fn cycles(&self) -> usize {
        self.visible.len()
    }

    pub fn light_mut(&mut self) -> &mut [Quad] {
        &mut self.light[PAD..PAD + self.visible.len()]
    }

    pub fn lights(&self) -> &[Quad] {
        &self.light[PAD..PAD + self.cycles()]
    }

    pub fn signals(&self) -> &[Quad] {
        &self.signal[PAD..PAD + self.cycles()]
    }

    #[inline(always)]
    pub fn light(&self, cycle: usize, offset: isize) -> &Quad {
        &self.light[(cycle + PAD).wrapping_add_signed(offset)]
    }

    #[inline(always)]
    pub fn signal(&self, cycle: usize, offset: isize) -> &Quad {
        &self.signal[(cycle + PAD).wrapping_add_signed(offset)]
    }

    /// The cluster's own background: the mean unexplained light, apart from this cycle's and the next's.
    #[inline(always)]
    pub fn background(&self, cycle: usize) -> Quad {
        let mut excess = self.excess;
        for offset in [0, 1] {
            add_scaled(&mut excess, self.light(cycle, offset), -1.0);
            add_scaled(&mut excess, self.signal(cycle, offset), 1.0);
        }
        scaled(&excess, self.share)
    }

    /// The light of the last two cycles, the call before last, the background, and a constant.
    #[inline(always)]
    pub fn history(&self, cycle: usize) -> [Lanes; HISTORY] {
        let mut history = [Lanes::ONE; HISTORY];
        history[..4].copy_from_slice(self.light(cycle, -1));
        history[4..8].copy_from_slice(self.light(cycle, -2));
        history[8..12].copy_from_slice(self.signal(cycle, -2));
        history[12..16].copy_from_slice(&self.background(cycle));
        history
    }

    /// Estimates brightness and background from the light and the chances of each base.
    /// `precisions` says how much each cycle counts.
    pub fn explain(&mut self, chances: &[Quad], precisions: &[f32]) {
        explain(self, chances, precisions);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn explain(block: &mut Block, chances: &[Quad], precisions: &[f32]) {
    let (memory, steadiness) = (0.93, 15.0);
    let (mut light, mut weight, mut sums) = (Lanes::ZERO, Lanes::splat(1e-6), [Lanes::ZERO; 2]);
    for (cycle, chances) in chances.iter().enumerate() {
        // The called channel against the other three, which a background does not change.
        let quad = block.light(cycle, 0);
        let contrast = (dot(quad, chances) - total(quad) * 0.25) * (4.0 / 3.0);
        let counted = block.visible[cycle] * precisions[cycle];
        block.sums[cycle] = sums;
        block.brightness[cycle] = contrast * counted;
        sums = [(sums[0] + contrast * counted) * memory, (sums[1] + counted) * memory];
        light += contrast * counted;
        weight += counted;
    }
    let mean = (light / weight).max(Lanes::splat(0.01));
    let (mut excess, mut sums) = (DARK, [Lanes::ZERO; 2]);
    for (cycle, chances) in chances.iter().enumerate().rev() {
        let ([earlier_light, earlier_weight], visible) = (block.sums[cycle], block.visible[cycle]);
        let near = (earlier_light + sums[0] + mean * steadiness) / (earlier_weight + sums[1] + steadiness);
        let brightness = near.max(mean * 0.1);
        sums =
            [(sums[0] + block.brightness[cycle]) * memory, (sums[1] + visible * precisions[cycle]) * memory];
        let (signal, light) = (scaled(chances, brightness), &mut block.light[cycle + PAD]);
        *light = each(|base| signal[base] + (light[base] - signal[base]) * visible);
        excess = each(|base| excess[base] + light[base] - signal[base]);
        (block.brightness[cycle], block.signal[cycle + PAD]) = (brightness, signal);
    }
    (block.mean_brightness, block.excess) = (mean, excess);
    block.share = Lanes::splat(1.0 / (block.cycles() as f32 + 2.0));
}
