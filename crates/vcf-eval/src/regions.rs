//! Where variants are scored, and the strata that they are also counted in.

use std::ops::Range;

use anyhow::{Result, ensure};
use ngs_core::{cli::usage_error, reference::Contig, region::Targets};

use crate::{Cli, read::expand_folders};

const MOST_STRATA: usize = 63;

/// The strata that a variant lies in. Stratum 0 is all that is scored.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Strata(u64);

impl Strata {
    pub fn is_scored(self) -> bool {
        self.0 != 0
    }

    pub fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn iter(self) -> impl Iterator<Item = usize> {
        (0..(u64::BITS - self.0.leading_zeros()) as usize).filter(move |stratum| self.0 >> stratum & 1 == 1)
    }
}

pub struct Regions {
    confident: Option<Targets>,
    strata: Vec<Targets>,
    /// By stratum, starting with `all`.
    pub names: Vec<String>,
}

impl Regions {
    pub fn read(cli: &Cli, contigs: &[Contig]) -> Result<Self> {
        ensure!(
            cli.stratum.len() <= MOST_STRATA,
            usage_error(format_args!("the limit is {MOST_STRATA} strata"))
        );
        let mut confident =
            cli.region.as_deref().map(|region| Targets::parse_region(region, contigs)).transpose()?;
        for path in expand_folders(&cli.confident, &[".bed", ".bed.gz"])? {
            let more = Targets::read_bed(&path, contigs)?;
            let shared = confident.map_or_else(|| more.clone(), |confident| confident.intersection(&more));
            ensure!(shared.bases() > 0, "{}: leaves no position to score", path.display());
            confident = Some(shared);
        }
        let strata =
            cli.stratum.iter().map(|bed| Targets::read_bed(&bed.path, contigs)).collect::<Result<_>>()?;
        let mut names = vec!["all".to_owned()];
        for bed in &cli.stratum {
            ensure!(
                !names.contains(&bed.name),
                usage_error(format_args!("two strata are named '{}'", bed.name))
            );
            names.push(bed.name.clone());
        }
        Ok(Self { confident, strata, names })
    }

    /// The strata that share a position with `span`; none if the confident regions do not.
    pub fn locate(&self, contig: usize, span: Range<usize>) -> Strata {
        let touches = |targets: &Targets| targets.overlaps(contig, span.clone());
        if !self.confident.as_ref().is_none_or(touches) {
            return Strata(0);
        }
        Strata(
            self.strata
                .iter()
                .zip(1..)
                .fold(1, |bits, (stratum, bit)| bits | u64::from(touches(stratum)) << bit),
        )
    }
}
