//! The `qtip-sim` binary.

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(qtip_sim::run)
}
