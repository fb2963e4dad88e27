//! One grey image, and the filters that work on one.

use std::{
    io::{Cursor, Read},
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use multiversion::multiversion;
use ngs_core::{cli::catch_library_panic, io::Input, pipeline};
use tiff::{
    ColorType,
    decoder::{Decoder, DecodingResult, Limits},
};

use super::register::Warp;
use crate::maths::quantile;

/// The most pixels in an image.
const MOST_PIXELS: u64 = 1 << 26;
/// Room for that many pixels of eight bytes.
const LARGEST_FILE: u64 = 9 * MOST_PIXELS;
const SHORTEST_SIDE: u32 = 16;
/// Light that stays level for this many pixels on every side is background.
const SPOT_REACH: usize = 3;

/// Pixels row by row. A pixel's centre has whole coordinates.
#[derive(Clone, Debug)]
pub struct Picture {
    pub width: usize,
    pub pixels: Vec<f32>,
}

impl Picture {
    pub fn blank([width, height]: [usize; 2]) -> Self {
        Self { width, pixels: vec![0.0; width * height] }
    }

    /// Reads a grey TIFF of one page, which may be gzipped.
    pub fn read(path: &Path) -> Result<Self> {
        let (input, mut bytes) = (Input::open_path(path)?.decompressed()?, Vec::new());
        let decode = || {
            input.take(LARGEST_FILE).read_to_end(&mut bytes)?;
            Self::decode(&bytes)
        };
        catch_library_panic(decode).with_context(|| path.display().to_string())
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let mut decoder = Decoder::new(Cursor::new(bytes))?.with_limits(Limits::default());
        let (width, height) = decoder.dimensions()?;
        ensure!(
            u64::from(width) * u64::from(height) <= MOST_PIXELS && width.min(height) >= SHORTEST_SIDE,
            "is {width} by {height} pixels; the limits are {SHORTEST_SIDE} a side and {MOST_PIXELS} in all"
        );
        ensure!(matches!(decoder.colortype()?, ColorType::Gray(8..)), "is not grey, with 8 bits or more");
        ensure!(!decoder.more_images(), "has several pages; save one image for each cycle and channel");
        let pixels: Vec<f32> = match decoder.read_image()? {
            DecodingResult::U8(pixels) => pixels.into_iter().map(f32::from).collect(),
            DecodingResult::U16(pixels) => pixels.into_iter().map(f32::from).collect(),
            DecodingResult::I16(pixels) => pixels.into_iter().map(f32::from).collect(),
            DecodingResult::U32(pixels) => pixels.into_iter().map(|pixel| pixel as f32).collect(),
            DecodingResult::I32(pixels) => pixels.into_iter().map(|pixel| pixel as f32).collect(),
            DecodingResult::F32(pixels) => pixels,
            DecodingResult::F64(pixels) => pixels.into_iter().map(|pixel| pixel as f32).collect(),
            _ => bail!("has pixels of a kind that cameras do not write"),
        };
        ensure!(pixels.iter().all(|pixel| pixel.abs() < 1e12), "a pixel is not a number, or is too large");
        Ok(Self { width: width as usize, pixels })
    }

    pub fn size(&self) -> [usize; 2] {
        [self.width, self.pixels.len() / self.width]
    }

    pub fn row(&self, y: usize) -> &[f32] {
        &self.pixels[y * self.width..][..self.width]
    }

    /// The value below which `share` of a sample of the pixels lie.
    pub fn quantile(&self, share: f32) -> f32 {
        let step = (self.pixels.len() / 50_000) | 1;
        quantile(&mut self.pixels.iter().step_by(step).copied().collect::<Vec<_>>(), share)
    }

    /// Without its background: whatever a square wider than a spot fits under.
    /// Unlike a blur, this follows the edge of a glowing cell, and is not raised by spots.
    pub fn levelled(mut self) -> Self {
        let floor =
            self.smoothed(1.0).extremes(SPOT_REACH, |one, other| if one < other { one } else { other });
        let background =
            floor.extremes(SPOT_REACH, |one, other| if one > other { one } else { other }).smoothed(1.0);
        self.pixels.iter_mut().zip(background.pixels).for_each(|(pixel, background)| *pixel -= background);
        self
    }

    /// Each pixel replaced by what `pick` prefers within `reach` of it.
    fn extremes(&self, reach: usize, pick: impl Fn(f32, f32) -> f32) -> Self {
        let (mut picked, [width, height]) = (self.clone(), self.size());
        let merge = |into: &mut [f32], from: &[f32]| {
            into.iter_mut().zip(from).for_each(|(into, &from)| *into = pick(*into, from));
        };
        let mut column = vec![0.0; width];
        for (y, row) in picked.pixels.chunks_mut(width).enumerate() {
            (y.saturating_sub(reach)..height.min(y + reach + 1)).for_each(|y| merge(row, self.row(y)));
            column.copy_from_slice(row);
            for step in 1..width.min(reach + 1) {
                merge(row, &column[step..]);
                merge(&mut row[step..], &column);
            }
        }
        picked
    }

    /// Blurred by a Gaussian of deviation `width`.
    pub fn smoothed(&self, width: f32) -> Self {
        Self { width: self.width, pixels: smooth(&self.pixels, self.size(), 1, width) }
    }

    /// Each pixel taken from where `warp` sends it, by cubic interpolation; zero if that is outside.
    pub fn warped(&self, warp: &Warp) -> Self {
        let [width, height] = self.size();
        let mut warped = Self::blank(self.size());
        // Over so short a stretch the warp is a shift, so its pixels share their weights.
        const STRETCH: usize = 32;
        for (y, row) in warped.pixels.chunks_mut(width).enumerate() {
            for (left, stretch) in (0..).step_by(STRETCH).zip(row.chunks_mut(STRETCH)) {
                let shift = warp.shift([(left + stretch.len() / 2) as f32, y as f32]);
                let [across, down] = shift.map(|shift| cubic(shift - shift.floor()));
                let [from_x, from_y] = [left as isize + shift[0].floor() as isize - 1, y as isize - 1];
                let from_y = from_y + shift[1].floor() as isize;
                let mut column = [0.0; STRETCH + 3];
                let (start, skipped) = (from_x.clamp(0, width as isize) as usize, (-from_x).max(0) as usize);
                for (y, weight) in (from_y..).zip(down).filter(|(y, _)| (0..height as isize).contains(y)) {
                    let sums = column[skipped.min(STRETCH + 3)..].iter_mut();
                    sums.zip(&self.row(y as usize)[start..]).for_each(|(sum, pixel)| *sum += weight * pixel);
                }
                for (step, weight) in across.into_iter().enumerate() {
                    stretch.iter_mut().zip(&column[step..]).for_each(|(pixel, sum)| *pixel += weight * sum);
                }
            }
        }
        warped
    }

    /// The pixels above `least` that top their eight neighbours, with their values, brightest first.
    pub fn peaks(&self, least: f32) -> Vec<([usize; 2], f32)> {
        let [width, height] = self.size();
        let mut peaks = Vec::new();
        for y in 1..height - 1 {
            let (above, row, below) = (self.row(y - 1), self.row(y), self.row(y + 1));
            for x in (1..width - 1).filter(|&x| row[x] > least && row[x] > row[x - 1] && row[x] >= row[x + 1])
            {
                if (x - 1..=x + 1).all(|near| row[x] > above[near] && row[x] >= below[near]) {
                    peaks.push(([x, y], row[x]));
                }
            }
        }
        peaks.sort_by(|one, other| other.1.total_cmp(&one.1));
        peaks
    }

    /// Where a peak's top lies between the pixels.
    pub fn summit(&self, [x, y]: [usize; 2]) -> [f32; 2] {
        let centre = y * self.width + x;
        let offset = |step: usize| {
            let [before, top, after] = [centre - step, centre, centre + step].map(|at| self.pixels[at]);
            (0.5 * (after - before) / (2.0 * top - before - after).max(f32::MIN_POSITIVE)).clamp(-1.0, 1.0)
        };
        [x as f32 + offset(1), y as f32 + offset(self.width)]
    }
}

/// Gives each thread a band of whole rows of `pixels` to `work` on, with the number of its first row.
pub fn in_bands<T: Send>(
    threads: usize,
    pixels: &mut [T],
    width: usize,
    work: impl Fn(usize, &mut [T]) + Sync,
) {
    let rows = (pixels.len() / width).div_ceil(threads);
    let bands = (0..).step_by(rows).zip(pixels.chunks_mut(rows * width));
    pipeline::map(threads, bands, |(first, band)| work(first, band));
}

/// The Catmull-Rom weights of the four pixels around a point `part` of the way between two.
fn cubic(part: f32) -> [f32; 4] {
    let rest = 1.0 - part;
    let near = |distance: f32| 1.0 + distance * distance * (1.5 * distance - 2.5);
    [-0.5 * part * rest * rest, near(part), near(rest), -0.5 * part * part * rest]
}

/// Blurs an image that has `depth` values a pixel by a Gaussian of `deviation` pixels.
pub fn smooth(values: &[f32], size: [usize; 2], depth: usize, deviation: f32) -> Vec<f32> {
    let (mut smoothed, mut scratch) = (vec![0.0; values.len()], Vec::new());
    for (y, row) in smoothed.chunks_mut(size[0] * depth).enumerate() {
        smooth_row(values, y, depth, deviation, &mut scratch, row);
    }
    smoothed
}

/// Fills `row` with row `y` of what [`smooth`] gives.
#[multiversion(targets("x86_64+avx2"))]
pub fn smooth_row(
    values: &[f32],
    y: usize,
    depth: usize,
    deviation: f32,
    column: &mut Vec<f32>,
    row: &mut [f32],
) {
    let reach = (2.0 * deviation).ceil() as usize;
    let weight = |step: usize| (-0.5 * (step.abs_diff(reach) as f32 / deviation).powi(2)).exp();
    let total: f32 = (0..=2 * reach).map(weight).sum();
    column.clear();
    column.resize(row.len() + 2 * reach * depth, 0.0);
    row.fill(0.0);
    for step in 0..=2 * reach {
        let source = (y + step).saturating_sub(reach).min(values.len() / row.len() - 1);
        let weight = weight(step) / total;
        for (sum, value) in column[reach * depth..].iter_mut().zip(&values[source * row.len()..][..row.len()])
        {
            *sum += weight * value;
        }
    }
    // Edge pixels are repeated outwards.
    let last = (reach - 1) * depth + row.len();
    for step in 0..reach {
        column.copy_within(reach * depth..(reach + 1) * depth, step * depth);
        column.copy_within(last..last + depth, last + (step + 1) * depth);
    }
    for step in 0..=2 * reach {
        let weight = weight(step) / total;
        row.iter_mut().zip(&column[step * depth..]).for_each(|(sum, value)| *sum += weight * value);
    }
}
