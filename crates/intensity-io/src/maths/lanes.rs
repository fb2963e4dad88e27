//! Eight clusters side by side.
//!
//! Every operation is a short loop that is always inlined, so it becomes one vector instruction of
//! whatever kind its caller was compiled for. None is fused or approximate, so every CPU gets the
//! same result.

use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Sub, SubAssign};

/// The clusters in a block.
pub const LANES: usize = 8;
/// Adding 1.5 × 2²³ leaves the nearest whole number in the low bits.
const ROUNDER: f32 = 12_582_912.0;

/// One number for each cluster of a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(32))]
pub struct Lanes(pub [f32; LANES]);

/// One number for each channel or base, and each cluster of a block.
pub type Quad = [Lanes; 4];

/// Zero in every channel.
pub const DARK: Quad = [Lanes::ZERO; 4];

/// `[make(0), make(1), ...]`. Unlike `array::from_fn`, it is always inlined, which keeps it vectorised.
#[inline(always)]
pub fn each<const N: usize>(mut make: impl FnMut(usize) -> Lanes) -> [Lanes; N] {
    let mut all = [Lanes::ZERO; N];
    for (index, one) in all.iter_mut().enumerate() {
        *one = make(index);
    }
    all
}

/// The sum over the four channels.
#[inline(always)]
pub fn total(quad: &Quad) -> Lanes {
    (quad[0] + quad[1]) + (quad[2] + quad[3])
}

/// The largest of the four channels.
#[inline(always)]
pub fn largest(quad: &Quad) -> Lanes {
    quad[0].max(quad[1]).max(quad[2].max(quad[3]))
}

/// One in the largest channel (the first of equals), and zero in the others.
#[inline(always)]
pub fn brightest(quad: &Quad) -> Quad {
    let (top, mut left, mut chosen) = (largest(quad), Lanes::ONE, DARK);
    for (chosen, &value) in chosen.iter_mut().zip(quad) {
        *chosen = value.at_least(top) * left;
        left -= *chosen;
    }
    chosen
}

/// The sum of the products of `values` and `weights`.
#[inline(always)]
pub fn dot<W: Copy>(values: &Quad, weights: &[W; 4]) -> Lanes
where
    Lanes: Mul<W, Output = Lanes>,
{
    (values[0] * weights[0] + values[1] * weights[1]) + (values[2] * weights[2] + values[3] * weights[3])
}

/// A matrix, given by rows, times the four channels.
#[inline(always)]
pub fn transform(rows: &[[f32; 4]; 4], quad: &Quad) -> Quad {
    [dot(quad, &rows[0]), dot(quad, &rows[1]), dot(quad, &rows[2]), dot(quad, &rows[3])]
}

/// Each channel times `factor`.
#[inline(always)]
pub fn scaled(quad: &Quad, factor: Lanes) -> Quad {
    [quad[0] * factor, quad[1] * factor, quad[2] * factor, quad[3] * factor]
}

/// Adds each channel times `factor` to `sums`.
#[inline(always)]
pub fn add_scaled<F: Copy>(sums: &mut Quad, quad: &Quad, factor: F)
where
    Lanes: Mul<F, Output = Lanes>,
{
    for (sum, &value) in sums.iter_mut().zip(quad) {
        *sum += value * factor;
    }
}

impl Lanes {
    /// Zero in every lane.
    pub const ZERO: Self = Self::splat(0.0);
    /// One in every lane.
    pub const ONE: Self = Self::splat(1.0);

    /// `value` in every lane.
    #[inline(always)]
    pub const fn splat(value: f32) -> Self {
        Self([value; LANES])
    }

    /// `make(lane)` in each lane.
    #[inline(always)]
    pub fn of(make: impl Fn(usize) -> f32) -> Self {
        Self([make(0), make(1), make(2), make(3), make(4), make(5), make(6), make(7)])
    }

    /// Applies `change` to each lane.
    #[inline(always)]
    pub fn map(self, change: impl Fn(f32) -> f32) -> Self {
        self.zip(self, |value, _| change(value))
    }

