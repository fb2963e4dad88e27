//! Unaligned BAM, with barcodes in the tags that the SAM specification gives them.

use anyhow::{Result, ensure};
use intensity_io::tile::{ReadStructure, Role};
use ngs_core::{
    align::{self, Batch, Header, NewRecord, TagValue, flags},
    cli::CommonArgs,
    io::Content,
    phred,
    pipeline::Workers,
};

use super::{Cluster, Sink, WriteArgs, push_joined, push_spot};

const BATCH_BYTES: usize = 1 << 18;
const READ_GROUP: &str = "A";
/// The tags of the bases and the qualities of each kind of index.
const INDEX_TAGS: [(Role, [u8; 2], [u8; 2]); 2] =
    [(Role::Barcode, *b"BC", *b"QT"), (Role::Molecule, *b"RX", *b"QX")];

pub struct Writer {
    structure: ReadStructure,
    has_read_group: bool,
    writer: align::Writer,
    batch: Batch,
    text: Vec<u8>,
}

impl Writer {
    pub fn new(
        args: &WriteArgs,
        common: &CommonArgs,
        structure: &ReadStructure,
        platform: Option<&str>,
        workers: &Workers,
    ) -> Result<Self> {
        ensure!(
            structure.reads(Role::Template).count() <= 2,
            "BAM holds one or two template reads, not {structure}"
        );
        let mut header = Header::new("@HD\tVN:1.6\tSO:unsorted\tGO:query\n", Vec::new())?;
        if let Some(sample) = &args.sample {
            let fields =
                [("ID", READ_GROUP), ("SM", sample)].into_iter().chain(platform.map(|name| ("PL", name)));
            header.push_line("@RG", &fields.collect::<Vec<_>>());
        }
        if !args.no_pg {
            header.push_program();
        }
        let (output, level) =
            (common.create_output(Content::Binary)?, if args.uncompressed { 0 } else { args.level });
        Ok(Self {
            structure: structure.clone(),
            has_read_group: args.sample.is_some(),
            writer: align::Writer::new(output, align::Format::Bam, level, header, workers)?,
            batch: Batch::with_capacity(BATCH_BYTES),
            text: Vec::new(),
        })
    }
}

impl Sink for Writer {
    fn write(&mut self, cluster: &Cluster) -> Result<()> {
        let Self { structure, text, .. } = self;
        let is_paired = structure.reads(Role::Template).count() == 2;
        for (cycles, end) in structure.reads(Role::Template).zip([flags::FIRST, flags::LAST]) {
            let cycles = cluster.span(&cycles);
            let pairing = if is_paired { flags::PAIRED | flags::MATE_UNMAPPED | end } else { 0 };
            let mut record = self.batch.push_new(&NewRecord {
                name: &cluster.name,
                flags: flags::UNMAPPED | pairing | if cluster.flags.has_passed { 0 } else { flags::FAILED },
                bases: &cluster.letters[cycles.clone()],
                qualities: &cluster.qualities[cycles],
                ..NewRecord::default()
            })?;
            if self.has_read_group {
                record.push_tag(*b"RG", TagValue::Text(READ_GROUP.as_bytes()));
            }
            for (role, bases, qualities) in
                INDEX_TAGS.into_iter().filter(|tags| structure.reads(tags.0).next().is_some())
            {
                text.clear();
                push_joined(text, structure, role, &cluster.letters, b'-');
                record.push_tag(bases, TagValue::Text(text));
                text.clear();
                // The separator wraps round to a space.
                push_joined(text, structure, role, cluster.qualities, b' '.wrapping_sub(phred::TEXT_OFFSET));
                text.iter_mut().for_each(|quality| *quality = quality.wrapping_add(phred::TEXT_OFFSET));
                record.push_tag(qualities, TagValue::Text(text));
            }
            if cluster.flags.is_control {
                record.push_tag(*b"xc", TagValue::Integer(1));
            }
            if let Some(spot) = cluster.spot {
                text.clear();
                push_spot(text, spot);
                record.push_tag(*b"xn", TagValue::Text(text));
            }
        }
        if self.batch.as_bytes().len() >= BATCH_BYTES {
            self.writer.write(&self.batch)?;
            self.batch.clear();
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>) -> Result<()> {
        self.writer.write(&self.batch)?;
        self.writer.finish()
    }
}
