//! From an instrument's files to tiles.

mod catalog;
mod cif;
mod clusters;
mod firecrest;
pub mod flowgrams;
mod run_info;
mod select;
mod sff;
mod table;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use ngs_core::pipeline::{self, Weigh};

pub(crate) use self::cif::MAGIC as CIF_MAGIC;
use self::{
    catalog::{Catalog, Companions, Entry, Source},
    run_info::RunInfo,
    select::Selection,
};
use crate::{
    image::{self, Field, ImageArgs},
    stream,
    tile::{Layout, ReadStructure, Tile, TileId},
};

/// What to read.
#[derive(Args, Clone, Debug)]
pub struct ReadArgs {
    /// A run folder, CIF files or their folder, _int.txt or _sig2.txt files, a CSV or TSV table, TIFF
    /// images or their folder, SFF files, or a tile stream; also positions, filter files or RunInfo.xml that lie elsewhere
    #[arg(value_name = "PATH", default_value = "-")]
    paths: Vec<PathBuf>,

    /// The run's reads: T template, B sample barcode, M molecular barcode, S skip [default: as
    /// RunInfo.xml says, or else one template read]
    #[arg(long, value_name = "126T7B126T")]
    read_structure: Option<ReadStructure>,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    images: ImageArgs,
}

impl ReadArgs {
    /// Finds the files to read.
    pub fn catalog(&self) -> Result<Catalog> {
        let mut catalog = Catalog::of(&self.paths)?;
        if !catalog.images.is_empty() {
            catalog.entries = self.images.fields(&catalog.images)?.into_iter().map(Entry::Images).collect();
        }
        Ok(catalog)
    }
}

/// A tile is far larger than its files' names, so only one for each worker is let in at a time.
impl Weigh for Entry {
    fn bytes(&self) -> usize {
        1 << 30
    }
}

/// Passes each selected tile to `sink`, in order.
pub fn read(
    args: &ReadArgs,
    catalog: Catalog,
    threads: usize,
    mut sink: impl FnMut(Tile) -> Result<()>,
) -> Result<()> {
    let Catalog { entries, companions, .. } = catalog;
    let loader = Loader { threads, ..Loader::new(args, &companions, &entries)? };
    let mut count = 0;
    let mut sink = |tile| {
        count += 1;
        sink(tile)
    };
    let entries =
        entries.into_iter().filter(|entry| id_of(entry).is_none_or(|id| args.selection.has_tile(id)));
    let entries: Vec<Entry> = entries.collect();
    if entries.iter().all(|entry| id_of(entry).is_some() && !matches!(entry, Entry::Images(_))) {
        let load = |entry| loader.load(entry)?.collect::<Result<Vec<Tile>>>();
        pipeline::run(threads, entries.into_iter().map(Ok), load, |tiles| {
            tiles.into_iter().try_for_each(&mut sink)
        })?;
    } else {
        // One of these files may hold a whole run, so its tiles are passed on as they come.
        // Images share out their own work.
        for entry in entries {
            loader.load(entry)?.try_for_each(|tile| sink(tile?))?;
        }
    }
    ensure!(count > 0, "{}: found no tile to read; `intensity-io list` names them", args.paths[0].display());
    Ok(())
}

/// The selected tiles, from the names of their files where those tell.
pub fn list(args: &ReadArgs) -> Result<Vec<TileId>> {
    let Catalog { entries, companions, flowgrams, .. } = args.catalog()?;
    ensure!(flowgrams.is_empty(), "flowgrams have no tiles to list");
    let loader = Loader::new(args, &companions, &[])?;
    let mut ids = Vec::new();
    for entry in entries {
        match id_of(&entry) {
            Some(id) => ids.extend(args.selection.has_tile(id).then_some(id)),
            None => loader.load(entry)?.try_for_each(|tile| tile.map(|tile| ids.push(tile.layout.id)))?,
        }
    }
    Ok(ids)
}

fn id_of(entry: &Entry) -> Option<TileId> {
    match entry {
        Entry::Cif(id, _) | Entry::Images(Field { id, .. }) => Some(*id),
        Entry::Firecrest(id, _) => *id,
        Entry::Table(_) | Entry::Stream(_) => None,
    }
}

type Tiles<'a> = Box<dyn Iterator<Item = Result<Tile>> + 'a>;

struct Loader<'a> {
    args: &'a ReadArgs,
    companions: &'a Companions,
    info: Option<RunInfo>,
    /// The last `C12.1` folder of any tile, which shows up a tile that lacks its last files.
    last_folder: usize,
    threads: usize,
}

impl<'a> Loader<'a> {
    fn new(args: &'a ReadArgs, companions: &'a Companions, entries: &[Entry]) -> Result<Self> {
        let info = companions.run_info().map(RunInfo::read).transpose()?;
        let sources = entries.iter().flat_map(|entry| match entry {
            Entry::Cif(_, sources) => &sources[..],
            _ => &[],
        });
        let last_folder = sources.filter_map(|source| folder_cycle(&source.path)).max().unwrap_or(0);
        Ok(Self { args, companions, info, last_folder, threads: 1 })
    }

