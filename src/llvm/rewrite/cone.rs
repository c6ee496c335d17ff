//! Cones: small sets of understood instructions that are replaced together or not at all.
//!
//! A cone lies in one scheduling region. Its roots are its pinned instructions and the results that
//! something outside it reads, and every other member dies with them. New code goes where the roots
//! were. Only what decides a branch may sink to it, since flags do not last from root to root.

use std::collections::BinaryHeap;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::dataflow::{Dataflow, DataflowNode, NodeKind, Pin};
use crate::read::mir::{InstId, RegId};

/// The most instructions in a cone, which bounds the work for each.
const MAX_MEMBERS: usize = 20;
/// The most users that a shared definition may have, for all of them to be tried without it.
const MAX_SHARERS: usize = 6;
/// How many of the windows before it a cone may join.
const MAX_OPEN_WINDOWS: usize = 8;

pub struct Cone {
    /// In the order of the text.
    pub members: Vec<InstId>,
    /// The members whose results are made just before the branch that ends the cone.
    pub sunk: Vec<InstId>,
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
    /// Fanout-free cones that read the same values, and so may have parts in common.
    SharedSources,
}

pub fn groups(flow: &Dataflow, partition: Partition) -> Vec<ConeGroup> {
    if matches!(partition, Partition::SharedSources) {
        return windows(flow);
    }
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
            Partition::FanoutFree if node.stays() || !users.is_empty() && !node.is_copy() => {
                grow(flow, &[id], None).map(|cone| {
                    cone.members.iter().for_each(|&member| is_taken[member] = true);
                    ConeGroup { cones: vec![cone], shared: None }
                })
            }
            Partition::FanoutFree | Partition::SharedSources => None,
            Partition::SharedDefinitions => sharers(flow, id, &users),
        });
    }
    groups
}

/// Joins the pure cones of a scheduling region that have two sources or more in common.
fn windows(flow: &Dataflow) -> Vec<ConeGroup> {
    struct OpenWindow {
        roots: Vec<InstId>,
        sources: Vec<RegId>,
        size: usize,
    }
    let region = |id: InstId| flow.nodes[id].inst.scheduling_region;
    let cones = groups(flow, Partition::FanoutFree).into_iter().rev().flat_map(|it| it.cones);
    let mut windows = Vec::<OpenWindow>::new();
    for cone in cones.filter(|cone| cone.members.iter().all(|&id| !flow.nodes[id].stays())) {
        let is_source = |reg: &RegId| {
            let varies = |node: &DataflowNode| node.stays() || !node.reads.is_empty();
            flow.definition(*reg).is_some_and(|(id, node)| !cone.contains(id) && varies(node))
        };
        let reads = cone.members.iter().flat_map(|&id| &flow.nodes[id].reads);
        let mut sources: Vec<_> = reads.map(|read| read.reg).filter(is_source).collect();
        sources.sort_unstable_by_key(|reg| reg.index());
        sources.dedup();
        let (root, size) = (cone.members[cone.members.len() - 1], cone.members.len());
        let mut own = OpenWindow { roots: vec![root], sources: sources.clone(), size };
        for at in (windows.len().saturating_sub(MAX_OPEN_WINDOWS)..windows.len()).rev() {
            let other = &windows[at];
            if region(other.roots[0]) == region(root)
                && own.size + other.size <= MAX_MEMBERS
                && sources.iter().filter(|it| other.sources.contains(it)).count() >= 2
            {
                let other = windows.remove(at);
                own.roots.extend(other.roots);
                own.sources.extend(other.sources);
                own.size += other.size;
            }
        }
        windows.push(own);
    }
    // Each root takes an instruction, so only the others can be shared.
    windows.retain(|it| it.roots.len() > 1 && it.size > it.roots.len() + 1);
    let cones = windows.iter().filter_map(|window| grow(flow, &window.roots, None));
    cones.map(|cone| ConeGroup { cones: vec![cone], shared: None }).collect()
}

