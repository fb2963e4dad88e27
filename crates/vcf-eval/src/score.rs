//! Reading a call's score, whatever field and scale it has.

use anyhow::{Context, Result, bail};
use ngs_core::{cli::usage_error, phred, text, vcf::Record};

use crate::{cli::Scale, verdict::Score};

/// The Phred value of the smallest p-value there is.
const HIGHEST_PHRED: f64 = 3300.0;

enum Place {
    Quality,
    Info(String),
    Format(String),
}

pub struct Scoring {
    pub name: String,
    fields: Vec<(Place, Scale)>,
}

impl Scoring {
    pub fn new(fields: &[String], scale: Option<Scale>) -> Result<Self> {
        let parse = |field: &String| {
            let (column, key) = field.split_once('/').unwrap_or((field, ""));
            let place = match (column.to_uppercase().as_str(), key.to_owned()) {
                ("QUAL", key) if key.is_empty() => Place::Quality,
                ("INFO", key) if !key.is_empty() => Place::Info(key),
                ("FORMAT" | "FMT", key) if !key.is_empty() => Place::Format(key),
                _ => {
                    bail!(usage_error(format_args!("--score '{field}' is not QUAL, INFO/KEY or FORMAT/KEY")))
                }
            };
            let usual = match key {
                "" | "GQ" => Scale::Phred,
                "PVAL" | "PV" | "P" => Scale::PValue,
                _ => Scale::High,
            };
            Ok((place, scale.unwrap_or(usual)))
        };
        Ok(Self { name: fields.join(","), fields: fields.iter().map(parse).collect::<Result<_>>()? })
    }

    /// The score of ALT number `allele` (from 1), or of the whole record. Of several samples' or
    /// alleles' values it takes the best; `column` limits it to one sample.
    pub fn read(
        &self,
        record: &Record<'_>,
        allele: Option<usize>,
        column: Option<usize>,
    ) -> Result<Option<Score>> {
        for (field, (place, scale)) in (0..=u8::MAX).zip(&self.fields) {
            let mut best = None;
            let mut consider = |list: &[u8]| -> Result<()> {
                let values = list.split(|&byte| byte == b',');
                let is_per_allele = values.clone().count() == record.each_alternate().count();
                for (number, value) in (1..).zip(values) {
                    if !is_per_allele || allele.is_none_or(|allele| allele == number) {
                        best = Score::best(best, merit(value, *scale)?.map(|merit| Score { merit, field }));
                    }
                }
                Ok(())
            };
            match place {
                // QUAL is read unasked, so one such as `NA` is no reason to stop.
                Place::Quality => {
                    best = merit(record.quality, *scale).unwrap_or(None).map(|merit| Score { merit, field })
                }
                Place::Info(key) => record.info(key.as_bytes()).map_or(Ok(()), consider)?,
                Place::Format(key) => {
                    let cells = record.sample_values(key.as_bytes()).enumerate();
                    let mut wanted = cells.filter(|(index, _)| column.is_none_or(|column| column == *index));
                    wanted.try_for_each(|(_, cell)| cell.map_or(Ok(()), &mut consider))?;
                }
            }
            if best.is_some() {
                return Ok(best);
            }
        }
        Ok(None)
    }

    /// The Phred value of a score that promises an error rate.
    pub fn promise(&self, score: Score) -> Option<f64> {
        matches!(self.scale(score), Scale::Phred | Scale::PValue).then_some(score.merit)
    }

    /// The score as its field spells it.
    pub fn value(&self, score: Score) -> f64 {
        match self.scale(score) {
            Scale::Phred | Scale::High => score.merit,
            Scale::PValue => phred::to_error(score.merit),
            Scale::Low => -score.merit,
        }
    }

    fn scale(&self, score: Score) -> Scale {
        self.fields[usize::from(score.field)].1
    }
}

fn merit(value: &[u8], scale: Scale) -> Result<Option<f64>> {
    if matches!(value, b"" | b".") {
        return Ok(None);
    }
    let number = parse_share(value)
        .with_context(|| format!("the score '{}' is not a number", text::excerpt(value)))?;
    let merit = match scale {
        Scale::Phred | Scale::High => number,
        Scale::PValue => phred::from_error(number).clamp(0.0, HIGHEST_PHRED),
        Scale::Low => -number,
    };
    Ok((!merit.is_nan()).then(|| merit.clamp(-1e30, 1e30)))
}

/// A number, which VarScan spells as a percentage.
pub fn parse_share(value: &[u8]) -> Option<f64> {
    match value.strip_suffix(b"%") {
        Some(percent) => text::parse::<f64>(percent).map(|percent| percent / 100.0),
        None => text::parse(value),
    }
}
