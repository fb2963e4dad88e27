//! CSV and TSV as people type them and spreadsheets save them.

use std::{fmt::Display, io::Read};

use anyhow::{Context, Error, Result, anyhow, bail};
use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::io::Input;

const SEPARATORS: [u8; 5] = *b"\t,;| ";
/// The header is looked for this far into the file, below any title.
const SEARCH_BYTES: usize = 1 << 20;
const SEARCH_ROWS: usize = 100;

/// The contents of `input` as UTF-8, whether it is gzipped or has a byte-order mark.
pub fn text_input(input: Input) -> Result<Input> {
    let name = input.name().to_owned();
    let decoder =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(input.decompressed()?);
    Ok(Input::from_reader(name, decoder))
}

/// A table with a header row, read one row at a time.
pub struct Table {
    name: String,
    separator: u8,
    reader: csv::Reader<Input>,
    columns: Vec<String>,
    row: ByteRecord,
}

impl Table {
    /// Finds the separator and the header: the first row whose names `is_header` accepts. The names
    /// are in lower case, with letters and digits only. `expected` says what was looked for.
    pub fn open(input: Input, expected: &str, is_header: impl Fn(&[String]) -> bool) -> Result<Self> {
        let mut input = text_input(input)?;
        let name = input.name().to_owned();
        let head = input.peek(SEARCH_BYTES)?;
        let candidates = SEPARATORS.into_iter().filter_map(|separator| {
            let rows =
                csv_reader(head, separator).into_byte_records().take(SEARCH_ROWS).map_while(Result::ok);
            let mut names = rows.map(|row| column_names(&without_padding(row, separator))).enumerate();
            names.find(|(_, names)| is_header(names)).map(|(index, names)| (index, separator, names))
        });
        let widest = candidates
            .min_by_key(|(_, separator, names)| (*separator == b' ', std::cmp::Reverse(names.len())));
        let Some((index, separator, columns)) = widest else {
            bail!("{name}: found no header row with {expected}")
        };
        let (mut reader, mut row) = (csv_reader(input, separator), ByteRecord::new());
        for _ in 0..=index {
            reader.read_byte_record(&mut row).with_context(|| name.clone())?;
        }
        Ok(Self { name, separator, reader, columns, row })
    }

    /// The input's name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The column names, spelled as `is_header` saw them.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The column with the earliest of `names` that the header has. Two of that name are an error.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>> {
        for name in names {
            let mut found = (0..self.columns.len()).filter(|&index| self.columns[index] == *name);
            match (found.next(), found.next()) {
                (Some(_), Some(_)) => bail!("{}: two columns are named '{name}'", self.name),
                (Some(index), None) => return Ok(Some(index)),
                _ => {}
            }
        }
        Ok(None)
    }

    /// Moves to the next row that is not empty, a `#` comment or the header again; false at the end.
    pub fn advance(&mut self) -> Result<bool> {
        while self.reader.read_byte_record(&mut self.row).with_context(|| self.name.clone())? {
            if self.separator == b' ' {
                self.row = without_padding(self.row.clone(), self.separator);
            }
            let is_filled = |cell: &[u8]| !cell.trim_ascii().is_empty();
            let Some(first) = self.row.iter().find(|cell| is_filled(cell)) else { continue };
            let is_comment = matches!(self.row[0], [b'#', ..] | [b'`', b'`', b'`', ..])
                && self.row.iter().filter(|c| is_filled(c)).count() == 1;
            let is_header = first[0].is_ascii_alphabetic()
                && self.row.iter().map(column_name).eq(self.columns.iter().map(String::as_str));
            if is_comment || is_header {
                continue;
            }
            if self.row.iter().skip(self.columns.len()).any(is_filled) {
                let (cells, columns) = (self.row.len(), self.columns.len());
                return Err(self.error(format_args!("{cells} cells under a header of {columns}")));
            }
            return Ok(true);
        }
        Ok(false)
    }

    /// The byte between cells.
    #[inline]
    pub fn separator(&self) -> u8 {
        self.separator
    }

    /// A cell of the current row as it stands; none if the row is short.
    #[inline]
    pub fn cell(&self, column: usize) -> Option<&[u8]> {
        self.row.get(column)
    }

    /// A cell of the current row, without surrounding spaces; empty if the row is short.
    pub fn text(&self, column: usize) -> Result<&str> {
        let text = str::from_utf8(self.row.get(column).unwrap_or_default());
        text.map(str::trim).map_err(|_| self.error("is not UTF-8 text; save the file as UTF-8"))
    }

    /// A cell as a finite number, with a decimal point or comma or a `%`; none if empty or `NA`.
    pub fn number(&self, column: usize) -> Result<Option<f64>> {
        let text = self.text(column)?;
        if ["", "na", "n/a", "-", "."].iter().any(|absent| text.eq_ignore_ascii_case(absent)) {
            return Ok(None);
        }
        parse_number(text, self.separator == b';').map(Some).map_err(|cause| {
            self.error(format_args!("'{text}' in column '{}' {cause}", self.columns[column]))
        })
    }

    /// The input's name and the current row's line, for a message.
    pub fn place(&self) -> String {
        format!("{}: line {}", self.name, self.row.position().map_or(0, csv::Position::line))
    }

    /// An error at the current row.
    pub fn error(&self, cause: impl Display) -> Error {
        anyhow!("{}: {cause}", self.place())
    }
}

