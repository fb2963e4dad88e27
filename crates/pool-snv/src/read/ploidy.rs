//! The chromosome copies of each pool on each contig.

use std::{collections::BTreeMap, path::Path};

use anyhow::{Result, ensure};
use ngs_core::{
    io::Input,
    pool::Pool,
    reference::{Contig, example_names},
    sheet::{DEFAULT_PLOIDY, POOL, SAMPLE},
    table::Table,
};

use crate::model::population::Copies;

pub const HIGHEST_PLOIDY: u32 = 10_000;

const CONTIG: &[&str] = &["contig", "chrom", "chromosome", "chr"];

/// The distinct sets of ploidies, the first being that of most contigs.
pub struct Karyotypes {
    pub sets: Vec<Vec<Copies>>,
    exceptions: BTreeMap<usize, usize>,
}

/// For one pool: the ploidy of each member, on one contig or (under `None`) on all the others.
type Members = BTreeMap<String, BTreeMap<Option<usize>, u32>>;

impl Karyotypes {
    /// Gives `pools` the ploidies of the sheet, or else `common`, or else leaves those of the header.
    /// A pool with none is resolved down to one part in `resolution`.
    pub fn new(
        pools: &mut [Pool],
        contigs: &[Contig],
        sheet: Option<&Path>,
        common: Option<u32>,
        resolution: u32,
    ) -> Result<Self> {
        let listed = sheet
            .map_or_else(|| Ok(vec![Members::new(); pools.len()]), |path| read_sheet(path, pools, contigs))?;
        let on = |members: &Members, contig: Option<usize>| {
            let each = members.iter().map(|(name, ploidies)| {
                ploidies
                    .get(&contig)
                    .or(ploidies.get(&None))
                    .copied()
                    .or((!name.is_empty()).then_some(DEFAULT_PLOIDY))
            });
            each.sum::<Option<u32>>().filter(|_| !members.is_empty())
        };
        for (pool, members) in pools.iter_mut().zip(&listed) {
            pool.ploidy = on(members, None).or(common).or(pool.ploidy);
        }
        let set_on = |contig| -> Result<Vec<Copies>> {
            let each =
                pools.iter().zip(&listed).map(|(pool, members)| match on(members, contig).or(pool.ploidy) {
                    Some(ploidy) => {
                        ensure!(
                            ploidy <= HIGHEST_PLOIDY,
                            "pool '{}' has ploidy {ploidy}; the limit is {HIGHEST_PLOIDY}",
                            pool.name
                        );
                        Ok(Copies::Counted(ploidy))
                    }
                    None => Ok(Copies::Continuous(resolution)),
                });
            each.collect()
        };
        let mut karyotypes = Self { sets: vec![set_on(None)?], exceptions: BTreeMap::new() };
        for &contig in listed.iter().flat_map(Members::values).flat_map(BTreeMap::keys).flatten() {
            if !karyotypes.exceptions.contains_key(&contig) {
                let set = set_on(Some(contig))?;
                let index = karyotypes.sets.iter().position(|known| *known == set).unwrap_or_else(|| {
                    karyotypes.sets.push(set);
                    karyotypes.sets.len() - 1
                });
                karyotypes.exceptions.insert(contig, index);
            }
        }
        Ok(karyotypes)
    }

    /// The index of the set that holds on a contig.
    pub fn of(&self, contig: usize) -> usize {
        self.exceptions.get(&contig).copied().unwrap_or(0)
    }

    /// The pools' copies of a contig.
    pub fn on(&self, contig: usize) -> &[Copies] {
        &self.sets[self.of(contig)]
    }
}

/// Rows are pools, or (with both a sample and a pool column, as for pool-merge) their members.
fn read_sheet(path: &Path, pools: &[Pool], contigs: &[Contig]) -> Result<Vec<Members>> {
    let is_header = |names: &[String]| {
        let has = |wanted: &[&str]| names.iter().any(|name| wanted.contains(&name.as_str()));
        [has(POOL), has(SAMPLE), has(&["ploidy"])].iter().filter(|has| **has).count() >= 2
    };
    let mut table =
        Table::open(Input::open_path(path)?, "the columns pool and ploidy, or sample and pool", is_header)?;
    let (pool, sample) = (table.column(POOL)?, table.column(SAMPLE)?);
    let (ploidy, contig) = (table.column(&["ploidy"])?, table.column(CONTIG)?);
    let (name, member) = (pool.or(sample).expect("the header has one"), pool.and(sample));
    let contig_indexes: BTreeMap<_, _> = contigs.iter().map(|contig| contig.name.as_str()).zip(0..).collect();

    let mut listed = vec![Members::new(); pools.len()];
    while table.advance()? {
        let text = |column: Option<usize>| column.map_or(Ok(""), |column| table.text(column));
        let (name, member) = (table.text(name)?, text(member)?);
        let pool = pools.iter().position(|pool| pool.name == name).ok_or_else(|| {
            let known = example_names(pools.iter().map(|pool| pool.name.as_str()));
            table.error(format_args!("pool '{name}' is not in the input, which has {known}"))
        })?;
        let contig = match text(contig)? {
            "" | "*" => None,
            name => Some(
                *contig_indexes
                    .get(name)
                    .ok_or_else(|| table.error(format_args!("no contig is named '{name}'")))?,
            ),
        };
        let ploidies = listed[pool].entry(member.to_owned()).or_default();
        if let Some(copies) = ploidy.map_or(Ok(None), |column| table.number(column))? {
            let lowest = if contig.is_some() { 0.0 } else { 1.0 };
            let is_count = copies.fract() == 0.0 && (lowest..=HIGHEST_PLOIDY.into()).contains(&copies);
            ensure!(
                is_count,
                table.error(format_args!("a ploidy is a whole number from {lowest} to {HIGHEST_PLOIDY}"))
            );
            let is_new = *ploidies.entry(contig).or_insert(copies as u32) == copies as u32;
            ensure!(is_new, table.error(format_args!("an earlier row gives '{name}' another ploidy")));
        }
    }
    ensure!(listed.iter().any(|members| !members.is_empty()), "{}: has no pools", table.name());
    Ok(listed)
}
