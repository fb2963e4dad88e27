//! The VCF header, kept as text.

use crate::{cli, reference::Contig};

const FIXED_COLUMNS: &str = "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO";

/// The `##` lines and the sample names.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub(super) meta: Vec<String>,
    pub(super) samples: Vec<String>,
}

impl Header {
    /// A VCF 4.2 header that defines `PASS` and the contigs.
    pub fn new(contigs: &[Contig], samples: Vec<String>) -> Self {
        let samples = samples.iter().map(|name| name.replace(char::is_control, " ")).collect();
        let mut header = Self { meta: Vec::new(), samples };
        header.push("##fileformat=VCFv4.2");
        header.push(r#"##FILTER=<ID=PASS,Description="All filters passed">"#);
        for Contig { name, length } in contigs {
            header.push(&format!("##contig=<ID={name},length={length}>"));
        }
        header
    }

    /// Appends a `##` line. Control characters in it become spaces.
    pub fn push(&mut self, line: &str) {
        self.meta.push(line.replace(char::is_control, " "));
    }

    /// Appends the running tool's name, version and command.
    pub fn push_provenance(&mut self) {
        let tool = cli::tool_name();
        self.push(&format!("##source={tool} {}", cli::VERSION));
        self.push(&format!("##{}_command={}", tool.replace('-', "_"), cli::command_line()));
    }

    /// The sample columns' names.
    pub fn samples(&self) -> &[String] {
        &self.samples
    }

    /// The values of the lines `##key=value`.
    pub fn values<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.meta.iter().filter_map(move |line| line.strip_prefix("##")?.strip_prefix(key)?.strip_prefix('='))
    }

    /// All the lines, each with its line end.
    pub fn text(&self) -> String {
        let mut text: String = self.meta.iter().flat_map(|line| [line, "\n"]).collect();
        text.push_str(FIXED_COLUMNS);
        if !self.samples.is_empty() {
            text.push_str("\tFORMAT");
            text.extend(self.samples.iter().flat_map(|name| ["\t", name]));
        }
        text + "\n"
    }

    /// Takes one line of a file's header; true if it was the last.
    pub(super) fn take_line(&mut self, line: &str) -> bool {
        let is_last = line.get(..6).is_some_and(|start| start.eq_ignore_ascii_case("#CHROM"));
        if is_last {
            self.samples = line.trim_end_matches('\t').split('\t').skip(9).map(str::to_owned).collect();
        } else if line.starts_with("##") {
            self.meta.push(line.to_owned());
        }
        is_last
    }
}

/// One field of a value like `<ID=DP,Description="a, b">`, without its quotes.
pub fn structured_field<'a>(value: &'a str, key: &str) -> Option<&'a str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let ends_field = |c: char| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        c == ',' && !is_quoted
    };
    let mut fields = value.trim().strip_prefix('<')?.strip_suffix('>')?.split(ends_field);
    let found = fields.find_map(|field| field.trim_start().strip_prefix(key)?.strip_prefix('='))?;
    Some(found.trim_matches('"'))
}
