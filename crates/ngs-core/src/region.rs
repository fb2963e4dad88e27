//! Parts of a genome: regions typed on a command line, and BED files. Positions count from 0.

use std::{io::BufRead, ops::Range, path::Path};

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use crate::{
    cli::usage_error,
    io::Input,
    note,
    reference::{Contig, example_names},
    table::text_input,
    text,
};

/// A set of positions, as sorted and disjoint spans for each contig of a header or a reference.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Targets(Vec<Vec<Range<usize>>>);

/// One row of a BED file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct BedRow {
    /// The contig's index.
    pub contig: usize,
    /// The positions, cut to the contig.
    pub span: Range<usize>,
    /// The columns after the third: name, score, strand and so on.
    pub rest: Vec<String>,
}

impl Targets {
    /// Parses `chr`, `chr:first` or `chr:first-last`, which count from 1 as in samtools. A contig's
    /// name may hold colons, and `{chr}:first-last` is unambiguous.
    pub fn parse_region(region: &str, contigs: &[Contig]) -> Result<Self> {
        let find = |name: &str| {
            let bare = name.strip_prefix('{').and_then(|name| name.strip_suffix('}')).unwrap_or(name);
            contigs.iter().position(|contig| contig.name == bare)
        };
        let region = region.trim();
        if let Some(contig) = find(region) {
            return Ok(Self::from_iter([(contig, 0..contigs[contig].length)]));
        }
        let (name, range) = region.rsplit_once(':').unwrap_or((region, ""));
        let contig = find(name).with_context(|| {
            let known = example_names(contigs.iter().map(|contig| contig.name.as_str()));
            format!("region '{region}': no contig is named '{name}'; there are {known}")
        })?;
        let (length, range) = (contigs[contig].length, range.replace([',', '_', ' '], ""));
        let (first, last) = range.split_once('-').unwrap_or((&range, ""));
        let number =
            |digits: &str, default| if digits.is_empty() { Some(default) } else { digits.parse().ok() };
        match (number(first, 1), number(last, usize::MAX)) {
            (Some(first), Some(last)) if first <= last => {
                ensure!(first <= length, "region '{region}' starts past the {length} bases of its contig");
                Ok(Self::from_iter([(contig, first.max(1) - 1..last.min(length))]))
            }
            _ => Err(usage_error(format_args!("region '{region}' is not CONTIG:FIRST-LAST"))),
        }
    }

    /// The union of the rows of a BED file.
    pub fn read_bed(path: &Path, contigs: &[Contig]) -> Result<Self> {
        let mut spans = Vec::new();
        for_each_bed_row(Input::open_path(path)?, contigs, |row| spans.push((row.contig, row.span)))?;
        Ok(spans.into_iter().collect())
    }

    /// The spans of one contig.
    pub fn spans(&self, contig: usize) -> &[Range<usize>] {
        self.0.get(contig).map_or(&[], Vec::as_slice)
    }

    /// Every span, by contig and position.
    pub fn iter(&self) -> impl Iterator<Item = (usize, Range<usize>)> + '_ {
        self.0
            .iter()
            .enumerate()
            .flat_map(|(contig, spans)| spans.iter().map(move |span| (contig, span.clone())))
    }

    /// The spans of `contig` that share a position with `range`.
    #[inline]
    pub fn overlapping(&self, contig: usize, range: Range<usize>) -> impl Iterator<Item = &Range<usize>> {
        let spans = self.spans(contig);
        let first = spans.partition_point(|span| span.end <= range.start);
        spans[first..].iter().take_while(move |span| span.start < range.end)
    }

    /// Whether any position of `range` is in the set.
    #[inline]
    pub fn overlaps(&self, contig: usize, range: Range<usize>) -> bool {
        self.overlapping(contig, range).next().is_some()
    }

    /// Whether `position` is in the set.
    #[inline]
    pub fn contains(&self, contig: usize, position: usize) -> bool {
        self.overlaps(contig, position..position + 1)
    }

    /// The number of positions.
    pub fn bases(&self) -> usize {
        self.iter().map(|(_, span)| span.len()).sum()
    }

    /// The positions that are in both sets.
    pub fn intersection(&self, other: &Self) -> Self {
        let shared = self.iter().flat_map(|(contig, ours)| {
            let overlapping = other.overlapping(contig, ours.clone());
            overlapping.map(move |theirs| (contig, ours.start.max(theirs.start)..ours.end.min(theirs.end)))
        });
        shared.collect()
    }

    /// The set with every span widened by `bases` on both sides.
    pub fn padded(&self, bases: usize) -> Self {
        self.iter()
            .map(|(contig, span)| (contig, span.start.saturating_sub(bases)..span.end + bases))
            .collect()
    }
}

