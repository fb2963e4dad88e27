//! Reads of one template that share a slice store only a link, and get their mate fields from each other.

use std::ops::Range;

use crate::align::{Batch, flags, record::offset};

/// A decoded record's place in the batch and in its template.
pub(super) struct Member {
    /// Where it starts in the batch.
    pub offset: usize,
    pub contig: i32,
    pub span: Range<i64>,
    pub flags: u16,
    /// The index of the template's next record, which is always later.
    pub next: Option<usize>,
    /// The index of the template's first record.
    pub first: usize,
}

/// Fills in the mate fields of every linked record. Each `next` must be within `members`.
pub(super) fn link(members: &[Member], batch: &mut Batch) {
    let firsts =
        members.iter().enumerate().filter(|(index, first)| first.first == *index && first.next.is_some());
    for (_, first) in firsts {
        let template = || std::iter::successors(Some(first), |member| member.next.map(|next| &members[next]));
        let start = template().fold(i64::MAX, |start, member| start.min(member.span.start));
        let end = template().fold(start, |end, member| end.max(member.span.end));
        let is_on_one_contig = template().all(|member| member.contig == first.contig);
        let is_tie = template().filter(|member| member.span.start == start).count() > 1;
        for member in template() {
            let mate = member.next.map_or(first, |next| &members[next]);
            let is_leftmost = member.span.start == start && (!is_tie || member.flags & flags::FIRST != 0);
            let length = match is_on_one_contig && (member.flags | mate.flags) & flags::UNMAPPED == 0 {
                false => 0,
                true if is_leftmost => end - start,
                true => start - end,
            };
            let copied = |theirs: u16, ours: u16| if mate.flags & theirs != 0 { ours } else { 0 };
            let flags = member.flags
                | flags::PAIRED
                | copied(flags::UNMAPPED, flags::MATE_UNMAPPED)
                | copied(flags::REVERSE, flags::MATE_REVERSE);
            let record = &mut batch.bytes[member.offset..][..offset::NAME];
            record[offset::FLAGS..][..2].copy_from_slice(&flags.to_le_bytes());
            let fields = [mate.contig, mate.span.start as i32, length as i32].map(i32::to_le_bytes);
            record[offset::MATE_CONTIG..].copy_from_slice(fields.as_flattened());
        }
    }
}
