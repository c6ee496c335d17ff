//! Runs one context on many values, forwards or backwards. What does not depend on the hole is
//! computed once.

use super::inverse::Blocked;
use super::kernel::{Frame, Inputs, Kernel, Row, Wanted};
use super::pool::{Context, Pool, Role};
use super::repertoire::{IMMEDIATE, MAX_OPERANDS, REGISTER, Repertoire, Spelling};

/// The inputs of a spelling's kernel that change from value to value.
const OPEN: Inputs = 1 << REGISTER;

#[derive(Default)]
pub struct Runner {
    operation: Frame,
    /// For each operand that is a hole, its spelling's.
    spellings: [Frame; MAX_OPERANDS],
}

impl Runner {
    /// Readies a context for rows that are one value on every vector, or else many values on the
    /// one `vector`. It gives the work of each [`Runner::apply`].
    pub fn prepare(&mut self, pool: &Pool, context: &Context, vector: Option<usize>) -> u32 {
        let operation = &pool.repertoire.operations[context.operation];
        let (kernel, mut work) = (&pool.repertoire.kernels[operation.kernel], operation.work);
        self.operation.start(kernel);
        for (position, argument) in pool.arguments_of(context).enumerate() {
            let row = &pool.argument_rows[context.arguments[position] as usize];
            match (argument.role, vector) {
                (Role::Blank | Role::Hole(..), _) => {
                    if let Some(spelled) = decoration(pool, context, position) {
                        let frame = &mut self.spellings[position];
                        frame.start(spelled);
                        frame.broadcast(spelled, IMMEDIATE, argument.choice.immediate);
                        frame.run_without(spelled, OPEN);
                        work += spelled.work();
                    }
                }
                (_, Some(vector)) => self.operation.broadcast(kernel, position, row[vector]),
                (_, None) => self.operation.set(kernel, position, row),
            }
        }
        self.operation.run_without(kernel, context.open);
        work
    }

    /// The prepared context's result with `row` in its holes or its blank.
    pub fn apply(&mut self, pool: &Pool, context: &Context, row: &Row) -> &Row {
        let kernel = kernel_of(pool, context);
        for position in (0..MAX_OPERANDS).filter(|position| context.open >> position & 1 != 0) {
            let spelled = decoration(pool, context, position).map_or(row, |spelled| {
                self.spellings[position].set(spelled, REGISTER, row);
                self.spellings[position].run_rest(spelled, OPEN)
            });
            self.operation.set(kernel, position, spelled);
        }
        self.operation.run_rest(kernel, context.open)
    }

    /// Turns `wanted` into what is wanted of the hole or blank of a context that is prepared for
    /// all vectors and is invertible.
    pub fn invert(
        &self,
        pool: &Pool,
        context: &Context,
        wanted: &mut Wanted,
    ) -> Result<(), Blocked> {
        let position = context.open.trailing_zeros() as usize;
        self.operation.invert(kernel_of(pool, context), position, wanted)?;
        let spelled = decoration(pool, context, position);
        spelled.map_or(Ok(()), |each| self.spellings[position].invert(each, REGISTER, wanted))
    }

    /// The value of an operand whose register holds `row`.
    pub fn spell(
        &mut self,
        repertoire: &Repertoire,
        spelling: &Spelling,
        immediate: u64,
        row: &Row,
    ) -> &Row {
        let (kernel, frame) = (&repertoire.kernels[spelling.kernel], &mut self.operation);
        frame.start(kernel);
        frame.set(kernel, REGISTER, row);
        frame.broadcast(kernel, IMMEDIATE, immediate);
        frame.run(kernel)
    }
}

fn kernel_of<'a>(pool: &Pool<'a>, context: &Context) -> &'a Kernel {
    &pool.repertoire.kernels[pool.repertoire.operations[context.operation].kernel]
}

/// What the spelling of a hole does to its register, if anything.
fn decoration<'a>(pool: &Pool<'a>, context: &Context, position: usize) -> Option<&'a Kernel> {
    context.decorations[position].map(|kernel| &pool.repertoire.kernels[usize::from(kernel)])
}
