//! What comes out of good input.

use std::collections::HashMap;

use crate::world::{WORLD, records, succeed, with_header};

const APPLY: &str = "-r ref.fa --model mapq.model -O sam --ties calibrated";
/// Stands in for the aligner: the tandem reads are the same in every run, so their alignments are too.
const ALIGNER: &str = "--aligner 'cmp - tandem.fq && cat tandem.sam'";

fn rewrite(arguments: &str, input: &str) -> Vec<Vec<String>> {
    records(succeed(WORLD.run(arguments, input.as_bytes())))
}

fn measure(model: &str, name: &str) -> f64 {
    let rewritten =
        succeed(WORLD.run(&format!("-r ref.fa --model {model} --ties calibrated -u in.sam"), b""));
    let report = String::from_utf8(succeed(WORLD.run("eval --truth truth.tsv", &rewritten))).unwrap();
    report.lines().find_map(|line| line.strip_prefix(&format!("summary\t{name}\t"))).unwrap().parse().unwrap()
}

#[test]
fn the_model_learns_more_than_a_renaming_could() {
    assert!(measure("mapq.model", "rca_pct") < -3.0);
    assert!(measure("mapq.model", "rce_pct") < measure("mapq.model", "rce_relabel_pct") - 3.0);
}

#[test]
fn the_published_method_calibrates() {
    succeed(WORLD.run("train -r ref.fa --method qtip tandem.sam -o forest.model", b""));
    assert!(measure("forest.model", "rce_pct") < -10.0);
}

#[test]
fn only_mapq_changes_and_unique_reads_keep_theirs() {
    let input = WORLD.read("in.sam");
    let (before, after) = (records(&input), rewrite(APPLY, &input));
    assert_eq!(before.len(), after.len());
    for (index, (old, new)) in before.iter().zip(&after).enumerate() {
        let mut expected = old.clone();
        expected[4].clone_from(&new[4]);
        expected[6] = if old[2] == old[6] { "=".into() } else { old[6].clone() };
        expected[13] = format!("MQ:i:{}", after[index ^ 1][4]);
        expected.push(format!("Zm:i:{}", old[4]));
        assert_eq!(*new, expected);
        assert!(old[2][1..].parse::<u32>().unwrap() < 16 || new[4] == "60", "{new:?}");
    }
    assert!(after.iter().any(|record| record[4] == "3"));
}

#[test]
fn ties_stay_at_zero_by_default() {
    let after = rewrite("-r ref.fa --model mapq.model -O sam in.sam", "");
    assert!(after.iter().all(|record| (record[4] == "0") == (record[14] == "Zm:i:0")));
}

#[test]
fn one_step_equals_three_and_a_second_pass_changes_nothing() {
    let expected = rewrite(&format!("{APPLY} -t 1 in.sam"), "");
    let one_step = format!("-r ref.fa -O sam --ties calibrated -t 3 {ALIGNER}");
    assert_eq!(rewrite(&one_step, &WORLD.read("in.sam")), expected);
    assert_eq!(rewrite(&one_step, &with_header(&expected)), expected);
}

#[test]
fn sorted_input_gives_the_same_records() {
    let sort = |mut records: Vec<Vec<String>>| {
        records.sort_by_key(|record| (record[2].clone(), record[3].parse::<u32>().unwrap()));
        records
    };
    let expected = sort(rewrite(&format!("{APPLY} in.sam"), ""));
    let sorted = with_header(&sort(records(WORLD.read("in.sam"))));
    WORLD.write("sorted.sam", &sorted);
    assert_eq!(rewrite(APPLY, &sorted), expected);
    assert_eq!(rewrite(&format!("{APPLY} sorted.sam"), ""), expected);
    assert_eq!(rewrite(&format!("-r ref.fa -O sam --ties calibrated {ALIGNER}"), &sorted), expected);
}

#[test]
fn a_stored_index_changes_nothing() {
    succeed(WORLD.run("index -r ref.fa -o ref.repeats", b""));
    let model = succeed(WORLD.run("train -r ref.fa --repeats ref.repeats tandem.sam", b""));
    assert_eq!(model, std::fs::read(WORLD.path("mapq.model")).unwrap());
}

#[test]
fn a_model_that_cannot_beat_the_aligner_leaves_mapq_alone() {
    // This aligner knows the truth.
    let mut tandem = records(WORLD.read("tandem.sam"));
    for (index, record) in tandem.iter_mut().enumerate() {
        let origin = qtip_sim::origin::Name::parse(record[0].as_bytes()).unwrap().origins[index % 2].unwrap();
        let mut names = Vec::from_iter((0..40).map(|contig| format!("c{contig}")));
        names.sort();
        record[4] = if names[origin.contig] == record[2] { "60" } else { "0" }.into();
    }
    let input = records(WORLD.read("in.sam"));
    let training = WORLD.run("train -r ref.fa -o idle.model", with_header(&tandem).as_bytes());
    assert!(String::from_utf8_lossy(&training.stderr).contains("leaves MAPQ alone"));
    let after = rewrite("-r ref.fa --model idle.model -O sam", &with_header(&input));
    assert!(
        input
            .iter()
            .map(|record| (&record[4], record.len()))
            .eq(after.iter().map(|record| (&record[4], record.len())))
    );
}

#[test]
fn records_outside_the_training_keep_their_mapq() {
    let tie = records(WORLD.read("in.sam"))
        .into_iter()
        .find(|record| record[2] == "c0" && record[4] == "0")
        .unwrap();
    let variant = |name: &str, changes: &[(usize, &str)]| {
        let mut record = tie.clone();
        record[0] = name.into();
        changes.iter().for_each(|&(field, value)| record[field] = value.into());
        record
    };
    let input = [
        variant("plain", &[]),
        variant("no_qualities", &[(10, "*")]),
        variant("secondary", &[(1, "321")]),
        variant("split", &[(13, "SA:Z:c1,1,+,50M50S,0,0;")]),
        variant("no_bases", &[(9, "*"), (10, "*")]),
        variant("single", &[(1, "0")]),
        variant("short", &[(5, "50M"), (9, &tie[9][..50]), (10, "*")]),
        variant("no_tag", &[(12, "XY:i:1")]),
    ];
    let after: HashMap<_, _> =
        rewrite(APPLY, &with_header(&input)).into_iter().map(|r| (r[0].clone(), r[4].clone())).collect();
    for record in &input {
        assert_eq!(
            after[&record[0]] != "0",
            ["plain", "no_qualities"].contains(&&*record[0]),
            "{}",
            record[0]
        );
    }
}

#[test]
fn a_header_without_records_needs_no_aligner() {
    let output = succeed(WORLD.run("-r ref.fa -O sam --aligner false", with_header(&[]).as_bytes()));
    assert!(String::from_utf8(output).unwrap().lines().last().unwrap().starts_with("@PG\tID:qtip-fit"));
}

#[test]
fn eval_draws_a_page_and_reads_origins_from_names() {
    let rewritten = succeed(WORLD.run(&format!("{APPLY} tandem.sam"), b""));
    let report = succeed(WORLD.run("eval -r ref.fa --model mapq.model --html page.html", &rewritten));
    assert!(String::from_utf8(report).unwrap().contains("summary\trce_pct\t-"));
    let page = WORLD.read("page.html");
    assert!(page.matches("<svg").count() == 4 && page.contains("96-mer copies"));
}