    fn load(&self, entry: Entry) -> Result<Tiles<'_>> {
        let (path, tiles): (PathBuf, Tiles) = match entry {
            Entry::Cif(id, sources) => {
                (sources[0].path.clone(), Box::new(std::iter::once(self.join_cifs(id, sources))))
            }
            Entry::Firecrest(_, source) => {
                (source.path.clone(), Box::new(firecrest::Reader::new(source.open()?)?))
            }
            Entry::Images(field) => (
                field.cycles[0].1[0].clone(),
                Box::new(std::iter::once(image::read(&field, &self.args.images, self.threads))),
            ),
            Entry::Table(source) => (source.path.clone(), Box::new(table::read(source.open()?)?.map(Ok))),
            Entry::Stream(source) => (source.path.clone(), Box::new(stream::Reader::new(source.open()?)?)),
        };
        let is_wanted = |tile: &Result<Tile>| {
            tile.as_ref().map_or(true, |tile| self.args.selection.has_tile(tile.layout.id))
        };
        Ok(Box::new(tiles.filter(is_wanted).map(move |tile| self.complete(tile?, &path))))
    }

    fn join_cifs(&self, id: TileId, sources: Vec<Source>) -> Result<Tile> {
        let is_wanted = |number| self.args.selection.has_cycle(number);
        let mut first: Option<(PathBuf, usize)> = None;
        let (mut cycles, mut origins) = (Vec::new(), BTreeMap::new());
        for source in sources {
            let path = source.path.clone();
            let in_folder = folder_cycle(&path);
            if in_folder.is_some_and(|number| !is_wanted(number)) {
                continue;
            }
            let mut input = source.open()?;
            let header = cif::Header::peek(&mut input)?;
            let (name, found) = (path.display(), header.first_cycle);
            ensure!(
                in_folder.is_none_or(|number| number == found),
                "{name}: holds cycle {found}, not its folder's"
            );
            let (first_path, clusters) = first.get_or_insert_with(|| (path.clone(), header.clusters));
            same_clusters(&path, header.clusters, first_path, *clusters)?;
            for cycle in cif::read(input, is_wanted)? {
                if let Some(other) = origins.insert(cycle.number, path.clone()) {
                    bail!("{name}: cycle {} of {id} is also in {}", cycle.number, other.display());
                }
                cycles.push(cycle);
            }
        }
        cycles.sort_by_key(|cycle| cycle.number);
        let clusters = first.map_or(0, |(_, clusters)| clusters);
        Ok(Tile { layout: Layout::plain(id, clusters, cycles.len()), cycles })
    }

    /// Selects cycles, and adds what other files and the options say of the tile.
    fn complete(&self, mut tile: Tile, path: &Path) -> Result<Tile> {
        self.select_cycles(&mut tile, path)?;
        let layout = &mut tile.layout;
        if let Some(file) = self.companions.positions(layout.id) {
            let positions = layout.positions.insert(clusters::read_positions(file)?);
            same_clusters(file, positions.len(), path, layout.clusters)?;
            layout.check().with_context(|| file.display().to_string())?;
        }
        if let Some(file) = self.companions.filter(layout.id) {
            let passed = layout.passed.insert(clusters::read_filter(file)?);
            same_clusters(file, passed.len(), path, layout.clusters)?;
        }
        if let Some(info) = &self.info {
            layout.run = info.run.clone();
        }
        Ok(tile)
    }

    fn select_cycles(&self, tile: &mut Tile, path: &Path) -> Result<()> {
        let (selection, id) = (&self.args.selection, tile.layout.id);
        let numbers: Vec<usize> = tile.cycles.iter().map(|cycle| cycle.number.into()).collect();
        let of_run = self.info.as_ref().and_then(|info| info.structure.as_ref());
        let (first, last) = (numbers.first().map_or(1, |&n| n), numbers.last().map_or(1, |&n| n));
        let is_from_folders = folder_cycle(path).is_some();
        let expected = selection.cycle_span().unwrap_or(match self.args.read_structure.as_ref().or(of_run) {
            Some(structure) if is_from_folders => 1..=structure.cycles().max(last),
            _ if is_from_folders => 1..=last.max(self.last_folder),
            _ => first..=last,
        });
        let mut wanted = expected.filter(|&number| selection.has_cycle(number));
        if let Some(number) = wanted.find(|number| numbers.binary_search(number).is_err()) {
            let lane = path.parent().and_then(Path::parent).filter(|_| is_from_folders);
            let file =
                lane.zip(path.file_name()).map(|(lane, name)| lane.join(format!("C{number}.1")).join(name));
            let file = file.as_deref().unwrap_or(path).display();
            bail!("{file}: cycle {number} of {id} is missing; --cycles selects the others");
        }
        tile.cycles.retain(|cycle| selection.has_cycle(cycle.number.into()));
        let kept = tile.cycles.len();
        ensure!(kept > 0, "{}: none of the cycles of {id} is selected", path.display());
        let is_whole = selection.cycle_span().is_none();
        tile.layout.structure = match self.args.read_structure.as_ref().or(of_run) {
            None => tile.layout.structure.keeping(|place| selection.has_cycle(numbers[place])),
            Some(structure) if self.args.read_structure.is_some() && structure.cycles() == kept => {
                structure.clone()
            }
            Some(structure) => {
                let selected = structure.keeping(|place| selection.has_cycle(place + 1));
                let (name, described) = (path.display(), structure.cycles());
                let fits = if is_whole { described == kept } else { selected.cycles() == kept };
                ensure!(
                    fits,
                    "{name}: {id} has {kept} cycles, but the read structure {structure} has {described}"
                );
                selected
            }
        };
        Ok(())
    }
}

/// The cycle of a file in a folder such as `C12.1`.
fn folder_cycle(path: &Path) -> Option<usize> {
    path.parent()?.file_name()?.to_str()?.strip_prefix('C')?.split_once('.')?.0.parse().ok()
}

fn same_clusters(path: &Path, found: usize, other: &Path, expected: usize) -> Result<()> {
    ensure!(
        found == expected,
        "{}: has {found} clusters, but {} has {expected}",
        path.display(),
        other.display()
    );
    Ok(())
}
