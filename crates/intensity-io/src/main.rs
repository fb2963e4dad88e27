//! The `intensity-io` command.

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(intensity_io::run)
}
