//! States that one piece of IR refines another, with poison on both sides.
//!
//! A [`Claim`] has no poison in its inputs or on its actual side, so both are spelled out. An input
//! gets a second one that says which of its lanes are poison, and whatever the target may choose is
//! a further input. The bits of a poison lane are never seen, so facts may be assumed of them too.

mod reach;
mod sides;
mod twins;

use smallvec::SmallVec;

use super::claim::{Claim, Gap, Pair, Unproved};
use super::masks::Masks;
use crate::ir::{Dag, Facts, Flags, Node, Op, Value, poison};
use sides::Sides;

/// The claim that wherever the source has no undefined behaviour the target has none, and each lane
/// of a pair's first value is poison, or that of its second is equal and not poison.
///
/// The DAGs have the same inputs, and only the nodes that the pairs depend on count. An input that
/// the source does not flag `NOUNDEF` may be poison in any lanes. `known` holds of the others.
pub fn refinement(
    source: &Dag,
    target: &Dag,
    pairs: &[(Value, Value)],
    known: &[(usize, Facts)],
) -> Claim {
    Refinement::new(source, target, pairs, known).claim
}

/// A [`refinement`], with what is needed to read its counterexamples.
pub struct Refinement {
    pub claim: Claim,
    /// For each input, the number of the claim's input that has a bit for each poison lane. There
    /// is none if the input's poison cannot matter.
    pub poison_inputs: Vec<Option<usize>>,
    /// What it means if each pair of the claim differs.
    pub breaches: Vec<Breach>,
}

/// A way not to refine. The numbers are those of the pairs that were given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Breach {
    UndefinedBehaviour,
    Poison(usize),
    Value(usize),
}

impl Refinement {
    pub fn new(
        source: &Dag,
        target: &Dag,
        pairs: &[(Value, Value)],
        known: &[(usize, Facts)],
    ) -> Refinement {
        let sides = Sides::new(source, target, pairs);
        let mut this = sides.spelled_out(known);
        if this.claim.gap.is_none() && twins::has_freedoms(&sides) {
            let stronger = twins::shared(&sides).map(|(source, target, pairs)| {
                Box::new(Sides::new(&source, &target, &pairs).spelled_out(known).claim)
            });
            this.claim.gap = Some(Gap::Incomplete { reason: Unproved::Freedoms, stronger });
        }
        this
    }
}

/// A value and its mask.
type Masked = (Value, Option<Value>);

