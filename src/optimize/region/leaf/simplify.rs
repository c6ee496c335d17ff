//! Removes blocks and branches: joins them, and turns them into selects.

use cranelift_entity::SecondaryMap;

use super::cfg::{Cfg, CfgBlock, CfgBlockId, CfgEdge, Exit};
use crate::ir::{Op, Type, Value};

type Counts = SecondaryMap<CfgBlockId, u32>;

impl Cfg {
    /// A block without accesses, and with at most `speculates` work, may be run on every path.
    pub fn simplify(&mut self, speculates: u32) {
        // Later blocks go first, so that an inner diamond is gone before the outer one is looked at.
        while let Some((block, exit)) = {
            let counts = self.predecessor_counts();
            let mut blocks = self.order().into_iter().rev();
            blocks.find_map(|block| Some((block, self.simpler_exit(block, &counts, speculates)?)))
        } {
            self.blocks[block].exit = exit;
        }
    }

    fn simpler_exit(
        &mut self,
        block: CfgBlockId,
        counts: &Counts,
        speculates: u32,
    ) -> Option<Exit> {
        let mut exit = self.blocks[block].exit.clone();
        match exit {
            Exit::Jump(ref edge) if counts[edge.to] == 1 => return Some(self.absorb(block, edge)),
            Exit::Branch(condition, ref edges) => {
                if let Some(edge) = self.only_way(condition, edges) {
                    return Some(Exit::Jump(edge));
                }
            }
            _ => {}
        }
        for side in 0..exit.edges().len() {
            let edge = exit.edges()[side].clone();
            let next = &self.blocks[edge.to];
            let is_alone = counts[edge.to] == 1;
            if !next.transfers.is_empty() || next.work > speculates {
                continue;
            }
            match (&exit, &next.exit) {
                (_, Exit::Jump(onward))
                    if is_alone || next.parameters.is_empty() && next.work == 0 =>
                {
                    let onward = onward.clone();
                    if is_alone {
                        self.absorb(block, &edge);
                    }
                    exit.edges_mut()[side] = onward;
                    return Some(exit);
                }
                (Exit::Branch(first, edges), Exit::Branch(_, onward))
                    if is_alone
                        && let Some(shared) =
                            onward.iter().position(|it| it.to == edges[1 - side].to) =>
                {
                    let Exit::Branch(second, onward) = self.absorb(block, &edge) else {
                        unreachable!()
                    };
                    let enters = self.taken(*first, side);
                    let goes_on = self.taken(second, 1 - shared);
                    let never = self.dag.constant(Type::BOOL, 0);
                    let both = self.select(enters, goes_on, never);
                    let joined = self.joined(enters, &onward[shared], &edges[1 - side]);
                    return Some(Exit::Branch(both, [onward[1 - shared].clone(), joined]));
                }
                _ => {}
            }
        }
        None
    }

    /// The edge that stands for a branch, if it need not be one.
    fn only_way(&mut self, condition: Value, edges: &[CfgEdge; 2]) -> Option<CfgEdge> {
        let condition = self.resolve(condition);
        let is_dead_end = |edge: &CfgEdge| {
            let CfgBlock { transfers, exit, .. } = &self.blocks[edge.to];
            transfers.is_empty() && matches!(exit, Exit::Unreachable)
        };
        let side = match self.dag[condition].op {
            Op::Const => usize::from(self.dag[condition].payload == 0),
            Op::Undef | Op::Poison => 0,
            _ if edges[0].to == edges[1].to => {
                return Some(self.joined(condition, &edges[0], &edges[1]));
            }
            _ => 1 - edges.iter().position(is_dead_end)?,
        };
        Some(edges[side].clone())
    }

    /// Moves into `block` all of the block that only `edge` leads to, but for its exit.
    fn absorb(&mut self, block: CfgBlockId, edge: &CfgEdge) -> Exit {
        let CfgBlock { parameters, transfers, exit, work } =
            std::mem::take(&mut self.blocks[edge.to]);
        self.replaced
            .extend(parameters.iter().map(|it| it.value).zip(edge.arguments.iter().copied()));
        self.blocks[block].transfers.extend(transfers);
        self.blocks[block].work += work;
        exit
    }

    /// Whether a branch on `condition` takes the edge on this side.
    fn taken(&mut self, condition: Value, side: usize) -> Value {
        if side == 0 { condition } else { self.dag.not(condition) }
    }

    /// One edge for two that lead to the same block.
    fn joined(&mut self, condition: Value, yes: &CfgEdge, no: &CfgEdge) -> CfgEdge {
        let arguments = yes.arguments.iter().zip(&no.arguments);
        let arguments = arguments.map(|(&yes, &no)| self.select(condition, yes, no)).collect();
        CfgEdge { to: yes.to, arguments }
    }

    /// A return costs no more than a jump, and its values are then made in the right registers.
    pub fn duplicate_returns(&mut self) {
        let mut made: Vec<(Vec<Value>, CfgBlockId)> = Vec::new();
        for block in self.order() {
            let mut exit = self.blocks[block].exit.clone();
            if let Exit::Jump(edge) = &exit
                && let Some(values) = self.returned(edge)
            {
                exit = Exit::Return(values);
            }
            for edge in exit.edges_mut() {
                let Some(values) = self.returned(edge) else { continue };
                let to =
                    made.iter().find(|it| it.0 == values).map(|it| it.1).unwrap_or_else(|| {
                        let exit = Exit::Return(values.clone());
                        made.push_mut((
                            values,
                            self.blocks.push(CfgBlock { exit, ..CfgBlock::default() }),
                        ))
                        .1
                    });
                *edge = CfgEdge { to, arguments: Vec::new() };
            }
            self.blocks[block].exit = exit;
        }
    }

    /// What is returned after `edge`, if nothing else is done.
    fn returned(&self, edge: &CfgEdge) -> Option<Vec<Value>> {
        let CfgBlock { parameters, exit: Exit::Return(values), .. } = &self.blocks[edge.to] else {
            return None;
        };
        let passed = |&value: &Value| {
            let mut value = self.resolve(value);
            while self.dag[value].op == Op::PoisonUnless {
                value = self.resolve(self.dag[value].operands()[1]);
            }
            match parameters.iter().position(|it| it.value == value) {
                Some(index) => Some(self.resolve(edge.arguments[index])),
                None => (parameters.is_empty() || self.dag[value].operands().is_empty())
                    .then_some(value),
            }
        };
        self.only_returns(edge.to).then(|| values.iter().map(passed).collect())?
    }
}
