//! Carries facts over a function's blocks: through phis, and down from the conditions of branches.

use rustc_hash::FxHashMap;

use super::Facts;
use crate::ir::dominators::common_dominator;
use crate::ir::{Block, BoundaryKind, Dag, Flags, Function, Node, Op, Type, Value};

/// How many operations back from a condition its consequences are followed.
const MAX_DEPTH: u32 = 4;

/// What holds of each value in each block. A phi that a loop feeds has no facts.
pub struct BlockFacts {
    /// What holds of each value where it is defined.
    defined: Vec<Facts>,
    /// For each block, what the only edge into it shows of earlier values.
    learnt: Vec<Vec<(Value, Facts)>>,
    dominators: Vec<usize>,
    /// For each block, the nearest that dominates it and has learnt something, which may be itself.
    sources: Vec<usize>,
}

impl BlockFacts {
    pub fn new(function: &Function, stated: impl IntoIterator<Item = (Value, Facts)>) -> Self {
        let dag = &function.dag;
        let of_leaf = |(value, node): (Value, &Node)| match dag.as_constant(value) {
            Some(bits) => Facts::constant(node.ty, bits),
            None => Facts::unknown(node.ty),
        };
        let (learnt, dominators, sources) = Default::default();
        let mut all =
            BlockFacts { defined: dag.iter().map(of_leaf).collect(), learnt, dominators, sources };
        for (value, facts) in stated {
            all.defined[value.index()] = all.defined[value.index()].meet(facts, dag[value].ty);
        }
        let mut predecessors = vec![Vec::new(); function.blocks.len()];
        let mut is_known = true;
        for (position, block) in function.live_blocks().enumerate() {
            let exit = block.boundaries.last().map(|it| &it.kind);
            is_known &= !matches!(exit, None | Some(BoundaryKind::Other));
            for next in exit.iter().flat_map(|it| it.successors()) {
                predecessors[next].push(position);
            }
        }
        // An edge that is not known may lead anywhere, and one that goes back may enter any loop.
        let is_forward = |(block, all): (usize, &Vec<usize>)| all.iter().all(|&it| it < block);
        let is_acyclic = is_known && predecessors.iter().enumerate().all(is_forward);
        let values: Vec<Value> = dag.iter().map(|(value, _)| value).collect();
        for (position, block) in function.blocks.iter().enumerate() {
            all.enter(function, position, &predecessors[position], is_acyclic);
            all.define(dag, position, block, &values[block.values.clone()]);
        }
        all
    }

    /// What holds of `value` whenever `block` runs.
    pub fn at(&self, mut block: usize, value: Value) -> Facts {
        while self.sources[block] > 0 {
            let source = self.sources[block];
            if let Some(&(_, facts)) = self.learnt[source].iter().find(|it| it.0 == value) {
                return facts;
            }
            block = self.dominators[source];
        }
        self.defined[value.index()]
    }

    /// The earlier values of which more is known in `block` than in its dominator.
    pub fn learnt(&self, block: usize) -> &[(Value, Facts)] {
        &self.learnt[block]
    }

    /// A block that always runs before `block`: the last, unless the function has a loop.
    pub fn dominator(&self, block: usize) -> usize {
        self.dominators[block]
    }

    fn enter(
        &mut self,
        function: &Function,
        block: usize,
        predecessors: &[usize],
        is_acyclic: bool,
    ) {
        let common = |one, other| common_dominator(one, other, |it| self.dominators[it]);
        let dominator =
            predecessors.iter().copied().filter(|_| is_acyclic).reduce(common).unwrap_or(0);
        let exit = function.blocks[dominator].boundaries.last().map(|it| &it.kind);
        let mut learnt = FxHashMap::default();
        if let (true, [_], Some(BoundaryKind::Switch { selector, cases, .. })) =
            (is_acyclic, predecessors, exit)
        {
            let ty = function.dag[*selector].ty;
            let bits = match (cases.iter().find(|case| case.1 == block), &cases[..]) {
                (Some(case), _) => Some(case.0),
                (None, [only]) if ty == Type::BOOL => Some(only.0 ^ 1),
                (None, _) => None,
            };
            let mut pending =
                Vec::from_iter(bits.map(|it| (*selector, Facts::constant(ty, it), 0)));
            while let Some((value, facts, depth)) = pending.pop() {
                let (dag, node) = (&function.dag, &function.dag[value]);
                let known = |it: Value| learnt.get(&it).copied().unwrap_or(self.at(dominator, it));
                let (before, after) = (known(value), known(value).meet(facts, node.ty));
                if after == before {
                    continue;
                }
                if depth < MAX_DEPTH && node.op.arity() > 0 && is_total(node.op, node.flags) {
                    let operands: Vec<_> =
                        node.operands().iter().map(|&it| (dag[it].ty, known(it))).collect();
                    let implied = Facts::of_operands(node.op, node.ty, after, &operands);
                    pending.extend(
                        node.operands()
                            .iter()
                            .zip(implied)
                            .map(|(&it, facts)| (it, facts, depth + 1)),
                    );
                }
                learnt.insert(value, after);
            }
        }
        let mut learnt: Vec<_> = learnt.into_iter().collect();
        learnt.sort_unstable_by_key(|it| it.0);
        let inherited = self.sources.get(dominator).copied().unwrap_or(0);
        self.sources.push(if learnt.is_empty() { inherited } else { block });
        self.dominators.push(dominator);
        self.learnt.push(learnt);
    }

    fn define(&mut self, dag: &Dag, position: usize, block: &Block, values: &[Value]) {
        for boundary in &block.boundaries {
            let BoundaryKind::Phi { incoming, .. } = &boundary.kind else { continue };
            for (index, result) in boundary.results.iter().enumerate() {
                let facts = incoming.iter().map(|(from, values)| match *from < position {
                    true => self.at(*from, values[index]),
                    false => Facts::unknown(dag[*result].ty),
                });
                let facts = facts.reduce(Facts::join);
                facts.inspect(|&facts| self.defined[result.index()] = facts);
            }
        }
        for &value in values.iter().filter(|&&value| dag[value].op.arity() > 0) {
            let node = &dag[value];
            let operands: Vec<_> =
                node.operands().iter().map(|&it| (dag[it].ty, self.at(position, it))).collect();
            let is_short_shift = matches!(node.op, Op::Shl | Op::LShr | Op::AShr)
                && operands[1].1.unsigned_bounds(node.ty).1 < node.ty.bits().into();
            if is_total(node.op, node.flags) || is_short_shift {
                self.defined[value.index()] = Facts::of(node.op, node.ty, &operands);
            }
        }
    }
}

/// Whether the value is that of its operator, however the target refines what is undefined.
fn is_total(op: Op, flags: Flags) -> bool {
    !flags.contains(Flags::PARTIAL) && !op.is_marker()
}
