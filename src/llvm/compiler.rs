//! Compiles one module: plain llc beside a build from rewritten MIR, and a report of each function.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::assembly::{self, CodeMetrics};
use super::build::{self, Build};
use super::fallback::{Fallback, ModuleFallback};
use super::llc::{FileType, Llc, LlcMismatch};
use super::plugin::Plugin;
use super::report::CompiledFunction;
use super::selection::{EditedModule, SelectedModule};
use super::tool::{ToolError, ToolOutput};
use super::unnamed;
use crate::contain::contain;
use crate::ir;
use crate::llvm::rewrite::MirRewriter;
use crate::optimize::{Optimizer, Verify};
use crate::read;
use crate::tools::check::{self, AssemblyFile};

/// The most instructions of a function that is also compared with its IR as a whole.
const MAX_CHECKED_INSTRUCTIONS: u64 = 64;

/// What compiles the modules of one target.
pub struct Compiler {
    pub llc: Llc,
    /// Without it, MIR goes to and from llc as text.
    pub plugin: Option<Plugin>,
    pub optimizer: Optimizer,
    pub rewriter: MirRewriter,
    pub purpose: Purpose,
}

/// What the code is for, which decides about a module whose MIR does not give llc's code back.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// Such a module gets llc's own code.
    Shipping,
    /// Its changed functions are measured against llc's code for the unedited MIR.
    Comparing,
}

pub struct CompiledModule {
    /// The module, as llc read it.
    pub text: String,
    pub assembly: Vec<u8>,
    /// The changes with which llc made the assembly, if there are any.
    edited: Option<EditedModule>,
    pub functions: Vec<CompiledFunction>,
    /// What llc said about the module.
    pub warnings: String,
    /// Why the whole module has llc's own code.
    pub fallback: Option<Arc<ModuleFallback>>,
    pub llc: Llc,
}

/// Why a module gets no code at all.
#[derive(Debug, thiserror::Error)]
pub enum CompileError {
    #[error(transparent)]
    Mismatch(#[from] LlcMismatch),
    /// Plain llc failed.
    #[error(transparent)]
    Llc(#[from] ToolError),
    /// llc refused IR in which satsel finds no fault. IR does not say which LLVM wrote it.
    #[error(
        "{0}\nllc cannot read this IR, though satsel can. A likely cause is that it is from a newer \
         LLVM than llc's.\n`satsel opt --emit llvm` rewrites IR without llc, for the compiler that \
         made it to finish."
    )]
    LikelyNewer(ToolError),
}

