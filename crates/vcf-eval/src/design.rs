//! Who is compared with whom: the pools, their members, and what each file's columns stand for.

use anyhow::{Context, Result, anyhow, bail, ensure};
use ngs_core::{
    cli::usage_error,
    io::Input,
    note,
    pool::Pool,
    reference::example_names,
    sheet::{DEFAULT_PLOIDY, Sheet},
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{
    Cli,
    cli::Match,
    read::{Column, Source},
    verdict::{GROUP, Side},
};

/// Above this, replaying haplotypes has too many ways to deal the alleles.
const HIGHEST_REPLAYED_PLOIDY: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Normalised alleles, present or not in each pool.
    Alleles,
    /// One sample's records, by the sequences that they spell.
    Haplotypes { matching: Match, ploidy: usize },
}

/// The group, a pool or a sample.
pub struct Scope {
    pub name: String,
    /// Its chromosome copies.
    pub ploidy: u32,
}

pub struct Design {
    pub method: Method,
    pub callers: Vec<String>,
    /// The group first.
    pub scopes: Vec<Scope>,
    /// For each truth sample, the scopes that hold it.
    pub scopes_of_sample: Vec<Vec<usize>>,
    /// For each caller, the scopes that it has calls for, in order.
    pub scopes_of_caller: Vec<Vec<usize>>,
}

impl Design {
    /// Also tells each source which columns to use.
    pub fn new(cli: &Cli, callers: Vec<String>, sources: &mut [Source]) -> Result<Self> {
        let sheet = cli.sheet.as_deref().map(|path| Sheet::read(Input::open_path(path)?)).transpose()?;
        for source in sources.iter_mut() {
            let (wanted, other) = match source.side {
                Side::Truth => (&cli.truth_sample, &cli.sample),
                Side::Call => (&cli.sample, &cli.truth_sample),
            };
            source
                .select_columns(wanted.as_deref(), other.as_deref().filter(|_| source.side == Side::Truth))?;
        }
        let mut pools = match sheet {
            Some(sheet) => pools_of_sheet(sheet),
            None => pools_of_headers(sources)?,
        };
        if let Some(name) = cli.sample.as_ref().filter(|name| pools.iter().any(|pool| pool.name == **name)) {
            pools.retain(|pool| pool.name == *name);
        }
        let method = choose_method(cli.matching, !pools.is_empty(), sources)?;
        let scopes_of_caller = vec![vec![GROUP]; callers.len()];
        let scopes = vec![Scope { name: "all".to_owned(), ploidy: 0 }];
        let mut design = Self { method, callers, scopes, scopes_of_sample: Vec::new(), scopes_of_caller };
        if method == Method::Alleles {
            design.assign(if pools.is_empty() { pools_of_samples(sources) } else { pools }, sources)?;
        }
        Ok(design)
    }

    /// Roughly the memory that a variant takes, beside one of a single sample.
    pub fn width(&self) -> usize {
        1 + self.scopes.len() / 8 + self.scopes_of_sample.len() / 64
    }

    fn assign(&mut self, pools: Vec<Pool>, sources: &mut [Source]) -> Result<()> {
        let mut samples = FxHashMap::default();
        for (scope, pool) in (GROUP + 1..).zip(&pools) {
            let ploidy = pool.ploidy.unwrap_or(DEFAULT_PLOIDY * pool.members.len() as u32);
            self.scopes.push(Scope { name: pool.name.clone(), ploidy });
            for member in &pool.members {
                let sample = *samples.entry(member.as_str()).or_insert_with(|| {
                    self.scopes_of_sample.push(vec![GROUP]);
                    self.scopes_of_sample.len() - 1
                });
                self.scopes_of_sample[sample].push(scope);
            }
        }
        let (truths, calls): (Vec<_>, Vec<_>) =
            sources.iter_mut().partition(|source| source.side == Side::Truth);
        if pools.is_empty() {
            self.take_every_sample(truths);
        } else {
            find_members(&samples, truths)?;
        }
        for source in calls {
            find_pools(&pools, source);
            self.scopes_of_caller[source.caller]
                .extend(source.columns.iter().filter_map(|column| column.stands_for));
        }
        for scopes in &mut self.scopes_of_caller {
            scopes.sort_unstable();
            scopes.dedup();
        }
        let uncalled = (GROUP + 1..)
            .zip(&pools)
            .filter(|(scope, _)| self.scopes_of_caller.iter().all(|of| !of.contains(scope)));
        let uncalled: Vec<_> =
            uncalled.map(|(_, pool)| pool.name.as_str()).filter(|name| !name.is_empty()).collect();
        if !uncalled.is_empty() {
            note!(
                "no column or file of calls is named {}; their members count in 'all' only",
                example_names(uncalled.into_iter())
            );
        }
        Ok(())
    }

