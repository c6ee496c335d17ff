//! Reads LLVM IR and MIR text into [`Function`]s. This stage knows only `ir`.
//!
//! Reading has two steps. [`functions`] cuts a file into modules and finds where each function is,
//! and [`Dump::parse`] reads one of them, on any thread. A fault in one function leaves the others
//! readable, and an instruction without a known meaning is a boundary, never a fault.

mod build;
mod decode;
mod fault;
mod hint;
mod lex;
mod literal;
mod llvm;
mod location;
mod markdown;
pub mod mir;
mod order;
mod split;
#[cfg(test)]
mod tests;

use std::ops::Range;

use rustc_hash::FxHashMap;

pub use decode::{DecodeError, decode};
pub use fault::Fault;
pub use hint::{Subtarget, TargetHint};
pub use lex::lines;
pub use llvm::{
    BareOperand, BareStatement, BareWord, Correspondence, GenericForm, GenericRegisters, Globals,
    HeldValue, Local, LocalId, ModuleDefinitions, Outline, RegisterShape, Skeleton, StatementId,
    TextStatement,
};
pub use location::{FunctionLocation, Module};
pub use markdown::{Language, unfenced};
pub(crate) use order::dominators_first;

use crate::diagnostic::Diagnostic;
use crate::ir::{Dialect, Function};
use fault::fault;

const NO_FUNCTION: &str = "found no function: expected LLVM IR (`define`) or MIR (`name:` and \
                           `body:`), and not in a fence of another language";

/// Finds the modules and functions in `text`. `file` names it in diagnostics.
pub fn functions<'a>(file: &'a str, text: &'a str) -> Dump<'a> {
    let split::Contents { entries, modules, commands, is_log } = split::split(text);
    let mut dump = Dump { entries, file, text, modules, commands, is_log };
    for location in &dump.entries {
        dump.modules[location.module].has_functions = true;
    }
    dump
}

/// The functions of one file, found but not yet read.
#[derive(Debug)]
pub struct Dump<'a> {
    /// In the order of the file.
    pub entries: Vec<FunctionLocation>,
    pub file: &'a str,
    pub text: &'a str,
    modules: Vec<Module<'a>>,
    /// What the file's RUN lines say.
    commands: TargetHint,
    is_log: bool,
}

