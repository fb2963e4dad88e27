//! `--generate`: the man page and shell completions, from the definitions that `--help` uses.

use std::io::Write;

use anyhow::Result;
use clap::{Arg, Command};
use clap_complete::Shell;

use crate::io::{Content, Output};

const KINDS: [&str; 4] = ["man", "bash", "zsh", "fish"];

pub(super) fn with_option(command: Command) -> Command {
    let option = Arg::new("generate").long("generate").value_name("WHAT").value_parser(KINDS).exclusive(true);
    command.arg(
        option
            .help("Print the man page or a shell's completions")
            .help_heading("Common options")
            .hide_short_help(true),
    )
}

/// Looks at the arguments itself, since a tool's required ones are absent.
pub(super) fn if_asked(command: &Command) -> Option<Result<()>> {
    let arguments: Vec<_> =
        std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let asked = arguments.join("=");
    let kind = asked.strip_prefix("--generate=").filter(|kind| KINDS.contains(kind))?;
    Some(print(command.clone(), kind))
}

fn print(mut command: Command, kind: &str) -> Result<()> {
    let (name, mut text) = (command.get_name().to_owned(), Vec::new());
    if let Ok(shell) = kind.parse::<Shell>() {
        clap_complete::generate(shell, &mut command, name, &mut text);
    } else {
        command = command.disable_help_subcommand(true);
        command.build();
        clap_mangen::Man::new(command.clone()).render(&mut text)?;
        for subcommand in command.get_subcommands() {
            writeln!(text, ".SH \"{} {}\"", name.to_uppercase(), subcommand.get_name().to_uppercase())?;
            let (page, mut sections) = (clap_mangen::Man::new(subcommand.clone()), Vec::new());
            page.render_description_section(&mut sections)?;
            page.render_options_section(&mut sections)?;
            text.extend(String::from_utf8(sections)?.replace("\n.SH ", "\n.SS ").bytes());
        }
    }
    let mut output = Output::create(None, Content::Text)?;
    output.write_all(&text)?;
    output.finish()
}
