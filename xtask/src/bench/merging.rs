//! `pool-merge` beside the samtools recipe of Huang et al. (2015), and the shared readers.

use anyhow::Result;

use super::{Bench, Yardstick};
use crate::shell::Shell;

/// Thins each sample, merges each pool, and gives it one read group. `$1` is how the steps between
/// are compressed, and `$2` how the result is.
const RECIPE: &str = r#"recipe() {
    for pool in $(tail -n +2 samples.csv | cut -d, -f2 | sort -u); do
        parts=()
        for path in $(awk -F, -v pool=$pool '$2 == pool { print $3 }' samples.csv); do
            parts+=(part${#parts[@]}.bam)
            samtools view $1 -s $seed.5 -o ${parts[-1]} $path
        done
        samtools merge $1 -f merged.bam ${parts[@]}
        samtools addreplacerg $2 -r ID:$pool -r SM:$pool -o $pool.bam merged.bam
    done
}"#;

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.require(&["samtools"])?;
    let small = shell.in_folder("small")?;
    small.once("ln -s $DATA/pools/ceu/{samples.csv,bam,ref.fa} .")?;
    let large = shell.in_folder("large")?;
    large.once(
        r#"ceu=$DATA/pools/ceu; cp $ceu/samples.csv .; mkdir -p bam
           for copy in $(seq 4); do echo ">c$copy"; tail -n +2 $ceu/ref.fa; done > ref.fa
           samtools faidx ref.fa
           for bam in $ceu/bam/*.bam; do
               (samtools view -H $bam | grep ^@RG
                for copy in $(seq 4); do
                    samtools view $bam |
                        awk -v OFS='\t' -v copy=$copy '{ $1 = $1 copy; $3 = "c" copy; print }'
                done) | samtools view -b -t ref.fa.fai -o bam/${bam##*/}
           done"#,
    )?;
    let seed = bench.seed;
    for (size, shell) in [("ceu", &small), ("ceu x 4", &large)] {
        let floor = Yardstick::of(shell, "samtools view -c", "samtools cat bam/*.bam | samtools view -c")?;
        let recipe = |name: &str, between: &str, result: &str| {
            let script = format!("{RECIPE}; seed={seed} recipe '{between}' '{result}'");
            Yardstick::of(shell, name, &script).map(|peer| peer.above(&floor).target(0.5))
        };
        let task = format!("pool-merge, {size}");
        let ours = format!("pool-merge --fraction 0.5 --seed {seed} --split pools samples.csv");
        let one = bench.threads(shell, &task, &ours, &recipe("samtools recipe", "-O bam", "-O bam")?)?;
        bench.add(&task, one, &recipe("samtools recipe, -u between steps", "-u", "-O bam")?);
        let peer = recipe("samtools recipe, all -u", "-u", "-u")?;
        bench.threads(shell, &format!("pool-merge -u, {size}"), &format!("{ours} -u"), &peer)?;
    }

    large.once(
        "pool-merge --fraction 0.5 samples.csv -o all.bam; samtools view -h all.bam > all.sam
         samtools view -C -T ref.fa -o all.cram all.bam",
    )?;
    for (ours, theirs) in [
        ("-u all.bam", "-u all.bam"),
        ("-u all.sam", "-u all.sam"),
        ("-u all.cram", "-u all.cram"),
        ("-u < <(cat all.bam)", "-u < <(cat all.bam)"),
        ("-O sam all.bam", "-h all.bam"),
        ("-u --depth 10 all.bam", "-u -s 0.5 all.bam"),
    ] {
        let peer = Yardstick::of(&large, "samtools view", &format!("samtools view -T ref.fa {theirs}"))?;
        bench.threads(
            &large,
            &format!("pool-merge {ours}"),
            &format!("pool-merge -r ref.fa {ours}"),
            &peer,
        )?;
    }
    Ok(())
}
