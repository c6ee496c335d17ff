//! Each shape of win as the files of an LLVM bug report.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::{fs, io};

use rustc_hash::FxHashMap;

use super::slices::slices;
use super::wins::{Group, Win, Wins, tidy_instructions};
use crate::cli::ending::{Error, Result};
use crate::cli::output;
use crate::llvm;

/// The files of one finding.
const FILES: [&str; 6] =
    ["test.ll", "input.ll", "command.txt", "current.s", "expected.s", "rules.txt"];

/// Refuses to export over a finding that is among the `inputs`.
pub fn refuse_overwriting<'a>(folder: &Path, inputs: impl Iterator<Item = &'a Path>) -> Result<()> {
    let earlier: Vec<PathBuf> =
        findings(folder).flat_map(|it| FILES.map(|name| it.join(name))).collect();
    let inputs: Vec<&Path> = inputs.collect();
    output::refuse_overwriting(inputs, earlier.iter().map(PathBuf::as_path))
}

/// Writes a folder for each group, from the smallest function that is found to show its shape, and
/// removes the other findings of an earlier export.
pub fn write_all(folder: &Path, groups: &[Group]) -> Result<()> {
    let (mut reduced, mut written) = (FxHashMap::default(), Vec::new());
    for (rank, Group { shape, example, .. }) in (1..).zip(groups) {
        let key = (Rc::as_ptr(&example.place.0), example.place.1);
        let smaller = reduced.entry(key).or_insert_with(|| wins_of_slices(example));
        let win = smaller.as_ref().and_then(|wins| wins.example(shape)).unwrap_or(example);
        written.push((folder.join(format!("{rank:03}")), contents(win)?));
    }
    for (finding, texts) in &written {
        let mut files = FILES.iter().zip(texts);
        files.try_for_each(|(name, text)| output::write(Some(&finding.join(name)), text))?;
    }
    let mut stale = findings(folder).filter(|old| written.iter().all(|(new, _)| new != old));
    stale.try_for_each(|old| remove(&old).map_err(|error| Error::writing(&old, error)))
}

/// The numbered folders that an export has left.
fn findings(folder: &Path) -> impl Iterator<Item = PathBuf> {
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
    FILES
        .map(|name| finding.join(name))
        .iter()
        .filter(|it| it.exists())
        .try_for_each(fs::remove_file)?;
    if finding.read_dir()?.next().is_none() { fs::remove_dir(finding) } else { Ok(()) }
}

/// The wins in the slices of a win's function, which are all compiled as one module.
fn wins_of_slices(win: &Win) -> Option<Wins> {
    let module = &win.place.0;
    let has_uniform_bank =
        win.compiler.optimizer.machine().table().banks.iter().any(|bank| bank.is_uniform);
    let attributes: &[&str] = if has_uniform_bank { &["", "inreg"] } else { &[""] };
    let text = slices(&module.llc.extract(&module.text, &win.name).ok()?, attributes);
    let compiled = win.compiler.compile(&[], "", &text);
    let mut wins = Wins::default();
    wins.add(&win.compiler, compiled.ok()?, win.whole.as_ref().map(|_| &[][..]));
    Some(wins)
}

/// The text of each of [`FILES`].
fn contents(win: &Win) -> Result<[String; FILES.len()]> {
    let (module, index) = &win.place;
    let input = module.llc.extract(&module.text, &win.name).map_err(Error::new)?;
    let arguments = module.llc.arguments();
    let arguments = shlex::try_join(arguments.iter().map(String::as_str)).map_err(Error::new)?;
    let [current, spliced] = &module.functions[*index].codes;
    let expected = win.whole.as_ref().unwrap_or(spliced);
    // To lit, `%` starts a substitution, and `END.` ends the commands.
    let mut test =
        format!("; RUN: llc {} < %s | FileCheck %s\n; END.\n\n", arguments.replace('%', "%%"));
    let check = |directive: &str, text: &str| {
        let has_pattern = text.contains("{{") || text.contains("[[");
        format!("; {directive}{}: {text}\n", if has_pattern { "{LITERAL}" } else { "" })
    };
    test.extend(llvm::label(expected).map(|label| check("CHECK-LABEL", label)));
    // Labels are numbered by the function's place in its module, so they cannot be checked.
    test.extend(
        tidy_instructions(expected).filter(|it| !it.contains(".L")).map(|it| check("CHECK", &it)),
    );
    Ok([
        format!("{test}\n{input}"),
        input,
        format!("llc {arguments} input.ll -o current.s\n"),
        current.clone(),
        expected.clone(),
        win.rules.iter().flat_map(|rule| [rule, "\n"]).collect(),
    ])
}
