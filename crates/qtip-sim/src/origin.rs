//! What a tandem read's name says: where it came from, and what its input was like.
//!
//! ```text
//! qtip1_SERIAL_KIND_WEIGHT_ORIGIN_ORIGIN_REFERENCE_ALIGNER_TAGS        an origin is 12f3456, 0r-2 or x
//! ```
//!
//! The name is all that every aligner passes on. This one has no space, slash or dot, is the same for both
//! ends of a pair, and is under 200 bytes.

use std::io::Write;

use ngs_core::align::{Record, Tag, flags};

use crate::{aligner::Aligner, placement::Kind};

const PREFIX: &str = "qtip1";
/// The most tags that a name lists.
pub const MOST_TAGS: usize = 32;
/// An alignment this far from its read's origin, or further, is wrong.
pub const WIGGLE: u64 = 30;

/// Where a read came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// The contig's number.
    pub contig: usize,
    /// The position of the read's leftmost base, from 0.
    pub start: i64,
    /// Whether it was read from the reverse strand.
    pub reverse: bool,
}

impl Origin {
    /// Whether `record`, which is aligned to `contig`, found this origin once its clips are undone.
    pub fn is_found_by(&self, record: Record<'_>, contig: usize) -> bool {
        let start = record.position().unwrap_or(0) as i64 - record.cigar().clips().0 as i64;
        contig == self.contig
            && record.has(flags::REVERSE) == self.reverse
            && start.abs_diff(self.start) < WIGGLE
    }

    fn parse(text: &str) -> Option<Option<Self>> {
        if text == "x" {
            return Some(None);
        }
        let (contig, start) = text.split_once(['f', 'r'])?;
        Some(Some(Self {
            contig: contig.parse().ok()?,
            start: start.parse().ok()?,
            reverse: text.contains('r'),
        }))
    }
}

/// What training must know of the input, which it never sees. Every tandem read of a run has the same.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provenance {
    /// Identifies the reference.
    pub reference: u64,
    /// The input's aligner.
    pub aligner: Aligner,
    /// The usable tags that the input has.
    pub tags: Vec<Tag>,
}

impl Provenance {
    /// The end of a name.
    pub fn to_text(&self) -> String {
        format!(
            "{:x}_{}_{}",
            self.reference,
            self.aligner.0,
            String::from_utf8_lossy(self.tags.as_flattened())
        )
    }

    /// Reads [`Name::provenance`].
    pub fn parse(text: &str) -> Option<Self> {
        let mut fields = text.split('_');
        Some(Self {
            reference: u64::from_str_radix(fields.next()?, 16).ok()?,
            aligner: Aligner(fields.next()?.to_owned()),
            tags: fields.next()?.as_bytes().as_chunks().0.to_vec(),
        })
    }
}

/// The name of a tandem read or pair.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Name<'a> {
    /// Unique in a run.
    pub serial: u32,
    /// The kind of its template.
    pub kind: Kind,
    /// The inverse of the rate at which such reads were made, to three decimals.
    pub weight: f32,
    /// The origin of each end; none for an end that is from nowhere in the reference.
    pub origins: [Option<Origin>; 2],
    /// A [`Provenance`] as text.
    pub provenance: &'a str,
}

impl<'a> Name<'a> {
    /// Appends the name.
    pub fn write(&self, text: &mut Vec<u8>) {
        let thousandths = ((self.weight * 1000.0).round() as u32).max(1);
        // Writing to memory cannot fail.
        let _ = write!(text, "{PREFIX}_{}_{}_{thousandths}_", self.serial, self.kind as u8);
        for origin in self.origins {
            let _ = match origin {
                Some(Origin { contig, start, reverse }) => {
                    write!(text, "{contig}{}{start}_", if reverse { 'r' } else { 'f' })
                }
                None => write!(text, "x_"),
            };
        }
        text.extend(self.provenance.as_bytes());
    }

    /// Reads a name as an aligner returns it, with or without `/1` or `/2`.
    pub fn parse(name: &'a [u8]) -> Option<Self> {
        let name = std::str::from_utf8(name).ok()?.split(['/', ' ']).next()?;
        let mut fields = name.strip_prefix(PREFIX)?.strip_prefix('_')?.splitn(6, '_');
        Some(Self {
            serial: fields.next()?.parse().ok()?,
            kind: *Kind::ALL.get(fields.next()?.parse::<usize>().ok()?)?,
            weight: fields.next()?.parse::<u32>().ok().filter(|&weight| weight > 0)? as f32 / 1000.0,
            origins: [Origin::parse(fields.next()?)?, Origin::parse(fields.next()?)?],
            provenance: fields.next()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_name_fits_and_reads_back() {
        let provenance = Provenance {
            reference: u64::MAX,
            aligner: Aligner("a".repeat(24)),
            tags: vec![*b"AS"; MOST_TAGS],
        };
        let origins = [Some(Origin { contig: 9_999_999, start: -2_000_000_000, reverse: true }), None];
        let name = Name {
            serial: u32::MAX,
            kind: Kind::OneEnd,
            weight: 0.25,
            origins,
            provenance: &provenance.to_text(),
        };
        let mut text = Vec::new();
        name.write(&mut text);
        assert!(text.len() < 180);
        assert_eq!(Name::parse(&text), Some(name));
        assert_eq!(Name::parse(&[&text, &b"/2"[..]].concat()), Some(name));
        assert_eq!(Provenance::parse(name.provenance), Some(provenance.clone()));
        assert_eq!(Name::parse(b"SRR1.1"), None);
    }
}
