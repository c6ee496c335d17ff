//! The two ways to run llc with a module's changes.
//!
//! The plug-in edits functions inside llc, so nothing else can change. MIR text serves where there
//! is no plug-in. It does not hold all that llc knows of a module, so it is used only if, unedited,
//! it gives the same assembly as a plain run.

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::fallback::ModuleFallback;
use super::llc::{FileType, Llc};
use super::plugin::{self, Plugin, Request, Response};
use super::rewrite::{Caution, Change, MirRewriter};
use super::rewritten::Rewritten;
use super::scope::RewriteScopes;
use super::tool::{LLVM_VERSION, ToolError, ToolOutput};
use super::writeback::{self, FragmentSolver, RewrittenFunction};
use crate::contain::contain;
use crate::digest::Digest;
use crate::read::Dump;

pub trait Route {
    /// One run of llc on the whole module.
    fn run(&mut self, scopes: &RewriteScopes, kind: FileType) -> Result<Build, ToolError>;
}

/// What llc wrote, and the changes that it was given.
pub struct Build {
    pub code: ToolOutput,
    pub edits: FxHashMap<String, FunctionEdit>,
}

#[derive(Default)]
pub struct FunctionEdit {
    pub ir_changes: Vec<Change>,
    pub changes: Vec<Change>,
    pub notes: Vec<String>,
}

impl FunctionEdit {
    pub fn has_changes(&self) -> bool {
        !self.ir_changes.is_empty() || !self.changes.is_empty()
    }
}

impl Build {
    /// The names of the functions that have changes.
    pub fn changed(&self) -> impl Iterator<Item = &str> {
        self.edits.iter().filter(|it| it.1.has_changes()).map(|it| it.0.as_str())
    }
}

/// Rewrites the IR, and then each function's MIR while llc waits for it.
pub struct PluginRoute<'a> {
    llc: &'a Llc,
    plugin: &'a Plugin,
    rewriter: &'a MirRewriter,
    dump: &'a Dump<'a>,
    /// By their positions in the dump.
    ir: Vec<(usize, RewrittenFunction)>,
    /// Most functions come again in a later run.
    answers: FxHashMap<(Digest, Caution), (Response, FunctionEdit)>,
}

impl<'a> PluginRoute<'a> {
    /// Without a `solver`, the IR stays as it is. So does a function that cannot be read.
    pub fn new(
        (llc, plugin): (&'a Llc, &'a Plugin),
        rewriter: &'a MirRewriter,
        solver: Option<&FragmentSolver>,
        dump: &'a Dump<'a>,
        scopes: &RewriteScopes,
    ) -> Self {
        let rewrite = |position: usize| {
            let solver = solver.filter(|_| scopes.of(symbol(dump, position)).has_ir)?;
            let function = contain(|| writeback::rewrite_function(solver, dump, position));
            Some((position, function.ok()?.ok()?))
        };
        let ir = (0..dump.entries.len()).into_par_iter().filter_map(rewrite).collect();
        PluginRoute { llc, plugin, rewriter, dump, ir, answers: FxHashMap::default() }
    }
}

impl Route for PluginRoute<'_> {
    fn run(&mut self, scopes: &RewriteScopes, kind: FileType) -> Result<Build, ToolError> {
        let PluginRoute { llc, plugin, rewriter, dump, ir, answers } = self;
        let ir = ir.iter().filter(|it| scopes.of(symbol(dump, it.0)).has_ir);
        let module = writeback::with_functions(dump, ir.clone().map(|it| (it.0, &it.1)));
        let mut edits = FxHashMap::<String, FunctionEdit>::default();
        for (position, function) in ir {
            let edit = edits.entry(symbol(dump, *position).to_owned()).or_default();
            (edit.ir_changes, edit.notes) = (function.changes.clone(), function.notes.clone());
        }
        let answer = |request: Request| {
            let Some(caution) = scopes.of(&request.name).mir else { return Response::default() };
            let (response, own) = answers.entry((request.key(), caution)).or_insert_with(|| {
                let body = plugin::rewrite(rewriter, &request, caution);
                let (response, notes) = (Response::of(&request, &body), body.refusals.iter());
                let notes = notes.map(ToString::to_string).collect();
                (response, FunctionEdit { changes: body.changes, notes, ..Default::default() })
            });
            let edit = edits.entry(request.name).or_default();
            edit.changes.clone_from(&own.changes);
            edit.notes.extend_from_slice(&own.notes);
            response.clone()
        };
        let compile = |options: &str| llc.compile_with(plugin, options, kind, &module);
        let code = plugin::answering(compile, answer)
            .map_err(|why| ToolError::NotStarted("llc with the plug-in".to_owned(), why))??;
        Ok(Build { code, edits })
    }
}

/// What llc calls a function.
fn symbol<'d>(dump: &'d Dump, position: usize) -> &'d str {
    dump.entries[position].name.trim_start_matches('\x01')
}

/// Stops llc after selection, and starts it again on the rewritten MIR.
pub struct TextRoute<'a> {
    llc: &'a Llc,
    rewriter: &'a MirRewriter,
    mir: String,
    /// What llc makes of the MIR as it is.
    pub unedited: ToolOutput,
}

impl<'a> TextRoute<'a> {
    pub fn new(
        llc: &'a Llc,
        rewriter: &'a MirRewriter,
        module: &str,
    ) -> Result<Self, ModuleFallback> {
        if llc.version != LLVM_VERSION {
            return Err(ModuleFallback::Version { wanted: LLVM_VERSION, found: llc.version });
        }
        let mir = llc.select(module).map_err(ModuleFallback::Unreadable)?.text().into_owned();
        let unedited = llc.finish(FileType::Assembly, &mir).map_err(ModuleFallback::Unreadable)?;
        Ok(TextRoute { llc, rewriter, mir, unedited })
    }
}

impl Route for TextRoute<'_> {
    fn run(&mut self, scopes: &RewriteScopes, kind: FileType) -> Result<Build, ToolError> {
        let rewritten = Rewritten::with_caution(self.rewriter, &self.mir, |it| scopes.of(it).mir);
        let code = match kind {
            FileType::Assembly if !rewritten.has_changes() => self.unedited.clone(),
            _ => self.llc.finish(kind, &rewritten.text(&self.mir))?,
        };
        let edit =
            |(name, changes, notes)| (name, FunctionEdit { changes, notes, ..Default::default() });
        Ok(Build { code, edits: rewritten.into_changes().map(edit).collect() })
    }
}
