//! Finds the files of each tile among the paths that a user gives.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{io::Input, table::text_input};
use walkdir::WalkDir;

use super::{cif, firecrest, flowgrams, table};
use crate::{
    image::{Field, ImageArgs},
    stream,
    tile::TileId,
};

/// From a run folder down to `Data/Intensities/BaseCalls/L001/C1.1/s_1_1101.bcl`.
const DEEPEST: usize = 6;
/// Enough of a file to tell its kind, past any title above a table.
const HEAD_BYTES: usize = 4096;

/// What a file holds, by its name. Of two kinds with the same use, the earlier is preferred.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Cif,
    Raw,
    Corrected,
    Locs,
    Clocs,
    Positions,
    Filter,
    Calls,
    RunInfo,
}

const ENDINGS: [(&str, Kind); 11] = [
    (".cif", Kind::Cif),
    ("_int.txt", Kind::Raw),
    ("_sig2.txt", Kind::Corrected),
    (".locs", Kind::Locs),
    (".clocs", Kind::Clocs),
    ("_pos.txt", Kind::Positions),
    (".filter", Kind::Filter),
    (".bcl", Kind::Calls),
    (".cbcl", Kind::Calls),
    (".bcl.bgzf", Kind::Calls),
    ("runinfo.xml", Kind::RunInfo),
];

/// A file to read. One that can be read only once is held open from the moment its kind is told.
pub struct Source {
    pub path: PathBuf,
    open: Option<Input>,
}

impl Source {
    pub fn open(self) -> Result<Input> {
        self.open.map_or_else(|| Input::open_path(&self.path)?.decompressed(), Ok)
    }
}

/// The files that give one tile or, for text, any number of them.
pub enum Entry {
    Cif(TileId, Vec<Source>),
    /// The name, if it is Illumina's, tells the tile without reading the file.
    Firecrest(Option<TileId>, Source),
    Images(Field),
    Table(Source),
    Stream(Source),
}

/// Everything that was found.
#[derive(Default)]
pub struct Catalog {
    pub entries: Vec<Entry>,
    pub companions: Companions,
    pub images: Vec<PathBuf>,
    pub flowgrams: Vec<Source>,
}

/// The files that describe tiles without holding their light.
#[derive(Default)]
pub struct Companions {
    /// A patterned flow cell has one `s.locs` for all tiles, which is filed under no tile.
    files: BTreeMap<(Option<TileId>, Kind), PathBuf>,
    /// Files given by name that tell no tile, such as `spots.locs`.
    loose: BTreeMap<Kind, PathBuf>,
}

impl Companions {
    pub fn positions(&self, id: TileId) -> Option<&Path> {
        self.find(id, &[Kind::Locs, Kind::Clocs, Kind::Positions])
    }

    pub fn filter(&self, id: TileId) -> Option<&Path> {
        self.find(id, &[Kind::Filter])
    }

    pub fn run_info(&self) -> Option<&Path> {
        self.loose.get(&Kind::RunInfo).or(self.files.get(&(None, Kind::RunInfo))).map(PathBuf::as_path)
    }

    fn find(&self, id: TileId, kinds: &[Kind]) -> Option<&Path> {
        let filed = |id| kinds.iter().find_map(|&kind| self.files.get(&(id, kind)));
        let given = kinds.iter().find_map(|kind| self.loose.get(kind));
        given.or_else(|| filed(Some(id))).or_else(|| filed(None)).map(PathBuf::as_path)
    }

    fn add_found(&mut self, name: &Name, path: &Path) {
        if name.kind >= Kind::Locs && (name.id.is_some() || ["s", ""].contains(&name.stem.as_str())) {
            self.files.entry((name.id, name.kind)).or_insert_with(|| path.to_owned());
        }
    }
}

struct Name {
    kind: Kind,
    stem: String,
    id: Option<TileId>,
}

