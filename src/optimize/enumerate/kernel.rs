//! A meaning compiled to run on a row of values at a time, forwards or backwards.
//!
//! Each operator is one loop over a fixed array, which the compiler vectorizes, so the cost of
//! interpreting is shared by a whole row. A row is one candidate on every test vector, or one test
//! vector on as many candidates.

use smallvec::SmallVec;

use crate::ir::{Dag, Op, Type, Value, evaluate, mask};

/// How many values a row has. Sets of its columns are `u32`.
pub const COLUMNS: usize = 32;
/// The most bits that a column holds.
pub const MAX_SIZE: u32 = 64;
/// The work of an operator that has no loop of its own, for each lane of its type. One that has a
/// loop is the unit of work.
const SLOW_STEP: u32 = 16;

pub type ValueRow = [u64; COLUMNS];

/// A set of a kernel's inputs.
pub type Inputs = u8;

/// What is asked of a row: in each column, the bits under `care`. The other bits of `bits` are
/// zero.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct WantedBits {
    pub bits: ValueRow,
    pub care: ValueRow,
}

impl WantedBits {
    pub fn is_met_by(&self, row: &ValueRow) -> bool {
        (0..COLUMNS).all(|column| row[column] & self.care[column] == self.bits[column])
    }

    /// The bits that some column wants set, and those that some column wants clear.
    pub fn ones_and_zeros(&self) -> (u64, u64) {
        let columns = self.bits.iter().zip(&self.care);
        columns.fold((0, 0), |(ones, zeros), (bits, care)| (ones | bits, zeros | care & !bits))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The inputs come first, and each step after its operands.
    pub(super) steps: Vec<KernelOp>,
    pub(super) result: usize,
    /// Whether a step is too large for a column, so that columns are run one at a time.
    pub(super) is_wide: bool,
    /// The inputs towards which it can be run backwards.
    pub invertible: Inputs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct KernelOp {
    pub op: Op,
    pub ty: Type,
    /// The type of the first operand.
    pub source: Type,
    pub operands: [u16; 3],
    pub constant: u128,
    /// The inputs on which it depends.
    pub reads: Inputs,
    /// Whether [`KernelOp::run`] has a loop of its own for it.
    pub has_loop: bool,
}

impl Kernel {
    /// The kernel that computes `result`. The inputs of `dag` must be its first nodes.
    pub fn of(dag: &Dag, result: Value) -> Kernel {
        let (is_needed, mut numbers) = (dag.reachable([result]), vec![0; dag.len()]);
        let mut steps: Vec<KernelOp> = Vec::new();
        for (value, node) in dag.iter() {
            if is_needed[value.index()] || node.op == Op::Input {
                let number = |at| node.operands().get(at).map_or(0, |v: &Value| numbers[v.index()]);
                let operands: [u16; 3] = std::array::from_fn(number);
                let used = operands[..node.op.arity()].iter().map(|&at| steps[usize::from(at)]);
                let own = if node.op == Op::Input { 1 << node.payload } else { 0 };
                let reads = used.clone().fold(own, |all, each| all | each.reads);
                let source = used.map(|each| each.ty).next().unwrap_or(node.ty);
                numbers[value.index()] = steps.len() as u16;
                let (op, ty, constant) = (node.op, node.ty, node.payload);
                let has_loop = has_loop(op, ty, source);
                steps.push(KernelOp { op, ty, source, operands, constant, reads, has_loop });
            }
        }
        let is_wide = steps.iter().any(|step| step.ty.size() > MAX_SIZE);
        let mut kernel =
            Kernel { steps, result: numbers[result.index()].into(), is_wide, invertible: 0 };
        let inputs = (0..dag.input_types().len()).filter(|&input| kernel.can_invert(input));
        kernel.invertible = inputs.map(|input| 1 << input).sum();
        kernel
    }

    /// The inputs on which the result depends.
    pub fn reads(&self) -> Inputs {
        self.steps[self.result].reads
    }

    /// Whether the result is an input as it is.
    pub fn is_identity(&self) -> bool {
        self.steps[self.result].op == Op::Input
    }

    /// The operators in it that depend on some of `inputs`.
    pub fn ops(&self, inputs: Inputs) -> impl Iterator<Item = Op> {
        let steps = self.steps.iter().filter(move |step| step.reads & inputs != 0);
        steps.map(|step| step.op).filter(|op| op.arity() > 0)
    }

    /// The work of one run.
    pub fn work(&self) -> u32 {
        let work = |step: &KernelOp| match step.op {
            Op::Const | Op::Input => 0,
            _ if !self.is_wide && step.has_loop => 1,
            _ => SLOW_STEP * step.ty.lanes().max(step.source.lanes()),
        };
        self.steps.iter().map(work).sum::<u32>() + 1
    }
}

/// A kernel's rows, one for each step.
#[derive(Default)]
pub struct Frame {
    pub(super) rows: Vec<ValueRow>,
}

impl Frame {
    /// Readies the frame for a kernel, whose inputs must then be set.
    #[inline]
    pub fn start(&mut self, kernel: &Kernel) {
        if self.rows.len() < kernel.steps.len() {
            self.rows.resize(kernel.steps.len(), [0; COLUMNS]);
        }
    }

    /// Gives an input the low bits of `row`.
    #[inline]
    pub fn set(&mut self, kernel: &Kernel, input: usize, row: &ValueRow) {
        let ones = ones(kernel.steps[input].ty.size());
        fill(&mut self.rows[input], |column| row[column] & ones);
    }

    /// Gives an input the low bits of one value in every column.
    #[inline]
    pub fn broadcast(&mut self, kernel: &Kernel, input: usize, bits: u64) {
        self.rows[input] = [bits & ones(kernel.steps[input].ty.size()); COLUMNS];
    }

    /// Runs the steps that depend on none of the `open` inputs.
    pub fn run_without(&mut self, kernel: &Kernel, open: Inputs) {
        if !kernel.is_wide {
            self.run_steps(kernel, |step| step.reads & open == 0);
        }
    }

    /// Runs the steps that [`Frame::run_without`] left, and gives the low bits of the result.
    pub fn run_rest(&mut self, kernel: &Kernel, open: Inputs) -> &ValueRow {
        match kernel.is_wide {
            true => self.run_columns(kernel),
            false => self.run_steps(kernel, |step| step.reads & open != 0),
        }
        &self.rows[kernel.result]
    }

    /// Runs every step.
    pub fn run(&mut self, kernel: &Kernel) -> &ValueRow {
        self.run_without(kernel, 0);
        self.run_rest(kernel, 0)
    }

    /// Runs every step on a row for each input.
    pub fn run_on(&mut self, kernel: &Kernel, rows: &[ValueRow]) -> ValueRow {
        self.start(kernel);
        rows.iter().enumerate().for_each(|(input, row)| self.set(kernel, input, row));
        *self.run(kernel)
    }

    fn run_steps(&mut self, kernel: &Kernel, is_due: impl Fn(&KernelOp) -> bool) {
        for (index, step) in kernel.steps.iter().enumerate() {
            if step.op != Op::Input && is_due(step) {
                let (earlier, later) = self.rows.split_at_mut(index);
                match step.op {
                    Op::Const => later[0] = [step.constant as u64; COLUMNS],
                    _ => step.run(&mut later[0], step.rows(earlier)),
                }
            }
        }
    }

    fn run_columns(&mut self, kernel: &Kernel) {
        let mut values = SmallVec::<[u128; 32]>::new();
        for column in 0..COLUMNS {
            values.clear();
            for (index, step) in kernel.steps.iter().enumerate() {
                values.push(match step.op {
                    Op::Const => step.constant,
                    Op::Input => self.rows[index][column].into(),
                    op => {
                        let operands = step.operands.map(|at| values[usize::from(at)]);
                        evaluate(op, step.ty, step.source, operands)
                    }
                });
            }
            self.rows[kernel.result][column] = values[kernel.result] as u64;
        }
    }
}

fn has_loop(op: Op, ty: Type, source: Type) -> bool {
    use Op::*;
    let is_scalar = !ty.is_vector() && !source.is_vector();
    match op {
        And | Or | Xor | Bitcast | Lo | Hi | Concat => true,
        UDiv | SDiv | URem | SRem | UMulO | SMulO | SAddSat | SSubSat => false,
        Fshl | Fshr => is_scalar && ty.bits().is_power_of_two(),
        FOeq | FOne | FOlt | FOle | FOrd => is_scalar,
        op => is_scalar && op.is_lanewise() && !op.is_float() && !op.is_marker(),
    }
}

impl KernelOp {
    #[inline]
    pub fn rows<'a>(&self, rows: &'a [ValueRow]) -> [&'a ValueRow; 3] {
        let [a, b, c] = self.operands;
        [&rows[usize::from(a)], &rows[usize::from(b)], &rows[usize::from(c)]]
    }

    /// Operands have no bits above their size, and neither has the result.
    fn run(&self, out: &mut ValueRow, [a, b, c]: [&ValueRow; 3]) {
        let (bits, all) = (self.source.size(), ones(self.ty.size()));
        let (width, unused, sign) = (u64::from(bits), 64 - bits, 1 << (bits - 1));
        let signed = |x: u64| (x << unused) as i64 >> unused;
        // Floats other than NaN are ordered as these integers are.
        let number = |x: u64| if x & sign == 0 { x as i64 } else { -((x ^ sign) as i64) };
        let infinity = match bits {
            16 => 0x7c00,
            32 => 0x7f80_0000,
            _ => 0x7ff << 52,
        };
        let is_ordered = |i: usize| a[i] & !sign <= infinity && b[i] & !sign <= infinity;
        let is_one_amount =
            |row: &ValueRow| row.iter().fold(row[0] >> 6, |odd, each| odd | each ^ row[0]) == 0;
        macro_rules! each {
            (|$i:ident| $value:expr) => {
                fill(out, |$i| $value as u64 & all)
            };
        }
        match self.op {
            _ if !self.has_loop => {
                let operands = |i: usize| [a[i].into(), b[i].into(), c[i].into()];
                each!(|i| evaluate(self.op, self.ty, self.source, operands(i)));
            }
            Op::Add => each!(|i| a[i].wrapping_add(b[i])),
            Op::Sub => each!(|i| a[i].wrapping_sub(b[i])),
            Op::Mul => each!(|i| a[i].wrapping_mul(b[i])),
            Op::UMulH => each!(|i| ((u128::from(a[i]) * u128::from(b[i])) >> bits)),
            Op::SMulH => each!(|i| ((i128::from(signed(a[i])) * i128::from(signed(b[i]))) >> bits)),
            Op::And => each!(|i| (a[i] & b[i])),
            Op::Or => each!(|i| (a[i] | b[i])),
            Op::Xor => each!(|i| (a[i] ^ b[i])),
            // An amount is mostly the same in every column, and only then can a shift be
            // vectorized.
            Op::Shl if is_one_amount(b) => each!(|i| (a[i] << b[0])),
            Op::LShr if is_one_amount(b) => each!(|i| (a[i] >> b[0])),
            Op::Shl => each!(|i| (if b[i] < 64 { a[i] << b[i] } else { 0 })),
            Op::LShr => each!(|i| (if b[i] < 64 { a[i] >> b[i] } else { 0 })),
            Op::AShr => each!(|i| (signed(a[i]) >> b[i].min(63))),
            Op::Fshl => each!(|i| {
                let by = c[i] & (width - 1);
                a[i] << by | b[i] >> 1 >> (width - 1 - by)
            }),
            Op::Fshr => each!(|i| {
                let by = c[i] & (width - 1);
                a[i] << 1 << (width - 1 - by) | b[i] >> by
            }),
            Op::UMin => each!(|i| a[i].min(b[i])),
            Op::UMax => each!(|i| a[i].max(b[i])),
            Op::SMin => each!(|i| signed(a[i]).min(signed(b[i]))),
            Op::SMax => each!(|i| signed(a[i]).max(signed(b[i]))),
            Op::Abs => each!(|i| signed(a[i]).unsigned_abs()),
            Op::UAddSat => each!(|i| a[i].saturating_add(b[i]).min(all)),
            Op::USubSat => each!(|i| a[i].saturating_sub(b[i])),
            Op::Ctpop => each!(|i| a[i].count_ones()),
            Op::Ctlz => each!(|i| (a[i].leading_zeros() - unused)),
            Op::Cttz => each!(|i| a[i].trailing_zeros().min(bits)),
            Op::Bswap => each!(|i| (a[i].swap_bytes() >> unused)),
            Op::Bitreverse => each!(|i| (a[i].reverse_bits() >> unused)),
            Op::Eq => each!(|i| (a[i] == b[i])),
            Op::Ne => each!(|i| (a[i] != b[i])),
            Op::Ult => each!(|i| (a[i] < b[i])),
            Op::Ule => each!(|i| (a[i] <= b[i])),
            Op::Slt => each!(|i| (a[i] ^ sign < b[i] ^ sign)),
            Op::Sle => each!(|i| (a[i] ^ sign <= b[i] ^ sign)),
            Op::UAddO => each!(|i| (a[i] > ones(bits) - b[i])),
            Op::SAddO => each!(|i| (!(a[i] ^ b[i]) & (a[i] ^ a[i].wrapping_add(b[i])) & sign != 0)),
            Op::SSubO => each!(|i| ((a[i] ^ b[i]) & (a[i] ^ a[i].wrapping_sub(b[i])) & sign != 0)),
            Op::Select => each!(|i| (c[i] ^ (b[i] ^ c[i]) & a[i].wrapping_neg())),
            Op::ZExt | Op::Trunc | Op::Bitcast | Op::Lo => each!(|i| a[i]),
            Op::SExt => each!(|i| (a[i] ^ sign).wrapping_sub(sign)),
            Op::Hi => each!(|i| (a[i] >> self.ty.size())),
            Op::Concat => each!(|i| (a[i] | b[i] << bits)),
            Op::FNeg => each!(|i| (a[i] ^ sign)),
            Op::FAbs => each!(|i| (a[i] & !sign)),
            Op::CopySign => each!(|i| (a[i] & !sign | b[i] & sign)),
            Op::FOeq => each!(|i| (is_ordered(i) && number(a[i]) == number(b[i]))),
            Op::FOne => each!(|i| (is_ordered(i) && number(a[i]) != number(b[i]))),
            Op::FOlt => each!(|i| (is_ordered(i) && number(a[i]) < number(b[i]))),
            Op::FOle => each!(|i| (is_ordered(i) && number(a[i]) <= number(b[i]))),
            Op::FOrd => each!(|i| is_ordered(i)),
            op => unreachable!("`{}` has no loop", op.name()),
        }
    }
}

#[inline(always)]
pub(super) fn fill(row: &mut ValueRow, value: impl Fn(usize) -> u64) {
    for (column, slot) in row.iter_mut().enumerate() {
        *slot = value(column);
    }
}

/// The lowest `size` bits set, or all that a column has.
#[inline]
pub fn ones(size: u32) -> u64 {
    mask(size) as u64
}

/// The columns of `row` that have `bits` under `care`.
pub fn matching(row: &ValueRow, bits: u64, care: u64) -> u32 {
    // Most rows have no match, and the compiler can vectorize this quick test for one.
    let is_zero = |x: u64| !x & x.wrapping_sub(1);
    if row.iter().fold(0, |any, each| any | is_zero(each & care ^ bits)) >> 63 == 0 {
        return 0;
    }
    (0..COLUMNS).fold(0, |set, column| set | u32::from(row[column] & care == bits) << column)
}

/// Whether a cut or a candidate may have this operator. A NaN made by arithmetic has no certain
/// bits, and only a rule may look through a written `xor x, x`.
pub fn is_searched(op: Op) -> bool {
    !op.makes_float() && !op.is_marker()
}
