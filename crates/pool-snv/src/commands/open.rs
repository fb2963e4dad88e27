//! Opens the inputs, and checks that they fit each other.

use std::{path::Path, sync::Arc};

use anyhow::{Result, ensure};
use ngs_core::{
    align::{Merge, ReadOptions, Reader},
    cli::usage_error,
    pipeline::Workers,
    reference::{Contig, Reference},
    region::Targets,
};

use crate::{
    cli::{InputArgs, MethodName},
    pileup::{CONTEXT, Setup},
    read::{
        given::Given,
        ploidy::Karyotypes,
        pools::Pools,
        primers::Primers,
        selection::Selection,
        windows::{Bounds, Windows},
    },
};

/// The positions to report even where no read covers them.
pub enum Required<'a> {
    Nothing,
    Sites(&'a Path),
    Everything,
}

/// The inputs of a run.
pub struct Opened {
    pub setup: Setup,
    pub windows: Windows,
    pub contigs: Vec<Contig>,
    /// The bases that a whole run covers, whatever `--region` says.
    pub territory: u64,
}

/// `bounds` is given the number of pools.
pub fn open(
    args: &InputArgs,
    method: MethodName,
    required: &Required<'_>,
    bounds: impl FnOnce(usize) -> Bounds,
    workers: &Workers,
) -> Result<Opened> {
    let reference = Arc::new(Reference::open(
        args.reference.as_ref().ok_or_else(|| usage_error("--reference is required"))?,
    )?);
    let mut readers = open_readers(args, &reference, workers)?;
    let contigs = readers[0].header().contigs().to_vec();
    ensure!(
        !contigs.is_empty(),
        "{}: has no contigs in its header, so its reads are not aligned",
        readers[0].name()
    );
    let sequences = reference.locate(readers[0].name(), &contigs)?;

    let mut pools = Pools::new(&readers)?;
    let resolution = (1.0 / args.min_frequency).round() as u32;
    let karyotypes =
        Karyotypes::new(&mut pools.pools, &contigs, args.sheet.as_deref(), args.ploidy, resolution)?;
    let primers = args
        .primers
        .as_deref()
        .filter(|&path| path != "none")
        .map(|path| Primers::read(path, &contigs))
        .transpose()?;

    let bed = args.targets.as_deref().map(|path| Targets::read_bed(path, &contigs)).transpose()?;
    let territory =
        bed.as_ref().map_or_else(|| contigs.iter().map(|contig| contig.length).sum(), Targets::bases) as u64;
    let region = args.region.as_deref().map(|region| Targets::parse_region(region, &contigs)).transpose()?;
    let targets = bed.into_iter().chain(region).reduce(|bed, region| bed.intersection(&region)).map(Arc::new);
    if let Some(targets) = &targets {
        let padded = Arc::new(targets.padded(CONTEXT));
        readers.iter_mut().try_for_each(|reader| reader.restrict(Arc::clone(&padded)))?;
    }

    let (given, required) = match required {
        Required::Nothing => (Given::default(), Targets::default()),
        Required::Sites(path) => {
            let given = Given::read(path, readers[0].header(), &reference, workers)?;
            let positions = given.positions();
            (given, positions)
        }
        Required::Everything => {
            let known = (0..contigs.len()).filter(|&contig| sequences[contig].is_some());
            (Given::default(), known.map(|contig| (contig, 0..contigs[contig].length)).collect())
        }
    };
    let (min_mapq, min_base_quality) = method.least_qualities();
    let selection = Selection {
        min_mapq: args.min_mapq.unwrap_or(min_mapq),
        is_amplicons: args.primers.is_some(),
        required: targets.as_ref().map(|targets| required.intersection(targets)).unwrap_or(required),
        targets: targets.clone(),
    };
    let windows =
        Windows::new(Merge::new(readers)?, Arc::clone(&reference), selection, bounds(pools.pools.len()));
    let min_base_quality = args.min_base_quality.unwrap_or(min_base_quality);
    let setup = Setup { reference, sequences, pools, karyotypes, primers, targets, given, min_base_quality };
    Ok(Opened { setup, windows, contigs, territory })
}

fn open_readers(args: &InputArgs, reference: &Arc<Reference>, workers: &Workers) -> Result<Vec<Reader>> {
    const TAGS: &[[u8; 2]] = &[*b"RG"];
    let options = ReadOptions::new(workers, Some(Arc::clone(reference)))
        .needing_only(TAGS)
        .for_inputs(args.inputs.len().max(1));
    if args.inputs.is_empty() {
        return Ok(vec![Reader::open(None, &options)?]);
    }
    let mut files: Vec<_> =
        args.inputs.iter().map(|path| (path.canonicalize().unwrap_or_else(|_| path.clone()), path)).collect();
    files.sort_unstable();
    if let Some(twins) = files.windows(2).find(|pair| pair[0].0 == pair[1].0) {
        return Err(usage_error(format_args!(
            "{} is given twice, which would count its reads twice",
            twins[0].1.display()
        )));
    }
    args.inputs.iter().map(|path| Reader::open(Some(path), &options)).collect()
}
