//! Rendered images, read back by the real binary.

use crate::Folder;

fn rendered(clusters: usize) -> Folder {
    let genome = concat!(env!("CARGO_MANIFEST_DIR"), "/data/phix174.fa");
    Folder::new(&format!(
        "io simulate -r '{genome}' --clusters {clusters} --cycles 8 --images im -o true.tiles"
    ))
}

/// Each cluster's x, y and light.
fn rows(folder: &Folder, arguments: &str) -> Vec<Vec<f32>> {
    let table = folder.run(&format!("io read {arguments} | io view"));
    let x = table.split('\t').position(|name| name == "x").unwrap();
    let numbers = |line: &str| line.split('\t').skip(x).map(|cell| cell.parse().unwrap()).collect();
    table.lines().skip(1).map(numbers).collect()
}

fn within(reach: f32, one: &[f32], other: &[f32]) -> bool {
    (one[0] - other[0]).hypot(one[1] - other[1]) < reach
}

#[test]
fn nearly_all_clusters_are_found_with_their_light() {
    let folder = rendered(3000);
    let (truth, mut spots) = (rows(&folder, "true.tiles"), rows(&folder, "im"));
    let (count, mut apart, mut found, mut error, mut light) = (spots.len(), 0, 0, 0.0, 0.0);
    for cluster in &truth {
        let is_apart = truth.iter().filter(|other| within(2.0, cluster, other)).count() == 1;
        let spot = spots.iter().position(|spot| within(1.0, cluster, spot)).map(|at| spots.swap_remove(at));
        apart += usize::from(is_apart);
        found += usize::from(is_apart && spot.is_some());
        for (true_one, measured) in cluster.iter().zip(spot.iter().flatten()).skip(2) {
            (error, light) = (error + (true_one - measured).powi(2), light + true_one.powi(2));
        }
    }
    assert!(found * 100 >= apart * 95, "found {found} of {apart}");
    assert!(spots.len() * 100 <= count * 2, "{} of {count} are false", spots.len());
    assert!(error < 0.04 * light, "{}", error / light);
    assert!(rows(&folder, "--pixels im").len() > 3 * count);
}

#[test]
fn the_spots_are_the_same_at_any_thread_count() {
    let folder = rendered(500);
    assert_eq!(rows(&folder, "-t 1 im"), rows(&folder, "-t 7 im"));
}

#[test]
fn a_sheet_or_a_pattern_names_the_same_images() {
    let folder = rendered(200);
    let expected = rows(&folder, "im");
    folder.run(
        "mkdir dyes; for cycle in {1..8}; do for pair in A:Cy3 C:Cy5 G:Atto_425 T:FITC T:DAPI; do
             cp im/tile1_cycle00${cycle}_${pair%:*}.tif dyes/round$cycle-${pair#*:}.tif
         done; done",
    );
    let sheet = "\u{feff}Base;Channel\r\nnuclei;DAPI\r\na;Cy3\r\nC;cy5\r\nG;Atto 425\r\nT;FITC\r\n";
    folder.write("sheet.csv", sheet);
    assert_eq!(rows(&folder, "--channels sheet.csv dyes"), expected);
    assert_eq!(rows(&folder, "--channels sheet.csv --pattern round{cycle}-{channel}.tif dyes"), expected);
}

#[test]
fn a_missing_or_cut_image_is_named() {
    let folder = rendered(200);
    for (damage, words) in [
        ("truncate -s 900 im/*003_G.tif", "tile1_cycle003_G.tif"),
        ("gzip im/*003_G.tif; truncate -s 300 im/*.gz", "tile1_cycle003_G.tif.gz"),
        ("rm im/*.gz", "cycle 3 has no image of g"),
        ("rm im/*003_*", "cycle 3 of lane 1 tile 1 is missing"),
    ] {
        folder.refuses(&format!("{damage}; io read im"), words);
    }
}
