//! The MIR of a cone's new instructions, with the copies that register classes and pairs ask for.

use rustc_hash::FxHashMap;

use super::body::{Body, Kind, MOVE};
use super::cone::Cone;
use super::lift::Lifted;
use crate::ir::Type;
use crate::machine::asm::mir::{self, register_size};
use crate::machine::asm::{self, MachineInst, Register};
use crate::machine::table::{BankId, Cost, Entry, Holds, Operand};
use crate::machine::target::Machine;
use crate::optimize::Replacement;

/// How many instructions deep a lane mask is followed to see that only active lanes are read.
const MASK_DEPTH: u32 = 4;

pub struct Written {
    /// The instructions that take each root's place.
    pub stages: Vec<Vec<String>>,
    /// With the copies that the register allocator is unlikely to remove.
    pub cost: Cost,
    /// The names that they read.
    pub reads: Vec<usize>,
}

/// A virtual register of MIR that holds some of the program's.
#[derive(Clone)]
struct Held<'m> {
    text: String,
    size: u32,
    /// Which half is meant, if it holds two.
    half: Option<usize>,
    /// The new instruction that wrote it.
    writer: Option<&'m Entry>,
    /// Whether it can be overwritten, or made part of a pair, without a copy.
    is_spare: bool,
}

impl<'m> Held<'m> {
    fn written(text: String, size: u32, writer: &'m Entry) -> Self {
        Held { text, size, half: None, writer: Some(writer), is_spare: true }
    }
}

pub struct Writer<'m, 'a> {
    pub machine: &'m Machine,
    pub body: &'m Body<'a>,
    pub cone: &'m Cone,
    pub lifted: &'m Lifted<'a>,
    /// The number of the function's next virtual register.
    pub next: &'m mut usize,
}

struct State<'m, 'a> {
    writer: Writer<'m, 'a>,
    held: FxHashMap<u32, Held<'m>>,
    lines: Vec<String>,
    cost: Cost,
}

impl Writer<'_, '_> {
    /// Fails if an instruction has no MIR, or if the code around it relies on more than the value.
    pub fn write(self, replacement: &Replacement) -> Option<Written> {
        let (Replacement { program, scheduled, .. }, lifted) = (replacement, self.lifted);
        let (held, lines, cost) = Default::default();
        let mut state = State { writer: self, held, lines, cost };
        let mut stages = Vec::new();
        for (stage, &root) in lifted.roots.iter().enumerate() {
            for &(index, _, at) in program.inputs.iter().filter(|it| it.1.stage == stage) {
                state.input(index, at)?;
            }
            let lines = scheduled.insts.iter().zip(&scheduled.stages);
            let lines: Vec<&MachineInst> =
                lines.filter(|it| *it.1 == stage).map(|it| it.0).collect();
            for (position, line) in lines.iter().enumerate() {
                state.line(line, &lines[position + 1..], root)?;
            }
            for &((index, _), _, at) in program.outputs.iter().filter(|it| it.1.stage == stage) {
                state.output(lifted.outputs[index], at)?;
            }
            stages.push(std::mem::take(&mut state.lines));
        }
        let reads = program.inputs.iter().map(|input| lifted.inputs[input.0].name).collect();
        let is_complete = program.outputs.len() == lifted.outputs.len();
        is_complete.then_some(Written { stages, cost: state.cost, reads })
    }
}

