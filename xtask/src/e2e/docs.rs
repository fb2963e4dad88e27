//! The demo, and every `bash` block of the README and the manual, run among example files.

use anyhow::Result;

use super::Checks;
use crate::shell::{Shell, root};

/// The files that the docs take for granted.
const EXAMPLES: &str = r#"
    cp "$ROOT"/fixtures/chain/{ref.fa,s?.bam,samples.csv,truth.vcf,confident.bed} .
    cp ref.fa genome.fa; cp confident.bed targets.bed
    bwa index ref.fa; samtools faidx ref.fa
    intensity-io simulate -r "$ROOT"/fixtures/chain/s1.fa --paired --cycles 60 --clusters 2000 > run.tiles
    intensity-io write --format cif-cycles -o run run.tiles
    ibis-call run.tiles > reads.fq
    paste - - - - - - - - < reads.fq | cut -f 1-4 | tr '\t' '\n' > 1.fq
    paste - - - - - - - - < reads.fq | cut -f 5-8 | tr '\t' '\n' > 2.fq
    bwa mem -p ref.fa reads.fq | samtools view -b > in.bam
    pool-merge samples.csv > pools.bam; pool-merge --split . samples.csv
    pool-snv -r ref.fa pools.bam > calls.vcf"#;

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    let demo = shell.run("xtask demo")?;
    checks.equal("the demo shows each stage's promise and outcome", demo.matches("errors seen").count(), 4);
    for page in shell.run(r#"cd "$ROOT"; ls README.md docs/*.md"#)?.lines() {
        run_page(shell, checks, page)?;
    }
    Ok(())
}

/// Runs the blocks of `page` in order, in a fresh copy of the examples.
pub fn run_page(shell: &Shell, checks: &mut Checks, page: &str) -> Result<()> {
    shell.require(&["bwa", "samtools"])?;
    shell.in_folder("examples")?.once(EXAMPLES)?;
    shell.run("rm -rf page; cp -R examples page")?;
    let (shell, text) = (shell.in_folder("page")?, std::fs::read_to_string(root().join(page))?);
    for block in text.split("```bash\n").skip(1).filter_map(|rest| rest.split("```").next()) {
        let failure = shell.run(block).err().map(|error| error.to_string()).unwrap_or_default();
        let what = format!("{page}: {:.60}", block.lines().next().unwrap_or_default());
        checks.holds(format!("{what} {failure}").trim_end(), failure.is_empty());
    }
    Ok(())
}
