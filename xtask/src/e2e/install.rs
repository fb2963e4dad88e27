//! The three ways to install, each tried outside the checkout with the README's pipes.

use anyhow::Result;

use super::{Checks, docs};
use crate::{
    dist,
    shell::{Shell, TOOLS},
};

/// These builds test what is installed, not how fast it runs, so only the base caller is optimised.
const INSTALL: &str = "cargo install --quiet --locked --target-dir \"$PWD/target\" \
                       --config profile.release.opt-level=0 \
                       --config profile.release.package.intensity-io.opt-level=1 \
                       --config profile.release.package.ibis-call.opt-level=1";

pub fn check(shell: &Shell, checks: &mut Checks) -> Result<()> {
    let shell = shell.with("BINARIES", TOOLS.join(" "));
    shell.run("rm -rf archive git crates repository unpacked")?;

    let archive = dist::pack(&shell, &shell.path("dist"))?;
    shell
        .with("ARCHIVE", archive)
        .run(r#"mkdir archive; tar -xzf "$ARCHIVE" -C archive --strip-components 1"#)?;
    let extras =
        shell.run("cd archive/share; ls man/man1/* */*completions*/* zsh/*/* doc/phredline/LICENSE-*")?;
    checks.equal(
        "man pages, completions and licences in the archive",
        extras.lines().count(),
        4 * TOOLS.len() + 2,
    );

    // The working tree as a repository of its own, so that uncommitted changes are tested too.
    shell.run(
        r#"mkdir repository
           (cd "$ROOT"; git ls-files -z --cached --others --exclude-standard | tar -c --null -T -) |
               tar -x -C repository
           cd repository; git init --quiet; git add .
           git -c user.name=test -c user.email=test@example.org commit --quiet -m test"#,
    )?;
    shell.run(&format!(r#"{INSTALL} --root git --git "file://$PWD/repository" $BINARIES"#))?;

    shell.run(&format!(
        r#"(cd repository; cargo package --quiet --no-verify --target-dir ../packaged \
                --workspace --exclude xtask --exclude phredline-tests)
           mkdir unpacked; for crate in packaged/package/*.crate; do tar -xzf $crate -C unpacked; done
           patches=()
           for library in ngs-core intensity-io qtip-sim; do
               patches+=(--config "patch.crates-io.$library.path='$(echo "$PWD"/unpacked/$library-*)'")
           done
           rm -rf repository
           for tool in $BINARIES; do {} --root crates "${{patches[@]}}" --path unpacked/$tool-*; done
           rm -rf unpacked"#,
        INSTALL.replace("--locked", "--offline")
    ))?;

    let inherited = std::env::var_os("PATH").unwrap_or_default();
    for way in ["archive", "git", "crates"] {
        println!("  from the {way}:");
        let folders = std::iter::once(shell.path(way).join("bin")).chain(std::env::split_paths(&inherited));
        let installed = shell.in_folder("user")?.with("PATH", std::env::join_paths(folders)?);
        checks.equal(
            "all seven are installed",
            shell.run(&format!("ls {way}/bin"))?.lines().count(),
            TOOLS.len(),
        );
        docs::run_page(&installed, checks, "README.md")?;
    }
    Ok(())
}
