//! Flowgrams as a table: a row a well, and a column a flow, named like `1T`.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use ngs_core::{
    dna,
    io::{Input, Output},
    table::Table,
    text,
};

use super::{MOST_FLOWS, Plate, Recipe, UNIT, Well};

/// How the table starts.
pub const HEADER: &str = "name\tkey\tfirst_flow\tlast_flow\tshared";
const FIRST_VALUE: usize = 5;

/// Writes the table, and returns the number of wells.
pub fn write(plates: impl Iterator<Item = Result<Plate>>, output: &mut Output) -> Result<usize> {
    let (mut first_recipe, mut count, mut line) = (None, 0, Vec::new());
    for plate in plates {
        let Plate { recipe, wells } = plate?;
        if first_recipe.is_none() {
            write!(output, "{HEADER}")?;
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

/// Whether a file that starts with `head` is such a table, however its cells are separated.
pub fn matches(head: &[u8]) -> bool {
    head.windows(10).any(|word| word.eq_ignore_ascii_case(b"first_flow"))
}

/// Reads what [`write`] wrote.
pub fn read(input: Input) -> Result<impl Iterator<Item = Result<Plate>>> {
    let names = ["name", "key", "firstflow", "lastflow", "shared"].map(String::from);
    let expected = "name, key, first_flow, last_flow and shared, then flows such as 1T";
    let mut table = Table::open(input, expected, |columns| columns.starts_with(&names))?;
    let nucleotide = |(flow, name): (usize, &String)| match name.strip_prefix(&(flow + 1).to_string())? {
        letter @ ("a" | "c" | "g" | "t") => Some(dna::code(letter.as_bytes()[0])),
        _ => None,
    };
    let order: Option<Vec<u8>> = table.columns()[FIRST_VALUE..].iter().enumerate().map(nucleotide).collect();
    let order = order.filter(|order| (1..=MOST_FLOWS).contains(&order.len()));
    let order = order.ok_or_else(|| table.error("the flows are not named 1T, 2A and so on, in order"))?;
    Ok(std::iter::from_fn(move || read_plate(&mut table, &order).transpose()))
}

fn read_plate(table: &mut Table, order: &[u8]) -> Result<Option<Plate>> {
    let mut plate = Plate { recipe: Recipe { order: order.to_vec(), key: Vec::new() }, wells: Vec::new() };
    while plate.wells.len() < plate.recipe.wells_per_plate() && table.advance()? {
        let key: Vec<u8> = table.text(1)?.bytes().map(dna::code).collect();
        ensure!(plate.wells.is_empty() || key == plate.recipe.key, table.error("has another key"));
        plate.recipe.key = key;
        let count = |column| table.number(column)?.ok_or_else(|| table.error("lacks a clip point"));
        let cells = (FIRST_VALUE..FIRST_VALUE + order.len()).map(|column| table.number(column));
        let mut cells = cells.collect::<Result<Vec<_>>>()?;
        cells.truncate(cells.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
        let stored = |cell: Option<f64>| Some((cell? * f64::from(UNIT)).round() as u16);
        let values: Option<Vec<u16>> = cells.into_iter().map(stored).collect();
        plate.wells.push(Well {
            name: table.text(0)?.to_owned(),
            insert: (count(2)? as usize).saturating_sub(1)..count(3)? as usize,
            shared: count(4)? as u8,
            values: values.ok_or_else(|| table.error("has an empty flow before its last"))?,
        });
    }
    plate.check().with_context(|| table.name().to_owned())?;
    Ok(Some(plate).filter(|plate| !plate.wells.is_empty()))
}
