//! The prover against evaluation, exhaustive search and z3, on random claims.

use std::io::Write;
use std::process::{Command, Stdio};

use fastrand::Rng;

use crate::ir::{Dag, Facts, Flags, Node, Op, Type, Value, arbitrary, evaluate};
use crate::solve::prove::blast::{BlastMode, Blaster};
use crate::solve::prove::strategy::Prover;
use crate::solve::prove::testing::RandomTests;
use crate::solve::prove::{Claim, Pair, ProofResult, lower, prove, smt, with_witnesses, words};

/// Whether the claim is proved with no testing first, which would hide a wrong proof.
pub fn is_proved_untested(claim: &Claim) -> bool {
    let open = lower(claim);
    let obligation = with_witnesses(&open, &[]);
    let mut tests = RandomTests::new(&obligation);
    Prover::new(&obligation, &tests, 100_000).prove(&mut tests).is_ok()
}

/// One scalar operation on constants, unfolded, with its right result.
fn operation(op: Op, rng: &mut Rng) -> Option<(Dag, Value, u128)> {
    let (ty, types) = arbitrary::signature(op, rng);
    if ty.is_vector() || types.iter().any(|ty| ty.is_vector()) {
        return None;
    }
    let mut dag = Dag::default();
    let bits = types.map(|ty| match rng.u8(..3) {
        0 if op.is_float() && Op::SiToFp.accepts(ty, &[ty]) => {
            evaluate(Op::SiToFp, ty, ty, [arbitrary::bits(ty, rng); 3])
        }
        _ => arbitrary::bits(ty, rng),
    });
    let operands = [0, 1, 2].map(|i| dag.constant(types[i], bits[i]));
    let value = dag.push(Node::new(op, ty, &operands[..op.arity()]));
    Some((dag, value, evaluate(op, ty, types[0], bits)))
}

fn scalar_operators() -> impl Iterator<Item = Op> {
    let is_lowered = |op: &Op| matches!(op, Op::Freeze | Op::PoisonUnless | Op::SelfXor);
    Op::plain()
        .iter()
        .copied()
        .filter(move |op| op.is_lanewise() && !is_lowered(op) || matches!(op, Op::Concat | Op::Hi))
}

#[test]
fn circuits_agree_with_evaluation() {
    let mut rng = Rng::with_seed(6);
    for op in scalar_operators() {
        for (dag, value, result) in (0..300).filter_map(|_| operation(op, &mut rng)) {
            let facts = dag.iter().map(|(_, node)| Facts::unknown(node.ty)).collect();
            let mut blaster = Blaster::new(&dag, facts, BlastMode::Full);
            dag.iter().for_each(|(value, _)| blaster.blast(value));
            assert!(blaster.premises.is_empty(), "algebra contradicts the circuit of {op:?}");
            match words::as_constant(&blaster.word(value)) {
                Some(bits) => assert_eq!(bits, result, "{dag:x?}"),
                None => assert!(op.is_float()),
            }
        }
    }
}

/// Two small inputs, and arithmetic at several widths of the kind that algebra reasons about.
fn arithmetic(rng: &mut Rng) -> (Dag, Vec<Value>) {
    use Op::*;
    let mut dag = Dag::default();
    let mut values = vec![dag.input(Type::int(4)), dag.input(Type::int(4))];
    for _ in 0..14 {
        let common = [
            Add, Add, Sub, Sub, Mul, Shl, LShr, AShr, And, Or, Xor, UMulH, SMulH, UAddO, Ult, Eq,
            UDiv, SDiv, SRem,
        ];
        let op = rng
            .choice(common)
            .filter(|_| rng.u8(..6) > 0)
            .or(rng.choice(scalar_operators().collect::<Vec<_>>()))
            .unwrap();
        let ty = Type::int(
            rng.choice([4, 4, 8, 8, 6, 64])
                .filter(|&bits| bits < 64 || matches!(op, Add | Sub | LShr))
                .unwrap_or(4),
        );
        let operands = [(); 3].map(|()| {
            let (value, extension) =
                (values[rng.usize(..values.len())], if rng.bool() { ZExt } else { SExt });
            if rng.u8(..4) == 0 {
                dag.constant(ty, arbitrary::bits(ty, rng))
            } else {
                dag.resize(value, ty.bits(), extension)
            }
        });
        let types = &[ty; 3][..op.arity()];
        if let Some(result) = op.result_type(types).filter(|&result| op.accepts(result, types)) {
            let flags = arbitrary::flags_of(op)
                & Flags::from_bits_truncate((rng.u16(..) & rng.u16(..)).into());
            values.push(dag.add(Node::new(op, result, &operands[..op.arity()]).with_flags(flags)));
        }
    }
    (dag, values)
}

/// The claim that `root` equals a copy of itself in which some operators or operands are changed.
fn spoiled(mut dag: Dag, root: Value, rng: &mut Rng) -> Claim {
    let mut copies: Vec<Value> = Vec::new();
    for (value, node) in dag.clone().iter() {
        let mut copy = node.map_operands(|each| copies[each.index()]).with_flags(Flags::empty());
        let types: Vec<Type> = copy.operands().iter().map(|&each| dag[each].ty).collect();
        match (rng.u8(..12), copy.operands()) {
            (0, []) if copy.op == Op::Const => copy.payload ^= 1,
            (0, &[a, b]) if types[0] == types[1] => copy = Node::new(copy.op, copy.ty, &[b, a]),
            (1, [_, ..]) => {
                let fits = Op::plain().iter().filter(|op| {
                    op.accepts(copy.ty, &types) && op.is_float() == copy.op.is_float()
                });
                copy.op = *rng.choice(fits.collect::<Vec<_>>()).unwrap();
            }
            _ => {}
        }
        copies.push(if node.op == Op::Input { value } else { dag.add(copy) });
    }
    Claim {
        dag,
        assumptions: vec![],
        pairs: vec![Pair::new(root, copies[root.index()])],
        gap: None,
    }
}

