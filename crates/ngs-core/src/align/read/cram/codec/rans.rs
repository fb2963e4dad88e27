//! Static rANS: four states fed by bytes in CRAM 3.0, and 4 or 32 fed by 16-bit words in 3.1.

use std::hint::select_unpredictable;

use super::{WRONG_LENGTH, within_limit};
use crate::align::read::cram::cursor::{Cursor, Decoded, ENDS_EARLY, check};

/// Frequencies add up to at most 2^12.
const MOST_BITS: u32 = 12;
const SLOTS: usize = 1 << MOST_BITS;
/// A state takes at most two bytes at a time, so one load of eight serves this many.
const STATES_A_LOAD: usize = 4;
const BAD_TABLE: &str = "a table of frequencies is malformed";

type Frequencies = [usize; 256];

/// For each context, which symbol owns each slot. Order 0 has one context, and order 1 has 256.
struct Table<const CONTEXTS: usize> {
    bits: u32,
    owners: Box<[[u8; SLOTS]; CONTEXTS]>,
    /// Each symbol's first slot, and how many it has.
    shares: Box<[[[u16; 2]; 256]; CONTEXTS]>,
}

impl<const CONTEXTS: usize> Table<CONTEXTS> {
    fn new(bits: u32) -> Self {
        Self { bits, owners: bytemuck::zeroed_box(), shares: bytemuck::zeroed_box() }
    }

    fn fill(&mut self, context: u8, frequencies: &Frequencies) -> Decoded<()> {
        let (context, mut start) = (usize::from(context), 0);
        for (symbol, &frequency) in frequencies.iter().enumerate().filter(|entry| *entry.1 > 0) {
            check(start + frequency <= 1 << self.bits, BAD_TABLE)?;
            self.owners[context][start..start + frequency].fill(symbol as u8);
            self.shares[context][symbol] = [start as u16, frequency as u16];
            start += frequency;
        }
        Ok(())
    }

    /// CRAM 3.1 may store frequencies that add up to a lower power of two.
    fn fill_scaled(&mut self, context: u8, frequencies: &Frequencies) -> Decoded<()> {
        let total = frequencies.iter().sum::<usize>().max(1);
        let shift = self.bits.saturating_sub(total.ilog2());
        self.fill(context, &frequencies.map(|frequency| frequency << shift))
    }

    /// Takes a symbol out of `state`.
    #[inline(always)]
    fn pop(&self, context: u8, state: &mut u32) -> u8 {
        let (context, slot) = (usize::from(context) % CONTEXTS, *state & ((1 << self.bits) - 1));
        let symbol = self.owners[context][slot as usize % SLOTS];
        let [start, frequency] = self.shares[context][usize::from(symbol)].map(u32::from);
        *state = frequency.wrapping_mul(*state >> self.bits).wrapping_add(slot).wrapping_sub(start);
        symbol
    }

    /// Order 0 deals the symbols to the `N` states in turn; order 1 gives each state a stretch of them.
    fn decode<const N: usize, const WORDS: bool>(
        &self,
        mut data: Cursor<'_>,
        length: usize,
    ) -> Decoded<Vec<u8>> {
        let mut states = [0; N];
        for state in &mut states {
            *state = data.u32()?;
        }
        let padded = [data.0, &[0; 8]].concat();
        let (mut rest, mut symbols, mut out) = (padded.as_slice(), [0; N], vec![0; length]);
        let rounds = length / N;
        for round in 0..rounds {
            for first in (0..N).step_by(STATES_A_LOAD) {
                let mut supply = Supply::<WORDS>::new(rest)?;
                for lane in first..first + STATES_A_LOAD {
                    let symbol = self.pop(symbols[lane], &mut states[lane]);
                    supply.refill(&mut states[lane]);
                    symbols[lane] = symbol;
                    out[if CONTEXTS == 1 { round * N + lane } else { lane * rounds + round }] = symbol;
                }
                rest = &rest[supply.bytes_used()..];
            }
        }
        for (index, symbol) in out[rounds * N..].iter_mut().enumerate() {
            let (lane, mut supply) = (if CONTEXTS == 1 { index } else { N - 1 }, Supply::<WORDS>::new(rest)?);
            symbols[lane] = self.pop(symbols[lane], &mut states[lane]);
            *symbol = symbols[lane];
            supply.refill(&mut states[lane]);
            rest = &rest[supply.bytes_used()..];
        }
        Ok(out)
    }

    fn decode_words(&self, data: Cursor<'_>, length: usize, is_wide: bool) -> Decoded<Vec<u8>> {
        if is_wide { self.decode::<32, true>(data, length) } else { self.decode::<4, true>(data, length) }
    }
}

/// The next eight bytes of input, which are taken as little-endian words or else one by one.
struct Supply<const WORDS: bool> {
    bits: u64,
    bits_used: u32,
}

