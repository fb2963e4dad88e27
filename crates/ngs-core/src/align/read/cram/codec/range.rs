//! The adaptive range coder of CRAM 3.1's smaller profiles.

use super::WRONG_LENGTH;
use crate::align::read::cram::cursor::{Cursor, Decoded, check};

/// What a symbol's frequency gains each time it is seen.
const STEP: u16 = 16;
const HIGHEST_TOTAL: u16 = u16::MAX - STEP;

pub(super) struct RangeDecoder<'a> {
    data: Cursor<'a>,
    range: u32,
    code: u32,
}

/// Frequencies that follow the data, for each of many contexts.
pub(super) struct Models {
    symbols: usize,
    /// For each context its total, which is 0 until first used, and then pairs of frequency and symbol
    /// with the commonest roughly first.
    cells: Vec<[u16; 2]>,
}

impl Models {
    pub fn new(contexts: usize, symbols: usize) -> Self {
        Self { symbols, cells: vec![[0; 2]; contexts * (symbols + 1)] }
    }
}

impl<'a> RangeDecoder<'a> {
    pub fn new(mut data: Cursor<'a>) -> Decoded<Self> {
        let [_, code @ ..] = data.array::<5>()?;
        Ok(Self { data, range: u32::MAX, code: u32::from_be_bytes(code) })
    }

    /// The next symbol, by the model of `context`, which learns from it.
    #[inline]
    pub fn symbol(&mut self, models: &mut Models, context: usize) -> Decoded<u8> {
        let row = &mut models.cells[context * (models.symbols + 1)..][..=models.symbols];
        let ([total, _], entries) = row.split_first_mut().expect("a row starts with its total");
        if *total == 0 {
            entries.iter_mut().zip(0..).for_each(|(entry, symbol)| *entry = [1, symbol]);
            *total = entries.len() as u16;
        }

        self.range /= u32::from(*total);
        let (target, mut below) = (self.code / self.range, 0);
        let found = entries.iter().position(|&[frequency, _]| {
            below += u32::from(frequency);
            below > target
        });
        let index = found.ok_or("a range-coded block is malformed")?;
        let [frequency, symbol] = entries[index];
        self.code -= (below - u32::from(frequency)) * self.range;
        self.range *= u32::from(frequency);
        while self.range < 1 << 24 {
            self.range <<= 8;
            self.code = self.code << 8 | u32::from(self.data.byte()?);
        }

        entries[index][0] += STEP;
        *total += STEP;
        if *total > HIGHEST_TOTAL {
            entries.iter_mut().for_each(|[frequency, _]| *frequency -= *frequency / 2);
            *total = entries.iter().map(|[frequency, _]| frequency).sum();
        }
        if index > 0 && entries[index][0] > entries[index - 1][0] {
            entries.swap(index, index - 1);
        }
        Ok(symbol as u8)
    }

    /// How often `symbol` is repeated, in parts of up to three.
    fn run(&mut self, runs: &mut Models, symbol: u8, most: usize) -> Decoded<usize> {
        let (mut run, mut context) = (0, usize::from(symbol));
        loop {
            let part = usize::from(self.symbol(runs, context)?);
            (run, context) = (run + part, if context < 256 { 256 } else { 257 });
            check(run <= most, WRONG_LENGTH)?;
            if part < 3 {
                return Ok(run);
            }
        }
    }
}

pub(super) fn decode(
    mut data: Cursor<'_>,
    length: usize,
    is_order_1: bool,
    has_runs: bool,
) -> Decoded<Vec<u8>> {
    // 0 stands for 256.
    let symbols = usize::from(data.byte()?.wrapping_sub(1)) + 1;
    let mut literals = Models::new(if is_order_1 { symbols } else { 1 }, symbols);
    let (mut decoder, mut runs) = (RangeDecoder::new(data)?, Models::new(258, 4));
    let (mut out, mut symbol) = (Vec::with_capacity(length), 0);
    while out.len() < length {
        symbol = decoder.symbol(&mut literals, if is_order_1 { symbol.into() } else { 0 })?;
        out.push(symbol);
        if has_runs {
            out.resize(out.len() + decoder.run(&mut runs, symbol, length - out.len())?, symbol);
        }
    }
    Ok(out)
}
