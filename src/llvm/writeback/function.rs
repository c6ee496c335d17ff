//! Rewrites one function in rounds. Each round edits the text, reads it again, and keeps the
//! changes that are shown to be right in what it read.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::analysis::FunctionAnalysis;
use super::edit::{self, TextEdit};
use super::generic::{self, GenericPrinter};
use super::groups::{self, StatementGroup};
use super::print::IrPrinter;
use super::sink;
use super::solver::{FragmentSolver, Improvement};
use crate::diagnostic::Diagnostic;
use crate::ir::{Op, Signature, poison};
use crate::llvm::rewrite::Change;
use crate::machine::asm;
use crate::machine::table::Restriction;
use crate::machine::target::Machine;
use crate::optimize::region::Fragment;
use crate::optimize::report::Verdict;
use crate::read::{Dump, LocalId, Outline, StatementId};

/// From this many equal fragments on, a function is taken to make their constants once.
const SHARING_COUNT: usize = 3;

#[derive(Default)]
pub struct RewrittenFunction {
    /// Unless it stays as it is.
    pub text: Option<String>,
    /// The declaration of each intrinsic that the new code calls, by its name.
    pub declarations: BTreeMap<String, String>,
    pub changes: Vec<Change>,
    /// Why it, or a cheaper form of some code, was left alone.
    pub notes: Vec<String>,
}

/// A change that has yet to be checked.
struct Proposal {
    group: StatementGroup,
    edits: Vec<TextEdit>,
    declarations: BTreeMap<String, String>,
    after: Vec<String>,
    improvement: Option<Arc<Improvement>>,
}

/// It is given a source of names, and a list for its notes.
type RewriteRound = fn(
    &FragmentSolver,
    &FunctionAnalysis,
    &mut dyn FnMut() -> String,
    &mut Vec<String>,
) -> Vec<Proposal>;

pub fn rewrite_function(
    solver: &FragmentSolver,
    dump: &Dump,
    position: usize,
) -> Result<RewrittenFunction, Diagnostic> {
    let machine = solver.machine();
    let (function, outline) = dump.outline(position, machine)?;
    let mut rewritten = RewrittenFunction::default();
    if let Some(why) = reason_to_stay(dump, position, &outline.signature) {
        rewritten.notes.push(format!("it is left alone, because {why}"));
        return Ok(rewritten);
    }
    let span = dump.entries[position].code();
    let original = &dump.text[span.clone()];
    // In MIR, a dot starts the name of a sub-register. GlobalISel folds across blocks by itself.
    let (joint, rounds): (_, &[RewriteRound]) = if outline.generic.is_some() {
        ("_", &[by_cones, improved_singly])
    } else {
        (".", &[sunk, by_fans, by_cones])
    };
    let mut stems = (1..).map(|number| "satsel".to_owned() + &joint.repeat(number));
    let stem = stems.find(|stem| !original.contains(stem)).unwrap_or_default();
    let mut count = 0;
    let fresh_name = &mut || {
        count += 1;
        format!("%{stem}{count}")
    };
    for round in rounds {
        let earlier = rewritten.text.clone();
        let read =
            earlier.as_ref().map(|text| dump.outline_anew(position, text, machine)).transpose()?;
        let (function, outline) = read.as_ref().map_or((&function, &outline), |it| (&it.0, &it.1));
        let span = earlier.as_ref().map_or(span.clone(), |text| 0..text.len());
        let analysis =
            FunctionAnalysis::new(machine, function, outline, solver.options().assume_noundef);
        let mut proposals = round(solver, &analysis, fresh_name, &mut rewritten.notes);
        let edited = |proposals: &[Proposal]| {
            edit::apply(outline.text, span.clone(), proposals.iter().flat_map(|it| &it.edits))
        };
        if proposals.is_empty() {
            continue;
        }
        let text = edited(&proposals);
        let (new_function, new_outline) = dump.outline_anew(position, &text, machine)?;
        let names: FxHashMap<_, _> =
            new_outline.locals.iter().map(|(id, it)| (&*it.name, id)).collect();
        let check = |Proposal { group, .. }: &Proposal| {
            let (inputs, outputs) = (group.inputs(outline), group.outputs(outline));
            let old = analysis.fragment(&inputs, &outputs)?;
            let now = |locals: &[LocalId]| {
                let new = |&(local, index): &(LocalId, usize)| {
                    let local = *names.get(&*outline.locals[local].name)?;
                    new_outline.locals[local].pieces.get(index).copied()
                };
                Vec::from_iter(pieces(outline, locals).iter().map(new)).into_iter()
            };
            solver.check(&old, &old.recut(&new_function.dag, now(&inputs), now(&outputs))?)
        };
        let verdicts: Vec<_> = proposals.par_iter().map(check).collect();
        // Changes are independent, as each keeps the names of its results and refines them.
        let mut verdicts = verdicts.into_iter();
        proposals.retain(|it| rewritten.record(outline, it, verdicts.next().flatten()));
        rewritten.text =
            if proposals.is_empty() { earlier.clone() } else { Some(edited(&proposals)) };
    }
    // A constant may be made of others, which lose their last user in turn.
    while let Some(text) = rewritten.text.as_ref().filter(|_| outline.generic.is_some()) {
        let (_, new) = dump.outline_anew(position, text, machine)?;
        let Some(shorter) = generic::without_idle_constants(&outline, &new) else { break };
        rewritten.text = Some(shorter);
    }
    Ok(rewritten)
}