fn csv_reader<R: Read>(text: R, separator: u8) -> csv::Reader<R> {
    csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text)
}

/// Columns lined up with spaces have several separators between cells.
fn without_padding(row: ByteRecord, separator: u8) -> ByteRecord {
    if separator != b' ' {
        return row;
    }
    let mut cells: ByteRecord = row.iter().filter(|cell| !cell.is_empty()).collect();
    cells.set_position(row.position().cloned());
    cells
}

fn column_names(row: &ByteRecord) -> Vec<String> {
    row.iter().map(column_name).collect()
}

fn column_name(cell: &[u8]) -> String {
    String::from_utf8_lossy(cell).to_lowercase().replace(|c: char| !c.is_alphanumeric(), "")
}

/// Semicolons separate cells where the comma is the decimal mark, which settles `1,234`.
fn parse_number(text: &str, comma_is_decimal: bool) -> Result<f64, &'static str> {
    let finite = |text: &str| text.parse().ok().filter(|number: &f64| number.is_finite());
    if let Some(number) = finite(text) {
        return Ok(number);
    }
    if let Some(percent) = text.strip_suffix('%') {
        return parse_number(percent.trim_end(), comma_is_decimal).map(|number| number / 100.0);
    }
    let text = text.replace(|c: char| c.is_whitespace() || c == '\'', "").replace('\u{2212}', "-");
    let plain = match (text.rfind(','), text.rfind('.')) {
        (Some(comma), Some(point)) if comma < point => text.replace(',', ""),
        (Some(comma), None) if !comma_is_decimal && text.len() - comma == 4 => {
            let whole = text[..comma].trim_start_matches(['-', '+']);
            if (1..=3).contains(&whole.len()) && !whole.starts_with('0') {
                return Err("is ambiguous: write it with a decimal point and no thousands mark");
            }
            text.replace(',', ".")
        }
        (Some(_), _) => text.replace('.', "").replace(',', "."),
        (None, _) => text,
    };
    finite(&plain).ok_or("is not a number")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: Vec<u8>) -> Result<Vec<(String, Option<f64>)>> {
        let input = Input::from_reader("t.csv", std::io::Cursor::new(bytes));
        let mut table = Table::open(input, "a name", |names| names.iter().any(|name| name == "name"))?;
        let (name, share) = (table.column(&["name"])?.unwrap(), table.column(&["share"])?.unwrap());
        let mut rows = Vec::new();
        while table.advance()? {
            rows.push((table.text(name)?.to_owned(), table.number(share)?));
        }
        Ok(rows)
    }

    #[test]
    fn saved_and_typed_forms_read_alike() {
        let utf16 =
            "\u{feff}name\tshare\nZoë\t0.5\nb\t\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms = [
            "name,share\nZoë,0.5\nb,\n",
            "\u{feff}My study;;\r\n;;\r\nSHARE;x; Name \r\n0,5;1;Zoë\r\n;;\r\nNA;2;b",
            "sep=,\n#name,share\n\"Zoë\",\"0,5\"\n# a remark\nname,share\nb\n",
            "name   share\rZoë    50%\rb\r",
        ];
        for bytes in forms.into_iter().map(Vec::from).chain([utf16]) {
            assert_eq!(read(bytes).unwrap(), [("Zoë".to_owned(), Some(0.5)), ("b".to_owned(), None)]);
        }
    }

    #[test]
    fn ambiguity_is_named() {
        for (text, cause) in [
            (&b"name\tshare\na\t1,234\n"[..], "line 2: '1,234' in column 'share' is ambiguous"),
            (b"name,share\na,0,5\n", "line 2: 3 cells under a header of 2"),
            (b"name,share,Share\n", "two columns are named 'share'"),
            (b"name,share\nZo\xeb,1\n", "line 2: is not UTF-8"),
            (b"a,1\n", "found no header row"),
        ] {
            let error = read(text.to_vec()).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
