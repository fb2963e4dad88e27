//! A reference, reads drawn from edited copies of it, and a folder to run the tool in.

use std::{
    fs,
    ops::Range,
    path::PathBuf,
    process::{Command, Output},
};

use ngs_core::seed::{self, Rng};
use rand::RngExt;
use tempfile::TempDir;

pub const LENGTH: usize = 6000;
pub const READ: usize = 100;
/// Twelve A's start here, between two C's.
pub const RUN: usize = 3000;
const ERROR_RATE: f64 = 5e-4;

/// A change to a read. Positions count from 0.
#[derive(Clone, Copy)]
pub enum Edit {
    /// The base becomes this many steps further in ACGT.
    Base(usize, usize),
    Delete(usize, usize),
    /// Before the position.
    Insert(usize, &'static str),
}

/// What decides a read's edits.
pub struct Draw {
    pub pool: usize,
    pub is_reverse: bool,
    /// Uniform below one.
    pub luck: f64,
}

pub struct World {
    pub reference: Vec<u8>,
    pub rng: Rng,
    pools: usize,
    /// Each with its contig and position.
    records: Vec<(&'static str, usize, String)>,
    folder: TempDir,
}

pub fn shifted(base: u8, steps: usize) -> u8 {
    b"ACGT"[(usize::from(ngs_core::dna::code(base)) + steps) % 4]
}

impl World {
    /// The contigs `c` and `x` have the same bases. The pools are `p0`, `p1` and so on.
    pub fn new(pools: usize) -> Self {
        let mut rng = seed::rng(1, "world", 0);
        let mut reference: Vec<u8> = (0..LENGTH).map(|_| b"ACGT"[rng.random_range(0..4)]).collect();
        reference[RUN - 1..RUN + 13].copy_from_slice(b"CAAAAAAAAAAAAC");
        let world = Self { reference, rng, pools, records: Vec::new(), folder: tempfile::tempdir().unwrap() };
        world.write("ref.fa", &format!(">c\n{0}\n>x\n{0}\n", world.letters(0..LENGTH)));
        world
    }

    pub fn letters(&self, span: Range<usize>) -> &str {
        std::str::from_utf8(&self.reference[span]).unwrap()
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::write(self.path(name), text).unwrap();
    }

    /// The CIGAR and bases of a read of `span`, with errors. A gap needs ten bases on each side.
    pub fn read(&mut self, span: Range<usize>, edits: &[Edit]) -> (String, String) {
        let (mut bases, mut cigar) = (self.reference[span.clone()].to_vec(), format!("{}M", span.len()));
        for base in &mut bases {
            *base =
                shifted(*base, usize::from(self.rng.random_bool(ERROR_RATE)) * self.rng.random_range(1..4));
        }
        let is_inside = |at: usize| span.start + 10 <= at && at + 20 <= span.end;
        for &edit in edits {
            match edit {
                Edit::Base(at, steps) if span.contains(&at) => {
                    bases[at - span.start] = shifted(self.reference[at], steps)
                }
                Edit::Delete(at, length) if is_inside(at) => {
                    bases.drain(at - span.start..at - span.start + length);
                    cigar = format!("{}M{length}D{}M", at - span.start, span.end - at - length);
                }
                Edit::Insert(at, letters) if is_inside(at) => {
                    bases.splice(at - span.start..at - span.start, letters.bytes());
                    cigar = format!("{}M{}I{}M", at - span.start, letters.len(), span.end - at);
                }
                _ => {}
            }
        }
        (cigar, String::from_utf8(bases).unwrap())
    }

