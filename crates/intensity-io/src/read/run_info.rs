//! `RunInfo.xml`: the run's name and its reads.

use std::{io::Read, path::Path};

use anyhow::{Context, Result};
use ngs_core::{io::Input, table::text_input};
use roxmltree::{Document, Node};

use crate::tile::{ReadStructure, Role, Run};

const LARGEST_FILE: u64 = 16 << 20;

/// What a run folder says about itself.
#[derive(Debug, Default)]
pub struct RunInfo {
    pub run: Run,
    pub structure: Option<ReadStructure>,
}

impl RunInfo {
    pub fn read(path: &Path) -> Result<Self> {
        let mut text = String::new();
        let read = text_input(Input::open_path(path)?)?.take(LARGEST_FILE).read_to_string(&mut text);
        read.map_err(Into::into).and_then(|_| Self::parse(&text)).with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let document = Document::parse(text.trim_start())?;
        let named = |name: &'static str| document.descendants().filter(move |node| node.has_tag_name(name));
        let text_of = |name| named(name).next().and_then(|node| node.text()).unwrap_or_default();
        let run_number = named("Run").next().and_then(|run| number(run, "Number")).unwrap_or(0);
        let mut reads: Vec<Node> = named("Read").collect();
        reads.sort_by_key(|read| number(*read, "Number"));
        let reads = reads.into_iter().map(length_and_role).collect::<Result<Vec<_>>>()?;
        Ok(Self {
            run: Run::new(text_of("Instrument"), run_number as u32, text_of("Flowcell")),
            structure: (!reads.is_empty()).then(|| ReadStructure::new(reads)),
        })
    }
}

fn number(node: Node, attribute: &str) -> Option<usize> {
    node.attribute(attribute)?.trim().parse().ok()
}

/// Older runs give first and last cycles, and mark an index read by a child element.
fn length_and_role(read: Node) -> Result<(usize, Role)> {
    let span = || number(read, "LastCycle")?.checked_add(1)?.checked_sub(number(read, "FirstCycle")?);
    let length = number(read, "NumCycles").or_else(span).context("a Read has no number of cycles")?;
    let is_index = read.attribute("IsIndexedRead").is_some_and(|flag| flag.eq_ignore_ascii_case("Y"))
        || read.children().any(|child| child.has_tag_name("Index"));
    Ok((length, if is_index { Role::Barcode } else { Role::Template }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn older_runs_give_first_and_last_cycles() {
        let text = r#"<RunInfo><Run Number="7"><Instrument>GA 2</Instrument><Reads>
            <Read FirstCycle="1" LastCycle="36"/><Read FirstCycle="37" LastCycle="42"><Index/></Read>
            </Reads></Run></RunInfo>"#;
        let info = RunInfo::parse(text).unwrap();
        assert_eq!(info.run.to_string(), "GA_2:7:unknown");
        assert_eq!(info.structure.unwrap().to_string(), "36T6B");
    }
}
