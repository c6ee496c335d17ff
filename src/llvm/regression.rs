//! The reasons for which a function's changes are taken back.

use super::assembly::frame;
use super::metrics::CodeMetrics;
use crate::machine::target::Machine;

/// Code may grow by two instructions, or by one in so many, if less of it runs.
const GROWTH_DIVISOR: u64 = 50;
/// A loss of one part in so many is what another order of registers alone may cause.
const NOISE_DIVISOR: u64 = 100;
/// Code that shrinks by one part in so many stands, if its loops cannot be compared.
const SHRINKAGE_DIVISOR: u64 = 10;
/// The busiest pipe is a rough bound, so it may get this much more to do where the others get less.
const CYCLES_MARGIN: f64 = 1.03;

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Regression {
    #[error("its calling convention does not survive MIR")]
    Convention,
    #[error("its code is not found in llc's assembly")]
    Unmeasured,
    #[error("its frame code differs")]
    Frame,
    #[error("it uses more scratch")]
    Scratch,
    #[error("it has lower occupancy")]
    Occupancy,
    #[error("its registers would lower its callers' occupancy")]
    CallersOccupancy,
    #[error("a function that calls it came out worse")]
    Caller,
    #[error("it is longer")]
    Longer,
    #[error("it is dearer, with loops weighted by depth")]
    Dearer,
    #[error("its hottest code is longer, with wait states counted")]
    HotCode,
    #[error("it has a new wait before a matrix instruction")]
    Stall,
    #[error("its busiest pipe has more to do")]
    Slower,
    #[error("it is a little dearer, with loops weighted by depth")]
    SlightlyDearer,
    #[error("it is no shorter")]
    NoGain,
}

impl Regression {
    /// The gravest way in which the second code fails to be better than the first, and by how many
    /// weighted instructions it is cheaper. After MIR text, another frame may show that something
    /// was lost.
    pub fn between(
        machine: &Machine,
        is_text: bool,
        [old, new]: [&str; 2],
    ) -> (Option<Self>, i128) {
        let (backend, [before, after]) =
            (machine.family().backend(), [old, new].map(|code| CodeMetrics::of(machine, code)));
        let has_fewer_waves = (backend.waves)(new) < (backend.waves)(old);
        // Once llc merges the tails of many blocks, as of an interpreter's, other blocks count as
        // loops inside loops, though they run as before.
        let is_reshaped = before.loops.len() != after.loops.len()
            && after.instructions <= before.instructions - before.instructions / SHRINKAGE_DIVISOR
            && after.instructions < before.instructions;
        let weight = |it: &CodeMetrics| if is_reshaped { it.instructions } else { it.weighted };
        let gain = i128::from(weight(&before)) - i128::from(weight(&after));
        let room = if gain == 0 { 0 } else { (before.instructions / GROWTH_DIVISOR).max(2) };
        let regressions = [
            (is_text && frame(backend, old) != frame(backend, new), Regression::Frame),
            (after.scratch > before.scratch, Regression::Scratch),
            (after.occupancy < before.occupancy, Regression::Occupancy),
            (before.occupancy.is_none() && has_fewer_waves, Regression::CallersOccupancy),
            (after.instructions > before.instructions + room, Regression::Longer),
            (-gain > i128::from(before.weighted / NOISE_DIVISOR), Regression::Dearer),
            (before.occupancy.is_some() && after.hot_slots > before.hot_slots, Regression::HotCode),
            (after.stalls > before.stalls, Regression::Stall),
            (
                !is_reshaped
                    && after.cycles > (before.cycles * CYCLES_MARGIN).max(before.cycles + 0.5),
                Regression::Slower,
            ),
            (gain < 0, Regression::SlightlyDearer),
            (gain == 0 && after.instructions == before.instructions, Regression::NoGain),
        ];
        (regressions.into_iter().find_map(|(holds, it)| holds.then_some(it)), gain)
    }
}

#[cfg(test)]
mod tests {
    use super::Regression::{self, *};
    use crate::machine::target::Target;

    #[test]
    fn much_shorter_code_stands_if_its_loops_are_others() {
        let machine = "aarch64".parse::<Target>().unwrap().load(&[]).unwrap();
        let function = |counts: &[usize]| {
            let block = |(depth, &count): (usize, &usize)| {
                let header = format!(".LBB0_{depth}: // =>This Loop Header: Depth={}\n", depth + 1);
                header + &"\tadd x0, x0, #1\n".repeat(count)
            };
            counts.iter().enumerate().map(block).collect::<String>()
        };
        let judged =
            |old, new| Regression::between(&machine, false, [&function(old), &function(new)]).0;
        assert_eq!(judged(&[40], &[20, 10]), None);
        assert_eq!(judged(&[40], &[28, 10]), Some(Dearer));
        assert_eq!(judged(&[39, 1], &[20, 10]), Some(Dearer));
    }

    #[test]
    fn a_kernel_may_grow_only_where_it_does_not_run() {
        let machine = "gfx950".parse::<Target>().unwrap().load(&[]).unwrap();
        let kernel = |outside: usize, inside: &[&str], waves: u32| {
            let (outside, inside) = ("\ts_mov_b32 s0, 1\n".repeat(outside), inside.join("\n\t"));
            format!(
                "{outside}.LBB0_1: ; =>This Inner Loop Header: Depth=1\n\t{inside}\n; Occupancy: {waves}\n"
            )
        };
        let (sum, wait, product) = ("v_add_u32 v0, v0, v1", "s_waitcnt lgkmcnt(0)", "v_mfma_f32");
        let old = kernel(4, &[sum, wait, sum, product], 8);
        for (new, expected) in [
            (kernel(6, &[wait, sum, product], 8), None),
            (kernel(9, &[wait, sum, product], 8), Some(Longer)),
            (kernel(4, &[wait, sum, product], 7), Some(Occupancy)),
            (kernel(4, &[sum, wait, product], 8), Some(Stall)),
            (kernel(0, &["s_nop 1", wait, sum, product], 8), Some(HotCode)),
            (kernel(0, &["v_rcp_f32 v0, v0", wait, sum, product], 8), Some(Slower)),
            (old.clone(), Some(NoGain)),
        ] {
            assert_eq!(Regression::between(&machine, false, [&old, &new]).0, expected, "{new}");
        }
    }
}
