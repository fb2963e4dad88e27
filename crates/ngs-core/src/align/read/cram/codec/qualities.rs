//! FQZComp: qualities, range-coded in a context made of the ones before and the place in the read.

use super::{
    WRONG_LENGTH,
    range::{Models, RangeDecoder},
};
use crate::align::read::cram::cursor::{Cursor, Decoded, check};

const VERSION: u8 = 5;
const CONTEXTS: usize = 1 << 16;
const MALFORMED: &str = "its qualities are malformed";

/// Flags of the whole block.
mod block {
    pub const SEVERAL_RECIPES: u8 = 1;
    pub const SELECTOR_TABLE: u8 = 2;
    pub const REVERSED_READS: u8 = 4;
}

/// Flags of a recipe.
mod recipe {
    pub const DUPLICATES: u8 = 2;
    pub const FIXED_LENGTH: u8 = 4;
    pub const SELECTOR: u8 = 8;
    pub const PALETTE: u8 = 16;
    pub const PLACE_TABLE: u8 = 32;
    pub const CHANGE_TABLE: u8 = 64;
    pub const HISTORY_TABLE: u8 = 128;
}

/// How a context is made: a sum of fields, each looked up in a table and shifted into its place.
struct Recipe {
    flags: u8,
    first_context: usize,
    highest_symbol: u8,
    /// The quality of each symbol.
    palette: Vec<u8>,
    history: Vec<usize>,
    history_bits: u8,
    history_step: u8,
    history_shift: u8,
    selector_shift: u8,
    /// By the qualities still to come.
    places: Vec<usize>,
    /// By how often the quality has changed.
    changes: Vec<usize>,
}

impl Recipe {
    fn read(data: &mut Cursor<'_>) -> Decoded<Self> {
        let first_context = u16::from_le_bytes(data.array()?).into();
        let [flags, highest_symbol] = data.array()?;
        let [[history_bits, history_step], [history_shift, selector_shift], [place_shift, change_shift]] =
            data.array()?.map(|byte| [byte >> 4, byte & 15]);
        let mut palette = Vec::from_iter(0..=u8::MAX);
        if flags & recipe::PALETTE != 0 {
            palette[..highest_symbol.into()].copy_from_slice(data.bytes(highest_symbol.into())?);
        }
        let has_history_table = flags & recipe::HISTORY_TABLE != 0 && history_bits > 0;
        let history = if has_history_table { read_table(data, 256)? } else { Vec::from_iter(0..256) };
        let mut shifted = |flag: u8, length: usize, shift: u8| -> Decoded<Vec<usize>> {
            let table = if flags & flag != 0 { read_table(data, length)? } else { vec![0; length] };
            Ok(table.into_iter().map(|value| value << shift).collect())
        };
        Ok(Self {
            flags,
            first_context,
            highest_symbol,
            palette,
            history,
            history_bits,
            history_step,
            history_shift,
            selector_shift,
            places: shifted(recipe::PLACE_TABLE, 1024, place_shift)?,
            changes: shifted(recipe::CHANGE_TABLE, 256, change_shift)?,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    fn decode_read(
        &self,
        decoder: &mut RangeDecoder<'_>,
        models: &mut Models,
        selector: u8,
        read: &mut [u8],
    ) -> Decoded<()> {
        let selected =
            if self.has(recipe::SELECTOR) { usize::from(selector) << self.selector_shift } else { 0 };
        let (mut context, mut history, mut changes, mut previous) = (self.first_context, 0, 0, 0);
        let places_left = (1..=read.len()).rev();
        for (quality, left) in read.iter_mut().zip(places_left) {
            let symbol = usize::from(decoder.symbol(models, context)?);
            *quality = self.palette[symbol];
            history = ((history << self.history_step) + self.history[symbol]) % (1 << self.history_bits);
            let position = self.places[left.min(1023)] + self.changes[changes.min(255)];
            context = ((history << self.history_shift) + position + selected) % CONTEXTS;
            (changes, previous) = (changes + usize::from(symbol != previous), symbol);
        }
        Ok(())
    }
}

/// A table that rises from 0, stored as how often each value stands in it. Such a count goes on after
/// a part of 255, and a part that comes twice is followed by how many more times it comes.
fn read_table(data: &mut Cursor<'_>, length: usize) -> Decoded<Vec<usize>> {
    let (mut table, mut value, mut last) = (Vec::new(), 0, None);
    while table.len() < length {
        let part = data.byte()?;
        let more = if last.replace(part) == Some(part) { data.byte()? } else { 0 };
        for _ in 0..=more {
            table.resize(table.len() + usize::from(part), value);
            value += usize::from(part != u8::MAX);
        }
    }
    Ok(table)
}

pub(super) fn decode(mut data: Cursor<'_>, length: usize) -> Decoded<Vec<u8>> {
    check(data.uint7()? == length, WRONG_LENGTH)?;
    check(data.byte()? == VERSION, MALFORMED)?;
    let flags = data.byte()?;
    let count = if flags & block::SEVERAL_RECIPES != 0 { data.byte()? } else { 1 };
    let (highest_selector, recipe_of) = match flags & block::SELECTOR_TABLE {
        0 => (if count > 1 { count } else { 0 }, Vec::from_iter(0..256)),
        _ => (data.byte()?, read_table(&mut data, 256)?),
    };
    let recipes: Vec<_> = (0..count).map(|_| Recipe::read(&mut data)).collect::<Decoded<_>>()?;
    let highest_symbol = recipes.iter().map(|recipe| recipe.highest_symbol).max().ok_or(MALFORMED)?;

    let mut qualities = Models::new(CONTEXTS, usize::from(highest_symbol) + 1);
    let mut selectors = Models::new(1, usize::from(highest_selector) + 1);
    let [mut lengths, mut reversals, mut duplicates] =
        [(4, 256), (1, 2), (1, 2)].map(|(a, b)| Models::new(a, b));
    let (mut decoder, mut out) = (RangeDecoder::new(data)?, vec![0; length]);
    let (mut end, mut read_length, mut was_reversed) = (0, 0, false);
    while end < length {
        let selector = if highest_selector > 0 { decoder.symbol(&mut selectors, 0)? } else { 0 };
        let recipe = recipes.get(recipe_of[usize::from(selector)]).ok_or(MALFORMED)?;
        if end == 0 || !recipe.has(recipe::FIXED_LENGTH) {
            let byte = |place| Ok(usize::from(decoder.symbol(&mut lengths, place)?) << (8 * place));
            read_length = (0..4).map(byte).sum::<Decoded<_>>()?;
        }
        check((1..=length - end).contains(&read_length), WRONG_LENGTH)?;
        let is_reversed = flags & block::REVERSED_READS != 0 && decoder.symbol(&mut reversals, 0)? == 1;
        let is_duplicate = recipe.has(recipe::DUPLICATES) && decoder.symbol(&mut duplicates, 0)? == 1;
        let (before, read) = out[..end + read_length].split_at_mut(end);
        if is_duplicate {
            read.copy_from_slice(&before[end.checked_sub(read_length).ok_or(MALFORMED)?..]);
        } else {
            recipe.decode_read(&mut decoder, &mut qualities, selector, read)?;
        }
        if is_reversed != (is_duplicate && was_reversed) {
            read.reverse();
        }
        (end, was_reversed) = (end + read_length, is_reversed);
    }
    Ok(out)
}
