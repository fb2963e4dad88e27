//! A VCF with one line for each thing counted, so that its labels add up to the summary.

use std::{io::Write, path::Path};

use anyhow::Result;
use ngs_core::{
    io::Output,
    pipeline::Workers,
    pool::file_stem,
    vcf::{Format, Header, Writer},
};

use crate::{
    Context,
    verdict::{Judged, Label, Side, Spelling},
};

const DEFINITIONS: [&str; 10] = [
    r#"##INFO=<ID=SIDE,Number=1,Type=String,Description="truth or call">"#,
    r#"##INFO=<ID=CALLER,Number=1,Type=String,Description="The caller that is judged">"#,
    r#"##INFO=<ID=TYPE,Number=1,Type=String,Description="snv or indel">"#,
    r#"##INFO=<ID=LABEL,Number=1,Type=String,Description="TP, FN or FP, for the whole group">"#,
    r#"##INFO=<ID=SCORE,Number=1,Type=Float,Description="The call's score">"#,
    r#"##INFO=<ID=GENOTYPE,Number=1,Type=String,Description="The record's GT">"#,
    r#"##INFO=<ID=STRATA,Number=.,Type=String,Description="The strata that it is counted in">"#,
    r#"##INFO=<ID=WRONG_GENOTYPE,Number=0,Type=Flag,Description="Only the genotype differs">"#,
    r#"##INFO=<ID=TOO_COMPLEX,Number=0,Type=Flag,Description="Only an identical record could match it">"#,
    r#"##FORMAT=<ID=LB,Number=1,Type=String,Description="TP, FN or FP, for the pool">"#,
];

pub struct Annotator<'a> {
    context: &'a Context,
    /// Spelled so that INFO can hold them.
    callers: Vec<String>,
    strata: Vec<String>,
    /// The scopes that have a column.
    pools: Vec<usize>,
}

impl<'a> Annotator<'a> {
    pub fn new(context: &'a Context) -> Self {
        let escape = |names: &[String]| names.iter().map(|name| file_stem(name)).collect();
        let design = &context.design;
        let pools = (1..design.scopes.len())
            .filter(|scope| design.scopes_of_caller.iter().any(|of| of.contains(scope)));
        Self {
            context,
            callers: escape(&design.callers),
            strata: escape(&context.regions.names),
            pools: pools.collect(),
        }
    }

    pub fn create(&self, path: &Path, workers: &Workers) -> Result<Writer> {
        let pools = self.pools.iter().map(|&scope| self.context.design.scopes[scope].name.clone());
        let mut header = Header::new(self.context.reference.contigs(), pools.collect());
        header.push_provenance();
        DEFINITIONS.into_iter().for_each(|line| header.push(line));
        let format = Format::for_path(Some(path));
        Writer::new(Output::create(Some(path), format.content())?, format, &header, workers)
    }

    pub fn format(&self, judged: &[Judged<'_>], lines: &mut Vec<u8>) {
        let spell =
            |variant: &Judged<'_>| variant.spelling.cloned().unwrap_or_else(|| self.anchored(variant));
        let mut spelled: Vec<_> = judged.iter().map(|variant| (variant, spell(variant))).collect();
        spelled.sort_by_key(|(variant, spelling)| (variant.contig, spelling.position));
        for (variant, spelling) in spelled {
            self.write_line(variant, &spelling, lines).expect("writing to memory cannot fail");
        }
    }

    /// VCF pads an indel with the base before it, or after it at a contig's start.
    fn anchored(&self, variant: &Judged<'_>) -> Spelling {
        let (allele, mut reference) = (&variant.allele, Vec::new());
        let before = usize::from(allele.is_indel() && allele.position > 0);
        let after = usize::from(allele.is_indel()) - before;
        let position = allele.position - before;
        self.context.reference.fetch(variant.contig, position..allele.end() + after, &mut reference);
        let alternates =
            [&reference[..before], &allele.inserted, &reference[reference.len() - after..]].concat();
        Spelling { position, reference, alternates, genotype: Vec::new() }
    }

    fn write_line(
        &self,
        variant: &Judged<'_>,
        spelling: &Spelling,
        line: &mut Vec<u8>,
    ) -> std::io::Result<()> {
        let label_in = |scope| {
            let index = variant.verdicts.binary_search_by_key(&scope, |verdict| verdict.scope).ok()?;
            Some(variant.verdicts[index].label)
        };
        let spell = |label| match (label, variant.side) {
            (None | Some(Label::Absent), _) => ".",
            (Some(Label::Matched), _) => "TP",
            (_, Side::Truth) => "FN",
            (_, Side::Call) => "FP",
        };
        let (contig, label) = (
            &self.context.reference.contigs()[variant.contig].name,
            variant.group_verdict().map(|v| v.label),
        );
        let [reference, alternates, genotype] =
            [&spelling.reference, &spelling.alternates, &spelling.genotype]
                .map(|text| String::from_utf8_lossy(text));
        let side = if variant.side == Side::Truth { "truth" } else { "call" };
        write!(line, "{contig}\t{}\t.\t{reference}\t{alternates}\t.\t.\tSIDE={side}", spelling.position + 1)?;
        write!(
            line,
            ";CALLER={};TYPE={};LABEL={}",
            self.callers[variant.caller],
            variant.kind.name(),
            spell(label)
        )?;
        if let Some(score) = variant.score {
            write!(line, ";SCORE={:?}", self.context.scoring.value(score))?;
        }
        if !genotype.is_empty() {
            write!(line, ";GENOTYPE={genotype}")?;
        }
        for (index, stratum) in variant.strata.iter().skip(1).enumerate() {
            write!(line, "{}{}", if index == 0 { ";STRATA=" } else { "," }, self.strata[stratum])?;
        }
        let flags = [
            (label == Some(Label::WrongGenotype), ";WRONG_GENOTYPE"),
            (variant.is_too_complex, ";TOO_COMPLEX"),
        ];
        line.extend(flags.into_iter().filter(|flag| flag.0).flat_map(|flag| flag.1.bytes()));
        for (index, &scope) in self.pools.iter().enumerate() {
            line.extend_from_slice(if index == 0 { b"\tLB\t" } else { b"\t" });
            line.extend_from_slice(spell(label_in(scope)).as_bytes());
        }
        writeln!(line)
    }
}
