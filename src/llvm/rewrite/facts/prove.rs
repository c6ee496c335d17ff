//! Proves the facts that a replacement was given, and those from which they follow.
//!
//! Each lemma is one step: an instruction, an edge of a branch, or an edge into a phi. It assumes
//! facts that held earlier in the run, so a circle of lemmas around a loop is an induction.

use rustc_hash::{FxHashMap, FxHashSet};

use super::snippet::{Snippet, tracked};
use super::{FunctionFacts, GuardedEdge};
use crate::ir::{Dag, Facts, Op, Type, Value};
use crate::optimize::Optimizer;
use crate::read::mir::{BlockId, RegId};
use crate::solve::prove::{Claim, Pair};

/// That a register has its facts where it is defined, or those that an edge shows.
type FactLemma = (RegId, Option<GuardedEdge>);

pub struct FactProver<'p> {
    facts: &'p FunctionFacts<'p, 'p>,
    optimizer: &'p Optimizer,
    /// Whether each lemma holds, together with all that it assumes.
    settled: FxHashMap<FactLemma, bool>,
}

impl<'p> FactProver<'p> {
    pub fn new(facts: &'p FunctionFacts<'p, 'p>, optimizer: &'p Optimizer) -> Self {
        FactProver { facts, optimizer, settled: FxHashMap::default() }
    }

    /// Whether what is said of a register in a block is proved.
    pub fn proves(&mut self, reg: RegId, block: BlockId) -> bool {
        let (mut pending, mut visited) = (Vec::new(), FxHashSet::default());
        self.assume(reg, block, None, &mut pending);
        let mut holds = true;
        while let Some(lemma) = pending.pop().filter(|_| holds) {
            match self.settled.get(&lemma) {
                Some(&settled) => holds = settled,
                None if visited.insert(lemma) => {
                    holds = self.step(lemma, &mut pending) == Some(true)
                }
                None => {}
            }
        }
        // After a failure all of them are given up, so that no lemma is tried twice.
        self.settled.extend(visited.into_iter().map(|lemma| (lemma, holds)));
        holds
    }

    /// The facts of a register in a block, or on its edge to `next`. Their lemmas become pending.
    fn assume(
        &self,
        reg: RegId,
        block: BlockId,
        next: Option<BlockId>,
        pending: &mut Vec<FactLemma>,
    ) -> Option<Facts> {
        let edges = || self.facts.edges_before(reg, block, next);
        pending.extend(self.facts.of(reg).map(|_| (reg, None)));
        pending.extend(edges().map(|(edge, _)| (reg, Some(edge))));
        self.facts.with_edges(reg, edges())
    }

    fn step(&self, (reg, edge): FactLemma, pending: &mut Vec<FactLemma>) -> Option<bool> {
        let (facts, flow) = (self.facts, self.facts.flow);
        if let Some((block, is_taken)) = edge {
            let guard = facts.guards[block].as_ref()?;
            let shown = *guard.edges[usize::from(is_taken)].1.iter().find(|it| it.0 == reg)?;
            return self.follows(&guard.snippet, block, Some(is_taken), shown, pending);
        }
        let ((id, node), claimed) = (flow.definition(reg)?, facts.of(reg)?);
        if let Some(incoming) = facts.incoming(node.inst) {
            let ty = tracked(flow, reg)?;
            return Some(incoming.into_iter().all(|(source, from)| {
                let known = self.assume(source, from, Some(node.inst.block), pending);
                let mut dag = Dag::default();
                let value = dag.input(ty);
                let given = known.unwrap_or(Facts::unknown(ty)).conditions(&mut dag, value);
                known == Some(claimed) || self.implies(dag, given, value, claimed)
            }));
        }
        // The rest come from the convention, or are the table's meaning of a load.
        if node.stays() {
            return Some(true);
        }
        self.follows(
            &Snippet::ending_in(flow, id, 0),
            node.inst.block,
            None,
            (reg, claimed),
            pending,
        )
    }

    fn follows(
        &self,
        snippet: &Snippet,
        block: BlockId,
        is_taken: Option<bool>,
        (reg, claimed): (RegId, Facts),
        pending: &mut Vec<FactLemma>,
    ) -> Option<bool> {
        let (mut dag, mut given) = (snippet.dag.clone(), Vec::new());
        let value = snippet.registers().find(|it| it.0 == reg)?.1;
        if let Some(bits) = dag.as_constant(value).filter(|_| is_taken.is_none()) {
            return Some(claimed.allows(dag[value].ty, bits));
        }
        for &(input, value) in &snippet.inputs {
            let known = self.assume(input, block, None, pending);
            given.extend(known.into_iter().flat_map(|it| it.conditions(&mut dag, value)));
        }
        if let Some((condition, is_taken)) = snippet.condition.zip(is_taken) {
            given.push(if is_taken { condition } else { dag.not(condition) });
        }
        Some(self.implies(dag, given, value, claimed))
    }

    /// It is one formula without assumptions, since an edge may be one that no run takes.
    fn implies(&self, mut dag: Dag, given: Vec<Value>, value: Value, claimed: Facts) -> bool {
        let (goals, truth) = (claimed.conditions(&mut dag, value), dag.constant(Type::BOOL, 1));
        let [given, goals] = [given, goals]
            .map(|each| each.into_iter().fold(truth, |all, it| dag.op(Op::And, &[all, it])));
        let excuse = dag.not(given);
        let pairs = vec![Pair::new(truth, dag.op(Op::Or, &[excuse, goals]))];
        self.optimizer.upholds(&Claim { dag, pairs, ..Claim::default() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::llvm::rewrite::MirRewriter;
    use crate::llvm::rewrite::dataflow::Dataflow;
    use crate::optimize::Options;
    use crate::read::mir::{self, Properties};

    const COUNTER: &str = "bb.0:
        %0:gpr32 = MOVi32imm 0
      bb.1:
        %1:gpr32common = PHI %0, %bb.0, %2, %bb.1
        %2:gpr32common = ADDWri %1, 1, 0
        $wzr = SUBSWri %2, 100, 0, implicit-def $nzcv
        Bcc 1, %bb.1, implicit $nzcv
      bb.2:
        $w0 = COPY %1
    ";

    #[test]
    fn a_bound_is_not_proved_if_any_step_of_its_induction_is_false() {
        let rewriter = MirRewriter::new("aarch64".parse().unwrap(), Options::default()).unwrap();
        let (machine, properties) = (rewriter.machine(), Properties::default());
        let function = mir::read(COUNTER, 0..COUNTER.len(), &properties, machine).unwrap();
        let flow = Dataflow::new(machine, &function, false);
        let [counter, next] = ["%1", "%2"].map(|name| function.reg(name).unwrap());
        let block = function.definition(counter).unwrap().block;
        let range = |least, most| Facts::range(Type::int(32), least, most);
        let is_proved = |spoil: &dyn Fn(&mut FunctionFacts)| {
            let mut facts = FunctionFacts::new(&flow, &[]);
            assert_eq!(facts.of(counter), Some(range(0, 99)));
            spoil(&mut facts);
            FactProver::new(&facts, &rewriter.optimizer).proves(counter, block)
        };
        assert!(is_proved(&|_| {}));
        assert!(!is_proved(&|facts| facts.defined[counter] = Some(range(1, 99))));
        assert!(!is_proved(&|facts| facts.defined[counter] = Some(range(0, 98))));
        assert!(!is_proved(&|facts| facts.defined[next] = Some(range(1, 99))));
        assert!(!is_proved(&|facts| {
            facts.guards[block].as_mut().unwrap().edges[1].1 = vec![(next, range(1, 50))];
        }));
    }
}
