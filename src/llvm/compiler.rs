//! Compiles one module: a build with changes, held against plain llc, and a report of each function.

use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::assembly;
use super::build::Baseline;
use super::fallback::{Fallback, ModuleFallback};
use super::llc::{FileType, Llc, LlcMismatch};
use super::metrics::{CodeMetrics, LoopReport};
use super::plugin::Plugin;
use super::regression::Regression;
use super::report::CompiledFunction;
use super::route::{Build, PluginRoute, Route, TextRoute};
use super::scope::{RewriteScope, RewriteScopes, is_wanted};
use super::tool::{ToolError, ToolOutput};
use super::unnamed;
use super::writeback::FragmentSolver;
use crate::contain::contain;
use crate::ir;
use crate::llvm::rewrite::MirRewriter;
use crate::optimize::{Optimizer, Verify};
use crate::read::{self, Dump, Globals};
use crate::tools::check::{self, AssemblyFile};

/// The most instructions of a function that is also compared with its IR as a whole.
const MAX_CHECKED_INSTRUCTIONS: u64 = 64;

/// What compiles the modules of one target.
pub struct Compiler {
    llc: Llc,
    /// Without it, MIR goes to and from llc as text.
    plugin: Option<Plugin>,
    pub optimizer: Optimizer,
    pub rewriter: MirRewriter,
    /// Absent if IR is not rewritten.
    solver: Option<FragmentSolver>,
    purpose: Purpose,
}

/// What the code is for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Shipping(FileType),
    /// Only MIR is rewritten, and only gains are kept. If MIR text does not give llc's code back,
    /// changed functions are measured against llc's code for the unedited MIR.
    Comparing,
}

pub struct CompiledModule {
    /// The module, before any change.
    pub text: String,
    /// Assembly, or an object if that is the purpose.
    pub code: Vec<u8>,
    pub functions: Vec<CompiledFunction>,
    /// What llc said about the module.
    pub warnings: String,
    /// Why the whole module has llc's own code.
    pub fallback: Option<Arc<ModuleFallback>>,
    pub llc: Llc,
}

