//! Which `noalias` parameters each pointer of the source is based on.

use crate::ir::{BoundaryKind, Function, Op, Signature};

/// Two sets of `noalias` parameters.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct PointerOrigin {
    /// Those that it is certain to be based on.
    certain: u64,
    /// Those that it may be based on.
    possible: u64,
}

impl PointerOrigin {
    pub const UNKNOWN: PointerOrigin = PointerOrigin { certain: 0, possible: u64::MAX };

    /// Whether it is undefined behaviour for a store by one to overlap an access by the other.
    pub fn excludes(self, other: PointerOrigin) -> bool {
        self.certain & !other.possible != 0 || other.certain & !self.possible != 0
    }

    /// The origin of a pointer that is one of the two.
    pub fn or(self, other: PointerOrigin) -> PointerOrigin {
        let (certain, possible) = (self.certain & other.certain, self.possible | other.possible);
        PointerOrigin { certain, possible }
    }
}

/// The origin of each value of a function without loops.
pub fn origins(function: &Function, signature: &Signature) -> Vec<PointerOrigin> {
    let mut origins = vec![PointerOrigin::default(); function.dag.len()];
    let parameters = signature.parameters.iter().filter(|passed| passed.is_noalias);
    for (bit, passed) in (0..u64::BITS).zip(parameters) {
        origins[passed.value.index()] = PointerOrigin { certain: 1 << bit, possible: 1 << bit };
    }
    let mut boundaries = function.live_blocks().flat_map(|block| &block.boundaries).peekable();
    // A pointer that has been stored may come back from any load.
    let mut escaped = 0;
    for (value, node) in function.dag.iter() {
        while let Some(boundary) = boundaries.next_if(|it| it.position <= value.index()) {
            if let BoundaryKind::Store(access) = &boundary.kind {
                access.pieces.iter().for_each(|it| escaped |= origins[it.index()].possible);
            }
            for (index, result) in boundary.results.iter().enumerate() {
                origins[result.index()] = match &boundary.kind {
                    BoundaryKind::Phi { incoming, .. } => (incoming.iter())
                        .map(|(_, values)| origins[values[index].index()])
                        .reduce(PointerOrigin::or)
                        .unwrap_or(PointerOrigin::UNKNOWN),
                    _ => PointerOrigin { certain: 0, possible: escaped },
                };
            }
        }
        let of = |position: usize| origins[node.operands()[position].index()];
        let certain = match node.op {
            Op::Input => continue,
            Op::Add => of(0).certain,
            Op::PoisonUnless => of(1).certain,
            Op::Select => of(1).or(of(2)).certain,
            _ => 0,
        };
        let possible = (0..node.op.arity()).fold(0, |all, position| all | of(position).possible);
        origins[value.index()] = PointerOrigin { certain, possible };
    }
    origins
}
