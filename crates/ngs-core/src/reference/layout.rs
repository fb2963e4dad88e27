//! Where each contig's bases lie in a FASTA file.

use std::{io::Write, ops::Range};

use anyhow::{Result, bail, ensure};
use memchr::{memchr, memchr2, memrchr};

use super::Contig;

/// Lines of `line_bases` bases, `line_bytes` apart, from `start`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Layout {
    start: usize,
    line_bases: usize,
    line_bytes: usize,
}

type Entries = Vec<(Contig, Layout)>;

impl Layout {
    #[inline]
    pub(super) fn offset_of(&self, position: usize) -> usize {
        self.start + position / self.line_bases * self.line_bytes + position % self.line_bases
    }

    pub(super) fn copy(&self, text: &[u8], range: Range<usize>, letters: &mut Vec<u8>) {
        let (mut offset, mut wanted) = (self.offset_of(range.start), range.len());
        let mut on_line = self.line_bases - range.start % self.line_bases;
        letters.reserve(wanted);
        while wanted > 0 {
            let taken = on_line.min(wanted);
            letters.extend_from_slice(&text[offset..offset + taken]);
            offset += taken + self.line_bytes - self.line_bases;
            (wanted, on_line) = (wanted - taken, self.line_bases);
        }
    }
}

/// Calls `visit` with each sequence's name and the place of its lines, until it returns false.
fn for_each_record(text: &[u8], mut visit: impl FnMut(String, Range<usize>) -> Result<bool>) -> Result<bool> {
    let content = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).trim_ascii_start();
    ensure!(!content.is_empty(), "is empty, where FASTA was expected");
    ensure!(content[0] == b'>', "is not FASTA: it does not start with '>'");
    let mut at = text.len() - content.len();
    while at < text.len() {
        let Some(title_bytes) = memchr2(b'\n', b'\r', &text[at..]) else {
            bail!("cut off inside the last sequence's title")
        };
        let Some(name) = title_name(&text[at..at + title_bytes]) else {
            bail!("the sequence at byte {at} has no name")
        };
        let start = at + title_bytes + if text[at + title_bytes..].starts_with(b"\r\n") { 2 } else { 1 };
        at = memchr(b'>', &text[start..]).map_or(text.len(), |length| start + length);
        if !visit(name, start..at)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn title_name(title: &[u8]) -> Option<String> {
    let word = title.strip_prefix(b">")?.split(u8::is_ascii_whitespace).find(|word| !word.is_empty())?;
    Some(String::from_utf8_lossy(word).into_owned())
}

/// The layout of every contig, or none if some contig's lines are uneven.
pub(super) fn scan(text: &[u8]) -> Result<Option<Entries>> {
    let mut entries = Vec::new();
    let is_even = for_each_record(text, |name, lines| {
        let found = even_lines(text[lines.clone()].trim_ascii_end(), lines.start);
        entries.extend(found.map(|(length, layout)| (Contig { name, length }, layout)));
        Ok(found.is_some())
    })?;
    Ok(is_even.then_some(entries))
}

fn even_lines(lines: &[u8], start: usize) -> Option<(usize, Layout)> {
    let line_bytes = memchr(b'\n', lines).unwrap_or(lines.len()) + 1;
    let line_bases = lines[..line_bytes - 1].trim_ascii_end().len();
    if line_bases == 0 {
        return lines.is_empty().then_some((0, Layout { start, line_bases: 1, line_bytes: 1 }));
    }
    let layout = Layout { start, line_bases, line_bytes };
    let (whole_lines, rest) = (lines.len() / line_bytes, lines.len() % line_bytes);
    let ends_line = |line: &[u8]| line[line_bases..].iter().all(|&byte| byte <= b' ');
    // If every line has its blanks at the end and there are no others, all the rest are bases.
    let is_even = rest <= line_bases
        && lines.chunks_exact(line_bytes).all(ends_line)
        && count_blanks(lines) == whole_lines * (line_bytes - line_bases);
    is_even.then_some((whole_lines * line_bases + rest, layout))
}

fn count_blanks(bytes: &[u8]) -> usize {
    // Counting in bytes lets the loop use the widest vectors.
    let in_chunk = |chunk: &[u8]| chunk.iter().map(|&byte| u8::from(byte <= b' ')).fold(0, u8::wrapping_add);
    bytes.chunks(192).map(|chunk| usize::from(in_chunk(chunk))).sum()
}

/// Writes the bases alone to `bare`, and returns their layout there.
pub(super) fn unpack(text: &[u8], bare: &mut impl Write) -> Result<Entries> {
    let (mut entries, mut start) = (Vec::new(), 0);
    for_each_record(text, |name, lines| {
        let mut length = 0;
        for word in text[lines].split(|&byte| byte <= b' ') {
            bare.write_all(word)?;
            length += word.len();
        }
        let line_bases = length.max(1);
        entries.push((Contig { name, length }, Layout { start, line_bases, line_bytes: line_bases }));
        start += length;
        Ok(true)
    })?;
    Ok(entries)
}

/// The layouts that a `.fai` gives, if its titles, line ends and lengths account for the whole file.
pub(super) fn from_index(text: &[u8], index: &str) -> Option<Entries> {
    let (mut entries, mut covered) = (Vec::new(), 0);
    for row in index.lines() {
        let mut fields = row.split('\t');
        let name = fields.next()?;
        let mut number = || fields.next()?.parse::<usize>().ok().filter(|n| (1..=text.len()).contains(n));
        let length = number()?;
        let layout = Layout { start: number()?, line_bases: number()?, line_bytes: number()? };
        (length / layout.line_bases).checked_mul(layout.line_bytes)?;
        let end = layout.offset_of(length - 1) + 1;
        let title = text.get(covered..layout.start)?.strip_suffix(b"\n")?.trim_ascii_start();
        let is_blank = |offset: usize| text.get(offset).is_none_or(u8::is_ascii_whitespace);
        let fits = layout.line_bytes > layout.line_bases
            && memrchr(b'\n', title).is_none()
            && title_name(title)? == name
            && is_blank(layout.start + layout.line_bases.min(length))
            && !is_blank(end - 1)
            && is_blank(end);
        if !fits {
            return None;
        }
        covered = end;
        entries.push((Contig { name: name.to_owned(), length }, layout));
    }
    let is_whole = !entries.is_empty() && text[covered..].trim_ascii_start().is_empty();
    is_whole.then_some(entries)
}
