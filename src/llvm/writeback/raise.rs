//! From selected instructions back to what IR can say.
//!
//! An instruction becomes its meaning, from which llc selects it again, or a call of the intrinsic
//! that the table names for it. The bits of a register that hold no value become zeros.

use rustc_hash::FxHashMap;

use super::simplify;
use crate::ir::{Dag, Node, Op, Type, Value, poison};
use crate::machine::asm::{self, Lifter, MachineInst, Register};
use crate::machine::expr::Head;
use crate::machine::table::{Entry, Intrinsic, Operand, Output, Table};
use crate::optimize::finish::{Program, Scheduled};
use crate::optimize::region::{self, Fragment, Region};

/// On how many inputs an intrinsic must agree with an instruction to stand for it. This only picks
/// among the entries of one mnemonic; the result is proved later.
const SAMPLES: u64 = 8;

/// A fragment's new code.
pub struct Raised {
    /// Its first inputs are the fragment's, and each further one is the result of a call.
    pub dag: Dag,
    pub calls: FxHashMap<Value, IntrinsicCall>,
    pub outputs: Vec<Value>,
}

#[derive(Clone)]
pub struct IntrinsicCall {
    /// With its `llvm.` prefix and its type suffixes.
    pub name: String,
    pub arguments: Vec<Value>,
    /// The instruction that llc will make of it.
    pub instruction: MachineInst,
}

pub fn raise(
    table: &Table,
    fragment: &Fragment,
    region: &Region,
    (program, scheduled): (&Program, &Scheduled),
    has_calls: bool,
) -> Option<Raised> {
    let (mut dag, mut lifter) = (Dag::default(), Lifter::new(table));
    let physical = |register| program.vregs.with_physical_flags(table, register);
    let mut pieces = Vec::new();
    let values: Vec<_> =
        fragment.inputs.iter().map(|it| dag.input(fragment.dag[it.value].ty)).collect();
    for value in values {
        let piece = region.dag[region.inputs[pieces.len()].placement.value].ty;
        pieces.extend(region::disassemble(&mut dag, value, piece));
    }
    for &(index, _, register) in &program.inputs {
        lifter.write(&mut dag, physical(register), pieces[index]);
    }
    let mut calls = FxHashMap::default();
    for (index, line) in scheduled.insts.iter().enumerate() {
        let later = &scheduled.insts[index + 1..];
        (!has_intricate_flags(table, line, later)).then_some(())?;
        let call = has_calls.then(|| call_for(table, &mut dag, &mut lifter, line)).flatten();
        lifter.execute(&mut dag, line)?;
        if let Some((ty, call)) = call {
            let result = dag.input(ty);
            lifter.write(&mut dag, line.results[0], result);
            calls.insert(result, call);
        }
    }
    let mut outputs = Vec::new();
    for (index, output) in region.outputs.iter().enumerate() {
        let mut parts = Vec::new();
        for (part, placement) in output.parts.iter().enumerate() {
            let ty = region.dag[placement.value].ty;
            parts.push(match program.outputs.iter().find(|it| it.0 == (index, part)) {
                Some(&(.., register)) => lifter.read(&mut dag, physical(register), ty)?,
                // It was poison, which would spoil the parts beside it.
                None => dag.add(Node::leaf(Op::Undef, ty, 0)),
            });
        }
        outputs.push(assemble(&mut dag, &parts, region.dag[output.value].ty));
    }
    let lifted = Raised { dag, calls, outputs };
    let plain = lifted.simplified(fragment, &[]);
    Some(lifted.simplified(fragment, &plain.needing_freeze(fragment)))
}