/// Spans may come in any order and overlap.
impl FromIterator<(usize, Range<usize>)> for Targets {
    fn from_iter<I: IntoIterator<Item = (usize, Range<usize>)>>(spans: I) -> Self {
        let mut by_contig: Vec<Vec<Range<usize>>> = Vec::new();
        for (contig, span) in spans.into_iter().filter(|(_, span)| !span.is_empty()) {
            by_contig.resize_with(by_contig.len().max(contig + 1), Vec::new);
            by_contig[contig].push(span);
        }
        for spans in &mut by_contig {
            spans.sort_unstable_by_key(|span| span.start);
            spans.dedup_by(|next, merged| {
                let touches = next.start <= merged.end;
                merged.end = if touches { merged.end.max(next.end) } else { merged.end };
                touches
            });
        }
        Self(by_contig)
    }
}

/// Visits the rows of a BED file in order, past any title, header, track line or comment. Rows on
/// other contigs are left out with a note; a file with only such rows is an error.
pub fn for_each_bed_row(input: Input, contigs: &[Contig], mut visit: impl FnMut(BedRow)) -> Result<()> {
    let name = input.name().to_owned();
    let indexes: FxHashMap<_, _> =
        contigs.iter().enumerate().map(|(index, c)| (c.name.as_str(), index)).collect();
    let (mut known, mut unknown, mut unknown_name, mut title) = (0, 0, String::new(), None);
    let mut number = 0;
    for chunk in text_input(input)?.split(b'\n') {
        let chunk = chunk.with_context(|| name.clone())?;
        for line in String::from_utf8_lossy(&chunk).trim_end_matches('\r').split('\r') {
            number += 1;
            let cells = split_row(line);
            let Some(&first) = cells.first().filter(|_| cells.iter().any(|cell| !cell.is_empty())) else {
                continue;
            };
            let contig = indexes.get(first).copied();
            let keyword = first.split(' ').next().unwrap_or_default();
            if first.starts_with(['#', '`']) || (contig.is_none() && ["track", "browser"].contains(&keyword))
            {
                continue;
            }
            let malformed = || {
                format!(
                    "{name}: line {number}: '{}' is not CONTIG, START, END",
                    text::excerpt(line.as_bytes())
                )
            };
            let Some(span) = parse_span(&cells) else {
                let is_header = cells.get(1).is_some_and(|cell| cell.to_lowercase().contains("start"));
                ensure!(is_header || (contig.is_none() && known + unknown == 0), malformed());
                title = title.or_else(|| (!is_header).then(malformed));
                continue;
            };
            ensure!(span.start <= span.end, "{name}: line {number}: the start is after the end");
            let Some(contig) = contig else {
                (unknown, unknown_name) = (unknown + 1, first.to_owned());
                continue;
            };
            known += 1;
            let length = contigs[contig].length;
            let rest = cells[3..].iter().map(|&cell| cell.to_owned()).collect();
            visit(BedRow { contig, span: span.start.min(length)..span.end.min(length), rest });
        }
    }
    match (known, unknown, title) {
        (0, 0, Some(malformed)) => bail!(malformed),
        (0, 1.., _) => {
            let expected = example_names(contigs.iter().map(|contig| contig.name.as_str()));
            bail!("{name}: has no contig in common with the data: it has '{unknown_name}', not {expected}")
        }
        (_, 1.., _) => note!("{name}: left out {unknown} rows on other contigs, such as '{unknown_name}'"),
        _ => {}
    }
    Ok(())
}

