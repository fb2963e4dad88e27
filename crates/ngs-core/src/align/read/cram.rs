//! CRAM: noodles decodes each container on a worker, and its records are respelled as BAM.

use std::{
    io::{self, BufRead, Read},
    num::NonZeroUsize,
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::{Context, Result, anyhow, ensure};
use noodles::{
    bam,
    cram::{self, io::reader::Container},
    fasta,
    sam::{
        self,
        alignment::io::Write as _,
        header::record::value::{Map, map::ReferenceSequence},
    },
};

use super::{ReadOptions, Source};
use crate::{
    align::{Batch, Header, batch::record_bytes, flags, record::offset},
    cli::catch_library_panic,
    io::{Input, cut_off},
    pipeline::Backlog,
    reference::Reference,
};

pub(super) const MAGIC: &[u8; 4] = b"CRAM";
const MAJOR_VERSION: u8 = 3;
/// The end of the container that closes a file (CRAM specification, section 9).
const END_MARKER_BYTES: usize = 38;
const END_MARKER_SIGNATURE: &[u8] = b"\x0f\0\0\0\xff\xff\xff\xff\x0f\xe0EOF";

/// noodles wants whole contigs in memory. All readers share this cache of the latest ones.
pub(super) struct ContigCache {
    reference: Option<Arc<Reference>>,
    loaded: Arc<Mutex<Vec<usize>>>,
    repository: fasta::Repository,
}

struct Loader {
    reference: Option<Arc<Reference>>,
    loaded: Arc<Mutex<Vec<usize>>>,
}

impl fasta::repository::Adapter for Loader {
    fn get(&mut self, name: &[u8]) -> Option<io::Result<fasta::Record>> {
        let load = || {
            let name = String::from_utf8_lossy(name);
            let reference = self.reference.as_ref().context("CRAM needs its reference: give -r ref.fa")?;
            let contig = reference.find(&name).ok_or_else(|| reference.missing("CRAM", &name))?;
            let mut letters = Vec::new();
            reference.fetch_letters(contig, 0..usize::MAX, &mut letters);
            self.loaded.lock().unwrap_or_else(PoisonError::into_inner).push(letters.len());
            anyhow::Ok(fasta::Record::new(fasta::record::Definition::new(&*name, None), letters.into()))
        };
        Some(load().map_err(io::Error::other))
    }
}

impl ContigCache {
    pub(super) fn new(reference: Option<Arc<Reference>>) -> Self {
        let loaded = Arc::default();
        let loader = Loader { reference: reference.clone(), loaded: Arc::clone(&loaded) };
        Self { reference, loaded, repository: fasta::Repository::new(loader) }
    }

    /// Sorted input never returns to a contig, so forget them once several large ones are held.
    /// Unsorted input needs them all in every container, and would only load them again.
    fn trim(&self) {
        const BASES_KEPT: usize = 32 << 20;
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if loaded.len() > 2 && loaded.iter().sum::<usize>() > BASES_KEPT {
            loaded.clear();
            drop(loaded);
            self.repository.clear();
        }
    }
}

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

impl Containers {
    fn offset(&self) -> u64 {
        self.start + (u64::MAX - self.input.limit())
    }

    fn read(&mut self) -> Result<Option<Container>> {
        let mut container = Container::default();
        let length =
            catch_library_panic(
                || Ok(cram::io::Reader::new(&mut self.input).read_container(&mut container)?),
            );
        if length.map_err(explain_early_end)? > 0 {
            return Ok(Some(container));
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
                    container.and_then(|container| catch_library_panic(|| decoder.decode(&container)));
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
        let mut bytes = writer.into_inner();
        clear_unmapped_mapq(&mut bytes);
        Ok(Batch { bytes, count })
    }
}

fn explain_wrong_reference(error: io::Error) -> anyhow::Error {
    if error.to_string().starts_with("reference sequence checksum mismatch") {
        return anyhow!("it was compressed against other bases than the reference has");
    }
    error.into()
}

/// CRAM stores no MAPQ for an unmapped read; htslib restores 0 where noodles gives 255.
fn clear_unmapped_mapq(mut records: &mut [u8]) {
    while let Some(record) = record_bytes(records).and_then(|length| records.split_off_mut(..length)) {
        if u16::from(record[offset::FLAGS]) & flags::UNMAPPED != 0 {
            record[offset::MAPQ] = 0;
        }
    }
}
