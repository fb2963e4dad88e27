//! Which aligner wrote a file, and which of its tags can be features.

use std::fmt;

use anyhow::{Result, ensure};
use ngs_core::align::{Header, HeaderLine, Tag, TagValue};
use serde::{Deserialize, Serialize};

/// Where `qtip-fit` keeps the aligner's MAPQ. The name is Qtip's.
pub const ORIGINAL_MAPQ: Tag = *b"Zm";
/// bwa's list of other places; the feature is their number.
pub const OTHER_PLACES: Tag = *b"XA";
/// The figures that `bowtie2 --mapq-extra` writes for Qtip.
pub const EXTRA_FIGURES: Tag = *b"ZT";

/// Numbers that tools after the aligner write, change or drop: `samtools fixmate` puts the mate's quality
/// sum where minimap2 had a score, and `NM` may be dropped or worked out anew.
const NOT_THE_ALIGNERS: [Tag; 4] = [ORIGINAL_MAPQ, *b"MQ", *b"ms", *b"NM"];

/// The aligner's MAPQ, if this is the tag that keeps it.
#[inline]
pub fn original_mapq(tag: Tag, value: TagValue<'_>) -> Option<u8> {
    (tag == ORIGINAL_MAPQ).then(|| value.integer()?.try_into().ok())?
}

/// Whether a tag can be a feature.
pub fn is_usable(tag: Tag, value: TagValue<'_>) -> bool {
    let is_list = value.text().is_some() && [OTHER_PLACES, EXTRA_FIGURES].contains(&tag);
    (is_list || value.number().is_some())
        && tag.iter().all(u8::is_ascii_alphanumeric)
        && !NOT_THE_ALIGNERS.contains(&tag)
}

/// The starts of the names of aligners. `bwa` covers bwa-mem2, whose output is the same.
const ALIGNERS: [&str; 14] = [
    "bwa",
    "bowtie2",
    "bowtie",
    "minimap2",
    "snap",
    "strobealign",
    "hisat2",
    "star",
    "novoalign",
    "dragmap",
    "bbmap",
    "ngm",
    "subread",
    "gsnap",
];
/// Parts of the names of programs that are known not to align.
const UTILITIES: [&str; 14] = [
    "samtools",
    "sambamba",
    "samblaster",
    "picard",
    "gatk",
    "markdup",
    "bam",
    "cram",
    "scramble",
    "fgbio",
    "elprep",
    "qtip",
    "ibis",
    "pool-merge",
];
const LONGEST_NAME: usize = 24;

/// An aligner and, where it changes the meaning of its scores, its mode. Empty if the header does not say.
/// It has only letters, digits and hyphens, so that it can travel in a read's name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Aligner(pub String);

impl Aligner {
    /// Goes by the last `@PG` line of a known aligner, or else the first of an unknown program.
    pub fn of(header: &Header) -> Self {
        let name =
            |line: HeaderLine<'_>| line.get("PN").or(line.get("ID")).unwrap_or_default().to_lowercase();
        let known = header.lines("@PG").filter_map(|line| {
            let aligner = ALIGNERS.into_iter().find(|aligner| name(line).starts_with(aligner))?;
            Some(
                [aligner]
                    .into_iter()
                    .chain(mode(aligner, line.get("CL").unwrap_or_default()))
                    .collect::<Vec<_>>()
                    .join("-"),
            )
        });
        let unknown =
            || header.lines("@PG").map(name).find(|name| !UTILITIES.iter().any(|part| name.contains(part)));
        let found = known.last().or_else(unknown).unwrap_or_default();
        Self(found.chars().filter(|&c| c.is_ascii_alphanumeric() || c == '-').take(LONGEST_NAME).collect())
    }

    /// How many times the usual number of tandem reads it gets. SNAP is wrong about one in 20,000 of the
    /// reads that it is sure of, too seldom to learn from the usual number, and is fast enough for more.
    pub(crate) fn appetite(&self) -> f64 {
        if self.0 == "snap" { 3.0 } else { 1.0 }
    }

    /// Fails if `self`, which aligned the file `source`, is known not to be `expected`, which did `what`.
    pub fn check(&self, source: &str, expected: &Self, what: &str) -> Result<()> {
        // A header without its command line gives the aligner but not the mode.
        let lacks_mode = |short: &Self, long: &Self| {
            ALIGNERS.contains(&short.0.as_str()) && long.0.split('-').next() == Some(&short.0)
        };
        let is_unknown = self.0.is_empty() || expected.0.is_empty();
        ensure!(
            is_unknown || self == expected || lacks_mode(self, expected) || lacks_mode(expected, self),
            "{source}: was aligned by {self}, but {what} {expected}; use the same aligner for both"
        );
        Ok(())
    }
}

impl fmt::Display for Aligner {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.0.is_empty() { "an unnamed aligner" } else { &self.0 })
    }
}

fn mode<'a>(aligner: &str, command: &'a str) -> Option<&'a str> {
    let mut words = command.split([' ', '"']).filter(|word| !word.is_empty());
    match aligner {
        _ if command.is_empty() => None,
        "bwa" => words.find_map(|word| match word {
            "mem" | "bwasw" => Some(word),
            "samse" | "sampe" => Some("aln"),
            _ => None,
        }),
        "bowtie2" if words.any(|word| word.starts_with("--") && word.ends_with("local")) => Some("local"),
        "bowtie2" => Some("end-to-end"),
        "minimap2" => {
            let option = words.find_map(|word| word.strip_prefix("-x").or(word.strip_prefix("-ax")))?;
            if option.is_empty() { words.next() } else { Some(option) }
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(text: &str) -> Aligner {
        Aligner::of(&Header::parse(text).unwrap())
    }

    #[test]
    fn the_aligner_is_found_among_other_programs() {
        for (text, expected) in [
            ("@PG\tID:ibis-call\n@PG\tID:b\tPN:bwa-mem2\tCL:bwa-mem2 mem r -\n@PG\tID:samtools", "bwa-mem"),
            ("@PG\tID:bowtie2\tCL:\"bowtie2-align-s --very-fast-local -x r\"", "bowtie2-local"),
            ("@PG\tID:bowtie2\tCL:\"bowtie2-align-s -x local\"", "bowtie2-end-to-end"),
            ("@PG\tID:minimap2\tCL:minimap2 -t2 -ax sr r.fa -", "minimap2-sr"),
            ("@PG\tID:samtools\n@PG\tID:My_Mapper 2", "mymapper2"),
            ("@PG\tID:MarkDuplicates", ""),
        ] {
            assert_eq!(of(text).0, expected);
        }
    }

    #[test]
    fn only_a_known_difference_is_refused() {
        let agree = |a: &str, b: &str| Aligner(a.into()).check("in", &Aligner(b.into()), "").is_ok();
        assert!(agree("bwa-mem", "bwa") && agree("", "snap") && agree("snap", "snap"));
        assert!(!agree("bwa-mem", "bwa-aln") && !agree("bowtie", "bowtie2-local") && !agree("snap", "x"));
    }
}
