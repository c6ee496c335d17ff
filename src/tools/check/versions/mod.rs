//! Whether one version of a function of LLVM IR refines another.
//!
//! The two must have the same blocks and boundaries. By induction over a run, each boundary then
//! gives the same results in both, if its operands refine those of the first and the second has no
//! undefined behaviour of its own. So the results are shared inputs, and each operand is one claim.

mod align;
mod flow;
mod join;
mod joint;
mod pointers;
mod query;
mod reason;
mod refute;
#[cfg(test)]
mod tests;

use super::judgement::{CheckVerdict, Judgement};
use super::witness::Witness;
use crate::diagnostic::Diagnostic;
use crate::ir::{Value, mask};
use crate::machine::target::Machine;
use crate::optimize::region;
use crate::read::{BareStatement, Correspondence, Dump, ModuleDefinitions, Skeleton, StatementId};
use crate::solve::prove::{Breach, Counterexample, ProofResult, prove};
use align::Partners;
use flow::{ControlFlow, Stretch};
use join::{Image, InputSource, Joiner, Version};
use pointers::Bases;
use query::{Horizon, LocalClaim, Query};
use reason::Unverifiable;
use refute::KnownRun;

/// The prover's budget for one operand.
const BUDGET: u64 = 20_000;

const NEAR: [Horizon; 2] = [Horizon::new(0, 2_000), Horizon::new(4, 2_000)];
const FAR: [Horizon; 1] = [Horizon::new(u32::MAX, 20_000)];

/// Two files of LLVM IR.
pub struct Versions<'a> {
    dumps: [&'a Dump<'a>; 2],
    definitions: [Vec<ModuleDefinitions<'a>>; 2],
}

impl<'a> Versions<'a> {
    pub fn new(first: &'a Dump<'a>, second: &'a Dump<'a>) -> Self {
        Versions { dumps: [first, second], definitions: [first, second].map(Dump::definitions) }
    }

    /// Compares the function at `position` in the first file with its namesake in the second.
    pub fn check(&self, machine: &Machine, position: usize) -> Result<Judgement, Diagnostic> {
        let [first, second] = self.dumps;
        let unsupported = |why: Unverifiable| Judgement::new(CheckVerdict::Unsupported, why);
        let ours = &first.entries[position];
        let earlier = first.entries[..position].iter().filter(|it| it.name == ours.name).count();
        let mut namesakes =
            second.entries.iter().enumerate().filter(|(_, it)| it.name == ours.name);
        let Some((other, theirs)) = namesakes.nth(earlier) else {
            return Ok(unsupported(Unverifiable::Missing));
        };
        if ours.mir_body.is_some() || theirs.mir_body.is_some() {
            return Ok(unsupported(Unverifiable::Mir));
        }
        let skeletons = [&first.skeleton(position, machine)?, &second.skeleton(other, machine)?];
        let modules = [&self.definitions[0][ours.module], &self.definitions[1][theirs.module]];
        Ok(validate(machine, skeletons, modules).unwrap_or_else(unsupported))
    }
}

fn validate<'a>(
    machine: &'a Machine,
    skeletons: [&Skeleton<'a>; 2],
    modules: [&'a ModuleDefinitions<'a>; 2],
) -> Result<Judgement, Unverifiable> {
    let partners = align::partners(skeletons, Correspondence::new(modules))?;
    let flow = ControlFlow::new(&skeletons[0].successors);
    skeletons.iter().try_for_each(|skeleton| align::require_dominance(skeleton, &flow))?;
    let mut joiner = Joiner::new(flow);
    let first = joiner.first(machine, skeletons[0]);
    let second = joiner.second(skeletons[1], &first, &partners);
    Validator { machine, module: modules[0], joiner, first, second, partners }.run()
}

/// One thing to prove of a statement of the second version.
struct Duty {
    statement: StatementId,
    /// The operand that must refine the first version's, or none if a condition must hold.
    operand: Option<usize>,
    pairs: Vec<(Value, Image)>,
    stretch: Stretch,
}

