//! What `simulate` makes, and what `stats` finds in it.

use std::{fs, path::Path};

use crate::{FIXTURES, Folder};

#[test]
fn stats_recover_what_was_simulated() {
    let table = Folder::new("").run(
        "io simulate -r $FIXTURES/chain/ref.fa --clusters 2000 --cycles 60 --phasing 0.008 \\
             --prephasing 0.003 --decay 0.01 --t-accumulation 0.005 --mixed 0 | io stats --html qc.html
         grep -q '<svg' qc.html",
    );
    let (names, values) = table.split_once('\n').unwrap();
    let figure =
        |name| names.split('\t').zip(values.split_whitespace()).find(|cell| cell.0 == name).unwrap().1;
    let truths = [
        ("phasing", 0.008),
        ("prephasing", 0.003),
        ("decay", 0.01),
        ("t_accumulation", 0.005),
        ("A_in_C", 0.62),
    ];
    for (name, truth) in truths {
        assert!((figure(name).parse::<f64>().unwrap() / truth - 1.0).abs() < 0.15, "{name}: {table}");
    }
}

#[test]
fn text_is_the_same_at_any_thread_count() {
    let lines = Folder::new("").run(
        "io simulate -r $FIXTURES/chain/ref.fa --clusters 1000 --cycles 60 -o run
         for t in 1 3; do io view -t $t run > $t.tsv; io write -t $t --format int -o $t run; done
         cmp 1.tsv 3.tsv; diff -r 1 3; cat 3.tsv 3/*_int.txt",
    );
    assert_eq!(lines.lines().count(), 2001);
}

#[test]
fn the_truth_lies_where_it_says() {
    let fasta = Folder::new("").run(
        "io simulate -r $FIXTURES/chain/ref.fa --clusters 50 --cycles 40 --paired --phix 0 \
             --truth t.fa -o run; cat t.fa",
    );
    let reference = fs::read_to_string(Path::new(FIXTURES).join("chain/ref.fa")).unwrap();
    let genome: Vec<u8> = reference.lines().skip(1).flat_map(str::bytes).collect();
    let words: Vec<&str> = fasta.split_whitespace().collect();
    assert_eq!(words.len(), 100 * 5);
    for [_, _, position, strand, bases] in words.as_chunks().0 {
        let mut expected = genome[position.parse::<usize>().unwrap() - 1..][..40].to_vec();
        if *strand == "-" {
            ngs_core::dna::reverse_complement(&mut expected);
        }
        assert_eq!(bases.as_bytes(), expected);
    }
}
