//! An acyclic control-flow graph, as the conditions under which each block and edge is taken.
//!
//! A join is a tree of the branches that decide it, and of no others. So a diamond becomes one
//! select on its own condition, however deep it lies, and a condition is only looked at on the paths
//! that branch on it, which keeps its poison from the others.

use crate::ir::{Dag, Type, Value};

/// Where a block goes: to that of the first condition that holds, or else to `otherwise`.
#[derive(Clone, Default)]
pub struct BlockExit {
    pub cases: Vec<(Value, usize)>,
    pub otherwise: Option<usize>,
}

/// The blocks so far. Each is reachable, and comes after its predecessors.
#[derive(Default)]
pub struct Paths {
    exits: Vec<BlockExit>,
    /// For each block, the tree that tells its predecessors apart. The root is last.
    joins: Vec<Vec<Fork>>,
}

#[derive(Clone, Copy)]
enum Fork {
    From(usize),
    /// A condition, and the positions of two earlier forks.
    Either(Value, usize, usize),
}

impl BlockExit {
    pub fn to(block: usize) -> BlockExit {
        BlockExit { cases: Vec::new(), otherwise: Some(block) }
    }
}

impl Paths {
    /// Starts the next block, and returns its number.
    pub fn enter(&mut self) -> usize {
        let block = self.exits.len();
        debug_assert_eq!(self.joins.len(), block, "the last block has been left");
        let (mut forks, mut ways) = (Vec::new(), vec![None; block]);
        for (from, BlockExit { cases, otherwise }) in self.exits.iter().enumerate().rev() {
            let mut direct = None;
            if cases.iter().any(|case| case.1 == block) || *otherwise == Some(block) {
                direct = Some(forks.len());
                forks.push(Fork::From(from));
            }
            let way = |to: usize| if to == block { direct } else { *ways.get(to)? };
            ways[from] =
                cases.iter().rfold(otherwise.and_then(way), |no, &(condition, to)| {
                    match (way(to), no) {
                        (Some(yes), Some(no)) if yes != no => {
                            forks.push(Fork::Either(condition, yes, no));
                            Some(forks.len() - 1)
                        }
                        (yes, no) => yes.or(no),
                    }
                });
        }
        self.joins.push(forks);
        block
    }

    pub fn leave(&mut self, exit: BlockExit) {
        self.exits.push(exit);
    }

    /// The block that was entered last.
    pub fn current(&self) -> usize {
        self.joins.len() - 1
    }

    /// Whether the current block runs.
    pub fn gate(&self, dag: &mut Dag) -> Value {
        let block = self.current();
        let [no, yes] = [0, 1].map(|truth| dag.constant(Type::BOOL, truth));
        let mut leads_there = vec![no; block];
        leads_there.push(yes);
        for (from, BlockExit { cases, otherwise }) in self.exits[..block].iter().enumerate().rev() {
            let via = |to: usize| leads_there.get(to).copied().unwrap_or(no);
            leads_there[from] = cases.iter().rfold(otherwise.map_or(no, via), |rest, case| {
                choose(dag, case.0, via(case.1), rest)
            });
        }
        leads_there[0]
    }

    /// What arrives at `block`, given what leaves each predecessor. Nothing arrives at the entry.
    pub fn merge<T: Clone>(
        &self,
        block: usize,
        leaving: impl Fn(usize) -> T,
        mut either: impl FnMut(Value, T, T) -> T,
    ) -> Option<T> {
        let mut merged: Vec<T> = Vec::new();
        for &fork in &self.joins[block] {
            merged.push(match fork {
                Fork::From(from) => leaving(from),
                Fork::Either(test, yes, no) => {
                    either(test, merged[yes].clone(), merged[no].clone())
                }
            });
        }
        merged.pop()
    }

    /// For each block, whether it is the current one or may run before it.
    pub fn ancestors(&self) -> Vec<bool> {
        let mut is_ancestor = vec![false; self.joins.len()];
        is_ancestor[self.current()] = true;
        for (block, forks) in self.joins.iter().enumerate().rev() {
            for fork in forks {
                if let (Fork::From(from), true) = (*fork, is_ancestor[block]) {
                    is_ancestor[from] = true;
                }
            }
        }
        is_ancestor
    }

    /// Carries a state from the entry through the current block. `step` takes it through one block.
    pub fn carry<C, T: Copy + PartialEq>(
        &self,
        context: &mut C,
        start: T,
        step: impl Fn(&mut C, usize, T) -> T,
        either: impl Fn(&mut C, Value, T, T) -> T,
    ) -> T {
        let mut states = vec![start; self.joins.len()];
        for (block, _) in self.ancestors().into_iter().enumerate().filter(|it| it.1) {
            let join = |test, yes, no| if yes == no { yes } else { either(context, test, yes, no) };
            let arriving = self.merge(block, |from| states[from], join);
            states[block] = step(context, block, arriving.unwrap_or(start));
        }
        states[self.current()]
    }
}

/// A select of any type on a scalar condition. Equal arms lose the condition's poison.
pub fn choose(dag: &mut Dag, condition: Value, yes: Value, no: Value) -> Value {
    let ty = dag[yes].ty;
    match [condition, yes, no].map(|each| dag.as_constant(each)) {
        _ if yes == no => yes,
        [Some(truth), ..] => [no, yes][truth as usize],
        [_, Some(1), Some(0)] if ty == Type::BOOL => condition,
        [_, Some(0), Some(1)] if ty == Type::BOOL => dag.not(condition),
        _ => dag.select_whole(condition, yes, no),
    }
}

/// True in each lane where `premise` fails, whatever `conclusion` is there.
pub fn implies(dag: &mut Dag, premise: Value, conclusion: Value) -> Value {
    let yes = dag.splat(dag[conclusion].ty, 1);
    choose(dag, premise, conclusion, yes)
}

pub fn both(dag: &mut Dag, first: Value, second: Value) -> Value {
    let no = dag.constant(Type::BOOL, 0);
    choose(dag, first, second, no)
}

pub fn either(dag: &mut Dag, first: Value, second: Value) -> Value {
    let yes = dag.constant(Type::BOOL, 1);
    if first == second { first } else { choose(dag, first, yes, second) }
}
