//! A function that cannot be compiled whole: its regions' instructions among its boundaries.

use super::code::{RegionCode, VirtualCode};
use super::optimizer::Optimizer;
use super::options::Verify;
use super::outcome::{Outcome, RegionRun};
use super::reason::{Failure, LeftOut, NoCode, WhyListed};
use super::recorder::Recorder;
use super::run::PlanRun;
use super::solve;
use crate::ir::Function;
use crate::machine::target::Machine;
use crate::optimize::finish::{self, Names, Program, Scheduled};
use crate::optimize::region::{Cutter, PinnedBoundary, Region, SchedulingRegion, listed_name};
use crate::optimize::report::{Status, Verdict};

/// Solves and checks the function's regions, last first, and writes them as comments.
pub fn list(
    optimizer: &Optimizer,
    function: &Function,
    why: &WhyListed,
    recorder: &Recorder,
    outcome: &mut Outcome,
) -> Result<(), Failure> {
    let (machine, heading) = (optimizer.machine(), format!("listed, because {why}"));
    outcome.report.notes.push(heading.clone());
    let cutter = Cutter::new(machine, function, optimizer.options().assume_noundef);
    let mut lister = Lister { optimizer, function, recorder, cutter, outcome };
    let (mut parts, mut has_work) = (Vec::new(), false);
    while let Some((mut place, region)) = recorder.time("region", || lister.cutter.next_region()) {
        has_work |= !region.outputs.is_empty();
        parts.push((place.block, lister.list_region(&mut place, region, parts.len())?));
    }
    outcome.regions.reverse();
    if !has_work || outcome.report.unselected > 0 {
        outcome.report.verdict = Verdict::Unchecked;
    }

    let mut comment = |line: &str| finish::comment(machine, &mut outcome.assembly, line);
    comment(&format!("function {}: {heading}", function.name));
    if !outcome.report.extensions.is_empty() {
        comment(&format!(
            "it needs {}",
            Vec::from_iter(outcome.report.extensions.clone()).join(", ")
        ));
    }
    let mut block = None;
    for (name, part) in parts.into_iter().rev() {
        if block.replace(name) != Some(name) {
            comment(&format!("{name}:"));
        }
        part.text.iter().for_each(|line| comment(&format!("  {line}")));
        outcome.report.sequence.extend(part.sequence);
    }
    outcome.assembly.push('\n');
    outcome.report.status = Status::Listed;
    Ok(())
}

/// One region's part of a listing.
struct ListedRegion {
    /// Its instructions among its boundaries.
    text: Vec<String>,
    /// Its instructions alone.
    sequence: Vec<String>,
}

struct Lister<'a, 'f> {
    optimizer: &'a Optimizer,
    function: &'f Function,
    recorder: &'a Recorder,
    cutter: Cutter<'f>,
    outcome: &'a mut Outcome,
}

impl Lister<'_, '_> {
    /// Lists the region with this `number`, and tells the cutter which values it reads.
    fn list_region(
        &mut self,
        place: &mut SchedulingRegion,
        region: Region,
        number: usize,
    ) -> Result<ListedRegion, Failure> {
        if region.outputs.is_empty() {
            return Ok(ListedRegion {
                text: boundaries(self.function, place).flatten().collect(),
                sequence: Vec::new(),
            });
        }
        let PlanRun { plan, code, statistics, windows } =
            solve::cheapest(self.optimizer, &region, |_| true, self.recorder);
        if code.is_err() && place.pinned.iter().any(Option::is_some) {
            let region = self.cutter.unpin(place);
            return self.list_region(place, region, number);
        }
        let part = match &code {
            Ok(code) => {
                statistics.add_to(&self.optimizer.machine().library, &mut self.outcome.report);
                self.list_code(place, &region, code, number)?
            }
            Err(why) => self.leave_out(place, &region, why)?,
        };
        if self.recorder.keeps_graphs() {
            let (search, sequence) = (statistics.search, code.map(|_| part.sequence.clone()));
            self.outcome.regions.push(RegionRun {
                region,
                number,
                plan,
                windows,
                search,
                sequence,
            });
        }
        Ok(part)
    }

    fn list_code(
        &mut self,
        place: &SchedulingRegion,
        region: &Region,
        code: &VirtualCode,
        number: usize,
    ) -> Result<ListedRegion, Failure> {
        let (optimizer, VirtualCode { program, scheduled, cost }) = (self.optimizer, code);
        program
            .inputs
            .iter()
            .for_each(|&(index, ..)| self.cutter.export(region.inputs[index].origin));
        let printer = RegionPrinter { function: self.function, region, program, scheduled };
        let part = printer.print(optimizer.machine(), place, number);
        let claim = || code.claim(optimizer.machine(), region);
        let check = || self.outcome.check(optimizer, &scheduled.insts, &part.sequence, claim);
        self.recorder.time("check", check)?;
        let entries = scheduled.insts.iter().map(|it| it.instruction.entry);
        let extensions = optimizer.machine().extensions_needed(entries);
        self.outcome.report.extensions.extend(extensions.map(|it| it.name.clone()));
        self.outcome.report.cost += *cost;
        Ok(part)
    }

