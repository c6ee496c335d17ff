//! Cuts a file into modules, and finds the functions of each, in one pass.
//!
//! A module ends at a Markdown fence, at a log's banner, at the mark of an offload bundle, or where
//! another names its source. Indentation is never relied on, and a line that starts nothing is
//! prose, so positions stay those of the file.

use std::collections::hash_map;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::llvm::{Entity, EntityKind, entity};
use super::markdown::{self, Language};
use super::{Fault, FunctionLocation, Module, TargetHint, lex};
use crate::space::is_space;

/// The name given to MIR blocks that were pasted without their document.
const UNNAMED: &str = "function";

const BUNDLE_MARK: &str = "__CLANG_OFFLOAD_BUNDLE____";

/// What a file holds.
pub struct Contents<'a> {
    pub entries: Vec<FunctionLocation>,
    pub modules: Vec<Module<'a>>,
    /// What its RUN lines say.
    pub commands: TargetHint,
    pub is_log: bool,
}

pub fn split(text: &str) -> Contents<'_> {
    let mut splitter = Splitter { text, ..Splitter::default() };
    for section in markdown::sections(text, Language::Dump) {
        (splitter.offset, splitter.end) = (section.span.start, section.span.end);
        splitter.start_module();
        while let Some(line) = lex::lines(text, splitter.offset..splitter.end).next() {
            splitter.offset = splitter.read(line);
        }
        splitter.close();
    }
    splitter.finish()
}

/// What the current line is part of.
#[derive(Clone, Copy, Default, PartialEq)]
enum SplitState {
    #[default]
    Outside,
    /// The LLVM module that opens a MIR file.
    EmbeddedModule,
    /// A MIR function's YAML document, outside its body.
    DocumentKeys,
    DocumentBody,
    /// A machine function in a log, before its first block.
    LogHeader,
    LogBody,
}

#[derive(Default)]
struct Splitter<'a> {
    text: &'a str,
    /// Where reading is, and where its section ends.
    offset: usize,
    end: usize,
    /// An offset, and how many line ends come before it.
    counted: (usize, usize),
    place: SplitState,
    entries: Vec<FunctionLocation>,
    modules: Vec<Module<'a>>,
    commands: TargetHint,
    is_log: bool,
    bundle: Option<String>,
    /// Whether the line before belongs to an entity that any line may continue.
    may_continue: bool,
    /// Whether the text is known to have no further `*/`.
    lacks_comment_end: bool,
    /// The first MIR block outside any function.
    first_block: Option<FunctionLocation>,
}

impl<'a> Splitter<'a> {
    /// Reads what starts on the rest of a line, and tells where to go on.
    fn read(&mut self, span: Range<usize>) -> usize {
        let written = self.text[span.clone()].trim_matches(is_space);
        let line = &*lex::with_plain_spaces(written);
        let may_continue = std::mem::take(&mut self.may_continue);
        if line.is_empty() {
            // A blank line ends an open entity, but the empty rest of its own line does not.
            self.may_continue = may_continue && !self.text[..span.start].ends_with(['\n', '\r']);
        } else if let Some(end) = self.block_comment(&span) {
            return end;
        } else if markdown::fence(line).is_some() {
            self.close();
            self.module().prose.push(span.clone());
        } else if line == "..." || line.starts_with("---") {
            self.document_mark(line, &span);
        } else if line.starts_with([';', '#']) || line.starts_with("***") {
            self.may_continue = may_continue;
            self.comment(line.trim_start_matches([';', '#', ' ']));
            if !line.starts_with(';') && !may_continue {
                self.prose(&span);
            }
        } else if !self.mir_line(line, span.end) {
            match entity(self.text, span.start..self.end) {
                Some(entity) => return self.entity(entity, span.end),
                None if may_continue => self.may_continue = true,
                None => self.prose(&span),
            }
        }
        span.end
    }

    /// The end of a `/* */` comment that starts the line.
    fn block_comment(&mut self, line: &Range<usize>) -> Option<usize> {
        let rest = self.text[line.start..self.end].trim_start_matches(is_space);
        let inside = rest.strip_prefix("/*").filter(|_| !self.lacks_comment_end)?;
        let length = inside.find("*/");
        self.lacks_comment_end = length.is_none() && self.end == self.text.len();
        Some(self.end - inside.len() + length? + 2)
    }

    fn prose(&mut self, line: &Range<usize>) {
        if self.place == SplitState::Outside {
            self.module().prose.push(line.clone());
        }
    }

    /// Reads `---` or `...`, which part YAML documents and also decorate prose.
    fn document_mark(&mut self, line: &str, span: &Range<usize>) {
        self.close();
        if line.trim_start_matches(['-', ' ']).starts_with('|') {
            if self.module().has_entities {
                self.start_module();
            }
            self.place = SplitState::EmbeddedModule;
        }
        self.module().document_marks.push(span.clone());
    }

