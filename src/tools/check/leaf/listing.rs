//! Reads all that can run from a function's label, following its branches.

use std::collections::{BTreeMap, BTreeSet};

use super::constants::ConstantPool;
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::table::{BankId, Operand};
use crate::machine::target::{AddressPart, Arrival, Layout, Machine, Special};
use crate::optimize::validate::{LeafCode, LeafLine, SymbolRegister};
use crate::tools::check::assembly_file::AssemblyFile;
use crate::tools::check::labels::{Statements, is_inert};
use crate::tools::check::lift::is_partial;
use crate::tools::check::reason::{Unsupported, Violation};
use crate::tools::check::statements::AsmStatement;

/// Registers from this number up stand for symbols.
const FIRST_SPARE: usize = 1_000;

/// The most statements that are read of one function.
const MAX_STATEMENTS: usize = 20_000;

/// How the table writes a label.
const ANY_LABEL: &str = "0f";

/// A function's code, and the text that it was read from.
pub struct LeafListing<'a> {
    pub code: LeafCode,
    statements: &'a Statements,
    /// For each line, the index of its statement.
    origins: Vec<usize>,
    /// The places that an indirect call or jump may go to, the function's start first.
    landings: Vec<(usize, Arrival)>,
}

impl<'a> LeafListing<'a> {
    /// `layout` must have a stack pointer.
    pub fn read(
        machine: &'a Machine,
        layout: &Layout,
        file: &'a AssemblyFile,
    ) -> Result<Self, Unsupported<'a>> {
        let (statements, start) = file.find(machine, layout)?;
        let bank = layout.stack_pointer.and_then(|it| machine.table().bank_named(it.0));
        let allows_literals =
            layout.restrictions.iter().all(|it| !it.has_no_literals || !it.successors.is_empty());
        let mut reader = ListingReader {
            machine,
            statements,
            address_bank: bank.expect("conventions name real banks"),
            pool: ConstantPool::new(statements, &machine.table().known, allows_literals),
            symbols: Vec::new(),
            pending: vec![start],
            targets: BTreeSet::new(),
            landings: vec![(start, Arrival::Call)],
        };
        let mut read = BTreeMap::new();
        while let Some(index) = reader.pending.pop() {
            if read.len() > MAX_STATEMENTS {
                return Err(Unsupported::TooLong);
            } else if let std::collections::btree_map::Entry::Vacant(entry) = read.entry(index) {
                entry.insert(reader.statement(index)?);
            }
        }
        let (mut lines, mut origins) = (Vec::new(), Vec::new());
        for (index, own) in read.split_off(&start).into_iter().chain(read) {
            lines.extend(reader.targets.contains(&index).then_some(LeafLine::Label(index as u32)));
            lines.extend(own);
            origins.resize(lines.len(), index);
        }
        let objects = reader.pool.objects.into_iter().map(|object| object.1).collect();
        let code = LeafCode { lines, objects, symbols: reader.symbols };
        Ok(LeafListing { code, statements, origins, landings: reader.landings })
    }

    /// The statement of a line, unless that only marks the function's end.
    pub fn statement(&self, line: usize) -> Option<&'a AsmStatement> {
        let index = self.origins.get(line).filter(|&&it| !self.statements.ends_function(it))?;
        Some(&self.statements.all[*index])
    }

    /// Each of the table's instructions, with the index of its statement.
    fn insts(&self) -> impl Iterator<Item = (usize, &MachineInst)> {
        self.origins.iter().zip(&self.code.lines).filter_map(|(&index, line)| match line {
            LeafLine::Inst(inst) => Some((index, inst)),
            _ => None,
        })
    }

    /// Whether it only computes, without the stack pointer, until it reaches the layout's return.
    pub fn is_register_only(&self, machine: &Machine, layout: &Layout) -> bool {
        let table = machine.table();
        let is_stack_pointer = |it: &Register| {
            Some((&*table.bank(it.bank).name, it.first() as u16)) == layout.stack_pointer
        };
        let only_computes = |(_, inst): (usize, &MachineInst)| {
            let mut has_stack = inst.results.iter().any(is_stack_pointer);
            table.walk(&inst.instruction, |leaf| {
                has_stack |= matches!(leaf.operand, Operand::Register(it) if is_stack_pointer(it));
            });
            !has_stack && !table.entries[inst.instruction.entry].is_pinned
        };
        let last = self.statement(self.insts().count());
        self.code.symbols.is_empty()
            && self.code.lines.len() == self.insts().count() + 1
            && last.map(|it| &*it.text) == layout.epilogue
            && self.insts().all(only_computes)
    }

    /// The first instruction that keeps bits which lifting takes for garbage.
    pub fn partial_write(&self, machine: &Machine) -> Option<&'a AsmStatement> {
        let (index, _) = self.insts().find(|it| is_partial(machine, it.1))?;
        Some(&self.statements.all[index])
    }

    /// Fails if an instruction uses what the function's attributes forbid.
    pub fn admit(&self, machine: &Machine, layout: &Layout) -> Result<(), Unsupported<'a>> {
        let (all, insts) = (&self.statements.all, self.insts().collect::<Vec<_>>());
        let are_adjacent = |a: &(usize, _), b: &(usize, _)| {
            a.0 <= b.0 && (a.0 + 1..b.0).all(|index| all[index].directive().is_some())
        };
        for run in insts.chunk_by(are_adjacent) {
            let lines: Vec<MachineInst> = run.iter().map(|it| it.1.clone()).collect();
            if let Some((at, forbidden)) = asm::first_forbidden(machine.table(), layout, &lines) {
                let (statement, what) = (&all[run[at].0], forbidden.to_string());
                return Err(Unsupported::Restricted { statement, what });
            }
        }
        Ok(())
    }

    /// A place that is reached indirectly and lacks its landing pad. Unless the function
    /// `is_exported`, all its calls may be direct.
    pub fn missing_pad(&self, machine: &Machine, is_exported: bool) -> Option<Violation<'a>> {
        let (family, known) = (machine.family(), &machine.table().known);
        self.landings.iter().skip(usize::from(!is_exported)).find_map(|&(place, arrival)| {
            let first = self.statements.all[place..].iter().find(|it| !is_inert(it, known))?;
            let is_pad =
                first.directive().is_some() || family.is_landing_pad(&first.text, arrival, known);
            (!is_pad).then_some(Violation::MissingPad(first))
        })
    }
}

