//! Why assembly is not validated: a rule that it breaks, or something that is not understood.

use super::statements::AsmStatement;
use crate::machine::target::Declined;
use crate::optimize::validate::{LineFault, Unvalidated};

/// A rule of the machine or of the calling convention that the code breaks.
#[derive(Debug, thiserror::Error)]
pub enum Violation<'a> {
    #[error("{} lacks `{prologue}` before it", first.map_or("the return".into(), ToString::to_string))]
    MissingPrologue { first: Option<&'a AsmStatement>, prologue: &'static str },
    #[error("{statement} lacks {states} wait state{} ({hazard})", if *states == 1 { "" } else { "s" })]
    MissingWait { statement: &'a AsmStatement, states: u32, hazard: &'a str },
    #[error("{0} overwrites a register that the caller owns")]
    Clobber(&'a AsmStatement),
    #[error("{0} may be reached indirectly, and is no landing pad for that")]
    MissingPad(&'a AsmStatement),
}

/// Why the code can be neither proved nor refuted.
#[derive(Debug, thiserror::Error)]
pub enum Unsupported<'a> {
    #[error(transparent)]
    Declined(#[from] Declined),
    #[error(transparent)]
    Unvalidated(#[from] Unvalidated),
    #[error("{0} {1}")]
    Line(&'a AsmStatement, LineFault),
    #[error("{0} may leave the function")]
    Leaves(&'a AsmStatement),
    #[error("{0} names no constant that it may read and that only this file can define")]
    UnknownSymbol(&'a AsmStatement),
    #[error("{0} may read outside its constant")]
    PastConstant(&'a AsmStatement),
    #[error("{0} is not known to be aligned, as `{1}` asks")]
    Unaligned(&'a AsmStatement, String),
    #[error("the code may run past its end")]
    RunsOn,
    #[error("the code is too long")]
    TooLong,
    #[error("the code may move an access across an acquire or a release")]
    Reordered,
    #[error("the directive {0} is not known")]
    UnknownDirective(&'a AsmStatement),
    #[error("the assembly has no label `{0}`")]
    NoLabel(String),
    #[error("the assembly has several labels `{0}`")]
    SeveralLabels(String),
    #[error("{0} may run after the function's end")]
    FallsThrough(&'a AsmStatement),
    #[error("it ends in {last}, not in `{wanted}`")]
    WrongEnding { last: &'a AsmStatement, wanted: &'static str },
    #[error("it does not end in `{0}`")]
    NoEnding(&'static str),
    #[error("{0} is not in the instruction table")]
    UnknownInstruction(&'a AsmStatement),
    #[error("{0} mixes lane masks with data")]
    MixesMasks(&'a AsmStatement),
    #[error("a result's register holds a lane mask")]
    MaskResult,
    #[error("{statement} uses {what}")]
    Restricted { statement: &'a AsmStatement, what: String },
    #[error("{0} moves a value between threads")]
    CrossesThreads(&'a AsmStatement),
    #[error("the result may rely on bits that {0} leaves alone")]
    PartialWrite(&'a AsmStatement),
    #[error("no input was found for which it is defined")]
    Vacuous,
}
