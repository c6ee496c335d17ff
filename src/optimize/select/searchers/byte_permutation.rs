//! The searcher `byte-permutation`: finds each word that only rearranges the bytes of two others.
//!
//! It proposes the operands `(a b selector)`. Each byte of the selector says where that byte of
//! the result comes from: 0 to 3 are the bytes of `b`, 4 to 7 those of `a`, 12 is zeros and 13
//! ones.

use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use crate::ir::{Op, Type};
use crate::optimize::egraph::FrozenNode;
use crate::optimize::select::matcher::{OperandBinding, OperandBindings};
use crate::optimize::select::subjects::{Subject, Subjects};

/// How many layouts are kept for a class. Those that cover the most operations are kept.
const MAX_LAYOUTS: usize = 8;
/// How many more are kept that cover the fewest and read whole words, which other results may share.
const MAX_NEAR_LAYOUTS: usize = 6;
/// How many operations below the proposed word are looked through.
const MAX_DEPTH: u32 = 10;
const WORD: Type = Type::int(32);

/// Where a byte comes from.
#[derive(Clone, Copy, PartialEq)]
enum Byte {
    Zeros,
    Ones,
    Of(Subject, u8),
    /// A mixture, which is of use only if it is masked away.
    Mixed,
}

#[derive(Clone)]
struct ByteLayout {
    /// Lowest first. Those past the value's width are zeros.
    bytes: [Byte; 4],
    /// How many operations it covers, counted as a tree.
    size: u8,
}

type Found = SmallVec<[ByteLayout; MAX_LAYOUTS + 1]>;

/// The layouts of the classes seen so far. The last of each is the class as its own source.
#[derive(Default)]
pub struct Layouts(FxHashMap<Subject, Found>);

pub fn propose(
    layouts: &mut Layouts,
    subjects: &mut Subjects,
    subject: Subject,
) -> Vec<OperandBindings> {
    let layouts = layouts.of(subjects, subject, 0);
    let operands = |layout: &ByteLayout| {
        let sources = layout.sources();
        let (low, high) = (*sources.first()?, *sources.last()?);
        let selector = layout.bytes.map(|byte| match byte {
            Byte::Zeros | Byte::Mixed => 12,
            Byte::Ones => 13,
            Byte::Of(source, index) => index + if source == low { 0 } else { 4 },
        });
        let selector = subjects.intern(WORD, u32::from_le_bytes(selector).into());
        Some([high, low, selector].map(OperandBinding::Subject).into_iter().collect())
    };
    let is_useful = |layout: &&ByteLayout| layout.size > 1 && !layout.bytes.contains(&Byte::Mixed);
    layouts.iter().filter(is_useful).filter_map(operands).collect()
}

impl Layouts {
    fn of(&mut self, subjects: &Subjects, subject: Subject, depth: u32) -> Found {
        if let Some(found) = self.0.get(&subject) {
            return found.clone();
        }
        let Some(own) = ByteLayout::own(subjects, subject) else { return Found::new() };
        let Some(class) = subjects.class(subject).filter(|_| depth < MAX_DEPTH) else {
            return smallvec![own];
        };
        // A class that is reached again from below is its own source there.
        self.0.insert(subject, smallvec![own.clone()]);
        let mut found = Vec::new();
        for &member in subjects.snapshot.members(class) {
            found.extend(self.of_member(subjects, member, subjects.ty(subject), depth));
        }
        found.retain(|each| {
            let sources = each.sources();
            matches!(sources.len(), 1 | 2) && !sources.contains(&subject)
        });
        found.sort_by_key(|each| (each.bytes.contains(&Byte::Mixed), std::cmp::Reverse(each.size)));
        let is_word = |&source: &Subject| {
            subjects.facts(source).maybe_ones(subjects.ty(source)) == u32::MAX.into()
        };
        let is_on_words = |each: &&ByteLayout| {
            !each.bytes.contains(&Byte::Mixed) && each.sources().iter().all(is_word)
        };
        let mut kept = Found::new();
        let mut keep = |layouts: &mut dyn Iterator<Item = &ByteLayout>, count: usize| {
            let limit = kept.len() + count;
            for layout in layouts {
                if kept.len() < limit && kept.iter().all(|each| each.bytes != layout.bytes) {
                    kept.push(layout.clone());
                }
            }
        };
        keep(&mut found.iter(), MAX_LAYOUTS);
        keep(&mut found.iter().rev().filter(is_on_words), MAX_NEAR_LAYOUTS);
        kept.push(own);
        self.0.insert(subject, kept.clone());
        kept
    }

