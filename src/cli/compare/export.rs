//! Each shape of win as the files of an LLVM bug report.

use std::path::Path;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::slices::slices;
use super::wins::{Group, Win, Wins, tidy_instructions};
use crate::cli::{Result, output};

/// Writes a folder for each group, from the smallest function that is found to show its shape.
pub fn write_all(folder: &Path, groups: &[Group]) -> Result<()> {
    let mut reduced = FxHashMap::default();
    for (rank, Group { shape, example, .. }) in (1..).zip(groups) {
        let key = (Rc::as_ptr(&example.place.0), example.place.1);
        let smaller = reduced.entry(key).or_insert_with(|| wins_of_slices(example));
        let win = smaller.as_ref().and_then(|wins| wins.example(shape)).unwrap_or(example);
        write(&folder.join(format!("{rank:03}")), win)?;
    }
    Ok(())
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

fn write(folder: &Path, win: &Win) -> Result<()> {
    let (module, index) = &win.place;
    let (function, name) = (&module.functions[*index], &win.name);
    let input = module.llc.extract(&module.text, name)?;
    let arguments = module.llc.arguments().join(" ");
    let (current, expected) =
        (&function.codes[0], win.whole.as_ref().unwrap_or(&function.codes[1]));
    let mut test =
        format!("; RUN: llc {arguments} < %s | FileCheck %s\n\n; CHECK-LABEL: {name}:\n");
    // Labels are numbered by the function's place in its module, so they cannot be checked.
    for instruction in tidy_instructions(expected).filter(|it| !it.contains(".L")) {
        test += &format!("; CHECK: {instruction}\n");
    }
    let files = [
        ("test.ll", format!("{test}\n{input}")),
        ("input.ll", input),
        ("command.txt", format!("llc {arguments} input.ll -o current.s\n")),
        ("current.s", current.clone()),
        ("expected.s", expected.clone()),
        ("rules.txt", win.rules.iter().flat_map(|rule| [rule, "\n"]).collect()),
    ];
    files.iter().try_for_each(|(file, text)| output::write(Some(&folder.join(file)), text))
}
