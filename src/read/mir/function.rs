//! A function of MIR, with its def-use chains and its control-flow graph.

use cranelift_entity::{PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::syntax::{MirInstruction, MirOperand};
use crate::ir::{Selected, SelectedOperand, SelectedRegister, Type};
use crate::read::build::{Floats, WideType};

/// An instruction. They are numbered in the order of the text.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InstId(u32);
entity_impl!(InstId, "inst");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RegId(u32);
entity_impl!(RegId, "reg");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct BlockId(u32);
entity_impl!(BlockId, "block");

#[derive(Default)]
pub struct MachineFunction<'a> {
    /// The text in which its spans are positions.
    pub text: &'a str,
    pub blocks: PrimaryMap<BlockId, MachineBlock<'a>>,
    pub insts: PrimaryMap<InstId, Inst<'a>>,
    pub regs: PrimaryMap<RegId, Reg<'a>>,
    /// The lowest number from which on no virtual register is taken.
    pub first_free_number: u32,
    pub(super) by_name: FxHashMap<&'a str, RegId>,
    pub(super) refused_floats: Floats,
}

pub struct MachineBlock<'a> {
    pub name: &'a str,
    pub number: u32,
    pub insts: Vec<InstId>,
    pub successors: Vec<BlockId>,
    /// The physical registers that are listed as live on entry.
    pub live_ins: Vec<&'a str>,
    /// The state of the flags on entry, and at the end.
    pub flags: [RegId; 2],
}

pub struct Inst<'a> {
    pub syntax: MirInstruction<'a>,
    pub operation: Operation,
    pub block: BlockId,
    /// In the order of its operands, with the flags last. Debug instructions read nothing.
    pub reads: Vec<Read<'a>>,
    /// In the same order.
    pub writes: SmallVec<[RegId; 2]>,
    /// Instructions with one number are in one block, with no barrier between them.
    pub scheduling_region: u32,
    /// Whether it may change the exec mask or the float mode, so that no work may cross it.
    pub is_barrier: bool,
    /// Whether it is a pinned instruction that another of the target's could stand in for: a branch,
    /// or an access that is neither volatile nor atomic.
    pub is_reselectable: bool,
    pub flags_after: RegId,
}

/// What an instruction does, as far as that is the same on every target. All but `Pinned` ones
/// are pure, and read and write only registers that stand for values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// It stays where it is: it has an effect, or its registers are not followed.
    Pinned,
    /// One of GlobalISel's `G_*` opcodes.
    Generic,
    /// An instruction of the target, which its table may know.
    Selected,
    Copy,
    /// A copy that writes only the active threads' lanes.
    MaskedCopy,
    /// Joins its reads, which are in order from the lowest bits.
    Concat,
    /// Its first read, with the second put in at a bit offset.
    Insert {
        offset: u32,
    },
    /// Takes a register together with the zeros that its definition left above it.
    ZeroExtend,
}

/// A register that is followed. Of the physical ones, those are the flags and the zero registers.
pub struct Reg<'a> {
    /// With its sigil. It is empty for a state of the flags that no instruction names.
    pub name: &'a str,
    pub kind: RegKind,
    /// Its class or bank. A zero register is its own class.
    pub class: Option<&'a str>,
    /// The last instruction that writes it.
    pub definition: Option<InstId>,
    /// The instructions that read it, in order and each once.
    pub uses: Vec<InstId>,
    /// Whether it is written more than once or in part, and so stands for no one value.
    pub is_variable: bool,
    /// Whether it has a type of GlobalISel's.
    pub is_generic: bool,
    pub(super) ty: Option<WideType>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegKind {
    Virtual,
    /// It reads as zero and ignores writes.
    Zero,
    /// One state of the flags. Each write starts another, and so does each block.
    Flags {
        /// Whether a following block may read it.
        is_live_out: bool,
    },
}

/// A register, or part of one, as an operand.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Read<'a> {
    pub reg: RegId,
    pub part: Option<Subregister<'a>>,
}

impl Read<'_> {
    /// Whether it and `high` are the two words of an aligned pair in one register.
    pub fn is_paired_with(self, high: Read) -> bool {
        let is_pair = |(low, high): (Subregister, Subregister)| {
            (low.offset % 64, low.size, high.size) == (0, 32, 32) && high.offset == low.offset + 32
        };
        self.reg == high.reg && self.part.zip(high.part).is_some_and(is_pair)
    }
}

/// In bits. The size is 0 if the name is not known.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Subregister<'a> {
    pub name: &'a str,
    pub offset: u32,
    pub size: u32,
}

