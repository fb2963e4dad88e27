//! What the fuzz targets share. They drive the tools as a user does, so no parser is made public for them.

pub mod alignments;

use std::{env, fs, path::Path};

use anyhow::Result;
use clap::{ArgMatches, Parser};
use ngs_core::envelope::{self, Kind};

/// The bytes of an envelope's head, and those before and after a frame's payload.
const HEAD: usize = 24;
const BEFORE_PAYLOAD: usize = 8;
const AFTER_PAYLOAD: usize = 4;

/// Parses a command line once, which would otherwise take longer than most runs.
pub fn parse<Cli: Parser>(line: &str) -> ArgMatches {
    Cli::command().get_matches_from(line.split(' ').chain(["-t", "1"]))
}

/// Runs a tool in this process, and says whether it succeeded.
pub fn succeeds<Cli: Parser>(tool: fn(Cli) -> Result<()>, line: &ArgMatches) -> bool {
    tool(Cli::from_arg_matches(line).expect("the line was parsed")).is_ok()
}

/// Runs a tool's command line, such as `run!(intensity_io, "view in")`, and says whether it succeeded.
#[macro_export]
macro_rules! run {
    ($tool:ident, $line:literal) => {{
        static LINE: std::sync::OnceLock<clap::ArgMatches> = std::sync::OnceLock::new();
        let line = LINE.get_or_init(|| $crate::parse::<$tool::Cli>(concat!("tool ", $line)));
        $crate::succeeds($tool::run, line)
    }};
}

/// Writes a file in the working folder, which must be one that `run.sh` made.
pub fn put(name: &str, parts: &[&[u8]]) {
    assert!(Path::new("../inputs").is_dir(), "{:?} is not a folder in fuzz/work", env::current_dir());
    fs::write(name, parts.concat()).expect("the working folder is writable");
}

/// Whatever `intensity-io read` wrote to `out` must open again.
pub fn check_stream() {
    // `view` also refuses a sound stream whose tiles need different columns.
    let opens = run!(intensity_io, "view out -o /dev/null") || run!(intensity_io, "read out -o /dev/null");
    assert!(opens, "read wrote a stream that does not open");
    // This process has now had it as an input, so every later run would refuse to replace it.
    fs::remove_file("out").expect("it was just read");
}

/// Reads `parts`, end to end, as a file of intensities.
pub fn read_intensities(parts: &[&[u8]]) {
    put("in", parts);
    if run!(intensity_io, "read in -o out") {
        check_stream();
    }
}

/// Writes one of our own files, with valid checksums around `frames`.
pub fn put_envelope<'a>(name: &str, tag: &'static [u8; 8], frames: impl IntoIterator<Item = &'a [u8]>) {
    let wrap = || {
        let mut writer = envelope::Writer::new(Vec::new(), Kind { tag, name: "file", version: 1 })?;
        frames.into_iter().try_for_each(|frame| writer.write_frame(&[frame]))?;
        writer.finish()
    };
    put(name, &[&wrap().expect("writing to memory cannot fail")]);
}

/// The payloads of an envelope, whatever its checksums say.
pub fn frames(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = file.get(HEAD..).unwrap_or_default();
    std::iter::from_fn(move || {
        let length = u32::from_le_bytes(*rest.first_chunk()?) as usize;
        let frame = rest.split_off(..BEFORE_PAYLOAD + length + AFTER_PAYLOAD)?;
        Some(&frame[BEFORE_PAYLOAD..][..length])
    })
}

/// True for about one input in `count`, to ration slow steps.
pub fn one_in(count: u64, data: &[u8]) -> bool {
    ngs_core::seed::hash(0, data).is_multiple_of(count)
}
