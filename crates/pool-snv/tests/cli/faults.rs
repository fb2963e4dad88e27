//! Inputs that do not fit stop the run with their cause.

use crate::world::World;

fn world() -> World {
    let mut world = World::new(2);
    world.cover("c", 0..2000, 10, |_| Vec::new());
    world
}

#[test]
fn bad_alignments_leave_no_output() {
    let mut world = world();
    world.fails("(grep ^@ in.sam; grep -v ^@ in.sam | sort -k4,4nr) | call -o out.vcf", 1, "not sorted");
    world.fails("head -c 30000 in.sam > cut.sam; call cut.sam -o out.vcf", 1, "cut off");
    world.fails("sed 's/RG:Z:p1/RG:Z:other/' in.sam | call -o out.vcf", 1, "its pool is unknown");
    world.fails("call in.sam ./in.sam -o out.vcf", 2, "given twice");
    world.fails(
        "mkdir a; grep -v ^@RG in.sam | tee a/p.sam > p.sam; call a/p.sam p.sam",
        1,
        "both be named 'p'",
    );
    assert!(!world.lines("ls -A").concat().contains("out.vcf"));
}

#[test]
fn another_reference_is_refused() {
    let mut world = world();
    world.fails("sed 's/LN:6000/LN:6001/' in.sam | call", 1, "6001 bases");
    world.fails("tr ACGT CGTA < ref.fa > other.fa; \"$TOOL\" -r other.fa in.sam", 1, "not the reference");
    world.fails("tail -n 2 ref.fa > other.fa; \"$TOOL\" -r other.fa in.sam", 1, "'c'");
}

#[test]
fn a_sheet_must_fit_the_input() {
    let mut world = world();
    for (rows, cause) in [
        ("p0,4,\nabsent,4,", "line 3: pool 'absent' is not in the input"),
        ("p0,4,chrX", "no contig is named 'chrX'"),
        ("p0,2.5,", "a whole number"),
        ("p0,4,\np0,6,", "another ploidy"),
    ] {
        world.write("sheet.csv", &format!("pool,ploidy,contig\n{rows}\n"));
        world.fails("call --sheet sheet.csv in.sam", 1, cause);
    }
}

#[test]
fn options_must_fit_each_other() {
    let mut world = world();
    world.fails("call --method crisp in.sam", 2, "needs the ploidy of pool 'p0'");
    world.fails("call --method lofreq --model m in.sam", 2, "default method only");
    world.fails("call --model in.sam in.sam", 1, "pool-snv model");
    world.fails("call train --quiet in.sam > m; head -c 500 m > cut; call --model cut in.sam", 1, "cut off");
    world.write(
        "sites.vcf",
        "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\nc\t3001\t.\tG\tT\t.\t.\t.\n",
    );
    world.fails("call --sites sites.vcf in.sam", 1, "REF is not the reference's A");
}

#[test]
fn input_past_a_limit_is_refused_in_little_memory() {
    let mut world = world();
    let groups = r#"(grep ^@SQ in.sam; seq 200000 | awk '{ print "@RG\tID:" $1 "\tSM:" $1 }')"#;
    for (script, code, cause) in [
        (&*format!("{groups} | call -t 1"), 1, "more pools than the limit of 10000"),
        (r"sed '/^@RG/s/$/\tpl:4000000000/' in.sam > big.sam; call -t 1 big.sam", 1, "the limit is 10000"),
        ("echo 'pool,ploidy\np0,10001' | call -t 1 --sheet /dev/stdin in.sam", 1, "from 1 to 10000"),
    ] {
        world.fails(&format!("ulimit -v 500000; {script}"), code, cause);
    }
    assert!(world.lines("ulimit -v 500000; call -t 1 --ploidy 10000 in.sam").is_empty());
}

#[test]
fn a_header_without_reads_gives_a_header_without_calls() {
    assert!(World::new(2).calls("--ploidy 4").is_empty());
}
