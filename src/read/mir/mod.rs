//! Reads one function of MIR, generic or selected.
//!
//! A virtual register that is defined once and whole stands for a value, and a copy between two
//! such registers is no operation. Of the physical registers only flags are followed, and only
//! within a block. Whatever touches any other register is a boundary.

mod generic;
mod selected;
pub mod syntax;

use std::ops::Range;

use rustc_hash::FxHashMap;
use syntax::{Block, Instruction, LowLevelType, Operand, Register, RegisterFlags};

use super::build::{self, Builder, Floats, Members, Wide, WideType};
use super::llvm::Module;
use super::order::dominators_first;
use super::{Entry, Fault, fault};
use crate::ir::{Dialect, Function, InputFacts};

/// The registers that say which threads run.
const MASK_REGISTERS: &[&str] = &["$exec", "$exec_lo", "$exec_hi"];

/// The registers that say how floats are computed.
const MODE_REGISTERS: &[&str] = &["$mode", "$fpcr"];

const ALLOCATED: &str = "this MIR is from after register allocation, so nothing can be optimized; \
    dump it earlier, as with `llc -stop-after=finalize-isel`";

const NOT_SSA: &str = "this MIR is no longer in SSA form, so little can be optimized; \
    dump it earlier, as with `llc -stop-after=finalize-isel`";

pub(super) fn function<'a>(
    text: &'a str,
    entry: &Entry,
    body: Range<usize>,
    module: &Module,
    dialect: &'a dyn Dialect,
) -> Result<Function, Fault> {
    let blocks = syntax::parse(text, body.clone())?;
    if blocks.is_empty() {
        let message = format!("`{}` has no body; the file may be cut short", entry.name);
        return fault(entry.span.start, message);
    }
    let builder = Builder::new(dialect);
    let mut reader = Reader { text, builder, registers: FxHashMap::default(), flags: Vec::new() };
    reader.builder.refused_floats = module.unusual_floats(&entry.name);
    reader.declare_registers(&blocks)?;
    reader.read_keys(&text[entry.span.start..body.start]);
    reader.read_keys(&text[body.end..entry.span.end]);
    reader.body(&blocks)?;
    let Reader { builder: Builder { mut function, .. }, registers, .. } = reader;
    let mut all = blocks.iter().flat_map(|block| &block.instructions);
    if registers.is_empty() && all.any(|instruction| !instruction.defs.is_empty()) {
        function.note = Some(ALLOCATED.into());
    } else if registers.values().any(|register| register.definitions > 1) {
        function.note = Some(NOT_SSA.into());
    }
    Ok(function)
}

struct Reader<'a> {
    text: &'a str,
    builder: Builder<'a>,
    registers: FxHashMap<&'a str, VirtualRegister<'a>>,
    /// The flag registers whose values are known at this point of the block.
    flags: Vec<(&'a str, Wide)>,
}

#[derive(Default)]
struct VirtualRegister<'a> {
    class: Option<&'a str>,
    ty: Option<LowLevelType>,
    /// A definition of a part counts twice, because it does not make a value.
    definitions: usize,
    value: Option<Wide>,
}

/// A virtual register that a boundary, by block and position, reads.
type Mention<'a> = ((usize, usize), &'a str);

