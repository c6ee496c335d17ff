//! A machine function's values as a `Function`. Whatever has no meaning is a boundary.
//!
//! Flags of one condition are a value like any other, which a boundary may use. Flags of several
//! are no value, so whatever sets them for a boundary must be a boundary too.

use cranelift_entity::{EntityRef, SecondaryMap};
use rustc_hash::FxHashSet;

use super::function::{BlockId, Inst, InstId, MachineFunction, RegId, RegKind};
use super::generic::loaded_range;
use super::syntax::MirInstruction;
use super::translator::Translator;
use crate::ir::{Dialect, Function, InputFacts, PhysicalRegister, Value};
use crate::read::build::{Builder, Members};
use crate::read::lex::with_plain_spaces;
use crate::read::order::dominators_first;

const ALLOCATED: &str = "this MIR is from after register allocation, so nothing can be optimized; \
    dump it earlier, as with `llc -stop-after=finalize-isel`";

const NOT_SSA: &str = "this MIR is no longer in SSA form, so little can be optimized; \
    dump it earlier, as with `llc -stop-after=finalize-isel`";

/// A function, with the ties between its values and the text.
pub struct Translation {
    pub function: Function,
    /// The values that hold each register.
    pub pieces: SecondaryMap<RegId, Vec<Value>>,
    /// Whether an instruction is no boundary.
    pub has_meaning: SecondaryMap<InstId, bool>,
}

pub fn translate(source: &MachineFunction, dialect: &dyn Dialect) -> Function {
    translate_around(source, FxHashSet::default(), dialect).function
}

/// The `pinned` instructions are boundaries, whatever they mean.
pub fn translate_around(
    source: &MachineFunction,
    mut pinned: FxHashSet<InstId>,
    dialect: &dyn Dialect,
) -> Translation {
    // Only a translation shows which flags reach a boundary, and then their setters need another.
    let (Translator { builder, values, .. }, has_meaning) = loop {
        let (mut builder, known) = (Builder::new(dialect), pinned.len());
        builder.refused_floats = source.refused_floats;
        let translator = Translator { source, builder, values: SecondaryMap::new() };
        let (setters, uses, has_meaning) = Default::default();
        let mut pass = TranslationPass { translator, setters, uses, pinned, has_meaning };
        pass.run();
        if pass.pinned.len() == known {
            break (pass.translator, pass.has_meaning);
        }
        pinned = pass.pinned;
    };
    let mut pieces = SecondaryMap::<RegId, Vec<Value>>::new();
    for (reg, members) in values.iter() {
        pieces[reg].extend(members.iter().flat_map(|&value| builder.pieces(value)));
    }
    let mut function = builder.function;
    let has_defs = source.insts.values().any(|inst| !inst.syntax.defs.is_empty());
    if has_defs && source.regs.values().all(|reg| reg.kind != RegKind::Virtual) {
        function.notes.push(ALLOCATED.into());
    } else if source.regs.values().any(|reg| reg.is_variable) {
        function.notes.push(NOT_SSA.into());
    }
    Translation { function, pieces, has_meaning }
}

/// A boundary, by its block and its position there.
type BoundaryIndex = (usize, usize);

struct TranslationPass<'a> {
    translator: Translator<'a>,
    setters: SecondaryMap<RegId, Option<FlagSetter>>,
    /// What boundaries read. A phi may name a register before it has a value.
    uses: Vec<(BoundaryIndex, RegId)>,
    /// The instructions that are boundaries on request, or for the sake of the flags that they set.
    pinned: FxHashSet<InstId>,
    has_meaning: SecondaryMap<InstId, bool>,
}

/// What made a state of the flags.
#[derive(Clone, Copy)]
enum FlagSetter {
    /// Pure instructions, each of which reads the flags of the one before.
    Chain { first: InstId },
    /// The boundary at this position in the block set them, or was the last to read them.
    Boundary(usize),
}

impl<'a> TranslationPass<'a> {
    fn run(&mut self) {
        let source = self.translator.source;
        let successors = source.blocks.values().map(|block| &block.successors);
        let successors = successors.map(|all| all.iter().map(|next| next.index()).collect());
        for block in dominators_first(successors.collect()).0 {
            self.block(BlockId::new(block));
        }
        let Translator { builder, values, .. } = &mut self.translator;
        for &(boundary, reg) in &self.uses {
            if let Some(&value) = values[reg].first() {
                builder.add_use(boundary, value, source.regs[reg].class, false);
            }
        }
    }

    fn block(&mut self, id: BlockId) {
        let source = self.translator.source;
        let (block, mut has_branched) = (&source.blocks[id], false);
        self.translator.builder.start_block(block.name.to_owned());
        for &id in block.insts.iter().filter(|&&id| !source.insts[id].syntax.is_debug()) {
            let inst = &source.insts[id];
            self.has_meaning[id] = !self.pinned.contains(&id) && self.define(id, inst).is_some();
            if !self.has_meaning[id] {
                self.boundary(inst, has_branched);
            }
            has_branched |= inst.syntax.targets().next().is_some();
        }
        let (flags, reg) = (block.flags[1], &source.regs[block.flags[1]]);
        if reg.kind == (RegKind::Flags { is_live_out: true })
            && let Some(FlagSetter::Chain { .. }) = self.setters[flags]
        {
            let boundary = self.new_boundary(format!("live-out {}", reg.name), false, has_branched);
            self.hand_over_flags(boundary, flags);
        }
        self.translator.builder.end_block();
    }

