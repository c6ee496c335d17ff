//! Work on the thread pool that keeps its order.

use std::collections::VecDeque;
use std::sync::{OnceLock, mpsc};

/// How many jobs, for each thread, may be started before an earlier one's result is taken.
const WINDOW_PER_THREAD: usize = 256;

/// Lets `consume` read the results of `jobs` in order, while later ones run on the pool.
pub fn in_order<R: Send, T>(
    mut jobs: impl Iterator<Item = impl FnOnce() -> R + Send>,
    consume: impl FnOnce(&mut dyn Iterator<Item = R>) -> T,
) -> T {
    let threads = rayon::current_num_threads();
    if threads == 1 {
        return consume(&mut jobs.map(|job| job()));
    }
    // Jobs that have not started when `consume` returns are dropped.
    let is_over = &OnceLock::new();
    rayon::in_place_scope_fifo(|scope| {
        let mut pending = VecDeque::new();
        let consumed = consume(&mut std::iter::from_fn(|| {
            for job in jobs.by_ref().take(threads * WINDOW_PER_THREAD - pending.len()) {
                let (sender, receiver) = mpsc::sync_channel(1);
                scope.spawn_fifo(move |_| {
                    if is_over.get().is_none() {
                        let _ = sender.send(job());
                    }
                });
                pending.push_back(receiver);
            }
            pending.pop_front()?.recv().ok()
        }));
        is_over.get_or_init(|| ());
        consumed
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::contain::contain;

    #[test]
    fn a_panic_spoils_only_its_own_result() {
        let jobs = (0..2_000).map(|n| move || contain(|| if n == 7 { panic!("seven") } else { n }));
        let mut results: Vec<_> = in_order(jobs, |results| results.collect());
        let message = results.remove(7).unwrap_err();
        assert!(message.starts_with("a bug in satsel") && message.ends_with("seven"), "{message}");
        assert!(results.into_iter().eq((0..2_000).filter(|&n| n != 7).map(Ok)));
    }
}
