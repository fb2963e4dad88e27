//! The inputs that options name: references, models, indexes, truth sets, regions and sheets.

use std::fs;

use phredline_tests::Shell;

use crate::{assert_refused, bgzip, chain, files};

/// A command for each tool that reads a reference, with `{}` in its place.
const REFERENCE_USERS: [&str; 7] = [
    "intensity-io simulate --clusters 50 -r {}",
    "ibis-call run.tiles --control {}",
    "qtip-sim --tandem-reads 500 s1.bam -r {}",
    "qtip-fit --no-PG --model mapq.model s1.bam -r {}",
    "pool-merge --no-PG s1.bam -r {}",
    "pool-snv pools.bam -r {}",
    "vcf-eval --truth truth.vcf calls.bcf -r {}",
];

/// Every other kind of side file, and a command that reads it.
const OTHERS: [(&str, &str); 9] = [
    ("bases.model", "ibis-call run.tiles --model {}"),
    ("mapq.model", "qtip-fit --no-PG -r ref.fa s1.bam --model {}"),
    ("ref.repeats", "qtip-sim -r ref.fa --tandem-reads 500 s1.bam --repeats {}"),
    ("pools.model", "pool-snv -r ref.fa pools.bam --model {}"),
    ("confident.bed", "pool-snv -r ref.fa pools.bam --targets {}"),
    ("confident.bed", "pool-merge --no-PG s1.bam --targets {}"),
    ("confident.bed", "vcf-eval -r ref.fa --truth truth.vcf calls.bcf --confident {}"),
    ("truth.vcf", "vcf-eval -r ref.fa calls.bcf --truth {}"),
    ("samples.csv", "vcf-eval -r ref.fa --truth truth.vcf calls.bcf --sheet {}"),
];

fn with_models() -> Shell {
    let shell = chain();
    let script = "ibis-call train run.tiles > bases.model; qtip-fit index -r ref.fa > ref.repeats
                  pool-snv train -r ref.fa pools.bam > pools.model";
    shell.run(script).unwrap();
    shell
}

/// Of the output, without the header lines that quote the command.
fn digest(shell: &Shell, command: &str, path: &str) -> String {
    shell.run(&format!("{} | grep -av '^##' | cksum", command.replace("{}", path))).unwrap()
}

#[test]
fn every_spelling_of_a_reference_gives_the_same_result_and_nothing_is_written_beside_it() {
    let shell = chain();
    let script = r#"
        sed -i '3s/^./N/' ref.fa
        qtip-sim -r ref.fa --tandem-reads 4000 s1.bam | xtask align ref.fa |
            qtip-fit train -r ref.fa > mapq.model
        mkdir 'read only'; cd 'read only'
        sed '3s/^N/R/; 5,40y/ACGT/acgt/; s/$/\r/' ../ref.fa > masked.fa
        sed '1s/$/ a title/; 7s/./&\n/9' ../ref.fa | gzip > uneven.fa.gz
        (echo '>chr'; tail -n +2 ../ref.fa | tr -d '\n' | fold -w 70) > stale.fa
        printf 'chr\t5000\t5\t60\t61\n' > stale.fa.fai"#;
    shell.run(script).unwrap();
    fs::write(shell.path("read only/blocks.fa"), bgzip(&[&fs::read(shell.path("ref.fa")).unwrap()])).unwrap();
    shell.run("chmod a-w 'read only'").unwrap();
    let before = files(&shell);
    for command in REFERENCE_USERS {
        let expected = digest(&shell, command, "ref.fa");
        for name in ["masked.fa", "uneven.fa.gz", "stale.fa", "blocks.fa"] {
            assert_eq!(
                digest(&shell, command, &format!("'read only/{name}'")),
                expected,
                "{command}: {name}"
            );
        }
    }
    assert_eq!(files(&shell), before);
    shell.run("chmod u+w 'read only'").unwrap();
}

#[test]
fn any_of_them_can_be_a_pipe_or_a_link_with_a_space_in_its_name() {
    let shell = with_models();
    for (file, command) in REFERENCE_USERS.map(|command| ("ref.fa", command)).into_iter().chain(OTHERS) {
        let expected = digest(&shell, command, file);
        shell.run(&format!("ln -sf {file} 'a link'; rm -f fifo; mkfifo fifo")).unwrap();
        let through_fifo = digest(&shell, &format!("cat {file} > fifo & {command}"), "fifo");
        let others =
            [format!("<(cat {file})"), "'a link'".to_owned()].map(|path| digest(&shell, command, &path));
        assert!(through_fifo == expected && others == [expected.as_str(); 2], "{command}");
    }
}

#[test]
fn a_cut_or_damaged_one_is_refused_wherever_its_format_can_tell() {
    let shell = with_models();
    for (file, command) in REFERENCE_USERS.map(|command| ("ref.fa", command)).into_iter().chain(OTHERS) {
        let plain = fs::read(shell.path(file)).unwrap();
        let whole = if plain.starts_with(b"PHREDLN") { plain } else { bgzip(&[&plain]) };
        let (size, mut damaged) = (whole.len(), whole.clone());
        damaged[size / 3] ^= 4;
        let cuts = [20, size / 2, size - 28, size - 1].map(|length| &whole[..length]);
        for bytes in cuts.into_iter().chain([&damaged[..]]) {
            fs::write(shell.path("damaged"), bytes).unwrap();
            assert_refused(
                &shell,
                &format!("{} --quiet -o out", command.replace("{}", "damaged")),
                1,
                "damaged",
            );
            assert!(!shell.path("out").exists());
        }
    }
}

#[test]
fn none_is_replaced_by_the_output() {
    let shell = with_models();
    for (file, command) in REFERENCE_USERS.map(|command| ("ref.fa", command)).into_iter().chain(OTHERS) {
        assert_refused(
            &shell,
            &format!("{} --quiet -o {file}", command.replace("{}", file)),
            2,
            "is an input",
        );
    }
}
