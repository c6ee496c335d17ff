//! From s-expressions to typed expressions, by unifying widths and lane counts.

use smallvec::SmallVec;

use super::syntax::{Parsed, Sexp, Span};
use crate::diagnostic::suggestion;
use crate::ir::{Op, Shape, TruthTable, Type};
use crate::machine::expr::{
    Bound, Dimension, Expr, Head, MAX_DIMENSIONS, MAX_VARIABLES, TypePattern, Variable, integer,
};

const ONE: Dimension = Dimension::Fixed(1);
const INDEX: TypePattern = TypePattern { bits: Dimension::Fixed(8), lanes: ONE };

/// The variables and type constraints of one rule or instruction.
#[derive(Default)]
pub struct Scope {
    pub variables: Vec<Variable>,
    /// Pairs of a type and its half, from `concat`, `lo` and `hi`.
    pub halves: Vec<(TypePattern, TypePattern)>,
    /// Whether `?x` and `#c` may introduce variables, as they do on a rule's left.
    pub is_open: bool,
    type_names: Vec<(String, TypePattern)>,
    /// For each unknown dimension, what it has been unified with.
    links: SmallVec<[Option<Dimension>; 64]>,
    /// The unknown dimensions that `finish` has met, which it numbers densely.
    numbered: SmallVec<[u16; MAX_DIMENSIONS]>,
}

impl From<Type> for TypePattern {
    fn from(ty: Type) -> Self {
        let [bits, lanes] = [ty.bits(), ty.lanes()].map(|each| Dimension::Fixed(each as u8));
        TypePattern { bits, lanes }
    }
}

impl Scope {
    pub fn declare(&mut self, variable: Variable, span: Span) -> Parsed<usize> {
        if self.variables.len() == MAX_VARIABLES {
            return span.fail(format!("more than {MAX_VARIABLES} variables"));
        }
        self.variables.push(variable);
        Ok(self.variables.len() - 1)
    }

    /// Types `sexp`. The result's types are provisional until it is passed to [`Scope::finish`].
    pub fn expression(&mut self, sexp: &Sexp) -> Parsed<Expr> {
        let (word, operands) = match (sexp.as_atom(), sexp.as_call()) {
            (Some(atom), _) => (atom, None),
            (_, Some((head, operands))) => (head, Some(operands)),
            _ => return sexp.span.fail("expected an expression"),
        };
        // On words this short, a plain scan is several times as fast as `split_once`.
        let colon = word.bytes().position(|byte| byte == b':');
        let (word, annotation) = colon.map_or((word, ""), |at| (&word[..at], &word[at + 1..]));
        let expr = match operands {
            Some(operands) => self.call(word, operands, sexp.span)?,
            None => self.atom(word, sexp.span)?,
        };
        if !annotation.is_empty() {
            let ty = self.annotation(annotation, sexp.span)?;
            self.unify(expr.ty, ty, sexp.span)?;
        }
        Ok(expr)
    }

    /// [`Scope::expression`], for the left side of a rule, which may be a truth table.
    pub fn pattern(&mut self, sexp: &Sexp) -> Parsed<Expr> {
        let Some(("bitop3", [table, a, b, c])) = sexp.as_call() else {
            return self.expression(sexp);
        };
        let (head, ty) = (Head::Table(TruthTable(table.number()?)), self.unknown_type());
        let operands = Box::new([self.typed(a, ty)?, self.typed(b, ty)?, self.typed(c, ty)?]);
        Ok(Expr { head, ty, operands, is_constant: false })
    }

    /// [`Scope::expression`], for one that must have the type `ty`.
    pub fn typed(&mut self, sexp: &Sexp, ty: TypePattern) -> Parsed<Expr> {
        let expr = self.expression(sexp)?;
        self.unify(ty, expr.ty, sexp.span)?;
        Ok(expr)
    }

