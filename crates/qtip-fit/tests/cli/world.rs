//! A small genome with repeats, reads from it, and a toy aligner whose MAPQ is as crude as real ones.

use std::{
    collections::HashMap,
    fmt::Write as _,
    fs,
    io::Write,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    sync::LazyLock,
};

use clap::Parser;
use ngs_core::{dna, seed};
use rand::RngExt;

const CONTIGS: usize = 40;
const CONTIG_BASES: usize = 1500;
const READ: usize = 100;
const FRAGMENT: usize = 260;
const SEED: usize = 20;

/// The files that the tests share: `ref.fa`, `truth.tsv`, `in.sam`, `tandem.sam` and `mapq.model`.
pub static WORLD: LazyLock<World> = LazyLock::new(World::new);

pub struct World {
    folder: PathBuf,
    contigs: Vec<Vec<u8>>,
}

impl World {
    fn new() -> Self {
        let mut rng = seed::rng(1, "world", 0);
        let mut random = |length| Vec::from_iter((0..length).map(|_| dna::letter(rng.random_range(0..4))));
        let mut contigs = Vec::from_iter((0..CONTIGS).map(|_| random(CONTIG_BASES)));
        // Families of two, five and nine exact copies.
        for family in [0..2, 2..7, 7..16] {
            let unit = random(700);
            contigs[family].iter_mut().for_each(|contig| contig[400..1100].copy_from_slice(&unit));
        }
        let world = Self { folder: Path::new(env!("CARGO_TARGET_TMPDIR")).join("qtip-fit"), contigs };
        let _ = fs::remove_dir_all(&world.folder);
        fs::create_dir_all(&world.folder).unwrap();
        let entry = |(n, bases): (usize, &Vec<u8>)| format!(">c{n}\n{}\n", String::from_utf8_lossy(bases));
        world.write("ref.fa", world.contigs.iter().enumerate().map(entry).collect::<String>());

        let (fastq, truth) = world.reads(6000, &mut rng);
        world.write("truth.tsv", truth);
        world.write("in.sam", world.align(&fastq));
        let [reference, input, tandem] = ["ref.fa", "in.sam", "tandem.fq"].map(|name| world.path(name));
        qtip_sim::run(qtip_sim::Cli::parse_from(["qtip-sim", "-r", &reference, &input, "-o", &tandem]))
            .unwrap();
        world.write("tandem.sam", world.align(&world.read("tandem.fq")));
        world.write("mapq.model", succeed(world.run("train -r ref.fa tandem.sam", b"")));
        world
    }

