//! What is called, and what is said of it.

use crate::world::{Draw, Edit, LENGTH, RUN, World, at, cohort, passing, shifted, when};

#[test]
fn shared_private_and_multiple_alleles_are_called_but_stutter_is_not() {
    let records = cohort().calls("--ploidy 16");
    let positions = passing(&records);
    assert_eq!(
        (positions.len(), &positions[..3], &positions[4..]),
        (6, &[500, 1000, 1500][..], &[2500, RUN - 1][..])
    );
    let counts =
        |position| (0..4).map(|pool| at(&records, position).field(pool, "AC").to_owned()).collect::<Vec<_>>();
    assert_eq!(counts(1000), ["0", "0", "1", "0"]);
    assert_eq!(counts(2500), ["16"; 4]);
    assert_eq!(at(&records, 1500).0[4].split(',').count(), 2);
    // The deletion is moved left, and shares its record with the SNV at its anchor.
    assert_eq!(at(&records, RUN - 1).0[3..5], ["CAA", "TAA,C"]);
    assert_eq!(at(&records, positions[3]).0[4].len(), 8);
}

#[test]
fn the_fields_of_a_record_agree() {
    for record in cohort().calls("--ploidy 16") {
        for pool in 0..4 {
            let [copies, depths, forward, reverse, counts] =
                ["GT", "AD", "ADF", "ADR", "AC"].map(|key| record.numbers(pool, key));
            assert_eq!(copies.len(), 16);
            assert!(depths.iter().sum::<f64>() <= record.numbers(pool, "DP")[0]);
            assert!(
                depths
                    .iter()
                    .zip(forward.iter().zip(reverse))
                    .all(|(all, (forward, reverse))| *all == forward + reverse)
            );
            for (allele, count) in counts.iter().enumerate() {
                assert_eq!(copies.iter().filter(|&&copy| copy == allele as f64 + 1.0).count() as f64, *count);
                assert!(["AFL", "AF", "AFH"].map(|key| record.numbers(pool, key)[allele]).is_sorted());
            }
        }
    }
}

#[test]
fn every_published_method_finds_the_common_alleles() {
    let mut world = cohort();
    for method in ["crisp", "snver", "lofreq", "varscan", "gatk-ug"] {
        let records = world.calls(&format!("--ploidy 16 --method {method}"));
        assert!(
            [500, 1500, 2500, RUN - 1].iter().all(|position| passing(&records).contains(position)),
            "{method}"
        );
    }
}

#[test]
fn errors_on_one_strand_fail_but_coverage_on_one_strand_does_not() {
    let mut world = World::new(2);
    world.cover("c", 0..3000, 200, |draw| when([(draw.is_reverse && draw.luck < 0.2, Edit::Base(1000, 1))]));
    for read in 0..2000 {
        let start = 4000 + read / 4;
        world.add_read("c", start..start + 100, read % 2, 16, &when([(read % 14 < 2, Edit::Base(4300, 1))]));
    }
    let records = world.calls("--ploidy 16");
    assert_eq!((passing(&records), at(&records, 1000).filter()), (vec![4300], "StrandBias"));
}

#[test]
fn a_collapsed_copy_fails_and_an_allele_inside_it_passes() {
    let mut world = World::new(4);
    world.cover("c", 0..LENGTH, 150, |draw| when([(draw.pool == 1 && draw.luck < 0.4, Edit::Base(1220, 1))]));
    world.cover("c", 1000..1500, 150, |_| (1100..1400).step_by(50).map(|at| Edit::Base(at, 2)).collect());
    let records = world.calls("--ploidy 16");
    assert_eq!((passing(&records), at(&records, 1250).filter()), (vec![1220], "Paralog"));
}

#[test]
fn read_ends_misaligned_past_an_indel_give_no_snvs() {
    let mut world = World::new(1);
    world.cover("c", 0..2000, 100, |draw| when([(draw.luck < 0.5, Edit::Delete(1000, 3))]));
    for read in 0..40 {
        let (start, end) = (905 + read % 4, 1005 + read % 4);
        let bases = format!("{}{}", world.letters(start..1000), world.letters(1003..end + 3));
        world.push(
            "tail",
            16 * (read as u16 / 20),
            ("c", start),
            &format!("60\t100M\t*\t0\t0\t{bases}\t{}", "D".repeat(100)),
            0,
        );
    }
    let records = world.calls("--ploidy 4");
    assert!(records.len() == 1 && records[0].0[3].len() == 4, "{records:?}");
}

