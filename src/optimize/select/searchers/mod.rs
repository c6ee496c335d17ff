//! Searchers that propose an instruction's operands where no finite pattern can. A table entry
//! names one with `:searcher`, and gives the meaning against which its results are checked.

mod byte_permutation;

use super::matcher::OperandBindings;
use super::subjects::{Subject, Subjects};

pub struct OperandSearcher {
    pub name: &'static str,
    pub summary: &'static str,
    /// The operands with which the instruction computes the low bits of a subject.
    pub(super) propose: fn(&mut SearcherState, &mut Subjects, Subject) -> Vec<OperandBindings>,
}

pub const SEARCHERS: [OperandSearcher; 1] = [OperandSearcher {
    name: "byte-permutation",
    summary: "finds a word whose bytes are zeros, ones and bytes of up to two others",
    propose: |state, subjects, subject| {
        byte_permutation::propose(&mut state.layouts, subjects, subject)
    },
}];

/// What the searchers have worked out about one e-graph.
#[derive(Default)]
pub(super) struct SearcherState {
    layouts: byte_permutation::Layouts,
}
