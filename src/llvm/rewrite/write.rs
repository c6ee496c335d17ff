//! The MIR of a cone's new instructions, with the copies that register classes and pairs ask for.

use rustc_hash::FxHashMap;

use super::cone::Cone;
use super::dataflow::{Dataflow, MOVE, NodeKind, Pin};
use super::lift::{ConeInput, LiftedCone};
use super::readers::MAX_USE_DEPTH;
use crate::ir::{Type, set_bits};
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::mir::{self, EncodedInst, EncodedOperand, ImplicitOperand, Slot};
use crate::machine::table::{BankId, Cost, Entry, Holds, Operand, Restriction};
use crate::optimize::Replacement;
use crate::read::mir::syntax::MirOperand;
use crate::read::mir::{InstId, Read, RegId, RegKind};

pub struct WrittenCone {
    /// The instructions that take each root's place.
    pub stages: Vec<Vec<String>>,
    /// With the copies that the register allocator is unlikely to remove.
    pub cost: Cost,
    /// The registers that they read.
    pub reads: Vec<RegId>,
}

pub struct ConeWriter<'m, 'a> {
    flow: &'m Dataflow<'a>,
    restrictions: &'m [Restriction],
    cone: &'m Cone,
    lifted: &'m LiftedCone<'a>,
    /// The number of the function's next virtual register.
    next: &'m mut u32,
    /// By the numbers of the program's registers.
    homes: FxHashMap<u32, MirHome<'m>>,
    /// The data that no bank can hold, by the same numbers, with its text. Only its access names it.
    opaque: FxHashMap<u32, (Register, String)>,
    lines: Vec<String>,
    cost: Cost,
}

/// A virtual register of MIR that holds one or two of the program's.
#[derive(Clone)]
struct MirHome<'m> {
    name: String,
    size: u32,
    /// Which half is meant, if it holds two.
    half: Option<u32>,
    /// The new instruction that wrote it.
    writer: Option<&'m Entry>,
    /// Whether it can be overwritten, or made part of a pair, without a copy.
    is_spare: bool,
    /// The old register that it is a copy of.
    source: Option<Read<'m>>,
}

impl<'m> MirHome<'m> {
    fn written(name: String, size: u32, writer: &'m Entry) -> Self {
        MirHome { name, size, half: None, writer: Some(writer), is_spare: true, source: None }
    }

    fn has_zeros_above(&self) -> bool {
        self.writer.is_some_and(|entry| !entry.keeps_upper_bits)
    }
}

impl<'m, 'a> ConeWriter<'m, 'a> {
    pub fn new(
        flow: &'m Dataflow<'a>,
        restrictions: &'m [Restriction],
        cone: &'m Cone,
        lifted: &'m LiftedCone<'a>,
        next: &'m mut u32,
    ) -> Self {
        let (homes, opaque, lines, cost) = Default::default();
        ConeWriter { flow, restrictions, cone, lifted, next, homes, opaque, lines, cost }
    }

    /// Fails if the function forbids an instruction, or if the code around the cone relies on more
    /// than its values.
    pub fn write(mut self, replacement: &Replacement) -> Option<WrittenCone> {
        let (Replacement { program, scheduled, .. }, lifted) = (replacement, self.lifted);
        let (flow, table, mut stages) = (self.flow, self.flow.machine.table(), Vec::new());
        for (stage, &root) in lifted.stages.iter().enumerate() {
            for &(index, _, at) in program.inputs.iter().filter(|it| it.1.stage == stage) {
                self.input(lifted.inputs[index], at)?;
            }
            let outputs = program.outputs.iter().filter(|it| it.1.stage == stage);
            let mut outputs: Vec<_> = outputs
                .filter_map(|&((index, _), _, at)| Some((lifted.outputs[index]?, at)))
                .collect();
            if flow.nodes[root].has_opaque_result() {
                let (reg, at) = outputs.pop().filter(|_| outputs.is_empty())?;
                let reg = &flow.function.regs[reg];
                self.hold_opaque(at, format!("{}:{}", reg.name, reg.class?));
            }
            let insts = scheduled.insts.iter().zip(&scheduled.stages).filter(|it| *it.1 == stage);
            let encode = |(inst, _)| Some((inst, self.encode(inst, root)?));
            let insts: Vec<(&MachineInst, _)> = insts.map(encode).collect::<Option<_>>()?;
            // Each access happens once, even if its value is known or is wanted in two forms.
            let pinned = insts.iter().filter(|it| table.entries[it.0.instruction.entry].is_pinned);
            (pinned.count() == usize::from(flow.nodes[root].stays())).then_some(())?;
            for (position, (inst, encoded)) in insts.iter().enumerate() {
                let later = insts[position + 1..].iter().map(|(_, encoded)| encoded);
                self.inst(inst, encoded, later, root)?;
            }
            let branch = self.lines.pop_if(|_| flow.nodes[root].pin == Some(Pin::Branch));
            outputs.into_iter().try_for_each(|(reg, at)| self.output(reg, at))?;
            self.lines.extend(branch);
            stages.push(std::mem::take(&mut self.lines));
        }
        let reads = program.inputs.iter().filter_map(|input| lifted.inputs[input.0].reg());
        let verbatim = lifted.stages.iter().map(|&id| &flow.nodes[id]).flat_map(|node| {
            node.reads.iter().enumerate().filter(|it| node.is_verbatim(it.0)).map(|it| it.1.reg)
        });
        let reads = reads.chain(verbatim).collect();
        let is_complete = program.outputs.len() == lifted.outputs.len();
        is_complete.then_some(WrittenCone { stages, cost: self.cost, reads })
    }

