//! A function's selected instructions as a graph of definitions and uses.
//!
//! An instruction is understood only if it is pure, touches no physical register but the flags and
//! the zero registers, and has a meaning for every bit that it writes. Anything else is opaque.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::notation::{self, Notation};
use crate::asm::Line;
use crate::ir::Type;
use crate::read::mir::syntax::{self, Block, Operand, RegisterFlags};
use crate::rules::{BankId, Cost, Holds, Instruction};
use crate::target::Machine;

/// What a copy costs where the register allocator cannot remove it.
pub const MOVE: Cost = Cost { instructions: 1, issue: 1, latency: 1, bytes: 4 };

pub struct Body<'a> {
    pub nodes: Vec<Node<'a>>,
    pub names: Vec<Name<'a>>,
    pub numbers: FxHashMap<&'a str, usize>,
}

/// A virtual register, or one state of the flags.
#[derive(Default)]
pub struct Name<'a> {
    pub text: &'a str,
    pub class: &'a str,
    pub bank: Option<BankId>,
    pub size: u32,
    pub definition: Option<usize>,
    /// Whether it is written more than once or in part, and so stands for no one value.
    pub is_variable: bool,
    /// The live nodes that read it, directly or through copies.
    pub users: Vec<usize>,
}

pub struct Node<'a> {
    pub source: &'a syntax::Instruction<'a>,
    pub kind: Kind,
    /// For an understood node, with plain copies looked through.
    pub reads: SmallVec<[Read<'a>; 3]>,
    /// The names that the text mentions, as against those that `reads` leads to.
    pub mentions: SmallVec<[usize; 3]>,
    /// Its virtual registers, then the flags.
    pub writes: SmallVec<[usize; 2]>,
    /// Nodes with one number are in one block, with no write of the exec mask between them.
    pub stretch: usize,
    pub cost: Cost,
    /// The state of the flags after it.
    pub flags_after: usize,
    /// Whether the one mask register that short encodings write is live after it.
    pub is_pinned_live: bool,
}

pub enum Kind {
    Opaque,
    Constant(u128),
    /// Gives another name to its source.
    Copy,
    /// Copies its source from a bank that all threads share.
    Broadcast,
    /// Joins a low and a high half.
    Pair,
    /// Takes a register with the zeros that its definition left above it.
    Widen,
    /// A table instruction, each of whose registers is an index into the node's reads.
    Run(Instruction<Slot>),
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub read: usize,
    pub bank: BankId,
    /// Which condition it is, among flags.
    pub condition: u16,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Read<'a> {
    pub name: usize,
    pub subregister: Option<&'a str>,
}

impl<'a> Body<'a> {
    /// `yaml` is the text before the body, which may give the registers' classes.
    pub fn new(machine: &Machine, notation: &Notation, yaml: &'a str, blocks: &'a [Block]) -> Self {
        let body = Body { nodes: Vec::new(), names: Vec::new(), numbers: FxHashMap::default() };
        let has_usual_floats = !yaml.lines().any(|line| {
            line.split_once("-denormals:").is_some_and(|(_, value)| value.trim() == "false")
        });
        let mut reader = Reader { machine, notation, body, has_usual_floats, seen: <_>::default() };
        reader.declare(yaml, blocks);
        reader.link(blocks);
        reader.follow_pinned(blocks);
        for index in 0..reader.body.nodes.len() {
            reader.understand(index);
        }
        let mut body = reader.body;
        body.look_through_copies(machine);
        body.find_users();
        body
    }

    pub fn is_flags(&self, name: usize) -> bool {
        self.names[name].text.is_empty()
    }

    pub fn definition(&self, name: usize) -> Option<(usize, &Node<'a>)> {
        self.names[name].definition.map(|index| (index, &self.nodes[index]))
    }

    pub fn size(&self, machine: &Machine, read: Read) -> Option<u32> {
        match read.subregister {
            Some(name) => Some(machine.family().subregister(name)?.1),
            None => Some(self.names[read.name].size).filter(|&size| size > 0),
        }
    }

