//! The copy number of every locus of a genome: computed, stored and looked up.

mod count;
mod level;
mod packed;
mod window;

use std::{io::Write, ops::Range, path::Path};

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
    map: Mmap,
    track: Range<usize>,
}

impl Repeats {
    /// Counts the k-mers of `genome`.
    pub fn compute(genome: &Genome, threads: usize) -> Result<Self> {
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
        count::count(&packed, &mut track, threads);
        Ok(Self { map: track.make_read_only()?, track: 0..genome.bases() })
    }

    /// Writes the index file.
    pub fn save(&self, genome: &Genome, output: Output) -> Result<()> {
        let head = Head {
            fingerprint: genome.fingerprint(),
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
        Ok(Self { map, track })
    }

    #[inline]
    fn track(&self) -> &[u8] {
        &self.map[self.track.clone()]
    }

    /// The repeat structure of `range` in a primary contig.
    #[inline]
    pub fn window(&self, genome: &Genome, contig: usize, range: Range<i64>) -> Window<'_> {
        Window::new(&self.track()[genome.extent(contig)], range)
    }
}
