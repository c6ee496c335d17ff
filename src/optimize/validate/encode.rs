//! A claim under construction, and what is kept of each side as its trace is replayed.

use rustc_hash::FxHashSet;

use super::flow::{BlockExit, Paths, choose, implies};
use super::interface::ArgumentPiece;
use super::memory::{Footprint, InitialMemory, MemoryWrite};
use super::terms::{Copies, Taint, TermBuilder};
use super::trace::{AccessPromises, LeafRequirement, SourceEvent, Traces, Transfer, Unvalidated};
use crate::ir::{Op, Type, Value, mask, poison};
use crate::solve::prove::{Claim, Gap, Pair, Unproved};

/// The most nodes in a claim. Accesses that may overlap take a number that is quadratic in theirs.
const MAX_NODES: usize = 300_000;

/// How closely a claim follows the meaning of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// A proof stands, and a counterexample may be spurious.
    Abstract,
    /// Both stand, if no other thread runs and alias metadata is ignored.
    Exact,
    /// The same, but accesses that metadata might tell apart do not overlap. Only a counterexample
    /// stands.
    TrustingMetadata,
}

/// A claim, with what is needed to explain a counterexample. At every precision, its first inputs
/// are the same.
pub struct Encoded {
    pub claim: Claim,
    /// One for each pair.
    pub requirements: Vec<LeafRequirement>,
    pub arguments: Vec<ArgumentPiece>,
    /// What each load that is not of the code's own frame or constants finds in memory on entry.
    pub loads: Vec<InitialLoad>,
    /// Whether an address depends on a choice of the source's that the claim does not follow, so
    /// that neither a proof nor a counterexample stands.
    pub has_chosen_address: bool,
    /// The first line whose plain access, outside the frame, is not promised to be aligned to its size.
    pub unaligned: Option<usize>,
}

pub struct InitialLoad {
    pub runs: Value,
    pub address: Value,
    pub content: Value,
}

pub struct Encoder<'a> {
    pub traces: &'a Traces,
    pub precision: Precision,
    pub terms: TermBuilder,
    pub initial: InitialMemory,
    /// What the volatile or atomic load at each position reads.
    pub observed_values: Vec<Value>,
    pub loads: Vec<InitialLoad>,
    pub has_frozen_address: bool,
    pub has_chosen_address: bool,
    pub unaligned: Option<usize>,
    /// Whether a `freeze` gives what a machine would compute, so that addresses can use it.
    fixes_freezes: bool,
    inputs: Vec<Value>,
    copies: Copies,
    assumptions: Vec<Value>,
    pairs: Vec<(LeafRequirement, Pair)>,
    stated: FxHashSet<[Value; 2]>,
}

/// One side, as far as it has been replayed.
#[derive(Default)]
pub struct Replayed {
    pub paths: Paths,
    /// Whether the current block runs.
    pub gate: Value,
    /// The state of the current block, and of each that has been left.
    pub progress: OrderState,
    left: Vec<OrderState>,
    pub accesses: Vec<ReplayedAccess>,
    pub writes: Vec<MemoryWrite>,
    pub results: Vec<Value>,
}

#[derive(Clone, Copy, Default)]
pub struct OrderState {
    /// How many volatile and atomic accesses have run.
    pub observed: Value,
    /// How many of them acquire or release, if that is the same on all paths.
    pub epoch: Option<u32>,
}

/// An access to memory that the caller can see.
pub struct ReplayedAccess {
    /// Over the claim's values.
    pub transfer: Transfer,
    pub extent: Footprint,
    pub gate: Value,
    /// If it is volatile or atomic, how many such come before it.
    pub position: Option<Value>,
    pub is_paired: bool,
    /// Only the source has them.
    pub promises: Option<AccessPromises>,
}

/// The type of [`OrderState::observed`].
pub const COUNT: Type = Type::int(16);

impl<'a> Encoder<'a> {
    pub fn new(traces: &'a Traces, precision: Precision, fixes_freezes: bool) -> Self {
        let mut terms = TermBuilder::default();
        let inputs = traces.dag.input_types().iter().map(|&ty| terms.dag.input(ty)).collect();
        let is_consistent = precision != Precision::Abstract;
        let mut encoder = Encoder {
            traces,
            precision,
            terms,
            initial: InitialMemory { is_consistent, ..InitialMemory::default() },
            observed_values: Vec::new(),
            loads: Vec::new(),
            has_frozen_address: false,
            has_chosen_address: false,
            unaligned: None,
            fixes_freezes,
            inputs,
            copies: Copies::default(),
            assumptions: Vec::new(),
            pairs: Vec::new(),
            stated: FxHashSet::default(),
        };
        let objects = traces.entry.objects.iter().map(|object| (object.0, Taint::OBJECT));
        let events = traces.source.blocks.iter().flat_map(|block| &block.0);
        let locals = events.filter_map(|event| match *event {
            SourceEvent::Allocate(address, _) => Some((address, Taint::LOCAL)),
            _ => None,
        });
        for (pointer, taint) in
            objects.chain(locals).chain([(traces.entry.stack_pointer, Taint::STACK)])
        {
            let pointer = encoder.copy(pointer);
            encoder.terms.set_taint(pointer, taint);
        }
        encoder
    }

