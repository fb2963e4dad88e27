//! Fields and numbers in lines of bytes.

use std::str::FromStr;

/// The pieces of `line` between separators, found with vector instructions.
#[inline]
pub fn split(line: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> + Clone {
    let mut start = 0;
    memchr::memchr_iter(separator, line).chain([line.len()]).map(move |end| {
        let field = &line[start..end];
        start = end + 1;
        field
    })
}

/// A decimal integer that fits `T`.
#[inline]
pub fn integer<T: TryFrom<i64>>(field: &[u8]) -> Option<T> {
    let (value, used) = <i64 as atoi::FromRadix10SignedChecked>::from_radix_10_signed_checked(field);
    let is_whole = used == field.len() && field.last().is_some_and(u8::is_ascii_digit);
    value.filter(|_| is_whole)?.try_into().ok()
}

/// Any value that parses from text.
#[inline]
pub fn parse<T: FromStr>(field: &[u8]) -> Option<T> {
    str::from_utf8(field).ok()?.parse().ok()
}

/// Appends an integer in decimal.
#[inline]
pub fn push_integer(line: &mut Vec<u8>, value: impl itoa::Integer) {
    line.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
}

/// The start of a field, short enough for a message.
pub fn excerpt(field: &[u8]) -> String {
    const LONGEST: usize = 60;
    let ellipsis = if field.len() > LONGEST { "…" } else { "" };
    format!("{}{ellipsis}", String::from_utf8_lossy(&field[..field.len().min(LONGEST)]))
}

/// Text for a cell of a TSV file: on one line, and never taken for a formula by a spreadsheet.
pub fn cell(text: &str) -> String {
    let guard = if text.starts_with(['=', '+', '-', '@', '"']) { "'" } else { "" };
    format!("{guard}{}", text.replace(char::is_control, " "))
}
