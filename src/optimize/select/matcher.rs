//! Matches an instruction's meaning against the e-graph.
//!
//! A match says that the *low bits* of each of the pattern's lanes are the subject, which may be
//! narrower. So a 32-bit `add` serves an `i8` sum whose operands have garbage above them, and no
//! table entry or rule has to say so. Beyond structure, the matcher knows that a mask or an
//! extension does nothing to a value that already fits, that `zext` is a mask, and that a choice
//! whose condition the facts settle is one of its arms. An operand that is a pair of registers may
//! be read for one half alone.

use std::iter::successors;

use smallvec::{SmallVec, smallvec};

use super::immediates::{self, ImmediateEquation};
use super::subjects::{Subject, Subjects};
use crate::ir::{Facts, Op, Shape, Type, mask};
use crate::machine::expr::{Algebra, Dimensions, Expr, Head, MAX_VARIABLES};
use crate::machine::table::{Form, Source, Table};
use crate::optimize::egraph::FrozenNode;

/// How many ways of matching one pattern on one class are kept.
const MAX_MATCHES: usize = 32;
/// A long meaning is given up after this many of its parts have been tried.
const MAX_STEPS: u32 = 1 << 13;

/// What a form's operand stands for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum OperandBinding {
    Subject(Subject),
    Immediate(u64),
    /// The low (0) or the high (1) half of a pair whose other half is ignored.
    Half(Subject, u16),
}

pub type OperandBindings = SmallVec<[OperandBinding; 4]>;

pub type Matches = SmallVec<[OperandBindings; 4]>;

/// Puts the ways in which `pattern`, a meaning of `form`, computes `subject` in the empty `found`.
/// The operand at `given` is not in the pattern, and is left for the caller to bind.
pub fn find(
    table: &Table,
    subjects: &mut Subjects,
    form: &Form,
    pattern: &Expr,
    subject: Subject,
    given: Option<usize>,
    found: &mut Matches,
) {
    // Most forms of most modes are a register or a number as it is.
    if let (Head::Variable(0), [parameter]) = (pattern.head, &form.parameters[..]) {
        let ty = subjects.ty(subject);
        match parameter.source {
            Source::Immediate(_) if subjects.constant(subject).is_none() => return,
            Source::Register(_) | Source::Mode(_) if ty == parameter.ty => {
                return found.push(smallvec![OperandBinding::Subject(subject)]);
            }
            _ => {}
        }
    }
    let (mut bound, equations) = ([None; MAX_VARIABLES], SmallVec::new());
    given.inspect(|&index| bound[index] = Some(OperandBinding::Subject(subject)));
    let (root, probe, steps) = (pattern, None, 0);
    let mut matcher =
        MeaningMatcher { table, subjects, form, root, bound, equations, probe, steps, found };
    matcher.pattern(pattern, subject, None);
    // No e-graph keeps a sum with zero, since that needs its own value.
    if let (true, Head::Op(Op::Add), [start, terms]) =
        (form.starts_sums, pattern.head, &pattern.operands[..])
    {
        let zero = matcher.subjects.intern(matcher.subjects.ty(subject), 0);
        matcher.all(&[(start, zero), (terms, subject)], None);
    }
}

/// Whether a register that holds `ty` can be read as the operand at `index`.
pub fn fits(table: &Table, form: &Form, index: usize, ty: Type) -> bool {
    let parameter = &form.parameters[index];
    let Source::Register(place) = parameter.source else { return true };
    let bank = table.bank(place.bank);
    ty == parameter.ty
        || !bank.is_memory()
            && bank.container(ty).is_some_and(|container| match ty.is_vector() {
                true => Some(container) == bank.container(parameter.ty),
                false => bank.units(ty) == bank.units(parameter.ty),
            })
}

pub fn is_comparison(pattern: &Expr) -> bool {
    matches!(pattern.head, Head::Op(op) if op.shape() == Shape::Compare)
}

struct PendingOperand<'p, 'e> {
    pattern: &'e Expr,
    subject: Subject,
    rest: Option<&'p PendingOperand<'p, 'e>>,
}

