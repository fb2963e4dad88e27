//! Two valid spellings in CRAM 3.1 that noodles 0.119 cannot decode, rewritten to ones that it can.
//!
//! htslib may flag a stream as bit-packed with 256 symbols, which means not packed; and its read
//! names may copy the widths of zero-padded numbers from an earlier field. Only a container that
//! failed to decode comes here. See the CRAM codecs specification, sections 3 to 5.

const RANS_NX16: u8 = 5;
const ARITHMETIC: u8 = 6;
const NAME_TOKENS: u8 = 8;
const SLICE_HEADER: u8 = 2;

const PACKED: u8 = 0x80;
const NO_SIZE: u8 = 0x10;
const STRIPED: u8 = 0x08;

const COPY: u8 = 0x40;
const TOKEN_TYPE: u8 = 0x3f;
const WIDTHS: u8 = 4;
/// Only a name's first field uses this type, and that has no widths, so it can hold them.
const SPARE: u8 = 5;

/// A whole container for `blocks`; none if they are malformed or fail a checksum.
pub(super) fn container(mut blocks: &[u8]) -> Option<Vec<u8>> {
    let (mut body, mut landmarks) = (Vec::new(), Vec::new());
    while !blocks.is_empty() {
        let (whole, start) = (blocks, body.len());
        let &[method, content] = blocks.split_off(..2)? else { return None };
        let (id, size, raw_size) =
            (take_itf8(&mut blocks)?, take_itf8(&mut blocks)?, take_itf8(&mut blocks)?);
        let data = blocks.split_off(..size as usize)?;
        if crc32fast::hash(&whole[..whole.len() - blocks.len()]).to_le_bytes() != blocks.split_off(..4)? {
            return None;
        }
        let data = match method {
            RANS_NX16 | ARITHMETIC if raw_size > 0 => stream(data)?,
            NAME_TOKENS if raw_size > 0 => names(data)?,
            _ => data.to_vec(),
        };
        landmarks.extend((content == SLICE_HEADER).then_some(start as u32));
        body.extend([method, content]);
        body.extend([id, data.len() as u32, raw_size].into_iter().flat_map(itf8));
        body.extend(data);
        body.extend(crc32fast::hash(&body[start..]).to_le_bytes());
    }
    // Slices repeat what they need of the header, so it can claim no contig and no records.
    let mut header = [&(body.len() as u32).to_le_bytes()[..], &itf8(u32::MAX), &[0; 6]].concat();
    header.extend(std::iter::once(landmarks.len() as u32).chain(landmarks).flat_map(itf8));
    Some([&header[..], &crc32fast::hash(&header).to_le_bytes(), &body].concat())
}

fn stream(mut data: &[u8]) -> Option<Vec<u8>> {
    let mut out = vec![*data.split_off_first()?];
    if out[0] & NO_SIZE == 0 {
        out.extend(uint7(take_uint7(&mut data)?));
    }
    if out[0] & STRIPED != 0 {
        let sizes: Vec<_> =
            (0..*data.split_off_first()?).map(|_| take_uint7(&mut data)).collect::<Option<_>>()?;
        let mut stripe = |size: u32| {
            stream(
                data.split_off(..size as usize)
                    .filter(|stripe| stripe.first().is_some_and(|flags| flags & STRIPED == 0))?,
            )
        };
        let stripes: Vec<_> = sizes.into_iter().map(&mut stripe).collect::<Option<_>>()?;
        out.push(stripes.len() as u8);
        out.extend(stripes.iter().flat_map(|stripe| uint7(stripe.len() as u32)));
        out.extend(stripes.concat());
    } else if out[0] & PACKED != 0 && data.first() == Some(&0) {
        out[0] &= !PACKED;
        data = &data[1..];
        take_uint7(&mut data)?;
    }
    out.extend_from_slice(data);
    Some(out)
}

fn names(mut data: &[u8]) -> Option<Vec<u8>> {
    let mut out = data.split_off(..9)?.to_vec();
    while let Some(&head) = data.split_off_first() {
        let start = out.len();
        out.push(head);
        if head & COPY != 0 {
            let &[field, kind] = data.split_off(..2)? else { return None };
            out.extend([field, if kind == WIDTHS { SPARE } else { kind }]);
        } else {
            let size = take_uint7(&mut data)?;
            let stream = stream(data.split_off(..size as usize)?)?;
            out.extend(uint7(stream.len() as u32));
            out.extend(stream);
        }
        if head & TOKEN_TYPE == WIDTHS {
            out.extend_from_within(start..);
            let copy = (start + out.len()) / 2;
            out[copy] = head & COPY | SPARE;
        }
    }
    Some(out)
}

fn take_itf8(bytes: &mut &[u8]) -> Option<u32> {
    let first = *bytes.split_off_first()?;
    let more = first.leading_ones().min(4);
    let head = u64::from(first) & (0x7f >> more.min(3));
    let value =
        bytes.split_off(..more as usize)?.iter().fold(head, |value, &byte| value << 8 | u64::from(byte));
    Some((if more == 4 { value >> 8 << 4 | value & 15 } else { value }) as u32)
}

/// The five-byte form, which fits any value.
fn itf8(value: u32) -> [u8; 5] {
    let [a, b, c, d] = (value >> 4).to_be_bytes();
    [0xf0 | a, b, c, d, value as u8 & 15]
}

fn take_uint7(bytes: &mut &[u8]) -> Option<u32> {
    let length = bytes.iter().position(|byte| byte & 0x80 == 0)? + 1;
    Some(bytes.split_off(..length)?.iter().fold(0, |value, byte| value << 7 | u32::from(byte & 0x7f)))
}

fn uint7(value: u32) -> [u8; 5] {
    [28, 21, 14, 7, 0].map(|shift| (value >> shift) as u8 & 0x7f | if shift > 0 { 0x80 } else { 0 })
}