    /// [`Scope::expression`], for one that must have one bit a lane.
    pub fn condition(&mut self, sexp: &Sexp) -> Parsed<Expr> {
        let ty = TypePattern { bits: ONE, lanes: self.unknown() };
        self.typed(sexp, ty)
    }

    fn atom(&mut self, word: &str, span: Span) -> Parsed<Expr> {
        if let Some(number) = integer(word) {
            return Ok(leaf(Head::Literal(number), self.unknown_type(), true));
        }
        if word == "width" {
            let ty = self.unknown_type();
            return Ok(leaf(Head::Dimension(ty.bits), ty, true));
        }
        let index = match self.variables.iter().position(|variable| variable.name == word) {
            Some(index) => index,
            None if self.is_open && word.starts_with(['?', '#']) => {
                let (ty, is_constant) = (self.unknown_type(), word.starts_with('#'));
                self.declare(Variable { name: word.to_owned(), ty, is_constant }, span)?
            }
            None if self.is_open => {
                return span
                    .fail(format!("`{word}` is no number; a variable is written `?{word}`"));
            }
            None => {
                let hint = suggestion(word, self.variables.iter().map(|each| each.name.as_str()));
                return span.fail(format!("`{word}` is not bound{hint}"));
            }
        };
        let Variable { ty, is_constant, .. } = self.variables[index];
        Ok(leaf(Head::Variable(index), ty, is_constant))
    }

    fn call(&mut self, word: &str, operands: &[Sexp], span: Span) -> Parsed<Expr> {
        match (word, operands) {
            ("as", [ty, inner]) => {
                let ty = self.annotation(ty.atom()?, ty.span)?;
                return self.typed(inner, ty);
            }
            ("width-of" | "lanes-of", [of]) => {
                let of = match of.as_atom() {
                    Some(name) if is_type_name(name) => self.annotation(name, of.span)?,
                    _ => self.expression(of)?.ty,
                };
                let dimension = if word == "width-of" { of.bits } else { of.lanes };
                return Ok(leaf(Head::Dimension(dimension), self.unknown_type(), true));
            }
            ("bitop3", _) => {
                return span.fail("expected `(bitop3 TABLE A B C)`, as a rule's whole left side");
            }
            ("indexes", _) => {
                let indexes = operands.iter().map(Sexp::number).collect::<Parsed<Vec<u8>>>()?;
                let Some(ty) = Type::new(8, indexes.len() as u32) else {
                    return span.fail("expected 1 to 16 indexes");
                };
                let bits = ty.pack(|i| indexes[i as usize].into());
                return Ok(leaf(Head::Bits(bits), ty.into(), true));
            }
            (_, [of]) if let Some((_, bound)) = Bound::NAMED.iter().find(|b| b.0 == word) => {
                return match self.expression(of)? {
                    Expr { head: Head::Variable(index), ty, .. } if !self.is_open => {
                        Ok(leaf(Head::Bound(*bound, index), ty, true))
                    }
                    _ => span.fail(format!("`{word}` takes a variable, outside the pattern")),
                };
            }
            _ => {}
        }
        let Some(op) = Op::from_name(word).filter(|op| op.arity() > 0) else {
            let hint = suggestion(word, Op::ALL.iter().map(|op| op.name()));
            return span.fail(format!("unknown operator `{word}`{hint}"));
        };
        if operands.len() != op.arity() {
            let (wanted, found) = (op.arity(), operands.len());
            return span.fail(format!("`{word}` takes {wanted} operands, not {found}"));
        }
        // Collecting results would allocate for four operands and then shrink.
        let mut typed = Vec::with_capacity(operands.len());
        for operand in operands {
            typed.push(self.expression(operand)?);
        }
        let operands = typed.into_boxed_slice();
        let ty = self.constrain(op, &operands, span)?;
        let is_constant = operands.iter().all(|operand| operand.is_constant);
        Ok(Expr { head: Head::Op(op), ty, operands, is_constant })
    }

