//! Opening the truth and the calls, and turning their records into entries.

mod source;

use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{
    cli::usage_error,
    io::Input,
    note,
    pipeline::Workers,
    reference::{Reference, example_names},
};
use rustc_hash::FxHashSet;

pub use self::source::{Column, Counts, Origin, SetAside, Source};
use crate::{Cli, verdict::Side};

/// Sets of callers are bits of one word.
const MOST_CALLERS: usize = 64;

/// Every file, the truth first, and the callers' names.
pub fn open_all(cli: &Cli, workers: &Workers) -> Result<(Vec<Source>, Vec<String>)> {
    let vcf_files = |paths: &[PathBuf]| expand_folders(paths, &[".vcf", ".vcf.gz", ".bcf"]);
    let mut files: Vec<_> = vcf_files(&cli.truth)?.into_iter().map(|path| (Side::Truth, 0, path)).collect();
    let mut callers: Vec<String> = Vec::new();
    let unnamed =
        if cli.calls.is_empty() && cli.caller.is_empty() { vec!["-".into()] } else { cli.calls.clone() };
    let named = cli.caller.iter().map(|caller| (caller.name.as_str(), std::slice::from_ref(&caller.path)));
    for (name, paths) in
        [("calls", unnamed.as_slice())].into_iter().chain(named).filter(|(_, paths)| !paths.is_empty())
    {
        let caller = callers.iter().position(|known| known == name).unwrap_or_else(|| {
            callers.push(name.to_owned());
            callers.len() - 1
        });
        files.extend(vcf_files(paths)?.into_iter().map(|path| (Side::Call, caller, path)));
    }
    ensure!(callers.len() <= MOST_CALLERS, usage_error(format_args!("the limit is {MOST_CALLERS} callers")));
    let from_stdin = files.iter().filter(|(.., path)| path.as_os_str() == "-").count();
    ensure!(from_stdin <= 1, usage_error("only one input can come from stdin"));

    let (count, workers) = (files.len(), workers.shared_by(files.len()));
    let open = |(side, caller, path): (_, _, PathBuf)| {
        Source::open(Input::open_among(&path, count)?, side, caller, &workers)
    };
    Ok((files.into_iter().map(open).collect::<Result<_>>()?, callers))
}

/// `paths`, with each folder replaced by its files that end in one of `suffixes`.
pub fn expand_folders(paths: &[PathBuf], suffixes: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for path in paths {
        if !path.is_dir() {
            files.push(path.clone());
            continue;
        }
        let listed = path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut listed: Vec<PathBuf> = listed.with_context(|| path.display().to_string())?;
        listed.retain(|file| suffixes.iter().any(|suffix| file.to_string_lossy().ends_with(suffix)));
        ensure!(!listed.is_empty(), "{}: holds no {} file", path.display(), suffixes[0]);
        listed.sort();
        files.append(&mut listed);
    }
    Ok(files)
}

/// Calls and truth on different contigs would score as plain zeros.
pub fn check_contigs(counts: &[Counts], reference: &Reference) -> Result<()> {
    let contigs = |side, of: fn(&Counts) -> &FxHashSet<usize>| -> FxHashSet<usize> {
        counts.iter().filter(|file| file.side == side).flat_map(|file| of(file).iter().copied()).collect()
    };
    let [truth, calls] = [Side::Truth, Side::Call].map(|side| contigs(side, |file| &file.contigs_used));
    if truth.is_empty() || calls.is_empty() || !truth.is_disjoint(&calls) {
        return Ok(());
    }
    let names = |indexes: &FxHashSet<usize>| {
        let listed = reference.contigs().iter().enumerate().filter(|(index, _)| indexes.contains(index));
        example_names(listed.map(|(_, contig)| contig.name.as_str()))
    };
    let message =
        format!("no contig in common: the truth is on {} and the calls on {}", names(&truth), names(&calls));
    // A truth that declares a contig and has nothing there says that the calls there are false.
    if contigs(Side::Truth, |file| &file.contigs_declared).is_disjoint(&calls) {
        bail!(message);
    }
    note!("{message}");
    Ok(())
}
