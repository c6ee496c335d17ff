//! Finds and runs LLVM's programs. Arguments go as a list, never through a shell.

use std::ffi::OsStr;
use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

/// The version of LLVM whose opcodes and operands are those of the tables.
pub const LLVM_VERSION: u32 = 22;

/// The most lines of a complaint that an error repeats. A crash adds a long backtrace.
const MAX_ERROR_LINES: usize = 4;

/// A program that was found.
#[derive(Clone)]
pub struct Tool {
    /// What messages call it.
    pub name: String,
    path: PathBuf,
    /// A variable to set in its environment, and the value.
    variable: Option<(&'static str, String)>,
}

/// What a tool wrote to standard output and to standard error.
#[derive(Clone)]
pub struct ToolOutput {
    pub output: Vec<u8>,
    pub warnings: String,
}

#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    #[error("cannot run {0}: it was not found")]
    Missing(String),
    #[error("cannot run {0}: {1}")]
    NotStarted(String, io::Error),
    #[error("{name} failed ({status}): {cause}")]
    Failed { name: String, status: ExitStatus, cause: String },
}

impl Tool {
    /// The program at this path, or of this name on `PATH`.
    pub fn find(program: impl AsRef<OsStr>) -> Result<Tool, ToolError> {
        let name = program.as_ref().to_string_lossy().into_owned();
        match which::which(program) {
            Ok(path) => Ok(Tool { name, path, variable: None }),
            Err(_) => Err(ToolError::Missing(name)),
        }
    }

    /// Another tool of the same LLVM: `llvm-extract-22` for `llc-22`.
    pub fn sibling(&self, own: &str, other: &str) -> Result<Tool, ToolError> {
        let name = self.path.file_name().unwrap_or_default().to_string_lossy();
        Tool::find(self.path.with_file_name(name.replacen(own, other, 1)))
    }

    /// A program in the folder where this one really is.
    pub fn neighbour(&self, name: &str) -> Result<Tool, ToolError> {
        Tool::find(self.path.canonicalize().unwrap_or_default().with_file_name(name))
    }

    /// Whether it has this name, once links are followed.
    pub fn is_really(&self, name: &str) -> bool {
        self.path.canonicalize().is_ok_and(|path| path.ends_with(name))
    }

    pub fn with_variable(&self, name: &'static str, value: String) -> Tool {
        Tool { variable: Some((name, value)), ..self.clone() }
    }

    /// Runs it with `input` as its standard input.
    pub fn run(
        &self,
        arguments: &[impl AsRef<OsStr>],
        input: &[u8],
    ) -> Result<ToolOutput, ToolError> {
        let start = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(input)?;
            file.rewind()?;
            Command::new(&self.path)
                .args(arguments)
                .envs(self.variable.clone())
                .stdin(file)
                .output()
        };
        let ran = start().map_err(|error| ToolError::NotStarted(self.name.clone(), error))?;
        let warnings = String::from_utf8_lossy(&ran.stderr).trim().to_owned();
        if ran.status.success() {
            return Ok(ToolOutput { output: ran.stdout, warnings });
        }
        let lines: Vec<&str> =
            warnings.lines().take_while(|line| !line.starts_with("PLEASE submit")).collect();
        let first = lines.iter().position(|it| it.to_lowercase().contains("error:")).unwrap_or(0);
        // The verifier says what is wrong first, and that there is an error only at its end.
        let cause = match lines.get(first).filter(|line| is_verdict_of_verifier(line)) {
            Some(verdict) => [&lines[..first.min(2)], &[verdict]].concat().join("\n"),
            None => lines[first..lines.len().min(first + MAX_ERROR_LINES)].join("\n"),
        };
        Err(ToolError::Failed { name: self.name.clone(), status: ran.status, cause })
    }

    /// The major version of LLVM that it states.
    pub fn version(&self) -> Option<u32> {
        let said = self.run(&["--version"], &[]).ok()?.text().into_owned();
        said.split_once("LLVM version ")?.1.split('.').next()?.parse().ok()
    }
}

impl ToolError {
    /// Whether LLVM's parser or its verifier refused the input.
    pub fn is_about_input(&self) -> bool {
        let ToolError::Failed { cause, .. } = self else { return false };
        let is_located = |line: &str| {
            let after = line.split_once("<stdin>:").map(|it| it.1);
            // An error in code generation has the line of its debug location, and names a function.
            after.is_some_and(|it| it.contains(": error: ") && !it.contains("in function"))
        };
        cause.lines().any(|line| is_located(line) || is_verdict_of_verifier(line))
    }
}

fn is_verdict_of_verifier(line: &str) -> bool {
    line.contains("Broken module found") || line.contains("input module cannot be verified")
}

impl ToolOutput {
    /// The output, for reading. Only `output` has the bytes of a name that is not UTF-8.
    pub fn text(&self) -> std::borrow::Cow<'_, str> {
        String::from_utf8_lossy(&self.output)
    }
}
