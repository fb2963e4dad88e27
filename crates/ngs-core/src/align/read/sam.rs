//! SAM: cutting text into runs of whole lines for the workers to parse.

use std::{
    io::{BufRead, Read},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};

use super::{ReadOptions, Source, WantedTags};
use crate::{
    align::{Batch, Header, sam_text::Parser},
    io::{Input, LONGEST_LINE, Lines, cut_off},
    pipeline::Backlog,
    text,
};

pub(super) struct Sam {
    body: Body,
    header: Arc<Header>,
    wanted: WantedTags,
    parsed: Backlog<Result<Batch>>,
}

struct Body {
    lines: Lines,
    lines_read: usize,
    run_bytes: u64,
    finished: bool,
}

impl Sam {
    pub(super) fn open(input: Input, options: &ReadOptions) -> Result<(Arc<Header>, Self)> {
        let (name, mut lines) = (input.name().to_owned(), Lines::new(input));
        let head = lines.input_mut().peek(4)?;
        ensure!(!head.is_empty(), "{name}: is empty, where SAM, BAM or CRAM was expected");
        let is_fastq = head[0] == b'@' && head.get(3).is_some_and(|byte| !byte.is_ascii_whitespace());
        ensure!(!is_fastq, "{name}: is not SAM, BAM or CRAM; reads in FASTQ must be aligned first");
        let mut header = String::new();
        while lines.input_mut().fill_buf().with_context(|| name.clone())?.starts_with(b"@") {
            lines.advance()?;
            header.extend([&*String::from_utf8_lossy(lines.line()), "\n"]);
        }
        let header = Arc::new(options.contigs.parse(&header).with_context(|| name.clone())?);
        let run_bytes = if options.is_crowded() { 1 << 16 } else { 1 << 18 };
        let body = Body { lines_read: lines.number() as usize, lines, run_bytes, finished: false };
        let parsed = Backlog::new(&options.workers);
        Ok((Arc::clone(&header), Self { body, header, wanted: options.wanted, parsed }))
    }
}

impl Body {
    /// Whole lines, and the number of the first.
    fn read_run(&mut self) -> Result<(Vec<u8>, usize)> {
        let (input, mut run) = (self.lines.input_mut(), Vec::with_capacity(self.run_bytes as usize + 4096));
        input.take(self.run_bytes).read_to_end(&mut run)?;
        let rest = input.take(LONGEST_LINE).read_until(b'\n', &mut run)?;
        let first = self.lines_read + 1;
        self.lines_read += memchr::memchr_iter(b'\n', &run).count();
        self.finished = rest == 0;
        if run.last().is_some_and(|&last| last != b'\n') {
            let line = self.lines_read + 1;
            ensure!(rest as u64 != LONGEST_LINE, "line {line}: longer than the limit of 256 MB");
            ensure!(line > 1 || run.contains(&b'\t'), "is not SAM, BAM or CRAM");
            bail!(cut_off(format_args!("inside line {line}, which has no line end")));
        }
        Ok((run, first))
    }
}

impl Source for Sam {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let next_task = || {
            if self.body.finished {
                return None;
            }
            let (run, header, wanted) = (self.body.read_run(), Arc::clone(&self.header), self.wanted);
            self.body.finished |= run.is_err();
            Some(move || run.and_then(|(run, first)| parse_run(&run, first, &header, wanted)))
        };
        self.parsed.pull(next_task).transpose()
    }
}

fn parse_run(run: &[u8], first_line: usize, header: &Header, wanted: WantedTags) -> Result<Batch> {
    let (mut parser, mut batch) = (Parser::new(wanted), Batch::with_capacity(run.len()));
    for (line, number) in text::split(run, b'\n').zip(first_line..) {
        let line = line.strip_suffix(b"\r").unwrap_or(line);
        if !line.is_empty() {
            parser.parse(line, header, &mut batch).with_context(|| format!("line {number}"))?;
        }
    }
    Ok(batch)
}
