//! Claims with poison on both sides, against an interpreter that tries everything.

use fastrand::Rng;

use super::Reader;
use super::choices::verdict;
use crate::ir::{Dag, Facts, Flags, Node, Op, Type, Value, arbitrary, evaluate, signed};
use crate::solve::prove::{Claim, refinement};

fn claim(source: &str, target: &str, known: &[(usize, Facts)]) -> Claim {
    let mut reader = Reader::default();
    let pair = (reader.read(source), reader.read(target));
    refinement(&reader.dag, &reader.dag, &[pair], known)
}

#[test]
fn the_target_adds_no_poison_and_no_freedom() {
    let fast = "(fdiv/approximate (xor a:i32 b:i32) c:i32)";
    let cases = [
        ("(select c:i1 x:i1 0)", "(and c x)", "differs"),
        ("(select c:i1 x:i1 0)", "(and c (freeze x))", "proved"),
        ("(add/nsw x:i32 y:i32)", "(add y x)", "proved"),
        ("(add x:i32 y:i32)", "(add/nsw y x)", "differs"),
        ("(freeze x:i32)", "x", "differs"),
        ("(add (freeze x:i32) 1)", "(sub (freeze x) -1)", "proved"),
        ("(and x:i8 0)", "undef:i8", "differs"),
        ("undef:i8", "poison:i8", "differs"),
        ("0:i8", "(let u (and undef:i8 1) (sub u u))", "tested"),
        ("(select (eq y:i8 0) 0:i8 (udiv x:i8 y))", "(udiv/partial x y)", "differs"),
        ("(sdiv/partial x:i8 y:i8)", "(sdiv/partial x y)", "proved"),
        ("(sub 0:i8 (or x:i8 1))", "(sdiv/partial (or x 1) -1)", "differs"),
        ("(fadd a:i32 b:i32)", "(fadd b a)", "proved"),
        ("(fadd a:i32 b:i32)", "(fadd/no-nan a b)", "differs"),
        ("(fma a:i32 b:i32 c:i32)", "(fma/unfused a b c)", "tested"),
        ("(fmul/quiets a:i32 0x3f800000)", "(fmul a 0x3f800000)", "tested"),
        (fast, "(fdiv/approximate (sub (or a b) (and a b)) c)", "proved"),
        (fast, "(fdiv/approximate/reciprocal (xor a b) c)", "tested"),
        (fast, "(fdiv/approximate (or a b) c)", "unexplained"),
    ];
    for (source, target, wanted) in cases {
        assert_eq!(verdict(&claim(source, target, &[])), wanted, "{source} to {target}");
    }
}

#[test]
fn facts_do_not_hold_of_frozen_poison() {
    let known = [(0, Facts::range(Type::int(8), 0, 9))];
    assert_eq!(verdict(&claim("(urem x:i8 10)", "x", &known)), "proved");
    assert_eq!(verdict(&claim("(urem x:i8 9)", "x", &known)), "differs");
    assert_eq!(verdict(&claim("(urem (freeze x:i8) 10)", "(freeze x)", &known)), "differs");
}

#[test]
fn poison_that_reaches_the_source_costs_nothing() {
    let claim = claim("(mul/nsw x:v4i8 (add y:v4i8 y))", "(shl (mul x y) 1)", &[]);
    assert_eq!((claim.dag.input_types().len(), claim.pairs.len()), (2, 1));
}

/// Lanes of two bits, of which `None` is poison.
type Lanes = Vec<Option<u128>>;

/// LLVM's meaning of one lane of a two-operand node. The outer `None` is undefined behaviour.
fn lane_of(node: &Node, x: Option<u128>, y: Option<u128>) -> Option<Option<u128>> {
    let overflows = node.op == Op::SDiv && y == Some(3) && x.is_none_or(|x| x == 2);
    if matches!(node.op, Op::UDiv | Op::SDiv) && (y? == 0 || overflows) {
        return None;
    }
    let Some((x, y)) = x.zip(y) else { return Some(None) };
    let is_poison = match node.op {
        Op::Add => {
            node.flags.contains(Flags::NUW) && x + y > 3
                || node.flags.contains(Flags::NSW)
                    && !(-2..2).contains(&(signed(x, 2) + signed(y, 2)))
        }
        Op::Or => node.flags.contains(Flags::DISJOINT) && x & y != 0,
        Op::Shl => y > 1,
        _ => false,
    };
    Some((!is_poison).then(|| evaluate(node.op, Type::int(2), Type::int(2), [x, y, 0])))
}

