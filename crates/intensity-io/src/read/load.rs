//! From the files of one entry to tiles, with their cycles selected and their companions' facts added.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};

use super::{
    ReadArgs,
    catalog::{Companions, Entry, Source},
    cif, clusters, firecrest,
    run_info::RunInfo,
    table,
};
use crate::{
    image, stream,
    tile::{Layout, ReadStructure, Tile, TileId},
};

type Tiles<'a> = Box<dyn Iterator<Item = Result<Tile>> + 'a>;

pub struct Loader<'a> {
    args: &'a ReadArgs,
    companions: &'a Companions,
    info: Option<RunInfo>,
    /// The last `C12.1` folder of any tile, which shows up a tile that lacks its last files.
    last_folder: usize,
    threads: usize,
}

impl<'a> Loader<'a> {
    /// `threads` share the work on one field of images.
    pub fn new(
        args: &'a ReadArgs,
        companions: &'a Companions,
        entries: &[Entry],
        threads: usize,
    ) -> Result<Self> {
        let info = companions.run_info().map(RunInfo::read).transpose()?;
        let sources = entries.iter().flat_map(|entry| match entry {
            Entry::Cif(_, sources) => &sources[..],
            _ => &[],
        });
        let last_folder = sources.filter_map(|source| folder_cycle(&source.path)).max().unwrap_or(0);
        Ok(Self { args, companions, info, last_folder, threads })
    }

    pub fn load(&self, entry: Entry) -> Result<Tiles<'_>> {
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
            Entry::Table(source) => {
                (source.path.clone(), Box::new(table::spots::read(source.open()?)?.into_iter().map(Ok)))
            }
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
        self.check_none_is_missing(&numbers, id, path)?;
        tile.cycles.retain(|cycle| selection.has_cycle(cycle.number.into()));
        let (kept, name) = (tile.cycles.len(), path.display());
        ensure!(kept > 0, "{name}: none of the cycles of {id} is selected");
        tile.layout.structure = match self.stated_structure() {
            None => tile.layout.structure.keeping(|place| selection.has_cycle(numbers[place])),
            // The option may describe just the selected cycles.
            Some(stated) if self.args.read_structure.is_some() && stated.cycles() == kept => stated.clone(),
            Some(stated) => {
                let (selected, all) =
                    (stated.keeping(|place| selection.has_cycle(place + 1)), stated.cycles());
                ensure!(
                    selected.cycles() == kept,
                    "{name}: {id} has {kept} cycles, but the read structure {stated} has {all}"
                );
                selected
            }
        };
        Ok(())
    }

    /// What the option says, or else `RunInfo.xml`.
    fn stated_structure(&self) -> Option<&ReadStructure> {
        self.args.read_structure.as_ref().or(self.info.as_ref().and_then(|info| info.structure.as_ref()))
    }

    /// Checks that a tile whose cycles have these rising `numbers` has every one that is wanted.
    fn check_none_is_missing(&self, numbers: &[usize], id: TileId, path: &Path) -> Result<()> {
        let selection = &self.args.selection;
        let [first, last] = [numbers.first(), numbers.last()].map(|number| number.copied().unwrap_or(1));
        let is_from_folders = folder_cycle(path).is_some();
        let last_of_run = self.stated_structure().map_or(self.last_folder, ReadStructure::cycles);
        let all = if is_from_folders { 1..=last.max(last_of_run) } else { first..=last };
        let mut wanted = selection.cycle_span().unwrap_or(all).filter(|&number| selection.has_cycle(number));
        let Some(number) = wanted.find(|number| numbers.binary_search(number).is_err()) else {
            return Ok(());
        };
        let lane = path.parent().and_then(Path::parent).filter(|_| is_from_folders);
        let file =
            lane.zip(path.file_name()).map(|(lane, name)| lane.join(format!("C{number}.1")).join(name));
        let file = file.as_deref().unwrap_or(path).display();
        bail!("{file}: cycle {number} of {id} is missing; --cycles selects the others")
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
