//! The tables that `view` prints and `read` takes back.

use std::io::Write;

use anyhow::{Result, ensure};
use ngs_core::{dna, io::Output, text};

use super::lines::write_lines;
use crate::{
    flow::{Plate, Well},
    tile::{CHANNELS, ReadStructure, Run, Tile, push_decimal},
};

/// Writes a row a cluster. Columns that would say nothing are left out.
pub fn view_tiles(
    tiles: impl Iterator<Item = Result<Tile>>,
    threads: usize,
    output: &mut Output,
) -> Result<()> {
    let mut first_header = None;
    for tile in tiles {
        let tile = tile?;
        let (layout, (header, shared)) = (&tile.layout, header_and_shared_cells(&tile));
        if first_header.is_none() {
            writeln!(output, "{header}")?;
        }
        let is_alike = *first_header.get_or_insert_with(|| header.clone()) == header;
        ensure!(is_alike, "{} needs other columns than the first tile: view it by itself", layout.id);
        write_lines(&tile, threads, output, |cluster, line| {
            line.extend_from_slice(shared.as_bytes());
            if let Some(names) = &layout.names {
                write!(line, "\t{}", text::cell(&names[cluster]))?;
            }
            for &coordinate in layout.positions.iter().flat_map(|positions| &positions[cluster]) {
                line.push(b'\t');
                push_decimal(line, coordinate);
            }
            if let Some(passed) = &layout.passed {
                line.extend([b'\t', b'0' + u8::from(passed[cluster])]);
            }
            for cycle in &tile.cycles {
                for channel in 0..CHANNELS {
                    line.push(b'\t');
                    cycle.values.push_text(channel * layout.clusters + cluster, line);
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}

/// Writes a row a well and a column a flow, and returns the number of wells.
pub fn view_flowgrams(plates: impl Iterator<Item = Result<Plate>>, output: &mut Output) -> Result<usize> {
    let (mut first_recipe, mut count, mut line) = (None, 0, Vec::new());
    for plate in plates {
        let Plate { recipe, wells } = plate?;
        if first_recipe.is_none() {
            write!(output, "name\tkey\tfirst_flow\tlast_flow\tshared")?;
            for (flow, &code) in recipe.order.iter().enumerate() {
                write!(output, "\t{}{}", flow + 1, char::from(dna::letter(code)))?;
            }
            writeln!(output)?;
        }
        let is_alike = *first_recipe.get_or_insert_with(|| recipe.clone()) == recipe;
        ensure!(is_alike, "the stream holds runs with different flows: view them one by one");
        let key: String = recipe.key.iter().map(|&code| char::from(dna::letter(code))).collect();
        count += wells.len();
        for Well { name, insert, shared, values } in wells {
            line.clear();
            write!(line, "{}\t{key}\t{}\t{}\t{shared}", text::cell(&name), insert.start + 1, insert.end)?;
            for &value in &values {
                line.push(b'\t');
                text::push_integer(&mut line, value / 100);
                line.extend([b'.', b'0' + (value / 10 % 10) as u8, b'0' + (value % 10) as u8]);
            }
            line.extend(std::iter::repeat_n(b'\t', recipe.order.len() - values.len()).chain([b'\n']));
            output.write_all(&line)?;
        }
    }
    Ok(count)
}

fn header_and_shared_cells(tile: &Tile) -> (String, String) {
    let layout = &tile.layout;
    let (mut header, mut shared) =
        ("lane\ttile".to_owned(), format!("{}\t{}", layout.id.lane, layout.id.tile));
    if layout.run != Run::default() {
        header += "\trun";
        shared += &format!("\t{}", text::cell(&layout.run.to_string()));
    }
    if layout.structure != ReadStructure::single(tile.cycles.len()) {
        header += "\tread_structure";
        shared += &format!("\t{}", layout.structure);
    }
    header.extend(layout.names.as_ref().map(|_| "\tspot"));
    header.extend(layout.positions.as_ref().map(|_| "\tx\ty"));
    header.extend(layout.passed.as_ref().map(|_| "\tpassed"));
    for cycle in &tile.cycles {
        header.extend("ACGT".chars().map(|letter| format!("\tc{}_{letter}", cycle.number)));
    }
    (header, shared)
}
