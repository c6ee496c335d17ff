//! Claims as SMT-LIB scripts, for a second opinion. None of the prover's circuits or algebra is
//! used.

use super::choices::ChoiceKind;
use super::claim::Claim;
use super::lower::lower;
use super::obligation::Obligation;
use super::witness::{samples, with_witnesses};
use crate::ir::{Dag, Node, Op, Value, mask};

/// A script that is unsatisfiable exactly when the claim holds with no result approximated. Floats
/// are interpreted. Input `n` is `in<n>`, and the choices of both sides follow the claim's inputs.
pub fn smt(claim: &Claim) -> String {
    let open = lower(claim);
    let fixed = with_witnesses(&open, &samples(&open)).scalarized();
    let has_floats = fixed.dag.iter().any(|(_, node)| node.op.is_float());
    let logic = match (open.choices.is_empty(), has_floats) {
        (false, _) => "ALL",
        (_, true) => "QF_BVFP",
        (_, false) => "QF_BV",
    };
    let mut lines = vec![format!("(set-logic {logic})")];
    let declaration = |name, width| format!("(declare-const {name} (_ BitVec {width}))");
    let inputs = fixed.dag.input_types().iter().enumerate();
    lines.extend(inputs.map(|(number, ty)| declaration(format!("in{number}"), ty.size())));
    for (value, definition) in definitions(&fixed) {
        let (name, width) = (name(&fixed.dag, value), fixed.dag[value].ty.size());
        match definition {
            SmtDefinition::Term(term) => {
                lines.push(format!("(define-fun {name} () (_ BitVec {width}) {term})"));
            }
            SmtDefinition::Constraint(holds) => {
                lines.extend([declaration(name, width), format!("(assert {holds})")]);
            }
        }
    }
    lines.push(format!("(assert {})", failure(&fixed)));
    if !open.choices.is_empty() {
        // The first assertion is one instance of this. It spares a solver the search for it.
        lines.push("; The claim fails under every choice of the source's.".to_owned());
        lines.push(format!("(assert {})", failure_under_all_choices(&open)));
    }
    lines.push("(check-sat)\n".to_owned());
    lines.join("\n")
}

/// What a node's name stands for.
enum SmtDefinition {
    Term(String),
    /// The theory has no way from a float to its bits, so the bits are constrained instead.
    Constraint(String),
}

fn definitions(obligation: &Obligation) -> impl Iterator<Item = (Value, SmtDefinition)> {
    let (dag, is_live) = (&obligation.dag, obligation.dag.reachable(obligation.roots()));
    let nodes =
        dag.iter().filter(move |(value, node)| is_live[value.index()] && node.op != Op::Input);
    nodes.map(|(value, node)| {
        let Some(result) = float_result(dag, node) else {
            return (value, SmtDefinition::Term(term(dag, node)));
        };
        let (name, width) = (name(dag, value), node.ty.size());
        let (format, fraction) = if node.op == Op::ToBf16 { ("8 8", 7) } else { format_of(width) };
        let nan = literal(mask(width - 1) & !mask(fraction - 1), width);
        let bits = format!("(ite (fp.isNaN r) (= {name} {nan}) (= ((_ to_fp {format}) {name}) r))");
        (value, SmtDefinition::Constraint(format!("(let ((r {result})) {bits})")))
    })
}

/// That the source is defined and some check fails.
fn failure(Obligation { dag, care, checks, .. }: &Obligation) -> String {
    let care = care.iter().map(|&each| format!(" (= {} #b1)", name(dag, each)));
    let failures = checks.iter().map(|check| {
        let [expected, actual, defined] =
            [check.expected, check.actual, check.defined].map(|each| name(dag, each));
        format!("\n  (and (= {defined} #b1) (distinct {expected} {actual}))")
    });
    let (care, failures): (String, String) = (care.collect(), failures.collect());
    format!("(and true{care} (or false false{failures}))")
}

/// One closed formula. Its bound names hide those that the script has defined.
fn failure_under_all_choices(open: &Obligation) -> String {
    let dag = &open.dag;
    let binder = |value| format!("({} (_ BitVec {}))", name(dag, value), dag[value].ty.size());
    let mut bound: String = open.choices.iter().map(|choice| binder(choice.input)).collect();
    let mut scopes = Vec::new();
    for (value, definition) in definitions(open) {
        scopes.push(match definition {
            SmtDefinition::Term(term) => format!("(let (({} {term}))", name(dag, value)),
            SmtDefinition::Constraint(holds) => {
                bound += &binder(value);
                format!("(=> {holds}")
            }
        });
    }
    let is_live = dag.reachable(open.roots());
    for choice in open.choices.iter().filter(|choice| is_live[choice.input.index()]) {
        if let ChoiceKind::Approximate = choice.kind {
            let default = match dag.as_constant(choice.default) {
                Some(bits) => literal(bits, dag[choice.default].ty.size()),
                None => name(dag, choice.default),
            };
            scopes.push(format!("(=> (= {} {default})", name(dag, choice.input)));
        }
    }
    format!(
        "(forall ({bound})\n{}\n{}{})",
        scopes.join("\n"),
        failure(open),
        ")".repeat(scopes.len())
    )
}

