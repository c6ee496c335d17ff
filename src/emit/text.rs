//! The text of a complete function, and of comments.

use std::fmt::Write;

use super::{Finished, Step};
use crate::asm;
use crate::target::{Layout, Machine};

impl Finished {
    /// The instructions, without the waits.
    pub fn lines(&self) -> Vec<asm::Line> {
        let lines = self.steps.iter().filter_map(|step| match step {
            Step::Run(line) => Some(line.clone()),
            Step::Wait(_) => None,
        });
        lines.collect()
    }

    /// One string for each instruction.
    pub fn sequence(&self, machine: &Machine) -> Vec<String> {
        let texts = self.steps.iter().map(|step| match step {
            Step::Run(line) => asm::print(machine, line),
            Step::Wait(states) => machine.family().wait(*states),
        });
        texts.flat_map(|text| text.lines().map(str::to_owned).collect::<Vec<_>>()).collect()
    }
}

/// A function that assembles by itself.
pub fn function(machine: &Machine, name: &str, layout: &Layout, sequence: &[String]) -> String {
    let (symbol, alignment) = (symbol(name), machine.family().alignment(layout));
    let mut text = format!(
        "\t.globl\t{symbol}\n\t.p2align\t{alignment}\n\t.type\t{symbol},@function\n{symbol}:\n"
    );
    let body = sequence.iter().map(String::as_str);
    let mut literals = Vec::new();
    for instruction in layout.prologue.into_iter().chain(body).chain(layout.epilogue) {
        // A table writes a constant that is loaded from after the function as `=WORD:WORD`.
        let _ = match instruction.split_once(", =") {
            Some((load, words)) => {
                literals.push(words.replace(':', ", "));
                writeln!(text, "\t{load}, {}f", literals.len())
            }
            None => writeln!(text, "\t{instruction}"),
        };
    }
    for (label, words) in (1..).zip(literals) {
        let _ = writeln!(text, "\t.p2align\t3\n{label}:\t.quad\t{words}");
    }
    text + &format!("\t.size\t{symbol}, .-{symbol}\n\n")
}

/// Appends `line` as a comment. Whatever it holds, it stays one line.
pub fn comment(machine: &Machine, out: &mut String, line: &str) {
    out.extend([machine.family().comment(), " "]);
    out.extend(line.chars().map(|c| if c.is_control() { ' ' } else { c }));
    out.push('\n');
}

fn symbol(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    if name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') && name.chars().all(is_plain)
    {
        return name.to_owned();
    }
    // The assembler has no escape for a control character in a symbol.
    let escaped = name.replace('\\', "\\\\").replace('"', "\\\"").replace(char::is_control, "_");
    format!("\"{escaped}\"")
}
