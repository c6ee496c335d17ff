//! Finds a form of a fragment of which llc will make something cheaper, and checks changes.
//!
//! llc is modelled as satsel at `-O1`, with only the rules and the instructions that the table says
//! llc has too. The old form and the new one are costed by that same model, so what
//! llc would find itself, and what it would lose again, is no gain.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::raise::{Raised, raise};
use crate::ir::{Dag, Facts, Op, Type, Value, poison};
use crate::machine::table::{Cost, Holds, Operand};
use crate::machine::target::Machine;
use crate::memo::Memo;
use crate::optimize::region::{Fragment, FragmentKey, LiveIn, Region, Residence};
use crate::optimize::report::Verdict;
use crate::optimize::{Level, Optimizer, Options, Verify};
use crate::solve::prove::{self, ProofResult};

/// The least gain in weight that is worth a change, where a plain instruction weighs about 100.
const LEAST_GAIN: u32 = 60;

/// No instruction costs less.
const LEAST_COST: Cost = Cost { instructions: 1, issue: 1, latency: 1, bytes: 4 };

/// A name that no rule or group can have.
const NO_RULE: &str = "()";

pub struct FragmentSolver {
    /// It selects only what llc can be led to.
    optimizer: Optimizer,
    model: Optimizer,
    /// Whether it serves generic MIR, and not IR.
    is_generic: bool,
    precedes_mir: bool,
    estimates: Memo<FragmentKey, Option<u32>>,
    improvements: Memo<FragmentKey, Option<Arc<Improvement>>>,
    verdicts: Memo<[FragmentKey; 2], Option<Verdict>>,
}

pub struct Improvement {
    pub code: Raised,
    /// In weight, by the model.
    pub gain: u32,
    /// The rules and searchers that changed the e-graph.
    pub rules: Vec<String>,
}

impl FragmentSolver {
    pub fn new(optimizer: &Optimizer) -> FragmentSolver {
        FragmentSolver::with(optimizer, false)
    }

    /// For IR whose selected MIR is rewritten too. It leaves to that what can be done there.
    pub fn before_mir(optimizer: &Optimizer) -> FragmentSolver {
        FragmentSolver { precedes_mir: true, ..FragmentSolver::new(optimizer) }
    }

    /// For generic MIR, after which no combiner need run, so that the model has no rules but those
    /// of selection. The tables do not say which operands of an intrinsic are immediates in MIR.
    pub fn for_generic_mir(optimizer: &Optimizer) -> FragmentSolver {
        FragmentSolver::with(optimizer, true)
    }

    fn with(optimizer: &Optimizer, is_generic: bool) -> FragmentSolver {
        let (machine, options) = (optimizer.machine(), optimizer.options());
        let table = machine.table();
        let cross_lane = machine.family().backend().cross_lane_trait;
        let barred = |has_calls: bool| {
            let entries = table.entries.iter().enumerate().filter(|(_, entry)| {
                let is_called = has_calls && table.intrinsics_for(entry).next().is_some();
                table.has_trait(entry, cross_lane) || table.llc_lacks(entry) && !is_called
            });
            entries.map(|(index, _)| index).collect()
        };
        let model = Options {
            level: Level::Quick,
            objective: options.objective,
            barred: barred(false),
            only: if is_generic { vec![NO_RULE.to_owned()] } else { table.llc_rules.clone() },
            disabled: table.llc_misses.clone(),
            ..Options::default()
        };
        FragmentSolver {
            optimizer: optimizer.with(Options { barred: barred(!is_generic), ..options.clone() }),
            model: optimizer.with(model),
            is_generic,
            precedes_mir: false,
            estimates: Memo::default(),
            improvements: Memo::default(),
            verdicts: Memo::default(),
        }
    }

    pub fn machine(&self) -> &Machine {
        self.optimizer.machine()
    }

    pub fn options(&self) -> &Options {
        self.optimizer.options()
    }

    /// The weight of what llc is expected to make of a fragment.
    pub fn estimate(&self, fragment: &Fragment) -> Option<u32> {
        let conditions = self.conditions_from_data(fragment);
        if conditions.is_empty() {
            return self.model_weight(fragment);
        }
        let as_input = |&(value, residence): &(Value, Residence)| {
            let facts = Facts::unknown(Type::BOOL);
            LiveIn { value, residence, facts, is_noundef: false }
        };
        let inputs: Vec<_> =
            conditions.iter().map(as_input).chain(fragment.inputs.iter().copied()).collect();
        let mut dag = fragment.dag.clone();
        let test = |&(value, residence): &(Value, Residence)| {
            let source = dag[value].operands().first().copied().unwrap_or(value);
            let word = dag.resize(source, 32, Op::ZExt);
            let [zero, one] = [0, 1].map(|bits| dag.constant(Type::int(32), bits));
            let bit = dag.op(Op::And, &[word, one]);
            (dag.op(Op::Ne, &[bit, zero]), residence)
        };
        let tests: Vec<_> = conditions.iter().map(test).collect();
        let weight = |inputs, outputs| {
            let part = Fragment::cut(&dag, inputs, outputs)?;
            self.model_weight(&Fragment { shares_constants: fragment.shares_constants, ..part })
        };
        Some(weight(&fragment.inputs, &tests)? + weight(&inputs, &fragment.outputs)?)
    }

