//! Flowgrams.

use crate::{Run, bases};

fn edits(read: &[u8], truth: &[u8]) -> usize {
    let mut row: Vec<usize> = (0..=truth.len()).collect();
    for base in read {
        let mut diagonal = row[0];
        row[0] += 1;
        for at in 0..truth.len() {
            let cost = (diagonal + usize::from(*base != truth[at])).min(row[at].min(row[at + 1]) + 1);
            diagonal = std::mem::replace(&mut row[at + 1], cost);
        }
    }
    row[truth.len()]
}

#[test]
fn flowgrams_are_called_best_from_their_context() {
    let run = Run::simulate("--flows 240 --clusters 700 --phix 0.4 --mixed 0 --noise 0.07");
    let errors = |options: &str| run.errors(bases(&run.call(&format!("--no-trim {options} in"))), edits);
    let [default, roche, pyrobayes] = ["-t 2", "--method 454", "--method pyrobayes"].map(errors);
    let length = run.text("truth.fa").len();
    assert!(
        default < roche.min(pyrobayes) && roche.max(pyrobayes) * 20 < length,
        "{default} {roche} {pyrobayes} of {length}"
    );

    let (whole, trimmed) = (run.call("--no-trim -t 1 in"), run.call("in"));
    let is_keyless = |(whole, trimmed): &(&str, &str)| whole.strip_prefix("TCAG") == Some(trimmed);
    assert!(bases(&whole).zip(bases(&trimmed)).filter(is_keyless).count() > 690);
    run.intensity_io("view @in -o @in.tsv");
    run.intensity_io("read @in.tsv -o @again");
    run.call("train -o model again");
    assert!(run.call("--model model again") == trimmed);
}

#[test]
fn stored_flowgrams_and_their_model_still_open() {
    let run = Run::stored("flows", "v1.flows", "truth.fa");
    let errors = run.errors(bases(&run.call("--model model --no-trim in")), edits);
    assert!(errors * 50 < run.text("truth.fa").len(), "{errors}");
}
