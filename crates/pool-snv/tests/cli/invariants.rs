//! What must not change the calls.

use proptest::{prelude::*, test_runner::RngSeed};

use crate::world::{Draw, Edit, LENGTH, RUN, Record, World, at, cohort, passing, when};

#[test]
fn threads_a_pipe_and_a_stored_model_change_nothing() {
    let mut world = cohort();
    let expected = world.lines("call --ploidy 16 -t 1 in.sam");
    assert_eq!(world.lines("cat in.sam | call --ploidy 16 -t 3"), expected);
    assert_eq!(world.lines("call train --ploidy 16 in.sam > m; call --ploidy 16 --model m in.sam"), expected);
    assert_eq!(world.lines("call --ploidy 16 in.sam -o out.vcf.gz; gzip -dc out.vcf.gz"), expected);
}

#[test]
fn regions_add_up_to_the_whole() {
    let mut world = cohort();
    let expected = world.lines("call train --ploidy 16 in.sam > m; call --ploidy 16 --model m in.sam");
    let regions = "c:1-500 c:501-501 c:502-1999 c:2000-3000 c:3001-3005 c:3006 x";
    assert_eq!(
        world.lines(&format!("for r in {regions}; do call --ploidy 16 --model m --region $r in.sam; done")),
        expected
    );
    world.write("targets.bed", "c\t1000\t1001\nc\t1501\t1900\n");
    assert_eq!(passing(&world.calls("--ploidy 16 --model m --targets targets.bed")), [1000]);
}

#[test]
fn the_order_of_pools_and_the_names_of_reads_change_nothing() {
    let mut world = cohort();
    let expected = world.lines("call --ploidy 16 in.sam");
    let reordered = r#"(grep ^@SQ in.sam; grep ^@RG in.sam | sort -r
         grep -v ^@ in.sam | sed 's/^r[0-9]*/same/') |
        call --ploidy 16 |
        awk -v OFS='\t' '!/^#/ { print $1, $2, $3, $4, $5, $6, $7, $8, $9, $13, $12, $11, $10 }'"#;
    assert_eq!(world.lines(reordered), expected);
}

#[test]
fn sync_has_every_position_and_the_counts_of_the_vcf() {
    let mut world = cohort();
    let (lines, records) = (world.lines("call -O sync in.sam"), world.calls("--ploidy 16"));
    assert_eq!(lines.len(), 2 * LENGTH);
    let record = at(&records, 1500);
    for (pool, counts) in lines[1500].split('\t').skip(3).enumerate() {
        let count = |letter: &str| counts.split(':').nth("ATCG".find(letter).unwrap()).unwrap();
        let letters = record.0[3..5].iter().flat_map(|letters| letters.split(','));
        assert_eq!(letters.map(count).collect::<Vec<_>>().join(","), record.field(pool, "AD"));
    }
    assert!(lines[LENGTH].starts_with("x\t1\t") && lines[LENGTH].ends_with("\t0:0:0:0:0:0"));
}

#[test]
fn other_spellings_of_an_alignment_give_the_same_counts() {
    let mut world = World::new(1);
    let (left, right) = (world.letters(100..120).to_owned(), world.letters(121..140).to_owned());
    let other = char::from(crate::world::shifted(world.reference[120], 1));
    let far = world.letters(5000..5020).to_owned();
    for rest in [
        format!("255\t40M\t*\t0\t0\t{left}{other}{right}\t*"),
        format!("60\t5H20=1X19=\t*\t0\t0\t{left}{other}{right}\t*"),
        format!("60\t40M\t*\t0\t0\t{}{other}{}\t*", "=".repeat(20), "=".repeat(19)),
        format!("60\t3S40M4860N20M\t*\t0\t0\tTTT{left}{other}{right}{far}\t*"),
        format!("60\t40M\t*\t0\t0\t{}\t*", "=".repeat(40)),
        "60\t40M\t*\t0\t0\t*\t*".to_owned(),
    ] {
        world.push("read", 0, ("c", 100), &rest, 0);
    }
    assert_eq!(at(&world.calls("--ploidy 2"), 120).field(0, "AD"), "1,4");
    assert!(world.lines("call -O sync --region c:2000-2000 in.sam")[0].ends_with("\t0:0:0:0:0:0"));
}

