//! The identity of whatever can change a result.

/// A rule or a searcher. `optimize::rule_list` has its name and its switch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RuleId {
    /// The rule at this position in the library.
    Written(usize),
    /// The searcher at this position among those that run during saturation.
    Searcher(usize),
    /// The searcher at this position among those that propose instructions during selection.
    Proposer(usize),
    /// The search of the instruction table, at `-O3`.
    Enumerator,
    /// The fold at this position among those of instructions that are chosen already.
    Fold(usize),
}
