//! Running one process's own script and stub as Nextflow would.
//!
//! The modules keep to a few forms of Groovy, which are evaluated here. Any other form is an error,
//! so this cannot quietly drift from what Nextflow would run.

use std::{collections::BTreeMap, fs, path::PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::shell::{Shell, root};

const ARGS: &str = "task.ext.args ?: ''";
const PREFIX: &str = r"(task.ext.prefix ?: meta.id).toString().replaceAll('[^\\w.-]', '_')";

pub type Files = Vec<PathBuf>;

pub struct Process {
    pub name: String,
    text: String,
}

/// One task's inputs.
pub struct Task<'a> {
    pub id: &'a str,
    pub args: &'a str,
    pub files: &'a [(&'a str, &'a [PathBuf])],
    pub values: &'a [(&'a str, &'a str)],
}

/// Each piece of `text` that follows `open`, up to `close`.
pub fn between<'a>(text: &'a str, open: &'a str, close: &'a str) -> impl Iterator<Item = &'a str> {
    text.split(open).skip(1).filter_map(move |rest| Some(rest.split_once(close)?.0))
}

impl Process {
    /// `module` is a folder under `nextflow/modules`.
    pub fn read(module: &str) -> Result<Self> {
        let text = fs::read_to_string(root().join("nextflow/modules").join(module).join("main.nf"))?;
        let name = between(&text, "process ", " {").next().context("no process")?.to_owned();
        Ok(Self { name, text })
    }

    /// The lines under a label such as `input`, up to the next label.
    pub fn section(&self, label: &str) -> impl Iterator<Item = &str> {
        let heading = format!("    {label}:");
        let lines = self.text.lines().skip_while(move |line| *line != heading).skip(1);
        lines.take_while(|line| !line.is_empty() && *line != "}").map(|line| &line[4..])
    }

    /// The names of the outputs.
    pub fn emits(&self) -> impl Iterator<Item = &str> {
        self.section("output").filter_map(|line| Some(line.rsplit_once("emit: ")?.1))
    }

    /// Runs the stub and then the script, and returns the script's files by output.
    pub fn run(&self, shell: &Shell, task: &Task<'_>) -> Result<BTreeMap<String, Files>> {
        let declared = |kind| Vec::from_iter(self.section("input").flat_map(|line| between(line, kind, ")")));
        let values: Vec<_> = declared("val(").into_iter().filter(|name| !name.starts_with("meta")).collect();
        let are_declared = task.files.iter().map(|input| input.0).eq(declared("path("))
            && task.values.iter().map(|input| input.0).eq(values);
        ensure!(are_declared, "{} declares other inputs", self.name);
        let run =
            |label| self.run_section(shell, task, label).with_context(|| format!("{} {label}", self.name));
        run("stub").and_then(|_| run("script"))
    }

    fn run_section(&self, shell: &Shell, task: &Task<'_>, label: &str) -> Result<BTreeMap<String, Files>> {
        let shell = shell.in_folder(&format!("work/{}", fs::read_dir(shell.path("work"))?.count()))?;
        let mut variables = BTreeMap::from([("task.cpus", "2".to_owned())]);
        variables.extend(task.values.iter().map(|&(name, value)| (name, value.to_owned())));
        for &(name, files) in task.files {
            let mut staged = Vec::new();
            for file in files {
                let link = file.file_name().context("a file has no name")?.to_string_lossy();
                std::os::unix::fs::symlink(file, shell.path(&link))?;
                staged.push(link.replace(' ', "\\ "));
            }
            variables.insert(name, staged.join(" "));
        }
        let mut lines = self.section(label);
        for line in lines.by_ref().take_while(|line| *line != r#"""""#) {
            let definition = line.strip_prefix("def ").and_then(|rest| rest.split_once(" = "));
            let (name, expression) = definition.with_context(|| format!("unknown form: {line}"))?;
            variables.insert(name, evaluate(expression, task, &variables)?);
        }
        let script = Vec::from_iter(lines.take_while(|line| *line != r#"""""#)).join("\n");
        shell.run(&format!("set -C\n{}", interpolate(&script, &variables)?))?;

        let mut outputs = BTreeMap::new();
        for (line, emit) in self.section("output").zip(self.emits()) {
            for command in between(line, "eval('", "')") {
                let version = shell.run(command)?;
                ensure!(version.starts_with(|c: char| c.is_ascii_digit()), "the version is '{version}'");
            }
            for pattern in between(line, "path('", "')") {
                // Inputs are never outputs.
                let list =
                    format!(r#"shopt -s nullglob; for f in {pattern}; do [ -L "$f" ] || echo "$f"; done"#);
                let files: Files = shell.run(&list)?.lines().map(|name| shell.path(name)).collect();
                ensure!(!files.is_empty(), "nothing matches {pattern}");
                outputs.insert(emit.to_owned(), files);
            }
        }
        Ok(outputs)
    }
}

fn evaluate(expression: &str, task: &Task<'_>, variables: &BTreeMap<&str, String>) -> Result<String> {
    let is_safe = |c: char| c.is_ascii_alphanumeric() || "_.-".contains(c);
    let optional = expression.strip_suffix("\" : ''").and_then(|rest| rest.split_once(" ? \""));
    Ok(match (expression, optional) {
        (ARGS, _) => task.args.to_owned(),
        (PREFIX, _) => task.id.replace(|c| !is_safe(c), "_"),
        (_, Some((condition, _))) if variables.get(condition).is_some_and(String::is_empty) => String::new(),
        (_, Some((condition, text))) if variables.contains_key(condition) => interpolate(text, variables)?,
        _ => bail!("unknown form: {expression}"),
    })
}

/// A Groovy string's escapes and `${name}` placeholders.
fn interpolate(template: &str, variables: &BTreeMap<&str, String>) -> Result<String> {
    let (mut text, mut rest) = (String::new(), template);
    while let Some(at) = rest.find(['\\', '$']) {
        text += &rest[..at];
        let (value, used) = match rest.get(at..at + 2) {
            Some(escape @ (r"\\" | r"\$")) => (&escape[1..], 2),
            Some("${") => {
                let name = between(&rest[at..], "${", "}").next().context("an open ${")?;
                (variables.get(name).with_context(|| format!("no variable {name}"))?.as_str(), name.len() + 3)
            }
            other => bail!("Groovy would not pass {other:?} to the shell as it stands"),
        };
        text += value;
        rest = &rest[at + used..];
    }
    Ok(text + rest)
}