/// Whether one of the `later` instructions reads a condition that `line` sets on the side, and that
/// the table describes by saturation or by a carry that came in. llc would compute that description.
fn has_intricate_flags(table: &Table, line: &MachineInst, later: &[MachineInst]) -> bool {
    let entry = &table.entries[line.instruction.entry];
    let is_intricate = |output: &Output| {
        let mut is_found = false;
        output.meanings.iter().take(1).for_each(|meaning| {
            meaning.for_each(&mut |it| {
                is_found |= matches!(it.head, Head::Op(Op::SAddSat | Op::SSubSat))
            });
        });
        let has_carry_in = entry.shape.parameters.iter().any(|it| it.ty == Type::BOOL);
        output.ty == Type::BOOL && (is_found || has_carry_in && entry.results[0].ty != Type::BOOL)
    };
    let is_read = |register: &Register| {
        for next in later {
            let mut is_read = false;
            table.walk(&next.instruction, |leaf| {
                is_read |= *leaf.operand == Operand::Register(*register)
            });
            if is_read || next.results.contains(register) {
                return is_read;
            }
        }
        false
    };
    entry.results.iter().zip(&line.results).any(|(output, at)| is_intricate(output) && is_read(at))
}

/// A vector is put together by its lanes, so that llc sees them.
fn assemble(dag: &mut Dag, parts: &[Value], ty: Type) -> Value {
    if !ty.is_vector() || dag[parts[0]].ty != ty.element() {
        return region::assemble(dag, parts, ty);
    }
    let empty = dag.add(Node::leaf(Op::Poison, ty, 0));
    (0..).zip(parts).fold(empty, |vector, (lane, &part)| {
        let index = dag.constant(Type::int(8), lane);
        dag.op(Op::Insert, &[vector, part, index])
    })
}

/// The call that stands for an instruction, and the type of its result.
fn call_for(
    table: &Table,
    dag: &mut Dag,
    lifter: &mut Lifter,
    line: &MachineInst,
) -> Option<(Type, IntrinsicCall)> {
    let entry = &table.entries[line.instruction.entry];
    let mut intrinsics = table.intrinsics_for(entry).peekable();
    intrinsics.peek()?;
    let read = &mut |dag: &mut Dag, register: &Register, ty| lifter.read(dag, *register, ty);
    let operands = asm::operand_values(table, dag, &line.instruction, read)?;
    let intrinsic = intrinsics.find(|it| agree(entry, it, dag, &operands).is_some())?;
    let arguments = arguments(entry, intrinsic, dag, &operands)?;
    let name = intrinsic.written_name();
    Some((
        intrinsic.meaning.fixed_type(),
        IntrinsicCall { name, arguments, instruction: line.clone() },
    ))
}

/// An intrinsic takes the sources in the order of the instruction's text, and zeros after those.
fn arguments(
    entry: &Entry,
    intrinsic: &Intrinsic,
    dag: &mut Dag,
    operands: &[Value],
) -> Option<Vec<Value>> {
    let mut sources = entry.sources();
    let argument = |&ty: &Type| match sources.next().unwrap_or(Err(0)) {
        Ok(index) if !ty.is_vector() && !dag[operands[index]].ty.is_vector() => {
            Some(dag.resize(operands[index], ty.bits(), Op::ZExt))
        }
        Ok(index) if dag[operands[index]].ty.size() == ty.size() => {
            Some(dag.bitcast(operands[index], ty))
        }
        Ok(_) => None,
        Err(number) => Some(dag.splat(ty, number as u128)),
    };
    intrinsic.parameters.iter().map(argument).collect()
}

/// Whether an intrinsic computes what an entry does, with the constants among its `operands`.
fn agree(entry: &Entry, intrinsic: &Intrinsic, dag: &Dag, operands: &[Value]) -> Option<()> {
    let mut trial = Dag::default();
    let operands = operands.iter().map(|&it| match dag.as_constant(it) {
        Some(bits) => trial.constant(dag[it].ty, bits),
        None => trial.input(dag[it].ty),
    });
    let operands: Vec<_> = operands.collect();
    let arguments = arguments(entry, intrinsic, &mut trial, &operands)?;
    let ours = entry.results[0].meanings.first()?.build(&mut trial, &operands);
    let theirs = intrinsic.meaning.build(&mut trial, &arguments);
    let mut rng = fastrand::Rng::with_seed(0);
    let is_equal = |_| {
        let bits = trial.evaluate(&Vec::from_iter(operands.iter().map(|_| rng.u128(..))));
        bits[ours.index()] == bits[theirs.index()]
    };
    (trial[ours].ty == trial[theirs].ty && (0..SAMPLES).all(is_equal)).then_some(())
}

