//! Which pool each read belongs to.

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{
    align::{Reader, Record, TagValue},
    pool::Pool,
    sheet::file_label,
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
        let mut all = Self { pools: Vec::new(), inputs: Vec::new() };
        let mut named_after: FxHashMap<String, &str> = FxHashMap::default();
        for reader in readers {
            let input = reader.name();
            let declared = Pool::from_alignments(reader.header()).with_context(|| input.to_owned())?;
            let mut index_of = |sample: Option<&str>| {
                let pool = match declared.iter().find(|pool| Some(pool.name.as_str()) == sample) {
                    Some(pool) => pool.clone(),
                    None => {
                        let name = file_label(input.as_ref());
                        let first = *named_after.entry(name.clone()).or_insert(input);
                        ensure!(
                            first == input,
                            "{input}: it and {first} would both be pool '{name}'; rename one"
                        );
                        Pool { name, ..Pool::default() }
                    }
                };
                all.add(pool).with_context(|| input.to_owned())
            };
            let groups = reader
                .header()
                .read_groups()
                .into_iter()
                .map(|group| Ok((group.id.into(), index_of(group.sample)?)));
            let groups: FxHashMap<_, _> = groups.collect::<Result<_>>()?;
            let membership = match groups.values().next() {
                None => Membership::Whole(index_of(None)?),
                Some(&pool) if groups.values().all(|&other| other == pool) => Membership::Whole(pool),
                Some(_) => Membership::ByReadGroup { input: input.to_owned(), groups },
            };
            all.inputs.push(membership);
        }
        Ok(all)
    }

    fn add(&mut self, pool: Pool) -> Result<u16> {
        let Some(index) = self.pools.iter().position(|known| known.name == pool.name) else {
            ensure!(self.pools.len() < MOST_POOLS, "there are more than {MOST_POOLS} pools");
            self.pools.push(pool);
            return Ok(self.pools.len() as u16 - 1);
        };
        match &mut self.pools[index] {
            known if known.ploidy.is_none() => *known = pool,
            known if pool.ploidy.is_none() || *known == pool => {}
            _ => bail!("pool '{}' has another ploidy or other members in an earlier input", pool.name),
        }
        Ok(index as u16)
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
