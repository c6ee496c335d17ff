//! Families and macros: `for`, `define`, `when` and `unless` are expanded before a form is read.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::syntax::{Kind, MAX_NESTING, Parsed, Sexp, Span};
use crate::diagnostic::suggestion;

/// How many items one file may expand to.
const MAX_ITEMS: usize = 2_000_000;
/// How long one atom or string may become by substitution.
const MAX_TEXT_BYTES: usize = 1 << 16;

type Bindings = Vec<(Rc<str>, Sexp)>;

/// The definitions so far, which later files see too.
pub struct Expander<'a> {
    features: &'a [&'a str],
    /// The features that any processor may have, so that a mistyped one is not merely absent.
    declared: Vec<Rc<str>>,
    macros: FxHashMap<Rc<str>, Rc<Macro>>,
    items_left: usize,
}

struct Macro {
    parameters: Vec<Rc<str>>,
    body: Vec<Sexp>,
}

impl<'a> Expander<'a> {
    pub fn new(features: &'a [&'a str]) -> Self {
        let declared = vec!["yes".into(), "no".into()];
        Expander { features, declared, macros: FxHashMap::default(), items_left: MAX_ITEMS }
    }

    /// Renews the allowance of items.
    pub fn start_file(&mut self) {
        self.items_left = MAX_ITEMS;
    }

    /// The forms that a top-level form stands for.
    pub fn expand(&mut self, form: &Sexp) -> Parsed<Vec<Sexp>> {
        let mut forms = Vec::new();
        match form.as_call() {
            Some(("define", [head, body @ ..])) => {
                let mut names = names(head)?.into_iter();
                let Some(name) = names.next() else { return head.span.fail("expected a name") };
                let definition = Macro { parameters: names.collect(), body: body.to_vec() };
                self.macros.insert(name, Rc::new(definition));
            }
            Some(("features", features)) => {
                for feature in features {
                    self.declared.push(feature.atom()?.into());
                }
            }
            _ => self.splice(std::slice::from_ref(form), &mut Vec::new(), 0, &mut forms)?,
        }
        Ok(forms)
    }

    fn splice(
        &mut self,
        items: &[Sexp],
        bindings: &mut Bindings,
        depth: usize,
        out: &mut Vec<Sexp>,
    ) -> Parsed<()> {
        for item in items {
            let span = item.span;
            self.spend(1, span)?;
            if depth > MAX_NESTING {
                return span.fail(format!("macros nest more than {MAX_NESTING} deep"));
            }
            match &item.kind {
                Kind::Atom(text) | Kind::Text(text) if text.contains('$') => {
                    let value = substitute(item, text, bindings)?;
                    let size = extent(&value, MAX_NESTING - depth);
                    self.spend(size.unwrap_or(usize::MAX), span)?;
                    out.push(value);
                }
                Kind::Atom(_) | Kind::Text(_) => out.push(item.clone()),
                Kind::List(list) => self.list(item, list, bindings, depth + 1, out)?,
            }
        }
        Ok(())
    }

    fn list(
        &mut self,
        item: &Sexp,
        list: &[Sexp],
        bindings: &mut Bindings,
        depth: usize,
        out: &mut Vec<Sexp>,
    ) -> Parsed<()> {
        // The list's items are gathered past the end of `out`, which saves an allocation for each.
        let first = out.len();
        match item.as_call() {
            Some(("for", [variables, rows, body @ ..])) => {
                let names = names(variables)?;
                let rows = self.single(rows, bindings, depth, "a list of rows")?;
                for row in rows.list()? {
                    let is_table = variables.as_list().is_some();
                    let values = if is_table { row.list()? } else { std::slice::from_ref(row) };
                    let outer = bindings.len();
                    bind(&names, values, row.span, bindings)?;
                    self.splice(body, bindings, depth, out)?;
                    bindings.truncate(outer);
                }
                return Ok(());
            }
            Some((word @ ("when" | "unless"), [feature, body @ ..])) => {
                let feature = self.single(feature, bindings, depth, "a feature")?;
                if self.has(&feature)? == (word == "when") {
                    self.splice(body, bindings, depth, out)?;
                }
                return Ok(());
            }
            _ => self.splice(list, bindings, depth, out)?,
        }
        match out.get(first).and_then(Sexp::as_atom).and_then(|name| self.macros.get(name)) {
            Some(definition) => {
                let (definition, mut arguments) = (Rc::clone(definition), Vec::new());
                bind(&definition.parameters, &out[first + 1..], item.span, &mut arguments)?;
                out.truncate(first);
                self.splice(&definition.body, &mut arguments, depth, out)?;
                // The call is where the writer looks for a mistake, or for a rule's source.
                out[first..].iter_mut().for_each(|each| each.span = item.span);
            }
            None => {
                let items = out.drain(first..).collect();
                out.push(Sexp { kind: Kind::List(items), span: item.span });
            }
        }
        Ok(())
    }

    fn has(&self, feature: &Sexp) -> Parsed<bool> {
        let (name, declared) = (feature.atom()?, self.declared.iter().map(|each| &**each));
        let is_present = name == "yes" || self.features.contains(&name);
        if is_present || declared.clone().any(|each| each == name) {
            return Ok(is_present);
        }
        feature.span.fail(format!("unknown feature `{name}`{}", suggestion(name, declared)))
    }

    /// What `item` stands for, which must be one item of the kind that `what` names.
    fn single(
        &mut self,
        item: &Sexp,
        bindings: &mut Bindings,
        depth: usize,
        what: &str,
    ) -> Parsed<Sexp> {
        let mut items = Vec::new();
        self.splice(std::slice::from_ref(item), bindings, depth, &mut items)?;
        match <[Sexp; 1]>::try_from(items) {
            Ok([only]) => Ok(only),
            Err(_) => item.span.fail(format!("expected {what}")),
        }
    }

    fn spend(&mut self, items: usize, span: Span) -> Parsed<()> {
        let Some(left) = self.items_left.checked_sub(items) else {
            let limits = format!("{MAX_ITEMS} items or {MAX_NESTING} levels");
            return span.fail(format!("the file expands to more than {limits}"));
        };
        self.items_left = left;
        Ok(())
    }
}

