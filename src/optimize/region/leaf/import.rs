//! From a function's blocks to a [`Cfg`] with two-way branches and one return.

use cranelift_entity::EntityRef;

use super::cfg::{BlockParameter, Cfg, CfgBlock, CfgBlockId, CfgEdge, CfgTransfer, Exit};
use super::facts::Scopes;
use crate::ir::{
    Access, Block, BoundaryKind, Dag, ElementKind, Facts, Flags, Function, Node, Op, Type, Value,
    poison,
};
use crate::machine::target::Machine;

/// A switch with more ranges of cases than this is searched by halves.
const MAX_CHAIN: usize = 4;

/// The cases from one to another, both included, and their block.
type CaseRange = (u128, u128, usize);

/// The function must have been admitted. Each block keeps its position as its id.
pub fn import(machine: &Machine, function: &Function, narrows: bool) -> Cfg {
    let blocks = function.live_blocks().map(|_| CfgBlock::default()).collect();
    let (replaced, assumptions) = Default::default();
    let mut cfg = Cfg { dag: function.dag.clone(), blocks, replaced, assumptions };
    let results = function.signature.iter().flat_map(|signature| &signature.results);
    let parameters: Vec<_> = results
        .map(|result| {
            let ty = cfg.dag[result.value].ty;
            let is_float = result.kind != ElementKind::Integer;
            BlockParameter { value: cfg.dag.input(ty), facts: Facts::unknown(ty), is_float }
        })
        .collect();
    let exit = Exit::Return(parameters.iter().map(|it| it.value).collect());
    let last = cfg.blocks.push(CfgBlock { parameters, exit, ..CfgBlock::default() });
    let scopes = Scopes::new(machine, function, narrows);
    let mut importer =
        CfgImporter { machine, function, cfg, scopes, last, is_computed: computed(function) };
    // The furthest block that an edge so far goes to. One before it may be passed over.
    let mut furthest = 0;
    for (position, block) in function.live_blocks().enumerate() {
        importer.block(position, block, furthest == position);
        let successors = block.boundaries.last().map(|it| it.kind.successors()).unwrap_or_default();
        furthest = successors.into_iter().max().unwrap_or(last.index()).max(furthest);
    }
    importer.cfg
}

struct CfgImporter<'a> {
    machine: &'a Machine,
    function: &'a Function,
    cfg: Cfg,
    scopes: Scopes<'a>,
    /// The block that returns.
    last: CfgBlockId,
    is_computed: Vec<bool>,
}