    /// An access whose data is not understood must stay the instruction that it is.
    fn encode(&self, inst: &MachineInst, root: InstId) -> Option<EncodedInst> {
        let (table, node) = (self.flow.machine.table(), &self.flow.nodes[root]);
        let mut has_opaque_data = node.has_opaque_result();
        match &node.kind {
            NodeKind::Selected(old) if table.entries[inst.instruction.entry].is_pinned => {
                table.rename(&old.instruction, |it| {
                    has_opaque_data |= matches!(it, Slot::Opaque(_))
                });
                (!has_opaque_data || old.instruction.entry == inst.instruction.entry)
                    .then_some(())?;
                mir::encode_as(table, inst, if has_opaque_data { old.template } else { 0 })
            }
            _ => mir::encode(table, inst),
        }
    }

    /// The operands that a new pinned instruction takes over from `root`, last first.
    fn kept(&self, root: InstId) -> Option<Vec<String>> {
        let node = &self.flow.nodes[root];
        let NodeKind::Selected(decoded) = &node.kind else { return None };
        let text = |position: usize| match &node.inst.syntax.operands[position] {
            MirOperand::Immediate(number) => Some(number.to_string()),
            MirOperand::Block(number) => Some(format!("%bb.{number}")),
            MirOperand::Register(it) => Some(with_part(it.name, it.subregister)),
            _ => None,
        };
        let mut kept: Vec<_> =
            set_bits(u32::from(decoded.kept)).map(text).collect::<Option<_>>()?;
        kept.reverse();
        Some(kept)
    }

    fn input(&mut self, input: ConeInput<'a>, register: Register) -> Option<()> {
        let function = self.flow.function;
        let read = match input {
            ConeInput::Register(read) => read,
            ConeInput::Widened(reg) => reg.into(),
            ConeInput::Opaque(Read { reg, part }) => {
                let text = with_part(function.regs[reg].name, part.map(|it| it.name));
                self.hold_opaque(register, text);
                return Some(());
            }
            ConeInput::Memory => return Some(()),
        };
        let (reg, size, bank) = (&function.regs[read.reg], function.size(read)?, register.bank);
        // Each use of an undefined register may see another value, which the check does not model.
        (!function.is_undefined(read.reg)).then_some(())?;
        let name = match read.part {
            Some(part) => self.define(bank, size, &format!("COPY {}.{}", reg.name, part.name)),
            None if reg.class == Some(self.class(bank, size)) => reg.name.to_owned(),
            None => self.define(bank, size, &format!("COPY {}", reg.name)),
        };
        let (name, size) = match input {
            ConeInput::Widened(_) => {
                let machine = self.flow.machine;
                let low = (machine.family().backend().subregister)(
                    &machine.table().bank(bank).name,
                    0,
                    size,
                )?;
                (self.define(bank, 64, &format!("SUBREG_TO_REG 0, {name}, %subreg.{low}")), 64)
            }
            _ => (name, size),
        };
        let is_spare = read.part.is_none() && !self.cone.is_read_outside(self.flow, read.reg);
        self.hold(
            register,
            MirHome { name, size, half: None, writer: None, is_spare, source: Some(read) },
        );
        Some(())
    }

