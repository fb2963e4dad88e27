//! What stands in for `minimap2 -ax sr` and `samtools sort` on a machine that has neither.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use minimap2::{Aligner, Built, Mapping, Strand};
use ngs_core::{
    align::{Batch, Format, Header, NewRecord, Op, OpKind, ReadOptions, Reader, TagValue, Writer, flags},
    cli::CommonArgs,
    dna,
    io::{Content, Input, Lines, Output},
    phred::TEXT_OFFSET,
    pipeline::{self, Workers},
    reference::Reference,
};

const PAIRS_A_BATCH: usize = 500;
/// minimap2's own limit for short reads.
const LONGEST_FRAGMENT: i32 = 800;

pub struct Read {
    pub name: Vec<u8>,
    pub bases: Vec<u8>,
    pub qualities: Vec<u8>,
}

/// The records of a FASTQ file, named without comment or mate number.
pub fn fastq(input: Input) -> impl Iterator<Item = Result<Read>> + Send {
    let mut lines = Lines::new(input);
    let mut next = move || -> Result<Option<Read>> {
        let mut record: [Vec<u8>; 4] = Default::default();
        for (index, line) in record.iter_mut().enumerate() {
            if !lines.advance()? {
                return if index == 0 { Ok(None) } else { Err(lines.error("cut off inside a record")) };
            }
            *line = lines.line().to_vec();
        }
        let [title, bases, _, qualities] = record;
        let name = title[1..].split(|byte| b" \t/".contains(byte)).next().unwrap_or_default().to_vec();
        Ok(Some(Read {
            name,
            bases,
            qualities: qualities.iter().map(|quality| quality - TEXT_OFFSET).collect(),
        }))
    };
    std::iter::from_fn(move || next().transpose())
}

fn bam_to_stdout(header: Header) -> Result<Writer> {
    Writer::new(Output::create(None, Content::Binary)?, Format::Bam, 1, header, &Workers::new(1))
}

/// Aligns interleaved pairs from stdin with the minimap2 library.
pub fn align(reference: &Path, sample: Option<&str>) -> Result<()> {
    let aligner =
        Aligner::builder().sr().with_cigar().with_index(reference, None).map_err(|cause| anyhow!(cause))?;
    let mut header =
        Header::new("@HD\tVN:1.6\tSO:unsorted\n", Reference::open(reference)?.contigs().to_vec())?;
    if let Some(sample) = sample {
        header.push_line("@RG", &[("ID", sample), ("SM", sample)]);
    }
    header.push_line("@PG", &[("ID", "minimap2"), ("PN", "minimap2"), ("CL", "xtask align")]);
    let (mut writer, mut reads) = (bam_to_stdout(header)?, fastq(Input::open(None)?));
    let batches = std::iter::from_fn(move || {
        let batch: Result<Vec<_>> = reads.by_ref().take(2 * PAIRS_A_BATCH).collect();
        batch.map(|reads| (!reads.is_empty()).then_some(reads)).transpose()
    });
    let align_batch = |reads: Vec<Read>| {
        let mut batch = Batch::default();
        reads.chunks(2).try_for_each(|pair| align_pair(&aligner, pair, sample, &mut batch))?;
        Ok(batch)
    };
    pipeline::run(CommonArgs::default().threads(), batches, align_batch, |batch| writer.write(&batch))?;
    writer.finish()
}

