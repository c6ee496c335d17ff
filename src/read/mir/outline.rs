//! A function of generic MIR as an [`Outline`], so that it is rewritten as LLVM IR is.
//!
//! Each result of an instruction is a statement. A constant is an instruction of its own in MIR, but
//! no statement mentions it, so that it is a literal to all its users as it is in IR.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::function::{BlockId, Inst, InstId, MachineFunction, Operation, RegId, RegKind};
use super::syntax::{LowLevelType, MirInstruction, MirRegister, RegisterFlags};
use super::translate::{Translation, translate_around};
use crate::ir::{Dialect, ElementKind, Function};
use crate::read::llvm::{
    GenericForm, GenericRegisters, Local, LocalId, Outline, Plain, RegisterShape, TextBlock,
    TextStatement,
};
use crate::read::order::dominators_first;

/// Reads the values of a function, and the outline of its text.
pub fn outline<'a>(
    source: &MachineFunction<'a>,
    is_legalized: bool,
    dialect: &dyn Dialect,
) -> (Function, Outline<'a>) {
    let pinned = source.insts.iter().filter(|(_, inst)| !is_exact(inst)).map(|(id, _)| id);
    let Translation { function, mut pieces, has_meaning } =
        translate_around(source, pinned.collect(), dialect);
    let mut outline = Outline { text: source.text, ..Outline::default() };
    let mut registers = GenericRegisters { is_legalized, ..GenericRegisters::default() };
    let mut types = SecondaryMap::<RegId, Option<LowLevelType>>::new();
    let mut killed = FxHashSet::default();
    for register in source.insts.values().flat_map(|inst| inst.syntax.registers()) {
        let Some(reg) = source.reg(register.name) else { continue };
        types[reg] = types[reg].or(register.ty);
        killed.extend(register.flags.contains(RegisterFlags::KILLED).then_some(reg));
    }
    for (id, reg) in source.regs.iter() {
        let local = outline.locals.push(Local {
            name: reg.name.to_owned(),
            ty: plain(source, id, types[id]),
            pieces: std::mem::take(&mut pieces[id]),
            definition: None,
            users: Vec::new(),
            debug_mentions: Vec::new(),
        });
        debug_assert_eq!(local, local_of(id));
        registers.banks[local] = reg.class;
        let copy = source.definition(id).filter(|inst| inst.syntax.opcode == "COPY");
        let copied = copy.and_then(|inst| inst.syntax.operands.first()?.register());
        registers.origins[local] = copied.filter(|it| !it.is_virtual()).map(|it| it.name);
    }
    let mut outliner = Outliner { source, dialect, outline, registers, killed, has_meaning };
    outliner.blocks();
    (function, Outline { generic: Some(outliner.registers), ..outliner.outline })
}

struct Outliner<'s, 'a> {
    source: &'s MachineFunction<'a>,
    dialect: &'s dyn Dialect,
    outline: Outline<'a>,
    registers: GenericRegisters<'a>,
    /// The registers of which some use is marked as the last, so that no later one may be added.
    killed: FxHashSet<RegId>,
    has_meaning: SecondaryMap<InstId, bool>,
}

