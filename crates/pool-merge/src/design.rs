//! Which sample each read belongs to, and which pool each sample.

use std::num::NonZeroUsize;

use anyhow::{Context, Result, anyhow, bail, ensure};
use ngs_core::{
    align::{Reader, Record, TagValue},
    note,
    pool::{Pool, PoolList},
    reference::example_names,
    sheet::{FileLabels, Row, Sheet, file_label},
    text,
};
use rustc_hash::FxHashMap;

use crate::sources::File;

/// One sample's contribution to one pool.
pub struct Sample {
    pub name: String,
    pub pool: usize,
    pub fraction: f64,
}

pub struct Design {
    pub pools: Vec<Pool>,
    pub samples: Vec<Sample>,
    /// One for each input.
    pub routes: Vec<Route>,
}

/// The samples that an input's reads go to: none if left out, several if in several pools.
pub enum Route {
    Whole(Vec<usize>),
    ByReadGroup { input: String, groups: FxHashMap<Vec<u8>, Vec<usize>> },
}

/// A read's `RG`; empty if it has none.
#[inline]
pub fn read_group(record: Record<'_>) -> &[u8] {
    record.tag(*b"RG").and_then(TagValue::text).unwrap_or_default()
}

impl Route {
    /// If that takes the record's read group, it is left in `group`.
    #[inline]
    pub fn samples_of<'a>(&self, record: Record<'a>, group: &mut Option<&'a [u8]>) -> Result<&[usize]> {
        match self {
            Self::Whole(samples) => Ok(samples),
            Self::ByReadGroup { input, groups } => {
                groups.get(*group.insert(read_group(record))).map(Vec::as_slice).ok_or_else(|| {
                    let name = text::excerpt(record.name());
                    anyhow!("{input}: holds several samples, but read '{name}' has no read group with an SM")
                })
            }
        }
    }
}

/// What an input's header says it holds: samples, or pools made earlier.
fn contents(file: &File, reader: &Reader, labels: &mut FileLabels) -> Result<Vec<Pool>> {
    let named = Pool::from_alignments(reader.header()).with_context(|| reader.name().to_owned())?;
    if !named.is_empty() {
        return Ok(named);
    }
    // Files may have one name where rows of the sheet tell them apart.
    let name = if file.rows.is_empty() { labels.of(reader.name().as_ref())? } else { file_label(&file.path) };
    Ok(vec![Pool { name, ..Pool::default() }])
}

/// The part of an input that a row of the sheet takes: one SM, or everything.
struct Claim<'a> {
    row: usize,
    held: Option<&'a Pool>,
}

impl Design {
    pub fn new(
        sheet: Option<&Sheet>,
        files: &[File],
        readers: &[Reader],
        pool_size: Option<NonZeroUsize>,
    ) -> Result<Self> {
        let mut labels = FileLabels::default();
        let held = files.iter().zip(readers).map(|(file, reader)| contents(file, reader, &mut labels));
        let held: Vec<_> = held.collect::<Result<_>>()?;
        let mut sheet = sheet.cloned().unwrap_or_else(|| sheet_of(&held));
        match pool_size {
            Some(size) => sheet.deal_into_pools(size.get()),
            None if sheet.rows[0].pool.is_none() => sheet.deal_into_pools(usize::MAX),
            None => {}
        }

        let claims: Vec<_> =
            files.iter().zip(&held).map(|(file, held)| claims(&sheet, file, held)).collect::<Result<_>>()?;
        let earlier = earlier_pools(&sheet, readers, &held, &claims)?;
        for row in &mut sheet.rows {
            row.ploidy = row.ploidy.or(earlier[&row.sample].ploidy);
        }

        let mut pools = sheet.pools();
        let (samples, sample_of_row) = samples_of(&sheet, &pools);
        if let (Some(size), [_, .., last]) = (pool_size, pools.as_slice())
            && last.members.len() < size.get()
        {
            note!("{} has only the last {} samples", last.name, last.members.len());
        }
        for pool in &mut pools {
            let individuals = |sample: &String| match &earlier[sample].members[..] {
                [] => vec![sample.clone()],
                members => members.to_vec(),
            };
            pool.members = pool.members.iter().flat_map(individuals).collect();
        }
        let routes = readers.iter().zip(&held).zip(&claims);
        let routes = routes.map(|((reader, held), claims)| route(reader, held, claims, &sample_of_row));
        Ok(Self { pools, samples, routes: routes.collect() })
    }
}

