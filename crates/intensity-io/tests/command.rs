//! The `intensity-io` binary, as a shell drives it.

use std::{
    fs,
    path::Path,
    process::{Command, Output},
};

use proptest::{prelude::*, test_runner::RngSeed};
use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");
const SMALL_RUN: &str = "io simulate -r $FIXTURES/chain/ref.fa --clusters 90 --tile-clusters 30 \\
    --read-structure 6T4B6T > run.tiles; io write --format cif-cycles -o run run.tiles";

struct Folder(TempDir);

impl Folder {
    fn new(script: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.run(script);
        folder
    }

    fn output(&self, script: &str) -> Output {
        let script = format!("io() {{ \"$IO\" --quiet \"$@\"; }}\n{script}");
        let mut command = Command::new("bash");
        command.args(["-euo", "pipefail", "-c", &script]).current_dir(self.0.path());
        command.env("IO", env!("CARGO_BIN_EXE_intensity-io")).env("FIXTURES", FIXTURES).output().unwrap()
    }

    fn run(&self, script: &str) -> String {
        let output = self.output(script);
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn refuses(&self, script: &str, words: &str) {
        let output = self.output(&format!("{script} -o refused"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{script}: {message}");
        assert!(message.contains(words), "{script}: {message}");
        assert!(!self.0.path().join("refused").is_file());
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }
}

#[test]
fn every_format_gives_the_same_stream_back() {
    Folder::new(SMALL_RUN).run(
        "io read run | cmp - run.tiles
         io read run/L001/C*/*.cif | cmp - run.tiles
         io view run.tiles | io read | cmp - run.tiles
         for format in cif int; do io write --format $format -o $format run.tiles; io read $format | cmp - run.tiles; done
         gzip int/*_int.txt; io read int | cmp - run.tiles",
    );
}

#[test]
fn tiles_and_cycles_can_be_listed_and_selected() {
    let folder = Folder::new(SMALL_RUN);
    assert_eq!(folder.run("io list run"), "1\t1\n1\t2\n1\t3\n");
    let view = folder.run("io read --tiles 2 --cycles 5-8 run | io view | cut -f 2,4,7,19");
    assert!(view.starts_with("tile\tread_structure\tc5_A\tc8_A\n2\t2T2B\t"), "{view}");
    assert_eq!(view.lines().count(), 31);
    folder.refuses("io read --lanes 2 run", "found no tile");
}

#[test]
fn a_broken_run_folder_names_the_file() {
    let folder = Folder::new(SMALL_RUN);
    let broken = |change: &str| format!("rm -rf bad; cp -r run bad; {change}; io read bad");
    for (change, words) in [
        ("rm bad/L001/C7.1/s_1_2.cif", "C7.1/s_1_2.cif: cycle 7"),
        ("rm -r bad/L001/C16.1", "C16.1/s_1_1.cif: cycle 16"),
        ("rm bad/RunInfo.xml bad/L001/C16.1/s_1_3.cif", "C16.1/s_1_3.cif: cycle 16"),
        ("truncate -s 100 bad/L001/C3.1/s_1_1.cif", "C3.1/s_1_1.cif: "),
        (
            "printf '\\37' | dd of=bad/L001/C2.1/s_1_1.cif bs=1 seek=9 conv=notrunc status=none",
            "has 31 clusters",
        ),
        ("echo 1 1 >> bad/L001/s_1_1_pos.txt", "s_1_1_pos.txt: has 31 clusters"),
        ("rm -r bad/L001/C*; touch bad/L001/s_1_1.bcl", "base calls, not intensities"),
    ] {
        folder.refuses(&broken(change), words);
    }
    folder.refuses("io read --read-structure 5T run", "the read structure 5T has 5");
    folder.refuses(r"printf 'CIF\1\2\1\0\1\0\377\377\377\377' | io read", "over the limit");
}

#[test]
fn positions_and_filters_are_found_where_the_instrument_leaves_them() {
    let folder = Folder::new("mkdir -p run/Data/Intensities/{L001/C1.1,BaseCalls/L001}");
    let values = [1_i16, 2, 3, 4, 5, 6, 7, -8].map(i16::to_le_bytes);
    let locs = [1.0_f32, f32::from_bits(2), 0.5, 1.5, 2.5, 3.5].map(f32::to_le_bytes);
    let lane = "run/Data/Intensities/L001";
    folder.write(
        &format!("{lane}/C1.1/s_1_1101.cif"),
        [b"CIF\x01\x02\x01\0\x01\0\x02\0\0\0", values.as_flattened()].concat(),
    );
    folder.write(&format!("{lane}/s_1_1101.locs"), [&[1, 0, 0, 0], locs.as_flattened()].concat());
    folder.write("run/Data/Intensities/BaseCalls/L001/s_1_1101.filter", [2, 0, 0, 0, 1, 0]);
    for path in ["run", lane, &format!("{lane}/C1.1/s_1_1101.cif")] {
        let rows = folder.run(&format!("io read {path} | io view | tail -n +2 | tr '\\t' ' '"));
        assert_eq!(rows, "1 1101 0.5 1.5 1 1 3 5 7\n1 1101 2.5 3.5 0 2 4 6 -8\n", "{path}");
    }
}

#[test]
fn tables_of_any_shape_read_alike() {
    let folder = Folder::new("");
    let read = |table: &str| {
        folder.write("table", table);
        folder.run("io read table | io view")
    };
    let wide = read("spot,c1_A,c1_C,c1_G,c1_T,c2_A,c2_C,c2_G,c2_T\ns,1.5,2,3,4,5,6,7,8\n");
    assert!(wide.ends_with("\ts\t1.5\t2\t3\t4\t5\t6\t7\t8\n"), "{wide}");
    assert_eq!(
        read("\u{feff}Plate 3\r\nRound;T;G;C;A;Spot ID;note\r\n2;8;7;6;5;s;\r\n\r\n1;4;3;2;1,5;s;é\r\n"),
        wide
    );
    let values = [1.5, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0].into_iter().enumerate();
    let rows: String =
        values.map(|(at, value)| format!("s\t{}\t{}\t{value}\n", at / 4, &"acgt"[at % 4..][..1])).collect();
    assert_eq!(read(&format!("spot\tcycle\tchannel\tintensity\n{rows}")), wide);
    folder.refuses(r"printf 'spot,cycle,A,C,G,T\ns,1,1,2,3,4\ns,1,1,2,3,4\n' | io read", "line 3");
    folder.refuses(r"printf 'spot;cycle;A;C;G;T\ns;1;1.400;2,5;3;4\n' | io read", "'1.400' is ambiguous");
    assert!(read("spot,cycle,A,C,G,T\nr,1,1,2,3,4\ns,1,nan,2,3,4\n").ends_with("s\t0\t0\t0\t0\n"));
    folder.refuses(r"printf 'spot,cycle,A,C,G\ns,1,1,2,3\n' | io read", "no column T");
}

#[test]
fn fractions_are_not_lost_to_cif_unasked() {
    let folder = Folder::new(r"printf '1 1 5 6 1.5 2 3-4\n' | io read > run.tiles");
    folder.refuses("io write run.tiles", "--round");
    assert!(
        folder.run("io write --round -o cif run.tiles; io read cif | io view").ends_with("2\t2\t3\t-4\n")
    );
}

#[test]
fn stats_recover_what_was_simulated() {
    let table = Folder::new("").run(
        "io simulate -r $FIXTURES/chain/ref.fa --clusters 2000 --cycles 60 --phasing 0.008 --prephasing 0.003 \\
             --decay 0.01 --t-accumulation 0.005 --mixed 0 | io stats --html qc.html; grep -q '<svg' qc.html",
    );
    let (names, values) = table.split_once('\n').unwrap();
    let figure =
        |name| names.split('\t').zip(values.split_whitespace()).find(|cell| cell.0 == name).unwrap().1;
    let truths = [
        ("phasing", 0.008),
        ("prephasing", 0.003),
        ("decay", 0.01),
        ("t_accumulation", 0.005),
        ("A_in_C", 0.62),
    ];
    for (name, truth) in truths {
        assert!((figure(name).parse::<f64>().unwrap() / truth - 1.0).abs() < 0.15, "{name}: {table}");
    }
}

#[test]
fn the_truth_lies_where_it_says() {
    let fasta = Folder::new("").run(
        "io simulate -r $FIXTURES/chain/ref.fa --clusters 50 --cycles 40 --paired --phix 0 --truth t.fa -o run; cat t.fa",
    );
    let reference = fs::read_to_string(Path::new(FIXTURES).join("chain/ref.fa")).unwrap();
    let genome: Vec<u8> = reference.lines().skip(1).flat_map(str::bytes).collect();
    let words: Vec<&str> = fasta.split_whitespace().collect();
    assert_eq!(words.len(), 100 * 5);
    for [_, _, position, strand, bases] in words.as_chunks().0 {
        let mut expected = genome[position.parse::<usize>().unwrap() - 1..][..40].to_vec();
        if *strand == "-" {
            ngs_core::dna::reverse_complement(&mut expected);
        }
        assert_eq!(bases.as_bytes(), expected);
    }
}

#[test]
fn the_stored_stream_still_opens() {
    let view = Folder::new("").run("io view $FIXTURES/bases/v1.tiles");
    assert_eq!(view.lines().count(), 121);
    assert!(view.starts_with("lane\ttile\trun\tread_structure\tx\ty\tc1_A\t"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 12, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn text_values_survive_every_text_format(tenths in prop::collection::vec(-999_999..999_999, 8)) {
        let values: Vec<String> = tenths.iter().map(|&tenths| format!("{}", f64::from(tenths) / 10.0)).collect();
        let folder = Folder::new(&format!("echo 1 1 0 0 {} | io read | io write --format int -o out", values.join(" ")));
        let row = folder.run("io read out | io view | io read | io view | tail -1 | cut -f 5-");
        prop_assert_eq!(row.trim_end(), values.join("\t"));
    }
}