impl<'a> Reader<'a> {
    /// Collects what the body says of each virtual register, wherever it says it.
    fn declare_registers(&mut self, blocks: &[Block<'a>]) -> Result<(), Fault> {
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        let all = instructions.filter(|each| !is_debug(each)).flat_map(Instruction::registers);
        for register in all.clone() {
            if register.is_virtual() {
                let known = self.registers.entry(register.name).or_default();
                known.class = known.class.or(register.class);
                known.ty = known.ty.or(register.ty);
                if register.is_def() {
                    known.definitions += 1 + usize::from(register.subregister.is_some());
                }
            } else if register.is_def() && MODE_REGISTERS.contains(&register.name) {
                self.builder.refused_floats = Floats::All;
            }
        }
        let mut read = all.filter(|r| r.is_virtual() && !r.flags.contains(RegisterFlags::UNDEF));
        match read.find(|register| self.registers[register.name].definitions == 0) {
            Some(Register { span, name, .. }) => {
                fault(span.start, format!("`{name}` is not defined"))
            }
            None => Ok(()),
        }
    }

    /// Takes register classes and the float mode from the YAML around the body.
    fn read_keys(&mut self, yaml: &'a str) {
        let mut id = "";
        for (key, value) in
            yaml.split(['\n', ',', '{', '}']).filter_map(|item| item.split_once(':'))
        {
            match (key.trim_start_matches([' ', '\t', '-']), value.trim().trim_matches('\'')) {
                ("id", number) => id = number,
                ("class", class) if class != "_" => {
                    if let Some(register) = self.registers.get_mut(["%", id].concat().as_str()) {
                        register.class.get_or_insert(class);
                    }
                }
                (key, "false") if key.ends_with("-denormals") => {
                    let flushed =
                        if key.starts_with("fp32") { Floats::Single } else { Floats::All };
                    self.builder.refused_floats = self.builder.refused_floats.max(flushed);
                }
                _ => {}
            }
        }
    }

    fn body(&mut self, blocks: &[Block<'a>]) -> Result<(), Fault> {
        let successors = successors(blocks)?;
        let mut mentions = Vec::new();
        for index in dominators_first(successors.clone()).0 {
            self.builder.start_block(blocks[index].name.to_owned());
            for instruction in blocks[index].instructions.iter().filter(|each| !is_debug(each)) {
                match self.meaning(instruction) {
                    Some(results) => self.define(instruction, &results),
                    None => self.boundary(instruction, &mut mentions),
                }
            }
            for (flag, value) in std::mem::take(&mut self.flags) {
                if successors[index].iter().any(|&next| blocks[next].live_ins.contains(&flag)) {
                    let boundary = self.builder.boundary(format!("live-out {flag}"), false);
                    self.builder.add_use(boundary, value, Some(flag), false);
                }
            }
            self.builder.end_block();
        }
        for (boundary, name) in mentions {
            if let Some(&VirtualRegister { value: Some(value), class, .. }) =
                self.registers.get(name)
            {
                self.builder.add_use(boundary, value, class, false);
            }
        }
        Ok(())
    }

    /// The values of the registers that a pure instruction defines, in order.
    fn meaning(&mut self, instruction: &Instruction<'a>) -> Option<Members> {
        let defs = || instruction.registers().filter(|register| register.is_def());
        let is_pure = !instruction.is_bundled
            && !self.registers.is_empty()
            && instruction.memory_operands.is_empty()
            && defs().next().is_some()
            && defs().all(|def| self.may_define(def));
        if !is_pure {
            return None;
        }
        let results = match instruction.opcode.strip_prefix("G_") {
            Some(opcode) => self.generic(opcode, instruction)?,
            None => self.selected(instruction)?,
        };
        let mut undefined = defs().skip(results.len());
        undefined.all(|def| !def.is_virtual() && is_dead(def)).then_some(results)
    }

    /// Whether a write of this register can be left to whoever selects code for its value.
    fn may_define(&self, def: &Register) -> bool {
        let dialect = self.builder.dialect;
        match self.registers.get(def.name) {
            Some(register) => register.definitions == 1 && !def.is_implicit(),
            None if is_barrier_register(def.name) => false,
            None => {
                is_dead(def)
                    || dialect.is_flag_register(def.name)
                    || dialect.zero_register(def.name).is_some()
            }
        }
    }

    fn define(&mut self, instruction: &Instruction<'a>, results: &[Wide]) {
        for (index, def) in instruction.registers().filter(|each| each.is_def()).enumerate() {
            self.flags.retain(|(flag, _)| *flag != def.name);
            let Some(&value) = results.get(index) else { continue };
            if let Some(register) = self.registers.get_mut(def.name) {
                register.value = Some(value);
                self.builder.name(&[value], def.name, register.class);
            } else if self.builder.dialect.is_flag_register(def.name) && !is_dead(def) {
                self.flags.push((def.name, value));
            }
        }
    }

    fn boundary(&mut self, instruction: &Instruction<'a>, mentions: &mut Vec<Mention<'a>>) {
        let (defs, reads): (Vec<_>, Vec<_>) = instruction.registers().partition(|r| r.is_def());
        let intrinsic = instruction.operands.iter().find_map(|operand| match *operand {
            Operand::Intrinsic(name) => Some(name),
            _ => None,
        });
        let is_barrier = defs.iter().any(|def| is_barrier_register(def.name))
            || intrinsic.is_some_and(build::is_barrier);
        // A copy to or from a physical register says where its value is.
        let (source, destination) = match (instruction.opcode, &defs[..], &reads[..]) {
            ("COPY", [def], [read, ..]) if def.is_virtual() != read.is_virtual() => {
                let sent = self.read(read).filter(|_| read.is_virtual());
                (Some(read.name).filter(|_| def.is_virtual()), sent.map(|value| (def.name, value)))
            }
            _ => (None, None),
        };
        let boundary = self.builder.boundary(self.text_of(instruction), is_barrier);
        if let Some((register, value)) = destination {
            self.builder.add_use(boundary, value, Some(register), false);
        }
        for read in &reads[usize::from(destination.is_some())..] {
            if read.is_virtual() {
                mentions.push((boundary, read.name));
            } else if let Some(value) = self.flag(read.name) {
                self.builder.add_use(boundary, value, Some(read.name), false);
            }
        }
        for def in defs {
            self.flags.retain(|(flag, _)| *flag != def.name);
            let Some(ty) = self.type_of(def) else { continue };
            let producer = Some(intrinsic.unwrap_or(instruction.opcode).to_owned());
            let range = generic::loaded_range(instruction, ty);
            if let Some(register @ VirtualRegister { definitions: 1, .. }) =
                self.registers.get_mut(def.name)
            {
                let value = self.builder.input(ty, &InputFacts { range, uniform: false, producer });
                register.value = Some(value);
                self.builder.name(&[value], def.name, source.or(register.class));
            }
        }
    }

    /// The instruction as written, without its annotations.
    fn text_of(&self, instruction: &Instruction) -> String {
        let text = self.text[instruction.span.clone()].to_owned();
        let without = |text: String, annotation: &&str| {
            text.replace(&format!(", {annotation}"), "").replace(&format!(" {annotation}"), "")
        };
        instruction.annotations.iter().fold(text, without)
    }

    /// The value of a register operand, if it is known.
    fn read(&mut self, register: &Register) -> Option<Wide> {
        if !register.is_virtual() {
            return match self.builder.dialect.zero_register(register.name) {
                Some(ty) => self.builder.repeat(ty.into(), 0),
                None => self.flag(register.name),
            };
        }
        let value = self.registers.get(register.name)?.value?;
        match register.subregister {
            Some(name) => self.subregister(value, name),
            None => Some(value),
        }
    }

    fn flag(&self, name: &str) -> Option<Wide> {
        self.flags.iter().find(|(flag, _)| *flag == name).map(|&(_, value)| value)
    }

    /// The type of a virtual register: its own if it is generic, and otherwise its class's.
    fn type_of(&self, register: &Register) -> Option<WideType> {
        let (register, dialect) = (self.registers.get(register.name)?, self.builder.dialect);
        match register.ty {
            Some(LowLevelType::Bits { bits, lanes }) => WideType::new(bits, lanes),
            Some(LowLevelType::Pointers { address_space, lanes }) => {
                WideType::new(dialect.pointer_bits(address_space), lanes)
            }
            Some(LowLevelType::Other) => None,
            None => dialect.register_class_type(register.class?).map(Into::into),
        }
    }
}

fn is_barrier_register(name: &str) -> bool {
    MASK_REGISTERS.contains(&name) || MODE_REGISTERS.contains(&name)
}

fn is_dead(def: &Register) -> bool {
    def.flags.contains(RegisterFlags::DEAD)
}

/// Whether the instruction is for debuggers alone, and so must not keep a value alive.
fn is_debug(instruction: &Instruction) -> bool {
    instruction.opcode.starts_with("DBG_")
}

/// The successors of each block, by index. Where none are listed, they are the blocks that it
/// branches to, and the next one unless it ends in a jump or a return.
fn successors(blocks: &[Block]) -> Result<Vec<Vec<usize>>, Fault> {
    let mut indexes = FxHashMap::default();
    for (index, block) in blocks.iter().enumerate() {
        if indexes.insert(block.number, index).is_some() {
            return fault(block.offset, format!("`bb.{}` is defined twice", block.number));
        }
    }
    let of_block = |(index, block): (usize, &Block)| {
        let branches = block.instructions.iter().filter(|each| !each.opcode.ends_with("PHI"));
        let targets = branches.flat_map(|each| &each.operands).filter_map(|each| match *each {
            Operand::Block(number) => Some(number),
            _ => None,
        });
        let (numbers, falls_through) = match &block.successors[..] {
            [] => (targets.collect(), index + 1 < blocks.len() && !ends_flow(block)),
            listed => (listed.to_vec(), false),
        };
        let index_of = |number| match indexes.get(&number) {
            Some(&index) => Ok(index),
            None => {
                fault(block.offset, format!("there is no `bb.{number}`; is the file cut short?"))
            }
        };
        numbers.into_iter().map(index_of).chain(falls_through.then_some(Ok(index + 1))).collect()
    };
    blocks.iter().enumerate().map(of_block).collect()
}

/// Whether a block ends in a return, or in a branch that reads nothing and so is always taken.
fn ends_flow(block: &Block) -> bool {
    block.instructions.last().is_some_and(|last| {
        matches!(&last.operands[..], [Operand::Block(_)])
            || ["RET", "ENDPGM"].iter().any(|part| last.opcode.contains(part))
    })
}
