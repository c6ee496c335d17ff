//! The language of rules and instruction tables: parsed, expanded and typed. `rules/README.md` is
//! its manual. This stage knows no target by name.

mod declarations;
mod entries;
mod environment;
mod expand;
mod file;
mod known;
mod machine;
mod macros;
mod position;
mod processor;
mod rule;
mod syntax;
mod template;
#[cfg(test)]
mod tests;
mod typing;

use std::path::Path;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

pub use file::{PROCESSORS, RuleFile, RulePath};
pub use rule::{Guard, Property, Rule, RuleKind, SearcherDeclaration};

use crate::diagnostic::{Diagnostic, suggestion};
use crate::machine::span::{Cause, Expansions, Span};
use crate::machine::table::{Processor, Table};
use declarations::Declarations;
use expand::Expander;
use syntax::{Mistake, Parsed, Sexp};

/// Everything that a set of files says, for one processor.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Library {
    pub rules: Vec<Rule>,
    pub searchers: Vec<SearcherDeclaration>,
    pub table: Table,
    /// All the processors that the files declare.
    pub processors: Vec<Processor>,
    #[serde(skip)]
    files: Vec<RuleFile>,
    expansions: Expansions,
}

/// What the forms so far mean for the reading of later ones.
struct LoadState<'a> {
    expander: Expander<'a>,
    declarations: Declarations,
    /// What the last `widths` form of this file said.
    widths: Option<Vec<u8>>,
}

impl Library {
    /// Reads `files` in order, and reports all their mistakes at once.
    pub fn load(files: Vec<RuleFile>, features: &[&str]) -> Result<Library, Vec<Diagnostic>> {
        let mut library = Library::default();
        let (expander, declarations) = (Expander::new(features), Declarations::default());
        let mut state = LoadState { expander, declarations, widths: None };
        let mut mistakes = Vec::new();
        for (index, file) in files.iter().enumerate() {
            state.widths = None;
            state.expander.start_file(file.is_built_in);
            let forms = syntax::parse(index as u32, &file.text);
            for form in forms.map_err(|mistake| mistakes.push(mistake)).unwrap_or_default() {
                // One mistake is enough for all the members of a family.
                let added = state.expander.expand(&form).and_then(|forms| {
                    forms.iter().try_for_each(|form| library.add(form, file, &mut state))
                });
                mistakes.extend(added.err());
            }
        }
        // A form with a mistake might have declared or used the name.
        if mistakes.is_empty() {
            mistakes = state.declarations.mistakes(&library.table);
        }
        (library.files, library.expansions) = (files, state.expander.expansions);
        let mut first_uses = FxHashMap::default();
        for rule in &library.rules {
            // A user's name may be a built-in one, or a new built-in rule could break their file.
            let key = (&rule.name, library.is_built_in(rule.span));
            if let Some(first) = first_uses.insert(key, rule.span) {
                let (file, line) = library.position(first);
                let message = format!("`{}` is already a rule, at {file}:{line}", rule.name);
                mistakes.push(Mistake { span: rule.span, message });
            }
        }
        if mistakes.is_empty() {
            return Ok(library);
        }
        Err(mistakes.into_iter().map(|each| library.blame(each.span, each.message)).collect())
    }

