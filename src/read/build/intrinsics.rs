//! LLVM's intrinsics, said with the operators. Generic MIR's opcodes come here by the same names.

use smallvec::smallvec;

use super::{Builder, Members, Wide, WideType};
use crate::ir::{ElementKind, Flags, Op, Type, mask};
use crate::read::literal::fraction_bits;

/// Intrinsics that compute nothing and leave no code.
const IGNORED: &[&str] =
    &["dbg.", "lifetime.", "assume", "donothing", "experimental.noalias.scope.decl"];

/// Intrinsics that change which threads run or how floats are computed.
const BARRIERS: &[&str] = &[
    "set.rounding",
    "set.fp",
    "reset.fp",
    "aarch64.set.fpcr",
    "amdgcn.s.setreg",
    "amdgcn.kill",
    "amdgcn.wqm.demote",
    "amdgcn.init.",
    "amdgcn.if",
    "amdgcn.else",
    "amdgcn.loop",
    "amdgcn.end.cf",
];

/// Whether a call of `callee` may be left out of a function.
pub fn is_ignored(callee: &str) -> bool {
    is_among(callee, IGNORED)
}

/// Whether no work may cross a call of `callee`.
pub fn is_barrier(callee: &str) -> bool {
    is_among(callee, BARRIERS)
}

fn is_among(callee: &str, prefixes: &[&str]) -> bool {
    callee.strip_prefix("llvm.").is_some_and(|name| prefixes.iter().any(|p| name.starts_with(p)))
}

/// A use of an intrinsic.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub flags: Flags,
    pub operands: &'a [Wide],
    /// The kind of the first operand's lanes.
    pub kind: ElementKind,
    /// The type of the result, or of its first member.
    pub result: WideType,
}

