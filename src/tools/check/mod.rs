//! Whether anyone's straight-instruction assembly does what a function says.
//!
//! The assembly is parsed and lifted through the instruction table, as satsel's own results are.
//! `Differs` always has a witness: inputs that were run, or an instruction that breaks the
//! machine's or the convention's rules. Whatever is not understood is `Unsupported`.

mod disassembly;
mod discipline;
mod lift;
mod listing;
mod statements;
mod witness;

use serde::Serialize;

pub use listing::AssemblyFile;

use crate::ir::{Function, Op};
use crate::machine::asm;
use crate::machine::target::Machine;
use crate::optimize::region::{self, Region};
use crate::solve::prove::{self, Claim};
use lift::{is_partial, lift, steps};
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
    pub fn new(verdict: AssemblyVerdict, reason: impl Into<String>) -> Judgement {
        Judgement { verdict, reason: Some(reason.into()), counterexample: None }
    }
}

/// Compares `function` with the code that has its label in `listing`.
pub fn check(machine: &Machine, function: &Function, listing: &AssemblyFile) -> Judgement {
    let framed = region::frame(machine, function, false).map_err(|declined| declined.to_string());
    let judged = framed.and_then(|(region, layout)| {
        let body = listing.body(machine, &layout)?;
        let steps = steps(machine, &body)?;
        let (insts, claim) = lift(machine, &region, &steps)?;
        let table = machine.table();
        let broken = discipline::missing_prologue(machine, &layout, &body)
            .or_else(|| discipline::missing_wait(table, &steps, &insts))
            .or_else(|| discipline::clobber(table, &layout, &steps, &insts));
        if let Some(reason) = broken {
            return Ok(Judgement::new(AssemblyVerdict::Differs, reason));
        }
        if let Some((index, broken)) = asm::first_forbidden(table, &layout, &insts) {
            return Err(format!("{} uses {broken}", steps[index].statement));
        }
        if let Some(index) = discipline::crossing(machine, &layout, &insts) {
            return Err(format!("{} moves a value between threads", steps[index].statement));
        }
        match prove::prove(&claim, BUDGET) {
            prove::ProofResult::Proved => Ok(Judgement {
                verdict: AssemblyVerdict::Proved,
                reason: None,
                counterexample: None,
            }),
            prove::ProofResult::Tested { reason } => {
                Ok(Judgement::new(AssemblyVerdict::Tested, reason))
            }
            prove::ProofResult::Unexplained(found) => {
                let witness = Witness::new(machine, function, &region, &claim, &found);
                let reason =
                    format!("an open choice or the bits of a NaN may explain this: {witness}");
                Ok(Judgement::new(AssemblyVerdict::Tested, reason))
            }
            prove::ProofResult::Differs(found) => {
                if let Some(index) = insts.iter().position(|inst| is_partial(machine, inst))
                    && reads_garbage(&region, &claim, found.pair)
                {
                    let statement = steps[index].statement;
                    return Err(format!(
                        "the result may rely on bits that {statement} leaves alone"
                    ));
                }
                let witness = Witness::new(machine, function, &region, &claim, &found);
                let judgement = Judgement::new(AssemblyVerdict::Differs, witness.to_string());
                Ok(Judgement { counterexample: Some(witness), ..judgement })
            }
            prove::ProofResult::Vacuous => Err("no input was found for which it is defined".into()),
        }
    });
    judged.unwrap_or_else(|reason| Judgement::new(AssemblyVerdict::Unsupported, reason))
}

/// Whether the code's side of a pair depends on an input that lifting made up.
fn reads_garbage(region: &Region, claim: &Claim, pair: usize) -> bool {
    let is_live = claim.dag.reachable([claim.pairs[pair].actual]);
    let mut made = claim.dag.iter().skip(region.dag.len());
    made.any(|(value, node)| node.op == Op::Input && is_live[value.index()])
}
