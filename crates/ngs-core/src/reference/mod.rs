//! A reference genome, memory-mapped, with no need for an index beside it.

mod layout;

use std::{
    io::{BufWriter, Seek},
    ops::Range,
    path::Path,
};

use anyhow::{Context, Result, bail, ensure};
use memmap2::Mmap;
use rustc_hash::FxHashMap;

use self::layout::Layout;
use crate::{
    dna,
    io::{Input, temporary_file},
    seed,
};

/// A named sequence, in a reference or in a file's header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Contig {
    /// The first word of its FASTA title.
    pub name: String,
    /// Its number of bases.
    pub length: usize,
}

/// The sequences of a FASTA file. Positions count from 0.
pub struct Reference {
    name: String,
    text: Mmap,
    contigs: Vec<Contig>,
    layouts: Vec<Layout>,
    by_name: FxHashMap<String, usize>,
}

impl Reference {
    /// Opens a FASTA file. One that is compressed, a pipe, or has uneven lines is first unpacked to
    /// a temporary file. A `.fai` beside it saves a scan, and is ignored unless it fits the file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::from_input(Input::open_path(path)?)
    }

    /// Reads FASTA from any input.
    pub fn from_input(input: Input) -> Result<Self> {
        let name = input.name().to_owned();
        let index =
            input.path().and_then(|path| std::fs::read_to_string(path.with_added_extension("fai")).ok());
        let mut text = input.decompressed()?.map()?;
        let indexed = index.and_then(|index| layout::from_index(&text, &index));
        let found = indexed.map_or_else(|| layout::scan(&text), |entries| Ok(Some(entries)));
        let entries = match found.with_context(|| name.clone())? {
            Some(entries) => entries,
            None => {
                let mut unpacked = BufWriter::new(temporary_file()?);
                let entries = layout::unpack(&text, &mut unpacked).with_context(|| name.clone())?;
                let mut file = unpacked.into_inner()?;
                file.rewind()?;
                text = Input::from_file(name.clone(), file)?.map()?;
                entries
            }
        };
        let (contigs, layouts): (Vec<Contig>, _) = entries.into_iter().unzip();
        let mut by_name = FxHashMap::default();
        for (index, contig) in contigs.iter().enumerate() {
            let is_new = by_name.insert(contig.name.clone(), index).is_none();
            ensure!(is_new, "{name}: two sequences are named '{}'", contig.name);
        }
        Ok(Self { name, text, contigs, layouts, by_name })
    }

    /// The file's name, for messages.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The contigs, in the file's order.
    pub fn contigs(&self) -> &[Contig] {
        &self.contigs
    }

    /// The index of the contig with this name.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// One base as [`dna::canonical`] spells it; `N` past the contig's end.
    #[inline]
    pub fn base(&self, contig: usize, position: usize) -> u8 {
        if position >= self.contigs[contig].length {
            return b'N';
        }
        dna::canonical(self.text[self.layouts[contig].offset_of(position)])
    }

    /// Replaces `bases` with those of `range`: `ACGTN` only, and `N` past the contig's end.
    pub fn fetch(&self, contig: usize, range: Range<usize>, bases: &mut Vec<u8>) {
        self.fetch_letters(contig, range.clone(), bases);
        bases.iter_mut().for_each(|base| *base = dna::canonical(*base));
        bases.resize(range.len(), b'N');
    }

    /// All the bases of a contig, as [`Self::fetch`] gives them.
    pub fn sequence(&self, contig: usize) -> Vec<u8> {
        let mut bases = Vec::new();
        self.fetch(contig, 0..self.contigs[contig].length, &mut bases);
        bases
    }

    /// Replaces `letters` with the file's own, in its case and with its IUPAC codes.
    pub fn fetch_letters(&self, contig: usize, range: Range<usize>, letters: &mut Vec<u8>) {
        letters.clear();
        let end = range.end.min(self.contigs[contig].length);
        if range.start < end {
            self.layouts[contig].copy(&self.text, range.start..end, letters);
        }
    }

    /// For each contig of the header of the file `source`, its index here.
    ///
    /// A contig that this reference lacks gives `None`, since it may hold no reads: use
    /// [`Self::missing`] if it does. Another length, or no name in common, is an error.
    pub fn locate(&self, source: &str, contigs: &[Contig]) -> Result<Vec<Option<usize>>> {
        let found: Vec<_> = contigs.iter().map(|contig| self.find(&contig.name)).collect();
        for (contig, index) in contigs.iter().zip(&found) {
            if let Some(ours) = index.map(|index| self.contigs[index].length)
                && ours != contig.length
            {
                let Contig { name, length } = contig;
                bail!(
                    "{source}: contig '{name}' has {length} bases, but {ours} in the reference {}",
                    self.name
                );
            }
        }
        match contigs.first() {
            Some(first) if found.iter().all(Option::is_none) => Err(self.missing(source, &first.name)),
            _ => Ok(found),
        }
    }

    /// The error for a contig that the file `source` uses and this reference lacks.
    pub fn missing(&self, source: &str, contig: &str) -> anyhow::Error {
        let (reference, examples) = (&self.name, example_names(self.contigs.iter().map(|c| c.name.as_str())));
        anyhow::anyhow!(
            "{source}: contig '{contig}' is not in the reference {reference}, which has {examples}"
        )
    }

    /// Identifies the genome by its names, lengths and bases sampled along each contig. It does not
    /// depend on the order of contigs, letter case, line width or compression.
    pub fn fingerprint(&self) -> u64 {
        const WINDOWS: usize = 16;
        const WINDOW_BASES: usize = 256;
        let mut bases = Vec::new();
        let hashes = self.contigs.iter().enumerate().map(|(index, contig)| {
            let starts = (0..contig.length).step_by((contig.length / WINDOWS).max(WINDOW_BASES));
            starts.fold(seed::hash(contig.length as u64, contig.name.as_bytes()), |hash, start| {
                self.fetch(index, start..start + WINDOW_BASES, &mut bases);
                seed::hash(hash, &bases)
            })
        });
        hashes.fold(0, u64::wrapping_add)
    }
}

