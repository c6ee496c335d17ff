//! Finds a function's instructions in a file of assembly, if the text is certain to be what runs.

use std::sync::OnceLock;

use super::labels::{Statements, is_inert};
use super::reason::Unsupported;
use super::statements::{AsmStatement, Syntax, items};
use crate::machine::table::ObjectFormat;
use crate::machine::target::{Layout, Machine};

/// A file of assembly for one machine.
pub struct AssemblyFile {
    text: String,
    /// Mach-O has its own sign for comments, so the text is split once a function says which it is.
    usual: OnceLock<Statements>,
    mach_o: OnceLock<Statements>,
}

impl AssemblyFile {
    /// `text` is assembly, or what objdump prints.
    pub fn new(text: String) -> AssemblyFile {
        let text = super::disassembly::assembly(&text).unwrap_or(text);
        AssemblyFile { text, usual: OnceLock::new(), mach_o: OnceLock::new() }
    }

    /// The file's statements, and the index of a function's first.
    pub(super) fn find(
        &self,
        machine: &Machine,
        layout: &Layout,
    ) -> Result<(&Statements, usize), Unsupported<'_>> {
        let (cell, comment) = match layout.symbol.format {
            ObjectFormat::MachO => (&self.mach_o, ";"),
            _ => (&self.usual, machine.family().comment()),
        };
        let items = || items(&self.text, Syntax::with_comment(comment));
        let statements = cell.get_or_init(|| Statements::new(items(), &machine.table().known));
        // A condition, a macro or a relocation may change a function from anywhere in the file.
        if let Some(index) = statements.unknown {
            return Err(Unsupported::UnknownDirective(&statements.all[index]));
        }
        let name = &layout.symbol.name;
        match *statements.definitions(name) {
            [] => Err(Unsupported::NoLabel(name.clone())),
            [start] => Ok((statements, start)),
            _ => Err(Unsupported::SeveralLabels(name.clone())),
        }
    }

    /// What runs from a function's label to its return, or why that cannot be told. A directive
    /// that might emit code is kept, so that it is not mistaken for nothing.
    pub(super) fn body(
        &self,
        machine: &Machine,
        layout: &Layout,
    ) -> Result<Vec<&AsmStatement>, Unsupported<'_>> {
        let known = &machine.table().known;
        let (Statements { all, symbols, .. }, start) = self.find(machine, layout)?;
        let (mut body, mut is_closed) = (Vec::new(), false);
        for (index, statement) in all.iter().enumerate().skip(start) {
            is_closed |= statement.closes_function();
            if layout.epilogue.map_or(index > start && symbols.contains(&index), |_| is_closed) {
                break;
            } else if is_closed {
                // Without a return, control goes on to whatever is next put in the section.
                if statement.directive().is_none() {
                    return Err(Unsupported::FallsThrough(statement));
                }
            } else if layout.epilogue.is_some_and(|end| end.eq_ignore_ascii_case(&statement.text)) {
                return Ok(body);
            } else if !is_inert(statement, known) {
                body.push(statement);
            }
        }
        match (layout.epilogue, body.last()) {
            (None, _) => Ok(body),
            (Some(wanted), Some(last)) => Err(Unsupported::WrongEnding { last, wanted }),
            (Some(wanted), None) => Err(Unsupported::NoEnding(wanted)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::machine::target::Target;

    fn body(text: &str, name: &str, epilogue: Option<&'static str>) -> Result<Vec<String>, String> {
        let machine = "aarch64".parse::<Target>().unwrap().load(&[]).unwrap();
        let mut layout = Layout { epilogue, ..Layout::default() };
        layout.symbol.name = name.to_owned();
        let file = AssemblyFile::new(text.to_owned());
        Ok(file
            .body(&machine, &layout)
            .map_err(|why| why.to_string())?
            .iter()
            .map(ToString::to_string)
            .collect())
    }

    #[test]
    fn comments_labels_and_inert_directives_are_dropped() {
        let text = "\"a//b\": // x: y\n.cfi_startproc\n/* ret\n*/ .Lx: NEG\tw0,  w0; nop\nret\nnop";
        assert_eq!(
            body(text, "a//b", Some("ret")).unwrap(),
            ["`neg w0, w0` (line 4)", "`nop` (line 4)"]
        );
    }

    #[test]
    fn a_directive_that_emits_code_is_kept() {
        assert_eq!(body("f:\n.inst 1\nret", "f", Some("ret")).unwrap(), ["`.inst 1` (line 2)"]);
        let padded = "f:\n.p2align 4\n.p2align 4, , 8\n.balign 16, 1\nret";
        assert_eq!(body(padded, "f", Some("ret")).unwrap(), ["`.balign 16, 1` (line 4)"]);
    }

    #[test]
    fn only_a_function_without_a_return_may_fall_off_its_end() {
        assert_eq!(body("f: nop\ng: nop", "f", None).unwrap(), ["`nop` (line 1)"]);
        assert!(body("f: nop\n.data\n.text\nb g", "f", None).unwrap_err().contains("`b g`"));
        assert!(
            body("f: b g\n.size f, 4\ng: ret", "f", Some("ret")).unwrap_err().contains("`b g`")
        );
    }

    #[test]
    fn an_unknown_directive_anywhere_is_named() {
        for line in [".if 0", ".MACRO add", ".rept 2", "a .req x1", ".reloc f, R, g", "#if 0"] {
            for text in [format!("{line}\nf: ret"), format!("f: ret\n{line}")] {
                let reason = body(&text, "f", Some("ret")).unwrap_err().to_lowercase();
                assert!(reason.contains(&line.to_lowercase()), "{reason}");
            }
        }
    }

    #[test]
    fn a_label_must_be_one_that_the_assembler_defines() {
        for text in [".ascii \"\\\"; f: ret\"", ".ascii \"\nf: ret\n\"", ".end\nf: ret"] {
            assert_eq!(body(text, "f", Some("ret")).unwrap_err(), "the assembly has no label `f`");
        }
        assert!(body("f: ret\nf: ret", "f", Some("ret")).unwrap_err().contains("several"));
        assert!(body("\"a\\\"b\": ret", "a\"b", Some("ret")).is_ok());
    }
}