impl Name {
    /// Illumina names a tile's files `s_LANE_TILE` and an ending.
    fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let name = name.strip_suffix(".gz").unwrap_or(&name);
        let (stem, kind) =
            ENDINGS.iter().find_map(|&(ending, kind)| Some((name.strip_suffix(ending)?, kind)))?;
        let numbers = stem.strip_prefix("s_").and_then(|numbers| numbers.split_once('_'));
        let id = numbers
            .and_then(|(lane, tile)| Some(TileId { lane: lane.parse().ok()?, tile: tile.parse().ok()? }));
        (!name.starts_with('.')).then(|| Self { kind, stem: stem.to_owned(), id })
    }
}

#[derive(Default)]
struct Search {
    catalog: Catalog,
    /// Where each tile's CIF files are among the entries.
    cifs: BTreeMap<TileId, usize>,
    unnamed_tiles: u32,
    searched: BTreeSet<PathBuf>,
}

impl Catalog {
    /// Searches folders by the names of their files, and tells other paths by their contents.
    pub fn of(paths: &[PathBuf]) -> Result<Self> {
        let mut search = Search::default();
        for path in paths {
            if path.is_dir() { search.add_folder(path)? } else { search.add_file(path)? }
        }
        let Self { entries, images, flowgrams, .. } = &search.catalog;
        let kinds = [entries.len(), images.len(), flowgrams.len()].iter().filter(|&&count| count > 0).count();
        ensure!(kinds > 0, "none of the files holds intensities");
        ensure!(kinds == 1, "intensities, images and flowgrams cannot be read together");
        Ok(search.catalog)
    }
}

impl Search {
    fn add_folder(&mut self, folder: &Path) -> Result<()> {
        let mut files = named_files(folder, DEEPEST)?;
        files.sort_by_key(|(name, _)| (name.id, name.kind));
        let has_calls = files.iter().any(|(name, _)| name.kind == Kind::Calls);
        if !files.iter().any(|(name, _)| name.kind <= Kind::Corrected) {
            ensure!(!has_calls, only_calls(folder));
            let images = ImageArgs::images_in(folder)?;
            if images.is_empty() {
                bail!("{}: holds no intensities (.cif, _int.txt, _sig2.txt or .tif files)", folder.display());
            }
            self.catalog.images.extend(images);
            return Ok(());
        }
        let mut best = BTreeMap::new();
        for (name, path) in files {
            self.catalog.companions.add_found(&name, &path);
            if name.kind > Kind::Corrected || *best.entry(name.id).or_insert(name.kind) != name.kind {
                continue;
            }
            let source = Source { path, open: None };
            match (name.kind, name.id) {
                (Kind::Cif, Some(id)) => self.add_cif(id, source),
                (Kind::Cif, None) => self.add_file(&source.path)?,
                (_, id) => self.catalog.entries.push(Entry::Firecrest(id, source)),
            }
        }
        self.add_surroundings(folder, false)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        if ImageArgs::is_image(path) {
            self.catalog.images.push(path.to_owned());
            return Ok(());
        }
        let name = Name::of(path);
        if let Some(name) = name.as_ref().filter(|name| name.kind > Kind::Corrected) {
            ensure!(name.kind != Kind::Calls, only_calls(path));
            path.metadata().with_context(|| path.display().to_string())?;
            match name.id {
                Some(id) => self.catalog.companions.files.insert((Some(id), name.kind), path.to_owned()),
                None => self.catalog.companions.loose.insert(name.kind, path.to_owned()),
            };
            return Ok(());
        }
        let input = Input::open_path(path)?;
        let can_reopen = input.is_regular() && input.path().is_some();
        let mut input = input.decompressed()?;
        let head = input.peek(HEAD_BYTES)?.to_vec();
        ensure!(!head.is_empty(), "{}: is empty", input.name());
        let id = name.as_ref().and_then(|name| name.id);
        let source = |input| Source { path: path.to_owned(), open: (!can_reopen).then_some(input) };
        if head.starts_with(cif::MAGIC) || name.is_some_and(|name| name.kind == Kind::Cif) {
            // Files without Illumina's names continue a tile until one starts at the first cycle.
            let starts_tile = cif::Header::peek(&mut input)?.first_cycle == 1 || self.unnamed_tiles == 0;
            self.unnamed_tiles += u32::from(id.is_none() && starts_tile);
            self.add_cif(id.unwrap_or(TileId { lane: 1, tile: self.unnamed_tiles }), source(input));
        } else if stream::KIND.matches(&head) {
            self.catalog.entries.push(Entry::Stream(source(input)));
        } else if flowgrams::matches(&head) {
            self.catalog.flowgrams.push(source(input));
        } else {
            let mut text = text_input(input)?;
            match text.peek(HEAD_BYTES)? {
                head if firecrest::matches(head) => {
                    self.catalog.entries.push(Entry::Firecrest(id, source(text)))
                }
                head if table::flows::matches(head) => self.catalog.flowgrams.push(source(text)),
                _ => self.catalog.entries.push(Entry::Table(source(text))),
            }
        }
        match path.parent().filter(|_| id.is_some()) {
            Some(folder) => self.add_surroundings(&Path::new(".").join(folder), true),
            None => Ok(()),
        }
    }

