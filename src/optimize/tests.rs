//! The driver, and random DAGs through the whole pipeline. `SATSEL_FUZZ` multiplies the number of
//! those.

use egg::Language;
use fastrand::Rng;

use super::egraph::{self, Hooks};
use super::finish::{self, Program};
use super::plan::{self, VectorForm};
use super::region::{self, Region, Window};
use super::report::{SaturationLimit, Status, Stop, Verdict};
use super::{Failure, Level, Optimizer, Options, Recorder, Verify, claim};
use crate::ir::{
    Dag, Flags, Function, InputFacts, Op, Passed, Signature, Type, Value, arbitrary, evaluate,
};
use crate::machine::rules::RuleFile;
use crate::machine::target::Target;
use crate::read;
use crate::solve::extract;
use crate::solve::prove::{self, ProofResult};

fn named(target: &str) -> Target {
    target.parse().unwrap()
}

fn with_rules(text: &str, only: &[&str]) -> Optimizer {
    let (files, only) = (vec![RuleFile::new("mine.rules", text)], only.iter().map(|&it| it.into()));
    let options = Options { files, only: only.collect(), ..Options::default() };
    Optimizer::new(named("aarch64"), options).unwrap()
}

fn parse(optimizer: &Optimizer, text: &str) -> Function {
    read::functions("f.ll", text).parse(0, optimizer.machine()).unwrap()
}

/// The region of a function that can be compiled whole, and the first window of its first plan.
fn first_window(optimizer: &Optimizer, function: &Function) -> Option<(Region, Window)> {
    let (region, _) = region::frame(optimizer.machine(), function, false).ok()?;
    let plan = plan::plans(optimizer.levels(), &region)[0];
    let window = plan.windows(optimizer.passes(), &region)?.remove(0);
    Some((region, window))
}

fn seeds(count: u64) -> std::ops::Range<u64> {
    0..count * std::env::var("SATSEL_FUZZ").map_or(1, |factor| factor.parse().unwrap())
}

fn optimizer(target: Target, level: Level) -> Optimizer {
    Optimizer::new(target, Options { level, verify: Verify::Test, ..Options::default() }).unwrap()
}

fn is_common(op: Op, ty: Type) -> bool {
    let is_standard = matches!(ty.bits(), 1 | 8 | 16 | 32 | 64) && ty.lanes().is_power_of_two();
    is_standard && !matches!(op, Op::SelfXor | Op::PoisonUnless)
}

/// A function that returns the last of `size` random operations.
fn function(size: usize, allowed: impl Fn(Op, Type) -> bool, seed: u64) -> Function {
    let (dag, made) = arbitrary::dag(size, allowed, &mut Rng::with_seed(seed));
    with_result(dag, made[size - 1])
}

fn with_result(dag: Dag, result: Value) -> Function {
    let passed = |index, value: Value| Passed::plain(value, dag[value].ty, index);
    let is_live = dag.reachable([result]);
    let inputs = dag.iter().filter(|(value, node)| node.op == Op::Input && is_live[value.index()]);
    let signature = Signature {
        convention: "ccc".to_owned(),
        parameters: inputs.enumerate().map(|(index, (value, _))| passed(index, value)).collect(),
        results: vec![passed(0, result)],
        ..Signature::default()
    };
    let inputs = vec![InputFacts::default(); dag.input_types().len()];
    Function {
        name: "f".to_owned(),
        dag,
        inputs,
        signature: Some(signature),
        ..Function::default()
    }
}

#[test]
fn random_functions_agree_with_their_code() {
    for target in Target::all() {
        for level in [Level::Quick, Level::Default] {
            let (optimizer, seeds) = (optimizer(target, level), seeds(60));
            let mut compiled = 0;
            for seed in seeds.clone() {
                let report = optimizer.optimize(&function(5, is_common, seed)).report;
                assert_eq!(report.error, None, "{target} at {level:?}, seed {seed}");
                compiled += u64::from(report.status == Status::Compiled);
            }
            assert!(compiled * 3 > seeds.end * 2, "{target} compiled only {compiled}");
        }
    }
}

