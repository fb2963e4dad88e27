//! A slice's records, respelled as BAM (specification, section 10).

use anyhow::{Context, Error, Result};

use super::{
    File,
    codec::within_limit,
    cursor::{Decoded, check},
    encoding::Streams,
    features::Read,
    genome::Window,
    mates::{self, Member},
    scheme::{ABSENT_TAGS, Scheme},
    slice::{SEVERAL_CONTIGS, Slice},
};
use crate::{
    align::{Batch, NewRecord, TagValue, flags, tags::split_field},
    text::push_integer,
};

pub(super) const UNKNOWN_CONTIG: &str = "its contig is not in the header";

/// The bits of a record's CRAM flags.
mod stores {
    pub const QUALITIES: i32 = 1;
    pub const MATE_FIELDS: i32 = 2;
    pub const MATE_LINK: i32 = 4;
    pub const NO_BASES: i32 = 8;
}

/// Appends the records of `slice` to `batch`.
pub(super) fn decode(slice: &Slice<'_>, scheme: &Scheme, file: &File, batch: &mut Batch) -> Result<()> {
    within_limit(slice.records * size_of::<Member>()).map_err(Error::msg)?;
    let mut decoder = Decoder {
        slice,
        scheme,
        file,
        streams: slice.streams(),
        reference: slice.reference(scheme, &file.genome)?,
        position: slice.position,
        members: Vec::with_capacity(slice.records),
        firsts: Vec::from_iter(0..slice.records),
        work: 0,
        read: Read::default(),
        name: Vec::new(),
        tags: Vec::new(),
        edits: Vec::new(),
    };
    for index in 0..slice.records {
        let number = slice.first_record.wrapping_add(index as u64 + 1);
        decoder.decode_next(batch).with_context(|| format!("record {number}"))?;
    }
    mates::link(&decoder.members, batch);
    Ok(())
}

struct Decoder<'a> {
    slice: &'a Slice<'a>,
    scheme: &'a Scheme,
    file: &'a File,
    streams: Streams<'a>,
    reference: Window<'a>,
    /// The last record's, counted from 1.
    position: i32,
    members: Vec<Member>,
    /// For each record, the index of the first of its template.
    firsts: Vec<usize>,
    /// Bases and differences so far. Constant series cost no input, so this needs a limit of its own.
    work: usize,
    read: Read,
    name: Vec<u8>,
    tags: Vec<u8>,
    edits: Vec<u8>,
}

/// What a record stores before its bases, other than its name and tags.
#[derive(Default)]
struct Fields {
    record: NewRecord<'static>,
    stores: i32,
    length: usize,
    read_group: Option<usize>,
    next: Option<usize>,
    /// Whether to work out MD, and NM.
    derives: [bool; 2],
}

