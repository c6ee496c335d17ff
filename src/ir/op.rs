//! The operators and how they are typed. `eval` says what they compute.

use serde::{Deserialize, Serialize};

use super::Type;

/// How the types of an operator's result and operands relate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// No operands.
    Leaf,
    /// Lane by lane, all of one type.
    Same,
    /// Lane by lane, from operands of one type to one bit.
    Compare,
    /// Lane by lane, with a one-bit first operand.
    Select,
    /// Lane by lane, to another width.
    Convert,
    /// Moves bits between lanes; see [`Op::accepts`].
    Structure,
}

macro_rules! operators {
    ($($(#[$doc:meta])* $variant:ident $name:literal $arity:literal $shape:ident;)*) => {
        /// An operator. Each is defined on all inputs.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Op {
            $($(#[$doc])* $variant,)*
        }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$variant),*];

            /// The name in rule files.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }

            pub fn from_name(name: &str) -> Option<Op> {
                match name {
                    $($name => Some(Op::$variant),)*
                    _ => None,
                }
            }

            pub fn arity(self) -> usize {
                const ARITIES: &[u8] = &[$($arity),*];
                ARITIES[self as usize].into()
            }

            pub fn shape(self) -> Shape {
                const SHAPES: &[Shape] = &[$(Shape::$shape),*];
                SHAPES[self as usize]
            }
        }
    };
}

operators! {
    /// The node's payload.
    Const "const" 0 Leaf;
    /// The free variable that the node's payload numbers.
    Input "input" 0 Leaf;
    /// LLVM's `poison`. Without its poison it is zero.
    Poison "poison" 0 Leaf;
    /// LLVM's `undef`: some value, perhaps another at each use. The payload is one that suits.
    Undef "undef" 0 Leaf;

    Add "add" 2 Same;
    Sub "sub" 2 Same;
    Mul "mul" 2 Same;
    /// The high half of the unsigned product.
    UMulH "umulh" 2 Same;
    SMulH "smulh" 2 Same;
    /// Division by zero gives zero.
    UDiv "udiv" 2 Same;
    /// Division by zero gives zero, and overflow wraps.
    SDiv "sdiv" 2 Same;
    /// `a - b * (udiv a b)`, so the remainder by zero is `a`.
    URem "urem" 2 Same;
    SRem "srem" 2 Same;
    And "and" 2 Same;
    Or "or" 2 Same;
    Xor "xor" 2 Same;
    /// A shift by the width or more gives zero.
    Shl "shl" 2 Same;
    LShr "lshr" 2 Same;
    /// A shift by the width or more gives the sign.
    AShr "ashr" 2 Same;
    /// The amount is taken modulo the width, as in LLVM.
    Fshl "fshl" 3 Same;
    Fshr "fshr" 3 Same;
    UMin "umin" 2 Same;
    UMax "umax" 2 Same;
    SMin "smin" 2 Same;
    SMax "smax" 2 Same;
    Abs "abs" 1 Same;
    UAddSat "uadd.sat" 2 Same;
    USubSat "usub.sat" 2 Same;
    SAddSat "sadd.sat" 2 Same;
    SSubSat "ssub.sat" 2 Same;
    Ctpop "ctpop" 1 Same;
    /// Zero gives the width.
    Ctlz "ctlz" 1 Same;
    Cttz "cttz" 1 Same;
    Bswap "bswap" 1 Same;
    Bitreverse "bitreverse" 1 Same;

    Eq "eq" 2 Compare;
    Ne "ne" 2 Compare;
    Ult "ult" 2 Compare;
    Ule "ule" 2 Compare;
    Slt "slt" 2 Compare;
    Sle "sle" 2 Compare;
    /// Whether the unsigned sum overflows. An unsigned difference overflows when `ult` holds.
    UAddO "uaddo" 2 Compare;
    SAddO "saddo" 2 Compare;
    SSubO "ssubo" 2 Compare;
    UMulO "umulo" 2 Compare;
    SMulO "smulo" 2 Compare;
    /// The condition has as many lanes as the choices.
    Select "select" 3 Select;
    ZExt "zext" 1 Convert;
    SExt "sext" 1 Convert;
    Trunc "trunc" 1 Convert;

    /// Float arithmetic rounds to nearest even and keeps denormals. It exists at 16, 32 and 64
    /// bits. A NaN that it makes is quiet, and evaluation gives one of the many that it may be.
    FAdd "fadd" 2 Same;
    FSub "fsub" 2 Same;
    FMul "fmul" 2 Same;
    FDiv "fdiv" 2 Same;
    Fma "fma" 3 Same;
    Sqrt "sqrt" 1 Same;
    /// Flips the top bit and nothing else.
    FNeg "fneg" 1 Same;
    /// Clears the top bit and nothing else.
    FAbs "fabs" 1 Same;
    /// The top bit of the second operand and the other bits of the first.
    CopySign "copysign" 2 Same;
    /// IEEE 754-2008: ignores a quiet NaN but not a signalling one. -0 is below +0.
    MinNum "minnum" 2 Same;
    MaxNum "maxnum" 2 Same;
    /// IEEE 754-2019: any NaN gives NaN. -0 is below +0.
    Minimum "minimum" 2 Same;
    Maximum "maximum" 2 Same;
    Floor "floor" 1 Same;
    Ceil "ceil" 1 Same;
    FTrunc "ftrunc" 1 Same;
    /// Rounds ties away from zero.
    Round "round" 1 Same;
    RoundEven "roundeven" 1 Same;
    /// The ordered comparisons. The unordered ones are their negations.
    FOeq "foeq" 2 Compare;
    FOne "fone" 2 Compare;
    FOlt "folt" 2 Compare;
    FOle "fole" 2 Compare;
    FOrd "ford" 2 Compare;
    FpExt "fpext" 1 Convert;
    FpTrunc "fptrunc" 1 Convert;
    /// Rounds a float or a double to bfloat. The way back is a shift.
    ToBf16 "to-bf16" 1 Convert;
    SiToFp "sitofp" 1 Convert;
    UiToFp "uitofp" 1 Convert;
    /// Saturates, and takes NaN to zero.
    FpToSi "fptosi" 1 Convert;
    FpToUi "fptoui" 1 Convert;

    /// The same bits as another type of the same size.
    Bitcast "bitcast" 1 Structure;
    /// Low half, then high half, of the [doubled](Type::doubled) type.
    Concat "concat" 2 Structure;
    /// The low half of a vector's lanes. The low half of a scalar is a `trunc`.
    Lo "lo" 1 Structure;
    /// The high half, of the [halved](Type::halved) type.
    Hi "hi" 1 Structure;
    /// A scalar in every lane.
    Splat "splat" 1 Structure;
    /// `(extract vector index)`. The index is an `i8`, and one past the end gives zero.
    Extract "extract" 2 Structure;
    /// `(insert vector element index)`. An index past the end changes nothing.
    Insert "insert" 3 Structure;
    /// `(shuffle a b indexes)`. Each `i8` index picks a lane of `a` then `b`, or past them zero.
    Shuffle "shuffle" 3 Structure;
    ReduceAdd "reduce.add" 1 Structure;
    ReduceUMin "reduce.umin" 1 Structure;
    ReduceUMax "reduce.umax" 1 Structure;
    ReduceSMin "reduce.smin" 1 Structure;
    ReduceSMax "reduce.smax" 1 Structure;

    /// Its operand, without the poison.
    Freeze "freeze" 1 Same;
    /// `(poison-unless condition x)` is `x`, and poison in the lanes where the condition fails.
    PoisonUnless "poison-unless" 2 Select;
    /// A written `xor x, x`. It is zero, but only the rule `xor-self` may say so.
    SelfXor "self-xor" 1 Same;

    /// `(bitset x n)` is `(or x (shl 1 n))`.
    BitSet "bitset" 2 Same;
    /// `(bitclear x n)` is `(and x (not (shl 1 n)))`.
    BitClear "bitclear" 2 Same;
    /// Any bitwise function of three values. Its e-node holds the [`TruthTable`](super::TruthTable).
    Bitop3 "bitop3" 3 Same;
}

