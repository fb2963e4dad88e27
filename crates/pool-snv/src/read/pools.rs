//! Which pool each read belongs to.

use anyhow::{Context, Result, ensure};
use ngs_core::{
    align::{Reader, Record, TagValue},
    pool::{Pool, PoolList},
    sheet::FileLabels,
    text,
};
use rustc_hash::FxHashMap;

const MOST_POOLS: usize = 10_000;

/// The pools of all the inputs, in order of first appearance.
pub struct Pools {
    pub pools: Vec<Pool>,
    inputs: Vec<Membership>,
}

enum Membership {
    Whole(u16),
    ByReadGroup { input: String, groups: FxHashMap<Vec<u8>, u16> },
}

impl Pools {
    /// Read groups that share `SM` are one pool. Reads without one are a pool named after the file.
    pub fn new(readers: &[Reader]) -> Result<Self> {
        let (mut pools, mut labels, mut inputs) = (PoolList::default(), FileLabels::default(), Vec::new());
        for reader in readers {
            let (input, header) = (reader.name(), reader.header());
            let declared = Pool::from_alignments(header).with_context(|| input.to_owned())?;
            let declared: FxHashMap<_, _> = declared.iter().map(|pool| (pool.name.as_str(), pool)).collect();
            let mut index_of = |sample: Option<&str>| {
                let pool = match sample.filter(|name| !name.is_empty()).and_then(|name| declared.get(name)) {
                    Some(&pool) => pool.clone(),
                    None => Pool { name: labels.of(input.as_ref())?, ..Pool::default() },
                };
                let index = pools.add(pool).with_context(|| input.to_owned())?;
                ensure!(index < MOST_POOLS, "{input}: there are more pools than the limit of {MOST_POOLS}");
                Ok(index as u16)
            };
            let groups = header.read_groups().into_iter();
            let groups = groups.map(|group| Ok((group.id.into(), index_of(group.sample)?)));
            let groups: FxHashMap<_, _> = groups.collect::<Result<_>>()?;
            inputs.push(match groups.values().next() {
                None => Membership::Whole(index_of(None)?),
                Some(&pool) if groups.values().all(|&other| other == pool) => Membership::Whole(pool),
                Some(_) => Membership::ByReadGroup { input: input.to_owned(), groups },
            });
        }
        Ok(Self { pools: pools.into_pools(), inputs })
    }

    pub fn names(&self) -> Vec<String> {
        self.pools.iter().map(|pool| pool.name.clone()).collect()
    }

    /// The pool of a record of input number `input`.
    #[inline]
    pub fn of(&self, input: usize, record: Record<'_>) -> Result<u16> {
        match &self.inputs[input] {
            Membership::Whole(pool) => Ok(*pool),
            Membership::ByReadGroup { input, groups } => {
                let pool = record.tag(*b"RG").and_then(TagValue::text).and_then(|group| groups.get(group));
                pool.copied().with_context(|| {
                    let read = text::excerpt(record.name());
                    format!("{input}: read '{read}' has no known read group, so its pool is unknown")
                })
            }
        }
    }
}
