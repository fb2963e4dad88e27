//! A slice's header and blocks (specification, section 8.5).

use std::borrow::Cow;

use anyhow::{Result, ensure};

use super::{
    codec::within_limit,
    container::Block,
    cursor::{Cursor, Decoded},
    encoding::Streams,
    genome::{Checksum, Genome, Origin, Window},
    scheme::Scheme,
};

/// In place of a contig: each record names its own.
pub(super) const SEVERAL_CONTIGS: i32 = -2;

/// The blocks of up to some thousands of records, decompressed.
pub(super) struct Slice<'a> {
    pub contig: i32,
    /// Counts from 1.
    pub position: i32,
    span: usize,
    pub records: usize,
    /// How many records of the file come before it.
    pub first_record: u64,
    checksum: Checksum,
    embedded: Option<Cow<'a, [u8]>>,
    core: Cow<'a, [u8]>,
    /// By slot.
    external: Vec<Cow<'a, [u8]>>,
}

impl<'a> Slice<'a> {
    /// Unpacks the slice that `bytes` start with.
    pub fn unpack(mut bytes: Cursor<'a>, scheme: &Scheme) -> Decoded<Self> {
        let head = Block::take(&mut bytes)?.contents()?;
        let mut head = Cursor(&head);
        let (contig, position, span, records) = (head.itf8()?, head.itf8()?, head.itf8()?, head.count()?);
        let (first_record, blocks, _ids) = (head.ltf8()?, head.count()?, head.list()?);
        let (embedded_id, checksum) = (head.itf8()?, head.array()?);

        let blocks: Vec<_> = (0..blocks).map(|_| Block::take(&mut bytes)).collect::<Decoded<_>>()?;
        within_limit(blocks.iter().map(|block| block.length).sum())?;
        let contents = |block: Option<&Block<'a>>| block.map_or(Ok(Cow::default()), |block| block.contents());
        let find = |id: i32| blocks.iter().find(|block| !block.is_core() && block.id == id);
        let embedded = (contig >= 0 && embedded_id >= 0)
            .then(|| find(embedded_id).ok_or("its embedded reference is missing")?.contents());
        Ok(Self {
            contig,
            position,
            span: span.max(0) as usize,
            records,
            first_record,
            checksum,
            embedded: embedded.transpose()?,
            core: contents(blocks.iter().find(|block| block.is_core()))?,
            external: scheme.blocks.iter().map(|id| contents(id.and_then(find))).collect::<Decoded<_>>()?,
        })
    }

    /// Its blocks, to be read from the start.
    pub fn streams(&self) -> Streams<'_> {
        Streams::new(&self.core, self.external.iter().map(|block| Cursor(block)).collect())
    }

    /// About what its records take as BAM, which adds fixed fields and bases to what the blocks hold.
    pub fn likely_record_bytes(&self) -> usize {
        2 * self.external.iter().map(|block| block.len()).sum::<usize>() + 64 * self.records.min(1 << 17)
    }

    /// Its reference, checked if it says against what.
    pub fn reference<'b>(&'b self, scheme: &Scheme, genome: &'b Genome) -> Result<Window<'b>> {
        let start = (self.position.max(1) - 1) as usize;
        let origin = match (&self.embedded, usize::try_from(self.contig)) {
            (Some(letters), _) => Origin::Embedded(letters, start),
            _ if !scheme.needs_reference => Origin::Nowhere,
            (_, Ok(contig)) if self.checksum != Checksum::default() => {
                ensure!(contig < genome.header.contigs().len(), super::records::UNKNOWN_CONTIG);
                genome.verify(contig, start..start + self.span, self.checksum)?;
                Origin::File { is_verified: true }
            }
            _ => Origin::File { is_verified: false },
        };
        Ok(Window::new(genome, origin, scheme.has_position_steps && self.contig != SEVERAL_CONTIGS))
    }
}
