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

#[test]
fn a_long_deletion_on_one_side_does_not_make_the_calls_inside_it_too_complex() {
    let genome = random_bases(20_000);
    let snv = |at: usize| format!("{} {} {} 0/1", at + 1, &genome[at..=at], other_base(&genome[at..=at]));
    let calls: Vec<_> = (500..15_000).step_by(100).map(snv).collect();
    let deletion = format!("100 {} {} 0/1", &genome[99..16_000], &genome[99..100]);
    let calls: Vec<_> = calls.iter().map(String::as_str).collect();
    let case = sample(&[&[deletion.as_str()], &calls[..]].concat(), &calls)
        .with("ref.fa", &format!(">c\n{genome}\n"));
    assert_eq!(case.cells(FILES, "all all", "truth_tp fn fp too_complex"), "145 1 0 0");
}

fn random_bases(length: usize) -> String {
    let base = |at: usize| ['A', 'C', 'G', 'T'][ngs_core::seed::hash(1, &at.to_le_bytes()) as usize % 4];
    (0..length).map(base).collect()
}

fn other_base(base: &str) -> &'static str {
    if base == "A" { "C" } else { "A" }
}

/// `POS REF ALT` of the change from the contig to `changed`, with up to `padding` more bases on each
/// side than it needs. A gap in a repeat lies at its right end, or with `is_left` at its left.
fn spelled(changed: &str, is_left: bool, padding: [usize; 2]) -> String {
    let (old, new) = (CONTIG.as_bytes(), changed.as_bytes());
    let mut prefix = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let mut suffix = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let overlap = (prefix + suffix).saturating_sub(old.len().min(new.len()));
    *(if is_left { &mut prefix } else { &mut suffix }) -= overlap;
    let (start, suffix) = (prefix.saturating_sub(1 + padding[0]), suffix.saturating_sub(padding[1]));
    format!("{} {} {}", start + 1, &CONTIG[start..old.len() - suffix], &changed[start..new.len() - suffix])
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 40,
        rng_seed: prop::test_runner::RngSeed::Fixed(1),
        ..Default::default()
    })]

    #[test]
    fn padding_or_sliding_a_call_changes_nothing(
        start in 5_usize..40, deleted in 0_usize..4, inserted in "(A|CA|[ACGT]{0,3})",
        padding in [0_usize..5, 0_usize..5], is_left: bool, edge in 6_usize..40,
    ) {
        let changed = format!("{}{inserted}{}", &CONTIG[..start], &CONTIG[start + deleted..]);
        prop_assume!(changed != CONTIG);
        let plain = spelled(&changed, true, [0, 0]) + " 0/1";
        let [plain, respelled] = [plain.clone(), spelled(&changed, is_left, padding) + " 1|0"].map(|call| {
            let case = sample(&[&plain], &[&call]).with("one.csv", "sample,pool\ns,s\n");
            case.with("x.bed", &format!("c\t0\t{edge}\n"))
        });
        for options in ["", " --match allele", " --match allele --sheet one.csv"] {
            prop_assert_eq!(respelled.cells(&format!("{FILES}{options}"), "all all", "fn fp"), "0 0");
            let options = format!("{FILES}{options} --stratum x.bed");
            prop_assert_eq!(respelled.attempt(&options), plain.attempt(&options));
        }
    }

    #[test]
    fn joining_an_snv_and_an_indel_into_one_record_leaves_no_error(
        snv in 3_usize..20, gap in 20_usize..40, deleted in 0_usize..4, is_left: bool, genotype in "[01]/1",
    ) {
        let inserted = if deleted == 0 { "CA" } else { "" };
        let with_snv = |text: &str| [&text[..snv], other_base(&text[snv..=snv]), &text[snv + 1..]].concat();
        let with_indel = format!("{}{inserted}{}", &CONTIG[..gap], &CONTIG[gap + deleted..]);
        let record = |changed: &str| format!("{} {genotype}", spelled(changed, false, [0, 0]));
        let (first, second) = (record(&with_snv(CONTIG)), record(&with_indel));
        let joined = format!("{} {genotype}", spelled(&with_snv(&with_indel), is_left, [0, 0]));
        prop_assert_eq!(sample(&[&first, &second], &[&joined]).counts(FILES, "all all"), "2 0 1 0");
    }
}
