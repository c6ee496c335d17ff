//! The `satsel` command.

/// A run makes many small allocations, on which the system's allocator spends a seventh of the time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    satsel::run_command_line()
}
