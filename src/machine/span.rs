//! Places in rule files, with the macro calls and `for` rows that led to them.

use std::num::NonZeroU32;

use serde::{Deserialize, Serialize};

/// A place in one of a library's files.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Span {
    pub file: u32,
    pub offset: u32,
    /// The call or row for which the text here was expanded, if it is in a body.
    pub expansion: Option<ExpansionId>,
}

/// A member of [`Expansions`], counted from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ExpansionId(NonZeroU32);

/// Why a body was expanded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Call,
    Row,
}

/// Every macro call and `for` row that was expanded. The `expansion` of each site is the one that
/// it is nested in.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Expansions(Vec<(Cause, Span)>);

impl Expansions {
    pub fn add(&mut self, cause: Cause, site: Span, outer: Option<ExpansionId>) -> ExpansionId {
        let id = NonZeroU32::MIN.saturating_add(self.0.len() as u32);
        self.0.push((cause, Span { expansion: outer, ..site }));
        ExpansionId(id)
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// The calls and rows that led to `span`, innermost first.
    pub fn trace(&self, span: Span) -> impl Iterator<Item = (Cause, Span)> {
        let outer = |span: Span| span.expansion.map(|id| self.0[id.0.get() as usize - 1]);
        std::iter::successors(outer(span), move |&(_, site)| outer(site))
    }

    /// Where a reader would look for the form at `span`: at the outermost call that made it.
    pub fn origin(&self, span: Span) -> Span {
        let calls = self.trace(span).filter(|(cause, _)| *cause == Cause::Call);
        calls.last().map_or(span, |(_, site)| site)
    }
}
