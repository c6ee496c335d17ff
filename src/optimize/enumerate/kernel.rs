//! A meaning compiled to run on a row of values at a time, forwards or backwards.
//!
//! Each operator is one loop over a fixed array, which the compiler vectorizes, so the cost of
//! interpreting is shared by a whole row.

use smallvec::SmallVec;

use super::kernel_op::KernelOp;
use super::row::{COLUMNS, MAX_SIZE, ValueRow, fill, ones};
use crate::ir::{Dag, Op, Type, Value, evaluate, mask};

/// A set of a kernel's inputs.
pub type Inputs = u8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kernel {
    /// The inputs come first, and each step after its operands.
    pub(super) steps: Vec<KernelOp>,
    pub(super) result: usize,
    pub stride: Stride,
    /// The inputs towards which it can be run backwards.
    pub invertible: Inputs,
}

/// How many columns of a row are run at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stride {
    Row,
    /// Some step in the middle is too large for a column.
    Column,
    /// An input or the result is, so two neighbouring columns are one value.
    Pair,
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
                let has_loop = KernelOp::has_loop(op, ty);
                steps.push(KernelOp { op, ty, source, operands, constant, reads, has_loop });
            }
        }
        let is_wide = |ty: Type| ty.size() > MAX_SIZE;
        let stride = if is_wide(dag[result].ty) || dag.input_types().iter().copied().any(is_wide) {
            Stride::Pair
        } else if steps.iter().any(|step| is_wide(step.ty)) {
            Stride::Column
        } else {
            Stride::Row
        };
        let mut kernel =
            Kernel { steps, result: numbers[result.index()].into(), stride, invertible: 0 };
        let inputs = (0..dag.input_types().len()).filter(|&input| kernel.can_invert(input));
        kernel.invertible = inputs.map(|input| 1 << input).sum();
        kernel
    }

    /// The same for a wide result whose halves are each computed from the inputs' halves alone, and
    /// in the same way. Such a kernel is that of one half, so it runs on whole rows and may be
    /// inverted. Only the `immediates` are the same in both columns of a pair.
    pub fn of_halves(dag: &Dag, result: Value, immediates: Inputs) -> Option<Kernel> {
        let is_wide = |value: Value| dag[value].ty.size() > MAX_SIZE;
        is_wide(result).then_some(())?;
        let (is_needed, mut half) = (dag.reachable([result]), Dag::default());
        let mut values = vec![Value::default(); dag.len()];
        for (value, node) in dag.iter().filter(|it| is_needed[it.0.index()] || it.1.op == Op::Input)
        {
            let is_split = node.ty.is_vector() || is_wide(value);
            let ty = if is_split { node.ty.halved()? } else { node.ty };
            let operands: Vec<Value> =
                node.operands().iter().map(|at| values[at.index()]).collect();
            let has_wide = is_wide(value) || node.operands().iter().copied().any(is_wide);
            values[value.index()] = match node.op {
                Op::Input if is_wide(value) || !is_split && immediates >> node.payload & 1 != 0 => {
                    half.input(ty)
                }
                Op::Const
                    if !is_split || node.payload >> ty.size() == node.payload & mask(ty.size()) =>
                {
                    half.constant(ty, node.payload)
                }
                Op::Bitcast if has_wide => half.bitcast(operands[0], ty),
                Op::Splat if !ty.is_vector() => operands[0],
                Op::Splat => half.typed(Op::Splat, ty, &operands),
                op if op.is_lanewise() && (node.ty.is_vector() || !has_wide) => {
                    half.typed(op, ty, &operands)
                }
                _ => return None,
            };
        }
        Some(Kernel::of(&half, values[result.index()]))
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
        let work = |step: &KernelOp| match self.stride {
            _ if step.op.arity() == 0 => 0,
            Stride::Row => step.work(),
            Stride::Column => step.slow_work(),
            Stride::Pair => step.slow_work() / 2,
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
        if kernel.stride == Stride::Row {
            self.run_steps(kernel, |step| step.reads & open == 0);
        }
    }

    /// Runs the steps that [`Frame::run_without`] left, and gives the low bits of the result.
    pub fn run_rest(&mut self, kernel: &Kernel, open: Inputs) -> &ValueRow {
        match kernel.stride {
            Stride::Row => self.run_steps(kernel, |step| step.reads & open != 0),
            Stride::Column => self.run_columns::<1>(kernel),
            Stride::Pair => self.run_columns::<2>(kernel),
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

    /// Runs the kernel on one value of `N` columns at a time.
    fn run_columns<const N: usize>(&mut self, kernel: &Kernel) {
        let mut values = SmallVec::<[u128; 32]>::new();
        for first in (0..COLUMNS).step_by(N) {
            values.clear();
            for (index, step) in kernel.steps.iter().enumerate() {
                values.push(match step.op {
                    Op::Const => step.constant,
                    Op::Input => {
                        let parts = self.rows[index][first..first + N].iter().rev();
                        parts.fold(0, |all, &part| all << MAX_SIZE | u128::from(part))
                            & mask(step.ty.size())
                    }
                    op => {
                        let operands = step.operands.map(|at| values[usize::from(at)]);
                        evaluate(op, step.ty, step.source, operands)
                    }
                });
            }
            for (part, slot) in (0..).zip(&mut self.rows[kernel.result][first..first + N]) {
                *slot = (values[kernel.result] >> (part * MAX_SIZE)) as u64;
            }
        }
    }
}

/// Whether a cut or a candidate may have this operator. A NaN made by arithmetic has no certain
/// bits, and only a rule may look through a written `xor x, x`.
pub fn is_searched(op: Op) -> bool {
    !op.makes_float() && !op.is_marker()
}
