//! Each kind of alignment that samtools accepts, through every tool that reads alignments.

use std::{collections::BTreeSet, fs, sync::LazyLock};

use ngs_core::{
    align::{Format, ReadOptions},
    pipeline::Workers,
};
use phredline_tests::Shell;

const FLAG: usize = 1;
const CONTIG: usize = 2;
const POSITION: usize = 3;
const MAPQ: usize = 4;
const CIGAR: usize = 5;
const BASES: usize = 9;
const QUALITIES: usize = 10;
const READ_LENGTH: usize = 75;
const TRAIN: &str = "qtip-sim -r ref.fa in.bam | xtask align ref.fa | qtip-fit train -r ref.fa > mapq.model";

/// A SAM file and its reference.
#[derive(Clone)]
struct Case {
    header: String,
    records: Vec<Vec<String>>,
    fasta: String,
    /// Empty if it must be trained anew.
    model: Vec<u8>,
}

/// What the tools made of a case.
#[derive(Debug, PartialEq)]
struct Results {
    tandem_reads: String,
    mapqs: Vec<String>,
    /// Without their contig's name.
    calls: Vec<String>,
}

static CLEAN: LazyLock<(Case, Results)> = LazyLock::new(|| {
    let shell = Shell::new(None).unwrap();
    // A second copy of some of the genome gives the MAPQ model work to do.
    let script = format!(
        "xtask cohort first --bases 30000 --samples 1 --pool-size 1
         (cat first/ref.fa; sed -n '100,170{{s/GATC/GCTC/;p}}' first/ref.fa) > twice.fa
         xtask cohort . --reference twice.fa --samples 1 --pool-size 1
         intensity-io simulate -r s1.fa --paired --cycles {READ_LENGTH} --clusters 4000 | ibis-call |
             xtask align ref.fa --sample s1 | xtask sort > s1.bam
         pool-merge --no-PG s1.bam > in.bam; {TRAIN}; pool-merge --no-PG -O sam s1.bam"
    );
    let sam = shell.run(&script).unwrap();
    let case = Case {
        header: sam.split_inclusive('\n').filter(|line| line.starts_with('@')).collect(),
        records: fields(&sam),
        fasta: fs::read_to_string(shell.path("ref.fa")).unwrap(),
        model: fs::read(shell.path("mapq.model")).unwrap(),
    };
    let results = case.run();
    let changed = case.records.iter().zip(&results.mapqs).filter(|(record, new)| record[MAPQ] != **new);
    assert!(changed.count() > 50 && results.calls.len() > 100 && !results.tandem_reads.is_empty());
    (case, results)
});

