//! The `ibis-call` command.

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(ibis_call::run)
}