impl Duty {
    fn claim(&self, form: fn(&Image) -> Value) -> LocalClaim {
        LocalClaim {
            pairs: self.pairs.iter().map(|(a, b)| (*a, form(b))).collect(),
            stretch: self.stretch,
        }
    }
}

struct Validator<'s, 'a> {
    machine: &'a Machine,
    module: &'a ModuleDefinitions<'a>,
    joiner: Joiner<'a>,
    first: Version<'s, 'a>,
    second: Version<'s, 'a>,
    partners: Partners,
}

impl Validator<'_, '_> {
    fn run(mut self) -> Result<Judgement, Unverifiable> {
        let duties = self.duties();
        let (mut doubt, mut obstacle) = (None, None);
        for duty in &duties {
            if self.is_proved(duty) {
                continue;
            } else if doubt.is_none() && obstacle.is_none() && self.is_proved_at_once(&duties) {
                break;
            }
            match self.examine(duty) {
                Ok(found) if found.verdict == CheckVerdict::Differs => return Ok(found),
                Ok(found) if found.verdict == CheckVerdict::Proved => {}
                Ok(found) => _ = doubt.get_or_insert(found),
                // Only in the first block may a later difference be a sure one.
                Err(why) if duty.stretch.block > 0 => return Err(obstacle.unwrap_or(why)),
                Err(why) => _ = obstacle.get_or_insert(why),
            }
        }
        obstacle.map_or(Ok(()), Err)?;
        duties.iter().try_for_each(|duty| self.require_provenance(duty))?;
        Ok(doubt.unwrap_or(Judgement::PROVED))
    }

    fn duties(&mut self) -> Vec<Duty> {
        let (mut duties, joint) = (Vec::new(), &mut self.joiner.joint);
        for &(statement, image, stretch) in &self.second.requirements {
            let truth = joint.build(|dag| dag.splat(dag[image.exact].ty, 1));
            duties.push(Duty { statement, operand: None, pairs: vec![(truth, image)], stretch });
        }
        for (id, theirs) in &self.second.skeleton.statements {
            let Some(&partner) = self.partners.get(&id) else { continue };
            let ours = &self.first.skeleton.statements[partner];
            for (index, (a, b)) in ours.operands.iter().zip(&theirs.operands).enumerate() {
                let pieces = a.value.pieces.iter().zip(&b.value.pieces);
                let pairs = pieces
                    .map(|(&a, &b)| (self.first.image(a).exact, self.second.image(b)))
                    .collect();
                let stretch = b.incoming.map_or(self.second.stretches[id], Stretch::end_of);
                duties.push(Duty { statement: id, operand: Some(index), pairs, stretch });
            }
        }
        duties.sort_by_key(|duty| duty.statement);
        duties
    }

    fn is_proved(&mut self, duty: &Duty) -> bool {
        let joint = &mut self.joiner.joint;
        let mut merged = duty.claim(|image| image.merged);
        merged.pairs.retain(|&(a, b)| {
            a != b && (duty.operand.is_some() || joint.known_of(b, duty.stretch).all(|it| it != b))
        });
        merged.pairs.is_empty()
            || merged.holds(joint, &NEAR, BUDGET / 4)
            || duty.claim(|image| image.exact).holds(joint, &FAR, BUDGET)
    }

    /// Whether one claim proves all duties, so that the first version makes each choice once.
    fn is_proved_at_once(&self, duties: &[Duty]) -> bool {
        let (joint, stretch) = (&self.joiner.joint, Stretch::default());
        if joint.choosers.is_empty() || duties.iter().any(|duty| duty.stretch != stretch) {
            return false;
        }
        let pairs = duties.iter().flat_map(|it| it.claim(|image| image.exact).pairs).collect();
        let whole = LocalClaim { pairs, stretch };
        let query = whole.query(joint, &whole.excerpt(joint, Horizon::WHOLE), |_| None);
        prove(&query.refinement.claim, BUDGET) == ProofResult::Proved
    }

