//! Records of every shape that the VCF specification has, and some that only bcftools accepts.

use crate::Case;

const TRUTH: [&str; 2] = ["c 2 C G . . . GT 0/1", "c 10 CA C . . . GT 1/1"];
const FILES: &str = "--truth truth.vcf calls.vcf";

/// One sample is compared by haplotype, and as a pool by allele.
fn counts(truth: &[&str], calls: &[&str]) -> [String; 2] {
    let case = Case::new().vcf("truth.vcf", "s", truth).vcf("calls.vcf", "s", calls);
    let case = case.with("one.csv", "sample,pool\ns,s\n");
    ["", " --match allele --sheet one.csv"]
        .map(|options| case.counts(&format!("{FILES}{options}"), "all all"))
}

#[test]
fn records_that_spell_no_variant_of_the_sample_count_on_neither_side() {
    for record in [
        "c 30 T <DEL> . . END=40;SVTYPE=DEL GT 0/1",
        "c 30 N <DUP:TANDEM>,<INS> . . . GT 1/2",
        "c 30 T T]d:5],[<ctg1>:1[T . . . GT 1/2",
        "c 30 T T. . . . GT 0/1",
        "c 0 N .[d:5[ . . . GT 0/1",
        "c 52 N ]d:5]. . . . GT 0/1",
        "<ctg1> 1 A ]c:30]A . . . GT 0/1",
        "c 11 A * . . . GT 1/1",
        "c 11 A T,* . . . GT 2/2",
        "c 30 T . . . . GT 0/0",
        "c 30 T <NON_REF> . . END=50 GT:DP 0/0:30",
        "c 30 T A,<*> . . . GT 0/0",
        "c 30 T A . . . GT ./.",
        "c 30 T A . . . GT:AD .:0,0",
        "c 30 T A . . . GT 0/.",
        "c 30 T T . . . GT 1/1",
    ] {
        let more = [TRUTH[0], record, TRUTH[1]];
        assert_eq!([counts(&TRUTH, &more), counts(&more, &TRUTH)], [["2 0 2 0"; 2]; 2], "{record}");
    }
}

#[test]
fn a_call_is_found_however_its_record_is_dressed() {
    for record in [
        "c 2 C G,<NON_REF> 30 PASS . GT:AD 0/1:5,5,0",
        "c 2 C *,G inf . . GT 2|1",
        "c 2 c g NA pass . GT:DP:GQ |1|0",
        "c 2 C G -1 . . DP:GT 9:./1",
        "c 2 Y G 1e3  A=B;;C GT 0/1 ",
    ] {
        assert_eq!(counts(&TRUTH, &[TRUTH[1], record]), ["2 0 2 0"; 2], "{record}");
    }
}

#[test]
fn ploidy_may_change_from_record_to_record() {
    let records = ["c 2 C G . . . GT 0/1", "c 30 T A . . . GT 1", "d 2 C G,T . . . GT 0/1/2"];
    assert_eq!(counts(&records, &records), ["4 0 4 0"; 2]);
    let case = Case::new().vcf("truth.vcf", "s", &records).vcf("calls.vcf", "s", &records);
    assert_eq!(case.counts(&format!("{FILES} --match genotype"), "all all"), "3 0 3 0");
}

#[test]
fn without_genotypes_a_listed_allele_is_called() {
    for (samples, record) in
        [("", "c 2 C G"), ("", "c 2 C G . . ."), ("s", "c 2 C G . . . DP 9"), ("s", "c 2 C G . . . GT ./.")]
    {
        let case = Case::new().vcf("truth.vcf", "s", &TRUTH).vcf("calls.vcf", samples, &[record]);
        assert_eq!(case.counts(FILES, "all all"), "1 1 1 0", "{record}");
    }
}

#[test]
fn a_header_without_records_calls_nothing() {
    assert_eq!(counts(&TRUTH, &[]), ["0 2 0 0"; 2]);
    assert_eq!(counts(&[], &TRUTH), ["0 0 0 2"; 2]);
}

#[test]
fn the_reference_may_be_masked_and_its_names_may_hold_colons() {
    let records = ["HLA-A*01:01 2 C G . . . GT 0/1", "HLA-A*01:01 6 AA A . . . GT 0/1"];
    let calls = ["HLA-A*01:01 2 C G . . . GT 0/1", "HLA-A*01:01 4 GA G . . . GT 0/1"];
    let case = Case::new().vcf("truth.vcf", "s", &records).vcf("calls.vcf", "s", &calls);
    let case = case.with("ref.fa", ">HLA-A*01:01\ngYtgaaaaTC\n");
    assert_eq!(case.counts(FILES, "all all"), "2 0 2 0");
    assert_eq!(case.counts(&format!("{FILES} --region HLA-A*01:01:3-9"), "all all"), "1 0 1 0");
}
