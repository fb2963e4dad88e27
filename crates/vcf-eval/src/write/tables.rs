//! The tallies as named rows, which every output format shares.

use ngs_core::reliability::{Band, Reliability};
use serde::Serialize;

use crate::{
    Context,
    cli::Match,
    design::Method,
    read::Counts,
    tally::{Cell, Confusion, Curves, Setting, Tally, WINDOW_BASES},
    verdict::{GROUP, Kind},
};

/// The bands of quality in which promise and outcome are compared.
const QUALITY_EDGES: [u32; 7] = [0, 10, 20, 30, 40, 50, 60];

#[derive(Clone, Default, Serialize)]
pub struct Measures {
    pub truth_tp: u64,
    #[serde(rename = "fn")]
    pub missed: u64,
    pub call_tp: u64,
    pub fp: u64,
    pub sensitivity: Option<f64>,
    pub false_share: Option<f64>,
    pub balanced_accuracy: Option<f64>,
    pub precision: Option<f64>,
    pub f1: Option<f64>,
}

impl From<&Confusion> for Measures {
    fn from(counts: &Confusion) -> Self {
        Self {
            truth_tp: counts.truth_tp,
            missed: counts.missed,
            call_tp: counts.call_tp,
            fp: counts.false_calls,
            sensitivity: counts.sensitivity(),
            false_share: counts.false_share(),
            balanced_accuracy: counts.balanced_accuracy(),
            precision: counts.precision(),
            f1: counts.f1(),
        }
    }
}

#[derive(Default, Serialize)]
pub struct SummaryRow {
    pub scope: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(flatten)]
    pub measures: Measures,
    pub singletons: u64,
    pub singleton_sensitivity: Option<f64>,
    pub af_rmse: Option<f64>,
    pub wrong_genotype: u64,
    pub too_complex: u64,
    pub best_cutoff: Option<f64>,
    pub best_balanced_accuracy: Option<f64>,
    pub caller: String,
    pub stratum: String,
    #[serde(skip)]
    is_headline: bool,
}

impl SummaryRow {
    /// Whether it is of the whole group, everywhere.
    pub fn is_headline(&self) -> bool {
        self.is_headline
    }
}

/// A row of one caller and type, for the group.
#[derive(Default, Serialize)]
pub struct Keyed<Row> {
    pub caller: String,
    #[serde(rename = "type")]
    pub kind: &'static str,
    #[serde(flatten)]
    pub row: Row,
}

#[derive(Default, Serialize)]
pub struct Cutoff {
    pub cutoff: Option<f64>,
    #[serde(flatten)]
    pub measures: Measures,
}

#[derive(Serialize)]
pub struct ByCopies {
    pub allele_count: u32,
    pub truths: u64,
    pub sensitivity: Option<f64>,
}

#[derive(Serialize)]
pub struct Overlap {
    pub callers: Vec<String>,
    pub false_calls: u64,
}

#[derive(Serialize)]
pub struct InSetting {
    pub caller: String,
    pub setting: &'static str,
    pub false_calls: u64,
}

#[derive(Serialize)]
pub struct Hotspot {
    pub region: String,
    pub false_calls: u64,
}

#[derive(Default, Serialize)]
pub struct Results {
    #[serde(rename = "match")]
    pub matching: &'static str,
    pub score: String,
    pub callers: Vec<String>,
    pub summary: Vec<SummaryRow>,
    pub by_allele_count: Vec<Keyed<ByCopies>>,
    pub calibration: Vec<Keyed<Band>>,
    pub false_call_overlap: Vec<Overlap>,
    pub false_call_settings: Vec<InSetting>,
    pub false_call_hotspots: Vec<Hotspot>,
    pub files: Vec<Counts>,
    #[serde(skip)]
    pub sweep: Vec<Keyed<Cutoff>>,
    /// By caller, for both types together.
    #[serde(skip)]
    pub reliability: Vec<Reliability>,
}

/// Each type's name, and the kinds that it adds up.
const TYPES: [(&str, &[Kind]); 3] = [("snv", &[Kind::Snv]), ("indel", &[Kind::Indel]), ("all", &Kind::ALL)];

impl Results {
    pub fn new(context: &Context, files: Vec<Counts>, tally: &Tally) -> Self {
        let matching = match context.design.method {
            Method::Haplotypes { matching: Match::Genotype, .. } => "genotype",
            _ => "allele",
        };
        let (score, callers) = (context.scoring.name.clone(), context.design.callers.clone());
        let mut results = Self { matching, score, callers, files, ..Self::default() };
        for caller in 0..results.callers.len() {
            let best = TYPES.map(|(kind, kinds)| results.add_curves(context, tally, caller, kind, kinds));
            results.add_summary(context, tally, caller, &best);
        }
        results.add_false_calls(context, tally);
        results
    }

