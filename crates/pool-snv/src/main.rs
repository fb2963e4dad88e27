//! The `pool-snv` binary.

use std::process::ExitCode;

fn main() -> ExitCode {
    ngs_core::cli::run(pool_snv::run)
}
