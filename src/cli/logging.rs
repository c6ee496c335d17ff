//! Sends the library's log to standard error, as far as `-v` and `SATSEL_LOG` ask.

use std::io::Write;

use log::LevelFilter;

use super::console::printable;

/// Holds filters in the syntax of `env_logger`, such as `satsel::optimize=debug`.
const VARIABLE: &str = "SATSEL_LOG";

/// Starts the log for a count of `-v`. The variable's filters win over the count.
pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => LevelFilter::Off,
        1 => LevelFilter::Info,
        2 => LevelFilter::Debug,
        _ => LevelFilter::Trace,
    };
    let mut builder = env_logger::Builder::new();
    builder.filter_module("satsel", level);
    match std::env::var(VARIABLE) {
        // A bare level is not passed on as it is, because that would also let egg's log through.
        Ok(filters) => match filters.parse() {
            Ok(level) => builder.filter_module("satsel", level),
            Err(_) => builder.parse_filters(&filters),
        },
        Err(_) => &mut builder,
    };
    builder.format(|out, record| {
        let message = printable(&record.args().to_string());
        writeln!(out, "[{} {}] {message}", record.level(), record.target())
    });
    // A program that embeds the command line may have a logger of its own.
    let _ = builder.try_init();
}
