//! Solves for an instruction's immediates, given the constants that expressions of them must be.
//!
//! Values are guessed, by inverting an expression or by running through a short range, and every
//! guess is confirmed by evaluation. So a poor inverse costs a match and never makes a wrong one.

use smallvec::{SmallVec, smallvec};

use crate::ir::{Op, Type, evaluate, mask};
use crate::machine::expr::{Expr, Head, MAX_VARIABLES};
use crate::machine::table::{Form, Source};

/// The longest range of an immediate that is run through.
const MAX_ENUMERATED: i128 = 256;

pub type Immediates = [Option<u128>; MAX_VARIABLES];

/// The low bits of each of `pattern`'s lanes are those of a constant, which may be narrower.
#[derive(Clone, Copy)]
pub struct ImmediateEquation<'e> {
    pub pattern: &'e Expr,
    pub ty: Type,
    pub bits: u128,
    /// The bits of the constant that matter.
    pub care: u128,
}

impl ImmediateEquation<'_> {
    /// Whether it holds, unless it has an immediate whose value is not given.
    pub fn holds(&self, value: impl FnMut(usize) -> Option<u128>) -> Option<bool> {
        let (wide, bits) = (self.pattern.fixed_type(), self.pattern.evaluate(value)?);
        Some(self.ty.pack(|lane| wide.lane(bits, lane)) & self.care == self.bits)
    }

    /// The whole values that the pattern could have.
    fn targets(&self) -> SmallVec<[u128; 2]> {
        let wide = self.pattern.fixed_type();
        let extended = |op, bits| evaluate(op, wide, self.ty, [bits, 0, 0]);
        let filled = (self.bits | !self.care) & mask(self.ty.size());
        let mut targets: SmallVec<_> =
            smallvec![extended(Op::ZExt, self.bits), extended(Op::SExt, filled)];
        targets.dedup();
        targets
    }
}

/// Values for all of `form`'s immediates that it admits and that meet the equations.
pub fn solve(form: &Form, equations: &[ImmediateEquation]) -> Option<Immediates> {
    let mut values = [None; MAX_VARIABLES];
    extend(form, equations, &mut values).then_some(values)
}

fn extend(form: &Form, equations: &[ImmediateEquation], values: &mut Immediates) -> bool {
    let mut open = SmallVec::<[&ImmediateEquation; 4]>::new();
    for equation in equations {
        match equation.holds(|index| values[index]) {
            Some(true) => {}
            Some(false) => return false,
            None => open.push(equation),
        }
    }
    // An equation that leaves bits open has many solutions, so another may have to choose.
    let mut guesses = SmallVec::<[(usize, u128); 4]>::new();
    for equation in open {
        let inverses =
            equation.targets().into_iter().map(|bits| invert(equation.pattern, bits, values));
        let Some(inverses) = inverses.collect::<Option<SmallVec<[_; 2]>>>() else { continue };
        guesses.extend(inverses);
        if !equation.care & mask(equation.ty.size()) == 0 {
            break;
        }
    }
    let attempt = |index: usize, bits: u128, values: &mut Immediates| {
        values[index] = Some(bits & mask(form.parameters[index].ty.size()));
        extend(form, equations, values) || values[index].take().is_none()
    };
    if !guesses.is_empty() {
        return guesses.into_iter().any(|(index, bits)| attempt(index, bits, values));
    }
    let mut unknown =
        form.parameters.iter().enumerate().filter_map(|(index, each)| match &each.source {
            Source::Immediate(range) if values[index].is_none() => Some((index, range.clone())),
            _ => None,
        });
    let Some(first) = unknown.next() else { return form.admits(|index| values[index]) };
    let short = [first].into_iter().chain(unknown).find_map(|(index, range)| {
        Some((
            index,
            range.filter(|range| range.end().saturating_sub(*range.start()) < MAX_ENUMERATED)?,
        ))
    });
    short.is_some_and(|(index, mut range)| range.any(|each| attempt(index, each as u128, values)))
}

