//! Rewrites llc's selected SSA MIR, and hands it back as text.
//!
//! Each function is cut into [cones](cone). Cones are replaced only if the new instructions are
//! fewer and cheaper than those that they make dead, and are checked against them. So verdicts
//! here are relative to the MIR. Whatever is not understood passes through untouched.

mod body;
mod cone;
mod edit;
mod interface;
mod lift;
mod round;
#[cfg(test)]
mod tests;
mod understand;
mod writable;
mod write;

use std::sync::{Arc, Mutex, OnceLock};

use rustc_hash::FxHashMap;

use crate::diagnostic::Diagnostic;
use crate::ir::{Facts, Node, Value};
use crate::machine::table::{BankId, Cost};
use crate::machine::target::{Machine, Target};
use crate::optimize::region::{Placement, Region};
use crate::optimize::report::Verdict;
use crate::optimize::{Failure, Optimizer, Options, Replacement};
pub use body::MOVE;
use cone::Shape;
pub use interface::{Embedded, Interface};

/// A target's optimizer, held to the instructions that MIR can say, with all that it has solved.
pub struct MirRewriter {
    optimizer: Optimizer,
    solved: Mutex<FxHashMap<Key, Solved>>,
}

/// All that a region's solution relies on: its nodes, placements, facts, and the length to beat.
type Key = (Vec<Node>, [Vec<(Value, BankId, usize)>; 2], Vec<(Value, Facts)>, u32);
type Solved = Arc<OnceLock<Result<Option<Replacement>, Failure>>>;

/// What was done to one function.
#[derive(Default)]
pub struct Spliced {
    /// The new text, which means nothing unless there are changes.
    pub text: String,
    pub changes: Vec<Change>,
    /// The text and the number of changes before shared definitions were undone, which can take
    /// more registers.
    modest: Option<(String, usize)>,
    /// Why a cheaper sequence was not used, where that is a failed check.
    pub refusals: Vec<String>,
}

impl Spliced {
    pub fn refused(why: String) -> Spliced {
        Spliced { refusals: vec![why], ..Spliced::default() }
    }

    /// Takes back the boldest changes, or else all.
    pub fn retreat(&mut self) {
        let (text, count) = self.modest.take().unwrap_or_default();
        self.text = text;
        self.changes.truncate(count);
    }
}

/// One replaced cone.
#[derive(Clone, serde::Serialize)]
pub struct Change {
    pub before: Vec<String>,
    pub after: Vec<String>,
    pub saved: u32,
    /// Before and after.
    #[serde(skip)]
    pub costs: [Cost; 2],
    pub verdict: Verdict,
    #[serde(skip)]
    pub rules: Vec<String>,
}

impl MirRewriter {
    pub fn new(target: Target, options: Options) -> Result<MirRewriter, Vec<Diagnostic>> {
        let mut machine = target.load(&options.files)?;
        writable::restrict(&mut machine);
        let optimizer = Optimizer::for_machine(machine, options);
        Ok(MirRewriter { optimizer, solved: Mutex::default() })
    }

    pub fn machine(&self) -> &Machine {
        self.optimizer.machine()
    }

    /// Rewrites one function's YAML document. The error is a line that cannot be read.
    pub fn function(&self, text: &str, interface: &Interface) -> Result<Spliced, String> {
        let mut spliced = Spliced { text: text.to_owned(), ..Spliced::default() };
        for shape in [Shape::Trees, Shape::Fans] {
            let text = std::mem::take(&mut spliced.text);
            let count = spliced.changes.len();
            match round::round(self, &text, interface, shape, &mut spliced)? {
                Some(new) => (spliced.text, spliced.modest) = (new, Some((text, count))),
                None => spliced.text = text,
            }
        }
        Ok(spliced)
    }

    /// A region's checked program of fewer than `length` instructions, found once in a run.
    fn solve(&self, region: &Region, length: u32) -> Option<Solved> {
        // One instruction can give way to none only if more is known than it says itself.
        (length > u32::from(region.known.is_empty())).then_some(())?;
        let place = |placement: &Placement| (placement.value, placement.bank, placement.stage);
        let inputs = region.inputs.iter().map(|input| place(&input.placement)).collect();
        let outputs = region.outputs.iter().map(|output| place(&output.parts[0])).collect();
        let nodes = region.dag.iter().map(|(_, node)| *node).collect();
        let key = (nodes, [inputs, outputs], region.known.clone(), length);
        let solved = Arc::clone(self.solved.lock().ok()?.entry(key).or_default());
        let found = solved.get_or_init(|| self.optimizer.replace(region, length as usize));
        (!matches!(found, Ok(None))).then_some(solved)
    }
}

/// The YAML documents of a MIR file, each with the name of its function if it is one.
pub fn documents(text: &str) -> Vec<(Option<&str>, &str)> {
    let starts = text.match_indices("\n---").map(|(at, _)| at + 1);
    let bounds: Vec<usize> = [0].into_iter().chain(starts).chain([text.len()]).collect();
    let document = |bounds: &[usize]| {
        let document = &text[bounds[0]..bounds[1]];
        let name = document.lines().find_map(|line| line.strip_prefix("name:"));
        (name.map(|name| name.trim().trim_matches(['\'', '"'])), document)
    };
    bounds.windows(2).map(document).collect()
}
