//! The text of a complete function, and of comments.

use std::fmt::{self, Write};

use super::sequence::{Finished, FinishedStep};
use crate::machine::asm::{self, CodeLine};
use crate::machine::table::IsaExtension;
use crate::machine::target::{Layout, Machine};

/// One line of a function's assembly.
pub enum TextLine {
    Instruction(String),
    Label(u32),
}

impl TextLine {
    pub fn into_instruction(self) -> Option<String> {
        match self {
            TextLine::Instruction(text) => Some(text),
            TextLine::Label(_) => None,
        }
    }
}

impl fmt::Display for TextLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            TextLine::Instruction(text) => f.write_str(text),
            TextLine::Label(number) => write!(f, "{number}:"),
        }
    }
}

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

    pub fn text(&self, machine: &Machine, layout: &Layout) -> Vec<TextLine> {
        let lines = self.steps.iter().flat_map(|step| {
            let text = match step {
                FinishedStep::Run(inst) => asm::print(machine, inst),
                FinishedStep::Wait(states) => machine.family().wait(*states),
                FinishedStep::Label(number) => return vec![TextLine::Label(*number)],
                FinishedStep::Return => layout.epilogue.unwrap_or_default().to_owned(),
            };
            text.lines().map(|line| TextLine::Instruction(line.to_owned())).collect()
        });
        lines.collect()
    }

    /// The same, to be shown.
    pub fn sequence(&self, machine: &Machine, layout: &Layout) -> Vec<String> {
        self.text(machine, layout).iter().map(TextLine::to_string).collect()
    }
}

/// A function that assembles by itself.
pub fn function(
    machine: &Machine,
    layout: &Layout,
    extensions: &[&IsaExtension],
    body: &[TextLine],
) -> String {
    let directives = extensions.iter().flat_map(|it| &it.directive);
    let mut text: String = directives.flat_map(|it| ["\t", it, "\n"]).collect();
    text += &layout.symbol.opening(machine.family().alignment(layout));
    let line = |text: &&str| TextLine::Instruction((*text).to_owned());
    let prologue: Vec<_> = layout.prologue.iter().map(line).collect();
    let epilogue = layout.epilogue.as_ref().map(line);
    let (mut literals, labels) =
        (Vec::new(), body.iter().filter(|it| matches!(it, TextLine::Label(_))).count());
    for line in prologue.iter().chain(body).chain(&epilogue) {
        let TextLine::Instruction(instruction) = line else {
            let _ = writeln!(text, "{line}");
            continue;
        };
        let instruction = machine.family().in_dialect(instruction, layout.symbol.format);
        // A table writes a constant that is loaded from after the function as `=WORD:WORD`.
        let _ = match instruction.split_once(", =") {
            Some((load, words)) => {
                literals.push(words.replace(':', ", "));
                writeln!(text, "\t{load}, {}f", labels + literals.len())
            }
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
