//! One file of truth or calls.

use anyhow::{Context as _, Result, bail, ensure};
use ngs_core::{
    cli::Progress,
    dna,
    io::Input,
    pipeline::Workers,
    reference::{Reference, example_names},
    sheet::file_label,
    text,
    vcf::{Header, Reader, Record, genotype_alleles},
};
use rustc_hash::FxHashSet;
use serde::Serialize;

use crate::{Context, compare::Comparison, sort::Sorter, verdict::Side};

/// The first records tell the ploidy and whether there are genotypes.
const PREVIEW_RECORDS: usize = 1000;
const PREVIEW_BYTES: usize = 1 << 17;

/// A sample column, or the whole record of a file that has none.
pub struct Column {
    pub name: String,
    pub index: Option<usize>,
    /// The design's truth sample, or for calls its scope.
    pub stands_for: Option<usize>,
}

pub struct Source {
    pub side: Side,
    pub caller: usize,
    /// The file's name without folder and suffix.
    pub label: String,
    /// The columns in use, in the file's order.
    pub columns: Vec<Column>,
    reader: Reader,
    /// Lines read ahead, with their places.
    preview: Vec<(Vec<u8>, String)>,
    is_exhausted: bool,
}

/// Where a record came from.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub side: Side,
    pub caller: usize,
    pub columns: &'a [Column],
    /// The file's sample columns, in use or not.
    pub samples: usize,
    pub has_genotypes: bool,
    pub contig: usize,
}

/// Why a record is not scored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetAside {
    /// No genotype in use has any of its ALT alleles.
    NoVariant,
    /// It names an allele, such as `<DEL>`, instead of spelling it.
    Symbolic,
}

/// What one file held.
#[derive(Serialize)]
pub struct Counts {
    pub file: String,
    pub side: Side,
    pub records: u64,
    pub filtered: u64,
    pub without_variant: u64,
    pub symbolic: u64,
    #[serde(skip)]
    pub contigs_used: FxHashSet<usize>,
    #[serde(skip)]
    pub contigs_declared: FxHashSet<usize>,
}

impl Source {
    pub fn open(input: Input, side: Side, caller: usize, workers: &Workers) -> Result<Self> {
        let label = input.path().map_or_else(|| input.name().to_owned(), file_label);
        let mut reader = Reader::new(input, workers)?;
        let (mut preview, mut bytes, mut is_exhausted) = (Vec::new(), 0, false);
        while preview.len() < PREVIEW_RECORDS && bytes < PREVIEW_BYTES && !is_exhausted {
            is_exhausted = !reader.advance()?;
            if !is_exhausted {
                let line = reader.record()?.line();
                bytes += line.len();
                preview.push((line.to_vec(), reader.place()));
            }
        }
        let column = |index, name: &String| Column { name: name.clone(), index, stands_for: None };
        let mut columns: Vec<_> =
            reader.header().samples().iter().enumerate().map(|(i, name)| column(Some(i), name)).collect();
        if columns.is_empty() {
            columns.push(column(None, &label));
        }
        Ok(Self { side, caller, label, columns, reader, preview, is_exhausted })
    }

    pub fn name(&self) -> &str {
        self.reader.name()
    }

    pub fn header(&self) -> &Header {
        self.reader.header()
    }

    /// Keeps only the column `required`, or else `preferred` if there is one of that name.
    pub fn select_columns(&mut self, required: Option<&str>, preferred: Option<&str>) -> Result<()> {
        let Some(name) = required.or(preferred) else { return Ok(()) };
        if self.columns.iter().any(|column| column.name == name) {
            self.columns.retain(|column| column.name == name);
        } else if required.is_some() {
            let samples = example_names(self.header().samples().iter().map(String::as_str));
            bail!("{}: has no sample '{name}', but {samples}", self.name());
        }
        Ok(())
    }

