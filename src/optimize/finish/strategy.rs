//! The choices in which one attempt at scheduling and allocation differs from another.

/// How to order instructions and give them registers. Every strategy gives correct code.
#[derive(Clone, Copy, Debug)]
pub struct Strategy {
    /// Whether the longest chain of dependences starts first, if the processor has hazards.
    pub favours_critical_path: bool,
    /// The most that is added at random to an instruction's priority.
    pub noise: i32,
    pub seed: u64,
    /// Whether to risk a copy rather than a wait state, where one of them cannot be avoided.
    pub avoids_waits_first: bool,
    /// Whether the copies into result registers are coalesced before all others.
    pub coalesces_results_first: bool,
    /// Whether arguments are paired on entry, which frees their registers, or at their first use.
    pub pairs_arguments_early: bool,
}

impl Strategy {
    /// Keeps the order of selection, which needs the fewest registers.
    pub const IN_ORDER: Strategy = Strategy::nth(1);

    /// The strategy for an attempt. The first two are fixed, and later ones are random but
    /// repeatable. The three switches have different periods, so that their combinations vary.
    pub const fn nth(attempt: u64) -> Strategy {
        Strategy {
            favours_critical_path: attempt != 1,
            noise: if attempt < 2 { 0 } else { 1 + attempt as i32 },
            seed: attempt,
            avoids_waits_first: attempt % 4 == 3,
            coalesces_results_first: attempt % 2 == 1,
            pairs_arguments_early: attempt % 3 != 1,
        }
    }
}