    fn of_member(
        &mut self,
        subjects: &Subjects,
        member: FrozenNode,
        ty: Type,
        depth: u32,
    ) -> Found {
        let count = ty.bits() as usize / 8;
        let operand = |index| subjects.of(member.operand(index));
        let amount = |index| {
            let bits = subjects.constant(operand(index))?;
            (bits % 8 == 0 && bits < ty.bits().into()).then_some(bits as usize / 8)
        };
        let (arity, by) = match member.op {
            Op::ZExt | Op::Trunc | Op::Bswap => (1, Some(0)),
            Op::Shl | Op::LShr => (1, amount(1)),
            Op::And | Op::Or | Op::Xor | Op::Add => (2, Some(0)),
            Op::Fshr => (2, amount(2)),
            _ => (0, None),
        };
        let Some(by) = by else { return Found::new() };
        let byte = |a: &[Byte; 4], b: &[Byte; 4], at: usize| match (member.op, a[at], b[at]) {
            _ if at >= count => Byte::Zeros,
            (Op::ZExt | Op::Trunc, byte, _) => byte,
            (Op::Bswap, ..) => a[count - 1 - at],
            (Op::Shl, ..) => at.checked_sub(by).map_or(Byte::Zeros, |from| a[from]),
            (Op::LShr, ..) => *a.get(at + by).unwrap_or(&Byte::Zeros),
            (Op::Fshr, ..) => {
                if at + by < count {
                    b[at + by]
                } else {
                    a[at + by - count]
                }
            }
            (Op::And, Byte::Ones, byte) | (Op::And, byte, Byte::Ones) => byte,
            (Op::And, Byte::Zeros, _) | (Op::And, _, Byte::Zeros) => Byte::Zeros,
            (Op::Or, Byte::Ones, _) | (Op::Or, _, Byte::Ones) => Byte::Ones,
            (_, Byte::Zeros, byte) | (_, byte, Byte::Zeros) => byte,
            _ => Byte::Mixed,
        };
        let firsts = self.of(subjects, operand(0), depth + 1);
        let seconds = match arity {
            2 => self.of(subjects, operand(1), depth + 1),
            _ => smallvec![ByteLayout { bytes: [Byte::Zeros; 4], size: 0 }],
        };
        let combine = |a: &ByteLayout, b: &ByteLayout| {
            let bytes = [0, 1, 2, 3].map(|at| byte(&a.bytes, &b.bytes, at));
            // A truncation is free, and a byte swap is worth an instruction by itself.
            let size = 1 + u8::from(member.op == Op::Bswap) - u8::from(member.op == Op::Trunc);
            let size = a.size.saturating_add(b.size).saturating_add(size);
            // A sum of mixed bytes may carry into the others.
            (member.op != Op::Add || !bytes.contains(&Byte::Mixed))
                .then_some(ByteLayout { bytes, size })
        };
        firsts.iter().flat_map(|a| seconds.iter().filter_map(|b| combine(a, b))).collect()
    }
}

impl ByteLayout {
    /// A value as its own source, if it is whole bytes of one word.
    fn own(subjects: &Subjects, subject: Subject) -> Option<ByteLayout> {
        let ty = subjects.ty(subject);
        if ty.is_vector() || !ty.bits().is_multiple_of(8) || ty.bits() > WORD.bits() {
            return None;
        }
        let facts = subjects.facts(subject);
        let [maybe, known] = [facts.maybe_ones(ty), facts.known_ones(ty)].map(u128::to_le_bytes);
        let bytes = std::array::from_fn(|at| match (maybe[at], known[at]) {
            (0, _) => Byte::Zeros,
            (_, 0xff) => Byte::Ones,
            _ => Byte::Of(subject, at as u8),
        });
        Some(ByteLayout { bytes, size: 0 })
    }

    fn sources(&self) -> SmallVec<[Subject; 4]> {
        let mut sources = SmallVec::new();
        for byte in self.bytes {
            if let Byte::Of(source, _) = byte
                && !sources.contains(&source)
            {
                sources.push(source);
            }
        }
        sources
    }
}