    /// Whether an instruction is known to write the name as a lane mask.
    pub fn is_mask(&self, machine: &Machine, name: usize) -> bool {
        let Some((_, Node { kind: Kind::Run(run), writes, .. })) = self.definition(name) else {
            return false;
        };
        let table = machine.table();
        let holds =
            table.entries[run.entry].results.iter().map(|it| table.bank(it.place.bank).holds);
        let mut written = holds.filter(|&holds| holds != Holds::Flags).zip(writes);
        written.any(|(holds, &written)| written == name && holds == Holds::Masks)
    }

    /// Nodes are visited in order, so each step finds its source's reads already resolved.
    fn look_through_copies(&mut self, machine: &Machine) {
        let halves = machine.family().llc().halves;
        for index in 0..self.nodes.len() {
            if matches!(self.nodes[index].kind, Kind::Opaque) {
                continue;
            }
            let step = |read: Read<'a>| {
                let (_, node) = self.definition(read.name)?;
                let half = halves.iter().position(|&half| Some(half) == read.subregister);
                match (&node.kind, read.subregister, half) {
                    (Kind::Copy, None, _) => Some(node.reads[0]),
                    (Kind::Copy, subregister, _) if node.reads[0].subregister.is_none() => {
                        Some(Read { subregister, ..node.reads[0] })
                    }
                    (Kind::Pair | Kind::Widen, _, Some(half)) => node.reads.get(half).copied(),
                    _ => None,
                }
            };
            let twice = |&read: &Read<'a>| step(read).map_or(read, |it| step(it).unwrap_or(it));
            self.nodes[index].reads = self.nodes[index].reads.iter().map(twice).collect();
        }
    }

    fn find_users(&mut self) {
        let mut is_live: Vec<bool> = self.nodes.iter().map(Node::is_opaque).collect();
        let mut pending: Vec<usize> = (0..is_live.len()).filter(|&index| is_live[index]).collect();
        while let Some(index) = pending.pop() {
            for read in &self.nodes[index].reads {
                let name = &mut self.names[read.name];
                let is_new = name.users.last() != Some(&index) && !name.text.starts_with('$');
                name.users.extend(is_new.then_some(index));
                pending.extend(
                    name.definition.filter(|&at| !std::mem::replace(&mut is_live[at], true)),
                );
            }
        }
    }
}

impl Node<'_> {
    pub fn is_opaque(&self) -> bool {
        matches!(self.kind, Kind::Opaque)
    }

    pub fn is_debug(&self) -> bool {
        self.source.opcode.starts_with("DBG_")
    }
}

/// An instruction's text, the banks of its registers, and whether it reads the flags.
type Spelled = (String, SmallVec<[BankId; 4]>, bool);

struct Reader<'a, 'm> {
    machine: &'m Machine,
    notation: &'m Notation,
    body: Body<'a>,
    has_usual_floats: bool,
    seen: FxHashMap<Spelled, Vec<Line>>,
}

