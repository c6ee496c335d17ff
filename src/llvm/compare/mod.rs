//! What llc misses. A *win* is a region or a whole function for which satsel has shorter code, and
//! its *title* names the instruction that goes and the one that comes. Wins of one title are
//! grouped, and a group can be reduced and written up as a bug report for LLVM.

mod bug_report;
mod comparison;
mod reduce;
mod slices;
mod title;
mod wins;

pub use bug_report::{BugReport, bug_reports};
pub use comparison::{CompareReport, Comparison, Miscompilation};
pub use wins::{FunctionRow, WinCode, WinGroup};
