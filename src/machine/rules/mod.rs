//! The language of rules and instruction tables: parsed, expanded and typed. `rules/README.md` is
//! its manual. This stage knows no target by name.

mod alias;
mod entries;
mod expand;
mod expr;
mod file;
mod known;
mod machine;
mod rule;
mod syntax;
mod table;
mod template;
#[cfg(test)]
mod tests;
mod typing;

use std::path::Path;

use rustc_hash::FxHashMap;

pub use expr::*;
pub use file::RuleFile;
pub use known::{Category, Known, ObjectFormat, Platform, Restriction};
pub use rule::{Guard, Property, Rule, RuleKind};
pub use syntax::{Span, integer};
pub use table::*;
pub use template::{Piece, Template};
pub use typing::Variable;

use crate::diagnostic::{Diagnostic, suggestion};
use expand::Expander;
use syntax::{Mistake, Parsed, Sexp};

/// Everything that a set of files says, for one processor.
#[derive(Debug, Default)]
pub struct Library {
    pub rules: Vec<Rule>,
    pub table: Table,
    files: Vec<RuleFile>,
}

impl Library {
    /// Reads `files` in order, and reports all their mistakes at once.
    pub fn load(files: Vec<RuleFile>, features: &[&str]) -> Result<Library, Vec<Diagnostic>> {
        let mut library = Library::default();
        let mut expander = Expander::new(features);
        let mut mistakes = Vec::new();
        for (index, file) in files.iter().enumerate() {
            let mut widths = None;
            expander.start_file();
            let forms = syntax::parse(index as u32, &file.text);
            for form in forms.map_err(|mistake| mistakes.push(mistake)).unwrap_or_default() {
                // One mistake is enough for all the members of a family.
                let added = expander.expand(&form).and_then(|forms| {
                    forms.iter().try_for_each(|form| library.add(form, file, &mut widths))
                });
                mistakes.extend(added.err());
            }
        }
        library.files = files;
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

    fn add(&mut self, form: &Sexp, file: &RuleFile, widths: &mut Option<Vec<u8>>) -> Parsed<()> {
        type Reader = fn(&mut Table, &[Sexp], Span) -> Parsed<()>;
        const TABLE_FORMS: [(&str, Reader); 16] = [
            ("instruction", Table::add_instruction),
            ("mode", Table::add_mode),
            ("intrinsic", Table::add_intrinsic),
            ("cost", Table::override_cost),
            ("objective", Table::add_objective),
            ("bank", Table::add_bank),
            ("limit", Table::add_limit),
            ("hazard", Table::add_hazard),
            ("spelling", Table::add_spelling),
            ("producer", Table::add_producer),
            ("known", Table::add_known),
            ("platform", Table::add_platform),
            ("restriction", Table::add_restriction),
            ("radix", Table::add_radix),
            ("immediate-prefix", Table::set_immediate_prefix),
            ("alias", Table::add_alias),
        ];
        let Some((word, items)) = form.as_call() else {
            return form.span.fail("expected a form such as `(rule NAME LEFT => RIGHT)`");
        };
        match word {
            "rule" | "lower" | "refine" => {
                let kind = match word {
                    "rule" => RuleKind::Rewrite,
                    "lower" => RuleKind::Lowering,
                    _ => RuleKind::Refinement,
                };
                let group = Path::new(&file.name).file_stem().unwrap_or_default().to_string_lossy();
                let rule = Rule::parse(items, form.span, &group, kind, widths.as_deref());
                self.rules.push(rule?);
            }
            "widths" => *widths = rule::parse_widths(items)?,
            "bank" if !file.is_built_in => {
                return form.span.fail("only a target's own files may declare a bank");
            }
            _ => match TABLE_FORMS.iter().find(|(name, _)| *name == word) {
                Some((_, read)) => read(&mut self.table, items, form.span)?,
                None => {
                    let known = ["rule", "lower", "widths", "define", "for"].into_iter();
                    let hint = suggestion(word, known.chain(TABLE_FORMS.map(|(name, _)| name)));
                    return form.span.fail(format!("unknown form `{word}`{hint}"));
                }
            },
        }
        Ok(())
    }

    pub fn files(&self) -> &[RuleFile] {
        &self.files
    }

    /// An error that points at `span`.
    pub fn blame(&self, span: Span, message: impl Into<String>) -> Diagnostic {
        let file = &self.files[span.file as usize];
        Diagnostic::at(&file.name, &file.text, span.offset as usize, message)
    }

    /// The file and line of `span`.
    pub fn position(&self, span: Span) -> (&str, usize) {
        (&self.files[span.file as usize].name, self.blame(span, "").line())
    }

    pub fn is_built_in(&self, span: Span) -> bool {
        self.files[span.file as usize].is_built_in
    }
}
