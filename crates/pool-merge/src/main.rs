//! The `pool-merge` command.

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(pool_merge::run)
}
