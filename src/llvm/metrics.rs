//! What a function's assembly takes, as a whole and loop by loop. llc's comments show the loops.

use rustc_hash::FxHashMap;
use serde::Serialize;

use super::assembly;
use super::rewrite::LOOP_WEIGHT;
use crate::machine::target::Machine;

/// Loops deeper than this weigh no more.
const MAX_LOOP_DEPTH: u32 = 12;

/// What llc does not state for the target is absent.
#[derive(Clone, Debug, Default, Serialize)]
pub struct CodeMetrics {
    pub instructions: u64,
    /// Instructions, with those in loops weighted by depth.
    pub weighted: u64,
    /// Cycles of the busiest pipe, weighted likewise.
    pub cycles: f64,
    /// Waits for all memory just before a matrix instruction, weighted likewise.
    #[serde(skip)]
    pub stalls: u64,
    /// The issue slots of the deepest loops, or of all the code if it has none.
    #[serde(skip)]
    pub hot_slots: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector_registers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scalar_registers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occupancy: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch: Option<u64>,
    #[serde(skip)]
    pub loops: Vec<(LoopPlace, LoopCost)>,
}

/// One loop in llc's code and in ours. A side is absent if no loop there answers to it.
#[derive(Debug, Serialize)]
pub struct LoopReport {
    #[serde(flatten)]
    place: LoopPlace,
    pub before: Option<LoopCost>,
    pub after: Option<LoopCost>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct LoopPlace {
    /// Where the source has the branch that closes it, if the module has debug information.
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<SourceLine>,
    /// The name of its first block in the IR.
    #[serde(skip_serializing_if = "Option::is_none")]
    block: Option<String>,
    depth: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct SourceLine {
    file: String,
    line: u32,
}

/// Of one turn through all of a loop's blocks, without those of the loops inside it.
#[derive(Clone, Debug, Serialize)]
pub struct LoopCost {
    pub instructions: u64,
    pub cycles: f64,
    /// The busiest.
    pipe: String,
}

/// The blocks of one loop, or those outside all loops.
#[derive(Default)]
struct LoopText {
    place: LoopPlace,
    instructions: Vec<String>,
    /// Whether the source line is that of a branch to the first block.
    is_closed: bool,
}

impl CodeMetrics {
    pub fn of(machine: &Machine, code: &str) -> CodeMetrics {
        let stated = |key: &str| code.split_once(key)?.1.lines().next()?.trim().parse().ok();
        let mut metrics = CodeMetrics {
            vector_registers: stated("; TotalNumVgprs:").or_else(|| stated("; NumVgprs:")),
            scalar_registers: stated("; TotalNumSgprs:"),
            occupancy: stated("; Occupancy:"),
            scratch: stated("; ScratchSize:"),
            ..CodeMetrics::default()
        };
        let (backend, loops) = (machine.family().backend(), loops(code));
        let is_stall = |pair: &&[String]| (backend.is_stall)(&pair[0], &pair[1]);
        let deepest = loops.iter().map(|it| it.place.depth).max();
        let hot = loops.iter().filter(|it| Some(it.place.depth) == deepest);
        metrics.hot_slots =
            hot.flat_map(|it| &it.instructions).map(|it| (backend.issue_slots)(it)).sum();
        for LoopText { place, instructions, .. } in loops {
            let pipes =
                machine.table().pipes.iter().map(|it| (it.cycles(&instructions), &*it.name));
            let (cycles, pipe) = pipes.rev().max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default();
            let weight = LOOP_WEIGHT.pow(place.depth.min(MAX_LOOP_DEPTH));
            metrics.stalls += weight * instructions.windows(2).filter(is_stall).count() as u64;
            let (instructions, cycles) = (instructions.len() as u64, (cycles * 4.0).round() / 4.0);
            metrics.instructions += instructions;
            metrics.weighted += weight * instructions;
            metrics.cycles += weight as f64 * cycles;
            let cost = LoopCost { instructions, cycles, pipe: pipe.to_owned() };
            metrics.loops.extend((place.depth > 0).then_some((place, cost)));
        }
        metrics
    }
}

impl LoopReport {
    /// llc numbers blocks anew, so loops are paired by their places, and the rest in their order.
    pub fn all(before: &CodeMetrics, after: &CodeMetrics) -> Vec<LoopReport> {
        let report = |(place, cost): &(LoopPlace, LoopCost)| LoopReport {
            place: place.clone(),
            before: Some(cost.clone()),
            after: None,
        };
        let mut reports: Vec<_> = before.loops.iter().map(report).collect();
        let mut unpaired = after.loops.clone();
        let tests: [fn(&LoopPlace, &LoopPlace) -> bool; 2] =
            [|a, b| a == b, |a, b| a.depth == b.depth && a.block == b.block];
        for is_same in tests {
            for report in reports.iter_mut().filter(|it| it.after.is_none()) {
                let at = unpaired.iter().position(|it| is_same(&it.0, &report.place));
                report.after = at.map(|at| unpaired.remove(at).1);
            }
        }
        let new = |(place, cost)| LoopReport { place, before: None, after: Some(cost) };
        reports.into_iter().chain(unpaired.into_iter().map(new)).collect()
    }
}

/// In the order of their first instructions.
fn loops(code: &str) -> Vec<LoopText> {
    let (mut loops, mut by_header) = (Vec::<LoopText>::new(), FxHashMap::default());
    let (mut label, mut name, mut header, mut depth, mut source) = ("", None, "", 0, None);
    for line in code.lines() {
        if let Some(text) = assembly::instruction(line) {
            let at = *by_header.entry(header).or_insert(loops.len());
            loops.resize_with(loops.len().max(at + 1), LoopText::default);
            let own = &mut loops[at];
            own.place.depth = depth;
            if header == label && own.place.block.is_none() {
                own.place.block = name.map(str::to_owned);
            }
            let closes = depth > 0 && text.ends_with(header);
            let says_more = closes || !own.is_closed && text.contains("LBB");
            if let Some((file, line)) = source.filter(|_| says_more || own.place.source.is_none()) {
                own.place.source = Some(SourceLine { file: str::to_owned(file), line });
                own.is_closed |= closes;
            }
            own.instructions.push(text.replacen('\t', " ", 1));
        } else if line.starts_with("\t.loc\t") {
            source = source_line(line).or(source);
        } else {
            let own =
                line.trim_start_matches('.').strip_prefix('L').filter(|it| it.starts_with("BB"));
            if own.is_some() || line.contains(" %bb.") {
                let (start, rest) = own.unwrap_or(line).split_once(':').unwrap_or_default();
                (label, name, header, depth) = (start, rest.split_once(" %").map(|it| it.1), "", 0);
            }
            let Some((before, number)) = line.split_once(" Depth=") else { continue };
            let is_header = before.ends_with("Loop Header:");
            if let Some(own) =
                before.split_once("Header=").map(|it| it.1).or(is_header.then_some(label))
            {
                (header, depth) = (own, number.trim().parse().unwrap_or(0));
            }
        }
    }
    loops
}

/// llc ends a `.loc` with the comment `FILE:LINE:COLUMN`, and then says where that was inlined.
fn source_line(directive: &str) -> Option<(&str, u32)> {
    let (_, comment) = directive.split_once("// ").or_else(|| directive.split_once("; "))?;
    let (place, _column) = comment.split(" @[").next()?.rsplit_once(':')?;
    let (file, line) = place.rsplit_once(':')?;
    Some((file, line.parse().ok().filter(|&line| line > 0)?))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::target::Target;

    const NEST: &str = "// %bb.0:
\tmov\tw8, #0
.LBB0_1:   // %outer
           // =>This Loop Header: Depth=1
           //     Child Loop BB0_2 Depth 2
\t.loc\t1 4 3  // a.c:4:3
\tudiv\tw9, w9, w1
.LBB0_2:   //   Parent Loop BB0_1 Depth=1
           // =>  This Inner Loop Header: Depth=2
\t.loc\t1 2 9  // b.h:2:9 @[ a.c:6:7 ]
\tstr\tw9, [x0]
\tstr\tw9, [x2]
\tstr\tw9, [x3]
\t.loc\t1 5 5  // a.c:5:5
\tcbnz\tw9, .LBB0_2
// %bb.3:  //   in Loop: Header=BB0_1 Depth=1
\t.loc\t1 3 1  // a.c:3:1
\tcbnz\tw8, .LBB0_1
// %bb.4:
\tret
";

    #[test]
    fn each_loop_has_its_line_and_its_busiest_pipe() {
        let machine = "aarch64".parse::<Target>().unwrap().load(&[]).unwrap();
        let shorter = NEST.replace("\tstr\tw9, [x3]\n", "");
        let [before, after] = [NEST, &shorter].map(|code| CodeMetrics::of(&machine, code));
        assert_eq!((before.instructions, before.weighted), (8, 2 + 2 * 8 + 4 * 64));
        let cost = |n, cycles, pipe| serde_json::json!({"instructions": n, "cycles": cycles, "pipe": pipe});
        let expected = serde_json::json!([
            {"source": {"file": "a.c", "line": 3}, "block": "outer", "depth": 1,
             "before": cost(2, 12.0, "divide"), "after": cost(2, 12.0, "divide")},
            {"source": {"file": "a.c", "line": 5}, "depth": 2,
             "before": cost(4, 1.5, "store"), "after": cost(3, 1.0, "store")},
        ]);
        assert_eq!(serde_json::json!(LoopReport::all(&before, &after)), expected);
    }
}
