//! Lays a [`Cfg`] out as the stages of one region.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::cfg::{BlockParameter, Cfg, CfgBlockId, CfgEdge, CfgTransfer, Exit};
use crate::ir::{Facts, Function, MemoryOrder, Op, Type, Value};
use crate::machine::table::{BankId, Holds};
use crate::machine::target::{Layout, Machine};
use crate::optimize::region::flow::{Flow, Stage};
use crate::optimize::region::interface::{Placement, Region, RegionInput, RegionOutput};
use crate::optimize::region::memory::{LoadSlices, Location};
use crate::optimize::region::pieces::{Residence, assemble, disassemble, place};

/// What all the shapes of a function have in common.
#[derive(Clone, Copy)]
pub struct LeafInterface<'a> {
    pub machine: &'a Machine,
    pub function: &'a Function,
    pub layout: &'a Layout,
    pub assume_noundef: bool,
}

pub fn linearize(leaf: LeafInterface, cfg: &Cfg, folds_loads: bool) -> Region {
    let mut region = Region::default();
    let copies = region.parameters(leaf.machine, leaf.function, leaf.layout, leaf.assume_noundef);
    let (slices, stages, phis, passed) = Default::default();
    let mut builder =
        Linearizer { leaf, cfg, folds_loads, region, copies, slices, stages, phis, passed };
    builder.slices.add_loads(&builder.region, 0);
    let (order, mut starts) = (cfg.order(), SecondaryMap::<CfgBlockId, usize>::new());
    for (position, &id) in order.iter().enumerate() {
        starts[id] = builder.stages.len();
        let (block, passed) = (&cfg.blocks[id], std::mem::take(&mut builder.passed[id]));
        for (index, &parameter) in block.parameters.iter().enumerate() {
            builder.receive(parameter, passed.iter().map(|outputs| outputs[index]));
        }
        block.transfers.iter().for_each(|transfer| builder.transfer(transfer));
        builder.exit(&block.exit, order.get(position + 1).copied());
    }
    builder.region.assumptions = cfg.assumptions.iter().map(|&it| builder.copy(it)).collect();
    let stage = |&end: &StageEnd| match end {
        StageEnd::Next { is_strict } => {
            Stage { falls_through: true, is_strict, ..Stage::default() }
        }
        StageEnd::Store { is_strict } => {
            Stage { falls_through: true, is_strict, stores: true, ..Stage::default() }
        }
        StageEnd::Branch { to, falls_through } => {
            Stage { falls_through, target: Some(starts[to]), ..Stage::default() }
        }
        StageEnd::Return => Stage::default(),
    };
    let flow = Flow::new(builder.stages.iter().map(stage).collect(), builder.phis);
    Region { flow: Arc::new(flow), ..builder.region }
}

#[derive(Clone, Copy)]
enum StageEnd {
    Next { is_strict: bool },
    Store { is_strict: bool },
    Branch { to: CfgBlockId, falls_through: bool },
    Return,
}

struct Linearizer<'a> {
    leaf: LeafInterface<'a>,
    cfg: &'a Cfg,
    folds_loads: bool,
    region: Region,
    /// The region's value for each of the graph's.
    copies: FxHashMap<Value, Value>,
    slices: LoadSlices,
    stages: Vec<StageEnd>,
    phis: Vec<(usize, usize)>,
    /// For each edge so far into a block, the first output of each of its arguments.
    passed: SecondaryMap<CfgBlockId, Vec<Vec<usize>>>,
}

