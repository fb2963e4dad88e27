//! Round trips of arbitrary tiles and flowgrams through every format.

use intensity_io::{
    flow::{self, Plate, Recipe, Well},
    stream,
    tile::{Cycle, Layout, Run, Tile, TileId, Values},
};
use ngs_core::{
    envelope,
    io::{Content, Output},
};
use proptest::{collection::vec, option, prelude::*, test_runner::RngSeed};

use crate::Folder;

const NAME: &str = "[=@-]?[a-z#,;<é][0-9]";

/// Up to three tiles of one run, with values as `values` makes that many.
fn tiles<S: Strategy<Value = Values>>(values: fn(usize) -> S) -> impl Strategy<Value = Vec<Tile>> {
    (1..12_usize, 1..4_u32).prop_flat_map(move |(clusters, count)| {
        let described = (
            vec([-1e4_f32..1e4, -1e4_f32..1e4], clusters),
            option::of(vec(any::<bool>(), clusters)),
            option::of(vec(NAME, clusters)),
        );
        (described, vec(values(4 * clusters), 5)).prop_map(move |((positions, passed, names), values)| {
            let cycles: Vec<Cycle> =
                (1..).zip(values).map(|(number, values)| Cycle { number, values }).collect();
            let tile = |tile: u32| {
                let layout = Layout {
                    run: Run::new("M-1", 7, "cell"),
                    id: TileId { lane: 2, tile },
                    structure: "3T2B".parse().unwrap(),
                    clusters,
                    positions: Some(positions.clone()),
                    passed: passed.clone(),
                    names: names.clone(),
                };
                Tile { layout, cycles: cycles.clone() }
            };
            (1..=count).map(tile).collect()
        })
    })
}

fn whole_numbers(count: usize) -> impl Strategy<Value = Values> {
    prop_oneof![
        vec(any::<i8>(), count).prop_map(Values::I8),
        vec(any::<i16>(), count).prop_map(Values::I16),
        vec(any::<i32>(), count).prop_map(Values::I32),
    ]
}

fn decimals(count: usize) -> impl Strategy<Value = Values> {
    let value =
        prop_oneof![prop::num::f32::NORMAL, (-99_999..99_999).prop_map(|n| n as f32 / 1e3), Just(0.0)];
    vec(value, count).prop_map(Values::narrowest)
}

/// What `script` makes of `tiles`, between the streams `in` and `out`.
fn after(script: &str, tiles: &[Tile]) -> Vec<Tile> {
    let folder = Folder::new("");
    let output = Output::create(Some(&folder.0.path().join("in")), Content::Binary).unwrap();
    let mut writer = stream::Writer::new(output).unwrap();
    tiles.iter().for_each(|tile| writer.write(tile).unwrap());
    writer.finish().unwrap();
    folder.run(script);
    stream::Reader::open(Some(&folder.0.path().join("out"))).unwrap().map(Result::unwrap).collect()
}

/// Illumina's files have no place for names.
fn nameless(mut tiles: Vec<Tile>) -> Vec<Tile> {
    tiles.iter_mut().for_each(|tile| tile.layout.names = None);
    tiles
}

fn wells() -> impl Strategy<Value = Vec<Well>> {
    let well = (NAME, vec(any::<u16>(), 0..=8), any::<u8>()).prop_map(|(name, values, shared)| Well {
        name,
        insert: values.len() / 2..values.len(),
        shared,
        values,
    });
    vec(well, 1..6)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn streams_and_cif_files_keep_whole_numbers(tiles in tiles(whole_numbers), threads in 1..5) {
        prop_assert_eq!(&after("gzip < in | io read > out", &tiles), &tiles);
        let script = format!("io write --format cif-cycles -o run in; io read -t {threads} run > out");
        let tiles = nameless(tiles);
        prop_assert_eq!(&after(&script, &tiles), &tiles);
        // One file for all cycles has one width of value.
        let same = "io write -o run in; io read run > out; cmp <(io view in) <(io view out)";
        prop_assert_eq!(after(same, &tiles).len(), tiles.len());
    }

    #[test]
    fn tables_and_int_files_keep_decimals(tiles in tiles(decimals), threads in 1..5) {
        prop_assert_eq!(&after("io view in | io read > out", &tiles), &tiles);
        let script = format!("io write --format int -o run in; io read -t {threads} run > out");
        prop_assert_eq!(after(&script, &tiles), nameless(tiles));
    }

    #[test]
    fn tables_keep_flowgrams(order in vec(0..4_u8, 8), key in vec(0..4_u8, 0..4), wells in wells()) {
        let (folder, mut writer) = (Folder::new(""), envelope::Writer::new(Vec::new(), flow::KIND).unwrap());
        writer.write_value(&Plate { recipe: Recipe { order, key }, wells }).unwrap();
        folder.write("in", writer.finish().unwrap());
        folder.run("io view in | io read | cmp - in");
    }

    #[test]
    fn simulation_ignores_the_thread_count(seed in any::<u32>(), tile in 1..40, threads in 2..6) {
        let made = "io simulate -r $FIXTURES/chain/ref.fa --clusters 60 --cycles 8 --spill 0.2";
        let made = format!("{made} --tile-clusters {tile} --seed {seed}");
        Folder::new(&format!(
            "{made} -t 1 > one; {made} -t {threads} | cmp - one
             cmp <(io stats -t 1 one) <(io stats -t {threads} one)"
        ));
    }
}
