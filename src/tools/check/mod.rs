//! Translation validation: whether anyone's straight-line assembly does what a function says.
//!
//! The assembly is parsed and lifted through the instruction table, as satsel's own results are.
//! `Differs` always has a witness: inputs that were run, or an instruction that breaks the
//! machine's or the convention's rules. Whatever is not understood is `Unsupported`.

mod assembly_file;
mod disassembly;
mod discipline;
mod lift;
mod reason;
mod statements;
mod witness;

use std::fmt::Display;

use serde::Serialize;

pub use assembly_file::AssemblyFile;

use crate::ir::{Function, Op};
use crate::machine::asm;
use crate::machine::target::Machine;
use crate::optimize::region::{self, Region};
use crate::solve::prove::{self, Claim, ProofResult};
use lift::{is_partial, lift, steps};
use reason::Unsupported;
use witness::Witness;

/// The prover's budget for one function.
const BUDGET: u64 = 20_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum AssemblyVerdict {
    Proved,
    Tested,
    Differs,
    Unsupported,
}

#[derive(Debug, Serialize)]
pub struct Judgement {
    pub verdict: AssemblyVerdict,
    /// Why it is not proved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Witness>,
}

impl Judgement {
    pub fn new(verdict: AssemblyVerdict, reason: impl Display) -> Judgement {
        Judgement { verdict, reason: Some(reason.to_string()), counterexample: None }
    }
}

/// Compares `function` with the code that has its label in `file`.
pub fn check(machine: &Machine, function: &Function, file: &AssemblyFile) -> Judgement {
    validate(machine, function, file)
        .unwrap_or_else(|why| Judgement::new(AssemblyVerdict::Unsupported, why))
}

fn validate<'a>(
    machine: &'a Machine,
    function: &Function,
    file: &'a AssemblyFile,
) -> Result<Judgement, Unsupported<'a>> {
    let (region, layout) = region::frame(machine, function, false)?;
    let body = file.body(machine, &layout)?;
    let steps = steps(machine, &body)?;
    let (insts, claim) = lift(machine, &region, &steps)?;
    let table = machine.table();
    let violation = discipline::missing_prologue(machine, &layout, &body)
        .or_else(|| discipline::missing_wait(table, &steps, &insts))
        .or_else(|| discipline::clobber(table, &layout, &steps, &insts));
    if let Some(violation) = violation {
        return Ok(Judgement::new(AssemblyVerdict::Differs, violation));
    }
    if let Some((index, forbidden)) = asm::first_forbidden(table, &layout, &insts) {
        let (statement, what) = (steps[index].statement, forbidden.to_string());
        return Err(Unsupported::Restricted { statement, what });
    }
    if let Some(index) = discipline::crossing(machine, &layout, &insts) {
        return Err(Unsupported::CrossesThreads(steps[index].statement));
    }
    let witness = |found| Witness::new(machine, function, &region, &claim, found);
    match &prove::prove(&claim, BUDGET) {
        ProofResult::Proved => {
            Ok(Judgement { verdict: AssemblyVerdict::Proved, reason: None, counterexample: None })
        }
        ProofResult::Tested { reason } => Ok(Judgement::new(AssemblyVerdict::Tested, reason)),
        ProofResult::Unexplained(found) => {
            let witness = witness(found);
            let reason = format!("an open choice or the bits of a NaN may explain this: {witness}");
            Ok(Judgement::new(AssemblyVerdict::Tested, reason))
        }
        ProofResult::Differs(found) => {
            if let Some(index) = insts.iter().position(|inst| is_partial(machine, inst))
                && reads_garbage(&region, &claim, found.pair)
            {
                return Err(Unsupported::PartialWrite(steps[index].statement));
            }
            let witness = witness(found);
            let judgement = Judgement::new(AssemblyVerdict::Differs, &witness);
            Ok(Judgement { counterexample: Some(witness), ..judgement })
        }
        ProofResult::Vacuous => Err(Unsupported::Vacuous),
    }
}

/// Whether the code's side of a pair depends on an input that lifting made up.
fn reads_garbage(region: &Region, claim: &Claim, pair: usize) -> bool {
    let is_live = claim.dag.reachable([claim.pairs[pair].actual]);
    let mut made = claim.dag.iter().skip(region.dag.len());
    made.any(|(value, node)| node.op == Op::Input && is_live[value.index()])
}
