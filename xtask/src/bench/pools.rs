//! `pool-snv` beside `samtools mpileup -B`, which only piles the same reads up.

use anyhow::Result;

use super::{Bench, Yardstick, measure, measure_once};
use crate::{amplicons, shell::Shell};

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
    for (task, folder, arguments) in [
        ("12 pools of 100, 1% diversity", "poolseq", "30 ../cohort"),
        ("200 pools of 6, 1% diversity", "many", "30 ../cohort --pool-size 3"),
    ] {
        let shell = tiled(folder, arguments)?;
        let peer = Yardstick::cpu("mpileup", measure_once(&shell, &format!("{MPILEUP} pool*.bam"))?);
        bench.time(&shell, &format!("pool-snv, {task}"), "pool-snv -t 1 -r ref.fa pool*.bam", &peer)?;
    }
    deep(&shell.in_folder("deep")?, bench)
}

/// Where learning the model is much of the work.
fn small(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let peer = Yardstick::cpu("mpileup", measure(shell, &format!("{MPILEUP} pool?.bam"))?).target(1.0);
    let ours = bench.time(shell, "pool-snv, ceu", "pool-snv -t 1 -r ref.fa pool?.bam", &peer)?;
    let freebayes =
        "freebayes -f ref.fa --pooled-discrete --ploidy 16 --use-best-n-alleles 3 -F 0.021 -C 2 -q 13 -m 20";
    shell.once(
        "samtools index -M pool?.bam; samtools view -h all.bam > all.sam
         samtools view -C -T ref.fa all.bam > all.cram",
    )?;
    let freebayes = Yardstick::cpu("freebayes", measure_once(shell, &format!("{freebayes} pool?.bam"))?);
    bench.add("pool-snv, ceu", ours, &freebayes);
    for format in ["sam", "cram"] {
        let peer = Yardstick::cpu("mpileup", measure(shell, &format!("{MPILEUP} all.{format}"))?);
        let script = format!("pool-snv -t 1 -r ref.fa all.{format}");
        bench.time(shell, &format!("pool-snv, ceu as {format}"), &script, &peer)?;
    }
    for method in ["crisp", "snver", "lofreq", "varscan", "gatk-ug"] {
        let script = format!("pool-snv -t 1 -r ref.fa --method {method} pool?.bam");
        bench.time(shell, &format!("pool-snv --method {method}, ceu"), &script, &peer)?;
    }
    Ok(())
}

fn large(shell: &Shell, bench: &mut Bench) -> Result<()> {
    let peer = Yardstick::cpu("mpileup", measure_once(shell, &format!("{MPILEUP} pool?.bam"))?);
    for (from, script) in
        [("files", "pool-snv -r ref.fa pool?.bam"), ("a pipe", "cat all.bam | pool-snv -r ref.fa")]
    {
        let task = |threads| format!("pool-snv -t {threads}, ceu x 20 from {from}");
        let one = bench.time(shell, &task(1), &format!("{script} -t 1"), &peer.target(0.5))?;
        bench.time(
            shell,
            &task(2),
            &format!("{script} -t 2"),
            &Yardstick::wall("-t 1", one).target(1.0 / 1.7),
        )?;
    }
    let floor = Yardstick::cpu("samtools view -c", measure(shell, "samtools view -c all.bam")?);
    bench.time(shell, "pool-snv train, ceu x 20", "pool-snv train -t 1 -r ref.fa all.bam", &floor)?;
    bench.time(shell, "pool-snv -O sync, ceu x 20", "pool-snv -t 1 -r ref.fa -O sync all.bam", &peer)?;
    Ok(())
}

/// One amplicon, whose 10,000 pairs are each repeated 100 times.
fn deep(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.once(&amplicons::sequenced(&format!(
        "--start 50000 --amplicons 1 --depth 10000 --seed {}",
        bench.seed
    )))?;
    shell.once(
        r#"samtools view -h reads.bam |
           awk -v OFS='\t' '/^@/ { print; next }
                            { name = $1; for (i = 0; i < 100; i++) { $1 = name "." i; print } }' |
           samtools view -1 -o deep.bam"#,
    )?;
    let peer = Yardstick::cpu("mpileup", measure_once(shell, &format!("{MPILEUP} deep.bam"))?);
    let script = "pool-snv -t 1 -r ref.fa --primers primers.bed deep.bam";
    bench.time(shell, "pool-snv, an amplicon at 1,000,000x", script, &peer)?;
    Ok(())
}
