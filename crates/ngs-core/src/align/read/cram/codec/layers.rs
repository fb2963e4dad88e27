//! What CRAM 3.1 may do to bytes before either coder sees them: stripe, pack, and shorten runs.

use super::{WRONG_LENGTH, range, rans, within_limit};
use crate::align::read::cram::cursor::{Cursor, Decoded, check};

const ORDER_1: u8 = 0x01;
/// rANS has 32 states; the range coder gives way to bzip2.
const VARIANT: u8 = 0x04;
const STRIPED: u8 = 0x08;
const NO_LENGTH: u8 = 0x10;
const UNCODED: u8 = 0x20;
const RUNS: u8 = 0x40;
const PACKED: u8 = 0x80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Coder {
    Rans,
    Range,
}

/// `length` counts only if the data does not state its own.
pub(super) fn decode(coder: Coder, mut data: Cursor<'_>, length: usize) -> Decoded<Vec<u8>> {
    let flags = data.byte()?;
    let length = if flags & NO_LENGTH == 0 { within_limit(data.uint7()?)? } else { length };
    if flags & STRIPED != 0 {
        return unstripe(coder, data, length);
    }
    if flags & PACKED == 0 {
        return decode_packed(coder, flags, data, length);
    }
    let symbols = usize::from(data.byte()?);
    // With too many symbols to pack, htslib sets the flag all the same.
    let palette = (1..=16).contains(&symbols).then(|| data.bytes(symbols)).transpose()?;
    let packed_length = within_limit(data.uint7()?)?;
    let packed = decode_packed(coder, flags, data, packed_length)?;
    match palette {
        None => Ok(packed),
        Some(&[only]) => Ok(vec![only; length]),
        Some(palette @ [_, _]) => unpack::<8>(&packed, palette, length),
        Some(palette) if palette.len() <= 4 => unpack::<4>(&packed, palette, length),
        Some(palette) => unpack::<2>(&packed, palette, length),
    }
}

fn decode_packed(coder: Coder, flags: u8, mut data: Cursor<'_>, length: usize) -> Decoded<Vec<u8>> {
    let has = |flag: u8| flags & flag != 0;
    let entropy_decode = |mut data: Cursor<'_>, length| match coder {
        _ if length == 0 || has(UNCODED) => data.bytes(length).map(<[u8]>::to_vec),
        Coder::Rans if has(ORDER_1) => rans::decode_order_1(data, length, has(VARIANT)),
        Coder::Rans => rans::decode_order_0(data, length, has(VARIANT)),
        Coder::Range if has(VARIANT) => super::bunzip(data.0, length),
        Coder::Range => range::decode(data, length, has(ORDER_1), has(RUNS)),
    };
    if coder == Coder::Range || !has(RUNS) {
        return entropy_decode(data, length);
    }
    let (head, literals) = (data.uint7()?, within_limit(data.uint7()?)?);
    let runs = if head & 1 == 1 {
        data.bytes(head / 2)?.to_vec()
    } else {
        let stored = data.uint7()?;
        rans::decode_order_0(Cursor(data.bytes(stored)?), head / 2, has(VARIANT))?
    };
    expand_runs(&entropy_decode(data, literals)?, Cursor(&runs), length)
}

/// `runs` lists the symbols that have runs, and then how often each of those is repeated.
fn expand_runs(literals: &[u8], mut runs: Cursor<'_>, length: usize) -> Decoded<Vec<u8>> {
    let (listed, mut has_runs) = (usize::from(runs.byte()?.wrapping_sub(1)) + 1, [false; 256]);
    runs.bytes(listed)?.iter().for_each(|&symbol| has_runs[usize::from(symbol)] = true);
    // Most runs are short. Writing a fixed number of copies for each leaves no branch to mispredict.
    const COPIES: usize = 16;
    let (mut out, mut end) = (vec![0; length + COPIES], 0);
    for &symbol in literals {
        let has_run = has_runs[usize::from(symbol)];
        let mut more = usize::from(runs.0.first().copied().unwrap_or(0)) * usize::from(has_run);
        if more < COPIES {
            runs.bytes(has_run.into())?;
            *out.get_mut(end..).and_then(<[u8]>::first_chunk_mut).ok_or(WRONG_LENGTH)? = [symbol; COPIES];
        } else {
            more = runs.uint7()?;
            out.get_mut(end..=end + more).ok_or(WRONG_LENGTH)?.fill(symbol);
        }
        end += more + 1;
    }
    out.truncate(length);
    check(end == length, WRONG_LENGTH).map(|()| out)
}

/// Each byte holds `N` indices into `palette`, the first in its lowest bits.
fn unpack<const N: usize>(packed: &[u8], palette: &[u8], length: usize) -> Decoded<Vec<u8>> {
    let bits = 8 / N;
    let symbol = |index: usize| palette.get(index % (1 << bits)).copied().unwrap_or(0);
    let table: [[u8; N]; 256] =
        std::array::from_fn(|byte| std::array::from_fn(|at| symbol(byte >> (at * bits))));
    let packed = packed.get(..length.div_ceil(N)).ok_or(WRONG_LENGTH)?;
    let mut out = Vec::from_iter(packed.iter().map(|&byte| table[usize::from(byte)])).into_flattened();
    out.truncate(length);
    Ok(out)
}

/// Stripe `i` of `n` holds every `n`th byte from the `i`th.
fn unstripe(coder: Coder, mut data: Cursor<'_>, length: usize) -> Decoded<Vec<u8>> {
    let stored: Vec<_> = (0..data.byte()?).map(|_| data.uint7()).collect::<Decoded<_>>()?;
    let mut out = vec![0; length];
    check(!stored.is_empty(), WRONG_LENGTH)?;
    for (first, &bytes) in stored.iter().enumerate() {
        let (stripe, places) = (data.bytes(bytes)?, out.iter_mut().skip(first).step_by(stored.len()));
        check(stripe.first().is_some_and(|flags| flags & STRIPED == 0), "a stripe is malformed")?;
        let stripe = decode(coder, Cursor(stripe), places.len())?;
        check(stripe.len() == places.len(), WRONG_LENGTH)?;
        places.zip(stripe).for_each(|(place, byte)| *place = byte);
    }
    Ok(out)
}
