//! BED files, as tools write them and as people type or save them.

use std::{io::BufRead, ops::Range};

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;

use crate::{
    io::Input,
    note,
    reference::{Contig, example_names},
    table::text_input,
    text,
};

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
    use crate::region::{Targets, tests::contigs};

    fn bed(text: &'static str) -> Result<Vec<(usize, Range<usize>)>> {
        let mut spans = Vec::new();
        let input = Input::from_reader("x.bed", text.as_bytes());
        for_each_bed_row(input, &contigs(), |row| spans.push((row.contig, row.span)))?;
        Ok(Targets::from_iter(spans).iter().collect())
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
}