impl Linearizer<'_> {
    fn transfer(&mut self, &CfgTransfer { is_store, value, address, bank, order }: &CfgTransfer) {
        let (machine, is_strict) = (self.leaf.machine, order != MemoryOrder::Plain);
        if is_strict {
            self.stages.push(StageEnd::Next { is_strict: false });
        }
        let at = Location { bank, address: self.copy(address), stage: self.stages.len() };
        let (origin, ty) = (self.origin(value), self.cfg.dag[value].ty);
        if is_store {
            let data = self.copy(value);
            let count = self.region.store(machine, at, data, origin);
            return self.stages.extend(vec![StageEnd::Store { is_strict }; count]);
        }
        let first = self.region.inputs.len();
        let loaded = self.region.load(machine, at, ty, origin);
        let range = self.leaf.function.inputs[self.cfg.dag[value].payload as usize].range;
        let facts = range.map_or(Facts::unknown(ty), |(least, most)| Facts::range(ty, least, most));
        if is_strict || !self.folds_loads {
            // Nothing but one register can see the memory, so it is read once, and whole.
            let parameter = BlockParameter { value, facts, is_float: false };
            let output = self.pass(parameter, loaded);
            self.stages.push(StageEnd::Next { is_strict });
            return self.receive(parameter, [output].into_iter());
        }
        self.slices.add_loads(&self.region, first);
        if self.cfg.dag.iter().any(|(_, node)| node.op == Op::Extract) {
            self.slices.add_lanes(&mut self.region, loaded);
        }
        self.region.known.push((loaded, facts));
        self.copies.insert(value, loaded);
    }

    /// `next` is the block that follows in the code.
    fn exit(&mut self, exit: &Exit, next: Option<CfgBlockId>) {
        for edge in exit.edges() {
            let parameters = self.cfg.blocks[edge.to].parameters.iter().zip(&edge.arguments);
            let pass = |(&parameter, &argument)| {
                let argument = self.copy(argument);
                self.pass(parameter, argument)
            };
            let outputs = parameters.map(pass).collect();
            self.passed[edge.to].push(outputs);
        }
        match exit {
            Exit::Jump(edge) => self.jump(edge, next),
            Exit::Branch(condition, edges) => {
                let (taken, condition) =
                    (usize::from(Some(edges[0].to) == next), self.copy(*condition));
                let condition = if taken == 0 { condition } else { self.region.dag.not(condition) };
                self.branch(condition, edges[taken].to, true);
                if Some(edges[1 - taken].to) != next {
                    self.jump(&edges[1 - taken], next);
                }
            }
            Exit::Return(values) => {
                for (&value, slot) in values.iter().zip(&self.leaf.layout.results) {
                    let (copy, origin) = (self.copy(value), self.origin(value));
                    self.region.result(self.leaf.machine, slot, copy, origin, self.stages.len());
                }
                self.stages.push(StageEnd::Return);
            }
            Exit::Unreachable => self.stages.push(StageEnd::Return),
        }
    }

    fn jump(&mut self, edge: &CfgEdge, next: Option<CfgBlockId>) {
        if Some(edge.to) == next {
            return self.stages.push(StageEnd::Next { is_strict: false });
        }
        let always = self.region.dag.constant(Type::BOOL, 1);
        self.branch(always, edge.to, false);
    }

    fn branch(&mut self, condition: Value, to: CfgBlockId, falls_through: bool) {
        let bank = self.leaf.machine.table().bank_holding(Holds::Branches).expect("it is admitted");
        self.output(condition, bank, Value::default());
        self.stages.push(StageEnd::Branch { to, falls_through });
    }

    /// Makes outputs of `argument`, one for each register of `parameter`, and gives the first.
    fn pass(&mut self, parameter: BlockParameter, argument: Value) -> usize {
        let ((bank, piece), first) = (self.place(parameter), self.region.outputs.len());
        for part in disassemble(&mut self.region.dag, argument, piece) {
            self.output(part, bank, self.origin(parameter.value));
        }
        first
    }

    /// Makes inputs of `parameter`, which are what each of the `outputs` has passed.
    fn receive(&mut self, parameter: BlockParameter, outputs: impl Iterator<Item = usize> + Clone) {
        let (ty, (bank, piece)) = (self.cfg.dag[parameter.value].ty, self.place(parameter));
        let (origin, mut parts) = (self.origin(parameter.value), Vec::new());
        for index in 0..ty.size().div_ceil(piece.size()) as usize {
            self.phis
                .extend(outputs.clone().map(|first| (first + index, self.region.inputs.len())));
            let value = *parts.push_mut(self.region.dag.input(piece));
            let placement = Placement::new(value, bank, self.stages.len());
            self.region.inputs.push(RegionInput { placement, origin, name: String::new() });
        }
        let value = assemble(&mut self.region.dag, &parts, ty);
        self.region.known.push((value, parameter.facts));
        self.copies.insert(parameter.value, value);
    }

    fn place(&self, parameter: BlockParameter) -> (BankId, Type) {
        let residence = Residence { is_float: parameter.is_float, ..Residence::default() };
        place(self.leaf.machine, self.cfg.dag[parameter.value].ty, None, residence)
    }

    fn output(&mut self, value: Value, bank: BankId, origin: Value) {
        let parts = vec![Placement::new(value, bank, self.stages.len())];
        self.region.outputs.push(RegionOutput { value, parts, origin });
    }

    /// A value of the function that has to do with `value`.
    fn origin(&self, value: Value) -> Value {
        let is_own = |value: &Value| value.index() < self.leaf.function.dag.len();
        [value, self.cfg.resolve(value)].into_iter().find(is_own).unwrap_or_default()
    }

    /// The region's value for one of the graph's, whose inputs are all in the region by now.
    fn copy(&mut self, root: Value) -> Value {
        let cfg = self.cfg;
        let mut pending = vec![cfg.resolve(root)];
        while let Some(&value) = pending.last() {
            let node = cfg.dag[value].map_operands(|operand| cfg.resolve(operand));
            if let Some(&operand) = node.operands().iter().find(|it| !self.copies.contains_key(it))
            {
                pending.push(operand);
                continue;
            }
            pending.pop();
            if !self.copies.contains_key(&value) {
                debug_assert!(node.op != Op::Input, "a definition dominates its uses");
                let node = node.map_operands(|operand| self.copies[&operand]);
                let copy = self.slices.add(&mut self.region, node);
                self.copies.insert(value, copy);
            }
        }
        self.copies[&cfg.resolve(root)]
    }
}
