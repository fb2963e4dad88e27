//! Records stored end to end.

use anyhow::Result;

use super::{NewRecord, Record, RecordMut};
use crate::pipeline::Weigh;

/// A run of well-formed BAM records in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Batch {
    pub(super) bytes: Vec<u8>,
    pub(super) count: usize,
}

impl Batch {
    /// An empty batch with room for `bytes`.
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes), count: 0 }
    }

    /// The number of records.
    pub fn len(&self) -> usize {
        self.count
    }

    /// Whether it has no records.
    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// Removes the records and keeps the allocation.
    pub fn clear(&mut self) {
        self.bytes.clear();
        self.count = 0;
    }

    /// The records as they stand in a BAM file. Its length is the offset of the next record pushed.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The record that starts `offset` bytes in, which must be where one starts; none at the end.
    #[inline]
    pub fn at(&self, offset: usize) -> Option<Record<'_>> {
        let rest = &self.bytes[offset..];
        Some(Record(&rest[..record_bytes(rest)?]))
    }

    /// The records in order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Record<'_>> + Clone {
        let mut rest = self.bytes.as_slice();
        std::iter::from_fn(move || rest.split_off(..record_bytes(rest)?).map(Record))
    }

    /// Appends a copy of `record`, which can then be changed.
    #[inline]
    pub fn push(&mut self, record: Record<'_>) -> RecordMut<'_> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(record.as_bytes());
        self.count += 1;
        RecordMut { bytes: &mut self.bytes, start }
    }

    /// Appends a record made from its fields; add tags through the result.
    pub fn push_new(&mut self, fields: &NewRecord<'_>) -> Result<RecordMut<'_>> {
        let record = fields.encode(&mut self.bytes)?;
        self.count += 1;
        Ok(record)
    }

    /// Appends all of `other`.
    pub fn append(&mut self, other: &Self) {
        self.bytes.extend_from_slice(&other.bytes);
        self.count += other.count;
    }
}

impl Weigh for Batch {
    fn bytes(&self) -> usize {
        self.bytes.len()
    }
}

/// The length of the record at the start of `bytes`, with its leading size.
#[inline]
pub(super) fn record_bytes(bytes: &[u8]) -> Option<usize> {
    Some(4 + u32::from_le_bytes(*bytes.first_chunk()?) as usize)
}
