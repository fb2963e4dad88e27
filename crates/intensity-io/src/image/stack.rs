//! Registered images as a sum of Gaussian spots, fitted by least squares one spot at a time.

use multiversion::multiversion;

use super::{
    haze::Haze,
    picture::{Picture, in_bands, smooth_row},
};

/// The most pixels that a spot covers on either side of its centre.
const MOST_REACH: usize = 12;
/// Haze is taken as smooth over squares of this many spot widths.
const HAZE: f32 = 7.0;
/// Rounds of fitting that settle the light of overlapping spots.
const MEASURING_ROUNDS: usize = 5;

/// Where spots lie, and their common width.
#[derive(Clone, Debug)]
pub struct Spots {
    pub positions: Vec<[f32; 2]>,
    /// The deviation of the Gaussian, in pixels.
    pub width: f32,
}

impl Spots {
    pub fn footprints(&self, size: [usize; 2]) -> Vec<Footprint> {
        self.positions.iter().map(|&at| Footprint::new(at, self.width, size)).collect()
    }
}

/// A spot's shape on the pixels, with a top of one.
#[derive(Clone, Debug)]
pub struct Footprint {
    pub centre: [f32; 2],
    corner: [usize; 2],
    size: [usize; 2],
    profiles: [[f32; 2 * MOST_REACH + 1]; 2],
    /// The sum of its squares.
    pub power: f32,
}

impl Footprint {
    pub fn new(centre: [f32; 2], width: f32, image: [usize; 2]) -> Self {
        let reach = (3.0 * width).min(MOST_REACH as f32);
        let corner = [0, 1].map(|axis| ((centre[axis] - reach).ceil() as usize).min(image[axis]));
        let end = |axis: usize| ((centre[axis] + reach + 1.0) as usize).min(image[axis]);
        let size = [0, 1].map(|axis| end(axis).saturating_sub(corner[axis]).min(2 * MOST_REACH + 1));
        let (mut profiles, mut power) = ([[0.0; 2 * MOST_REACH + 1]; 2], 1.0);
        for axis in 0..2 {
            for (pixel, weight) in (corner[axis]..).zip(&mut profiles[axis][..size[axis]]) {
                *weight = (-0.5 * ((pixel as f32 - centre[axis]) / width).powi(2)).exp();
            }
            power *= profiles[axis][..size[axis]].iter().map(|weight| weight * weight).sum::<f32>();
        }
        Self { centre, corner, size, profiles, power: power.max(0.1) }
    }

    /// Each row's y, first pixel, and weight.
    #[inline(always)]
    fn rows(&self, width: usize) -> impl Iterator<Item = (usize, usize, f32)> + '_ {
        let rows = (self.corner[1]..).zip(&self.profiles[1][..self.size[1]]);
        rows.map(move |(y, &weight)| (y, y * width + self.corner[0], weight))
    }
}

/// What `N` images still show once the fitted spots are taken away.
pub struct Stack<const N: usize> {
    pub size: [usize; 2],
    pub pixels: Vec<[f32; N]>,
    /// For the passes over every pixel.
    threads: usize,
}

impl<const N: usize> Stack<N> {
    pub fn dark(size: [usize; 2], threads: usize) -> Self {
        // Unlike `vec!`, this leaves the first touch of each page to the threads.
        Self { size, pixels: bytemuck::zeroed_vec(size[0] * size[1]), threads }
    }

