//! Flowgrams as a table: a row a well, and a column a flow, named like `1T`.

use anyhow::{Context, Result, ensure};
use ngs_core::{dna, io::Input, table::Table};

use super::{header::cycle_and_channel, rows::Rows};
use crate::flow::{MOST_FLOWS, Plate, Recipe, UNIT, Well};

const EXPECTED: &str = "name, key, first_flow, last_flow and shared, and flows such as 1T";
const NAMES: [&str; 5] = ["name", "key", "firstflow", "lastflow", "shared"];

/// Whether text that starts with `head` is such a table, however its header is spelled.
pub fn matches(head: &[u8]) -> bool {
    let letters: Vec<u8> = head.iter().copied().filter(u8::is_ascii_alphabetic).collect();
    letters.windows(9).any(|word| word.eq_ignore_ascii_case(b"firstflow"))
}

/// An iterator over the plates of a table.
pub struct Reader {
    rows: Rows,
    /// The columns of [`NAMES`].
    columns: [usize; 5],
    /// Each flow's column, and its nucleotide.
    flows: Vec<usize>,
    order: Vec<u8>,
}

impl Reader {
    pub fn new(input: Input) -> Result<Self> {
        let is_header =
            |names: &[String]| NAMES.iter().all(|&wanted| names.iter().any(|name| name == wanted));
        let table = Table::open(input, EXPECTED, is_header)?;
        let mut columns = [0; 5];
        for (column, name) in columns.iter_mut().zip(NAMES) {
            *column = table.column(&[name])?.unwrap_or_default();
        }
        let (flows, order) = flow_columns(table.columns()).with_context(|| table.name().to_owned())?;
        let last_value = flows.iter().copied().max().unwrap_or(0);
        Ok(Self { rows: Rows::new(table, Some(columns[0]), last_value), columns, flows, order })
    }

    fn read_plate(&mut self) -> Result<Option<Plate>> {
        let (mut recipe, mut wells) = (Recipe { order: self.order.clone(), key: Vec::new() }, Vec::new());
        while wells.len() < recipe.wells_per_plate() && self.rows.advance()? {
            let table = &self.rows.table;
            let key: Vec<u8> = table.text(self.columns[1])?.bytes().map(dna::code).collect();
            ensure!(!key.contains(&dna::UNKNOWN), table.error("the key is not all A, C, G and T"));
            ensure!(wells.is_empty() || key == recipe.key, table.error("has another key"));
            recipe.key = key;
            wells.push(self.read_well()?);
        }
        Ok((!wells.is_empty()).then_some(Plate { recipe, wells }))
    }

    fn read_well(&self) -> Result<Well> {
        let (rows, [_, _, first, last, shared]) = (&self.rows, self.columns);
        let mut values = Vec::with_capacity(self.flows.len());
        for (flow, &column) in self.flows.iter().enumerate() {
            let Some(bases) = rows.number(column)? else { continue };
            ensure!(values.len() == flow, rows.table.error("has an empty flow before its last"));
            // Background subtraction leaves empty flows a little below zero.
            let stored = bases * UNIT + 0.5;
            ensure!(bases > -1.0 && stored < 65_536.0, rows.table.error("a flow is not from 0 to 655 bases"));
            values.push(stored as u16);
        }
        let insert = (rows.whole(first)? as usize).saturating_sub(1)..rows.whole(last)? as usize;
        let fits = insert.start <= insert.end && insert.end <= values.len();
        let shared = u8::try_from(rows.whole(shared)?).ok().filter(|_| fits);
        let shared = shared.ok_or_else(|| rows.table.error("the clip points lie outside the flows"))?;
        Ok(Well { name: rows.name()?.unwrap_or_default().to_owned(), insert, shared, values })
    }
}

impl Iterator for Reader {
    type Item = Result<Plate>;

    fn next(&mut self) -> Option<Result<Plate>> {
        self.read_plate().transpose()
    }
}

/// The column and the nucleotide of each flow, in the order of their numbers.
fn flow_columns(titles: &[String]) -> Result<(Vec<usize>, Vec<u8>)> {
    let named = titles.iter().enumerate();
    let mut flows: Vec<_> =
        named.filter_map(|(column, title)| Some((cycle_and_channel(title)?, column))).collect();
    ensure!(flows.len() <= MOST_FLOWS, "{} flows are over the limit of {MOST_FLOWS}", flows.len());
    flows.sort_unstable();
    let are_counted = !flows.is_empty() && flows.iter().map(|((number, _), _)| *number).eq(1..=flows.len());
    ensure!(are_counted, "the flows are not named 1T, 2A and so on, each once");
    Ok(flows.into_iter().map(|((_, code), column)| (column, code as u8)).unzip())
}
