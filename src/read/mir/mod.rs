//! Reads one function of MIR, generic or selected.
//!
//! A virtual register that is defined once and whole stands for a value, and a copy between two
//! such registers is no operation. Of the physical registers only flags are followed, and only
//! within a block. Whatever touches any other register is a boundary.

mod flags;
mod flow;
mod generic;
mod selected;
pub mod syntax;

use std::ops::Range;

use flags::{Flags, Origin};
use rustc_hash::{FxHashMap, FxHashSet};
use syntax::{Block, Instruction, LowLevelType, Operand, Register, RegisterFlags};

use super::build::{self, Builder, Floats, Members, Wide, WideType};
use super::lex::{is_space, with_plain_spaces};
use super::llvm::Globals;
use super::order::dominators_first;
use super::{Fault, FunctionLocation, fault};
use crate::ir::{Dialect, Function, InputFacts};

const ALLOCATED: &str = "this MIR is from after register allocation, so nothing can be optimized; \
    dump it earlier, as with `llc -stop-after=finalize-isel`";

const NOT_SSA: &str = "this MIR is no longer in SSA form, so little can be optimized; \
    dump it earlier, as with `llc -stop-after=finalize-isel`";

pub(super) fn function<'a>(
    text: &'a str,
    entry: &FunctionLocation,
    body: Range<usize>,
    globals: &Globals,
    dialect: &'a dyn Dialect,
) -> Result<Function, Fault> {
    let blocks = syntax::parse(text, body.clone())?;
    if blocks.is_empty() {
        let message = format!("`{}` has no body; the file may be cut short", entry.name);
        return fault(entry.span.start, message);
    }
    // Only a reading shows which flags reach a boundary, and then their setters need another.
    let mut kept_setters = FxHashSet::default();
    let reader = loop {
        let (builder, known) = (Builder::new(dialect), kept_setters.len());
        let registers = FxHashMap::default();
        let mut reader = Reader { text, builder, registers, flags: None, kept_setters };
        reader.builder.refused_floats = globals.unusual_floats(&entry.name);
        reader.declare_registers(&blocks)?;
        reader.read_keys(&text[entry.span.start..body.start]);
        reader.read_keys(&text[body.end..entry.span.end]);
        reader.body(&blocks)?;
        if reader.kept_setters.len() == known {
            break reader;
        }
        kept_setters = reader.kept_setters;
    };
    let Reader { builder: Builder { mut function, .. }, registers, .. } = reader;
    let mut all = blocks.iter().flat_map(|block| &block.instructions);
    if registers.is_empty() && all.any(|instruction| !instruction.defs.is_empty()) {
        function.notes.push(ALLOCATED.into());
    } else if registers.values().any(|register| register.definitions > 1) {
        function.notes.push(NOT_SSA.into());
    }
    Ok(function)
}

struct Reader<'a> {
    text: &'a str,
    builder: Builder<'a>,
    registers: FxHashMap<&'a str, VirtualRegister<'a>>,
    /// The flags at this point of the block, if the block has set them.
    flags: Option<Flags<'a>>,
    /// The offsets of the instructions that are boundaries for the flags that they set.
    kept_setters: FxHashSet<usize>,
}

#[derive(Default)]
struct VirtualRegister<'a> {
    class: Option<&'a str>,
    ty: Option<LowLevelType>,
    /// A definition of a part counts twice, because it does not make a value.
    definitions: usize,
    /// The opcode of an instruction that defines it.
    writer: &'a str,
    value: Option<Wide>,
}

/// A virtual register that a boundary, by block and position, reads.
type Mention<'a> = ((usize, usize), &'a str);

