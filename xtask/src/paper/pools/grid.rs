//! Running every caller on every cell of the grid that the cohort can fill.

use std::fs;

use anyhow::{Context, Result, ensure};
use ngs_core::{cli::shell_word, note, pool::Pool, sheet::Sheet};
use serde_json::Value;

use crate::{
    shell::Shell,
    usage::{Usage, measure_once},
};

pub const SIZES: [usize; 4] = [4, 8, 16, 32];
pub const FRACTIONS: [f64; 4] = [1.0, 0.5, 0.25, 0.125];
const GROUPS: [usize; 4] = [1, 2, 4, 8];

pub struct Caller {
    pub name: String,
    pub command: String,
}

/// One pool size, share of the reads and number of pools called together.
pub struct Cell {
    pub size: usize,
    pub fraction: f64,
    pub group: usize,
    /// The pools scored together: the largest group, so that all groups face the same truth.
    pub block: usize,
    /// By caller, the mean for one group; none if it failed.
    pub usage: Vec<Option<Usage>>,
    /// By block, `vcf-eval`'s results.
    pub results: Vec<Value>,
    /// The first block's sweep.
    pub sweep: String,
}

pub struct Grid<'a> {
    pub shell: Shell,
    pub callers: &'a [Caller],
    pub seed: u64,
    /// Whether a caller may need its BAM files indexed.
    pub indexes: bool,
}

impl Grid<'_> {
    pub fn run(&self, mut sheet: Sheet) -> Result<Vec<Cell>> {
        let mut cells = Vec::new();
        for size in SIZES {
            sheet.deal_into_pools(size);
            let pools: Vec<_> = sheet.pools().into_iter().filter(|pool| pool.members.len() == size).collect();
            let Some(&block) = GROUPS.iter().rfind(|&&group| group <= pools.len()) else { continue };
            for fraction in FRACTIONS {
                note!("{size} samples a pool, {}% of the reads", 100.0 * fraction);
                let seed = self.seed;
                self.shell.run(&format!(
                    r#"pool-merge -l 1 -r "$REF" --pool-size {size} --fraction {fraction} --seed {seed} \
                           --split . "$SHEET""#
                ))?;
                if self.indexes {
                    self.shell.run(&format!(
                        "for pool in $(seq {}); do samtools index pool$pool.bam; done",
                        pools.len()
                    ))?;
                }
                for group in GROUPS.into_iter().filter(|&group| group <= block) {
                    let usage = vec![Some(Usage::default()); self.callers.len()];
                    let mut cell = Cell {
                        size,
                        fraction,
                        group,
                        block,
                        usage,
                        results: Vec::new(),
                        sweep: String::new(),
                    };
                    let runs = pools.len() / block * block / group;
                    pools.chunks_exact(block).try_for_each(|pools| self.run_block(pools, runs, &mut cell))?;
                    cells.push(cell);
                }
            }
        }
        ensure!(!cells.is_empty(), "{}: the study needs at least {} samples", sheet.name, SIZES[0]);
        Ok(cells)
    }

    fn run_block(&self, pools: &[Pool], runs: usize, cell: &mut Cell) -> Result<()> {
        let mut named_files = String::new();
        for (index, (caller, total)) in self.callers.iter().zip(&mut cell.usage).enumerate() {
            let mut files = String::new();
            for group in pools.chunks(cell.group) {
                let Some(sum) = total else { break };
                let bams: Vec<_> = group.iter().map(|pool| format!("{}.bam", pool.name)).collect();
                let ploidy = group[0].ploidy.context("a sheet gives every pool a ploidy")?;
                let shell = self.shell.with("POOLS", bams.join(" ")).with("PLOIDY", ploidy.to_string());
                let file = format!(
                    "caller{index}.{}.vcf",
                    if group.len() == 1 { group[0].name.clone() } else { format!("from_{}x", group[0].name) }
                );
                match measure_once(&shell, &format!("(\n{}\n) > {file}", caller.command)) {
                    Ok(Usage { cpu, megabytes, .. }) => {
                        (sum.cpu, sum.megabytes) = (sum.cpu + cpu / runs as f64, sum.megabytes.max(megabytes))
                    }
                    Err(error) if index == 0 => return Err(error),
                    Err(error) => {
                        note!("{} is left out of groups of {}: {error:#}", caller.name, cell.group);
                        *total = None;
                    }
                }
                files += &format!(" --caller {}", shell_word(&format!("{}={file}", caller.name)));
            }
            named_files.extend(total.map(|_| files));
        }
        let quoted = |name: &str| format!("\"{}\"", name.replace('"', "\"\""));
        let rows = pools
            .iter()
            .flat_map(|pool| pool.members.iter().map(|member| format!("{},{}\n", quoted(member), pool.name)));
        fs::write(
            self.shell.path("block.csv"),
            String::from_iter(std::iter::once("sample,pool\n".to_owned()).chain(rows)),
        )?;
        cell.results.push(self.shell.json(&format!(
            r#"vcf-eval --format json -r "$REF" --truth "$TRUTH" --confident "$BED" \
                   --sheet block.csv --sweep sweep.tsv {named_files}"#
        ))?);
        if cell.sweep.is_empty() {
            cell.sweep = fs::read_to_string(self.shell.path("sweep.tsv"))?;
        }
        Ok(())
    }
}
