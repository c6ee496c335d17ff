//! States the claim that code with memory and branches, but no loop or call, does what a function
//! says. It sees only the source and the instructions, so it serves for satsel's code and for
//! anyone else's.
//!
//! `source` and `execute` turn each side into a [trace](trace::Trace): blocks of accesses, with phis
//! and joins as selects, and an input of the DAG for whatever each load reads. `encode` then gives
//! the loads their values, at one of two precisions:
//!
//! - [`Precision::Abstract`] sorts addresses by their bases, and asks that the code access each base
//!   as the source does. Most of that is settled without the prover. A proof stands, but a
//!   counterexample may be spurious.
//! - [`Precision::Exact`] compares any address with any other, and assumes all that the source
//!   promises. It is asked only when the abstract claim fails.

mod address;
mod bytes;
mod code;
mod compare;
mod encode;
mod execute;
mod flow;
mod guess;
mod interface;
mod locals;
mod memory;
mod observe;
mod private;
mod provenance;
mod replay;
mod source;
mod terms;
mod trace;

use std::sync::Arc;

pub use code::{LeafCode, LeafLine, SymbolRegister};
pub use encode::{Encoded, Precision};
pub use interface::{ArgumentPiece, ArgumentPlace};
pub use source::admit;
pub use trace::{LeafRequirement, LineFault, Traces, Unvalidated};

use crate::ir::{Dag, Function};
use crate::machine::asm::CodeLine;
use crate::machine::target::{Layout, Machine};
use crate::solve::prove::{Claim, ExactClaim, Gap};
use encode::Encoder;
use interface::EntryArguments;

/// That `code` refines `function`, without the help of alias metadata. `layout` must have a stack
/// pointer.
pub fn claim(
    machine: &Machine,
    function: &Function,
    layout: &Layout,
    code: &[CodeLine],
) -> Result<Claim, Unvalidated> {
    let traces = Traces::new(machine, function, layout, &LeafCode::of(code))?;
    let Encoded { claim, has_chosen_address, .. } = traces.encode(Precision::Abstract)?;
    // Only the abstract claim keeps plain accesses on their side of an ordered one.
    if traces.has_ordered_access() {
        return Ok(claim);
    }
    // No proof would stand, so all that the abstract claim could give is a spurious counterexample.
    if has_chosen_address {
        return Ok(traces.encode(Precision::Exact)?.claim);
    }
    let exact = move || Some(traces.encode(Precision::Exact).ok()?.claim);
    Ok(Claim { gap: Some(Gap::Abstract(ExactClaim(Arc::new(exact)))), ..claim })
}

impl Traces {
    pub fn new(
        machine: &Machine,
        function: &Function,
        layout: &Layout,
        code: &LeafCode,
    ) -> Result<Traces, Unvalidated> {
        let (table, mut dag) = (machine.table(), Dag::default());
        let signature = function.signature.as_ref().ok_or(Unvalidated::NoSignature)?;
        let arguments = EntryArguments::new(table, &mut dag, function, signature, layout);
        let mut source = source::trace(table, &mut dag, function, signature, &arguments.values)?;
        interface::extend_results(&mut dag, layout, &mut source.results);
        let (code, entry) =
            execute::trace(table, &mut dag, layout, code, &arguments, &source.results)?;
        Ok(Traces { dag, source, code, entry, arguments })
    }

    pub fn encode(&self, precision: Precision) -> Result<Encoded, Unvalidated> {
        let mut encoder = Encoder::new(self, precision, false);
        let mut source = encoder.replay_source()?;
        if encoder.has_frozen_address {
            encoder = Encoder::new(self, precision, true);
            source = encoder.replay_source()?;
        }
        let code = encoder.replay_code(&source)?;
        encoder.compare(&source, &code)?;
        Ok(encoder.finish())
    }
}
