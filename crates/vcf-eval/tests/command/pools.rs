//! Pools, compared by allele.

use crate::Case;

pub const FILES: &str = "--truth truth.vcf --sheet sheet.csv";

/// Pools p = a + b and q = e. Sample x is in neither.
pub fn cohort() -> Case {
    let truth = [
        "c 2 C G . . . GT 0/1 1/1 0/1 0/0",
        "c 5 G A,T . . . GT 0/0 1/1 0/0 0/2",
        "c 10 CA C . . . GT 0/0 0/0 0/1 0/0",
        "c 40 A G . . . GT 0/1 0/0 0/0 0/0",
    ];
    let calls = [
        "d 7 T C 12 PASS . GT:AF 0/0/0/1:0.25 0/0:0",
        "c 2 CTAG GTAA 50 PASS . GT:AF 0/1/1/1:0.75 0/0:0",
        "c 15 AA A,AAA 40 PASS . GT:AF 0/0/0/0:0,0 0/1:0.5,0",
        "c 40 A G 3 low . GT:AF 0/0/0/1:0.25 0/0:0",
    ];
    Case::new()
        .vcf("truth.vcf", "a b e x", &truth)
        .vcf("calls.vcf", "p q", &calls)
        .with("sheet.csv", "sample,pool\na,p\nb,p\ne,q\n")
}

#[test]
fn the_group_and_each_pool_get_the_papers_measures() {
    let (case, options) = (cohort(), format!("{FILES} calls.vcf"));
    let columns =
        "truth_tp fn fp sensitivity false_share balanced_accuracy singletons singleton_sensitivity af_rmse";
    assert_eq!(case.cells(&options, "all snv", columns), "2 1 1 0.6667 0.3333 0.6667 2 0.5000 0.2795");
    assert_eq!(case.counts(&options, "all indel"), "1 0 1 0");
    assert_eq!(case.counts(&options, "q all"), "1 1 1 0");
    assert_eq!(case.cells(&options, "all snv", "best_cutoff best_balanced_accuracy"), "50.0 0.8333");
    assert_eq!(case.counts(&format!("{options} --all-records"), "all snv"), "3 0 3 1");
}

#[test]
fn membership_comes_from_the_header_or_from_a_file_a_sample() {
    let case = cohort();
    let expected = case.attempt(&format!("{FILES} calls.vcf"));
    let pools = "##pool=<ID=p,Ploidy=4,Members=\"a,b\">\n##pool=<ID=q,Ploidy=2,Members=\"e\">\n#CHROM";
    let with_header = case.read("calls.vcf").replace("#CHROM", pools);
    let case = case
        .with("pooled.vcf", &with_header)
        .vcf("a.vcf", "SAMPLE", &["c 2 C G . . . GT 0/1", "c 40 A G . . . GT 0/1"])
        .vcf("second.vcf", "b", &["c 2 CTAG GTAA . . . GT 1/1"])
        .vcf("third.vcf", "e", &["c 2 C G . . . GT 0/1", "c 13 AA A . . . GT 0/1"]);
    assert_eq!(case.attempt("--truth truth.vcf pooled.vcf"), expected);
    assert_eq!(case.attempt("--truth a.vcf --truth second.vcf --truth third.vcf pooled.vcf"), expected);
}

#[test]
fn files_without_samples_are_one_group_and_find_their_pools_by_name() {
    let case = cohort().vcf("x.p.vcf", "", &["c 2 C G 9 . AF=0.75"]).vcf(
        "x.q.vcf",
        "",
        &["c 2 C G 9 . AF=0.5", "c 7 T C 9 . AF=0.5"],
    );
    let options = format!("{FILES} x.p.vcf x.q.vcf");
    assert_eq!(case.cells(&options, "all snv", "truth_tp fn fp af_rmse"), "1 2 1 0.0000");
    assert_eq!(case.counts(&options, "p snv"), "1 2 1 0");
}

#[test]
fn counts_stand_in_for_genotypes_and_a_truth_may_have_none() {
    let case = cohort().vcf("counts.vcf", "p q", &["c 2 C G 9 . . AC 3 0"]).vcf(
        "sites.vcf",
        "",
        &["c 2 C G,T . . ."],
    );
    assert_eq!(case.counts(&format!("{FILES} counts.vcf"), "q snv"), "0 1 0 0");
    assert_eq!(case.counts("--truth sites.vcf counts.vcf", "all snv"), "1 1 1 0");
}

#[test]
fn several_beds_intersect_and_strata_are_counted_apart() {
    let case = cohort()
        .with("a.bed", "c\t0\t20\nd\t0\t9\n")
        .with("b.bed", "c\t3\t50\n")
        .with("run.bed", "c\t10\t16\n");
    let options = format!("{FILES} --confident a.bed --confident b.bed --stratum run.bed calls.vcf");
    assert_eq!(case.cells(&options, "all all", "stratum truth_tp fn fp"), "all 2 0 0; run 1 0 0");
}

#[test]
fn contradictions_name_the_site_or_the_names() {
    let case = cohort()
        .vcf("ref.vcf", "", &["c 2 C G . . .", "c 3 A G . . ."])
        .vcf("named.vcf", "", &["chr1 2 C G . . ."])
        .vcf("apart.vcf", "", &["d 2 C G . . ."])
        .vcf("short.vcf", "p q", &["c 2 C G . . . GT 0/1"])
        .vcf("gt.vcf", "p", &["c 2 C G . . . GT 0/2"])
        .with("more.csv", "sample,pool\nnobody,p\n");
    for (options, cause) in [
        ("ref.vcf", "ref.vcf: line 4: REF at c:3 is A, but the reference ref.fa has T"),
        ("named.vcf", "contig 'chr1' is not in the reference ref.fa, which has 'c', 'd'"),
        ("apart.vcf", "the truth is on 'c' and the calls on 'd'"),
        ("short.vcf", "line 3: has 1 of the header's 2 samples"),
        ("gt.vcf", "GT '0/2' names an allele that ALT lacks"),
        ("--sheet more.csv calls.vcf", "the truth lacks the samples 'nobody'"),
    ] {
        let (code, message) = case.attempt(&format!("--truth truth.vcf {options}")).unwrap_err();
        assert!(code == 1 && message.contains(cause) && message.lines().count() == 1, "{message}");
    }
}

#[test]
fn order_and_threads_change_nothing_over_many_batches() {
    let genome = "ACGTTGCA".repeat(20_000);
    let record = |site: usize| format!("{} {} A G {} . .", ["c", "d"][site % 2], site / 2 * 8 + 1, site % 50);
    let sites = |step: usize| (0..40_000).filter(move |site| site % step != 0);
    let case = Case::new()
        .with("ref.fa", &format!(">c\n{genome}\n>d\n{genome}\n"))
        .vcf("truth.vcf", "", &Vec::from_iter(sites(4).map(record)))
        .vcf("calls.vcf", "", &Vec::from_iter(sites(5).map(record)))
        .vcf("reversed.vcf", "", &Vec::from_iter(sites(5).rev().map(record)));
    assert_eq!(case.counts("--truth truth.vcf -t 1 calls.vcf", "all snv"), "24000 6000 24000 8000");
    assert_eq!(
        case.attempt("--truth truth.vcf -t 3 reversed.vcf"),
        case.attempt("--truth truth.vcf -t 1 calls.vcf")
    );
}
