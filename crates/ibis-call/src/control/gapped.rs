//! Places reads whose errors are insertions and deletions, as those from flowgrams are.

use ngs_core::dna::UNKNOWN;

use super::Control;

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
        let reversed: Vec<u8> = read.iter().rev().map(|code| 3 - code).collect();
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
        let code =
            |place: isize| match self.genome.code(if is_reverse { first - place } else { first + place }) {
                code if is_reverse && code < UNKNOWN => 3 - code,
                code => code,
            };
        Some(Window { codes: (0..length).map(code).collect(), first, is_reverse })
    }

    /// The position, as [`Self::locate`] takes it, of a known base of `window`.
    pub fn position(&self, window: &Window, place: usize) -> u32 {
        let position = window.first + if window.is_reverse { -(place as isize) } else { place as isize };
        let (position, start) = (position.max(0) as usize, self.contigs[0].1);
        match self.kind {
            super::Kind::Circular(length) if position >= start + length => (position - length) as u32,
            _ => position as u32,
        }
    }
}

impl Window {
    pub fn is_reverse(&self) -> bool {
        self.is_reverse
    }

    /// The best local alignment, with each gap at the end of its homopolymer; none if chance could give it.
    pub fn align(&self, read: &[u8]) -> Option<Vec<Step>> {
        let rows = read.len().min(self.codes.len() - 2 * DRIFT);
        // Cell `band` of a row pairs that row's base with the window's `row + band`. The last stays zero.
        let mut scores = vec![[0; BAND + 1]; rows + 1];
        let pair = |row: usize, band: usize| if read[row] == self.codes[row + band] { 1 } else { -PENALTY };
        let mut best = (0, 0);
        for row in 0..rows {
            let (above, mut left) = (scores[row], 0);
            let cells = &mut scores[row + 1][..BAND];
            for (band, cell) in cells.iter_mut().enumerate() {
                *cell = (above[band] + pair(row, band)).max(above[band + 1] - PENALTY).max(0);
            }
            for cell in cells.iter_mut() {
                left = (left - PENALTY).max(*cell);
                *cell = left;
            }
            best = best.max((cells.iter().copied().max().unwrap_or(0), row + 1));
        }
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