fn reason_to_stay(dump: &Dump, position: usize, signature: &Signature) -> Option<&'static str> {
    if signature.keyword("optnone").is_some() {
        Some("it is `optnone`")
    } else if dump.orders_uses(position) {
        Some("its module has `uselistorder`, which counts the uses of values")
    } else {
        None
    }
}

impl RewrittenFunction {
    /// Reports a proposal, and says whether it stands.
    fn record(&mut self, outline: &Outline, proposal: &Proposal, verdict: Option<Verdict>) -> bool {
        let name = |local: LocalId| outline.locals[local].name.clone();
        let line = |&id: &StatementId| {
            let result = outline.statements[id].result.map(name).unwrap_or_default();
            format!("{result} = {}", outline.renamed(id, name))
        };
        let Some(verdict) = verdict else {
            let names = Vec::from_iter(proposal.group.outputs(outline).into_iter().map(name));
            log::debug!(
                "{:?} does not refine {:?}",
                proposal.after,
                Vec::from_iter(proposal.group.members.iter().map(line))
            );
            self.notes
                .push(format!("a cheaper form of {} did not pass the check", names.join(", ")));
            return false;
        };
        self.declarations.extend(proposal.declarations.clone());
        let improvement = proposal.improvement.as_ref();
        self.changes.push(Change {
            before: proposal.group.members.iter().map(line).collect(),
            after: proposal.after.clone(),
            saved: improvement.map_or(0, |it| (it.gain + 50) / 100),
            costs: Default::default(),
            verdict,
            rules: improvement.map(|it| it.rules.clone()).unwrap_or_default(),
            regions: Vec::new(),
            root: None,
        });
        true
    }
}

fn sunk(
    solver: &FragmentSolver,
    analysis: &FunctionAnalysis,
    fresh_name: &mut dyn FnMut() -> String,
    _: &mut Vec<String>,
) -> Vec<Proposal> {
    let propose = |sinking: sink::Sinking| {
        let (edits, after) = sinking.edits(analysis.outline, fresh_name);
        Proposal {
            group: sinking.group,
            edits,
            declarations: BTreeMap::new(),
            after,
            improvement: None,
        }
    };
    sink::sinking(solver, analysis).into_iter().map(propose).collect()
}

fn by_fans(
    solver: &FragmentSolver,
    analysis: &FunctionAnalysis,
    fresh_name: &mut dyn FnMut() -> String,
    notes: &mut Vec<String>,
) -> Vec<Proposal> {
    improved_groups(solver, analysis, [Vec::new(), groups::fans(analysis)], fresh_name, notes)
}

fn by_cones(
    solver: &FragmentSolver,
    analysis: &FunctionAnalysis,
    fresh_name: &mut dyn FnMut() -> String,
    notes: &mut Vec<String>,
) -> Vec<Proposal> {
    improved_groups(solver, analysis, groups::cones(analysis), fresh_name, notes)
}

/// Where the cheapest form of a cone may not be legal, one of its instructions may still be idle.
fn improved_singly(
    solver: &FragmentSolver,
    analysis: &FunctionAnalysis,
    fresh_name: &mut dyn FnMut() -> String,
    _: &mut Vec<String>,
) -> Vec<Proposal> {
    let outline = analysis.outline;
    let is_legalized = outline.generic.as_ref().is_some_and(|it| it.is_legalized);
    let movable = outline.statements.keys().filter(|&id| is_legalized && analysis.is_movable[id]);
    let singles = movable.map(|id| StatementGroup::of(outline, [id].into()));
    let singles = singles.filter(|group| !group.roots.is_empty()).collect();
    improved_groups(solver, analysis, [singles, Vec::new()], fresh_name, &mut Vec::new())
}