/// What each sample's reads were before. If they were pools, their ploidy and members carry over.
fn earlier_pools(
    sheet: &Sheet,
    readers: &[Reader],
    held: &[Vec<Pool>],
    claims: &[Vec<Claim<'_>>],
) -> Result<FxHashMap<String, Pool>> {
    let (mut earlier, mut is_claimed) = (PoolList::default(), vec![false; sheet.rows.len()]);
    for ((reader, held), claims) in readers.iter().zip(held).zip(claims) {
        for claim in claims {
            let parts = claim.held.map_or(held.as_slice(), std::slice::from_ref);
            let are_known = parts.iter().all(|part| !part.members.is_empty());
            let pool = Pool {
                name: sheet.rows[claim.row].sample.clone(),
                ploidy: parts.iter().try_fold(0, |sum: u32, part| Some(sum.saturating_add(part.ploidy?))),
                members: parts.iter().filter(|_| are_known).flat_map(|part| part.members.clone()).collect(),
            };
            earlier.add(pool).with_context(|| reader.name().to_owned())?;
            is_claimed[claim.row] = true;
        }
    }
    if let Some(row) = is_claimed.iter().position(|is_claimed| !is_claimed) {
        let found = example_names(held.iter().flatten().map(|pool| pool.name.as_str()));
        bail!("{}: sample '{}' is not in the input, which has {found}", sheet.name, sheet.rows[row].sample);
    }
    Ok(earlier.into_pools().into_iter().map(|pool| (pool.name.clone(), pool)).collect())
}

/// Each sample once for each of its `pools`, and which of those each row is.
fn samples_of(sheet: &Sheet, pools: &[Pool]) -> (Vec<Sample>, Vec<usize>) {
    let pool_named: FxHashMap<_, _> = pools.iter().map(|pool| pool.name.as_str()).zip(0..).collect();
    let (mut samples, mut indexes) = (Vec::new(), FxHashMap::default());
    let sample_of_row = sheet.rows.iter().map(|row| {
        let pool = pool_named[row.pool.as_deref().expect("every row was dealt into a pool")];
        *indexes.entry((&row.sample, pool)).or_insert_with(|| {
            samples.push(Sample { name: row.sample.clone(), pool, fraction: row.fraction.unwrap_or(1.0) });
            samples.len() - 1
        })
    });
    let sample_of_row = sample_of_row.collect();
    (samples, sample_of_row)
}

/// With no sheet, every SM is a sample. Pools made earlier stay the pools that they are.
fn sheet_of(held: &[Vec<Pool>]) -> Sheet {
    let are_pools = held.iter().flatten().all(|pool| pool.ploidy.is_some());
    let mut seen = rustc_hash::FxHashSet::default();
    let rows = held.iter().flatten().filter(|pool| seen.insert(&pool.name)).map(|pool| Row {
        sample: pool.name.clone(),
        pool: are_pools.then(|| pool.name.clone()),
        ..Row::default()
    });
    Sheet { name: String::new(), rows: rows.collect() }
}

fn claims<'a>(sheet: &Sheet, file: &File, held: &'a [Pool]) -> Result<Vec<Claim<'a>>> {
    let claim =
        |row: usize| Claim { row, held: held.iter().find(|pool| pool.name == sheet.rows[row].sample) };
    if file.rows.is_empty() {
        return Ok((0..sheet.rows.len()).map(claim).filter(|claim| claim.held.is_some()).collect());
    }
    let claims: Vec<_> = file.rows.iter().copied().map(claim).collect();
    for claim in claims.iter().filter(|claim| claim.held.is_none()) {
        let (sample, path) = (&sheet.rows[claim.row].sample, file.path.display());
        let other = file.rows.iter().map(|&row| &sheet.rows[row].sample).find(|other| *other != sample);
        if let Some(other) = other {
            bail!(
                "{}: {path} is given for both '{other}' and '{sample}', but has no SM '{sample}'",
                sheet.name
            );
        }
        ensure!(
            held.len() == 1 || held.iter().all(|pool| pool.ploidy.is_some()),
            "{}: {path} holds several samples ({}), and none is '{sample}'",
            sheet.name,
            example_names(held.iter().map(|pool| pool.name.as_str()))
        );
    }
    Ok(claims)
}

fn route(reader: &Reader, held: &[Pool], claims: &[Claim<'_>], sample_of_row: &[usize]) -> Route {
    let input = reader.name();
    let samples_taking = |name: &str| {
        let taking = claims.iter().filter(|claim| claim.held.is_none_or(|pool| pool.name == name));
        let mut samples: Vec<_> = taking.map(|claim| sample_of_row[claim.row]).collect();
        samples.sort_unstable();
        samples.dedup();
        samples
    };
    let left_out = held.iter().map(|pool| pool.name.as_str()).filter(|name| samples_taking(name).is_empty());
    if left_out.clone().next().is_some() {
        note!("{input}: left out {}, which the sheet does not name", example_names(left_out));
    }
    if let [only] = held {
        return Route::Whole(samples_taking(&only.name));
    }
    let groups = reader.header().read_groups().into_iter();
    let groups = groups.filter_map(|group| Some((group.id.into(), samples_taking(group.sample?))));
    Route::ByReadGroup { input: input.to_owned(), groups: groups.collect() }
}
