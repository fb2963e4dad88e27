//! Running pipes under bash with the freshly built tools on `PATH`, for the tests here and xtask.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};
use ngs_core::{
    align::{Format, ReadOptions, Reader, Writer},
    io::Output,
    pipeline::Workers,
};
use serde_json::Value;
use tempfile::TempDir;

/// The binaries of the workspace.
pub const TOOLS: [&str; 7] =
    ["intensity-io", "ibis-call", "qtip-sim", "qtip-fit", "pool-merge", "pool-snv", "vcf-eval"];

/// The checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this crate lies in the workspace")
}

/// A working folder and an environment. Scripts see `$ROOT`, and with data `$DATA` and `$TOOLS`.
#[derive(Clone)]
pub struct Shell {
    folder: PathBuf,
    variables: Vec<(&'static str, OsString)>,
    _temporary: Option<Arc<TempDir>>,
}

impl Shell {
    /// Builds the tools, and works in `folder` or else in a temporary one.
    pub fn new(folder: Option<&Path>) -> Result<Self> {
        let temporary = folder.is_none().then(tempfile::tempdir).transpose()?.map(Arc::new);
        let folder = folder.or(temporary.as_deref().map(TempDir::path)).expect("one of the two is there");
        fs::create_dir_all(folder)?;
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let path =
            std::env::join_paths(std::iter::once(build_tools()?).chain(std::env::split_paths(&inherited)))?;
        let variables = vec![("PATH", path), ("ROOT", root().into()), ("LC_ALL", "C".into())];
        Ok(Self { folder: folder.canonicalize()?, variables, _temporary: temporary })
    }

    /// Adds the real data and the scorers beside it.
    pub fn with_data(mut self, data: &Path) -> Result<Self> {
        let data =
            data.canonicalize().with_context(|| format!("{}: the data folder is missing", data.display()))?;
        let tools = data.with_file_name("tools");
        ensure!(tools.is_dir(), "{}: the scorers' folder is missing", tools.display());
        self.variables.extend([("DATA", data.into()), ("TOOLS", tools.into())]);
        Ok(self)
    }

    /// The same folder with one more variable.
    pub fn with(&self, name: &'static str, value: impl Into<OsString>) -> Self {
        let mut shell = self.clone();
        shell.variables.push((name, value.into()));
        shell
    }

    /// The same environment in a subfolder, which is made if need be.
    pub fn in_folder(&self, name: &str) -> Result<Self> {
        fs::create_dir_all(self.path(name))?;
        Ok(Self { folder: self.path(name), ..self.clone() })
    }

    /// A file of the working folder.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.join(name)
    }

    /// The command that runs `script`, where any failing stage of a pipe is a failure.
    pub fn command(&self, script: &str) -> Command {
        let mut command = Command::new("bash");
        command.args(["-euo", "pipefail", "-c", script]).current_dir(&self.folder).stdin(Stdio::null());
        command.envs(self.variables.iter().cloned());
        command
    }

    /// Runs `script` and returns its stdout. Its stderr is shown only if it fails.
    pub fn run(&self, script: &str) -> Result<String> {
        let output = self.command(script).output().context("cannot run bash")?;
        if !output.status.success() {
            bail!(failure(script, output.status, &output.stderr));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs a script that prints JSON.
    pub fn json(&self, script: &str) -> Result<Value> {
        serde_json::from_str(&self.run(script)?).with_context(|| format!("`{script}` printed no JSON"))
    }

    /// Runs `script` unless it already succeeded in this folder.
    pub fn once(&self, script: &str) -> Result<()> {
        let stamp = self.path(&format!(".done-{:016x}", ngs_core::seed::hash(0, script.as_bytes())));
        if !stamp.exists() {
            self.run(script)?;
            fs::write(stamp, script)?;
        }
        Ok(())
    }

    /// Copies alignments to a file of another `format`, through the reader and writer that the tools share.
    pub fn convert(&self, from: &str, to: &str, format: Format, options: &ReadOptions) -> Result<()> {
        let reader = Reader::open(Some(&self.path(from)), options)?;
        let output = Output::create(Some(&self.path(to)), format.content())?;
        let mut writer = Writer::new(output, format, 0, reader.header().clone(), &Workers::new(1))?;
        reader.into_iter().try_for_each(|batch| writer.write(&batch?))?;
        writer.finish()
    }

    /// Whether a program is on `PATH`.
    pub fn has(&self, program: &str) -> bool {
        self.run(&format!("command -v {program}")).is_ok()
    }

    /// Fails unless every program is on `PATH`.
    pub fn require(&self, programs: &[&str]) -> Result<()> {
        let missing: Vec<_> = programs.iter().copied().filter(|program| !self.has(program)).collect();
        ensure!(missing.is_empty(), "not on PATH: {} (.ci/run installs them)", missing.join(", "));
        Ok(())
    }
}

/// What to say of a script that failed.
pub fn failure(script: &str, status: std::process::ExitStatus, stderr: &[u8]) -> String {
    let stderr = String::from_utf8_lossy(stderr);
    let lines: Vec<_> = stderr.lines().collect();
    format!("`{script}` failed ({status}):\n{}", lines[lines.len().saturating_sub(15)..].join("\n"))
}

/// The number at a JSON pointer such as `/snv/sensitivity`.
pub fn number(value: &Value, pointer: &str) -> Result<f64> {
    value
        .pointer(pointer)
        .and_then(Value::as_f64)
        .with_context(|| format!("no number at {pointer} in {value}"))
}

/// Builds the binaries in the running program's own profile, and returns their folder.
fn build_tools() -> Result<PathBuf> {
    let mut build = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // With the tests' features, `cargo test --workspace` has left nothing to compile.
    let profile: &[_] = if cfg!(debug_assertions) { &["--test", "conventions"] } else { &["--release"] };
    build
        .args(["build", "--workspace", "--bins", "--quiet", "--message-format=json-render-diagnostics"])
        .args(profile);
    // What `cargo run` sets for this program would make the build scripts of dependencies rerun.
    let is_ours = |name: &str| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_");
    for (name, _) in std::env::vars_os().filter(|(name, _)| is_ours(&name.to_string_lossy())) {
        build.env_remove(name);
    }
    let output = build.current_dir(root()).stderr(Stdio::inherit()).output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the tools did not build");
    let mut messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Value>().flatten();
    let tool = messages.find(|message| {
        message["target"]["name"] == "vcf-eval"
            && message["profile"]["test"] == false
            && message["executable"].is_string()
    });
    let folder = tool.and_then(|tool| Some(Path::new(tool["executable"].as_str()?).parent()?.to_owned()));
    folder.context("cargo built no binary")
}
