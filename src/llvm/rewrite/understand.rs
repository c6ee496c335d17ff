//! Makes a [`Body`] of a function's instructions, and finds what each of them is.
//!
//! An instruction is understood only if it is pure, touches no physical register but the flags and
//! the zero registers, and has a meaning for every bit that it writes. Anything else is opaque.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Interface;
use super::body::{Body, Kind, MOVE, Name, Node, Read, Slot};
use crate::ir::Type;
use crate::machine::asm::MachineInst;
use crate::machine::asm::mir::{self, Selected, Word};
use crate::machine::table::{BankId, Cost, Holds, Place};
use crate::machine::target::Machine;
use crate::read::mir::syntax::{self, Block, Operand, RegisterFlags};

/// The nodes and names of a function. Copies are not yet looked through, nor users found.
pub fn nodes<'a>(
    machine: &Machine,
    yaml: &'a str,
    blocks: &'a [Block],
    interface: &Interface,
) -> Body<'a> {
    let flushes = yaml.lines().any(|line| {
        line.split_once("-denormals:").is_some_and(|(_, value)| value.trim() == "false")
    });
    let has_usual_floats = !flushes && !interface.has_other_floats;
    let restrictions = interface.restrictions.clone();
    let body = Body { has_usual_floats, restrictions, ..Body::default() };
    let mut reader = Reader { machine, body, readings: FxHashMap::default() };
    reader.declare(yaml, blocks);
    reader.link(blocks);
    reader.follow_pinned(blocks);
    for index in 0..reader.body.nodes.len() {
        reader.understand(index);
    }
    reader.body
}

/// An instruction, and the banks of its registers.
type Spelled<'a> = (Selected<'a>, SmallVec<[BankId; 4]>);

struct Reader<'a, 'm> {
    machine: &'m Machine,
    body: Body<'a>,
    /// What has been read so far, since most instructions recur.
    readings: FxHashMap<Spelled<'a>, Vec<MachineInst>>,
}

