//! `vcf-eval` beside aardvark, the fastest haplotype-aware peer, and bcftools' reading of the input.

use anyhow::Result;

use super::{Bench, Yardstick};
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
/// Prints the path of aardvark, which is built from crates.io the first time unless it is on `PATH`.
const FIND_AARDVARK: &str = r#"peers=$ROOT/target/peers; PATH=$PATH:$peers/bin
    command -v aardvark > /dev/null || cargo install --locked --root "$peers" aardvark-bio@1.1.0
    command -v aardvark"#;
const COMPARE: &str = r#""$AARDVARK" compare --threads 1 --reference ref.fa --truth-vcf truth.vcf.gz \
    --query-vcf query.vcf.gz --regions confident.bed --output-dir aardvark"#;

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
    let floor = Yardstick::of(
        shell,
        "bcftools view",
        "bcftools view -Ou truth.vcf.gz; bcftools view -Ou query.vcf.gz",
    )?;
    let with_peer = shell.with("AARDVARK", shell.run(FIND_AARDVARK)?.trim_end());
    let peer = Yardstick::of(&with_peer, "aardvark", COMPARE)?.above(&floor).target(0.5);
    for arguments in [
        "query.vcf.gz",
        "--annotated labels.vcf.gz query.vcf.gz",
        "--html page.html --sweep sweep.tsv query.vcf.gz",
        "--match allele query.vcf.gz",
        "< <(cat query.bcf)",
    ] {
        let command =
            format!("vcf-eval -r ref.fa --truth truth.vcf.gz --confident confident.bed {arguments}");
        bench.threads(shell, &format!("vcf-eval {arguments}, {size}"), &command, &peer)?;
    }
    Ok(())
}