impl<'a> Reader<'a> {
    /// Collects what the body says of each virtual register, wherever it says it.
    fn declare_registers(&mut self, blocks: &[Block<'a>]) -> Result<(), Fault> {
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        for instruction in instructions.clone() {
            for def in instruction.defs.iter().filter(|def| def.is_virtual()) {
                self.registers.entry(def.name).or_default().writer = instruction.opcode;
            }
        }
        let all = instructions.filter(|each| !each.is_debug()).flat_map(Instruction::registers);
        for register in all.clone() {
            if register.is_virtual() {
                let known = self.registers.entry(register.name).or_default();
                known.class = known.class.or(register.class);
                known.ty = known.ty.or(register.ty);
                if register.is_def() {
                    known.definitions += 1 + usize::from(register.subregister.is_some());
                }
            } else if register.is_def() && register.is_mode() {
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
            yaml.split(['\n', '\r', ',', '{', '}']).filter_map(|item| item.split_once(':'))
        {
            match (
                key.trim_matches(|c| is_space(c) || c == '-'),
                value.trim_matches(is_space).trim_matches('\''),
            ) {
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
        let successors = flow::successors(blocks)?;
        let mut mentions = Vec::new();
        for index in dominators_first(successors.clone()).0 {
            self.builder.start_block(blocks[index].name.to_owned());
            let mut has_branched = false;
            for instruction in blocks[index].instructions.iter().filter(|each| !each.is_debug()) {
                match self.meaning(instruction) {
                    Some(results) => self.define(instruction, results),
                    None => self.boundary(instruction, has_branched, &mut mentions),
                }
                has_branched |= instruction.targets().next().is_some();
            }
            if let Some(Flags { register, origin: Origin::Computed { .. } }) = self.flags
                && successors[index].iter().any(|&next| blocks[next].live_ins.contains(&register))
            {
                let boundary =
                    self.new_boundary(format!("live-out {register}"), false, has_branched);
                self.hand_over_flags(boundary, register);
            }
            self.flags = None;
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
            && !self.kept_setters.contains(&instruction.span.start)
            && defs().next().is_some()
            && defs().all(|def| self.may_define(def));
        if !is_pure {
            return None;
        }
        let results = match instruction.opcode.strip_prefix("G_") {
            Some(opcode) => self.generic(opcode, instruction)?,
            None => self.selected(instruction)?,
        };
        let mut wanted = 0;
        let is_settled = |def: &Register| {
            wanted += self.value_count(def);
            wanted <= results.len() || !def.is_virtual() && def.is_dead()
        };
        defs().all(is_settled).then_some(results)
    }

    /// How many of an instruction's results go to one register.
    fn value_count(&self, def: &Register) -> usize {
        if def.is_virtual() { 1 } else { self.builder.dialect.conditions(def.name).max(1) }
    }

    /// Whether a write of this register can be left to whoever selects code for its value.
    fn may_define(&self, def: &Register) -> bool {
        let dialect = self.builder.dialect;
        match self.registers.get(def.name) {
            Some(register) => register.definitions == 1 && !def.is_implicit(),
            None if def.is_barrier() => false,
            None => {
                def.is_dead()
                    || dialect.conditions(def.name) > 0
                    || dialect.zero_register(def.name).is_some()
            }
        }
    }

    fn define(&mut self, instruction: &Instruction<'a>, results: Members) {
        let mut reads = instruction.registers().filter(|each| !each.is_def());
        let chain = reads.find_map(|read| self.conditions(read.name));
        let first_setter = chain.map_or(instruction.span.start, |(_, first)| first);
        let mut results = results.into_iter();
        for def in instruction.registers().filter(|each| each.is_def()) {
            let values: Members = results.by_ref().take(self.value_count(def)).collect();
            if let Some(register) = self.registers.get_mut(def.name) {
                register.value = values.first().copied();
                self.builder.name(&values, def.name, register.class);
            } else if self.builder.dialect.conditions(def.name) > 0 {
                let origin = Origin::Computed { conditions: values, first_setter };
                self.flags = (!def.is_dead()).then_some(Flags { register: def.name, origin });
            }
        }
    }

    fn boundary(
        &mut self,
        instruction: &Instruction<'a>,
        has_branched: bool,
        mentions: &mut Vec<Mention<'a>>,
    ) {
        let (defs, reads): (Vec<_>, Vec<_>) = instruction.registers().partition(|r| r.is_def());
        let intrinsic = instruction.operands.iter().find_map(|operand| match *operand {
            Operand::Intrinsic(name) => Some(name),
            _ => None,
        });
        let is_barrier =
            defs.iter().any(|def| def.is_barrier()) || intrinsic.is_some_and(build::is_barrier);
        // A copy to or from a physical register says where its value is.
        let (source, destination) = match (instruction.opcode, &defs[..], &reads[..]) {
            ("COPY", [def], [read, ..]) if def.is_virtual() != read.is_virtual() => {
                let sent = self.read(read).filter(|_| read.is_virtual());
                (Some(read.name).filter(|_| def.is_virtual()), sent.map(|value| (def.name, value)))
            }
            _ => (None, None),
        };
        let boundary = self.new_boundary(self.text_of(instruction), is_barrier, has_branched);
        if let Some((register, value)) = destination {
            self.builder.add_use(boundary, value, Some(register), false);
        }
        for read in &reads[usize::from(destination.is_some())..] {
            if read.is_virtual() {
                mentions.push((boundary, read.name));
            } else {
                self.hand_over_flags(boundary, read.name);
            }
        }
        // A load may also write its address back, of which nothing is known.
        let producer = (instruction.defs.len() == 1 || intrinsic.is_some())
            .then(|| intrinsic.unwrap_or(instruction.opcode));
        for def in defs {
            if !def.is_virtual() && self.builder.dialect.conditions(def.name) > 0 {
                self.flags =
                    Some(Flags { register: def.name, origin: Origin::Boundary(boundary.1) });
            }
            let Some(ty) = self.type_of(def) else { continue };
            let producer = producer.map(str::to_owned);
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

    fn new_boundary(
        &mut self,
        text: String,
        is_barrier: bool,
        has_branched: bool,
    ) -> (usize, usize) {
        let (block, position) = self.builder.boundary(text, is_barrier);
        self.builder.function.blocks[block].boundaries[position].follows_closely = has_branched;
        (block, position)
    }

    /// The instruction as written, without its annotations.
    fn text_of(&self, instruction: &Instruction) -> String {
        let text = with_plain_spaces(&self.text[instruction.span.clone()]).into_owned();
        let without = |text: String, annotation: &&str| {
            text.replace(&format!(", {annotation}"), "").replace(&format!(" {annotation}"), "")
        };
        instruction.annotations.iter().fold(text, without)
    }

    /// The value of a register operand, if it is known.
    fn read(&mut self, register: &Register) -> Option<Wide> {
        if !register.is_virtual() {
            let ty = self.builder.dialect.zero_register(register.name)?;
            return self.builder.repeat(ty.into(), 0);
        }
        let value = self.registers.get(register.name)?.value?;
        match register.subregister {
            Some(name) => self.subregister(value, name),
            None => Some(value),
        }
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
