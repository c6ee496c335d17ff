//! Finds the functions of a file, and what they share, from the first words of its lines.
//!
//! Indentation is never relied on, and a line that starts nothing is passed over, so prose and
//! Markdown fences need no removing and positions stay those of the file.

use std::collections::hash_map;

use rustc_hash::FxHashMap;

use super::Entry;
use super::lex::{self, Kind};
use super::llvm::Module;

/// How far after `define` the function's name is looked for.
const MAX_BYTES_BEFORE_NAME: usize = 4096;

/// The name given to MIR blocks that were pasted without their document.
const UNNAMED: &str = "function";

pub fn split(text: &str) -> (Vec<Entry>, Vec<Module<'_>>) {
    let mut splitter = Splitter { text, modules: vec![Module::default()], ..Splitter::default() };
    for line in text.split_inclusive('\n') {
        splitter.line += 1;
        splitter.read(line.trim_ascii(), splitter.offset + line.len());
        splitter.offset += line.len();
    }
    splitter.close();
    let Splitter { mut entries, modules, is_log, first_block, .. } = splitter;
    // The front matter of a Markdown page looks like a MIR document without a body.
    let is_bodiless = |entry: &Entry| entry.mir_body.as_ref().is_some_and(|body| body.is_empty());
    if entries.iter().any(|entry| entry.mir_body.is_none()) {
        entries.retain(|entry| !is_bodiless(entry));
    }
    if let Some(mut entry) = first_block.filter(|_| entries.is_empty()) {
        let start = entry.span.start;
        entry.span.end = text[start..].find("```").map_or(text.len(), |length| start + length);
        entries.push(Entry { mir_body: Some(entry.span.clone()), ..entry });
    }
    (settle_repeats(entries, is_log), modules)
}

/// In a log, the last dump of a function in SSA form stands for it. Elsewhere a repeated name is a
/// fault.
fn settle_repeats(entries: Vec<Entry>, is_log: bool) -> Vec<Entry> {
    let mut settled: Vec<Entry> = Vec::with_capacity(entries.len());
    let mut indexes = FxHashMap::default();
    for entry in entries {
        match indexes.entry(entry.name.clone()) {
            hash_map::Entry::Vacant(slot) => {
                slot.insert(settled.len());
                settled.push(entry);
            }
            hash_map::Entry::Occupied(_) if entry.has_left_ssa => {}
            hash_map::Entry::Occupied(first) if is_log => settled[*first.get()] = entry,
            hash_map::Entry::Occupied(first) => {
                settled.push(Entry { duplicate_of: Some(settled[*first.get()].line), ..entry });
            }
        }
    }
    settled
}

/// What the current line is part of.
#[derive(Clone, Copy, Default, PartialEq)]
enum Place {
    #[default]
    Outside,
    /// An LLVM function, or whatever follows it before the next one.
    Definition,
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
    offset: usize,
    line: usize,
    place: Place,
    entries: Vec<Entry>,
    modules: Vec<Module<'a>>,
    is_log: bool,
    /// The first MIR block outside any function.
    first_block: Option<Entry>,
}

impl<'a> Splitter<'a> {
    /// Reads one trimmed line. The next starts at `next`.
    fn read(&mut self, line: &'a str, next: usize) {
        if line.starts_with("```") || line.starts_with("~~~") || line == "..." {
            self.close();
        } else if let Some(rest) = line.strip_prefix("---") {
            self.close();
            if rest.trim_start().starts_with('|') {
                self.place = Place::EmbeddedModule;
            }
        } else if line.starts_with([';', '#', '*']) {
            self.comment(line.trim_start_matches([';', '#', ' ']));
        } else if let Some(name) = self.defined_name(line) {
            if self.place == Place::EmbeddedModule {
                self.module().add_definition(name, line);
            } else {
                self.open(name, Place::Definition);
            }
        } else if !self.mir_line(line, next) {
            let definition = self.with_continuation(line);
            self.module().add_line(definition);
        }
    }

