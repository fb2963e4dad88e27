//! What is known of eight clusters while they are being called.

use intensity_io::maths::lanes::{DARK, Lanes, Quad, dot, each, scaled, total};
use multiversion::multiversion;

/// The number of things besides two bases that predict a cycle's light: see [`Block::context`].
pub const CONTEXT: usize = 3;
/// Brightness wanders, so each cycle's is a mean in which others count this much less with every step.
const MEMORY: f32 = 0.93;
/// The whole read's brightness counts as this many cycles in that mean.
const STEADINESS: f32 = 30.0;
/// Cycles of padding on each side, so that every cycle has neighbours.
const PAD: usize = 1;

/// One block's light and the calls of the last pass. Its accessors take a cycle and an offset from it.
pub struct Block {
    light: Vec<Quad>,
    /// The chances of each base, times the brightness.
    signal: Vec<Quad>,
    /// The cluster's own background: the mean unexplained light, apart from each cycle's and the next's.
    pub background: Vec<Quad>,
    pub visible: Vec<Lanes>,
    /// The brightness around each cycle.
    pub brightness: Vec<Lanes>,
    pub mean_brightness: Lanes,
    /// For each cycle, the fading sums of the brightness before it and of their weights.
    earlier: Vec<[Lanes; 2]>,
}

impl Block {
    pub fn new(cycles: usize) -> Self {
        Self {
            light: vec![DARK; cycles + 2 * PAD],
            signal: vec![DARK; cycles + 2 * PAD],
            background: vec![DARK; cycles],
            visible: vec![Lanes::ZERO; cycles],
            brightness: vec![Lanes::ZERO; cycles],
            mean_brightness: Lanes::ZERO,
            earlier: vec![[Lanes::ZERO; 2]; cycles],
        }
    }

    pub fn lights(&self) -> &[Quad] {
        &self.light[PAD..PAD + self.visible.len()]
    }

    pub fn lights_mut(&mut self) -> &mut [Quad] {
        &mut self.light[PAD..PAD + self.visible.len()]
    }

    pub fn signals(&self) -> &[Quad] {
        &self.signal[PAD..PAD + self.visible.len()]
    }

    #[inline(always)]
    pub fn light(&self, cycle: usize, offset: isize) -> &Quad {
        &self.light[(cycle + PAD).wrapping_add_signed(offset)]
    }

    #[inline(always)]
    pub fn signal(&self, cycle: usize, offset: isize) -> &Quad {
        &self.signal[(cycle + PAD).wrapping_add_signed(offset)]
    }

    /// The last cycle's light, whose noise this one shares; the next call; and the cluster's own
    /// background.
    #[inline(always)]
    pub fn context(&self, cycle: usize) -> [&Quad; CONTEXT] {
        [self.light(cycle, -1), self.signal(cycle, 1), &self.background[cycle]]
    }

    /// Estimates brightness and background from the light and the chances of each base.
    /// `precisions` says how much each cycle counts.
    pub fn explain(&mut self, chances: &[Quad], precisions: &[f32]) {
        find_brightness(self, chances, precisions);
        find_background(self, chances);
    }

    /// Takes new chances, and keeps the brightness.
    pub fn set_chances(&mut self, chances: &[Quad]) {
        scale(chances, &self.brightness, &mut self.signal[PAD..]);
    }

    /// The light that neither the calls, nor the background, nor a flicker of all channels explains.
    pub fn unexplained(&self, into: &mut [Quad]) {
        unexplained(self, into);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn find_brightness(block: &mut Block, chances: &[Quad], precisions: &[f32]) {
    let (mut light, mut weight, mut sums) = (Lanes::ZERO, Lanes::splat(1e-6), [Lanes::ZERO; 2]);
    for (cycle, chances) in chances.iter().enumerate() {
        // The called channel against the other three, which a background does not change.
        let (quad, counted) = (block.light(cycle, 0), block.visible[cycle] * precisions[cycle]);
        let contrast = (dot(quad, chances) - total(quad) * 0.25) * (4.0 / 3.0) * counted;
        (block.earlier[cycle], block.brightness[cycle]) = (sums, contrast);
        sums = [(sums[0] + contrast) * MEMORY, (sums[1] + counted) * MEMORY];
        light += contrast;
        weight += counted;
    }
    let (mean, mut sums) = ((light / weight).max(Lanes::splat(0.01)), [Lanes::ZERO; 2]);
    for (cycle, brightness) in block.brightness.iter_mut().enumerate().rev() {
        let ([light, weight], counted) = (block.earlier[cycle], block.visible[cycle] * precisions[cycle]);
        let near = (light + sums[0] + mean * STEADINESS) / (weight + sums[1] + STEADINESS);
        sums = [(sums[0] + *brightness) * MEMORY, (sums[1] + counted) * MEMORY];
        *brightness = near.max(mean * 0.1);
    }
    block.mean_brightness = mean;
}

/// Also replaces the light of unseen cycles by what was expected, so that they say nothing.
#[multiversion(targets("x86_64+avx2"))]
fn find_background(block: &mut Block, chances: &[Quad]) {
    let (share, mut sum) = (1.0 / (chances.len() + 2) as f32, DARK);
    for (cycle, chances) in chances.iter().enumerate() {
        let (signal, light) = (scaled(chances, block.brightness[cycle]), block.light[cycle + PAD]);
        let visible = block.visible[cycle];
        let excess: Quad = each(|base| (light[base] - signal[base]) * visible);
        block.light[cycle + PAD] = each(|base| signal[base] + excess[base]);
        (block.signal[cycle + PAD], block.background[cycle]) = (signal, excess);
        sum = each(|base| sum[base] + excess[base]);
    }
    let mut next = DARK;
    for background in block.background.iter_mut().rev() {
        let excess = *background;
        *background = each(|base| (sum[base] - excess[base] - next[base]) * share);
        next = excess;
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn scale(chances: &[Quad], brightness: &[Lanes], signal: &mut [Quad]) {
    for ((signal, chances), &brightness) in signal.iter_mut().zip(chances).zip(brightness) {
        *signal = scaled(chances, brightness);
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn unexplained(block: &Block, into: &mut [Quad]) {
    for (cycle, into) in into.iter_mut().enumerate() {
        let (light, signal, background) =
            (block.light(cycle, 0), block.signal(cycle, 0), &block.background[cycle]);
        let rest: Quad = each(|base| light[base] - signal[base] - background[base]);
        let mean = total(&rest) * 0.25;
        *into = each(|base| rest[base] - mean);
    }
}
