//! What llc misses. A *win* is a region or a whole function for which satsel has shorter code, and
//! its *shape* is the operations that go and those that come. Wins of one shape are grouped, and a
//! group can be written up as a bug report for LLVM.

mod bug_report;
mod comparison;
mod slices;
mod wins;

pub use bug_report::{BugReport, bug_reports};
pub use comparison::{CompareReport, Comparison, Miscompilation};
pub use wins::{WinCode, WinGroup};
