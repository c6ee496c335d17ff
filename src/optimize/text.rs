//! The library's entry: from the text of a dump to assembly.

use crate::diagnostic::Diagnostic;
use crate::machine::target::{Target, Unusable};
use crate::optimize::Optimizer;
use crate::optimize::report::FunctionReport;
use crate::read;

/// What was made of one function of a dump.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Optimized {
    /// Its status, verdict, instructions and costs.
    pub report: FunctionReport,
    /// A complete function or a listing in comments. It is empty if the function failed.
    pub assembly: String,
}

impl Optimizer {
    /// Optimizes each function in `text`, which is LLVM IR or MIR, in turn. `name` stands
    /// for the text in reports and messages.
    ///
    /// A function that cannot be read or compiled has the status [`Failed`](crate::optimize::report::Status::Failed).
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
        let mut dump = read::functions(name, text);
        Target::choose(Some(self.machine().target), &mut dump).map_err(|why| match why {
            Unusable::Unreadable(diagnostic) => diagnostic,
            other => Diagnostic::at(name, "", 0, other.to_string()),
        })?;
        let optimize = |(index, entry): (usize, &read::FunctionLocation)| {
            let (report, assembly) = match dump.parse(index, self.machine()) {
                Ok(function) => {
                    let outcome = self.optimize(&function);
                    (outcome.report, outcome.assembly)
                }
                Err(fault) => {
                    let error = Some(fault.to_string());
                    (FunctionReport { error, ..FunctionReport::default() }, String::new())
                }
            };
            let (file, name) = (name.to_owned(), entry.name.clone());
            Optimized { report: FunctionReport { file, name, ..report }, assembly }
        };
        Ok(dump.entries.iter().enumerate().map(optimize).collect())
    }
}
