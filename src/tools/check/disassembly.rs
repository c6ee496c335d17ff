//! Turns what GNU's or LLVM's objdump prints into assembly, line for line.
//!
//! A line that might stand for code and is not understood is kept, so that it is reported instead
//! of being taken for nothing. That covers relocations and the `...` that stands for zeros.

use rustc_hash::FxHashSet;

use crate::read;

/// The assembly for `text`, if that is a disassembly.
pub fn assembly(text: &str) -> Option<String> {
    let lines: Vec<&str> = read::lines(text, 0..text.len()).map(|span| text[span].trim()).collect();
    let first = lines.iter().position(|line| label(line).is_some())?;
    // Where instructions start with their addresses, other lines are the source that `-S` shows.
    let has_addresses = lines[first..].iter().any(|line| addressed(line).is_some());
    let mut assembly = "\n".repeat(first);
    let (mut last_address, mut function) = (None, (first, ""));
    let mut targets = FxHashSet::default();
    for (index, &line) in lines.iter().enumerate().skip(first) {
        if let Some(name) = label(line) {
            (last_address, function) = (None, (index, name));
            let own = (index + 1..lines.len()).take_while(|&at| label(lines[at]).is_none());
            targets = own.filter_map(|at| Some(inner_target(&lines[at..], name)?.1)).collect();
            assembly += &format!("\"{}\":", name.replace('\\', "\\\\").replace('"', "\\\""));
        } else if line.starts_with("Disassembly of section") || line.contains("file format ") {
            assembly += ".text";
        } else if let Some((address, instruction)) = addressed(line) {
            let is_next = last_address.replace(address).is_none_or(|last| last < address);
            if is_next && targets.contains(&address) {
                assembly += &format!(".L{}_{address:x}: ", function.0);
            }
            assembly += &match inner_target(&lines[index..], function.1) {
                _ if !is_next => format!("relocation {}", instruction.trim_start()),
                Some((start, target)) => format!("{start} .L{}_{target:x}", function.0),
                None => without_encoding(instruction).to_owned(),
            };
        } else if line == "..." {
            assembly += ".zero";
        } else if (!has_addresses || has_address_in_comment(line)) && !line.starts_with(';') {
            assembly += without_encoding(line);
        }
        assembly.push('\n');
    }
    Some(assembly)
}

/// The name in `0000000000000010 <name>:`, whose address may be left out.
fn label(line: &str) -> Option<&str> {
    let (address, name) = line.strip_suffix(">:")?.split_once('<')?;
    is_hexadecimal(address.trim_end()).then_some(name)
}

/// If the first of `lines` ends in a place within `function`, as `b 1c <f+0x1c>` does, and has no
/// relocation: its instruction without that place, and the address.
fn inner_target<'t>(lines: &[&'t str], function: &str) -> Option<(&'t str, u64)> {
    let (own, instruction) = addressed(lines[0])?;
    let (start, symbol) = without_encoding(instruction).split_once(" <")?;
    symbol.strip_prefix(function)?.strip_prefix("+0x")?;
    let (start, target) = start.rsplit_once(char::is_whitespace)?;
    let target = u64::from_str_radix(target.trim_start_matches("0x"), 16).ok()?;
    let is_relocated = lines.get(1).and_then(|it| addressed(it)).is_some_and(|it| it.0 <= own);
    (!is_relocated).then_some((start, target))
}

/// The address that a line starts with, and the rest of it.
fn addressed(line: &str) -> Option<(u64, &str)> {
    let (address, rest) = line.split_once(':')?;
    let address = u64::from_str_radix(address, 16).ok()?;
    rest.starts_with(char::is_whitespace).then_some((address, rest))
}

/// Whether a line ends as AMDGPU's instructions do, in `// 00000000001C: 7D920000`. They have no
/// address in front, though the relocations and data of the same listing do.
fn has_address_in_comment(line: &str) -> bool {
    let comment = line.split_once("// ").and_then(|(_, comment)| comment.split_once(": "));
    comment.is_some_and(|(address, _)| address.len() >= 12 && is_hexadecimal(address))
}

/// An instruction without the bytes or words that are printed before it.
fn without_encoding(mut line: &str) -> &str {
    while let Some((word, rest)) = line.trim_start().split_once(char::is_whitespace)
        && matches!(word.len(), 2 | 8)
        && is_hexadecimal(word)
    {
        line = rest;
    }
    line.trim_start()
}

fn is_hexadecimal(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_hexdigit())
}

#[cfg(test)]
mod tests {
    use super::assembly;

    #[test]
    fn headers_addresses_encodings_and_source_go() {
        for code in [
            "   0:\t4b0003e0 \tneg\tw0, w0",
            "       0: e0 03 00 4b  \tneg\tw0, w0",
            "0:  neg\tw0, w0",
            "\t4b0003e0 \tneg\tw0, w0",
        ] {
            let text = format!("f.o: file format elf64\n\n00 <f>:\n; return -a;\n{code}\n");
            assert_eq!(assembly(&text).unwrap(), "\n\n\"f\":\n\nneg\tw0, w0\n");
        }
        assert_eq!(assembly("<f>:\n  return a;\n 0: ret").unwrap(), "\"f\":\n\nret\n");
    }

    #[test]
    fn relocations_and_elided_zeros_stay() {
        let text = "<f>:\n 0: mov w0, #0\n\t0: R_AARCH64_MOVW_UABS_G0 g\n\t...\n c: ret";
        let expected = "\"f\":\nmov w0, #0\nrelocation R_AARCH64_MOVW_UABS_G0 g\n.zero\nret\n";
        assert_eq!(assembly(text).unwrap(), expected);
    }

    #[test]
    fn a_relocation_does_not_make_source_of_amdgpu_instructions() {
        let code = "s_add_u32 s0, s0, lit(0x0) // 000000000014: 8000FF00 00000000";
        let text = format!("<f>:\n\t{code}\n\t\t0000000000000018:  R_AMDGPU_REL32_LO g\n");
        assert_eq!(assembly(&text).unwrap(), format!("\"f\":\n{code}\nR_AMDGPU_REL32_LO g\n"));
    }

    #[test]
    fn a_branch_within_its_function_gets_a_label_unless_it_is_relocated() {
        let text =
            "<f>:\n 0: cbz w0, 0x8 <f+0x8>\n 4: b 8 <f+0x8>\n 4: R_AARCH64_JUMP26 g\n 8: ret";
        let expected =
            "\"f\":\ncbz w0, .L0_8\nb 8 <f+0x8>\nrelocation R_AARCH64_JUMP26 g\n.L0_8: ret\n";
        assert_eq!(assembly(text).unwrap(), expected);
    }

    #[test]
    fn every_kind_of_line_end_is_one() {
        assert_eq!(assembly("<f>:\r 0: nop\r\n 4: ret\r").unwrap(), "\"f\":\nnop\nret\n");
    }

    #[test]
    fn assembly_is_left_alone() {
        assert_eq!(assembly("f: // <f>:\n1: ret"), None);
    }
}