#[test]
fn the_stored_model_still_opens() {
    let model = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures/pools/v1.model");
    assert!(
        passing(&cohort().calls(&format!("--ploidy 16 --model '{model}'"))).starts_with(&[500, 1000, 1500])
    );
}

/// A start, CIGAR operations as lengths and letters, and how many reads have them.
type Shape = (usize, Vec<(usize, char)>, usize);

fn shapes() -> impl Strategy<Value = Vec<Shape>> {
    let op = (1..30_usize, prop::sample::select("MMMMMMIDNSP=".chars().collect::<Vec<_>>()));
    prop::collection::vec((0..400_usize, prop::collection::vec(op, 1..7), 1..6_usize), 60)
}

fn add_shape(world: &mut World, (start, ops, copies): Shape) {
    let (mut cigar, mut bases, mut position) = (String::new(), String::new(), start);
    for (length, kind) in ops {
        cigar += &format!("{length}{kind}");
        let letter = |at: usize| if at % 37 == start % 3 { 'T' } else { world.reference[at % LENGTH].into() };
        bases.extend((position..position + length).map(letter).filter(|_| "MIS=".contains(kind)));
        position += if "MDN=".contains(kind) { length } else { 0 };
    }
    let bases = if bases.is_empty() { "*" } else { &bases };
    let rest = format!("60\t{cigar}\t=\t{}\t0\t{bases}\t*", start + 1);
    (0..copies).for_each(|copy| world.push("read", [67, 147][copy % 2], ("c", start), &rest, start % 2));
}

fn config() -> ProptestConfig {
    ProptestConfig { cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn any_order_of_files_and_any_threads_give_the_same_calls(
        order in Just(vec![0, 1, 2]).prop_shuffle(), threads in 1..5,
        shares in [0.0..0.5, 0.0..0.5, 0.0..0.5],
    ) {
        let mut world = World::new(3);
        world.cover("c", 2000..4000, 60, |&Draw { pool, luck, .. }| {
            when([
                (luck < shares[pool], Edit::Base(2500, 1)),
                (luck < shares[pool] / 4.0, Edit::Base(2700, 2)),
                (luck > 1.0 - shares[pool], Edit::Delete(RUN + 3, 1)),
            ])
        });
        let expected = world.calls("--ploidy 8 -t 1");
        let files: String = order.iter().map(|pool| format!(" {pool}.sam")).collect();
        let lines = world.lines(&format!(
            "for pool in 0 1 2; do grep -e ^@SQ -e :p$pool in.sam > $pool.sam; done
             call --ploidy 8 -t {threads} {files}"
        ));
        let reordered = expected.iter().map(|Record(columns)| {
            let pools = order.iter().map(|pool| &columns[9 + pool]);
            columns[..9].iter().chain(pools).cloned().collect::<Vec<_>>().join("\t")
        });
        prop_assert_eq!(lines, Vec::from_iter(reordered));
    }

    /// Reads of any shape, at the ends of a contig too, are the same to a region as to the whole.
    #[test]
    fn odd_alignments_are_scattered_exactly(shapes in shapes(), cut in 1..400_usize, is_at_end: bool) {
        let (mut world, origin) = (World::new(2), if is_at_end { LENGTH - 401 } else { 0 });
        for (start, ops, copies) in shapes {
            add_shape(&mut world, (origin + start, ops, copies));
        }
        world.lines("call train --ploidy 3 in.sam > m");
        for options in ["--ploidy 3 --model m", "-O sync"] {
            let each = |regions| format!("for r in {regions}; do call {options} --region $r in.sam; done");
            let parts = each(format!("c:1-{} c:{}", origin + cut, origin + cut + 1));
            prop_assert_eq!(world.lines(&parts), world.lines(&each("c".to_owned())));
        }
    }
}
