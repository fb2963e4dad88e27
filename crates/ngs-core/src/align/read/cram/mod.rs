//! CRAM: noodles decodes each container on a worker, and its records are respelled as BAM.

mod contigs;
mod respell;
mod restore;

use std::{
    io::{self, BufRead, Read},
    num::NonZeroUsize,
    sync::Arc,
};

use anyhow::{Context, Result, anyhow, ensure};
use noodles::{
    bam,
    cram::{self, io::reader::Container},
    sam::{
        self,
        alignment::io::Write as _,
        header::record::value::{Map, map::ReferenceSequence},
    },
};

pub(super) use self::contigs::ContigCache;
use super::{ReadOptions, Source};
use crate::{
    align::{Batch, Header},
    cli::catch_library_panic,
    io::{Input, cut_off},
    pipeline::Backlog,
};

pub(super) const MAGIC: &[u8; 4] = b"CRAM";
const MAJOR_VERSION: u8 = 3;
/// The end of the container that closes a file (CRAM specification, section 9).
const END_MARKER_BYTES: usize = 38;
const END_MARKER_SIGNATURE: &[u8] = b"\x0f\0\0\0\xff\xff\xff\xff\x0f\xe0EOF";

pub(super) struct Cram {
    containers: Containers,
    decoder: Arc<Decoder>,
    options: ReadOptions,
    decoded: Backlog<Result<Batch>>,
}

struct Containers {
    input: io::Take<Input>,
    /// Where `input` began in the file.
    start: u64,
    finished: bool,
}

struct Decoder {
    header: sam::Header,
    contigs: Arc<ContigCache>,
    is_sorted: bool,
}

impl Cram {
    pub(super) fn open(input: Input, options: &ReadOptions) -> Result<(Arc<Header>, Self)> {
        let tail = input.tail(END_MARKER_BYTES)?;
        let mut input = input.take(u64::MAX);
        let text = catch_library_panic(|| read_header_text(&mut input)).map_err(explain_early_end)?;
        let is_whole = tail.is_none_or(|tail| tail.starts_with(END_MARKER_SIGNATURE));
        ensure!(is_whole, cut_off("before the CRAM end marker"));
        let header = Header::parse(&text)?;
        if let Some(reference) = &options.contigs.reference {
            reference.locate("header", header.contigs())?;
        }
        let decoder = Arc::new(Decoder {
            header: typed_header(&header),
            contigs: Arc::clone(&options.contigs),
            is_sorted: header.sort_order() == Some("coordinate"),
        });
        let containers = Containers { input, start: 0, finished: false };
        let decoded = Backlog::new(&options.workers);
        Ok((Arc::new(header), Self { containers, decoder, options: options.clone(), decoded }))
    }
}

fn read_header_text(input: &mut impl Read) -> Result<String> {
    let mut reader = cram::io::Reader::new(input);
    let version = reader.read_file_definition()?.version();
    ensure!(
        version.major() == MAJOR_VERSION,
        "is CRAM {}.{}, and only 3.0 and 3.1 are read; pipe it through `samtools view -u`",
        version.major(),
        version.minor()
    );
    let mut header = reader.header_reader();
    let mut container = header.container_reader()?;
    let mut text = Vec::new();
    {
        let mut block = container.raw_sam_header_reader()?;
        block.read_to_end(&mut text)?;
        block.discard_to_end()?;
    }
    container.discard_to_end()?;
    Ok(String::from_utf8_lossy(&text).into_owned())
}

/// The little of a header that decoding needs: contigs and read groups, which records number.
fn typed_header(header: &Header) -> sam::Header {
    let mut typed = sam::Header::default();
    for contig in header.contigs() {
        let length = NonZeroUsize::new(contig.length).unwrap_or(NonZeroUsize::MIN);
        typed
            .reference_sequences_mut()
            .insert(contig.name.as_str().into(), Map::<ReferenceSequence>::new(length));
    }
    typed
        .read_groups_mut()
        .extend(header.read_groups().iter().map(|group| (group.id.into(), Map::default())));
    typed
}

