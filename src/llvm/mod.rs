//! Whole modules through llc, with regions of its selected MIR replaced by cheaper ones.
//!
//! What is written comes from one run of llc. Labels, call-graph register allocation and metadata
//! tie a module's functions together, so text from two runs is never joined. To take a function's
//! changes back, llc is run again without them.

mod assembly;
mod build;
mod llc;
mod regression;
mod report;
pub mod rewrite;
mod rewritten;
mod tool;
mod unnamed;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

pub use assembly::{instructions, label};
pub use llc::Llc;
pub use report::{Function, Origin};
pub use rewritten::Rewritten;
pub use tool::{Tool, ToolError};

use crate::contain::contain;
use crate::ir;
use crate::llvm::rewrite::MirRewriter;
use crate::optimize::{Optimizer, Verify};
use crate::read;
use crate::tools::check::{self, AssemblyFile};
use assembly::Measures;
use build::Build;

/// The most instructions of a function that is also compared with its IR as a whole.
const MAX_CHECKED_INSTRUCTIONS: u64 = 64;

/// What compiles the modules of one target.
pub struct Compiler {
    pub llc: Llc,
    pub optimizer: Optimizer,
    pub rewriter: MirRewriter,
}

pub struct Compiled {
    /// The module, as llc read it.
    pub text: String,
    pub assembly: Vec<u8>,
    /// The MIR from which llc made the assembly, unless it made it from the module.
    mir: Option<String>,
    pub functions: Vec<Function>,
    /// What llc said about the module.
    pub warnings: String,
    /// Why the whole module has llc's own code.
    pub note: Option<String>,
    pub llc: Llc,
}

impl Compiler {
    /// Improves the `wanted` functions, or all if none is named. It is an error if the module is
    /// for another processor or plain llc fails. After any other failure, llc's own code is used.
    pub fn compile(&self, wanted: &[String], file: &str, module: &str) -> Result<Compiled, String> {
        let mut text = unnamed::with_functions_named(module);
        let dump = read::functions(file, &text);
        let empty = read::Globals::default();
        let globals = dump.modules().next().map_or(&empty, |module| &module.globals);
        let llc = self.llc.for_module(globals)?;
        let (plain, round_trip) =
            rayon::join(|| llc.compile(&text), || build::round_trip(&llc, &text));
        let mut plain = plain.map_err(|error| error.to_string())?;
        let built = round_trip
            .and_then(|it| it.improve(&self.rewriter, &llc, globals, &plain.text(), wanted));
        let note = built.as_ref().err().map(ToString::to_string);
        let Build { rewritten, mut edits } = built.unwrap_or_default();
        // Only MIR needs the new names, which llc's own code does not have.
        if rewritten.is_none() && text != module {
            plain = llc.compile(module).map_err(|error| error.to_string())?;
            text = module.to_owned();
        }
        let (mir, ours) = rewritten.unzip();
        let (reference, code) = (plain.text(), ours.as_ref().unwrap_or(&plain).text());

        let shipped: FxHashMap<&str, &str> = assembly::functions(&code).collect();
        let describe = |(name, reference): (&str, &str)| {
            let edit = edits.remove(name).unwrap_or_default();
            let codes = [reference, shipped.get(name).copied().unwrap_or_default()];
            let [before, after] = codes.map(Measures::of);
            Function {
                before,
                after,
                codes: codes.map(str::to_owned),
                fallback: edit.fallback.map(|why| why.to_string()).or_else(|| note.clone()),
                ..Function::new(file, name, edit.changes, edit.notes)
            }
        };
        let functions = assembly::functions(&reference).map(describe).collect();
        let (assembly, warnings) = (ours.map_or(plain.output, |ran| ran.output), plain.warnings);
        let mut compiled = Compiled { text, assembly, mir, functions, warnings, note, llc };
        if self.optimizer.options().verify != Verify::Off {
            self.check(wanted, &mut compiled);
        }
        Ok(compiled)
    }

    /// Looks for inputs on which the code of a small function differs from its IR.
    fn check(&self, wanted: &[String], compiled: &mut Compiled) {
        let machine = self.optimizer.machine();
        let differences = self.map_small(wanted, compiled, |function, source| {
            let listing = AssemblyFile::new(function.codes[1].to_string());
            let judgement = check::check(machine, source, &listing);
            judgement.counterexample.and(judgement.reason)
        });
        for (function, difference) in compiled.functions.iter_mut().zip(differences) {
            function.llc_differs = difference;
        }
    }

    /// For each function, what `work` makes of it and its IR. That is nothing unless it is small
    /// and wanted, and llc was left to give the IR its usual meaning.
    pub fn map_small<T: Send>(
        &self,
        wanted: &[String],
        compiled: &Compiled,
        work: impl Fn(&Function, &ir::Function) -> Option<T> + Sync,
    ) -> Vec<Option<T>> {
        let dump = read::functions("", &compiled.text);
        let entries: FxHashMap<&str, usize> =
            dump.entries.iter().map(|it| &*it.name).zip(0..).collect();
        let attempt = |function: &Function| {
            let is_small = function.before.instructions <= MAX_CHECKED_INSTRUCTIONS;
            (is_small && is_wanted(wanted, &function.name) && compiled.llc.is_conventional())
                .then_some(())?;
            let source = dump.parse(*entries.get(&*function.name)?, self.optimizer.machine());
            work(function, &source.ok().filter(|source| source.signature.is_some())?)
        };
        compiled.functions.par_iter().map(|it| contain(|| attempt(it)).ok()?).collect()
    }
}

impl Compiled {
    /// The object file that llc writes for the same input as the assembly.
    pub fn object(&self) -> Result<Vec<u8>, ToolError> {
        let ran = match &self.mir {
            Some(mir) => self.llc.finish_object(mir),
            None => self.llc.compile_object(&self.text),
        };
        Ok(ran?.output)
    }
}

/// An empty `wanted` means every function.
pub fn is_wanted(wanted: &[String], name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|each| each == name)
}
