//! Rendered images, read back by the real binary.

use std::{fs, path::Path, process::Command};

use tempfile::TempDir;

const GENOME: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/data/phix174.fa");

fn run(folder: &Path, words: &str) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_intensity-io"));
    let output = command.current_dir(folder).arg("--quiet").args(words.split(' ')).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

fn rendered(clusters: usize) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(GENOME, folder.path().join("g.fa")).unwrap();
    let simulate = format!("simulate -r g.fa --clusters {clusters} --cycles 8 --images im -o true.tiles");
    run(folder.path(), &simulate).unwrap();
    folder
}

/// Each cluster's x, y and light.
fn rows(folder: &Path, arguments: &str) -> Vec<Vec<f32>> {
    run(folder, &format!("read {arguments} -o read.tiles")).unwrap();
    let table = run(folder, "view read.tiles").unwrap();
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
    let (truth, mut spots) = (rows(folder.path(), "true.tiles"), rows(folder.path(), "im"));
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
    assert!(rows(folder.path(), "--pixels im").len() > 3 * count);
}

#[test]
fn a_sheet_or_a_pattern_names_the_same_images() {
    let folder = rendered(200);
    let (folder, expected) = (folder.path(), rows(folder.path(), "im"));
    fs::create_dir(folder.join("dyes")).unwrap();
    for cycle in 1..=8 {
        for (base, dye) in [("A", "Cy3"), ("C", "Cy5"), ("G", "Atto_425"), ("T", "FITC"), ("T", "DAPI")] {
            let image = folder.join(format!("im/tile1_cycle00{cycle}_{base}.tif"));
            fs::copy(image, folder.join(format!("dyes/round{cycle}-{dye}.tif"))).unwrap();
        }
    }
    let sheet = "\u{feff}Base;Channel\r\nnuclei;DAPI\r\na;Cy3\r\nC;cy5\r\nG;Atto 425\r\nT;FITC\r\n";
    fs::write(folder.join("sheet.csv"), sheet).unwrap();
    assert_eq!(rows(folder, "--channels sheet.csv dyes"), expected);
    assert_eq!(rows(folder, "--channels sheet.csv --pattern round{cycle}-{channel}.tif dyes"), expected);
}

#[test]
fn a_missing_or_cut_image_is_named() {
    let folder = rendered(200);
    let (folder, image) = (folder.path(), folder.path().join("im/tile1_cycle003_G.tif"));
    let whole = fs::read(&image).unwrap();
    fs::write(&image, &whole[..whole.len() / 2]).unwrap();
    assert!(run(folder, "read im -o x").unwrap_err().contains("tile1_cycle003_G.tif"));
    fs::remove_file(&image).unwrap();
    assert!(run(folder, "read im -o x").unwrap_err().contains("cycle 3 has no image of g"));
    for base in ["A", "C", "T"] {
        fs::remove_file(folder.join(format!("im/tile1_cycle003_{base}.tif"))).unwrap();
    }
    assert!(run(folder, "read im -o x").unwrap_err().contains("cycle 3 of lane 1 tile 1 is missing"));
    assert!(!folder.join("x").exists());
}