    /// The current line, with the rest of the attribute group that it may leave open.
    fn with_continuation(&self, line: &'a str) -> &'a str {
        if !line.starts_with("attributes") || line.ends_with('}') {
            return line;
        }
        let mut tokens = lex::tokens(self.text, self.offset..self.text.len()).skip(1);
        let end = tokens.find(|token| matches!(token.text, "}" | "attributes" | "define"));
        self.text[self.offset..end.map_or(self.text.len(), |token| token.offset)].trim_ascii()
    }

    fn comment(&mut self, comment: &str) {
        let is_banner = comment.starts_with("*** IR Dump");
        if is_banner || comment.starts_with("ModuleID") && self.place != Place::EmbeddedModule {
            self.close();
            self.is_log |= is_banner;
            let next = self.module().successor();
            self.modules.push(next);
        } else if let Some(rest) = comment.strip_prefix("Machine code for function ") {
            self.is_log = true;
            let (name, properties) = rest.rsplit_once(':').unwrap_or((rest, "IsSSA"));
            self.open(name.into(), Place::LogHeader);
            if let Some(entry) = self.entries.last_mut() {
                entry.has_left_ssa = !properties.contains("IsSSA");
            }
        } else if comment.starts_with("End machine code") {
            self.close();
        }
    }

    /// Follows the structure of MIR, and tells whether the line is part of it.
    fn mir_line(&mut self, line: &str, next: usize) -> bool {
        let is_block = || line.ends_with(':') && line.contains("bb.");
        match self.place {
            Place::Definition | Place::EmbeddedModule if !line.starts_with("name:") => {
                return false;
            }
            Place::LogHeader if is_block() => self.start_body(self.offset, Place::LogBody),
            Place::LogHeader | Place::LogBody => {}
            _ => match (key_and_value(line), self.place) {
                (Some(("name", name)), _) if !name.is_empty() && !self.awaits_body() => {
                    self.open(yaml_string(name), Place::DocumentKeys);
                }
                (Some(("body", _)), Place::DocumentKeys) => {
                    self.start_body(next, Place::DocumentBody);
                }
                (Some(("liveins" | "successors", _)), _) => {}
                (Some(_), Place::DocumentBody) => {
                    self.end_body();
                    self.place = Place::DocumentKeys;
                }
                (_, Place::DocumentKeys | Place::DocumentBody) => {}
                _ if self.first_block.is_none() && line.starts_with("bb.") && is_block() => {
                    self.first_block = Some(self.entry(UNNAMED.into()));
                }
                _ => return false,
            },
        }
        true
    }

    /// The name of the function whose definition starts on this line. A sentence that starts with
    /// "define" has no `@name(`.
    fn defined_name(&self, line: &str) -> Option<String> {
        line.strip_prefix("define").filter(|rest| !rest.starts_with(|c| c > ' '))?;
        let limit = self.offset + MAX_BYTES_BEFORE_NAME;
        let mut tokens = lex::tokens(self.text, self.offset..self.text.len()).skip(1);
        let stops = |token: &lex::Token| token.text == "define" || token.offset > limit;
        let name = tokens.find(|token| token.kind == Kind::Global || stops(token))?;
        let is_header = name.kind == Kind::Global && tokens.next().is_none_or(|t| t.text == "(");
        is_header.then(|| lex::unquote(&name.text[1..]).into_owned())
    }

    /// Whether a `name:` here would belong to something inside a document, such as a stack slot.
    fn awaits_body(&self) -> bool {
        let body = self.entries.last().and_then(|entry| entry.mir_body.as_ref());
        self.place == Place::DocumentKeys && body.is_some_and(|body| body.is_empty())
    }

    fn module(&mut self) -> &mut Module<'a> {
        self.modules.last_mut().expect("there is always a module")
    }

    fn entry(&self, name: String) -> Entry {
        let (span, module) = (self.offset..self.offset, self.modules.len() - 1);
        let (mir_body, duplicate_of, has_left_ssa) = Default::default();
        Entry { name, line: self.line, mir_body, span, module, duplicate_of, has_left_ssa }
    }

    fn open(&mut self, name: String, place: Place) {
        self.close();
        let mir_body = (place != Place::Definition).then_some(self.offset..self.offset);
        self.entries.push(Entry { mir_body, ..self.entry(name) });
        self.place = place;
    }

    fn start_body(&mut self, start: usize, place: Place) {
        if let Some(entry) = self.entries.last_mut() {
            entry.mir_body = Some(start..start);
        }
        self.place = place;
    }

    fn end_body(&mut self) {
        if let Some(Entry { mir_body: Some(body), .. }) = self.entries.last_mut() {
            body.end = self.offset;
        }
    }

    /// Ends the open function, if there is one, before the current line.
    fn close(&mut self) {
        match std::mem::take(&mut self.place) {
            Place::Outside | Place::EmbeddedModule => return,
            Place::DocumentBody | Place::LogBody => self.end_body(),
            Place::Definition | Place::DocumentKeys | Place::LogHeader => {}
        }
        if let Some(entry) = self.entries.last_mut() {
            entry.span.end = self.offset;
        }
    }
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
