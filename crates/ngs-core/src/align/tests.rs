//! Round trips through every spelling of the same records.

use std::{io::Cursor, path::Path};

use anyhow::Result;
use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{
    io::{Input, Output},
    pipeline::Workers,
};

const HEADER: &str =
    "@HD\tSO:coordinate\n@SQ\tSN:a:1*\tLN:600000000\n@SQ\tSN:b\tLN:99\n@PG\tID:x\n@PG\tID:x\n@CO\tZoë\n";
const RECORDS: &str = "\
r1\t99\ta:1*\t5\t255\t2H1S2=1X1I3N1D1M\t=\t590000000\t-7\tA=GTNC\t!+5?I~\t\
NM:i:-3\tXA:A:c\tXF:f:0.25\tXH:H:1A\n\
r2\t256\tb\t1\t0\t4M\ta:1*\t1\t0\t*\t*\tXB:B:s,-300,2\tXE:B:C\tXG:B:f,1.5\tXZ:Z:two words\tXI:i:4294967295\n\
r3\t4\t*\t0\t0\t*\t*\t0\t0\tACG\t*\n";

fn open(bytes: impl Into<Vec<u8>>, threads: usize) -> Result<Reader> {
    let pipe = Input::from_reader("in", Cursor::new(bytes.into()));
    Reader::new(pipe, &ReadOptions::new(&Workers::new(threads), None))
}

fn convert(bytes: impl Into<Vec<u8>>, format: Format, threads: usize) -> Result<Vec<u8>> {
    let (reader, folder) = (open(bytes, threads)?, tempfile::tempdir()?);
    let path: &Path = &folder.path().join("out");
    let output = Output::create(Some(path), format.content())?;
    let mut writer = Writer::new(output, format, 1, reader.header().clone(), &Workers::new(threads))?;
    for batch in reader {
        writer.write(&batch?)?;
    }
    writer.finish()?;
    Ok(std::fs::read(path)?)
}

fn through_bam(sam: &str, threads: usize) -> String {
    let bam = convert(sam, Format::Bam, threads).unwrap();
    String::from_utf8(convert(bam, Format::Sam, threads).unwrap()).unwrap()
}

#[test]
fn unusual_but_valid_sam_survives_bam() {
    let sam = format!("{HEADER}{}", RECORDS.repeat(5000));
    assert!(through_bam(&sam, 1) == sam && through_bam(&sam.replace('\n', "\r\n"), 3) == sam);
    assert_eq!(through_bam(HEADER, 1), HEADER);
}

#[test]
fn a_cigar_too_long_for_its_field_survives_bam() {
    let (cigar, bases) = ("1M1D".repeat(200_000), "A".repeat(200_000));
    let sam = format!("{HEADER}long\t0\ta:1*\t1\t9\t{cigar}\t*\t0\t0\t{bases}\t*\tNM:i:1\n");
    assert!(through_bam(&sam, 2) == sam);
}

#[test]
fn every_cut_of_bam_and_every_cut_inside_a_sam_line_is_an_error() {
    let sam = format!("{HEADER}{RECORDS}").into_bytes();
    let bam = convert(sam.clone(), Format::Bam, 1).unwrap();
    let sam_cuts = (1..sam.len()).filter(|&length| sam[length - 1] != b'\n').map(|length| &sam[..length]);
    for stump in (0..bam.len()).map(|length| &bam[..length]).chain(sam_cuts) {
        assert!(convert(stump, Format::Sam, 1).is_err(), "cut to {} bytes", stump.len());
    }
}

#[test]
fn malformed_sam_names_the_line_and_the_cause() {
    for (line, cause) in [
        ("r\t0\tc\t1\t0\t1M\t*\t0\t0\tA\t*", "the contig 'c' has no @SQ line"),
        ("r\t0\tb\t1\t0\t2M\t*\t0\t0\tA\t*", "its CIGAR and its bases differ"),
        ("r\t0\tb\t1\t0\t1S1N\t*\t0\t0\tA\t*\tCG:B:I,32", "its CIGAR and its bases differ"),
        ("r\t0\tb\t1\t256\t1M\t*\t0\t0\tA\t*", "bad MAPQ '256'"),
        ("r\t0\tb\t1\t0\t1M\t*\t0\t0\tA\t*\tNM:i:x", "bad tag 'NM:i:x'"),
        ("r\t0\tb", "not a SAM record"),
    ] {
        let error = format!("{:#}", convert(format!("{HEADER}{line}\n"), Format::Sam, 1).unwrap_err());
        assert!(error.starts_with(&format!("in: line 7: {cause}")), "{error}");
    }
}

#[test]
fn edits_change_only_what_they_name() {
    let mut reader = open(format!("{HEADER}{RECORDS}"), 1).unwrap();
    let (original, mut edited) = (reader.next_batch().unwrap().unwrap(), Batch::default());
    let mut record = edited.push(original.at(0).unwrap());
    record.set_name(b"renamed");
    record.set_mapq(7);
    record.set_tag(*b"NM", TagValue::Integer(70_000));
    record.remove_tags(|tag| tag == *b"XA");
    record.set_tag(*b"RG", TagValue::Text(b"pool"));
    let mut line = Vec::new();
    sam_text::format(Record::check(edited.as_bytes(), 2).unwrap(), reader.header(), &mut line);
    assert_eq!(
        String::from_utf8(line).unwrap(),
        "renamed\t99\ta:1*\t5\t7\t2H1S2=1X1I3N1D1M\t=\t590000000\t-7\tA=GTNC\t!+5?I~\t\
         NM:i:70000\tXF:f:0.25\tXH:H:1A\tRG:Z:pool\n"
    );
}

fn merged(inputs: &[&[usize]]) -> Result<Vec<(usize, usize)>> {
    let line = |start: &usize| format!("r\t0\tb\t{}\t0\t1M\t*\t0\t0\tA\t*\n", start + 1);
    let readers =
        inputs.iter().map(|starts| open(HEADER.to_owned() + &String::from_iter(starts.iter().map(line)), 1));
    let (mut merge, mut order) = (Merge::new(readers.collect::<Result<_>>()?)?, Vec::new());
    while let Some((input, record)) = merge.next_record()? {
        order.push((record.position().unwrap(), input));
    }
    Ok(order)
}

#[test]
fn merging_orders_by_position_then_input_and_refuses_disorder() {
    assert_eq!(merged(&[&[3, 3, 9], &[], &[1, 3]]).unwrap(), [(1, 2), (3, 0), (3, 0), (3, 2), (9, 0)]);
    assert!(merged(&[&[1], &[5, 4]]).unwrap_err().to_string().contains("not sorted by coordinate"));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_damaged_record_is_refused_or_safe_to_read(
        damage in prop::collection::vec((4_usize..100, any::<u8>()), 1..4),
    ) {
        let mut reader = open(format!("{HEADER}{RECORDS}"), 1).unwrap();
        let mut bytes = reader.next_batch().unwrap().unwrap().at(0).unwrap().as_bytes().to_vec();
        damage.into_iter().for_each(|(at, byte)| bytes[at] = byte);
        if let Ok(record) = Record::check(&bytes, 2) {
            let mut line = Vec::new();
            sam_text::format(record, reader.header(), &mut line);
            prop_assert!(line.starts_with(record.name()) && line.ends_with(b"\n"));
        }
    }
}
