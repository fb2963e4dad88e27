//! Standard Flowgram Format: a big-endian header, reads padded to eight bytes, and an index anywhere.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};
use ngs_core::{
    dna,
    io::{Input, cut_off},
};

use crate::flow::{Plate, Recipe, Well};

pub const MAGIC: &[u8] = b".sff";
const FIXED_HEADER: usize = 31;
const FIXED_READ_HEADER: usize = 16;
const MOST_BASES: usize = 1 << 20;

/// An iterator over the plates of one file, which may be a pipe.
pub struct Reader {
    input: Input,
    position: u64,
    index: (u64, u64),
    recipe: Recipe,
    reads: usize,
    done: usize,
}

impl Reader {
    pub fn new(input: Input) -> Result<Self> {
        let recipe = Recipe { order: Vec::new(), key: Vec::new() };
        let mut reader = Self { input, position: 0, index: (0, 0), recipe, reads: 0, done: 0 };
        reader.read_header().with_context(|| reader.input.name().to_owned())?;
        Ok(reader)
    }

    fn read_header(&mut self) -> Result<()> {
        let fixed = self.take(FIXED_HEADER)?;
        let field = |at: usize, bytes: usize| number(&fixed[at..at + bytes]);
        ensure!(field(4, 4) == 1 && field(30, 1) == 1, "is an SFF file of an unknown version");
        (self.index, self.reads) = ((field(8, 8) as u64, field(16, 4) as u64), field(20, 4));
        let (length, key, flows) = (field(24, 2), field(26, 2), field(28, 2));
        ensure!(flows > 0 && length >= FIXED_HEADER + flows + key, "the header's lengths disagree");
        let codes: Vec<u8> = self.take(length - FIXED_HEADER)?.into_iter().map(dna::code).collect();
        ensure!(!codes[..flows + key].contains(&dna::UNKNOWN), "the flow order or key is not all bases");
        self.recipe = Recipe { order: codes[..flows].to_vec(), key: codes[flows..flows + key].to_vec() };
        Ok(())
    }

    fn take(&mut self, count: usize) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(count);
        self.position += self.input.by_ref().take(count as u64).read_to_end(&mut bytes)? as u64;
        ensure!(bytes.len() == count, cut_off(format_args!("at byte {}", self.position)));
        Ok(bytes)
    }

    /// Passes padding, which files may lack at their end, and the index if it comes next.
    fn skip_to_next_read(&mut self) -> Result<()> {
        self.skip_to(self.position.next_multiple_of(8))?;
        let (start, length) = self.index;
        if self.position == start && length > 0 {
            self.skip_to((start + length).next_multiple_of(8))?;
        }
        Ok(())
    }

    fn skip_to(&mut self, position: u64) -> Result<()> {
        let mut skipped = self.input.by_ref().take(position - self.position);
        self.position += std::io::copy(&mut skipped, &mut std::io::sink())?;
        Ok(())
    }

    fn read_well(&mut self) -> Result<Well> {
        self.skip_to_next_read()?;
        let fixed = self.take(FIXED_READ_HEADER)?;
        let field = |at: usize, bytes: usize| number(&fixed[at..at + bytes]);
        let (length, name_length, bases) = (field(0, 2), field(2, 2), field(4, 4));
        ensure!(length >= FIXED_READ_HEADER + name_length, "its header's lengths disagree");
        ensure!(bases <= MOST_BASES, "{bases} bases are over the limit of {MOST_BASES}");
        let name = self.take(length - FIXED_READ_HEADER)?;
        let name = String::from_utf8_lossy(&name[..name_length]).into_owned();
        let order_length = self.recipe.order.len();
        let body = self.take(2 * order_length + 3 * bases)?;
        let (values, calls) = body.split_at(2 * order_length);
        let flows = self.flows_of_bases(&calls[..bases], &calls[bases..2 * bases])?;
        let used = flows.last().map_or(0, |last| last + 1);
        let values = values.as_chunks().0[..used].iter().map(|&pair| u16::from_be_bytes(pair)).collect();

        // Clips count bases from 1, and 0 is unset.
        let first = field(8, 2).max(field(12, 2)).saturating_sub(1).max(self.recipe.key.len());
        let end = [field(10, 2), field(14, 2)].into_iter().filter(|&clip| clip > 0).fold(bases, usize::min);
        if first >= end {
            return Ok(Well { name, insert: 0..0, shared: 0, values });
        }
        let shared = flows[..first].iter().rev().take_while(|&&flow| flow == flows[first]).count();
        Ok(Well { name, insert: flows[first]..flows[end - 1] + 1, shared: shared.min(255) as u8, values })
    }

    /// Some files state one flow order and follow another, which would make every call wrong.
    fn flows_of_bases(&self, steps: &[u8], letters: &[u8]) -> Result<Vec<usize>> {
        let mut count = 0;
        let flow_of = |(place, (&step, &letter)): (usize, (&u8, &u8))| {
            count += usize::from(step);
            let flowed = self.recipe.order.get(count.wrapping_sub(1));
            let &flowed = flowed.with_context(|| format!("base {} lies outside the flows", place + 1))?;
            ensure!(
                [flowed, dna::UNKNOWN].contains(&dna::code(letter)),
                "the flow order contradicts the stored bases: base {} is {}, in a flow of {}",
                place + 1,
                char::from(letter),
                char::from(dna::letter(flowed))
            );
            Ok(count - 1)
        };
        steps.iter().zip(letters).enumerate().map(flow_of).collect()
    }

    fn read_plate(&mut self) -> Result<Option<Plate>> {
        let mut wells = Vec::new();
        while self.done < self.reads && wells.len() < self.recipe.wells_per_plate() {
            self.done += 1;
            wells.push(self.read_well().with_context(|| format!("read {} of {}", self.done, self.reads))?);
        }
        if wells.is_empty() {
            self.skip_to_next_read()?;
            let (start, length) = self.index;
            ensure!(length == 0 || self.position >= start.saturating_add(length), cut_off("in the index"));
            let is_over = self.input.fill_buf()?.is_empty();
            ensure!(is_over, "goes on after its {} reads; give SFF files one by one, not joined", self.reads);
            return Ok(None);
        }
        Ok(Some(Plate { recipe: self.recipe.clone(), wells }))
    }
}

