//! Places reads whose errors are insertions and deletions, as those from flowgrams are.

use multiversion::multiversion;

use super::{Control, complement};

/// A stretch of this length that nearly matches anchors a read.
const ANCHOR: usize = 32;
const ANCHOR_MATCHES: usize = 29;
/// How far gaps may take a read from its anchor's diagonal.
const DRIFT: usize = 24;
const BAND: usize = 2 * DRIFT + 1;
const PENALTY: i32 = 2;
/// No chance match in any genome scores this much.
const LEAST_SCORE: i32 = 40;

/// The part of the control that a read lies on, in the read's direction.
pub struct Window {
    pub codes: Vec<u8>,
    first: isize,
    is_reverse: bool,
}

/// A step of an alignment: places in the read and in the window. A gap lacks one of them.
pub type Step = (Option<usize>, Option<usize>);

impl Control {
    /// The window of `read`, if some stretch of it lies on the control.
    pub fn window(&self, read: &[u8]) -> Option<Window> {
        let (mut found, length) = (Vec::new(), (read.len() + 2 * DRIFT) as isize);
        let reversed: Vec<u8> = read.iter().rev().map(|&code| complement(code)).collect();
        let mut anchor = |offset: usize, is_reverse: bool| {
            let part = &(if is_reverse { &reversed[..] } else { read })[offset..offset + ANCHOR];
            self.genome.candidates(part, &mut found);
            let start = found.iter().find(|&&start| self.genome.matches(part, start) >= ANCHOR_MATCHES)?;
            Some((start - (offset + DRIFT) as isize, is_reverse))
        };
        let mut offsets = (0..(read.len() + 1).saturating_sub(ANCHOR)).step_by(ANCHOR / 2);
        let (left, is_reverse) = offsets.find_map(|offset| {
            anchor(offset, false).or_else(|| anchor(read.len() - ANCHOR - offset, true))
        })?;
        let first = if is_reverse { left + length - 1 } else { left };
        let code = |place: isize| {
            if is_reverse {
                complement(self.genome.code(first - place))
            } else {
                self.genome.code(first + place)
            }
        };
        Some(Window { codes: (0..length).map(code).collect(), first, is_reverse })
    }

    /// The position, as [`Self::locate`] takes it, of a known base of `window`.
    pub fn position(&self, window: &Window, place: usize) -> u32 {
        let position = window.first + if window.is_reverse { -(place as isize) } else { place as isize };
        self.wrapped(position.max(0))
    }
}

impl Window {
    pub fn is_reverse(&self) -> bool {
        self.is_reverse
    }

    /// The best local alignment, with each gap at the end of its homopolymer; none if chance could give it.
    pub fn align(&self, read: &[u8]) -> Option<Vec<Step>> {
        let rows = read.len().min(self.codes.len() - 2 * DRIFT);
        let mut scores = vec![[0; BAND + 1]; rows + 1];
        let best = fill(read, &self.codes, &mut scores);
        let (score, mut row) = best;
        let mut band = scores[row].iter().position(|&cell| cell == score && score >= LEAST_SCORE)?;
        let mut steps = Vec::new();
        while scores[row][band] > 0 {
            let before_gap = scores[row][band] + PENALTY;
            if band > 0 && scores[row][band - 1] == before_gap {
                steps.push((None, Some(row - 1 + band)));
                band -= 1;
            } else if scores[row - 1][band + 1] == before_gap {
                steps.push((Some(row - 1), None));
                (row, band) = (row - 1, band + 1);
            } else {
                steps.push((Some(row - 1), Some(row - 1 + band)));
                row -= 1;
            }
        }
        steps.reverse();
        Some(steps)
    }
}

/// Scores the rows after the first, and gives the best score and its row. Cell `band` of a row pairs that
/// row's base with the window's `row + band`; the last cell stays zero.
#[multiversion(targets("x86_64+avx2"))]
fn fill(read: &[u8], window: &[u8], scores: &mut [[i32; BAND + 1]]) -> (i32, usize) {
    let mut best = (0, 0);
    for (row, (&base, codes)) in read.iter().zip(window.array_windows::<BAND>()).enumerate() {
        let Some([above, cells]) = scores[row..].first_chunk_mut() else { break };
        let mut top = 0;
        for band in 0..BAND {
            let pair = if base == codes[band] { 1 } else { -PENALTY };
            cells[band] = (above[band] + pair).max(above[band + 1] - PENALTY).max(0);
            top = top.max(cells[band]);
        }
        let mut left = 0;
        for cell in &mut cells[..BAND] {
            left = (left - PENALTY).max(*cell);
            *cell = left;
        }
        best = best.max((top, row + 1));
    }
    best
}
