//! Which functions are leaves that the table can do.

use crate::ir::{Access, BoundaryKind, Dag, Function, MemoryOrder};
use crate::machine::target::{Declined, Machine};
use crate::optimize::region::memory::transfers;

/// Why a function is not compiled as a leaf.
#[derive(Debug, thiserror::Error)]
pub enum NotALeaf {
    #[error(transparent)]
    Declined(#[from] Declined),
    #[error("it has a loop")]
    Loop,
    #[error("it has more than {MAX_BLOCKS} blocks and cases")]
    TooLarge,
    #[error("`{0:.80}` is not modelled")]
    Unmodelled(String),
    #[error("no one instruction does `{0:.80}`")]
    Access(String),
    #[error("`{access:.80}` may not be aligned, which `{cause}` forbids")]
    Unaligned { access: String, cause: String },
}

/// Simplifying the blocks takes quadratic time.
const MAX_BLOCKS: usize = 200;

/// Holds that the function has no loop, and that the table can do each of its boundaries.
pub fn admit(machine: &Machine, function: &Function) -> Result<(), NotALeaf> {
    let mut size = 0;
    for (position, block) in function.live_blocks().enumerate() {
        for boundary in &block.boundaries {
            let successors = boundary.kind.successors();
            size += successors.len().saturating_sub(1).max(successors.len().min(1));
            match &boundary.kind {
                BoundaryKind::Other => return Err(NotALeaf::Unmodelled(boundary.text.clone())),
                _ if successors.iter().any(|&next| next <= position) => return Err(NotALeaf::Loop),
                BoundaryKind::Load(access) | BoundaryKind::Store(access)
                    if !is_possible(machine, &function.dag, access) =>
                {
                    return Err(NotALeaf::Access(boundary.text.clone()));
                }
                _ => {}
            }
        }
    }
    if size > MAX_BLOCKS { Err(NotALeaf::TooLarge) } else { Ok(()) }
}

/// Holds that each access is known to be aligned to the size of its widest transfer.
pub fn admit_aligned(machine: &Machine, function: &Function, cause: &str) -> Result<(), NotALeaf> {
    for boundary in function.live_blocks().flat_map(|block| &block.boundaries) {
        if let BoundaryKind::Load(access) | BoundaryKind::Store(access) = &boundary.kind {
            let types = access.pieces.iter().map(|&piece| function.dag[piece].ty);
            let mut parts = types.flat_map(|ty| transfers(machine, ty));
            if parts.any(|part| u64::from(part.size() / 8) > access.alignment) {
                let (access, cause) = (boundary.text.clone(), cause.to_owned());
                return Err(NotALeaf::Unaligned { access, cause });
            }
        }
    }
    Ok(())
}

fn is_possible(machine: &Machine, dag: &Dag, access: &Access) -> bool {
    let parts = access.pieces.iter().flat_map(|&piece| transfers(machine, dag[piece].ty));
    machine.table().memory_bank(access.address_space, access.order).is_some()
        && (access.order == MemoryOrder::Plain || parts.count() == 1)
}
