//! Where the bits of a word come from, however it is shifted, masked, split and joined.

use egg::Id;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::graph::Graph;
use super::round::Round;
use crate::ir::{Op, OpSet, Type, mask};

pub const WORD: Type = Type::int(32);

/// The operators that put a word together from parts.
const JOINS: OpSet = Op::Or.bit() | Op::Xor.bit() | Op::Add.bit() | Op::Concat.bit();
/// All that a layout looks through.
pub const MOVES: OpSet = JOINS
    | Op::And.bit()
    | Op::Shl.bit()
    | Op::LShr.bit()
    | Op::AShr.bit()
    | Op::ZExt.bit()
    | Op::SExt.bit()
    | Op::Trunc.bit()
    | Op::Hi.bit();

/// The bits `mask` of a class that is shifted left by `distance`, or right if that is negative.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BitGroup {
    pub source: Id,
    pub distance: i32,
    pub mask: u32,
}

/// Groups with no bit in common, in order. The other bits are zeros.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BitLayout(pub SmallVec<[BitGroup; 4]>);

impl BitLayout {
    pub fn of(source: Id, mask: u32) -> BitLayout {
        BitLayout(smallvec![BitGroup { source, distance: 0, mask }]).masked(mask)
    }

    pub fn bits(&self) -> u32 {
        self.0.iter().fold(0, |all, group| all | group.mask)
    }

    pub fn masked(mut self, mask: u32) -> BitLayout {
        self.0.retain(|group| {
            group.mask &= mask;
            group.mask != 0
        });
        self
    }

    pub fn shifted(mut self, by: i32) -> BitLayout {
        for group in &mut self.0 {
            (group.distance, group.mask) = (group.distance + by, shift(group.mask, by));
        }
        self.masked(u32::MAX)
    }

    /// The field of `width` bits that starts at bit `at`.
    pub fn field(&self, at: u32, width: u32) -> BitLayout {
        self.clone().shifted(-(at as i32)).masked(mask(width) as u32)
    }

    /// With the groups of `other`, which has none of its bits.
    pub fn joined(mut self, other: BitLayout) -> BitLayout {
        self.0.extend(other.0);
        self.0.sort_unstable();
        self.0.dedup_by(|next, kept| {
            let is_same = (next.source, next.distance) == (kept.source, kept.distance);
            kept.mask |= if is_same { next.mask } else { 0 };
            is_same
        });
        self
    }

    /// The class of a word with this layout.
    pub fn build(&self, graph: &mut Graph) -> Id {
        let groups: SmallVec<[Id; 4]> = self.0.iter().map(|group| group.build(graph)).collect();
        let all = groups.into_iter().reduce(|a, b| graph.add(Op::Or, WORD, &[a, b]));
        all.unwrap_or_else(|| graph.constant(WORD, 0))
    }
}

impl BitGroup {
    /// Its bits where they are in the source.
    pub fn origin(self) -> u32 {
        shift(self.mask, -self.distance)
    }

    fn build(self, graph: &mut Graph) -> Id {
        let mut word = self.source;
        if graph.known(word).ty != WORD {
            word = graph.add(Op::ZExt, WORD, &[word]);
        }
        if self.distance != 0 {
            let op = if self.distance > 0 { Op::Shl } else { Op::LShr };
            word = with_constant(graph, op, word, self.distance.unsigned_abs());
        }
        let is_masked = graph.known(word).facts.maybe_ones(WORD) as u32 & !self.mask == 0;
        if is_masked { word } else { with_constant(graph, Op::And, word, self.mask) }
    }
}

pub fn with_constant(graph: &mut Graph, op: Op, word: Id, constant: u32) -> Id {
    let constant = graph.constant(WORD, constant.into());
    graph.add(op, WORD, &[word, constant])
}

/// To the left, or to the right if `by` is negative.
pub fn shift(bits: u32, by: i32) -> u32 {
    if by < 0 { bits.unbounded_shr(by.unsigned_abs()) } else { bits.unbounded_shl(by as u32) }
}

/// The layouts of a round's classes, by their simplest terms.
pub struct BitLayouts<'a> {
    round: &'a Round<'a>,
    known: FxHashMap<usize, BitLayout>,
}

impl<'a> BitLayouts<'a> {
    pub fn new(round: &'a Round<'a>) -> Self {
        BitLayouts { round, known: FxHashMap::default() }
    }

    /// The words that are put together from parts, with their layouts.
    pub fn of_joined_words(round: &'a Round<'a>) -> impl Iterator<Item = (usize, BitLayout)> {
        let mut layouts = BitLayouts::new(round);
        let is_joined =
            |&class: &usize| round.snapshot[class].known.ty == WORD && round.is_joined(class);
        (0..round.simplest.len()).filter(is_joined).map(move |class| (class, layouts.of(class)))
    }

    /// That of a scalar no wider than a word. What is not made of other bits is its own source.
    pub fn of(&mut self, class: usize) -> BitLayout {
        if let Some(known) = self.known.get(&class) {
            return known.clone();
        }
        let (id, known) = (self.round.snapshot[class].id, &self.round.snapshot[class].known);
        let own = BitLayout::of(id, known.facts.maybe_ones(known.ty) as u32);
        let layout = self.through_member(class, &own).map(|it| it.masked(own.bits()));
        self.known.entry(class).or_insert(layout.unwrap_or(own)).clone()
    }

    fn through_member(&mut self, class: usize, own: &BitLayout) -> Option<BitLayout> {
        let snapshot = self.round.snapshot;
        let member = self.round.simplest[class].1.filter(|it| it.op.is_in(MOVES))?;
        let constant = |class: usize| snapshot[class].known.constant.map(|bits| bits as u32);
        let member = member.orders().find(|it| constant(it.operand(0)).is_none())?;
        let (first, second) = (member.operand(0), member.operand(1));
        let from =
            Some(snapshot[first].known.ty).filter(|ty| !ty.is_vector() && ty.bits() <= 32)?;
        let amount = || constant(second).filter(|&by| by < from.bits()).map(|by| by as i32);
        let with_signs = |low: BitLayout, kept| low.joined(own.clone().masked(!mask(kept) as u32));
        Some(match member.op {
            Op::ZExt | Op::Trunc => self.of(first),
            Op::SExt => with_signs(self.of(first), from.bits()),
            Op::Hi => self.of(first).shifted(-(from.bits() as i32) / 2),
            Op::And => constant(second).map(|mask| self.of(first).masked(mask))?,
            Op::Shl => amount().map(|by| self.of(first).shifted(by))?,
            Op::LShr => amount().map(|by| self.of(first).shifted(-by))?,
            Op::AShr => {
                let by = amount()?;
                with_signs(self.of(first).shifted(-by), from.bits() - by as u32)
            }
            Op::Concat => self.of(first).joined(self.of(second).shifted(from.bits() as i32)),
            _ => self.round.is_joined(class).then(|| self.of(first).joined(self.of(second)))?,
        })
    }
}