/// The `users` of a definition: one cone with it if all are beside it, or else one cone in each
/// scheduling region.
fn sharers(flow: &Dataflow, id: InstId, users: &[InstId]) -> Option<ConeGroup> {
    let node = &flow.nodes[id];
    let is_shared = (matches!(node.kind, NodeKind::Selected(_)) || flow.widened_for(id).is_some())
        && !node.reads.is_empty()
        && (2..=MAX_SHARERS).contains(&users.len())
        && users.iter().all(|&user| !flow.nodes[user].is_opaque() && takes_in(flow, user, id))
        && (!node.stays() || users.iter().any(|&user| flow.may_absorb(node, &flow.nodes[user])))
        && !flow.may_pair(users);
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

/// Whether `user` would be solved together with the definition `id` that it reads.
fn takes_in(flow: &Dataflow, user: InstId, id: InstId) -> bool {
    let node = &flow.nodes[user];
    let is_of = |index: &usize| flow.function.regs[node.reads[*index].reg].definition == Some(id);
    (0..node.reads.len()).filter(is_of).all(|index| flow.looks_into(node, index))
}

/// The seeds and what serves only them. Flags never enter or leave a cone.
fn grow(flow: &Dataflow, seeds: &[InstId], shared: Option<InstId>) -> Option<Cone> {
    let region = flow.nodes[seeds[0]].inst.scheduling_region;
    let branch =
        Some(seeds[0]).filter(|&it| seeds.len() == 1 && flow.nodes[it].pin == Some(Pin::Branch));
    let definition = |reg: RegId| flow.function.regs[reg].definition;
    let mut banned = Vec::new();
    loop {
        let (mut members, mut sunk) = (Vec::new(), Vec::new());
        let mut pending: BinaryHeap<InstId> = seeds.iter().copied().collect();
        while let Some(id) = pending.pop() {
            let (node, is_seed) = (&flow.nodes[id], seeds.contains(&id));
            let is_wanted = is_seed || Some(id) == shared;
            let is_near = node.inst.scheduling_region == region
                || !node.stays() && branch.is_some_and(|branch| flow.may_reach(id, branch));
            let mut users = node.inst.writes.iter().flat_map(|&reg| &flow.users[reg]);
            if members.len() >= MAX_MEMBERS && !is_wanted
                || node.is_opaque()
                || !is_near
                || members.contains(&id)
                || banned.contains(&id)
                || node.stays()
                    && !is_wanted
                    && !users.all(|&it| flow.may_absorb(node, &flow.nodes[it]))
            {
                continue;
            }
            let serves_members = |&reg: &RegId| {
                is_seed && !flow.is_flags(reg)
                    || !flow.is_named_verbatim[reg]
                        && flow.users[reg].iter().all(|it| members.contains(it))
            };
            if !node.inst.writes.iter().all(serves_members) {
                let branch =
                    branch.filter(|_| !node.stays() && flow.may_set_flags_for(id, &members));
                let Some(copies) = branch.and_then(|it| flow.sinks_with(id, it, &members)) else {
                    continue;
                };
                sunk.extend(copies.iter().chain([&id]));
                members.extend(copies);
            }
            members.push(id);
            let reads = node.reads.iter().enumerate().filter(|it| flow.looks_into(node, it.0));
            pending.extend(reads.filter_map(|it| definition(it.1.reg)).filter(|&it| it < id));
        }
        seeds.iter().all(|seed| members.contains(seed)).then_some(())?;
        let lacks_flags = |&&member: &&InstId| {
            let mut flags = flow.nodes[member].reads.iter().filter(|it| flow.is_flags(it.reg));
            flags.any(|read| definition(read.reg).is_none_or(|it| !members.contains(&it)))
        };
        let Some(&member) = members.iter().find(lacks_flags) else {
            members.sort_unstable();
            return Some(Cone { members, sunk });
        };
        banned.push(member);
    }
}

impl Cone {
    pub fn contains(&self, inst: InstId) -> bool {
        self.members.binary_search(&inst).is_ok()
    }

    pub fn is_read_outside(&self, flow: &Dataflow, reg: RegId) -> bool {
        flow.is_named_verbatim[reg] || flow.users[reg].iter().any(|&user| !self.contains(user))
    }

    /// The roots that keep their place. Each ends one stage of the region.
    pub fn stages(&self, flow: &Dataflow) -> Vec<InstId> {
        let ends_stage = |member: &InstId| {
            let node = &flow.nodes[*member];
            let is_read = node.inst.writes.iter().any(|&reg| self.is_read_outside(flow, reg));
            node.stays() || is_read && !self.sunk.contains(member)
        };
        self.members.iter().copied().filter(ends_stage).collect()
    }
}
