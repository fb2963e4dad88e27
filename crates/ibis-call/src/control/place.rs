//! Placing a read on the control beyond chance, and taking labels only where it really follows it.

use ngs_core::dna::{self, UNKNOWN};

use super::{Control, Kind, barcodes, complement};

/// Natural log odds, beyond the number of places tried, that a placement must reach.
const MARGIN: f32 = 7.0;
/// A read is expected to be one of the barcodes, so it needs less.
const BARCODE_MARGIN: f32 = 2.0;
/// A second place with other bases must be this much worse.
const LEAD: f32 = 3.0;
/// A read whose score falls this far has left the control, by an insertion, a deletion or its end.
const DROP: f32 = 12.0;
/// The share of calls that are taken to be random, however sure they look.
const DISTRUST: f32 = 0.15;
/// What every Illumina read runs into after a short insert: TruSeq's adapter, or Nextera's.
const ADAPTERS: [&[u8]; 2] = [b"AGATCGGAAGAGC", b"CTGTCTCTTATAC"];
/// Lists up to this long are tried barcode by barcode; longer ones go by seeds.
const MOST_TRIED: usize = 4096;
const MOST_COMPARISONS: usize = 500_000_000;

/// What the control says that one cycle read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label {
    /// The base as the read should show it; [`UNKNOWN`] if the control does not say.
    pub code: u8,
    pub is_reverse: bool,
    pub position: u32,
}

/// Places reads, reusing its buffers.
pub struct Placer<'a> {
    control: &'a Control,
    /// Whether to try every place, and not only those that share a seed with the read.
    is_thorough: bool,
    /// The logarithm of the number of places that a read could take.
    places: f32,
    strand: Vec<u8>,
    starts: Vec<isize>,
    trial: Vec<Label>,
    best: Vec<Label>,
}

impl<'a> Placer<'a> {
    pub fn new(control: &'a Control) -> Self {
        let Control { genome, contigs, kind, .. } = control;
        let places =
            (if *kind == Kind::Barcodes { contigs.len() } else { 2 * genome.codes.len() } as f32).ln();
        Self {
            control,
            is_thorough: false,
            places,
            strand: Vec::new(),
            starts: Vec::new(),
            trial: Vec::new(),
            best: Vec::new(),
        }
    }

    /// A placer for training on `bases` bases. If they are few, it can afford to find even the worst
    /// reads, which teach the most.
    pub fn for_training(control: &'a Control, bases: usize) -> Self {
        Self { is_thorough: bases * control.genome.codes.len() <= MOST_COMPARISONS, ..Self::new(control) }
    }

    /// The labels of the read's first cycles, if it has one clear place on the control. `chance`
    /// gives the chance of a base in a cycle.
    pub fn place(&mut self, read: &[u8], chance: impl Fn(usize, u8) -> f32) -> Option<&[Label]> {
        let gain = |cycle, code| gain(&chance, cycle, code);
        self.search(read, gain).filter(|&lead| lead >= LEAD)?;
        let labels = &self.best[..adapter_start(&self.best, gain)];
        let known = labels.iter().filter(|label| label.code != UNKNOWN).count();
        (known as f32 * 4_f32.ln() >= self.places + MARGIN).then_some(labels)
    }

    /// Whether the read lies anywhere on the control.
    pub fn is_control(&mut self, read: &[u8], chance: impl Fn(usize, u8) -> f32) -> bool {
        self.search(read, |cycle, code| gain(&chance, cycle, code)).is_some()
    }

    /// Leaves the best place's labels in `best`, and gives its lead over the next if it is beyond chance.
    fn search(&mut self, read: &[u8], gain: impl Fn(usize, u8) -> f32 + Copy) -> Option<f32> {
        let is_list = self.control.kind == Kind::Barcodes;
        let (mut best, mut second) = (f32::MIN, f32::MIN);
        for is_reverse in [false, true].into_iter().take(if is_list { 1 } else { 2 }) {
            self.find_starts(read, is_reverse);
            for &start in &self.starts {
                self.control.labels(start, read.len(), is_reverse, &mut self.trial);
                let score = trim(&mut self.trial, gain);
                let differs = self.trial.iter().zip(&self.best).any(|(one, other)| one.code != other.code);
                if differs && best > f32::MIN {
                    second = second.max(score.min(best));
                }
                if score > best {
                    best = score;
                    std::mem::swap(&mut self.best, &mut self.trial);
                }
            }
        }
        (best >= self.places + if is_list { BARCODE_MARGIN } else { MARGIN }).then_some(best - second)
    }