fn explain_early_end(error: anyhow::Error) -> anyhow::Error {
    match error.downcast_ref::<io::Error>() {
        Some(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => {
            cut_off("before the CRAM end marker").into()
        }
        _ => error,
    }
}

/// Keeps what is read through it.
struct Copying<R> {
    input: R,
    bytes: Vec<u8>,
}

impl<R: Read> Read for Copying<R> {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        self.input.read(target).inspect(|&count| self.bytes.extend_from_slice(&target[..count]))
    }
}

impl Containers {
    fn offset(&self) -> u64 {
        self.start + (u64::MAX - self.input.limit())
    }

    /// The next container, and the bytes of its blocks.
    fn read(&mut self) -> Result<Option<(Container, Vec<u8>)>> {
        let (mut container, mut copy) =
            (Container::default(), Copying { input: &mut self.input, bytes: Vec::new() });
        let length =
            catch_library_panic(|| Ok(cram::io::Reader::new(&mut copy).read_container(&mut container)?));
        if let length @ 1.. = length.map_err(explain_early_end)? {
            copy.bytes.drain(..copy.bytes.len() - length);
            return Ok(Some((container, copy.bytes)));
        }
        // noodles stops after the header of the closing container.
        self.input.read_exact(&mut [0; 15]).map_err(|error| explain_early_end(error.into()))?;
        ensure!(self.input.fill_buf()?.is_empty(), "has data after the CRAM end marker");
        Ok(None)
    }
}

impl Source for Cram {
    fn next_batch(&mut self) -> Result<Option<Batch>> {
        let next_task = || {
            if self.containers.finished {
                return None;
            }
            let (offset, container) = (self.containers.offset(), self.containers.read().transpose());
            self.containers.finished = !matches!(container, Some(Ok(_)));
            let (container, decoder) = (container?, Arc::clone(&self.decoder));
            Some(move || {
                let batch =
                    container.and_then(|(container, blocks)| decoder.decode_or_respell(&container, &blocks));
                batch.with_context(|| format!("container at byte {offset}"))
            })
        };
        self.decoded.pull(next_task).transpose()
    }

    fn skip_to(&mut self, file: &Input, offset: u64) -> Result<()> {
        if offset > self.containers.offset() {
            let input = file.reopen(offset)?.take(u64::MAX);
            self.containers = Containers { input, start: offset, finished: false };
            self.decoded = Backlog::new(&self.options.workers);
        }
        Ok(())
    }
}

impl Decoder {
    fn decode_or_respell(&self, container: &Container, blocks: &[u8]) -> Result<Batch> {
        catch_library_panic(|| self.decode(container)).or_else(|error| {
            let Some(bytes) = respell::container(blocks) else { return Err(error) };
            let mut respelled = Container::default();
            cram::io::Reader::new(bytes.as_slice()).read_container(&mut respelled)?;
            catch_library_panic(|| self.decode(&respelled))
        })
    }

    fn decode(&self, container: &Container) -> Result<Batch> {
        if self.is_sorted {
            self.contigs.trim();
        }
        let compression = container.compression_header()?;
        let (mut writer, mut count) = (bam::io::Writer::from(Vec::new()), 0);
        for slice in container.slices() {
            let slice = slice?;
            let (core, external) = slice.decode_blocks()?;
            let repository = self.contigs.repository.clone();
            let records = slice.records(repository, &self.header, &compression, &core, &external);
            for record in records.map_err(explain_wrong_reference)? {
                writer.write_alignment_record(&self.header, &record)?;
                count += 1;
            }
        }
        let mut batch = Batch { bytes: writer.into_inner(), count };
        restore::as_htslib_does(&mut batch);
        Ok(batch)
    }
}

fn explain_wrong_reference(error: io::Error) -> anyhow::Error {
    if error.to_string().starts_with("reference sequence checksum mismatch") {
        return anyhow!("it was compressed against other bases than the reference has");
    }
    error.into()
}