impl<'a> Reader<'a, '_> {
    /// Gives each virtual register and zero register a name, with its class.
    fn declare(&mut self, yaml: &'a str, blocks: &'a [Block]) {
        let listed = yaml.lines().filter_map(|line| {
            let (id, rest) = line.split_once("id: ")?.1.split_once(", class: ")?;
            Some((id, rest.split([',', ' ']).next()?))
        });
        let listed: FxHashMap<&str, &str> = listed.collect();
        let (machine, body) = (self.machine, &mut self.body);
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        for register in instructions.flat_map(syntax::Instruction::registers) {
            let is_zero = machine.family().backend().zero_registers.contains(&register.name);
            body.has_usual_floats &= !(register.is_def() && register.is_mode());
            if !register.is_virtual() && !is_zero {
                continue;
            }
            let number = *body.numbers.entry(register.name).or_insert_with(|| {
                body.names.push(Name { text: register.name, ..Name::default() });
                body.names.len() - 1
            });
            let name = &mut body.names[number];
            let class = register.class.or(is_zero.then_some(register.name));
            if let Some(class) = class.or_else(|| listed.get(&register.name[1..]).copied())
                && name.class.is_empty()
            {
                let ty = machine.family().register_class_type(class);
                (name.class, name.size) = (class, ty.map_or(0, Type::size));
                name.bank = machine.bank_of_class(class);
            }
        }
    }

    /// Makes an opaque node of each instruction.
    fn link(&mut self, blocks: &'a [Block]) {
        let (flag_register, body) = (self.machine.family().backend().flags, &mut self.body);
        let are_flags_passed = blocks.iter().any(|block| block.live_ins.contains(&flag_register));
        let mut stretch = 0;
        for block in blocks {
            let mut flags = body.names.len();
            body.names.push(Name::default());
            for source in &block.instructions {
                let (index, is_debug) = (body.nodes.len(), source.is_debug());
                let (mut reads, mut writes) = (SmallVec::<[Read; 3]>::new(), SmallVec::new());
                let mut writes_flags = false;
                for register in source.registers().filter(|_| !is_debug) {
                    let is_flags = register.name == flag_register;
                    let name =
                        body.numbers.get(register.name).copied().or(is_flags.then_some(flags));
                    match name {
                        _ if is_flags && register.is_def() => writes_flags = true,
                        Some(name) if !register.is_def() => {
                            reads.push(Read { name, subregister: register.subregister });
                        }
                        Some(name) if register.is_virtual() => {
                            let known = &mut body.names[name];
                            known.is_variable |= known.definition.replace(index).is_some()
                                || register.subregister.is_some();
                            writes.push(name);
                        }
                        Some(name) => writes.push(name),
                        None => stretch += usize::from(register.is_def() && register.is_barrier()),
                    }
                }
                if writes_flags {
                    flags = body.names.len();
                    body.names.push(Name { definition: Some(index), ..Name::default() });
                    writes.push(flags);
                }
                let mentions = reads.iter().map(|read| read.name).collect();
                let (kind, cost, flags_after) = (Kind::Opaque, Cost::default(), flags);
                body.nodes.push(Node {
                    source,
                    kind,
                    reads,
                    mentions,
                    writes,
                    stretch,
                    cost,
                    flags_after,
                    is_pinned_live: false,
                });
                stretch += usize::from(source.opcode.starts_with("INLINEASM"));
            }
            let is_wanted = |next: &Block| {
                next.live_ins.contains(&flag_register)
                    && (block.successors.is_empty() || block.successors.contains(&next.number))
            };
            // Flags that the next block reads have a user that is no node.
            body.names[flags].is_variable |= are_flags_passed && blocks.iter().any(is_wanted);
            if body.names[flags].is_variable {
                body.names[flags].users.push(usize::MAX);
            }
            stretch += 1;
        }
    }

    /// Finds after which nodes the mask register of short encodings is live.
    fn follow_pinned(&mut self, blocks: &[Block]) {
        let Some(pinned) = self.machine.family().backend().pinned_mask else { return };
        let is_part = |name: &str| name.starts_with(pinned);
        let is_passed = blocks.iter().flat_map(|block| &block.live_ins).any(|name| is_part(name));
        let mut nodes = self.body.nodes.iter_mut().rev();
        for block in blocks.iter().rev() {
            let mut is_live = is_passed;
            for node in nodes.by_ref().take(block.instructions.len()) {
                node.is_pinned_live = is_live;
                let mut registers = node.source.registers();
                is_live &= !registers.clone().any(|it| it.is_def() && it.name == pinned);
                is_live |= registers.any(|it| !it.is_def() && is_part(it.name));
            }
        }
    }

    fn understand(&mut self, index: usize) {
        let (llc, body) = (self.machine.family().backend(), &self.body);
        let node = &body.nodes[index];
        let source = node.source;
        let is_plain = |register: &syntax::Register| match body.numbers.get(register.name) {
            Some(&name) => {
                let name = &body.names[name];
                let is_known = name.bank.is_some() && name.size > 0 && register.ty.is_none();
                let odd = RegisterFlags::UNDEF | RegisterFlags::IMPLICIT;
                is_known && !name.is_variable && !register.flags.intersects(odd)
            }
            None if register.name == llc.flags => register.is_implicit(),
            None => register.is_implicit() && !register.is_def() && register.is_barrier(),
        };
        let is_candidate = !source.is_bundled
            && source.memory_operands.is_empty()
            && !source.flags.iter().any(|flag| flag.starts_with("frame-"))
            && source.annotations.iter().all(|each| each.starts_with("debug-location"))
            && !node.writes.is_empty()
            && node.writes.iter().all(|&name| !body.names[name].is_variable)
            && source.registers().all(is_plain);
        if is_candidate && let Some((kind, cost)) = self.moved(index).or_else(|| self.run(index)) {
            (self.body.nodes[index].kind, self.body.nodes[index].cost) = (kind, cost);
        }
    }

    /// What a node is if it only moves bits or makes a constant.
    fn moved(&self, index: usize) -> Option<(Kind, Cost)> {
        let (machine, body, free) = (self.machine, &self.body, Cost::default());
        let (llc, node) = (machine.family().backend(), &body.nodes[index]);
        let result = &body.names[*node.writes.first().filter(|_| node.writes.len() == 1)?];
        let bank = machine.table().bank(result.bank?);
        let all = |bank: &dyn Fn(BankId) -> bool, size| {
            node.reads.iter().all(|&read| {
                body.names[read.name].bank.is_some_and(bank)
                    && body.size(machine, read) == Some(size)
            })
        };
        let is_same = |bank| Some(bank) == result.bank;
        let [low, high] = llc.halves;
        let Holds::Data { widest, .. } = bank.holds else { return None };
        use Operand::{Immediate, Register, Subregister};
        Some(match (node.source.opcode, &node.source.operands[..]) {
            _ if !(32..=widest).contains(&result.size) => return None,
            ("COPY", [Register(_)]) if all(&is_same, result.size) => (Kind::Copy, free),
            ("COPY", [Register(_), ..])
                if !bank.is_uniform
                    && all(&|it| machine.table().bank(it).is_uniform, result.size) =>
            {
                (Kind::Broadcast, MOVE)
            }
            ("REG_SEQUENCE", &[Register(_), Subregister(a), Register(_), Subregister(b)])
                if [a, b] == [low, high] && all(&is_same, 32) =>
            {
                (Kind::Pair, free)
            }
            ("SUBREG_TO_REG", &[Immediate(0), Register(_), Subregister(part)])
                if part == low
                    && bank.clears_upper_bits
                    && all(&is_same, 32)
                    && self.has_zeros_above(node.reads[0]) =>
            {
                (Kind::Widen, free)
            }
            (opcode, &[Immediate(bits), ..]) if llc.constants.contains(&opcode) => {
                let moves = 0..(llc.moves_for_constant)(bits as u64);
                (Kind::Constant(bits as u128), moves.fold(free, |cost, _| cost + MOVE))
            }
            _ => return None,
        })
    }

    /// Whether the instruction that wrote a register cleared the bits above it. `SUBREG_TO_REG 0`
    /// claims so of any source, but llc also widens shift amounts with it, whatever lies above them.
    fn has_zeros_above(&self, read: Read) -> bool {
        let (table, llc) = (self.machine.table(), self.machine.family().backend());
        let name = &self.body.names[read.name];
        let is_whole = read.subregister.is_none() && !name.is_variable;
        let Some((_, node)) = self.body.definition(read.name).filter(|_| is_whole) else {
            return false;
        };
        match &node.kind {
            Kind::Run(instruction) => !table.entries[instruction.entry].keeps_upper_bits,
            Kind::Constant(_) => true,
            Kind::Copy => {
                let source = self.body.definition(node.reads[0].name);
                source.is_some_and(|(index, _)| Some(index) < name.definition)
                    && self.has_zeros_above(node.reads[0])
            }
            _ => llc.clearing_loads.iter().any(|load| node.source.opcode.starts_with(load)),
        }
    }

    /// What a node is if the table has it.
    fn run(&mut self, index: usize) -> Option<(Kind, Cost)> {
        let (machine, body, table) = (self.machine, &self.body, self.machine.table());
        let node = &body.nodes[index];
        mir::knows(machine, node.source.opcode).then_some(())?;
        let spelled = spelled(machine, body, node)?;
        let lines = self.readings.entry(spelled).or_insert_with_key(|(selected, banks)| {
            let fits = |number: usize, size, place: Place, ty| {
                let file = |bank| table.bank(bank).file;
                banks.get(number).is_some_and(|&bank| file(bank) == file(place.bank))
                    && size == mir::register_size(table, place.bank, ty)
            };
            mir::read(machine, selected, &fits)
        });

        let defs = node.source.defs.len();
        let flags = node.reads.iter().position(|read| body.is_flags(read.name));
        let holds = |bank: BankId| table.bank(bank).holds;
        let is_whole = |line: &&MachineInst| {
            let entry = &table.entries[line.instruction.entry];
            let results = entry.results.iter().filter(|it| holds(it.place.bank) != Holds::Flags);
            // Arithmetic leaves a NaN's bits open, which whatever reads them could observe.
            let is_exact = !entry.has_floats()
                || body.has_usual_floats
                    && node.source.flags.contains(&"nofpexcept")
                    && entry.results.iter().all(|result| result.ty == Type::BOOL);
            is_exact
                && !table.has_trait(entry, machine.family().backend().cross_lane_trait)
                && results.clone().count() == defs
                && results.zip(&node.writes).all(|(result, &name)| {
                    let is_mask = holds(result.place.bank) == Holds::Masks;
                    body.names[name].size == if is_mask { 64 } else { result.ty.size() }
                })
        };
        // Scalar logic reads as data or as lane masks, and follows what its operands are.
        let has_masks = node.reads.iter().any(|read| body.is_mask(machine, read.name));
        let gives_mask = |line: &&MachineInst| holds(line.results[0].bank) == Holds::Masks;
        // A vector instruction that ignores lanes is read in those of its first source.
        let lanes = node.reads.first().and_then(|read| match &body.definition(read.name)?.1.kind {
            Kind::Run(source) => Some(table.entries[source.entry].results[0].ty),
            _ => None,
        });
        let line = lines.iter().filter(is_whole).min_by_key(|line| {
            let entry = &table.entries[line.instruction.entry];
            let ty = entry.results[0].ty;
            let has_other_lanes = lanes.is_some_and(|lanes| lanes.is_vector() && lanes != ty);
            (gives_mask(line) != has_masks, mir::picks_lanes(table, entry), has_other_lanes)
        })?;
        let mut is_found = true;
        let instruction = table.rename(&line.instruction, |register| {
            let (bank, number) = (register.bank, register.first() as usize);
            let is_flags = holds(bank) == Holds::Flags;
            let read = if is_flags { flags } else { number.checked_sub(defs) };
            is_found &= read.is_some();
            Slot {
                read: read.unwrap_or(0),
                bank,
                condition: if is_flags { number as u16 } else { 0 },
            }
        });
        let cost = table.walk(&instruction, |_| {}).0;
        is_found.then_some((Kind::Run(instruction), cost))
    }
}

/// A node's instruction, if its operands are all numbers and registers of known classes.
fn spelled<'a>(machine: &Machine, body: &Body, node: &Node<'a>) -> Option<Spelled<'a>> {
    let mut banks = SmallVec::new();
    let mut size = |read: Read| {
        banks.push(body.names[read.name].bank?);
        body.size(machine, read)
    };
    let written = node.writes.get(..node.source.defs.len())?.iter();
    let results = written.map(|&name| size(Read { name, subregister: None }));
    let results = results.collect::<Option<_>>()?;
    let (mut sources, mut reads) = (SmallVec::new(), node.reads.iter().copied());
    for operand in &node.source.operands {
        match operand {
            Operand::Register(register) if register.is_implicit() => {}
            Operand::Register(_) => sources.push(Word::Register { size: size(reads.next()?)? }),
            Operand::Immediate(number) => sources.push(Word::Immediate(*number)),
            _ => return None,
        }
    }
    let reads_flags = node.reads.iter().any(|read| body.is_flags(read.name));
    Some((Selected { opcode: node.source.opcode, results, sources, reads_flags }, banks))
}
