//! Puts rewritten functions back into their file.

use rustc_hash::FxHashSet;

use super::edit::{self, TextEdit};
use super::function::RewrittenFunction;
use crate::read::Dump;

/// The text of a dump with some functions replaced, each given with its position. An intrinsic that
/// a module lacks is declared after the first function that calls it.
pub fn with_functions<'a>(
    dump: &Dump,
    functions: impl IntoIterator<Item = (usize, &'a RewrittenFunction)>,
) -> String {
    let (mut edits, mut declared) = (Vec::new(), FxHashSet::default());
    let mut modules_seen = FxHashSet::default();
    for (position, function) in functions {
        let location = &dump.entries[position];
        let Some(mut text) = function.text.clone() else { continue };
        if modules_seen.insert(location.module) {
            declared.extend(dump.declarations(position).map(|name| (location.module, name)));
        }
        let line_end = edit::line_end(&text);
        for (name, declaration) in &function.declarations {
            if declared.insert((location.module, name.clone())) {
                text.extend([line_end, line_end, declaration]);
            }
        }
        edits.push(TextEdit { place: location.code(), text });
    }
    edit::apply(dump.text, 0..dump.text.len(), &edits)
}
