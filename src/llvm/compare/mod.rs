//! What llc misses. A *win* is a region or a whole function for which satsel has shorter code, and
//! its *shape* is the operations that go and those that come. Wins of one shape are grouped, and a
//! *finding* is the bug report for a group.

mod comparison;
mod finding;
mod slices;
mod wins;

pub use comparison::{CompareReport, Comparison, Miscompilation};
pub use finding::{Finding, findings};
pub use wins::{WinCode, WinGroup};