/// The first few of `names`, quoted, for a message.
pub fn example_names<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let mut shown: Vec<_> = names.by_ref().take(3).map(|name| format!("'{name}'")).collect();
    shown.extend(names.next().map(|_| "…".to_owned()));
    if shown.is_empty() { "none".to_owned() } else { shown.join(", ") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &'static str) -> Result<Reference> {
        Reference::from_input(Input::from_reader("ref.fa", text.as_bytes()))
    }

    #[test]
    fn every_spelling_gives_the_same_genome() {
        let clean = parse(">a\nACGT\nNACG\nT\n>b\nGG\n").unwrap();
        for text in [
            ">a words\r\nacgt\r\nRACG\r\nT\r\n>b\r\nGG",
            "\u{feff}\n>a\nAC\nGTNAC\n\nGT\n\n> b\nG G\n",
            ">a\tx\nACGTNACGT\n\n>b\nG\nG\n\n",
            ">a\rACGT\rNACGT\r>b\rGG\r",
            ">a\nACGT \nNACG \nT\n>b\nGG\n",
        ] {
            let reference = parse(text).unwrap();
            assert_eq!(reference.contigs(), clean.contigs(), "{text:?}");
            assert_eq!(reference.sequence(0), b"ACGTNACGT");
            assert_eq!(reference.fingerprint(), clean.fingerprint());
        }
        assert_ne!(parse(">a\nACGTNACGA\n>b\nGG\n").unwrap().fingerprint(), clean.fingerprint());
    }

    #[test]
    fn bases_past_the_end_are_unknown() {
        let (reference, mut bases) = (parse(">a\nACGT\nAC\n>b\nG\n").unwrap(), Vec::new());
        reference.fetch(0, 3..8, &mut bases);
        assert_eq!(bases, b"TACNN");
        assert_eq!([reference.base(0, 5), reference.base(0, 6)], *b"CN");
    }

    #[test]
    fn an_index_is_used_only_if_it_fits() {
        let text = b">a\nACGT\nAC\n>b\nGGG\n";
        assert_eq!(layout::from_index(text, "a\t6\t3\t4\t5\nb\t3\t14\t3\t4\n"), layout::scan(text).unwrap());
        for stale in
            ["a\t6\t3\t4\t5\n", "a\t5\t3\t4\t5\nb\t3\t14\t3\t4\n", "c\t6\t3\t4\t5\nb\t3\t14\t3\t4\n", ""]
        {
            assert_eq!(layout::from_index(text, stale), None, "{stale:?}");
        }
    }

    #[test]
    fn what_is_not_fasta_is_refused() {
        for text in ["", "ACGT\n", "@read\nACGT\n+\nIIII\n", ">a\nAC\n>a\nGT\n", ">\nAC\n", ">a\nAC\n>b"] {
            assert!(parse(text).is_err(), "{text:?}");
        }
    }
}
