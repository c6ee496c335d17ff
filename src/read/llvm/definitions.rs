//! Whether tokens of two modules mean the same, though their metadata and attribute groups may be
//! numbered differently.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::entity::{EntityKind, entity};
use super::globals::Globals;
use crate::read::lex::{self, TokenKind};
use crate::space::is_space;

/// The text of a module's metadata nodes, attribute groups and declarations, by name.
pub struct ModuleDefinitions<'a> {
    globals: &'a Globals<'a>,
    texts: FxHashMap<&'a str, &'a str>,
    functions: FxHashSet<&'a str>,
}

impl<'a> ModuleDefinitions<'a> {
    pub(in crate::read) fn new(
        text: &'a str,
        span: Range<usize>,
        globals: &'a Globals<'a>,
    ) -> Self {
        let (mut texts, mut functions) = (FxHashMap::default(), FxHashSet::default());
        for line in lex::lines(text, span.clone()) {
            let start = text[line.clone()].trim_start_matches(is_space);
            let global =
                || lex::tokens(text, line.start..span.end).find(|it| it.kind == TokenKind::Global);
            if start.starts_with("define") {
                functions.extend(global().map(|name| name.text));
            } else if ["!", "attributes", "declare"].iter().any(|word| start.starts_with(word))
                && let Some(found) = entity(text, line.start..span.end)
            {
                texts.extend(match found.kind {
                    EntityKind::Other => global().map(|name| (name.text, &text[found.span])),
                    _ => Some((found.name, found.value)),
                });
            }
        }
        ModuleDefinitions { globals, texts, functions }
    }

    /// Whether the module has the body of the function that is written so.
    pub fn has_body(&self, name: &str) -> bool {
        self.functions.contains(name)
    }

    /// The tokens of what `name` stands for, without the names of a declaration's parameters.
    fn tokens(&self, name: &str) -> Option<Vec<&'a str>> {
        let ty =
            |name: &str| name.starts_with('%').then(|| self.globals.named_type(name)).flatten();
        let tokens = lex::fragment(ty(name).or_else(|| self.texts.get(name).copied())?);
        let kept = tokens.iter().filter(|it| it.kind != TokenKind::Local || ty(it.text).is_some());
        Some(kept.map(|token| token.text).collect())
    }
}

/// The names of two modules that have been found to stand for each other.
pub struct Correspondence<'a> {
    modules: [&'a ModuleDefinitions<'a>; 2],
    seen: FxHashSet<[&'a str; 2]>,
    /// For each side, the partner of each `distinct` node, of which there can be only one.
    partners: [FxHashMap<&'a str, &'a str>; 2],
}

impl<'a> Correspondence<'a> {
    pub fn new(modules: [&'a ModuleDefinitions<'a>; 2]) -> Self {
        Correspondence { modules, seen: FxHashSet::default(), partners: Default::default() }
    }

    /// Whether the modules name one data layout, as far as both name any.
    pub fn has_one_layout(&self) -> bool {
        let [first, second] = self.modules.map(|module| module.globals.data_layout);
        first.zip(second).is_none_or(|(first, second)| first == second)
    }

    /// Whether the lists mean the same. Once they do not, later answers are not to be trusted.
    pub fn agree(&mut self, first: &[&'a str], second: &[&'a str]) -> bool {
        let mut pending = vec![(first.to_vec(), second.to_vec())];
        while let Some((first, second)) = pending.pop() {
            if first.len() != second.len() {
                return false;
            }
            for (a, b) in first.into_iter().zip(second) {
                let is_numbered = a.starts_with(['!', '#']) && a.get(..1) == b.get(..1);
                if a != b && !is_numbered {
                    return false;
                }
                // LLVM gives an intrinsic its attributes, whatever its declaration says.
                let is_name = a.starts_with(['!', '#', '%', '@']) && !a.starts_with("@llvm.");
                if !is_name || !self.seen.insert([a, b]) {
                    continue;
                }
                match (self.modules[0].tokens(a), self.modules[1].tokens(b)) {
                    (Some(x), Some(y)) if is_debug_info(&x) && is_debug_info(&y) => {}
                    (Some(x), Some(y)) if x.first() != Some(&"distinct") || self.pair(a, b) => {
                        pending.push((x, y));
                    }
                    (None, None) if a == b => {}
                    _ => return false,
                }
            }
        }
        true
    }

    fn pair(&mut self, a: &'a str, b: &'a str) -> bool {
        *self.partners[0].entry(a).or_insert(b) == b && *self.partners[1].entry(b).or_insert(a) == a
    }
}

fn is_debug_info(tokens: &[&str]) -> bool {
    tokens.iter().take(2).any(|token| token.starts_with("!DI"))
}
