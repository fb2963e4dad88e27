//! The main input and output: pipes, terminals, signals, and streams that are cut off.

use std::fs;

use phredline_tests::{Shell, TOOLS};

use crate::{FILTERS, Filter, assert_refused, attempt, chain, files};

#[test]
fn help_opens_with_a_pipe_and_version_is_one_line() {
    let shell = Shell::new(None).unwrap();
    for tool in TOOLS {
        let help = shell.run(&format!("{tool} --help")).unwrap();
        assert!(help.lines().take(4).any(|line| line.contains(" | ") && line.contains(tool)), "{help}");
        let version = shell.run(&format!("{tool} --version")).unwrap();
        assert_eq!(version, format!("{tool} {}\n", ngs_core::cli::VERSION));
        assert!(shell.run(&format!("{tool} --generate man")).unwrap().contains(".SH OPTIONS"));
        assert_eq!(attempt(&shell, &format!("{tool} --no-such-option")).status.code(), Some(2));
    }
}

#[test]
fn any_kind_of_input_and_any_thread_count_give_the_same_output() {
    let shell = chain();
    for Filter { command, input } in FILTERS {
        let digest = |script: String| shell.run(&format!("{script} | grep -av '^##' | cksum")).unwrap();
        let expected = digest(format!("{command} -t 1 {input}"));
        for script in [
            format!("{command} -t 3 < {input}"),
            format!("(head -c 1 {input}; sleep 0.05; tail -c +2 {input}) | {command} -"),
            format!("{command} <(cat {input})"),
            format!("ln -sf {input} 'a link'; {command} 'a link'"),
            format!("rm -f fifo; mkfifo fifo; {command} -o fifo {input} & cat fifo"),
        ] {
            assert_eq!(digest(script.clone()), expected, "{script}");
        }
    }
}

#[test]
fn a_cut_or_corrupt_input_is_one_error_and_leaves_nothing() {
    let shell = chain();
    shell.run("touch damaged").unwrap();
    let before = files(&shell);
    for Filter { command, input } in FILTERS {
        let whole = fs::read(shell.path(input)).unwrap();
        let size = whole.len();
        let mut corrupt = whole.clone();
        corrupt[size / 2] ^= 0x10;
        let cuts = [0, 1, 3, 17, 18, 100, size / 3, size / 2, size - 29, size - 28, size - 16, size - 1];
        let damaged = cuts.map(|length| &whole[..length]).into_iter().chain([&corrupt[..], b"some words\n"]);
        for bytes in damaged {
            fs::write(shell.path("damaged"), bytes).unwrap();
            assert_refused(&shell, &format!("{command} --quiet -o out damaged"), 1, "damaged");
            assert_refused(&shell, &format!("{command} --quiet -o out < <(cat damaged)"), 1, "stdin");
        }
        assert_eq!(files(&shell), before, "{command}");
    }
}

#[test]
fn a_stage_that_fails_makes_the_next_one_fail() {
    let shell = chain();
    for (failing, next) in [
        ("head -c -9 run.tiles | intensity-io read", "ibis-call"),
        ("head -c -9 run.tiles | ibis-call --format bam", "qtip-sim -r ref.fa"),
        ("head -c -9 s1.bam | qtip-fit -r ref.fa --model mapq.model", "pool-merge"),
        ("head -c -9 pools.bam | pool-merge -O sam", "pool-snv -r ref.fa"),
        ("head -c -9 pools.bam | pool-snv -r ref.fa", "vcf-eval -r ref.fa --truth truth.vcf"),
    ] {
        assert_refused(&shell, &format!("({failing} || true) 2> /dev/null | {next} --quiet"), 1, "stdin");
    }
}

#[test]
fn output_faults_are_reported_and_a_closed_pipe_is_not() {
    let shell = chain();
    let before = files(&shell);
    for Filter { command, input } in FILTERS {
        assert_refused(&shell, &format!("{command} --quiet -o {input} {input}"), 2, "is an input");
        assert_refused(&shell, &format!("{command} --quiet -o {input} < {input}"), 2, "is an input");
        assert_refused(&shell, &format!("{command} --quiet -o absent/out {input}"), 1, "absent/out");
        assert_refused(&shell, &format!("ulimit -f 0; {command} --quiet -o out {input}"), 1, "cannot write");
        let (closed, writer) = std::io::pipe().unwrap();
        drop(closed);
        let output = shell.command(&format!("{command} --quiet {input}")).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(141), &[][..]), "{command}");
    }
    assert_eq!(files(&shell), before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_terminal_gets_no_binary_and_gives_no_input() {
    let shell = chain();
    for command in ["intensity-io read run.tiles", "ibis-call train run.tiles", "pool-merge s1.bam"] {
        assert_refused(&shell, &format!("{command} --quiet > /dev/ptmx"), 2, "the output is binary");
    }
    for Filter { command, .. } in FILTERS {
        assert_refused(&shell, &format!("{command} < /dev/ptmx"), 2, "no input");
    }
}

#[test]
fn a_signal_leaves_no_file() {
    let shell = chain();
    shell.run("mkfifo stalled; mkdir folder").unwrap();
    for Filter { command, input } in FILTERS {
        let script = format!(
            "TMPDIR=folder {command} -o folder/out stalled & exec 3> stalled; head -c -1 {input} >&3
             sleep 0.2; kill $!; wait $! || echo $?; ls -A folder"
        );
        assert_eq!(shell.run(&script).unwrap(), "143\n", "{command}");
    }
}

#[test]
fn a_signal_ends_every_process_of_the_aligner() {
    let shell = chain();
    // The FIFO reaches its end only when the last process that holds it has gone.
    let script = "mkfifo held
                  qtip-fit -r ref.fa --aligner 'sleep 300 > held | sleep 300' s1.bam -o out.bam &
                  exec 3< held; kill $!; wait $! || echo $?; read -t 60 -u 3 || echo $?";
    assert_eq!(shell.run(script).unwrap(), "143\n1\n");
}

#[test]
fn the_chain_finds_the_cohorts_variants_with_no_flag_repeated() {
    let shell = chain();
    let script =
        "pool-merge -u samples.csv | pool-snv -r ref.fa | vcf-eval -r ref.fa --truth truth.vcf --format json";
    let summary = &shell.json(script).unwrap()["summary"];
    assert_eq!([&summary[3]["scope"], &summary[6]["scope"]], ["pool1", "pool2"]);
    assert!(summary[0]["f1"].as_f64().unwrap() > 0.9, "{summary}");
}
