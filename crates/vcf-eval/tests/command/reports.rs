//! The outputs beside the summary.

use serde_json::{Value, json};

use crate::pools::{FILES, cohort};

#[test]
fn annotated_labels_add_up_to_the_summary() {
    let (case, options) = (cohort(), format!("{FILES} --annotated labels.vcf calls.vcf"));
    for (scope, column) in [("all", 7), ("p", 9), ("q", 10)] {
        let summary = case.counts(&options, &format!("{scope} all"));
        let labels = case.read("labels.vcf");
        let count = |side: &str, label: &str| {
            let records = labels.lines().filter(|line| line.contains(&format!("\tSIDE={side}")));
            records.filter(|line| line.split('\t').nth(column).unwrap().contains(label)).count()
        };
        let counts = [count("truth", "TP"), count("truth", "FN"), count("call", "TP"), count("call", "FP")];
        assert_eq!(counts.map(|count| count.to_string()).join(" "), summary, "{scope}");
    }
    assert!(case.read("labels.vcf").contains("c\t10\t.\tCA\tC\t"));
}

#[test]
fn p_values_sweep_from_low_to_high_and_promise_errors() {
    let calls = ["c 2 C G . . . PVAL 1E-8 0.5", "c 7 T C . . . PVAL 0.1 .", "c 40 A G . . . PVAL 0.01 1"];
    let case = cohort().vcf("p.vcf", "p q", &calls);
    let results =
        case.attempt(&format!("{FILES} --score FORMAT/PVAL --sweep sweep.tsv --format json p.vcf")).unwrap();
    let rows: Vec<_> = case
        .read("sweep.tsv")
        .lines()
        .skip(1)
        .take(3)
        .map(|row| row.split('\t').skip(2).take(5).collect::<Vec<_>>().join(" "))
        .collect();
    assert_eq!(rows, ["1e-8 1 2 1 0", "0.01 2 1 2 0", "0.1 2 1 2 1"]);
    let results: Value = serde_json::from_str(&results).unwrap();
    assert_eq!(
        results["calibration"][0],
        json!({"caller": "calls", "type": "snv", "from": 10, "calls": 1, "promised": 0.1, "wrong": 1})
    );
}

#[test]
fn callers_side_by_side_share_false_calls_and_names_stay_text() {
    let case = cohort().vcf("other.vcf", "", &["d 7 T C 9 . .", "d 12 A C 9 . ."]);
    let options = format!("{FILES} --caller one=calls.vcf --caller @<i>=other.vcf --html page.html");
    assert_eq!(case.cells(&options, "all snv", "caller fp"), "one 1; '@<i> 2");
    assert!(case.read("page.html").contains("@&lt;i&gt;") && !case.read("page.html").contains("<i>"));
    let results: Value =
        serde_json::from_str(&case.attempt(&format!("{options} --format json")).unwrap()).unwrap();
    let expected =
        json!([{"callers": ["@<i>"], "false_calls": 1}, {"callers": ["one", "@<i>"], "false_calls": 1}]);
    assert_eq!(results["false_call_overlap"], expected);
}