/// A set of operators, with one bit for each.
pub type OpSet = u128;

const _: () = assert!(Op::ALL.len() <= OpSet::BITS as usize, "an `OpSet` needs a bit for each");

impl Op {
    /// The set that has only this operator.
    pub const fn bit(self) -> OpSet {
        1 << self as u32
    }

    pub const fn is_in(self, set: OpSet) -> bool {
        set & self.bit() != 0
    }

    /// Whether it is a multiplication, a division or a remainder of integers.
    pub fn is_multiplicative(self) -> bool {
        use Op::*;
        matches!(self, Mul | UMulH | SMulH | UDiv | SDiv | URem | SRem)
    }

    /// Whether it only records something that the source wrote, and is no instruction's meaning.
    pub fn is_marker(self) -> bool {
        matches!(self, Op::Freeze | Op::PoisonUnless | Op::SelfXor)
    }

    /// Whether it stands for several plain operators. A rewrite adds it to an e-class beside them,
    /// for an instruction to match. No DAG has one, so readers and provers need not know it.
    pub fn is_fused(self) -> bool {
        matches!(self, Op::BitSet | Op::BitClear | Op::Bitop3)
    }

    /// The operators that a DAG may have.
    #[cfg(test)]
    pub fn plain() -> &'static [Op] {
        &Op::ALL[..Op::BitSet as usize]
    }

    /// Whether the first two operands may change places.
    pub fn is_commutative(self) -> bool {
        use Op::*;
        matches!(self, Add | Mul | UMulH | SMulH | And | Or | Xor | UMin | UMax | SMin | SMax)
            || matches!(self, UAddSat | SAddSat | Eq | Ne | UAddO | SAddO | UMulO | SMulO)
            || matches!(self, FAdd | FMul | Fma | MinNum | MaxNum | Minimum | Maximum)
            || matches!(self, FOeq | FOne | FOrd)
    }

    pub fn is_lanewise(self) -> bool {
        !matches!(self.shape(), Shape::Leaf | Shape::Structure)
    }

    /// Whether the operator reads or makes floats, other than by moving their bits.
    pub fn is_float(self) -> bool {
        use Op::*;
        matches!(self, FAdd | FSub | FMul | FDiv | Fma | Sqrt)
            || matches!(self, MinNum | MaxNum | Minimum | Maximum)
            || matches!(self, Floor | Ceil | FTrunc | Round | RoundEven)
            || matches!(self, FOeq | FOne | FOlt | FOle | FOrd)
            || matches!(self, FpExt | FpTrunc | ToBf16 | SiToFp | UiToFp | FpToSi | FpToUi)
    }

    /// Whether it reads its operands as numbers, so that all quiet NaNs are alike to it.
    pub fn reads_float(self) -> bool {
        self.is_float() && !matches!(self, Op::SiToFp | Op::UiToFp)
    }

    /// Whether its result is a float made by arithmetic.
    pub fn makes_float(self) -> bool {
        self.is_float()
            && self.shape() != Shape::Compare
            && !matches!(self, Op::FpToSi | Op::FpToUi)
    }

    /// The operator that a reduction folds its lanes with.
    pub fn reduces_with(self) -> Option<Op> {
        Some(match self {
            Op::ReduceAdd => Op::Add,
            Op::ReduceUMin => Op::UMin,
            Op::ReduceUMax => Op::UMax,
            Op::ReduceSMin => Op::SMin,
            Op::ReduceSMax => Op::SMax,
            _ => return None,
        })
    }

    /// The type of the result, where the operands settle it.
    pub fn result_type(self, operands: &[Type]) -> Option<Type> {
        let first = *operands.first()?;
        match (self.shape(), self) {
            (Shape::Same, _) | (_, Op::Insert) => Some(first),
            (Shape::Compare, _) => Some(first.condition()),
            (Shape::Select, _) => operands.get(1).copied(),
            (_, Op::Concat) => first.doubled(),
            (_, Op::Lo | Op::Hi) => first.halved(),
            (_, Op::Shuffle) => Type::new(first.bits(), operands.get(2)?.lanes()),
            (Shape::Convert | Shape::Leaf, _) | (_, Op::Bitcast | Op::Splat) => None,
            (Shape::Structure, _) => Some(first.element()),
        }
    }

    /// Whether a node with these types is well formed.
    pub fn accepts(self, result: Type, operands: &[Type]) -> bool {
        if operands.len() != self.arity() {
            return false;
        }
        let Some(&first) = operands.first() else { return true };
        let is_float = |ty: Type| matches!(ty.bits(), 16 | 32 | 64);
        let all = |types: &[Type], ty| types.iter().all(|&each| each == ty);
        let settled = self.result_type(operands) == Some(result);
        let index = Type::int(8);
        match (self.shape(), self) {
            (Shape::Convert, _) if first.lanes() != result.lanes() => false,
            (_, Op::ZExt | Op::SExt) => first.bits() < result.bits(),
            (_, Op::Trunc) => first.bits() > result.bits(),
            (_, Op::FpExt) => is_float(first) && is_float(result) && first < result,
            (_, Op::FpTrunc) => is_float(first) && is_float(result) && first > result,
            (_, Op::ToBf16) => matches!(first.bits(), 32 | 64) && result.bits() == 16,
            (_, Op::SiToFp | Op::UiToFp) => is_float(result),
            (_, Op::FpToSi | Op::FpToUi) => is_float(first),
            (_, Op::Bswap) => settled && first.bits().is_multiple_of(8),
            (Shape::Same | Shape::Compare, _) => {
                settled && all(operands, first) && (!self.is_float() || is_float(first))
            }
            (Shape::Select, _) => first == result.condition() && all(&operands[1..], result),
            (_, Op::Bitcast) => first.size() == result.size(),
            (_, Op::Concat) => settled && all(operands, first),
            (_, Op::Lo) => settled && first.is_vector(),
            (_, Op::Splat) => result.is_vector() && first == result.element(),
            (_, Op::Extract) => settled && operands[1] == index,
            (_, Op::Insert) => settled && operands[1..] == [first.element(), index],
            (_, Op::Shuffle) => settled && operands[1] == first && operands[2].bits() == 8,
            _ => settled,
        }
    }
}