    /// The places worth scoring: those where clearly more bases match than by chance.
    fn find_starts(&mut self, read: &[u8], is_reverse: bool) {
        let Control { genome, contigs, kind, .. } = self.control;
        let strand = &mut self.strand;
        strand.clear();
        if is_reverse {
            strand.extend(read.iter().rev().map(|&code| complement(code)));
        } else {
            let most = if *kind == Kind::Barcodes { barcodes::LONGEST } else { read.len() };
            strand.extend(read.iter().take(most));
        }
        if *kind != Kind::Barcodes {
            if self.is_thorough {
                self.starts.clear();
                self.starts.extend(0..genome.codes.len() as isize);
            } else {
                genome.candidates(strand, &mut self.starts);
            }
            let least = strand.len() / 4 + 2 * strand.len().isqrt();
            return self.starts.retain(|&start| genome.matches(strand, start) >= least);
        }
        if contigs.len() <= MOST_TRIED {
            self.starts.clear();
            self.starts.extend(contigs.iter().map(|&(_, start)| start as isize));
        } else {
            genome.candidates(strand, &mut self.starts);
            self.starts
                .retain(|&start| contigs.binary_search_by_key(&start, |contig| contig.1 as isize).is_ok());
        }
        let most = self.starts.iter().map(|&start| genome.matches(strand, start)).max().unwrap_or(0);
        self.starts.retain(|&start| genome.matches(strand, start) + 2 >= most);
    }
}

impl Control {
    /// The labels of a read that lies at `start`, up to the end of its contig.
    fn labels(&self, start: isize, length: usize, is_reverse: bool, labels: &mut Vec<Label>) {
        let label = |cycle: usize| {
            let at = start + if is_reverse { length - 1 - cycle } else { cycle } as isize;
            let code = self.genome.code(at);
            Label {
                code: if is_reverse { complement(code) } else { code },
                is_reverse,
                position: self.wrapped(at),
            }
        };
        labels.clear();
        labels.extend(
            (0..length).map(label).take_while(|label| self.kind != Kind::Barcodes || label.code != UNKNOWN),
        );
    }
}

/// The log odds that a cycle gives for reading `code` against reading anything.
fn gain(chance: impl Fn(usize, u8) -> f32, cycle: usize, code: u8) -> f32 {
    if code < UNKNOWN { (4.0 * (1.0 - DISTRUST) * chance(cycle, code) + DISTRUST).ln() } else { 0.0 }
}

/// Drops the labels of a stretch at either end that does not follow the control, and scores the rest.
/// A few errors at an end stay, or the control would hide them. Dropping costs what it takes to set
/// it off, since short stretches of any read match somewhere.
fn trim(labels: &mut Vec<Label>, gain: impl Fn(usize, u8) -> f32) -> f32 {
    let (mut sum, mut low, mut best) = (0.0, (0.0, 0), (0.0, (0.0, 0), (0.0, 0)));
    for (cycle, label) in labels.iter().enumerate() {
        sum += gain(cycle, label.code);
        if sum < low.0 {
            low = (sum, cycle + 1);
        } else if sum - low.0 > best.0 {
            best = (sum - low.0, low, (sum, cycle + 1));
        }
    }
    let (_, (before, start), (peak, end)) = best;
    if sum < peak - DROP {
        labels.truncate(end);
        sum = peak - DROP;
    }
    if before < -DROP {
        labels[..start].iter_mut().for_each(|label| label.code = UNKNOWN);
        sum -= before + DROP;
    }
    sum
}

/// Where an adapter starts to explain the read better than the control does, or else the end.
fn adapter_start(labels: &[Label], gain: impl Fn(usize, u8) -> f32) -> usize {
    let is_adapter = |start: usize, adapter: &[u8]| {
        let pairs = (start..labels.len()).zip(adapter);
        let lead =
            |(cycle, &letter): (usize, &u8)| gain(cycle, dna::code(letter)) - gain(cycle, labels[cycle].code);
        pairs.clone().all(|(cycle, &letter)| gain(cycle, dna::code(letter)) > -1.0)
            && pairs.map(lead).sum::<f32>() > 5.0
    };
    let mut starts = labels.len().saturating_sub(2 * ADAPTERS[0].len())..labels.len();
    starts.find(|&start| ADAPTERS.iter().any(|adapter| is_adapter(start, adapter))).unwrap_or(labels.len())
}

#[cfg(test)]
mod tests {
    use intensity_io::phix;

    use super::*;
    use crate::control::codes_of;

    fn labelled(letters: &[u8]) -> Option<Vec<u8>> {
        let (control, read) = (Control::phix().unwrap(), codes_of(letters));
        let mut placer = Placer::new(&control);
        let labels = placer.place(&read, |cycle, code| f32::from(read[cycle] == code))?;
        Some(labels.iter().map(|label| dna::letter(label.code)).collect())
    }

    #[test]
    fn errors_keep_their_labels_on_either_strand_and_across_the_origin() {
        let genome = phix::sequence();
        let mut truth = [&genome[5360..], &genome[..30]].concat();
        for _ in 0..2 {
            let mut read = truth.clone();
            [0, 20, 55].into_iter().for_each(|cycle| read[cycle] = dna::complement(read[cycle]));
            assert_eq!(labelled(&read).unwrap(), truth);
            dna::reverse_complement(&mut truth);
        }
    }

    #[test]
    fn adapter_takes_no_labels() {
        let insert = &phix::sequence()[1000..1050];
        for length in [4, 13, 30] {
            let read = [insert, &b"AGATCGGAAGAGCACACGTCTGAACTCCAG"[..length]].concat();
            assert_eq!(labelled(&read).unwrap(), insert, "{length}");
        }
    }

    #[test]
    fn a_read_that_could_match_by_chance_is_not_placed() {
        assert_eq!(labelled(&phix::sequence()[1000..1011]), None);
        assert_eq!(labelled(&b"ACGGTCATTGCA".repeat(5)), None);
    }
}