impl<'a> Outliner<'_, 'a> {
    fn blocks(&mut self) {
        let source = self.source;
        let successors = source.blocks.values().map(|block| &block.successors);
        let successors = successors.map(|all| all.iter().map(|next| next.index()).collect());
        let (order, reached) = dominators_first(successors.collect());
        let mut positions = vec![0; order.len()];
        order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
        for (position, &block) in order.iter().enumerate() {
            let block = &source.blocks[BlockId::new(block)];
            self.outline.blocks.push(TextBlock {
                statements: Vec::new(),
                successors: block.successors.iter().map(|it| positions[it.index()]).collect(),
                is_reachable: position < reached,
            });
            block.insts.iter().for_each(|&inst| self.instruction(position, inst));
        }
    }

    fn instruction(&mut self, block: usize, id: InstId) {
        let (source, inst) = (self.source, &self.source.insts[id]);
        let (text, syntax) = (source.text, &inst.syntax);
        let local = |register: &MirRegister| source.reg(register.name).map(local_of);
        let operands = syntax.operands.iter().filter_map(|operand| operand.register());
        let operands: Vec<_> = operands.filter_map(|it| Some((local(it)?, it))).collect();
        if syntax.is_debug() {
            for (local, register) in operands {
                self.outline.locals[local].debug_mentions.push(register.span.clone());
            }
            return;
        }
        let (constants, variables): (Vec<(LocalId, &MirRegister)>, Vec<_>) =
            operands.into_iter().partition(|it| self.registers.is_constant[it.0]);
        let makes_constant = variables.is_empty()
            && self.has_meaning[id]
            && matches!(syntax.opcode, "G_CONSTANT" | "COPY" | "G_BUILD_VECTOR");
        constants.iter().for_each(|it| self.registers.constant_uses[it.0] += 1);
        let mentions: Vec<_> = variables.iter().map(|it| (it.0, name_of(text, it.1))).collect();
        let is_pure = !makes_constant && self.is_replaceable(id);
        let form = self.form(syntax);
        self.registers.forms.extend(form);

        let written = &text[syntax.span.clone()];
        let after_results = written.split_once('=').filter(|_| !syntax.defs.is_empty());
        let start = syntax.span.end - after_results.map_or(written, |it| it.1.trim_start()).len();
        let global =
            syntax.intrinsic().and_then(|_| written[written.find('@')?..].split(')').next());
        let mut results: Vec<_> = syntax.defs.iter().map(local).collect();
        results.resize(results.len().max(1), None);
        for result in results {
            let statement = self.outline.statements.push(TextStatement {
                block,
                span: syntax.span.clone(),
                operation: start..syntax.span.end,
                opcode: name_in_ir(syntax.opcode),
                global,
                result,
                mentions: mentions.clone(),
                is_pure,
                location: syntax
                    .annotations
                    .iter()
                    .find_map(|it| Some(it.strip_prefix("debug-location")?.trim_start())),
            });
            self.outline.blocks[block].statements.push(statement);
            for (local, _) in &mentions {
                let users = &mut self.outline.locals[*local].users;
                users.extend((users.last() != Some(&statement)).then_some(statement));
            }
            if let Some(result) = result {
                self.outline.locals[result].definition = Some(statement);
                self.registers.is_constant[result] = makes_constant;
            }
        }
    }

    /// Whether other instructions may give its one result, where it is or where its users are.
    fn is_replaceable(&self, id: InstId) -> bool {
        let (source, inst) = (self.source, &self.source.insts[id]);
        let &[result] = &inst.writes[..] else { return false };
        let is_free = |id: RegId| {
            let reg = &source.regs[id];
            let is_bank = |name| {
                self.registers.is_legalized && self.dialect.register_class_type(name).is_none()
            };
            reg.kind == RegKind::Virtual
                && reg.class.is_none_or(is_bank)
                && !self.killed.contains(&id)
        };
        let changes_bank = inst.operation == Operation::Copy
            && source.regs[inst.reads[0].reg].class != source.regs[result].class;
        let mut users = source.regs[result].uses.iter().map(|&user| &source.insts[user]);
        let is_past_barrier = |user: &Inst| {
            user.block == inst.block && user.scheduling_region != inst.scheduling_region
        };
        self.has_meaning[id]
            && !changes_bank
            // Hints and undefined values cost nothing, and say more than a new form would.
            && !inst.syntax.opcode.starts_with("G_ASSERT")
            && inst.syntax.opcode != "G_IMPLICIT_DEF"
            && inst.reads.iter().map(|read| read.reg).chain([result]).all(is_free)
            && !users.any(is_past_barrier)
    }

    fn form(&self, syntax: &MirInstruction<'a>) -> Option<GenericForm<'a>> {
        let shape = |register: &MirRegister| {
            let local = local_of(self.source.reg(register.name)?);
            let Plain { bits, lanes, .. } =
                self.outline.locals[local].ty.filter(|ty| !ty.is_pointer())?;
            Some(RegisterShape { bits, lanes, bank: self.registers.banks[local] })
        };
        let registers = syntax.registers().map(shape).collect::<Option<_>>()?;
        Some(GenericForm { opcode: syntax.opcode, registers })
    }
}

fn local_of(reg: RegId) -> LocalId {
    LocalId::new(reg.index())
}

/// Whether the reader's meaning for an instruction is all that it may do. It picks zeros for the
/// high bits of `G_ANYEXT`, which is right only if that is replaced too, and it cannot tell the
/// kinds of floats apart.
fn is_exact(inst: &Inst) -> bool {
    let opcode = inst.syntax.opcode;
    let is_inexact = is_for_floats(opcode) || opcode.starts_with("G_INTRINSIC");
    inst.operation == Operation::Copy
        || inst.operation == Operation::Generic && !is_inexact && opcode != "G_ANYEXT"
}

fn is_for_floats(opcode: &str) -> bool {
    let is_named_so =
        opcode.contains("_F") || opcode.ends_with("TOFP") || opcode.ends_with("LROUND");
    is_named_so && !matches!(opcode, "G_FREEZE" | "G_FSHL" | "G_FSHR" | "G_FRAME_INDEX")
}

/// Generic types do not say what holds a float, so that is told from the instruction that makes it.
fn plain(source: &MachineFunction, reg: RegId, written: Option<LowLevelType>) -> Option<Plain> {
    let (ty, address_space) = match written? {
        LowLevelType::Pointers { address_space, .. } => (source.regs[reg].ty?, Some(address_space)),
        _ => (source.regs[reg].ty?, None),
    };
    let is_float = source.definition(reg).map(|inst| inst.syntax.opcode).is_some_and(|opcode| {
        let gives_integer = ["G_FCMP", "G_FPTOS", "G_FPTOU", "G_IS_", "G_L"];
        is_for_floats(opcode) && !gives_integer.iter().any(|it| opcode.starts_with(it))
    });
    let kind = if is_float { ElementKind::Float } else { ElementKind::Integer };
    Some(Plain { kind, bits: ty.bits, lanes: ty.lanes, is_vector: ty.lanes > 1, address_space })
}

/// The instruction of IR that plays an opcode's part, for those whose part the rewriter asks about.
fn name_in_ir(opcode: &str) -> &str {
    match opcode {
        "G_ADD" => "add",
        "G_SUB" => "sub",
        "G_MUL" => "mul",
        "G_SHL" => "shl",
        "G_OR" => "or",
        "G_SEXT" => "sext",
        "G_ZEXT" => "zext",
        "G_SELECT" => "select",
        "G_FCMP" => "fcmp",
        "G_BITCAST" => "bitcast",
        "G_LOAD" => "load",
        "G_STORE" => "store",
        "G_PTR_ADD" => "getelementptr",
        "G_INTTOPTR" => "inttoptr",
        "G_BRCOND" => "br",
        _ if opcode.starts_with("G_INTRINSIC") => "call",
        _ => opcode,
    }
}

/// Where a register's name is, without its flags and its type.
fn name_of(text: &str, register: &MirRegister) -> Range<usize> {
    let start = register.span.start + text[register.span.clone()].find(register.name).unwrap_or(0);
    start..start + register.name.len()
}
