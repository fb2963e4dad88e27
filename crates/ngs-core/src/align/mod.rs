//! Alignments: SAM, BAM and CRAM in, BAM or SAM out.
//!
//! Whatever the input, tools see [`Batch`]es of raw BAM records, checked once by the reader. That
//! keeps unknown tags as they were and makes reading a field or changing MAPQ nearly free.

mod batch;
mod cigar;
mod edit;
mod header;
mod merge;
mod read;
mod record;
mod sam_text;
mod tags;
#[cfg(test)]
mod tests;
mod writer;

pub use self::{
    batch::Batch,
    cigar::{Cigar, Op, OpKind},
    edit::{NewRecord, RecordMut},
    header::{Header, HeaderLine, ReadGroup},
    merge::Merge,
    read::{ReadOptions, Reader},
    record::{Record, flags},
    tags::{Tag, TagValue},
    writer::{Format, OutputArgs, Writer},
};
