//! Poison and undefined behaviour as ordinary values.
//!
//! A mask has one bit for each lane of a value, which is set where the lane is not poison. `None`
//! stands for a mask that is set everywhere.

use smallvec::SmallVec;

use crate::ir::{Dag, Flags, Node, Op, Type, Value, poison};

/// Adds masks to a DAG.
pub struct Masks<'a>(pub &'a mut Dag);

/// Where one node is defined.
pub struct Definedness {
    /// The node's mask.
    pub lanes: Option<Value>,
    /// The conditions whose failure is undefined behaviour.
    pub traps: SmallVec<[Value; 4]>,
    /// The conditions whose failure makes poison here.
    pub promises: SmallVec<[Value; 4]>,
}

impl Masks<'_> {
    /// Where `node` is defined, given the `masks` of its operands.
    pub fn of(&mut self, mut node: Node, masks: &[Option<Value>]) -> Definedness {
        let mut lanes = match node.op {
            Op::Poison => Some(self.0.constant(node.ty.condition(), 0)),
            Op::Freeze => None,
            _ if masks.iter().all(Option::is_none) => None,
            _ => self.inherited(node, masks),
        };
        let mut traps = SmallVec::new();
        if poison::can_trap(&node) {
            traps = poison::conditions(self.0, node.with_flags(Flags::PARTIAL));
            traps.extend(masks[1]);
            // A poison dividend may be the one that overflows.
            if let Some(dividend) = masks[0].filter(|_| poison::can_overflow(self.0, &node)) {
                let minus_one = self.0.splat(node.ty, u128::MAX);
                let is_safe = self.0.op(Op::Ne, &[node.operands()[1], minus_one]);
                traps.push(self.0.op(Op::Or, &[dividend, is_safe]));
            }
            node.flags.remove(Flags::PARTIAL);
        }
        let promises = poison::conditions(self.0, node);
        for &condition in &promises {
            let condition = self.spread(condition, node.ty);
            lanes = self.both(lanes, Some(condition));
        }
        if node.flags.contains(Flags::NOUNDEF) {
            traps.extend(lanes.take());
        }
        Definedness { lanes, traps, promises }
    }

    /// One bit that says that `first` and all lanes of the `conditions` hold.
    pub fn all(&mut self, first: Option<Value>, conditions: &[Value]) -> Option<Value> {
        conditions.iter().fold(first, |all, &condition| {
            let is_vector = self.0[condition].ty.is_vector();
            let whole = if is_vector { self.0.op(Op::ReduceUMin, &[condition]) } else { condition };
            self.both(all, Some(whole))
        })
    }

    /// The lanes of `node` that catch no poison from its operands, whose own lanes are `masks`.
    fn inherited(&mut self, node: Node, masks: &[Option<Value>]) -> Option<Value> {
        let (ty, operands) = (node.ty, node.operands());
        let from = self.0[operands[0]].ty;
        match node.op {
            Op::Select if masks[1] == masks[2] => self.both(masks[0], masks[1]),
            Op::Select => {
                let [yes, no] = [masks[1], masks[2]].map(|arm| self.or_all(arm, ty, true));
                let chosen = self.0.op(Op::Select, &[operands[0], yes, no]);
                self.both(masks[0], Some(chosen))
            }
            op if op.is_lanewise() || is_scalar_halving(node, from) => {
                masks.iter().fold(None, |all, &mask| self.both(all, mask))
            }
            Op::Bitcast => {
                let bits = self.0.resize(masks[0]?, from.bits(), Op::SExt);
                let (regrouped, whole) = (self.0.bitcast(bits, ty), self.0.splat(ty, u128::MAX));
                Some(self.0.op(Op::Eq, &[regrouped, whole]))
            }
            op if op.reduces_with().is_some() => Some(self.0.op(Op::ReduceUMin, &[masks[0]?])),
            _ => {
                // A lane picked from past the end is zero, so it is the poison that must be moved.
                let mut poisoned: SmallVec<[_; 3]> =
                    masks.iter().map(|mask| mask.map(|mask| self.0.not(mask))).collect();
                let index = if has_index(node.op) {
                    poisoned.pop().and(masks[masks.len() - 1])
                } else {
                    None
                };
                let moved = self.moved(node, &poisoned);
                let (defined, index) =
                    (self.0.not(moved), index.map(|index| self.spread(index, ty)));
                self.both(Some(defined), index)
            }
        }
    }

    /// Moves one-bit `marks` of the operands' lanes as `node` moves the lanes themselves.
    fn moved(&mut self, node: Node, marks: &[Option<Value>]) -> Value {
        let mut operands: SmallVec<[Value; 3]> = node.operands().into();
        for (operand, &mark) in operands.iter_mut().zip(marks) {
            *operand = self.or_all(mark, self.0[*operand].ty, false);
        }
        self.0.typed(node.op, node.ty.condition(), &operands)
    }

    pub fn spread(&mut self, condition: Value, ty: Type) -> Value {
        if self.0[condition].ty == ty.condition() {
            condition
        } else {
            self.0.typed(Op::Splat, ty.condition(), &[condition])
        }
    }

    pub fn both(&mut self, a: Option<Value>, b: Option<Value>) -> Option<Value> {
        match (a, b) {
            (Some(a), Some(b)) if a != b => Some(self.0.op(Op::And, &[a, b])),
            _ => a.or(b),
        }
    }

    pub fn or_all(&mut self, mask: Option<Value>, ty: Type, truth: bool) -> Value {
        mask.unwrap_or_else(|| self.0.splat(ty.condition(), truth.into()))
    }
}

/// Whether the last operand says which lanes to move.
fn has_index(op: Op) -> bool {
    matches!(op, Op::Extract | Op::Insert | Op::Shuffle)
}

fn is_scalar_halving(node: Node, from: Type) -> bool {
    matches!(node.op, Op::Concat | Op::Hi) && !from.is_vector()
}
