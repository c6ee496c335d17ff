//! One win as the files of an LLVM bug report.

use std::path::Path;

use super::wins::Win;
use crate::cli::{Result, output};

pub fn write(folder: &Path, win: &Win) -> Result<()> {
    let (module, index) = &win.place;
    let (function, name) = (&module.functions[*index], &win.name);
    let input = module.llc.extract(&module.text, name)?;
    let arguments = module.llc.arguments().join(" ");
    let [current, expected] = function.codes.each_ref();
    let mut test =
        format!("; RUN: llc {arguments} < %s | FileCheck %s\n\n; CHECK-LABEL: {name}:\n");
    // Labels are numbered by the function's place in its module, so they cannot be checked.
    for instruction in function.sequences[1].iter().filter(|it| !it.contains(".L")) {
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
