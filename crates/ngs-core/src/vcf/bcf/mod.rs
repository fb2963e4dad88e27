//! BCF 2 (VCF specification, section 6), to and from lines of VCF.
//!
//! noodles refuses the headers of several real callers, and cannot write a missing genotype.

mod decode;
mod encode;

use rustc_hash::FxHashMap;

pub(super) use self::{decode::Decoder, encode::Encoder};
use super::{Header, structured_field};

pub(super) const MAGIC: &[u8; 4] = b"BCF\x02";

const FLOAT: u8 = 5;
const CHARACTER: u8 = 7;
const MISSING_FLOAT: u32 = 0x7f80_0001;
const END_OF_FLOATS: u32 = 0x7f80_0002;

/// The bytes in a value of each type: none, three integers, float and character.
fn width(kind: u8) -> Option<usize> {
    [Some(0), Some(1), Some(2), Some(4), None, Some(4), None, Some(1)].get(usize::from(kind)).copied()?
}

/// Names that records refer to by number.
#[derive(Default)]
struct Dictionary {
    names: FxHashMap<i64, Vec<u8>>,
    numbers: FxHashMap<Vec<u8>, i64>,
}

impl Dictionary {
    fn define(&mut self, definition: &str) {
        let Some(id) = structured_field(definition, "ID").map(str::as_bytes) else { return };
        let given = structured_field(definition, "IDX").and_then(|number| number.parse().ok());
        let number = given.or(self.number(id)).unwrap_or(self.names.len() as i64);
        self.names.insert(number, id.to_vec());
        self.numbers.insert(id.to_vec(), number);
    }

    fn name(&self, number: i64) -> Option<&[u8]> {
        self.names.get(&number).map(Vec::as_slice)
    }

    fn number(&self, name: &[u8]) -> Option<i64> {
        self.numbers.get(name).copied()
    }
}

/// The dictionary of contigs, and that of filters and keys.
fn dictionaries(header: &Header) -> (Dictionary, Dictionary) {
    let (mut contigs, mut keys) = (Dictionary::default(), Dictionary::default());
    keys.define("<ID=PASS>");
    for line in &header.meta {
        match line.split_once('=') {
            Some(("##contig", definition)) => contigs.define(definition),
            Some(("##FILTER" | "##INFO" | "##FORMAT", definition)) => keys.define(definition),
            _ => {}
        }
    }
    (contigs, keys)
}
