//! Which sample each read belongs to, and which pool each sample.

use std::num::NonZeroUsize;

use anyhow::{Result, anyhow, bail, ensure};
use ngs_core::{
    align::{Header, Reader, Record, TagValue},
    note,
    pool::Pool,
    reference::example_names,
    sheet::{DEFAULT_PLOIDY, Row, Sheet, file_label},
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

impl Route {
    #[inline]
    pub fn samples_of(&self, record: Record<'_>) -> Result<&[usize]> {
        match self {
            Self::Whole(samples) => Ok(samples),
            Self::ByReadGroup { input, groups } => {
                let samples = record.tag(*b"RG").and_then(TagValue::text).and_then(|id| groups.get(id));
                samples.map(Vec::as_slice).ok_or_else(|| {
                    let name = text::excerpt(record.name());
                    anyhow!("{input}: holds several samples, but read '{name}' has no read group with an SM")
                })
            }
        }
    }
}

/// What an input's header says it holds: samples, or pools made earlier.
fn contents(file: &File, reader: &Reader) -> Result<Vec<Pool>> {
    let named =
        Pool::from_alignments(reader.header()).map_err(|error| error.context(reader.name().to_owned()))?;
    let name = if file.path.as_os_str() == "-" { reader.name().to_owned() } else { file_label(&file.path) };
    Ok(if named.is_empty() { vec![Pool { name, ..Pool::default() }] } else { named })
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
        let held: Vec<_> =
            files.iter().zip(readers).map(|(file, reader)| contents(file, reader)).collect::<Result<_>>()?;
        let mut sheet = sheet.cloned().unwrap_or_else(|| sheet_of(&held));
        match pool_size {
            Some(size) => sheet.deal_into_pools(size.get()),
            None if sheet.rows[0].pool.is_none() => sheet.deal_into_pools(usize::MAX),
            None => {}
        }

        let mut design = Self { pools: Vec::new(), samples: Vec::new(), routes: Vec::new() };
        let claims: Vec<_> =
            files.iter().zip(&held).map(|(file, held)| claims(&sheet, file, held)).collect::<Result<_>>()?;
        let mut earlier_pools = vec![None; sheet.rows.len()];
        for (claims, held) in claims.iter().zip(&held) {
            for claim in claims {
                earlier_pools[claim.row] = Some(claim.held.map_or(held.as_slice(), std::slice::from_ref));
            }
        }
        let mut sample_of_row = Vec::new();
        for (row, earlier) in sheet.rows.iter().zip(earlier_pools) {
            let Some(earlier) = earlier else {
                let found = example_names(held.iter().flatten().map(|pool| pool.name.as_str()));
                bail!("{}: sample '{}' is not in the input, which has {found}", sheet.name, row.sample);
            };
            sample_of_row.push(design.add_sample(row, earlier));
        }
        for ((claims, held), reader) in claims.iter().zip(&held).zip(readers) {
            design.routes.push(route(reader.name(), reader.header(), held, claims, &sample_of_row));
        }
        if let (Some(size), [_, .., last]) = (pool_size, design.pools.as_slice()) {
            let count = design.samples.iter().filter(|sample| sample.pool + 1 == design.pools.len()).count();
            if count < size.get() {
                note!("{} has only the last {count} samples", last.name);
            }
        }
        Ok(design)
    }

    /// `earlier` is what the row's reads were before; if they were pools, their members carry over.
    fn add_sample(&mut self, row: &Row, earlier: &[Pool]) -> usize {
        let name = row.pool.as_deref().unwrap_or_default();
        let pool = self.pools.iter().position(|pool| pool.name == name).unwrap_or_else(|| {
            self.pools.push(Pool { name: name.to_owned(), ..Pool::default() });
            self.pools.len() - 1
        });
        if let Some(known) =
            self.samples.iter().position(|known| known.pool == pool && known.name == row.sample)
        {
            return known;
        }
        let earlier_ploidy = earlier.iter().map(|pool| pool.ploidy).sum::<Option<u32>>();
        let copies = row.ploidy.or(earlier_ploidy).unwrap_or(DEFAULT_PLOIDY);
        let Pool { ploidy, members, .. } = &mut self.pools[pool];
        *ploidy = Some(ploidy.unwrap_or(0).saturating_add(copies));
        if earlier.iter().all(|pool| !pool.members.is_empty()) {
            members.extend(earlier.iter().flat_map(|pool| pool.members.clone()));
        } else {
            members.push(row.sample.clone());
        }
        self.samples.push(Sample { name: row.sample.clone(), pool, fraction: row.fraction.unwrap_or(1.0) });
        self.samples.len() - 1
    }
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

fn route(
    input: &str,
    header: &Header,
    held: &[Pool],
    claims: &[Claim<'_>],
    sample_of_row: &[usize],
) -> Route {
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
    let groups = header
        .read_groups()
        .into_iter()
        .filter_map(|group| Some((group.id.into(), samples_taking(group.sample?))));
    Route::ByReadGroup { input: input.to_owned(), groups: groups.collect() }
}