    pub fn path(&self, name: &str) -> String {
        self.folder.join(name).to_str().unwrap().to_owned()
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn has(&self, name: &str) -> bool {
        Path::new(&self.path(name)).exists()
    }

    /// Runs `qtip-fit` with arguments as a shell reads them, and `stdin` through a pipe.
    pub fn run(&self, arguments: &str, stdin: &[u8]) -> Output {
        let mut command = Command::new("sh");
        command.args(["-c", &format!("exec \"$0\" {arguments}"), env!("CARGO_BIN_EXE_qtip-fit")]);
        command.current_dir(&self.folder).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut pipe = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || pipe.write_all(stdin));
            child.wait_with_output().unwrap()
        })
    }

    fn reads(&self, pairs: usize, rng: &mut seed::Rng) -> (String, String) {
        let (mut fastq, mut truth) = (String::new(), String::new());
        for pair in 0..pairs {
            let (contig, start) =
                (rng.random_range(0..CONTIGS), rng.random_range(0..=CONTIG_BASES - FRAGMENT));
            for (mate, start, strand) in [(1, start, '+'), (2, start + FRAGMENT - READ, '-')] {
                let mut bases = self.contigs[contig][start..start + READ].to_vec();
                bases[rng.random_range(0..READ)] = dna::letter(rng.random_range(0..4));
                if strand == '-' {
                    dna::reverse_complement(&mut bases);
                }
                writeln!(
                    fastq,
                    "@r{pair}/{mate}\n{}\n+\n{}",
                    String::from_utf8_lossy(&bases),
                    "F".repeat(READ)
                )
                .unwrap();
                writeln!(truth, "r{pair}\t{mate}\tc{contig}\t{}\t{strand}", start + 1).unwrap();
            }
        }
        (fastq, truth)
    }

    /// Places each end alone, without gaps: MAPQ 0 for a tie, or else 60.
    fn align(&self, fastq: &str) -> String {
        let mut index: HashMap<&[u8], Vec<(usize, usize)>> = HashMap::new();
        let mut sam = "@PG\tID:toy\n".to_owned();
        for (n, contig) in self.contigs.iter().enumerate() {
            contig
                .windows(SEED)
                .enumerate()
                .for_each(|(at, seed)| index.entry(seed).or_default().push((n, at)));
            writeln!(sam, "@SQ\tSN:c{n}\tLN:{CONTIG_BASES}").unwrap();
        }
        let place = |entry: &[&str]| {
            let mut hits = Vec::new();
            let mut bases = entry[1].as_bytes().to_vec();
            for reverse in [false, true] {
                for offset in [0, 40, 80] {
                    for &(contig, at) in index.get(&bases[offset..offset + SEED]).into_iter().flatten() {
                        let start = at.saturating_sub(offset).min(CONTIG_BASES - READ);
                        let score =
                            self.contigs[contig][start..].iter().zip(&bases).filter(|(a, b)| a == b).count();
                        let luck = seed::hash(contig as u64, entry[0].as_bytes());
                        hits.push((
                            score,
                            luck,
                            contig,
                            start,
                            reverse,
                            String::from_utf8(bases.clone()).unwrap(),
                        ));
                    }
                }
                dna::reverse_complement(&mut bases);
            }
            hits.sort();
            hits.dedup();
            let best = hits.pop().expect("reads have few errors");
            let next = hits.pop().map_or(0, |hit| hit.0);
            (if next == best.0 { 0 } else { 60 }, next, best)
        };
        for pair in Vec::from_iter(fastq.lines()).chunks(8) {
            let ends = [place(&pair[..4]), place(&pair[4..])];
            for (end, (mapq, next, (score, _, contig, start, reverse, bases))) in ends.iter().enumerate() {
                let (mate_mapq, _, (_, _, mate_contig, mate_start, mate_reverse, _)) = &ends[1 - end];
                let bits = [(2, contig == mate_contig), (16, *reverse), (32, *mate_reverse)];
                let flags =
                    1 + (64 << end) + bits.iter().map(|&(bit, is_set)| bit * u32::from(is_set)).sum::<u32>();
                let (name, start, mate_start) =
                    (pair[0][1..].trim_end_matches("/1"), start + 1, mate_start + 1);
                write!(
                    sam,
                    "{name}\t{flags}\tc{contig}\t{start}\t{mapq}\t{READ}M\tc{mate_contig}\t{mate_start}\t0\t"
                )
                .unwrap();
                writeln!(sam, "{bases}\t{}\tAS:i:{score}\tXS:i:{next}\tMQ:i:{mate_mapq}", pair[3]).unwrap();
            }
        }
        sam
    }
}

/// The stdout of a run that must succeed.
pub fn succeed(output: Output) -> Vec<u8> {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The fields of each record of SAM text.
pub fn records(sam: impl AsRef<[u8]>) -> Vec<Vec<String>> {
    let lines = std::str::from_utf8(sam.as_ref()).unwrap().lines().filter(|line| !line.starts_with('@'));
    lines.map(|line| line.split('\t').map(str::to_owned).collect()).collect()
}

/// The header of `in.sam`, then `records`.
pub fn with_header(records: &[Vec<String>]) -> String {
    let input = WORLD.read("in.sam");
    let header = input.lines().take_while(|line| line.starts_with('@')).map(str::to_owned);
    header.chain(records.iter().map(|fields| fields.join("\t"))).map(|line| line + "\n").collect()
}
