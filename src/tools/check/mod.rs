//! Translation validation: whether anyone's assembly does what a function says.
//! [`Versions`] asks the same of other IR.
//!
//! The assembly is parsed and lifted through the instruction table, as satsel's own results are.
//! `Differs` always has a witness: inputs that were run, or an instruction that breaks the
//! machine's or the convention's rules. Whatever is not understood is `Unsupported`.

mod assembly_file;
mod disassembly;
mod discipline;
mod judgement;
mod labels;
mod leaf;
mod lift;
mod reason;
mod statements;
mod versions;
mod witness;

pub use assembly_file::AssemblyFile;
pub use judgement::{CheckVerdict, Judgement};
pub use versions::Versions;

use crate::ir::{Function, Op};
use crate::machine::asm;
use crate::machine::target::{Declined, Layout, Machine};
use crate::optimize::region::{self, Region};
use crate::optimize::validate;
use crate::solve::prove::{self, Claim, ProofResult};
use judgement::BUDGET;
use leaf::LeafListing;
use lift::{is_partial, lift, steps};
use reason::Unsupported;
use witness::Witness;

/// Compares `function` with the code that has its label in `file`.
pub fn check(machine: &Machine, function: &Function, file: &AssemblyFile) -> Judgement {
    validate(machine, function, file)
        .unwrap_or_else(|why| Judgement::new(CheckVerdict::Unsupported, why))
}

fn validate<'a>(
    machine: &'a Machine,
    function: &Function,
    file: &'a AssemblyFile,
) -> Result<Judgement, Unsupported<'a>> {
    let framed = region::frame(machine, function, false);
    let signature = function.signature.as_ref().ok_or(Declined::NotStraightLine)?;
    let layout = machine.layout_to_check(function, signature)?;
    if layout.stack_pointer.is_some() {
        validate::admit(function)?;
        let listing = LeafListing::read(machine, &layout, file)?;
        if framed.is_err() || !listing.is_register_only(machine, &layout) {
            return leaf::validate(machine, function, &layout, &listing);
        }
    }
    validate_straight_line(machine, function, framed?, file)
}

/// For code from registers to registers, on any processor.
fn validate_straight_line<'a>(
    machine: &'a Machine,
    function: &Function,
    (region, layout): (Region, Layout),
    file: &'a AssemblyFile,
) -> Result<Judgement, Unsupported<'a>> {
    let body = file.body(machine, &layout)?;
    let steps = steps(machine, &body)?;
    let (insts, claim) = lift(machine, &region, &steps)?;
    let table = machine.table();
    let violation = discipline::missing_prologue(machine, &layout, &body)
        .or_else(|| discipline::missing_wait(table, &steps, &insts))
        .or_else(|| discipline::clobber(table, &layout, &steps, &insts));
    if let Some(violation) = violation {
        return Ok(Judgement::new(CheckVerdict::Differs, violation));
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
        ProofResult::Proved => Ok(Judgement::PROVED),
        ProofResult::Tested { reason } => Ok(Judgement::new(CheckVerdict::Tested, reason)),
        ProofResult::Unexplained(found) => Ok(Judgement::unexplained(&witness(found))),
        ProofResult::Differs(found) => {
            if let Some(index) = insts.iter().position(|inst| is_partial(machine, inst))
                && reads_garbage(&region, &claim, found.pair)
            {
                return Err(Unsupported::PartialWrite(steps[index].statement));
            }
            Ok(Judgement::differs(witness(found)))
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
