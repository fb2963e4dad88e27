//! Lists of expected barcodes, as people type them and spreadsheets save them.

use anyhow::{Result, bail, ensure};
use ngs_core::{
    dna,
    io::{Input, Lines},
};

/// Shorter words of A, C, G and T are more likely names than barcodes.
const SHORTEST: usize = 3;
pub const LONGEST: usize = 64;

/// The barcodes in one row, with their columns.
type Cells = Vec<(usize, Vec<u8>)>;

/// Takes from each row the one cell that is nothing but bases. Rows above the first are titles.
pub fn read(input: Input) -> Result<Vec<Vec<u8>>> {
    let mut lines = Lines::new(input).without_final_newline();
    let mut rows: Vec<(u64, Cells)> = Vec::new();
    while lines.advance()? {
        for line in lines.line().split(|&byte| byte == b'\r').filter(|line| !is_remark(line)) {
            let separators: &[u8] =
                if line.iter().any(|byte| b",;\t|".contains(byte)) { b",;\t|" } else { b" " };
            let cells =
                line.split(|byte| separators.contains(byte)).map(bare).filter(|cell| !cell.is_empty());
            let cells: Vec<&[u8]> = cells.collect();
            let found = cells.iter().enumerate().filter_map(|(column, cell)| Some((column, as_codes(cell)?)));
            let found: Vec<_> = found.collect();
            if !found.is_empty() || (!rows.is_empty() && !cells.is_empty()) {
                rows.push((lines.number(), found));
            }
        }
    }
    let name = lines.name();
    ensure!(!rows.is_empty(), "{name}: is neither FASTA nor a list of barcodes");
    // A gene may be called CAT, but only the barcodes' column is bases in every row.
    let is_in_every_row =
        |column: usize| rows.iter().all(|(_, found)| found.iter().any(|cell| cell.0 == column));
    let pick = |(line, found): &(u64, Cells)| {
        let mut cells = found.iter().filter(|cell| found.len() == 1 || is_in_every_row(cell.0));
        match (cells.next(), cells.next()) {
            (Some((_, codes)), None) => Ok(codes.clone()),
            _ if found.is_empty() => {
                bail!("{name}: line {line}: has no barcode of only A, C, G and T")
            }
            _ => bail!("{name}: line {line}: has several barcodes; keep one column of them"),
        }
    };
    rows.iter().map(pick).collect()
}

/// A comment, or the fence around a list that was pasted from Markdown.
fn is_remark(line: &[u8]) -> bool {
    line.starts_with(b"#") || line.starts_with(b"```")
}

/// A cell without the spaces and quotes around it.
fn bare(cell: &[u8]) -> &[u8] {
    let is_text = |byte: &u8| byte.is_ascii_graphic() && !b"\"'".contains(byte);
    cell.iter()
        .position(is_text)
        .zip(cell.iter().rposition(is_text))
        .map_or(&[], |(first, last)| &cell[first..=last])
}

fn as_codes(cell: &[u8]) -> Option<Vec<u8>> {
    let codes: Vec<u8> = cell.iter().map(|&letter| dna::code(letter)).collect();
    (codes.len() >= SHORTEST && !codes.contains(&dna::UNKNOWN) && !cell.eq_ignore_ascii_case(b"tag"))
        .then_some(codes)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &'static str) -> Result<Vec<Vec<u8>>> {
        read(Input::from_reader("list", text.as_bytes()))
    }

    #[test]
    fn lists_read_alike_however_they_were_saved() {
        let saved = [
            "ACGT\nTTGA",
            "Panel 3\r\ngene;code\r\nCAT;\"acgt\"\r\n;\r\nSox2; TTGA \r\n",
            "a ACGT\rb TTGA\r",
            "```\nACGT\nTTGA\n```\n",
        ];
        for text in saved {
            assert_eq!(parse(text).unwrap(), [[0, 1, 2, 3], [3, 3, 2, 0]], "{text}");
        }
    }

    #[test]
    fn a_mistyped_or_second_barcode_names_its_line() {
        assert!(parse("ACGT\nACXT\n").unwrap_err().to_string().contains("line 2"));
        assert!(parse("ACGT,GGGG\n").unwrap_err().to_string().contains("several"));
    }
}
