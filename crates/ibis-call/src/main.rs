//! The `ibis-call` command.

/// Keeps each patch's buffers for the next, where the system's allocator hands them back to the kernel.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    ngs_core::cli::run(ibis_call::run)
}