    /// Returns the best cut-off and its balanced accuracy.
    fn add_curves(
        &mut self,
        context: &Context,
        tally: &Tally,
        caller: usize,
        kind: &'static str,
        kinds: &[Kind],
    ) -> [Option<f64>; 2] {
        let mut curves = Curves::default();
        kinds.iter().for_each(|&kind| curves.merge(&tally.curves[caller][kind as usize]));
        fn keyed<Row>(caller: &str, kind: &'static str) -> impl Fn(Row) -> Keyed<Row> {
            move |row| Keyed { caller: caller.to_owned(), kind, row }
        }
        let name = &context.design.callers[caller];
        let by_copies = curves.by_copies.iter().map(|(&allele_count, found)| ByCopies {
            allele_count,
            truths: found.truths(),
            sensitivity: found.sensitivity(),
        });
        self.by_allele_count.extend(by_copies.map(keyed(name, kind)));
        self.calibration.extend(curves.reliability.bands(&QUALITY_EDGES).into_iter().map(keyed(name, kind)));
        let cutoffs = curves.sweep.points().into_iter().map(|point| Cutoff {
            cutoff: point.cutoff.map(|score| context.scoring.value(score)),
            measures: Measures::from(&point.confusion),
        });
        let first = self.sweep.len();
        self.sweep.extend(cutoffs.map(keyed(name, kind)));
        if kinds.len() > 1 {
            self.reliability.push(curves.reliability);
        }
        let rows = self.sweep[first..].iter().map(|keyed| &keyed.row);
        let best = rows.reduce(|best, row| {
            if row.measures.balanced_accuracy >= best.measures.balanced_accuracy { row } else { best }
        });
        let best = best.filter(|best| best.measures.balanced_accuracy.is_some());
        best.map_or([None; 2], |best| [best.cutoff, best.measures.balanced_accuracy])
    }

    fn add_summary(&mut self, context: &Context, tally: &Tally, caller: usize, best: &[[Option<f64>; 2]]) {
        let design = &context.design;
        for (stratum, stratum_name) in context.regions.names.iter().enumerate() {
            for &scope in &design.scopes_of_caller[caller] {
                for ((kind, kinds), best) in TYPES.into_iter().zip(best) {
                    let mut cell = Cell::default();
                    kinds.iter().for_each(|&kind| cell.merge(tally.cell(caller, scope, stratum, kind)));
                    let is_headline = scope == GROUP && stratum == 0;
                    let [best_cutoff, best_balanced_accuracy] = if is_headline { *best } else { [None; 2] };
                    self.summary.push(SummaryRow {
                        scope: design.scopes[scope].name.clone(),
                        kind,
                        measures: Measures::from(&cell.confusion),
                        singletons: cell.singletons.truths(),
                        singleton_sensitivity: cell.singletons.sensitivity(),
                        af_rmse: (cell.frequencies > 0)
                            .then(|| (cell.squared_frequency_error / cell.frequencies as f64).sqrt()),
                        wrong_genotype: cell.wrong_genotypes,
                        too_complex: cell.too_complex,
                        best_cutoff,
                        best_balanced_accuracy,
                        caller: design.callers[caller].clone(),
                        stratum: stratum_name.clone(),
                        is_headline,
                    });
                }
            }
        }
    }

    fn add_false_calls(&mut self, context: &Context, tally: &Tally) {
        let (callers, tally) = (&context.design.callers, &tally.false_calls);
        for (&bits, &false_calls) in &tally.by_callers {
            let sharing = callers.iter().enumerate().filter(|(index, _)| bits >> index & 1 == 1);
            self.false_call_overlap
                .push(Overlap { callers: sharing.map(|(_, name)| name.clone()).collect(), false_calls });
        }
        self.false_call_overlap.sort_by_key(|overlap| std::cmp::Reverse(overlap.false_calls));
        for (index, caller) in callers.iter().enumerate() {
            self.false_call_settings.extend(Setting::ALL.map(|setting| InSetting {
                caller: caller.clone(),
                setting: setting.name(),
                false_calls: tally.by_setting.get(&(index, setting)).copied().unwrap_or(0),
            }));
        }
        for (contig, window, false_calls) in tally.hotspots() {
            let (name, start) = (&context.reference.contigs()[contig].name, window * WINDOW_BASES);
            self.false_call_hotspots.push(Hotspot {
                region: format!("{name}:{}-{}", start + 1, start + WINDOW_BASES),
                false_calls,
            });
        }
    }
}