#[test]
fn overlapping_mates_count_once_and_flagged_reads_not_at_all() {
    let mut world = World::new(1);
    for pair in 0..30 {
        let starts = [1000 + pair, 1040 + pair];
        for (mate, flags) in [99, 147].into_iter().enumerate() {
            // The last five pairs disagree.
            let (cigar, bases) = world.read(
                starts[mate]..starts[mate] + 100,
                &[Edit::Base(1080, usize::from(pair < 10 || (pair >= 25 && mate == 0)))],
            );
            let rest = format!("60\t{cigar}\t=\t{}\t0\t{bases}\t{}", starts[1 - mate] + 1, "D".repeat(100));
            world.push(&format!("pair{pair}"), flags, ("c", starts[mate]), &rest, 0);
        }
    }
    for flags in [0x100, 0x200, 0x400, 0x800] {
        world.add_read("c", 1050..1150, 0, flags, &[]);
    }
    assert_eq!(at(&world.calls("--ploidy 4"), 1080).field(0, "AD"), "15,10");
    let stats = world.lines("call in.sam --stats s.json > /dev/null; tr -d ' \n' < s.json").concat();
    assert!(stats.contains(r#""secondary_or_supplementary":2,"failed":1,"duplicate":1"#), "{stats}");
}

#[test]
fn without_a_ploidy_frequency_is_continuous() {
    let mut world = World::new(1);
    world.cover("c", 0..600, 12_000, |draw| when([(draw.luck < 0.006, Edit::Base(300, 1))]));
    let records = world.calls("");
    let (record, message) = (at(&records, 300), world.shell("call in.sam").stderr);
    assert_eq!((passing(&records), record.field(0, "GT")), (vec![300], "."));
    assert!(
        record.numbers(0, "AFL")[0] < 0.006
            && 0.006 < record.numbers(0, "AFH")[0]
            && record.numbers(0, "DP")[0] > 11_000.0
    );
    assert!(String::from_utf8_lossy(&message).contains("continuous"));
}

#[test]
fn ploidy_differs_by_pool_and_contig() {
    let mut world = World::new(3);
    for contig in ["c", "x"] {
        world.cover(contig, 0..1000, 200, |draw| when([(draw.luck < 0.5, Edit::Base(500, 1))]));
    }
    world.write("sheet.csv", "\u{feff}Ploidy;Pool;Contig\r\n4;p0;\r\n2;p0;x\r\n2000;p1;\r\n0;p2;x\r\n");
    let records = world.calls("--sheet sheet.csv --ploidy 2");
    let genotypes = |record: usize| [0, 1, 2].map(|pool| records[record].field(pool, "GT"));
    assert_eq!([genotypes(0), genotypes(1)], [["0/0/1/1", ".", "0/1"], ["0/1", ".", "."]]);
    assert!((records[0].numbers(1, "AC")[0] - 1000.0).abs() < 200.0);

    world.write("members.csv", "sample,pool,ploidy\na,p0,\nb,p0,4\nc,p1,\nd,p2,\n");
    assert_eq!(world.calls("--sheet members.csv")[0].field(0, "GT"), "0/0/0/1/1/1");
}

#[test]
fn primers_are_masked_only_in_their_own_amplicon() {
    let mut world = World::new(1);
    for read in 0..1000 {
        // The second amplicon's primer covers the allele, and so hides it.
        world.add_read(
            "c",
            1000..1200,
            0,
            0x400 | (16 * (read % 2)),
            &when([(read % 10 < 4, Edit::Base(1110, 1))]),
        );
        world.add_read("c", 1100..1300, 0, 0x400 | (16 * (read % 2)), &[]);
    }
    world.fails("call in.sam", 1, "--primers");
    world.write("primers.bed", "c\t1000\t1020\nc\t1180\t1200\nc\t1100\t1120\nc\t1280\t1300\n");
    for (primers, expected) in [("primers.bed", 0.4), ("none", 0.2)] {
        assert!(
            (at(&world.calls(&format!("--primers {primers}")), 1110).numbers(0, "AF")[0] - expected).abs()
                < 0.01
        );
    }
}

#[test]
fn given_alleles_are_reported_even_without_reads() {
    let mut world = cohort();
    let snv = |contig, at: usize, steps| {
        let [from, to] = [0, steps].map(|steps| char::from(shifted(world.reference[at], steps)));
        format!("{contig}\t{}\t.\t{from}\t{to}\t.\t.\t.\n", at + 1)
    };
    let header = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n";
    let unaligned = format!("c\t{}\t.\tA\tAA\t.\t.\t.\nc\t9\t.\tN\t<DEL>\t.\t.\t.\n", RUN + 5);
    world.write(
        "sites.vcf",
        &[header.to_owned(), snv("x", 70, 1), snv("c", 500, 1), snv("c", 4000, 1), unaligned].concat(),
    );
    let records = world.calls("--ploidy 16 --sites sites.vcf");
    assert_eq!(passing(&records), passing(&world.calls("--ploidy 16")));
    assert_eq!(
        (at(&records, 4000).filter(), at(&records, 70).field(0, "DP"), at(&records, 70).field(0, "AF")),
        ("LowQual", "0", ".")
    );
    assert!(records.iter().any(|record| record.position() == RUN - 1 && record.0[3..5] == ["C", "CA"]));
}

#[test]
fn a_file_without_read_groups_is_a_pool_and_files_can_share_one() {
    let mut world = World::new(2);
    world.cover("c", 0..1000, 30, |&Draw { luck, .. }| when([(luck < 0.5, Edit::Base(500, 1))]));
    let script = "grep -v ^@RG in.sam > 'my pool.sam'; cp in.sam again.sam
                  call 'my pool.sam' in.sam again.sam | grep -v '^##' | cut -f 10-";
    let lines = world.lines(script);
    assert_eq!(lines[0], "my pool\tp0\tp1");
    let depths: Vec<usize> =
        lines[1].split('\t').map(|pool| pool.split(':').nth(1).unwrap().parse().unwrap()).collect();
    assert_eq!(2 * depths[0], depths[1] + depths[2]);
}
