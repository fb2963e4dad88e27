//! One reader for SAM, BAM and CRAM, told apart by their content.

mod bam;
mod cram;
mod index;
mod sam;

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, anyhow, bail};

use self::index::Stops;
use super::{Batch, Header, Record, Tag, header::KnownContigs, record::LONG_CIGAR};
use crate::{bgzf, io::Input, pipeline::Workers, reference::Reference, region::Targets, text};

/// With more inputs than this, each reads less ahead.
const FEW_INPUTS: usize = 8;

/// What readers share.
#[derive(Clone)]
pub struct ReadOptions {
    workers: Workers,
    reference: Option<Arc<cram::SharedReference>>,
    contigs: KnownContigs,
    wanted: WantedTags,
    inputs: usize,
}

impl ReadOptions {
    /// Decodes on `workers`. CRAM needs the `reference` unless it embeds its own.
    pub fn new(workers: &Workers, reference: Option<Arc<Reference>>) -> Self {
        let reference = reference.map(|reference| Arc::new(cram::SharedReference::new(reference)));
        let (contigs, wanted) = Default::default();
        Self { workers: workers.clone(), reference, contigs, wanted, inputs: 1 }
    }

    /// Lets readers drop every tag but these, where that saves time.
    pub fn needing_only(self, tags: &'static [Tag]) -> Self {
        Self { wanted: WantedTags(Some(tags)), ..self }
    }

    /// The options for each of `inputs` files that are read side by side.
    pub fn for_inputs(&self, inputs: usize) -> Self {
        Self { workers: self.workers.shared_by(inputs), inputs, ..self.clone() }
    }

    fn is_crowded(&self) -> bool {
        self.inputs > FEW_INPUTS
    }
}

/// The tags that a reader must keep; none stands for all.
#[derive(Clone, Copy, Default)]
pub(super) struct WantedTags(Option<&'static [Tag]>);

impl WantedTags {
    #[inline]
    pub(super) fn contains(self, tag: Tag) -> bool {
        self.0.is_none_or(|tags| tag == LONG_CIGAR || tags.contains(&tag))
    }
}

/// One format's stream of records.
trait Source: Send {
    /// The next records; a batch may be empty.
    fn next_batch(&mut self) -> Result<Option<Batch>>;

    /// Jumps to `offset` of `file`, as its index spells it, unless that was already read.
    fn skip_to(&mut self, _file: &Input, _offset: u64) -> Result<()> {
        Ok(())
    }
}

/// Reads alignments in batches of about 200 kB. It is also an iterator of them.
pub struct Reader {
    name: String,
    header: Arc<Header>,
    source: Box<dyn Source>,
    /// An unread copy of a regular BAM or CRAM file, to seek in.
    file: Option<(Input, index::Kind)>,
    targets: Option<Arc<Targets>>,
    stops: Option<Stops>,
}

impl Reader {
    /// Opens `path`, or stdin when it is absent or `-`.
    pub fn open(path: Option<&Path>, options: &ReadOptions) -> Result<Self> {
        Self::new(Input::open(path)?, options)
    }

    /// Reads the header of `input`.
    pub fn new(input: Input, options: &ReadOptions) -> Result<Self> {
        let mut input = input.among(options.inputs);
        let (name, file) = (input.name().to_owned(), input.reopen(0).ok());
        let in_file = || name.clone();
        let (header, source, kind): (_, Box<dyn Source>, _) = if input.peek(5)?.starts_with(cram::MAGIC) {
            let (header, source) = cram::Cram::open(input, options).with_context(in_file)?;
            (header, Box::new(source), Some(index::Kind::Cram))
        } else if bgzf::is_block_header(input.peek(bgzf::HEADER_BYTES)?) {
            let mut blocks = bam::blocks(input, options)?;
            if bam::starts_bam(&mut blocks).with_context(in_file)? {
                let (header, source) = bam::Bam::open(blocks, options).with_context(in_file)?;
                (header, Box::new(source), Some(index::Kind::Bam))
            } else {
                let (header, source) = sam::Sam::open(Input::from_reader(&name, blocks), options)?;
                (header, Box::new(source), None)
            }
        } else {
            if input.peek(1)? == [0x1f] && input.peek(bgzf::HEADER_BYTES)?.len() < bgzf::HEADER_BYTES {
                bail!("{name}: cut off inside the first BGZF block");
            }
            let (header, source) = sam::Sam::open(input.decompressed()?, options)?;
            (header, Box::new(source), None)
        };
        Ok(Self { name, header, source, file: file.zip(kind), targets: None, stops: None })
    }

    /// Whether `input` starts like BAM, CRAM or SAM with a header.
    pub fn recognises(input: &mut Input) -> Result<bool> {
        Ok(matches!(input.peek(4)?, b"CRAM" | [0x1f, 0x8b, 8, 4] | [b'@', _, _, b'\t']))
    }

    /// The input's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// From now on yields only the records that overlap `targets`, whose contigs are the header's.
    /// An index beside the file lets it skip the rest, unless that is older than the file.
    pub fn restrict(&mut self, targets: Arc<Targets>) -> Result<()> {
        if let Some((file, kind)) = &self.file {
            self.stops = Stops::plan(file, *kind, &targets)?;
        }
        self.targets = Some(targets);
        Ok(())
    }

    /// The next records, at least one; none at the end of a whole input.
    pub fn next_batch(&mut self) -> Result<Option<Batch>> {
        loop {
            match self.next_wanted().with_context(|| self.name.clone())? {
                Some(batch) if batch.is_empty() => {}
                batch => return Ok(batch),
            }
        }
    }

    fn next_wanted(&mut self) -> Result<Option<Batch>> {
        if let (Some(stops), Some((file, _))) = (&self.stops, &self.file) {
            let Some(offset) = stops.next_offset() else { return Ok(None) };
            self.source.skip_to(file, offset)?;
        }
        let Some(batch) = self.source.next_batch()? else { return Ok(None) };
        let Some(targets) = &self.targets else { return Ok(Some(batch)) };
        let mut wanted = Batch::with_capacity(batch.as_bytes().len());
        for record in batch.iter() {
            if record.contig().zip(record.span()).is_some_and(|(contig, span)| targets.overlaps(contig, span))
            {
                wanted.push(record);
            }
        }
        if let (Some(stops), Some(last)) = (&mut self.stops, batch.iter().last()) {
            stops.pass(last);
        }
        Ok(Some(wanted))
    }

    /// The error for a `record` of this input that comes after one further along the genome.
    pub fn unsorted(&self, record: Record<'_>) -> anyhow::Error {
        let contig = record.contig().map_or("*", |contig| &self.header.contigs()[contig].name);
        let (name, position) = (text::excerpt(record.name()), record.position().map_or(0, |start| start + 1));
        anyhow!(
            "{}: not sorted by coordinate at read '{name}' ({contig}:{position}); run samtools sort",
            self.name
        )
    }
}

impl Iterator for Reader {
    type Item = Result<Batch>;

    fn next(&mut self) -> Option<Result<Batch>> {
        self.next_batch().transpose()
    }
}
