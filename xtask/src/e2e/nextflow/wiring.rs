//! What can be told of the workflows by reading them.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};

use super::process::{Process, between};
use crate::shell::{Shell, root};

/// Prints the files that do not parse.
const PARSE: &str = r#"python3 - $(find . -name '*.nf' -o -name '*.config') <<'END'
import sys
from reftrace import ConfigFile, Module
for path in sys.argv[1:]:
    is_config: bool = path.endswith(".config")
    if ConfigFile.from_file(path).error if is_config else not isinstance(Module.from_file(path), Module):
        print(path)
END"#;

fn read(file: &str) -> Result<String> {
    std::fs::read_to_string(root().join("nextflow").join(file)).with_context(|| file.to_owned())
}

/// Files that do not parse, calls with the wrong inputs, and outputs or parameters that do not exist.
pub fn faults(shell: &Shell) -> Result<Vec<String>> {
    let in_folder = |script| shell.run(&format!("cd \"$ROOT\"/nextflow; {script}"));
    let mut faults: Vec<_> = in_folder(PARSE)?.lines().map(|file| format!("{file} does not parse")).collect();
    let mut included = BTreeSet::new();
    for file in in_folder("ls main.nf workflows/*.nf")?.lines() {
        let text = read(file)?;
        let mut callees = BTreeMap::new();
        for line in text.lines().filter(|line| line.starts_with("include")) {
            let name = between(line, "{", "}").next().context("no name")?.trim();
            callees.insert(name, signature(name, line.split('\'').nth(1).context("no path")?)?);
            included.insert(name.to_owned());
        }
        faults.extend(check_calls(&text, &callees).into_iter().map(|fault| format!("{file}: {fault}")));
    }
    for selector in between(&in_folder("cat conf/*.config")?, "withName: ", " {") {
        let unknown = selector.trim_matches('\'').split('|').filter(|name| !included.contains(*name));
        faults.extend(unknown.map(|name| format!("no process {name} for withName")));
    }

    let names = |script| anyhow::Ok(BTreeSet::from_iter(in_folder(script)?.lines().map(str::to_owned)));
    let used = names(r"grep -rhoE 'params\.[a-z_]+' . | cut -d . -f 2")?;
    let configured = names("sed -n '/^params {/,/^}/s/^ *\\([a-z_]*\\) *=.*/\\1/p' nextflow.config")?;
    let schema: serde_json::Value = serde_json::from_str(&read("nextflow_schema.json")?)?;
    let described = schema["properties"].as_object().context("no properties")?.keys().cloned().collect();
    if used != configured || used != described {
        faults.push(format!("parameters used {used:?}, configured {configured:?}, described {described:?}"));
    }
    Ok(faults)
}

/// The number of inputs and the names of the outputs of a process or workflow.
fn signature(name: &str, path: &str) -> Result<(usize, Vec<String>)> {
    if let Some(module) = between(path, "modules/", "/main").next() {
        let process = Process::read(module)?;
        anyhow::ensure!(process.name == name, "{path} defines {}, not {name}", process.name);
        return Ok((process.section("input").count(), process.emits().map(str::to_owned).collect()));
    }
    let text = read(&format!("{path}.nf"))?;
    anyhow::ensure!(text.contains(&format!("workflow {name} {{")), "{path} does not define {name}");
    let first_words = |label, end| -> Vec<String> {
        let lines = between(&text, label, end).flat_map(str::lines);
        lines.filter_map(|line| line.split_whitespace().next().map(str::to_owned)).collect()
    };
    Ok((first_words("take:", "main:").len(), first_words("emit:", "\n}")))
}

fn check_calls(text: &str, callees: &BTreeMap<&str, (usize, Vec<String>)>) -> Vec<String> {
    let mut faults = Vec::new();
    let is_name =
        |word: &str| word.len() > 3 && word.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'_');
    let calls = text.lines().filter_map(|line| line.trim().split_once('(')).filter(|call| is_name(call.0));
    for (name, arguments) in calls.clone() {
        let mut depth = 0;
        let commas = arguments.chars().filter(|&c| {
            depth += i32::from("([{".contains(c)) - i32::from(")]}".contains(c));
            c == ',' && depth == 0
        });
        if callees.get(name).map(|callee| callee.0) != Some(commas.count() + 1) {
            faults.push(format!("{name} is not included, or takes other inputs"));
        }
    }
    for (name, _) in
        callees.iter().filter(|(name, _)| calls.clone().filter(|call| call.0 == **name).count() != 1)
    {
        faults.push(format!("{name} must be called exactly once"));
    }
    let words = text.split(|c: char| !c.is_alphanumeric() && !"_.".contains(c));
    for (name, rest) in words.filter_map(|word| word.split_once(".out.")) {
        let output = rest.split('.').next().unwrap_or_default();
        if !callees.get(name).is_some_and(|callee| callee.1.iter().any(|emit| emit == output)) {
            faults.push(format!("{name} has no output {output}"));
        }
    }
    faults
}
