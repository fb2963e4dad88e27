//! Tables beside or in place of the reads: the chances of all four bases, and the code of each spot.

use std::{io::Write, path::Path};

use anyhow::Result;
use intensity_io::tile::{ReadStructure, Role};
use ngs_core::{
    cli::CommonArgs,
    dna,
    io::{Content, Output},
    note, text,
};

use super::{Cluster, Sink};
use crate::codebook::Codebook;

/// A spot gets its likeliest code only with this posterior.
const LEAST_POSTERIOR: f64 = 0.8;

/// Writes a row of chances for each cluster, and passes the cluster on.
pub struct Probabilities {
    output: Output,
    line: Vec<u8>,
    reads: Box<dyn Sink>,
}

impl Probabilities {
    pub fn new(path: &Path, structure: &ReadStructure, reads: Box<dyn Sink>) -> Result<Self> {
        let mut output = Output::create(Some(path), Content::Text)?;
        write!(output, "name")?;
        (1..=structure.cycles())
            .try_for_each(|cycle| write!(output, "\tA{cycle}\tC{cycle}\tG{cycle}\tT{cycle}"))?;
        writeln!(output)?;
        Ok(Self { output, line: Vec::new(), reads })
    }
}

impl Sink for Probabilities {
    fn write(&mut self, cluster: &Cluster) -> Result<()> {
        self.line.clear();
        self.line.extend(text::cell(&String::from_utf8_lossy(&cluster.name)).bytes());
        for chance in cluster.chances.as_flattened() {
            let parts = (chance * 1e5 + 0.5) as u32;
            let digit = |unit: u32| b'0' + (parts / unit % 10) as u8;
            self.line.extend([
                b'\t',
                digit(100_000),
                b'.',
                digit(10_000),
                digit(1_000),
                digit(100),
                digit(10),
                digit(1),
            ]);
        }
        self.line.push(b'\n');
        self.output.write_all(&self.line)?;
        self.reads.write(cluster)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        self.output.finish()?;
        self.reads.finish()
    }
}

/// Writes a row for each spot, with its code if it has one.
pub struct Spots {
    output: Output,
    book: Codebook,
    cycles: Vec<usize>,
    /// Spots that are unassigned, have a listed code, and have a decoy.
    counts: [u64; 3],
}

impl Spots {
    pub fn new(book: &Path, common: &CommonArgs, structure: &ReadStructure) -> Result<Self> {
        let cycles: Vec<usize> = structure.reads(Role::Template).flatten().collect();
        let (book, mut output) =
            (Codebook::open(book, cycles.len(), common.seed)?, common.create_output(Content::Text)?);
        writeln!(output, "spot\tx\ty\tcalled\tstatus\tname\tcode\tposterior")?;
        Ok(Self { output, book, cycles, counts: [0; 3] })
    }
}

impl Sink for Spots {
    fn write(&mut self, cluster: &Cluster) -> Result<()> {
        let (output, read_name) = (&mut self.output, String::from_utf8_lossy(&cluster.name));
        write!(output, "{}", text::cell(cluster.spot.unwrap_or(&read_name)))?;
        match cluster.position {
            Some([x, y]) => write!(output, "\t{x}\t{y}\t")?,
            None => write!(output, "\t\t\t")?,
        }
        output.write_all(&self.cycles.iter().map(|&cycle| cluster.letters[cycle]).collect::<Vec<u8>>())?;
        let chances: Vec<[f32; 4]> = self.cycles.iter().map(|&cycle| cluster.chances[cycle]).collect();
        let Some((entry, posterior)) = self.book.decode(&chances).filter(|found| found.1 >= LEAST_POSTERIOR)
        else {
            self.counts[0] += 1;
            return Ok(writeln!(output, "\tunassigned\t\t\t")?);
        };
        let (count, status) = if entry.name.is_some() { (1, "assigned") } else { (2, "decoy") };
        self.counts[count] += 1;
        let code: String = entry.codes.iter().map(|&code| char::from(dna::letter(code))).collect();
        let name = text::cell(entry.name.as_deref().unwrap_or_default());
        Ok(writeln!(output, "\t{status}\t{name}\t{code}\t{posterior:.4}")?)
    }

    fn finish(self: Box<Self>) -> Result<()> {
        let ([unassigned, assigned, decoyed], listed, decoys) =
            (self.counts, self.book.listed, self.book.decoys());
        note!(
            "{assigned} spots have one of {listed} codes, {decoyed} one of {decoys} decoys, {unassigned} none"
        );
        if assigned > 0 && decoys > 0 {
            let false_ones = decoyed as f64 * listed as f64 / decoys as f64;
            note!(
                "by the decoys, about {:.1}% of the assignments are false",
                100.0 * false_ones / assigned as f64
            );
        }
        self.output.finish()
    }
}

/// The IUPAC letter of the fewest bases that together have a chance of 90%.
pub fn iupac(chances: &[f32; 4]) -> u8 {
    let mut bases = [0, 1, 2, 3];
    bases.sort_by(|&one, &other| chances[other].total_cmp(&chances[one]));
    let add = |(set, sum): (usize, f32), base: usize| {
        if sum < 0.9 { (set | 1 << base, sum + chances[base]) } else { (set, sum) }
    };
    b"NACMGRSVTWYHKDBN"[bases.into_iter().fold((0, 0.0), add).0]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubt_widens_the_letter() {
        let chances = [[0.0, 0.0, 0.05, 0.95], [0.02, 0.5, 0.46, 0.02], [0.4, 0.3, 0.0, 0.3], [0.25; 4]];
        assert_eq!(&chances.each_ref().map(iupac), b"TSHN");
    }
}
