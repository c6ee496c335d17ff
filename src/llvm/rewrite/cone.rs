//! Cones: small sets of understood instructions that are replaced together or not at all.
//!
//! A cone lies in one stretch. Its roots are the results that something outside it reads, and every
//! other member dies with them. New code goes where the roots were, so no work changes its block.

use std::collections::BinaryHeap;

use super::body::{Body, Kind, Node};

/// The most instructions in a cone, which bounds the work for each.
const MAX_MEMBERS: usize = 20;
/// The most users that a shared definition may have, for all of them to be tried without it.
const MAX_SHARERS: usize = 6;

pub struct Cone {
    /// In the order of the text.
    pub members: Vec<usize>,
}

/// Cones that are replaced together.
pub struct Plan {
    pub cones: Vec<Cone>,
    /// A definition that they all read and must do without, so that it dies.
    pub shared: Option<usize>,
}

/// How a function is divided.
#[derive(Clone, Copy)]
pub enum Shape {
    /// One instruction and all that serves it alone. These cones do not overlap.
    Trees,
    /// The users of one shared definition, which disappears if each can do without it.
    Fans,
}

pub fn plans(body: &Body, shape: Shape) -> Vec<Plan> {
    let mut is_taken = vec![false; body.nodes.len()];
    let mut plans = Vec::new();
    for (index, node) in body.nodes.iter().enumerate().rev() {
        if node.is_opaque() || is_taken[index] {
            continue;
        }
        let users = node.writes.iter().flat_map(|&name| &body.names[name].users);
        let mut users: Vec<usize> = users.copied().collect();
        users.sort_unstable();
        users.dedup();
        plans.extend(match shape {
            Shape::Trees if !users.is_empty() && !matches!(node.kind, Kind::Copy) => {
                grow(body, &[index], usize::MAX).map(|cone| {
                    cone.members.iter().for_each(|&member| is_taken[member] = true);
                    Plan { cones: vec![cone], shared: None }
                })
            }
            Shape::Trees => None,
            Shape::Fans => fan(body, index, &users),
        });
    }
    plans
}

/// The `users` of a definition: one cone with it if all are beside it, or else one in each stretch.
fn fan(body: &Body, index: usize, users: &[usize]) -> Option<Plan> {
    let node = &body.nodes[index];
    let is_understood = |&user: &usize| body.nodes.get(user).is_some_and(|it| !it.is_opaque());
    let is_shared = matches!(node.kind, Kind::Run(_))
        && !node.reads.is_empty()
        && (2..=MAX_SHARERS).contains(&users.len())
        && users.iter().all(is_understood);
    is_shared.then_some(())?;
    let stretch = |user: &usize| body.nodes[*user].stretch;
    if users.iter().all(|user| stretch(user) == node.stretch) {
        return Some(Plan { cones: vec![grow(body, users, index)?], shared: None });
    }
    let groups: Vec<&[usize]> = users.chunk_by(|a, b| stretch(a) == stretch(b)).collect();
    // A single cone is credited with whatever dies for it.
    let shared = (groups.len() > 1).then_some(index);
    let cones = groups.into_iter().map(|seeds| grow(body, seeds, usize::MAX));
    Some(Plan { cones: cones.collect::<Option<_>>()?, shared })
}

/// The seeds and what serves only them. Flags never enter or leave a cone.
fn grow(body: &Body, seeds: &[usize], shared: usize) -> Option<Cone> {
    let stretch = body.nodes[seeds[0]].stretch;
    let mut banned = Vec::new();
    loop {
        let mut members = Vec::new();
        let mut pending: BinaryHeap<usize> = seeds.iter().copied().collect();
        while let Some(index) = pending.pop() {
            let node = &body.nodes[index];
            let serves_members = |&name: &usize| {
                let may_escape = seeds.contains(&index) && !body.is_flags(name);
                may_escape || body.names[name].users.iter().all(|user| members.contains(user))
            };
            let has_room = members.len() < MAX_MEMBERS || seeds.contains(&index) || index == shared;
            if has_room
                && !node.is_opaque()
                && node.stretch == stretch
                && !members.contains(&index)
                && !banned.contains(&index)
                && node.writes.iter().all(serves_members)
            {
                members.push(index);
                let definitions = node.reads.iter().filter_map(|it| body.names[it.name].definition);
                pending.extend(definitions.filter(|&definition| definition < index));
            }
        }
        seeds.iter().all(|seed| members.contains(seed)).then_some(())?;
        let lacks_flags = |node: &Node| {
            let mut flags = node.reads.iter().filter(|read| body.is_flags(read.name));
            flags.any(|it| body.names[it.name].definition.is_none_or(|at| !members.contains(&at)))
        };
        match members.iter().find(|&&member| lacks_flags(&body.nodes[member])) {
            Some(&member) => banned.push(member),
            None => return Some(Cone { members: members.into_iter().rev().collect() }),
        }
    }
}

impl Cone {
    pub fn contains(&self, node: usize) -> bool {
        self.members.binary_search(&node).is_ok()
    }

    /// Whether anything outside the cone reads the name.
    pub fn is_read_outside(&self, body: &Body, name: usize) -> bool {
        body.names[name].users.iter().any(|&user| !self.contains(user))
    }

    /// The members with a result that is read outside. Each ends one stage of the region.
    pub fn roots(&self, body: &Body) -> Vec<usize> {
        let is_root = |&member: &usize| {
            body.nodes[member].writes.iter().any(|&name| self.is_read_outside(body, name))
        };
        self.members.iter().copied().filter(is_root).collect()
    }
}
