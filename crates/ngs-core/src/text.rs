//! Fields and numbers in lines of bytes.

use std::str::FromStr;

use wide::u8x32;

/// The bytes searched at once.
const BLOCK: usize = 32;

/// The pieces of `line` between separators. Most fields are too short to repay a call of `memchr`
/// each, so all the separators of a block are found together.
#[inline]
pub fn split(line: &[u8], separator: u8) -> impl Iterator<Item = &[u8]> + Clone {
    let (mut start, mut searched, mut found) = (0, 0, 0_u32);
    std::iter::from_fn(move || {
        while found == 0 && searched < line.len() {
            found = places_of(separator, line, searched);
            searched += BLOCK;
        }
        let end = if found == 0 { line.len() } else { searched - BLOCK + found.trailing_zeros() as usize };
        let field = line.get(start..end)?;
        (start, found) = (end + 1, found & found.wrapping_sub(1));
        Some(field)
    })
}

/// A bit for each `byte` in the block of `line` that begins at `start`.
#[inline]
fn places_of(byte: u8, line: &[u8], start: usize) -> u32 {
    let in_block = |block: &[u8; BLOCK]| u8x32::from_array(*block).simd_eq(u8x32::splat(byte)).to_bitmask();
    match (line[start..].first_chunk(), line.last_chunk()) {
        (Some(block), _) => in_block(block),
        (None, Some(last)) => in_block(last) >> (start + BLOCK - line.len()),
        (None, None) => line.iter().rev().fold(0, |places, &other| places << 1 | u32::from(other == byte)),
    }
}

/// A decimal integer that fits `T`.
#[inline]
pub fn integer<T: TryFrom<i64>>(field: &[u8]) -> Option<T> {
    const ALWAYS_FITS: usize = 18;
    if field.len() > ALWAYS_FITS {
        return parse::<i64>(field)?.try_into().ok();
    }
    let (value, used) = <i64 as atoi::FromRadix10Signed>::from_radix_10_signed(field);
    let is_whole = used == field.len() && field.last().is_some_and(u8::is_ascii_digit);
    is_whole.then_some(value)?.try_into().ok()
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_agrees_with_the_standard_library_at_every_length() {
        let text = b"\ta\t\tfield of more than thirty-two bytes in all\tb\t\t".repeat(3);
        for line in (0..text.len()).flat_map(|at| [&text[..at], &text[at..]]) {
            assert!(split(line, b'\t').eq(line.split(|&byte| byte == b'\t')), "{line:?}");
        }
    }

    #[test]
    fn an_integer_is_the_whole_field_and_fits() {
        let fields = ["-7", "+7", "9223372036854775807", "9223372036854775808", "7 ", "-", ""];
        let expected = [Some(-7), Some(7), Some(i64::MAX), None, None, None, None];
        assert_eq!(fields.map(|field| integer::<i64>(field.as_bytes())), expected);
    }
}