    /// Unifies what `op` requires of its operands, and gives its result's type.
    fn constrain(&mut self, op: Op, operands: &[Expr], span: Span) -> Parsed<TypePattern> {
        let first = operands[0].ty;
        let element = TypePattern { lanes: ONE, ..first };
        let mut expect = |index: usize, ty| match operands.get(index) {
            Some(operand) => self.unify(ty, operand.ty, span),
            None => Ok(()),
        };
        Ok(match (op.shape(), op) {
            (Shape::Same, _) => expect(1, first).and(expect(2, first)).map(|()| first)?,
            (Shape::Compare, _) => expect(1, first).map(|()| TypePattern { bits: ONE, ..first })?,
            (Shape::Select, _) => {
                let ty = operands[1].ty;
                expect(0, TypePattern { bits: ONE, ..ty }).and(expect(2, ty)).map(|()| ty)?
            }
            (Shape::Convert, _) => TypePattern { bits: self.unknown(), ..first },
            (_, Op::Bitcast) => self.unknown_type(),
            (_, Op::Concat) => {
                expect(1, first)?;
                let whole = self.unknown_type();
                self.halves.push((whole, first));
                whole
            }
            (_, Op::Lo | Op::Hi) => {
                let half = self.unknown_type();
                self.halves.push((first, half));
                half
            }
            (_, Op::Splat) => {
                expect(0, element)?;
                TypePattern { lanes: self.unknown(), ..first }
            }
            (_, Op::Insert) => expect(1, element).and(expect(2, INDEX)).map(|()| first)?,
            (_, Op::Shuffle) => {
                let lanes = operands[2].ty.lanes;
                expect(1, first).and(expect(2, TypePattern { lanes, ..INDEX }))?;
                TypePattern { lanes, ..first }
            }
            _ => expect(1, INDEX).map(|()| element)?,
        })
    }

    /// `i32` and `v4i32` fix a type, `32` a width alone, and a capitalized name is a variable.
    fn annotation(&mut self, text: &str, span: Span) -> Parsed<TypePattern> {
        if let Ok(ty) = text.parse::<Type>() {
            return Ok(ty.into());
        }
        if let Ok(bits @ 1..=128) = text.parse() {
            return Ok(TypePattern { bits: Dimension::Fixed(bits), lanes: self.unknown() });
        }
        if !is_type_name(text) {
            return span.fail(format!("`{text}` is not a type, such as i32, v4i16, 32 or T"));
        }
        if let Some((_, ty)) = self.type_names.iter().find(|(name, _)| name == text) {
            return Ok(*ty);
        }
        let ty = self.unknown_type();
        self.type_names.push((text.to_owned(), ty));
        Ok(ty)
    }

    fn unknown(&mut self) -> Dimension {
        // An expression too large for this is refused by `finish`, for its many dimensions.
        let index = self.links.len().min(usize::from(u16::MAX));
        self.links.resize(index + 1, None);
        Dimension::Unknown(index as u16)
    }

    fn unknown_type(&mut self) -> TypePattern {
        TypePattern { bits: self.unknown(), lanes: self.unknown() }
    }

    fn find(&self, mut dimension: Dimension) -> Dimension {
        while let Dimension::Unknown(index) = dimension
            && let Some(next) = self.links[usize::from(index)]
        {
            dimension = next;
        }
        dimension
    }

    fn unify(&mut self, a: TypePattern, b: TypePattern, span: Span) -> Parsed<()> {
        for (a, b, what) in [(a.bits, b.bits, "bits"), (a.lanes, b.lanes, "lanes")] {
            match (self.find(a), self.find(b)) {
                (a, b) if a == b => {}
                (other, Dimension::Unknown(index)) | (Dimension::Unknown(index), other) => {
                    self.links[usize::from(index)] = Some(other);
                }
                (Dimension::Fixed(a), Dimension::Fixed(b)) => {
                    return span.fail(format!("types disagree: {a} {what} against {b}"));
                }
            }
        }
        Ok(())
    }

