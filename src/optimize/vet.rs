//! The checks on what a user adds to an optimizer: switches must name something, and rules must
//! not be false.

use rayon::prelude::*;

use super::options::Options;
use super::rule_list;
use crate::contain::contain;
use crate::diagnostic::{Diagnostic, suggestion};
use crate::machine::rules::Library;
use crate::machine::target::Target;
use crate::machine::verify::{self, Coverage, Equation, Finding, Standing};

/// Refuses each word of `disabled` and `only` that names no rule, searcher or group.
pub fn switches(library: &Library, options: &Options) -> Result<(), Vec<Diagnostic>> {
    let knows =
        |library: &Library, word: &str| rule_list::all(library).any(|it| it.is_called(word));
    let mut unknown: Vec<&String> = options.disabled.iter().chain(&options.only).collect();
    unknown.retain(|word| !knows(library, word));
    // One set of options may serve several targets, so another target's rule is no mistake.
    for target in Target::all() {
        if unknown.is_empty() {
            break;
        }
        if let Ok(other) = target.load(&options.files) {
            unknown.retain(|word| !knows(&other.library, word));
        }
    }
    let refuse = |word: &String| {
        let hint = suggestion(word, rule_list::all(library).flat_map(|it| [it.name, it.group]));
        Diagnostic::nowhere(format!("no rule or group is named `{word}`{hint}"))
    };
    if unknown.is_empty() { Ok(()) } else { Err(unknown.into_iter().map(refuse).collect()) }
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
