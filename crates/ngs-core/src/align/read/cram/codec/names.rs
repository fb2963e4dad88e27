//! Read names, cut into tokens that are each told by how they differ from an earlier name's.

use std::ops::Range;

use super::{
    WRONG_LENGTH,
    layers::{self, Coder},
    within_limit,
};
use crate::align::read::cram::cursor::{Cursor, Decoded, check};

/// The kinds of token. Each place in a name has a stream of kinds, and a stream of values for each kind.
mod kind {
    pub const KINDS: u8 = 0;
    pub const TEXT: u8 = 1;
    pub const LETTER: u8 = 2;
    pub const PADDED: u8 = 3;
    pub const WIDTH: u8 = 4;
    pub const SAME_NAME: u8 = 5;
    pub const NUMBER: u8 = 7;
    pub const STEP: u8 = 8;
    pub const PADDED_STEP: u8 = 9;
    pub const SAME: u8 = 10;
    pub const END: u8 = 12;
}

const MOST_PLACES: usize = 128;
const MALFORMED: &str = "its read names are malformed";

type Streams<T> = [T; kind::END as usize + 1];

/// Where a token's text ends, counted from the start of its name, and its value if it is a number.
#[derive(Clone, Copy, Default)]
struct Token {
    end: u32,
    value: u32,
}

#[derive(Clone, Default)]
struct Name {
    text: Range<usize>,
    /// The first is empty, so that each of the others starts where the one before ends.
    tokens: Range<usize>,
}

#[derive(Default)]
struct Names {
    text: Vec<u8>,
    tokens: Vec<Token>,
    names: Vec<Name>,
}

/// The names, each ended by a zero byte.
pub(super) fn decode(mut data: Cursor<'_>, length: usize) -> Decoded<Vec<u8>> {
    let (_length, count) = (data.u32()?, data.u32()? as usize);
    check(count <= length, WRONG_LENGTH)?;
    let coder = if data.byte()? == 0 { Coder::Rans } else { Coder::Range };
    let streams = read_streams(data, coder, count)?;
    let mut places =
        Vec::from_iter(streams.iter().map(|place| place.each_ref().map(|stream| Cursor(stream))));
    let mut names = Names { text: Vec::with_capacity(length), ..Names::default() };
    for _ in 0..count {
        names.decode_next(&mut places)?;
        check(names.text.len() <= length, WRONG_LENGTH)?;
        within_limit(size_of_val(names.tokens.as_slice()) + size_of_val(names.names.as_slice()))?;
    }
    Ok(names.text)
}

fn read_streams(mut data: Cursor<'_>, coder: Coder, names: usize) -> Decoded<Vec<Streams<Vec<u8>>>> {
    const NEW_PLACE: u8 = 0x80;
    const COPY: u8 = 0x40;
    let (mut places, mut total) = (Vec::<Streams<Vec<u8>>>::new(), 0);
    while let Ok(head) = data.byte() {
        let kind = head & !(NEW_PLACE | COPY);
        if head & NEW_PLACE != 0 {
            check(places.len() < MOST_PLACES, MALFORMED)?;
            // Without a stream of kinds, the first name has this kind and the others repeat it.
            let mut streams = Streams::<Vec<u8>>::default();
            if kind != kind::KINDS {
                total = within_limit(total + names)?;
                streams[0] = vec![kind];
                streams[0].resize(names, kind::SAME);
            }
            places.push(streams);
        }
        let stream = if head & COPY != 0 {
            let [place, kind] = data.array()?.map(usize::from);
            places.get(place).and_then(|streams| streams.get(kind)).ok_or(MALFORMED)?.clone()
        } else {
            let stored = data.uint7()?;
            layers::decode(coder, Cursor(data.bytes(stored)?), 0)?
        };
        total = within_limit(total + stream.len())?;
        *places.last_mut().and_then(|streams| streams.get_mut(usize::from(kind))).ok_or(MALFORMED)? = stream;
    }
    Ok(places)
}

impl Names {
    fn decode_next(&mut self, places: &mut [Streams<Cursor<'_>>]) -> Decoded<()> {
        let (head, places) = places.split_first_mut().ok_or(MALFORMED)?;
        let relation = head[usize::from(kind::KINDS)].byte()?;
        let distance = head.get_mut(usize::from(relation)).ok_or(MALFORMED)?.u32()? as usize;
        let earlier = self.names.len().checked_sub(distance).ok_or(MALFORMED)?;
        let earlier = self.names.get(earlier).cloned().unwrap_or_default();
        let start = self.text.len();
        let tokens = if relation == kind::SAME_NAME {
            self.text.extend_from_within(earlier.text);
            earlier.tokens
        } else {
            self.decode_tokens(places, &earlier)?
        };
        self.names.push(Name { text: start..self.text.len(), tokens });
        self.text.push(0);
        Ok(())
    }

    fn decode_tokens(&mut self, places: &mut [Streams<Cursor<'_>>], earlier: &Name) -> Decoded<Range<usize>> {
        let (start, first_token) = (self.text.len(), self.tokens.len());
        self.tokens.push(Token::default());
        // Most tokens are the same as before, so their text is copied a run at a time.
        let mut same = 0..0;
        for (streams, index) in places.iter_mut().zip(earlier.tokens.start..) {
            let kind = streams[usize::from(kind::KINDS)].byte()?;
            let before = (index + 1 < earlier.tokens.end).then(|| {
                let (from, token) = (self.tokens[index].end, self.tokens[index + 1]);
                (earlier.text.start + from as usize..earlier.text.start + token.end as usize, token.value)
            });
            let before = before.ok_or(MALFORMED);
            let value = if kind == kind::SAME {
                let (text, value) = before?;
                same = if same.is_empty() { text } else { same.start..text.end };
                value
            } else {
                if !same.is_empty() {
                    self.text.extend_from_within(std::mem::take(&mut same));
                }
                if kind == kind::END {
                    return Ok(first_token..self.tokens.len());
                }
                self.push_token(kind, streams, before.map(|(text, value)| (text.len(), value)))?
            };
            self.tokens.push(Token { end: (self.text.len() + same.len() - start) as u32, value });
        }
        Err(MALFORMED)
    }

    /// Appends a token's text and returns its value. `before` is the width and value of the earlier one.
    #[inline]
    fn push_token(
        &mut self,
        kind: u8,
        streams: &mut Streams<Cursor<'_>>,
        before: Decoded<(usize, u32)>,
    ) -> Decoded<u32> {
        let values = streams.get_mut(usize::from(kind)).ok_or(MALFORMED)?;
        let (value, width) = match kind {
            kind::NUMBER => (values.u32()?, 0),
            kind::PADDED => (values.u32()?, streams[usize::from(kind::WIDTH)].byte()?.into()),
            kind::STEP => (before?.1.wrapping_add(values.byte()?.into()), 0),
            kind::PADDED_STEP => (before?.1.wrapping_add(values.byte()?.into()), before?.0),
            kind::TEXT => return values.until(0).map(|text| self.text.extend_from_slice(text)).map(|()| 0),
            kind::LETTER => return values.byte().map(|letter| self.text.push(letter)).map(|()| 0),
            _ => return Ok(0),
        };
        let mut buffer = itoa::Buffer::new();
        let digits = buffer.format(value).as_bytes();
        self.text.extend(std::iter::repeat_n(b'0', width.saturating_sub(digits.len())));
        self.text.extend_from_slice(digits);
        Ok(value)
    }
}