    /// The verdict on a duty that has no proof so far.
    fn examine(&self, duty: &Duty) -> Result<Judgement, Unverifiable> {
        let joint = &self.joiner.joint;
        let local = duty.claim(|image| image.exact);
        if let Some(witness) = self.refutation(duty, &local) {
            return Ok(Judgement::differs(witness));
        }
        let excerpt = local.excerpt(joint, Horizon::WHOLE);
        let has_choices = excerpt.values().any(|value| joint.choosers.contains_key(&value));
        let query = local.query(joint, &excerpt, |_| None);
        let text = &self.second.skeleton.statements[duty.statement].text;
        // Without choices this claim has just failed with the whole budget.
        match prove(&query.refinement.claim, if has_choices { BUDGET } else { BUDGET / 4 }) {
            ProofResult::Proved if !has_choices => Ok(Judgement::PROVED),
            ProofResult::Proved => Ok(Judgement::new(
                CheckVerdict::Tested,
                format_args!(
                    "`{text}` is right by a choice of the first's that may not suit its other uses"
                ),
            )),
            ProofResult::Tested { reason } => {
                Ok(Judgement::new(CheckVerdict::Tested, format_args!("{reason}, at `{text}`")))
            }
            ProofResult::Unexplained(found) => {
                Ok(Judgement::unexplained(&self.witness(duty, &query, &found, |_| true)))
            }
            ProofResult::Vacuous => Err(Unverifiable::Vacuous(text.clone())),
            ProofResult::Differs(found) => Err(self.suspicion(duty, &query, found)),
        }
    }

    /// Why a difference that no known run shows still stands in the way.
    fn suspicion(&self, duty: &Duty, query: &Query, found: Counterexample) -> Unverifiable {
        let is_broken = |(input, &bits): (&Value, &u128)| match self.joiner.sources[input] {
            InputSource::Promise { statement, is_new: true }
                if bits != mask(self.joiner.joint.dag[*input].ty.size()) =>
            {
                Some(statement)
            }
            _ => None,
        };
        match query.inputs.iter().zip(&found.inputs).find_map(is_broken) {
            Some(id) => {
                Unverifiable::HiddenPoison(self.second.skeleton.statements[id].text.clone())
            }
            None => {
                let found = refute::smallest(&query.refinement, found);
                Unverifiable::MayDiffer(Box::new(self.witness(duty, query, &found, |_| true)))
            }
        }
    }

    /// A counterexample that a run of the function is sure to show.
    fn refutation(&self, duty: &Duty, local: &LocalClaim) -> Option<Witness> {
        let Joiner { joint, sources, pooled, .. } = &self.joiner;
        let Skeleton { function, statements, .. } = self.first.skeleton;
        let is_unknown_call = |call: &BareStatement| {
            let is_unknown =
                |name: &str| !name.starts_with("@llvm.") && !self.module.has_body(name);
            call.callee().is_some_and(is_unknown) && call.result.pieces.is_empty()
        };
        // An index of a thread is zero in some thread of every launch.
        let is_index = |call: &BareStatement| {
            let input = call.result.pieces.first().map(|&it| join::unrestricted(&function.dag, it));
            input
                .and_then(|it| region::producer(self.machine, function, &function.dag[it]))
                .is_some_and(|it| it.at_most.is_some())
        };
        let goal = (duty.operand.and(self.partners.get(&duty.statement).copied()), duty.operand);
        let run = KnownRun::to(&self.first, goal, is_unknown_call, is_index)?;
        let is_free = |value: Value| match sources.get(&value) {
            Some(&InputSource::Result(_, id)) => !run.addresses.contains(&self.first.bases[id]),
            Some(_) => false,
            None => !pooled.contains(&value),
        };
        if duty.stretch.block > 0
            || !local.excerpt_with(joint, Horizon::WHOLE, Vec::new()).values().all(is_free)
        {
            return None;
        }
        let hypotheses =
            joint.hypotheses.iter().filter(|it| it.stretch.block == 0).map(|it| it.condition);
        let excerpt = local.excerpt_with(joint, Horizon::WHOLE, hypotheses.collect());
        let fixed = |value| match sources[&value] {
            InputSource::Result(_, id) if is_index(&statements[id]) => Some(0),
            InputSource::Promise { .. } => Some(1),
            _ => None,
        };
        let query = local.query(joint, &excerpt, fixed);
        let ProofResult::Differs(found) = prove(&query.refinement.claim, BUDGET) else {
            return None;
        };
        let found = refute::smallest(&query.refinement, found);
        Some(self.witness(duty, &query, &found, is_free))
    }

