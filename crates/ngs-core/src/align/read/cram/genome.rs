//! The bases that a slice was compressed against, and whether ours are the same.

use std::{
    ops::Range,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, ensure};
use md5::{Digest, Md5};

use crate::{align::Header, reference::Reference};

/// The MD5 of bases in upper case.
pub(super) type Checksum = [u8; 16];

const MISMATCH: &str = "it was compressed against other bases than the reference has";

/// A reference that all readers share, with the checksums of those contigs that any has needed.
pub struct SharedReference {
    reference: Arc<Reference>,
    checksums: Vec<OnceLock<Checksum>>,
}

impl SharedReference {
    pub fn new(reference: Arc<Reference>) -> Self {
        Self { checksums: vec![OnceLock::new(); reference.contigs().len()], reference }
    }

    fn checksum(&self, contig: usize, range: Range<usize>) -> Checksum {
        const CHUNK: usize = 1 << 16;
        let end = range.end.min(self.reference.contigs()[contig].length);
        let (mut digest, mut letters) = (Md5::new(), Vec::new());
        for start in (range.start..end).step_by(CHUNK) {
            self.reference.fetch_letters(contig, start..end.min(start + CHUNK), &mut letters);
            letters.make_ascii_uppercase();
            digest.update(&letters);
        }
        digest.finalize().into()
    }
}

/// A file's contigs, found in the reference.
pub(super) struct Genome {
    pub header: Arc<Header>,
    shared: Option<Arc<SharedReference>>,
    places: Vec<Option<usize>>,
    /// Each contig's `M5`.
    stated: Vec<Option<Checksum>>,
}

impl Genome {
    pub fn new(header: Arc<Header>, shared: Option<Arc<SharedReference>>) -> Result<Self> {
        let places = shared.as_ref().map(|shared| shared.reference.locate("header", header.contigs()));
        let mut stated = vec![None; header.contigs().len()];
        for line in header.lines("@SQ") {
            if let Some(contig) = line.get("SN").and_then(|name| header.find_contig(name.as_bytes())) {
                let checksum = line.get("M5").and_then(|digits| u128::from_str_radix(digits, 16).ok());
                stated[contig] = checksum.map(u128::to_be_bytes);
            }
        }
        Ok(Self { places: places.transpose()?.unwrap_or_default(), header, shared, stated })
    }

    fn locate(&self, contig: usize) -> Result<(&SharedReference, usize)> {
        let shared = self.shared.as_deref().context("CRAM needs its reference: give -r ref.fa")?;
        let missing = || shared.reference.missing("CRAM", &self.header.contigs()[contig].name);
        Ok((shared, self.places[contig].ok_or_else(missing)?))
    }

    /// Checks the stretch that a slice covers.
    pub fn verify(&self, contig: usize, range: Range<usize>, checksum: Checksum) -> Result<()> {
        let (shared, place) = self.locate(contig)?;
        ensure!(shared.checksum(place, range) == checksum, MISMATCH);
        Ok(())
    }

    /// Checks a whole contig against the header, for slices that have no checksum of their own.
    fn verify_whole(&self, contig: usize) -> Result<()> {
        let (shared, place) = self.locate(contig)?;
        let ours = || shared.checksums[place].get_or_init(|| shared.checksum(place, 0..usize::MAX));
        ensure!(self.stated[contig].is_none_or(|stated| stated == *ours()), MISMATCH);
        Ok(())
    }
}

/// Where a slice's reference bases come from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    /// The records spell out every base.
    Nowhere,
    /// A block of the slice, which starts at this position.
    Embedded(&'a [u8], usize),
    /// The reference, and whether the slice's own checksum has vouched for it.
    File { is_verified: bool },
}

/// The reference near the record being decoded.
pub(super) struct Window<'a> {
    genome: &'a Genome,
    origin: Origin<'a>,
    /// The least to fetch at a time.
    stride: usize,
    contig: Option<usize>,
    /// The reference and the contig's index there, unless the origin is another.
    source: Option<(&'a Reference, usize)>,
    start: usize,
    letters: Vec<u8>,
}

impl<'a> Window<'a> {
    pub fn new(genome: &'a Genome, origin: Origin<'a>, is_sorted: bool) -> Self {
        let stride = if is_sorted { 1 << 12 } else { 1 << 8 };
        Self { genome, origin, stride, contig: None, source: None, start: 0, letters: Vec::new() }
    }

    /// Moves to a contig of the header.
    #[inline]
    pub fn enter(&mut self, contig: usize) -> Result<()> {
        if self.contig.replace(contig) != Some(contig) {
            self.letters.clear();
            if let Origin::File { is_verified } = self.origin {
                let (shared, place) = self.genome.locate(contig)?;
                self.source = Some((&shared.reference, place));
                if !is_verified {
                    self.genome.verify_whole(contig)?;
                }
            }
        }
        Ok(())
    }

    /// The length of the contig; none if its bases are not known.
    pub fn contig_length(&self) -> Option<usize> {
        let contig = self.contig.filter(|_| !matches!(self.origin, Origin::Nowhere))?;
        Some(self.genome.header.contigs()[contig].length)
    }

    /// In upper case, with `N` past the contig's end, and `=` if they are not known.
    #[inline]
    pub fn get(&mut self, start: usize, length: usize) -> &[u8] {
        if start < self.start || start + length > self.start + self.letters.len() {
            self.fetch(start, length.max(self.stride));
        }
        &self.letters[start - self.start..][..length]
    }

    fn fetch(&mut self, start: usize, length: usize) {
        self.start = start;
        self.letters.clear();
        if let Some((reference, contig)) = self.source {
            reference.fetch_letters(contig, start..start + length, &mut self.letters);
        } else if let Origin::Embedded(letters, first) = self.origin {
            let rest = start.checked_sub(first).and_then(|skipped| letters.get(skipped..));
            // They go into MD tags, which a zero byte would end.
            let letter = |&byte: &u8| if byte.is_ascii_graphic() { byte } else { b'N' };
            self.letters.extend(rest.unwrap_or_default().iter().take(length).map(letter));
        }
        self.letters.make_ascii_uppercase();
        self.letters.resize(length, if matches!(self.origin, Origin::Nowhere) { b'=' } else { b'N' });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_embedded_reference_gives_only_letters() {
        let genome = Genome::new(Arc::default(), None).unwrap();
        let mut window = Window::new(&genome, Origin::Embedded(b"ac\0gT", 10), true);
        assert_eq!(window.get(11, 6), b"CNGTNN");
    }
}
