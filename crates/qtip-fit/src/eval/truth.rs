//! The true origins of simulated reads.

use std::path::Path;

use anyhow::{Context, Result};
use ngs_core::{
    align::{Header, ReadOptions, Reader, Record, flags},
    io::{Input, Lines},
    table, text,
};
use qtip_sim::{end_of, origin::Origin};
use rustc_hash::FxHashMap;

/// A contig that the alignments' header lacks: no alignment of a read from it can be right.
const ELSEWHERE: usize = usize::MAX;

/// Origins by name and end, with contigs numbered as in the header of the alignments.
pub struct Truth {
    name: String,
    origins: FxHashMap<Box<[u8]>, [Option<Origin>; 2]>,
}

impl Truth {
    /// Reads a simulator's alignments, or a table.
    pub fn read(path: &Path, header: &Header, options: &ReadOptions) -> Result<Self> {
        let input = Input::open_path(path)?.spooled()?;
        let mut truth = Self { name: input.name().to_owned(), origins: FxHashMap::default() };
        let mut plain = input.reopen(0)?.decompressed()?;
        if [&b"@HD\t"[..], b"@SQ\t", b"@PG\t", b"BAM\x01", b"CRAM"].contains(&plain.peek(4)?) {
            truth.read_alignments(Reader::new(input, options)?, header)?;
        } else {
            truth.read_table(Lines::new(table::text_input(input)?).without_final_newline(), header)?;
        }
        Ok(truth)
    }

    /// The origin of a record's read.
    pub fn origin(&self, record: Record<'_>) -> Result<Origin> {
        let origin = self.origins.get(without_suffix(record.name())).and_then(|ends| ends[end_of(record)]);
        origin.with_context(|| {
            format!("{}: has no origin for read '{}'", self.name, text::excerpt(record.name()))
        })
    }

    fn insert(&mut self, name: &[u8], end: usize, origin: Origin) {
        self.origins.entry(without_suffix(name).into()).or_default()[end] = Some(origin);
    }

    fn read_alignments(&mut self, reader: Reader, header: &Header) -> Result<()> {
        let contigs = reader.header().contigs().iter();
        let contigs: Vec<_> = contigs.map(|contig| header.find_contig(contig.name.as_bytes())).collect();
        for batch in reader {
            for record in batch?.iter().filter(|record| record.is_primary()) {
                let contig = record.contig().filter(|_| record.is_mapped()).and_then(|index| contigs[index]);
                let start = record.position().unwrap_or(0) as i64 - record.cigar().clips().0 as i64;
                let origin = Origin {
                    contig: contig.unwrap_or(ELSEWHERE),
                    start,
                    reverse: record.has(flags::REVERSE),
                };
                self.insert(record.name(), end_of(record), origin);
            }
        }
        Ok(())
    }

    fn read_table(&mut self, mut lines: Lines, header: &Header) -> Result<()> {
        let mut may_be_titles = true;
        while lines.advance()? {
            let fields = lines.line().split(|byte| b"\t ,;".contains(byte)).filter(|field| !field.is_empty());
            let fields: Vec<&[u8]> = fields.take(5).collect();
            if fields.first().is_none_or(|first| first.starts_with(b"#")) {
                continue;
            }
            match parse_row(&fields, header) {
                Some((end, origin)) => self.insert(fields[0], end, origin),
                None if may_be_titles => {}
                None => {
                    return Err(
                        lines.error("expected name, mate (0, 1 or 2), contig, position and strand (+ or -)")
                    );
                }
            }
            may_be_titles = false;
        }
        Ok(())
    }
}

fn parse_row(fields: &[&[u8]], header: &Header) -> Option<(usize, Origin)> {
    let &[_, mate @ (b"0" | b"1" | b"2"), contig, position, strand @ (b"+" | b"-")] = fields else {
        return None;
    };
    let (contig, start) = (header.find_contig(contig).unwrap_or(ELSEWHERE), text::integer::<i32>(position)?);
    Some((usize::from(mate == b"2"), Origin { contig, start: i64::from(start) - 1, reverse: strand == b"-" }))
}

fn without_suffix(name: &[u8]) -> &[u8] {
    name.strip_suffix(b"/1").or(name.strip_suffix(b"/2")).unwrap_or(name)
}
