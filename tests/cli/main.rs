//! Runs the `satsel` binary as a user would. All these tests share one binary to save linking.

mod batches;
mod cases;
mod check;
mod check_leaves;
mod compile;
mod diff;
mod docs;
mod egraph;
mod emit;
mod explore;
mod facts;
mod files;
mod generic;
mod gpu;
mod hot;
mod layers;
mod meaning;
mod opt;
mod pages;
mod pinned;
mod plugin;
mod processors;
mod programs;
mod rewrites;
mod rules;
mod search;
mod triton;
mod write_back;

use std::fs;
use std::io::Write;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use serde_json::Value;
use tempfile::TempDir;

/// An empty working directory.
struct Sandbox(TempDir);

/// What a run printed.
struct Ran {
    out: String,
    err: String,
}

impl Sandbox {
    fn with(files: &[(&str, &str)]) -> Sandbox {
        let sandbox = Sandbox(TempDir::new().unwrap());
        files.iter().for_each(|(name, text)| sandbox.write(name, text));
        sandbox
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// One key of each function in a report.
    fn column(&self, report: &str, key: &str) -> Vec<String> {
        let report = self.json(report);
        let functions = report["functions"].as_array().unwrap().iter();
        functions.map(|function| function[key].as_str().unwrap().to_owned()).collect()
    }

    /// A command line of plain words, in which `satsel` is the binary under test.
    fn command(&self, line: &str) -> Command {
        let binary = |word| if word == "satsel" { env!("CARGO_BIN_EXE_satsel") } else { word };
        let mut words = line.split_whitespace().map(binary);
        let mut command = Command::new(words.next().unwrap());
        command.args(words).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command.env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR")).env_remove("SATSEL_OPTIONS");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Runs a command line that must exit with `status`.
    #[track_caller]
    fn run(&self, line: &str, status: i32) -> Ran {
        finish(&mut self.command(line), "", status)
    }
}

#[track_caller]
fn finish(command: &mut Command, input: &str, status: i32) -> Ran {
    let mut child = command.spawn().unwrap();
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(status), "{command:?}\n{out}{err}");
    Ran { out, err }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// A function of two words with one operator.
fn function(name: &str, operator: &str) -> String {
    format!(
        "define i32 @{name}(i32 %a, i32 %b) {{\n  %r = {operator} i32 %a, %b\n  ret i32 %r\n}}\n"
    )
}
