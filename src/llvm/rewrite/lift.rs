//! What a cone computes, as a region.

use rustc_hash::FxHashMap;

use super::body::{Body, Kind, Node, Read, Slot};
use super::cone::Cone;
use super::interface::Argument;
use crate::ir::{Dag, Facts, Flags, Op, Type, Value};
use crate::machine::asm::{self, half, low_bits};
use crate::machine::table::{BankId, Holds};
use crate::machine::target::Machine;
use crate::optimize::region::{self, Placement, Region, RegionInput, RegionOutput};

/// How many cheap definitions deep a cone looks beyond its members.
const LOOK_THROUGH_DEPTH: usize = 2;

/// A region, with the register behind each of its inputs and outputs.
pub struct Lifted<'a> {
    pub region: Region,
    pub inputs: Vec<Read<'a>>,
    pub outputs: Vec<usize>,
    /// The node at which each stage ends.
    pub roots: Vec<usize>,
    /// The definitions outside the cone that the region may fold instead of reading them.
    pub folded: Vec<usize>,
}

/// What is known of each name on every execution.
pub fn facts(machine: &Machine, body: &Body, arguments: &[Argument]) -> Vec<Option<Facts>> {
    let (table, mut run) = (machine.table(), Run::new(machine, body));
    let (mut known, mut is_on_entry) = (Vec::new(), true);
    for node in &body.nodes {
        // Nothing has overwritten an argument for as long as only virtual registers are copied to.
        is_on_entry &= node.source.is_debug()
            || node.stretch == 0
                && node.source.opcode == "COPY"
                && node.source.defs.iter().all(|def| def.is_virtual());
        let Some(&name) = node.writes.first() else { continue };
        let passed = || {
            let register = node.source.operands.first()?.register().filter(|_| is_on_entry)?;
            arguments.iter().find_map(|it| Some((it.type_in(machine, register.name)?, it.facts)))
        };
        let produced = || {
            let mut producers = table.producers.iter();
            let most = producers.find(|it| node.source.opcode.starts_with(&it.name))?.at_most?;
            Type::new(body.names[name].size, 1).map(|ty| (ty, Facts::range(ty, 0, most)))
        };
        if node.is_opaque() && node.writes.len() == 1 && !body.names[name].is_variable {
            if let Some((ty, facts)) = passed().or_else(produced) {
                let value = run.dag.input(ty);
                run.values.insert((name, 0), value);
                known.push((value, facts));
            }
        } else if body.names[name].bank.is_none_or(|bank| !table.bank(bank).is_for_floats) {
            run.execute(node);
        }
    }
    let all = region::facts_of(&run.dag, known, |_| false);
    let of_name = |name: usize| {
        let value = *run.values.get(&(name, 0))?;
        let (facts, ty) = (all[value.index()], run.dag[value].ty);
        (facts != Facts::unknown(ty) && Some(ty) == Type::new(body.names[name].size, 1))
            .then_some(facts)
    };
    (0..body.names.len()).map(of_name).collect()
}

