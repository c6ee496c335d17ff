//! Finds the term that an instruction or a searcher read.
//!
//! Neither logs the e-nodes that it matched, since that would slow every run. What is known is the
//! class at the top and the classes at the bottom, and the smallest term between them is taken.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::congruence::{CongruenceClosure, TermId};
use crate::ir::{Op, OpSet, Type};

/// How many operations deep a term is looked for.
const MAX_DEPTH: u32 = 5;
/// What an operand adds to a searcher's term if it is neither a constant nor among the leaves.
const UNREAD: u32 = 12;

/// The conversions from integers to floats. An instruction has them for one width of source.
pub const TO_FLOAT: OpSet = Op::SiToFp.bit() | Op::UiToFp.bit();

/// Who read the term.
#[derive(Clone, Copy)]
pub enum TermReader<'a> {
    /// It has only these operators, with one of `tops` outermost. A constant is likely to be among
    /// its immediates. `converted` is the type that it converts to a float, if it does.
    Instruction { tops: OpSet, ops: OpSet, immediates: &'a [u64], converted: Option<Type> },
    /// It reads only these operators, and may have dropped an operand. It had no need of a rule
    /// where the input would do, and the first so many terms are the input.
    Searcher { ops: OpSet, imported: usize },
}

/// A term that was read, and what it takes to get there from the term that was named.
#[derive(Clone, Default)]
pub struct TermMatch {
    /// Its operations, outermost first.
    pub operations: SmallVec<[TermId; 4]>,
    /// The terms by which it names the leaves.
    pub leaves: SmallVec<[TermId; 3]>,
    /// Each term as it was named, and as it was read.
    pub pairs: SmallVec<[(TermId, TermId); 4]>,
}

/// The smallest term on `leaves` that is equal to `named`.
pub fn find(
    closure: &CongruenceClosure,
    named: TermId,
    leaves: &[TermId],
    reader: TermReader,
) -> Option<TermMatch> {
    let mut search = TermSearch { closure, leaves, reader, smallest: FxHashMap::default() };
    let (mut found, mut pending) = (TermMatch::default(), vec![(named, MAX_DEPTH)]);
    while let Some((named, depth)) = pending.pop() {
        if search.is_leaf(named) {
            found.leaves.push(named);
        } else if let Some(constant) = closure.constant(named) {
            found.pairs.push((named, constant));
        } else {
            let Some((size, smallest)) = search.smallest(named, depth) else {
                matches!(reader, TermReader::Searcher { .. }).then_some(())?;
                continue;
            };
            if depth < MAX_DEPTH && search.operand_size(named, depth) < Some(size) {
                continue;
            }
            let is_as_small = search.size(named, depth).is_some_and(|own| own <= size);
            let term = if is_as_small { named } else { smallest };
            found.pairs.push((named, term));
            found.operations.push(term);
            pending.extend(closure.operands(term).map(|operand| (operand, depth - 1)));
        }
    }
    Some(found)
}

struct TermSearch<'a> {
    closure: &'a CongruenceClosure,
    leaves: &'a [TermId],
    reader: TermReader<'a>,
    smallest: FxHashMap<(TermId, u32), Option<(u32, TermId)>>,
}

impl TermSearch<'_> {
    fn is_leaf(&self, term: TermId) -> bool {
        self.leaves.iter().any(|&leaf| self.closure.are_equal(leaf, term))
    }

    /// The size of the smallest term in a class, and its top. Of two the older is taken.
    fn smallest(&mut self, term: TermId, depth: u32) -> Option<(u32, TermId)> {
        let (closure, key) = (self.closure, (self.closure.root(term), depth));
        if depth == 0 {
            return None;
        }
        if let Some(&known) = self.smallest.get(&key) {
            return known;
        }
        let sized = closure.members(term).filter_map(|each| Some((self.size(each, depth)?, each)));
        let smallest = sized.min();
        self.smallest.insert(key, smallest);
        smallest
    }

    fn size(&mut self, term: TermId, depth: u32) -> Option<u32> {
        let (closure, op) = (self.closure, self.closure.node(term).op);
        let own = match self.reader {
            _ if op.arity() == 0 => return None,
            _ if closure.operands(term).any(|each| closure.are_equal(each, term)) => return None,
            TermReader::Instruction { converted: Some(ty), .. }
                if op.is_in(TO_FLOAT)
                    && closure.operands(term).any(|it| closure.node(it).ty != ty) =>
            {
                return None;
            }
            TermReader::Instruction { tops, .. } if depth == MAX_DEPTH => {
                op.is_in(tops).then_some(2)?
            }
            TermReader::Instruction { ops, .. } => op.is_in(ops).then_some(2)?,
            TermReader::Searcher { ops, .. } if !op.is_in(ops) => return None,
            TermReader::Searcher { imported, .. } if (term.as_u32() as usize) < imported => 1,
            TermReader::Searcher { .. } => 4,
        };
        let mut operands = closure.operands(term);
        operands.try_fold(own, |size, each| Some(size + self.operand_size(each, depth - 1)?))
    }

    fn operand_size(&mut self, term: TermId, depth: u32) -> Option<u32> {
        let constant = self.closure.constant(term).map(|each| self.closure.node(each).payload);
        match (self.reader, constant) {
            _ if self.is_leaf(term) => Some(0),
            (TermReader::Instruction { immediates, .. }, Some(bits)) => {
                Some(u32::from(!immediates.contains(&(bits as u64))))
            }
            (TermReader::Instruction { .. }, None) => Some(self.smallest(term, depth)?.0),
            (TermReader::Searcher { .. }, Some(_)) => Some(2),
            // With no leaf to look for, nothing below tells one term from another.
            (TermReader::Searcher { .. }, None) if self.leaves.is_empty() => Some(UNREAD),
            (TermReader::Searcher { .. }, None) => {
                Some(self.smallest(term, depth).map_or(UNREAD, |(size, _)| size.min(UNREAD)))
            }
        }
    }
}
