//! A function that cannot be compiled whole: its regions' instructions among its boundaries.

use super::check::virtual_claim;
use super::{Optimizer, Outcome, Refusal};
use crate::emit::{self, Names, Program, Scheduled, Step};
use crate::ir::Function;
use crate::region::{Cutter, Region, Stretch};
use crate::report::Status;

/// One region's part of a listing.
#[derive(Default)]
struct Part {
    text: Vec<String>,
    sequence: Vec<String>,
}

impl Optimizer {
    pub(super) fn list(&self, function: &Function, outcome: &mut Outcome) -> Result<(), Refusal> {
        let mut cutter = Cutter::new(&self.machine, function, self.options.assume_noundef);
        let mut parts = Vec::new();
        while let Some((stretch, region)) = cutter.next_region() {
            let solved = match region.outputs.is_empty() {
                true => Ok(Program::default()),
                false => self.solve(&region, &mut outcome.report),
            };
            let part = match solved {
                Ok(program) => {
                    program
                        .inputs
                        .iter()
                        .for_each(|each| cutter.export(region.inputs[each.0].origin));
                    let scheduled = emit::schedule(self.machine.table(), &program, 1);
                    let names = self.names(&cutter, &region, &program, &scheduled, parts.len());
                    let part = self.part(&cutter, &stretch, &region, &program, &scheduled, &names);
                    if !region.outputs.is_empty() {
                        let claim = || virtual_claim(&self.machine, &region, &program, &scheduled);
                        self.check(outcome, &scheduled.lines, &part.sequence, claim)?;
                    }
                    let steps: Vec<_> = scheduled.lines.into_iter().map(Step::Run).collect();
                    outcome.report.cost += emit::cost(self.machine.table(), self.weights, &steps);
                    part
                }
                Err(obstacle) => {
                    region.inputs.iter().for_each(|input| cutter.export(input.origin));
                    let note =
                        format!("a region of {} is left as it is: {obstacle}", stretch.block);
                    let boundaries =
                        stretch.boundaries.iter().map(|each| format!("| {}", each.text));
                    let text = [format!("({note})")].into_iter().chain(boundaries).collect();
                    outcome.report.notes.push(note);
                    Part { text, sequence: Vec::new() }
                }
            };
            parts.push((stretch.block, part));
        }

        let mut comment = |line: &str| emit::comment(&self.machine, &mut outcome.assembly, line);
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

    fn names(
        &self,
        cutter: &Cutter,
        region: &Region,
        program: &Program,
        scheduled: &Scheduled,
        number: usize,
    ) -> Names {
        let mut names = Names::new(format!(".r{number}t"));
        program
            .inputs
            .iter()
            .for_each(|&(index, _, at)| names.give(at, &region.inputs[index].name));
        for &(part, _, register) in &program.outputs {
            names.give(register, &part_name(cutter, region, part));
        }
        scheduled.lines.iter().for_each(|line| names.number_results(&self.machine, line));
        names
    }

    /// Instructions are indented, and boundaries stand behind a bar.
    fn part(
        &self,
        cutter: &Cutter,
        stretch: &Stretch,
        region: &Region,
        program: &Program,
        scheduled: &Scheduled,
        names: &Names,
    ) -> Part {
        let mut part = Part::default();
        let mut text = Vec::new();
        for (line, &stage) in scheduled.lines.iter().zip(&scheduled.stages) {
            for instruction in names.print(&self.machine, line) {
                text.push((stage, format!("  {instruction}")));
                part.sequence.push(instruction);
            }
        }
        for &(index, port, register) in &program.outputs {
            let (name, held) = (part_name(cutter, region, index), names.of(register));
            text.extend((name != held).then(|| (port.stage, format!("  {name} = {held}"))));
        }
        text.extend(
            stretch
                .boundaries
                .iter()
                .enumerate()
                .map(|(at, each)| (at, format!("| {}", each.text))),
        );
        text.sort_by_key(|(stage, _)| *stage);
        part.text = text.into_iter().map(|(_, line)| line).collect();
        part
    }
}

fn part_name(cutter: &Cutter, region: &Region, (output, part): (usize, usize)) -> String {
    let output = &region.outputs[output];
    let name = cutter.name(output.origin);
    if output.parts.len() > 1 { format!("{name}[{part}]") } else { name }
}