impl Raised {
    /// The operands of an operation, or the arguments of a call.
    pub fn operands(&self, value: Value) -> &[Value] {
        self.calls.get(&value).map_or(self.dag[value].operands(), |call| &call.arguments)
    }

    /// For each value, on how many paths it reaches `root`, up to two.
    pub fn paths_to(&self, root: Value) -> Vec<u8> {
        let mut paths = vec![0u8; self.dag.len()];
        paths[root.index()] = 1;
        for (value, _) in self.dag.iter().rev() {
            for operand in self.operands(value) {
                paths[operand.index()] = (paths[operand.index()] + paths[value.index()]).min(2);
            }
        }
        paths
    }

    /// The calls that `root` needs, by how many calls deep they are.
    pub fn calls_by_depth(&self, root: Value) -> Vec<Value> {
        let (paths, mut depths) = (self.paths_to(root), Vec::<usize>::new());
        for (value, _) in self.dag.iter() {
            let below = self.operands(value).iter().map(|it| depths[it.index()]).max();
            depths.push(below.unwrap_or(0) + usize::from(self.calls.contains_key(&value)));
        }
        let mut calls =
            Vec::from_iter(self.calls.keys().copied().filter(|it| paths[it.index()] > 0));
        calls.sort_unstable_by_key(|it| (depths[it.index()], *it));
        calls
    }

    /// For each value, whether an output needs it.
    pub fn live(&self) -> Vec<bool> {
        let mut live = vec![false; self.dag.len()];
        self.outputs.iter().for_each(|output| live[output.index()] = true);
        for (value, _) in self.dag.iter().rev() {
            if live[value.index()] {
                self.operands(value).iter().for_each(|operand| live[operand.index()] = true);
            }
        }
        live
    }

    /// The inputs that may be poison or `undef`, unless each output that reads one was spoiled by
    /// its poison already, and reads it only once.
    fn needing_freeze(&self, fragment: &Fragment) -> Vec<Value> {
        let mut frozen = Vec::new();
        for (&new, &(old, _)) in self.outputs.iter().zip(&fragment.outputs) {
            let (paths, spoils) = (self.paths_to(new), poison::assumed(&fragment.dag, &[old]));
            let open = fragment.inputs.iter().filter(|it| !it.is_noundef).map(|it| it.value);
            frozen.extend(open.filter(|it| paths[it.index()] > u8::from(spoils[it.index()])));
        }
        frozen
    }

    fn simplified(&self, fragment: &Fragment, frozen: &[Value]) -> Raised {
        let mut new = Raised { dag: Dag::default(), calls: FxHashMap::default(), outputs: vec![] };
        let inputs = fragment.inputs.iter().map(|it| new.dag.input(self.dag[it.value].ty));
        let mut copies: Vec<Value> = inputs.collect();
        for input in frozen {
            copies[input.index()] = new.dag.op(Op::Freeze, &[*input]);
        }
        let divisions = fragment.dag.iter().filter(|(_, node)| poison::can_trap(node));
        let widest_division = divisions.map(|(_, node)| node.ty.bits()).max();
        for (value, node) in self.dag.iter().skip(copies.len()) {
            let mut operands: Vec<_> =
                self.operands(value).iter().map(|it| copies[it.index()]).collect();
            // Part of a divisor may be zero. That quotient is not used, but IR must not compute it.
            if matches!(node.op, Op::UDiv | Op::URem)
                && Some(node.ty.bits()) < widest_division
                && new.dag.as_constant(operands[1]).is_none()
            {
                let one = new.dag.splat(node.ty, 1);
                operands[1] = new.dag.op(Op::UMax, &[operands[1], one]);
            }
            copies.push(match (node.op, self.calls.get(&value)) {
                (_, Some(call)) => {
                    let result = new.dag.input(node.ty);
                    new.calls.insert(result, IntrinsicCall { arguments: operands, ..call.clone() });
                    result
                }
                (Op::Input, None) => new.dag.constant(node.ty, 0),
                (Op::Const | Op::Poison | Op::Undef, _) => new.dag.add(*node),
                (op, _) => simplify::add(&mut new.dag, op, node.ty, &operands),
            });
        }
        new.outputs = self.outputs.iter().map(|output| copies[output.index()]).collect();
        new
    }
}
