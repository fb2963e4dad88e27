//! `vcf-eval` beside aardvark, the fastest haplotype-aware peer (`cargo install aardvark-bio`).

use anyhow::Result;

use super::{Bench, Yardstick, measure};
use crate::shell::Shell;

pub fn time(shell: &Shell, bench: &mut Bench) -> Result<()> {
    shell.require(&["aardvark", "bcftools", "samtools", "bgzip", "tabix"])?;
    // 600 copies of the 5 Mb set hold as many truth records as a human genome.
    for (size, contigs, copies) in [("5 Mb", 1, 1), ("4 million records", 24, 25)] {
        let shell = shell
            .in_folder(&format!("{contigs}x{copies}"))?
            .with("CONTIGS", contigs.to_string())
            .with("COPIES", copies.to_string());
        shell.once(
            r###"set=$DATA/vcf/giab-chr1-5mb
               zcat $set/ref.fa.gz | tail -n +2 | tr -d '\n' > bases; length=$(wc -c < bases)
               for copy in $(seq $COPIES); do cat bases; done | fold -w 60 > lines
               for contig in $(seq $CONTIGS); do echo ">c$contig"; cat lines; echo; done > ref.fa; samtools faidx ref.fa
               tile() {
                   awk -v OFS='\t' -F '\t' -v span=$length -v contigs=$CONTIGS -v copies=$COPIES -v bed=$1 '
                       { start[NR] = $2; end[NR] = $3; $1 = $2 = ""; rest[NR] = substr($0, 3) }
                       END { for (c = 1; c <= contigs; c++) for (k = 0; k < copies; k++) for (i = 1; i <= NR; i++)
                           print "c" c, start[i] + k * span, bed ? end[i] + k * span : rest[i] }'
               }
               tile 1 < $set/confident.bed > confident.bed
               for name in truth query-perturbed; do
                   (zgrep '^##' $set/$name.vcf.gz | grep -v '^##contig'
                    awk '{ print "##contig=<ID=" $1 ",length=" $2 ">" }' ref.fa.fai
                    zgrep '^#CHROM' $set/$name.vcf.gz
                    zgrep -v '^#' $set/$name.vcf.gz | tile 0) | bgzip -l 1 > $name.vcf.gz
                   tabix $name.vcf.gz
               done
               bcftools view -Ob1 -o query.bcf query-perturbed.vcf.gz"###,
        )?;
        let peer = "aardvark compare --threads 1 --reference ref.fa --truth-vcf truth.vcf.gz \
                    --query-vcf query-perturbed.vcf.gz --regions confident.bed --output-dir aardvark";
        let peer = Yardstick::cpu("aardvark", measure(&shell, peer)?).target(0.5);
        let ours = "vcf-eval -r ref.fa --truth truth.vcf.gz --confident confident.bed";
        let mut time = |what: &str, options: &str, against| {
            bench.time(&shell, &format!("vcf-eval{what}, {size}"), &format!("{ours} {options}"), against)
        };
        let one = Yardstick::wall("-t 1", time("", "-t 1 query-perturbed.vcf.gz", &peer)?);
        time(" -t 2", "-t 2 query-perturbed.vcf.gz", &one)?;
        time(" --annotated", "-t 1 --annotated labels.vcf.gz query-perturbed.vcf.gz", &peer)?;
        time(" of BCF in a pipe", "-t 1 < <(cat query.bcf)", &peer)?;
    }
    Ok(())
}
