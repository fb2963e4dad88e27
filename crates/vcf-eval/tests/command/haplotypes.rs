//! One sample a side.

use proptest::prelude::*;

use crate::{CONTIG, Case};

const FILES: &str = "--truth truth.vcf calls.vcf";

/// Each record is `POS REF ALT GT`.
fn sample(truth: &[&str], calls: &[&str]) -> Case {
    let spell = |records: &[&str]| -> Vec<String> {
        records
            .iter()
            .map(|record| record.rsplit_once(' ').unwrap())
            .map(|(site, gt)| format!("c {site} 9 . . GT {gt}"))
            .collect()
    };
    Case::new().vcf("truth.vcf", "s", &spell(truth)).vcf("calls.vcf", "s", &spell(calls))
}

#[test]
fn spellings_of_the_same_haplotypes_match() {
    for (truth, calls, expected) in [
        (&["10 CA C 0/1"][..], &["15 AA A 1|0"][..], "1 0 1 0"),
        (&["2 CT GA 1/1"], &["2 C G 1/1", "3 T A 1/1"], "1 0 2 0"),
        (&["20 GCA G,GCACA 1/2"], &["26 ACA A 0/1", "28 A ACA 0/1"], "1 0 2 0"),
        (&["10 CA C 0/1", "11 A T,* 1/2"], &["10 CA C,CT 1/2"], "2 0 1 0"),
        (&["2 C G 1"], &["2 c g 1/1"], "1 0 1 0"),
    ] {
        assert_eq!(sample(truth, calls).counts(FILES, "all all"), expected, "{truth:?}");
    }
}

#[test]
fn a_wrong_genotype_is_an_error_unless_alleles_are_asked_for() {
    let case = sample(&["2 C G 0/1", "5 G T 0/1"], &["2 C G 1/1", "5 G A 0/1", "7 T A 0/0"]);
    assert_eq!(case.cells(FILES, "all snv", "truth_tp fn fp wrong_genotype"), "0 2 2 1");
    assert_eq!(case.counts(&format!("{FILES} --match allele"), "all snv"), "1 1 1 1");
}

#[test]
fn calls_that_only_cancel_each_other_are_false() {
    assert_eq!(sample(&["2 C G 0/1"], &["10 C CA 1/1", "15 AA A 1/1"]).counts(FILES, "all indel"), "0 0 0 2");
}

#[test]
fn an_indel_at_an_edge_counts_however_it_is_spelled() {
    for bed in ["c\t0\t12\n", "c\t13\t40\n"] {
        let counts = ["10 CA C 0/1", "15 AA A 0/1"].map(|record| {
            sample(&["2 C G 0/1"], &[record])
                .with("x.bed", bed)
                .counts(&format!("{FILES} --confident x.bed"), "all indel")
        });
        assert_eq!(counts[0], counts[1]);
    }
}

#[test]
fn a_cluster_too_complex_to_search_is_reported_and_matched_exactly() {
    let records: Vec<_> = (1..=60)
        .map(|start| {
            format!("c {start} A A{},A{} . . . GT 1/2", "A".repeat(start), "A".repeat(start * 7 % 61 + 61))
        })
        .collect();
    let case =
        Case::new().with("ref.fa", &format!(">c\n{}\n", "A".repeat(80))).vcf("truth.vcf", "s", &records);
    let cells = case.cells("--truth truth.vcf truth.vcf", "all indel", "truth_tp fn fp too_complex");
    assert!(cells.starts_with("60 0 0 ") && !cells.ends_with(" 0"), "{cells}");
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn padding_a_call_changes_nothing(
        start in 5_usize..40, deleted in 0_usize..4, inserted in "[ACGT]{0,3}", before in 1_usize..5, after in 0_usize..5,
    ) {
        prop_assume!(CONTIG[start..start + deleted] != inserted);
        let record = |before: usize, after: usize| {
            let (left, right) = (&CONTIG[start - before..start], &CONTIG[start + deleted..start + deleted + after]);
            format!("{} {left}{}{right} {left}{inserted}{right} 0/1", start - before + 1, &CONTIG[start..start + deleted])
        };
        let case = sample(&[&record(1, 0)], &[&record(before, after)]).with("one.csv", "sample,pool\ns,s\n");
        for options in ["", " --match allele", " --match allele --sheet one.csv"] {
            prop_assert_eq!(case.cells(&format!("{FILES}{options}"), "all all", "fn fp"), "0 0", "{}", options);
        }
    }
}
