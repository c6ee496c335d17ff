//! Free views: goals that are met with no instruction. For example, the truncation of a value is
//! the low bits of its register, and its high half is one register of its pair.

use rustc_hash::FxHashMap;

use super::Subject;
use super::goal::{Goal, RegisterConstraint, Tile};
use super::selector::{Available, COPY, Selector};
use crate::ir::{Op, Type, evaluate, mask};
use crate::optimize::egraph::Snapshot;
use crate::solve::extract::GoalId;

/// For each class, the classes that are its bits as another type.
pub fn bitcasts(snapshot: &Snapshot) -> FxHashMap<usize, Vec<usize>> {
    let mut bitcasts: FxHashMap<usize, Vec<usize>> = FxHashMap::default();
    for class in 0..snapshot.classes.len() {
        for member in snapshot.with_op(class, Op::Bitcast) {
            bitcasts.entry(class).or_default().push(member.operand(0));
            bitcasts.entry(member.operand(0)).or_default().push(class);
        }
    }
    bitcasts
}

impl Selector<'_> {
    pub(super) fn views(&mut self, goal: Goal, number: GoalId) {
        let bank = self.table.bank(goal.bank);
        let ty = self.finder.subjects.ty(goal.subject);
        let Some(container) = bank.container(ty) else { return };
        if matches!(goal.need, RegisterConstraint::At(_) | RegisterConstraint::Parity(_)) {
            let needs =
                [self.goal(Goal { need: RegisterConstraint::Any, ..goal })].into_iter().collect();
            self.act(Tile::Low, self.finder.weight(COPY), needs, number);
        }
        let Some(class) = self.finder.subjects.class(goal.subject) else {
            self.constant_high_halves(goal, number);
            return self.constant_views(goal, number, container);
        };
        let snapshot = self.finder.subjects.snapshot;
        for other in self.bitcasts.get(&class).cloned().unwrap_or_default() {
            if bank.is_dense(ty) && bank.is_dense(snapshot[other].known.ty) {
                self.view(Tile::Low, &[(self.finder.subjects.of(other), goal.need)], goal, number);
            }
        }
        for member in snapshot.members(class) {
            let [first, second] = [0, 1].map(|i| self.finder.subjects.of(member.operand(i)));
            let source = self.finder.subjects.ty(first);
            let Some(held) = bank.container(source) else { continue };
            let is_pair = bank.units(source) > bank.units(ty);
            let is_low_part = match member.op {
                Op::Freeze => true,
                Op::Trunc => !ty.is_vector() || held == container,
                Op::Lo => bank.is_dense(source) && bank.is_dense(ty),
                Op::Extract => self.finder.subjects.constant(second) == Some(0),
                _ => false,
            };
            let is_high_half = member.op == Op::Hi && is_pair && held == source && container == ty;
            if is_low_part || is_high_half {
                let half = u16::from(is_high_half);
                let need = match goal.need {
                    RegisterConstraint::Cleared => continue,
                    RegisterConstraint::At(at) => match at.checked_sub(half) {
                        Some(first) if !is_pair || bank.may_start(first.into(), 2) => {
                            RegisterConstraint::At(first)
                        }
                        _ => continue,
                    },
                    // Pairs that overlap are never allocated together, aligned or not.
                    RegisterConstraint::Parity(wanted) if is_pair && wanted != half => continue,
                    RegisterConstraint::Parity(_) if is_pair => RegisterConstraint::Any,
                    need => need,
                };
                let tile = if is_high_half { Tile::High } else { Tile::Low };
                self.view(tile, &[(first, need)], goal, number);
            } else if member.op == Op::Concat && bank.units(ty) == 2 && held == source {
                self.pair(first, second, goal, number);
            } else if member.op == Op::ZExt
                && bank.clears_upper_bits
                && !ty.is_vector()
                && held == source
            {
                self.view(Tile::Low, &[(first, RegisterConstraint::Cleared)], goal, number);
            }
        }
    }

    /// A result whose high half is a constant may still be computed whole, in its pair of registers.
    fn constant_high_halves(&mut self, goal: Goal, number: GoalId) {
        let RegisterConstraint::At(high) = goal.need else { return };
        let (bank, snapshot) = (self.table.bank(goal.bank), self.finder.subjects.snapshot);
        let Some(first) = high.checked_sub(1).filter(|&at| bank.may_start(at.into(), 2)) else {
            return;
        };
        for low in 0..snapshot.root_count {
            for whole in snapshot.with_op(low, Op::Trunc).map(|it| it.operand(0)) {
                let ty = snapshot[whole].known.ty;
                let is_pair = bank.container(ty) == Some(ty) && bank.units(ty) == 2;
                let mut halves = snapshot.with_op(whole, Op::Concat).map(|it| it.operand(1));
                if is_pair && halves.any(|high| self.finder.subjects.of(high) == goal.subject) {
                    let pair = (self.finder.subjects.of(whole), RegisterConstraint::At(first));
                    self.view(Tile::High, &[pair], goal, number);
                }
            }
        }
    }

    /// A constant may be made as any constant with the same bits where it matters.
    fn constant_views(&mut self, goal: Goal, number: GoalId, container: Type) {
        let (bank, subjects) = (self.table.bank(goal.bank), &mut self.finder.subjects);
        let (ty, bits) = (subjects.ty(goal.subject), subjects.constant(goal.subject).unwrap_or(0));
        let mut alike = Vec::new();
        if container != ty {
            if goal.need != RegisterConstraint::Cleared {
                let extended =
                    [Op::ZExt, Op::SExt].map(|op| evaluate(op, container, ty, [bits, 0, 0]));
                alike.extend(extended.map(|bits| (subjects.intern(container, bits), goal.need)));
            }
        } else if let Some(half) = Type::int(ty.size()).halved() {
            let [low, high] = [bits & mask(half.size()), bits >> half.size()];
            if bank.units(ty) == 2 {
                let [low, high] = [low, high].map(|bits| subjects.intern(half, bits));
                self.pair(low, high, goal, number);
            } else if high == 0 && bank.clears_upper_bits && bank.container(half) == Some(half) {
                alike.push((subjects.intern(half, low), RegisterConstraint::Cleared));
            }
            let shapes = [8, 16, 32, 64, 128].map(|bits| Type::new(bits, ty.size() / bits));
            for shape in shapes.into_iter().flatten().filter(|&each| each != ty) {
                let is_simple = shape.splatted(bits).is_some();
                if is_simple && shape.size() == ty.size() && bank.container(shape) == Some(shape) {
                    alike.push((self.finder.subjects.intern(shape, bits), goal.need));
                }
            }
        }
        alike.dedup();
        alike.into_iter().for_each(|each| self.view(Tile::Low, &[each], goal, number));
    }

    fn pair(&mut self, low: Subject, high: Subject, goal: Goal, number: GoalId) {
        let needs = match goal.need {
            // In `(concat a a)`, `a` is also the low half. So each register would ask for the next.
            RegisterConstraint::At(at) if Some(at) > self.last_register => return,
            RegisterConstraint::At(at) => {
                [RegisterConstraint::At(at), RegisterConstraint::At(at + 1)]
            }
            _ => [RegisterConstraint::Parity(0), RegisterConstraint::Parity(1)],
        };
        // An input without a register may be taken for either half, but not for both.
        let is_free =
            |it: &Available| it.placement.register.is_none() && it.placement.bank == goal.bank;
        let is_doubled =
            low == high && self.inputs.get(&low).is_some_and(|it| it.iter().any(is_free));
        let cost = if is_doubled { self.finder.weight(COPY) } else { 0 };
        let halves = [low, high].into_iter().zip(needs);
        let needs =
            halves.map(|(subject, need)| self.goal(Goal { subject, need, ..goal })).collect();
        self.act(Tile::Pair, cost, needs, number);
    }

    fn view(
        &mut self,
        tile: Tile,
        of: &[(Subject, RegisterConstraint)],
        goal: Goal,
        number: GoalId,
    ) {
        let needs = of.iter().map(|&(subject, need)| self.goal(Goal { subject, need, ..goal }));
        let needs = needs.collect();
        self.act(tile, 0, needs, number);
    }
}