    fn entity(&mut self, entity: Entity<'a>, line_end: usize) -> usize {
        let is_renamed = entity.kind == EntityKind::SourceName && self.module().has_source_name;
        if is_renamed {
            self.start_module();
        }
        let is_embedded = self.place == SplitState::EmbeddedModule;
        if !is_embedded {
            self.close();
        }
        self.may_continue = entity.kind == EntityKind::Other;
        let module = self.module();
        module.has_entities = true;
        module.has_source_name |= entity.kind == EntityKind::SourceName;
        if !matches!(entity.kind, EntityKind::Function | EntityKind::Orphan) {
            let fault = module.globals.add(&entity).err();
            module.fault = module.fault.take().or(fault);
            return entity.span.end;
        }
        let name = lex::unquote(&entity.name[1..]).into_owned();
        module.globals.add_header(&entity, is_embedded.then(|| name.clone()));
        if !is_embedded {
            let message = || "expected `define` at the start of this function".to_owned();
            let fault = (entity.kind == EntityKind::Orphan)
                .then(|| Box::new(Fault { offset: entity.span.start, message: message() }));
            let location =
                FunctionLocation { span: entity.span.clone(), fault, ..self.entry(name) };
            self.entries.push(location);
        }
        // What comes after a function that was cut short may be another's banner.
        self.may_continue = !entity.is_whole;
        if entity.is_whole { entity.span.end } else { line_end }
    }

    fn comment(&mut self, comment: &str) {
        let is_banner = comment.starts_with("*** IR Dump");
        if let Some(mark) = comment.strip_prefix(BUNDLE_MARK) {
            self.bundle = mark.strip_prefix("START__").map(|id| id.trim().to_owned());
            self.start_module();
        } else if is_banner
            || comment.starts_with("ModuleID") && self.place != SplitState::EmbeddedModule
        {
            self.is_log |= is_banner;
            self.start_module();
        } else if let Some(rest) = comment.strip_prefix("Machine code for function ") {
            self.is_log = true;
            let (name, properties) = rest.rsplit_once(':').unwrap_or((rest, "IsSSA"));
            self.open(name.into(), SplitState::LogHeader);
            if let Some(location) = self.entries.last_mut() {
                location.has_left_ssa = !properties.contains("IsSSA");
            }
        } else if comment.starts_with("End machine code") {
            self.close();
        } else if let Some(command) = comment.strip_prefix("RUN:") {
            self.commands = std::mem::take(&mut self.commands).or(TargetHint::of_command(command));
        }
    }

    /// Follows the structure of MIR, and tells whether the line is part of it.
    fn mir_line(&mut self, line: &str, next: usize) -> bool {
        let is_block = || line.ends_with(':') && line.contains("bb.");
        match self.place {
            _ if line.starts_with("define ") => return false,
            SplitState::EmbeddedModule if !line.starts_with("name:") => return false,
            SplitState::LogHeader if is_block() => {
                self.start_body(self.offset, SplitState::LogBody)
            }
            SplitState::LogHeader | SplitState::LogBody => {}
            _ => match (key_and_value(line), self.place) {
                (Some(("name", name)), _) if !name.is_empty() && !self.awaits_body() => {
                    self.open(yaml_string(name), SplitState::DocumentKeys);
                }
                (Some(("body", _)), SplitState::DocumentKeys) => {
                    self.start_body(next, SplitState::DocumentBody);
                }
                (Some(("liveins" | "successors", _)), _) => {}
                (Some(_), SplitState::DocumentBody) => {
                    self.end_body();
                    self.place = SplitState::DocumentKeys;
                }
                (_, SplitState::DocumentKeys | SplitState::DocumentBody) => {}
                _ if self.first_block.is_none() && line.starts_with("bb.") && is_block() => {
                    let rest = &self.text[self.offset..self.end];
                    let span = self.offset..self.offset + rest.find("```").unwrap_or(rest.len());
                    let location = self.entry(UNNAMED.into());
                    self.first_block =
                        Some(FunctionLocation { mir_body: Some(span.clone()), span, ..location });
                }
                _ => return false,
            },
        }
        true
    }

    /// Whether a `name:` here would belong to something inside a document, such as a stack slot.
    fn awaits_body(&self) -> bool {
        let body = self.entries.last().and_then(|location| location.mir_body.as_ref());
        self.place == SplitState::DocumentKeys && body.is_some_and(|body| body.is_empty())
    }

