//! What all seven binaries must do alike, through real pipes.

mod alignments;
#[cfg(target_os = "linux")]
mod limits;
mod side_files;
mod streams;

use std::{io::Write, process::Output};

use ngs_core::{bgzf, pipeline::Workers};
use phredline_tests::Shell;

/// A filter, and an input for it in a format whose every cut can be known.
struct Filter {
    command: &'static str,
    input: &'static str,
}

const FILTERS: [Filter; 7] = [
    Filter { command: "intensity-io view", input: "run.tiles" },
    Filter { command: "ibis-call", input: "run.tiles" },
    Filter { command: "qtip-sim -r ref.fa --tandem-reads 2000", input: "s1.bam" },
    Filter { command: "qtip-fit --no-PG -r ref.fa --model mapq.model", input: "s1.bam" },
    Filter { command: "pool-merge --no-PG", input: "s1.bam" },
    Filter { command: "pool-snv -r ref.fa", input: "pools.bam" },
    Filter { command: "vcf-eval -r ref.fa --truth truth.vcf", input: "calls.bcf" },
];

/// A folder with every filter's input, each made by the stage before it.
fn chain() -> Shell {
    let shell = Shell::new(None).unwrap();
    let script = r#"
        cp "$ROOT"/fixtures/chain/* .
        intensity-io simulate -r s1.fa --paired --cycles 30 --clusters 300 > run.tiles
        qtip-sim -r ref.fa --tandem-reads 4000 s1.bam | xtask align ref.fa |
            qtip-fit train -r ref.fa > mapq.model
        pool-merge samples.csv > pools.bam
        pool-snv -r ref.fa pools.bam -o calls.bcf"#;
    shell.run(script).unwrap();
    shell
}

fn attempt(shell: &Shell, script: &str) -> Output {
    shell.command(script).output().unwrap()
}

#[track_caller]
fn assert_refused(shell: &Shell, script: &str, code: i32, cause: &str) {
    let output = attempt(shell, script);
    let message = String::from_utf8_lossy(&output.stderr);
    let is_clear = message.lines().count() == 1 && message.contains(": error: ") && message.contains(cause);
    assert!(output.status.code() == Some(code) && is_clear, "{script}: {}: {message}", output.status);
}

fn files(shell: &Shell) -> String {
    shell.run("ls -AR").unwrap()
}

fn bgzip(parts: &[&[u8]]) -> Vec<u8> {
    let mut writer = bgzf::Writer::new(Vec::new(), 1, &Workers::new(1));
    writer.write_all(&parts.concat()).unwrap();
    writer.finish().unwrap()
}