/// Splits at the first separator that yields a start and an end, or else at tabs.
fn split_row(line: &str) -> Vec<&str> {
    let split_at = |separator: char| -> Vec<&str> {
        let cells = line.split(separator).map(|cell| cell.trim().trim_matches('"'));
        cells.filter(|cell| separator != ' ' || !cell.is_empty()).collect()
    };
    let mut splits = ['\t', ';', ',', ' ', '|'].into_iter().map(split_at);
    splits.find(|cells| parse_span(cells).is_some()).unwrap_or_else(|| {
        line.split(['\t', ';', ',', ' ', '|'])
            .map(|cell| cell.trim_matches('"'))
            .filter(|c| !c.is_empty())
            .collect()
    })
}

fn parse_span(cells: &[&str]) -> Option<Range<usize>> {
    Some(parse_position(cells.get(1)?)?..parse_position(cells.get(2)?)?)
}

/// A whole number, also as R and spreadsheets spell it: `1e+05`, `100.0`, `100,000`.
fn parse_position(cell: &str) -> Option<usize> {
    cell.parse().ok().or_else(|| {
        let mut groups = cell.split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}']);
        let is_digits = |group: &str| group.bytes().all(|byte| byte.is_ascii_digit());
        if groups.next().is_some_and(is_digits) && groups.all(|group| group.len() == 3 && is_digits(group)) {
            return cell.replace(|c: char| !c.is_ascii_digit(), "").parse().ok();
        }
        let number: f64 = cell.replace(',', ".").parse().ok()?;
        (number >= 0.0 && number.fract() == 0.0).then_some(number as usize)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contigs() -> Vec<Contig> {
        ["chr1", "HLA-A*01:01"].map(|name| Contig { name: name.to_owned(), length: 200_000 }).into()
    }

    fn bed(text: &'static str) -> Result<Vec<(usize, Range<usize>)>> {
        let mut spans = Vec::new();
        let input = Input::from_reader("x.bed", text.as_bytes());
        for_each_bed_row(input, &contigs(), |row| spans.push((row.contig, row.span)))?;
        Ok(Targets::from_iter(spans).iter().collect())
    }

    #[test]
    fn regions_count_from_one_and_names_may_hold_colons() {
        for (region, expected) in [
            ("chr1:1,001-2,000", (0, 1000..2000)),
            ("chr1:5", (0, 4..200_000)),
            ("HLA-A*01:01", (1, 0..200_000)),
            ("HLA-A*01:01:3-999999", (1, 2..200_000)),
        ] {
            assert_eq!(Vec::from_iter(Targets::parse_region(region, &contigs()).unwrap().iter()), [expected]);
        }
        for region in ["chr2", "chr1:9-3", "chr1:x", "chr1:300000-300001"] {
            assert!(Targets::parse_region(region, &contigs()).is_err(), "{region}");
        }
    }

    #[test]
    fn saved_and_typed_forms_of_bed_read_alike() {
        for text in [
            "chr1\t10\t30\nchr1\t50\t100000\n",
            "\u{feff}track name=x\r\n# note\r\nchr1 50  1e+05 far\r\n\r\nchr1 20 30\r\nchr1 10 25",
            "My targets;;\nChrom;Start;End\n\"chr1\";10;30\n;;\nchr1;50;100.000\nchrUn;1;2\n",
            "chr1,10.0,30\rchr1,50,100000\r",
        ] {
            assert_eq!(bed(text).unwrap(), [(0, 10..30), (0, 50..100_000)], "{text:?}");
        }
    }

    #[test]
    fn broken_bed_is_refused() {
        for text in
            ["chr1\t10\n", "chr1\t1\t2\nchr\n", "chr1\t30\t10\n", "1\t10\t30\n", "chr1\t-5\t9\n", "words\n"]
        {
            assert!(bed(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn intersection_keeps_shared_positions() {
        let ours = Targets::from_iter([(0, 0..10), (0, 20..30), (1, 0..5)]);
        let theirs = Targets::from_iter([(0, 5..25)]);
        assert_eq!(Vec::from_iter(ours.intersection(&theirs).iter()), [(0, 5..10), (0, 20..25)]);
    }
}