    /// Adds a record; `rest` runs from MAPQ to QUAL.
    pub fn push(
        &mut self,
        name: &str,
        flags: u16,
        (contig, start): (&'static str, usize),
        rest: &str,
        pool: usize,
    ) {
        self.records.push((
            contig,
            start,
            format!("{name}\t{flags}\t{contig}\t{}\t{rest}\tRG:Z:p{pool}\n", start + 1),
        ));
    }

    /// Passes the columns of each record through `change`.
    pub fn respell(&mut self, change: impl Fn(&mut [String])) {
        for (.., line) in &mut self.records {
            let mut columns: Vec<_> = line.split('\t').map(str::to_owned).collect();
            change(&mut columns);
            *line = columns.join("\t");
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn add_read(
        &mut self,
        contig: &'static str,
        span: Range<usize>,
        pool: usize,
        flags: u16,
        edits: &[Edit],
    ) {
        let (cigar, bases) = self.read(span.clone(), edits);
        let rest = format!("60\t{cigar}\t*\t0\t0\t{bases}\t{}", "D".repeat(bases.len()));
        self.push(&format!("r{}", self.records.len()), flags, (contig, span.start), &rest, pool);
    }

    /// Covers `span` with single reads, `depth` deep in each pool.
    pub fn cover(
        &mut self,
        contig: &'static str,
        span: Range<usize>,
        depth: usize,
        edits: impl Fn(&Draw) -> Vec<Edit>,
    ) {
        for pool in 0..self.pools {
            for _ in 0..(span.len() - READ) * depth / READ {
                let start = self.rng.random_range(span.start..=span.end - READ);
                let draw = Draw { pool, is_reverse: self.rng.random(), luck: self.rng.random() };
                self.add_read(
                    contig,
                    start..start + READ,
                    pool,
                    16 * u16::from(draw.is_reverse),
                    &edits(&draw),
                );
            }
        }
    }

    /// Runs a script beside `ref.fa` and `in.sam`. `call` is the tool with that reference.
    pub fn shell(&mut self, script: &str) -> Output {
        self.records.sort_by_key(|record| (record.0, record.1));
        let mut sam = format!("@SQ\tSN:c\tLN:{LENGTH}\n@SQ\tSN:x\tLN:{LENGTH}\n");
        sam.extend((0..self.pools).map(|pool| format!("@RG\tID:p{pool}\tSM:p{pool}\n")));
        sam.extend(self.records.iter().map(|record| record.2.as_str()));
        self.write("in.sam", &sam);
        let script = format!("call() {{ \"$TOOL\" \"$@\" -r ref.fa; }}; {script}");
        let mut bash = Command::new("bash");
        bash.args(["-eo", "pipefail", "-c", &script]).env("TOOL", env!("CARGO_BIN_EXE_pool-snv"));
        bash.current_dir(&self.folder).output().unwrap()
    }

    /// The lines of a script's output, without a VCF's header.
    pub fn lines(&mut self, script: &str) -> Vec<String> {
        let output = self.shell(script);
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout)
            .unwrap()
            .lines()
            .filter(|line| !line.starts_with('#'))
            .map(str::to_owned)
            .collect()
    }

    /// The records of `call OPTIONS in.sam`.
    pub fn calls(&mut self, options: &str) -> Vec<Record> {
        self.lines(&format!("call {options} in.sam"))
            .iter()
            .map(|line| Record(line.split('\t').map(str::to_owned).collect()))
            .collect()
    }

    /// Checks that a script fails with `code` and one line that holds `cause`.
    pub fn fails(&mut self, script: &str, code: i32, cause: &str) {
        let output = self.shell(script);
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!(output.status.code(), Some(code), "{script}: {message}");
        assert!(message.contains(cause) && message.lines().count() == 1, "{script}: {message}");
    }
}

/// The columns of a VCF record.
#[derive(Debug)]
pub struct Record(pub Vec<String>);

impl Record {
    /// Counting from 0.
    pub fn position(&self) -> usize {
        self.0[1].parse::<usize>().unwrap() - 1
    }

    pub fn filter(&self) -> &str {
        &self.0[6]
    }

    pub fn field(&self, pool: usize, key: &str) -> &str {
        let index = self.0[8].split(':').position(|name| name == key).unwrap();
        self.0[9 + pool].split(':').nth(index).unwrap()
    }

    pub fn numbers(&self, pool: usize, key: &str) -> Vec<f64> {
        self.field(pool, key).split([',', '/']).map(|value| value.parse().unwrap()).collect()
    }
}

/// The positions of the records that pass.
pub fn passing(records: &[Record]) -> Vec<usize> {
    records.iter().filter(|record| record.filter() == "PASS").map(Record::position).collect()
}

pub fn at(records: &[Record], position: usize) -> &Record {
    records
        .iter()
        .find(|record| record.position() == position)
        .unwrap_or_else(|| panic!("{position}: {records:?}"))
}

/// The edits whose condition holds.
pub fn when<const N: usize>(choices: [(bool, Edit); N]) -> Vec<Edit> {
    choices.into_iter().filter_map(|(holds, edit)| holds.then_some(edit)).collect()
}

/// Four pools of 16 at 160x, with an allele of every kind.
pub fn cohort() -> World {
    let mut world = World::new(4);
    world.cover("c", 0..LENGTH, 160, |&Draw { pool, luck, .. }| {
        when([
            (luck < 0.5, Edit::Base(500, 1)),
            (pool == 2 && luck < 1.0 / 16.0, Edit::Base(1000, 2)),
            (luck < 0.25, Edit::Base(1500, 1)),
            (luck > 0.5 && pool < 2, Edit::Base(1500, 3)),
            (pool == 0 && luck < 0.25, Edit::Insert(2000, "GATTACA")),
            (true, Edit::Base(2500, 2)),
            (pool == 1 && luck < 0.5, Edit::Delete(RUN + 6, 2)),
            (luck > 0.97, Edit::Delete(RUN + 3, 1)),
            (pool == 3 && luck < 0.25, Edit::Base(RUN - 1, 2)),
        ])
    });
    world
}