/// The number of items in `item`, unless it nests more than `depth` deep.
fn extent(item: &Sexp, depth: usize) -> Option<usize> {
    let Some(items) = item.as_list() else { return Some(1) };
    items.iter().try_fold(1, |sum, each| Some(sum + extent(each, depth.checked_sub(1)?)?))
}

fn names(list: &Sexp) -> Parsed<Vec<Rc<str>>> {
    list.items().iter().map(|name| name.atom().map(Rc::from)).collect()
}

fn bind(names: &[Rc<str>], values: &[Sexp], span: Span, bindings: &mut Bindings) -> Parsed<()> {
    if names.len() != values.len() {
        let (wanted, names) = (names.len(), names.join(" "));
        return span.fail(format!("expected {wanted} values ({names}), found {}", values.len()));
    }
    bindings.extend(names.iter().cloned().zip(values.iter().cloned()));
    Ok(())
}

/// Replaces each `$name` or `${name}`, and `${name^}` in capitals. An atom that is only a variable
/// may become anything.
fn substitute(item: &Sexp, text: &str, bindings: &Bindings) -> Parsed<Sexp> {
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('$') {
        let braced = after.strip_prefix('{').and_then(|inner| inner.split_once('}'));
        let (name, after) = braced.unwrap_or_else(|| {
            after.split_at(after.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(after.len()))
        });
        let (name, in_capitals) = name.strip_suffix('^').map_or((name, false), |name| (name, true));
        let Some((_, value)) = bindings.iter().rfind(|(bound, _)| **bound == *name) else {
            return item.span.fail(format!("no `for` or `define` binds `${name}`"));
        };
        let is_whole = rest.len() == text.len() && before.is_empty() && after.is_empty();
        if is_whole && !in_capitals && item.as_atom().is_some() {
            return Ok(value.clone());
        }
        result.reserve(2 * text.len());
        match &value.kind {
            Kind::Atom(piece) | Kind::Text(piece) if in_capitals => {
                result.extend([before, &piece.to_ascii_uppercase()]);
            }
            Kind::Atom(piece) | Kind::Text(piece) => result.extend([before, piece]),
            Kind::List(_) => return item.span.fail(format!("`${name}` is a list, not text")),
        }
        if result.len() > MAX_TEXT_BYTES {
            return item.span.fail(format!("this expands to more than {MAX_TEXT_BYTES} bytes"));
        }
        rest = after;
    }
    let text = (result + rest).into();
    let kind = if item.as_atom().is_some() { Kind::Atom(text) } else { Kind::Text(text) };
    Ok(Sexp { kind, span: item.span })
}
