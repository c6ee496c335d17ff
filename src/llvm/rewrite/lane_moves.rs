//! Folds a move from another thread's lane into the one instruction that uses it.
//!
//! Such a move gives some threads a neighbour's `source`, or zero, and leaves the others with `old`.
//! An instruction can read its first operand in the same way, and then leaves those others with a
//! register of its own. So `op(move(old, source), y)` is `op` on the neighbour's `source` and `y`,
//! in a register that holds `op(old, y)`. llc does this only if that register is plainly `y`.
//!
//! Which threads are written is the same before and after, and is not modelled. The prover shows
//! that the values are equal in a thread of either kind.

use cranelift_entity::EntityRef;

use super::change::{Change, InstOrigin};
use super::dataflow::{Dataflow, MOVE};
use super::edit::Folds;
use super::evaluate::MirEvaluator;
use crate::ir::{Dag, Op, Type, Value, fraction_bits};
use crate::machine::expr::Head;
use crate::machine::table::{Cost, Entry};
use crate::machine::target::LaneMove;
use crate::optimize::report::Verdict;
use crate::optimize::rule_list::Fold;
use crate::read::mir::syntax::MirOperand;
use crate::read::mir::{InstId, Read};
use crate::solve::prove::{self, Claim, Pair, ProofResult};

/// How many moves may overwrite one register in turn, for all of them to be folded.
pub const MAX_ROUNDS: usize = 2;
/// The prover's budget for a claim about one instruction.
const BUDGET: u64 = 500;
const WORD: Type = Type::int(32);

/// `next` is the number of the next virtual register.
pub fn fold(flow: &Dataflow, origins: &[InstOrigin], next: &mut u32) -> Folds {
    let mut folds = Folds::default();
    let Some(syntax) = &flow.machine.family().backend().lane_move else { return folds };
    let moves = flow.nodes.keys().filter(|&id| flow.nodes[id].inst.syntax.opcode == syntax.opcode);
    for chain in moves.filter_map(|id| MoveChain::starting_at(flow, syntax, id)) {
        let user = chain.user();
        if folds.patch.replaced.contains_key(&user) {
            continue;
        }
        let Some((lines, saved)) = chain.folded(next) else { continue };
        let cost = |count| (0..count).fold(Cost::default(), |sum, _| sum + MOVE);
        folds.changes.push(Change {
            before: [chain.head].iter().chain(&chain.steps).map(|&id| flow.line(id)).collect(),
            after: lines.clone(),
            saved,
            costs: [cost(saved + 1), cost(1)],
            verdict: Verdict::Proved,
            rules: vec![Fold::LaneMoves.name().to_owned()],
            regions: Vec::new(),
            root: Some(origins[user.index()].inst),
        });
        folds.patch.reads.extend([chain.old, chain.source, chain.other].map(|read| read.reg));
        folds.patch.replaced.extend([(chain.head, Vec::new()), (user, lines)]);
    }
    folds
}

/// A move, and the instructions that alone read what it moved.
struct MoveChain<'f, 'a> {
    flow: &'f Dataflow<'a>,
    syntax: &'static LaneMove,
    head: InstId,
    /// The user, perhaps after one that only quiets a NaN.
    steps: Vec<InstId>,
    entry: &'a Entry,
    old: Read<'a>,
    source: Read<'a>,
    /// The user's other operand.
    other: Read<'a>,
    controls: Vec<i128>,
}

impl<'f, 'a> MoveChain<'f, 'a> {
    fn starting_at(
        flow: &'f Dataflow<'a>,
        syntax: &'static LaneMove,
        head: InstId,
    ) -> Option<Self> {
        let (inst, table) = (flow.nodes[head].inst, flow.machine.table());
        let (&[old, source], &[result]) = (&inst.reads[..], &inst.writes[..]) else { return None };
        let (mut steps, mut moved) = (Vec::new(), result);
        let (entry, other) = loop {
            let &[id] = &flow.function.regs[moved].uses[..] else { return None };
            let (node, entry) = (&flow.nodes[id], flow.entry(&flow.nodes[id])?);
            let is_near = node.inst.scheduling_region == inst.scheduling_region;
            (is_near && table.has_trait(entry, syntax.user_trait) && steps.len() < 2)
                .then_some(())?;
            steps.push(id);
            match node.reads[..] {
                [a, b] if a == b => moved = node.inst.writes[0],
                [a, b] => break (entry, if a.reg == moved { b } else { a }),
                _ => return None,
            }
        };
        let is_alike = |read: &Read| {
            flow.banks[read.reg] == flow.banks[result] && !flow.function.regs[read.reg].is_variable
        };
        let controls = inst.syntax.operands.iter().filter_map(|operand| match operand {
            MirOperand::Immediate(number) => Some(*number),
            _ => None,
        });
        let is_defined = !flow.function.is_undefined(source.reg);
        (is_defined && !inst.syntax.is_bundled && [old, source, other].iter().all(is_alike)).then(
            || {
                let controls = controls.collect();
                MoveChain { flow, syntax, head, steps, entry, old, source, other, controls }
            },
        )
    }

