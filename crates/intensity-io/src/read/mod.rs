//! From an instrument's files to tiles.

mod catalog;
mod cif;
mod clusters;
mod firecrest;
pub mod flowgrams;
mod load;
mod run_info;
mod select;
mod sff;
mod table;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use ngs_core::pipeline::{self, Weigh};

pub(crate) use self::cif::MAGIC as CIF_MAGIC;
use self::{
    catalog::{Catalog, Entry},
    load::Loader,
    select::Selection,
};
use crate::{
    image::{Field, ImageArgs},
    tile::{ReadStructure, Tile, TileId},
};

/// What to read.
#[derive(Args, Clone, Debug)]
pub struct ReadArgs {
    /// A run folder, CIF files or their folder, _int.txt or _sig2.txt files, a CSV or TSV table, TIFF
    /// images or their folder, SFF files, or a tile stream; also positions, filter files or RunInfo.xml
    /// that lie elsewhere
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
    let loader = Loader::new(args, &companions, &entries, threads)?;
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
    let loader = Loader::new(args, &companions, &[], 1)?;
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