impl Compiler {
    /// Improves the `wanted` functions, or all if none is named. It is an error if the module is
    /// for another processor or plain llc fails. After any other failure, llc's own code is used.
    pub fn compile(
        &self,
        wanted: &[String],
        file: &str,
        module: &str,
    ) -> Result<CompiledModule, CompileError> {
        let mut text = unnamed::with_functions_named(module);
        let dump = read::functions(file, &text);
        let empty = read::Globals::default();
        let globals = dump.modules().next().map_or(&empty, |module| &module.globals);
        let llc = self.llc.for_module(globals)?;
        let (plain, selection) = self.select(&llc, &text);
        let is_readable = || {
            let mut functions = 0..dump.entries.len();
            dump.validate().is_ok()
                && functions.all(|it| dump.parse(it, self.optimizer.machine()).is_ok())
        };
        let mut plain = plain.map_err(|error| match error.is_about_input() && is_readable() {
            true => CompileError::LikelyNewer(error),
            false => CompileError::Llc(error),
        })?;
        let comment = self.optimizer.machine().family().comment();
        let lossy =
            selection.as_ref().ok().and_then(|it| it.differing_from(&plain.text(), comment));
        let built = selection.and_then(|it| match lossy {
            Some(_) if self.purpose == Purpose::Shipping => Err(ModuleFallback::Lossy),
            _ => build::improve(&it, &self.rewriter, &llc, (&text, globals), |name| {
                is_wanted(wanted, name)
            }),
        });
        let (Build { rewritten, mut edits }, fallback) = match built {
            Ok(build) => (build, None),
            Err(why) => (Build::default(), Some(Arc::new(why))),
        };
        // Only MIR needs the new names, which llc's own code does not have.
        if rewritten.is_none() && text != module {
            plain = llc.compile(module)?;
            text = module.to_owned();
        }
        let (edited, ours) = rewritten.unzip();
        let (reference, code) = (plain.text(), ours.as_ref().unwrap_or(&plain).text());

        let shipped: FxHashMap<&str, &str> = assembly::functions(&code).collect();
        let unedited: FxHashMap<&str, &str> =
            lossy.iter().flat_map(|text| assembly::functions(text)).collect();
        let describe = |(name, reference): (&str, &str)| {
            let edit = edits.remove(name).unwrap_or_default();
            let code = shipped.get(name).copied().unwrap_or_default();
            let codes = match unedited.get(name) {
                Some(_) if edit.changes.is_empty() => [reference; 2],
                Some(unedited) => [unedited, code],
                None => [reference, code],
            };
            let [before, after] = codes.map(CodeMetrics::of);
            CompiledFunction {
                before,
                after,
                codes: codes.map(str::to_owned),
                fallback: edit
                    .fallback
                    .map(Fallback::Function)
                    .or(fallback.clone().map(Fallback::Module)),
                ..CompiledFunction::new(file, name, edit.changes, edit.notes)
            }
        };
        let functions = assembly::functions(&reference).map(describe).collect();
        let (assembly, warnings) = (ours.map_or(plain.output, |ran| ran.output), plain.warnings);
        let mut compiled =
            CompiledModule { text, assembly, edited, functions, warnings, fallback, llc };
        if self.optimizer.options().verify != Verify::Off {
            self.check(wanted, &mut compiled);
        }
        Ok(compiled)
    }

    /// llc's own code for a module, and its selected MIR. An llc that is linked statically cannot
    /// load the plug-in.
    fn select(
        &self,
        llc: &Llc,
        module: &str,
    ) -> (Result<ToolOutput, ToolError>, Result<SelectedModule, ModuleFallback>) {
        match self.plugin.as_ref().map(|plugin| SelectedModule::recorded(llc, plugin, module)) {
            Some(Ok(selection)) => (Ok(selection.assembly.clone()), Ok(selection)),
            _ => rayon::join(|| llc.compile(module), || SelectedModule::printed(llc, module)),
        }
    }

    /// Looks for inputs on which the code of a small function differs from its IR.
    fn check(&self, wanted: &[String], compiled: &mut CompiledModule) {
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

    /// Runs `work` on each small, wanted function and its IR, and gives `None` for the others. All
    /// are skipped if an argument of llc may have changed the convention or the IR's meaning.
    pub fn map_small<T: Send>(
        &self,
        wanted: &[String],
        compiled: &CompiledModule,
        work: impl Fn(&CompiledFunction, &ir::Function) -> Option<T> + Sync,
    ) -> Vec<Option<T>> {
        let dump = read::functions("", &compiled.text);
        let entries: FxHashMap<&str, usize> =
            dump.entries.iter().map(|it| &*it.name).zip(0..).collect();
        let attempt = |function: &CompiledFunction| {
            let is_small = function.before.instructions <= MAX_CHECKED_INSTRUCTIONS;
            (is_small && is_wanted(wanted, &function.name) && compiled.llc.is_conventional())
                .then_some(())?;
            let source = dump.parse(*entries.get(&*function.name)?, self.optimizer.machine());
            work(function, &source.ok().filter(|source| source.is_straight_line())?)
        };
        compiled.functions.par_iter().map(|it| contain(|| attempt(it)).ok()?).collect()
    }
}

impl CompiledModule {
    /// The object file that llc writes for the same input as the assembly.
    pub fn object(&self) -> Result<Vec<u8>, ToolError> {
        let ran = match &self.edited {
            Some(edited) => edited.finish(&self.llc, FileType::Object, &self.text),
            None => self.llc.compile_object(&self.text),
        };
        Ok(ran?.output)
    }
}

/// An empty `wanted` means every function.
pub fn is_wanted(wanted: &[String], name: &str) -> bool {
    wanted.is_empty() || wanted.iter().any(|each| each == name)
}