    /// Stacks up to `N` pictures, each times its weight.
    pub fn of<'a>(pictures: impl Iterator<Item = (&'a Picture, f32)>, threads: usize) -> Self {
        let pictures: Vec<_> = pictures.collect();
        let size = pictures[0].0.size();
        let mut stack = Self::dark(size, threads);
        in_bands(threads, &mut stack.pixels, size[0], |first, band| {
            for (y, row) in (first..).zip(band.chunks_mut(size[0])) {
                for (layer, (picture, weight)) in pictures.iter().enumerate() {
                    row.iter_mut()
                        .zip(picture.row(y))
                        .for_each(|(pixel, value)| pixel[layer] = weight * value);
                }
            }
        });
        stack
    }

    /// The height of each spot in each image.
    pub fn measure(mut self, footprints: &[Footprint], width: f32) -> Vec<[f32; N]> {
        let mut heights = vec![[0.0; N]; footprints.len()];
        for _ in 0..MEASURING_ROUNDS {
            footprints.iter().zip(&mut heights).for_each(|(spot, heights)| self.refit(spot, heights));
            self.remove_haze(width);
        }
        heights
    }

    /// Takes away what is much broader than spots of this `width`, such as the glow of a cell.
    pub fn remove_haze(&mut self, width: f32) {
        let side = ((HAZE * width).round() as usize).clamp(2, self.size[0].min(self.size[1]));
        let haze = Haze::of(&self.pixels, self.size, side, self.threads);
        haze.subtract(&mut self.pixels, self.size[0], self.threads);
    }

    /// Moves into `heights` what the images still show of a spot.
    pub fn refit(&mut self, spot: &Footprint, heights: &mut [f32; N]) {
        let more = project(&self.pixels, self.size[0], spot);
        self.add(spot, &more, -1.0);
        heights.iter_mut().zip(more).for_each(|(height, more)| *height += more);
    }

    /// Adds a spot of `heights` times `factor`.
    pub fn add(&mut self, spot: &Footprint, heights: &[f32; N], factor: f32) {
        add(&mut self.pixels, self.size[0], spot, heights, factor);
    }

    /// The Gauss-Newton steps of a spot's x, y and width, from what the images still show.
    pub fn steps(&self, spot: &Footprint, heights: &[f32; N], width: f32) -> [f32; 3] {
        let [x, y, squared] = moments(&self.pixels, self.size[0], spot, heights, width);
        let power = spot.power * dot(heights, heights).max(f32::MIN_POSITIVE);
        [2.0 * x / power, 2.0 * y / power, width * squared / power]
    }

    /// At each pixel, the root of the summed squares of the light that a spot there would explain.
    pub fn evidence(&self, width: f32) -> Picture {
        let mut evidence = Picture::blank(self.size);
        in_bands(self.threads, &mut evidence.pixels, self.size[0], |first, band| {
            let (mut row, mut scratch) = (vec![[0.0; N]; self.size[0]], Vec::new());
            for (y, evidence) in (first..).zip(band.chunks_mut(self.size[0])) {
                smooth_row(self.pixels.as_flattened(), y, N, width, &mut scratch, row.as_flattened_mut());
                row.as_flattened_mut().iter_mut().for_each(|value| *value = value.max(0.0));
                evidence
                    .iter_mut()
                    .zip(&row)
                    .for_each(|(evidence, pixel)| *evidence = dot(pixel, pixel).sqrt());
            }
        });
        evidence
    }
}

/// Summed in four lanes, which lets it use vector instructions.
#[inline(always)]
pub fn dot<const N: usize>(one: &[f32; N], other: &[f32; N]) -> f32 {
    let mut sums = [0.0; 4];
    for (one, other) in one.as_chunks::<4>().0.iter().zip(other.as_chunks::<4>().0) {
        (0..4).for_each(|lane| sums[lane] += one[lane] * other[lane]);
    }
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

#[multiversion(targets("x86_64+avx2"))]
fn project<const N: usize>(pixels: &[[f32; N]], width: usize, spot: &Footprint) -> [f32; N] {
    let mut sums = [0.0; N];
    for (_, first, down) in spot.rows(width) {
        for (pixel, across) in pixels[first..][..spot.size[0]].iter().zip(&spot.profiles[0]) {
            let weight = down * across;
            (0..N).for_each(|layer| sums[layer] += weight * pixel[layer]);
        }
    }
    sums.iter_mut().for_each(|sum| *sum /= spot.power);
    sums
}

#[multiversion(targets("x86_64+avx2"))]
fn add<const N: usize>(
    pixels: &mut [[f32; N]],
    width: usize,
    spot: &Footprint,
    heights: &[f32; N],
    factor: f32,
) {
    for (_, first, down) in spot.rows(width) {
        for (pixel, across) in pixels[first..][..spot.size[0]].iter_mut().zip(&spot.profiles[0]) {
            let weight = factor * down * across;
            (0..N).for_each(|layer| pixel[layer] += weight * heights[layer]);
        }
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn moments<const N: usize>(
    pixels: &[[f32; N]],
    width: usize,
    spot: &Footprint,
    heights: &[f32; N],
    deviation: f32,
) -> [f32; 3] {
    let mut sums = [0.0; 3];
    for (y, first, down) in spot.rows(width) {
        let row = pixels[first..][..spot.size[0]].iter().zip(&spot.profiles[0]);
        for (x, (pixel, across)) in (spot.corner[0]..).zip(row) {
            let (x, y) = (x as f32 - spot.centre[0], y as f32 - spot.centre[1]);
            let light = down * across * dot(pixel, heights);
            sums[0] += light * x;
            sums[1] += light * y;
            sums[2] += light * ((x * x + y * y) / (deviation * deviation) - 1.0);
        }
    }
    sums
}
