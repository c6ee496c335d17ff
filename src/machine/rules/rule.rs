//! Rewrite rules: an equality between two expressions, under guards.

use serde::{Deserialize, Serialize};

use super::syntax::{Arguments, Parsed, Sexp, Span};
use super::typing::Scope;
use crate::machine::expr::{Dimension, Dimensions, Expr, Head, TypePattern, Variable};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rule {
    pub name: String,
    /// The stem of its file's name.
    pub group: String,
    pub span: Span,
    pub kind: RuleKind,
    /// The lowest optimization level at which it runs.
    pub level: u8,
    /// The widths for which it is claimed and at which it applies. None means all.
    pub widths: Option<Vec<u8>>,
    pub variables: Vec<Variable>,
    /// Its constant parts are single literals or variables: computed ones have become guards.
    pub left: Expr,
    pub right: Expr,
    pub guards: Vec<Guard>,
    /// The unknown dimensions that are widths, rather than lane counts, of the pattern.
    pub width_dimensions: Vec<Dimension>,
    halves: Vec<(TypePattern, TypePattern)>,
}

/// `(searcher NAME)`, which puts a searcher in its file's group.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SearcherDeclaration {
    pub name: String,
    pub group: String,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum RuleKind {
    /// `rule`: an equality that may lead to cheaper code.
    Rewrite,
    /// `lower`: an equality without which selection may fail. It is applied first.
    Lowering,
    /// `refine`: what an operation with only LLVM's domain becomes on import. The two sides are
    /// equal within that domain.
    Refinement,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Guard {
    /// The analyses show that the condition holds in every lane. It is a hypothesis of the proof.
    Holds(Expr),
    /// The remaining guards only steer the search, and the proof does not use them.
    Is(Property, usize),
    /// The expression is in the e-graph already.
    Exists(Expr),
    /// The analyses do not show, so far, that the condition holds.
    Unless(Expr),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Property {
    Noundef,
    Uniform,
    Divergent,
    /// Not a constant.
    Varying,
}

impl Property {
    const NAMED: [(&str, Property); 4] = [
        ("noundef", Property::Noundef),
        ("uniform", Property::Uniform),
        ("divergent", Property::Divergent),
        ("varying", Property::Varying),
    ];

    pub fn name(self) -> &'static str {
        Property::NAMED[self as usize].0
    }
}

impl Rule {
    /// Reads what follows a rule's keyword. `widths` is the file's default.
    pub(super) fn parse(
        items: &[Sexp],
        span: Span,
        group: &str,
        kind: RuleKind,
        widths: Option<&[u8]>,
    ) -> Parsed<Rule> {
        let arguments = Arguments::new(items, &["if", "unless", "level", "widths"])?;
        let (name, left, right) = match arguments.positional {
            [name, left, arrow, right] if arrow.as_atom() == Some("=>") => (name, left, right),
            _ => return span.fail("expected `(rule NAME LEFT => RIGHT)`"),
        };
        let mut scope = Scope::default();
        scope.is_open = true;
        let mut pattern = scope.pattern(left)?;
        scope.is_open = false;
        let mut replacement = scope.typed(right, pattern.ty)?;
        let mut guards = Vec::new();
        name_computed_constants(&mut pattern, &mut scope, &mut guards, left.span)?;
        for guard in arguments.all("if") {
            guards.push(Guard::parse(guard, &mut scope)?);
        }
        for condition in arguments.all("unless") {
            guards.push(Guard::Unless(scope.condition(condition)?));
        }
        let is_variable = |each: &Expr| matches!(each.head, Head::Variable(_));
        let is_flat = !pattern.operands.is_empty()
            && pattern.operands.iter().all(is_variable)
            && pattern.operands.len() == scope.variables.len();
        if kind == RuleKind::Refinement && !is_flat {
            return left.span.fail("a refinement is of one operator on distinct variables");
        }
        let matched = pattern.variables();
        if let Some(lost) = (0..scope.variables.len()).find(|index| matched >> index & 1 == 0) {
            let name = &scope.variables[lost].name;
            return left.span.fail(format!("`{name}` must stand alone somewhere in the pattern"));
        }

        scope.solve(span)?;
        scope.finish(&mut pattern, left.span)?;
        let mut halves = std::mem::take(&mut scope.halves);
        for (whole, half) in &mut halves {
            (*whole, *half) = (scope.finish_type(*whole, span)?, scope.finish_type(*half, span)?);
        }
        let settled = scope.unknown_count();
        scope.finish(&mut replacement, right.span)?;
        if scope.unknown_count() > settled {
            return right.span.fail("a type on the right is open; write one, as in `(zext:T ?x)`");
        }
        for guard in &mut guards {
            if let Guard::Holds(expr) | Guard::Exists(expr) | Guard::Unless(expr) = guard {
                scope.default_unknowns(expr);
                scope.finish(expr, span)?;
            }
        }
        let mut variables = std::mem::take(&mut scope.variables);
        for variable in &mut variables {
            variable.ty = scope.finish_type(variable.ty, span)?;
        }
        let mut width_dimensions = Vec::new();
        pattern.for_each(&mut |each| {
            let is_unknown = matches!(each.ty.bits, Dimension::Unknown(_));
            if is_unknown && !width_dimensions.contains(&each.ty.bits) {
                width_dimensions.push(each.ty.bits);
            }
        });
        Ok(Rule {
            name: name.atom()?.to_owned(),
            group: group.to_owned(),
            span,
            kind,
            level: arguments.number("level", 1)?,
            widths: match arguments.get("widths") {
                Some(list) => parse_widths(list.items())?,
                None => widths.map(<[u8]>::to_vec),
            },
            variables,
            left: pattern,
            right: replacement,
            guards,
            width_dimensions,
            halves,
        })
    }

    /// Derives the dimensions that the pattern does not bind. False if the rule does not apply.
    pub fn complete(&self, dimensions: &mut Dimensions) -> bool {
        let claims = |widths: &Vec<u8>| {
            let mut used = self.width_dimensions.iter().map(|&each| dimensions.value(each) as u8);
            used.all(|width| widths.contains(&width))
        };
        if !self.widths.as_ref().is_none_or(claims) {
            return false;
        }
        // A half of a half may be listed before its whole is known, hence the second pass.
        self.halves.iter().chain(&self.halves).all(|&(whole, half)| {
            match (dimensions.resolve(whole), dimensions.resolve(half)) {
                (Some(ty), _) => ty.halved().is_some_and(|ty| dimensions.bind(half, ty)),
                (_, Some(ty)) => ty.doubled().is_some_and(|ty| dimensions.bind(whole, ty)),
                _ => true,
            }
        })
    }
}

/// Reads a list of widths, or `all`.
pub(super) fn parse_widths(items: &[Sexp]) -> Parsed<Option<Vec<u8>>> {
    match items {
        [word] if word.as_atom() == Some("all") => Ok(None),
        _ => items.iter().map(Sexp::number).collect::<Parsed<_>>().map(Some),
    }
}

impl Guard {
    fn parse(sexp: &Sexp, scope: &mut Scope) -> Parsed<Guard> {
        match sexp.as_call() {
            Some(("exists", [expr])) => scope.expression(expr).map(Guard::Exists),
            Some((word, [of])) if let Some(each) = Property::NAMED.iter().find(|p| p.0 == word) => {
                match scope.expression(of)?.head {
                    Head::Variable(index) => Ok(Guard::Is(each.1, index)),
                    _ => of.span.fail(format!("`{word}` takes a variable")),
                }
            }
            _ => scope.condition(sexp).map(Guard::Holds),
        }
    }
}

/// Replaces each computed constant in a pattern by a variable that a guard compares with it,
/// because the e-graph holds constants folded.
fn name_computed_constants(
    pattern: &mut Expr,
    scope: &mut Scope,
    guards: &mut Vec<Guard>,
    span: Span,
) -> Parsed<()> {
    if !pattern.is_constant || matches!(pattern.head, Head::Variable(_) | Head::Literal(_)) {
        let mut operands = pattern.operands.iter_mut();
        return operands.try_for_each(|each| name_computed_constants(each, scope, guards, span));
    }
    let (name, ty) = (format!("#{}", scope.variables.len()), pattern.ty);
    let index = scope.declare(Variable { name, ty, is_constant: true }, span)?;
    let variable = Expr { head: Head::Variable(index), operands: Box::default(), ..*pattern };
    let computed = std::mem::replace(pattern, variable.clone());
    guards.push(Guard::Holds(Expr {
        head: Head::Op(crate::ir::Op::Eq),
        ty: TypePattern { bits: Dimension::Fixed(1), ..ty },
        operands: Box::new([variable, computed]),
        is_constant: true,
    }));
    Ok(())
}
