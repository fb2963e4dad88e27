//! Every kind of alignment and reference that samtools accepts gives the right calls.

use std::{fs::File, os::unix::fs::FileExt};

use crate::world::{Edit, LENGTH, RUN, World, at, cohort, passing, shifted, when};

const POSITION: usize = 3;
const MAPQ: usize = 4;
const CIGAR: usize = 5;
const BASES: usize = 9;
const QUALITIES: usize = 10;
const CALL: &str = "call --ploidy 16 in.sam";

/// One letter for each step of a record's alignment, with `=` and `X` for `M`.
fn steps(columns: &[String], reference: &[u8]) -> String {
    let (mut position, mut bases) = (columns[POSITION].parse::<usize>().unwrap() - 1, columns[BASES].bytes());
    let mut steps = String::new();
    for op in columns[CIGAR].split_inclusive(char::is_alphabetic) {
        let (length, kind) = op.split_at(op.len() - 1);
        for _ in 0..length.parse().unwrap() {
            let base = if kind == "D" { None } else { bases.next() };
            steps += match kind {
                "M" if base == Some(reference[position]) => "=",
                "M" => "X",
                _ => kind,
            };
            position += usize::from(kind != "I");
        }
    }
    steps
}

#[test]
fn other_spellings_of_the_same_alignments_give_the_same_records() {
    type Respelling = fn(&mut [String], &str);
    let respellings: [(&str, Respelling); 4] = [
        ("= and X", |columns, steps| {
            let runs = steps.as_bytes().chunk_by(|a, b| a == b);
            columns[CIGAR] = runs.map(|run| format!("{}{}", run.len(), char::from(run[0]))).collect();
        }),
        ("= bases", |columns, steps| {
            let bases = columns[BASES].chars().zip(steps.chars().filter(|&step| step != 'D'));
            columns[BASES] = bases.map(|(base, step)| if step == '=' { step } else { base }).collect();
        }),
        ("hard clips", |columns, _| columns[CIGAR] = format!("30H{}7H", columns[CIGAR])),
        ("MAPQ 255", |columns, _| columns[MAPQ] = "255".to_owned()),
    ];
    let expected = cohort().lines(CALL);
    for (name, respelling) in respellings {
        let mut world = cohort();
        let reference = world.reference.clone();
        world.respell(|columns| respelling(columns, &steps(columns, &reference)));
        assert_eq!(world.lines(CALL), expected, "{name}");
    }
    let without_groups =
        "for pool in p0 p1 p2 p3; do grep -e ^@SQ -e Z:$pool in.sam | cut -f -11 > $pool.sam; done
                          call --ploidy 16 p?.sam";
    assert_eq!(cohort().lines(without_groups), expected);
}

#[test]
fn without_qualities_the_same_alleles_pass_and_without_bases_a_read_is_not_counted() {
    let mut world = cohort();
    let (lines, positions) = (world.lines(CALL), passing(&world.calls("--ploidy 16")));
    for start in (0..LENGTH - 100).step_by(7) {
        world.push("bare", 0, ("c", start), "60\t100M\t*\t0\t0\t*\t*", start % 4);
    }
    assert_eq!(world.lines(CALL), lines);
    world.respell(|columns| columns[QUALITIES] = "*".to_owned());
    assert_eq!(passing(&world.calls("--ploidy 16")), positions);
}

#[test]
fn a_skip_is_no_deletion_and_covers_nothing() {
    let mut world = World::new(1);
    for read in 0..60 {
        let edits = when([(read % 3 == 0, Edit::Base(990, 1)), (read % 2 == 0, Edit::Base(4010, 2))]);
        let [(_, left), (_, right)] =
            [930 + read % 20..1000, 4000..4060].map(|span| world.read(span, &edits));
        let rest = format!("60\t{}M3000N60M\t*\t0\t0\t{left}{right}\t*", left.len());
        world.push("spliced", 16 * (read as u16 / 30), ("c", 930 + read % 20), &rest, 0);
    }
    for read in 0..20 {
        world.add_read("c", 1950 + read..2050 + read, 0, 0, &[Edit::Insert(2000, "GATTACA")]);
    }
    let records = world.calls("--ploidy 6");
    let depths: Vec<_> = records.iter().map(|record| record.field(0, "AD")).collect();
    assert_eq!((depths, passing(&records).len()), (vec!["40,20", "0,20", "30,30"], 3));
}

