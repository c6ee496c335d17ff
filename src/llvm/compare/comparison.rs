//! The totals of a comparison, and its report.

use std::rc::Rc;

use serde::Serialize;

use super::wins::{FunctionRow, WinGroup, Wins};
use crate::llvm::compiler::{CompiledModule, Compiler};
use crate::tools::report::Header;

/// What the modules so far have shown.
#[derive(Default)]
pub struct Comparison {
    rows: Vec<FunctionRow>,
    wins: Wins,
    differences: Vec<Miscompilation>,
}

#[derive(Serialize)]
pub struct CompareReport {
    #[serde(flatten)]
    header: Header,
    pub functions: usize,
    pub llc_instructions: u64,
    pub satsel_instructions: u64,
    /// In the order of the files.
    pub by_function: Vec<FunctionRow>,
    /// Those that save most come first.
    pub groups: Vec<WinGroup>,
    pub differences: Vec<Miscompilation>,
}

/// A function for which llc's code differs from the IR.
#[derive(Serialize)]
pub struct Miscompilation {
    pub file: String,
    pub name: String,
    pub how: String,
}

impl Comparison {
    /// Adds a module that `compiler` has compiled for the `wanted` functions.
    pub fn add(&mut self, compiler: &Rc<Compiler>, compiled: CompiledModule, wanted: &[String]) {
        for function in &compiled.functions {
            let (file, name) = (function.file.clone(), function.name.clone());
            let how = function.llc_differs.clone();
            self.differences.extend(how.map(|how| Miscompilation { file, name, how }));
        }
        self.rows.extend(self.wins.add(compiler, compiled, Some(wanted)));
    }

    pub fn into_report(self) -> CompareReport {
        let Comparison { rows, wins, differences } = self;
        CompareReport {
            header: Header::of("compare"),
            functions: rows.len(),
            llc_instructions: rows.iter().map(|row| row.llc).sum(),
            satsel_instructions: rows.iter().map(|row| row.satsel).sum(),
            by_function: rows,
            groups: wins.ranked(),
            differences,
        }
    }
}
