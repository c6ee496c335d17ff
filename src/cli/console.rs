//! Standard error: messages, and on a terminal a progress bar. Failing to write them is no fault.

use std::fmt::Display;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};

use crate::optimize::Failure;

pub struct Console {
    is_quiet: bool,
    pub is_verbose: bool,
    bar: ProgressBar,
}

impl Console {
    pub fn new(is_quiet: bool, is_verbose: bool) -> Console {
        // Lines of the log would tear the bar.
        let has_bar = !is_quiet && log::max_level() < log::Level::Debug;
        let bar = if has_bar { ProgressBar::new(0) } else { ProgressBar::hidden() };
        let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} {wide_msg}");
        bar.set_style(style.expect("the template is valid").progress_chars("=> "));
        Console { is_quiet, is_verbose, bar }
    }

    pub fn error(&self, message: impl Display) {
        self.labelled("error", AnsiColor::Red, message);
    }

    /// Why one function failed. A mistake in its text has a place of its own.
    pub fn failure(&self, file: &str, function: &str, failure: &Failure) {
        match failure {
            Failure::Unreadable(diagnostic) => self.error(diagnostic),
            _ => self.error(format_args!("{file}: `{function}`: {failure}")),
        }
    }

    pub fn warning(&self, message: impl Display) {
        if !self.is_quiet {
            self.alert(message);
        }
    }

    /// What is worth knowing though nothing is amiss.
    pub fn note(&self, message: impl Display) {
        if !self.is_quiet {
            self.labelled("note", AnsiColor::Cyan, message);
        }
    }

    /// A warning that `--quiet` does not hide.
    pub fn alert(&self, message: impl Display) {
        self.labelled("warning", AnsiColor::Yellow, message);
    }

    /// What only `--verbose` shows.
    pub fn detail(&self, message: impl Display) {
        if self.is_verbose {
            self.print(message);
        }
    }

    /// The closing line, which takes the bar's place.
    pub fn summary(&self, message: impl Display) {
        self.clear();
        if !self.is_quiet {
            self.print(message);
        }
    }

    /// Takes the bar away.
    pub fn clear(&self) {
        self.bar.finish_and_clear();
    }

    /// Announces `steps` more steps of work.
    pub fn expect(&self, steps: usize) {
        self.bar.inc_length(steps as u64);
    }

    /// Names what is being worked on.
    pub fn working_on(&self, subject: &str) {
        self.bar.set_message(subject.to_owned());
    }

    pub fn step(&self) {
        self.bar.inc(1);
    }

    /// Runs `write` with the bar out of the way.
    pub fn aside<T>(&self, write: impl FnOnce() -> T) -> T {
        self.bar.suspend(write)
    }

    fn labelled(&self, label: &str, color: AnsiColor, message: impl Display) {
        let style = Style::new().bold().fg_color(Some(color.into()));
        self.write(format_args!("{style}{label}:{style:#} "), message);
    }

    fn print(&self, message: impl Display) {
        self.write("", message);
    }

    /// `anstream` drops the colours off a terminal and under `NO_COLOR`.
    fn write(&self, label: impl Display, message: impl Display) {
        let lines: Vec<String> = message.to_string().lines().map(printable).collect();
        let line = format!("{label}{}\n", lines.join("\n"));
        let _ = self.aside(|| anstream::stderr().write_all(line.as_bytes()));
    }
}

/// `1 rule` or `2 rules`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A user's text with its control characters spelled out, so that it cannot steer a terminal or pass
/// for another line.
pub fn printable(text: &str) -> String {
    let spelled = |c: char| {
        if c.is_control() && c != '\t' { c.escape_default().to_string() } else { c.into() }
    };
    text.chars().map(spelled).collect()
}