impl Decoder<'_> {
    fn decode_next(&mut self, batch: &mut Batch) -> Result<()> {
        let mut fields = self.read_fields().map_err(Error::msg)?;
        if self.name.is_empty() {
            self.make_name(batch);
        }
        if let Some(contig) = fields.record.contig.filter(|_| fields.record.flags & flags::UNMAPPED == 0) {
            self.reference.enter(contig)?;
        }
        self.read_bases(&mut fields).map_err(Error::msg)?;
        let qualities = match fields.stores & stores::QUALITIES {
            0 => &self.read.qualities,
            _ => self.streams.bytes(&self.scheme.series.quality, fields.length).map_err(Error::msg)?,
        };
        let has_bases = fields.stores & stores::NO_BASES == 0 && fields.length > 0;
        let (bases, qualities) = if has_bases { (&*self.read.bases, qualities) } else { Default::default() };

        let (offset, record) = (batch.bytes.len(), fields.record);
        let mut made = batch.push_new(&NewRecord {
            name: &self.name,
            cigar: &self.read.cigar,
            bases,
            qualities,
            ..record
        })?;
        made.push_fields(&self.tags);
        made.check_tags()?;
        if let Some(start) = record.position.filter(|_| fields.derives != [false; 2] && has_bases)
            && let Some(length) = self.reference.contig_length()
        {
            let distance = self.read.edits(start, length, &mut self.reference, &mut self.edits);
            if fields.derives[0] {
                made.push_tag(*b"MD", TagValue::Text(&self.edits));
            }
            if fields.derives[1] {
                made.push_tag(*b"NM", TagValue::Integer(distance as i64));
            }
        }
        if let Some(group) = fields.read_group {
            made.push_fields(&self.file.read_groups[group]);
        }
        within_limit(batch.bytes.len()).map_err(Error::msg)?;

        let start = i64::from(self.position) - 1;
        self.members.push(Member {
            offset,
            contig: record.contig.map_or(-1, |contig| contig as i32),
            span: start..(start + 1).max(self.read.end as i64),
            flags: record.flags,
            next: fields.next,
            first: self.firsts[self.members.len()],
        });
        Ok(())
    }

    fn read_fields(&mut self) -> Decoded<Fields> {
        let (series, streams, mut fields) = (&self.scheme.series, &mut self.streams, Fields::default());
        let flags = streams.integer(&series.flags)?;
        fields.record.flags = u16::try_from(flags).map_err(|_| "its flags are malformed")?;
        fields.stores = streams.integer(&series.cram_flags)?;
        let contig = match self.slice.contig {
            SEVERAL_CONTIGS => streams.integer(&series.contig)?,
            contig => contig,
        };
        fields.record.contig = self.file.contig(contig)?;
        fields.length = streams.count(&series.read_length)?;
        let from = if self.scheme.has_position_steps { self.position } else { 0 };
        self.position = from.wrapping_add(streams.integer(&series.position)?);
        fields.record.position = from_zero(self.position);
        fields.read_group = usize::try_from(streams.integer(&series.read_group)?).ok();
        check(fields.read_group < Some(self.file.read_groups.len()), "its read group is not in the header")?;
        self.name.clear();
        if self.scheme.has_names {
            self.name.extend_from_slice(streams.array(&series.name)?);
        }
        self.read_mate(&mut fields)?;
        fields.derives = self.read_tags()?;
        Ok(fields)
    }

    fn read_mate(&mut self, fields: &mut Fields) -> Decoded<()> {
        let (series, streams, record) = (&self.scheme.series, &mut self.streams, &mut fields.record);
        if fields.stores & stores::MATE_FIELDS != 0 {
            let mate = streams.integer(&series.mate_flags)?;
            record.flags |= if mate & 1 != 0 { flags::PAIRED | flags::MATE_REVERSE } else { 0 };
            record.flags |= if mate & 2 != 0 { flags::MATE_UNMAPPED } else { 0 };
            if !self.scheme.has_names {
                self.name.extend_from_slice(streams.array(&series.name)?);
            }
            let contig = self.file.contig(streams.integer(&series.mate_contig)?)?;
            record.mate_contig = contig.filter(|_| record.flags & flags::PAIRED != 0);
            record.mate_position = from_zero(streams.integer(&series.mate_position)?);
            record.template_length = streams.integer(&series.template_length)?;
        } else if fields.stores & stores::MATE_LINK != 0 {
            let index = self.members.len();
            let next = index + 1 + streams.count(&series.records_to_mate)?;
            check(self.firsts.get(next) == Some(&next), "its mate is not in its slice")?;
            self.firsts[next] = self.firsts[index];
            fields.next = Some(next);
        }
        Ok(())
    }

    /// Fills `self.tags`, and says whether to work out MD and NM.
    fn read_tags(&mut self) -> Decoded<[bool; 2]> {
        let list = self.streams.count(&self.scheme.series.tag_list)?;
        let list = self.scheme.tag_lists.get(list).ok_or("its list of tags is unknown")?;
        let mut derives = list.derives;
        self.tags.clear();
        for &(tag, encoding) in &list.tags {
            let (start, value) = (self.tags.len(), self.streams.array(&self.scheme.tag_encodings[encoding])?);
            if let (ABSENT_TAGS, &[absent]) = (tag, value) {
                derives = [derives[0] && absent & 1 == 0, derives[1] && absent & 2 == 0];
                continue;
            }
            self.tags.extend(tag);
            match value {
                &[byte] => self.tags.push(byte),
                _ => self.tags.extend_from_slice(value),
            }
            let mut field = &self.tags[start..];
            check(split_field(&mut field).is_some() && field.is_empty(), "a tag is malformed")?;
            within_limit(self.tags.len())?;
        }
        Ok(derives)
    }

    fn read_bases(&mut self, fields: &mut Fields) -> Decoded<()> {
        let (series, record) = (&self.scheme.series, &mut fields.record);
        self.work = within_limit(self.work + fields.length)?;
        self.read.reset(record.position.unwrap_or(0));
        if record.flags & flags::UNMAPPED != 0 {
            fields.derives = [false; 2];
            self.read.bases.extend_from_slice(self.streams.bytes(&series.base, fields.length)?);
            return Ok(());
        }
        check(record.contig.and(record.position).is_some(), "it is aligned but has no place")?;
        self.work += self.read.decode(fields.length, self.scheme, &mut self.streams, &mut self.reference)?;
        record.mapq = self.streams.integer(&series.mapq)? as u8;
        Ok(())
    }

    /// A file may keep no names. Mates share one, which is made as samtools makes it.
    fn make_name(&mut self, batch: &Batch) {
        let first = self.firsts[self.members.len()];
        if let Some(mate) = self.members.get(first).and_then(|mate| batch.at(mate.offset)) {
            return self.name.extend_from_slice(mate.name());
        }
        self.name.extend(self.file.name.iter().chain(b":"));
        push_integer(&mut self.name, self.slice.first_record.wrapping_add(first as u64 + 1));
    }
}

#[inline]
fn from_zero(position: i32) -> Option<usize> {
    usize::try_from(position).ok()?.checked_sub(1)
}
