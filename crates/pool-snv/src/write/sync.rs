//! PoPoolation2's sync format: contig, position, reference base, and `A:T:C:G:N:deletions` a pool.

use ngs_core::{dna, text::push_integer};

use crate::{pileup::BaseCounts, site::DELETED};

/// Appends the line of a position, whose reference base has the code `reference`.
pub fn push_line(line: &mut Vec<u8>, contig: &str, position: usize, reference: u8, pools: &[BaseCounts]) {
    line.extend(contig.bytes());
    line.push(b'\t');
    push_integer(line, position + 1);
    line.extend([b'\t', dna::letter(reference)]);
    let order = [dna::code(b'A'), dna::code(b'T'), dna::code(b'C'), dna::code(b'G'), dna::UNKNOWN, DELETED];
    for counts in pools {
        for (index, allele) in order.into_iter().enumerate() {
            line.push(if index == 0 { b'\t' } else { b':' });
            match counts[usize::from(allele)] {
                digit @ 0..10 => line.push(b'0' + digit as u8),
                count => push_integer(line, count),
            }
        }
    }
    line.push(b'\n');
}