    fn model_weight(&self, fragment: &Fragment) -> Option<u32> {
        self.estimates.get(fragment.key(), || {
            let selected = self.model.select_unchecked(&fragment.region(self.machine()))?;
            selected.weight.try_into().ok()
        })
    }

    /// The bits of words that a select or a logical operation takes for conditions. Where those
    /// live in lane masks, llc turns each into one, though the words themselves might serve.
    fn conditions_from_data(&self, fragment: &Fragment) -> Vec<(Value, Residence)> {
        let (machine, dag) = (self.machine(), &fragment.dag);
        let bank = machine.default_bank(Type::BOOL, false, false);
        if bank.is_none_or(|bank| machine.table().bank(bank).holds != Holds::Masks) {
            return Vec::new();
        }
        let live = dag.reachable(fragment.outputs.iter().map(|it| it.0));
        let read = dag.iter().filter(|(value, _)| live[value.index()]).flat_map(|(_, node)| {
            match node.op {
                Op::Select | Op::And | Op::Or | Op::Xor => node.operands(),
                _ => &[],
            }
        });
        let is_from_data = |&value: &Value| {
            let is_passed = |input: &LiveIn| input.value == value && input.residence.is_passed;
            dag[value].ty == Type::BOOL
                && (dag[value].op == Op::Trunc || fragment.inputs.iter().any(is_passed))
                && !is_uniform(dag, &fragment.inputs, value)
        };
        let conditions: BTreeSet<_> = read.copied().filter(is_from_data).collect();
        conditions.into_iter().map(|value| (value, Residence::default())).collect()
    }

    pub fn improve(&self, fragment: &Fragment) -> Option<Arc<Improvement>> {
        let live = fragment.dag.reachable(fragment.outputs.iter().map(|it| it.0));
        let is_trap = self.is_trap(&fragment.dag, &live);
        (is_trap
            || !self.precedes_mir
            || self.is_blurred_in_mir(&fragment.dag, &live)
            || divides_by_constant(&fragment.dag, &live))
        .then_some(())?;
        self.improvements.get(fragment.key(), || {
            let old = self.estimate(fragment)?;
            let to_beat = if is_trap { old + LEAST_GAIN } else { old.checked_sub(LEAST_GAIN)? };
            let max_length = Some(to_beat / self.optimizer.weights().of(LEAST_COST).max(1));
            let region = Region { max_length, ..fragment.region(self.machine()) };
            let selected = self.optimizer.select_unchecked(&region)?;
            (selected.weight <= to_beat.into()).then_some(())?;
            let program = (&selected.program, &selected.scheduled);
            let code = raise(self.machine().table(), fragment, &region, program, !self.is_generic)?;
            // GlobalISel fuses less than the model does, so more operations are taken to cost more.
            if self.is_generic
                && operations(&code.dag, &code.live()) > operations(&fragment.dag, &live)
            {
                return None;
            }
            let new = self.estimate_raised(&code, fragment)?;
            log::debug!("{to_beat} is to beat: {} selected, {new} as IR", selected.weight);
            (new <= to_beat && !self.is_trap(&code.dag, &code.live())).then_some(())?;
            let gain = old.saturating_sub(new);
            Some(Arc::new(Improvement { code, gain, rules: selected.rules }))
        })
    }

    /// Whether one of the `live` values has a type that selection forgets, or spreads over several
    /// registers.
    fn is_blurred_in_mir(&self, dag: &Dag, live: &[bool]) -> bool {
        let machine = self.machine();
        let fills_a_register = |ty: Type| {
            let bank = machine.default_bank(ty, false, false).map(|it| machine.table().bank(it));
            !ty.is_vector()
                && [32, 64].contains(&ty.size())
                && bank.is_some_and(|it| it.units(ty) == 1)
        };
        let mut types = dag.iter().filter(|(value, _)| live[value.index()]).map(|it| it.1.ty);
        types.any(|ty| ty != Type::BOOL && !fills_a_register(ty))
    }

