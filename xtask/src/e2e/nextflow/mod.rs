//! The Nextflow pipeline, as closely as it can be checked without Nextflow.
//!
//! Each process's own text is run among symlinked inputs, in the order of the `test` profile.

mod process;
mod wiring;

use std::{
    cell::RefCell,
    collections::{BTreeMap, BTreeSet},
    fs,
    path::PathBuf,
};

use anyhow::{Context, Result};

use self::process::{Files, Process, Task, between};
use super::Checks;
use crate::shell::{Shell, TOOLS, root};

/// The samples of `fixtures/chain`, two to a pool.
const SAMPLES: [&str; 4] = ["s1", "s2", "s3", "s4"];
/// Given to one task, where it would do harm if it reached the command.
const AWKWARD_ID: &str = "it's $(exit 1); Zoë";

struct Pipeline<'a> {
    shell: &'a Shell,
    fasta: Files,
    modules_run: RefCell<BTreeSet<String>>,
}

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    shell.require(&["bwa", "samtools", "bcftools", "python3", "multiqc"])?;
    checks.equal(
        "the files parse, and their calls, outputs and parameters agree",
        wiring::faults(shell)?,
        vec![],
    );

    shell.run("rm -rf work multiqc; mkdir work")?;
    let pipeline = Pipeline { shell, fasta: fixture("ref.fa"), modules_run: RefCell::default() };
    let reads = SAMPLES.map(|sample| pipeline.base_calling(checks, sample));
    let bams = pipeline.mapping_quality(checks, &reads.into_iter().collect::<Result<Vec<_>>>()?)?;
    pipeline.pooled_calling(checks, &bams)?;
    let modules = shell.run(r#"cd "$ROOT"/nextflow/modules; find * -name main.nf | xargs dirname"#)?;
    let modules = BTreeSet::from_iter(modules.lines().map(str::to_owned));
    checks.equal("every process's script and stub ran", pipeline.modules_run.take(), modules);

    let report = shell.json(
        "mkdir multiqc; find work -name '*_mqc.json' -size +0 -exec cp -t multiqc {} +
         multiqc --strict --quiet --no-version-check --no-ai -o multiqc multiqc > /dev/null
         cat multiqc/multiqc_data/multiqc_data.json",
    )?;
    let tables = report["report_saved_raw_data"].as_object().context("MultiQC saved no tables")?;
    let is_shown = |tool: &&str| tables.keys().any(|table| table.contains(&tool.replace('-', "_")));
    checks.equal(
        "MultiQC shows every tool",
        Vec::from_iter(TOOLS.into_iter().filter(is_shown)),
        TOOLS.to_vec(),
    );

    if shell.has("nextflow") {
        shell.run(r#"nextflow run "$ROOT"/nextflow -profile test --outdir results"#)?;
        checks.at_least(
            "SNV F1 of Nextflow's own run",
            snv_f1(&[shell.path("results/cohort.scores.tsv")])?,
            0.9,
        );
    } else {
        println!("  Nextflow itself is not on PATH, and was not run");
    }
    Ok(())
}

fn fixture(name: &str) -> Files {
    vec![root().join("fixtures/chain").join(name)]
}

fn snv_f1(scores: &[PathBuf]) -> Result<f64> {
    let text = fs::read_to_string(&scores[0])?;
    let mut columns = text.lines().map(|line| line.split('\t'));
    let (names, values) = columns.next().zip(columns.next()).context("no scores")?;
    Ok(names.zip(values).find(|cell| cell.0 == "f1").context("no f1")?.1.parse()?)
}

impl Pipeline<'_> {
    fn outputs(&self, module: &str, task: &Task<'_>) -> Result<BTreeMap<String, Files>> {
        self.modules_run.borrow_mut().insert(module.to_owned());
        Process::read(module)?.run(self.shell, task)
    }

    /// The main output of a task with no options.
    fn run(&self, module: &str, id: &str, files: &[(&str, &[PathBuf])]) -> Result<Files> {
        self.run_task(module, &Task { id, args: "", files, values: &[] })
    }

    fn run_task(&self, module: &str, task: &Task<'_>) -> Result<Files> {
        let main = Process::read(module)?.emits().next().context("no output")?.to_owned();
        self.outputs(module, task)?.remove(&main).context("no main output")
    }

    /// Checks that two scripts print the same. `files` are their `$A`, `$B` and `$MODEL`.
    fn same(
        &self,
        checks: &mut Checks,
        what: &str,
        scripts: [&str; 2],
        files: [&[PathBuf]; 3],
    ) -> Result<()> {
        let shell = self.shell.with("A", &files[0][0]).with("B", &files[1][0]).with("MODEL", &files[2][0]);
        let [gathered, single] = scripts.map(|script| shell.with("REF", &self.fasta[0]).run(script));
        let (gathered, single) = (gathered?, single?);
        checks.holds(&format!("{what} equals a single run"), !single.is_empty() && gathered == single);
        Ok(())
    }

    fn base_calling(&self, checks: &mut Checks, id: &str) -> Result<Files> {
        let profile = fs::read_to_string(root().join("nextflow/conf/test.config"))?;
        let args = between(&profile, "ext.args = { \"", "\" }").next().context("no options to simulate")?;
        let (args, genome) = (args.replace("${meta.id[-1]}", &id[1..]), fixture(&format!("{id}.fa")));
        let task = Task { id, args: &args, files: &[("fasta", &genome)], values: &[] };
        let run = self.run_task("intensityio/simulate", &task)?;
        let listing = fs::read_to_string(&self.run("intensityio/list", id, &[("run", &run)])?[0])?;
        let mut tiles = Files::new();
        for (place, (lane, tile)) in listing.lines().filter_map(|line| line.split_once('\t')).enumerate() {
            let (id, values) = (&format!("{id}.{place:06}"), &[("lane", lane), ("tile", tile)]);
            tiles.extend(
                self.run_task("intensityio/read", &Task { id, args: "", files: &[("run", &run)], values })?,
            );
        }
        let model = self.run("ibiscall/train", id, &[("tiles", &tiles), ("control", &[])])?;
        let mut parts = Files::new();
        for (place, tile) in tiles.chunks(1).enumerate() {
            parts.extend(self.run(
                "ibiscall/call",
                &format!("{id}.{place:06}"),
                &[("tiles", tile), ("model", &model)],
            )?);
        }
        let reads = self.run("cat", id, &[("parts", &parts)])?;
        let scripts = [r#"zcat "$A""#, r#"intensity-io read "$B" | ibis-call --model "$MODEL""#];
        self.same(
            checks,
            &format!("{id}, called in {} tiles,", parts.len()),
            scripts,
            [&reads, &run, &model],
        )?;
        Ok(reads)
    }

    fn mapping_quality(&self, checks: &mut Checks, reads: &[Files]) -> Result<Vec<Files>> {
        let fasta = ("fasta", &self.fasta[..]);
        let index = self.run("bwa/index", "reference", &[fasta])?;
        let align = |id, reads: &Files| self.run("bwa/mem", id, &[("reads", reads), ("index", &index)]);
        let aligned: Vec<_> =
            SAMPLES.into_iter().zip(reads).map(|(id, reads)| align(id, reads)).collect::<Result<_>>()?;
        let repeats = self.run("qtipfit/index", "reference", &[fasta])?;
        let repeats = ("repeats", &repeats[..]);
        let tandem =
            align("tandem", &self.run("qtipsim", "tandem", &[("bam", &aligned[0]), fasta, repeats])?)?;
        let model = self.run("qtipfit/train", "tandem", &[("bam", &tandem), fasta, repeats])?;
        let apply = |(id, bam): (_, &Files)| {
            self.run("qtipfit/apply", id, &[("bam", bam), fasta, repeats, ("model", &model)])
        };
        let calibrated: Vec<_> = SAMPLES.into_iter().zip(&aligned).map(apply).collect::<Result<_>>()?;

        let join = |bams: &[Files]| {
            Vec::from_iter(bams.iter().map(|bam| format!("'{}'", bam[0].display()))).join(" ")
        };
        let gathered = format!("samtools cat {} | samtools view", join(&calibrated));
        let single = format!(
            r#"samtools cat {} | qtip-fit -r "$REF" --model "$MODEL" | samtools view"#,
            join(&aligned)
        );
        self.same(checks, "MAPQ, set file by file,", [&gathered, &single], [&model; 3])?;
        let ids = [AWKWARD_ID].into_iter().chain(SAMPLES.into_iter().skip(1));
        ids.zip(&calibrated).map(|(id, bam)| self.run("samtools/sort", id, &[("bam", bam)])).collect()
    }

    fn pooled_calling(&self, checks: &mut Checks, bams: &[Files]) -> Result<()> {
        let (fasta, bams, sheet) =
            (("fasta", &self.fasta[..]), bams.concat(), [self.shell.path("samples.csv")]);
        let rows = SAMPLES.iter().zip(&bams).enumerate().map(|(index, (sample, bam))| {
            format!("\"{sample}\",\"pool{}\",{:?}\n", index / 2 + 1, bam.file_name().unwrap_or_default())
        });
        fs::write(&sheet[0], format!("sample,pool,path\n{}", String::from_iter(rows)))?;
        let pools = self.run("poolmerge", "cohort", &[("sheet", &sheet), ("bams", &bams), fasta])?;
        let indexes = self.run("samtools/index", "cohort", &[("bam", &pools)])?;
        let (bams, indexes) = (("bams", &pools[..]), ("indexes", &indexes[..]));
        let model = self.run("poolsnv/train", "cohort", &[bams, indexes, fasta])?;
        let task = Task { id: "cohort", args: "", files: &[("bam", &pools)], values: &[("bases", "2000")] };
        let mut parts = Files::new();
        for (place, bed) in self.run_task("samtools/shard", &task)?.chunks(1).enumerate() {
            let files = [bams, indexes, ("targets", bed), fasta, ("model", &model)];
            parts.extend(self.run("poolsnv/call", &format!("cohort.{place:06}"), &files)?);
        }
        let calls = self.run("bcftools/concat", "cohort", &[("parts", &parts)])?;
        let scripts =
            [r#"bcftools view -H "$A""#, r#"pool-snv -r "$REF" --model "$MODEL" "$B" | bcftools view -H"#];
        self.same(checks, &format!("the VCF of {} regions", parts.len()), scripts, [&calls, &pools, &model])?;
        let (truth, confident) = (fixture("truth.vcf"), fixture("confident.bed"));
        let scores = self.run(
            "vcfeval",
            "cohort",
            &[("calls", &calls), fasta, ("truth", &truth), ("confident", &confident)],
        )?;
        checks.at_least("SNV F1 of the whole chain", snv_f1(&scores)?, 0.9);
        Ok(())
    }
}
