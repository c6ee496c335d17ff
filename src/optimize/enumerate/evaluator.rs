//! Runs one context on many values, forwards or backwards. What does not depend on the hole is
//! computed once.

use super::compiled::{CompiledTable, IMMEDIATE, MAX_OPERANDS, REGISTER, Spelling};
use super::inverse::Blocked;
use super::kernel::{Frame, Inputs, Kernel};
use super::row::{COLUMNS, ValueRow, WantedBits, matching};
use super::term_bank::{Context, Role, TermBank};

/// The inputs of a spelling's kernel that change from value to value.
const OPEN: Inputs = 1 << REGISTER;

#[derive(Default)]
pub struct ContextEvaluator {
    operation: Frame,
    /// For each operand that is a hole, the frame in which its spelling is run.
    spellings: [Frame; MAX_OPERANDS],
}

impl ContextEvaluator {
    /// Prepares a context, and returns the work of each [`ContextEvaluator::apply`]. Without a
    /// `vector`, a row is one value on all test vectors. With one, it is many values on that
    /// vector.
    pub fn prepare(
        &mut self,
        term_bank: &TermBank,
        context: &Context,
        vector: Option<usize>,
    ) -> u32 {
        let operation = &term_bank.compiled.operations[context.operation];
        let (kernel, mut work) = (&term_bank.compiled.kernels[operation.kernel], operation.work);
        self.operation.start(kernel);
        for (position, argument) in term_bank.arguments_of(context).enumerate() {
            let row = &term_bank.argument_rows[context.arguments[position] as usize];
            match (argument.role, vector) {
                (Role::Blank | Role::Hole(..), _) => {
                    if let Some(spelled) = decoration(term_bank, context, position) {
                        let frame = &mut self.spellings[position];
                        frame.start(spelled);
                        frame.broadcast(spelled, IMMEDIATE, argument.choice.immediate);
                        frame.run_without(spelled, OPEN);
                        work += spelled.work();
                    }
                }
                (_, Some(vector)) if context.is_paired => {
                    let pairs = std::array::from_fn(|column| row[vector & !1 | column & 1]);
                    self.operation.set(kernel, position, &pairs);
                }
                (_, Some(vector)) => self.operation.broadcast(kernel, position, row[vector]),
                (_, None) => self.operation.set(kernel, position, row),
            }
        }
        self.operation.run_without(kernel, context.open);
        work
    }

    /// The prepared context's result with `row` in its holes or its blank.
    pub fn apply(&mut self, term_bank: &TermBank, context: &Context, row: &ValueRow) -> &ValueRow {
        let kernel = kernel_of(term_bank, context);
        for position in (0..MAX_OPERANDS).filter(|position| context.open >> position & 1 != 0) {
            let spelled = decoration(term_bank, context, position).map_or(row, |spelled| {
                self.spellings[position].set(spelled, REGISTER, row);
                self.spellings[position].run_rest(spelled, OPEN)
            });
            self.operation.set(kernel, position, spelled);
        }
        self.operation.run_rest(kernel, context.open)
    }

    /// Those of a `set` of values with which a context that is prepared for `vector` gives `bits`
    /// under `care`. `row` has the values' bits on each vector.
    pub fn sift<'r>(
        &mut self,
        (term_bank, context): (&TermBank, &Context),
        (vector, bits, care): (usize, u64, u64),
        set: u32,
        row: impl Fn(usize) -> &'r ValueRow,
    ) -> u32 {
        if !context.is_paired {
            return set & matching(self.apply(term_bank, context, row(vector)), bits, care);
        }
        // With both halves of each value side by side, a row has room for half of them.
        let (halves, mut matched) = ([row(vector & !1), row(vector | 1)], 0);
        for first in [0, COLUMNS / 2].into_iter().filter(|first| (set >> first) as u16 != 0) {
            let pairs = std::array::from_fn(|column| halves[column % 2][first + column / 2]);
            let results = self.apply(term_bank, context, &pairs).iter().skip(vector % 2).step_by(2);
            for (value, result) in (first..).zip(results) {
                matched |= u32::from(result & care == bits) << value;
            }
        }
        set & matched
    }

    /// Turns `wanted` into what is wanted of the hole or blank of a context that is prepared for
    /// all vectors and is invertible.
    pub fn invert(
        &self,
        term_bank: &TermBank,
        context: &Context,
        wanted: &mut WantedBits,
    ) -> Result<(), Blocked> {
        let position = context.open.trailing_zeros() as usize;
        self.operation.invert(kernel_of(term_bank, context), position, wanted)?;
        let spelled = decoration(term_bank, context, position);
        spelled.map_or(Ok(()), |each| self.spellings[position].invert(each, REGISTER, wanted))
    }

    /// The value of an operand whose register holds `row`.
    pub fn spell(
        &mut self,
        compiled: &CompiledTable,
        spelling: &Spelling,
        immediate: u64,
        row: &ValueRow,
    ) -> &ValueRow {
        let (kernel, frame) = (&compiled.kernels[spelling.kernel], &mut self.operation);
        frame.start(kernel);
        frame.set(kernel, REGISTER, row);
        frame.broadcast(kernel, IMMEDIATE, immediate);
        frame.run(kernel)
    }
}

fn kernel_of<'a>(term_bank: &TermBank<'a>, context: &Context) -> &'a Kernel {
    &term_bank.compiled.kernels[term_bank.compiled.operations[context.operation].kernel]
}

/// What the spelling of a hole does to its register, if anything.
fn decoration<'a>(
    term_bank: &TermBank<'a>,
    context: &Context,
    position: usize,
) -> Option<&'a Kernel> {
    context.decorations[position].map(|kernel| &term_bank.compiled.kernels[usize::from(kernel)])
}
