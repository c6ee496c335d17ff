//! The searcher `permutations`: composes moves of lanes.
//!
//! Shuffles, inserts, halves and casts only move bytes, so each byte of their result is some byte of
//! a value that was computed. A chain of them, however long, becomes one shuffle of the widest lanes
//! that it keeps together. One that reads three or four vectors becomes a shuffle of two shuffles,
//! as does an irregular one of two vectors, and the rows of a transposition then share those.

use egg::Id;
use smallvec::SmallVec;

use super::analysis::ClassData;
use super::graph::Graph;
use super::round::Round;
use super::rule_id::RuleId;
use super::snapshot::{Class, FrozenNode, Snapshot};
use crate::ir::{Op, OpSet, Type};

pub(super) const MOVES: OpSet = Op::Shuffle.bit()
    | Op::Insert.bit()
    | Op::Extract.bit()
    | Op::Splat.bit()
    | Op::Concat.bit()
    | Op::Lo.bit()
    | Op::Hi.bit()
    | Op::Bitcast.bit()
    | Op::Trunc.bit();

/// In how many ways two vectors are regularly shuffled into two others.
const WAYS: u32 = 3;

/// For each byte of a value, lowest first, a source and a position in it.
type Origins<Source> = SmallVec<[(Source, u32); 16]>;

pub(super) fn search(round: &Round, graph: &mut Graph, rule: RuleId) {
    let (snapshot, simplest) = (round.snapshot, round.simplest);
    let is_register = |class: usize| {
        let ty = snapshot[class].known.ty;
        ty.is_vector() && ty.bits() >= 8 && matches!(ty.size(), 64 | 128)
    };
    if !(0..snapshot.classes.len()).any(is_register) {
        return;
    }
    let mut order: Vec<usize> = (0..snapshot.classes.len()).collect();
    order.sort_by_key(|&class| simplest[class].0);
    let mut origins: Vec<Origins<usize>> = vec![Origins::new(); order.len()];
    let (mut is_moved, mut is_outermost) = (vec![false; order.len()], vec![false; order.len()]);
    is_outermost[..snapshot.root_count].fill(true);
    for class in order {
        let (ty, member) = (snapshot[class].known.ty, simplest[class].1);
        let has_bytes = ty.bits().is_multiple_of(8);
        let moved = member.filter(|_| has_bytes).and_then(|it| moved(snapshot, &origins, ty, it));
        is_moved[class] = moved.is_some();
        for operand in member.iter().flat_map(FrozenNode::operands) {
            is_outermost[operand] |= !is_moved[class];
        }
        let own = || (0..ty.size() / 8).filter(|_| has_bytes).map(|at| (class, at)).collect();
        origins[class] = moved.unwrap_or_else(own);
    }
    for class in
        (0..origins.len()).filter(|&it| is_moved[it] && is_outermost[it] && is_register(it))
    {
        let Class { id, known, .. } = snapshot[class];
        let size = snapshot[origins[class][0].0].known.ty.size();
        let is_suited = |&(it, _): &(usize, u32)| {
            let ClassData { ty, constant, .. } = snapshot[it].known;
            size >= 64 && size.is_power_of_two() && ty.size() == size && constant.is_none()
        };
        if round.distances[class] <= 3 && origins[class].iter().all(is_suited) {
            let bytes: Origins<Id> =
                origins[class].iter().map(|&(it, at)| (snapshot[it].id, at)).collect();
            graph.equate(rule, id, Default::default(), |graph| {
                build(graph, bytes.clone()).map(|it| cast(graph, it, known.ty))
            });
            for way in 0..WAYS {
                graph.equate(rule, id, Default::default(), |graph| {
                    in_two_steps(graph, &bytes, way).map(|it| cast(graph, it, known.ty))
                });
            }
        }
    }
}

/// Where the bytes of `member` come from, if it only moves them.
fn moved(
    snapshot: &Snapshot,
    origins: &[Origins<usize>],
    ty: Type,
    member: FrozenNode,
) -> Option<Origins<usize>> {
    let (first, source) = (&origins[member.operand(0)], snapshot[member.operand(0)].known.ty);
    let (size, lane) = (ty.size() as usize / 8, ty.bits() as usize / 8);
    let constant = |at: usize| snapshot[member.operand(at)].known.constant;
    let both = || first.iter().chain(&origins[member.operand(1)]).copied().collect::<Vec<_>>();
    let bytes: Origins<usize> = match member.op {
        _ if first.is_empty() => return None,
        Op::Bitcast | Op::Lo => first[..size].into(),
        Op::Hi => first[size..].into(),
        Op::Concat => both().into(),
        Op::Splat => first.iter().copied().cycle().take(size).collect(),
        Op::Trunc => {
            first.chunks(source.bits() as usize / 8).flat_map(|it| &it[..lane]).copied().collect()
        }
        Op::Extract => first.chunks(lane).nth(constant(1)? as usize)?.into(),
        Op::Insert => {
            let mut bytes = first.clone();
            bytes
                .chunks_mut(lane)
                .nth(constant(2)? as usize)?
                .copy_from_slice(&origins[member.operand(1)]);
            bytes
        }
        Op::Shuffle => {
            let (both, indexes) = (both(), constant(2)?.to_le_bytes());
            let lanes =
                indexes[..ty.lanes() as usize].iter().map(|&at| both.chunks(lane).nth(at.into()));
            lanes.collect::<Option<Vec<_>>>()?.concat().into()
        }
        _ => return None,
    };
    Some(bytes)
}

