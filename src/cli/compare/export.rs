//! The folder of an export: a numbered folder of files for each bug report.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cli::ending::{Error, Result};
use crate::cli::output;
use crate::llvm::compare::BugReport;

/// Refuses to export over a bug report that is among the `inputs`.
pub fn refuse_overwriting<'a>(folder: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    let earlier: Vec<PathBuf> =
        exported(folder).flat_map(|it| BugReport::FILES.map(|name| it.join(name))).collect();
    let inputs: Vec<&Path> = inputs.collect();
    output::refuse_overwriting(inputs, earlier.iter().map(PathBuf::as_path))
}

/// Writes the bug reports, and removes the others of an earlier export.
pub fn write_all(folder: &Path, bug_reports: &[BugReport]) -> Result<()> {
    let paths =
        Vec::from_iter((1..=bug_reports.len()).map(|rank| folder.join(format!("{rank:03}"))));
    for (path, bug_report) in paths.iter().zip(bug_reports) {
        bug_report
            .files()
            .try_for_each(|(name, text)| output::write(Some(&path.join(name)), text))?;
    }
    let mut stale = exported(folder).filter(|old| !paths.contains(old));
    stale.try_for_each(|old| remove(&old).map_err(|error| Error::writing(&old, error)))
}

/// The numbered folders that an export has left.
fn exported(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_number = |name: &[u8]| name.len() >= 3 && name.iter().all(u8::is_ascii_digit);
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let numbered = entries.filter(move |entry| is_number(entry.file_name().as_encoded_bytes()));
    numbered.map(|entry| entry.path()).filter(|path| path.is_dir())
}

/// Removes a bug report's files, and its folder unless the user has put others there.
fn remove(bug_report: &Path) -> io::Result<()> {
    if !bug_report.join("command.txt").exists() {
        return Ok(());
    }
    BugReport::FILES
        .map(|name| bug_report.join(name))
        .iter()
        .filter(|it| it.exists())
        .try_for_each(fs::remove_file)?;
    if bug_report.read_dir()?.next().is_none() { fs::remove_dir(bug_report) } else { Ok(()) }
}
