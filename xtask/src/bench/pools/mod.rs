//! `pool-snv` beside other callers, and beside `samtools mpileup -B`, which only piles reads up.

mod shapes;

use anyhow::Result;

use super::{Bench, THREAD_GAIN, Yardstick};
use crate::{pools::PUBLISHED_METHODS, shell::Shell};

/// Writes ref.fa, all.bam and a BAM a pool, with `$1` copies of the contig of the cohort in `$2`.
/// Further arguments go to pool-merge.
const TILE: &str = r#"tile() {
    for copy in $(seq $1); do echo ">c$copy"; tail -n +2 $2/ref.fa; done > ref.fa; samtools faidx ref.fa
    pool-merge -O sam ${@:3} $2/samples.csv > one.sam
    (awk '{ print "@SQ\tSN:" $1 "\tLN:" $2 }' ref.fa.fai; grep ^@RG one.sam
     for copy in $(seq $1); do grep -v ^@ one.sam | sed "s/\t$(cut -f 1 $2/ref.fa.fai)\t/\tc$copy\t/"; done) |
        samtools view -1 -o all.bam
    samtools split --output-fmt bam,level=1 -f '%!.bam' all.bam; rm one.sam
}"#;
const MPILEUP: &str = "samtools mpileup -B -d 10000000 -f ref.fa";
const DEFAULT_METHOD: &str = "joint";
/// Each caller's name, its program, the method that follows it, and how it calls four pools of 16.
const CALLERS: [(&str, &str, Option<&str>, &str); 3] = [
    (
        "freebayes",
        "freebayes",
        None,
        "freebayes -f ref.fa --pooled-discrete --ploidy 16 --use-best-n-alleles 3 -F 0.021 -C 2 -q 13 -m 20 \
             pool?.bam",
    ),
    (
        "CRISP",
        "CRISP.binary",
        Some("crisp"),
        // It exits with 1 when it succeeds.
        "rm -f crisp.vcf; ls pool?.bam > bams
         CRISP.binary --bams bams --ref ref.fa -p 16 --VCF crisp.vcf || grep -qv '^#' crisp.vcf",
    ),
    (
        "LoFreq",
        "lofreq",
        Some("lofreq"),
        "for bam in pool?.bam; do
             rm -f gaps.bam lofreq.vcf; lofreq indelqual --dindel -f ref.fa -o gaps.bam $bam
             lofreq call --call-indels -f ref.fa -o lofreq.vcf gaps.bam
         done",
    ),
];

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.require(&["samtools", "art_illumina", "bwa", "bcftools", "freebayes", "python3"])?;
    shell.once(&format!(
        "python3 $TOOLS/make_cohort.py $DATA/pools/chr22_20-21M.fa.gz cohort --start 620001 --length 20000 \
             --individuals 600 --pool-size 50 --depth 1.6 --theta 0.01 --seed {}",
        bench.seed
    ))?;
    let tiled = |folder, arguments: &str| {
        let shell = shell.in_folder(folder)?;
        shell.once(&format!("{TILE}; tile {arguments}")).map(|()| shell)
    };
    small(&tiled("small", "1 $DATA/pools/ceu")?, bench)?;
    large(&tiled("large", "20 $DATA/pools/ceu")?, bench)?;
    every_path(&tiled("poolseq", "3 ../cohort")?, bench)?;
    shapes::many_pools(&tiled("many", "3 ../cohort --pool-size 3")?, bench)?;
    shapes::deep(&shell.in_folder("deep")?, bench)?;
    shapes::sparse(shell, bench)
}

/// mpileup on `inputs`, above the floor of counting their reads.
fn mpileup(shell: &Shell, inputs: &str) -> Result<Yardstick> {
    let count = format!("for input in {inputs}; do samtools view -c -T ref.fa $input; done");
    let floor = Yardstick::of(shell, "samtools view -c", &count)?;
    Ok(Yardstick::of(shell, "mpileup", &format!("{MPILEUP} {inputs}"))?.above(&floor))
}

/// Real reads, so few that learning the model is much of the work.
fn small(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.once("samtools index -M pool?.bam")?;
    let (peer, mut timed) = (mpileup(shell, "pool?.bam")?.target(1.0), Vec::new());
    for method in [DEFAULT_METHOD].into_iter().chain(PUBLISHED_METHODS) {
        let command = format!("pool-snv --method {method}");
        let task = format!("{command}, ceu");
        let usage = bench.threads(shell, &task, &format!("{command} -r ref.fa pool?.bam"), &peer)?;
        timed.push((method, task, usage));
    }
    for (name, _, follower, script) in CALLERS.into_iter().filter(|caller| shell.has(caller.1)) {
        let peer = Yardstick::of(shell, name, script)?.target(0.5);
        for (_, task, usage) in timed.iter().filter(|run| run.0 == DEFAULT_METHOD || Some(run.0) == follower)
        {
            bench.add(task, *usage, &peer);
        }
    }
    Ok(())
}

/// Where the targets for speed and threads are set.
fn large(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let peer = mpileup(shell, "pool?.bam")?.target(0.5).thread_target(THREAD_GAIN);
    for (from, command) in
        [("files", "pool-snv -r ref.fa pool?.bam"), ("a pipe", "cat all.bam | pool-snv -r ref.fa")]
    {
        bench.threads(shell, &format!("pool-snv, ceu x 20 from {from}"), command, &peer)?;
    }
    Ok(())
}

/// Each input format, method, output format and subcommand, on pools with a variant every 20 bases.
fn every_path(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.once(
        "samtools view -h all.bam > all.sam; samtools view -C -T ref.fa -o all.cram all.bam
         samtools index -M all.bam all.cram; pool-snv train -r ref.fa all.bam -o model",
    )?;
    let mut time = |arguments: &str, against: &Yardstick| {
        let command = format!("pool-snv {arguments}");
        bench.threads(shell, &format!("{command}, 12 pools of 100"), &format!("{command} -r ref.fa"), against)
    };
    for input in ["all.sam", "all.cram"] {
        time(input, &mpileup(shell, input)?)?;
    }
    let (peer, methods) =
        (mpileup(shell, "all.bam")?, PUBLISHED_METHODS.map(|name| format!("--method {name}")));
    let others = ["-O vcf", "-O vcf.gz", "-O bcf", "-O sync", "-O sync.gz", "train", "--model model"];
    for options in others.into_iter().chain(methods.iter().map(String::as_str)) {
        time(&format!("{options} all.bam"), &peer)?;
    }
    for input in ["all.bam", "all.cram"] {
        let peer = Yardstick::of(shell, "mpileup", &format!("{MPILEUP} -r c2 {input}"))?;
        time(&format!("--model model --region c2 {input}"), &peer)?;
    }
    Ok(())
}