/// A vector of these bytes, if they come from a few vectors.
fn build(graph: &mut Graph, mut bytes: Origins<Id>) -> Option<Id> {
    match sources(&bytes)[..] {
        [_] | [_, _] => {}
        [a, b, c] => interleave(graph, [a, b], &mut bytes)
            .filter(|()| size(graph, c) == size(graph, bytes[0].0))?,
        [a, b, c, d] => {
            interleave(graph, [a, b], &mut bytes).and(interleave(graph, [c, d], &mut bytes))?
        }
        _ => return None,
    }
    shuffle(graph, &bytes)
}

/// A vector of these `bytes` of two others, as one regular shuffle of the two of one `way`.
fn in_two_steps(graph: &mut Graph, bytes: &Origins<Id>, way: u32) -> Option<Id> {
    let [a, b] = sources(bytes)[..] else { return None };
    let length = size(graph, a);
    let is_regular = |bytes: &Origins<Id>| {
        let width = lane_bytes(graph, bytes);
        [[a, b], [b, a]].iter().any(|&it| regular(it, width, length).any(|it| it == *bytes))
    };
    (bytes.len() as u32 == length && !is_regular(bytes)).then_some(())?;
    let all = regular([a, b], lane_bytes(graph, bytes), length);
    let steps: Vec<_> = all.skip(2 * way as usize).take(2).collect();
    let by_way_of = |vectors: [Id; 2]| {
        let mut bytes = bytes.clone();
        for byte in &mut bytes {
            let at = steps.iter().flatten().position(|it| it == byte)? as u32;
            *byte = (vectors[(at / length) as usize], at % length);
        }
        Some(bytes)
    };
    is_regular(&by_way_of([a, b])?).then_some(())?;
    let vectors = [shuffle(graph, &steps[0])?, shuffle(graph, &steps[1])?];
    shuffle(graph, &by_way_of(vectors)?)
}

/// Makes the `bytes` that come from either of a `pair` come from one regular shuffle of the two.
fn interleave(graph: &mut Graph, pair: [Id; 2], bytes: &mut Origins<Id>) -> Option<()> {
    let length = size(graph, pair[0]).max(bytes.len() as u32);
    let has_all =
        |all: &Origins<Id>| bytes.iter().all(|it| !pair.contains(&it.0) || all.contains(it));
    let all = regular(pair, lane_bytes(graph, bytes), length).find(has_all)?;
    let vector = shuffle(graph, &all)?;
    for byte in bytes {
        if let Some(at) = all.iter().position(|it| it == byte) {
            *byte = (vector, at as u32);
        }
    }
    Some(())
}

/// The shuffles that vector units have, of `length` bytes in lanes of `width`. Each two of them have
/// all the lanes of the `pair`: zipped by halves, transposed, and unzipped.
fn regular(pair: [Id; 2], width: u32, length: u32) -> impl Iterator<Item = Origins<Id>> {
    let half = length / width / 2;
    (0..2 * WAYS).map(move |number| {
        let (way, second) = (number / 2, number % 2);
        let lanes = (0..2 * half).map(|lane| match way {
            0 => (lane % 2, lane / 2 + second * half),
            1 => (lane % 2, lane / 2 * 2 + second),
            _ => (lane / half, lane % half * 2 + second),
        });
        let bytes = |(side, lane): (u32, u32)| {
            (0..width).map(move |at| (pair[side as usize], lane * width + at))
        };
        lanes.flat_map(bytes).collect()
    })
}

/// One shuffle that gives these `bytes` of one or two vectors.
fn shuffle(graph: &mut Graph, bytes: &Origins<Id>) -> Option<Id> {
    let ([a, b] | [a @ b]) = sources(bytes)[..] else { return None };
    let (width, size) = (lane_bytes(graph, bytes), size(graph, a));
    let (source, count) = (Type::new(8 * width, size / width)?, bytes.len() as u32 / width);
    let index = |lane: u32| {
        let (vector, at) = bytes[(lane * width) as usize];
        u128::from(if vector == a { at } else { at + size } / width)
    };
    let indexes = Type::new(8, count)?;
    let indexes = graph.constant(indexes, indexes.pack(index));
    let operands = [cast(graph, a, source), cast(graph, b, source), indexes];
    Some(graph.add(Op::Shuffle, Type::new(8 * width, count)?, &operands))
}

/// The size of the widest lanes that `bytes` keeps together.
fn lane_bytes(graph: &Graph, bytes: &Origins<Id>) -> u32 {
    let is_kept_together = |width: &u32| {
        let is_lane = |run: &[(Id, u32)]| {
            let (vector, first) = run[0];
            first.is_multiple_of(*width) && (first..).zip(run).all(|(at, it)| *it == (vector, at))
        };
        *width < size(graph, bytes[0].0).min(bytes.len() as u32)
            && bytes.chunks(*width as usize).all(is_lane)
    };
    [8, 4, 2].into_iter().find(is_kept_together).unwrap_or(1)
}

/// In bytes.
fn size(graph: &Graph, class: Id) -> u32 {
    graph.known(class).ty.size() / 8
}

/// The different sources, in the order in which they first appear.
fn sources(origins: &Origins<Id>) -> SmallVec<[Id; 4]> {
    let mut sources = SmallVec::new();
    for &(source, _) in origins {
        if !sources.contains(&source) {
            sources.push(source);
        }
    }
    sources
}

fn cast(graph: &mut Graph, class: Id, ty: Type) -> Id {
    if graph.known(class).ty == ty { class } else { graph.add(Op::Bitcast, ty, &[class]) }
}
