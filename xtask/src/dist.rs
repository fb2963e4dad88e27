//! `cargo xtask dist`: an archive that unpacks into a prefix such as `~/.local`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use ngs_core::cli::VERSION;

use crate::shell::{Shell, TOOLS, root};

pub fn run(folder: Option<&Path>) -> Result<()> {
    let folder = std::path::absolute(folder.map_or_else(|| root().join("target/dist"), Path::to_owned))?;
    println!("{}", pack(&Shell::new(None)?, &folder)?.display());
    Ok(())
}

/// Writes the archive into `folder`, and returns its path.
pub fn pack(shell: &Shell, folder: &Path) -> Result<PathBuf> {
    let name = format!("phredline-{VERSION}-{}-{}", std::env::consts::ARCH, std::env::consts::OS);
    let archive = folder.join(format!("{name}.tar.gz"));
    std::fs::create_dir_all(folder)?;
    shell.with("NAME", &name).with("ARCHIVE", &archive).with("BINARIES", TOOLS.join(" ")).run(
        r#"share=$NAME/share
           mkdir -p $NAME/bin $share/{man/man1,bash-completion/completions}
           mkdir -p $share/{zsh/site-functions,fish/vendor_completions.d,doc/phredline}
           for tool in $BINARIES; do
               cp "$(command -v $tool)" $NAME/bin/
               $tool --generate man > $share/man/man1/$tool.1
               $tool --generate bash > $share/bash-completion/completions/$tool
               $tool --generate zsh > $share/zsh/site-functions/_$tool
               $tool --generate fish > $share/fish/vendor_completions.d/$tool.fish
           done
           cp -R "$ROOT"/{README.md,CHANGELOG.md,LICENSE-MIT,LICENSE-APACHE,docs} $share/doc/phredline/
           tar -czf "$ARCHIVE.part" $NAME
           mv "$ARCHIVE.part" "$ARCHIVE""#,
    )?;
    Ok(archive)
}