#[test]
fn proofs_agree_with_exhaustive_search() {
    let mut rng = Rng::with_seed(7);
    let mut counts = [0; 2];
    for round in 0..3000 {
        let (mut dag, values) = arithmetic(&mut rng);
        let [a, b] = [1, 2].map(|back| values[values.len() - back]);
        let [a, b] = [a, b].map(|each| dag.resize(each, 8, Op::SExt));
        let (root, assumption) = (dag.op(Op::Add, &[a, b]), dag.resize(values[2], 1, Op::ZExt));
        let mut claim = spoiled(dag, root, &mut rng);
        claim.assumptions.extend((round % 3 == 0).then_some(assumption));
        let open = lower(&claim);
        let obligation = with_witnesses(&open, &[]);
        let mut tests = RandomTests::new(&obligation);
        (0..256).for_each(|n| drop(tests.try_input(&[n & 15, n >> 4])));
        let holds = !tests.has_differed();
        // A few samples make sweeping try many look-alikes that are not equal.
        let mut few = RandomTests::new(&obligation);
        few.defined_inputs = tests.defined_inputs.iter().take(5).cloned().collect();
        let is_proved = Prover::new(&obligation, &few, 100_000).prove(&mut few).is_ok();
        assert_eq!((is_proved, few.has_differed()), (holds, !holds), "{}", smt(&claim));
        counts[usize::from(holds)] += 1;
    }
    assert!(counts.iter().all(|&count| count > 300), "{counts:?}");
}

#[test]
fn spoiled_claims_of_any_type_are_not_proved() {
    let mut rng = Rng::with_seed(8);
    let mut refuted = 0;
    for _ in 0..1500 {
        let is_cheap = |op, ty: Type| {
            ty.bits() <= 16
                || !matches!(
                    op,
                    Op::Mul
                        | Op::UMulH
                        | Op::SMulH
                        | Op::UMulO
                        | Op::SMulO
                        | Op::UDiv
                        | Op::SDiv
                        | Op::URem
                        | Op::SRem
                )
        };
        let (dag, made) = arbitrary::dag(5, is_cheap, &mut rng);
        let claim = spoiled(dag, made[4], &mut rng);
        if let ProofResult::Differs(_) = crate::solve::prove::test(&claim, 64) {
            assert!(!is_proved_untested(&claim), "{}", smt(&claim));
            refuted += 1;
        }
    }
    assert!(refuted > 100);
}

/// z3's answer to each script.
fn z3(scripts: &[String]) -> Vec<String> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(scripts.join("(reset)\n").as_bytes()).unwrap();
    let output = Command::new("z3")
        .arg(file.path())
        .stderr(Stdio::inherit())
        .output()
        .expect("z3 is installed");
    let answers: Vec<String> =
        String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect();
    assert_eq!(
        answers.len(),
        scripts.len(),
        "{:?}",
        answers.iter().find(|line| line.contains("error"))
    );
    answers
}

#[test]
#[ignore = "needs z3"]
fn z3_agrees_on_every_operator() {
    let mut rng = Rng::with_seed(9);
    let mut scripts = Vec::new();
    for op in scalar_operators() {
        for (constants, value, result) in (0..16).filter_map(|_| operation(op, &mut rng)) {
            let (mut dag, mut assumptions) = (Dag::default(), Vec::new());
            let node = constants[value].map_operands(|each| {
                let (input, bits) = (dag.input(constants[each].ty), dag.add(constants[each]));
                assumptions.push(dag.op(Op::Eq, &[input, bits]));
                input
            });
            let pairs = vec![Pair::new(dag.add(node), dag.constant(node.ty, result))];
            scripts.push(smt(&Claim { dag, assumptions, pairs, gap: None }));
        }
    }
    z3(&scripts)
        .iter()
        .zip(&scripts)
        .for_each(|(answer, script)| assert_eq!(answer, "unsat", "{script}"));
}

#[test]
#[ignore = "needs z3"]
fn z3_agrees_on_verdicts() {
    let mut rng = Rng::with_seed(10);
    let (mut scripts, mut verdicts) = (Vec::new(), Vec::new());
    while scripts.len() < 300 {
        let (dag, made) = arbitrary::dag(6, |op, ty| ty.bits() <= 8 && !op.is_float(), &mut rng);
        let claim = spoiled(dag, made[5], &mut rng);
        verdicts.push(match prove(&claim, 10_000) {
            ProofResult::Proved => "unsat",
            ProofResult::Differs(_) => "sat",
            _ => continue,
        });
        scripts.push(smt(&claim));
    }
    assert!(verdicts.contains(&"sat") && verdicts.contains(&"unsat"));
    assert_eq!(z3(&scripts), verdicts);
}

#[test]
#[ignore = "needs z3"]
fn z3_lets_the_source_choose_and_not_the_machine() {
    let cases = [
        ("(freeze (shl/partial a:i8 n:i8))", "(shl a (and n 7))", "unsat"),
        ("(add x:i8 undef)", "y:i8", "unsat"),
        ("(mul 2:i8 undef)", "1:i8", "sat"),
        ("(fneg (fmul a:i16 b:i16))", "(fmul (fneg a) b)", "unsat"),
        ("(fabs (fmul a:i16 a))", "(fmul a a)", "sat"),
    ];
    let scripts = cases.map(|(expected, actual, _)| smt(&super::claim(expected, actual, &[])));
    assert_eq!(z3(&scripts), cases.map(|case| case.2));
}
