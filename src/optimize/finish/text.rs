//! The text of a complete function, and of comments.

use std::fmt::Write;

use super::sequence::{Finished, FinishedStep};
use crate::machine::asm::{self, CodeLine};
use crate::machine::target::{Layout, Machine};

impl Finished {
    /// The instructions, without the waits.
    pub fn insts(&self) -> Vec<asm::MachineInst> {
        let insts = self.steps.iter().filter_map(|step| match step {
            FinishedStep::Run(inst) => Some(inst.clone()),
            _ => None,
        });
        insts.collect()
    }

    /// The same with the labels and the returns, the last one included.
    pub fn lines(&self) -> Vec<CodeLine> {
        let lines = self.steps.iter().filter_map(|step| match step {
            FinishedStep::Run(inst) => Some(CodeLine::Inst(inst.clone())),
            FinishedStep::Label(number) => Some(CodeLine::Label(*number)),
            FinishedStep::Return => Some(CodeLine::Return),
            FinishedStep::Wait(_) => None,
        });
        lines.chain([CodeLine::Return]).collect()
    }

    /// One string for each instruction and each label.
    pub fn sequence(&self, machine: &Machine, layout: &Layout) -> Vec<String> {
        let texts = self.steps.iter().map(|step| match step {
            FinishedStep::Run(inst) => asm::print(machine, inst),
            FinishedStep::Wait(states) => machine.family().wait(*states),
            FinishedStep::Label(number) => format!("{number}:"),
            FinishedStep::Return => layout.epilogue.unwrap_or_default().to_owned(),
        });
        texts.flat_map(|text| text.lines().map(str::to_owned).collect::<Vec<_>>()).collect()
    }
}

/// A function that assembles by itself.
pub fn function(machine: &Machine, layout: &Layout, sequence: &[String]) -> String {
    let mut text = layout.symbol.opening(machine.family().alignment(layout));
    let body = sequence.iter().map(String::as_str);
    let (mut literals, labels) =
        (Vec::new(), sequence.iter().filter(|it| it.ends_with(':')).count());
    for instruction in layout.prologue.into_iter().chain(body).chain(layout.epilogue) {
        // A table writes a constant that is loaded from after the function as `=WORD:WORD`.
        let _ = match instruction.split_once(", =") {
            Some((load, words)) => {
                literals.push(words.replace(':', ", "));
                writeln!(text, "\t{load}, {}f", labels + literals.len())
            }
            None if instruction.ends_with(':') => writeln!(text, "{instruction}"),
            None => writeln!(text, "\t{instruction}"),
        };
    }
    for (label, words) in (labels + 1..).zip(literals) {
        let _ = writeln!(text, "\t.p2align\t3\n{label}:\t.quad\t{words}");
    }
    text + &layout.symbol.closing() + "\n"
}

/// Appends `line` as a comment. Whatever it holds, it stays one line.
pub fn comment(machine: &Machine, out: &mut String, line: &str) {
    out.extend([machine.family().comment(), " "]);
    out.extend(line.chars().map(|c| if c.is_control() { ' ' } else { c }));
    out.push('\n');
}