fn name(dag: &Dag, value: Value) -> String {
    match dag[value].op {
        Op::Input => format!("in{}", dag[value].payload),
        _ => format!("v{}", value.index()),
    }
}

fn literal(value: u128, width: u32) -> String {
    format!("(_ bv{} {width})", value & mask(width.min(128)))
}

/// The indexes of a float's sort, and the width of its fraction.
fn format_of(width: u32) -> (&'static str, u32) {
    match width {
        16 => ("5 11", 10),
        32 => ("8 24", 23),
        _ => ("11 53", 52),
    }
}

/// The names of a node's operands, and the width of the first.
fn operands(dag: &Dag, node: &Node) -> ([String; 3], u32) {
    let names =
        [0, 1, 2].map(|i| node.operands().get(i).map_or(String::new(), |&each| name(dag, each)));
    (names, node.operands().first().map_or(node.ty.size(), |&first| dag[first].ty.size()))
}

fn as_float(bits: &str, width: u32) -> String {
    format!("((_ to_fp {}) {bits})", format_of(width).0)
}

/// The bit-vector term of a node that makes no float.
fn term(dag: &Dag, node: &Node) -> String {
    let (([a, b, c], from), width) = (operands(dag, node), node.ty.size());
    let number = |value| literal(value, width);
    let (zero, top) = (number(0), 1u128 << (width - 1));
    let binary = |function: &str| format!("({function} {a} {b})");
    let bit = |condition: String| format!("(ite {condition} #b1 #b0)");
    let part = |of: &str, low: u32, len: u32| format!("((_ extract {} {low}) {of})", low + len - 1);
    let extend = |kind: &str, of: &str, by: u32| format!("((_ {kind}_extend {by}) {of})");
    let doubled = |function: &str, kind: &str| {
        format!("({function} {} {})", extend(kind, &a, from), extend(kind, &b, from))
    };
    let wraps = |function: &str, kind: &str| {
        format!("(distinct {} {})", doubled(function, kind), extend(kind, &binary(function), from))
    };
    let saturated = |function: &str, kind: &str, limit: String| {
        format!("(ite {} {limit} {})", wraps(function, kind), binary(function))
    };
    let signed_limit = || format!("(ite (bvslt {a} {zero}) {} {})", number(top), number(top - 1));
    let reversed = |len: u32| {
        (1..width / len)
            .fold(part(&a, 0, len), |high, i| format!("(concat {high} {})", part(&a, i * len, len)))
    };
    let first_set = |place: &dyn Fn(u32) -> u32| {
        (0..width).rev().fold(number(width.into()), |rest, count| {
            format!("(ite (= {} #b1) {} {rest})", part(&a, place(count), 1), number(count.into()))
        })
    };
    let amount = extend("zero", &format!("(bvurem {c} {})", number(width.into())), width);
    let (x, y) = (as_float(&a, from), as_float(&b, from));
    match node.op {
        Op::Const => number(node.payload),
        Op::Add
        | Op::Sub
        | Op::Mul
        | Op::URem
        | Op::SRem
        | Op::And
        | Op::Or
        | Op::Xor
        | Op::Shl
        | Op::LShr
        | Op::AShr => binary(&format!("bv{}", node.op.name())),
        Op::UDiv | Op::SDiv => {
            format!("(ite (= {b} {zero}) {zero} (bv{} {a} {b}))", node.op.name())
        }
        Op::UMulH => part(&doubled("bvmul", "zero"), width, width),
        Op::SMulH => part(&doubled("bvmul", "sign"), width, width),
        Op::Fshl => part(&format!("(bvshl (concat {a} {b}) {amount})"), width, width),
        Op::Fshr => part(&format!("(bvlshr (concat {a} {b}) {amount})"), 0, width),
        Op::UMin => format!("(ite (bvult {a} {b}) {a} {b})"),
        Op::UMax => format!("(ite (bvult {a} {b}) {b} {a})"),
        Op::SMin => format!("(ite (bvslt {a} {b}) {a} {b})"),
        Op::SMax => format!("(ite (bvslt {a} {b}) {b} {a})"),
        Op::Abs => format!("(ite (bvslt {a} {zero}) (bvneg {a}) {a})"),
        Op::UAddSat => saturated("bvadd", "zero", number(u128::MAX)),
        Op::USubSat => saturated("bvsub", "zero", number(0)),
        Op::SAddSat => saturated("bvadd", "sign", signed_limit()),
        Op::SSubSat => saturated("bvsub", "sign", signed_limit()),
        Op::Ctpop => (0..width).fold(number(0), |sum, i| {
            format!("(bvadd {sum} {})", extend("zero", &part(&a, i, 1), width - 1))
        }),
        Op::Ctlz => first_set(&|count| width - 1 - count),
        Op::Cttz => first_set(&|count| count),
        Op::Bswap => reversed(8),
        Op::Bitreverse => reversed(1),
        Op::Eq => bit(binary("=")),
        Op::Ne => bit(binary("distinct")),
        Op::Ult | Op::Ule | Op::Slt | Op::Sle => bit(binary(&format!("bv{}", node.op.name()))),
        Op::UAddO => bit(wraps("bvadd", "zero")),
        Op::SAddO => bit(wraps("bvadd", "sign")),
        Op::SSubO => bit(wraps("bvsub", "sign")),
        Op::UMulO => bit(wraps("bvmul", "zero")),
        Op::SMulO => bit(wraps("bvmul", "sign")),
        Op::Select => format!("(ite (= {a} #b1) {b} {c})"),
        Op::ZExt => extend("zero", &a, width - from),
        Op::SExt => extend("sign", &a, width - from),
        Op::Trunc | Op::Bitcast => part(&a, 0, width),
        Op::Hi => part(&a, width, width),
        Op::Concat => format!("(concat {b} {a})"),
        Op::FNeg => format!("(bvxor {a} {})", number(top)),
        Op::FAbs => format!("(bvand {a} {})", number(top - 1)),
        Op::CopySign => {
            format!("(bvor (bvand {a} {}) (bvand {b} {}))", number(top - 1), number(top))
        }
        Op::FOeq => bit(format!("(fp.eq {x} {y})")),
        Op::FOne => bit(format!("(or (fp.lt {x} {y}) (fp.gt {x} {y}))")),
        Op::FOlt => bit(format!("(fp.lt {x} {y})")),
        Op::FOle => bit(format!("(fp.leq {x} {y})")),
        Op::FOrd => bit(format!("(or (fp.leq {x} {y}) (fp.gt {x} {y}))")),
        Op::FpToSi | Op::FpToUi => {
            let is_signed = node.op == Op::FpToSi;
            let (least, most, kind) =
                if is_signed { (top, top - 1, "sbv") } else { (0, u128::MAX, "ubv") };
            let bound = format!(
                "((_ to_fp_unsigned {}) RNE (bvadd {} {}))",
                format_of(from).0,
                extend("zero", &number(most), 1),
                literal(1, width + 1)
            );
            let is_low = if is_signed {
                format!("(fp.leq {x} (fp.neg {bound}))")
            } else {
                format!("(fp.isNegative {x})")
            };
            let inside =
                format!("(ite {is_low} {} ((_ fp.to_{kind} {width}) RTZ {x}))", number(least));
            format!(
                "(ite (fp.isNaN {x}) {zero} (ite (fp.geq {x} {bound}) {} {inside}))",
                number(most)
            )
        }
        op => unreachable!("{op:?} does not survive lowering to scalars without flags"),
    }
}

