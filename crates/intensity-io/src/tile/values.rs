//! Intensities, kept in the type that their source used so that nothing is lost.

use anyhow::{Result, ensure};
use bytemuck::{cast_slice, pod_collect_to_vec};
use serde::{Deserialize, Serialize};

const _: () = assert!(cfg!(target_endian = "little"), "CIF files and tile streams are copied as they lie");

/// A run of intensities.
#[derive(Clone, Debug, PartialEq)]
pub enum Values {
    /// From a CIF file of one byte a value.
    I8(Vec<i8>),
    /// From the usual CIF file, or text with small whole numbers.
    I16(Vec<i16>),
    /// From a CIF file of four bytes a value.
    I32(Vec<i32>),
    /// From text; seven significant digits are kept.
    F32(Vec<f32>),
}

/// The stored tag of a [`Values`] variant. New ones go last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Encoding {
    I8,
    I16,
    I32,
    F32,
}

macro_rules! with_any {
    ($values:expr, $name:ident => $body:expr) => {
        match $values {
            Values::I8($name) => $body,
            Values::I16($name) => $body,
            Values::I32($name) => $body,
            Values::F32($name) => $body,
        }
    };
}

#[allow(clippy::unnecessary_cast, reason = "one body serves every variant")]
impl Values {
    /// Two-byte integers if they hold every value exactly.
    pub fn narrowest(values: Vec<f32>) -> Self {
        // Adding 1.5 × 2²³ leaves the whole part in the low bits; unlike a cast, it is vectorised.
        let narrow: Vec<i16> = values.iter().map(|value| (value + 12_582_912.0).to_bits() as i16).collect();
        let is_same = |(&narrow, value): (&i16, &f32)| f32::from(narrow).to_bits() == value.to_bits();
        let is_exact = narrow.iter().zip(&values).fold(true, |all, pair| all & is_same(pair));
        if is_exact { Self::I16(narrow) } else { Self::F32(values) }
    }

    pub(crate) fn from_bytes(encoding: Encoding, bytes: &[u8], count: usize) -> Result<Self> {
        let values = match encoding {
            Encoding::I8 => Self::I8(pod_collect_to_vec(bytes)),
            Encoding::I16 => Self::I16(pod_collect_to_vec(bytes)),
            Encoding::I32 => Self::I32(pod_collect_to_vec(bytes)),
            Encoding::F32 => Self::F32(pod_collect_to_vec(bytes)),
        };
        ensure!(
            with_any!(&values, all => all.len()) == count && values.as_bytes().len() == bytes.len(),
            "a cycle has another number of clusters"
        );
        if let Self::F32(all) = &values {
            ensure!(
                all.iter().fold(true, |all, value| all & value.is_finite()),
                "an intensity is not a number"
            );
        }
        Ok(values)
    }

    pub(crate) fn encoding(&self) -> Encoding {
        match self {
            Self::I8(_) => Encoding::I8,
            Self::I16(_) => Encoding::I16,
            Self::I32(_) => Encoding::I32,
            Self::F32(_) => Encoding::F32,
        }
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        with_any!(self, all => cast_slice(all))
    }

    /// One value.
    #[inline]
    pub fn get(&self, index: usize) -> f32 {
        with_any!(self, all => all[index] as f32)
    }

    /// For each offset and place of `moves`, puts the value that far past `start` at that place of `into`.
    pub(crate) fn gather(&self, start: usize, moves: &[[u32; 2]], into: &mut [f32]) {
        with_any!(self, all => {
            let all = &all[start..];
            for &[offset, place] in moves {
                into[place as usize] = all[offset as usize] as f32;
            }
        });
    }

    /// Appends one value in the shortest decimal form that reads back the same.
    pub(crate) fn push_text(&self, index: usize, text: &mut Vec<u8>) {
        match self {
            Self::F32(all) => push_decimal(text, all[index]),
            _ => ngs_core::text::push_integer(text, with_any!(self, all => all[index] as i32)),
        }
    }
}

/// Appends the shortest decimal that reads back as `value`.
pub(crate) fn push_decimal(text: &mut Vec<u8>, value: f32) {
    let mut buffer = ryu::Buffer::new();
    let decimal = buffer.format(value);
    text.extend_from_slice(decimal.strip_suffix(".0").unwrap_or(decimal).as_bytes());
}
