//! Simplifies a window's vectors on the lanes that nothing reads or that are poison.
//!
//! The e-graph has only whole values, so this choice is made once, before import, with the demands
//! of all users.

use super::Window;
use super::pieces::extract;
use super::window::Annotation;
use crate::ir::{Dag, Node, Op, Type, Value, mask};

/// A set of lanes.
type LaneSet = u128;

impl Window {
    pub(super) fn without_unused_lanes(mut self) -> Window {
        let used = self.used_lanes(&poison_lanes(&self.dag));
        let (mut dag, mut copies, mut notes) = (Dag::default(), Vec::<Value>::new(), Vec::new());
        for (value, node) in self.dag.iter() {
            let (used, node) =
                (used[value.index()], node.map_operands(|each| copies[each.index()]));
            let simpler = node.ty.is_vector().then(|| simplified(&mut dag, &node, used)).flatten();
            copies.push(match node.op {
                Op::Input => dag.input(node.ty),
                _ => simpler.unwrap_or_else(|| dag.push(node)),
            });
            notes.extend(dag.iter().skip(notes.len()).map(|(_, node)| Annotation::blank(node.ty)));
            if simpler.is_none() {
                notes[dag.len() - 1] = self.notes[value.index()];
            }
        }
        for (_, placement) in &mut self.outputs {
            let (used, ty) = (used[placement.value.index()], self.dag[placement.value].ty);
            placement.value = copies[placement.value.index()];
            if placement.address.is_some() {
                continue;
            } else if used == 1 && ty.is_vector() {
                placement.value = extract(&mut dag, placement.value, 0);
            } else if ty.size() == Type::MAX_SIZE && ty.lanes() > 2 && used >> (ty.lanes() / 2) == 0
            {
                placement.value = dag.op(Op::Lo, &[placement.value]);
            }
        }
        notes.extend(dag.iter().skip(notes.len()).map(|(_, node)| Annotation::blank(node.ty)));
        self.inputs
            .iter_mut()
            .for_each(|(_, placement)| placement.value = copies[placement.value.index()]);
        self.map_addresses(|address| copies[address.index()]);
        self.assumptions.iter_mut().for_each(|value| *value = copies[value.index()]);
        Window { dag, notes, ..self }
    }

    /// For each value, the lanes that something reads and that are not `poison`. It is worked out
    /// in bits, which pass through logic and casts whatever their lanes.
    fn used_lanes(&self, poison: &[LaneSet]) -> Vec<LaneSet> {
        let dag = &self.dag;
        let (mut bits, mut used) = (vec![0; dag.len()], vec![0; dag.len()]);
        let placements =
            self.inputs.iter().chain(&self.outputs).flat_map(|(_, placement)| placement.values());
        placements
            .chain(self.assumptions.iter().copied())
            .for_each(|value| bits[value.index()] = u128::MAX);
        for (value, node) in dag.iter().rev() {
            let own = bits[value.index()] & !bits_of(poison[value.index()], node.ty);
            let is_used = |lane: &u32| node.ty.lane(own, *lane) != 0;
            let lanes = (0..node.ty.lanes()).filter(is_used).fold(0, |all, lane| all | 1 << lane);
            used[value.index()] = lanes;
            for (index, &operand) in node.operands().iter().enumerate() {
                bits[operand.index()] |= match node.op {
                    Op::And => own & dag.as_constant(node.operands()[1 - index]).unwrap_or(own),
                    Op::Or | Op::Xor | Op::Bitcast => own,
                    _ => bits_of(demand(dag, node, index, lanes), dag[operand].ty),
                };
            }
        }
        used
    }
}

/// The lane that a constant index names.
fn index_of(dag: &Dag, value: Value) -> Option<LaneSet> {
    1u128.checked_shl(dag.as_constant(value)? as u32)
}

/// The lanes of a shuffle's result, each with its index.
fn picks(dag: &Dag, node: &Node) -> Option<Vec<u32>> {
    let indexes = node.operands()[2];
    let bits = dag.as_constant(indexes)?;
    Some((0..node.ty.lanes()).map(|lane| dag[indexes].ty.lane(bits, lane) as u32).collect())
}

fn has(lanes: LaneSet, lane: u32) -> bool {
    lanes.checked_shr(lane).is_some_and(|rest| rest & 1 == 1)
}

fn bits_of(lanes: LaneSet, ty: Type) -> u128 {
    ty.pack(|lane| if has(lanes, lane) { u128::MAX } else { 0 })
}