#[test]
fn reads_too_long_for_a_cigar_field_give_their_alleles() {
    const COPIES: usize = 25;
    let mut world = World::new(1);
    let genome = world.letters(0..LENGTH).repeat(COPIES);
    let (snv, gap) = (20 * LENGTH + 500, 22 * LENGTH + RUN);
    let mut sam = format!("@SQ\tSN:long\tLN:{}\n", genome.len());
    for read in 0..12 {
        let (mut bases, is_carrier) = (genome.clone().into_bytes(), read % 3 == 0);
        let mut cigar = format!("{}{}M", "1M1=".repeat(gap / 2), genome.len() - gap);
        if is_carrier {
            bases[snv] = shifted(bases[snv], 1);
            bases.drain(gap..gap + 4);
            cigar = format!("{}4D{}M", "1M1=".repeat(gap / 2), bases.len() - gap);
        }
        let (flags, bases) = (16 * (read % 2), String::from_utf8(bases).unwrap());
        sam += &format!("r{read}\t{flags}\tlong\t1\t60\t{cigar}\t*\t0\t0\t{bases}\t*\n");
    }
    world.write("ref.fa", &format!(">long\n{genome}\n"));
    world.write("long.sam", &sam);
    let calls = world.lines("call --ploidy 3 long.sam | grep PASS.DP | cut -f 2,10 | cut -d : -f -3");
    assert_eq!(calls, [format!("{}\t0/0/1:12:8,4", snv + 1), format!("{gap}\t0/0/1:12:8,4")]);
}

#[test]
fn the_last_of_many_contigs_is_called_under_any_name() {
    let mut world = cohort();
    let expected = world.lines("call train --ploidy 16 in.sam > m; call --ploidy 16 --model m in.sam");
    let script = r#"sed -i 's/>c/>HLA-A*01:01/' ref.fa
        seq 100000 | awk '{ print ">s" $1 "\nACGT" }' >> ref.fa
        (seq 100000 | awk '{ print "@SQ\tSN:s" $1 "\tLN:4" }'
         sed 's/SN:c/SN:HLA-A*01:01/; s/\tc\t/\tHLA-A*01:01\t/' in.sam) > many.sam
        for region in 'HLA-A*01:01' 'HLA-A*01:01:1-1200' '{HLA-A*01:01}:1201'; do
            call --ploidy 16 --model m --region "$region" many.sam | sed 's/^HLA-A\*01:01/c/'
        done"#;
    assert_eq!(world.lines(script), [&expected[..], &expected].concat());
}

#[test]
fn positions_up_to_the_limit_of_a_contig_are_called() {
    const SHIFT: usize = i32::MAX as usize - LENGTH;
    let mut world = cohort();
    let expected = world.lines("call train --ploidy 16 in.sam > m; call --ploidy 16 --model m in.sam");
    // The file has a hole in place of the bases that nothing reads.
    let file = File::create(world.path("ref.fa")).unwrap();
    file.write_all_at(b">c\n", 0).unwrap();
    file.write_all_at(format!("{}\n", world.letters(0..LENGTH)).as_bytes(), 3 + SHIFT as u64).unwrap();
    world.write("ref.fa.fai", &format!("c\t{0}\t3\t{0}\t{1}\n", i32::MAX, 1_u32 << 31));
    world.respell(|columns| {
        columns[POSITION] = (columns[POSITION].parse::<usize>().unwrap() + SHIFT).to_string()
    });
    let script = format!(
        r#"sed -i '1s/LN:.*/LN:2147483647/' in.sam
           for region in c:1-{0} c:{1}; do call --ploidy 16 --model m --region $region in.sam; done |
               awk -v OFS='\t' '!/^#/ {{ $2 -= {SHIFT}; print }}'"#,
        SHIFT + 1200,
        SHIFT + 1201
    );
    assert_eq!(world.lines(&script), expected);
}

#[test]
fn masking_changes_nothing_and_an_ambiguous_reference_base_is_not_called() {
    let mut world = cohort();
    let (expected, mut positions) = (world.lines(CALL), passing(&world.calls("--ploidy 16")));
    let mut letters = world.letters(0..LENGTH).to_lowercase();
    world.write("ref.fa", &format!(">c\n{letters}\n"));
    assert_eq!(world.lines(CALL), expected);
    for position in [100, 500, 998, 2005] {
        letters.replace_range(position..=position, "R");
    }
    world.write("ref.fa", &format!(">c\n{letters}\n"));
    positions.retain(|&position| position != 500);
    let records = world.calls("--ploidy 16");
    assert_eq!((passing(&records), at(&records, 1000).field(2, "AC")), (positions, "1"));
}

#[test]
fn names_of_pools_and_files_stay_text() {
    let script = r#"sed 's/SM:p0/SM:=a, "b">/' in.sam > named.sam; name=$'x\ty\n#CHROM.sam'
                    grep -v ^@RG in.sam > "$name"
                    call --ploidy 4 named.sam "$name" | grep -e '^#CHROM' -e '^##pool=' | tr -d '#'"#;
    let lines = World::new(1).lines(script);
    assert_eq!(lines[..2], ["pool=<ID=%3Da%2C%20%22b%22%3E,Ploidy=4>", "pool=<ID=x%20y%20CHROM,Ploidy=4>"]);
    assert!(lines.len() == 3 && lines[2].ends_with("\tFORMAT\t=a, \"b\">\tx y CHROM"), "{lines:?}");
}
