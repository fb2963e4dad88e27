//! The copy number of every locus of a genome: computed, stored and looked up.

mod count;
mod level;
mod packed;
mod window;

use std::{borrow::Borrow, io::Write, ops::Range, path::Path};

use anyhow::{Context, Result, ensure};
use memmap2::{Mmap, MmapMut};
use ngs_core::{
    envelope::{self, Kind},
    io::{Input, Output},
    seed,
};
use serde::{Deserialize, Serialize};

pub use self::{
    level::{LONG, SHORT, UNIQUE},
    window::{Levels, Window},
};
use crate::genome::Genome;

const KIND: Kind = Kind { tag: b"repeats ", name: "repeat index", version: 1 };
const CHUNK_BASES: usize = 1 << 20;

/// An index file is an envelope with this as its one frame, then the track itself, so that it can be mapped.
#[derive(Serialize, Deserialize)]
struct Head {
    fingerprint: u64,
    bases: u64,
    checksum: u64,
}

/// One byte for each base of the primary assembly.
pub struct Repeats {
    fingerprint: u64,
    map: Mmap,
    track: Range<usize>,
}

impl Repeats {
    /// Counts the k-mers of a genome. One that is handed over is unmapped before the memory peaks.
    pub fn compute(held: impl Borrow<Genome>, threads: usize) -> Result<Self> {
        let genome = held.borrow();
        let name = genome.reference().name();
        ensure!(genome.bases() <= count::MAX_BASES, "{name}: is longer than the limit of 34 Gb");
        let mut track = MmapMut::map_anon(genome.bases().max(1)).context("no memory for the repeat index")?;
        // Only a hint: it spares the random writes their page-table walks.
        #[cfg(target_os = "linux")]
        let _ = track.advise(memmap2::Advice::HugePage);
        let mut packed = packed::Packed::new(genome.bases());
        let mut bases = Vec::new();
        for contig in 0..genome.contigs() {
            let (extent, mut run) = (genome.extent(contig), 0);
            for start in (0..extent.len()).step_by(CHUNK_BASES) {
                genome.fetch(contig, start as i64..extent.len().min(start + CHUNK_BASES) as i64, &mut bases);
                packed.store(extent.start + start, &bases);
                for (at, &base) in (extent.start + start..).zip(&bases) {
                    run = if base == b'N' { 0 } else { run + 1 };
                    if run >= SHORT {
                        track[at + 1 - SHORT] = UNIQUE;
                    }
                }
            }
        }
        let (fingerprint, length) = (genome.fingerprint(), genome.bases());
        drop(held);
        count::count(&packed, &mut track, threads);
        Ok(Self { fingerprint, map: track.make_read_only()?, track: 0..length })
    }

    /// Writes the index file.
    pub fn save(&self, output: Output) -> Result<()> {
        let head = Head {
            fingerprint: self.fingerprint,
            bases: self.track.len() as u64,
            checksum: seed::hash(0, self.track()),
        };
        let mut writer = envelope::Writer::new(output, KIND)?;
        writer.write_value(&head)?;
        let mut output = writer.finish()?;
        self.track().chunks(CHUNK_BASES).try_for_each(|chunk| output.write_all(chunk))?;
        output.finish()
    }

    /// Maps an index file, so that all the processes of a machine share one copy.
    pub fn load(path: &Path, genome: &Genome) -> Result<Self> {
        let input = Input::open_path(path)?.decompressed()?.spooled()?;
        let name = input.name().to_owned();
        let head: Option<Head> = envelope::Reader::new(input.reopen(0)?, KIND)?.read_value()?;
        let head = head.with_context(|| format!("{name}: the repeat index is empty"))?;
        ensure!(
            head.fingerprint == genome.fingerprint() && head.bases == genome.bases() as u64,
            "{name}: is the repeat index of another reference than {}",
            genome.reference().name()
        );
        let map = input.map()?;
        let track = map.len().saturating_sub(genome.bases())..map.len();
        ensure!(
            seed::hash(0, &map[track.clone()]) == head.checksum,
            "{name}: the repeat index is cut off or corrupt"
        );
        Ok(Self { fingerprint: head.fingerprint, map, track })
    }

    #[inline]
    fn track(&self) -> &[u8] {
        &self.map[self.track.clone()]
    }

    /// Reads a little of the track and the bases of a read's surroundings, to bring them into the cache.
    /// Doing so for many reads in a row lets the waits for memory overlap.
    #[inline]
    pub fn warm(&self, genome: &Genome, contig: usize, position: usize) {
        const LINE: usize = 64;
        let track = &self.track()[genome.extent(contig)];
        let levels = [position.saturating_sub(LONG / 2), position + LINE / 4, position + LINE * 5 / 4];
        std::hint::black_box(levels.map(|at| track.get(at).copied()));
        std::hint::black_box([0, LINE, 2 * LINE].map(|offset| genome.base(contig, position + offset)));
    }

    /// The repeat structure of `range` in a primary contig.
    #[inline]
    pub fn window(&self, genome: &Genome, contig: usize, range: Range<i64>) -> Window<'_> {
        Window::new(&self.track()[genome.extent(contig)], range)
    }
}
