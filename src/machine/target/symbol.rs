//! A function's symbol as llc defines it: its name, linkage, visibility and section.

use super::declined::Declined;
use crate::ir::Signature;
use crate::machine::table::ObjectFormat;

#[derive(Debug, Default)]
pub struct Symbol {
    /// As it is in the object file.
    pub name: String,
    pub format: ObjectFormat,
    binding: Binding,
    /// `hidden` or `protected`.
    visibility: Option<&'static str>,
    section: Option<String>,
    comdat: Option<String>,
    /// The power of two that the source asks for.
    alignment: u32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Binding {
    Local,
    #[default]
    Global,
    Weak,
}

impl Symbol {
    pub(super) fn new(
        name: &str,
        signature: &Signature,
        format: ObjectFormat,
    ) -> Result<Symbol, Declined> {
        // llc makes up a name, by counting through the whole module.
        if signature.is_unnamed {
            return Err(Declined::Symbol("name"));
        }
        let has = |keyword: &&str| signature.keyword(keyword).is_some();
        let prefix = match (format, has(&"private")) {
            (ObjectFormat::MachO, true) => "l_",
            (ObjectFormat::MachO, false) => "_",
            (_, true) => ".L",
            (_, false) => "",
        };
        let binding = if ["private", "internal"].iter().any(has) {
            Binding::Local
        } else if ["weak", "weak_odr", "linkonce", "linkonce_odr"].iter().any(has) {
            Binding::Weak
        } else {
            Binding::Global
        };
        let bytes = signature.keyword("align").and_then(|bytes| bytes.parse::<u64>().ok());
        let symbol = Symbol {
            // A name that starts with byte 1 is to be taken as it is.
            name: name.strip_prefix('\u{1}').map_or_else(|| [prefix, name].concat(), str::to_owned),
            format,
            binding,
            visibility: ["hidden", "protected"].into_iter().find(has),
            section: signature.keyword("section").map(str::to_owned),
            comdat: signature.keyword("comdat").map(str::to_owned),
            alignment: bytes.and_then(u64::checked_ilog2).unwrap_or(0),
        };
        // An assembler has no escape for a control character in a name, nor for a stray byte.
        let is_odd = |c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER;
        let is_unwritable = |name: &String| name.is_empty() || name.contains(is_odd);
        if symbol.section.iter().chain(&symbol.comdat).chain([&symbol.name]).any(is_unwritable) {
            return Err(Declined::Symbol("name"));
        }
        let has_own_comdat = symbol.comdat.as_ref().is_none_or(|group| *group == symbol.name);
        match format {
            ObjectFormat::Elf => Ok(symbol),
            _ if symbol.section.is_some() => Err(Declined::Symbol("section")),
            ObjectFormat::Coff if has_own_comdat => Ok(symbol),
            _ if symbol.comdat.is_some() => Err(Declined::Symbol("comdat")),
            _ => Ok(symbol),
        }
    }

    /// The directives before the code, and its label. `alignment` is the least power of two.
    pub fn opening(&self, alignment: u32) -> String {
        let name = quoted(&self.name);
        let mut directives = Vec::from_iter(self.section_directive());
        let mut declare = |directive: &str| directives.push(format!(".{directive}\t{name}"));
        match (self.binding, self.format) {
            (Binding::Local, _) => {}
            (Binding::Weak, ObjectFormat::MachO) => {
                ["globl", "weak_definition"].into_iter().for_each(&mut declare);
            }
            // In COFF it is the section that lets the linker drop copies.
            (Binding::Weak, ObjectFormat::Coff) if self.comdat.is_some() => declare("globl"),
            (Binding::Weak, _) => declare("weak"),
            (Binding::Global, _) => declare("globl"),
        }
        match (self.visibility, self.format) {
            (Some(visibility), ObjectFormat::Elf) => declare(visibility),
            (Some("hidden"), ObjectFormat::MachO) => declare("private_extern"),
            _ => {}
        }
        directives.push(format!(".p2align\t{}", alignment.max(self.alignment)));
        match self.format {
            ObjectFormat::Elf => directives.push(format!(".type\t{name},@function")),
            ObjectFormat::MachO => {}
            ObjectFormat::Coff => {
                let class = if self.binding == Binding::Local { 3 } else { 2 };
                directives.push(format!(".def\t{name}; .scl {class}; .type 32; .endef"));
            }
        }
        directives.iter().map(|each| format!("\t{each}\n")).chain([format!("{name}:\n")]).collect()
    }

    /// The directives after the code. They leave the assembler in the section where it started.
    pub fn closing(&self) -> String {
        let (name, mut text) = (quoted(&self.name), String::new());
        if self.format == ObjectFormat::Elf {
            text = format!("\t.size\t{name}, .-{name}\n");
        }
        text + if self.section_directive().is_some() { "\t.text\n" } else { "" }
    }

    fn section_directive(&self) -> Option<String> {
        let own = || format!(".text.{}", self.name);
        let operands = match (&self.section, &self.comdat) {
            (None, None) => return None,
            (_, Some(group)) if self.format == ObjectFormat::Coff => {
                format!(".text,\"xr\",discard,{}", quoted(group))
            }
            (Some(section), None) => format!("{},\"ax\",@progbits", in_quotes(section)),
            (section, Some(group)) => {
                let section = in_quotes(&section.clone().unwrap_or_else(own));
                format!("{section},\"axG\",@progbits,{},comdat", quoted(group))
            }
        };
        Some(format!(".section\t{operands}"))
    }
}

/// A name in quotes, if it needs them.
fn quoted(name: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    let starts_well =
        name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_') || name.starts_with(".L");
    if starts_well && name.chars().all(is_plain) { name.to_owned() } else { in_quotes(name) }
}

fn in_quotes(name: &str) -> String {
    format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
}
