//! Using a BAI, CSI or CRAI index to skip ahead. Reading only ever moves forward, so no record
//! comes twice however the targets lie.

use std::{
    io::BufRead,
    ops::Range,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};
use noodles::{
    bam::bai,
    core::Position,
    csi::{self, BinningIndex},
};

use crate::{align::Record, cli::catch_library_panic, io::Input, note, region::Targets};

/// An index resolves no finer than this, so nearer targets share a stop.
const NEAR: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Bam,
    Cram,
}

/// The places still to visit, the next one last.
pub(super) struct Stops(Vec<Stop>);

struct Stop {
    contig: usize,
    span: Range<usize>,
    /// No record that overlaps the span lies before this offset.
    offset: u64,
}

impl Stops {
    /// None if the file has no index that can be trusted.
    pub(super) fn plan(file: &Input, kind: Kind, targets: &Targets) -> Result<Option<Self>> {
        let Some(path) = file.path().and_then(|path| find_index(path, kind)) else { return Ok(None) };
        let mut stops: Vec<Stop> = Vec::new();
        for (contig, span) in targets.iter() {
            match stops.last_mut() {
                Some(last) if last.contig == contig && span.start < last.span.end + NEAR => {
                    last.span.end = span.end
                }
                _ => stops.push(Stop { contig, span, offset: 0 }),
            }
        }
        let located = catch_library_panic(|| match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("crai") => Ok(locate_in_slices(stops, read_slices(&path)?)),
            Some("csi") => locate_in_bins(stops, &csi::fs::read(&path)?),
            _ => locate_in_bins(stops, &bai::fs::read(&path)?),
        });
        let mut stops = located.with_context(|| format!("{}: cannot read the index", path.display()))?;
        stops.reverse();
        Ok(Some(Self(stops)))
    }

    pub(super) fn next_offset(&self) -> Option<u64> {
        self.0.last().map(|stop| stop.offset)
    }

    /// Drops the stops that lie wholly before `record`.
    pub(super) fn pass(&mut self, record: Record<'_>) {
        let reached = (record.contig().unwrap_or(usize::MAX), record.position().unwrap_or(0));
        while self.0.pop_if(|stop| (stop.contig, stop.span.end) <= reached).is_some() {}
    }
}

fn find_index(path: &Path, kind: Kind) -> Option<PathBuf> {
    let suffixes: &[&str] = if kind == Kind::Cram { &["crai"] } else { &["csi", "bai"] };
    let names =
        suffixes.iter().flat_map(|suffix| [path.with_added_extension(suffix), path.with_extension(suffix)]);
    let modified = |path: &Path| path.metadata().and_then(|file| file.modified()).ok();
    let (written, index) = names.filter_map(|name| Some((modified(&name)?, name))).max()?;
    // Copying a folder may write the index a moment before the data.
    if written + std::time::Duration::from_millis(100) < modified(path)? {
        note!("{} is older than its file, so all of that is read", index.display());
        return None;
    }
    Some(index)
}

fn locate_in_bins(stops: Vec<Stop>, index: &impl BinningIndex) -> Result<Vec<Stop>> {
    let contigs = index.reference_sequences().count();
    let reach = (1_usize << (index.min_shift() + 3 * index.depth())) - 1;
    let mut located = Vec::new();
    for stop in stops.into_iter().filter(|stop| stop.contig < contigs && stop.span.start < reach) {
        let (first, last) =
            (Position::try_from(stop.span.start + 1)?, Position::try_from(stop.span.end.min(reach))?);
        let chunks = index.query(stop.contig, (first..=last).into())?;
        located.extend(
            chunks.iter().map(|chunk| chunk.start().into()).min().map(|offset| Stop { offset, ..stop }),
        );
    }
    Ok(located)
}

/// The contig, container offset and end of each placed slice that a CRAI lists.
fn read_slices(path: &Path) -> Result<Vec<(usize, u64, usize)>> {
    let mut slices = Vec::new();
    for (line, number) in Input::open_path(path)?.decompressed()?.lines().zip(1..) {
        let fields: Option<Vec<i64>> = line?.split_whitespace().map(|field| field.parse().ok()).collect();
        let Some(&[contig, start, span, offset, _, _]) = fields.as_deref() else {
            bail!("line {number} is not six numbers")
        };
        if contig >= 0 {
            slices.push((contig as usize, offset.try_into()?, start.saturating_add(span).try_into()?));
        }
    }
    Ok(slices)
}

fn locate_in_slices(stops: Vec<Stop>, mut slices: Vec<(usize, u64, usize)>) -> Vec<Stop> {
    slices.sort_unstable();
    let mut slices = slices.into_iter().peekable();
    let locate = |stop: Stop| {
        while slices.next_if(|&(contig, _, end)| (contig, end) < (stop.contig, stop.span.start)).is_some() {}
        slices.peek().filter(|slice| slice.0 == stop.contig).map(|&(_, offset, _)| Stop { offset, ..stop })
    };
    stops.into_iter().filter_map(locate).collect()
}
