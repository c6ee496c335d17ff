//! GlobalISel's generic opcodes, said with the operators.

use smallvec::{SmallVec, smallvec};

use super::syntax::{MirInstruction, MirOperand};
use super::translator::Translator;
use crate::ir::{ElementKind, Flags, Op, Type, mask};
use crate::read::build::{Builder, Call, Members, Wide, WideType};
use crate::read::literal;

/// Generic types do not tell bfloat from half, and GlobalISel takes them for half.
const KIND: ElementKind = ElementKind::Float;

impl<'a> Translator<'a> {
    /// The results of an opcode, which is given without its `G_`.
    pub(super) fn generic(
        &mut self,
        opcode: &str,
        instruction: &MirInstruction<'a>,
    ) -> Option<Members> {
        let types = instruction.defs.iter().map(|def| self.type_of(def));
        let types: SmallVec<[WideType; 2]> = types.collect::<Option<_>>()?;
        let flags = instruction.flags.iter().filter_map(|flag| literal::flag(flag)).collect();
        let (mut operands, mut detail) = (Members::new(), &MirOperand::Other);
        for operand in &instruction.operands {
            match operand {
                MirOperand::Register(register) if register.is_implicit() => return None,
                MirOperand::Register(register) => operands.push(self.read(register)?),
                MirOperand::Immediate(immediate) => {
                    operands.push(self.builder.repeat(Type::int(32).into(), *immediate as u128)?);
                }
                MirOperand::Other | MirOperand::Block(_) => return None,
                other => detail = other,
            }
        }
        let call = Call { flags, operands: &operands, kind: KIND, result: *types.first()? };
        let builder = &mut self.builder;
        let results = match (opcode, detail) {
            ("INTRINSIC", MirOperand::Intrinsic(name)) => builder.intrinsic(name, call)?,
            ("UNMERGE_VALUES", _) => unmerge(builder, *operands.first()?, &types)?,
            _ if types.len() == 2 => with_carry(builder, opcode, &operands, types[1])?,
            (_, MirOperand::Other) => smallvec![operation(builder, opcode, call)?],
            _ => smallvec![detailed(builder, opcode, detail, call)?],
        };
        results.iter().map(|result| result.ty).eq(types).then_some(results)
    }
}

/// The range of what `G_ZEXTLOAD` or `G_SEXTLOAD` gives.
pub fn loaded_range(instruction: &MirInstruction, ty: WideType) -> Option<(u128, u128)> {
    let is_signed = match instruction.opcode {
        "G_ZEXTLOAD" => false,
        "G_SEXTLOAD" => true,
        _ => return None,
    };
    // The size is `(s8)` in bits, or in older dumps a number of bytes.
    let (_, after) = instruction.memory_operands.first()?.split_once("load ")?;
    let bits = after.split([' ', ',', ')']).find_map(|word| match word.strip_prefix("(s") {
        Some(bits) => Some(bits.parse::<u32>().ok()),
        None if word == "from" || word == "align" || word == "unknown-size" => Some(None),
        None => word.parse::<u32>().ok().map(|bytes| bytes.checked_mul(8)),
    })??;
    // A field narrower than a byte is loaded with the rest of its byte.
    let bits = bits.checked_next_multiple_of(8).filter(|&bits| 0 < bits && bits < ty.bits)?;
    let signed = (!mask(bits - 1) & mask(ty.bits), mask(bits - 1));
    (ty.lanes == 1).then_some(if is_signed { signed } else { (0, mask(bits)) })
}

/// An opcode with an operand that is neither a register nor an immediate.
fn detailed(builder: &mut Builder, opcode: &str, detail: &MirOperand, call: Call) -> Option<Wide> {
    let Call { flags, operands, result, .. } = call;
    let condition = match (opcode, detail, operands) {
        ("CONSTANT" | "FCONSTANT", &MirOperand::Constant(bits), []) => {
            return builder.repeat(result, bits);
        }
        ("SHUFFLE_VECTOR", MirOperand::ShuffleMask(indexes), _) => {
            return builder.shuffle(operands, indexes);
        }
        ("ICMP", MirOperand::Predicate(test), &[a, b]) => builder.compare(test, flags, a, b)?,
        ("FCMP", MirOperand::Predicate(test), &[a, b]) => {
            builder.compare_floats(test, flags, [a, b], KIND)?
        }
        _ => return None,
    };
    widen_boolean(builder, condition, result)
}

/// After legalization, true is 1 in a scalar and all ones in a lane of a vector.
fn widen_boolean(builder: &mut Builder, condition: Wide, ty: WideType) -> Option<Wide> {
    builder.resize(condition, ty.bits, if ty.lanes == 1 { Op::ZExt } else { Op::SExt })
}

