//! Expands `for`, `let`, `when`, `unless` and macro calls, before a form is read.
//!
//! Each item that comes out remembers the calls and rows that led to it, for error messages.

use std::rc::Rc;

use super::environment::{Environment, MacroValue, lone_variable, split_at_variable};
use super::macros::{Macro, Macros, names};
use super::position::Position;
use super::syntax::{MAX_NESTING, Parsed, Sexp, SexpKind};
use crate::diagnostic::suggestion;
use crate::machine::span::{Cause, Expansions, Span};

/// How many items one file may expand to.
const MAX_ITEMS: usize = 2_000_000;

/// The definitions so far, which later files see too.
pub struct Expander<'a> {
    features: &'a [&'a str],
    /// The features that any processor may have, so that a mistyped one is not merely absent.
    declared: Vec<Rc<str>>,
    macros: Macros,
    pub expansions: Expansions,
    items_left: usize,
    /// The items of the lists that are being built, innermost last. One stack for all of them
    /// saves an allocation for each.
    out: Vec<Sexp>,
}

/// The list to which items are being added.
#[derive(Clone, Copy)]
struct Parent {
    /// Where its items start in [`Expander::out`].
    start: usize,
    expects: Expects,
    depth: usize,
}

#[derive(Clone, Copy)]
enum Expects {
    /// The items of a list that is in this position.
    ItemsOf(Position),
    /// Items that are themselves in this position.
    Each(Position),
}