#[test]
fn a_function_of_many_windows_agrees_with_its_code() {
    let mut dag = Dag::default();
    let mut words = [(); 3].map(|()| dag.input(Type::int(32)));
    for step in 0..300 {
        let amount = dag.constant(Type::int(32), step % 29 + 1);
        let turned = dag.op(Op::Fshr, &[words[2], words[2], amount]);
        let mixed = dag.op([Op::Add, Op::Xor, Op::Sub][step as usize % 3], &[words[0], turned]);
        words = [words[1], words[2], mixed];
    }
    let function = with_result(dag, words[2]);
    for target in Target::all() {
        let report = optimizer(target, Level::Quick).optimize(&function).report;
        assert_eq!(
            (report.status, report.verdict),
            (Status::Compiled, Verdict::Tested),
            "{report:?}"
        );
    }
}

/// This covers the searchers, which `rules check` cannot: every member of a class, not only the
/// cheapest, must have the class's value, and the class's facts must allow that value.
#[test]
fn all_members_of_a_class_are_equal() {
    let is_allowed = |op: Op, ty| is_common(op, ty) && !op.is_float() && op != Op::Freeze;
    for target in ["gfx950", "aarch64"].map(named) {
        let (optimizer, mut compared) = (optimizer(target, Level::Default), 0);
        // Networks of logic alone are rare among all operators, and truth tables need them.
        let is_logic = |op, ty| is_common(op, ty) && matches!(op, Op::And | Op::Or | Op::Xor);
        let mixed = seeds(120).map(|seed| (seed, function(7, is_allowed, seed)));
        for (seed, function) in mixed.chain(seeds(40).map(|it| (it, function(9, is_logic, it)))) {
            let function = without_flags(function);
            let Some((_, window)) = first_window(&optimizer, &function) else { continue };
            let saturated = optimizer.passes().saturate(&window, Hooks::default());
            let egraph = &saturated.imported.graph.egraph;
            let mut rng = Rng::with_seed(seed);
            for _ in 0..4 {
                let inputs = arbitrary::inputs(&window.dag, &mut rng);
                let source = window.dag.evaluate(&inputs);
                let is_allowed = |(value, node): (Value, &crate::ir::Node)| {
                    let (facts, ty) = (window.notes[value.index()].facts, node.ty);
                    (0..ty.lanes())
                        .all(|lane| facts.allows(ty, ty.lane(source[value.index()], lane)))
                };
                if !window.dag.iter().all(is_allowed) {
                    continue;
                }
                let mut values = rustc_hash::FxHashMap::default();
                let mut known = usize::MAX;
                while std::mem::replace(&mut known, values.len()) != values.len() {
                    for (class, node) in
                        egraph.classes().flat_map(|c| c.iter().map(move |n| (c, n)))
                    {
                        let operand = |i: usize| {
                            node.children().get(i).map_or(Some(0), |id| values.get(id).copied())
                        };
                        let value = match (node.op, [0, 1, 2].map(operand)) {
                            (Op::Const, _) => node.payload,
                            (Op::Input, _) => inputs[node.payload as usize],
                            (_, [Some(a), Some(b), Some(c)]) if let Some(table) = node.table() => {
                                table.evaluate([a, b, c]) & crate::ir::mask(node.ty.size())
                            }
                            (op, [Some(a), Some(b), Some(c)]) => {
                                evaluate(op, node.ty, egraph[node.children()[0]].data.ty, [a, b, c])
                            }
                            _ => continue,
                        };
                        let first = *values.entry(class.id).or_insert(value);
                        assert_eq!(first, value, "{target}, seed {seed}: {node:?}");
                        assert!(
                            class.data.facts.allows(node.ty, node.ty.lane(value, 0)),
                            "seed {seed}"
                        );
                    }
                }
                let evaluated = egraph.classes().filter(|class| values.contains_key(&class.id));
                compared += evaluated.filter(|class| class.len() > 1).count();
            }
        }
        assert!(compared > 500, "{target}: only {compared} classes had members to compare");
    }
}

fn without_flags(function: Function) -> Function {
    let mut dag = Dag::default();
    for (_, node) in function.dag.iter() {
        match node.op {
            Op::Input => dag.input(node.ty),
            _ => dag.push(node.with_flags(Flags::empty())),
        };
    }
    Function { dag, ..function }
}

