//! Run folders and stored streams.

use crate::{Folder, SMALL_RUN};

#[test]
fn every_format_gives_the_same_stream_back() {
    Folder::new(SMALL_RUN).run(
        "io read run | cmp - run.tiles
         io read run/L001/C*/*.cif | cmp - run.tiles
         io view run.tiles | io read | cmp - run.tiles
         for format in cif int; do
             io write --format $format -o $format run.tiles; io read $format | cmp - run.tiles
         done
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
fn fractions_are_not_lost_to_cif_unasked() {
    let folder = Folder::new(r"printf '1 1 5 6 1.5 2 3-4\n' | io read > run.tiles");
    folder.refuses("io write run.tiles", "--round");
    assert!(
        folder.run("io write --round -o cif run.tiles; io read cif | io view").ends_with("2\t2\t3\t-4\n")
    );
}

#[test]
fn the_stored_stream_still_opens() {
    let view = Folder::new("").run("io view $FIXTURES/bases/v1.tiles");
    assert_eq!(view.lines().count(), 121);
    assert!(view.starts_with("lane\ttile\trun\tread_structure\tx\ty\tc1_A\t"));
}

#[test]
fn a_signal_leaves_no_part_of_a_run_folder() {
    let left = Folder::new(SMALL_RUN).run(
        r#"mkfifo stalled; "$IO" write -o out stalled & exec 3> stalled; head -c -1 run.tiles >&3
           until [ -e out/s_1_0003_pos.txt ]; do kill -0 $!; sleep 0.02; done
           kill $!; wait $! || echo $?; ls -A out"#,
    );
    assert_eq!(left, "143\n");
}
