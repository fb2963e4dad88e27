//! Taking CRAM's kinds of number off the front of a slice of bytes.

/// A result whose error says what is malformed. It is small, since every field of a record returns one.
pub(super) type Decoded<T> = Result<T, &'static str>;

pub(super) const ENDS_EARLY: &str = "its data ends early";

/// The bytes not yet read.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Cursor<'a>(pub &'a [u8]);

impl<'a> Cursor<'a> {
    #[inline]
    pub fn bytes(&mut self, count: usize) -> Decoded<&'a [u8]> {
        self.0.split_off(..count).ok_or(ENDS_EARLY)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk().ok_or(ENDS_EARLY)?;
        self.0 = rest;
        Ok(*array)
    }

    #[inline]
    pub fn byte(&mut self) -> Decoded<u8> {
        self.0.split_off_first().copied().ok_or(ENDS_EARLY)
    }

    #[inline]
    pub fn u32(&mut self) -> Decoded<u32> {
        self.array().map(u32::from_le_bytes)
    }

    /// The bytes before `stop`, which is skipped.
    #[inline]
    pub fn until(&mut self, stop: u8) -> Decoded<&'a [u8]> {
        let length = memchr::memchr(stop, self.0).ok_or(ENDS_EARLY)?;
        Ok(&self.bytes(length + 1)?[..length])
    }

    /// Up to 32 bits, where the leading ones count the bytes that follow.
    #[inline]
    pub fn itf8(&mut self) -> Decoded<i32> {
        let first = self.byte()?;
        Ok(match first {
            0x00..0x80 => first.into(),
            0x80..0xc0 => i32::from_be_bytes([0, 0, first & 0x3f, self.byte()?]),
            0xc0..0xf0 => self.rest_of(first)? as i32,
            0xf0.. => {
                let [a, b, c, last] = self.array()?;
                i32::from_be_bytes([first, a, b, c]) << 4 | i32::from(last & 15)
            }
        })
    }

    /// The same for 64 bits.
    pub fn ltf8(&mut self) -> Decoded<u64> {
        let first = self.byte()?;
        self.rest_of(first)
    }

    fn rest_of(&mut self, first: u8) -> Decoded<u64> {
        let more = first.leading_ones() as usize;
        let head = u64::from(first) & (0x7f >> more);
        Ok(self.bytes(more)?.iter().fold(head, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// An ITF-8 number that cannot be negative.
    #[inline]
    pub fn count(&mut self) -> Decoded<usize> {
        natural(self.itf8()?)
    }

    /// A count, and then that many ITF-8 numbers.
    pub fn list(&mut self) -> Decoded<Vec<i32>> {
        (0..self.count()?).map(|_| self.itf8()).collect()
    }

    /// A count, and then that many bytes.
    pub fn section(&mut self) -> Decoded<Self> {
        let length = self.count()?;
        self.bytes(length).map(Self)
    }

    /// Up to 32 bits, seven to a byte, the highest first.
    #[inline]
    pub fn uint7(&mut self) -> Decoded<usize> {
        let mut value = 0_u32;
        loop {
            let byte = self.byte()?;
            value = value << 7 | u32::from(byte & 0x7f);
            if byte < 0x80 {
                return Ok(value as usize);
            }
        }
    }
}

#[inline]
pub(super) fn natural(value: i32) -> Decoded<usize> {
    usize::try_from(value).map_err(|_| "a length is negative")
}

#[inline]
pub(super) fn check(holds: bool, fault: &'static str) -> Decoded<()> {
    if holds { Ok(()) } else { Err(fault) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_of_every_width_are_read() {
        let mut bytes =
            Cursor(b"\x7f\x80\xff\xc1\x02\x03\xe0EOF\xff\xff\xff\xff\x0f\xf8\x01\0\0\0\0\x81\x05");
        let numbers = [(); 5].map(|()| bytes.itf8().unwrap());
        assert_eq!(numbers, [127, 255, 0x01_02_03, 4_542_278, -1]);
        assert_eq!((bytes.ltf8(), bytes.uint7(), bytes.itf8()), (Ok(1 << 32), Ok(133), Err(ENDS_EARLY)));
    }
}