/// Under random costs, extraction picks instructions that it otherwise never would.
#[test]
fn any_extraction_is_right() {
    for target in Target::all() {
        let optimizer = optimizer(target, Level::Default);
        let (machine, passes, seeds) = (optimizer.machine(), optimizer.passes(), seeds(50));
        let mut tested = 0;
        for seed in seeds.clone() {
            let Some((region, window)) = first_window(&optimizer, &function(5, is_common, seed))
            else {
                continue;
            };
            let saturated = passes.saturate(&window, Hooks::default());
            let (mut selection, mut rng) =
                (passes.select(&window, &saturated), Rng::with_seed(seed));
            for _ in 0..4 {
                let actions = selection.problem.actions.values_mut();
                actions.for_each(|action| action.cost = 1 << rng.u32(..10));
                let Some(solution) = extract::solve(&selection.problem, 0) else { break };
                let mut program = Program::default();
                program.append(machine.table(), &window, &selection, &solution);
                let Ok(finished) = finish::finish(machine, &program, passes.weights, 1) else {
                    continue;
                };
                match prove::test(&claim(machine, &region, &finished.insts()).unwrap(), 48) {
                    ProofResult::Proved | ProofResult::Tested { .. } => tested += 1,
                    // Some random functions are poison on every input.
                    ProofResult::Vacuous => {}
                    ProofResult::Differs(found) | ProofResult::Unexplained(found) => {
                        panic!("{target}, seed {seed}: {:?}, {found:?}", finished.insts())
                    }
                }
            }
        }
        assert!(tested > 2 * seeds.end, "{target}: only {tested} of {} were tested", 4 * seeds.end);
    }
}

#[test]
fn search_keeps_random_functions_right_and_never_makes_them_dearer() {
    for target in Target::all() {
        let [plain, searching] =
            [Level::Default, Level::Search].map(|level| optimizer(target, level));
        let mut compiled = 0;
        for seed in seeds(4) {
            let widest = 32 << (seed % 3);
            let is_integer =
                |op: Op, ty: Type| is_common(op, ty) && !op.is_float() && ty.size() <= widest;
            let function = function(4, is_integer, seed);
            let [before, after] = [&plain, &searching].map(|each| each.optimize(&function).report);
            assert_eq!(after.error, None, "{target}, seed {seed}");
            if before.status == Status::Compiled {
                assert_eq!(after.status, Status::Compiled, "{target}, seed {seed}");
                let (old, new) = (&before.sequence, &after.sequence);
                assert!(after.cost.weight <= before.cost.weight, "seed {seed}: {old:?}, {new:?}");
                compiled += 1;
            }
        }
        assert!(compiled >= 2, "{target} compiled only {compiled}");
    }
}

#[test]
fn a_table_that_breeds_constants_ends() {
    let text = r#"(instruction "inc {d}, {a}" :issue 0 :latency 0 :in ((a gpr i64))
        :out ((d gpr i64 (add a 1))) :build ((sub wanted 1)))"#;
    let mut dag = Dag::default();
    let constant = dag.constant(Type::int(64), 0x1234_5678_9abc_def1);
    let report = with_rules(text, &[]).optimize(&with_result(dag, constant)).report;
    assert_eq!((report.verdict, report.sequence.len()), (Verdict::Proved, 4));
}

#[test]
fn a_term_that_must_exist_may_name_a_bound() {
    let text = "(rule probe (or ?x 5) => (add (and ?x -6) 5) :if (exists (greatest ?x)))";
    let mut dag = Dag::default();
    let operands = [dag.input(Type::int(32)), dag.constant(Type::int(32), 5)];
    let set = dag.op(Op::Or, &operands);
    let result = dag.not(set);
    let report = with_rules(text, &[]).optimize(&with_result(dag, result)).report;
    assert!(report.rules.contains_key("probe"), "{:?}", report.rules);
}

/// A second saturation starts without the first one's memory of what has changed, so it searches
/// everything.
#[test]
fn a_saturated_graph_has_nothing_left_to_apply() {
    for target in ["gfx950", "aarch64"].map(named) {
        let (optimizer, seeds) = (optimizer(target, Level::Default), seeds(150));
        let (passes, mut checked) = (optimizer.passes(), 0);
        for seed in seeds.clone() {
            let Some((_, window)) = first_window(&optimizer, &function(7, is_common, seed)) else {
                continue;
            };
            let mut saturated = passes.saturate(&window, Hooks::default());
            if saturated.stop == Stop::Saturated {
                let (graph, roots) = (&mut saturated.imported.graph, &saturated.imported.outputs);
                let (before, budget) =
                    (graph.history.len(), passes.effort.saturation(graph.size(), false));
                egraph::saturate(graph, roots, &passes.rules(), budget);
                let late = graph.history.get(before).map(|each| optimizer.rule(each.rule).name);
                assert_eq!(late, None, "{target}, seed {seed}");
                checked += 1;
            }
        }
        assert!(checked * 3 > seeds.end, "{target}: only {checked} were saturated");
    }
}

