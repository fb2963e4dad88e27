//! Drives the `qtip-sim` binary.

use std::{fs, process::Command};

use ngs_core::{dna, seed};
use qtip_sim::{
    Kind,
    origin::{Name, Origin, Provenance},
};
use rand::RngExt;

/// The contigs `a` and `b`.
fn contigs() -> [String; 2] {
    let mut rng = seed::rng(1, "test", 0);
    [(); 2].map(|()| (0..2000).map(|_| char::from(dna::letter(rng.random_range(0..4)))).collect())
}

/// The name, bases and qualities of each tandem read made of the SAM `records`.
fn simulate(records: &str, threads: &str) -> Vec<[String; 3]> {
    let (folder, [a, b]) = (tempfile::tempdir().unwrap(), contigs());
    fs::write(folder.path().join("ref.fa"), format!(">b\n{b}\n>a_alt\n{a}\n>a\n{a}\n")).unwrap();
    let header = "@SQ\tSN:a\tLN:2000\n@SQ\tSN:b\tLN:2000\n@PG\tID:bwa\tCL:bwa mem\n";
    fs::write(folder.path().join("in.sam"), header.to_owned() + &records.replace(' ', "\t")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_qtip-sim"));
    let output =
        command.current_dir(&folder).args(["-r", "ref.fa", "-t", threads, "in.sam"]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let lines = Vec::from_iter(str::from_utf8(&output.stdout).unwrap().lines());
    lines.chunks(4).map(|entry| [&entry[0][1..], entry[1], entry[3]].map(str::to_owned)).collect()
}

fn forward(bases: &str, origin: Origin) -> Vec<u8> {
    let mut bases = bases.as_bytes().to_vec();
    if origin.reverse {
        dna::reverse_complement(&mut bases);
    }
    bases
}

#[test]
fn edits_and_qualities_are_copied_to_each_origin() {
    let contigs = contigs();
    let a = &contigs[0];
    // Four clipped bases that match, a mismatch, a deletion of three, an insertion of two and `=` bases.
    let changed = char::from(dna::complement(a.as_bytes()[110]));
    let bases = format!("{}{changed}{}{}GG=====", &a[96..110], &a[111..120], &a[123..143]);
    let qualities = format!("5{}", "I".repeat(50));
    let reads = simulate(
        &format!("r 16 a 101 60 4S20M3D20M2I5M * 0 0 {bases} {qualities} AS:i:1 MQ:i:2 RG:Z:x\n"),
        "1",
    );
    assert!(reads.len() > 100);
    for [name, bases, tandem_qualities] in &reads {
        let name = Name::parse(name.as_bytes()).unwrap();
        let origin = name.origins[0].unwrap();
        // The ALT copy makes no repeat, so every read is thinned.
        assert_eq!((name.kind, name.weight, origin.reverse), (Kind::Unpaired, 6.0, true));
        assert_eq!(*tandem_qualities, qualities.chars().rev().collect::<String>());
        let Ok(start) = usize::try_from(origin.start) else { continue };
        let (read, source) = (forward(bases, origin), &contigs[origin.contig].as_bytes()[start..]);
        assert_eq!(Vec::from_iter((0..24).filter(|&at| read[at] != source[at])), [14]);
        assert_eq!((&read[24..44], &read[46..]), (&source[27..47], &source[47..52]));
    }
    let provenance = Provenance::parse(Name::parse(reads[0][0].as_bytes()).unwrap().provenance).unwrap();
    assert_eq!((provenance.aligner.0.as_str(), provenance.tags), ("bwa-mem", vec![*b"AS"]));
}

#[test]
fn every_kind_is_mimicked_in_any_order_and_at_any_thread_count() {
    let [a, b] = contigs();
    let mut records = [
        format!("proper 99 a 101 60 50M = 301 240 {} *\n", &a[100..150]),
        format!("proper 147 a 301 60 40M = 101 -240 {} *\n", &a[300..340]),
        format!("orphan 99 b 101 60 50M = 301 250 {} *\n", &b[100..150]),
        format!("apart 65 a 501 60 50M b 501 0 {} *\n", &a[500..550]),
        format!("apart 129 b 501 60 50M a 501 0 {} *\n", &b[500..550]),
        format!("half 137 a 701 60 60M = 701 0 {} *\n", &a[700..760]),
        format!("single 0 b 901 60 70M * 0 0 {} *\n", &b[900..970]),
    ];
    let reads = simulate(&records.concat(), "1");
    records.reverse();
    assert_eq!(simulate(&records.concat(), "3"), reads);

    let names = Vec::from_iter(reads.iter().map(|read| Name::parse(read[0].as_bytes()).unwrap()));
    assert!(Kind::ALL.iter().all(|&kind| names.iter().any(|name| name.kind == kind)));
    let paired = names.partition_point(|name| name.kind != Kind::Unpaired);
    for (ends, name) in reads[..paired].chunks(2).zip(names.iter().step_by(2)) {
        assert_eq!(ends[0][0].strip_suffix("/1").unwrap(), ends[1][0].strip_suffix("/2").unwrap());
        match (name.kind, name.origins) {
            (Kind::Concordant, [Some(first), Some(second)]) => {
                assert_eq!(
                    (second.contig, second.start - first.start, second.reverse),
                    (first.contig, 200, true)
                );
            }
            (Kind::Discordant, [Some(_), Some(_)]) | (Kind::OneEnd, [None, Some(_)]) => {}
            other => panic!("{other:?}"),
        }
    }
}

#[test]
fn no_alignments_give_no_reads() {
    assert!(simulate("r 4 * 0 0 * * 0 0 ACGT IIII\n", "1").is_empty());
}
