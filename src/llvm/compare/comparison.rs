//! The totals of a comparison, and its report.

use std::rc::Rc;

use serde::Serialize;

use super::wins::{WinGroup, Wins};
use crate::llvm::compiler::{CompiledModule, Compiler};
use crate::tools::report::Header;

/// What the modules so far have shown.
#[derive(Default)]
pub struct Comparison {
    functions: usize,
    llc_instructions: u64,
    satsel_instructions: u64,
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
            self.functions += 1;
            self.llc_instructions += function.before.instructions;
            self.satsel_instructions += function.after.instructions;
            let (file, name) = (function.file.clone(), function.name.clone());
            let how = function.llc_differs.clone();
            self.differences.extend(how.map(|how| Miscompilation { file, name, how }));
        }
        self.wins.add(compiler, compiled, Some(wanted));
    }

    pub fn into_report(self) -> CompareReport {
        let Comparison { functions, llc_instructions, satsel_instructions, wins, differences } =
            self;
        let (header, groups) = (Header::of("compare"), wins.ranked());
        CompareReport {
            header,
            functions,
            llc_instructions,
            satsel_instructions,
            groups,
            differences,
        }
    }
}