type Continuation<'p, 'e> = Option<&'p PendingOperand<'p, 'e>>;

struct MeaningMatcher<'e, 's, 'g> {
    table: &'e Table,
    subjects: &'s mut Subjects<'g>,
    form: &'e Form,
    root: &'e Expr,
    bound: [Option<OperandBinding>; MAX_VARIABLES],
    equations: SmallVec<[ImmediateEquation<'e>; 4]>,
    /// While a part that can bind nothing new is matched, whether it has been found.
    probe: Option<bool>,
    steps: u32,
    found: &'s mut Matches,
}

impl<'e> MeaningMatcher<'e, '_, '_> {
    fn resume(&mut self, rest: Continuation<'_, 'e>) {
        if let Some(next) = rest {
            return self.next_part(next);
        }
        if let Some(is_found) = &mut self.probe {
            return *is_found = true;
        }
        let is_open = |(bound, _): (&Option<OperandBinding>, _)| bound.is_none();
        let parameters = &self.form.parameters;
        let mut bindings: OperandBindings =
            self.bound[..parameters.len()].iter().flatten().copied().collect();
        if self.bound.iter().zip(parameters).any(is_open) {
            let Some(immediates) = immediates::solve(self.form, &self.equations) else { return };
            let immediate =
                |index: usize| immediates[index].map(|bits| OperandBinding::Immediate(bits as u64));
            bindings = (0..parameters.len())
                .filter_map(|index| immediate(index).or(self.bound[index]))
                .collect();
        } else if self.equations.iter().any(|each| each.holds(|_| None) != Some(true)) {
            return;
        }
        if bindings.len() == parameters.len() && !self.found.contains(&bindings) {
            self.found.push(bindings);
        }
    }

    /// A part whose variables are all bound may match in many ways, which all lead to the same. To
    /// go on from each would take exponential time where a meaning reads its operands often.
    fn next_part(&mut self, &PendingOperand { pattern, subject, rest }: &PendingOperand<'_, 'e>) {
        let is_leaf = pattern.is_constant || pattern.operands.is_empty();
        if is_leaf || !self.is_bound(pattern) {
            return self.pattern(pattern, subject, rest);
        }
        let outer = self.probe.replace(false);
        self.pattern(pattern, subject, None);
        if std::mem::replace(&mut self.probe, outer) == Some(true) {
            self.resume(rest);
        }
    }

    fn is_bound(&self, pattern: &Expr) -> bool {
        match pattern.head {
            Head::Variable(index) => self.bound[index].is_some(),
            _ => pattern.operands.iter().all(|operand| self.is_bound(operand)),
        }
    }

    fn pattern(&mut self, pattern: &'e Expr, subject: Subject, rest: Continuation<'_, 'e>) {
        let (ty, wide) = (self.subjects.ty(subject), pattern.fixed_type());
        self.steps += 1;
        let is_done =
            self.found.len() >= MAX_MATCHES || self.steps > MAX_STEPS || self.probe == Some(true);
        if ty.lanes() != wide.lanes() || ty.bits() > wide.bits() || is_done {
            return;
        }
        if pattern.is_constant {
            let Some(bits) = self.subjects.constant(subject) else { return };
            let equation = ImmediateEquation { pattern, ty, bits, care: u128::MAX };
            if pattern.variables() != 0 {
                self.equations.push(equation);
                self.resume(rest);
                self.equations.pop();
            } else if equation.holds(|_| None) == Some(true) {
                self.resume(rest);
            }
            return;
        }
        let op = match pattern.head {
            Head::Variable(index) if fits(self.table, self.form, index, ty) => {
                self.bind(index, OperandBinding::Subject(subject), rest);
                // Another part of the pattern may read more of the same register.
                if ty == wide || !self.is_repeated(index) {
                    return;
                }
                None
            }
            Head::Variable(index) if self.fits_half(index, ty) => {
                self.bind(index, OperandBinding::Half(subject, 0), rest);
                if !self.is_repeated(index) {
                    return;
                }
                None
            }
            Head::Op(Op::Hi)
                if let Head::Variable(index) = pattern.operands[0].head
                    && self.fits_half(index, ty) =>
            {
                self.bind(index, OperandBinding::Half(subject, 1), rest);
                Some(Op::Hi)
            }
            Head::Op(Op::Lo) if !pattern.operands[0].fixed_type().is_vector() => Some(Op::Trunc),
            Head::Op(op) => Some(op),
            _ => None,
        };
        if let Some(op) = op {
            if self.through_width_change(op, pattern, subject, rest) {
                return;
            }
            if op == Op::And {
                self.as_mask(pattern, subject, rest);
            }
            if op == Op::Select && is_comparison(&pattern.operands[0]) {
                self.as_settled_choice(pattern, subject, rest);
            }
            match self.subjects.constant(subject) {
                Some(bits) if is_comparison(pattern) => self.by_facts(pattern, bits, rest),
                Some(bits) if ty == wide => self.on_constant(op, pattern, bits, rest),
                _ => self.on_members(op, pattern, subject, rest),
            }
        }
        // The low bits of a wider value are the narrow one.
        for member in self.subjects.with_op(subject, Op::Trunc).filter(|_| ty != wide) {
            self.pattern(pattern, self.subjects.of(member.operand(0)), rest);
        }
    }

