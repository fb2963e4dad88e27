//! What `qtip-sim` and `qtip-fit` add to `bwa mem`, and the repeat index of a whole genome.

use anyhow::Result;

use super::{Bench, Yardstick};
use crate::{
    mapq::{self, Aligner, Reads, genome},
    shell::Shell,
    usage::Usage,
};

const READS: usize = 200_000;
/// Five million pairs are this many copies of the reads, renamed. bwa's time is scaled up to match.
const COPIES: usize = 50;
const MEDIUM_COPIES: usize = 5;

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.require(&["bwa", "samtools"])?;
    let reads = Reads { seed: bench.seed, count: READS, length: 100, paired: true };
    shell.once(mapq::HUMAN)?;
    reads.make(shell, "ref.fa")?;
    Aligner::Bwa.index(shell)?;
    let (stem, bwa) = (reads.stem(), Aligner::Bwa.command(&reads));
    let aligning = Yardstick::of(shell, "bwa mem", &format!("{bwa} < {stem}.fq > small.sam"))?;
    shell.once(&format!(
        r#"copies() {{ # of {stem}
               grep ^@ small.sam; for copy in $(seq $1); do grep -v ^@ small.sam | sed "s/^/$copy/"; done
           }}
           copies {COPIES} | samtools view -u -o large.bam -
           copies {MEDIUM_COPIES} > medium.sam; samtools view -u -o medium.bam medium.sam
           samtools view -b -o packed.bam medium.sam
           samtools fixmate -u medium.bam - | samtools sort -u -o sorted.bam -
           samtools sort -O cram --reference ref.fa -o sorted.cram medium.bam"#
    ))?;
    bench.threads(shell, "qtip-fit index, 27 Mb", "qtip-fit index -r ref.fa -o ref.repeats", &aligning)?;

    let genome = "-r ref.fa --repeats ref.repeats";
    let large = aligning.scaled(COPIES as f64).above(&floor(shell, "large.bam")?);
    let whole = format!("qtip-fit -t 1 -u {genome} --aligner '{bwa} | tee tandem.sam'");
    for (from, input) in [("a file", "large.bam"), ("a pipe", "< <(cat large.bam)")] {
        let task = format!("qtip-fit --aligner, 5M pairs from {from}");
        bench.time(shell, &task, &format!("{whole} {input}"), &large.target(0.045))?;
    }
    bench.threads(shell, "qtip-sim, 5M pairs", &format!("qtip-sim {genome} large.bam"), &large)?;
    let tandem = large.above(&floor(shell, "tandem.sam")?);
    for method in ["qtip", "boosted"] {
        let task = format!("qtip-fit train --method {method}");
        bench.threads(shell, &task, &format!("{task} {genome} tandem.sam -o {method}.model"), &tandem)?;
    }

    let apply = format!("qtip-fit -u {genome} --model boosted.model");
    bench.threads(shell, "qtip-fit --model, 5M pairs", &format!("{apply} large.bam"), &large.target(0.02))?;
    let medium = aligning.scaled(MEDIUM_COPIES as f64);
    let forest = format!("qtip-fit -u {genome} --model qtip.model medium.bam");
    let against = medium.above(&floor(shell, "medium.bam")?);
    bench.threads(shell, "qtip-fit --model, Qtip's forest, 1M reads", &forest, &against)?;
    let (small, against) =
        (format!("{apply} small.sam > fitted.bam"), aligning.above(&floor(shell, "small.sam")?));
    bench.threads(shell, "qtip-fit --model, 200,000 reads", &small, &against)?;
    let evaluate = format!("qtip-fit eval --truth {stem}.truth.tsv --html eval.html fitted.bam");
    bench.threads(shell, "qtip-fit eval, 200,000 reads", &evaluate, &floor(shell, "fitted.bam")?)?;

    formats(shell, bench, &[("qtip-sim", &format!("qtip-sim {genome}")), ("qtip-fit --model", &apply)])
}

