//! The `qtip-fit` binary.

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(qtip_fit::run)
}