/// The definition `shared` must be folded, and cannot be read.
pub fn lift<'a>(
    machine: &Machine,
    body: &Body<'a>,
    facts: &[Option<Facts>],
    cone: &Cone,
    shared: Option<usize>,
) -> Option<Lifted<'a>> {
    let (table, roots) = (machine.table(), cone.roots(body));
    let stretch = body.nodes[*roots.first()?].stretch;
    let folded = foldable(machine, body, cone, stretch);
    shared.is_none_or(|shared| folded.contains(&shared)).then_some(())?;
    let mut run = Run::new(machine, body);
    for &index in folded.iter().chain(&cone.members) {
        run.execute(&body.nodes[index])?;
    }
    let mask_bank = table.banks.iter().position(|bank| bank.holds == Holds::Masks);
    let bank_of = |name: usize, ty: Type| match ty {
        Type::BOOL => mask_bank.map(|index| BankId(index as u8)),
        _ => body.names[name].bank,
    };
    let results = folded.iter().filter(|&&index| Some(index) != shared);
    let results = results.map(|&index| body.nodes[index].writes[0]);
    let results = results
        .filter_map(|name| Some((Read { name, subregister: None }, *run.values.get(&(name, 0))?)));
    let (mut region, mut inputs, mut outputs) = (Region::default(), Vec::new(), Vec::new());
    for (position, (read, value)) in run.leaves.iter().copied().chain(results).enumerate() {
        let (ty, is_leaf) = (run.dag[value].ty, position < run.leaves.len());
        let definition = body.definition(read.name);
        // A member's register is gone once the cone is replaced.
        if definition.is_some_and(|(index, _)| cone.contains(index)) {
            return None;
        }
        let near = definition.filter(|(_, node)| node.stretch == stretch);
        let stage = near.map_or(0, |(index, _)| roots.partition_point(|&root| root < index));
        let placement = Placement { value, bank: bank_of(read.name, ty)?, register: None, stage };
        region.uniform.extend((is_leaf && table.bank(placement.bank).is_uniform).then_some(value));
        let is_whole = is_leaf && read.subregister.is_none() && ty != Type::BOOL && !ty.is_vector();
        region.known.extend(facts[read.name].filter(|_| is_whole).map(|facts| (value, facts)));
        region.inputs.push(RegionInput { placement, origin: value, name: String::new() });
        inputs.push(read);
    }
    for (stage, &root) in roots.iter().enumerate() {
        for &name in body.nodes[root].writes.iter().filter(|&&it| cone.is_read_outside(body, it)) {
            let value = *run.values.get(&(name, 0))?;
            let bank = bank_of(name, run.dag[value].ty)?;
            let parts = vec![Placement { value, bank, register: None, stage }];
            region.outputs.push(RegionOutput { value, parts, origin: value });
            outputs.push(name);
        }
    }
    Some(Lifted { region: Region { dag: run.dag, ..region }, inputs, outputs, roots, folded })
}

/// The constants and the instructions of one source that the cone reads, sources first.
fn foldable(machine: &Machine, body: &Body, cone: &Cone, stretch: usize) -> Vec<usize> {
    let is_cheap = |node: &Node| {
        // A scalar register may have moved on since this thread left a loop.
        let holds_still = |read: &Read| {
            let bank = body.names[read.name].bank.map(|bank| machine.table().bank(bank));
            bank.is_some_and(|bank| node.stretch == stretch || !bank.is_uniform)
                && body.definition(read.name).is_none_or(|(index, _)| !cone.contains(index))
        };
        let mut sources = node.reads.iter().filter(|it| body.names[it.name].definition.is_some());
        !node.is_opaque()
            && sources.next().is_none_or(|first| sources.all(|other| other == first))
            && node.reads.iter().all(holds_still)
            && !body.is_flags(node.writes[0])
            && !body.is_mask(machine, node.writes[0])
    };
    let mut folded: Vec<usize> = Vec::new();
    for &member in &cone.members {
        for read in &body.nodes[member].reads {
            let first = body.definition(read.name).filter(|(index, _)| !cone.contains(*index));
            let chain = std::iter::successors(first, |(_, node)| {
                node.reads.iter().find_map(|read| body.definition(read.name))
            });
            let chain = chain.take(LOOK_THROUGH_DEPTH).take_while(|(_, node)| is_cheap(node));
            for (index, _) in chain.collect::<Vec<_>>().into_iter().rev() {
                folded.extend((!folded.contains(&index)).then_some(index));
            }
        }
    }
    folded
}