    fn user(&self) -> InstId {
        self.steps[self.steps.len() - 1]
    }

    /// The lines that take the user's place, and how many instructions that saves.
    fn folded(&self, next: &mut u32) -> Option<(Vec<String>, u32)> {
        let (flow, user) = (self.flow, self.flow.nodes[self.user()].inst);
        let name = |read: Read| {
            let part = read.part.map(|it| format!(".{}", it.name)).unwrap_or_default();
            format!("{}{part}", flow.function.regs[read.reg].name)
        };
        let (opcode, is_float, other) =
            (user.syntax.opcode, self.entry.has_floats(), name(self.other));
        let written =
            |operands: &[&str], controls| (self.syntax.user)(opcode, is_float, operands, controls);
        let with_op = |dag: &mut _, a, b| self.entry.results[0].meanings[0].build(dag, &[a, b]);
        self.gives(self.user(), Moved::Any, with_op)?;
        let writes_all = (self.syntax.writes_every_lane)(&self.controls);
        if let [quieting, _] = self.steps[..] {
            (self.is_quiet(self.source) && (writes_all || self.is_quiet(self.old))).then_some(())?;
            self.gives(quieting, Moved::Quiet, |_, moved, _| moved)?;
        }

        // The move overwrites `old`, so it takes a copy of one that is read again.
        let is_copied = flow.function.regs[self.old.reg].uses.iter().any(|&it| it > self.head);
        let (kept, extra) = if writes_all {
            ("IMPLICIT_DEF".to_owned(), 0)
        } else if flow.function.is_undefined(self.old.reg) {
            return None;
        } else if self.gives(self.user(), Moved::Old, |_, _, other| other).is_some() {
            let is_shared =
                flow.function.regs[self.other.reg].uses.iter().any(|&it| it > self.user());
            (format!("COPY {other}"), u32::from(is_shared))
        } else {
            self.gives(self.user(), Moved::Old, with_op)?;
            (written(&[&name(self.old), &other], None)?, 1)
        };
        // `op(old, y)` is the next fold if another move made `old`.
        let is_stacked = flow
            .definition(self.old.reg)
            .is_some_and(|it| it.1.inst.syntax.opcode == self.syntax.opcode);
        let saved = self.steps.len() as u32 + u32::from(is_copied) - extra;
        (saved > 0 || is_stacked).then_some(())?;
        let (result, register) = (&flow.function.regs[user.writes[0]], format!("%{next}"));
        let fused = written(&[&register, &name(self.source), &other], Some(&self.controls))?;
        *next += 1;
        let lines = [(&*register, kept), (result.name, fused)];
        let class = result.class?;
        Some((lines.map(|(name, line)| format!("{name}:{class} = {line}")).into(), saved))
    }

    /// Whether the instruction `id` gives what is `claimed` of its operand `moved` and of the user's
    /// other one.
    fn gives(
        &self,
        id: InstId,
        moved: Moved,
        claimed: impl Fn(&mut Dag, Value, Value) -> Value,
    ) -> Option<()> {
        let (flow, mut evaluator) = (self.flow, MirEvaluator::new(self.flow));
        if self.is_quiet(self.old) {
            let old = quiet_float(&mut evaluator.dag);
            evaluator.values.insert((self.old.reg, 0), old);
        }
        evaluator.execute_if_constant(self.old.reg);
        let moved = match moved {
            Moved::Any => evaluator.dag.input(WORD),
            Moved::Quiet => quiet_float(&mut evaluator.dag),
            Moved::Old => evaluator.word(self.old)?,
        };
        let operand = flow.nodes[id].reads.iter().find(|&&read| read != self.other)?;
        evaluator.values.insert((operand.reg, 0), moved);
        evaluator.execute(id)?;
        let expected = evaluator.word(flow.nodes[id].inst.writes[0].into())?;
        let other = evaluator.word(self.other)?;
        let actual = claimed(&mut evaluator.dag, moved, other);
        let pairs = vec![Pair { expected, actual, stage: 0 }];
        let claim = Claim { dag: evaluator.dag, pairs, ..Claim::default() };
        (prove::prove(&claim, BUDGET) == ProofResult::Proved).then_some(())
    }

    /// Whether a register is the result of arithmetic on floats, and so no signalling NaN in any thread.
    fn is_quiet(&self, read: Read) -> bool {
        let result = self.flow.writer(read.reg).map(|entry| &entry.results[0]);
        let meaning = result.filter(|it| it.ty == WORD).and_then(|it| it.meanings.first());
        meaning.is_some_and(|it| matches!(it.head, Head::Op(op) if op.makes_float()))
    }
}

/// What a move is taken to have given.
enum Moved {
    Any,
    Quiet,
    Old,
}

/// Any float but a signalling NaN.
fn quiet_float(dag: &mut Dag) -> Value {
    let (any, quiet_bit) = (dag.input(WORD), dag.constant(WORD, 1 << (fraction_bits(32) - 1)));
    let (is_number, quieted) = (dag.op(Op::FOrd, &[any, any]), dag.op(Op::Or, &[any, quiet_bit]));
    dag.op(Op::Select, &[is_number, any, quieted])
}
