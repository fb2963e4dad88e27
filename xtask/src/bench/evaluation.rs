//! `vcf-eval` beside bcftools' reading of its input, and beside aardvark, the fastest haplotype-aware
//! peer, if that is on PATH (`cargo install aardvark-bio`).

use anyhow::Result;

use super::{Bench, Yardstick, measure};
use crate::shell::Shell;

/// Writes the 5 Mb set `$copies` times on each of `$contigs` contigs, less some calls that `$seed` picks.
const TILE: &str = r###"set=$DATA/vcf/giab-chr1-5mb
    zcat $set/ref.fa.gz | tail -n +2 | tr -d '\n' > bases; length=$(wc -c < bases)
    for copy in $(seq $copies); do cat bases; done | fold -w 60 > lines
    for contig in $(seq $contigs); do echo ">c$contig"; cat lines; echo; done > ref.fa; samtools faidx ref.fa
    tile() {
        awk -v OFS='\t' -F '\t' -v span=$length -v contigs=$contigs -v copies=$copies \
            -v seed=$seed -v kind=$1 '
            { start[NR] = $2; end[NR] = $3; $1 = $2 = ""; rest[NR] = substr($0, 3) }
            END {
                srand(seed)
                for (c = 1; c <= contigs; c++) for (k = 0; k < copies; k++) for (i = 1; i <= NR; i++)
                    if (kind !~ /query/ || rand() < 0.99)
                        print "c" c, start[i] + k * span, kind == "bed" ? end[i] + k * span : rest[i]
            }'
    }
    tile bed < $set/confident.bed > confident.bed
    for name in truth query-perturbed; do
        (zgrep '^##' $set/$name.vcf.gz | grep -v '^##contig'
         awk '{ print "##contig=<ID=" $1 ",length=" $2 ">" }' ref.fa.fai
         zgrep '^#CHROM' $set/$name.vcf.gz
         zgrep -v '^#' $set/$name.vcf.gz | tile $name) | bgzip -l 1 > ${name%-*}.vcf.gz
        tabix -f ${name%-*}.vcf.gz
    done
    bcftools view -Ob1 -o query.bcf query.vcf.gz"###;
const AARDVARK: &str = "aardvark compare --threads 1 --reference ref.fa --truth-vcf truth.vcf.gz \
                        --query-vcf query.vcf.gz --regions confident.bed --output-dir aardvark";

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    time_tiled(shell, bench, "5 Mb", 1, 1)?;
    time_tiled(shell, bench, "200,000 records", 6, 5)
}

/// As many records of truth as a human genome has. aardvark takes minutes.
pub fn time_whole_genome(shell: &Shell, bench: &mut Bench) -> Result<()> {
    time_tiled(shell, bench, "4 million records", 24, 25)
}

fn time_tiled(shell: &Shell, bench: &mut Bench, size: &str, contigs: usize, copies: usize) -> Result<()> {
    shell.require(&["bcftools", "samtools", "bgzip", "tabix"])?;
    let shell = &shell.in_folder(&format!("{contigs}x{copies}"))?;
    shell.once(&format!("contigs={contigs} copies={copies} seed={}; {TILE}", bench.seed))?;
    let floor = measure(shell, "bcftools view -Ou truth.vcf.gz; bcftools view -Ou query.vcf.gz")?;
    let floor = Yardstick::cpu("bcftools view", floor);
    let peer = shell.has("aardvark").then(|| measure(shell, AARDVARK)).transpose()?;
    let peer = peer.map(|usage| Yardstick::cpu("aardvark", usage).target(0.5));

    let mut time = |arguments: &str, against: &Yardstick| {
        let script = format!("vcf-eval -r ref.fa --truth truth.vcf.gz --confident confident.bed {arguments}");
        bench.time(shell, &format!("vcf-eval {arguments}, {size}"), &script, against)
    };
    let one = time("-t 1 query.vcf.gz", &floor)?;
    time("-t 2 query.vcf.gz", &Yardstick::wall("-t 1", one))?;
    for arguments in [
        "--annotated labels.vcf.gz query.vcf.gz",
        "--html page.html --sweep sweep.tsv query.vcf.gz",
        "--match allele query.vcf.gz",
        "< <(cat query.bcf)",
    ] {
        time(&format!("-t 1 {arguments}"), peer.as_ref().unwrap_or(&floor))?;
    }
    if let Some(peer) = &peer {
        bench.add(&format!("vcf-eval -t 1 query.vcf.gz, {size}"), one, peer);
    }
    Ok(())
}
