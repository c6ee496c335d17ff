//! A function that cannot be compiled whole: its regions' instructions among its boundaries.

use super::check::virtual_claim;
use super::{Optimizer, Outcome, Refusal, Verify};
use crate::ir::{Function, Value};
use crate::machine::target::Machine;
use crate::optimize::finish::{self, FinishedStep, Names, Program, Scheduled};
use crate::optimize::region::{Cutter, Region, SchedulingRegion};
use crate::optimize::report::{FunctionReport, Status, Verdict};

/// One region's part of a listing.
struct Part {
    text: Vec<String>,
    sequence: Vec<String>,
}

/// A region with its instructions in their order.
struct Solved<'a> {
    cutter: &'a Cutter<'a>,
    region: &'a Region,
    program: &'a Program,
    scheduled: &'a Scheduled,
}

impl Optimizer {
    pub(super) fn list(&self, function: &Function, outcome: &mut Outcome) -> Result<(), Refusal> {
        let mut cutter = Cutter::new(&self.machine, function, self.options.assume_noundef);
        let (mut parts, mut has_work) = (Vec::new(), false);
        while let Some((scheduling_region, region)) = cutter.next_region() {
            has_work |= !region.outputs.is_empty();
            let part = self.part(&mut cutter, &scheduling_region, &region, parts.len(), outcome)?;
            parts.push((scheduling_region.block, part));
        }

        if !has_work || outcome.report.unselected > 0 {
            outcome.report.verdict = Verdict::Unchecked;
        }

        let mut comment = |line: &str| finish::comment(&self.machine, &mut outcome.assembly, line);
        comment(&format!("function {}: {}", function.name, outcome.report.notes[0]));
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

    /// Solves and checks the region with this `number`, and tells the cutter what it reads.
    fn part(
        &self,
        cutter: &mut Cutter,
        scheduling_region: &SchedulingRegion,
        region: &Region,
        number: usize,
        outcome: &mut Outcome,
    ) -> Result<Part, Refusal> {
        let (machine, has_work) = (&*self.machine, !region.outputs.is_empty());
        let program = match has_work.then(|| self.solve(region, &mut outcome.report)) {
            None => Program::default(),
            Some(Ok(program)) => program,
            Some(Err(obstacle)) => {
                region.inputs.iter().for_each(|input| cutter.export(input.origin));
                let (value, obstacle) = self
                    .culprit(cutter, scheduling_region)
                    .unwrap_or((region.outputs[0].origin, obstacle));
                let (block, name) = (scheduling_region.block, cutter.name(value));
                let note = format!("a region of {block} is left out because of {name}: {obstacle}");
                if self.options.verify == Verify::Require {
                    return Err(Refusal::Failed(format!("not proved: {note}")));
                }
                outcome.report.unselected += 1;
                let text = [format!("({note})")]
                    .into_iter()
                    .chain(boundaries(scheduling_region))
                    .collect();
                outcome.report.notes.push(note);
                return Ok(Part { text, sequence: Vec::new() });
            }
        };
        program.inputs.iter().for_each(|&(index, ..)| cutter.export(region.inputs[index].origin));
        let scheduled = finish::schedule(machine.table(), &program, finish::Strategy::IN_ORDER);
        let solved = Solved { cutter, region, program: &program, scheduled: &scheduled };
        let part = solved.print(machine, scheduling_region, number);
        if has_work {
            let claim = || virtual_claim(machine, region, &program, &scheduled);
            self.check(outcome, &scheduled.insts, &part.sequence, claim)?;
        }
        let steps: Vec<_> = scheduled.insts.into_iter().map(FinishedStep::Run).collect();
        outcome.report.cost += finish::cost(machine.table(), self.weights, &steps);
        Ok(part)
    }

    /// The first value of a scheduling region that has no instructions even by itself, and why.
    fn culprit(
        &self,
        cutter: &Cutter,
        scheduling_region: &SchedulingRegion,
    ) -> Option<(Value, String)> {
        cutter.operations(scheduling_region).find_map(|(value, region)| {
            Some((value, self.solve(&region, &mut FunctionReport::default()).err()?))
        })
    }
}

impl Solved<'_> {
    /// Instructions are indented, and stand before the boundary that ends their stage.
    fn print(
        &self,
        machine: &Machine,
        scheduling_region: &SchedulingRegion,
        number: usize,
    ) -> Part {
        let names = self.names(machine, number);
        let (mut text, mut sequence) = (Vec::new(), Vec::new());
        for (line, &stage) in self.scheduled.insts.iter().zip(&self.scheduled.stages) {
            for instruction in names.print(machine, line) {
                text.push((stage, format!("  {instruction}")));
                sequence.push(instruction);
            }
        }
        for &(part, placement, register) in &self.program.outputs {
            let (name, held) = (self.output_name(part), names.of(register));
            text.extend((name != held).then(|| (placement.stage, format!("  {name} = {held}"))));
        }
        text.extend(boundaries(scheduling_region).enumerate());
        text.sort_by_key(|(stage, _)| *stage);
        Part { text: text.into_iter().map(|(_, line)| line).collect(), sequence }
    }

    fn names(&self, machine: &Machine, number: usize) -> Names {
        let mut names = Names::new(format!(".r{number}t"));
        for &(index, _, register) in &self.program.inputs {
            names.give(register, &self.region.inputs[index].name);
        }
        for &(part, _, register) in &self.program.outputs {
            names.give(register, &self.output_name(part));
        }
        self.scheduled.insts.iter().for_each(|line| names.number_results(machine, line));
        names
    }

    fn output_name(&self, (output, part): (usize, usize)) -> String {
        let output = &self.region.outputs[output];
        let name = self.cutter.name(output.origin);
        if output.parts.len() > 1 { format!("{name}[{part}]") } else { name }
    }
}

fn boundaries(scheduling_region: &SchedulingRegion) -> impl Iterator<Item = String> {
    scheduling_region.boundaries.iter().map(|boundary| format!("| {}", boundary.text))
}