fn floor(shell: &Shell, file: &str) -> Result<Yardstick> {
    Yardstick::of(shell, "samtools view -u", &format!("samtools view -u -T ref.fa {file}"))
}

/// A million reads in each form, through a pipe on two threads too.
fn formats(shell: &Shell, bench: &mut Bench, tools: &[(&str, &str)]) -> Result<()> {
    for (form, file) in [
        ("BAM", "packed.bam"),
        ("SAM", "medium.sam"),
        ("sorted with MQ", "sorted.bam"),
        ("CRAM", "sorted.cram"),
    ] {
        let floor = floor(shell, file)?;
        for (tool, command) in tools {
            let task = format!("{tool}, 1M reads, {form}");
            let one = bench.time(shell, &task, &format!("{command} -t 1 {file}"), &floor)?;
            let piped = format!("cat {file} | {command} -t 2");
            bench.time(shell, &format!("{task}, piped, -t 2"), &piped, &Yardstick::one_thread(one))?;
        }
    }
    Ok(())
}

/// The human sequence in 100,000 pieces, beside minimap2.
pub fn time_many_contigs(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.require(&["minimap2"])?;
    shell.once(&format!(
        r#"{}; mv ref.fa whole.fa
           grep -v '>' whole.fa | tr -d '\n' | fold -w 268 |
               awk 'NR <= 100000 {{ print ">s" NR "\n" $0 }}' > ref.fa"#,
        mapq::HUMAN
    ))?;
    let reads = Reads { seed: bench.seed, count: 50_000, length: 100, paired: false };
    reads.make(shell, "whole.fa")?;
    let minimap2 = "minimap2 -t 1 -ax sr ref.fa -";
    let peer = Yardstick::of(shell, "minimap2", &format!("{minimap2} < {}.fq > in.sam", reads.stem()))?;
    let peer = peer.above(&floor(shell, "in.sam")?);
    let genome = "-t 1 -r ref.fa --repeats ref.repeats";
    let simulate = format!("qtip-sim {genome} --tandem-reads 50000 in.sam -o tandem.fq");
    bench.time(
        shell,
        "qtip-fit index, 100,000 contigs",
        "qtip-fit index -t 1 -r ref.fa -o ref.repeats",
        &peer,
    )?;
    bench.time(shell, "qtip-sim, 100,000 contigs", &simulate, &peer)?;
    shell.run(&format!("{minimap2} < tandem.fq | qtip-fit train {genome} -o mapq.model"))?;
    let apply = format!("qtip-fit {genome} -u --model mapq.model in.sam");
    bench.time(shell, "qtip-fit --model, 100,000 contigs", &apply, &peer).map(drop)
}

/// Needs 6 GB of disk and 7 GB of memory.
pub fn time_whole_genome(shell: &Shell, bench: &mut Bench) -> Result<()> {
    genome::generate(&genome::HUMAN_LIKE, 3_100_000_000, bench.seed, &shell.path("ref.fa"))?;
    let budget = Yardstick::new("20 minutes", Usage { cpu: 1200.0, ..Usage::default() }).target(1.0);
    bench.time(shell, "qtip-fit index, 3.1 Gb", "qtip-fit index -t 1 -r ref.fa -o ref.repeats", &budget)?;
    let floor = Yardstick::of(shell, "cat of both files", "cat ref.fa ref.repeats")?;
    let few = r"printf '@SQ\tSN:chr1\tLN:125000000\nr\t0\tchr1\t1\t60\t60M\t*\t0\t0\t%s\t*\n' \
                $(sed -n '2{p;q}' ref.fa)";
    bench.time(
        shell,
        "qtip-sim, 3.1 Gb, one read",
        &format!("{few} | qtip-sim -t 1 -r ref.fa --repeats ref.repeats"),
        &floor,
    )?;
    Ok(())
}