impl<'m> State<'m, '_> {
    fn input(&mut self, index: usize, register: Register) -> Option<()> {
        let Writer { machine, body, cone, lifted, .. } = self.writer;
        let read = lifted.inputs[index];
        let (name, size) = (&body.names[read.name], body.size(machine, read)?);
        // Each use of an undefined register may see another value, which the check does not model.
        let definition = body.definition(read.name);
        definition.is_none_or(|(_, node)| node.source.opcode != "IMPLICIT_DEF").then_some(())?;
        let text = match read.subregister {
            Some(part) => self.define(register.bank, size, &format!("COPY {}.{part}", name.text)),
            None if name.class == self.class(register.bank, size) => name.text.to_owned(),
            None => self.define(register.bank, size, &format!("COPY {}", name.text)),
        };
        let is_spare = read.subregister.is_none() && !cone.is_read_outside(body, read.name);
        self.hold(register, Held { text, size, half: None, writer: None, is_spare });
        Some(())
    }

    /// Writes one instruction in the place of `root`, where the `later` ones follow it.
    fn line(&mut self, line: &MachineInst, later: &[&MachineInst], root: usize) -> Option<()> {
        let Writer { machine, body, .. } = self.writer;
        let (table, llc) = (machine.table(), machine.family().backend());
        let (entry, first) = (&table.entries[line.instruction.entry], line.results[0]);
        (body.has_usual_floats || !entry.has_floats()).then_some(())?;
        body.restrictions.iter().all(|it| asm::is_allowed(table, it, line)).then_some(())?;
        let mut text = self.with_registers(line)?;
        let is_pinned = entry.results[0].place.pinned.is_some() && !self.is_flags(first);
        let pinned = if is_pinned { Some(llc.pinned_mask?) } else { None };
        if let Some(pinned) = pinned {
            (!body.nodes[root].is_pinned_live).then_some(())?;
            text += &format!(", implicit-def {pinned}");
        }
        text += &self.flag_operands(line, later, root)?;
        if table.has_trait(entry, llc.lanewise_trait) {
            if entry.has_floats() {
                text.insert_str(text.find(" = ").map_or(0, |at| at + 3), "nofpexcept ");
                text += ", implicit $mode";
            }
            text += ", implicit $exec";
        }
        self.lines.push(text);
        if let Some(pinned) = pinned {
            // The register allocator removes this copy unless two such masks are live at once.
            let text = self.define(first.bank, 64, &format!("COPY {pinned}"));
            self.hold(first, Held::written(text, 64, entry));
        }
        self.cost = self.cost + table.walk(&line.instruction, |_| {}).0;
        if let Some(Operand::Register(tied)) =
            entry.results[0].tied.map(|index| &line.instruction.operands[index])
        {
            self.consume(tied.first());
        }
        Some(())
    }

    /// The instruction on the function's virtual registers, without implicit operands.
    fn with_registers(&mut self, line: &MachineInst) -> Option<String> {
        let machine = self.writer.machine;
        let (table, llc) = (machine.table(), machine.family().backend());
        let entry = &table.entries[line.instruction.entry];
        let mut registers = Vec::new();
        let mut number = |register: &Register| {
            registers.push(*register);
            let numbered = Register::new(register.bank, registers.len() as u32 - 1, 1);
            if self.is_flags(*register) { *register } else { numbered }
        };
        let results = line.results.iter().map(&mut number).collect();
        let instruction = table.rename(&line.instruction, number);
        let text = mir::write(machine, &MachineInst { instruction, results })?;

        let mut out = String::new();
        for (position, piece) in text.split('%').enumerate() {
            let Some((number, rest)) = piece.split_once(':').filter(|_| position > 0) else {
                out += piece;
                continue;
            };
            let (size, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
            let size = size.parse().ok()?;
            out += &match number.parse::<usize>() {
                Err(_) => llc.zero_registers[usize::from(size > 32)].to_owned(),
                Ok(index) if index < line.results.len() => {
                    let text = self.fresh();
                    let named = format!("{text}:{}", self.class(registers[index].bank, size));
                    self.hold(registers[index], Held::written(text, size, entry));
                    named
                }
                Ok(index) => self.operand(registers[index], size)?,
            };
            out += rest;
        }
        Some(out)
    }

    /// The implicit operands for the flags. Fails if it would overwrite flags that are live.
    fn flag_operands(
        &self,
        line: &MachineInst,
        later: &[&MachineInst],
        root: usize,
    ) -> Option<String> {
        let Writer { machine, body, cone, .. } = self.writer;
        let (register, mut operands) = (machine.family().backend().flags, String::new());
        let writes = |line: &MachineInst| line.results.iter().any(|&each| self.is_flags(each));
        let reads = |line: &MachineInst| {
            let mut found = false;
            machine.table().rename(&line.instruction, |&each| found |= self.is_flags(each));
            found
        };
        if writes(line) {
            let flags = &body.names[body.nodes[root].flags_after];
            flags.users.iter().all(|&user| user <= root || cone.contains(user)).then_some(())?;
            let next = later.iter().find(|each| reads(each) || writes(each));
            let dead = if next.is_some_and(|next| reads(next)) { "" } else { "dead " };
            operands += &format!(", implicit-def {dead}{register}");
        }
        if reads(line) {
            operands += &format!(", implicit {register}");
        }
        Some(operands)
    }

    fn is_flags(&self, register: Register) -> bool {
        self.writer.machine.table().bank(register.bank).holds == Holds::Flags
    }

    fn output(&mut self, name: usize, register: Register) -> Option<()> {
        let Writer { machine, body, .. } = self.writer;
        let (table, root) = (machine.table(), &body.names[name]);
        let held = self.held.get(&register.first());
        let writer = held.and_then(|held| held.writer);
        let bank = table.bank(register.bank);
        if bank.holds == Holds::Masks {
            // The vector unit clears a mask's inactive lanes, and a ballot or a branch sees them.
            let is_lanewise =
                |entry| table.has_trait(entry, machine.family().backend().lanewise_trait);
            let was_cleared = matches!(&body.definition(name)?.1.kind,
                Kind::Run(old) if is_lanewise(&table.entries[old.entry]));
            let is_alike = was_cleared && writer.is_some_and(is_lanewise);
            (is_alike || self.has_only_lane_readers(name, MASK_DEPTH)).then_some(())?;
        }
        let is_part = matches!(bank.holds, Holds::Data { unit, .. } if root.size < unit);
        if bank.clears_upper_bits && is_part && self.may_be_widened(name) {
            let clears = |entry: &Entry| {
                let size = register_size(table, register.bank, entry.results[0].ty);
                size == root.size && !entry.keeps_upper_bits
            };
            writer.is_some_and(clears).then_some(())?;
        }
        let source = self.operand(register, root.size)?;
        self.lines.push(format!("{}:{} = COPY {source}", root.text, root.class));
        register.numbers().iter().for_each(|unit| {
            self.held.entry(*unit).and_modify(|held| held.is_spare = false);
        });
        Some(())
    }

    /// Whether something may rely on the zeros that the name's definition left above it. After
    /// llc's peephole pass, even an insertion into an undefined vector may.
    fn may_be_widened(&self, name: usize) -> bool {
        let body = self.writer.body;
        let mut users = body.names[name].users.iter().map(|&user| body.nodes[user].source);
        users.any(|user| match user.opcode {
            "COPY" => user.defs.iter().any(|def| def.is_virtual()),
            opcode => matches!(opcode, "SUBREG_TO_REG" | "INSERT_SUBREG" | "PHI"),
        })
    }

    fn has_only_lane_readers(&self, name: usize, depth: u32) -> bool {
        let Writer { machine, body, .. } = self.writer;
        let (table, llc) = (machine.table(), machine.family().backend());
        body.names[name].users.iter().map(|&user| &body.nodes[user]).all(|user| {
            let Kind::Run(instruction) = &user.kind else {
                return llc.lane_readers.contains(&user.source.opcode);
            };
            let mut reads_lanes = true;
            table.rename(instruction, |slot| {
                let is_mask = table.bank(slot.bank).holds == Holds::Masks;
                reads_lanes &= is_mask || user.reads[slot.read].name != name;
            });
            let passes_on = |&result: &usize| match body.is_flags(result) {
                true => body.names[result].users.is_empty(),
                false => depth > 0 && self.has_only_lane_readers(result, depth - 1),
            };
            let entry = &table.entries[instruction.entry];
            reads_lanes
                && (table.has_trait(entry, llc.lanewise_trait) || user.writes.iter().all(passes_on))
        })
    }

    /// A virtual register of exactly `size` bits that holds `register`.
    fn operand(&mut self, register: Register, size: u32) -> Option<String> {
        let ([low, high], bank) = (self.writer.machine.family().backend().halves, register.bank);
        if let (&[first, second], 64) = (register.numbers(), size) {
            if let (Some(a), Some(b)) = (self.held.get(&first), self.held.get(&second))
                && (&a.text, a.half, b.half) == (&b.text, Some(0), Some(1))
            {
                return Some(a.text.clone());
            }
            let [a, b] = [0, 1].map(|half| self.operand(register.unit(half), 32));
            [first, second].into_iter().for_each(|unit| self.consume(unit));
            let pair = format!("REG_SEQUENCE {}, %subreg.{low}, {}, %subreg.{high}", a?, b?);
            return Some(self.define(bank, size, &pair));
        }
        let Some(held) = self.held.get(&register.first()).cloned() else {
            return Some(self.define(bank, size, "IMPLICIT_DEF"));
        };
        let (text, llc) = (&held.text, self.writer.machine.family().backend());
        let part = match held.size.min(size) {
            _ if held.size == size => return Some(held.text),
            32 if held.size.max(size) == 64
                && !self.writer.machine.table().bank(bank).is_for_floats =>
            {
                if held.half == Some(1) { high } else { low }
            }
            64 => llc.low_vector?,
            _ => return None,
        };
        let source = if size < held.size {
            format!("COPY {text}.{part}")
        } else if held.writer.is_some_and(|entry| !entry.keeps_upper_bits) {
            format!("SUBREG_TO_REG 0, {text}, %subreg.{part}")
        } else {
            let garbage = self.define(bank, size, "IMPLICIT_DEF");
            format!("INSERT_SUBREG {garbage}, {text}, %subreg.{part}")
        };
        Some(self.define(bank, size, &source))
    }

    /// Counts a copy unless the unit's register can be taken over.
    fn consume(&mut self, unit: u32) {
        if let Some(held) = self.held.get_mut(&unit)
            && (!std::mem::take(&mut held.is_spare) || held.half.is_some())
        {
            self.cost = self.cost + MOVE;
        }
    }

    fn hold(&mut self, register: Register, held: Held<'m>) {
        let units = register.numbers();
        for (half, &unit) in units.iter().enumerate() {
            self.held
                .insert(unit, Held { half: (units.len() == 2).then_some(half), ..held.clone() });
        }
    }

    fn define(&mut self, bank: BankId, size: u32, source: &str) -> String {
        let name = self.fresh();
        self.lines.push(format!("{name}:{} = {source}", self.class(bank, size)));
        name
    }

    fn fresh(&mut self) -> String {
        *self.writer.next += 1;
        format!("%{}", *self.writer.next - 1)
    }

    fn class(&self, bank: BankId, size: u32) -> &'static str {
        let machine = self.writer.machine;
        let name = &machine.table().bank(bank).name;
        (machine.family().backend().register_class)(
            name,
            Type::int(size),
            &machine.target.features(),
        )
    }
}