/// A symbolic run of some nodes. Whatever else they read is a leaf.
struct Run<'a, 'b> {
    machine: &'b Machine,
    body: &'b Body<'a>,
    dag: Dag,
    /// By name and, among flags, by condition.
    values: FxHashMap<(usize, u16), Value>,
    leaves: Vec<(Read<'a>, Value)>,
    /// By what is read, and whether as a lane mask.
    known_leaves: FxHashMap<(Read<'a>, bool), Value>,
}

impl<'a, 'b> Run<'a, 'b> {
    fn new(machine: &'b Machine, body: &'b Body<'a>) -> Self {
        let (dag, values, leaves, known_leaves) = Default::default();
        Run { machine, body, dag, values, leaves, known_leaves }
    }

    fn execute(&mut self, node: &Node<'a>) -> Option<()> {
        let table = self.machine.table();
        let mut dag = std::mem::take(&mut self.dag);
        let results = self.results(&mut dag, node);
        self.dag = dag;
        let Kind::Run(instruction) = &node.kind else {
            self.values.insert((*node.writes.first()?, 0), results?[0]?);
            return Some(());
        };
        let mut names = node.writes.iter().copied();
        for (result, value) in table.entries[instruction.entry].results.iter().zip(results?) {
            let (name, condition) = match table.bank(result.place.bank).holds {
                Holds::Flags => (node.flags_after, result.place.pinned.unwrap_or(0)),
                _ => (names.next()?, 0),
            };
            if let Some(value) = value {
                self.values.insert((name, condition), value);
            }
        }
        Some(())
    }

    fn results(&mut self, dag: &mut Dag, node: &Node<'a>) -> Option<Vec<Option<Value>>> {
        let table = self.machine.table();
        let mut source = |dag: &mut Dag, index: usize| {
            let size = self.body.size(self.machine, node.reads[index])?;
            self.read(dag, node.reads[index], Type::int(size), false)
        };
        let value = match &node.kind {
            Kind::Opaque => return None,
            Kind::Constant(bits) => {
                dag.constant(Type::int(self.body.names[node.writes[0]].size), *bits)
            }
            Kind::Copy | Kind::Broadcast => source(dag, 0)?,
            Kind::Widen => {
                let low = source(dag, 0)?;
                dag.resize(low, 64, Op::ZExt)
            }
            Kind::Pair => {
                let halves = [source(dag, 0)?, source(dag, 1)?];
                dag.op(Op::Concat, &halves)
            }
            Kind::Run(instruction) => {
                let read = &mut |dag: &mut Dag, slot: &Slot, ty: Type| {
                    let (read, holds) = (*node.reads.get(slot.read)?, table.bank(slot.bank).holds);
                    if holds == Holds::Flags {
                        return self.values.get(&(read.name, slot.condition)).copied();
                    }
                    self.read(dag, read, ty, holds == Holds::Masks)
                };
                return asm::meanings(table, dag, instruction, read);
            }
        };
        Some(vec![Some(value)])
    }

    /// The low bits of a register. As a lane mask and as data, it is two unrelated values.
    fn read(&mut self, dag: &mut Dag, read: Read<'a>, ty: Type, as_mask: bool) -> Option<Value> {
        let family = self.machine.family();
        let size = self.body.size(self.machine, read).filter(|it| [32, 64, 128].contains(it))?;
        (ty.size() <= size).then_some(())?;
        if family.backend().zero_registers.contains(&self.body.names[read.name].text) {
            return Some(dag.constant(ty, 0));
        }
        let part = read.subregister.and_then(|name| family.subregister(name));
        let whole = match (self.values.get(&(read.name, 0)).map(|&it| (it, dag[it].ty)), part) {
            (Some((value, Type::BOOL)), None) if as_mask => value,
            (Some((value, held)), None) if held.size() == size && !as_mask => value,
            (Some((value, held)), Some((offset, _))) if held.size() == 2 * size && !as_mask => {
                half(dag, value, if offset == 0 { Op::Lo } else { Op::Hi })
            }
            _ => *self.known_leaves.entry((read, as_mask)).or_insert_with(|| {
                let value =
                    dag.input(if as_mask || ty.size() == size { ty } else { Type::int(size) });
                dag.flag(value, Flags::NOUNDEF);
                self.leaves.push((read, value));
                value
            }),
        };
        Some(low_bits(dag, whole, ty))
    }
}
