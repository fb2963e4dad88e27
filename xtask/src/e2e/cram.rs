//! The CRAM decoder against samtools, on everything that samtools can be made to write.

use std::{fs, sync::Arc};

use anyhow::Result;
use ngs_core::{
    align::{Format, ReadOptions, Reader},
    io::Input,
    pipeline::Workers,
    reference::Reference,
};

use super::Checks;
use crate::shell::Shell;

/// Between them these use every codec, every source of the reference and every layout of slices.
const SPELLINGS: [&str; 10] = [
    "3.0",
    "3.0,embed_ref=1,use_bzip2=1",
    "3.0,embed_ref=2,use_lzma=1,level=9",
    "3.0,no_ref=1,lossy_names=1",
    "3.0,multi_seq_per_slice=1,store_md=1,store_nm=1",
    "3.0,seqs_per_slice=300,slices_per_container=3,level=0",
    "3.1",
    "3.1,fast,seqs_per_slice=100000",
    "3.1,small",
    "3.1,archive",
];

/// Odd but valid records, on the first bases of the contig `$name`.
const ODD_RECORDS: &str = r#"
    bases=$(tail -n +2 ref.fa | tr -d '\n' | cut -c 1-40000)
    record() {
        printf '%s\t%s\t%s\t%s\t%s\t%s\t*\t0\t0\t%s\t%s\tXB:B:s,-3,2\tXF:f:0.5\n' $1 $2 $name "${@:3}"
    }
    printf '@SQ\tSN:%s\tLN:%s\n' $name $length
    record clips 0 1 255 2H3S4M1I2P3M10N2M2D2M1H ${bases:0:15} ABCDEFGHIJKLMNO
    record letters 16 2 7 3=2X3= "=RN${bases:4:5}" '*'
    record bare 256 3 0 5M2D5M '*' '*'
    record placed 4 4 0 '*' ACGTN IIIII
    record long 0 5 60 $(printf '1M1I%.0s' {1..33000}) $bases${bases:0:26000} '*'
    record edge 0 $((length - 3)) 60 8M ACGTNNNN '*'"#;

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["samtools", "bwa"])?;
    // Pairs in aligner order, with zero-padded numbers in their names.
    shell.run(&format!(
        r#"ceu=$DATA/pools/ceu; cp $ceu/ref.fa $ceu/bam/NA06986.bam $ceu/bam/NA11919.bam .
           bwa index ref.fa; samtools faidx ref.fa; read -r name length _ < ref.fa.fai
           samtools collate -O $ceu/bam/NA07051.bam | samtools fastq -n -s /dev/null - |
               awk 'NR % 4 == 1 {{ n = int(NR / 8); x = 99 - n % 2 * 50 - n % 7
                                   $0 = sprintf("@r%d:%03d:%03d", n, x, x) }} 1' |
               bwa mem -p ref.fa - | samtools view -b -o aligned.bam
           ({ODD_RECORDS}) | samtools view -b -o odd.bam"#
    ))?;
    let reference = Arc::new(Reference::open(shell.path("ref.fa"))?);
    let options = ReadOptions::new(&Workers::new(2), Some(reference));
    for input in ["aligned.bam", "NA06986.bam", "NA11919.bam", "odd.bam"] {
        // A consensus can only be embedded in a sorted file.
        let is_possible = |spelling: &&str| input != "aligned.bam" || !spelling.contains("embed_ref=2");
        for spelling in SPELLINGS.into_iter().filter(is_possible) {
            shell.run(&format!("samtools view -T ref.fa -O cram,version={spelling} -o in.cram {input}"))?;
            shell.convert("in.cram", "copy.sam", Format::Sam, &options)?;
            let differences = shell.run(
                "samtools view copy.sam > ours; samtools view -T ref.fa in.cram > theirs
                 diff ours theirs | head -n 4 || true",
            )?;
            checks.equal(&format!("{input} as CRAM {spelling} reads as in samtools"), &*differences, "");
        }
    }
    damage(shell, checks, &options)?;
    other_reference(shell, checks)
}

fn damage(shell: &Shell, checks: &mut Checks, options: &ReadOptions) -> Result<()> {
    /// The magic number, the version and the file's ID have no checksum.
    const UNCHECKED: usize = 26;
    shell.run(
        "samtools view -h aligned.bam | sed -n 1,20p |
             samtools view -T ref.fa -O cram,version=3.1,seqs_per_slice=6 -o small.cram",
    )?;
    let read = |bytes: &[u8]| -> Result<Vec<_>> {
        Reader::new(Input::from_reader("pipe", std::io::Cursor::new(bytes.to_vec())), options)?.collect()
    };
    let whole = fs::read(shell.path("small.cram"))?;
    let (records, cuts) = (read(&whole)?, 0..whole.len());
    let unnoticed = Vec::from_iter(cuts.filter(|&length| read(&whole[..length]).is_ok()));
    checks.equal("every cut of a CRAM is an error", unnoticed, Vec::new());
    let misread = (UNCHECKED..whole.len()).filter(|&at| {
        let mut damaged = whole.clone();
        damaged[at] ^= 1;
        read(&damaged).is_ok_and(|others| others != records)
    });
    checks.equal("no flipped bit of a CRAM gives other records", misread.collect(), Vec::<usize>::new());
    Ok(())
}

/// A slice of several contigs has no checksum of its own, so there the header's must do.
fn other_reference(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.run("sed '1000y/ACGT/CGTA/' ref.fa > other.fa")?;
    for several in [0, 1] {
        let message = shell.run(&format!(
            "samtools view -T ref.fa -O cram,multi_seq_per_slice={several} -o in.cram NA06986.bam
             ! pool-snv -r other.fa in.cram 2>&1 > /dev/null"
        ))?;
        let what = format!("a CRAM with multi_seq_per_slice={several} refuses other bases");
        checks.holds(&what, message.contains("compressed against other bases"));
    }
    Ok(())
}
