//! The folder of an export: a numbered folder of files for each finding.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::cli::ending::{Error, Result};
use crate::cli::output;
use crate::llvm::compare::Finding;

/// Refuses to export over a finding that is among the `inputs`.
pub fn refuse_overwriting<'a>(folder: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    let earlier: Vec<PathBuf> =
        exported(folder).flat_map(|it| Finding::FILES.map(|name| it.join(name))).collect();
    let inputs: Vec<&Path> = inputs.collect();
    output::refuse_overwriting(inputs, earlier.iter().map(PathBuf::as_path))
}

/// Writes the findings, and removes the others of an earlier export.
pub fn write_all(folder: &Path, findings: &[Finding]) -> Result<()> {
    let paths = Vec::from_iter((1..=findings.len()).map(|rank| folder.join(format!("{rank:03}"))));
    for (path, finding) in paths.iter().zip(findings) {
        finding.files().try_for_each(|(name, text)| output::write(Some(&path.join(name)), text))?;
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

/// Removes a finding's files, and its folder unless the user has put others there.
fn remove(finding: &Path) -> io::Result<()> {
    if !finding.join("command.txt").exists() {
        return Ok(());
    }
    Finding::FILES
        .map(|name| finding.join(name))
        .iter()
        .filter(|it| it.exists())
        .try_for_each(fs::remove_file)?;
    if finding.read_dir()?.next().is_none() { fs::remove_dir(finding) } else { Ok(()) }
}
