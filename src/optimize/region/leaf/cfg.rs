//! A control-flow graph whose blocks hold only accesses, and pass values as parameters.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::ir::{Dag, Facts, MemoryOrder, Op, Value};
use crate::machine::table::BankId;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct CfgBlockId(u32);
entity_impl!(CfgBlockId);

/// It has no cycle, and starts at its first block. Blocks that nothing leads to are ignored.
pub struct Cfg {
    /// The function's DAG, with more nodes after those.
    pub dag: Dag,
    pub blocks: PrimaryMap<CfgBlockId, CfgBlock>,
    /// The parameters and loads that are gone, each with the value that stands for it.
    pub replaced: FxHashMap<Value, Value>,
    /// What holds on every run.
    pub assumptions: Vec<Value>,
}

#[derive(Default)]
pub struct CfgBlock {
    pub parameters: Vec<BlockParameter>,
    pub transfers: Vec<CfgTransfer>,
    pub exit: Exit,
    /// About how many cycles the source spends on pure values here.
    pub work: u32,
}

/// An input of the DAG, which each edge into the block gives a value.
#[derive(Clone, Copy)]
pub struct BlockParameter {
    pub value: Value,
    pub facts: Facts,
    pub is_float: bool,
}

/// A load or a store of one value.
#[derive(Clone, Copy)]
pub struct CfgTransfer {
    pub is_store: bool,
    pub value: Value,
    pub address: Value,
    pub bank: BankId,
    pub order: MemoryOrder,
}

#[derive(Clone, Default)]
pub enum Exit {
    Jump(CfgEdge),
    /// Takes the first edge if the condition holds.
    Branch(Value, [CfgEdge; 2]),
    Return(Vec<Value>),
    #[default]
    Unreachable,
}

#[derive(Clone, PartialEq)]
pub struct CfgEdge {
    pub to: CfgBlockId,
    pub arguments: Vec<Value>,
}

impl Exit {
    pub fn edges(&self) -> &[CfgEdge] {
        match self {
            Exit::Jump(edge) => std::slice::from_ref(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return(_) | Exit::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [CfgEdge] {
        match self {
            Exit::Jump(edge) => std::slice::from_mut(edge),
            Exit::Branch(_, edges) => edges,
            Exit::Return(_) | Exit::Unreachable => &mut [],
        }
    }
}

impl Cfg {
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(&other) = self.replaced.get(&value) {
            value = other;
        }
        value
    }

    /// How many edges lead to each block.
    pub fn predecessor_counts(&self) -> SecondaryMap<CfgBlockId, u32> {
        let (mut counts, mut pending) = (SecondaryMap::new(), vec![CfgBlockId::default()]);
        while let Some(block) = pending.pop() {
            for edge in self.blocks[block].exit.edges() {
                counts[edge.to] += 1;
                pending.extend((counts[edge.to] == 1).then_some(edge.to));
            }
        }
        counts
    }

    /// The blocks, each after its predecessors. Where it can, a block directly follows one of them,
    /// and one that only returns comes late.
    pub fn order(&self) -> Vec<CfgBlockId> {
        let mut waiting = self.predecessor_counts();
        let (mut order, mut ready) = (Vec::new(), vec![CfgBlockId::default()]);
        while let Some(block) = ready.pop() {
            order.push(block);
            let mut edges: Vec<_> = self.blocks[block].exit.edges().iter().rev().collect();
            edges.sort_by_key(|edge| !self.only_returns(edge.to));
            for edge in edges {
                waiting[edge.to] -= 1;
                ready.extend((waiting[edge.to] == 0).then_some(edge.to));
            }
        }
        order
    }

    pub fn only_returns(&self, block: CfgBlockId) -> bool {
        let CfgBlock { transfers, exit, work, .. } = &self.blocks[block];
        transfers.is_empty() && *work == 0 && matches!(exit, Exit::Return(_))
    }

    /// Enough of the graph to tell one shape of a function from another.
    pub fn outline(&self) -> Vec<(CfgBlockId, usize)> {
        self.order().into_iter().map(|id| (id, self.blocks[id].parameters.len())).collect()
    }

    /// Removes the parameters and the plain loads on which nothing depends.
    pub fn remove_dead_values(&mut self) {
        let mut is_live = vec![false; self.dag.len()];
        self.mark(&mut is_live, self.assumptions.iter().copied());
        let mut kept = SecondaryMap::<CfgBlockId, Vec<bool>>::new();
        for id in self.order().into_iter().rev() {
            let mut block = std::mem::take(&mut self.blocks[id]);
            for edge in block.exit.edges_mut() {
                let mut is_kept = kept[edge.to].iter();
                edge.arguments.retain(|_| is_kept.next() == Some(&true));
                self.mark(&mut is_live, edge.arguments.iter().copied());
            }
            match &block.exit {
                Exit::Branch(condition, _) => self.mark(&mut is_live, [*condition]),
                Exit::Return(values) => self.mark(&mut is_live, values.iter().copied()),
                Exit::Jump(_) | Exit::Unreachable => {}
            }
            block.transfers.reverse();
            block.transfers.retain(|&CfgTransfer { is_store, value, address, order, .. }| {
                let is_needed = is_store || order != MemoryOrder::Plain || is_live[value.index()];
                self.mark(&mut is_live, [value, address].into_iter().filter(|_| is_needed));
                is_needed
            });
            block.transfers.reverse();
            kept[id] = block.parameters.iter().map(|it| is_live[it.value.index()]).collect();
            block.parameters.retain(|it| is_live[it.value.index()]);
            self.blocks[id] = block;
        }
    }

    fn mark(&self, is_live: &mut [bool], roots: impl IntoIterator<Item = Value>) {
        let mut pending: Vec<Value> = roots.into_iter().collect();
        while let Some(value) = pending.pop().map(|value| self.resolve(value)) {
            if !std::mem::replace(&mut is_live[value.index()], true) {
                pending.extend(self.dag[value].operands());
            }
        }
    }

    /// `yes` if the one-bit `condition` holds, and otherwise `no`, whatever their lanes.
    pub fn select(&mut self, condition: Value, yes: Value, no: Value) -> Value {
        let (yes, no) = (self.resolve(yes), self.resolve(no));
        // Undef may be the other value unless that is poison, and the result is then frozen.
        match (self.dag[yes].op, self.dag[no].op) {
            _ if yes == no => yes,
            (_, Op::Poison) => yes,
            (Op::Poison, _) => no,
            (_, Op::Undef) => self.dag.op(Op::Freeze, &[yes]),
            (Op::Undef, _) => self.dag.op(Op::Freeze, &[no]),
            _ => self.dag.select_whole(condition, yes, no),
        }
    }
}
