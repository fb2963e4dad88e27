//! The `intensity-io` binary, as a shell drives it.

mod files;
mod images;
mod limits;
mod properties;
mod simulated;
mod tables;

use std::{
    fs,
    process::{Command, Output},
};

use tempfile::TempDir;

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../fixtures");
const SMALL_RUN: &str = "io simulate -r $FIXTURES/chain/ref.fa --clusters 90 --tile-clusters 30 \\
    --read-structure 6T4B6T > run.tiles; io write --format cif-cycles -o run run.tiles";

/// A folder for scripts, in which `io` is the tool.
struct Folder(TempDir);

impl Folder {
    fn new(script: &str) -> Self {
        let folder = Self(TempDir::new().unwrap());
        folder.run(script);
        folder
    }

    fn output(&self, script: &str) -> Output {
        let script = format!("io() {{ \"$IO\" --quiet \"$@\"; }}\n{script}");
        let mut command = Command::new("bash");
        command.args(["-euo", "pipefail", "-c", &script]).current_dir(self.0.path());
        command.env("IO", env!("CARGO_BIN_EXE_intensity-io")).env("FIXTURES", FIXTURES).output().unwrap()
    }

    fn run(&self, script: &str) -> String {
        let output = self.output(script);
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn refuses(&self, script: &str, words: &str) {
        let output = self.output(&format!("{script} -o refused"));
        let message = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), message.lines().count()), (Some(1), 1), "{script}: {message}");
        assert!(message.contains(words), "{script}: {message}");
        assert!(!self.0.path().join("refused").is_file());
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.0.path().join(name), contents).unwrap();
    }
}
