//! The bounds on a window, which no option sets, change no count.

use std::{fmt::Write, fs, path::Path};

use clap::Parser;
use ngs_core::{pipeline::Workers, seed};
use proptest::{prelude::*, test_runner::RngSeed};
use rand::RngExt;

use super::open::{Opened, Required, open};
use crate::{
    Cli,
    pileup::{Counters, Pileup},
    read::windows::Bounds,
};

const LENGTH: usize = 1200;
const READ: usize = 80;

/// Overlapping pairs and single reads of three pools, with errors, an SNV every 97 bases and a
/// deletion every 150. A read that ends just past a deletion is misaligned there.
fn write_inputs(folder: &Path, seed: u64) {
    let mut rng = seed::rng(seed, "reads", 0);
    let reference: Vec<char> = (0..LENGTH).map(|_| ['A', 'C', 'G', 'T'][rng.random_range(0..4)]).collect();
    let mut records = Vec::new();
    for fragment in 0..900 {
        let first = rng.random_range(0..LENGTH - 3 * READ);
        let starts = [first, first + rng.random_range(0..READ)];
        let (is_carrier, is_paired) = (rng.random_bool(0.3), rng.random_bool(0.7));
        for (mate, flags) in if is_paired { vec![99, 147] } else { vec![16] }.into_iter().enumerate() {
            let kept = |at: &usize| !is_carrier || at % 150 >= 3;
            let positions: Vec<_> = (starts[mate]..).filter(kept).take(READ).collect();
            let letter = |&at: &usize| {
                let is_other = (is_carrier && at % 97 == 0) || rng.random_bool(0.005);
                reference[if is_other { (at + 7) % LENGTH } else { at }]
            };
            let bases: String = positions.iter().map(letter).collect();
            let gap = (1..READ - 8).find(|&offset| positions[offset] > positions[offset - 1] + 1);
            let cigar = gap.map_or(format!("{READ}M"), |offset| format!("{offset}M3D{}M", READ - offset));
            let (start, other, pool) =
                (positions[0] + 1, (starts[1 - mate]..).find(kept).unwrap() + 1, fragment % 3);
            let line = format!(
                "f{fragment}\t{flags}\tc\t{start}\t60\t{cigar}\t=\t{other}\t0\t{bases}\t*\tRG:Z:{pool}\n"
            );
            records.push((start, line));
        }
    }
    records.sort();
    let mut sam = format!("@SQ\tSN:c\tLN:{LENGTH}\n@RG\tID:0\tSM:0\n@RG\tID:1\tSM:1\n@RG\tID:2\tSM:2\n");
    sam.extend(records.into_iter().map(|(_, line)| line));
    fs::write(folder.join("in.sam"), sam).unwrap();
    fs::write(folder.join("ref.fa"), format!(">c\n{}\n", String::from_iter(reference))).unwrap();
}

/// The sites, the counts at every position, and whether any window was deep.
fn counts(folder: &Path, bounds: Bounds) -> (String, String, bool) {
    let [reference, input] = ["ref.fa", "in.sam"].map(|name| folder.join(name).display().to_string());
    let cli = Cli::parse_from(["pool-snv", "--ploidy", "4", "-r", &reference, &input]);
    let Opened { setup, windows, .. } =
        open(&cli.input, cli.call.method, &Required::Everything, |_| bounds, &Workers::new(1)).unwrap();
    let (mut sites, mut table, mut is_deep, mut counters) =
        (String::new(), String::new(), false, Counters::new(3));
    for window in windows.map(Result::unwrap) {
        let pileup = || Pileup::new(&window, &setup).unwrap();
        for site in pileup().summarise(None, &mut counters).unwrap().sites {
            writeln!(sites, "{site:?}").unwrap();
        }
        pileup()
            .for_each_position(&mut counters, |at, _, pools| writeln!(table, "{at} {pools:?}").unwrap())
            .unwrap();
        is_deep |= window.is_deep();
    }
    (sites, table, is_deep)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn short_windows_and_slices_give_the_same_counts(
        seed: u64, length in 20..LENGTH, held in 2000..200_000_usize, slice in 500..100_000_usize,
    ) {
        let folder = tempfile::tempdir().unwrap();
        write_inputs(folder.path(), seed);
        let usual = Bounds::for_pools(3);
        let (sites, table, is_deep) = counts(folder.path(), usual);
        prop_assert!(sites.contains("Indel") && sites.contains("Base") && !is_deep);
        let (short, sliced) = (Bounds { length, ..usual }, Bounds { length, held, slice });
        for (bounds, is_deep) in [(short, false), (sliced, true)] {
            prop_assert_eq!(counts(folder.path(), bounds), (sites.clone(), table.clone(), is_deep));
        }
    }
}