    fn is_repeated(&self, index: usize) -> bool {
        let mut uses = 0;
        self.root.for_each(&mut |each| uses += usize::from(each.head == Head::Variable(index)));
        uses > 1
    }

    /// Whether the operand at `index` is a pair of registers, one of which would hold `ty`.
    fn fits_half(&self, index: usize, ty: Type) -> bool {
        let parameter = &self.form.parameters[index];
        let Source::Register(place) = parameter.source else { return false };
        let bank = self.table.bank(place.bank);
        !ty.is_vector() && bank.units(ty) == 1 && bank.units(parameter.ty) == 2
    }

    /// Matches one arm of a `select`, and then shows that the condition always picks it.
    fn as_settled_choice(
        &mut self,
        pattern: &'e Expr,
        subject: Subject,
        rest: Continuation<'_, 'e>,
    ) {
        let [condition, yes, no] = &pattern.operands[..] else { return };
        let ty = condition.fixed_type();
        for (arm, truth) in [(yes, 1), (no, 0)].into_iter().filter(|(arm, _)| !arm.is_constant) {
            let truth = self.subjects.intern(ty, ty.splat(truth));
            self.pattern(
                arm,
                subject,
                Some(&PendingOperand { pattern: condition, subject: truth, rest }),
            );
        }
    }

    /// Goes on if the facts of the operands bound so far make `pattern` the constant `bits`.
    fn by_facts(&mut self, pattern: &'e Expr, bits: u128, rest: Continuation<'_, 'e>) {
        let mut facts = PatternFacts { subjects: self.subjects, bound: &self.bound };
        let found = pattern.fold(&Dimensions::default(), &mut facts);
        if found.is_some_and(|(ty, facts)| facts.as_constant(ty) == Some(bits)) {
            self.resume(rest);
        }
    }

    fn bind(&mut self, index: usize, binding: OperandBinding, rest: Continuation<'_, 'e>) {
        let before = self.bound[index].replace(binding);
        if before.is_none_or(|before| before == binding) {
            self.resume(rest);
        }
        self.bound[index] = before;
    }

    /// Looks through a conversion that leaves the subject's bits as they are. True if no other
    /// match is possible.
    fn through_width_change(
        &mut self,
        op: Op,
        pattern: &'e Expr,
        subject: Subject,
        rest: Continuation<'_, 'e>,
    ) -> bool {
        if !matches!(op, Op::ZExt | Op::SExt | Op::Trunc) {
            return false;
        }
        let (ty, inner) = (self.subjects.ty(subject), &pattern.operands[0]);
        let kept = inner.fixed_type();
        if kept.bits() >= ty.bits() {
            self.pattern(inner, subject, rest);
            return true;
        }
        let facts = self.subjects.facts(subject);
        let is_extended = match op {
            Op::ZExt => facts.maybe_ones(ty) <= mask(kept.bits()),
            _ => facts.sign_bits(ty) > ty.bits() - kept.bits(),
        };
        match (self.subjects.constant(subject), inner.head) {
            (Some(bits), _) if is_extended => {
                let narrowed = self.subjects.intern(kept, kept.pack(|lane| ty.lane(bits, lane)));
                self.pattern(inner, narrowed, rest);
            }
            (None, Head::Op(Op::Trunc)) if is_extended => {
                self.pattern(&inner.operands[0], subject, rest);
            }
            _ => {}
        }
        false
    }

