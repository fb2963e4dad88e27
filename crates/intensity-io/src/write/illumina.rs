//! A run folder of CIF or `_int.txt` files, with positions, filters and `RunInfo.xml`.

use std::{
    collections::BTreeSet,
    fs,
    io::Write,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use ngs_core::{
    cli::interrupt::{OnInterrupt, on_interrupt},
    io::{Content, Output},
};

use super::lines::write_lines;
use crate::{
    read::CIF_MAGIC,
    tile::{CHANNELS, Layout, ReadStructure, Role, Run, Tile, TileId, Values, push_decimal},
};

/// The form in which intensities are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// One CIF file a tile, with all its cycles
    Cif,
    /// One CIF file for each tile and cycle, as an instrument leaves them
    CifCycles,
    /// One _int.txt file a tile
    Int,
}

/// A folder being filled. Unless it is finished, the files written so far are removed.
pub struct Folder {
    path: PathBuf,
    format: Format,
    may_round: bool,
    first: Option<(Run, ReadStructure)>,
    tiles: BTreeSet<TileId>,
    files: Vec<(PathBuf, OnInterrupt)>,
}

impl Folder {
    /// `may_round` lets values with fractions into CIF files, which hold whole numbers.
    pub fn new(path: &Path, format: Format, may_round: bool) -> Self {
        Self {
            path: path.to_owned(),
            format,
            may_round,
            first: None,
            tiles: BTreeSet::new(),
            files: Vec::new(),
        }
    }

    /// Writes the files of one tile.
    pub fn write(&mut self, tile: &Tile, threads: usize) -> Result<()> {
        let Layout { id, run, structure, .. } = &tile.layout;
        ensure!(self.tiles.insert(*id), "{id} comes twice, and a folder holds each tile once");
        let first = self.first.get_or_insert_with(|| (run.clone(), structure.clone()));
        ensure!((&first.0, &first.1) == (run, structure), "{id} is of another run than the first tile");
        let stem = match self.format {
            Format::CifCycles => format!("L{:03}/s_{}_{}", id.lane, id.lane, id.tile),
            _ => format!("s_{}_{:04}", id.lane, id.tile),
        };
        match self.format {
            Format::Cif => self.write_cif(&format!("{stem}.cif"), tile, 0..tile.cycles.len())?,
            Format::CifCycles => (0..tile.cycles.len()).try_for_each(|cycle| {
                let name = stem.replace('/', &format!("/C{}.1/", cycle + 1)) + ".cif";
                self.write_cif(&name, tile, cycle..cycle + 1)
            })?,
            Format::Int => {
                self.write_file(&format!("{stem}_int.txt"), |output| write_text(tile, threads, output))?
            }
        }
        self.write_clusters(&stem, &tile.layout)
    }

    /// Adds `RunInfo.xml`, if there is anything to say in it, and keeps the files.
    pub fn finish(mut self) -> Result<()> {
        let is_telling = |(run, structure): &(Run, ReadStructure)| {
            *run != Run::default() || *structure != ReadStructure::single(structure.cycles())
        };
        if let Some((run, structure)) = self.first.take().filter(is_telling) {
            self.write_file("RunInfo.xml", |output| write_run_info(&run, &structure, output))?;
        }
        self.files.clear();
        Ok(())
    }

    fn write_file(&mut self, name: &str, write: impl FnOnce(&mut Output) -> Result<()>) -> Result<()> {
        let path = self.path.join(name);
        let folder = path.parent().unwrap_or(&self.path);
        fs::create_dir_all(folder).with_context(|| folder.display().to_string())?;
        ensure!(!path.exists(), "{}: is already there; write to an empty folder", path.display());
        let mut output = Output::create(Some(&path), Content::Binary)?;
        let leftover = path.clone();
        self.files.push((path, on_interrupt(move || drop(fs::remove_file(leftover)))));
        write(&mut output)?;
        output.finish()
    }

