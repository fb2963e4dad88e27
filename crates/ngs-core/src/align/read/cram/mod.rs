//! CRAM 3.0 and 3.1: each container is decoded on a worker, straight into BAM records.
//!
//! A `container` holds a `scheme` and `slice`s of blocks, which `codec` decompresses. `records` reads
//! each field by its `encoding`, has `features` rebuild the bases from the `genome`, and links `mates`.

mod codec;
mod container;
mod cursor;
mod encoding;
mod features;
mod genome;
mod mates;
mod records;
mod scheme;
mod slice;

use std::{path::Path, sync::Arc};

use anyhow::{Context, Error, Result};

pub(super) use self::genome::SharedReference;
use self::{
    container::{Block, Container, Containers},
    cursor::{Cursor, Decoded, check},
    genome::Genome,
    scheme::Scheme,
    slice::Slice,
};
use super::{ReadOptions, Source, WantedTags};
use crate::{
    align::{Batch, Header},
    io::Input,
    pipeline::{Backlog, Workers},
};

pub(super) const MAGIC: &[u8; 4] = b"CRAM";

pub(super) struct Cram {
    containers: Containers,
    finished: bool,
    file: Arc<File>,
    workers: Workers,
    decoded: Backlog<Result<Batch>>,
}

/// What decoding any of a file's containers needs.
struct File {
    genome: Genome,
    wanted: WantedTags,
    /// The `RG` field of each read group, as BAM spells it; empty if that is not wanted.
    read_groups: Vec<Vec<u8>>,
    /// Starts the names of reads that have none.
    name: Vec<u8>,
}

impl Cram {
    pub(super) fn open(input: Input, options: &ReadOptions) -> Result<(Arc<Header>, Self)> {
        const LONGEST_NAME: usize = 200;
        let name = input.path().and_then(Path::file_name).map_or(&b"-"[..], |name| name.as_encoded_bytes());
        let name = name.iter().copied().filter(u8::is_ascii_graphic).take(LONGEST_NAME).collect();
        let (text, containers) = Containers::open(input)?;
        let (header, wanted) = (Arc::new(options.contigs.parse(&text)?), options.wanted);
        let field = |id: &str| match wanted.contains(*b"RG") {
            true => format!("RGZ{}\0", id.replace('\0', " ")).into_bytes(),
            false => Vec::new(),
        };
        let read_groups = header.read_groups().iter().map(|group| field(group.id)).collect();
        let genome = Genome::new(Arc::clone(&header), options.reference.clone())?;
        let (file, workers) = (Arc::new(File { genome, wanted, read_groups, name }), options.workers.clone());
        Ok((header, Self { containers, finished: false, file, decoded: Backlog::new(&workers), workers }))
    }
}

impl Source for Cram {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let next_task = || {
            if self.finished {
                return None;
            }
            let (offset, container) = (self.containers.offset(), self.containers.next().transpose());
            self.finished = !matches!(container, Some(Ok(_)));
            let (container, file) = (container?, Arc::clone(&self.file));
            Some(move || {
                let batch = container.and_then(|container| file.decode(&container));
                batch.with_context(|| format!("container at byte {offset}"))
            })
        };
        self.decoded.pull(next_task).transpose()
    }

    fn skip_to(&mut self, file: &Input, offset: u64) -> Result<()> {
        if offset > self.containers.offset() {
            (self.containers, self.finished) = (Containers::resume(file.reopen(offset)?, offset), false);
            self.decoded = Backlog::new(&self.workers);
        }
        Ok(())
    }
}

impl File {
    fn decode(&self, container: &Container) -> Result<Batch> {
        let scheme = Block::take(&mut Cursor(&container.blocks)).and_then(Block::contents);
        let scheme =
            scheme.and_then(|bytes| Scheme::parse(Cursor(&bytes), self.wanted)).map_err(Error::msg)?;
        let mut batch = Batch::default();
        for &start in &container.slices {
            let bytes = Cursor(container.blocks.get(start..).unwrap_or_default());
            let slice = Slice::unpack(bytes, &scheme).map_err(Error::msg)?;
            batch.bytes.reserve(slice.likely_record_bytes());
            records::decode(&slice, &scheme, self, &mut batch)?;
        }
        Ok(batch)
    }

    /// A stored index of a contig, which is negative for none.
    #[inline]
    fn contig(&self, index: i32) -> Decoded<Option<usize>> {
        let contig = usize::try_from(index).ok();
        check(contig < Some(self.genome.header.contigs().len()), records::UNKNOWN_CONTIG).map(|()| contig)
    }
}