    #[inline(always)]
    fn zip(self, other: Self, join: impl Fn(f32, f32) -> f32) -> Self {
        let ([a0, a1, a2, a3, a4, a5, a6, a7], [b0, b1, b2, b3, b4, b5, b6, b7]) = (self.0, other.0);
        let [c0, c1, c2, c3] = [join(a0, b0), join(a1, b1), join(a2, b2), join(a3, b3)];
        Self([c0, c1, c2, c3, join(a4, b4), join(a5, b5), join(a6, b6), join(a7, b7)])
    }

    /// The larger of each pair; `other` where `self` is not a number.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.zip(other, |a, b| if a > b { a } else { b })
    }

    /// The smaller of each pair; `other` where `self` is not a number.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        self.zip(other, |a, b| if a < b { a } else { b })
    }

    /// Each lane brought into a range; `low` where it is not a number.
    #[inline(always)]
    pub fn clamp(self, low: f32, high: f32) -> Self {
        self.max(Self::splat(low)).min(Self::splat(high))
    }

    /// One where `self` is at least `other`, and zero elsewhere.
    #[inline(always)]
    pub fn at_least(self, other: Self) -> Self {
        self.zip(other, |a, b| if a >= b { 1.0 } else { 0.0 })
    }

    /// The nearest whole numbers, for lanes from zero to 65,535.
    #[inline(always)]
    pub fn nearest(self) -> [u32; LANES] {
        let mut whole = [0; LANES];
        for (whole, shifted) in whole.iter_mut().zip((self + ROUNDER).0) {
            *whole = shifted.to_bits() & 0xffff;
        }
        whole
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.iter().map(|&value| f64::from(value)).sum()
    }

    /// Two to the power of each lane, within 0.001%, for powers from -60 to 60.
    #[inline(always)]
    pub fn exp2(self) -> Self {
        let power = self.clamp(-60.0, 60.0);
        let shifted = power + ROUNDER;
        let rest = power - (shifted - ROUNDER);
        let series =
            (((rest * 0.009_666_37 + 0.055_921_98) * rest + 0.240_223_5) * rest + 0.693_121) * rest + 1.0;
        series.zip(shifted, |series, whole| {
            f32::from_bits(series.to_bits().wrapping_add(whole.to_bits() << 23))
        })
    }

    /// The base-two logarithm of each lane, which must be positive, within 0.001.
    #[inline(always)]
    pub fn log2(self) -> Self {
        let exponent = self.map(|value| ((value.to_bits() >> 23) as i32 - 127) as f32);
        let rest = self.map(|value| f32::from_bits(value.to_bits() & 0x007f_ffff | 0x3f80_0000)) - 1.0;
        exponent + (((rest * -0.080_011 + 0.315_468) * rest - 0.672_934) * rest + 1.437_302) * rest
    }
}

macro_rules! operator {
    ($name:ident, $method:ident, $sign:tt $(, $assign:ident, $assign_method:ident)?) => {
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.zip(other, |a, b| a $sign b)
            }
        }

        impl $name<f32> for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f32) -> Self {
                self.zip(Self::splat(other), |a, b| a $sign b)
            }
        }

        $(impl $assign for Lanes {
            #[inline(always)]
            fn $assign_method(&mut self, other: Self) {
                *self = self.zip(other, |a, b| a $sign b);
            }
        })?
    };
}

operator!(Add, add, +, AddAssign, add_assign);
operator!(Sub, sub, -, SubAssign, sub_assign);
operator!(Mul, mul, *, MulAssign, mul_assign);
operator!(Div, div, /);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn powers_and_logarithms_are_close_to_the_library_s() {
        for power in (-590..590).map(|tenth| tenth as f32 / 10.1) {
            assert!((Lanes::splat(power).exp2().0[0] / power.exp2() - 1.0).abs() < 1e-5, "{power}");
            assert!((Lanes::splat(power.exp2()).log2().0[0] - power).abs() < 1e-3, "{power}");
        }
    }
}
