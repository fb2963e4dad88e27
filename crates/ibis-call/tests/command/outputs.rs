//! What is written besides the bases: names, flags, barcodes, chances and codes.

use std::fs;

use crate::{Reads, Run, bases, parse};

#[test]
fn pairs_carry_their_barcodes_and_flags() {
    let run = Run::simulate(
        "--clusters 400 --read-structure 40T4B4B40T --phix 0.2 --mixed 0.1 --barcodes ACGTTGCA",
    );
    let (reads, truth) = (run.reads("in").0, run.truth());
    for (pair, truth) in reads.chunks(2).zip(truth.chunks(2)) {
        assert_eq!(pair[0][0].replace(" 1:", " 2:"), pair[1][0]);
        let is_control = truth[0][0].contains("phiX");
        assert!(
            pair[0][0].contains(":Y:")
                || pair[0][0].contains(if is_control { ":N:2:" } else { ":N:0:ACGT+TGCA" }),
            "{pair:?}"
        );
    }
    let kept: Reads = reads.iter().filter(|read| read[0].contains(":N:0:")).cloned().collect();
    assert!(
        reads.iter().any(|read| read[0].contains(":Y:"))
            && run.reads("--drop-failed --drop-control in").0 == kept
    );
    run.reads("--split out in");
    let file = |read: &str| parse(&fs::read_to_string(run.path(&format!("out_{read}.fastq"))).unwrap());
    assert!(file("R2").iter().eq(reads.iter().skip(1).step_by(2)));
    assert!(file("I2").iter().zip(file("R1")).all(|(index, read)| read[0].ends_with(&index[1])));
}

#[test]
fn probabilities_sum_to_one_and_agree_with_the_qualities() {
    let run = Run::simulate("--clusters 300 --cycles 20 --noise 0.15");
    let (fastq, table) = (run.call("--method rolexa --probabilities p.tsv in"), run.text("p.tsv"));
    assert_eq!(table.lines().count(), 301);
    for (record, row) in fastq.lines().collect::<Vec<_>>().chunks(4).zip(table.lines().skip(1)) {
        let chances: Vec<f64> = row.split('\t').skip(1).map(|cell| cell.parse().unwrap()).collect();
        for (chances, (base, quality)) in chances.chunks(4).zip(record[1].bytes().zip(record[3].bytes())) {
            let promised = 1.0 - ngs_core::phred::to_error(f64::from(quality - 33));
            assert!((chances.iter().sum::<f64>() - 1.0).abs() < 1e-4);
            assert!((chances[usize::from(ngs_core::dna::code(base))] - promised).abs() < 1e-4);
        }
    }
    assert!(bases(&run.call("--method rolexa --iupac in")).any(|read| read.contains('M')));
}

#[test]
fn spots_get_their_codes_and_few_others_get_any() {
    let run = Run::simulate("--clusters 1500 --cycles 10 --phix 0");
    let truth = run.text("truth.fa");
    let truth: Vec<&str> = truth.lines().skip(1).step_by(2).collect();
    let listed: std::collections::BTreeSet<&str> = truth[..1000].iter().copied().collect();
    let rows: String = listed.iter().map(|code| format!("{};gene {code}\r\n", code.to_lowercase())).collect();
    fs::write(run.path("book.csv"), format!("\u{feff}Barcode;Gene\r\n{rows}")).unwrap();
    let (mut right, mut wrong) = (0, 0);
    for (row, truth) in run.call("--codebook book.csv in").lines().skip(1).zip(truth) {
        let cells: Vec<&str> = row.split('\t').collect();
        right += usize::from(cells[5] == format!("gene {truth}"));
        wrong += usize::from(cells[4] == "assigned" && cells[6] != truth);
    }
    assert!(right > 970 && wrong < 15, "{right} right, {wrong} wrong");
}

#[test]
fn users_names_stay_text() {
    let genome = String::from_utf8_lossy(&intensity_io::phix::sequence()[..900]).into_owned();
    let run =
        Run::of_genome(&format!(">g\n{genome}\n"), "--clusters 600 --cycles 50 --phix 0 --fragment 100");
    // A wrong base brings the contig's name into the report.
    let wrong = if &genome[449..450] == "A" { 'C' } else { 'A' };
    fs::write(run.path("c.fa"), format!("><script>\n{}{wrong}{}\n", &genome[..449], &genome[450..])).unwrap();
    run.call("--method bustard --control c.fa --html report.html in");
    assert!(run.text("report.html").contains("&lt;script&gt;"));

    fs::write(run.path("t.csv"), "run,spot,A1,C1,G1,T1\n-x:1:y,\"=a\n@b\",9,1,1,1\n").unwrap();
    fs::write(run.path("book.csv"), "name,code\n=SUM(1),A\n").unwrap();
    run.intensity_io("read @t.csv -o @spots");
    assert!(run.call("--probabilities p.tsv spots").lines().next().unwrap().ends_with(" =a_@b"));
    assert!(run.text("p.tsv").contains("\n'-x:1:y:"));
    assert!(run.call("--codebook book.csv spots").contains("\n'=a @b\t"));
    assert!(run.call("--format bam -u --sample a\tb\n@CO spots").contains("\tSM:a b @CO\t"));
    run.call("--split $(a)*;b spots");
    assert!(run.path("$(a)*;b_R1.fastq").exists());
}