impl Sides<'_> {
    fn spelled_out(&self, known: &[(usize, Facts)]) -> Refinement {
        let mut dag = Dag::default();
        let types = self.source.dag.input_types();
        let mut inputs: Vec<Masked> = types.iter().map(|&ty| (dag.input(ty), None)).collect();
        let mut poison_inputs = vec![None; inputs.len()];
        for number in reach::inputs_whose_poison_matters(self) {
            poison_inputs[number] = Some(dag.input_types().len());
            let is_poison = dag.input(types[number].condition());
            inputs[number].1 = Some(dag.not(is_poison));
        }
        let stated = |&(number, facts): &(usize, Facts)| stated(&mut dag, inputs[number].0, facts);
        let assumptions = known.iter().flat_map(stated).collect();
        let expected = self.copy_source(&mut dag, &inputs);
        let (actual, survives) = self.spell_target(&mut dag, &inputs);

        let mut checks = Vec::new();
        if let Some(survives) = survives {
            let always = dag.splat(dag[survives].ty, 1);
            checks.push((Breach::UndefinedBehaviour, Pair::new(always, survives)));
        }
        for (index, (&(source, _), (actual, mask))) in self.pairs.iter().zip(actual).enumerate() {
            let expected = expected[source.index()];
            if let Some(mask) = mask {
                let is_defined = poison::true_unless_poison(&mut dag, expected);
                checks.push((Breach::Poison(index), Pair::new(is_defined, mask)));
            }
            checks.push((Breach::Value(index), Pair::new(expected, actual)));
        }
        let (breaches, pairs) = checks.into_iter().unzip();
        let gap = self
            .spreads_undef()
            .then_some(Gap::Incomplete { reason: Unproved::Undef, stronger: None });
        Refinement { claim: Claim { dag, assumptions, pairs, gap }, poison_inputs, breaches }
    }

    /// The copy of each live node of the source.
    fn copy_source(&self, dag: &mut Dag, inputs: &[Masked]) -> Vec<Value> {
        let mut copies = vec![Value::default(); self.source.dag.len()];
        for (value, node) in self.source.iter() {
            copies[value.index()] = match node.op {
                Op::Input => match inputs[node.payload as usize] {
                    (bits, Some(mask)) => dag.op(Op::PoisonUnless, &[mask, bits]),
                    (bits, None) => bits,
                },
                Op::Const => dag.constant(node.ty, node.payload),
                // Equal nodes stay apart, as each makes its own choices.
                _ => dag.push(node.map_operands(|operand| copies[operand.index()])),
            };
        }
        copies
    }

    /// The target's value in each pair, and the condition that it has no undefined behaviour.
    fn spell_target(&self, dag: &mut Dag, inputs: &[Masked]) -> (Vec<Masked>, Option<Value>) {
        let target = self.target.dag;
        let mut copies: Vec<Masked> = vec![Masked::default(); target.len()];
        let read = |dag: &mut Dag, copies: &[Masked], value: Value| match target[value].op {
            Op::Undef => (dag.input(target[value].ty), None),
            _ => copies[value.index()],
        };
        let mut survives = None;
        for (value, node) in self.target.iter() {
            let masks: SmallVec<[_; 3]> =
                node.operands().iter().map(|operand| copies[operand.index()].1).collect();
            let copy = node.map_operands(|operand| read(dag, &copies, operand).0);
            let mut defined = Masks(dag).of(copy, &masks);
            let bits = match (node.op, copy.operands()) {
                (Op::Input, _) => {
                    let (bits, mask) = inputs[node.payload as usize];
                    match node.flags.contains(Flags::NOUNDEF) {
                        true => defined.traps.extend(mask),
                        false => defined.lanes = mask,
                    }
                    bits
                }
                (Op::Const | Op::Poison | Op::Undef, _) => dag.constant(node.ty, node.payload),
                (Op::Freeze, &[operand]) => masks[0].map_or(operand, |mask| {
                    let any = dag.input(node.ty);
                    dag.op(Op::Select, &[mask, operand, any])
                }),
                (Op::PoisonUnless, &[_, operand]) => operand,
                // Equal nodes may make different NaNs.
                (op, operands) if op.makes_float() => dag.push(Node::new(op, node.ty, operands)),
                (op, operands) => dag.typed(op, node.ty, operands),
            };
            survives = Masks(dag).all(survives, &defined.traps);
            copies[value.index()] = (bits, defined.lanes);
        }
        (self.pairs.iter().map(|&(_, value)| read(dag, &copies, value)).collect(), survives)
    }

    /// Whether the target computes a value from `undef` and then reads it twice, or promises that
    /// it is not undef. One input for each written `undef` cannot express either.
    fn spreads_undef(&self) -> bool {
        let target = self.target.dag;
        let mut reads: Vec<Option<u32>> = vec![None; target.len()];
        for (value, node) in self.target.iter() {
            let mut is_undef = node.op == Op::Undef;
            for operand in node.operands() {
                if let Some(count) = &mut reads[operand.index()] {
                    *count += 1;
                    is_undef = node.op != Op::Freeze;
                }
            }
            if is_undef && node.flags.contains(Flags::NOUNDEF) {
                return true;
            }
            reads[value.index()] = is_undef.then_some(0);
        }
        self.pairs.iter().for_each(|it| reads[it.1.index()].iter_mut().for_each(|n| *n += 1));
        let is_read_twice = |value: Value| reads[value.index()].is_some_and(|count| count > 1);
        self.target.iter().any(|(value, node)| node.op != Op::Undef && is_read_twice(value))
    }
}

/// Conditions that all hold where `facts` do.
fn stated(dag: &mut Dag, value: Value, facts: Facts) -> Vec<Value> {
    let ty = dag[value].ty;
    let mut conditions = Vec::new();
    if ty.bits() > Facts::MAX_BITS {
        return conditions;
    }
    let mut implied = Facts::unknown(ty);
    if facts.zeros | facts.ones != 0 {
        let [known, ones] =
            [facts.zeros | facts.ones, facts.ones].map(|it| dag.splat(ty, it.into()));
        let bits = dag.op(Op::And, &[value, known]);
        conditions.push(dag.op(Op::Eq, &[bits, ones]));
        implied = implied.meet(Facts { zeros: facts.zeros, ones: facts.ones, ..implied }, ty);
    }
    let bounds = [
        (Op::Ule, facts.umin, implied.umin, true),
        (Op::Ule, facts.umax, implied.umax, false),
        (Op::Sle, facts.smin as u64, implied.smin as u64, true),
        (Op::Sle, facts.smax as u64, implied.smax as u64, false),
    ];
    for (op, bound, _, is_least) in bounds.into_iter().filter(|it| it.1 != it.2) {
        let bound = dag.splat(ty, bound.into());
        conditions.push(dag.op(op, &if is_least { [bound, value] } else { [value, bound] }));
    }
    conditions
}
