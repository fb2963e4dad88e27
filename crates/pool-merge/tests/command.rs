//! The `pool-merge` binary on small SAM files.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    process::{Command, Output},
};

use tempfile::TempDir;

const CONTIG: &str = "@SQ\tSN:c\tLN:10000\n";
const PAIRS: usize = 2000;

/// 40x of pairs whose names are the same in every sample. `XS` keeps the truth for the tests.
fn reads(sample: &str) -> Vec<(usize, String)> {
    let read = |pair: usize, flag, start: usize| {
        (
            start,
            format!(
                "r{pair}\t{flag}\tc\t{start}\t60\t100M\t*\t0\t0\t*\t*\tRG:Z:{sample}\tXS:Z:{sample}{pair}\n"
            ),
        )
    };
    (0..PAIRS).flat_map(|pair| [read(pair, 65, 1 + pair * 4), read(pair, 129, 1901 + pair * 4)]).collect()
}

fn sam(samples: &[&str]) -> String {
    let mut lines: Vec<_> = samples.iter().flat_map(|sample| reads(sample)).collect();
    lines.sort();
    let groups: String = samples.iter().map(|sample| format!("@RG\tID:{sample}\tSM:{sample}\n")).collect();
    format!("{CONTIG}{groups}{}", String::from_iter(lines.into_iter().map(|line| line.1)))
}

fn cohort() -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    ["a", "b", "c"].iter().for_each(|sample| write(&format!("{sample}.sam"), &sam(&[sample])));
    write("all.sam", &sam(&["a", "b", "c"]));
    write("sheet.csv", "sample,pool,path,ploidy\na,p,a.sam,\nb,p,b.sam,1\nc,q,c.sam,\n");
    folder
}

fn shell(folder: &TempDir, script: &str) -> Output {
    let script = script.replace("pool-merge", env!("CARGO_BIN_EXE_pool-merge"));
    Command::new("bash").args(["-eo", "pipefail", "-c", &script]).current_dir(folder).output().unwrap()
}

