//! Finding and opening the input files.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use anyhow::{Context, Result, ensure};
use ngs_core::{
    align::{ReadOptions, Reader},
    io::Input,
    pipeline::Workers,
    reference::Reference,
    region::Targets,
    sheet::Sheet,
};
use rustc_hash::FxHashMap;

use crate::Cli;

/// One alignment file.
pub struct File {
    pub path: PathBuf,
    /// The sheet's rows that name it; none if it was named on the command line.
    pub rows: Vec<usize>,
}

pub struct Sources {
    pub sheet: Option<Sheet>,
    pub files: Vec<File>,
    pub targets: Option<Arc<Targets>>,
    inputs: Vec<Input>,
    options: ReadOptions,
    targets_path: Option<PathBuf>,
    is_read_twice: bool,
}

impl Sources {
    pub fn open(cli: &Cli, workers: &Workers) -> Result<Self> {
        let mut sheet = cli.sheet.as_deref().map(|path| Sheet::read(Input::open_path(path)?)).transpose()?;
        let mut paths = cli.inputs.clone();
        let lists_files = sheet.as_ref().is_some_and(|sheet| sheet.rows.iter().all(|row| row.path.is_some()));
        if paths.is_empty() && !(lists_files && stdin_is_unused()) {
            paths.push("-".into());
        }
        let mut first = paths.first().map(|path| Input::open_among(path, paths.len())).transpose()?;
        if let (None, Some(input), 1) = (&sheet, &mut first, paths.len()) {
            let name = input.name().to_owned();
            ensure!(
                !input.peek(1)?.is_empty(),
                "{name}: is empty, where a sheet or alignments were expected"
            );
            if !Reader::recognises(input)? {
                sheet = first.take().map(Sheet::read).transpose()?;
                paths.clear();
            }
        }
        let files = match &sheet {
            Some(sheet) if paths.is_empty() => files_of(sheet)?,
            _ => files_named(paths)?,
        };

        let is_read_twice = cli.depth.is_some();
        let mut open = |file: &File| {
            let input = first.take().map_or_else(|| Input::open_among(&file.path, files.len()), Ok)?;
            if is_read_twice { input.spooled() } else { Ok(input) }
        };
        let inputs = files.iter().map(&mut open).collect::<Result<_>>()?;
        let reference = cli.reference.as_ref().map(Reference::open).transpose()?.map(Arc::new);
        let options = ReadOptions::new(workers, reference).for_inputs(files.len());
        Ok(Self {
            sheet,
            files,
            targets: None,
            inputs,
            options,
            targets_path: cli.targets.clone(),
            is_read_twice,
        })
    }

    /// A reader at the start of each file.
    pub fn readers(&mut self) -> Result<Vec<Reader>> {
        let inputs = match self.is_read_twice {
            true => self.inputs.iter().map(|input| input.reopen(0)).collect::<Result<_>>()?,
            false => std::mem::take(&mut self.inputs),
        };
        let readers = inputs.into_iter().map(|input| Reader::new(input, &self.options));
        let mut readers: Vec<_> = readers.collect::<Result<_>>()?;
        if let Some(path) = self.targets_path.take() {
            self.targets = Some(Arc::new(Targets::read_bed(&path, readers[0].header().contigs())?));
        }
        if let Some(targets) = &self.targets {
            readers.iter_mut().try_for_each(|reader| reader.restrict(Arc::clone(targets)))?;
        }
        Ok(readers)
    }
}

/// A terminal or `/dev/null`, as opposed to a pipe or a file.
fn stdin_is_unused() -> bool {
    use std::os::unix::fs::FileTypeExt;
    std::fs::metadata("/dev/stdin").map_or(true, |stdin| stdin.file_type().is_char_device())
}

fn identity(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// Rows may share a file that holds several samples; it is read once.
fn files_of(sheet: &Sheet) -> Result<Vec<File>> {
    let (mut files, mut indexes) = (Vec::new(), FxHashMap::default());
    for (number, row) in sheet.rows.iter().enumerate() {
        let path = row
            .path
            .as_ref()
            .with_context(|| format!("{}: sample '{}' has no path", sheet.name, row.sample))?;
        let index = *indexes.entry(identity(path)).or_insert_with(|| {
            files.push(File { path: path.clone(), rows: Vec::new() });
            files.len() - 1
        });
        files[index].rows.push(number);
    }
    Ok(files)
}

fn files_named(paths: Vec<PathBuf>) -> Result<Vec<File>> {
    let mut seen = rustc_hash::FxHashSet::default();
    let file = |path: PathBuf| {
        ensure!(seen.insert(identity(&path)), "{}: is named twice", path.display());
        Ok(File { path, rows: Vec::new() })
    };
    paths.into_iter().map(file).collect()
}
