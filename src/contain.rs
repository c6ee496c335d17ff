//! Keeps a panic in one piece of work from ending the run.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

/// Runs `work`, and turns a panic into a message instead of printing it.
pub fn contain<R>(work: impl FnOnce() -> R) -> Result<R, String> {
    thread_local! {
        static IS_CONTAINED: Cell<bool> = const { Cell::new(false) };
        static MESSAGE: Cell<String> = const { Cell::new(String::new()) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let print = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            MESSAGE.set(info.to_string().replace('\n', " "));
            if !IS_CONTAINED.get() || std::env::var_os("RUST_BACKTRACE").is_some_and(|v| v != "0") {
                print(info);
            }
        }));
    });
    let was_contained = IS_CONTAINED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    IS_CONTAINED.set(was_contained);
    result.map_err(|_| format!("a bug in satsel: it {}", MESSAGE.take()))
}