impl Iterator for Reader {
    type Item = Result<Plate>;

    fn next(&mut self) -> Option<Result<Plate>> {
        self.read_plate().with_context(|| self.input.name().to_owned()).transpose()
    }
}

fn number(bytes: &[u8]) -> usize {
    bytes.iter().fold(0, |number, &byte| number << 8 | usize::from(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two reads of TCAGGA, with an index of five bytes after `before_index` of them.
    fn file(order: &[u8; 10], before_index: usize) -> Vec<u8> {
        let pad = |mut bytes: Vec<u8>| {
            bytes.resize(bytes.len().next_multiple_of(8), 0);
            bytes
        };
        let values = [101_u16, 3, 98, 9, 0, 104, 2, 190, 5, 99].map(u16::to_be_bytes).concat();
        let head = [0, 24, 0, 2, 0, 0, 0, 6, 0, 5, 0, 6, 0, 0, 0, 0, b'r', b'1', 0, 0, 0, 0, 0, 0];
        let read = pad([&head[..], &values, &[1, 2, 3, 2, 0, 2], b"TCAGGA", &[30; 6]].concat());
        let offset = (48 + before_index * read.len()) as u64;
        let counts = [0, 0, 0, 5, 0, 0, 0, 2, 0, 48, 0, 4, 0, 10, 1];
        let header = pad([MAGIC, &[0, 0, 0, 1], &offset.to_be_bytes(), &counts, order, b"TCAG"].concat());
        [header, read.repeat(before_index), pad(b".srt1".to_vec()), read.repeat(2 - before_index)].concat()
    }

    fn wells(bytes: &[u8]) -> Result<Vec<Well>> {
        let plates = Reader::new(Input::from_reader("in.sff", std::io::Cursor::new(bytes.to_vec())))?;
        Ok(plates.collect::<Result<Vec<_>>>()?.into_iter().flat_map(|plate| plate.wells).collect())
    }

    #[test]
    fn the_index_may_lie_anywhere_and_only_the_last_padding_may_be_missing() {
        let values = vec![101, 3, 98, 9, 0, 104, 2, 190, 5, 99];
        let expected = vec![Well { name: "r1".into(), insert: 7..10, shared: 1, values }; 2];
        for (before_index, padding) in [(0, 2), (1, 2), (2, 3)] {
            let whole = file(b"TACGTACGTA", before_index);
            assert_eq!(wells(&whole).unwrap(), expected);
            assert_eq!(wells(&whole[..whole.len() - padding]).unwrap(), expected);
            assert!((0..whole.len() - padding).all(|cut| wells(&whole[..cut]).is_err()));
        }
    }

    #[test]
    fn a_flow_order_that_the_bases_do_not_follow_is_refused() {
        let error = format!("{:#}", wells(&file(b"TACGTACGTC", 2)).unwrap_err());
        assert!(error.contains("read 1 of 2: the flow order contradicts"), "{error}");
    }
}