struct ListingReader<'a> {
    machine: &'a Machine,
    statements: &'a Statements,
    address_bank: BankId,
    pool: ConstantPool<'a>,
    symbols: Vec<SymbolRegister>,
    /// Statements that can run. The next in the text is read first, so that an indirect jump comes
    /// soon after its table.
    pending: Vec<usize>,
    /// Those that a branch goes to. Each has its index for a label.
    targets: BTreeSet<usize>,
    landings: Vec<(usize, Arrival)>,
}

impl<'a> ListingReader<'a> {
    fn statement(&mut self, index: usize) -> Result<Vec<LeafLine>, Unsupported<'a>> {
        if self.statements.ends_function(index) {
            return Ok(vec![LeafLine::Trap]);
        }
        let (family, table) = (self.machine.family(), self.machine.table());
        let (statement, known) = (&self.statements.all[index], &table.known);
        let unknown = || Unsupported::UnknownInstruction(statement);
        let (bank, spare) = (self.address_bank, self.spare());
        let register = |number: u16| Register::new(bank, number.into(), 1);
        let lines = match family.special(&statement.text, spare, known) {
            Some(Special::Return) => return Ok(vec![LeafLine::Return]),
            Some(Special::Trap) => return Ok(vec![LeafLine::Trap]),
            Some(Special::AuthenticateAndReturn(link, key)) => {
                return Ok(vec![LeafLine::Authenticate(register(link), key), LeafLine::Return]);
            }
            Some(Special::IndirectJump(number)) => {
                let targets = self.jump_targets().ok_or(Unsupported::Leaves(statement))?;
                return Ok(vec![LeafLine::IndirectJump(register(number), targets)]);
            }
            Some(Special::Sign(link, key)) => vec![LeafLine::Sign(register(link), key)],
            Some(Special::Authenticate(link, key)) => {
                vec![LeafLine::Authenticate(register(link), key)]
            }
            Some(Special::Symbolic { instruction, target, part }) => {
                let found = self.pool.locate(&target, index);
                self.add_symbol(found.ok_or(Unsupported::UnknownSymbol(statement))?, part);
                self.instructions(&instruction).ok_or_else(unknown)?
            }
            None if is_inert(statement, known) => Vec::new(),
            None if family.waited(&statement.text, known).is_some() => Vec::new(),
            None => match self.branch(statement) {
                Some((mut inst, label)) => {
                    let target = self.statements.resolve(label, index);
                    let label = self.go_to(target.ok_or(Unsupported::Leaves(statement))?);
                    inst.results[0] = Register::new(inst.results[0].bank, label, 1);
                    if inst.is_jump(table) {
                        return Ok(vec![LeafLine::Inst(inst)]);
                    }
                    vec![LeafLine::Inst(inst)]
                }
                None => self.instructions(&statement.text).ok_or_else(unknown)?,
            },
        };
        self.pending.push(index + 1);
        Ok(lines)
    }

    /// The branch that a statement is, and its label.
    fn branch(&self, statement: &'a AsmStatement) -> Option<(MachineInst, &'a str)> {
        let label = statement.text.rsplit([' ', ',']).next()?;
        let start = statement.text.strip_suffix(label)?.to_lowercase();
        let inst = asm::parse(self.machine, &format!("{start}{ANY_LABEL}")).into_iter().next()?;
        inst.label(self.machine.table()).map(|_| (inst, label))
    }

    fn instructions(&self, text: &str) -> Option<Vec<LeafLine>> {
        let parse = |text: &str| asm::parse_sequence(self.machine, text);
        let best = |readings: Vec<MachineInst>| {
            readings.into_iter().min_by_key(|it| is_partial(self.machine, it)).map(LeafLine::Inst)
        };
        parse(text).or_else(|| parse(&text.to_lowercase()))?.into_iter().map(best).collect()
    }

    /// The label and the symbol of each place that the latest jump table leads to.
    fn jump_targets(&mut self) -> Option<Vec<(u32, usize)>> {
        let mut targets = Vec::new();
        for place in std::mem::take(&mut self.pool.jump_targets) {
            targets.push((self.go_to(place), self.symbols.len()));
            let found = self.pool.locate_place(place)?;
            self.add_symbol(found, AddressPart::Whole);
            self.landings.push((place, Arrival::Jump));
        }
        (!targets.is_empty()).then_some(targets)
    }

    fn go_to(&mut self, place: usize) -> u32 {
        self.targets.insert(place);
        self.pending.push(place);
        place as u32
    }

    /// The number of the register for the next symbol.
    fn spare(&self) -> u16 {
        (FIRST_SPARE + self.symbols.len()).try_into().unwrap_or(u16::MAX)
    }

    fn add_symbol(&mut self, (object, addend): (usize, i64), part: AddressPart) {
        let number = (FIRST_SPARE + self.symbols.len()) as u32;
        let register = Register::new(self.address_bank, number, 1);
        self.symbols.push(SymbolRegister { register, object, addend, part });
    }
}
