//! A record's optional fields.

/// A tag's two letters.
pub type Tag = [u8; 2];

/// The value of a tag.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum TagValue<'a> {
    /// `A`
    Character(u8),
    /// `i`, in any of BAM's widths.
    Integer(i64),
    /// `f`
    Float(f32),
    /// `Z`
    Text(&'a [u8]),
    /// `H`
    Hex(&'a [u8]),
    /// `B`: the elements' type letter and their little-endian bytes.
    Array(u8, &'a [u8]),
}

impl<'a> TagValue<'a> {
    /// The value of an integer.
    pub fn integer(self) -> Option<i64> {
        if let Self::Integer(value) = self { Some(value) } else { None }
    }

    /// The value of an integer or a float.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Integer(value) => Some(value as f64),
            Self::Float(value) => Some(value.into()),
            _ => None,
        }
    }

    /// The bytes of a string.
    pub fn text(self) -> Option<&'a [u8]> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// Reads a number of BAM type `kind` from exactly its bytes.
    #[inline]
    pub(super) fn scalar(kind: u8, bytes: &[u8]) -> Option<Self> {
        Some(match (kind, bytes) {
            (b'A', &[a]) => Self::Character(a),
            (b'c', &[a]) => Self::Integer((a as i8).into()),
            (b'C', &[a]) => Self::Integer(a.into()),
            (b's', &[a, b]) => Self::Integer(i16::from_le_bytes([a, b]).into()),
            (b'S', &[a, b]) => Self::Integer(u16::from_le_bytes([a, b]).into()),
            (b'i', &[a, b, c, d]) => Self::Integer(i32::from_le_bytes([a, b, c, d]).into()),
            (b'I', &[a, b, c, d]) => Self::Integer(u32::from_le_bytes([a, b, c, d]).into()),
            (b'f', &[a, b, c, d]) => Self::Float(f32::from_le_bytes([a, b, c, d])),
            _ => return None,
        })
    }

    /// Reads a field that [`split_field`] gave.
    #[inline]
    pub(super) fn of_field(field: &'a [u8]) -> Option<Self> {
        match field[2] {
            b'Z' => Some(Self::Text(&field[3..field.len() - 1])),
            b'H' => Some(Self::Hex(&field[3..field.len() - 1])),
            b'B' => Some(Self::Array(field[3], &field[8..])),
            kind => Self::scalar(kind, &field[3..]),
        }
    }

    /// Appends the type letter and the value, in the narrowest type as htslib does.
    pub(super) fn encode(self, out: &mut Vec<u8>) {
        match self {
            Self::Character(character) => out.extend([b'A', character]),
            Self::Integer(value) => {
                let kind = b"CSIcsi".iter().copied().find(|&kind| integer_fits(kind, value)).unwrap_or(b'i');
                out.push(kind);
                out.extend_from_slice(&value.to_le_bytes()[..width(kind).unwrap_or(4)]);
            }
            Self::Float(value) => out.extend(b"f".iter().chain(&value.to_le_bytes())),
            Self::Text(text) | Self::Hex(text) => {
                out.push(if matches!(self, Self::Text(_)) { b'Z' } else { b'H' });
                out.extend_from_slice(text);
                out.push(0);
            }
            Self::Array(kind, bytes) => {
                out.extend([b'B', kind]);
                out.extend(((bytes.len() / width(kind).unwrap_or(1)) as u32).to_le_bytes());
                out.extend_from_slice(bytes);
            }
        }
    }
}

/// The bytes in a value of a fixed-width BAM type.
#[inline]
pub(super) fn width(kind: u8) -> Option<usize> {
    const WIDTHS: [u8; 256] = {
        let (mut widths, kinds, mut index) = ([0; 256], b"AcCsSiIf", 0);
        while index < kinds.len() {
            widths[kinds[index] as usize] = [1, 1, 1, 2, 2, 4, 4, 4][index];
            index += 1;
        }
        widths
    };
    Some(usize::from(WIDTHS[usize::from(kind)])).filter(|&width| width > 0)
}

pub(super) fn integer_fits(kind: u8, value: i64) -> bool {
    match kind {
        b'c' => i8::try_from(value).is_ok(),
        b'C' => u8::try_from(value).is_ok(),
        b's' => i16::try_from(value).is_ok(),
        b'S' => u16::try_from(value).is_ok(),
        b'i' => i32::try_from(value).is_ok(),
        b'I' => u32::try_from(value).is_ok(),
        _ => false,
    }
}

/// Takes the first field (tag, type and value) off `fields`; none at the end or if it is malformed.
#[inline]
pub(super) fn split_field<'a>(fields: &mut &'a [u8]) -> Option<&'a [u8]> {
    let ([_, _, kind], value) = fields.split_first_chunk()?;
    let value_bytes = match (width(*kind), kind) {
        (Some(width), _) => width,
        (_, b'Z' | b'H') => memchr::memchr(0, value)? + 1,
        (_, b'B') => {
            let [element, count @ ..] = *value.first_chunk::<5>()?;
            5 + width(element)? * u32::from_le_bytes(count) as usize
        }
        _ => return None,
    };
    fields.split_off(..3 + value_bytes)
}
