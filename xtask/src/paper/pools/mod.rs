//! The pooled-calling study of Huang et al. (2015), on any cohort and with any caller.

mod grid;
mod report;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::Args;
use ngs_core::{cli::usage_error, io::Input, sheet::Sheet};

use self::grid::{Caller, Grid};
use crate::{Data, pools::PUBLISHED_METHODS, shell::Shell};

#[derive(Args)]
pub struct Options {
    /// The cohort, as pool-merge's sheet; its pools are ignored [default: `ceu` and a simulated one]
    #[arg(long, value_name = "FILE", requires_all = ["reference", "truth", "confident"])]
    sheet: Option<PathBuf>,

    /// The cohort's reference
    #[arg(short, long, value_name = "FASTA", requires = "sheet")]
    reference: Option<PathBuf>,

    /// Its genotypes: one file, or a folder with one a sample
    #[arg(long, value_name = "VCF", requires = "sheet")]
    truth: Option<PathBuf>,

    /// Where they are complete: one file, or a folder with one a sample
    #[arg(long, value_name = "BED", requires = "sheet")]
    confident: Option<PathBuf>,

    /// Another caller: a command that prints VCF, given $REF, $POOLS (BAM files) and $PLOIDY
    #[arg(long, value_name = "NAME=COMMAND")]
    caller: Vec<String>,

    /// The published methods to run beside the default
    #[arg(long, value_name = "NAME", value_delimiter = ',', num_args = 0..=1)]
    #[arg(default_values = PUBLISHED_METHODS, value_parser = PUBLISHED_METHODS)]
    methods: Vec<String>,

    /// Seed of the thinning
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
}

pub fn run(options: &Options, data: &Data, out: &Path) -> Result<()> {
    if let (Some(sheet), Some(reference), Some(truth), Some(bed)) =
        (&options.sheet, &options.reference, &options.truth, &options.confident)
    {
        let (shell, files) = (Shell::new(data.keep.as_deref())?, [sheet, reference, truth, bed]);
        return study(options, &shell, out, ["pools", "your cohort"], files.map(PathBuf::clone));
    }
    let shell = data.shell()?;
    let study = |names, folder: PathBuf| {
        let files = ["samples.csv", "ref.fa", "truth.vcf", "confident.bed"].map(|file| folder.join(file));
        study(options, &shell, out, names, files)
    };
    study(["pools-ceu", "32 real CEU individuals"], data.data.join("pools/ceu"))?;
    shell
        .once("python3 $TOOLS/make_cohort.py $DATA/pools/chr22_20-21M.fa.gz sim --start 300001 --seed 11")?;
    study(["pools-simulated", "32 simulated individuals"], shell.path("sim"))
}

fn study(
    options: &Options,
    shell: &Shell,
    out: &Path,
    [name, cohort]: [&str; 2],
    files: [PathBuf; 4],
) -> Result<()> {
    let [sheet, reference, truth, confident] = files.map(std::path::absolute);
    let (sheet_path, ours) = (sheet?, r#"pool-snv -t 1 -r "$REF" $POOLS"#);
    let sheet = Sheet::read(Input::open_path(&sheet_path)?)?;
    let mut callers = vec![Caller { name: "default".to_owned(), command: ours.to_owned() }];
    callers.extend(
        options
            .methods
            .iter()
            .map(|name| Caller { name: name.clone(), command: format!("{ours} --method {name}") }),
    );
    for caller in &options.caller {
        let (name, command) =
            caller.split_once('=').ok_or_else(|| usage_error("--caller takes NAME=COMMAND"))?;
        ensure!(
            callers.iter().all(|known| known.name != name),
            usage_error(format_args!("two callers are named '{name}'"))
        );
        callers.push(Caller { name: name.to_owned(), command: command.to_owned() });
    }
    if !options.caller.is_empty() {
        shell.require(&["samtools"])?;
    }
    let shell = shell
        .in_folder(name)?
        .with("SHEET", sheet_path)
        .with("REF", reference?)
        .with("TRUTH", truth?)
        .with("BED", confident?);
    let cells = Grid { shell, callers: &callers, seed: options.seed, indexes: !options.caller.is_empty() }
        .run(sheet)?;
    report::write(out, name, cohort, &callers, &cells)
}