impl<'a> Dump<'a> {
    /// The modules that have functions, or else those that are shown to be modules of data alone.
    pub fn modules(&self) -> impl Iterator<Item = &Module<'a>> {
        let has_functions = !self.entries.is_empty();
        self.modules.iter().filter(move |module| match has_functions {
            true => module.has_functions,
            false => module.has_source_name || module.has_entities && module.prose.is_empty(),
        })
    }

    /// Forgets the modules that are not `wanted`, and their functions.
    pub fn retain_modules(&mut self, is_wanted: impl Fn(&Module, TargetHint) -> bool) {
        for index in 0..self.modules.len() {
            let module = &self.modules[index];
            if !is_wanted(module, self.hint(module)) {
                self.modules[index] = Module::default();
            }
        }
        self.entries.retain(|location| self.modules[location.module].has_functions);
    }

    /// What is wrong with the file as a whole.
    pub fn validate(&self) -> Result<(), Diagnostic> {
        let mut modules = self.modules().peekable();
        let fault = match modules.peek() {
            Some(_) => modules.find_map(|module| module.fault.clone()),
            None => Some(Fault { offset: 0, message: NO_FUNCTION.to_owned() }),
        };
        fault.map_or(Ok(()), |it| Err(Diagnostic::at(self.file, self.text, it.offset, it.message)))
    }

    /// The target of a module's functions that name `cpu`, or none. What is missing comes from its
    /// bundle, or else from the file's RUN lines.
    pub fn hint_with(&self, module: &Module, cpu: Option<String>) -> TargetHint {
        let own = TargetHint { triple: module.globals.triple.map(str::to_owned), cpu };
        let bundle = module.bundle.as_deref().map(TargetHint::of_bundle);
        own.or(bundle.unwrap_or_default()).or(self.commands.clone())
    }

    /// The target of the first function in a module that names a processor, or else of the rest.
    pub fn hint(&self, module: &Module) -> TargetHint {
        self.hint_with(module, module.globals.processors().next())
    }

    /// That of each of `entries`. One function's processor says nothing of another's.
    pub fn subtargets(&self) -> Vec<Subtarget> {
        let modules = self.modules.iter().map(|module| module.globals.subtargets().collect());
        let modules: Vec<FxHashMap<_, _>> = modules.collect();
        let own = |it: &FunctionLocation| modules[it.module].get(it.name.as_str()).cloned();
        self.entries.iter().map(|it| own(it).unwrap_or_default()).collect()
    }

    /// The target of the function at `position`, which names `cpu` or none.
    pub fn hint_at(&self, position: usize, cpu: Option<String>) -> TargetHint {
        self.hint_with(&self.modules[self.entries[position].module], cpu)
    }

    /// The file's one module as LLVM's tools take it, on the lines that it has in the file. Prose
    /// is left out and odd spaces are made plain. Strings and names keep their bytes.
    pub fn module_text(&self) -> Result<String, Diagnostic> {
        let mut modules: Vec<_> = self.modules().collect();
        if self.is_log {
            // Only a dump of the whole module has the declarations that a function needs.
            let whole = modules.iter().rposition(|module| module.has_source_name);
            modules.drain(..whole.unwrap_or(0));
            modules.truncate(if whole.is_some() { 1 } else { usize::MAX });
        }
        let module = match modules[..] {
            [module] => module,
            [] => return Err(Diagnostic::at(self.file, self.text, 0, NO_FUNCTION)),
            [_, second, ..] => {
                let message = "a second module starts here; give each a file of its own";
                return Err(Diagnostic::at(self.file, self.text, second.span.start, message));
            }
        };
        let mut gaps = module.prose.clone();
        if !self.has_mir() {
            gaps.extend_from_slice(&module.document_marks);
            gaps.sort_by_key(|gap| gap.start);
        }
        let starts = [module.span.start].into_iter().chain(gaps.iter().map(|gap| gap.end));
        let ends = gaps.iter().map(|gap| gap.start).chain([module.span.end]);
        let text = markdown::keeping(self.text, starts.zip(ends).map(|(start, end)| start..end));
        Ok(lex::with_plain_spaces(&text).into_owned())
    }

    pub fn has_mir(&self) -> bool {
        self.entries.iter().any(|location| location.mir_body.is_some())
    }

    /// Whether it is MIR as llc reads it, and not a log or blocks that were pasted alone.
    pub fn is_mir_file(&self) -> bool {
        let has_document = |it: &FunctionLocation| {
            it.mir_body.as_ref().is_some_and(|body| body.start > it.span.start)
        };
        self.has_mir() && !self.is_log && self.entries.iter().all(has_document)
    }

    /// Whether MIR comes with the module that it was made from.
    pub fn has_embedded_module(&self) -> bool {
        self.modules.iter().any(|module| module.has_entities)
    }

    /// What is said of a function of MIR outside its body.
    pub fn mir_properties(&self, location: &FunctionLocation) -> mir::Properties<'a> {
        let (span, text) = (&location.span, self.text);
        let body = location.mir_body.as_ref().unwrap_or(span);
        let refused_floats = self.modules[location.module].globals.unusual_floats(&location.name);
        let yaml = [span.start..body.start, body.end..span.end].map(|part| &text[part]);
        mir::Properties::new(yaml, refused_floats)
    }

    /// The signature that the IR embedded in MIR gives a function, with its parameters' facts.
    pub fn interface(&self, name: &str, dialect: &dyn Dialect) -> Option<Function> {
        let mut modules = self.modules.iter().map(|module| &module.globals);
        let function = modules.find_map(|globals| {
            llvm::interface(globals.embedded_header(name)?, globals, dialect)
        })?;
        Some(Function { name: name.to_owned(), ..function })
    }

    /// Reads the function `entries[index]`.
    pub fn parse(&self, index: usize, dialect: &dyn Dialect) -> Result<Function, Diagnostic> {
        self.read(index, dialect, None)
    }

    /// The same, with the outline of its text.
    pub fn outline<'s>(
        &'s self,
        index: usize,
        dialect: &'s dyn Dialect,
    ) -> Result<(Function, Outline<'s>), Diagnostic> {
        let mut outline = Outline::default();
        Ok((self.read(index, dialect, Some(&mut outline))?, outline))
    }

    /// Reads `text` as if it were the [code](FunctionLocation::code) of `entries[index]`.
    pub fn outline_anew<'s>(
        &'s self,
        index: usize,
        text: &'s str,
        dialect: &'s dyn Dialect,
    ) -> Result<(Function, Outline<'s>), Diagnostic> {
        let (globals, mut outline) = (&self.module_of(index).globals, Outline::default());
        let (location, all) = (&self.entries[index], 0..text.len());
        let function = match location.mir_body {
            Some(_) => self.read_mir(location, (text, all), dialect, Some(&mut outline)),
            None => llvm::function(text, all, globals, dialect, Some(&mut outline)),
        };
        let blame =
            |it: Fault| Diagnostic::at("the rewritten function", text, it.offset, it.message);
        Ok((function.map_err(blame)?, outline))
    }

    /// The functions that the module of `entries[index]` declares.
    pub fn declarations(&self, index: usize) -> impl Iterator<Item = String> {
        let mut is_declaring = false;
        lex::tokens(self.text, self.module_of(index).span.clone()).filter_map(move |token| {
            is_declaring |= token.text == "declare";
            let is_name = token.kind == lex::TokenKind::Global && std::mem::take(&mut is_declaring);
            is_name.then(|| lex::unquote(&token.text[1..]).into_owned())
        })
    }

    /// Whether the module of `entries[index]` fixes the order of some value's uses.
    pub fn orders_uses(&self, index: usize) -> bool {
        let module = self.module_of(index);
        *module.orders_uses.get_or_init(|| {
            let mut lines = self.text[module.span.clone()].lines();
            lines.any(|line| line.trim_start().starts_with("uselistorder"))
        })
    }

    /// Whether `entries[index]` is MIR that still has generic instructions.
    pub fn is_generic(&self, index: usize) -> bool {
        let body = self.entries[index].mir_body.clone();
        let blocks = body.and_then(|body| mir::syntax::parse(self.text, body).ok());
        let mut instructions = blocks.iter().flatten().flat_map(|block| &block.instructions);
        instructions.any(|instruction| instruction.opcode.starts_with("G_"))
    }

    /// Reads `text[body]` as the body of the function at `location`.
    fn read_mir<'s>(
        &'s self,
        location: &FunctionLocation,
        (text, body): (&'s str, Range<usize>),
        dialect: &dyn Dialect,
        outline: Option<&mut Outline<'s>>,
    ) -> Result<Function, Fault> {
        let (properties, name) = (self.mir_properties(location), &location.name);
        let source = mir::read(text, body, &properties, dialect)?;
        if source.blocks.is_empty() {
            let message = format!("`{name}` has no body; the file may be cut short");
            return fault(location.span.start, message);
        }
        let Some(outline) = outline else { return Ok(mir::translate(&source, dialect)) };
        let (function, read) = mir::outline(&source, properties.is_legalized, dialect);
        let signature = self.interface(name, dialect).and_then(|it| it.signature);
        *outline = Outline { signature: signature.unwrap_or_default(), ..read };
        Ok(function)
    }

    fn module_of(&self, index: usize) -> &Module<'a> {
        &self.modules[self.entries[index].module]
    }

    fn read<'s>(
        &'s self,
        index: usize,
        dialect: &'s dyn Dialect,
        outline: Option<&mut Outline<'s>>,
    ) -> Result<Function, Diagnostic> {
        let location = &self.entries[index];
        let globals = &self.modules[location.module].globals;
        let function = match (&location.fault, &location.mir_body) {
            (Some(fault), _) => Err(Fault::clone(fault)),
            (_, Some(body)) => self.read_mir(location, (self.text, body.clone()), dialect, outline),
            (_, None) => {
                llvm::function(self.text, location.span.clone(), globals, dialect, outline)
            }
        };
        let function = function.map_err(|fault| self.diagnostic(location, fault))?;
        Ok(Function { name: location.name.clone(), ..function })
    }

    /// Reads the function `entries[index]`, which is LLVM IR, to compare it with another version.
    pub fn skeleton<'s>(
        &'s self,
        index: usize,
        dialect: &'s dyn Dialect,
    ) -> Result<Skeleton<'s>, Diagnostic> {
        let location = &self.entries[index];
        let globals = &self.modules[location.module].globals;
        let read = || llvm::skeleton(self.text, location.span.clone(), globals, dialect);
        let skeleton = location.fault.as_deref().cloned().map_or_else(read, Err);
        skeleton.map_err(|fault| self.diagnostic(location, fault))
    }

    /// What each module defines, in the order in which `entries` number the modules.
    pub fn definitions(&self) -> Vec<ModuleDefinitions<'_>> {
        let modules = self.modules.iter();
        modules.map(|it| ModuleDefinitions::new(self.text, it.span.clone(), &it.globals)).collect()
    }

    fn diagnostic(
        &self,
        location: &FunctionLocation,
        Fault { offset, message }: Fault,
    ) -> Diagnostic {
        // Counting lines from the function's start keeps a file of faults linear.
        let start = self.text[..location.span.start].rfind('\n').map_or(0, |at| at + 1);
        let (text, offset) = (&self.text[start..], offset.saturating_sub(start));
        Diagnostic::at(self.file, text, offset, message).below(location.line - 1)
    }
}
