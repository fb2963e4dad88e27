//! VCF, bgzipped VCF and BCF.
//!
//! Tools see every record as a line of text, read lazily. Typed parsers refuse many real callers'
//! files and respell what they pass through.

mod bcf;
mod header;
mod reader;
mod record;
mod writer;

pub use self::{
    header::{Header, structured_field},
    reader::Reader,
    record::{Record, genotype_alleles},
    writer::{Format, Writer},
};

#[cfg(test)]
mod tests {
    use std::io::Read;

    use proptest::prelude::*;

    use super::*;
    use crate::{
        io::{Input, Output},
        pipeline::Workers,
        reference::Contig,
    };

    const LINES: &str = "\
chr1\t5\t.\tA\tC,GT\t12.5\tPASS\tDP=300;SOMATIC\tGT:AD:AF\t0/0/1/2:70000,2,1:0.25,0.125\t.:1,.,0:.\n\
chr1\t9\trs1\tAT\t.\t.\tlow\t.\tGT\t0|0\t0\n";

    fn written(format: Format, lines: &str) -> Vec<u8> {
        let contigs = [Contig { name: "chr1".to_owned(), length: 99 }];
        let mut header = Header::new(&contigs, vec!["a pool".to_owned(), "b".to_owned()]);
        for line in [
            r#"##FILTER=<ID=low,Description="Low, or worse">"#,
            r#"##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">"#,
            r#"##INFO=<ID=SOMATIC,Number=0,Type=Flag,Description="Somatic">"#,
            r#"##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">"#,
            r#"##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Depths">"#,
            r#"##FORMAT=<ID=AF,Number=A,Type=Float,Description="Frequencies">"#,
        ] {
            header.push(line);
        }
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out");
        let output = Output::create(Some(&path), format.content()).unwrap();
        let mut writer = Writer::new(output, format, &header, &Workers::new(1)).unwrap();
        writer.write_lines(lines.as_bytes()).unwrap();
        writer.finish().unwrap();
        std::fs::read(path).unwrap()
    }

    fn read(bytes: &[u8]) -> anyhow::Result<String> {
        let pipe = Input::from_reader("in", std::io::Cursor::new(bytes.to_vec()));
        let (mut reader, mut lines) = (Reader::new(pipe, &Workers::new(1))?, String::new());
        assert_eq!(reader.header().samples(), ["a pool", "b"]);
        while reader.advance()? {
            lines.extend([str::from_utf8(reader.record()?.line())?, "\n"]);
        }
        Ok(lines)
    }

    /// Values around the limits of each of BCF's integer types.
    fn integer() -> impl Strategy<Value = String> {
        let edges = prop::sample::select(vec![0, 127, -120, 32_767, -32_760, i32::MAX - 2, i32::MIN + 10]);
        (edges, -2..=2).prop_map(|(edge, step): (i32, i32)| (edge + step).to_string())
    }

    /// A list with missing items, which may be longer than a type byte can count.
    fn list(item: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
        let item = prop::option::weighted(0.8, item).prop_map(|item| item.unwrap_or_else(|| ".".to_owned()));
        prop::collection::vec(item, 1..18).prop_map(|items| items.join(","))
    }

    fn line() -> impl Strategy<Value = String> {
        let float = || prop::num::f32::NORMAL.prop_map(|value| value.to_string());
        let cell = || {
            ("[0-2.]([/|][0-2.]){0,20}", list(integer()), list(float()))
                .prop_map(|(genotype, depths, shares)| format!("{genotype}:{depths}:{shares}"))
        };
        let site = r"[1-9][0-9]{0,8}\t(\.|rs1)\t[ACGTN]{1,200}\t(\.|[ACGT]{1,20}(,\*|,<DEL>){0,2})";
        let fields = (site, float(), r"PASS|low|\.", integer(), "(;SOMATIC)?", cell(), cell());
        fields.prop_map(|(site, quality, filter, depth, flag, first, second)| {
            format!("chr1\t{site}\t{quality}\t{filter}\tDP={depth}{flag}\tGT:AD:AF\t{first}\t{second}\n")
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]

        #[test]
        fn every_format_round_trips(lines in prop::collection::vec(line(), 0..5)) {
            let lines = lines.concat() + LINES;
            for format in [Format::Vcf, Format::VcfGz, Format::Bcf] {
                prop_assert_eq!(&read(&written(format, &lines)).unwrap(), &lines, "{:?}", format);
            }
        }
    }

    #[test]
    fn every_cut_that_can_be_known_is_an_error() {
        for format in [Format::Vcf, Format::VcfGz, Format::Bcf] {
            let whole = written(format, LINES);
            for length in (0..whole.len()).filter(|&n| format != Format::Vcf || !whole[..n].ends_with(b"\n"))
            {
                assert!(read(&whole[..length]).is_err(), "{format:?} cut to {length}");
            }
        }
    }

    #[test]
    fn a_bcf_record_of_more_samples_than_the_header_names_is_refused() {
        let compressed = std::io::Cursor::new(written(Format::Bcf, "chr1\t5\t.\tA\tC\t.\t.\t.\n"));
        let mut bytes = Vec::new();
        Input::from_reader("in", compressed).decompressed().unwrap().read_to_end(&mut bytes).unwrap();
        assert!(read(&bytes).is_ok());
        let record = 9 + u32::from_le_bytes(*bytes[5..].first_chunk().unwrap()) as usize;
        bytes[record + 28..][..3].fill(0xff);
        assert_eq!(format!("{:#}", read(&bytes).unwrap_err()), "in: record 1: malformed BCF record");
    }

    #[test]
    fn fields_are_found_by_name() {
        let record = Record::parse(LINES.lines().next().unwrap().as_bytes()).unwrap();
        assert_eq!((record.position, record.info(b"DP"), record.info(b"D")), (4, Some(&b"300"[..]), None));
        let first = record.sample_values(b"GT").next().flatten().unwrap();
        assert_eq!(genotype_alleles(first).collect::<Vec<_>>(), [Some(0), Some(0), Some(1), Some(2)]);
    }
}
