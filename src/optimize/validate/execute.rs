//! The trace of the code: each block is run on symbolic registers, which are merged where paths
//! join.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::address::POINTER;
use super::code::{LeafCode, LeafLine, SymbolRegister};
use super::flow::{BlockExit, Paths, either};
use super::interface::{ArgumentPlace, EntryArguments, read_result};
use super::trace::{
    AccessContext, CodeEvent, EntryState, LeafRequirement, LineFault, MAX_BLOCKS, Trace, Transfer,
    Unvalidated,
};
use crate::ir::{Dag, MemoryOrder, Op, Type, Value};
use crate::machine::asm::{Lifter, MachineInst, Register, SAVED_BITS};
use crate::machine::table::{Holds, Operand, Table};
use crate::machine::target::{AddressPart, Layout, SigningKey};
use crate::read::dominators_first;

/// The stack pointer is a multiple of two to this power on entry, and wherever it is used.
pub const STACK_ALIGNMENT: u32 = 4;

/// The bits of an address that lie within its page.
const PAGE_OFFSET: u128 = 0xfff;

/// `expected` are the source's results.
pub fn trace(
    table: &Table,
    dag: &mut Dag,
    layout: &Layout,
    code: &LeafCode,
    arguments: &EntryArguments,
    expected: &[Value],
) -> Result<(Trace<CodeEvent>, EntryState), Unvalidated> {
    let (bank, number) = layout.stack_pointer.ok_or(Unvalidated::NoStack)?;
    let bank = table.bank_named(bank).expect("conventions name real banks");
    let graph = CodeGraph::new(table, &code.lines)?;
    let mut run = CodeRun {
        table,
        dag,
        stack_pointer: Register::new(bank, number.into(), 1),
        lifter: Lifter::new(table),
        saved: Vec::new(),
        symbols: Vec::new(),
        signed: FxHashMap::default(),
        events: Vec::new(),
    };
    let entry = run.enter(code, arguments);
    let (mut paths, mut lifters, mut blocks) = (Paths::default(), Vec::<Lifter>::new(), Vec::new());
    for (lines, successors) in &graph.blocks {
        paths.enter();
        run.merge(&paths, &lifters);
        let mut conditions = Vec::new();
        for index in lines.clone() {
            let line = code.lines.get(index).unwrap_or(&LeafLine::Trap);
            let undefined = Unvalidated::Line(index, LineFault::Undefined);
            conditions = run.line(index, line, entry.stack_pointer).ok_or(undefined)?;
        }
        let cases = conditions.into_iter().zip(successors.iter().copied());
        let cases = cases.take(successors.len().saturating_sub(1)).collect();
        let exit = BlockExit { cases, otherwise: successors.last().copied() };
        paths.leave(exit.clone());
        lifters.push(run.lifter.clone());
        blocks.push((std::mem::take(&mut run.events), exit));
    }
    paths.enter();
    run.merge(&paths, &lifters).ok_or(Unvalidated::CodeNeverReturns)?;
    let results = run.leave(layout, expected).expect("data registers can be read");
    blocks.push((run.events, BlockExit::default()));
    Ok((Trace { blocks, results }, entry))
}

/// The blocks that can run, each after its predecessors, with their lines and their successors.
/// The line past the end is a trap, and the block past the end is where returns go.
struct CodeGraph {
    blocks: Vec<(Range<usize>, Vec<usize>)>,
}

