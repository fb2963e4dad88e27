//! PoPoolation2's sync format: contig, position, reference base, and `A:T:C:G:N:deletions` a pool.

use ngs_core::{dna, text::push_integer};

use crate::site::{ALLELES, DELETED, Site};

/// Appends the line of a site of bases.
pub fn push_line(line: &mut Vec<u8>, contig: &str, site: &Site) {
    line.extend(contig.bytes());
    line.push(b'\t');
    push_integer(line, site.position + 1);
    line.extend([b'\t', dna::letter(site.reference)]);
    let order = [dna::code(b'A'), dna::code(b'T'), dna::code(b'C'), dna::code(b'G'), dna::UNKNOWN, DELETED];
    for counts in site.pools() {
        let mut fragments = [0; ALLELES];
        counts.iter().for_each(|count| fragments[usize::from(count.allele)] += count.fragments);
        for (index, allele) in order.into_iter().enumerate() {
            line.push(if index == 0 { b'\t' } else { b':' });
            push_integer(line, fragments[usize::from(allele)]);
        }
    }
    line.push(b'\n');
}