    fn witness(
        &self,
        duty: &Duty,
        query: &Query,
        found: &Counterexample,
        is_shown: impl Fn(Value) -> bool,
    ) -> Witness {
        let Query { refinement, inputs } = query;
        let dag = &self.joiner.joint.dag;
        let input = |(number, value): (usize, &Value)| {
            let name = match self.joiner.sources.get(value)? {
                InputSource::Result(value, _) => self.first.skeleton.function.names.get(value)?,
                InputSource::Address => self.joiner.addresses.iter().find(|it| it.1 == value)?.0,
                InputSource::Promise { .. } => return None,
            };
            let poison = refinement.poison_inputs[number].map_or(0, |at| found.inputs[at]);
            Some((name.clone(), dag[*value].ty, found.inputs[number], poison))
        };
        let inputs =
            inputs.iter().enumerate().filter(|(_, it)| is_shown(**it)).filter_map(input).collect();
        let statement = &self.second.skeleton.statements[duty.statement];
        let place = format!("`{}`", statement.text);
        let (piece, expected, got) = match refinement.breaches[found.pair] {
            Breach::Value(piece) if duty.operand.is_some() => {
                (piece, found.expected, Some(found.got))
            }
            Breach::Poison(piece) if duty.operand.is_some() => {
                // The pair of the values follows that of the masks.
                let claim = &refinement.claim;
                let value = claim.pairs[found.pair + 1].expected;
                let bits = claim.dag.evaluate(&found.inputs)[value.index()];
                (piece, claim.dag[value].ty.lane(bits, found.lane), None)
            }
            _ => return Witness::of_undefined_behaviour(inputs, place),
        };
        let mut parts = Vec::new();
        parts.extend((statement.opcode != "ret").then_some(place));
        parts.extend(
            duty.operand.filter(|_| statement.operands.len() > 1).map(|at| format!("operand {at}")),
        );
        parts.extend((duty.pairs.len() > 1).then(|| format!("piece {piece}")));
        parts.extend(
            dag[duty.pairs[piece].0].ty.is_vector().then(|| format!("lane {}", found.lane)),
        );
        Witness::of_values(inputs, &parts, expected, got)
    }

    fn require_provenance(&mut self, duty: &Duty) -> Result<(), Unverifiable> {
        let Some(index) = duty.operand else { return Ok(()) };
        let sides = [(&self.first, self.partners[&duty.statement]), (&self.second, duty.statement)];
        let [ours, theirs] = sides.map(|(version, id)| {
            let Skeleton { function, statements, .. } = version.skeleton;
            let operand = Some(&statements[id].operands[index]).filter(|it| it.value.has_pointer);
            operand.map(|it| self.joiner.bases.of_operand(it, &version.bases, &function.dag))
        });
        match ours == theirs || ours == Some(Bases::ANY) {
            true => Ok(()),
            false => Err(Unverifiable::Provenance(
                self.second.skeleton.statements[duty.statement].text.clone(),
            )),
        }
    }
}
