//! Whether some choice of the source's gives what the machine gave on one input.

use super::choices::{ChoiceKind, SourceChoice};
use super::obligation::{Check, Obligation};
use super::substitute::Substitution;
use crate::ir::{Dag, Op, Type, Value};

/// The prover's budget for one question. Most of the claim is constant by then.
const BUDGET: u64 = 200;

/// Up to this many choices of one bit are tried in every combination, because the prover does not
/// know what float arithmetic makes of them.
const MAX_ENUMERATED: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ChoiceVerdict {
    /// Some choices give the machine's results.
    Allowed,
    Unknown,
    /// No choices do.
    Forbidden,
}

/// `suspect` is a check that fails on `inputs` under some choices.
pub fn explain(obligation: &Obligation, inputs: &[u128], suspect: usize) -> ChoiceVerdict {
    if obligation.choices.is_empty() {
        return ChoiceVerdict::Forbidden;
    }
    let question = |checks, approximates| Question { obligation, inputs, checks, approximates };
    let all = &obligation.checks[..];
    if question(&all[suspect..=suspect], true).answer(&mut Vec::new()) == Some(false) {
        return ChoiceVerdict::Forbidden;
    }
    if question(all, false).answer(&mut Vec::new()) == Some(true) {
        return ChoiceVerdict::Allowed;
    }
    match question(all, true).answer(&mut Vec::new()) {
        Some(false) => ChoiceVerdict::Forbidden,
        _ => ChoiceVerdict::Unknown,
    }
}

/// Whether some choices meet the checks, or else make the source undefined.
struct Question<'a> {
    obligation: &'a Obligation,
    inputs: &'a [u128],
    checks: &'a [Check],
    /// Whether results that may be approximate are open.
    approximates: bool,
}

impl Question<'_> {
    /// The answer given that some choices are `fixed`.
    fn answer(&self, fixed: &mut Vec<(Value, u128)>) -> Option<bool> {
        let (dag, goal, open) = self.specialized(fixed);
        if let Some(truth) = dag.as_constant(goal) {
            return Some(truth == 1);
        }
        let is_live = dag.reachable([goal]);
        let open: Vec<_> = open.into_iter().filter(|(_, copy)| is_live[copy.index()]).collect();
        let bits: Vec<_> = open.iter().filter(|(_, copy)| dag[*copy].ty == Type::BOOL).collect();
        if let Some((first, _)) = bits.first().filter(|_| bits.len() <= MAX_ENUMERATED) {
            let mut answer = Some(false);
            for bit in 0..2 {
                fixed.push((first.input, bit));
                let case = self.answer(fixed);
                fixed.pop();
                match case {
                    Some(true) => return case,
                    _ => answer = answer.and(case),
                }
            }
            return answer;
        }
        let undefs = open.iter().filter(|(choice, _)| matches!(choice.kind, ChoiceKind::Undef));
        let has_more_choices = is_read_twice(&dag, &is_live, undefs.map(|(_, copy)| *copy));
        let question = Obligation { dag, care: vec![goal], ..Obligation::default() }.compacted();
        super::has_input(&question, BUDGET).filter(|&is_found| is_found || !has_more_choices)
    }

    /// The question as one condition, with each open choice and the input that stands for it.
    fn specialized(&self, fixed: &[(Value, u128)]) -> (Dag, Value, Vec<(SourceChoice, Value)>) {
        let Obligation { dag: source, care, choices, .. } = self.obligation;
        let mut choice_of = vec![None; source.input_types().len()];
        for choice in choices {
            choice_of[source[choice.input].payload as usize] = Some(*choice);
        }
        let (mut copy, mut open) = (Substitution::new(source), Vec::new());
        let sides = self.checks.iter().flat_map(|it| [it.expected, it.actual, it.defined]);
        copy.copy(sides.chain(care.iter().copied()), |copy, input| {
            let (ty, number) = (source[input].ty, source[input].payload as usize);
            match (choice_of[number], fixed.iter().find(|(each, _)| *each == input)) {
                (None, _) => copy.dag.constant(ty, self.inputs[number]),
                (_, Some(&(_, bits))) => copy.dag.constant(ty, bits),
                (Some(SourceChoice { kind: ChoiceKind::Approximate, default, .. }), _)
                    if !self.approximates =>
                {
                    copy.get(default)
                }
                (Some(choice), _) => {
                    open.push((choice, copy.dag.input(ty)));
                    open[open.len() - 1].1
                }
            }
        });
        let mut is_met = copy.dag.constant(Type::BOOL, 1);
        for check in self.checks {
            let [expected, actual, defined] =
                [check.expected, check.actual, check.defined].map(|each| copy.get(each));
            let is_equal = copy.dag.op(Op::Eq, &[expected, actual]);
            let holds = copy.implication(defined, is_equal);
            is_met = copy.op(Op::And, &[is_met, holds]);
        }
        let goal = care.iter().fold(is_met, |goal, &condition| {
            let condition = copy.get(condition);
            copy.implication(condition, goal)
        });
        (copy.dag, goal, open)
    }
}

/// Whether a value that depends on one of the `undefs` has two readers. LLVM lets each see another
/// value, which one input for each written `undef` cannot express.
fn is_read_twice(dag: &Dag, is_live: &[bool], undefs: impl Iterator<Item = Value>) -> bool {
    let mut readers: Vec<Option<u32>> = vec![None; dag.len()];
    undefs.for_each(|undef| readers[undef.index()] = Some(0));
    for (value, node) in dag.iter().filter(|(value, _)| is_live[value.index()]) {
        for operand in node.operands() {
            if let Some(count) = &mut readers[operand.index()] {
                *count += 1;
                readers[value.index()] = Some(0);
            }
        }
    }
    readers.into_iter().flatten().any(|count| count > 1)
}