impl<'a> MachineFunction<'a> {
    /// The virtual register or zero register of this name.
    pub fn reg(&self, name: &str) -> Option<RegId> {
        self.by_name.get(name).copied()
    }

    pub fn definition(&self, reg: RegId) -> Option<&Inst<'a>> {
        self.regs[reg].definition.map(|inst| &self.insts[inst])
    }

    /// Whether floats round to nearest and keep their denormals throughout.
    pub fn has_ieee_floats(&self) -> bool {
        self.refused_floats == Floats::None
    }

    /// Whether the register is only declared, so that each read of it may see other bits.
    pub fn is_undefined(&self, reg: RegId) -> bool {
        self.definition(reg).is_some_and(|inst| inst.syntax.opcode == "IMPLICIT_DEF")
    }

    /// Whether an instruction has a mask of the registers that it keeps, as a call does.
    pub fn is_call(&self, inst: &Inst) -> bool {
        let text = &self.text[inst.syntax.span.clone()];
        inst.operation == Operation::Pinned
            && ["<regmask", " csr_", "CustomRegMask("].iter().any(|mask| text.contains(mask))
    }

    /// Whether a physical register, or a part that is named after it, may be read after `inst`.
    pub fn is_live_after(&self, register: &str, inst: InstId) -> bool {
        let (block, is_part) =
            (&self.blocks[self.insts[inst].block], |name: &str| name.starts_with(register));
        for &later in &block.insts[block.insts.partition_point(|&it| it <= inst)..] {
            let mut registers = self.insts[later].syntax.registers();
            if registers.clone().any(|it| !it.is_def() && is_part(it.name)) {
                return true;
            } else if registers.any(|it| it.is_def() && it.name == register) {
                return false;
            }
        }
        block.successors.iter().flat_map(|&next| &self.blocks[next].live_ins).any(|it| is_part(it))
    }

    /// How many bits are read, if that is known.
    pub fn size(&self, read: Read) -> Option<u32> {
        let whole = self.regs[read.reg].ty?.size();
        let Some(Subregister { offset, size, .. }) = read.part else { return Some(whole) };
        (size > 0 && offset + size <= whole).then_some(size)
    }

    /// A selected instruction as the target's table is asked about it, if all its operands are
    /// numbers, blocks and registers of known classes. `held` gives the type of what a register holds.
    pub fn selected(
        &self,
        inst: &Inst<'a>,
        held: impl Fn(Read<'a>) -> Option<Type>,
    ) -> Option<Selected<'a>> {
        (inst.operation == Operation::Selected || inst.is_reselectable).then_some(())?;
        self.described(inst, held)
    }

    /// The same of any instruction, for a caller that leaves it as it is.
    pub fn described(
        &self,
        inst: &Inst<'a>,
        held: impl Fn(Read<'a>) -> Option<Type>,
    ) -> Option<Selected<'a>> {
        let describe = |read: Read<'a>, is_implicit, held| {
            let Reg { name, kind, class, .. } = self.regs[read.reg];
            let fixed = (kind == RegKind::Zero).then(|| &name[1..]);
            Some(SelectedRegister {
                class: class?,
                size: self.size(read)?,
                fixed,
                is_implicit,
                held,
            })
        };
        let results = inst.syntax.defs.iter().map(|def| self.reg(def.name));
        let results = results.map(|reg| describe(reg?.into(), false, None));
        let (mut sources, mut reads) = (SmallVec::new(), inst.reads.iter().copied());
        for operand in &inst.syntax.operands {
            match operand {
                MirOperand::Immediate(number) => sources.push(SelectedOperand::Immediate(*number)),
                MirOperand::Block(_) => sources.push(SelectedOperand::Label),
                MirOperand::Register(it) if it.is_implicit() && !it.is_virtual() => {}
                MirOperand::Register(register) if !register.is_def() => {
                    let read = reads.next()?;
                    let described = describe(read, register.is_implicit(), held(read))?;
                    sources.push(SelectedOperand::Register(described));
                }
                _ => return None,
            }
        }
        let (opcode, reads_flags) = (inst.syntax.opcode, reads.next().is_some());
        Some(Selected { opcode, results: results.collect::<Option<_>>()?, sources, reads_flags })
    }
}

impl<'a> Reg<'a> {
    pub(super) fn new(name: &'a str, kind: RegKind) -> Self {
        let (class, definition, uses, ty) = Default::default();
        Reg { name, kind, class, definition, uses, is_variable: false, is_generic: false, ty }
    }

    pub fn is_flags(&self) -> bool {
        matches!(self.kind, RegKind::Flags { .. })
    }
}

impl From<RegId> for Read<'_> {
    fn from(reg: RegId) -> Self {
        Read { reg, part: None }
    }
}
