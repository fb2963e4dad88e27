//! One aligner on one read set, step by step.

use std::fs;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    mapq::{self, Aligner, Reads},
    shell::{Shell, number},
    usage::{Usage, measure_once},
};

/// What was measured. It is stored, so that a study with `--keep` can be extended.
#[derive(Serialize, Deserialize)]
pub struct Trial {
    pub wrong_pct: f64,
    /// RCA and RCE of the default method.
    pub ours: [f64; 2],
    /// The same of `--method qtip`.
    pub published: [f64; 2],
    pub renaming: f64,
    pub overconfident: usize,
    /// CID and CSED.
    pub curves: [Vec<(f64, f64)>; 2],
    /// Aligning, simulating, aligning the tandem reads, training and applying.
    pub cpu: [f64; 5],
    /// The aligner's and ours.
    pub megabytes: [f64; 2],
}

impl Trial {
    pub fn run(shell: &Shell, aligner: Aligner, reads: Reads) -> Result<Self> {
        let name = format!("{}.{}", reads.stem(), aligner.name());
        let stored = shell.path(&format!("{name}.json"));
        if !stored.exists() {
            eprintln!("{name}");
            fs::write(&stored, serde_json::to_vec(&Self::measure(shell, aligner, reads, &name)?)?)?;
        }
        Ok(serde_json::from_slice(&fs::read(stored)?)?)
    }

    fn measure(shell: &Shell, aligner: Aligner, reads: Reads, name: &str) -> Result<Self> {
        reads.make(shell, "ref.fa")?;
        aligner.index(shell)?;
        let (stem, command, seed) = (reads.stem(), aligner.command(&reads), reads.seed);
        let common = format!("-t 1 -r ref.fa --repeats ref.repeats --seed {seed}");
        let align = |fastq: &str, bam: &str| -> Result<Usage> {
            let usage = measure_once(shell, &format!("{command} < {fastq} > aligned.sam"))?;
            shell.run(&format!("samtools view -u -o {bam} aligned.sam")).map(|_| usage)
        };
        let (input, tandem) = (format!("{name}.bam"), format!("{name}.tandem.bam"));
        let train = format!("qtip-fit train {common} {tandem} -o mapq.model");
        let apply = format!("qtip-fit {common} -u --ties calibrated --model mapq.model {input} -o new.bam");
        let steps = [
            align(&format!("{stem}.fq"), &input)?,
            measure_once(shell, &format!("qtip-sim {common} {input} -o tandem.fq"))?,
            align("tandem.fq", &tandem)?,
            measure_once(shell, &train)?,
            measure_once(shell, &apply)?,
        ];
        let truth = format!("{stem}.truth.tsv");
        let evaluate = format!("qtip-fit eval --truth {truth} --stats /dev/stdout -o /dev/null new.bam");
        let (score, ours) = (mapq::score(shell, &input, "new.bam", &truth)?, shell.json(&evaluate)?);
        let published = shell.json(&format!("{train} --method qtip; {apply}; {evaluate}"))?;
        let curve = |name: &str| serde_json::from_value(ours["details"][name].clone());
        Ok(Self {
            wrong_pct: 100.0 * number(&score, "/wrong")? / number(&score, "/aligned")?,
            ours: [number(&score, "/rca_pct")?, number(&score, "/rce_pct")?],
            published: [number(&published, "/summary/rca_pct")?, number(&published, "/summary/rce_pct")?],
            renaming: number(&score, "/rce_relabel_pct")?,
            overconfident: mapq::overconfident_bands(&score).len(),
            curves: [curve("cid")?, curve("csed")?],
            cpu: steps.map(|step| step.cpu),
            megabytes: [
                steps[0].megabytes,
                [1, 3, 4].map(|step| steps[step].megabytes).into_iter().fold(0.0, f64::max),
            ],
        })
    }
}