    /// Gives values to the results of an instruction, if it has a meaning for all that are needed.
    fn define(&mut self, id: InstId, inst: &Inst<'a>) -> Option<()> {
        let (source, dialect) = (self.translator.source, self.translator.builder.dialect);
        let results = self.translator.results(inst)?;
        let (values, conditions) = results.split_at_checked(inst.syntax.defs.len())?;
        if let Some(&flags) = inst.writes.last().filter(|&&reg| source.regs[reg].is_flags()) {
            let name = source.regs[flags].name;
            if dialect.physical_register(name)
                == (PhysicalRegister::Flags { conditions: conditions.len() })
            {
                let first = inst.reads.last().and_then(|read| match self.setters[read.reg]? {
                    FlagSetter::Chain { first } => Some(first),
                    FlagSetter::Boundary(_) => None,
                });
                self.setters[flags] = Some(FlagSetter::Chain { first: first.unwrap_or(id) });
                self.translator.values[flags] = conditions.into();
            } else if !inst.syntax.registers().any(|it| it.name == name && it.is_dead()) {
                return None;
            }
        }
        for (def, &value) in inst.syntax.defs.iter().zip(values).filter(|it| it.0.is_virtual()) {
            let reg = source.by_name[def.name];
            self.translator.values[reg] = Members::from_elem(value, 1);
            self.translator.builder.name(&[value], def.name, source.regs[reg].class);
        }
        Some(())
    }

    fn boundary(&mut self, inst: &Inst<'a>, has_branched: bool) {
        let (source, syntax) = (self.translator.source, &inst.syntax);
        // A copy to or from a physical register says where its value is.
        let copied = syntax.operands.first().and_then(|operand| operand.register());
        let (from, to) = match (syntax.opcode, &syntax.defs[..], copied) {
            ("COPY", [def], Some(read)) if def.is_virtual() != read.is_virtual() => {
                (def.is_virtual().then_some(read.name), read.is_virtual().then_some(def.name))
            }
            _ => (None, None),
        };
        let sent = to.and_then(|_| self.translator.value(*inst.reads.first()?));
        let boundary =
            self.new_boundary(text_of(source.text, syntax), inst.is_barrier, has_branched);
        if let Some(value) = sent {
            self.translator.builder.add_use(boundary, value, to, false);
        }
        for read in &inst.reads[usize::from(sent.is_some())..] {
            match source.regs[read.reg].kind {
                RegKind::Virtual => self.uses.push((boundary, read.reg)),
                RegKind::Flags { .. } => self.hand_over_flags(boundary, read.reg),
                RegKind::Zero => {}
            }
        }
        // A load may also write its address back, of which nothing is known.
        let producer = syntax.intrinsic().or((syntax.defs.len() == 1).then_some(syntax.opcode));
        for &id in &inst.writes {
            let (reg, builder) = (&source.regs[id], &mut self.translator.builder);
            if reg.is_flags() {
                self.setters[id] = Some(FlagSetter::Boundary(boundary.1));
            } else if let (RegKind::Virtual, false, Some(ty)) = (reg.kind, reg.is_variable, reg.ty)
            {
                let (range, producer) = (loaded_range(syntax, ty), producer.map(str::to_owned));
                let value = builder.input(ty, &InputFacts { range, uniform: false, producer });
                builder.name(&[value], reg.name, from.or(reg.class));
                self.translator.values[id] = Members::from_elem(value, 1);
            }
        }
    }

    fn new_boundary(
        &mut self,
        text: String,
        is_barrier: bool,
        has_branched: bool,
    ) -> BoundaryIndex {
        let builder = &mut self.translator.builder;
        let (block, position) = builder.boundary(text, is_barrier);
        builder.function.blocks[block].boundaries[position].follows_closely = has_branched;
        (block, position)
    }

    /// Records that `boundary` reads a state of the flags.
    fn hand_over_flags(&mut self, boundary @ (block, position): BoundaryIndex, flags: RegId) {
        let Translator { source, builder, values } = &mut self.translator;
        match (&mut self.setters[flags], &values[flags][..]) {
            (Some(FlagSetter::Chain { .. }), &[only]) => {
                builder.add_use(boundary, only, Some(source.regs[flags].name), false);
            }
            (Some(FlagSetter::Chain { first }), _) => _ = self.pinned.insert(*first),
            (Some(FlagSetter::Boundary(since)), _) => {
                let boundaries = &mut builder.function.blocks[block].boundaries;
                for later in &mut boundaries[std::mem::replace(since, position) + 1..] {
                    later.follows_closely = true;
                }
            }
            (None, _) => {}
        }
    }
}

/// An instruction as written, without its annotations.
fn text_of(text: &str, instruction: &MirInstruction) -> String {
    let text = with_plain_spaces(&text[instruction.span.clone()]).into_owned();
    let without = |text: String, annotation: &&str| {
        text.replace(&format!(", {annotation}"), "").replace(&format!(" {annotation}"), "")
    };
    instruction.annotations.iter().fold(text, without)
}
