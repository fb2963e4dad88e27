//! The `--stats` file: JSON that is also a MultiQC custom-content table.

use std::{io::Write, path::Path};

use anyhow::Result;
use serde::Serialize;
use serde_json::{Map, Value, json};

use super::{VERSION, command_line, tool_name};
use crate::io::{Content, Output};

/// What a run read, did and found.
#[derive(Clone, Debug, Default)]
pub struct Stats {
    summary: Map<String, Value>,
    details: Map<String, Value>,
}

impl Stats {
    /// Adds a number or a word to the summary, which becomes the run's row in MultiQC.
    pub fn set(&mut self, name: &str, value: impl Into<Value>) -> &mut Self {
        self.summary.insert(name.to_owned(), value.into());
        self
    }

    /// Adds a table, a list or any other nested value.
    pub fn detail(&mut self, name: &str, value: &impl Serialize) -> Result<&mut Self> {
        self.details.insert(name.to_owned(), serde_json::to_value(value)?);
        Ok(self)
    }

    pub(super) fn write(&self, path: &Path) -> Result<()> {
        let tool = tool_name();
        let id = tool.replace('-', "_");
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        let row = stem.strip_suffix("_mqc").unwrap_or(&stem);
        let document = json!({
            "tool": tool,
            "version": VERSION,
            "command": command_line(),
            "summary": self.summary,
            "details": self.details,
            "id": id,
            "section_name": tool,
            "plot_type": "table",
            "pconfig": { "id": format!("{id}_table"), "title": tool },
            "data": { row: self.summary },
        });
        let mut output = Output::create(Some(path), Content::Text)?;
        writeln!(output, "{document:#}")?;
        output.finish()
    }
}