/// The float term of a node that makes one by arithmetic.
fn float_result(dag: &Dag, node: &Node) -> Option<String> {
    let ((names, from), to) = (operands(dag, node), format_of(node.ty.size()).0);
    let [x, y, z] = names.each_ref().map(|bits| as_float(bits, from));
    let [a, b, _] = &names;
    let whole = |mode: &str| format!("(fp.roundToIntegral {mode} {x})");
    Some(match node.op {
        Op::FAdd | Op::FSub | Op::FMul | Op::FDiv => {
            format!("(fp.{} RNE {x} {y})", &node.op.name()[1..])
        }
        Op::Fma => format!("(fp.fma RNE {x} {y} {z})"),
        Op::Sqrt => format!("(fp.sqrt RNE {x})"),
        Op::Floor => whole("RTN"),
        Op::Ceil => whole("RTP"),
        Op::FTrunc => whole("RTZ"),
        Op::Round => whole("RNA"),
        Op::RoundEven => whole("RNE"),
        Op::FpExt | Op::FpTrunc => format!("((_ to_fp {to}) RNE {x})"),
        Op::ToBf16 => format!("((_ to_fp 8 8) RNE {x})"),
        Op::SiToFp => format!("((_ to_fp {to}) RNE ((_ sign_extend 1) {a}))"),
        Op::UiToFp => format!("((_ to_fp_unsigned {to}) RNE {a})"),
        Op::MinNum | Op::MaxNum | Op::Minimum | Op::Maximum => {
            let (low, high) =
                if matches!(node.op, Op::MinNum | Op::Minimum) { (&x, &y) } else { (&y, &x) };
            let is_first =
                format!("(or (fp.lt {low} {high}) (and (fp.eq {x} {y}) (fp.isNegative {low})))");
            let quiet = format_of(from).1 - 1;
            let spoils = |bits: &str, float: &str| match node.op {
                Op::Minimum | Op::Maximum => format!("(fp.isNaN {float})"),
                _ => {
                    format!("(and (fp.isNaN {float}) (= ((_ extract {quiet} {quiet}) {bits}) #b0))")
                }
            };
            let chosen = format!("(ite (or (fp.isNaN {y}) {is_first}) {x} {y})");
            format!("(ite (or {} {}) (_ NaN {to}) {chosen})", spoils(a, &x), spoils(b, &y))
        }
        _ => return None,
    })
}