fn fields(sam: &str) -> Vec<Vec<String>> {
    let records = sam.lines().filter(|line| !line.starts_with('@'));
    records.map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

impl Case {
    fn clean() -> Self {
        CLEAN.0.clone()
    }

    fn bases(&self) -> String {
        self.fasta.lines().skip(1).collect()
    }

    /// Changes every `step`th record that is aligned whole, given the bases that it is aligned to.
    fn respell(mut self, step: usize, change: impl Fn(&mut Vec<String>, &str)) -> Self {
        let (bases, whole) = (self.bases(), format!("{READ_LENGTH}M"));
        for record in self.records.iter_mut().filter(|record| record[CIGAR] == whole).step_by(step) {
            let start = record[POSITION].parse::<usize>().unwrap() - 1;
            change(record, &bases[start..start + READ_LENGTH]);
        }
        self
    }

    /// Runs the tools on it as SAM and as BAM, and checks that no record is lost or changed.
    fn run(&self) -> Results {
        let shell = Shell::new(None).unwrap();
        let lines = self.records.iter().map(|record| record.join("\t") + "\n");
        fs::write(shell.path("in.sam"), self.header.clone() + &String::from_iter(lines)).unwrap();
        fs::write(shell.path("ref.fa"), &self.fasta).unwrap();
        fs::write(shell.path("mapq.model"), &self.model).unwrap();
        to_bam(&shell);
        if self.model.is_empty() {
            shell.run(TRAIN).unwrap();
        }
        let [from_sam, from_bam] = ["in.sam", "in.bam"].map(|input| self.run_on(&shell, input));
        assert!(from_sam == from_bam, "SAM and BAM give different results");
        from_bam
    }

    fn run_on(&self, shell: &Shell, input: &str) -> Results {
        let run = |command: &str| shell.run(&format!("{command} {input}")).unwrap();
        let [fitted, merged] =
            ["qtip-fit -O sam -r ref.fa --model mapq.model --ties calibrated", "pool-merge -O sam"].map(run);
        let [fitted, merged] = [fields(&fitted), fields(&merged)];
        let kept = |records: &[Vec<String>]| {
            Vec::from_iter(
                records.iter().map(|fields| [&fields[FLAG..MAPQ], &fields[CIGAR..=QUALITIES]].concat()),
            )
        };
        assert!(kept(&fitted) == kept(&self.records) && kept(&merged) == kept(&self.records));
        let calls = run("pool-snv -r ref.fa --ploidy 2");
        let calls = calls.lines().filter(|line| !line.starts_with('#') && line.contains("\tPASS\t"));
        Results {
            tandem_reads: run("qtip-sim -r ref.fa --tandem-reads 2000"),
            mapqs: fitted.into_iter().map(|mut record| record.swap_remove(MAPQ)).collect(),
            calls: calls.map(|line| line.split_once('\t').unwrap().1.to_owned()).collect(),
        }
    }

    #[track_caller]
    fn assert_same_results(&self) {
        let (ours, clean) = (self.run(), &CLEAN.1);
        assert!(ours.tandem_reads == clean.tandem_reads, "the tandem reads differ");
        assert!(ours.mapqs == clean.mapqs, "the MAPQs differ");
        let first_difference = ours.calls.iter().zip(&clean.calls).find(|(ours, clean)| ours != clean);
        assert!(ours.calls == clean.calls, "the calls differ: {first_difference:?}");
    }

    /// For a case that holds less evidence than the clean one.
    #[track_caller]
    fn assert_similar_calls(&self) {
        let alleles = |results: &Results| {
            BTreeSet::from_iter(results.calls.iter().map(|call| String::from_iter(call.split('\t').take(4))))
        };
        let results = self.run();
        let (ours, clean) = (alleles(&results), alleles(&CLEAN.1));
        let (lost, new) = (clean.difference(&ours).count(), ours.difference(&clean).count());
        assert!(
            10 * lost < clean.len() && 20 * new < clean.len(),
            "of {}, {lost} lost, {new} new",
            clean.len()
        );
        assert!(!results.tandem_reads.is_empty());
    }
}

fn to_bam(shell: &Shell) {
    shell.convert("in.sam", "in.bam", Format::Bam, &ReadOptions::new(&Workers::new(1), None)).unwrap();
}

#[test]
fn repeated_header_ids() {
    let mut case = Case::clean();
    let repeated = case.header.split_inclusive('\n').filter(|line| !line.starts_with("@HD"));
    case.header += &String::from_iter(repeated);
    case.assert_same_results();
}

#[test]
fn no_read_groups() {
    let mut case = Case::clean();
    case.header = case.header.split_inclusive('\n').filter(|line| !line.starts_with("@RG")).collect();
    case.records.iter_mut().for_each(|record| record.retain(|field| !field.starts_with("RG:Z:")));
    case.assert_same_results();
}

#[test]
fn operations_that_tell_matches_from_mismatches() {
    let case = Case::clean().respell(1, |record, reference| {
        let matches = Vec::from_iter(record[BASES].chars().zip(reference.chars()).map(|(a, b)| a == b));
        let runs = matches.chunk_by(|a, b| a == b);
        record[CIGAR] = runs.map(|run| format!("{}{}", run.len(), if run[0] { '=' } else { 'X' })).collect();
    });
    case.assert_same_results();
}

#[test]
fn bases_written_as_equal_signs() {
    let case = Case::clean().respell(1, |record, reference| {
        let pairs = record[BASES].chars().zip(reference.chars());
        record[BASES] = pairs.map(|(base, expected)| if base == expected { '=' } else { base }).collect();
    });
    case.assert_same_results();
}

#[test]
fn hard_clips() {
    Case::clean()
        .respell(2, |record, _| record[CIGAR] = format!("3H{}9H", record[CIGAR]))
        .assert_same_results();
}

#[test]
fn skips() {
    let case = Case::clean().respell(5, |record, _| {
        record[CIGAR] = format!("30M15N{}M", READ_LENGTH - 45);
        [BASES, QUALITIES].into_iter().for_each(|field| record[field].replace_range(30..45, ""));
    });
    case.assert_similar_calls();
}

#[test]
fn missing_bases_or_qualities() {
    let case = Case::clean().respell(11, |record, _| record[QUALITIES] = "*".to_owned());
    case.respell(13, |record, _| record[BASES..=QUALITIES].fill("*".to_owned())).assert_similar_calls();
}

#[test]
fn unknown_mapq() {
    let unknown = |record: &mut Vec<String>, _: &str| record[MAPQ] = record[MAPQ].replace("60", "255");
    Case::clean().respell(2, unknown).assert_similar_calls();
}

#[test]
fn a_read_with_more_operations_than_bam_has_room_for() {
    const PAIRS: usize = 33_000;
    let mut case = Case::clean();
    let bases = String::from_iter(case.bases().chars().take(PAIRS).flat_map(|base| [base, 'T']));
    let (cigar, qualities) = ("1M1I".repeat(PAIRS), "5".repeat(bases.len()));
    let group = case.records[0].iter().find(|field| field.starts_with("RG:Z:")).unwrap();
    let long = fields(&format!("long\t0\tchr\t1\t60\t{cigar}\t*\t0\t0\t{bases}\t{qualities}\t{group}"));
    case.records.splice(0..0, long);
    case.assert_similar_calls();
}

#[test]
fn a_contig_name_with_colons_and_a_star() {
    const NAME: &str = "A*01:02:3-4";
    let mut case = Case::clean();
    case.header = case.header.replace("SN:chr", &format!("SN:{NAME}"));
    case.fasta = case.fasta.replace("chr", NAME);
    case.records.iter_mut().for_each(|record| record[CONTIG] = record[CONTIG].replace("chr", NAME));
    case.model.clear();
    let results = case.run();
    // The name goes into the tandem reads' names, by which the aligner breaks ties, so the model differs.
    let is_near = |(a, b): &(&String, &String)| a.parse::<u8>().unwrap().abs_diff(b.parse().unwrap()) <= 10;
    let near = results.mapqs.iter().zip(&CLEAN.1.mapqs).filter(is_near).count();
    assert!(10 * near > 9 * case.records.len() && results.calls == CLEAN.1.calls);
}

#[test]
fn a_hundred_thousand_contigs() {
    let mut case = Case::clean();
    let lines = String::from_iter((0..100_000).map(|number| format!("@SQ\tSN:s{number}\tLN:4\n")));
    case.header = case.header.replace("@SQ", &format!("{lines}@SQ"));
    case.fasta.extend((0..100_000).map(|number| format!(">s{number}\nACGT\n")));
    case.model.clear();
    case.assert_similar_calls();
}

#[test]
fn a_header_with_no_records() {
    let case = Case { records: Vec::new(), ..Case::clean() };
    assert_eq!(case.run(), Results { tandem_reads: String::new(), mapqs: Vec::new(), calls: Vec::new() });
}