impl CodeGraph {
    fn new(table: &Table, lines: &[LeafLine]) -> Result<CodeGraph, Unvalidated> {
        let ends_block = |line: &LeafLine| match line {
            LeafLine::Inst(inst) => inst.label(table).is_some(),
            line => matches!(line, LeafLine::Return | LeafLine::Trap | LeafLine::IndirectJump(..)),
        };
        let is_start = |&index: &usize| {
            matches!(lines.get(index), None | Some(LeafLine::Label(_)))
                || index.checked_sub(1).is_none_or(|before| ends_block(&lines[before]))
        };
        let starts: Vec<usize> = (0..=lines.len()).filter(is_start).collect();
        if starts.len() > MAX_BLOCKS {
            return Err(Unvalidated::TooLarge);
        }
        let range =
            |block: usize| starts[block]..*starts.get(block + 1).unwrap_or(&(lines.len() + 1));
        let mut successors = Vec::new();
        for block in 0..starts.len() {
            let last = range(block).end - 1;
            let labelled = |label: u32| {
                let mut candidates = (block + 1..starts.len()).chain((0..=block).rev());
                let has_it = |&other: &usize| matches!(lines.get(starts[other]), Some(&LeafLine::Label(it)) if it == label);
                candidates.find(has_it).ok_or(Unvalidated::Line(last, LineFault::NoLabel))
            };
            successors.push(match lines.get(last) {
                None | Some(LeafLine::Return | LeafLine::Trap) => Vec::new(),
                Some(LeafLine::IndirectJump(_, targets)) => {
                    targets.iter().map(|it| labelled(it.0)).collect::<Result<_, _>>()?
                }
                Some(LeafLine::Inst(inst)) if let Some(label) = inst.label(table) => {
                    let next = (!inst.is_jump(table)).then_some(block + 1);
                    [labelled(label)?].into_iter().chain(next).collect()
                }
                _ => vec![block + 1],
            });
        }
        let (mut order, reached) = dominators_first(successors.clone());
        order.truncate(reached);
        let positions: FxHashMap<usize, usize> = order.iter().copied().zip(0..).collect();
        let place = |(position, &block): (usize, &usize)| {
            let mut next: Vec<usize> = successors[block].iter().map(|it| positions[it]).collect();
            if let Some(LeafLine::Return) = lines.get(range(block).end - 1) {
                next.push(reached);
            }
            let goes_forwards = next.iter().all(|&it| it > position);
            goes_forwards.then_some((range(block), next)).ok_or(Unvalidated::CodeLoop)
        };
        Ok(CodeGraph { blocks: order.iter().enumerate().map(place).collect::<Result<_, _>>()? })
    }
}

struct CodeRun<'a> {
    table: &'a Table,
    dag: &'a mut Dag,
    stack_pointer: Register,
    lifter: Lifter<'a>,
    /// Each of the caller's registers that is written, with its value on entry and the first line
    /// that writes it.
    saved: Vec<(Register, Value, usize)>,
    /// The value of each of the code's symbols.
    symbols: Vec<Value>,
    /// The return address as each key signs it.
    signed: FxHashMap<SigningKey, Value>,
    /// Those of the current block.
    events: Vec<CodeEvent>,
}

impl<'a> CodeRun<'a> {
    fn enter(&mut self, code: &LeafCode, arguments: &EntryArguments) -> EntryState {
        for piece in &arguments.pieces {
            if let ArgumentPlace::Register(register) = piece.place {
                self.lifter.write(self.dag, register, piece.content);
            }
        }
        let (slots, shift) = (self.dag.input(POINTER), self.number(STACK_ALIGNMENT.into()));
        let stack_pointer = self.dag.op(Op::Shl, &[slots, shift]);
        self.lifter.write(self.dag, self.stack_pointer, stack_pointer);
        for (index, line) in code.lines.iter().enumerate() {
            let written = match line {
                LeafLine::Inst(inst) => &inst.results[..],
                LeafLine::Sign(link, _) | LeafLine::Authenticate(link, _) => &[*link],
                _ => &[],
            };
            for &register in written {
                let bank = self.table.bank(register.bank);
                if matches!(bank.holds, Holds::Data { .. })
                    && !bank.scratch.iter().any(|&it| u32::from(it) == register.first())
                    && self.saved.iter().all(|it| it.0 != register)
                {
                    let value = self.lifter.read(self.dag, register, Type::int(SAVED_BITS));
                    self.saved.push((register, value.expect("it holds data"), index));
                }
            }
        }
        let objects = code.objects.iter().map(|bytes| (self.dag.input(POINTER), bytes.clone()));
        let objects: Vec<_> = objects.collect();
        for &SymbolRegister { register, object, addend, part } in &code.symbols {
            let [addend, mask] = [addend as u128, PAGE_OFFSET].map(|it| self.number(it));
            let whole = self.dag.op(Op::Add, &[objects[object].0, addend]);
            let offset = self.dag.op(Op::And, &[whole, mask]);
            let value = match part {
                AddressPart::Whole => whole,
                AddressPart::Page => self.dag.op(Op::Sub, &[whole, offset]),
                AddressPart::Offset => offset,
            };
            self.lifter.write(self.dag, register, value);
            self.symbols.push(value);
        }
        EntryState { stack_pointer, objects }
    }

