//! Links the instructions of a body by their registers, and its blocks by their branches.

use std::ops::Range;

use cranelift_entity::EntityRef;
use smallvec::SmallVec;

use super::function::{
    BlockId, Inst, InstId, MachineBlock, MachineFunction, Operation, Read, Reg, RegId, RegKind,
    Subregister,
};
use super::properties::Properties;
use super::syntax::{self, LowLevelType, MirBlock, MirInstruction, MirRegister, RegisterFlags};
use super::{flow, operation};
use crate::ir::{Dialect, PhysicalRegister};
use crate::read::build::{self, Floats, WideType};
use crate::read::{Fault, fault};

/// Reads the function whose blocks are `text[body]`.
pub fn read<'a>(
    text: &'a str,
    body: Range<usize>,
    properties: &Properties<'a>,
    dialect: &dyn Dialect,
) -> Result<MachineFunction<'a>, Fault> {
    let blocks = syntax::parse(text, body)?;
    let successors = flow::successors(&blocks)?;
    let refused_floats = properties.refused_floats;
    let function = MachineFunction { text, refused_floats, ..MachineFunction::default() };
    let mut linker = Linker { function, dialect, scheduling_region: 0 };
    linker.declare(&blocks, properties);
    for (block, successors) in blocks.into_iter().zip(successors) {
        linker.block(block, successors.into_iter().map(BlockId::new).collect());
    }
    linker.mark_live_flags();

    let mut function = linker.function;
    let insts = function.insts.values().map(|inst| &inst.syntax).filter(|it| !it.is_debug());
    let mut read = insts
        .flat_map(MirInstruction::registers)
        .filter(|register| register.is_virtual() && !register.flags.contains(RegisterFlags::UNDEF));
    if let Some(MirRegister { span, name, .. }) =
        read.find(|it| function.regs[function.by_name[it.name]].definition.is_none())
    {
        return fault(span.start, format!("`{name}` is not defined"));
    }
    drop(read);
    operation::classify(&mut function, dialect);
    Ok(function)
}

struct Linker<'a, 'd> {
    function: MachineFunction<'a>,
    dialect: &'d dyn Dialect,
    scheduling_region: u32,
}