impl CfgImporter<'_> {
    fn block(&mut self, position: usize, block: &Block, always_runs: bool) {
        let parameters = self.scopes.enter(&mut self.cfg.dag, position);
        let mut own = CfgBlock { parameters, ..CfgBlock::default() };
        for (value, &node) in
            self.function.dag.iter().take(block.values.end).skip(block.values.start)
        {
            // What is undefined behaviour in a block says nothing of the runs that pass it by.
            let mut flags = node.flags;
            if !always_runs {
                flags -= Flags::NOUNDEF;
                flags.set(
                    Flags::PARTIAL,
                    flags.contains(Flags::PARTIAL) && !poison::can_trap(&node),
                );
            }
            own.work +=
                if self.is_computed[value.index()] { work(&self.function.dag, &node) } else { 0 };
            self.scopes.define(&mut self.cfg.dag, position, value, node.with_flags(flags));
        }
        if always_runs {
            let assumptions = self.function.assumptions[block.assumptions.clone()].iter();
            self.cfg.assumptions.extend(assumptions.map(|&it| self.scopes.value(position, it)));
        }
        for boundary in &block.boundaries {
            match &boundary.kind {
                BoundaryKind::Load(access) => {
                    own.transfers.extend(self.access(position, access, false))
                }
                BoundaryKind::Store(access) => {
                    own.transfers.extend(self.access(position, access, true))
                }
                &BoundaryKind::Phi { is_float, .. } => {
                    let parameter = |&value: &Value| BlockParameter {
                        value,
                        facts: self.scopes.facts(position, value),
                        is_float,
                    };
                    own.parameters.extend(boundary.results.iter().map(parameter));
                }
                BoundaryKind::Jump(next) => own.exit = Exit::Jump(self.edge(position, *next)),
                BoundaryKind::Switch { selector, cases, otherwise } => {
                    let selector = self.scopes.value(position, *selector);
                    own.exit =
                        self.switch(position, selector, &ranges(cases, *otherwise), *otherwise);
                }
                BoundaryKind::Return(values) => {
                    let arguments =
                        values.iter().map(|&it| self.scopes.value(position, it)).collect();
                    own.exit = Exit::Jump(CfgEdge { to: self.last, arguments });
                }
                BoundaryKind::Unreachable | BoundaryKind::Other => {}
            }
        }
        self.cfg.blocks[CfgBlockId::new(position)] = own;
    }

    fn access(&mut self, position: usize, access: &Access, is_store: bool) -> Vec<CfgTransfer> {
        let &Access { address, address_space, order, .. } = access;
        let bank = self.machine.table().memory_bank(address_space, order).expect("it is admitted");
        let (base, mut offset) = (self.scopes.value(position, address), 0);
        let transfer = |&piece: &Value| {
            let dag = &mut self.cfg.dag;
            let by = dag.constant(dag[base].ty, offset);
            let address = if offset == 0 { base } else { dag.op(Op::Add, &[base, by]) };
            offset += u128::from(dag[piece].ty.size() / 8);
            let value = if is_store { self.scopes.value(position, piece) } else { piece };
            CfgTransfer { is_store, value, address, bank, order }
        };
        access.pieces.iter().map(transfer).collect()
    }

    fn edge(&mut self, from: usize, to: usize) -> CfgEdge {
        let mut arguments = self.scopes.narrowed_on_entry(to);
        for boundary in &self.function.blocks[to].boundaries {
            if let BoundaryKind::Phi { incoming, .. } = &boundary.kind {
                match incoming.iter().find(|(block, _)| *block == from) {
                    Some((_, values)) => arguments.extend(values),
                    None => arguments.extend(boundary.results.iter().map(|&result| {
                        self.cfg.dag.add(Node::leaf(Op::Poison, self.function.dag[result].ty, 0))
                    })),
                }
            }
        }
        arguments.iter_mut().for_each(|value| *value = self.scopes.value(from, *value));
        CfgEdge { to: CfgBlockId::new(to), arguments }
    }

    fn switch(
        &mut self,
        from: usize,
        selector: Value,
        ranges: &[CaseRange],
        otherwise: usize,
    ) -> Exit {
        let Some(&(least, most, to)) = ranges.first() else {
            return Exit::Jump(self.edge(from, otherwise));
        };
        let dag = &mut self.cfg.dag;
        let ty = dag[selector].ty;
        if ranges.len() > MAX_CHAIN {
            let halves = ranges.split_at(ranges.len() / 2);
            let middle = dag.constant(ty, halves.1[0].0);
            let is_below = dag.op(Op::Ult, &[selector, middle]);
            let edges = [halves.0, halves.1].map(|it| self.rest(from, selector, it, otherwise));
            return Exit::Branch(is_below, edges);
        }
        let [first, span] = [least, most - least].map(|bits| dag.constant(ty, bits));
        let condition = match (ty, least, most) {
            (Type::BOOL, 1, 1) => selector,
            _ if least == most => dag.op(Op::Eq, &[selector, first]),
            _ => {
                let distance = dag.op(Op::Sub, &[selector, first]);
                dag.op(Op::Ule, &[distance, span])
            }
        };
        Exit::Branch(
            condition,
            [self.edge(from, to), self.rest(from, selector, &ranges[1..], otherwise)],
        )
    }

    /// An edge to where the `ranges` are told apart.
    fn rest(
        &mut self,
        from: usize,
        selector: Value,
        ranges: &[CaseRange],
        otherwise: usize,
    ) -> CfgEdge {
        match self.switch(from, selector, ranges, otherwise) {
            Exit::Jump(edge) => edge,
            exit => {
                let to = self.cfg.blocks.push(CfgBlock { exit, work: 1, ..CfgBlock::default() });
                CfgEdge { to, arguments: Vec::new() }
            }
        }
    }
}

/// The runs of consecutive cases that go to one block other than `otherwise`, in order.
fn ranges(cases: &[(u128, usize)], otherwise: usize) -> Vec<CaseRange> {
    let mut cases: Vec<_> = cases.iter().copied().filter(|case| case.1 != otherwise).collect();
    cases.sort_unstable();
    let runs = cases.chunk_by(|a, b| a.1 == b.1 && b.0 - a.0 == 1);
    runs.map(|run| (run[0].0, run[run.len() - 1].0, run[0].1)).collect()
}

/// For each value, whether code needs it. The others are only parts of promises.
fn computed(function: &Function) -> Vec<bool> {
    let mut is_computed = vec![false; function.dag.len()];
    let boundaries = function.live_blocks().flat_map(|block| &block.boundaries);
    boundaries.flat_map(|it| &it.uses).for_each(|used| is_computed[used.value.index()] = true);
    for (value, node) in function.dag.iter().rev() {
        for operand in &node.operands()[usize::from(node.op == Op::PoisonUnless)..] {
            is_computed[operand.index()] |= is_computed[value.index()];
        }
    }
    is_computed
}

/// About how many cycles `node` takes. It only decides which shapes are tried.
fn work(dag: &Dag, node: &Node) -> u32 {
    use Op::*;
    match node.op {
        UDiv | SDiv | URem | SRem if dag[node.operands()[1]].op == Const => 3,
        UDiv | SDiv | URem | SRem | FDiv | Sqrt => 12,
        Trunc | Lo | Bitcast | Freeze | PoisonUnless => 0,
        op => (op.arity() > 0).into(),
    }
}
