//! Parameters and results, in the registers and stack slots of the calling convention.

use crate::ir::{Dag, Extension, Function, Op, Signature, Type, Value, mask};
use crate::machine::asm::{Lifter, Register};
use crate::machine::table::{BankId, Table};
use crate::machine::target::{ArgumentLocation, Layout};
use crate::optimize::region::{assemble, disassemble};

/// What a function is called with.
#[derive(Default)]
pub struct EntryArguments {
    /// One for each of the signature's parameters.
    pub values: Vec<Value>,
    pub pieces: Vec<ArgumentPiece>,
    /// The address of each `dereferenceable` parameter, and its size.
    pub readable: Vec<(Value, u64)>,
}

/// All that one register or slot holds on entry, with any garbage.
#[derive(Clone, Copy)]
pub struct ArgumentPiece {
    /// The parameter, in the function's own DAG.
    pub origin: Value,
    pub place: ArgumentPlace,
    pub content: Value,
}

#[derive(Clone, Copy)]
pub enum ArgumentPlace {
    Register(Register),
    /// An offset from the stack pointer.
    Stack(u32),
}

impl EntryArguments {
    pub fn new(
        table: &Table,
        dag: &mut Dag,
        function: &Function,
        signature: &Signature,
        layout: &Layout,
    ) -> EntryArguments {
        let mut arguments = EntryArguments::default();
        for (passed, slot) in signature.parameters.iter().zip(&layout.parameters) {
            let (ty, bank) = (function.dag[passed.value].ty, bank_of(table, slot));
            let held = table.bank(bank).container(slot.piece).expect("a register holds a piece");
            let bytes = Type::int(slot.piece.bits().next_power_of_two().max(8));
            let stored = if held.is_vector() { held } else { bytes };
            let registers = slot.registers.iter().map(|&number| {
                (ArgumentPlace::Register(Register::new(bank, number.into(), 1)), held)
            });
            let stack = slot.stack.iter().map(|&offset| (ArgumentPlace::Stack(offset), stored));
            let mut parts = Vec::new();
            for (place, ty) in registers.chain(stack) {
                let content = dag.input(ty);
                arguments.pieces.push(ArgumentPiece { origin: passed.value, place, content });
                parts.push(dag.resize(content, slot.piece.bits(), Op::ZExt));
            }
            if let Some((how, bits)) = slot.extension.filter(|(_, bits)| *bits > ty.bits()) {
                // The extension is in the last piece.
                let last = &mut arguments.pieces.last_mut().expect("it is passed").content;
                let below = dag[*last].ty.size() * (parts.len() as u32 - 1);
                *last = extended(dag, *last, how, ty.bits() - below, bits - below);
            }
            let value = assemble(dag, &parts, ty);
            arguments.values.push(value);
            if passed.dereferenceable > 0 && ty == Type::int(64) {
                arguments.readable.push((value, passed.dereferenceable));
            }
        }
        arguments
    }
}

/// Extends each of the source's results as the convention does.
pub fn extend_results(dag: &mut Dag, layout: &Layout, results: &mut [Value]) {
    for (value, slot) in results.iter_mut().zip(&layout.results) {
        if let Some((how, bits)) = slot.extension {
            *value = dag.resize(*value, bits, operator(how));
        }
    }
}

/// What the registers of `slot` hold, at the type of `expected`.
pub fn read_result(
    table: &Table,
    dag: &mut Dag,
    lifter: &mut Lifter,
    slot: &ArgumentLocation,
    expected: Value,
) -> Option<Value> {
    let count = slot.registers.len() as u32;
    let piece = slot.extension.map_or(slot.piece, |(_, bits)| Type::int(bits / count));
    let mut parts = disassemble(dag, expected, piece);
    for (part, &number) in parts.iter_mut().zip(&slot.registers) {
        let register = Register::new(bank_of(table, slot), number.into(), 1);
        *part = lifter.read(dag, register, dag[*part].ty)?;
    }
    Some(assemble(dag, &parts, dag[expected].ty))
}

fn bank_of(table: &Table, slot: &ArgumentLocation) -> BankId {
    table.bank_named(slot.bank).expect("conventions name real banks")
}

/// `content` with its low `from` bits extended to `to` bits.
fn extended(dag: &mut Dag, content: Value, how: Extension, from: u32, to: u32) -> Value {
    let ty = dag[content].ty;
    let own = dag.resize(content, from, Op::ZExt);
    let low = dag.resize(own, to.min(ty.bits()), operator(how));
    if to >= ty.bits() {
        return low;
    }
    let (low, above) = (dag.resize(low, ty.bits(), Op::ZExt), dag.constant(ty, !mask(to)));
    let garbage = dag.op(Op::And, &[content, above]);
    dag.op(Op::Or, &[low, garbage])
}

fn operator(how: Extension) -> Op {
    if how == Extension::Zero { Op::ZExt } else { Op::SExt }
}