fn operation(builder: &mut Builder, opcode: &str, call: Call) -> Option<Wide> {
    let Call { flags, operands, result, .. } = call;
    let lowercase = opcode.to_ascii_lowercase();
    let named = Op::from_name(&lowercase);
    match (opcode, operands) {
        (
            "ADD" | "SUB" | "MUL" | "UMULH" | "SMULH" | "UDIV" | "SDIV" | "UREM" | "SREM" | "AND",
            _,
        )
        | ("OR" | "XOR" | "FADD" | "FSUB" | "FMUL" | "FDIV" | "FNEG" | "ABS" | "FREEZE", _) => {
            builder.arithmetic(named?, flags, operands, KIND)
        }
        ("PTR_ADD", _) => builder.flagged(Op::Add, flags & Flags::NUW, operands),
        ("IMPLICIT_DEF", []) => builder.undef(result),
        ("SHL" | "LSHR" | "ASHR", &[a, by]) => {
            let by = builder.resize(by, result.bits, Op::ZExt)?;
            builder.arithmetic(named?, flags, &[a, by], KIND)
        }
        ("FSHL" | "FSHR", &[a, b, by]) => funnel_shift(builder, named?, a, b, by),
        ("ROTL", &[a, by]) => funnel_shift(builder, Op::Fshl, a, a, by),
        ("ROTR", &[a, by]) => funnel_shift(builder, Op::Fshr, a, a, by),
        ("CTPOP" | "CTLZ" | "CTTZ" | "CTLZ_ZERO_UNDEF" | "CTTZ_ZERO_UNDEF", _) => {
            let flags = if named.is_some() { Flags::empty() } else { Flags::PARTIAL };
            let op = Op::from_name(lowercase.trim_end_matches("_zero_undef"))?;
            let count = builder.flagged(op, flags, operands)?;
            builder.resize(count, result.bits, Op::ZExt)
        }
        ("TRUNC" | "ZEXT" | "SEXT" | "FPEXT" | "FPTRUNC" | "SITOFP" | "UITOFP", _) => {
            builder.lanewise(named?, flags, operands, result.bits)
        }
        ("FPTOSI" | "FPTOUI", _) => builder.lanewise(named?, Flags::PARTIAL, operands, result.bits),
        ("ANYEXT" | "PTRTOINT" | "INTTOPTR", &[a]) => builder.resize(a, result.bits, Op::ZExt),
        ("BITCAST", &[a]) => builder.bitcast(a, result),
        ("SELECT", &[condition, a, b]) => {
            let condition = builder.resize(condition, 1, Op::ZExt)?;
            builder.select(flags, [condition, a, b], KIND)
        }
        ("SEXT_INREG" | "ASSERT_ZEXT" | "ASSERT_SEXT", &[a, bits]) => {
            let bits = builder.as_constant(bits).filter(|&n| 0 < n && n < result.bits.into())?;
            match opcode {
                "ASSERT_ZEXT" => builder.restrict(a, &[(0, 1 << bits)]),
                "ASSERT_SEXT" => builder.restrict(a, &[(u128::MAX << (bits - 1), 1 << (bits - 1))]),
                _ => {
                    let low = builder.resize(a, bits as u32, Op::SExt)?;
                    builder.resize(low, result.bits, Op::SExt)
                }
            }
        }
        ("ASSERT_ALIGN", &[a, _]) => Some(a),
        ("UBFX" | "SBFX", &[a, offset, width]) => {
            let offset = builder.resize(offset, result.bits, Op::ZExt)?;
            let width = builder.resize(width, result.bits, Op::ZExt)?;
            extract_field(builder, opcode == "SBFX", a, offset, width)
        }
        ("ABDU" | "ABDS", _) => {
            let [max, min] =
                if opcode == "ABDU" { [Op::UMax, Op::UMin] } else { [Op::SMax, Op::SMin] };
            let ends = [builder.op(max, operands)?, builder.op(min, operands)?];
            builder.op(Op::Sub, &ends)
        }
        ("FMAD", &[a, b, c]) => {
            let product = builder.flagged(Op::FMul, flags, &[a, b])?;
            builder.flagged(Op::FAdd, flags, &[product, c])
        }
        _ => match intrinsic_name(opcode, &lowercase) {
            Some(name) => builder.common_intrinsic(&name, call),
            None => rearrangement(builder, opcode, operands, result),
        },
    }
}

/// The intrinsic that means the same as an opcode.
fn intrinsic_name(opcode: &str, lowercase: &str) -> Option<String> {
    Some(match opcode {
        "UMIN" | "UMAX" | "SMIN" | "SMAX" | "BSWAP" | "BITREVERSE" | "FMA" | "FABS" | "SCMP"
        | "UCMP" | "PTRMASK" | "LROUND" | "LLROUND" => lowercase.into(),
        "FSQRT" | "FCOPYSIGN" | "FMINNUM" | "FMAXNUM" | "FMINIMUM" | "FMAXIMUM" | "FMINIMUMNUM"
        | "FMAXIMUMNUM" | "FFLOOR" | "FCEIL" | "FRINT" | "FNEARBYINT" | "FCANONICALIZE" => {
            lowercase[1..].into()
        }
        "FMINNUM_IEEE" => "minnum".into(),
        "FMAXNUM_IEEE" => "maxnum".into(),
        "IS_FPCLASS" | "FPTOSI_SAT" | "FPTOUI_SAT" => lowercase.replace('_', "."),
        "UADDSAT" | "USUBSAT" | "SADDSAT" | "SSUBSAT" | "USHLSAT" | "SSHLSAT" => {
            lowercase.replace("sat", ".sat")
        }
        // The order in which these two add and multiply is not defined.
        "VECREDUCE_FADD" | "VECREDUCE_FMUL" => return None,
        _ => match lowercase.split_once('_')? {
            ("intrinsic", rounding) => rounding.into(),
            ("vecreduce", step) => format!("vector.reduce.{}", step.trim_start_matches("seq_")),
            _ => return None,
        },
    })
}

