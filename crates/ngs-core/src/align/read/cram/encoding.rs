//! How one series of values is stored in a slice's blocks (specification, section 13).

use super::cursor::{Cursor, Decoded, ENDS_EARLY, check, natural};

const UNUSABLE: &str = "a record needs a series that has no usable encoding";
const LONGEST_CODE: usize = 32;

/// The external blocks that encodings name. A block's place in this list is its slot.
#[derive(Default)]
pub(super) struct Slots {
    pub ids: Vec<i32>,
    /// The slot of each mention so far; none stands for the core block.
    pub mentions: Vec<Option<usize>>,
}

impl Slots {
    fn mention(&mut self, id: i32) -> Decoded<usize> {
        const MOST_MENTIONS: usize = 1 << 14;
        check(self.mentions.len() < MOST_MENTIONS, "it has too many series")?;
        let slot = self.ids.iter().position(|&known| known == id).unwrap_or(self.ids.len());
        if slot == self.ids.len() {
            self.ids.push(id);
        }
        self.mentions.push(Some(slot));
        Ok(slot)
    }
}

/// The encoding of a number or a byte.
#[derive(Default)]
pub(super) enum Encoding {
    /// Absent, or one that no writer uses. It is an error only if a record needs it.
    #[default]
    Unusable,
    Constant(i32),
    External(usize),
    Core(Box<BitCode>),
}

/// An encoding in the bits of the core block.
pub(super) enum BitCode {
    /// The symbols in the order of their canonical codes, and how many codes have each length.
    Huffman {
        symbols: Vec<i32>,
        counts: Vec<u64>,
    },
    Beta {
        offset: i32,
        bits: usize,
    },
    Subexponential {
        offset: i32,
        bits: usize,
    },
    Gamma {
        offset: i32,
    },
}

/// The encoding of a string of bytes.
#[derive(Default)]
pub(super) enum ArrayEncoding {
    #[default]
    Unusable,
    Counted {
        length: Encoding,
        bytes: Encoding,
    },
    Stopped {
        stop: u8,
        slot: usize,
    },
}

/// An encoding's number and its parameters.
pub(super) type Description<'a> = (i32, Cursor<'a>);

pub(super) fn describe<'a>(bytes: &mut Cursor<'a>) -> Decoded<Description<'a>> {
    Ok((bytes.itf8()?, bytes.section()?))
}

impl Encoding {
    pub fn new((kind, mut parameters): Description<'_>, slots: &mut Slots) -> Decoded<Self> {
        let code = match kind {
            1 => return slots.mention(parameters.itf8()?).map(Self::External),
            3 => match (parameters.list()?, parameters.list()?) {
                (symbols, lengths) if symbols.len() == 1 && lengths == [0] => {
                    return Ok(Self::Constant(symbols[0]));
                }
                (symbols, lengths) => BitCode::huffman(symbols, lengths)?,
            },
            6 => BitCode::Beta { offset: parameters.itf8()?, bits: parameters.count()? },
            7 => BitCode::Subexponential { offset: parameters.itf8()?, bits: parameters.count()? },
            9 => BitCode::Gamma { offset: parameters.itf8()? },
            _ => return Ok(Self::Unusable),
        };
        slots.mentions.push(None);
        Ok(Self::Core(Box::new(code)))
    }
}

impl ArrayEncoding {
    pub fn new((kind, mut parameters): Description<'_>, slots: &mut Slots) -> Decoded<Self> {
        Ok(match kind {
            4 => Self::Counted {
                length: Encoding::new(describe(&mut parameters)?, slots)?,
                bytes: Encoding::new(describe(&mut parameters)?, slots)?,
            },
            5 => Self::Stopped { stop: parameters.byte()?, slot: slots.mention(parameters.itf8()?)? },
            _ => Self::Unusable,
        })
    }
}

impl BitCode {
    fn huffman(symbols: Vec<i32>, lengths: Vec<i32>) -> Decoded<Self> {
        let mut codes = Vec::from_iter(lengths.into_iter().zip(symbols));
        codes.sort_unstable();
        let mut counts = vec![0; LONGEST_CODE + 1];
        for &(length, _) in &codes {
            *counts.get_mut(natural(length)?).ok_or("a Huffman code is too long")? += 1;
        }
        Ok(Self::Huffman { symbols: codes.into_iter().map(|(_, symbol)| symbol).collect(), counts })
    }