/// Takes the best of some disjoint cones, and of larger groups that may overlap them.
fn improved_groups(
    solver: &FragmentSolver,
    analysis: &FunctionAnalysis,
    cones_and_unions: [Vec<StatementGroup>; 2],
    fresh_name: &mut dyn FnMut() -> String,
    notes: &mut Vec<String>,
) -> Vec<Proposal> {
    let (outline, machine) = (analysis.outline, solver.machine());
    let restrictions = restrictions(machine, &outline.signature);
    let [cones, unions] = cones_and_unions.map(|groups| {
        let fragments = fragments(analysis, groups).into_par_iter();
        let improve = |(group, fragment): (StatementGroup, Fragment)| {
            let improvement = solver.improve(&fragment)?;
            let is_allowed = improvement.code.calls.values().all(|call| {
                let allows = |it| asm::is_allowed(machine.table(), it, &call.instruction);
                restrictions.as_ref().is_some_and(|all| all.iter().all(allows))
            });
            (is_allowed && is_in_order(outline, &group, &improvement))
                .then_some((group, improvement))
        };
        fragments.filter_map(improve).collect::<Vec<_>>()
    });
    // A union must gain more than its cones do alone.
    let gains: FxHashMap<_, _> = cones.iter().map(|(cone, it)| (cone.roots[0], it.gain)).collect();
    let extra = |(group, improvement): &(StatementGroup, Arc<Improvement>)| {
        improvement.gain.saturating_sub(group.members.iter().filter_map(|id| gains.get(id)).sum())
    };
    let mut unions: Vec<_> = unions.into_iter().filter(|union| extra(union) >= 50).collect();
    unions.sort_by_key(|union| std::cmp::Reverse(extra(union)));
    let (mut taken, mut chosen) = (BTreeSet::new(), BTreeMap::new());
    for (group, improvement) in unions.into_iter().chain(cones) {
        if taken.is_disjoint(&group.members) {
            taken.extend(&group.members);
            chosen.insert(group.roots[0], (group, improvement));
        }
    }
    let propose = |(group, improvement): (StatementGroup, Arc<Improvement>)| {
        let (code, inputs, outputs) =
            (&improvement.code, group.inputs(outline), group.outputs(outline));
        let results = outputs.iter().copied().enumerate();
        let (lines, declarations): (Vec<_>, _) = if let Some(registers) = &outline.generic {
            let mut printer = GenericPrinter::new(code, (outline, registers), &inputs, fresh_name);
            let lines: Result<_, _> = results.map(|(at, it)| printer.output(at, it)).collect();
            let name = &outline.locals[outputs[0]].name;
            let note = |why| notes.push(format!("a cheaper form of {name} is not written: {why}"));
            (lines.map_err(note).ok()?, BTreeMap::new())
        } else {
            let inputs = pieces(outline, &inputs).into_iter();
            let inputs: Vec<_> = inputs.map(|(it, index)| (&outline.locals[it], index)).collect();
            let has_pairs = !machine.processor().has_vectors;
            let mut printer = IrPrinter::new(code, &inputs, has_pairs, fresh_name);
            let lines = results.map(|(at, it)| printer.output(at, &outline.locals[it]));
            (lines.collect::<Option<_>>()?, printer.declarations)
        };
        let replace = |(&root, lines): (_, &Vec<_>)| TextEdit::replacing(outline, root, lines);
        let mut edits: Vec<_> = group.roots.iter().zip(&lines).map(replace).collect();
        let after = lines.concat();
        let inner = group.members.iter().filter(|id| !group.roots.contains(id));
        edits.extend(inner.flat_map(|&id| TextEdit::removing(outline, id)));
        Some(Proposal { group, edits, declarations, after, improvement: Some(improvement) })
    };
    chosen.into_values().filter_map(propose).collect()
}

/// What limits the intrinsics that a function may call. Where that is not known, it may call none.
fn restrictions(machine: &Machine, signature: &Signature) -> Option<Vec<Restriction>> {
    let own = signature.string("target-cpu").filter(|_| machine.family().backend().names_cpu);
    own.is_none_or(|cpu| cpu == machine.target.name())
        .then(|| machine.restrictions(signature).ok())?
}

fn fragments(
    analysis: &FunctionAnalysis,
    groups: Vec<StatementGroup>,
) -> Vec<(StatementGroup, Fragment)> {
    let outline = analysis.outline;
    let cut = |group: StatementGroup| {
        let fragment = analysis.fragment(&group.inputs(outline), &group.outputs(outline))?;
        // The first result may come before a call that never returns, and a later division after.
        let has_trap = fragment.dag.iter().any(|(_, node)| poison::can_trap(node));
        (group.roots.len() == 1 || !has_trap).then_some((group, fragment))
    };
    let mut all: Vec<_> = groups.into_iter().filter_map(cut).collect();
    let mut counts = FxHashMap::default();
    all.iter().for_each(|(_, fragment)| *counts.entry(fragment.key()).or_insert(0) += 1);
    for (group, fragment) in &mut all {
        let is_in_loop = analysis.loops.depth(outline.statements[group.roots[0]].block) > 0;
        fragment.shares_constants = is_in_loop || counts[&fragment.key()] >= SHARING_COUNT;
    }
    all
}

/// Each local with the index of each of its pieces, in the order of a fragment's inputs.
fn pieces(outline: &Outline, locals: &[LocalId]) -> Vec<(LocalId, usize)> {
    let of = |&local: &LocalId| (0..outline.locals[local].pieces.len()).map(move |it| (local, it));
    locals.iter().flat_map(of).collect()
}

/// Whether each result reads only inputs that are defined before it.
fn is_in_order(outline: &Outline, group: &StatementGroup, improvement: &Improvement) -> bool {
    let (code, inputs) = (&improvement.code, pieces(outline, &group.inputs(outline)));
    group.roots.iter().zip(&code.outputs).all(|(&root, &output)| {
        let paths = code.paths_to(output);
        let read =
            code.dag.iter().filter(|(it, node)| node.op == Op::Input && paths[it.index()] > 0);
        let mut read = read.filter_map(|(value, _)| inputs.get(value.index()));
        read.all(|&(local, _)| outline.locals[local].definition < Some(root))
    })
}
