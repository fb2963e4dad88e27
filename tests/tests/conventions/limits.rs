//! A header that claims more than a limit is refused before that memory is asked for.

use std::fs;

use phredline_tests::Shell;

use crate::{FILTERS, Filter, assert_refused, bgzip, chain};

const HUGE: [u8; 4] = 0x7fff_fff0_u32.to_le_bytes();

fn with_checksum(bytes: &[u8]) -> Vec<u8> {
    [bytes, &crc32fast::hash(bytes).to_le_bytes()].concat()
}

/// With a quarter of a gigabyte of address space, from a pipe that hides how short the input is.
#[track_caller]
fn assert_refused_in_little_memory(shell: &Shell, command: &str, bytes: &[u8], cause: &str) {
    fs::write(shell.path("claim"), bytes).unwrap();
    let command = command.replace("{}", "<(cat claim)");
    assert_refused(shell, &format!("ulimit -v 250000; {command} -t 1 --quiet -o out"), 1, cause);
}

#[test]
fn alignments_and_variants() {
    let shell = chain();
    let header: &[u8] = b"BAM\x01\0\0\0\0\x01\0\0\0\x04\0\0\0chr\0\x88\x13\0\0";
    let container = with_checksum(&[&HUGE[..], &[0; 8]].concat());
    let alignments = [
        (bgzip(&[b"BAM\x01", &HUGE]), "limit of 1 GiB"),
        (bgzip(&[b"BAM\x01\0\0\0\0", &HUGE]), "cut off inside the header"),
        (bgzip(&[header, &HUGE, &[0; 40]]), "limit of 256 MB"),
        ([&b"CRAM\x03\x01"[..], &[0; 20], &container].concat(), "limit of 512 MB"),
        (b"@SQ\tSN:chr\tLN:3000000000\n".to_vec(), "limit of 2^31 - 1"),
    ];
    let text = b"##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n\0";
    let variants = [
        (bgzip(&[b"BCF\x02\x02", &HUGE]), "limit"),
        (bgzip(&[b"BCF\x02\x02", &(text.len() as u32).to_le_bytes(), text, &HUGE, &HUGE]), "limit"),
    ];
    for Filter { command, input } in FILTERS.into_iter().filter(|filter| filter.input != "run.tiles") {
        for (bytes, cause) in if input.ends_with(".bam") { &alignments[..] } else { &variants } {
            assert_refused_in_little_memory(&shell, &format!("{command} {{}}"), bytes, cause);
        }
    }
}

#[test]
fn frames_of_our_own_files() {
    const HEAD_BYTES: usize = 24;
    let shell = chain();
    for (example, command) in [
        ("bases/v1.tiles", "intensity-io view {}"),
        ("bases/v1.tiles", "ibis-call {}"),
        ("bases/v1.model", "ibis-call run.tiles --model {}"),
        ("mapq/v1-boosted.model", "qtip-fit -r ref.fa s1.bam --model {}"),
        ("pools/v1.model", "pool-snv -r ref.fa pools.bam --model {}"),
    ] {
        let whole = fs::read(phredline_tests::root().join("fixtures").join(example)).unwrap();
        let bytes = [&whole[..HEAD_BYTES], &with_checksum(&HUGE)].concat();
        assert_refused_in_little_memory(&shell, command, &bytes, "limit of 1 GiB");
    }
}