fn align_pair(aligner: &Aligner<Built>, pair: &[Read], group: Option<&str>, batch: &mut Batch) -> Result<()> {
    ensure!(pair.len() == 2 && pair[0].name == pair[1].name, "the reads are not interleaved pairs");
    let found =
        aligner.map_pair(&pair[0].bases, &pair[1].bases, false, false, None, None, Some(&pair[0].name));
    let found: [Vec<Mapping>; 2] = found.map_err(|cause| anyhow!(cause))?.into();
    let primary = found.each_ref().map(|places| places.iter().find(|place| place.is_primary));
    let is_reverse = |place: Option<&Mapping>| place.is_some_and(|place| place.strand == Strand::Reverse);
    for (end, read) in pair.iter().enumerate() {
        let (own, mate) = (primary[end], primary[1 - end]);
        let together = own.zip(mate).filter(|(own, mate)| own.target_id == mate.target_id);
        let template_length = together.map_or(0, |(own, mate)| {
            let span = own.target_end.max(mate.target_end) - own.target_start.min(mate.target_start);
            if (own.target_start, end) < (mate.target_start, 1 - end) { span } else { -span }
        });
        let is_proper =
            is_reverse(own) != is_reverse(mate) && (1..=LONGEST_FRAGMENT).contains(&template_length.abs());
        let conditions = [
            (is_proper, flags::PROPER_PAIR),
            (own.is_none(), flags::UNMAPPED),
            (mate.is_none(), flags::MATE_UNMAPPED),
            (is_reverse(own), flags::REVERSE),
            (is_reverse(mate), flags::MATE_REVERSE),
            (true, [flags::FIRST, flags::LAST][end]),
        ];
        let (mut bases, mut qualities) = (read.bases.clone(), read.qualities.clone());
        if is_reverse(own) {
            dna::reverse_complement(&mut bases);
            qualities.reverse();
        }
        let mut record = batch.push_new(&NewRecord {
            name: &read.name,
            flags: conditions
                .iter()
                .filter(|condition| condition.0)
                .fold(flags::PAIRED, |all, condition| all | condition.1),
            contig: own.or(mate).map(|place| place.target_id as usize),
            position: own.or(mate).map(|place| place.target_start as usize),
            mapq: own.map_or(0, |place| place.mapq as u8),
            cigar: &own.map(|place| cigar(place, bases.len())).transpose()?.unwrap_or_default(),
            mate_contig: mate.or(own).map(|place| place.target_id as usize),
            mate_position: mate.or(own).map(|place| place.target_start as usize),
            template_length,
            bases: &bases,
            qualities: &qualities,
        })?;
        if let Some(group) = group {
            record.push_tag(*b"RG", TagValue::Text(group.as_bytes()));
        }
        if let Some(alignment) = own.and_then(|place| place.alignment.as_ref()) {
            record.push_tag(*b"NM", TagValue::Integer(alignment.nm.into()));
            record.push_tag(*b"AS", TagValue::Integer(alignment.alignment_score.unwrap_or(0).into()));
        }
    }
    Ok(())
}

fn cigar(place: &Mapping, read_length: usize) -> Result<Vec<Op>> {
    let ops = place
        .alignment
        .as_ref()
        .and_then(|alignment| alignment.cigar.as_ref())
        .context("minimap2 gave no CIGAR")?;
    let kinds = [OpKind::Match, OpKind::Insertion, OpKind::Deletion, OpKind::Skip];
    let mut clips = [place.query_start as usize, read_length - place.query_end as usize]
        .map(|len| Op { kind: OpKind::SoftClip, len });
    if place.strand == Strand::Reverse {
        clips.reverse();
    }
    let aligned = ops.iter().map(|&(len, code)| Op { kind: kinds[usize::from(code)], len: len as usize });
    Ok(std::iter::once(clips[0]).chain(aligned).chain([clips[1]]).filter(|op| op.len > 0).collect())
}

/// Sorts stdin by coordinate, in memory.
pub fn sort() -> Result<()> {
    let reader = Reader::open(None, &ReadOptions::new(&Workers::new(1), None))?;
    let header = Header::parse(&reader.header().text().replacen("SO:unsorted", "SO:coordinate", 1))?;
    let batches: Vec<_> = reader.collect::<Result<_>>()?;
    let (mut records, mut sorted) = (Vec::from_iter(batches.iter().flat_map(Batch::iter)), Batch::default());
    records.sort_by_key(|record| record.sort_key());
    for record in records {
        sorted.push(record);
    }
    let mut writer = bam_to_stdout(header)?;
    writer.write(&sorted)?;
    writer.finish()
}