impl Builder<'_> {
    /// The meaning of `callee`, which has its `llvm.` prefix and may have type suffixes.
    pub fn intrinsic(&mut self, callee: &str, call: Call) -> Option<Members> {
        let mut name = callee.strip_prefix("llvm.")?;
        while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, last)| is_type_suffix(last)) {
            name = stem;
        }
        let name = name.strip_prefix("experimental.").unwrap_or(name);
        if let Some(operation) = name.strip_suffix(".with.overflow") {
            return self.with_overflow(operation, call.operands);
        }
        let members = match self.common_intrinsic(name, call) {
            Some(result) => smallvec![result],
            None => {
                let ty = Type::new(call.result.bits, call.result.lanes)?;
                self.ask_dialect(call.operands, |dialect, dag, operands| {
                    Some(vec![dialect.intrinsic(dag, callee, operands, ty)?])
                })?
            }
        };
        Some(members).filter(|members: &Members| members[0].ty == call.result)
    }

    /// The wrapped result of `uadd`, `smul` or the like, and whether it overflowed.
    pub fn with_overflow(&mut self, operation: &str, operands: &[Wide]) -> Option<Members> {
        let (op, overflows) = match operation {
            "uadd" => (Op::Add, Op::UAddO),
            "sadd" => (Op::Add, Op::SAddO),
            "usub" => (Op::Sub, Op::Ult),
            "ssub" => (Op::Sub, Op::SSubO),
            "umul" => (Op::Mul, Op::UMulO),
            "smul" => (Op::Mul, Op::SMulO),
            _ => return None,
        };
        Some(smallvec![self.op(op, operands)?, self.op(overflows, operands)?])
    }

    /// An intrinsic that every target has, by its name without prefix or suffixes.
    pub fn common_intrinsic(&mut self, name: &str, call: Call) -> Option<Wide> {
        let Call { flags, operands, kind, result } = call;
        let integer = (result.bits, ElementKind::Integer);
        match (name, operands) {
            ("abs" | "ctlz" | "cttz", &[a, is_partial]) => {
                let flags = match self.as_constant(is_partial)? {
                    0 => Flags::empty(),
                    _ => Flags::PARTIAL,
                };
                self.flagged(Op::from_name(name)?, flags, &[a])
            }
            ("fmuladd", _) => self.arithmetic(Op::Fma, flags | Flags::UNFUSED, operands, kind),
            ("fptosi.sat", &[a]) => self.convert(Op::FpToSi, Flags::empty(), (a, kind), integer),
            ("fptoui.sat", &[a]) => self.convert(Op::FpToUi, Flags::empty(), (a, kind), integer),
            ("lround" | "llround" | "lrint" | "llrint", _) => {
                // Out of range the result is unspecified, though not poison.
                let op = if name.ends_with("round") { Op::Round } else { Op::RoundEven };
                let rounded = self.arithmetic(op, flags, operands, kind)?;
                let converted =
                    self.convert(Op::FpToSi, Flags::PARTIAL, (rounded, kind), integer)?;
                self.op(Op::Freeze, &[converted])
            }
            ("minimumnum" | "maximumnum", &[a, b]) => {
                let op = if name == "minimumnum" { Op::Minimum } else { Op::Maximum };
                let numbers = [self.unless_nan(a, b, call)?, self.unless_nan(b, a, call)?];
                self.arithmetic(op, flags, &numbers, kind)
            }
            ("canonicalize", &[a]) => {
                let one = crate::read::literal::float("1.0", kind, float_bits(a)?)?;
                let one = self.repeat(a.ty, one)?;
                self.arithmetic(Op::FMul, flags | Flags::QUIETS, &[a, one], kind)
            }
            ("is.fpclass", &[a, classes]) => self.is_in_class(a, kind, self.as_constant(classes)?),
            ("scmp" | "ucmp", &[a, b]) => {
                let less = if name == "scmp" { Op::Slt } else { Op::Ult };
                let (above, below) = (self.op(less, &[b, a])?, self.op(less, &[a, b])?);
                let above = self.resize(above, result.bits, Op::ZExt)?;
                let below = self.resize(below, result.bits, Op::ZExt)?;
                self.op(Op::Sub, &[above, below])
            }
            ("ushl.sat" | "sshl.sat", &[a, by]) => self.saturating_shift(a, by, name == "sshl.sat"),
            ("expect" | "expect.with.probability" | "ssa.copy", &[a, ..]) => Some(a),
            ("ptrmask", _) => self.op(Op::And, operands),
            ("vector.reverse", &[a]) => {
                self.shuffle(&[a], &(0..a.ty.lanes).rev().map(Some).collect::<Vec<_>>())
            }
            ("vector.extract", &[a, start]) => {
                self.subvector(&[a], self.as_constant(start)?.try_into().ok()?, result.lanes)
            }
            _ => match name.strip_prefix("vector.reduce.") {
                Some(step) => self.reduction(step.trim_start_matches("v2."), call),
                None => self.arithmetic(operator(name)?, flags, operands, kind),
            },
        }
    }

    fn reduction(&mut self, step: &str, Call { flags, operands, kind, .. }: Call) -> Option<Wide> {
        let op = match step {
            "fmin" => Op::MinNum,
            "fmax" => Op::MaxNum,
            "fminimum" => Op::Minimum,
            "fmaximum" => Op::Maximum,
            _ => Op::from_name(step).filter(|op| op.is_commutative())?,
        };
        // Floats are folded in order, from the starting value if there is one.
        let (mut total, vector, first) = match *operands {
            [vector] if !op.is_float() => return self.reduce(op, flags, vector),
            [vector] => (self.element(vector, 0)?, vector, 1),
            [start, vector] => (start, vector, 0),
            _ => return None,
        };
        for lane in first..vector.ty.lanes {
            let element = self.element(vector, lane.into())?;
            total = self.arithmetic(op, flags, &[total, element], kind)?;
        }
        Some(total)
    }

    fn unless_nan(&mut self, value: Wide, other: Wide, call: Call) -> Option<Wide> {
        let is_number = self.arithmetic(Op::FOrd, call.flags, &[value, value], call.kind)?;
        self.op(Op::Select, &[is_number, value, other])
    }

    fn saturating_shift(&mut self, value: Wide, by: Wide, is_signed: bool) -> Option<Wide> {
        let shifted = self.flagged(Op::Shl, Flags::PARTIAL, &[value, by])?;
        let (back, limit) = if is_signed {
            let sign = self.with_constant(Op::AShr, value, (value.ty.bits - 1).into())?;
            (Op::AShr, self.with_constant(Op::Xor, sign, mask(value.ty.bits - 1))?)
        } else {
            (Op::LShr, self.repeat(value.ty, u128::MAX)?)
        };
        let restored = self.flagged(back, Flags::PARTIAL, &[shifted, by])?;
        let fits = self.op(Op::Eq, &[restored, value])?;
        self.op(Op::Select, &[fits, shifted, limit])
    }

    /// `llvm.is.fpclass`. Each class is a range of bit patterns, and neighbours are tested as one.
    pub fn is_in_class(&mut self, value: Wide, kind: ElementKind, classes: u128) -> Option<Wide> {
        // Bits of the test mask, in order of magnitude: zero, subnormal, normal, infinite,
        // signalling NaN and quiet NaN.
        const POSITIVE: [u32; 6] = [6, 7, 8, 9, 0, 1];
        const NEGATIVE: [u32; 6] = [5, 4, 3, 2, 0, 1];
        let bits = float_bits(value)?;
        let (normal, sign) = (1 << fraction_bits(kind, bits), 1u128 << (bits - 1));
        let infinity = sign - normal;
        let starts = [0, 1, normal, infinity, infinity + 1, infinity + normal / 2, sign];
        let [positive, negative] = [POSITIVE, NEGATIVE].map(|all| all.map(|at| classes >> at & 1));
        let (value, sides) = match positive == negative {
            true => (self.op(Op::FAbs, &[value])?, &[(positive, 0)][..]),
            false => (value, &[(positive, 0), (negative, sign)][..]),
        };
        let mut ranges: Vec<(u128, u128)> = Vec::new();
        for (wanted, base) in sides {
            for class in (0..wanted.len()).filter(|&class| wanted[class] == 1) {
                let (low, end) = (base + starts[class], base + starts[class + 1]);
                match ranges.last_mut() {
                    Some(last) if last.1 == low => last.1 = end,
                    _ => ranges.push((low, end)),
                }
            }
        }
        let mut is_inside = self.is_in_range(value, ranges.pop().unwrap_or_default())?;
        for range in ranges {
            let is_in_this = self.is_in_range(value, range)?;
            is_inside = self.op(Op::Or, &[is_inside, is_in_this])?;
        }
        Some(is_inside)
    }
}

/// The operator that means just what an intrinsic does.
fn operator(name: &str) -> Option<Op> {
    match name {
        "trunc" => Some(Op::FTrunc),
        "rint" | "nearbyint" => Some(Op::RoundEven),
        "umin" | "umax" | "smin" | "smax" | "fshl" | "fshr" | "ctpop" | "bswap" | "bitreverse"
        | "uadd.sat" | "usub.sat" | "sadd.sat" | "ssub.sat" | "fma" | "sqrt" | "fabs"
        | "copysign" | "minnum" | "maxnum" | "minimum" | "maximum" | "floor" | "ceil" | "round"
        | "roundeven" => Op::from_name(name),
        _ => None,
    }
}

fn float_bits(value: Wide) -> Option<u32> {
    Some(value.ty.bits).filter(|bits| matches!(bits, 16 | 32 | 64))
}

/// Whether part of a name spells a type, as `i32`, `v4f16`, `bf16` and `p0` do.
fn is_type_suffix(part: &str) -> bool {
    let digits = ["i", "f", "v", "p", "bf"].iter().find_map(|start| part.strip_prefix(start));
    digits.is_some_and(|digits| digits.starts_with(|c: char| c.is_ascii_digit()))
}
