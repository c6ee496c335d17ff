//! Cones: small sets of understood instructions that are replaced together or not at all.
//!
//! A cone lies in one scheduling region. Its roots are the results that something outside it reads,
//! and every other member dies with them. New code goes where the roots were, so no work changes
//! its block.

use std::collections::BinaryHeap;

use cranelift_entity::SecondaryMap;

use super::dataflow::{Dataflow, NodeKind};
use crate::read::mir::{InstId, RegId};

/// The most instructions in a cone, which bounds the work for each.
const MAX_MEMBERS: usize = 20;
/// The most users that a shared definition may have, for all of them to be tried without it.
const MAX_SHARERS: usize = 6;

pub struct Cone {
    /// In the order of the text.
    pub members: Vec<InstId>,
}

/// Cones that are replaced together.
pub struct ConeGroup {
    pub cones: Vec<Cone>,
    /// A definition that they all read and must do without, so that it dies.
    pub shared: Option<InstId>,
}

/// How a function is divided into cones.
#[derive(Clone, Copy)]
pub enum Partition {
    /// One instruction and all that serves it alone: its maximum fanout-free cone.
    FanoutFree,
    /// The users of one shared definition, which disappears if each can do without it.
    SharedDefinitions,
}

pub fn groups(flow: &Dataflow, partition: Partition) -> Vec<ConeGroup> {
    let (mut groups, mut is_taken) = (Vec::new(), SecondaryMap::<InstId, bool>::new());
    for (id, node) in flow.nodes.iter().rev() {
        if node.is_opaque() || is_taken[id] {
            continue;
        }
        let users = node.inst.writes.iter().flat_map(|&reg| &flow.users[reg]);
        let mut users: Vec<InstId> = users.copied().collect();
        users.sort_unstable();
        users.dedup();
        groups.extend(match partition {
            Partition::FanoutFree if !users.is_empty() && !matches!(node.kind, NodeKind::Copy) => {
                grow(flow, &[id], None).map(|cone| {
                    cone.members.iter().for_each(|&member| is_taken[member] = true);
                    ConeGroup { cones: vec![cone], shared: None }
                })
            }
            Partition::FanoutFree => None,
            Partition::SharedDefinitions => sharers(flow, id, &users),
        });
    }
    groups
}

/// The `users` of a definition: one cone with it if all are beside it, or else one cone in each
/// scheduling region.
fn sharers(flow: &Dataflow, id: InstId, users: &[InstId]) -> Option<ConeGroup> {
    let node = &flow.nodes[id];
    let is_shared = matches!(node.kind, NodeKind::Selected(_))
        && !node.reads.is_empty()
        && (2..=MAX_SHARERS).contains(&users.len())
        && users.iter().all(|&user| !flow.nodes[user].is_opaque());
    is_shared.then_some(())?;
    let region = |user: &InstId| flow.nodes[*user].inst.scheduling_region;
    if users.iter().all(|user| region(user) == region(&id)) {
        return Some(ConeGroup { cones: vec![grow(flow, users, Some(id))?], shared: None });
    }
    let seeds: Vec<&[InstId]> = users.chunk_by(|a, b| region(a) == region(b)).collect();
    // A single cone is credited with whatever dies for it.
    let shared = (seeds.len() > 1).then_some(id);
    let cones = seeds.into_iter().map(|seeds| grow(flow, seeds, None));
    Some(ConeGroup { cones: cones.collect::<Option<_>>()?, shared })
}

/// The seeds and what serves only them. Flags never enter or leave a cone.
fn grow(flow: &Dataflow, seeds: &[InstId], shared: Option<InstId>) -> Option<Cone> {
    let region = flow.nodes[seeds[0]].inst.scheduling_region;
    let definition = |reg: RegId| flow.function.regs[reg].definition;
    let mut banned = Vec::new();
    loop {
        let mut members = Vec::new();
        let mut pending: BinaryHeap<InstId> = seeds.iter().copied().collect();
        while let Some(id) = pending.pop() {
            let (node, is_seed) = (&flow.nodes[id], seeds.contains(&id));
            let serves_members = |&reg: &RegId| {
                is_seed && !flow.is_flags(reg)
                    || flow.users[reg].iter().all(|it| members.contains(it))
            };
            if (members.len() < MAX_MEMBERS || is_seed || Some(id) == shared)
                && !node.is_opaque()
                && node.inst.scheduling_region == region
                && !members.contains(&id)
                && !banned.contains(&id)
                && node.inst.writes.iter().all(serves_members)
            {
                members.push(id);
                let definitions = node.reads.iter().filter_map(|read| definition(read.reg));
                pending.extend(definitions.filter(|&definition| definition < id));
            }
        }
        seeds.iter().all(|seed| members.contains(seed)).then_some(())?;
        let lacks_flags = |&&member: &&InstId| {
            let mut flags = flow.nodes[member].reads.iter().filter(|it| flow.is_flags(it.reg));
            flags.any(|read| definition(read.reg).is_none_or(|it| !members.contains(&it)))
        };
        match members.iter().find(lacks_flags) {
            Some(&member) => banned.push(member),
            None => return Some(Cone { members: members.into_iter().rev().collect() }),
        }
    }
}

impl Cone {
    pub fn contains(&self, inst: InstId) -> bool {
        self.members.binary_search(&inst).is_ok()
    }

    pub fn is_read_outside(&self, flow: &Dataflow, reg: RegId) -> bool {
        flow.users[reg].iter().any(|&user| !self.contains(user))
    }

    /// The members with a result that is read outside. Each ends one stage of the region.
    pub fn roots(&self, flow: &Dataflow) -> Vec<InstId> {
        let is_root = |&member: &InstId| {
            flow.nodes[member].inst.writes.iter().any(|&reg| self.is_read_outside(flow, reg))
        };
        self.members.iter().copied().filter(is_root).collect()
    }
}
