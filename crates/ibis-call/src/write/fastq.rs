//! FASTQ with the titles that bcl2fastq writes: `@name read:failed:control:barcodes`.

use std::{io::Write, ops::Range, path::PathBuf};

use anyhow::Result;
use intensity_io::tile::{ReadStructure, Role};
use ngs_core::{
    bgzf,
    cli::CommonArgs,
    io::{Content, Output},
    phred,
    pipeline::Workers,
    text,
};

use super::{Cluster, Sink, WriteArgs, push_joined, push_spot};

pub struct Writer {
    structure: ReadStructure,
    /// Each read to write: its cycles, its number among those of its role, and its file.
    reads: Vec<(Range<usize>, usize, usize)>,
    files: Vec<File>,
    record: Vec<u8>,
}

enum File {
    Plain(Output),
    Gzip(Box<bgzf::Writer<Output>>),
}

impl Writer {
    pub fn new(
        args: &WriteArgs,
        common: &CommonArgs,
        structure: &ReadStructure,
        workers: &Workers,
    ) -> Result<Self> {
        let is_gzip = args.gzip || common.output_ends_with(".gz");
        let open = |path: Option<PathBuf>| {
            let output =
                Output::create(path.as_deref(), if is_gzip { Content::Binary } else { Content::Text })?;
            anyhow::Ok(if is_gzip {
                File::Gzip(Box::new(bgzf::Writer::new(output, args.level, workers)))
            } else {
                File::Plain(output)
            })
        };
        let (mut reads, mut files) = (Vec::new(), Vec::new());
        if let Some(prefix) = &args.split {
            for (letter, role) in [('R', Role::Template), ('I', Role::Barcode), ('U', Role::Molecule)] {
                for (cycles, number) in structure.reads(role).zip(1..) {
                    let mut path = prefix.clone().into_os_string();
                    path.push(format!("_{letter}{number}.fastq{}", if is_gzip { ".gz" } else { "" }));
                    reads.push((cycles, number, files.len()));
                    files.push(open(Some(path.into()))?);
                }
            }
        } else {
            reads
                .extend(structure.reads(Role::Template).zip(1..).map(|(cycles, number)| (cycles, number, 0)));
            files.push(open(common.output.clone())?);
        }
        Ok(Self { structure: structure.clone(), reads, files, record: Vec::new() })
    }
}

impl Sink for Writer {
    fn write(&mut self, cluster: &Cluster) -> Result<()> {
        let Self { structure, record, .. } = self;
        for (cycles, number, file) in &self.reads {
            let cycles = cluster.span(cycles);
            record.clear();
            record.push(b'@');
            record.extend_from_slice(&cluster.name);
            record.extend(structure.reads(Role::Molecule).next().map(|_| b':'));
            push_joined(record, structure, Role::Molecule, &cluster.letters, b'+');
            record.push(b' ');
            text::push_integer(record, *number);
            record.extend_from_slice(if cluster.flags.has_passed { b":N:" } else { b":Y:" });
            record.extend_from_slice(if cluster.flags.is_control { b"2:" } else { b"0:" });
            // With no index, bcl2fastq puts the sample's number here.
            record.extend(structure.reads(Role::Barcode).next().is_none().then_some(b'1'));
            push_joined(record, structure, Role::Barcode, &cluster.letters, b'+');
            if let Some(spot) = cluster.spot {
                record.push(b' ');
                push_spot(record, spot);
            }
            record.push(b'\n');
            record.extend_from_slice(&cluster.letters[cycles.clone()]);
            record.extend_from_slice(b"\n+\n");
            record.extend(cluster.qualities[cycles].iter().map(|quality| quality + phred::TEXT_OFFSET));
            record.push(b'\n');
            match &mut self.files[*file] {
                File::Plain(output) => output.write_all(record)?,
                File::Gzip(output) => output.write_all(record)?,
            }
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<()> {
        // Every file is written out before any gets its name.
        let flush = |file| match file {
            File::Plain(mut output) => output.flush().map(|()| output),
            File::Gzip(output) => output.finish().and_then(|mut output| output.flush().map(|()| output)),
        };
        let outputs: Vec<Output> = self.files.into_iter().map(flush).collect::<Result<_, _>>()?;
        outputs.into_iter().try_for_each(Output::finish)
    }
}