/// `waits` matches in the first round, but its guard holds only once `makes` has added a node that
/// is not below the match.
#[test]
fn a_rule_applies_when_the_term_that_it_waits_for_appears_elsewhere() {
    let rules = "(widths 32)
        (rule makes (or ?x ?y) => (xor (xor ?x ?y) (and ?x ?y)))
        (rule waits (add ?x ?y) => (add (or ?x ?y) (and ?x ?y)) :if (exists (and ?x ?y)))";
    let optimizer = with_rules(rules, &["mine"]);
    let text = "define i32 @f(i32 %x, i32 %y) {
        %a = add i32 %x, %y
        %b = or i32 %x, %y
        %r = udiv i32 %a, %b
        ret i32 %r
    }";
    let report = optimizer.optimize(&parse(&optimizer, text)).report;
    assert!(report.rules.contains_key("waits"), "{:?}", report.rules);
}

#[test]
fn a_limit_is_reported_even_if_saturation_gets_past_it() {
    let optimizer =
        with_rules("(widths 32) (rule turn (sub ?x ?y) => (add ?x (neg ?y)))", &["mine"]);
    let mut dag = Dag::default();
    let inputs = [(); 4].map(|()| dag.input(Type::int(32)));
    let result = inputs.into_iter().reduce(|a, b| dag.op(Op::Sub, &[a, b])).unwrap();
    let (_, window) = first_window(&optimizer, &with_result(dag, result)).unwrap();
    let rules = optimizer.passes().rules();
    let run = |rounds, nodes, matches| {
        let mut imported = egraph::import(&window, &rules, &|_, _| false);
        let budget = egraph::Budget { rounds, nodes, matches, simplifying_rounds: 0 };
        let stop = egraph::saturate(&mut imported.graph, &imported.outputs, &rules, budget);
        (stop, Vec::from_iter(imported.graph.limits), imported.graph.history.len())
    };
    let (stop, limits, changes) = run(30, 100, 100);
    assert_eq!((stop, limits), (Stop::Saturated, vec![]));
    assert_eq!(run(30, 100, 1), (Stop::Saturated, vec![SaturationLimit::Matches], changes));
    let (stop, limits, _) = run(1, 100, 1);
    assert_eq!(stop, Stop::RoundLimit);
    assert_eq!(limits, [SaturationLimit::Rounds, SaturationLimit::Matches]);
    assert_eq!(run(30, 1, 100).1, [SaturationLimit::Nodes]);
}

#[test]
fn lowering_that_never_ends_is_reported() {
    let optimizer = with_rules(
        "(widths 32) (lower up (xor ?x #c) => (xor (xor ?x (add #c 1)) (xor #c (add #c 1))))",
        &["mine"],
    );
    let text = "define i32 @f(i32 %x) {\n%r = xor i32 %x, 1000\nret i32 %r\n}";
    let (_, window) = first_window(&optimizer, &parse(&optimizer, text)).unwrap();
    let graph = optimizer.passes().saturate(&window, Hooks::default()).imported.graph;
    assert!(graph.limits.contains(&SaturationLimit::Lowering), "{:?}", graph.limits);
}

/// The kept extraction is the one that became code: it costs what the report says, on a selection
/// that is made again.
#[test]
fn recording_changes_nothing_and_keeps_the_winner() {
    for target in ["gfx950", "aarch64"].map(named) {
        let (optimizer, seeds, mut kept) = (optimizer(target, Level::Default), seeds(40), 0);
        for seed in seeds.clone() {
            let function = function(7, is_common, seed);
            let plain = optimizer.optimize(&function);
            let recorded = optimizer.record(&function, &Recorder::Graphs);
            assert_eq!(plain.report, recorded.report, "{target}, seed {seed}");
            assert!(plain.regions.is_empty());
            let (Status::Compiled, [region]) = (plain.report.status, &recorded.regions[..]) else {
                continue;
            };
            assert_eq!(region.sequence.as_ref().unwrap(), &plain.report.sequence);
            let costs = region.windows.iter().map(|run| {
                let selection = optimizer.passes().select(&run.window, &run.saturated);
                let chosen = run.solution.as_ref().unwrap().chosen.values().flatten();
                let actions = std::collections::BTreeSet::from_iter(chosen).into_iter();
                actions
                    .map(|&action| u64::from(selection.problem.actions[action].cost))
                    .sum::<u64>()
            });
            assert_eq!(costs.sum::<u64>(), plain.report.egraph.extracted, "{target}, seed {seed}");
            kept += 1;
        }
        assert!(kept * 2 > seeds.end, "{target} compiled only {kept}");
    }
}

