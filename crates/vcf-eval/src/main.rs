//! The `vcf-eval` command.

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(vcf_eval::run)
}
