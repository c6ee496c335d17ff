//! Subjects, as tree-pattern matching calls what a pattern is matched against: the e-graph's
//! classes, and constants that it need not hold.

use egg::Id;
use rustc_hash::FxHashMap;

use crate::ir::{Facts, Op, OpSet, Shape, Type};
use crate::optimize::egraph::{FrozenNode, Snapshot};

/// A class that is not constant, or a constant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Subject(u32);

/// The operators at the top of a subject and one level down, as bit sets. A `trunc` shows those of
/// its source too, as the matcher sees it. `Input` is always there, so that no set is empty.
#[derive(Clone, Copy, Debug)]
pub struct SubjectOutline {
    pub top: OpSet,
    /// The top, without looking through a `trunc`.
    pub own: OpSet,
    /// The operators of its members, each with those of its operands. See [`pairs`].
    pub below: OpSet,
    /// The operators of the whole e-graph.
    pub anywhere: OpSet,
    /// Whether a comparison reads it, or the operands of one of its members.
    pub is_compared: bool,
    /// The width of its lanes. A constant has none, so that any extension may match it.
    pub bits: u32,
    /// The widths that its members compare, with 1 as the lowest bit. All, if there are none.
    pub compared: u128,
}

/// How many constants, for each class, may be made from further ones. A user's table could go on
/// for ever.
const CONSTANTS_PER_CLASS: usize = 1_000;

const ANYTHING: OpSet = Op::Input.bit();
const CONSTANT: SubjectOutline = SubjectOutline {
    top: ANYTHING | Op::Const.bit(),
    own: ANYTHING | Op::Const.bit(),
    below: 0,
    anywhere: 0,
    is_compared: false,
    bits: 0,
    compared: u128::MAX,
};

pub struct Subjects<'a> {
    pub snapshot: &'a Snapshot,
    of_classes: Vec<Subject>,
    outlines: Vec<SubjectOutline>,
    /// The type of each subject.
    types: Vec<Type>,
    /// Numbered after the classes.
    constants: Vec<u128>,
    /// How many subjects the e-graph has.
    native: usize,
    interned: FxHashMap<(Type, u128), Subject>,
}

impl<'a> Subjects<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let (of_classes, constants, interned) = Default::default();
        let types = snapshot.classes.iter().map(|class| class.known.ty).collect();
        let outlines = outlines(snapshot);
        let mut subjects =
            Subjects { snapshot, of_classes, outlines, types, constants, native: 0, interned };
        for (number, class) in (0..).zip(&snapshot.classes) {
            let constant = class.known.constant.map(|bits| subjects.intern(class.known.ty, bits));
            subjects.of_classes.push(constant.unwrap_or(Subject(number)));
        }
        Subjects { native: subjects.types.len(), ..subjects }
    }

    pub fn of(&self, class: usize) -> Subject {
        self.of_classes[class]
    }

    /// The subject of the class with this canonical id, if the snapshot's roots reach it.
    pub fn of_id(&self, id: Id) -> Option<Subject> {
        self.snapshot.number(id).map(|class| self.of(class))
    }

    pub fn intern(&mut self, ty: Type, bits: u128) -> Subject {
        *self.interned.entry((ty, bits)).or_insert_with(|| {
            self.types.push(ty);
            self.constants.push(bits);
            Subject(self.types.len() as u32 - 1)
        })
    }

    /// Whether it is a constant past the limit, which must be made without any further constant.
    pub fn is_last_resort(&self, subject: Subject) -> bool {
        subject.0 as usize > CONSTANTS_PER_CLASS * self.snapshot.classes.len()
    }

    pub fn class(&self, subject: Subject) -> Option<usize> {
        Some(subject.0 as usize).filter(|&number| number < self.snapshot.classes.len())
    }

    /// Whether the e-graph has it, as opposed to a constant that selection has made up.
    pub fn is_native(&self, subject: Subject) -> bool {
        (subject.0 as usize) < self.native
    }

    pub fn constant(&self, subject: Subject) -> Option<u128> {
        (subject.0 as usize).checked_sub(self.snapshot.classes.len()).map(|at| self.constants[at])
    }

    pub fn ty(&self, subject: Subject) -> Type {
        self.types[subject.0 as usize]
    }

    pub fn facts(&self, subject: Subject) -> Facts {
        let class = || self.snapshot[subject.0 as usize].known.facts;
        self.constant(subject).map_or_else(class, |bits| Facts::constant(self.ty(subject), bits))
    }

    pub fn is_uniform(&self, subject: Subject) -> bool {
        self.class(subject).is_none_or(|class| self.snapshot[class].known.is_uniform)
    }

    pub fn outline(&self, subject: Subject) -> SubjectOutline {
        self.class(subject).map_or(CONSTANT, |class| self.outlines[class])
    }

    pub fn with_op(&self, subject: Subject, op: Op) -> impl Iterator<Item = FrozenNode> + use<'a> {
        let snapshot = self.snapshot;
        self.class(subject).into_iter().flat_map(move |class| snapshot.with_op(class, op))
    }
}

/// A Bloom filter of the pairs of `op` with each operator `below` it.
pub fn pairs(op: Op, below: OpSet) -> OpSet {
    below.rotate_left(op as u32 * 37)
}

fn outlines(snapshot: &Snapshot) -> Vec<SubjectOutline> {
    let classes = 0..snapshot.classes.len();
    let with_sources = |class: usize, of: &dyn Fn(usize) -> u128| {
        snapshot
            .with_op(class, Op::Trunc)
            .fold(of(class), |all, member| all | of(member.operand(0)))
    };
    let own = |class: usize| {
        snapshot[class].known.constant.map_or(ANYTHING | snapshot[class].ops, |_| CONSTANT.top)
    };
    let tops: Vec<u128> = classes.clone().map(|class| with_sources(class, &own)).collect();
    let pairs_of = |member: &FrozenNode| {
        pairs(member.op, member.operands().fold(0, |all, each| all | tops[each]))
    };
    let below: Vec<u128> = classes
        .clone()
        .map(|class| snapshot.members(class).iter().map(pairs_of).fold(0, |all, each| all | each))
        .collect();
    let mut is_read = vec![false; tops.len()];
    for member in classes.clone().flat_map(|class| snapshot.members(class)) {
        member.operands().for_each(|each| is_read[each] |= member.op.shape() == Shape::Compare);
    }
    let compared = |class: usize| {
        let members = snapshot.members(class).iter();
        let comparisons = members.filter(|each| each.op.shape() == Shape::Compare);
        comparisons.map(|each| 1 << (snapshot[each.operand(0)].known.ty.bits() - 1))
    };
    let anywhere = snapshot.classes.iter().fold(0, |all, class| all | class.ops);
    let outline = |class: usize| SubjectOutline {
        top: tops[class],
        anywhere,
        own: own(class),
        compared: compared(class).reduce(|a, b| a | b).unwrap_or(u128::MAX),
        bits: snapshot[class].known.ty.bits(),
        below: with_sources(class, &|each| below[each]),
        is_compared: is_read[class]
            || snapshot.members(class).iter().any(|each| each.operands().all(|at| is_read[at])),
    };
    classes.map(outline).collect()
}
