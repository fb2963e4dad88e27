//! Bad input gets one line, exit 1 and no output.

use crate::world::{WORLD, records, succeed, with_header};

#[track_caller]
fn assert_refused(arguments: &str, stdin: &str, cause: &str) {
    let output = WORLD.run(&format!("{arguments} --quiet -o refused"), stdin.as_bytes());
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(message.contains(cause) && message.lines().count() == 1, "{message}");
    assert_eq!(output.status.code(), Some(1));
    assert!(!WORLD.has("refused"));
}

#[test]
fn another_reference() {
    WORLD.write("other.fa", WORLD.read("ref.fa").replace("GA", "AG"));
    succeed(WORLD.run("index -r other.fa -o other.repeats", b""));
    assert_refused("-r other.fa --model mapq.model in.sam", "", "another reference");
    assert_refused("train -r other.fa tandem.sam", "", "another reference");
    assert_refused("train -r ref.fa --repeats other.repeats tandem.sam", "", "another reference");
    let shuffled = WORLD
        .read("tandem.sam")
        .replace("\tc1", "\tc#")
        .replace("\tc2", "\tc1")
        .replace("\tc3", "\tc2")
        .replace("\tc#", "\tc3");
    assert_refused("train -r ref.fa", &shuffled, "index is not of ref.fa");
}

#[test]
fn another_aligner() {
    let renamed = |name| WORLD.read(name).replace("ID:toy", "ID:bwa");
    assert_refused("-r ref.fa --model mapq.model", &renamed("in.sam"), "aligned by bwa");
    assert_refused("train -r ref.fa", &renamed("tandem.sam"), "aligned by bwa");
}

#[test]
fn lost_tags() {
    assert_refused(
        "-r ref.fa --model mapq.model",
        &WORLD.read("in.sam").replace("XS:i", "XY:i"),
        "needs (XS)",
    );
}

#[test]
fn reads_that_are_not_tandem_pairs() {
    assert_refused("train -r ref.fa in.sam", "", "not from qtip-sim");
    let as_single = r#"awk -v OFS='\t' '!/^@/ { $2 = 0 } 1' tandem.sam"#;
    WORLD.write("single.sh", format!("cat >/dev/null; {as_single}"));
    assert_refused("-r ref.fa --aligner 'sh single.sh' in.sam", "", "bwa mem -p");
}

#[test]
fn single_reads_aligned_as_pairs() {
    let mut records = records(WORLD.read("tandem.sam"));
    for record in &mut records {
        let mut fields = Vec::from_iter(record[0].split('_'));
        fields[2] = "0";
        record[0] = fields.join("_");
    }
    assert_refused("train -r ref.fa", &with_header(&records), "bowtie2 -U");
}

#[test]
fn a_failing_aligner() {
    let run =
        |aligner: &str, cause| assert_refused(&format!("-r ref.fa --aligner '{aligner}' in.sam"), "", cause);
    run("echo no index >&2; exit 3", "no index");
    run("cat >/dev/null; cat tandem.sam; echo out of memory >&2; false", "out of memory");
    run("cat tandem.sam", "did not read the tandem reads");
    run("cat >/dev/null; head -100 tandem.sam", "returned 59 of");
}

#[test]
fn cut_off_files() {
    let input = WORLD.read("in.sam");
    assert_refused("-r ref.fa --model mapq.model", &input[..input.len() - 1], "cut off");
    let index = succeed(WORLD.run("index -r ref.fa", b""));
    WORLD.write("cut.repeats", &index[..index.len() - 1]);
    assert_refused("-r ref.fa --model mapq.model --repeats cut.repeats in.sam", "", "cut off");
    WORLD.write("cut.model", &std::fs::read(WORLD.path("mapq.model")).unwrap()[..500]);
    assert_refused("-r ref.fa --model cut.model in.sam", "", "cut off");
}

#[test]
fn a_command_is_never_taken_from_the_header() {
    let input = WORLD.read("in.sam").replace("ID:toy", "ID:toy\tCL:touch ran");
    assert_eq!(WORLD.run("-r ref.fa", input.as_bytes()).status.code(), Some(2));
    assert!(!WORLD.has("ran"));
}