impl<'a> Linker<'a, '_> {
    /// Collects what is said of each virtual register and zero register, wherever it is said.
    fn declare(&mut self, blocks: &[MirBlock<'a>], properties: &Properties<'a>) {
        let (MachineFunction { regs, by_name, .. }, dialect) = (&mut self.function, self.dialect);
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        for register in instructions.flat_map(MirInstruction::registers) {
            let (name, kind) = match register.name {
                name if register.is_virtual() => (name, RegKind::Virtual),
                name if dialect.physical_register(name) == PhysicalRegister::Zero => {
                    (name, RegKind::Zero)
                }
                _ => continue,
            };
            let id = *by_name.entry(name).or_insert_with(|| regs.push(Reg::new(name, kind)));
            let reg = &mut regs[id];
            reg.class = reg.class.or(register.class);
            if let Some(ty) = register.ty.filter(|_| !reg.is_generic) {
                reg.is_generic = true;
                reg.ty = match ty {
                    LowLevelType::Bits { bits, lanes } => WideType::new(bits, lanes),
                    LowLevelType::Pointers { address_space, lanes } => {
                        WideType::new(dialect.pointer_bits(address_space), lanes)
                    }
                    LowLevelType::Other => None,
                };
            }
        }
        for reg in regs.values_mut() {
            let listed = properties.classes.get(&reg.name[1..]).copied().filter(|&it| it != "_");
            reg.class =
                if reg.kind == RegKind::Zero { Some(reg.name) } else { reg.class.or(listed) };
            if !reg.is_generic {
                reg.ty = reg.class.and_then(|it| dialect.register_class_type(it)).map(Into::into);
            }
        }
        let numbers =
            by_name.keys().map(|name| &name[1..]).chain(properties.classes.keys().copied());
        let last = numbers.filter_map(|number| number.parse::<u32>().ok()).max();
        self.function.first_free_number = last.map_or(0, |last| last.saturating_add(1));
    }

    fn block(&mut self, mut block: MirBlock<'a>, successors: Vec<BlockId>) {
        let on_entry = self.new_flags("");
        let (mut insts, mut flags) = (Vec::new(), on_entry);
        for syntax in block.instructions.drain(..) {
            insts.push(self.inst(syntax, &mut flags));
        }
        let (MirBlock { name, number, live_ins, .. }, flags) = (block, [on_entry, flags]);
        self.function.blocks.push(MachineBlock {
            name,
            number,
            insts,
            successors,
            live_ins,
            flags,
        });
        self.scheduling_region += 1;
    }

    /// Adds an instruction, and updates the state of the `flags`.
    fn inst(&mut self, syntax: MirInstruction<'a>, flags: &mut RegId) -> InstId {
        let (mut reads, mut writes) = (Vec::new(), SmallVec::new());
        let (id, mut reads_flags, mut written_flags) =
            (self.function.insts.next_key(), false, None);
        let mut is_barrier = syntax.opcode.starts_with("INLINEASM")
            || syntax.intrinsic().is_some_and(build::is_barrier);
        for register in syntax.registers().filter(|_| !syntax.is_debug()) {
            match (self.function.reg(register.name), register.is_def()) {
                (Some(reg), false) => {
                    let part = register.subregister.map(|name| subregister(self.dialect, name));
                    reads.push(Read { reg, part });
                }
                (Some(reg), true) => {
                    writes.push(reg);
                    let reg = &mut self.function.regs[reg];
                    reg.is_variable |= reg.kind == RegKind::Virtual
                        && (reg.definition.replace(id).is_some() || register.subregister.is_some());
                }
                (None, is_def) => match self.dialect.physical_register(register.name) {
                    PhysicalRegister::Flags { .. } if is_def => written_flags = Some(register.name),
                    PhysicalRegister::Flags { .. } => reads_flags = true,
                    PhysicalRegister::FloatMode if is_def => {
                        (is_barrier, self.function.refused_floats) = (true, Floats::All);
                    }
                    PhysicalRegister::ExecMask => is_barrier |= is_def,
                    _ => {}
                },
            }
        }
        reads.extend(reads_flags.then_some(Read::from(*flags)));
        for read in &reads {
            let uses = &mut self.function.regs[read.reg].uses;
            uses.extend((uses.last() != Some(&id)).then_some(id));
        }
        if let Some(name) = written_flags {
            *flags = self.new_flags(name);
            self.function.regs[*flags].definition = Some(id);
            writes.push(*flags);
        }
        let (scheduling_region, flags_after) = (self.scheduling_region, *flags);
        self.scheduling_region += u32::from(is_barrier);
        let (operation, block) = (Operation::Pinned, self.function.blocks.next_key());
        let inst = Inst {
            syntax,
            operation,
            block,
            reads,
            writes,
            scheduling_region,
            is_barrier,
            is_reselectable: false,
            flags_after,
        };
        self.function.insts.push(inst)
    }

    fn new_flags(&mut self, name: &'a str) -> RegId {
        self.function.regs.push(Reg::new(name, RegKind::Flags { is_live_out: false }))
    }

    fn mark_live_flags(&mut self) {
        let MachineFunction { blocks, regs, .. } = &mut self.function;
        let is_flags = |name: &&str| {
            matches!(self.dialect.physical_register(name), PhysicalRegister::Flags { .. })
        };
        for block in blocks.values() {
            let is_live_out = block.successors.iter().map(|&next| &blocks[next]).any(|next| {
                next.live_ins.iter().any(is_flags) || !regs[next.flags[0]].uses.is_empty()
            });
            regs[block.flags[1]].kind = RegKind::Flags { is_live_out };
        }
    }
}

fn subregister<'a>(dialect: &dyn Dialect, name: &'a str) -> Subregister<'a> {
    let (offset, size) = dialect.subregister(name).unwrap_or_default();
    Subregister { name, offset, size }
}