    /// Matches `(and value mask)` where the e-graph has no `and`.
    fn as_mask(&mut self, pattern: &'e Expr, subject: Subject, rest: Continuation<'_, 'e>) {
        let (ty, wide) = (self.subjects.ty(subject), pattern.fixed_type());
        let [value, masking] = &pattern.operands[..] else { return };
        let fixed = masking.evaluate(|_| None).and_then(|bits| wide.splatted(bits));
        if fixed.is_none() && masking.is_constant && !std::ptr::eq(pattern, self.root) {
            self.with_mask(pattern, subject, u128::MAX, rest);
        }
        if fixed.is_some_and(|bits| self.subjects.facts(subject).maybe_ones(ty) & !bits != 0) {
            return;
        }
        if fixed.is_some() {
            self.pattern(value, subject, rest);
        }
        for member in self.subjects.with_op(subject, Op::ZExt) {
            let narrow = self.subjects.of(member.operand(0));
            let low_bits = mask(self.subjects.ty(narrow).bits());
            match fixed {
                Some(bits) if bits & mask(ty.bits()) <= low_bits => {
                    self.pattern(value, narrow, rest)
                }
                Some(_) => {}
                None => {
                    let low_bits = self.subjects.intern(ty, ty.splat(low_bits));
                    for (a, b) in [(narrow, low_bits), (low_bits, narrow)] {
                        self.pattern(
                            value,
                            a,
                            Some(&PendingOperand { pattern: masking, subject: b, rest }),
                        );
                    }
                }
            }
        }
    }

    /// Matches `(and value mask)`, for a mask of immediates, with `subject` masked by `bits`. What
    /// the mask does to bits that are zero anyway is left open.
    fn with_mask(
        &mut self,
        pattern: &'e Expr,
        subject: Subject,
        bits: u128,
        rest: Continuation<'_, 'e>,
    ) {
        let ty = self.subjects.ty(subject);
        let care = ty.splat(self.subjects.facts(subject).maybe_ones(ty));
        if care & bits != mask(ty.size()) {
            let (value, pattern) = (&pattern.operands[0], &pattern.operands[1]);
            let equation = ImmediateEquation { pattern, ty, bits: bits & care, care };
            if equation.holds(|_| None) == Some(false) {
                return;
            }
            self.equations.push(equation);
            self.pattern(value, subject, rest);
            self.equations.pop();
        }
    }

    /// Takes a constant apart for an operator that only moves bits.
    fn on_constant(&mut self, op: Op, pattern: &'e Expr, bits: u128, rest: Continuation<'_, 'e>) {
        let first = &pattern.operands[0];
        let part = first.fixed_type();
        let other = pattern.operands.get(1).and_then(|other| other.evaluate(|_| None));
        if let (Op::Xor, Some(other)) = (op, other) {
            let flipped = self.subjects.intern(part, bits ^ other);
            return self.pattern(first, flipped, rest);
        }
        if op == Op::Sub && first.head == Head::Literal(0) {
            let negated =
                self.subjects.intern(part, crate::ir::evaluate(op, part, part, [0, bits, 0]));
            return self.pattern(&pattern.operands[1], negated, rest);
        }
        let is_splat = op == Op::Splat && pattern.fixed_type().splatted(bits).is_some();
        if is_splat || matches!(op, Op::Bitcast | Op::Concat) {
            let low = self.subjects.intern(part, bits & mask(part.size()));
            let high = pattern.operands.get(1).map(|pattern| PendingOperand {
                pattern,
                subject: self.subjects.intern(part, bits >> part.size()),
                rest,
            });
            self.pattern(first, low, high.as_ref().or(rest));
        }
    }

