//! Which callers share each false call, and where those lie.

use std::collections::BTreeMap;

use ngs_core::{allele::Allele, reference::Reference};

use crate::verdict::{Judged, Label, Side};

pub const WINDOW_BASES: usize = 1000;
const WINDOWS_KEPT: usize = 10;
/// A variant this close to another, or a repeat this long, makes alignment uncertain.
const NEAR: usize = 10;
const LONGEST_UNIT: usize = 4;

/// The first of these that applies to a false call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Setting {
    WrongGenotype,
    NearTrueVariant,
    ShortRepeat,
    NearFalseCall,
    Isolated,
}

impl Setting {
    pub const ALL: [Self; 5] =
        [Self::WrongGenotype, Self::NearTrueVariant, Self::ShortRepeat, Self::NearFalseCall, Self::Isolated];

    pub fn name(self) -> &'static str {
        match self {
            Self::WrongGenotype => "true allele, wrong genotype",
            Self::NearTrueVariant => "within 10 bases of a true variant",
            Self::ShortRepeat => "at a short tandem repeat",
            Self::NearFalseCall => "within 100 bases of another false call",
            Self::Isolated => "isolated",
        }
    }
}

#[derive(Default)]
pub struct FalseCalls {
    /// Distinct false calls by the set of callers, as bits, that made them.
    pub by_callers: BTreeMap<u64, u64>,
    /// By caller and setting.
    pub by_setting: BTreeMap<(usize, Setting), u64>,
    /// The windows with most distinct false calls, as contig, window and count; the latest is last.
    windows: Vec<(usize, usize, u64)>,
}

impl FalseCalls {
    pub(super) fn add(&mut self, reference: &Reference, judged: &[Judged<'_>]) {
        let label =
            |variant: &Judged<'_>| variant.group_verdict().map_or(Label::Matched, |verdict| verdict.label);
        let mut wrong: Vec<_> =
            judged.iter().filter(|v| v.side == Side::Call && label(v) != Label::Matched).collect();
        wrong.sort_by_key(|variant| (variant.contig, &variant.allele));
        let place = |variant: &Judged<'_>| (variant.contig, variant.allele.position);
        let mut true_places: Vec<_> =
            judged.iter().filter(|variant| variant.side == Side::Truth).map(place).collect();
        true_places.sort_unstable();
        let distinct: Vec<_> =
            wrong.chunk_by(|a, b| (a.contig, &a.allele) == (b.contig, &b.allele)).collect();
        let false_places: Vec<_> = distinct.iter().map(|same| place(same[0])).collect();

        for (same, &(contig, position)) in distinct.iter().zip(&false_places) {
            let within = |places: &[(usize, usize)], distance: usize| {
                places.partition_point(|&place| place <= (contig, position + distance))
                    - places.partition_point(|&place| place < (contig, position.saturating_sub(distance)))
            };
            let setting = if within(&true_places, NEAR) > 0 {
                Setting::NearTrueVariant
            } else if touches_repeat(reference, contig, &same[0].allele) {
                Setting::ShortRepeat
            } else if within(&false_places, 10 * NEAR) > 1 {
                Setting::NearFalseCall
            } else {
                Setting::Isolated
            };
            for variant in *same {
                let setting =
                    if label(variant) == Label::WrongGenotype { Setting::WrongGenotype } else { setting };
                *self.by_setting.entry((variant.caller, setting)).or_default() += 1;
            }
            *self
                .by_callers
                .entry(same.iter().fold(0, |bits, variant| bits | 1 << variant.caller))
                .or_default() += 1;
            self.count_window(contig, position / WINDOW_BASES, 1);
        }
    }

    fn count_window(&mut self, contig: usize, window: usize, count: u64) {
        match self.windows.last_mut() {
            Some(last) if (last.0, last.1) == (contig, window) => last.2 += count,
            _ => self.windows.push((contig, window, count)),
        }
    }

    /// Adds the tally of the batch that follows.
    pub(super) fn merge(&mut self, later: Self) {
        later
            .by_callers
            .into_iter()
            .for_each(|(key, count)| *self.by_callers.entry(key).or_default() += count);
        later
            .by_setting
            .into_iter()
            .for_each(|(key, count)| *self.by_setting.entry(key).or_default() += count);
        later
            .windows
            .into_iter()
            .for_each(|(contig, window, count)| self.count_window(contig, window, count));
        let latest = self.windows.pop();
        self.windows = self.hotspots();
        self.windows.extend(latest);
    }

    /// The windows with most false calls, of those with several.
    pub fn hotspots(&self) -> Vec<(usize, usize, u64)> {
        let mut windows: Vec<_> = self.windows.iter().copied().filter(|window| window.2 > 1).collect();
        windows.sort_by_key(|window| std::cmp::Reverse(window.2));
        windows.truncate(WINDOWS_KEPT);
        windows
    }
}

/// Whether a run of at least `NEAR` bases of one short unit holds the allele or lies beside it.
fn touches_repeat(reference: &Reference, contig: usize, allele: &Allele) -> bool {
    let mut bases = Vec::new();
    reference.fetch(contig, allele.position.saturating_sub(NEAR)..allele.position + NEAR + 1, &mut bases);
    let repeats =
        |run: &[u8]| run[0] != b'N' && (1..=LONGEST_UNIT).any(|unit| run[unit..] == run[..NEAR - unit]);
    bases.windows(NEAR).any(repeats)
}
