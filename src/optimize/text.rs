//! The library's entry: from the text of a dump to assembly.

use super::optimizer::Optimizer;
use super::outcome::Outcome;
use super::reason::Failure;
use super::report::FunctionReport;
use crate::contain::contain;
use crate::diagnostic::Diagnostic;
use crate::ir::Function;
use crate::machine::target::{Target, Unusable};
use crate::read::{self, Dump};

/// What was made of one function of a dump.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// Its status, verdict, instructions and costs.
    pub report: FunctionReport,
    /// A complete function or a listing in comments. It is empty if the function failed.
    pub assembly: String,
}

/// What some work gave for one function of a dump, or why it gave nothing.
pub struct Done<R> {
    pub name: String,
    pub result: Result<R, Failure>,
}

impl Optimizer {
    /// Optimizes each function in `text`, which is LLVM IR or MIR, in turn. `name` stands
    /// for the text in reports and messages.
    ///
    /// A function that cannot be read or compiled has the status [`Failed`](crate::optimize::report::Status::Failed).
    /// So has one on which satsel panics, and the others are still done.
    ///
    /// # Errors
    ///
    /// If the text is not a dump at all.
    ///
    /// # Examples
    ///
    /// ```
    /// use satsel::{Optimizer, Options, Verdict};
    ///
    /// let optimizer = Optimizer::new("gfx950".parse()?, Options::default()).unwrap();
    /// let functions = optimizer.optimize_text(
    ///     "top.ll",
    ///     "define i32 @top_byte(i32 %x) {
    ///        %shifted = lshr i32 %x, 24
    ///        %masked = and i32 %shifted, 255
    ///        ret i32 %masked
    ///      }",
    /// )?;
    /// assert_eq!(functions[0].report.sequence, ["v_lshrrev_b32_e32 v0, 24, v0"]);
    /// assert_eq!(functions[0].report.verdict, Verdict::Proved);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn optimize_text(&self, name: &str, text: &str) -> Result<Vec<Optimized>, Diagnostic> {
        let dump = self.read_text(name, text)?;
        let optimize = |position| {
            let done = self.visit(&dump, position, |function| self.optimize(&function));
            let Outcome { report, assembly, .. } = Outcome::of(name, done.name, done.result);
            Optimized { report, assembly }
        };
        Ok((0..dump.entries.len()).map(optimize).collect())
    }

    /// Splits a dump into its functions, which are for this optimizer's target whatever they say.
    pub(crate) fn read_text<'a>(
        &self,
        name: &'a str,
        text: &'a str,
    ) -> Result<Dump<'a>, Diagnostic> {
        let mut dump = read::functions(name, text);
        Target::choose(Some(self.machine().target), &mut dump).map_err(|why| match why {
            Unusable::Unreadable(diagnostic) => diagnostic,
            other => Diagnostic::nowhere(other.to_string()),
        })?;
        Ok(dump)
    }

    /// Reads the function at `position` in a dump, and gives it to `work`. A mistake in its text
    /// and a panic spoil only this result.
    pub(crate) fn visit<R>(
        &self,
        dump: &Dump,
        position: usize,
        work: impl FnOnce(Function) -> R,
    ) -> Done<R> {
        let result = contain(|| Ok(work(dump.parse(position, self.machine())?)));
        let result = result.map_err(Failure::Panicked).flatten();
        Done { name: dump.entries[position].name.clone(), result }
    }
}