/// The one unknown immediate in `pattern`, and the value that is likely to make it `bits`.
fn invert(pattern: &Expr, bits: u128, values: &Immediates) -> Option<(usize, u128)> {
    let op = match pattern.head {
        Head::Variable(index) => return Some((index, bits)),
        Head::Op(op) => op,
        _ => return None,
    };
    let (ty, first) = (pattern.fixed_type(), &pattern.operands[0]);
    let known = |index: usize| pattern.operands.get(index)?.evaluate(|each| values[each]);
    let apply = |op, a, b| evaluate(op, ty, ty, [a, b, 0]);
    let source = first.fixed_type();
    let (unknown, bits) = match (op, known(0), known(1)) {
        (Op::ZExt | Op::SExt, ..) => (0, evaluate(Op::Trunc, source, ty, [bits, 0, 0])),
        (Op::Trunc, ..) => (0, evaluate(Op::ZExt, source, ty, [bits, 0, 0])),
        (Op::Bitcast | Op::Splat | Op::Concat, None, _) => (0, bits & mask(source.size())),
        (Op::Concat, Some(_), _) => (1, bits >> source.size()),
        (Op::FNeg, ..) => (0, apply(op, bits, 0)),
        (Op::Xor, _, Some(other)) => (0, bits ^ other),
        (Op::Or, _, Some(other)) => (0, bits & !other),
        (Op::And, _, Some(_)) => (0, bits),
        (Op::Add, _, Some(other)) => (0, apply(Op::Sub, bits, other)),
        (Op::Add, Some(other), _) => (1, apply(Op::Sub, bits, other)),
        (Op::Sub, _, Some(other)) => (0, apply(Op::Add, bits, other)),
        (Op::Sub, Some(other), _) => (1, apply(Op::Sub, other, bits)),
        (Op::Shl, _, Some(amount)) => (0, apply(Op::LShr, bits, amount)),
        (Op::Shl, Some(_), _) if bits == 0 => (1, ty.splat(ty.bits().into())),
        (Op::Shl, Some(base), _) => {
            (1, apply(Op::Sub, apply(Op::Cttz, bits, 0), apply(Op::Cttz, base, 0)))
        }
        _ => return None,
    };
    invert(&pattern.operands[unknown], bits, values)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::asm;
    use crate::machine::table::Operand;
    use crate::machine::target::Target;

    /// The largest parts of `meaning` that are computed from immediates alone.
    fn of_immediates(meaning: &Expr) -> Vec<&Expr> {
        match meaning.is_constant {
            true => Vec::from_iter((meaning.variables() != 0).then_some(meaning)),
            false => meaning.operands.iter().flat_map(of_immediates).collect(),
        }
    }

    #[test]
    fn immediates_are_recovered_from_the_constants_that_they_make() {
        let machine = "aarch64".parse::<Target>().unwrap().load(&[]).unwrap();
        let (table, mut rng) = (machine.table(), fastrand::Rng::with_seed(0));
        let (mut asked, mut solved) = (0, 0);
        for (index, entry) in table.entries.iter().enumerate() {
            let Some(meaning) = entry.results[0].meanings.first() else { continue };
            let Some(inst) = asm::samples(table, index, &mut rng).pop() else { continue };
            let given = |at: usize| match inst.instruction.operands[at] {
                Operand::Immediate(bits) => Some(bits.into()),
                _ => None,
            };
            let equations: Vec<_> = (of_immediates(meaning).into_iter())
                .map(|pattern| {
                    let (ty, bits) = (pattern.fixed_type(), pattern.evaluate(given).unwrap());
                    ImmediateEquation { pattern, ty, bits, care: u128::MAX }
                })
                .collect();
            if equations.is_empty() || !entry.shape.is_selectable {
                continue;
            }
            asked += 1;
            let Some(found) = solve(&entry.shape, &equations) else { continue };
            solved += 1;
            assert!(entry.shape.admits(|at| found[at]), "{}", entry.mnemonic());
            for each in &equations {
                assert_eq!(each.pattern.evaluate(|at| found[at]), Some(each.bits));
            }
        }
        assert!(asked > 100 && 10 * solved >= 9 * asked, "{solved} of {asked}");
    }
}
