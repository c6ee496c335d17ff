//! The check of a write-back, by the table's meanings: each access keeps its address and its data,
//! and the new pointer its value.

use rustc_hash::FxHashMap;

use super::pointers::{self, POINTER, PointerStep, reg};
use crate::ir::{Dag, Op, Value};
use crate::llvm::rewrite::dataflow::Dataflow;
use crate::machine::asm::{self, Increment, MachineInst, Register};
use crate::optimize::report::Verdict;
use crate::optimize::{Optimizer, Verify};
use crate::read::mir::{InstId, RegId};
use crate::solve::prove::{Claim, Pair};

/// `accesses` has what takes the place of each old one.
pub fn check(
    optimizer: &Optimizer,
    flow: &Dataflow,
    step: PointerStep,
    accesses: &[(InstId, MachineInst)],
) -> Option<Verdict> {
    let Increment { base, next, by } = step.increment;
    let (mut dag, mut pairs) = (Dag::default(), Vec::new());
    let mut values = PointerValues { flow, known: FxHashMap::default() };
    let old = dag.input(POINTER);
    values.known.insert(reg(base), old);
    if let Some(edges) = flow.graph.incoming(flow.nodes[step.inst].inst) {
        // Two phis differ by a constant if their values do on every edge.
        let others = flow.graph.incoming(flow.function.definition(reg(base))?)?;
        let mut on_edges = PointerValues { flow, known: FxHashMap::default() };
        let by = dag.constant(POINTER, by.into());
        for (own, from) in edges {
            let other = others.iter().find(|it| it.1 == from)?.0;
            let [own, other] = [own, other].map(|it| on_edges.pointer(&mut dag, it.reg));
            pairs.push(Pair::new(own?, dag.op(Op::Add, &[other?, by])));
        }
        values.known.insert(reg(next), dag.op(Op::Add, &[old, by]));
    }
    for (id, new) in accesses {
        let mut data = FxHashMap::default();
        let mut effects = |inst: &MachineInst| {
            let read = &mut |dag: &mut Dag, &register: &Register, ty| match register {
                _ if [base, next].contains(&register) => values.pointer(dag, reg(register)),
                _ => Some(*data.entry((register, ty)).or_insert_with(|| dag.input(ty))),
            };
            let table = flow.machine.table();
            let mut all = asm::meanings(table, &mut dag, &inst.instruction, read)?;
            all.push(asm::address(table, &mut dag, &inst.instruction, read));
            all.into_iter().collect::<Option<Vec<_>>>()
        };
        let (mut expected, actual) = (effects(&pointers::on_originals(flow, *id)?)?, effects(new)?);
        if new.results[0] == next {
            expected.insert(0, values.pointer(&mut dag, reg(next))?);
        }
        (expected.len() == actual.len()).then_some(())?;
        pairs.extend(expected.into_iter().zip(actual).map(|(old, new)| Pair::new(old, new)));
    }
    let verdict = match optimizer.options().verify {
        Verify::Off => Verdict::Unchecked,
        Verify::Test => Verdict::Tested,
        Verify::Prove | Verify::Require => Verdict::Proved,
    };
    optimizer.upholds(&Claim { dag, pairs, ..Claim::default() }).then_some(verdict)
}

/// What the old code has in registers, as far as increments show it.
struct PointerValues<'f, 'a> {
    flow: &'f Dataflow<'a>,
    known: FxHashMap<RegId, Value>,
}

impl PointerValues<'_, '_> {
    fn pointer(&mut self, dag: &mut Dag, pointer: RegId) -> Option<Value> {
        let (flow, pointer) = (self.flow, pointers::original(self.flow, pointer));
        if let Some(&value) = self.known.get(&pointer) {
            return Some(value);
        }
        let value = match pointers::step_back(flow, pointer) {
            Some((base, _)) => pointers::sum(flow, dag, pointer, &mut |dag, source| {
                if source == base { self.pointer(dag, base) } else { Some(dag.input(POINTER)) }
            })?,
            None => dag.input(POINTER),
        };
        self.known.insert(pointer, value);
        Some(value)
    }
}