    fn as_fixed(&self, ty: TypePattern) -> Option<Type> {
        match (self.find(ty.bits), self.find(ty.lanes)) {
            (Dimension::Fixed(bits), Dimension::Fixed(lanes)) => {
                Type::new(bits.into(), lanes.into())
            }
            _ => None,
        }
    }

    /// Settles the halves of fixed types. Call it once every expression is typed.
    pub fn solve(&mut self, span: Span) -> Parsed<()> {
        let is_settled = |scope: &Scope, &(whole, half): &(_, _)| {
            scope.as_fixed(whole).or(scope.as_fixed(half)).is_some()
        };
        while let Some(index) = self.halves.iter().position(|pair| is_settled(self, pair)) {
            let (whole, half) = self.halves.swap_remove(index);
            let (unsettled, ty) = match self.as_fixed(whole) {
                Some(whole) => (half, whole.halved()),
                None => (whole, self.as_fixed(half).and_then(Type::doubled)),
            };
            let Some(ty) = ty else { return span.fail("a type cannot be halved or doubled") };
            self.unify(unsettled, ty.into(), span)?;
        }
        Ok(())
    }

    /// Takes the dimensions in `expr` that nothing else settles as those of an `i64`. Comparisons
    /// of widths need this.
    pub fn default_unknowns(&mut self, expr: &Expr) {
        let settled = |scope: &Scope, dimension| {
            let in_halves = scope.halves.iter().flat_map(|(whole, half)| [whole, half]);
            let mut linked = in_halves.flat_map(|ty| [ty.bits, ty.lanes]);
            matches!(dimension, Dimension::Unknown(index) if scope.numbered.contains(&index))
                || linked.any(|each| scope.find(each) == dimension)
        };
        expr.for_each(&mut |each| {
            for (dimension, default) in [(each.ty.bits, 64), (each.ty.lanes, 1)] {
                if let unknown @ Dimension::Unknown(index) = self.find(dimension)
                    && !settled(self, unknown)
                {
                    self.links[usize::from(index)] = Some(Dimension::Fixed(default));
                }
            }
        });
    }

    /// Gives `expr` its final types.
    pub fn finish(&mut self, expr: &mut Expr, span: Span) -> Parsed<()> {
        expr.ty = self.finish_type(expr.ty, span)?;
        if let Head::Dimension(dimension) = &mut expr.head {
            *dimension = self.finish_dimension(*dimension, span)?;
        }
        expr.operands.iter_mut().try_for_each(|operand| self.finish(operand, span))
    }

    pub fn finish_type(&mut self, ty: TypePattern, span: Span) -> Parsed<TypePattern> {
        let bits = self.finish_dimension(ty.bits, span)?;
        Ok(TypePattern { bits, lanes: self.finish_dimension(ty.lanes, span)? })
    }

    fn finish_dimension(&mut self, dimension: Dimension, span: Span) -> Parsed<Dimension> {
        let index = match self.find(dimension) {
            Dimension::Unknown(index) => index,
            fixed => return Ok(fixed),
        };
        let number = self.numbered.iter().position(|&each| each == index).unwrap_or_else(|| {
            self.numbered.push(index);
            self.numbered.len() - 1
        });
        if number >= MAX_DIMENSIONS {
            return span.fail(format!("more than {MAX_DIMENSIONS} unknown widths and lane counts"));
        }
        Ok(Dimension::Unknown(number as u16))
    }

    /// How many dimensions are unknown in the expressions finished so far.
    pub fn unknown_count(&self) -> usize {
        self.numbered.len()
    }
}

fn leaf(head: Head, ty: TypePattern, is_constant: bool) -> Expr {
    Expr { head, ty, operands: Box::default(), is_constant }
}

fn is_type_name(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_uppercase())
}