    /// Whether llc might make a wrong truth table of the `live` values. LLVM 22 does where the
    /// result of a logical operation reaches another on two ways, so any other form is better.
    fn is_trap(&self, dag: &Dag, live: &[bool]) -> bool {
        let is_logic = |value: &Value| {
            matches!(dag[*value].op, Op::And | Op::Or | Op::Xor) && dag[*value].ty != Type::BOOL
        };
        let mut below = vec![BTreeSet::new(); dag.len()];
        let mut values = dag.iter().filter(|it| live[it.0.index()] && is_logic(&it.0));
        self.optimizer.passes().has_truth_tables()
            && values.any(|(value, node)| {
                let sources = node.operands().iter().copied().filter(is_logic);
                let all: Vec<_> = sources.flat_map(|it| &below[it.index()]).copied().collect();
                below[value.index()] = all.iter().copied().chain([value]).collect();
                below[value.index()].len() <= all.len()
            })
    }

    /// The calls weigh what their instructions do, and the rest is a fragment around them.
    fn estimate_raised(&self, code: &Raised, old: &Fragment) -> Option<u32> {
        let (table, live) = (self.machine().table(), code.live());
        let mut inputs = old.inputs.clone();
        let mut outputs: Vec<_> =
            old.outputs.iter().zip(&code.outputs).map(|(old, &new)| (new, old.1)).collect();
        let mut weight = 0;
        for (value, node) in code.dag.iter().filter(|(value, _)| live[value.index()]) {
            let Some(call) = code.calls.get(&value) else { continue };
            let mut registers = 0;
            let (cost, _) = table.walk(&call.instruction.instruction, |leaf| {
                registers += usize::from(matches!(leaf.operand, Operand::Register(_)));
            });
            weight += self.optimizer.weights().of(cost);
            let is_uniform = table.bank(call.instruction.results[0].bank).is_uniform;
            let residence = Residence { is_uniform, ..Residence::default() };
            let facts = Facts::unknown(node.ty);
            inputs.push(LiveIn { value, residence, facts, is_noundef: false });
            // The registers that no other argument accounts for hold constants.
            let mut arguments = call.arguments.clone();
            let size = |it: &_| code.dag.as_constant(*it).map(|bits| u128::MAX - bits);
            arguments.sort_by_key(size);
            for argument in arguments.into_iter().take(registers) {
                let is_uniform = is_uniform || self::is_uniform(&code.dag, &old.inputs, argument);
                outputs.push((argument, Residence { is_uniform, ..residence }));
            }
        }
        let around = Fragment::cut(&code.dag, &inputs, &outputs)?;
        Some(
            weight
                + self.estimate(&Fragment { shares_constants: old.shares_constants, ..around })?,
        )
    }

    /// How sure it is that `new` refines `old`, which has the same inputs. It is `None` if that is
    /// false, or less sure than the options demand.
    pub fn check(&self, old: &Fragment, new: &Fragment) -> Option<Verdict> {
        let (verify, effort) = (self.options().verify, self.optimizer.passes().effort);
        if verify == Verify::Off {
            return Some(Verdict::Unchecked);
        }
        self.verdicts.get([old.key(), new.key()], || {
            let outputs = old.outputs.iter().zip(&new.outputs);
            let pairs: Vec<_> = outputs.map(|(old, new)| (old.0, new.0)).collect();
            let known: Vec<_> = old.inputs.iter().map(|input| input.facts).enumerate().collect();
            let claim = prove::refinement(&old.dag, &new.dag, &pairs, &known);
            let result = match verify {
                Verify::Test => prove::test(&claim, effort.test_rounds),
                _ => prove::prove(&claim, effort.proof),
            };
            match result {
                ProofResult::Proved => Some(Verdict::Proved),
                ProofResult::Tested { .. } if verify != Verify::Require => Some(Verdict::Tested),
                _ => None,
            }
        })
    }
}

/// Whether one of the `live` values does. llc expands such a division before it selects.
fn divides_by_constant(dag: &Dag, live: &[bool]) -> bool {
    let mut nodes = dag.iter().filter(|(value, _)| live[value.index()]).map(|it| it.1);
    nodes.any(|node| poison::can_trap(node) && dag.as_constant(node.operands()[1]).is_some())
}

/// Whether a value depends only on uniform ones among `inputs`, which are the first of `dag`.
fn is_uniform(dag: &Dag, inputs: &[LiveIn], value: Value) -> bool {
    let read = dag.reachable([value]);
    let mut sources = dag.iter().filter(|(it, node)| node.op == Op::Input && read[it.index()]);
    sources.all(|(it, _)| inputs.get(it.index()).is_some_and(|it| it.residence.is_uniform))
}

/// How many of the `live` values are computed, and not only named, frozen or resized.
fn operations(dag: &Dag, live: &[bool]) -> usize {
    let is_free = |op| matches!(op, Op::Freeze | Op::ZExt | Op::Trunc | Op::Bitcast);
    let nodes = dag.iter().filter(|(value, _)| live[value.index()]);
    nodes.filter(|(_, node)| !node.operands().is_empty() && !is_free(node.op)).count()
}