    /// With no word on pools, the group is everyone in the truth.
    fn take_every_sample(&mut self, truths: Vec<&mut Source>) {
        let mut samples = FxHashMap::default();
        for column in
            truths.into_iter().flat_map(|source| &mut source.columns).filter(|column| column.index.is_some())
        {
            let next = samples.len();
            column.stands_for = Some(*samples.entry(column.name.clone()).or_insert(next));
        }
        self.scopes_of_sample = vec![vec![GROUP]; samples.len()];
    }
}

/// A sheet that names no pools makes one nameless pool, which only the group reports.
fn pools_of_sheet(mut sheet: Sheet) -> Vec<Pool> {
    for row in &mut sheet.rows {
        row.pool.get_or_insert_default();
    }
    sheet.pools()
}

fn pools_of_headers(sources: &[Source]) -> Result<Vec<Pool>> {
    let mut pools: Vec<Pool> = Vec::new();
    for source in sources.iter().filter(|source| source.side == Side::Call) {
        let listed = Pool::from_variants(source.header()).with_context(|| source.name().to_owned())?;
        // A header outlives columns that `bcftools view -s` removed.
        let has_column = |pool: &Pool| {
            source.header().samples().is_empty() || source.header().samples().contains(&pool.name)
        };
        for pool in listed.into_iter().filter(|pool| !pool.members.is_empty() && has_column(pool)) {
            match pools.iter().find(|known| known.name == pool.name) {
                Some(known) if known.members == pool.members => {}
                Some(_) => bail!(
                    "{}: pool '{}' has other members in an earlier file; give --sheet",
                    source.name(),
                    pool.name
                ),
                None => pools.push(pool),
            }
        }
    }
    // Two call sets of the same pools, or one with itself, are compared column by column.
    let truth = names_on(Side::Truth, sources);
    let is_pooled_truth =
        pools.iter().all(|pool| truth.contains(&pool.name) && !truth.contains(&pool.members[0]));
    if is_pooled_truth {
        pools.iter_mut().for_each(|pool| pool.members = vec![pool.name.clone()]);
    }
    Ok(pools)
}

fn names_on(side: Side, sources: &[Source]) -> Vec<String> {
    let columns = sources.iter().filter(|source| source.side == side).flat_map(|source| &source.columns);
    let mut seen = FxHashSet::default();
    columns
        .filter(|column| column.index.is_some() && seen.insert(&column.name))
        .map(|column| column.name.clone())
        .collect()
}

/// If every column of the calls is a sample of the truth, each is a pool of one.
fn pools_of_samples(sources: &[Source]) -> Vec<Pool> {
    let (truth, called) =
        (FxHashSet::from_iter(names_on(Side::Truth, sources)), names_on(Side::Call, sources));
    let ploidy = sources.iter().find(|source| source.side == Side::Truth).and_then(Source::usual_ploidy);
    let pool = |name: &String| {
        truth.contains(name).then(|| Pool {
            name: name.clone(),
            ploidy: ploidy.map(|n| n as u32),
            members: vec![name.clone()],
        })
    };
    called.iter().map(pool).collect::<Option<_>>().unwrap_or_default()
}