    pub fn is_exact(&self) -> bool {
        self.precision != Precision::Abstract
    }

    /// The claim's value for one of the traces'. The loads that it needs must have been bound.
    pub fn copy(&mut self, root: Value) -> Value {
        for value in self.copies.missing(&self.traces.dag, root) {
            let node = self.copies.over_copies(self.traces.dag[value]);
            let copy = match (node.op, node.operands()) {
                (Op::Input, _) => self.inputs[node.payload as usize],
                (Op::Freeze, &[operand])
                    if self.fixes_freezes
                        && !self
                            .terms
                            .taint(operand)
                            .intersects(Taint::NAN | Taint::FREE_FLOAT) =>
                {
                    // Where the operand is poison, another choice might explain a difference.
                    if self.is_exact() {
                        let always = self.truth(true);
                        self.assume_defined(always, operand);
                    }
                    self.terms.plain(operand)
                }
                _ => self.terms.add(node),
            };
            self.copies.bind(value, copy);
        }
        self.copies.of(root)
    }

    /// Says what a load of the traces' reads.
    pub fn bind(&mut self, load: Value, value: Value) {
        self.copies.bind(load, value);
    }

    /// Starts the next block of one side.
    pub fn enter(&mut self, side: &mut Replayed) -> Result<(), Unvalidated> {
        let (block, dag) = (side.paths.enter(), &mut self.terms.dag);
        let start = OrderState { observed: dag.constant(COUNT, 0), epoch: Some(0) };
        let join = |test, yes: OrderState, no: OrderState| OrderState {
            observed: choose(dag, test, yes.observed, no.observed),
            epoch: yes.epoch.filter(|_| yes.epoch == no.epoch),
        };
        side.progress = side.paths.merge(block, |from| side.left[from], join).unwrap_or(start);
        side.gate = side.paths.gate(dag);
        self.check_size()
    }

    pub fn leave(&mut self, side: &mut Replayed, exit: &BlockExit) {
        let cases = exit.cases.iter().map(|&(test, next)| (self.copy(test), next)).collect();
        side.paths.leave(BlockExit { cases, otherwise: exit.otherwise });
        side.left.push(side.progress);
    }

    pub fn check_size(&self) -> Result<(), Unvalidated> {
        (self.terms.dag.len() <= MAX_NODES).then_some(()).ok_or(Unvalidated::TooLarge)
    }

    pub fn truth(&mut self, truth: bool) -> Value {
        self.terms.dag.constant(Type::BOOL, truth.into())
    }

    pub fn is_always(&self, condition: Value) -> bool {
        self.terms.dag.as_constant(condition) == Some(mask(self.terms.dag[condition].ty.size()))
    }

    /// Takes it that `condition` holds wherever `gate` does.
    pub fn assume(&mut self, gate: Value, condition: Value) {
        let assumption = implies(&mut self.terms.dag, gate, condition);
        if !self.is_always(assumption) && self.stated.insert([assumption; 2]) {
            self.assumptions.push(assumption);
        }
    }

    pub fn assume_defined(&mut self, gate: Value, value: Value) {
        if !self.terms.is_defined(value) {
            let condition = poison::true_unless_poison(&mut self.terms.dag, value);
            self.assume(gate, condition);
        }
    }

    /// Asks that `actual` refine `expected`.
    pub fn pair(&mut self, requirement: LeafRequirement, expected: Value, actual: Value) {
        let is_result = matches!(requirement, LeafRequirement::Result { .. });
        if is_result || expected != actual && self.stated.insert([expected, actual]) {
            self.pairs.push((requirement, Pair::new(expected, actual)));
        }
    }

    /// Asks that two of the code's values be equal wherever `gate` holds.
    pub fn require(
        &mut self,
        requirement: LeafRequirement,
        gate: Value,
        [wanted, actual]: [Value; 2],
    ) {
        let actual = choose(&mut self.terms.dag, gate, actual, wanted);
        self.pair(requirement, wanted, actual);
    }

    pub fn finish(mut self) -> Encoded {
        if self.pairs.is_empty() {
            let yes = self.truth(true);
            self.pairs.push((LeafRequirement::Lemma, Pair::new(yes, yes)));
        }
        let pieces = self.traces.arguments.pieces.iter();
        let arguments = pieces.map(|&it| ArgumentPiece { content: self.copy(it.content), ..it });
        let arguments = arguments.collect();
        let reason = match self.precision {
            _ if self.has_chosen_address => Some(Unproved::ChosenAddress),
            Precision::Abstract => None,
            Precision::Exact => self.fixes_freezes.then_some(Unproved::ChosenAddress),
            Precision::TrustingMetadata => Some(Unproved::AliasMetadata),
        };
        let gap = reason.map(|reason| Gap::Incomplete { reason, stronger: None });
        let Encoder { terms, assumptions, pairs, loads, has_chosen_address, unaligned, .. } = self;
        let (requirements, pairs) = pairs.into_iter().unzip();
        let claim = Claim { dag: terms.dag, assumptions, pairs, gap };
        Encoded { claim, requirements, arguments, loads, has_chosen_address, unaligned }
    }
}