/// The lanes of each value that are poison on every input.
fn poison_lanes(dag: &Dag) -> Vec<LaneSet> {
    let mut poison: Vec<LaneSet> = Vec::with_capacity(dag.len());
    for (_, node) in dag.iter() {
        let of = |index: usize| poison[node.operands()[index].index()];
        let half = || dag[node.operands()[0]].ty.lanes();
        poison.push(
            match node.op {
                _ if !node.ty.is_vector() => 0,
                Op::Poison => mask(node.ty.lanes()),
                Op::PoisonUnless => {
                    dag.as_constant(node.operands()[0]).map_or(0, |bits| !bits) | of(1)
                }
                Op::Insert => index_of(dag, node.operands()[2]).map_or(0, |lane| of(0) & !lane),
                Op::Concat => of(0) | of(1) << half(),
                Op::Shuffle => {
                    (0..).zip(picks(dag, node).unwrap_or_default()).fold(0, |all, (lane, pick)| {
                        all | LaneSet::from(
                            has(of(0), pick) || pick >= half() && has(of(1), pick - half()),
                        ) << lane
                    })
                }
                Op::Select => of(1) & of(2),
                Op::Freeze => 0,
                op if op.is_lanewise() => (0..op.arity()).fold(0, |all, index| all | of(index)),
                _ => 0,
            } & mask(node.ty.lanes()),
        );
    }
    poison
}

/// The lanes of an operand on which the `used` lanes of `node` depend.
fn demand(dag: &Dag, node: &Node, operand: usize, used: LaneSet) -> LaneSet {
    let count = dag[node.operands()[0]].ty.lanes();
    let is_vector = count > 1;
    match (node.op, operand) {
        _ if used == 0 => 0,
        (op, _) if op.is_lanewise() => used,
        (Op::Extract, 0) => index_of(dag, node.operands()[1]).unwrap_or(LaneSet::MAX),
        (Op::Insert, 0) => used & !index_of(dag, node.operands()[2]).unwrap_or(0),
        (Op::Insert, 1) => {
            index_of(dag, node.operands()[2]).map_or(1, |lane| (used & lane != 0).into())
        }
        (Op::Concat, _) if is_vector => used >> (count * operand as u32),
        (Op::Lo, _) => used,
        (Op::Hi, _) if is_vector => used << (count / 2),
        (Op::Shuffle, 0 | 1) => picks(dag, node).map_or(LaneSet::MAX, |picks| {
            let read = (0..)
                .zip(picks)
                .filter(|&(lane, pick)| has(used, lane) && pick / count == operand as u32);
            read.fold(0, |all, (_, pick)| all | 1 << (pick % count))
        }),
        _ => LaneSet::MAX,
    }
}

/// A simpler vector that agrees with `node` in the `used` lanes.
fn simplified(dag: &mut Dag, node: &Node, used: LaneSet) -> Option<Value> {
    let (ty, operands) = (node.ty, node.operands());
    let lanes = || (0..ty.lanes()).filter(|&lane| has(used, lane));
    match node.op {
        Op::Const if used != mask(ty.lanes()) => {
            // The shorter a constant's period, the fewer instructions make it.
            let at = |lane: u32| ty.lane(node.payload, lane);
            let first = at(lanes().next()?);
            let repeating = |period: u32| {
                let like = |lane: u32| lanes().find(|each| each % period == lane % period);
                ty.pack(|lane| like(lane).map_or(first, at))
            };
            let mut fills = (0..).map(|power| repeating(1 << power));
            let bits = fills.find(|&bits| lanes().all(|lane| ty.lane(bits, lane) == at(lane)))?;
            (ty.bits() > 1).then(|| dag.constant(ty, bits))
        }
        Op::Insert => match index_of(dag, operands[2])? {
            lane if used & lane == 0 => Some(operands[0]),
            lane if used == lane => Some(dag.typed(Op::Splat, ty, &operands[1..2])),
            _ => None,
        },
        Op::Shuffle if used != mask(ty.lanes()) => {
            let (picks, count) = (picks(dag, node)?, dag[operands[0]].ty.lanes());
            let picks_at = |lane: u32| picks[lane as usize];
            let is_of_one = lanes().all(|lane| picks_at(lane) < count);
            let second = operands[usize::from(!is_of_one)];
            let (first, last) = (lanes().next()?, lanes().next_back()?);
            let period = if is_of_one { count } else { 2 * count };
            // The free lanes stay where they are, or continue a repetition, a run or an
            // interleaving: whichever has most of the others.
            let run = |from: u32| move |each: u32| picks_at(from) + 16 * period + each - from;
            let interleaved = |each: u32| each / 2 + each % 2 * count;
            let fills: [&dyn Fn(u32) -> u32; 6] = [
                &|each| each,
                &|each| each + count,
                &|_| picks_at(first),
                &run(first),
                &run(last),
                &interleaved,
            ];
            let misses = |fill: &&&dyn Fn(u32) -> u32| {
                lanes().filter(|&each| fill(each) % period != picks_at(each)).count()
            };
            let fill = fills.iter().min_by_key(misses)?;
            let index = |each| if has(used, each) { picks_at(each) } else { fill(each) % period };
            let indexes = dag[operands[2]].ty;
            let indexes = dag.constant(indexes, indexes.pack(|each| index(each).into()));
            Some(dag.op(Op::Shuffle, &[operands[0], second, indexes]))
        }
        _ => None,
    }
}