fn choose_method(asked: Option<Match>, has_pools: bool, sources: &[Source]) -> Result<Method> {
    let is_one_sample = |source: &&Source| source.has_genotypes() && source.columns.len() == 1;
    let unfit = sources.iter().find(|source| !is_one_sample(source));
    let callers = sources.iter().map(|source| source.caller + 1).max().unwrap_or(1);
    let one_name_each = names_on(Side::Truth, sources).len() == 1
        && (0..callers).all(|caller| {
            let of_caller =
                sources.iter().filter(|source| source.side == Side::Call && source.caller == caller);
            FxHashSet::from_iter(of_caller.map(|source| &source.columns[0].name)).len() == 1
        });
    let ploidies = || sources.iter().filter_map(Source::usual_ploidy);
    let is_diploid = sources.iter().all(Source::is_at_most_diploid) && ploidies().any(|ploidy| ploidy == 2);
    let is_single = unfit.is_none() && one_name_each;
    let ploidy =
        ploidies().max().filter(|ploidy| (2..=HIGHEST_REPLAYED_PLOIDY).contains(ploidy)).unwrap_or(2);
    Ok(match asked {
        Some(Match::Genotype) if !is_single => {
            let cause = match unfit {
                Some(source) if source.has_genotypes() => format!("{} has several samples", source.name()),
                Some(source) => format!("{} has no genotyped samples", source.name()),
                None => "the files name several samples".to_owned(),
            };
            bail!(usage_error(format_args!(
                "--match genotype needs one sample with GT a side, but {cause}; \
                 see --sample and --truth-sample"
            )))
        }
        Some(Match::Genotype) => Method::Haplotypes { matching: Match::Genotype, ploidy },
        None if is_single && is_diploid => Method::Haplotypes { matching: Match::Genotype, ploidy },
        Some(Match::Allele) if is_single && is_diploid && !has_pools => {
            Method::Haplotypes { matching: Match::Allele, ploidy }
        }
        _ => Method::Alleles,
    })
}

/// A file of one sample may be named after it instead of its column.
fn find_members(samples: &FxHashMap<&str, usize>, truths: Vec<&mut Source>) -> Result<()> {
    let (mut missing, mut seen) = (samples.clone(), Vec::new());
    let is_only_file = truths.len() == 1;
    for source in truths {
        let by_file = samples.get(source.label.as_str()).filter(|_| source.columns.len() == 1).copied();
        if is_only_file && by_file.is_none() && source.columns[0].index.is_none() {
            note!("{}: has no samples, so every pool is taken to hold all its alleles", source.name());
            return Ok(());
        }
        for Column { name, stands_for, .. } in &mut source.columns {
            *stands_for = samples.get(name.as_str()).copied().or(by_file);
            missing.remove(name.as_str());
            seen.push(name.clone());
        }
        missing.retain(|_, sample| Some(*sample) != source.columns[0].stands_for);
        source.columns.retain(|column| column.stands_for.is_some());
    }
    let mut missing: Vec<_> = missing.into_keys().collect();
    missing.sort_unstable();
    ensure!(missing.is_empty(), {
        let (missing, seen) =
            (example_names(missing.into_iter()), example_names(seen.iter().map(String::as_str)));
        anyhow!("the truth lacks the samples {missing}; it has {seen}")
    });
    Ok(())
}

/// A file of one pool may have the pool's name in its own, as in `lofreq.pool1.vcf`.
fn find_pools(pools: &[Pool], source: &mut Source) {
    let named = || (GROUP + 1..).zip(pools).filter(|(_, pool)| !pool.name.is_empty());
    let label = &source.label;
    let is_in_label = |name: &str| {
        let is_word = |(at, _): (usize, &str)| {
            !label[..at].ends_with(char::is_alphanumeric)
                && !label[at + name.len()..].starts_with(char::is_alphanumeric)
        };
        pools.len() == 1 || label.match_indices(name).any(is_word)
    };
    let by_file = named().filter(|(_, pool)| is_in_label(&pool.name)).max_by_key(|(_, pool)| pool.name.len());
    let by_file = by_file.filter(|_| source.columns.len() == 1);
    for column in &mut source.columns {
        column.stands_for =
            named().find(|(_, pool)| pool.name == column.name).or(by_file).map(|(scope, _)| scope);
    }
}
