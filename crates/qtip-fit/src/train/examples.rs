//! Reads tandem alignments, and labels each right or wrong by the origin in its name.

use anyhow::{Context, Result, ensure};
use ngs_core::{
    align::{Batch, Reader, Record, flags},
    cli::Progress,
    pipeline, seed, text,
};
use qtip_sim::{
    Genome, Kind, Locator, Repeats,
    aligner::{Aligner, EXTRA_FIGURES},
    end_of,
    origin::{Name, Provenance},
};

use crate::{
    features::{Basis, Columns, Extractor, Facts, TagColumns},
    learn::{Examples, Label, Matrix},
};

/// Bounds the memory of training.
const MOST_ALIGNMENTS: usize = 20_000_000;

/// The tandem alignments of one run, in the order of their reads.
pub struct Tandem {
    pub aligner: Aligner,
    pub columns: Columns,
    pub examples: Examples,
    /// One for each example.
    pub facts: Vec<Facts>,
    /// The reads that came back, aligned or not.
    pub reads: u64,
}

/// The usable alignments of some batches.
#[derive(Default)]
struct Part {
    known: Vec<(u64, Label, Facts)>,
    values: Vec<i16>,
    reads: u64,
    /// Reads that were made as ends of pairs, and how many of them were aligned as such.
    ends: u64,
    paired_ends: u64,
    /// Single reads that were aligned as ends of pairs.
    joined: u64,
}

impl Tandem {
    pub fn read(
        mut reader: Reader,
        genome: &Genome,
        repeats: &Repeats,
        basis: Basis,
        threads: usize,
    ) -> Result<Self> {
        let (source, aligner) = (reader.name().to_owned(), Aligner::of(reader.header()));
        let locator = Locator::new(genome, &source, reader.header())?;
        let first = reader.next_batch()?;
        let provenance = match first.as_ref().and_then(|batch| batch.at(0)) {
            Some(record) => provenance_of(record, &source, genome, &aligner)?,
            None => {
                Provenance { reference: genome.fingerprint(), aligner: aligner.clone(), tags: Vec::new() }
            }
        };
        let expected = provenance.to_text();
        // The tags are those of the input. Any that the tandem alignments lack make constant columns.
        let mut tags = provenance.tags;
        tags.retain(|&tag| tag != EXTRA_FIGURES || basis == Basis::Published);
        let columns = Columns { basis, tags: TagColumns::new(tags) };

        let label = |extractor: &mut Extractor<'_>, batch: Batch| {
            let mut part = Part::default();
            for record in batch.iter().filter(|record| record.is_primary()) {
                let name = name_of(record, &source)?;
                ensure!(name.provenance == expected, "{source}: holds the tandem reads of unlike inputs");
                part.add(record, &name, extractor)?;
            }
            Ok(part)
        };
        let (mut all, progress) = (Part::default(), Progress::new("tandem reads"));
        let extractor = || Extractor::new(&columns, &locator, repeats);
        pipeline::run_with(threads, first.map(Ok).into_iter().chain(reader), extractor, label, |part| {
            progress.add(part.reads as usize);
            all.append(part);
            ensure!(
                all.known.len() <= MOST_ALIGNMENTS,
                "{source}: is over the limit of 20 million tandem alignments"
            );
            Ok(())
        })?;
        ensure!(
            all.ends == 0 || all.paired_ends > 0,
            "{source}: the tandem pairs were aligned as single reads; tell the aligner that its input is \
             interleaved (bwa mem -p, bowtie2 --interleaved -)"
        );
        ensure!(
            all.ends > 0 || all.joined == 0,
            "{source}: single tandem reads were aligned as pairs; give the aligner its option for single \
             reads (bowtie2 -U -)"
        );
        let reads = all.reads;
        let (examples, facts) = all.in_order(columns.names().len());
        let aligner = if aligner.0.is_empty() { provenance.aligner } else { aligner };
        Ok(Self { aligner, columns, examples, facts, reads })
    }
}

fn name_of<'a>(record: Record<'a>, source: &str) -> Result<Name<'a>> {
    Name::parse(record.name()).with_context(|| {
        format!(
            "{source}: read '{}' is not from qtip-sim; train on the alignments of its reads",
            text::excerpt(record.name())
        )
    })
}

fn provenance_of(record: Record<'_>, source: &str, genome: &Genome, aligner: &Aligner) -> Result<Provenance> {
    let provenance = Provenance::parse(name_of(record, source)?.provenance)
        .with_context(|| format!("{source}: the names of the tandem reads were cut short"))?;
    ensure!(
        provenance.reference == genome.fingerprint(),
        "{source}: the tandem reads were made from another reference than {}",
        genome.reference().name()
    );
    aligner.check(source, &provenance.aligner, "the reads that it mimics were aligned by")?;
    Ok(provenance)
}

impl Part {
    fn add(&mut self, record: Record<'_>, name: &Name<'_>, extractor: &mut Extractor<'_>) -> Result<()> {
        let (was_paired, is_paired) = (name.kind != Kind::Unpaired, record.has(flags::PAIRED));
        self.reads += 1;
        self.ends += u64::from(was_paired);
        self.paired_ends += u64::from(was_paired && is_paired);
        self.joined += u64::from(!was_paired && is_paired);
        // An aligner that expects only pairs joins single reads at random.
        if was_paired != is_paired {
            return Ok(());
        }
        if let Some((facts, row)) = extractor.extract(record)? {
            let end = end_of(record);
            let label = Label {
                wrong: !name.origins[end].is_some_and(|origin| origin.is_found_by(record, facts.contig)),
                weight: name.weight,
                group: seed::hash(0, &name.serial.to_le_bytes()) as u32,
                kind: facts.kind,
                made_as: name.kind,
            };
            self.known.push((2 * u64::from(name.serial) + end as u64, label, facts));
            self.values.extend(row);
        }
        Ok(())
    }

    fn append(&mut self, other: Self) {
        self.known.extend(other.known);
        self.values.extend(other.values);
        self.reads += other.reads;
        self.ends += other.ends;
        self.paired_ends += other.paired_ends;
        self.joined += other.joined;
    }

    /// Threaded aligners write in any order, which must not change the model.
    fn in_order(self, width: usize) -> (Examples, Vec<Facts>) {
        let mut rows: Vec<_> = self.known.iter().zip(self.values.chunks_exact(width)).collect();
        rows.sort_by_key(|((order, ..), _)| *order);
        let mut matrix = Matrix::with_capacity(width, rows.len());
        rows.iter().for_each(|(_, row)| matrix.push(row.iter().copied()));
        let (labels, facts) = rows.into_iter().map(|(&(_, label, facts), _)| (label, facts)).unzip();
        (Examples { matrix, labels }, facts)
    }
}
