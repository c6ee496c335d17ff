//! An estimate of the registers that a function needs, for where no second run can measure them.
//!
//! It counts the words that are live at each instruction. LLVM has yet to schedule the function, so
//! each block is taken in an order that keeps few alive. Copies and pairs within one register file are
//! taken to be coalesced, so they only give a word another name.

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::machine::target::{Occupancy, RegisterCounts};
use crate::read::mir::syntax::MirOperand;
use crate::read::mir::{BlockId, Inst, InstId, MachineFunction, Operation, Read, RegId};

/// The most registers that a function had live at once, against which its new forms are held.
pub struct PressureLimit<'a> {
    occupancy: &'a Occupancy,
    features: Vec<&'a str>,
    peak: RegisterCounts,
}

impl<'a> PressureLimit<'a> {
    pub fn new(occupancy: &'a Occupancy, features: Vec<&'a str>, old: &MachineFunction) -> Self {
        let all = Liveness::new(occupancy, old).pressures();
        let peak = [0, 1].map(|file| all.iter().map(|it| it.1[file]).max().unwrap_or(0));
        log::debug!("at most {peak:?} registers are live");
        PressureLimit { occupancy, features, peak }
    }

    /// The instructions of `new` at which there may be room for fewer waves. The allocator needs a
    /// few registers more than are live, so a rise counts if it crosses a step at any such margin.
    pub fn excesses(&self, new: &MachineFunction) -> Vec<InstId> {
        let is_excess = |counts: RegisterCounts| {
            (0..=self.occupancy.margin).any(|margin| {
                let waves = |it: RegisterCounts| {
                    (self.occupancy.waves)(it.map(|count| count + margin), &self.features)
                };
                waves(counts) < waves(self.peak)
            })
        };
        let all = Liveness::new(self.occupancy, new).pressures().into_iter();
        all.filter_map(|(id, counts)| is_excess(counts).then_some(id)).collect()
    }
}

/// One register's worth of a virtual register.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct LiveWord {
    reg: RegId,
    index: u64,
    file: usize,
}

struct Liveness<'a> {
    function: &'a MachineFunction<'a>,
    /// The words that each register holds, by the registers that first held them.
    words: SecondaryMap<RegId, Vec<LiveWord>>,
    /// Whether an instruction does more than rename words.
    is_real: SecondaryMap<InstId, bool>,
}

impl<'a> Liveness<'a> {
    fn new(occupancy: &Occupancy, function: &'a MachineFunction<'a>) -> Self {
        let (words, is_real) = (SecondaryMap::new(), SecondaryMap::with_default(true));
        let mut liveness = Liveness { function, words, is_real };
        for (reg, described) in function.regs.iter().filter(|it| !function.is_undefined(it.0)) {
            let counts = described.class.map(occupancy.units).unwrap_or_default();
            let of_file =
                |file: usize| (0..counts[file]).map(move |index| LiveWord { reg, index, file });
            liveness.words[reg] = (0..counts.len()).flat_map(of_file).collect();
        }
        for (id, inst) in function.insts.iter() {
            if let ("COPY" | "REG_SEQUENCE", &[reg]) = (inst.syntax.opcode, &inst.writes[..]) {
                let sources: Vec<_> = liveness.read_by(inst).collect();
                let files = |words: &[LiveWord]| Vec::from_iter(words.iter().map(|it| it.file));
                if files(&sources) == files(&liveness.words[reg]) {
                    (liveness.words[reg], liveness.is_real[id]) = (sources, false);
                }
            }
        }
        liveness
    }

    fn read(&self, Read { reg, part }: Read) -> impl Iterator<Item = LiveWord> {
        let known = part.filter(|part| part.size > 0);
        let (first, count) =
            known.map_or((0, u32::MAX), |it| (it.offset / 32, it.size.div_ceil(32)));
        self.words[reg].iter().copied().skip(first as usize).take(count as usize)
    }

    fn read_by(&self, inst: &Inst) -> impl Iterator<Item = LiveWord> {
        inst.reads.iter().flat_map(|&read| self.read(read))
    }