    fn module(&mut self) -> &mut Module<'a> {
        self.modules.last_mut().expect("a section starts a module")
    }

    /// Ends the current module before the current line.
    fn start_module(&mut self) {
        if self.place != SplitState::EmbeddedModule {
            self.close();
        }
        if let Some(last) = self.modules.last_mut() {
            last.span.end = last.span.end.min(self.offset);
        }
        let (span, bundle) = (self.offset..self.end, self.bundle.clone());
        self.modules.push(Module { span, bundle, ..Module::default() });
    }

    fn entry(&mut self, name: String) -> FunctionLocation {
        let (from, lines) = self.counted;
        self.counted = (self.offset, lines + self.text[from..self.offset].matches('\n').count());
        let (span, module) = (self.offset..self.offset, self.modules.len() - 1);
        let line = self.counted.1 + 1;
        FunctionLocation {
            name,
            line,
            mir_body: None,
            span,
            module,
            fault: None,
            has_left_ssa: false,
        }
    }

    fn open(&mut self, name: String, place: SplitState) {
        self.close();
        let location =
            FunctionLocation { mir_body: Some(self.offset..self.offset), ..self.entry(name) };
        self.entries.push(location);
        self.place = place;
    }

    fn start_body(&mut self, start: usize, place: SplitState) {
        if let Some(location) = self.entries.last_mut() {
            location.mir_body = Some(start..start);
        }
        self.place = place;
    }

    fn end_body(&mut self) {
        if let Some(FunctionLocation { mir_body: Some(body), .. }) = self.entries.last_mut() {
            body.end = self.offset;
        }
    }

    /// Ends the open machine function, if there is one, before the current line.
    fn close(&mut self) {
        match std::mem::take(&mut self.place) {
            SplitState::Outside | SplitState::EmbeddedModule => return,
            SplitState::DocumentBody | SplitState::LogBody => self.end_body(),
            SplitState::DocumentKeys | SplitState::LogHeader => {}
        }
        if let Some(location) = self.entries.last_mut() {
            location.span.end = self.offset;
        }
    }

    fn finish(self) -> Contents<'a> {
        let Splitter { mut entries, mut modules, commands, is_log, first_block, .. } = self;
        // The front matter of a Markdown page looks like a MIR document without a body.
        let is_bodiless =
            |location: &FunctionLocation| location.mir_body.as_ref().is_some_and(Range::is_empty);
        if entries.iter().any(|location| !is_bodiless(location) && location.mir_body.is_none()) {
            entries.retain(|location| !is_bodiless(location));
        }
        if entries.is_empty() {
            entries.extend(first_block);
        }
        // A log repeats the target only where it prints a whole module.
        for index in (1..modules.len()).filter(|_| is_log) {
            let [earlier, later] =
                modules.get_disjoint_mut([index - 1, index]).expect("two places");
            later.globals.inherit_target(&earlier.globals);
        }
        Contents { entries: settle_repeats(entries, is_log), modules, commands, is_log }
    }
}

/// In a log, the last dump of a function in SSA form stands for it. Elsewhere, a name that is
/// repeated within a module is a fault.
fn settle_repeats(mut entries: Vec<FunctionLocation>, is_log: bool) -> Vec<FunctionLocation> {
    let mut firsts = FxHashMap::default();
    let mut repeats = Vec::new();
    for (index, location) in entries.iter().enumerate() {
        match firsts.entry((&location.name, (!is_log).then_some(location.module))) {
            hash_map::Entry::Vacant(slot) => _ = slot.insert(index),
            hash_map::Entry::Occupied(first) => repeats.push((*first.get(), index)),
        }
    }
    let mut is_dropped = vec![false; entries.len()];
    for (first, repeat) in repeats {
        is_dropped[repeat] = is_log;
        if !is_log {
            let FunctionLocation { name, line, .. } = &entries[first];
            let message = format!("`{name}` is already defined on line {line}");
            let offset = entries[repeat].span.start;
            entries[repeat].fault = Some(Box::new(Fault { offset, message }));
        } else if !entries[repeat].has_left_ssa {
            entries.swap(first, repeat);
        }
    }
    let mut is_dropped = is_dropped.into_iter();
    entries.retain(|_| is_dropped.next() == Some(false));
    entries
}

/// The parts of a YAML line `key: value`, without a comment.
fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (key, rest) = line.split_at(line.find(|c: char| !c.is_ascii_alphabetic())?);
    let value = rest.strip_prefix(':').filter(|_| !key.is_empty())?.trim_start();
    let is_comment = value.starts_with([';', '#']);
    Some((key, if is_comment { "" } else { value.split(" #").next()?.trim_end() }))
}

fn yaml_string(value: &str) -> String {
    match value.strip_prefix('\'').and_then(|value| value.strip_suffix('\'')) {
        Some(quoted) => quoted.replace("''", "'"),
        None => value.trim_matches('"').to_owned(),
    }
}