impl<'a> Reader<'a, '_> {
    fn declare(&mut self, yaml: &'a str, blocks: &'a [Block]) {
        let listed = yaml.lines().filter_map(|line| {
            let (id, rest) = line.split_once("id: ")?.1.split_once(", class: ")?;
            Some((id, rest.split([',', ' ']).next()?))
        });
        let listed: FxHashMap<&str, &str> = listed.collect();
        let (machine, body) = (self.machine, &mut self.body);
        let instructions = blocks.iter().flat_map(|block| &block.instructions);
        for register in instructions.flat_map(syntax::Instruction::registers) {
            let is_zero = machine.family().llc().zero_registers.contains(&register.name);
            self.has_usual_floats &= !(register.is_def() && register.name == "$mode");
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
        let (flag_register, body) = (self.machine.family().llc().flags, &mut self.body);
        let are_flags_passed = blocks.iter().any(|block| block.live_ins.contains(&flag_register));
        let mut stretch = 0;
        for block in blocks {
            let mut flags = body.names.len();
            body.names.push(Name::default());
            for source in &block.instructions {
                let (index, is_debug) = (body.nodes.len(), source.opcode.starts_with("DBG_"));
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
                        None => {
                            stretch += usize::from(register.is_def() && is_barrier(register.name))
                        }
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

    fn follow_pinned(&mut self, blocks: &[Block]) {
        let Some(pinned) = self.machine.family().llc().pinned_mask else { return };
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
        let (llc, body) = (self.machine.family().llc(), &self.body);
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
            None => register.is_implicit() && !register.is_def() && is_barrier(register.name),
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

    fn moved(&mut self, index: usize) -> Option<(Kind, Cost)> {
        let (machine, body, free) = (self.machine, &self.body, Cost::default());
        let (llc, node) = (machine.family().llc(), &body.nodes[index]);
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
                if part == low && bank.clears_upper_bits && all(&is_same, 32) =>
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

    fn run(&mut self, index: usize) -> Option<(Kind, Cost)> {
        let (machine, body, table) = (self.machine, &self.body, self.machine.table());
        let node = &body.nodes[index];
        self.notation.knows(machine, node.source.opcode).then_some(())?;
        let defs = node.source.defs.len();
        let mut sizes = node.writes[..defs].iter().map(|&name| Read { name, subregister: None });
        let (mut banks, mut reads) = (SmallVec::<[BankId; 4]>::new(), node.reads.iter().copied());
        let mut token = |read: Read| {
            banks.push(body.names[read.name].bank?);
            Some(format!("%{}:{}", banks.len() - 1, body.size(machine, read)?))
        };
        let results: Vec<String> = sizes.by_ref().map(&mut token).collect::<Option<_>>()?;
        let mut sources = Vec::new();
        for operand in &node.source.operands {
            match operand {
                Operand::Register(register) if register.is_implicit() => {}
                Operand::Register(_) => sources.push(token(reads.next()?)?),
                Operand::Immediate(number) => sources.push(number.to_string()),
                _ => return None,
            }
        }
        let equals = if defs == 0 { "" } else { " = " };
        let text = [&results.join(", "), equals, node.source.opcode, " ", &sources.join(", ")];
        let flags = node.reads.iter().position(|read| body.is_flags(read.name));
        let lines = self.seen.entry((text.concat(), banks, flags.is_some())).or_insert_with_key(
            |(text, banks, reads_flags)| self.notation.read(machine, text, banks, *reads_flags),
        );

        let holds = |bank: BankId| table.bank(bank).holds;
        let is_whole = |line: &&Line| {
            let entry = &table.entries[line.instruction.entry];
            let results = entry.results.iter().filter(|it| holds(it.place.bank) != Holds::Flags);
            // Arithmetic leaves a NaN's bits open, which whatever reads them could observe.
            let is_exact = !notation::has_floats(entry)
                || self.has_usual_floats
                    && node.source.flags.contains(&"nofpexcept")
                    && entry.results.iter().all(|result| result.ty == Type::BOOL);
            is_exact
                && !table.has_trait(entry, machine.family().llc().cross_lane_trait)
                && results.clone().count() == defs
                && results.zip(&node.writes).all(|(result, &name)| {
                    let is_mask = holds(result.place.bank) == Holds::Masks;
                    body.names[name].size == if is_mask { 64 } else { result.ty.size() }
                })
        };
        // Scalar logic reads as data or as lane masks, and follows what its operands are.
        let has_masks = node.reads.iter().any(|read| body.is_mask(machine, read.name));
        let gives_mask = |line: &&Line| holds(line.results[0].bank) == Holds::Masks;
        // A vector instruction that ignores lanes is read in those of its first source.
        let lanes = node.reads.first().and_then(|read| match &body.definition(read.name)?.1.kind {
            Kind::Run(source) => Some(table.entries[source.entry].results[0].ty),
            _ => None,
        });
        let line = lines.iter().filter(is_whole).min_by_key(|line| {
            let entry = &table.entries[line.instruction.entry];
            let ty = entry.results[0].ty;
            let has_other_lanes = lanes.is_some_and(|lanes| lanes.is_vector() && lanes != ty);
            (gives_mask(line) != has_masks, notation::picks_lanes(table, entry), has_other_lanes)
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

/// Whether the register says which threads run, or how floats are computed.
fn is_barrier(register: &str) -> bool {
    register.starts_with("$exec") || register == "$mode"
}