    /// The registers in use around each instruction.
    fn pressures(&self) -> Vec<(InstId, RegisterCounts)> {
        let (mut live_out, mut pressures) = (self.live_out(), Vec::new());
        for (block, described) in self.function.blocks.iter() {
            let (mut live, mut counts) = (std::mem::take(&mut live_out[block]), [0; 2]);
            live.iter().for_each(|word| counts[word.file] += 1);
            let mut queue = ReadyQueue::new(self, &described.insts);
            while let Some(id) = queue.pop(&live) {
                let (inst, after) = (&self.function.insts[id], counts);
                for word in inst.writes.iter().flat_map(|&reg| &self.words[reg]) {
                    counts[word.file] -= u64::from(live.remove(word));
                }
                self.read_by(inst)
                    .for_each(|word| counts[word.file] += u64::from(live.insert(word)));
                pressures.push((id, [0, 1].map(|file| counts[file].max(after[file]))));
            }
        }
        pressures
    }

    /// Walks from each use back to its definition.
    fn live_out(&self) -> SecondaryMap<BlockId, FxHashSet<LiveWord>> {
        let function = self.function;
        let mut predecessors = SecondaryMap::<BlockId, Vec<BlockId>>::new();
        for (id, block) in function.blocks.iter() {
            block.successors.iter().for_each(|&next| predecessors[next].push(id));
        }
        let is_from = |word: LiveWord, block| {
            function.definition(word.reg).is_none_or(|it| it.block == block)
        };
        let mut pending = Vec::new();
        for (_, inst) in function.insts.iter().filter(|&(id, _)| self.is_real[id]) {
            // A phi reads each value at the end of the block that it comes from.
            let mut incoming = inst.syntax.operands.iter().filter_map(|operand| match operand {
                MirOperand::Block(number) if inst.syntax.opcode == "PHI" => Some(*number),
                _ => None,
            });
            for (&read, from) in inst.reads.iter().map(|read| (read, incoming.next())) {
                for word in self.read(read).filter(|&it| from.is_some() || !is_from(it, inst.block))
                {
                    let edges = predecessors[inst.block].iter();
                    let edges = edges
                        .filter(|&&it| from.is_none_or(|from| function.blocks[it].number == from));
                    pending.extend(edges.map(|&block| (word, block)));
                }
            }
        }
        let mut live_out = SecondaryMap::<_, FxHashSet<_>>::new();
        while let Some((word, block)) = pending.pop() {
            if live_out[block].insert(word) && !is_from(word, block) {
                pending.extend(predecessors[block].iter().map(|&before| (word, before)));
            }
        }
        live_out
    }
}

/// Schedules a block from its end, by taking the instruction that leaves the fewest words live.
struct ReadyQueue<'l, 'a> {
    liveness: &'l Liveness<'a>,
    ready: Vec<InstId>,
    /// For each instruction, those that must come before it, and how many wait to come after it.
    earlier: FxHashMap<InstId, Vec<InstId>>,
    waiting: FxHashMap<InstId, usize>,
}

impl<'l, 'a> ReadyQueue<'l, 'a> {
    fn new(liveness: &'l Liveness<'a>, block: &[InstId]) -> Self {
        let function = liveness.function;
        let (mut earlier, mut waiting) = (FxHashMap::default(), FxHashMap::default());
        let mut last_pinned = None;
        let is_work =
            |id: &&InstId| liveness.is_real[**id] && function.insts[**id].syntax.opcode != "PHI";
        for &id in block.iter().filter(is_work) {
            let inst = &function.insts[id];
            let sources = liveness.read_by(inst).filter_map(|it| function.regs[it.reg].definition);
            let mut before: Vec<_> = sources.filter(|it| waiting.contains_key(it)).collect();
            if inst.operation == Operation::Pinned {
                before.extend(last_pinned.replace(id));
            }
            before.iter().for_each(|it| *waiting.entry(*it).or_default() += 1);
            waiting.insert(id, 0);
            earlier.insert(id, before);
        }
        let ready = block.iter().copied().filter(|id| waiting.get(id) == Some(&0)).collect();
        ReadyQueue { liveness, ready, earlier, waiting }
    }

    fn pop(&mut self, live: &FxHashSet<LiveWord>) -> Option<InstId> {
        let Liveness { function, words, .. } = self.liveness;
        let rank = |&at: &usize| {
            let (id, inst) = (self.ready[at], &function.insts[self.ready[at]]);
            let born = self.liveness.read_by(inst).filter(|it| !live.contains(it)).count();
            let freed =
                inst.writes.iter().flat_map(|&it| &words[it]).filter(|it| live.contains(it));
            (inst.scheduling_region, freed.count() as isize - born as isize, id)
        };
        let id = self.ready.swap_remove((0..self.ready.len()).max_by_key(rank)?);
        for before in &self.earlier[&id] {
            let count = self.waiting.entry(*before).or_default();
            *count -= 1;
            self.ready.extend((*count == 0).then_some(*before));
        }
        Some(id)
    }
}