impl<'a> Expander<'a> {
    pub fn new(features: &'a [&'a str]) -> Self {
        Expander {
            features,
            declared: vec!["yes".into(), "no".into()],
            macros: Macros::default(),
            expansions: Expansions::default(),
            items_left: MAX_ITEMS,
            out: Vec::new(),
        }
    }

    /// Must be called before the forms of each file, in the order of the files' numbers.
    pub fn start_file(&mut self, is_built_in: bool) {
        self.macros.start_file(is_built_in);
        self.items_left = MAX_ITEMS;
    }

    /// The forms that a top-level form stands for.
    pub fn expand(&mut self, form: &Sexp) -> Parsed<Vec<Sexp>> {
        match form.as_call() {
            Some(("define", [head, body @ ..])) => self.macros.define(head, body)?,
            Some(("features", features)) => self.declared.extend(names(features)?),
            _ => return self.apart(form, &Rc::default(), Position::Code, 0),
        }
        Ok(Vec::new())
    }

    /// What `item` stands for, apart from any list that is being built.
    fn apart(
        &mut self,
        item: &Sexp,
        environment: &Rc<Environment>,
        position: Position,
        depth: usize,
    ) -> Parsed<Vec<Sexp>> {
        let start = self.out.len();
        let result =
            self.item(item, environment, Parent { start, expects: Expects::Each(position), depth });
        let items = self.out.drain(start..);
        result.map(|()| items.collect())
    }

    /// The same for an item that must stand for one item, of the kind that `what` names.
    fn single(
        &mut self,
        item: &Sexp,
        environment: &Rc<Environment>,
        (position, what): (Position, &str),
        depth: usize,
    ) -> Parsed<Sexp> {
        match <[Sexp; 1]>::try_from(self.apart(item, environment, position, depth)?) {
            Ok([only]) => Ok(only),
            Err(_) => environment.place(item.span).fail(format!("expected {what}")),
        }
    }

    fn splice(
        &mut self,
        items: &[Sexp],
        environment: &Rc<Environment>,
        parent: Parent,
    ) -> Parsed<()> {
        items.iter().try_for_each(|item| self.item(item, environment, parent))
    }

    fn item(&mut self, item: &Sexp, environment: &Rc<Environment>, parent: Parent) -> Parsed<()> {
        let span = environment.place(item.span);
        self.spend(1, span)?;
        if parent.depth > MAX_NESTING {
            return span.fail(format!("macros nest more than {MAX_NESTING} deep"));
        }
        match &item.kind {
            SexpKind::List(list) => {
                return self.list(
                    list,
                    span,
                    environment,
                    Parent { depth: parent.depth + 1, ..parent },
                );
            }
            SexpKind::Atom(text) | SexpKind::Text(text) if split_at_variable(text).is_some() => {
                if let Some(name) = lone_variable(item, "$") {
                    let value = environment.get(name, span)?;
                    // The position matters only to a value that has two readings.
                    let position =
                        value.written.as_ref().map_or(Position::Code, |_| self.position(parent));
                    let value = self.read(value, position, span, parent.depth)?;
                    self.out.push(value);
                } else if let Some(name) = lone_variable(item, "$@") {
                    let position = match parent.expects {
                        Expects::ItemsOf(outer) if outer != Position::Code => outer,
                        _ => Position::Values,
                    };
                    let value =
                        self.read(environment.get(name, span)?, position, span, parent.depth)?;
                    self.out.extend_from_slice(value.items());
                } else {
                    self.out.push(environment.interpolate(item, text)?);
                }
            }
            kind => self.out.push(Sexp { kind: kind.clone(), span }),
        }
        Ok(())
    }

    /// The position of the next item of `parent`.
    fn position(&self, parent: Parent) -> Position {
        match parent.expects {
            Expects::ItemsOf(outer) => outer.of_item(&self.out[parent.start..]),
            Expects::Each(position) => position,
        }
    }

    /// The value of a variable that is used at `span`.
    fn read(
        &mut self,
        argument: &MacroValue,
        position: Position,
        span: Span,
        depth: usize,
    ) -> Parsed<Sexp> {
        if let Some((item, environment)) = &argument.written
            && position != Position::Code
        {
            return self.single(item, environment, (position, "one value"), depth);
        }
        let value = argument.code.clone()?;
        self.spend(extent(&value, MAX_NESTING.saturating_sub(depth)).unwrap_or(usize::MAX), span)?;
        Ok(value)
    }

    fn list(
        &mut self,
        list: &[Sexp],
        span: Span,
        environment: &Rc<Environment>,
        parent: Parent,
    ) -> Parsed<()> {
        match (list.first().and_then(Sexp::as_atom), list) {
            (Some("for"), [_, variables, rows, body @ ..]) => {
                let names: Rc<[Rc<str>]> = names(variables.items())?.into();
                let width = variables.as_list().map(<[Sexp]>::len);
                for (site, values) in self.rows(rows, width, environment, parent.depth)? {
                    check_count(&names, &values, site)?;
                    let expansion =
                        Some(self.expansions.add(Cause::Row, site, environment.expansion));
                    let (names, outer) = (Rc::clone(&names), Some(Rc::clone(environment)));
                    self.splice(
                        body,
                        &Rc::new(Environment { names, values, outer, expansion }),
                        parent,
                    )?;
                }
                Ok(())
            }
            (Some("let"), [word, pairs, body @ ..])
                if pairs.as_list().is_some() && self.macros.named(word).is_none() =>
            {
                let (mut inner, mut parent) = (Rc::clone(environment), parent);
                for pair in pairs.items() {
                    let Some([name, value]) = pair.as_list() else {
                        return environment.place(pair.span).fail("expected `(NAME VALUE)`");
                    };
                    inner = self.bind(name.atom()?.into(), value, inner, parent.depth)?;
                    parent.depth += 1;
                }
                self.splice(body, &inner, parent)
            }
            (Some(word @ ("when" | "unless")), [_, feature, body @ ..]) => {
                let expected = (Position::Code, "a feature");
                let feature = self.single(feature, environment, expected, parent.depth)?;
                let applies = self.has(&feature)? == (word == "when");
                self.splice(if applies { body } else { &[] }, environment, parent)
            }
            _ => self.call_or_list(list, span, environment, parent),
        }
    }

    fn call_or_list(
        &mut self,
        list: &[Sexp],
        span: Span,
        environment: &Rc<Environment>,
        parent: Parent,
    ) -> Parsed<()> {
        let (position, start) = (self.position(parent), self.out.len());
        let this = Parent { start, expects: Expects::ItemsOf(position), depth: parent.depth };
        // The first word may itself come from a variable or a macro.
        let mut rest = list;
        while let ([first, others @ ..], true) = (rest, self.out.len() == start) {
            self.item(first, environment, this)?;
            rest = others;
        }
        match self.out.get(start).and_then(|name| self.macros.named(name)).cloned() {
            Some(definition) => {
                let mut values = self.out.drain(start + 1..).map(MacroValue::plain).collect();
                self.arguments(rest, environment, parent.depth, &mut values)?;
                if position.is_call(&definition, &values) {
                    self.out.truncate(start);
                    let inner = self.call(&definition, values, span, parent.depth)?;
                    return self.splice(&definition.body, &inner, parent);
                }
                for value in values {
                    self.out.push(value.code?);
                }
            }
            None => self.splice(rest, environment, this)?,
        }
        let items = self.out.drain(start..).collect();
        self.out.push(Sexp { kind: SexpKind::List(items), span });
        Ok(())
    }

    /// Appends the values that `items` stand for.
    fn arguments(
        &mut self,
        items: &[Sexp],
        environment: &Rc<Environment>,
        depth: usize,
        values: &mut Vec<MacroValue>,
    ) -> Parsed<()> {
        values.reserve(items.len());
        for item in items {
            if let Some(name) = lone_variable(item, "$") {
                let span = environment.place(item.span);
                self.spend(1, span)?;
                values.push(environment.get(name, span)?.clone());
                continue;
            }
            let (start, expansions) = (self.out.len(), self.expansions.count());
            let parent = Parent { start, expects: Expects::Each(Position::Code), depth };
            let result = self.item(item, environment, parent);
            let written = || Some((item.clone(), Rc::clone(environment)));
            let is_list = item.as_list().is_some();
            match result {
                Err(mistake) if !is_list || self.items_left == 0 => return Err(mistake),
                Err(mistake) => values.push(MacroValue { code: Err(mistake), written: written() }),
                Ok(()) if self.out.len() == start + 1 && self.expansions.count() > expansions => {
                    values
                        .push(MacroValue { code: Ok(self.out[start].clone()), written: written() });
                }
                Ok(()) => values.extend(self.out.drain(start..).map(MacroValue::plain)),
            }
            self.out.truncate(start);
        }
        Ok(())
    }

    /// Where each row of a `for` is, and its values. `width` is given if rows are lists.
    fn rows(
        &mut self,
        rows: &Sexp,
        width: Option<usize>,
        environment: &Rc<Environment>,
        depth: usize,
    ) -> Parsed<Vec<(Span, Vec<MacroValue>)>> {
        let plain = |row: &Sexp| {
            let values = if width.is_some() { row.list()? } else { std::slice::from_ref(row) };
            Ok((row.span, values.iter().cloned().map(MacroValue::plain).collect()))
        };
        let Some(written) = self.literal_items(rows) else {
            let expected = (width.map_or(Position::Values, Position::Rows), "a list of rows");
            return self
                .single(rows, environment, expected, depth)?
                .list()?
                .iter()
                .map(plain)
                .collect();
        };
        let mut all = Vec::with_capacity(written.len());
        for row in written {
            let (site, mut values) = (environment.place(row.span), Vec::new());
            match (width, self.literal_items(row)) {
                (None, _) => {
                    self.arguments(std::slice::from_ref(row), environment, depth, &mut values)?;
                    all.extend(values.into_iter().map(|value| (site, vec![value])));
                }
                (Some(_), Some(items)) => {
                    self.arguments(items, environment, depth, &mut values)?;
                    all.push((site, values));
                }
                (Some(width), None) => {
                    for each in self.apart(row, environment, Position::Row(width), depth)? {
                        all.push(plain(&each)?);
                    }
                }
            }
        }
        Ok(all)
    }

    /// The items of a list whose first word cannot make it anything else.
    fn literal_items<'s>(&self, item: &'s Sexp) -> Option<&'s [Sexp]> {
        let items = item.as_list()?;
        let may_expand = items.first().is_some_and(|first| {
            let is_special =
                |word: &str| word.contains('$') || ["for", "let", "when", "unless"].contains(&word);
            first.as_atom().is_some_and(is_special) || self.macros.named(first).is_some()
        });
        (!may_expand).then_some(items)
    }

    /// The variables for the body of a macro that is called at `site`.
    fn call(
        &mut self,
        definition: &Macro,
        mut values: Vec<MacroValue>,
        site: Span,
        depth: usize,
    ) -> Parsed<Rc<Environment>> {
        let (positional, keywords) = (definition.positional(), definition.keywords());
        let is_key = |value: &MacroValue| value.as_atom().is_some_and(|atom| atom.starts_with(':'));
        let first_key = values.iter().position(is_key).filter(|_| !keywords.is_empty());
        let options = values.split_off(first_key.unwrap_or(values.len()));
        check_count(positional, &values, site)?;
        let given = keyword_arguments(keywords, options)?;
        let expansion = Some(self.expansions.add(Cause::Call, site, site.expansion));
        let names = Rc::clone(&definition.parameters);
        let mut inner = Rc::new(Environment { names, values, outer: None, expansion });
        // A default may use the parameters before it.
        for ((name, given), default) in
            keywords.iter().cloned().zip(given).zip(&definition.defaults)
        {
            inner = match given {
                Some(value) => extended(inner, name, value),
                None => self.bind(name, default, inner, depth + keywords.len())?,
            };
        }
        Ok(inner)
    }

    /// `outer`, with `name` bound to the one value that `item` stands for there.
    fn bind(
        &mut self,
        name: Rc<str>,
        item: &Sexp,
        outer: Rc<Environment>,
        depth: usize,
    ) -> Parsed<Rc<Environment>> {
        let (span, mut values) = (outer.place(item.span), Vec::new());
        if depth > MAX_NESTING {
            return span.fail(format!("macros nest more than {MAX_NESTING} deep"));
        }
        self.arguments(std::slice::from_ref(item), &outer, depth, &mut values)?;
        match <[MacroValue; 1]>::try_from(values) {
            Ok([value]) => Ok(extended(outer, name, value)),
            Err(all) => {
                span.fail(format!("`{name}` takes one value, and this gives {}", all.len()))
            }
        }
    }

    /// Whether the processor has a feature. It is a mistake if no processor could.
    pub fn has(&self, feature: &Sexp) -> Parsed<bool> {
        let (name, declared) = (feature.atom()?, self.declared.iter().map(|each| &**each));
        let is_present = name == "yes" || self.features.contains(&name);
        if is_present || declared.clone().any(|each| each == name) {
            return Ok(is_present);
        }
        feature.span.fail(format!("unknown feature `{name}`{}", suggestion(name, declared)))
    }

    fn spend(&mut self, items: usize, span: Span) -> Parsed<()> {
        let left = self.items_left.checked_sub(items);
        self.items_left = left.unwrap_or(0);
        if left.is_none() {
            let limits = format!("{MAX_ITEMS} items or {MAX_NESTING} levels");
            return span.fail(format!("the file expands to more than {limits}"));
        }
        Ok(())
    }
}

