//! A few instructions as a DAG between the registers that facts are kept of.

use crate::ir::{Dag, DagFacts, Facts, Flags, Type, Value};
use crate::llvm::rewrite::dataflow::{Dataflow, Pin};
use crate::llvm::rewrite::evaluate::MirEvaluator;
use crate::machine::table::Holds;
use crate::read::mir::{InstId, RegId, RegKind};

/// The most instructions that are taken as one step of reasoning.
const MAX_FEEDERS: usize = 8;

#[derive(Clone, Default)]
pub struct Snippet {
    pub dag: Dag,
    pub inputs: Vec<(RegId, Value)>,
    pub results: Vec<(RegId, Value)>,
    /// Of a branch among the instructions, whether it is taken.
    pub condition: Option<Value>,
    /// Most conditions among the flags are never read.
    is_needed: Vec<bool>,
}

/// The type of a register of which facts are kept.
pub fn tracked(flow: &Dataflow, reg: RegId) -> Option<Type> {
    let (described, bank) = (&flow.function.regs[reg], flow.machine.table().bank(flow.banks[reg]?));
    let is_value = described.kind == RegKind::Virtual && !described.is_variable;
    let is_integer = matches!(bank.holds, Holds::Data { .. }) && !bank.is_for_floats;
    let size = flow.function.size(reg.into()).filter(|&size| size <= Facts::MAX_BITS)?;
    (is_value && is_integer && !flow.is_mask(reg)).then(|| Type::int(size))
}

impl Snippet {
    /// An instruction that has no meaning here leaves its results unknown.
    pub fn new(flow: &Dataflow, insts: impl IntoIterator<Item = InstId>) -> Snippet {
        let (mut evaluator, mut snippet) = (MirEvaluator::new(flow), Snippet::default());
        for id in insts {
            let node = &flow.nodes[id];
            for read in &node.reads {
                if let Some(ty) = tracked(flow, read.reg) {
                    evaluator.values.entry((read.reg, 0)).or_insert_with(|| {
                        snippet.inputs.push_mut((read.reg, evaluator.dag.input(ty))).1
                    });
                }
            }
            evaluator.execute(id);
            for &reg in &node.inst.writes {
                let value = evaluator.values.get(&(reg, 0)).copied();
                let value = value.filter(|&it| Some(evaluator.dag[it].ty) == tracked(flow, reg));
                snippet.results.extend(value.map(|value| (reg, value)));
            }
            if node.pin == Some(Pin::Branch) {
                snippet.condition = evaluator.effects.pop().map(|effect| effect.value);
            }
        }
        let roots = snippet.results.iter().map(|it| it.1).chain(snippet.condition);
        snippet.is_needed = evaluator.dag.reachable(roots);
        Snippet { dag: evaluator.dag, ..snippet }
    }

    /// One instruction, after those of its block that give it flags, masks and vectors, and those
    /// that give it other registers from up to `depth` steps away.
    pub fn ending_in(flow: &Dataflow, last: InstId, depth: u32) -> Snippet {
        let (mut insts, mut next) = (vec![(last, depth)], 0);
        while let Some(&(id, depth)) = insts.get(next) {
            for read in &flow.nodes[id].reads {
                let step = u32::from(tracked(flow, read.reg).is_some());
                if let Some((source, node)) = flow.definition(read.reg)
                    && !node.stays()
                    && node.inst.block == flow.nodes[last].inst.block
                    && insts.len() < MAX_FEEDERS
                    && insts.iter().all(|it| it.0 != source)
                {
                    insts.extend(depth.checked_sub(step).map(|depth| (source, depth)));
                }
            }
            next += 1;
        }
        insts.sort_unstable();
        Snippet::new(flow, insts.into_iter().map(|it| it.0))
    }

    /// The facts of each value, given those of the inputs, and perhaps whether the branch is taken.
    pub fn facts(&self, inputs: &[Option<Facts>], is_taken: Option<bool>) -> Vec<Facts> {
        let stated =
            self.inputs.iter().zip(inputs).filter_map(|(it, facts)| Some((it.1, (*facts)?)));
        let outcome = is_taken.map(|it| Facts::constant(Type::BOOL, it.into()));
        let mut facts = DagFacts::new(&self.dag, stated.chain(self.condition.zip(outcome)));
        let is_total = |value: Value| !self.dag[value].flags.contains(Flags::PARTIAL);
        facts.forward(|value, _| self.is_needed[value.index()] && is_total(value));
        if is_taken.is_some() {
            let is_pending = self.dag.iter().map(|(value, _)| Some(value) == self.condition);
            facts.backward(is_pending.collect(), is_total);
        }
        facts.into_vec()
    }

    pub fn registers(&self) -> impl Iterator<Item = (RegId, Value)> {
        self.inputs.iter().chain(&self.results).copied()
    }
}