fn text(folder: &TempDir, script: &str) -> String {
    let output = shell(folder, script);
    assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn records(sam: &str) -> BTreeSet<&str> {
    sam.lines().filter(|line| !line.starts_with('@')).collect()
}

#[test]
fn pools_are_recorded_and_reads_are_disguised_but_stay_paired() {
    let pooled = text(&cohort(), "pool-merge -O sam --fraction 0.5 sheet.csv");
    assert!(pooled.contains("@RG\tID:p\tSM:p\tpl:3\tmb:a,b\n@RG\tID:q\tSM:q\tpl:2\tmb:c\n"));
    let mut origins = BTreeMap::<_, Vec<_>>::new();
    for record in records(&pooled) {
        let fields: Vec<_> = record.split('\t').collect();
        assert_eq!(fields[12], if fields[11].starts_with("XS:Z:c") { "RG:Z:q" } else { "RG:Z:p" });
        origins.entry(fields[0]).or_default().push(fields[11]);
    }
    assert!(origins.values().all(|mates| mates.len() == 2 && mates[0] == mates[1]));
    assert!((2850..3150).contains(&origins.len()), "{}", origins.len());
}

#[test]
fn fractions_nest_seeds_differ_and_output_thins_again() {
    let folder = cohort();
    let run = |options| text(&folder, &format!("pool-merge -O sam {options} sheet.csv"));
    let (half, quarter) = (run("--fraction 0.5 -t 1"), run("--fraction 0.25"));
    assert!(records(&quarter).is_subset(&records(&half)));
    assert!(records(&half) == records(&run("--fraction 0.5 -t 3")));
    assert!(records(&half) != records(&run("--fraction 0.5 --seed 1")));
    let again = text(&folder, "pool-merge --fraction 0.5 sheet.csv | pool-merge -O sam --fraction 0.5");
    assert!((2750..3250).contains(&records(&again).len()));
    assert!(again.contains("SM:p\tpl:3\tmb:a,b\n"));
}

#[test]
fn every_way_to_name_the_samples_gives_the_same_reads() {
    let folder = cohort();
    let run = |command: &str| {
        text(&folder, &command.replace("pool-merge", "pool-merge -O sam --fraction 0.3 --pool-size 2"))
    };
    let expected = run("pool-merge sheet.csv");
    for command in [
        "pool-merge < sheet.csv",
        "pool-merge <(cat sheet.csv)",
        "pool-merge --sheet sheet.csv",
        "cat all.sam | pool-merge --sheet sheet.csv",
        "pool-merge a.sam <(cat b.sam) c.sam",
        "sed 's/[abc].sam/all.sam/' sheet.csv | pool-merge",
        "pool-merge --split out sheet.csv; cat out/pool1.sam out/pool2.sam",
    ] {
        assert!(records(&run(command)) == records(&expected), "{command}");
    }
}

#[test]
fn pools_of_pools_keep_their_individuals_and_copies() {
    let script = "pool-merge sheet.csv | pool-merge -O sam --pool-size 2";
    assert!(text(&cohort(), script).contains("@RG\tID:pool1\tSM:pool1\tpl:5\tmb:a,b,c\n"));
}

#[test]
fn files_of_one_name_are_told_apart_by_a_sheet() {
    let script = "mkdir x y; grep -v ^@RG a.sam | tee x/s.sam > y/s.sam
                  printf 'sample,path\\nx,x/s.sam\\ny,y/s.sam' | pool-merge -O sam";
    let pooled = text(&cohort(), script);
    assert!(pooled.contains("\tpl:4\tmb:x,y\n") && records(&pooled).len() == 4 * PAIRS);
}

#[test]
fn odd_alignments_keep_every_field_but_their_names() {
    let long = format!("{}\t*\t0\t0\t{}\t*", "1M1I".repeat(40_000), "AC".repeat(40_000));
    let reads = [
        "0\tHLA-A*01:01\t1\t255\t5H2=1X1=\t*\t0\t0\t==T=\t*",
        "16\tHLA-A*01:01\t2\t60\t2M90000N2M\t*\t0\t0\t*\t*",
        &format!("0\tlong\t2000000000\t60\t{long}"),
        "4\t*\t0\t0\t*\t*\t0\t0\tACGT\tIIII",
    ];
    let (folder, header) = (cohort(), "@SQ\tSN:HLA-A*01:01\tLN:100000\n@SQ\tSN:long\tLN:2100000000\n");
    let sam = header.to_owned() + &reads.map(|read| format!("r\t{read}\n")).concat();
    fs::write(folder.path().join("odd.sam"), sam).unwrap();
    let pooled = text(&folder, "pool-merge odd.sam | pool-merge -O sam | grep -v ^@ | cut -f 2-");
    assert!(pooled.lines().eq(reads.map(|read| format!("{read}\tRG:Z:pool1"))));
    assert!(text(&folder, "grep ^@ odd.sam | pool-merge -O sam").contains(header));
}

#[test]
fn depth_is_reached_from_a_pipe_too() {
    let count = records(&text(&cohort(), "cat all.sam | pool-merge -O sam --depth 10")).len();
    assert!((2750..3250).contains(&count), "{count}");
}

#[test]
fn a_thousand_inputs_fit_a_low_limit_on_open_files() {
    let folder = tempfile::tempdir().unwrap();
    for sample in 0..1000 {
        fs::write(folder.path().join(format!("{sample}.sam")), format!("{CONTIG}{}", reads("x")[0].1))
            .unwrap();
    }
    assert_eq!(records(&text(&folder, "ulimit -n 256; pool-merge -O sam *.sam")).len(), 1000);
}

#[test]
fn a_pool_name_stays_inside_the_output_folder() {
    let listing = text(&cohort(), "echo 'path,pool\na.sam,../up' | pool-merge --split out; ls out");
    assert_eq!(listing, "%2E.%2Fup.bam\n");
}

#[test]
fn bad_input_names_its_cause_and_leaves_no_output() {
    let folder = cohort();
    for (command, cause) in [
        ("pool-merge a.sam <(sed s/LN:10000/LN:10001/ b.sam)", "another reference"),
        ("(cat a.sam; sed -n 3p a.sam) | pool-merge", "not sorted by coordinate"),
        ("pool-merge --sheet sheet.csv a.sam b.sam", "sample 'c' is not in the input"),
        ("sed s/b.sam/a.sam/ sheet.csv | pool-merge", "given for both 'a' and 'b'"),
        ("sed s/b.sam/gone.sam/ sheet.csv | pool-merge", "gone.sam: cannot open"),
        ("sed 's/RG:Z:b/RG:Z:z/' all.sam | pool-merge", "has no read group with an SM"),
        ("sed 's/ID:b/ID:a/' all.sam | pool-merge", "read group 'a' is of both 'a' and 'b'"),
        ("mkdir x y; grep -v ^@RG a.sam | tee x/s.sam > y/s.sam; pool-merge ?/s.sam", "both be named 's'"),
        ("pool-merge <(pool-merge a.sam) <(pool-merge b.sam)", "pool 'pool1' was declared before"),
        ("head -c 5000 a.sam | pool-merge", "cut off"),
    ] {
        let output = shell(&folder, &format!("{command} -o out.bam"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{command}: {message}");
        assert!(!folder.path().join("out.bam").exists());
    }
}
