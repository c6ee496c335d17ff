//! The `satsel` command.

fn main() -> std::process::ExitCode {
    satsel::run_command_line()
}
