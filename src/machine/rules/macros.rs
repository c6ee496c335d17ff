//! The macros that `define` makes, and which of them a name means.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::syntax::{Arguments, Parsed, Sexp};
use crate::ir::Op;

/// Each keyword parameter adds a level to the chain of a call's variables.
const MAX_KEYWORDS: usize = 32;

pub struct Macro {
    /// The positional parameters, then the keyword parameters.
    pub parameters: Rc<[Rc<str>]>,
    /// One for each keyword parameter.
    pub defaults: Vec<Sexp>,
    pub body: Vec<Sexp>,
    pub is_built_in: bool,
    /// Whether it stands for one expression, as `neg` does, and not for rows or forms.
    pub is_expression: bool,
}

impl Macro {
    pub fn positional(&self) -> &[Rc<str>] {
        &self.parameters[..self.parameters.len() - self.defaults.len()]
    }

    pub fn keywords(&self) -> &[Rc<str>] {
        &self.parameters[self.positional().len()..]
    }
}

/// The definitions so far. A name written in a built-in file never means a user's macro, and a
/// name written in a user's file means theirs first. So neither can break the other.
#[derive(Default)]
pub struct Macros {
    built_in: FxHashMap<Rc<str>, Rc<Macro>>,
    users: FxHashMap<Rc<str>, Rc<Macro>>,
    /// Whether each file so far is built in.
    files: Vec<bool>,
}

impl Macros {
    pub fn start_file(&mut self, is_built_in: bool) {
        self.files.push(is_built_in);
    }

    /// `(define (NAME PARAMETER... :KEYWORD DEFAULT...) BODY...)`
    pub fn define(&mut self, head: &Sexp, body: &[Sexp]) -> Parsed<()> {
        let arguments = Arguments::new(head.items(), &[])?;
        let Some((name, positional)) = arguments.positional.split_first() else {
            return head.span.fail("expected a name");
        };
        if arguments.options().count() > MAX_KEYWORDS {
            return head.span.fail(format!("more than {MAX_KEYWORDS} keyword parameters"));
        }
        let mut parameters = names(positional)?;
        for (keyword, default) in arguments.options() {
            if parameters.iter().any(|each| **each == *keyword) {
                return default.span.fail(format!("`{keyword}` is a parameter already"));
            }
            parameters.push(keyword.into());
        }
        let is_built_in = self.files[head.span.file as usize];
        let definition = Macro {
            parameters: parameters.into(),
            defaults: arguments.options().map(|(_, default)| default.clone()).collect(),
            body: body.to_vec(),
            is_built_in,
            is_expression: matches!(body, [only] if self.is_expression(only)),
        };
        let table = if is_built_in { &mut self.built_in } else { &mut self.users };
        table.insert(name.atom()?.into(), Rc::new(definition));
        Ok(())
    }

    /// The macro that `name` means, given where it was written.
    pub fn named(&self, name: &Sexp) -> Option<&Rc<Macro>> {
        let word = name.as_atom()?;
        let own = if self.files[name.span.file as usize] { None } else { self.users.get(word) };
        own.or_else(|| self.built_in.get(word))
    }

    /// `(add $x 1)` is an expression, and `(add sub)` is a list of operators.
    fn is_expression(&self, item: &Sexp) -> bool {
        let is_operator = |word: &Sexp| {
            let name = word.as_atom().and_then(|atom| atom.split(':').next());
            name.is_some_and(|name| Op::from_name(name).is_some())
                || self.named(word).is_some_and(|each| each.is_expression)
        };
        match item.as_list() {
            Some([head, operands @ ..]) if !operands.is_empty() => {
                is_operator(head) && !operands.iter().all(is_operator)
            }
            _ => false,
        }
    }
}

pub fn names(items: &[Sexp]) -> Parsed<Vec<Rc<str>>> {
    items.iter().map(|name| name.atom().map(Rc::from)).collect()
}