    fn decode(&self, core: &mut Bits<'_>) -> Decoded<i32> {
        let with_leading_one = |core: &mut Bits<'_>, bits| core.take(bits).map(|low| low | 1 << bits);
        let (value, offset) = match *self {
            Self::Beta { offset, bits } => (core.take(bits)?, offset),
            Self::Subexponential { offset, bits } => match core.run_of(1)? {
                0 => (core.take(bits)?, offset),
                ones => (with_leading_one(core, ones + bits - 1)?, offset),
            },
            Self::Gamma { offset } => {
                let zeros = core.run_of(0)?;
                (with_leading_one(core, zeros)?, offset)
            }
            Self::Huffman { ref symbols, ref counts } => {
                // `rank` is the code so far, less the first code of its length.
                let (mut rank, mut shorter) = (0, 0);
                for &count in &counts[1..] {
                    rank = rank << 1 | core.take(1)?;
                    if rank < count {
                        return Ok(symbols[(shorter + rank) as usize]);
                    }
                    (rank, shorter) = (rank - count, shorter + count);
                }
                return Err("a Huffman code is unknown");
            }
        };
        Ok((value as i32).wrapping_sub(offset))
    }
}

/// The core block, read from each byte's highest bit down.
struct Bits<'a> {
    bytes: &'a [u8],
    position: usize,
}

impl Bits<'_> {
    fn take(&mut self, count: usize) -> Decoded<u64> {
        check(count <= LONGEST_CODE, "a number has too many bits")?;
        let end = self.position + count;
        let bytes = self.bytes.get(self.position / 8..end.div_ceil(8)).ok_or(ENDS_EARLY)?;
        let word = bytes.iter().fold(0, |word, &byte| word << 8 | u64::from(byte));
        self.position = end;
        Ok(word >> (end.next_multiple_of(8) - end) & ((1 << count) - 1))
    }

    /// Counts the bits that equal `bit`, and skips the first that does not.
    fn run_of(&mut self, bit: u64) -> Decoded<usize> {
        let mut count = 0;
        while self.take(1)? == bit {
            count += 1;
        }
        Ok(count)
    }
}

/// A slice's blocks, as far as they have been read.
pub(super) struct Streams<'a> {
    core: Bits<'a>,
    /// By slot.
    external: Vec<Cursor<'a>>,
    /// Holds a string that does not lie whole in a block.
    assembled: Vec<u8>,
}

impl<'a> Streams<'a> {
    pub fn new(core: &'a [u8], external: Vec<Cursor<'a>>) -> Self {
        Self { core: Bits { bytes: core, position: 0 }, external, assembled: Vec::new() }
    }

    #[inline(always)]
    pub fn integer(&mut self, encoding: &Encoding) -> Decoded<i32> {
        match encoding {
            Encoding::External(slot) => self.external[*slot].itf8(),
            Encoding::Constant(value) => Ok(*value),
            Encoding::Core(code) => code.decode(&mut self.core),
            Encoding::Unusable => Err(UNUSABLE),
        }
    }

    /// An integer that cannot be negative.
    #[inline(always)]
    pub fn count(&mut self, encoding: &Encoding) -> Decoded<usize> {
        natural(self.integer(encoding)?)
    }

    #[inline]
    pub fn byte(&mut self, encoding: &Encoding) -> Decoded<u8> {
        match encoding {
            Encoding::External(slot) => self.external[*slot].byte(),
            _ => self.integer(encoding).map(|value| value as u8),
        }
    }

    #[inline]
    pub fn bytes(&mut self, encoding: &Encoding, count: usize) -> Decoded<&[u8]> {
        if let Encoding::External(slot) = encoding {
            return self.external[*slot].bytes(count);
        }
        self.assembled.clear();
        for _ in 0..super::codec::within_limit(count)? {
            let byte = self.byte(encoding)?;
            self.assembled.push(byte);
        }
        Ok(&self.assembled)
    }

    #[inline]
    pub fn array(&mut self, encoding: &ArrayEncoding) -> Decoded<&[u8]> {
        match encoding {
            ArrayEncoding::Stopped { stop, slot } => self.external[*slot].until(*stop),
            ArrayEncoding::Counted { length, bytes } => {
                let count = self.count(length)?;
                self.bytes(bytes, count)
            }
            ArrayEncoding::Unusable => Err(UNUSABLE),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn decode<const N: usize>(kind: i32, parameters: &[u8], core: &[u8]) -> [i32; N] {
        let encoding = Encoding::new((kind, Cursor(parameters)), &mut Slots::default()).unwrap();
        let mut streams = Streams::new(core, Vec::new());
        [(); N].map(|()| streams.integer(&encoding).unwrap())
    }

    #[test]
    fn each_code_of_the_core_block_gives_its_numbers() {
        // 7 is 0, 5 is 10, and 6 and 8 are 110 and 111.
        assert_eq!(decode(3, &[4, 8, 5, 6, 7, 4, 3, 2, 3, 1], &[0b1110_1011, 0]), [8, 7, 5, 6]);
        assert_eq!(decode(6, &[2, 5], &[0b0000_0111, 0b1100_0000]), [-2, 29]);
        assert_eq!(decode(7, &[0, 2], &[0b0111_0011, 0b1000_1000]), [3, 5, 9]);
        assert_eq!(decode(9, &[1], &[0b1011_0010, 0]), [0, 2, 3]);
    }
}