    /// Writes one instruction in the place of `root`, where the `later` ones follow it.
    fn inst<'e>(
        &mut self,
        inst: &MachineInst,
        encoded: &EncodedInst,
        later: impl Iterator<Item = &'e EncodedInst> + Clone,
        root: InstId,
    ) -> Option<()> {
        let table = self.flow.machine.table();
        let entry = &table.entries[inst.instruction.entry];
        (self.flow.function.has_ieee_floats() || !encoded.is_float).then_some(())?;
        self.restrictions.iter().all(|it| asm::is_allowed(table, it, inst)).then_some(())?;
        let mut pinned = Vec::new();
        for ImplicitOperand { name, is_def, register } in &encoded.implicit {
            match register.map(|register| (register, table.bank(register.bank))) {
                Some((_, bank)) if bank.holds == Holds::Flags => {
                    (!is_def || self.are_flags_free(root)).then_some(())?;
                }
                Some((register, bank)) => {
                    (!self.flow.function.is_live_after(&format!("${name}"), root)).then_some(())?;
                    pinned.push((name, *is_def, register, bank.mask_bits));
                }
                None => {}
            }
        }
        for &(name, _, register, size) in pinned.iter().filter(|it| !it.1) {
            let source = self.operand(register, size)?;
            self.lines.push(format!("${name} = COPY {source}"));
        }
        let (mut first_def, mut kept) =
            (None, if entry.is_pinned { self.kept(root)? } else { vec![] });
        let name = |operand: &EncodedOperand, is_def| match *operand {
            EncodedOperand::Kept(_) | EncodedOperand::Label => kept.pop(),
            EncodedOperand::Register { register, .. }
                if self.opaque.contains_key(&register.first()) =>
            {
                let (held, text) = &self.opaque[&register.first()];
                (entry.is_pinned && *held == register).then(|| text.clone())
            }
            EncodedOperand::Register { register, size } if is_def => {
                let name = self.fresh();
                first_def.get_or_insert((register.bank, size));
                self.hold(register, MirHome::written(name.clone(), size, entry));
                Some(format!("{name}:{}", self.class(register.bank, size)))
            }
            EncodedOperand::Register { register, size } => self.operand(register, size),
            _ => first_def.map(|(bank, size)| self.define(bank, size, "IMPLICIT_DEF")),
        };
        // The flags are dead unless the next instruction that touches them reads them.
        let is_dead = |def: &ImplicitOperand| {
            let touches = |it: &&ImplicitOperand| it.name == def.name;
            let next = later.clone().find(|it| it.implicit.iter().any(|it| touches(&it)));
            pinned.iter().all(|it| *it.0 != def.name)
                && next.is_none_or(|next| next.implicit.iter().filter(touches).all(|it| it.is_def))
        };
        let mut line = encoded.text(name, is_dead).filter(|_| kept.is_empty())?;
        let old = &self.flow.nodes[root].inst.syntax;
        if entry.address.is_some() {
            line = format!("{line} :: {}", old.memory_operands.join(", "));
        } else if entry.is_pinned {
            line = old.flags.iter().flat_map(|flag| [flag, " "]).chain([&*line]).collect();
        }
        self.lines.push(line);
        for &(name, _, register, size) in pinned.iter().filter(|it| it.1) {
            // The register allocator removes this copy unless two such masks are live at once.
            let copy = self.define(register.bank, size, &format!("COPY ${name}"));
            self.hold(register, MirHome::written(copy, size, entry));
        }
        self.cost = self.cost + table.walk(&inst.instruction, |_| {}).0;
        if let Some(Operand::Register(tied)) =
            entry.results[0].tied.map(|index| &inst.instruction.operands[index])
        {
            self.consume(tied.first());
        }
        Some(())
    }

    /// Whether nothing that stays reads the flags that are there after `root`.
    fn are_flags_free(&self, root: InstId) -> bool {
        let (function, flags) = (self.flow.function, self.flow.function.insts[root].flags_after);
        function.regs[flags].kind == RegKind::Flags { is_live_out: false }
            && self.flow.users[flags].iter().all(|&user| user <= root || self.cone.contains(user))
    }

    fn output(&mut self, reg: RegId, register: Register) -> Option<()> {
        let (flow, machine) = (self.flow, self.flow.machine);
        let (size, bank) = (flow.function.size(reg.into())?, machine.table().bank(register.bank));
        let home = self.homes.get(&register.first());
        if bank.holds == Holds::Masks {
            // The vector unit clears a mask's inactive lanes, and a ballot or a branch sees them.
            let mut writers = [flow.writer(reg), home.and_then(|home| home.writer)].into_iter();
            let is_alike =
                writers.all(|writer| writer.is_some_and(|entry| flow.is_lanewise(entry)));
            (is_alike || flow.has_only_lane_readers(reg, MAX_USE_DEPTH)).then_some(())?;
        }
        let is_part = matches!(bank.holds, Holds::Data { unit, .. } if size < unit);
        if bank.clears_upper_bits && is_part && flow.may_be_widened(reg, MAX_USE_DEPTH) {
            home.is_some_and(|home| home.size == size && home.has_zeros_above()).then_some(())?;
            // A phi's readers may rely on them too, but llc does not keep them for a constant.
            let mut sources = home?.writer?.shape.parameters.iter().map(|it| &it.source);
            let is_constant = sources.all(|it| machine.table().banks_of(it).is_empty());
            let mut uses = flow.function.regs[reg].uses.iter().map(|&it| flow.nodes[it].inst);
            (!is_constant || uses.all(|it| !matches!(it.syntax.opcode, "PHI" | "COPY")))
                .then_some(())?;
        }
        let (source, reg) = (self.operand(register, size)?, &flow.function.regs[reg]);
        self.lines.push(format!("{}:{} = COPY {source}", reg.name, reg.class?));
        for unit in register.numbers() {
            self.homes.entry(*unit).and_modify(|home| home.is_spare = false);
        }
        Some(())
    }

    /// A virtual register of exactly `size` bits that holds `register`.
    fn operand(&mut self, register: Register, size: u32) -> Option<String> {
        let (machine, bank) = (self.flow.machine, register.bank);
        register.numbers().iter().all(|it| !self.opaque.contains_key(it)).then_some(())?;
        let described = machine.table().bank(bank);
        let part =
            |offset, size| (machine.family().backend().subregister)(&described.name, offset, size);
        if let (&[first, second], 64) = (register.numbers(), size) {
            if let (Some(a), Some(b)) = (self.homes.get(&first), self.homes.get(&second))
                && (&a.name, a.half, b.half) == (&b.name, Some(0), Some(1))
            {
                return Some(a.name.clone());
            }
            let [a, b] = [0, 1].map(|half| self.operand(register.unit(half), 32));
            let is_twin = self.lifted.stages.len() < self.lifted.outputs.len()
                && self.cone.members.len() == 2;
            let source = |unit| self.homes.get(&unit)?.source;
            // The register allocator leaves a pair where it is, and a word beside an undefined one.
            let is_in_place = match (source(first), source(second)) {
                (Some(low), Some(high)) => {
                    low.is_paired_with(high)
                        || is_twin
                            && low != high
                            && self.flow.may_join_pair(low)
                            && self.flow.may_join_pair(high)
                }
                (Some(_), None) => is_twin && !self.homes.contains_key(&second),
                (None, Some(_)) => is_twin && !self.homes.contains_key(&first),
                _ => false,
            };
            if !is_in_place {
                [first, second].into_iter().for_each(|unit| self.consume(unit));
            }
            let (low, high) = (part(0, 32)?, part(32, 32)?);
            let pair = format!("REG_SEQUENCE {}, %subreg.{low}, {}, %subreg.{high}", a?, b?);
            return Some(self.define(bank, size, &pair));
        }
        let Some(home) = self.homes.get(&register.first()).cloned() else {
            return Some(self.define(bank, size, "IMPLICIT_DEF"));
        };
        if home.size == size {
            return Some(home.name);
        }
        let (name, part) = (&home.name, part(32 * home.half.unwrap_or(0), home.size.min(size))?);
        let source = if size < home.size {
            format!("COPY {name}.{part}")
        } else if described.clears_upper_bits && home.has_zeros_above() {
            format!("SUBREG_TO_REG 0, {name}, %subreg.{part}")
        } else {
            let garbage = self.define(bank, size, "IMPLICIT_DEF");
            format!("INSERT_SUBREG {garbage}, {name}, %subreg.{part}")
        };
        Some(self.define(bank, size, &source))
    }

    /// Counts a copy unless the unit's register can be taken over.
    fn consume(&mut self, unit: u32) {
        if let Some(home) = self.homes.get_mut(&unit)
            && (!std::mem::take(&mut home.is_spare) || home.half.is_some())
        {
            self.cost = self.cost + MOVE;
        }
    }

    fn hold(&mut self, register: Register, home: MirHome<'m>) {
        let units = register.numbers();
        for (half, &unit) in (0..).zip(units) {
            let half = (units.len() == 2).then_some(half);
            self.homes.insert(unit, MirHome { half, ..home.clone() });
        }
    }

    fn hold_opaque(&mut self, register: Register, text: String) {
        self.opaque.extend(register.numbers().iter().map(|&unit| (unit, (register, text.clone()))));
    }

    fn define(&mut self, bank: BankId, size: u32, source: &str) -> String {
        let name = self.fresh();
        self.lines.push(format!("{name}:{} = {source}", self.class(bank, size)));
        name
    }

    fn fresh(&mut self) -> String {
        *self.next += 1;
        format!("%{}", *self.next - 1)
    }

    fn class(&self, bank: BankId, size: u32) -> &'static str {
        let machine = self.flow.machine;
        let (name, features) = (&machine.table().bank(bank).name, machine.target.features());
        (machine.family().backend().register_class)(name, Type::int(size), &features)
    }
}

fn with_part(register: &str, part: Option<&str>) -> String {
    part.map_or_else(|| register.to_owned(), |part| format!("{register}.{part}"))
}