    fn previewed(&self) -> impl Iterator<Item = Record<'_>> {
        self.preview.iter().filter_map(|(line, _)| Record::parse(line).ok())
    }

    /// The ploidy of each previewed genotype of the first column that is not wholly missing.
    fn ploidies(&self) -> impl Iterator<Item = usize> {
        let genotypes =
            self.previewed().filter_map(|record| record.sample_values(b"GT").nth(self.columns[0].index?)?);
        genotypes
            .map(genotype_alleles)
            .filter(|copies| copies.clone().any(|copy| copy.is_some()))
            .map(Iterator::count)
    }

    /// A file with samples and no records counts as having genotypes.
    pub fn has_genotypes(&self) -> bool {
        self.columns[0].index.is_some() && (self.preview.is_empty() || self.ploidies().next().is_some())
    }

    /// The highest previewed ploidy.
    pub fn usual_ploidy(&self) -> Option<usize> {
        self.ploidies().max()
    }

    pub fn is_at_most_diploid(&self) -> bool {
        self.usual_ploidy().is_none_or(|ploidy| ploidy <= 2)
    }

    /// Reads to the end, and hands the entries to `sorter`.
    pub fn read<C: Comparison>(
        mut self,
        comparison: &C,
        context: &Context,
        sorter: &Sorter<C::Entry>,
        progress: &Progress,
    ) -> Result<Counts> {
        let (reference, side) = (&context.reference, self.side);
        let declared =
            self.header().values("contig").filter_map(|line| ngs_core::vcf::structured_field(line, "ID"));
        let mut counts = Counts {
            file: self.name().to_owned(),
            side,
            records: 0,
            filtered: 0,
            without_variant: 0,
            symbolic: 0,
            contigs_used: FxHashSet::default(),
            contigs_declared: declared.filter_map(|name| reference.find(name)).collect(),
        };
        let (samples, has_genotypes) = (self.header().samples().len(), self.has_genotypes());
        let (caller, columns) = (self.caller, self.columns.as_slice());
        let (mut entries, mut last_contig) = (Vec::new(), None::<usize>);
        let mut take = |record: &Record<'_>, entries: &mut Vec<C::Entry>| -> Result<()> {
            let found = record.sample_columns().take(samples).count();
            ensure!(found == samples, "has {found} of the header's {samples} samples");
            counts.records += 1;
            let is_filtered = !(record.passes() || (side == Side::Call && context.counts_filtered_calls));
            counts.filtered += u64::from(is_filtered);
            // Breakends may lie past a contig's end, or on a contig of their own.
            let set_aside = if let Some(reason) = spells_nothing(record) {
                Some(reason)
            } else {
                let same =
                    last_contig.filter(|&last| reference.contigs()[last].name.as_bytes() == record.contig);
                let contig =
                    same.map_or_else(|| find_contig(record, reference, &mut counts.contigs_used), Ok)?;
                last_contig = Some(contig);
                check_reference(record, contig, reference)?;
                let origin = Origin { side, caller, columns, samples, has_genotypes, contig };
                if is_filtered { None } else { comparison.read(record, origin, entries)? }
            };
            match set_aside.filter(|_| !is_filtered) {
                Some(SetAside::NoVariant) => counts.without_variant += 1,
                Some(SetAside::Symbolic) => counts.symbolic += 1,
                None => {}
            }
            Ok(())
        };
        for (line, place) in std::mem::take(&mut self.preview) {
            take(&Record::parse(&line)?, &mut entries).context(place)?;
        }
        while !self.is_exhausted && self.reader.advance()? {
            take(&self.reader.record()?, &mut entries).with_context(|| self.reader.place())?;
            if entries.len() >= sorter.block_entries() {
                progress.add(entries.len());
                sorter.store(&mut entries)?;
            }
        }
        sorter.store(&mut entries)?;
        Ok(counts)
    }
}

/// Why a record has nothing to compare, if none of its ALT alleles is made of bases.
fn spells_nothing(record: &Record<'_>) -> Option<SetAside> {
    let is_spelled = |allele: &[u8]| !allele.is_empty() && allele.iter().all(u8::is_ascii_alphabetic);
    let is_placeholder = |allele: &[u8]| matches!(allele, b"" | b"*" | b"<*>" | b"<NON_REF>" | b"<X>");
    if record.each_alternate().any(is_spelled) {
        None
    } else if record.each_alternate().all(is_placeholder) {
        Some(SetAside::NoVariant)
    } else {
        Some(SetAside::Symbolic)
    }
}

/// Also adds the contig to `used`.
fn find_contig(record: &Record<'_>, reference: &Reference, used: &mut FxHashSet<usize>) -> Result<usize> {
    let name = String::from_utf8_lossy(record.contig);
    let contig = reference.find(&name).ok_or_else(|| reference.missing("CHROM", &name))?;
    used.insert(contig);
    Ok(contig)
}

fn check_reference(record: &Record<'_>, contig: usize, reference: &Reference) -> Result<()> {
    let (site, length) = (record.position, record.reference.len());
    let place = || format!("{}:{}", reference.contigs()[contig].name, site + 1);
    let bases = reference.contigs()[contig].length;
    ensure!(site + length <= bases, "{} lies past the {bases} bases that the reference has", place());
    let agrees = |(position, &letter): (usize, &u8)| {
        let (ours, theirs) = (reference.base(contig, position), dna::canonical(letter));
        ours == theirs || ours == b'N' || theirs == b'N'
    };
    if !(site..).zip(record.reference).all(agrees) {
        let mut found = Vec::new();
        reference.fetch(contig, site..site + length, &mut found);
        let (theirs, ours) = (text::excerpt(record.reference), text::excerpt(&found));
        bail!("REF at {} is {theirs}, but the reference {} has {ours}", place(), reference.name());
    }
    Ok(())
}
