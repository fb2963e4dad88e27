//! The rows of a table of light and the numbers in them, with the doubts that only its end can settle.

use anyhow::{Result, bail};
use ngs_core::{table::Table, text};

/// A last row with one of these names is a spreadsheet's sum of the others.
const SUMMARIES: [&str; 5] = ["total", "totals", "sum", "mean", "average"];

/// A table whose rows hold light.
pub struct Rows {
    pub table: Table,
    name: Option<usize>,
    /// The last column of light.
    last_value: usize,
    has_short_rows: bool,
    /// What is wrong with the current row if no other follows it.
    fault_if_last: Option<String>,
    marks: Marks,
}

/// What the numbers so far say about `1.400`, which in much of the world is 1400.
#[derive(Default)]
struct Marks {
    has_decimal_point: bool,
    has_decimal_comma: bool,
    has_whole_light: bool,
    /// The place and text of the first number that could be either, and of the first that ends in zero.
    doubtful: Option<String>,
    padded: Option<String>,
}

impl Rows {
    pub fn new(table: Table, name: Option<usize>, last_value: usize) -> Self {
        Self { table, name, last_value, has_short_rows: false, fault_if_last: None, marks: Marks::default() }
    }

    /// Moves to the next row; false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.table.advance()? {
            if let Some(fault) = self.fault_if_last.take() {
                bail!(fault);
            }
            return self.marks.check(self.table.separator()).map(|()| false);
        }
        let is_short = self.table.cell(self.last_value).is_none();
        let name = self.name()?.unwrap_or_default();
        let fault = if is_short && !self.has_short_rows {
            Some("cut off: the last row alone lacks cells")
        } else {
            let is_summary = SUMMARIES.iter().any(|word| name.eq_ignore_ascii_case(word));
            is_summary.then_some("the last row sums up the others: delete it")
        };
        self.fault_if_last = fault.map(|fault| format!("{}: {fault}", self.table.place()));
        self.has_short_rows |= is_short;
        Ok(true)
    }

    /// The row's name, without the guard that keeps a spreadsheet from taking it for a formula.
    pub fn name(&self) -> Result<Option<&str>> {
        let name = self.name.map(|column| self.table.text(column)).transpose()?;
        Ok(name.map(|name| name.trim_start_matches('\'')))
    }

    /// A whole number, which may follow a word as in `cycle 3`.
    pub fn whole(&self, column: usize) -> Result<u32> {
        let text = self.table.text(column)?;
        let digits = text.trim_start_matches(|c: char| c.is_alphabetic() || " _".contains(c));
        let is_whole = |number: &f64| *number == f64::from(*number as u32);
        let spelled = || self.table.number(column).ok()?.filter(is_whole).map(|number| number as u32);
        digits.parse().ok().or_else(spelled).ok_or_else(|| {
            let name = &self.table.columns()[column];
            self.table.error(format_args!("'{text}' in column '{name}' is not a whole number"))
        })
    }

    /// A number too small to have a thousands mark; none for an empty cell or NumPy's `nan`.
    #[inline]
    pub fn number(&self, column: usize) -> Result<Option<f32>> {
        let cell = self.table.cell(column).unwrap_or_default();
        let plain = match self.table.separator() {
            b';' => with_decimal_comma(cell),
            _ => fast_float2::parse(cell).ok(),
        };
        match plain {
            Some(number) if number.is_finite() => Ok(plain),
            _ => self.unusual_number(column),
        }
    }

    /// An intensity of any size.
    #[inline]
    pub fn light(&mut self, column: usize) -> Result<Option<f32>> {
        // The usual cell. Zero goes the long way, which keeps its sign.
        if let Some(whole) = self.table.cell(column).and_then(text::integer::<i32>)
            && whole != 0
        {
            self.marks.has_whole_light = true;
            return Ok(Some(whole as f32));
        }
        let light = self.number(column)?;
        let has_mark = self.marks.add(&self.table, column);
        self.marks.has_whole_light |= light.is_some() && !has_mark;
        Ok(light)
    }

    /// An x or a y, which no row may lack.
    pub fn coordinate(&mut self, column: usize) -> Result<f32> {
        self.marks.add(&self.table, column);
        self.number(column)?.ok_or_else(|| self.table.error("a position is empty"))
    }

    #[cold]
    fn unusual_number(&self, column: usize) -> Result<Option<f32>> {
        if self.table.text(column)?.eq_ignore_ascii_case("nan") {
            return Ok(None);
        }
        match self.table.number(column)?.map(|number| number as f32) {
            Some(number) if !number.is_finite() => Err(self.table.error("a number is too large")),
            number => Ok(number),
        }
    }
}

fn with_decimal_comma(cell: &[u8]) -> Option<f32> {
    let mut buffer = [0; 24];
    let plain = buffer.get_mut(..cell.len())?;
    plain.iter_mut().zip(cell).for_each(|(to, &from)| *to = if from == b',' { b'.' } else { from });
    fast_float2::parse(plain).ok()
}

impl Marks {
    /// Takes note of a cell's last point or comma, and says whether it has one.
    #[inline]
    fn add(&mut self, table: &Table, column: usize) -> bool {
        let cell = table.cell(column).unwrap_or_default();
        let Some(mark) = cell.iter().rposition(|&byte| byte == b',' || byte == b'.') else { return false };
        let (whole, fraction) = (cell[..mark].trim_ascii_start(), cell[mark + 1..].trim_ascii_end());
        let whole = whole.strip_prefix(b"-").or(whole.strip_prefix("\u{2212}".as_bytes())).unwrap_or(whole);
        let could_group = fraction.len() == 3 && whole.len() <= 3 && matches!(whole, [b'1'..=b'9', ..]);
        if cell[mark] == b',' {
            self.has_decimal_comma |= !whole.is_empty();
        } else if could_group && fraction.iter().all(u8::is_ascii_digit) {
            let describe = || format!("{}: '{}'", table.place(), String::from_utf8_lossy(cell).trim());
            self.doubtful.get_or_insert_with(describe);
            if fraction.ends_with(b"0") {
                self.padded.get_or_insert_with(describe);
            }
        } else {
            self.has_decimal_point |= !fraction.is_empty();
        }
        true
    }

    fn check(&self, separator: u8) -> Result<()> {
        let ambiguous = match separator {
            _ if self.has_decimal_comma => &self.doubtful,
            _ if self.has_decimal_point => &None,
            b',' => &None,
            b';' => &self.doubtful,
            // A program that pads decimals with zeros pads whole numbers too.
            _ if self.has_whole_light => &self.padded,
            _ => &None,
        };
        if let Some(number) = ambiguous {
            bail!("{number} is ambiguous: save the table with no thousands marks, and commas between cells");
        }
        Ok(())
    }
}
