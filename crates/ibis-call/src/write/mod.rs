//! Called clusters as FASTQ or unaligned BAM, in the order of the input.

mod args;
mod bam;
mod fastq;
mod tables;

use std::{io::Write, ops::Range};

use anyhow::Result;
use intensity_io::tile::{Layout, ReadStructure, Role};
use ngs_core::{cli::CommonArgs, dna, pipeline::Workers, text};
use rustc_hash::{FxHashMap, FxHashSet};

use self::args::Format;
pub use self::args::WriteArgs;
use crate::call::{Called, Flags};

/// One cluster, ready to be written.
#[derive(Default)]
struct Cluster<'a> {
    name: Vec<u8>,
    /// Its name in the table that it came from.
    spot: Option<&'a str>,
    flags: Flags,
    /// Of all cycles.
    letters: Vec<u8>,
    qualities: &'a [u8],
    /// Empty unless an option needs them.
    chances: &'a [[f32; 4]],
    position: Option<[f32; 2]>,
    is_one_read: bool,
}

impl Cluster<'_> {
    /// Where a read's `cycles` lie in it. The one read of a flowgram is all of it, at any length.
    fn span(&self, cycles: &Range<usize>) -> Range<usize> {
        if self.is_one_read { 0..self.letters.len() } else { cycles.clone() }
    }
}

/// A read of any length that came with its name, as from a flowgram.
pub struct NamedRead {
    pub name: String,
    pub flags: Flags,
    pub codes: Vec<u8>,
    pub qualities: Vec<u8>,
}

trait Sink {
    fn write(&mut self, cluster: &Cluster) -> Result<()>;
    fn finish(self: Box<Self>) -> Result<()>;
}

/// Gathers the areas of each tile, and writes its clusters once it is whole.
pub struct Writer<'a> {
    args: &'a WriteArgs,
    sink: Box<dyn Sink>,
    waiting: Vec<Called>,
    pub dropped: u64,
}

impl<'a> Writer<'a> {
    pub fn new(args: &'a WriteArgs, common: &CommonArgs, structure: &ReadStructure) -> Result<Self> {
        Self::open(args, common, structure, Some("ILLUMINA"))
    }

    /// A writer for [`Self::add_named`]. An SFF file does not say whether it is 454's or Ion Torrent's.
    pub fn for_named_reads(args: &'a WriteArgs, common: &CommonArgs) -> Result<Self> {
        Self::open(args, common, &ReadStructure::single(1), None)
    }

    fn open(
        args: &'a WriteArgs,
        common: &CommonArgs,
        structure: &ReadStructure,
        platform: Option<&str>,
    ) -> Result<Self> {
        let workers = Workers::new(common.threads());
        let mut sink: Box<dyn Sink> = match (&args.codebook, args.format(common)) {
            (Some(book), _) => Box::new(tables::Spots::new(book, common, structure)?),
            (None, Format::Fastq) => Box::new(fastq::Writer::new(args, common, structure, &workers)?),
            (None, Format::Bam) => Box::new(bam::Writer::new(args, common, structure, platform, &workers)?),
        };
        if let Some(path) = &args.probabilities {
            sink = Box::new(tables::Probabilities::new(path, structure, sink)?);
        }
        Ok(Self { args, sink, waiting: Vec::new(), dropped: 0 })
    }

    pub fn add(&mut self, called: Called) -> Result<()> {
        let (tile, ends_tile) = (called.tile.clone(), called.ends_tile);
        self.waiting.push(called);
        if ends_tile { self.write_tile(&tile.layout) } else { Ok(()) }
    }

    pub fn add_named(&mut self, read: &NamedRead) -> Result<()> {
        if self.args.drops(read.flags) {
            self.dropped += 1;
            return Ok(());
        }
        let mut cluster = Cluster {
            flags: read.flags,
            qualities: &read.qualities,
            is_one_read: true,
            ..Cluster::default()
        };
        push_spot(&mut cluster.name, &read.name);
        cluster.letters.extend(read.codes.iter().map(|&code| dna::letter(code)));
        self.sink.write(&cluster)
    }

    pub fn finish(self) -> Result<()> {
        self.sink.finish()
    }

    fn write_tile(&mut self, layout: &Layout) -> Result<()> {
        let areas = std::mem::take(&mut self.waiting);
        let mut homes = vec![(0, 0); layout.clusters];
        for (area, called) in areas.iter().enumerate() {
            for (nth, &(cluster, _)) in called.clusters.iter().enumerate() {
                homes[cluster as usize] = (area, nth);
            }
        }
        let mut cluster = Cluster::default();
        write!(cluster.name, "{}:{}:{}", layout.run, layout.id.lane, layout.id.tile)?;
        let prefix = cluster.name.len();
        for (place, ((area, nth), coordinates)) in
            homes.into_iter().zip(distinct(layout.name_coordinates())).enumerate()
        {
            let ((codes, qualities), flags) = (areas[area].row(nth), areas[area].clusters[nth].1);
            if self.args.drops(flags) {
                self.dropped += 1;
                continue;
            }
            cluster.name.truncate(prefix);
            for coordinate in coordinates {
                cluster.name.push(b':');
                text::push_integer(&mut cluster.name, coordinate);
            }
            cluster.letters.clear();
            cluster.letters.extend(codes.iter().map(|&code| dna::letter(code)));
            cluster.chances = areas[area].chances(nth);
            cluster.position = layout.positions.as_ref().map(|positions| positions[place]);
            if self.args.iupac {
                cluster.letters = cluster.chances.iter().map(tables::iupac).collect();
            }
            (cluster.flags, cluster.qualities) = (flags, qualities);
            cluster.spot = layout.names.as_ref().map(|names| names[place].as_str());
            self.sink.write(&cluster)?;
        }
        Ok(())
    }
}

/// Names must differ, so a cluster whose x and y are taken gets the next free y.
fn distinct(coordinates: Vec<[i32; 2]>) -> impl Iterator<Item = [i64; 2]> {
    let mut taken = FxHashSet::with_capacity_and_hasher(coordinates.len(), Default::default());
    // Carrying on from the last move keeps a tile whose positions are all alike from taking for ever.
    let mut moves = FxHashMap::default();
    coordinates.into_iter().map(move |wanted| {
        let mut name = wanted.map(i64::from);
        while !taken.insert(name) {
            let moved = moves.entry(wanted).or_insert(0);
            *moved += 1;
            name[1] = i64::from(wanted[1]) + *moved;
        }
        name
    })
}

/// Appends the parts of `values` that the reads of `role` cover, with `separator` between them.
fn push_joined(into: &mut Vec<u8>, structure: &ReadStructure, role: Role, values: &[u8], separator: u8) {
    for (nth, read) in structure.reads(role).enumerate() {
        into.extend((nth > 0).then_some(separator));
        into.extend_from_slice(&values[read]);
    }
}

/// Appends a spot's name as one word of plain characters.
fn push_spot(into: &mut Vec<u8>, spot: &str) {
    into.extend(spot.bytes().map(|byte| if byte.is_ascii_graphic() { byte } else { b'_' }));
}