    /// Notes a region without code. The first of its values that has none even by itself is
    /// blamed.
    fn leave_out(
        &mut self,
        place: &SchedulingRegion,
        region: &Region,
        why: &NoCode,
    ) -> Result<ListedRegion, Failure> {
        region.inputs.iter().for_each(|input| self.cutter.export(input.origin));
        let culprit = self.cutter.operations(place).find_map(|(value, alone)| {
            let run = solve::cheapest::<VirtualCode>(
                self.optimizer,
                &alone,
                |_| true,
                &Recorder::Nothing,
            );
            Some((value, run.code.err()?))
        });
        let (value, why) = culprit.unwrap_or_else(|| (region.outputs[0].origin, why.clone()));
        let left_out =
            LeftOut { block: place.block.to_owned(), value: self.cutter.name(value), why };
        if self.optimizer.options().verify == Verify::Require {
            return Err(Failure::Incomplete(left_out));
        }
        self.outcome.report.unselected += 1;
        self.outcome.report.notes.push(left_out.to_string());
        let text = [format!("({left_out})")]
            .into_iter()
            .chain(boundaries(self.function, place).flatten())
            .collect();
        Ok(ListedRegion { text, sequence: Vec::new() })
    }
}

/// The instructions of the region with this `number`, as a listing has them.
pub fn sequence(
    machine: &Machine,
    function: &Function,
    region: &Region,
    code: &VirtualCode,
    number: usize,
) -> Vec<String> {
    let VirtualCode { program, scheduled, .. } = code;
    let names = RegionPrinter { function, region, program, scheduled }.names(machine, number);
    scheduled.insts.iter().flat_map(|line| names.print(machine, line)).collect()
}

/// A region with its instructions in their order.
struct RegionPrinter<'a> {
    function: &'a Function,
    region: &'a Region,
    program: &'a Program,
    scheduled: &'a Scheduled,
}

impl RegionPrinter<'_> {
    /// Instructions are indented, and stand before the boundary that ends their stage.
    fn print(&self, machine: &Machine, place: &SchedulingRegion, number: usize) -> ListedRegion {
        let mut names = self.names(machine, number);
        if let Some(Some(PinnedBoundary::Branch { to, bank, .. })) = place.pinned.last()
            && let Some(&(.., label)) = self.program.outputs.iter().find(|it| it.1.bank == *bank)
        {
            names.rename(label, format!("%{}", self.function.blocks[to[0]].name));
        }
        let (mut text, mut sequence) = (Vec::new(), Vec::new());
        for (line, &stage) in self.scheduled.insts.iter().zip(&self.scheduled.stages) {
            for instruction in names.print(machine, line) {
                text.push((stage, format!("  {instruction}")));
                sequence.push(instruction);
            }
        }
        for &(part, placement, register) in
            self.program.outputs.iter().filter(|it| !machine.table().bank(it.1.bank).is_pinned())
        {
            let (name, held) = (self.output_name(part), names.of(register));
            text.extend((name != held).then(|| (placement.stage, format!("  {name} = {held}"))));
        }
        text.extend(
            boundaries(self.function, place).enumerate().filter_map(|(at, it)| Some((at, it?))),
        );
        text.sort_by_key(|(stage, _)| *stage);
        ListedRegion { text: text.into_iter().map(|(_, line)| line).collect(), sequence }
    }

    fn names(&self, machine: &Machine, number: usize) -> Names {
        let mut names = Names::new(format!(".r{number}t"));
        for &(index, _, register) in &self.program.inputs {
            match &*self.region.inputs[index].name {
                // The arguments of a complete function go by their registers.
                "" => names.give(register, &format!("%.in{index}")),
                name => names.give(register, name),
            }
        }
        for &(part, _, register) in &self.program.outputs {
            names.give(register, &self.output_name(part));
        }
        self.scheduled.insts.iter().for_each(|line| names.number_results(machine, line));
        names
    }

    fn output_name(&self, (output, part): (usize, usize)) -> String {
        let output = &self.region.outputs[output];
        let name = listed_name(self.function, output.origin);
        if output.parts.len() > 1 { format!("{name}[{part}]") } else { name }
    }
}

/// What is left of each boundary, beside the instructions that have been selected for it.
fn boundaries(
    function: &Function,
    place: &SchedulingRegion,
) -> impl Iterator<Item = Option<String>> {
    place.boundaries.iter().zip(&place.pinned).map(|(boundary, pinned)| match pinned {
        None => Some(format!("| {}", boundary.text)),
        Some(PinnedBoundary::Branch { to, .. }) => {
            Some(format!("| br label %{}", function.blocks[to[1]].name))
        }
        Some(_) => None,
    })
}