    fn add(&mut self, form: &Sexp, file: &RuleFile, state: &mut LoadState) -> Parsed<()> {
        type FormReader = fn(&mut Table, &[Sexp], Span) -> Parsed<()>;
        const TABLE_FORMS: [(&str, FormReader); 25] = [
            ("instruction", Table::add_instruction),
            ("mode", Table::add_mode),
            ("intrinsic", Table::add_intrinsic),
            ("llc-lacks", Table::add_lacking),
            ("llc-knows", Table::add_llc_rules),
            ("llc-misses", Table::add_llc_misses),
            ("cost", Table::override_cost),
            ("cost-class", Table::set_cost_class),
            ("objective", Table::add_objective),
            ("pipe", Table::add_pipe),
            ("bank", Table::add_bank),
            ("limit", Table::add_limit),
            ("lacks", Table::add_absent),
            ("spelling", Table::add_spelling),
            ("hazard", Table::add_hazard),
            ("encoding", Table::add_encoding),
            ("implicit", Table::add_implicit_read),
            ("producer", Table::add_producer),
            ("known", Table::add_known),
            ("platform", Table::add_platform),
            ("restriction", Table::add_restriction),
            ("radix", Table::add_radix),
            ("data-width", Table::add_data_width),
            ("immediate-prefix", Table::set_immediate_prefix),
            ("alias", Table::add_alias),
        ];
        let Some((word, items)) = form.as_call() else {
            return form.span.fail("expected a form such as `(rule NAME LEFT => RIGHT)`");
        };
        let group = || Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy();
        match word {
            "rule" | "lower" | "refine" => {
                let kind = match word {
                    "rule" => RuleKind::Rewrite,
                    "lower" => RuleKind::Lowering,
                    _ => RuleKind::Refinement,
                };
                let rule = Rule::parse(items, form.span, &group(), kind, state.widths.as_deref());
                self.rules.push(rule?);
            }
            "widths" => state.widths = rule::parse_widths(items)?,
            // The expander leaves these alone only if they are malformed or out of place.
            "define" => {
                return form.span.fail("expected `(define (NAME ...) BODY...)`, at the top level");
            }
            "for" => return form.span.fail("expected `(for NAME (VALUE...) BODY...)`"),
            "let" => return form.span.fail("expected `(let ((NAME VALUE)...) BODY...)`"),
            "traits" => state.declarations.declare_traits(items)?,
            "bank" | "core" | "processor" | "searcher" if !file.is_built_in => {
                return form.span.fail(format!("only a file under `rules/` may declare a {word}"));
            }
            "core" | "extension" if file.is_built_in => {
                let Some(processor) = self.processors.last_mut() else {
                    return form.span.fail("this must follow the processor that it belongs to");
                };
                match word {
                    "core" => processor.add_core(items)?,
                    _ => processor.add_extensions(items, form.span)?,
                }
            }
            "needs" => {
                let Some((extension, forms)) = items.split_first() else {
                    return form.span.fail("expected `(needs EXTENSION FORM...)`");
                };
                let (first, is_present) =
                    (self.table.entries.len(), state.expander.has(extension)?);
                for form in forms.iter().filter(|_| is_present) {
                    self.add(form, file, state)?;
                }
                let name = Some(extension.atom()?).filter(|&it| it != "yes");
                for entry in &mut self.table.entries[first..] {
                    entry.extension = entry.extension.take().or(name.map(str::to_owned));
                }
            }
            "searcher" => {
                let [name] = items else { return form.span.fail("expected `(searcher NAME)`") };
                let (name, group) = (name.atom()?.to_owned(), group().into_owned());
                self.searchers.push(SearcherDeclaration { name, group, span: form.span });
            }
            "processor" => {
                let new =
                    processor::parse(items, form.span, |it| state.expander.has(it).map(drop))?;
                if self.processors.iter().any(|each| each.name == new.name) {
                    return form.span.fail(format!("`{}` is already a processor", new.name));
                }
                self.processors.push(new);
            }
            _ => match TABLE_FORMS.iter().find(|(name, _)| *name == word) {
                Some((_, read)) => {
                    read(&mut self.table, items, form.span)?;
                    state.declarations.note(word, items, file.is_built_in)?;
                }
                None => {
                    let known =
                        ["rule", "lower", "widths", "traits", "define", "for", "let"].into_iter();
                    let hint = suggestion(word, known.chain(TABLE_FORMS.map(|(name, _)| name)));
                    return form.span.fail(format!("unknown form `{word}`{hint}"));
                }
            },
        }
        Ok(())
    }

    /// What [`Library::load`] gave for `files`, from its serialized form.
    pub fn restore(bytes: &[u8], files: Vec<RuleFile>) -> Library {
        Library { files, ..postcard::from_bytes(bytes).expect("the build script wrote it") }
    }

    pub fn files(&self) -> &[RuleFile] {
        &self.files
    }

    /// An error that points at `span`, and at each call and row that led there.
    pub fn blame(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        let mut places = vec![(span, "in the body of this macro")];
        for (cause, site) in self.expansions.trace(span) {
            let is_shown = |(it, _): &(Span, _)| (it.file, it.offset) == (site.file, site.offset);
            // A macro that calls itself is shown once.
            if !places.iter().any(is_shown) {
                places.push(match cause {
                    Cause::Call => (site, "in the expansion of this call"),
                    Cause::Row => (site, "in the expansion of this row"),
                });
            }
        }
        // The first line names a place that the user can edit.
        let is_users = |(place, _): &(Span, _)| !self.files[place.file as usize].is_built_in;
        let (first, _) = places.remove(places.iter().position(is_users).unwrap_or(0));
        let notes = places.into_iter().map(|(place, note)| self.at(place, note));
        self.at(first, message).with_notes(notes)
    }

    fn at(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        let file = &self.files[span.file as usize];
        Diagnostic::at(&file.name, &file.text, span.offset as usize, message)
    }

    /// The file and line of the form at `span`, or of the macro call that made it.
    pub fn position(&self, span: Span) -> (&str, usize) {
        let origin = self.expansions.origin(span);
        (&self.files[origin.file as usize].name, self.at(origin, "").line())
    }

    /// Whether the form at `span` is built in. One that a user makes with a built-in macro is not.
    pub fn is_built_in(&self, span: Span) -> bool {
        self.files[self.expansions.origin(span).file as usize].is_built_in
    }
}