    fn add_cif(&mut self, id: TileId, source: Source) {
        let entries = &mut self.catalog.entries;
        match self.cifs.get(&id).map(|&index| &mut entries[index]) {
            Some(Entry::Cif(_, sources)) => sources.push(source),
            _ => {
                self.cifs.insert(id, entries.len());
                entries.push(Entry::Cif(id, vec![source]));
            }
        }
    }

    /// Looks for companions beside a file, and further up for as long as the folders are a run's.
    fn add_surroundings(&mut self, folder: &Path, includes_folder: bool) -> Result<()> {
        let folder = folder.canonicalize().with_context(|| folder.display().to_string())?;
        let inner = folder.ancestors().take_while(|folder| is_inside_run(folder)).count();
        for folder in folder.ancestors().take(inner + 1).skip(usize::from(!includes_folder)) {
            for (folder, depth) in [(folder.to_owned(), 1), (folder.join("BaseCalls"), 2)] {
                if self.searched.insert(folder.clone()) {
                    // A folder that was not asked for may be unreadable, or not there at all.
                    for (name, path) in named_files(&folder, depth).unwrap_or_default() {
                        self.catalog.companions.add_found(&name, &path);
                    }
                }
            }
        }
        Ok(())
    }
}

/// Whether the folder is `Data`, `Intensities`, a lane's (`L001`) or a cycle's (`C12.1`).
fn is_inside_run(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default().to_string_lossy();
    let is_numbered = name.strip_prefix(['L', 'C']).is_some_and(|number| number.parse::<f32>().is_ok());
    is_numbered || name == "Data" || name == "Intensities"
}

fn named_files(folder: &Path, depth: usize) -> Result<Vec<(Name, PathBuf)>> {
    let walk = WalkDir::new(folder).follow_links(true).max_depth(depth).sort_by_file_name().into_iter();
    let mut files = Vec::new();
    for entry in walk.filter_entry(|entry| !entry.file_name().to_string_lossy().ends_with("Images")) {
        match entry {
            Ok(entry) => files.extend(Name::of(entry.path()).map(|name| (name, entry.into_path()))),
            // A dangling link matters only if it should have led to one of our files.
            Err(error) if error.path().is_some_and(|path| path.is_symlink() && Name::of(path).is_none()) => {}
            Err(error) => bail!("{error}"),
        }
    }
    Ok(files)
}

fn only_calls(path: &Path) -> String {
    let remedy = "the instrument must be set to save CIF files";
    format!("{}: BCL files hold base calls, not intensities; {remedy}", path.display())
}