fn extended(outer: Rc<Environment>, name: Rc<str>, value: MacroValue) -> Rc<Environment> {
    let expansion = outer.expansion;
    Rc::new(Environment {
        names: [name].into(),
        values: vec![value],
        outer: Some(outer),
        expansion,
    })
}

/// The number of items in `item`, unless it nests more than `depth` deep.
fn extent(item: &Sexp, depth: usize) -> Option<usize> {
    let Some(items) = item.as_list() else { return Some(1) };
    items.iter().try_fold(1, |sum, each| Some(sum + extent(each, depth.checked_sub(1)?)?))
}

fn check_count(names: &[Rc<str>], values: &[MacroValue], site: Span) -> Parsed<()> {
    if names.len() == values.len() {
        return Ok(());
    }
    // A value with a mistake might have stood for several.
    values.iter().try_for_each(|value| value.code.clone().map(drop))?;
    let (wanted, names) = (names.len(), names.join(" "));
    let noun = if wanted == 1 { "value" } else { "values" };
    site.fail(format!("expected {wanted} {noun} ({names}), found {}", values.len()))
}

/// The value that `options`, a run of `:KEY VALUE`, gives to each of `keywords`.
fn keyword_arguments(
    keywords: &[Rc<str>],
    options: Vec<MacroValue>,
) -> Parsed<Vec<Option<MacroValue>>> {
    let mut given = vec![None; keywords.len()];
    let mut options = options.into_iter();
    while let Some(key) = options.next() {
        let key = key.code?;
        let Some(name) = key.as_atom().and_then(|atom| atom.strip_prefix(':')) else {
            return key.span.fail("expected an option, which starts with `:`");
        };
        let Some(index) = keywords.iter().position(|each| **each == *name) else {
            let hint = suggestion(name, keywords.iter().map(|each| &**each));
            return key.span.fail(format!("unknown option `:{name}`{hint}"));
        };
        let Some(value) = options.next() else {
            return key.span.fail(format!("`:{name}` needs a value"));
        };
        if given[index].replace(value).is_some() {
            return key.span.fail(format!("`:{name}` is given twice"));
        }
    }
    Ok(given)
}
