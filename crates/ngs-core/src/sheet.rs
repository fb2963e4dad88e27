//! The sample sheet: one row a sample, with its file, pool, fraction and ploidy.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;

use crate::{io::Input, pool::Pool, table::Table};

/// A sample's ploidy where the sheet gives none.
pub const DEFAULT_PLOIDY: u32 = 2;
const HIGHEST_PLOIDY: f64 = 1e6;

/// The names that the column of samples may have.
pub const SAMPLE: &[&str] = &["sample", "sampleid", "samplename", "individual"];
const PATH: &[&str] = &["path", "bam", "cram", "file", "filepath", "filename"];
/// The names that the column of pools may have.
pub const POOL: &[&str] = &["pool", "poolid", "poolname"];
const FRACTION: &[&str] = &["fraction"];
const PLOIDY: &[&str] = &["ploidy"];

/// One row. A sample with several files has a row for each.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Row {
    /// The sample's name; by default its file's.
    pub sample: String,
    /// Its alignments, resolved against the sheet's folder.
    pub path: Option<PathBuf>,
    /// Its pool.
    pub pool: Option<String>,
    /// The share of its reads to keep.
    pub fraction: Option<f64>,
    /// Its chromosome copies.
    pub ploidy: Option<u32>,
}

/// A sheet in which every row has a pool, or none has.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    /// The file's name, for messages.
    pub name: String,
    /// At least one.
    pub rows: Vec<Row>,
}

impl Sheet {
    /// Reads CSV or TSV with a header. Other columns are ignored.
    pub fn read(input: Input) -> Result<Self> {
        // A process substitution has a path but no folder of its own.
        let folder = input.path().filter(|_| input.is_regular()).and_then(Path::parent);
        let folder = folder.filter(|folder| !["/dev", "/dev/fd"].map(Path::new).contains(folder));
        let folder = folder.unwrap_or(Path::new("")).to_owned();
        let mut table = Table::open(input, "the columns sample and path, or sample and pool", is_header)?;
        let [sample, path, pool, fraction, ploidy] =
            [SAMPLE, PATH, POOL, FRACTION, PLOIDY].map(|n| table.column(n));
        let (sample, path, pool, fraction, ploidy) = (sample?, path?, pool?, fraction?, ploidy?);

        let (mut rows, mut first_rows) = (Vec::<Row>::new(), FxHashMap::default());
        let mut labels = FileLabels::default();
        while table.advance()? {
            let text = |column: Option<usize>| -> Result<_> {
                let text =
                    column.map(|column| table.text(column)).transpose()?.filter(|text| !text.is_empty());
                ensure!(
                    !text.is_some_and(|text| text.contains(char::is_control)),
                    table.error("a cell holds a tab, line end or control character")
                );
                Ok(text)
            };
            let number = |column: Option<usize>| column.map_or(Ok(None), |column| table.number(column));
            let check = |holds: bool, cause: &str| if holds { Ok(()) } else { Err(table.error(cause)) };

            let (path, fraction, ploidy) =
                (text(path)?.map(|path| folder.join(path)), number(fraction)?, number(ploidy)?);
            let sample = match (text(sample)?, &path) {
                (Some(sample), _) => sample.to_owned(),
                (None, Some(path)) => labels.of(path).map_err(|error| table.error(error))?,
                (None, None) => return Err(table.error("the row names no sample")),
            };
            check(
                fraction.is_none_or(|share| (0.0..=1.0).contains(&share)),
                "a fraction lies between 0 and 1",
            )?;
            let is_count = |copies: f64| copies.fract() == 0.0 && (1.0..=HIGHEST_PLOIDY).contains(&copies);
            check(ploidy.is_none_or(is_count), "a ploidy is a whole number from 1")?;
            let row = Row {
                sample,
                path,
                pool: text(pool)?.map(str::to_owned),
                fraction,
                ploidy: ploidy.map(|n| n as u32),
            };

            let is_like_first = rows.first().is_none_or(|first| first.pool.is_some() == row.pool.is_some());
            check(is_like_first, "some rows name a pool and some do not")?;
            let earlier = *first_rows.entry((row.sample.clone(), row.pool.clone())).or_insert(rows.len());
            if let Some(earlier) = rows.get(earlier) {
                let agrees = (earlier.fraction, earlier.ploidy) == (row.fraction, row.ploidy);
                check(agrees, &format!("'{}' has another fraction or ploidy in an earlier row", row.sample))?;
            }
            rows.push(row);
        }
        ensure!(!rows.is_empty(), "{}: has no samples", table.name());
        Ok(Self { name: table.name().to_owned(), rows })
    }

