//! A function's selected instructions as a graph of definitions and uses.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::Interface;
use crate::machine::table::{BankId, Cost, Holds, Instruction, Restriction};
use crate::machine::target::Machine;
use crate::read::mir::syntax::{self, Block};

/// What a copy costs where the register allocator cannot remove it.
pub const MOVE: Cost = Cost { instructions: 1, issue: 1, latency: 1, bytes: 4 };

#[derive(Default)]
pub struct Body<'a> {
    pub nodes: Vec<Node<'a>>,
    pub names: Vec<Name<'a>>,
    pub numbers: FxHashMap<&'a str, usize>,
    /// Whether floats are known to round to nearest and to keep their denormals throughout.
    pub has_usual_floats: bool,
    pub restrictions: Vec<Restriction>,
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
    pub fn new(
        machine: &Machine,
        yaml: &'a str,
        blocks: &'a [Block],
        interface: &Interface,
    ) -> Self {
        let mut body = super::understand::nodes(machine, yaml, blocks, interface);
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
        let halves = machine.family().backend().halves;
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
}