    /// Takes the registers that arrive at the current block, if it has a predecessor.
    fn merge(&mut self, paths: &Paths, leaving: &[Lifter<'a>]) -> Option<()> {
        let join = |test, yes: Lifter<'a>, no| yes.join(self.dag, test, no);
        self.lifter = paths.merge(paths.current(), |from| leaving[from].clone(), join)?;
        Some(())
    }

    fn leave(&mut self, layout: &Layout, expected: &[Value]) -> Option<Vec<Value>> {
        for &(register, before, line) in &self.saved {
            let after = self.lifter.read(self.dag, register, Type::int(SAVED_BITS))?;
            self.events.push(CodeEvent::Require(LeafRequirement::Restored(line), [before, after]));
        }
        let results = layout.results.iter().zip(expected);
        results
            .map(|(slot, &it)| read_result(self.table, self.dag, &mut self.lifter, slot, it))
            .collect()
    }

    /// Runs a line, and returns the condition for each label that it may go to.
    fn line(&mut self, index: usize, line: &LeafLine, stack: Value) -> Option<Vec<Value>> {
        let [no, yes] = [0, 1].map(|truth| self.dag.constant(Type::BOOL, truth));
        let mut conditions = Vec::new();
        match *line {
            LeafLine::Inst(ref inst) => {
                self.instruction(index, inst)?;
                if inst.label(self.table).is_some() {
                    conditions.push(self.lifter.read(self.dag, inst.results[0], Type::BOOL)?);
                }
            }
            LeafLine::Label(_) | LeafLine::Return => {}
            LeafLine::Trap => self.require(LeafRequirement::Unreached(index), yes, no),
            LeafLine::Sign(link, key) | LeafLine::Authenticate(link, key) => {
                let plain = self.saved.iter().find(|it| it.0 == link)?.1;
                let signed = *self.signed.entry(key).or_insert_with(|| self.dag.input(POINTER));
                let signs = matches!(line, LeafLine::Sign(..));
                let (before, after) = if signs { (plain, signed) } else { (signed, plain) };
                for (register, wanted) in [(link, before), (self.stack_pointer, stack)] {
                    let actual = self.lifter.read(self.dag, register, POINTER)?;
                    self.require(LeafRequirement::Signed(index), wanted, actual);
                }
                self.lifter.write(self.dag, link, after);
            }
            LeafLine::IndirectJump(register, ref targets) => {
                let address = self.lifter.read(self.dag, register, POINTER)?;
                let goes_to =
                    |it: &(u32, usize)| self.dag.op(Op::Eq, &[address, self.symbols[it.1]]);
                conditions.extend(targets.iter().map(goes_to));
                let lands = conditions.iter().fold(no, |any, &it| either(self.dag, any, it));
                self.require(LeafRequirement::Lands(index), yes, lands);
            }
        }
        Some(conditions)
    }

    fn instruction(&mut self, line: usize, inst: &MachineInst) -> Option<()> {
        let (table, entry) = (self.table, &self.table.entries[inst.instruction.entry]);
        let before = self.lifter.read(self.dag, self.stack_pointer, POINTER)?;
        let mut accessed = Vec::new();
        let mut start = Value::default();
        if entry.address.is_some() {
            if (1..inst.results.len()).any(|at| inst.results[..at].contains(&inst.results[at])) {
                return None;
            }
            start = self.lifter.address(self.dag, inst)?;
            table.walk(&inst.instruction, |leaf| {
                if let Operand::Register(register) = *leaf.operand {
                    accessed.push((register, leaf.parameter.ty, false));
                }
            });
            let written = inst.results.iter().zip(&entry.results);
            accessed.extend(written.map(|(&register, result)| (register, result.ty, true)));
            accessed.retain(|it| table.bank(it.0.bank).is_memory());
        }
        for &(register, ty, _) in accessed.iter().filter(|it| !it.2) {
            let data = self.dag.input(ty);
            self.lifter.write(self.dag, register, data);
        }
        self.lifter.execute(self.dag, inst)?;
        let stack_pointer = [before, self.lifter.read(self.dag, self.stack_pointer, POINTER)?];
        let context = AccessContext { line, is_paired: accessed.len() > 1, stack_pointer };
        for (register, ty, is_store) in accessed {
            let data = self.lifter.read(self.dag, register, ty)?;
            let distance = self.number((register.first() * ty.size() / 8).into());
            let address = self.dag.op(Op::Add, &[start, distance]);
            let order = match table.bank(register.bank).holds {
                Holds::Memory { is_ordered: true, .. } => MemoryOrder::Ordered,
                _ => MemoryOrder::Plain,
            };
            let transfer = Transfer { is_store, address, data, order };
            self.events.push(CodeEvent::Access(transfer, context));
        }
        if stack_pointer[1] != before {
            self.events.push(CodeEvent::MoveStack(line, stack_pointer));
        }
        Some(())
    }

    fn require(&mut self, requirement: LeafRequirement, wanted: Value, actual: Value) {
        self.events.push(CodeEvent::Require(requirement, [wanted, actual]));
    }

    fn number(&mut self, bits: u128) -> Value {
        self.dag.constant(POINTER, bits)
    }
}