/// The opcodes that put vectors and wide scalars together and take them apart.
fn rearrangement(
    builder: &mut Builder,
    opcode: &str,
    parts: &[Wide],
    ty: WideType,
) -> Option<Wide> {
    let small = |builder: &Builder, value| u32::try_from(builder.as_constant(value)?).ok();
    match (opcode, parts) {
        ("BUILD_VECTOR" | "BUILD_VECTOR_TRUNC", _) => {
            let lanes = parts.iter().map(|&part| builder.resize(part, ty.bits, Op::ZExt));
            let lanes: Members = lanes.collect::<Option<_>>()?;
            builder.vector(&lanes)
        }
        ("CONCAT_VECTORS", _) => builder.subvector(parts, 0, ty.lanes),
        ("EXTRACT_SUBVECTOR", &[a, start]) => {
            builder.subvector(&[a], small(builder, start)?, ty.lanes)
        }
        ("EXTRACT_VECTOR_ELT", &[vector, index]) => builder.extract(vector, index),
        ("INSERT_VECTOR_ELT", &[vector, element, index]) => builder.insert(vector, element, index),
        ("MERGE_VALUES", _) => builder.merge(parts),
        ("EXTRACT", &[a, offset]) if a.ty.lanes == 1 => {
            builder.bit_field(a, small(builder, offset)?, ty.bits)
        }
        ("INSERT", &[a, field, offset]) if a.ty.lanes == 1 => {
            builder.with_bit_field(a, small(builder, offset)?, field)
        }
        _ => None,
    }
}

fn unmerge(builder: &mut Builder, whole: Wide, types: &[WideType]) -> Option<Members> {
    let part = |(index, &ty): (u32, &WideType)| {
        let part = if whole.ty.lanes > 1 && ty.size().is_multiple_of(whole.ty.bits) {
            let lanes = ty.size() / whole.ty.bits;
            builder.subvector(&[whole], index.checked_mul(lanes)?, lanes)?
        } else {
            builder.bit_field(whole, index.checked_mul(ty.size())?, ty.size())?
        };
        builder.bitcast(part, ty)
    };
    (0..).zip(types).map(part).collect()
}

/// Arithmetic that gives a carry or an overflow, of type `ty`, and may take a carry.
fn with_carry(
    builder: &mut Builder,
    opcode: &str,
    operands: &[Wide],
    ty: WideType,
) -> Option<Members> {
    let lowercase = opcode.to_ascii_lowercase();
    let (operation, suffix) = lowercase.split_at_checked(4)?;
    let mut results = builder.with_overflow(operation, operands.get(..2)?)?;
    match (suffix, operands) {
        ("o", [_, _]) => {}
        ("e", &[_, _, carry]) => {
            let carry = builder.resize(carry, 1, Op::ZExt)?;
            let carry = builder.resize(carry, results[0].ty.bits, Op::ZExt)?;
            // If both steps overflow, the second has undone the first.
            let second = builder.with_overflow(operation, &[results[0], carry])?;
            results = smallvec![second[0], builder.op(Op::Xor, &[results[1], second[1]])?];
        }
        _ => return None,
    }
    results[1] = widen_boolean(builder, results[1], ty)?;
    Some(results)
}

fn funnel_shift(builder: &mut Builder, op: Op, a: Wide, b: Wide, mut by: Wide) -> Option<Wide> {
    // Truncating the amount keeps its remainder only if the width is a power of two.
    if by.ty.bits > a.ty.bits && !a.ty.bits.is_power_of_two() {
        by = builder.with_constant(Op::URem, by, a.ty.bits.into())?;
    }
    let by = builder.resize(by, a.ty.bits, Op::ZExt)?;
    builder.op(op, &[a, b, by])
}

fn extract_field(
    builder: &mut Builder,
    is_signed: bool,
    value: Wide,
    offset: Wide,
    width: Wide,
) -> Option<Wide> {
    if !is_signed {
        let ones = builder.repeat(value.ty, u128::MAX)?;
        let above = builder.op(Op::Shl, &[ones, width])?;
        let field = builder.op(Op::Xor, &[above, ones])?;
        let shifted = builder.flagged(Op::LShr, Flags::PARTIAL, &[value, offset])?;
        return builder.op(Op::And, &[shifted, field]);
    }
    let bits = builder.repeat(value.ty, value.ty.bits.into())?;
    let down = builder.op(Op::Sub, &[bits, width])?;
    let up = builder.op(Op::Sub, &[down, offset])?;
    let top = builder.flagged(Op::Shl, Flags::PARTIAL, &[value, up])?;
    builder.flagged(Op::AShr, Flags::PARTIAL, &[top, down])
}