impl<const WORDS: bool> Supply<WORDS> {
    #[inline(always)]
    fn new(input: &[u8]) -> Decoded<Self> {
        let next = *input.first_chunk().ok_or(ENDS_EARLY)?;
        Ok(Self {
            bits: if WORDS { u64::from_le_bytes(next) } else { u64::from_be_bytes(next) },
            bits_used: 0,
        })
    }

    /// Tops up a state that has run low. When that happens cannot be predicted, so there is no branch.
    #[inline(always)]
    fn refill(&mut self, state: &mut u32) {
        let is_below = |bits: u32| u32::from(*state < 1 << bits);
        let count = if WORDS { 16 * is_below(15) } else { 8 * (is_below(15) + is_below(23)) };
        if WORDS {
            *state = select_unpredictable(count > 0, *state << 16 | u32::from(self.bits as u16), *state);
            self.bits >>= count;
        } else {
            *state = ((u64::from(*state) << 32 | self.bits >> 32) << count >> 32) as u32;
            self.bits <<= count;
        }
        self.bits_used += count;
    }

    #[inline(always)]
    fn bytes_used(&self) -> usize {
        self.bits_used as usize / 8
    }
}

/// Visits a list of symbols, in which two in a row are followed by the length of their run.
fn for_each_symbol<'a>(
    data: &mut Cursor<'a>,
    mut visit: impl FnMut(u8, &mut Cursor<'a>) -> Decoded<()>,
) -> Decoded<()> {
    let (mut symbol, mut run) = (data.byte()?, 0);
    loop {
        visit(symbol, data)?;
        let following = symbol.checked_add(1);
        if run > 0 {
            (symbol, run) = (following.ok_or(BAD_TABLE)?, run - 1);
            continue;
        }
        symbol = data.byte()?;
        match symbol {
            0 => return Ok(()),
            _ if Some(symbol) == following => run = data.byte()?,
            _ => {}
        }
    }
}

/// A whole block of CRAM 3.0.
pub(super) fn decode_4x8(mut data: Cursor<'_>, length: usize) -> Decoded<Vec<u8>> {
    let (order, _stored) = (data.byte()?, data.u32()?);
    check(data.u32()? as usize == length, WRONG_LENGTH)?;
    let frequencies = |data: &mut Cursor<'_>| -> Decoded<_> {
        let mut frequencies = [0; 256];
        for_each_symbol(data, |symbol, data| {
            data.count().map(|count| frequencies[usize::from(symbol)] = count)
        })?;
        Ok(frequencies)
    };
    if order == 0 {
        let mut table = Table::<1>::new(MOST_BITS);
        table.fill(0, &frequencies(&mut data)?)?;
        return table.decode::<4, false>(data, length);
    }
    let mut table = Table::<256>::new(MOST_BITS);
    for_each_symbol(&mut data, |context, data| table.fill(context, &frequencies(data)?))?;
    table.decode::<4, false>(data, length)
}

fn alphabet(data: &mut Cursor<'_>) -> Decoded<Vec<u8>> {
    let mut is_used = [false; 256];
    for_each_symbol(data, |symbol, _| {
        is_used[usize::from(symbol)] = true;
        Ok(())
    })?;
    Ok((0..=u8::MAX).filter(|&symbol| is_used[usize::from(symbol)]).collect())
}

/// Order 0 of CRAM 3.1; `is_wide` means 32 states.
pub(super) fn decode_order_0(mut data: Cursor<'_>, length: usize, is_wide: bool) -> Decoded<Vec<u8>> {
    let (mut table, mut frequencies) = (Table::<1>::new(MOST_BITS), [0; 256]);
    for symbol in alphabet(&mut data)? {
        frequencies[usize::from(symbol)] = data.uint7()?;
    }
    table.fill_scaled(0, &frequencies)?;
    table.decode_words(data, within_limit(length)?, is_wide)
}

/// Order 1 of CRAM 3.1, whose table may itself be compressed.
pub(super) fn decode_order_1(mut data: Cursor<'_>, length: usize, is_wide: bool) -> Decoded<Vec<u8>> {
    let head = data.byte()?;
    let bits = u32::from(head >> 4);
    check(bits <= MOST_BITS, BAD_TABLE)?;
    let table = if head & 1 == 0 {
        order_1_table(&mut data, bits)?
    } else {
        let (length, stored) = (data.uint7()?, data.uint7()?);
        order_1_table(&mut Cursor(&decode_order_0(Cursor(data.bytes(stored)?), length, false)?), bits)?
    };
    table.decode_words(data, length, is_wide)
}

fn order_1_table(data: &mut Cursor<'_>, bits: u32) -> Decoded<Table<256>> {
    let (mut table, alphabet) = (Table::new(bits), alphabet(data)?);
    for &context in &alphabet {
        let (mut frequencies, mut symbols) = ([0; 256], alphabet.iter());
        while let Some(&symbol) = symbols.next() {
            match data.uint7()? {
                0 => symbols.by_ref().take(data.byte()?.into()).for_each(drop),
                frequency => frequencies[usize::from(symbol)] = frequency,
            }
        }
        table.fill_scaled(context, &frequencies)?;
    }
    Ok(table)
}