/// The last node's lanes, unless the behaviour is undefined. `choices` fills frozen poison.
fn run(dag: &Dag, root: Value, inputs: &[Lanes], mut choices: u128) -> Option<Lanes> {
    let (is_live, mut all) = (dag.reachable([root]), Vec::<Lanes>::new());
    for (value, node) in dag.iter() {
        let mut lanes = Vec::new();
        for lane in (0..node.ty.lanes() as usize).filter(|_| is_live[value.index()]) {
            let at = |i: usize| all[node.operands()[i].index()][lane];
            lanes.push(match node.op {
                Op::Input => inputs[node.payload as usize][lane],
                Op::Const => Some(node.ty.lane(node.payload, lane as u32)),
                Op::Poison => None,
                Op::Freeze => at(0).or_else(|| {
                    choices = choices.rotate_right(2);
                    Some(choices >> 126)
                }),
                Op::Trunc => at(0).map(|bits| bits & 1),
                Op::Select => at(0).and_then(|test| at(2 - test as usize)),
                Op::Shuffle => {
                    let from = at(2)? as usize;
                    all[node.operands()[from / 2].index()][from % 2]
                }
                _ => lane_of(node, at(0), at(1))?,
            });
        }
        all.push(lanes);
    }
    Some(all.swap_remove(root.index()))
}

/// A few operations on `inputs` inputs. Each step is drawn from its own seed.
fn program(ty: Type, inputs: usize, seeds: &[u64]) -> (Dag, Value) {
    let mut dag = Dag::default();
    let mut values: Vec<Value> = (0..inputs).map(|_| dag.input(ty)).collect();
    let mut has_freeze = false;
    for &seed in seeds {
        use Op::*;
        let mut rng = Rng::with_seed(seed);
        let op = rng.choice([Add, Add, Or, And, Xor, Shl, UDiv, SDiv, Select, Freeze, Shuffle]);
        let [a, b, c] = [(); 3].map(|()| match rng.u8(..16) {
            0 => dag.add(Node::leaf(Poison, ty, 0)),
            1..4 => dag.constant(ty, rng.u128(..)),
            4..9 => values[values.len() - 1],
            _ => values[rng.usize(..values.len())],
        });
        let node = match op.unwrap() {
            Select => Node::new(Select, ty, &[dag.typed(Trunc, ty.condition(), &[a]), b, c]),
            Freeze if !std::mem::replace(&mut has_freeze, true) => Node::new(Freeze, ty, &[a]),
            Shuffle if ty.is_vector() => {
                let indexes = dag.constant(Type::new(8, 2).unwrap(), rng.u128(..) & 0x303);
                Node::new(Shuffle, ty, &[a, b, indexes])
            }
            Freeze | Shuffle => Node::new(Sub, ty, &[a, b]),
            op @ (Shl | UDiv | SDiv) => Node::new(op, ty, &[a, b]).with_flags(Flags::PARTIAL),
            op => Node::new(op, ty, &[a, b])
                .with_flags(arbitrary::flags_of(op) & Flags::from_bits_truncate(rng.u32(..))),
        };
        values.push(dag.push(node));
    }
    (dag, values[values.len() - 1])
}

#[test]
fn verdicts_agree_with_exhaustive_search() {
    let mut rng = Rng::with_seed(8);
    let (mut proved, mut refuted, mut open) = (0, 0, 0);
    for round in 0..1500 {
        let (lanes, count) = if round % 3 == 0 { (2, 1) } else { (1, 2) };
        let ty = Type::new(2, lanes).unwrap();
        let mut seeds = [(); 4].map(|()| rng.u64(..));
        let (mut source, before) = program(ty, count, &seeds);
        seeds[rng.usize(..4)] = rng.u64(..);
        let (target, after) = program(ty, count, &seeds);
        let (is_noundef, most) = (rng.u8(..4) == 0, rng.u128(1..6).min(3));
        if is_noundef {
            source.flag(Value::default(), Flags::NOUNDEF);
        }
        let holds = (0..25).all(|number: u128| {
            let all = [number % 5, number / 5].map(|lane| (lane < 4).then_some(lane));
            let inputs: Vec<Lanes> = all.chunks(lanes as usize).map(Vec::from).collect();
            let choices = 0..1 << (2 * lanes);
            let allows =
                |got: &Option<Lanes>, choice| match (run(&source, before, &inputs, choice), got) {
                    (Some(wanted), Some(got)) => {
                        wanted.iter().zip(got).all(|(a, b)| a.is_none() || a == b)
                    }
                    (wanted, _) => wanted.is_none(),
                };
            inputs[0].iter().any(|lane| lane.map_or(is_noundef, |lane| lane > most))
                || choices.clone().all(|choice| {
                    let got = run(&target, after, &inputs, choice);
                    choices.clone().any(|choice| allows(&got, choice))
                })
        });
        let claim =
            refinement(&source, &target, &[(before, after)], &[(0, Facts::range(ty, 0, most))]);
        match (verdict(&claim), holds) {
            ("proved", true) => proved += 1,
            ("differs", false) => refuted += 1,
            ("vacuous", true) => {}
            ("tested" | "unexplained", _) => open += 1,
            wrong => panic!("round {round}: {wrong:?}\n{source:?}\n{target:?}"),
        }
    }
    assert!(proved > 400 && refuted > 300 && open < 50, "{proved} {refuted} {open}");
}