    /// Replaces the pools with `pool1`, `pool2` and so on, of `size` samples each in the sheet's order.
    pub fn deal_into_pools(&mut self, size: usize) {
        let mut numbers = FxHashMap::default();
        for row in &mut self.rows {
            let next = numbers.len();
            row.pool = Some(format!("pool{}", *numbers.entry(row.sample.clone()).or_insert(next) / size + 1));
        }
    }

    /// The pools in order of first appearance; none if the sheet names none.
    pub fn pools(&self) -> Vec<Pool> {
        let (mut pools, mut indexes) = (Vec::new(), FxHashMap::default());
        for row in &self.rows {
            let Some(name) = &row.pool else { continue };
            let index = *indexes.entry(name).or_insert_with(|| {
                pools.push(Pool { name: name.clone(), ..Pool::default() });
                pools.len() - 1
            });
            let pool = &mut pools[index];
            if !pool.members.contains(&row.sample) {
                pool.members.push(row.sample.clone());
                pool.ploidy =
                    Some(pool.ploidy.unwrap_or(0).saturating_add(row.ploidy.unwrap_or(DEFAULT_PLOIDY)));
            }
        }
        pools
    }
}

/// Two known names, so that a title which mentions samples is not taken for the header; or one alone.
fn is_header(names: &[String]) -> bool {
    let count =
        |known: &[&[&str]]| names.iter().filter(|name| known.concat().contains(&name.as_str())).count();
    let filled = names.iter().filter(|name| !name.is_empty()).count();
    count(&[SAMPLE, PATH]) > 0 && count(&[SAMPLE, PATH, POOL, FRACTION, PLOIDY]) >= filled.min(2)
}

/// A file's name without its folder and format suffix, as a name for its sample or pool.
pub fn file_label(path: &Path) -> String {
    let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().replace(char::is_control, " ");
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    match name.rsplit_once('.') {
        Some((stem, _)) if !stem.is_empty() => stem.to_owned(),
        _ => name.to_owned(),
    }
}

/// Names samples or pools after their files, and never two files alike.
#[derive(Default)]
pub struct FileLabels(FxHashMap<String, PathBuf>);

impl FileLabels {
    /// The [`file_label`] of `path`, unless another path already has it.
    pub fn of(&mut self, path: &Path) -> Result<String> {
        let label = file_label(path);
        let first = self.0.entry(label.clone()).or_insert_with(|| path.to_owned());
        ensure!(
            first == path,
            "{} and {} would both be named '{label}'; give them sample names, or rename one",
            first.display(),
            path.display()
        );
        Ok(label)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &'static str) -> Result<Sheet> {
        Sheet::read(Input::from_reader("s.csv", text.as_bytes()))
    }

    #[test]
    fn a_pool_sums_its_members_ploidy_once_each() {
        let sheet = read(
            "Sample, pool and file list\nPool;Sample ID;BAM;Ploidy\np;a;1.bam;\np;a;2.bam;\np;;x/b.bam;1\n",
        );
        let members = vec!["a".to_owned(), "b".to_owned()];
        assert_eq!(sheet.unwrap().pools(), [Pool { name: "p".to_owned(), ploidy: Some(3), members }]);
    }

    #[test]
    fn contradictions_name_their_line() {
        for (text, cause) in [
            ("sample,pool\na,p\nb,\n", "line 3: some rows name a pool"),
            ("sample,fraction\na,50\n", "line 2: a fraction lies between"),
            ("sample,ploidy\na,2\na,4\n", "line 3: 'a' has another"),
            ("path\na/x.bam\nb/x.bam\n", "line 3: a/x.bam and b/x.bam would both be named 'x'"),
            ("sample,path\n", "has no samples"),
        ] {
            let error = read(text).unwrap_err().to_string();
            assert!(error.contains(cause), "{error}");
        }
    }
}
