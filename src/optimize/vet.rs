//! The checks on what a user adds to an optimizer: switches must name something, and rules must
//! not be false.

use rayon::prelude::*;

use super::options::Options;
use super::rule_list;
use crate::contain::contain;
use crate::diagnostic::{Diagnostic, suggestion};
use crate::machine::rules::{Library, SearcherDeclaration};
use crate::machine::table::Entry;
use crate::machine::target::Target;
use crate::machine::verify::{self, Coverage, Equation, Finding, Standing};

/// Refuses each word of `disabled` and `only` that names no rule, searcher or group. `disabled` may
/// also have mnemonics.
pub fn switches(library: &Library, options: &Options) -> Result<(), Vec<Diagnostic>> {
    let is_rule =
        |library: &Library, word: &str| rule_list::all(library).any(|it| it.is_called(word));
    let knows = |library: &Library, &(word, may_be_mnemonic): &(&String, bool)| {
        is_rule(library, word)
            || may_be_mnemonic && library.table.entries.iter().any(|entry| entry.uses(word))
    };
    let disabled = options.disabled.iter().map(|word| (word, true));
    let mut unknown: Vec<_> = disabled.chain(options.only.iter().map(|it| (it, false))).collect();
    unknown.retain(|word| !knows(library, word));
    // One set of options may serve several targets, so another target's rule is no mistake.
    for target in Target::all() {
        if unknown.is_empty() {
            break;
        }
        if let Ok(other) = target.with_every_extension().load(&options.files) {
            unknown.retain(|word| !knows(&other.library, word));
        }
    }
    let refuse = |(word, may_be_mnemonic): (&String, bool)| {
        let entries = if may_be_mnemonic { &library.table.entries[..] } else { &[] };
        let rules = rule_list::all(library).flat_map(|it| [it.name, it.group]);
        let hint = suggestion(word, rules.chain(entries.iter().map(Entry::mnemonic)));
        let kinds = if may_be_mnemonic { "rule, group or instruction" } else { "rule or group" };
        Diagnostic::nowhere(format!("no {kinds} is named `{word}`{hint}"))
    };
    let mut mistakes: Vec<_> = unknown.into_iter().map(refuse).collect();
    mistakes.extend(unknown_searchers(library));
    if mistakes.is_empty() { Ok(()) } else { Err(mistakes) }
}

/// A mistake for each `(searcher NAME)` that has nothing to switch.
fn unknown_searchers(library: &Library) -> impl Iterator<Item = Diagnostic> {
    let names = || rule_list::all(library).filter(|it| it.written().is_none()).map(|it| it.name);
    let unknown = library.searchers.iter().filter(move |it| !names().any(|name| name == it.name));
    unknown.map(move |SearcherDeclaration { name, span, .. }| {
        library.blame(*span, format!("unknown searcher `{name}`{}", suggestion(name, names())))
    })
}

/// Checks the equations of the user's files. The error has those that are refuted, and otherwise
/// there is a warning for each that is not proved.
pub fn rules(library: &Library) -> Result<Vec<Diagnostic>, Vec<Diagnostic>> {
    let mut added = verify::equations(library);
    added.retain(|equation| !library.is_built_in(equation.span));
    let findings: Vec<_> = added.par_iter().map(|each| check(each, Coverage::Usual)).collect();
    let (mut refuted, mut warnings) = (Vec::new(), Vec::new());
    for (equation, finding) in added.iter().zip(&findings) {
        match finding.standing {
            Standing::Proved => {}
            Standing::Refuted => refuted.push(describe(library, equation, finding)),
            _ => warnings.push(describe(library, equation, finding)),
        }
    }
    if refuted.is_empty() { Ok(warnings) } else { Err(refuted) }
}

/// Checks an equation. If the prover panics, the equation is unknown.
pub fn check(equation: &Equation, coverage: Coverage) -> Finding {
    contain(|| verify::check(equation, coverage)).unwrap_or_else(|detail| Finding {
        standing: Standing::Unknown,
        detail,
        shapes: 0,
        is_sampled: false,
    })
}

/// What was found of an equation, at its line.
pub fn describe(library: &Library, equation: &Equation, finding: &Finding) -> Diagnostic {
    let Finding { standing, detail, shapes, is_sampled } = finding;
    let (file, line) = library.position(equation.span);
    let plural = if *shapes == 1 { "" } else { "s" };
    let sampled = if *is_sampled { ", a sample" } else { "" };
    let found = match standing {
        Standing::Refuted => format!("is refuted {detail}"),
        Standing::Unknown => format!("is unknown {detail}"),
        Standing::Tested => format!("is only tested {detail}"),
        Standing::Proved => format!("is proved at {shapes} shape{plural}{sampled}"),
        Standing::Useless => format!("never applies: {detail}"),
    };
    Diagnostic::on_line(file, line, format!("`{}` {found}", equation.name))
}
