//! One stream of all pools, or one file a pool.

use anyhow::{Context, Result};
use ngs_core::{
    align::{Batch, Format, Header, Reader, Writer},
    cli::Progress,
    io::Output,
    pipeline::Workers,
    pool::{Pool, file_stem},
};

use crate::Cli;

const BATCH_BYTES: usize = 1 << 16;

pub struct Outputs(Vec<(Writer, Batch)>);

impl Outputs {
    pub fn create(cli: &Cli, pools: &[Pool], readers: &[Reader], workers: &Workers) -> Result<Self> {
        let platform = shared_platform(readers);
        let header_for = |pools: &[Pool]| -> Result<Header> {
            // The inputs' other lines describe single samples.
            let first = readers[0].header();
            let contig_lines = first.lines("@SQ").flat_map(|line| [line.0, "\n"]);
            let text = String::from_iter(std::iter::once("@HD\tVN:1.6\tSO:coordinate\n").chain(contig_lines));
            let mut header = Header::new(&text, first.contigs().to_vec())?;
            pools.iter().for_each(|pool| pool.add_read_group(&mut header, platform));
            Ok(header)
        };
        let Some(folder) = &cli.split else {
            return Ok(Self(vec![(
                cli.format.create(&cli.common, header_for(pools)?, workers)?,
                Batch::default(),
            )]));
        };
        std::fs::create_dir_all(folder).with_context(|| format!("{}: cannot create", folder.display()))?;
        let (format, workers) = (cli.format.format(&cli.common)?, workers.shared_by(pools.len().div_ceil(2)));
        let suffix = if format == Format::Sam { "sam" } else { "bam" };
        let writers = pools.chunks(1).map(|pool| {
            let path = folder.join(format!("{}.{suffix}", file_stem(&pool[0].name)));
            let output = Output::create(Some(&path), format.content())?;
            Ok((cli.format.start(output, format, header_for(pool)?, &workers)?, Batch::default()))
        });
        writers.collect::<Result<_>>().map(Self)
    }

    /// Where the next read of `pool` goes.
    #[inline]
    pub fn batch_for(&mut self, pool: usize, progress: &Progress) -> Result<&mut Batch> {
        let last = self.0.len() - 1;
        let (writer, batch) = &mut self.0[pool.min(last)];
        if batch.as_bytes().len() >= BATCH_BYTES {
            writer.write(batch)?;
            progress.add(batch.len());
            batch.clear();
        }
        Ok(batch)
    }

    pub fn finish(self) -> Result<()> {
        self.0.into_iter().try_for_each(|(mut writer, batch)| {
            writer.write(&batch)?;
            writer.finish()
        })
    }
}

fn shared_platform(readers: &[Reader]) -> Option<&str> {
    let mut platforms =
        readers.iter().flat_map(|reader| reader.header().lines("@RG")).map(|line| line.get("PL"));
    let first = platforms.next()??;
    platforms.all(|other| other.is_some_and(|other| other.eq_ignore_ascii_case(first))).then_some(first)
}
