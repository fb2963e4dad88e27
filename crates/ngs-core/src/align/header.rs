//! The SAM header, kept as text: typed parsers refuse headers that samtools accepts.

use std::{
    fmt::Write,
    sync::{Arc, OnceLock},
};

use anyhow::{Context, Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{cli, reference::Contig};

/// The header's lines and the contigs that records refer to.
#[derive(Clone, Debug, Default)]
pub struct Header {
    text: String,
    contigs: Arc<Contigs>,
}

#[derive(Debug, Default)]
struct Contigs {
    list: Vec<Contig>,
    by_name: FxHashMap<Box<[u8]>, usize>,
}

/// The first header's contigs, for later headers to share. A draft assembly's take megabytes, and
/// hundreds of files may list the same.
#[derive(Clone, Default)]
pub(super) struct KnownContigs(Arc<OnceLock<Arc<Contigs>>>);

impl Contigs {
    fn new(list: Vec<Contig>) -> Result<Self> {
        let mut by_name = FxHashMap::with_capacity_and_hasher(list.len(), Default::default());
        for (index, Contig { name, length }) in list.iter().enumerate() {
            let is_new = by_name.insert(name.as_bytes().into(), index).is_none();
            ensure!(is_new, "the header names the contig '{name}' twice");
            ensure!(*length <= i32::MAX as usize, "the contig '{name}' is over the limit of 2^31 - 1 bases");
        }
        Ok(Self { list, by_name })
    }
}

impl KnownContigs {
    /// Does [`Header::parse`].
    pub(super) fn parse(&self, text: &str) -> Result<Header> {
        let header = Header::from_lines(text);
        let contig = |line: HeaderLine<'_>| {
            let length = line.get("LN").and_then(|length| length.trim().parse().ok());
            let found =
                line.get("SN").zip(length).map(|(name, length)| Contig { name: name.to_owned(), length });
            found.with_context(|| format!("the header line '{}' lacks a valid SN or LN", line.0))
        };
        let mut contigs: Vec<_> = header.lines("@SQ").map(contig).collect::<Result<_>>()?;
        let mut seen = FxHashSet::default();
        contigs.retain(|contig| seen.insert((contig.name.clone(), contig.length)));
        Ok(Header { contigs: self.share(contigs)?, ..header })
    }

    /// Does [`Header::new`].
    pub(super) fn header(&self, text: &str, contigs: Vec<Contig>) -> Result<Header> {
        let mut header = Header::from_lines(text);
        if header.lines("@SQ").next().is_none() {
            for Contig { name, length } in &contigs {
                writeln!(header.text, "@SQ\tSN:{name}\tLN:{length}")?;
            }
        }
        Ok(Header { contigs: self.share(contigs)?, ..header })
    }

    fn share(&self, list: Vec<Contig>) -> Result<Arc<Contigs>> {
        if let Some(known) = self.0.get().filter(|known| known.list == list) {
            return Ok(Arc::clone(known));
        }
        let contigs = Arc::new(Contigs::new(list)?);
        self.0.get_or_init(|| Arc::clone(&contigs));
        Ok(contigs)
    }
}

/// One line of a header.
#[derive(Clone, Copy, Debug)]
pub struct HeaderLine<'a>(pub &'a str);

impl<'a> HeaderLine<'a> {
    /// The value of a field, such as `ID`.
    pub fn get(self, key: &str) -> Option<&'a str> {
        self.0.split('\t').skip(1).find_map(|field| field.strip_prefix(key)?.strip_prefix(':'))
    }
}

/// An `@RG` line.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadGroup<'a> {
    /// What records name in their `RG` tag.
    pub id: &'a str,
    /// `SM`.
    pub sample: Option<&'a str>,
}

impl Header {
    /// Parses SAM header text, and takes the contigs from its `@SQ` lines.
    pub fn parse(text: &str) -> Result<Self> {
        KnownContigs::default().parse(text)
    }

    /// A header of `text` and `contigs`. `@SQ` lines are added if the text has none.
    pub fn new(text: &str, contigs: Vec<Contig>) -> Result<Self> {
        KnownContigs::default().header(text, contigs)
    }

    fn from_lines(text: &str) -> Self {
        let lines = text.trim_end_matches('\0').lines().filter(|line| !line.is_empty());
        let mut text = String::with_capacity(text.len() + 1);
        text.extend(lines.flat_map(|line| [line, "\n"]));
        Self { text, ..Self::default() }
    }

    /// Every line, each with its line end.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The bytes that start a BAM file, before compression.
    pub fn to_bam(&self) -> Result<Vec<u8>> {
        let count = |count: usize| u32::try_from(count).map(u32::to_le_bytes);
        let text = self.text.as_bytes();
        let mut bytes = [b"BAM\x01", &count(text.len())?, text, &count(self.contigs().len())?].concat();
        for Contig { name, length } in self.contigs() {
            bytes.extend([&count(name.len() + 1)?, name.as_bytes(), b"\0", &count(*length)?].concat());
        }
        Ok(bytes)
    }

    /// The contigs, in the order that records number them.
    pub fn contigs(&self) -> &[Contig] {
        &self.contigs.list
    }

    /// The index of the contig with this name.
    pub fn find_contig(&self, name: &[u8]) -> Option<usize> {
        self.contigs.by_name.get(name).copied()
    }

    /// The lines of one kind, such as `@PG`.
    pub fn lines<'a>(&'a self, kind: &'a str) -> impl Iterator<Item = HeaderLine<'a>> {
        self.text.lines().filter(move |line| line.split('\t').next() == Some(kind)).map(HeaderLine)
    }

    /// The order that `@HD` claims, such as `coordinate`.
    pub fn sort_order(&self) -> Option<&str> {
        self.lines("@HD").next()?.get("SO")
    }

    /// The read groups; of several with one ID, the first.
    pub fn read_groups(&self) -> Vec<ReadGroup<'_>> {
        let mut seen = FxHashSet::default();
        let groups = self.lines("@RG").filter_map(|line| Some((line.get("ID")?, line.get("SM"))));
        groups.filter(|(id, _)| seen.insert(*id)).map(|(id, sample)| ReadGroup { id, sample }).collect()
    }

    /// Appends a line other than `@SQ`. Tabs and line ends in the values become spaces.
    pub fn push_line(&mut self, kind: &str, fields: &[(&str, &str)]) {
        self.text.push_str(kind);
        for (key, value) in fields {
            self.text.extend(["\t", key, ":", &value.replace(char::is_control, " ")]);
        }
        self.text.push('\n');
    }

    /// Appends an `@PG` line for the running tool, chained to the last one.
    pub fn push_program(&mut self) {
        let (tool, command) = (cli::tool_name(), cli::command_line());
        let taken: Vec<_> = self.lines("@PG").filter_map(|line| line.get("ID")).map(str::to_owned).collect();
        let mut ids = std::iter::once(tool.to_owned()).chain((1..).map(|copy| format!("{tool}.{copy}")));
        let id = ids.find(|id| !taken.contains(id)).unwrap_or_default();
        let mut fields = vec![("ID", id.as_str()), ("PN", tool)];
        fields.extend(taken.last().map(|previous| ("PP", previous.as_str())));
        fields.extend([("VN", cli::VERSION), ("CL", &command)]);
        self.push_line("@PG", &fields);
    }
}
