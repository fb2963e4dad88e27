//! Files that claim more than the limits are refused at once, in little memory.

use intensity_io::{
    flow::{self, Plate, Recipe},
    stream,
    tile::{Layout, MOST_CLUSTERS, MOST_CYCLES, Run, TileId},
};
use ngs_core::envelope::{self, Kind};
use serde::Serialize;

use crate::Folder;

/// 200 MB of address space, which macOS cannot limit.
const SCARCE: &str = if cfg!(target_os = "linux") { "ulimit -v 200000" } else { ":" };

fn refuses(contents: impl AsRef<[u8]>, words: &str) {
    let folder = Folder::new("");
    folder.write("in", contents);
    folder.refuses(&format!("{SCARCE}; io -t 1 read in"), words);
}

fn stream_of(kind: Kind, frame: &impl Serialize) -> Vec<u8> {
    let mut writer = envelope::Writer::new(Vec::new(), kind).unwrap();
    writer.write_value(frame).unwrap();
    writer.finish().unwrap()
}

fn tile_stream(clusters: usize, cycles: usize, run: Run) -> Vec<u8> {
    stream_of(
        stream::KIND,
        &(0, Layout { run, ..Layout::plain(TileId { lane: 1, tile: 1 }, clusters, cycles) }),
    )
}

#[test]
fn too_many_cycles_or_clusters() {
    let cif = |clusters: usize, cycles: usize| {
        [&b"CIF\x01\x04\x01\0"[..], &(cycles as u16).to_le_bytes(), &(clusters as u32).to_le_bytes()].concat()
    };
    for (clusters, cycles, words) in [
        (MOST_CLUSTERS + 1, 1, "clusters are over the limit"),
        (1, MOST_CYCLES + 1, "cycles are over the limit"),
        (MOST_CLUSTERS, MOST_CYCLES, "cycle"),
    ] {
        refuses(cif(clusters, cycles), words);
        refuses(tile_stream(clusters, cycles, Run::default()), words);
    }
    refuses(format!("1 1 0 0{}\n", " 1 2 3 4".repeat(MOST_CYCLES + 1)), "cycles are over the limit");
    refuses("spot,cycle,A,C,G,T\ns,4000000000,1,2,3,4\n", "is over the limit");
}

#[test]
fn too_many_flows_or_bases() {
    let recipe = Recipe { order: vec![0; flow::MOST_FLOWS + 1], key: Vec::new() };
    refuses(stream_of(flow::KIND, &Plate { recipe, wells: Vec::new() }), "has 65536 flows");
    let header = b".sff\0\0\0\x01\0\0\0\0\0\0\0\0\0\0\0\0\xff\xff\xff\xff\0\x20\0\0\0\x01\x01T";
    refuses(
        [&header[..], b"\0\x10\0\0\xff\xff\xff\xff\0\0\0\0\0\0\0\0"].concat(),
        "bases are over the limit",
    );
}

#[test]
fn a_frame_or_a_name_that_claims_too_much() {
    let mut stream = tile_stream(1, 1, Run::default());
    // A length of 2^31, and its checksum.
    stream[24..32].copy_from_slice(b"\0\0\0\x80\x3c\x5c\xfc\xcc");
    refuses(stream, "more than the limit of 1 GiB");
    refuses(stream_of(stream::KIND, &(0, 1_u64 << 29)), "malformed");
}

#[test]
fn a_run_s_name_that_would_break_a_record() {
    let run = Run { instrument: "a\n@b".to_owned(), ..Run::default() };
    refuses(tile_stream(1, 1, run), "would break a read's name");
}

#[test]
fn too_many_positions() {
    let folder = Folder::new(
        r"echo 1 1 0 0 1 2 3 4 > in
          printf '\1\0\0\0\0\0\200\77\377\377\377\377' > in.locs; printf '\1\377\377\377\377' > in.clocs",
    );
    for name in ["in.locs", "in.clocs"] {
        folder.refuses(&format!("{SCARCE}; io -t 1 read in {name}"), &format!("{name}: cut off"));
    }
}

#[test]
fn too_large_an_image() {
    // Width, height, bits, grey, and one strip's place, rows and bytes.
    let tags = [(256, 60_000), (257, 60_000), (258, 8), (262, 1), (273, 8), (278, 60_000), (279, 1)];
    let entries =
        tags.map(|(tag, value): (u32, u32)| [tag | 4 << 16, 1, value].map(u32::to_le_bytes).concat());
    let folder = Folder::new("mkdir images");
    for base in ["A", "C", "G", "T"] {
        let tiff = [&b"II*\0\x08\0\0\0\x07\0"[..], &entries.concat(), &[0; 4]].concat();
        folder.write(&format!("images/c1_{base}.tif"), tiff);
    }
    folder.refuses(&format!("{SCARCE}; io -t 1 read images"), "is 60000 by 60000 pixels");
}
