//! Random DAGs through the whole pipeline. `SATSEL_FUZZ` multiplies the number of them.

use egg::Language;
use fastrand::Rng;

use super::*;
use crate::ir::{Dag, Flags, InputFacts, Op, Passed, Signature, Type, Value, arbitrary, evaluate};
use crate::optimize::finish::Program;
use crate::solve::extract;
use crate::solve::prove;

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
    for target in Target::ALL {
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
    for target in Target::ALL {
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
    for target in [Target::ALL[0], Target::ALL[3]] {
        let optimizer = optimizer(target, Level::Default);
        for seed in seeds(120) {
            let function = without_flags(function(7, is_allowed, seed));
            let Ok((region, _)) = region::frame(&optimizer.machine, &function, false) else {
                continue;
            };
            let window = &optimizer.windows(&region, false)[0];
            let egraph = &optimizer.saturate(window).imported.graph.egraph;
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
            }
        }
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
    for target in Target::ALL {
        let optimizer = optimizer(target, Level::Default);
        let machine = &optimizer.machine;
        for seed in seeds(50) {
            let Ok((region, _)) = region::frame(machine, &function(5, is_common, seed), false)
            else {
                continue;
            };
            let window = &optimizer.windows(&region, false)[0];
            let saturated = optimizer.saturate(window);
            let (mut selection, mut rng) =
                (optimizer.select(window, &saturated), Rng::with_seed(seed));
            for _ in 0..4 {
                selection
                    .problem
                    .actions
                    .values_mut()
                    .for_each(|action| action.cost = 1 << rng.u32(..10));
                let Some(solution) = extract::solve(&selection.problem, 0) else { break };
                let mut program = Program::default();
                program.append(machine.table(), window, &selection, &solution);
                let Ok(finished) = finish::finish(machine, &program, optimizer.weights, 1) else {
                    continue;
                };
                let verdict = prove::test(&claim(machine, &region, &finished.insts()).unwrap(), 48);
                let sequence = finished.sequence(machine);
                assert!(
                    !matches!(verdict, prove::ProofResult::Differs(_)),
                    "{target}, seed {seed}: {sequence:?}"
                );
            }
        }
    }
}

#[test]
fn search_keeps_random_functions_right_and_never_makes_them_dearer() {
    for target in Target::ALL {
        let [plain, searching] =
            [Level::Default, Level::Search].map(|level| optimizer(target, level));
        let is_integer = |op: Op, ty: Type| is_common(op, ty) && !op.is_float() && ty.size() <= 32;
        for seed in seeds(4) {
            let function = function(4, is_integer, seed);
            let [before, after] = [&plain, &searching].map(|each| each.optimize(&function).report);
            assert_eq!(after.error, None, "seed {seed} on {}", target.name());
            let is_no_dearer =
                before.status != after.status || after.cost.weight <= before.cost.weight;
            assert!(is_no_dearer, "seed {seed}: {:?} became {:?}", before.sequence, after.sequence);
        }
    }
}

#[test]
fn a_table_that_breeds_constants_ends() {
    let text = r#"(instruction "inc {d}, {a}" :issue 0 :latency 0 :in ((a gpr i64))
        :out ((d gpr i64 (add a 1))) :build ((sub wanted 1)))"#;
    let files = vec![crate::machine::rules::RuleFile::new("breeds.table", text)];
    let optimizer = Optimizer::new(Target::ALL[3], Options { files, ..Options::default() });
    let mut dag = Dag::default();
    let constant = dag.constant(Type::int(64), 0x1234_5678_9abc_def1);
    let report = optimizer.unwrap().optimize(&with_result(dag, constant)).report;
    assert_eq!((report.verdict, report.sequence.len()), (Verdict::Proved, 4));
}

#[test]
fn a_term_that_must_exist_may_name_a_bound() {
    let text = "(rule probe (or ?x 5) => (add (and ?x -6) 5) :if (exists (greatest ?x)))";
    let files = vec![crate::machine::rules::RuleFile::new("probe.rules", text)];
    let optimizer = Optimizer::new(Target::ALL[3], Options { files, ..Options::default() });
    let mut dag = Dag::default();
    let operands = [dag.input(Type::int(32)), dag.constant(Type::int(32), 5)];
    let set = dag.op(Op::Or, &operands);
    let result = dag.not(set);
    let report = optimizer.unwrap().optimize(&with_result(dag, result)).report;
    assert!(report.rules.contains_key("probe"), "{:?}", report.rules);
}