    fn on_members(
        &mut self,
        op: Op,
        pattern: &'e Expr,
        subject: Subject,
        rest: Continuation<'_, 'e>,
    ) {
        let is_narrow = self.subjects.ty(subject) != pattern.fixed_type();
        if is_narrow
            && !(0..op.arity()).any(|index| keeps_low_bits(op, index))
            && !matches!(op, Op::ZExt | Op::SExt)
        {
            return;
        }
        for member in self.subjects.with_op(subject, op).flat_map(FrozenNode::orders) {
            if op == Op::And
                && pattern.operands[1].is_constant
                && let Some(bits) = self.subjects.constant(self.subjects.of(member.operand(1)))
            {
                self.with_mask(pattern, self.subjects.of(member.operand(0)), bits, rest);
                continue;
            }
            let mut operands = [(pattern, subject); 3];
            let is_possible = pattern.operands.iter().enumerate().all(|(index, pattern)| {
                let subject =
                    self.operand(op, index, pattern, self.subjects.of(member.operand(index)));
                subject.map(|subject| operands[index] = (pattern, subject)).is_some()
            });
            // The last term of a long sum rules out most ways of grouping the others.
            let is_sum = |part: &&Expr| part.head == Head::Op(Op::Add);
            if successors(Some(pattern), |it| it.operands.first()).take_while(is_sum).count() > 2 {
                operands.swap(0, 1);
            }
            if is_possible {
                self.all(&operands[..op.arity()], rest);
            }
        }
    }

    /// The subject against which an operand's pattern is matched, if it can be at its width.
    fn operand(
        &mut self,
        op: Op,
        index: usize,
        pattern: &Expr,
        subject: Subject,
    ) -> Option<Subject> {
        let (ty, wide) = (self.subjects.ty(subject), pattern.fixed_type());
        let constant = self.subjects.constant(subject);
        if pattern.is_constant && constant.is_none() {
            return None;
        }
        if ty == wide || keeps_low_bits(op, index) {
            return Some(subject);
        }
        // A shift's amount must be right in all its bits.
        match (op, constant, pattern.head) {
            (Op::Shl | Op::BitSet | Op::BitClear, Some(bits), _) => {
                Some(self.subjects.intern(wide, wide.pack(|lane| ty.lane(bits, lane))))
            }
            (Op::Shl | Op::BitSet | Op::BitClear, None, Head::Op(Op::And)) => {
                let bits = wide.splatted(pattern.operands[1].evaluate(|_| None)?)?;
                (bits <= mask(ty.bits())).then_some(subject)
            }
            _ => None,
        }
    }

    fn all(&mut self, operands: &[(&'e Expr, Subject)], rest: Continuation<'_, 'e>) {
        match operands.split_last() {
            Some((&(pattern, subject), earlier)) => {
                self.all(earlier, Some(&PendingOperand { pattern, subject, rest }));
            }
            None => self.resume(rest),
        }
    }
}

/// Patterns as what is known of them. An operand counts only if its subject fills it.
struct PatternFacts<'a, 'g> {
    subjects: &'a Subjects<'g>,
    bound: &'a [Option<OperandBinding>],
}

impl Algebra for PatternFacts<'_, '_> {
    type Item = (Type, Facts);

    fn variable(&mut self, index: usize, ty: Type) -> Option<Self::Item> {
        let OperandBinding::Subject(subject) = self.bound[index]? else { return None };
        (self.subjects.ty(subject) == ty).then(|| (ty, self.subjects.facts(subject)))
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Self::Item {
        (ty, Facts::constant(ty, bits))
    }

    fn apply(&mut self, op: Op, ty: Type, operands: &[Self::Item], _: Type) -> Self::Item {
        (ty, Facts::of(op, ty, operands))
    }
}

/// Whether the low bits of a lane of the result depend on only the low bits of this operand.
fn keeps_low_bits(op: Op, operand: usize) -> bool {
    match op {
        Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::SelfXor => true,
        Op::Shl | Op::BitSet | Op::BitClear | Op::Splat | Op::Extract => operand == 0,
        Op::Insert | Op::Shuffle => operand < 2,
        Op::Select => operand > 0,
        _ => false,
    }
}