#[test]
fn a_replacement_may_be_found_in_lanes() {
    let optimizer = optimizer(named("aarch64"), Level::Default);
    let text = "define i32 @f(i32 %a, i32 %b) {
        %v = insertelement <4 x i32> <i32 1, i32 2, i32 3, i32 4>, i32 %a, i32 1
        %w = insertelement <4 x i32> %v, i32 %b, i32 2
        %s = shl <4 x i32> %w, <i32 1, i32 2, i32 3, i32 4>
        %t = xor <4 x i32> %s, %w
        %x = extractelement <4 x i32> %t, i32 1
        %y = extractelement <4 x i32> %t, i32 2
        %r = add i32 %x, %y
        ret i32 %r
    }";
    let function = parse(&optimizer, text);
    let whole = optimizer.record(&function, &Recorder::Graphs);
    assert_eq!(whole.regions[0].plan.vectors, VectorForm::Lanes);
    let replacement = optimizer.replace(&whole.regions[0].region, 4).unwrap().unwrap();
    assert_eq!((replacement.scheduled.insts.len(), replacement.verdict), (3, Verdict::Tested));
    assert!(optimizer.replace(&whole.regions[0].region, 3).unwrap().is_none());
}

#[test]
fn a_load_keeps_its_address_when_its_lanes_fill_several_windows() {
    let optimizer = optimizer(named("aarch64"), Level::Default);
    let text = "define <16 x i8> @f(<16 x i8> noundef %a, <16 x i8> %b, ptr %p) {
        %s = add <16 x i8> %a, %b
        %m = mul <16 x i8> %s, %a
        %x = xor <16 x i8> %m, %b
        ret <16 x i8> %x
    }";
    let (machine, function) = (optimizer.machine(), parse(&optimizer, text));
    let (mut region, _) = region::frame(machine, &function, false).unwrap();
    let address = Some(region.inputs[2].placement.value);
    let load = &mut region.inputs[0].placement;
    (load.bank, load.address) = (machine.table().bank_named("memory").unwrap(), address);
    let windows = Window::new(&region, true).windows(machine, 8);
    let types = windows.iter().flat_map(|it| it.addresses().map(|address| it.dag[address].ty));
    assert!(windows.len() > 1);
    assert_eq!(Vec::from_iter(types), [Type::int(64)]);
}

#[test]
fn switches_must_name_something() {
    let with = |disabled: &str, only: &str| {
        let (disabled, only) = (vec![disabled.to_owned()], vec![only.to_owned()]);
        let made =
            Optimizer::new(named("aarch64"), Options { disabled, only, ..Options::default() });
        made.err().unwrap_or_default().iter().map(ToString::to_string).collect::<Vec<_>>()
    };
    assert_eq!(with("xor-self", "searchers"), [""; 0]);
    let refusal = "no rule or group is named `xor-slef`; did you mean `xor-self`?";
    assert_eq!(with("madd", "sums"), [""; 0]);
    assert_eq!(with("s_bitset1_b32", "bitop3"), [""; 0]);
    let mistyped = "no rule, group or instruction is named `umadl`; did you mean `umaddl`?";
    assert_eq!(with("umadl", "sums"), [mistyped]);
    assert_eq!(with("sums", "xor-slef"), [refusal]);
}

#[test]
fn a_rule_that_never_applies_is_a_warning() {
    let optimizer = with_rules("(rule idle (or ?x:i8 #c) => ?x :if (ult #c 0))", &[]);
    let [warning] = optimizer.warnings() else { panic!("{:?}", optimizer.warnings()) };
    assert!(warning.to_string().starts_with("mine.rules:1: `idle` never applies"), "{warning}");
}

#[test]
fn a_panic_fails_only_its_function() {
    let optimizer = optimizer(named("aarch64"), Level::Quick);
    let text = "define void @f() {\nret void\n}\ndefine void @g() {\nret void\n}";
    let dump = read::functions("f.ll", text);
    let work = |function: Function| assert_ne!(function.name, "f", "on purpose");
    let [f, g] = [0, 1].map(|position| optimizer.visit(&dump, position, work).result);
    assert!(matches!(f, Err(Failure::Panicked(message)) if message.contains("on purpose")));
    assert!(g.is_ok());
}
