//! What `qtip-sim` and `qtip-fit` add to `bwa mem`, and the repeat index of a whole genome.

use anyhow::Result;

use super::{Bench, Usage, Yardstick, measure};
use crate::{
    mapq::{self, Aligner, Reads, genome},
    shell::Shell,
};

const READS: usize = 200_000;
/// Five million pairs are this many copies of the reads, renamed. bwa's time is scaled up to match.
const COPIES: usize = 50;

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.require(&["bwa", "samtools"])?;
    let reads = Reads { seed: bench.seed, count: READS, length: 100, paired: true };
    shell.once(mapq::HUMAN)?;
    reads.make(shell, "ref.fa")?;
    Aligner::Bwa.index(shell)?;
    let (stem, bwa) = (reads.stem(), Aligner::Bwa.command(&reads));
    let aligning = measure(shell, &format!("{bwa} < {stem}.fq > small.sam"))?;
    let bwa_on =
        |copies: usize| Yardstick::cpu("bwa mem", Usage { cpu: aligning.cpu * copies as f64, ..aligning });
    shell.once(&format!(
        r#"copies() {{ # of {stem}
               grep ^@ small.sam; for copy in $(seq $1); do grep -v ^@ small.sam | sed "s/^/$copy/"; done
           }}
           copies {COPIES} | samtools view -u -o large.bam -
           copies 5 > medium.sam; samtools view -u -o medium.bam medium.sam
           samtools view -b -o packed.bam medium.sam
           samtools fixmate -u medium.bam - | samtools sort -u -o sorted.bam -
           samtools sort -O cram --reference ref.fa -o sorted.cram medium.bam"#
    ))?;
    bench.time(
        shell,
        "qtip-fit index, 27 Mb",
        "qtip-fit index -t 1 -r ref.fa -o ref.repeats",
        &Yardstick::cpu("bwa mem, 200,000 reads", aligning),
    )?;

    let genome = "-r ref.fa --repeats ref.repeats";
    let whole = format!("qtip-fit -t 1 -u {genome} --aligner '{bwa} | tee tandem.sam'");
    let against = bwa_on(COPIES).target(0.045);
    bench.time(shell, "qtip-fit --aligner, 5M pairs", &format!("{whole} large.bam"), &against)?;
    bench.time(
        shell,
        "qtip-fit --aligner, 5M pairs, pipe",
        &format!("{whole} < <(cat large.bam)"),
        &against,
    )?;
    bench.time(shell, "qtip-sim, 5M pairs", &format!("qtip-sim -t 1 {genome} large.bam"), &bwa_on(COPIES))?;
    for method in ["qtip", "boosted"] {
        let train = format!("qtip-fit train -t 1 {genome} --method {method} tandem.sam -o {method}.model");
        bench.time(shell, &format!("qtip-fit train --method {method}"), &train, &bwa_on(COPIES))?;
    }

    let apply = format!("qtip-fit -u {genome} --model boosted.model");
    let one = bench.time(
        shell,
        "qtip-fit --model, 5M pairs",
        &format!("{apply} -t 1 large.bam"),
        &bwa_on(COPIES).target(0.02),
    )?;
    bench.time(
        shell,
        "qtip-fit --model -t 2, 5M pairs",
        &format!("{apply} -t 2 large.bam"),
        &Yardstick::wall("-t 1", one),
    )?;
    let forest = format!("qtip-fit -t 1 -u {genome} --model qtip.model medium.bam");
    bench.time(shell, "qtip-fit --model, Qtip's forest, 1M reads", &forest, &bwa_on(5))?;
    for (form, file) in [
        ("BAM", "packed.bam"),
        ("SAM", "medium.sam"),
        ("sorted with MQ", "sorted.bam"),
        ("CRAM", "sorted.cram"),
    ] {
        let floor = Yardstick::cpu(
            "samtools view -u",
            measure(shell, &format!("samtools view -u -T ref.fa {file}"))?,
        );
        bench.time(
            shell,
            &format!("qtip-fit --model, 1M reads, {form}"),
            &format!("{apply} -t 1 {file}"),
            &floor,
        )?;
    }
    Ok(())
}

/// Needs 6 GB of disk and 7 GB of memory.
pub fn time_whole_genome(shell: &Shell, bench: &mut Bench) -> Result<()> {
    genome::generate(&genome::HUMAN_LIKE, 3_100_000_000, bench.seed, &shell.path("ref.fa"))?;
    let budget = Yardstick::cpu("20 minutes", Usage { cpu: 1200.0, ..Usage::default() }).target(1.0);
    bench.time(shell, "qtip-fit index, 3.1 Gb", "qtip-fit index -t 1 -r ref.fa -o ref.repeats", &budget)?;
    let floor = Yardstick::cpu("cat of both files", measure(shell, "cat ref.fa ref.repeats")?);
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