/// llc's own code for a module, and the build that stood up to it.
struct Contest<'a> {
    plain: ToolOutput,
    /// The assembly of the unedited MIR text, if it is not the plain one.
    lossy: Option<String>,
    ours: Result<(Box<dyn Route + 'a>, Build), ModuleFallback>,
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
    pub fn new(
        llc: Llc,
        plugin: Option<Plugin>,
        optimizer: Optimizer,
        rewriter: MirRewriter,
        purpose: Purpose,
    ) -> Self {
        let has_ir = plugin.is_some() && purpose != Purpose::Comparing;
        let solver = has_ir.then(|| FragmentSolver::before_mir(&optimizer));
        Compiler { llc, plugin, optimizer, rewriter, solver, purpose }
    }

    /// Improves the `wanted` functions, or all if none is named. It is an error if the module is
    /// for another processor or plain llc fails. After any other failure, llc's own code is used.
    pub fn compile(
        &self,
        wanted: &[String],
        file: &str,
        module: &str,
    ) -> Result<CompiledModule, CompileError> {
        let (machine, text) = (self.optimizer.machine(), unnamed::with_functions_named(module));
        let (dump, empty) = (read::functions(file, &text), Globals::default());
        let globals = dump.modules().next().map_or(&empty, |module| &module.globals);
        let (llc, mut scopes) = (self.llc.for_module(globals)?, RewriteScopes::new(wanted));
        let is_readable = || {
            let mut functions = 0..dump.entries.len();
            dump.validate().is_ok() && functions.all(|it| dump.parse(it, machine).is_ok())
        };
        let contest = self.contest(&llc, (&dump, globals), &mut scopes);
        let Contest { mut plain, lossy, ours } =
            contest.map_err(|error| match error.is_about_input() && is_readable() {
                true => CompileError::LikelyNewer(error),
                false => CompileError::Llc(error),
            })?;
        let (mut ours, fallback) = match ours {
            Ok(ours) => (Some(ours), None),
            Err(why) => (None, Some(Arc::new(why))),
        };
        let mut edits = ours.as_mut().map(|it| std::mem::take(&mut it.1.edits)).unwrap_or_default();
        let ours = ours.filter(|_| edits.values().any(|edit| edit.has_changes()));
        // Only changed code needs the new names, which llc's own does not have.
        if ours.is_none() && text != module {
            plain = llc.compile(module)?;
        }
        let reference = plain.text();
        let code = ours.as_ref().map_or(&plain, |(_, build)| &build.code).text();

        let shipped: FxHashMap<&str, &str> = assembly::functions(&code).collect();
        let unedited: FxHashMap<&str, &str> =
            lossy.iter().flat_map(|text| assembly::functions(text)).collect();
        let describe = |(name, reference): (&str, &str)| {
            let edit = edits.remove(name).unwrap_or_default();
            let code = shipped.get(name).copied().unwrap_or_default();
            let codes = match unedited.get(name) {
                Some(_) if !edit.has_changes() => [reference; 2],
                Some(unedited) => [unedited, code],
                None => [reference, code],
            };
            let [before, after] = codes.map(|code| CodeMetrics::of(machine, code));
            let regression = scopes.regression(name).filter(|_| !edit.has_changes());
            CompiledFunction {
                loops: LoopReport::all(&before, &after),
                before,
                after,
                codes: codes.map(str::to_owned),
                fallback: (fallback.clone().map(Fallback::Module))
                    .or(regression.map(Fallback::Function)),
                ..CompiledFunction::edited(file, name, edit)
            }
        };
        let functions = assembly::functions(&reference).map(describe).collect();
        let text = if ours.is_some() { text.clone() } else { module.to_owned() };
        let code = match (ours, self.purpose == Purpose::Shipping(FileType::Object)) {
            (None, false) => plain.output,
            (None, true) => llc.compile_object(module)?.output,
            (Some((_, build)), false) => build.code.output,
            (Some((mut route, build)), true) => match llc.assemble(globals, &build.code.output) {
                Some(object) => object,
                None => route.run(&scopes, FileType::Object)?.code.output,
            },
        };
        let (warnings, llc) = (plain.warnings, llc.clone());
        let mut compiled = CompiledModule { text, code, functions, warnings, fallback, llc };
        if self.optimizer.options().verify != Verify::Off {
            self.check(wanted, &mut compiled);
        }
        Ok(compiled)
    }

    /// Runs llc with the plug-in, and then plainly if anything has changed. An llc that is linked
    /// statically cannot load the plug-in.
    fn contest<'a>(
        &'a self,
        llc: &'a Llc,
        (dump, globals): (&'a Dump, &Globals),
        scopes: &mut RewriteScopes,
    ) -> Result<Contest<'a>, ToolError> {
        if let Some(plugin) = &self.plugin {
            let solver = self.solver.as_ref();
            let mut route = PluginRoute::new((llc, plugin), &self.rewriter, solver, dump, scopes);
            match route.run(scopes, FileType::Assembly) {
                Ok(first) => {
                    let is_changed = first.changed().next().is_some();
                    let plain =
                        if is_changed { llc.compile(dump.text)? } else { first.code.clone() };
                    let build =
                        self.baseline(&plain.text(), false).settle(&mut route, scopes, first);
                    let ours = build.map(|build| (Box::new(route) as Box<dyn Route>, build));
                    return Ok(Contest { plain, lossy: None, ours });
                }
                Err(why) => log::info!("MIR goes to llc as text: {why}"),
            }
        }
        let (plain, route) = rayon::join(
            || llc.compile(dump.text),
            || TextRoute::new(llc, &self.rewriter, dump.text),
        );
        let (plain, family, mut lossy) = (plain?, self.optimizer.machine().family(), None);
        let ours = route.and_then(|mut route| {
            let unedited = route.unedited.text().into_owned();
            if !assembly::are_alike(&plain.text(), &unedited, family.comment()) {
                (self.purpose == Purpose::Comparing).then_some(()).ok_or(ModuleFallback::Lossy)?;
                lossy = Some(unedited.clone());
            }
            // MIR text drops some calling conventions. The round trip cannot rule that out, since
            // the loss may show only once the changed function uses other registers.
            for name in globals.functions_with(|it| family.backend().lossy_marks.contains(&it)) {
                scopes.narrow(name, RewriteScope::NOTHING, Regression::Convention);
            }
            let first = route.run(scopes, FileType::Assembly).map_err(ModuleFallback::Rejected)?;
            let build = self.baseline(&unedited, true).settle(&mut route, scopes, first)?;
            Ok((Box::new(route) as Box<dyn Route>, build))
        });
        Ok(Contest { plain, lossy, ours })
    }

    fn baseline<'a>(&'a self, code: &'a str, is_text: bool) -> Baseline<'a> {
        let (machine, functions) = (self.optimizer.machine(), assembly::functions(code).collect());
        Baseline { machine, functions, is_text, wants_gain: self.purpose == Purpose::Comparing }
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