    fn write_cif(&mut self, name: &str, tile: &Tile, cycles: std::ops::Range<usize>) -> Result<()> {
        // One file for all cycles keeps the first one's number; folders of cycles count from 1.
        let first = if self.format == Format::Cif { tile.cycles[0].number } else { cycles.start as u16 + 1 };
        let cycles = &tile.cycles[cycles];
        let widths = cycles.iter().map(|cycle| value_bytes(&cycle.values, self.may_round));
        let width = widths.collect::<Result<Vec<_>>>().with_context(|| tile.layout.id)?.into_iter().max();
        let (width, count) = (width.unwrap_or(2), tile.layout.clusters * CHANNELS);
        self.write_file(name, |output| {
            let sizes = [first.to_le_bytes(), (cycles.len() as u16).to_le_bytes()].concat();
            output.write_all(&[CIF_MAGIC, &[width as u8], &sizes].concat())?;
            output.write_all(&(tile.layout.clusters as u32).to_le_bytes())?;
            for values in cycles.iter().map(|cycle| &cycle.values) {
                if !matches!(values, Values::F32(_)) && values.as_bytes().len() == count * width {
                    output.write_all(values.as_bytes())?;
                    continue;
                }
                for index in 0..count {
                    output.write_all(&(values.get(index).round() as i32).to_le_bytes()[..width])?;
                }
            }
            Ok(())
        })
    }

    fn write_clusters(&mut self, stem: &str, layout: &Layout) -> Result<()> {
        if let Some(positions) = &layout.positions {
            self.write_file(&format!("{stem}_pos.txt"), |output| {
                let mut lines = Vec::new();
                for (&coordinate, &end) in positions.as_flattened().iter().zip(b" \n".iter().cycle()) {
                    push_decimal(&mut lines, coordinate);
                    lines.push(end);
                }
                Ok(output.write_all(&lines)?)
            })?;
        }
        if let Some(passed) = &layout.passed {
            self.write_file(&format!("{stem}.filter"), |output| {
                output.write_all([0, 3, passed.len() as u32].map(u32::to_le_bytes).as_flattened())?;
                Ok(output.write_all(bytemuck::cast_slice(passed))?)
            })?;
        }
        Ok(())
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        for (file, _) in &self.files {
            // The error that stopped the run is the one worth reporting.
            let _ = fs::remove_file(file);
        }
    }
}

fn value_bytes(values: &Values, may_round: bool) -> Result<usize> {
    Ok(match values {
        Values::I8(_) => 1,
        Values::I16(_) => 2,
        Values::I32(_) => 4,
        Values::F32(all) => {
            if let Some(value) = all.iter().find(|value| !may_round && value.fract() != 0.0) {
                bail!(
                    "CIF holds whole numbers, not {value}: use --format int, or allow the loss with --round"
                );
            }
            let largest = all.iter().fold(0.0, |largest, value| value.abs().round().max(largest));
            ensure!(largest < i32::MAX as f32, "{largest} is too large for CIF: use --format int");
            if largest <= i16::MAX.into() { 2 } else { 4 }
        }
    })
}

/// Firecrest pads each value to six places and one decimal; more decimals are kept where there are any.
fn write_text(tile: &Tile, threads: usize, output: &mut Output) -> Result<()> {
    let (Layout { id, clusters, .. }, coordinates) = (&tile.layout, tile.layout.name_coordinates());
    write_lines(tile, threads, output, |cluster, line| {
        let ([x, y], mut number) = (coordinates[cluster], Vec::new());
        write!(line, "{}\t{}\t{x}\t{y}", id.lane, id.tile)?;
        for cycle in &tile.cycles {
            for channel in 0..CHANNELS {
                number.clear();
                cycle.values.push_text(channel * clusters + cluster, &mut number);
                if !number.iter().any(|byte| b".e".contains(byte)) {
                    number.extend(b".0");
                }
                line.push(if channel == 0 { b'\t' } else { b' ' });
                line.extend(std::iter::repeat_n(b' ', 6_usize.saturating_sub(number.len())));
                line.extend_from_slice(&number);
            }
        }
        Ok(())
    })
}

fn write_run_info(run: &Run, structure: &ReadStructure, output: &mut Output) -> Result<()> {
    // A stream's names were checked to be plain, so they are safe as XML.
    let Run { instrument, number, flow_cell } = run;
    writeln!(output, "<?xml version=\"1.0\"?>\n<RunInfo Version=\"2\">\n  <Run Number=\"{number}\">")?;
    writeln!(output, "    <Flowcell>{flow_cell}</Flowcell>\n    <Instrument>{instrument}</Instrument>")?;
    writeln!(output, "    <Reads>")?;
    for (read, number) in structure.segments().zip(1..) {
        let (cycles, flag) = (read.cycles.len(), if read.role == Role::Template { 'N' } else { 'Y' });
        writeln!(
            output,
            "      <Read Number=\"{number}\" NumCycles=\"{cycles}\" IsIndexedRead=\"{flag}\" />"
        )?;
    }
    Ok(writeln!(output, "    </Reads>\n  </Run>\n</RunInfo>")?)
}
