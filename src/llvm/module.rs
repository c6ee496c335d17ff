//! What the text of a module says about how llc must be run on it.

use crate::read;

/// Whether the module's flags ask for position-independent code. llc does not read them itself.
pub fn is_position_independent(module: &str) -> bool {
    let flags = module.lines().filter(|line| line.starts_with('!'));
    let mut levels = flags.filter_map(|line| line.split_once("!\"PIC Level\", i32 "));
    levels.any(|(_, level)| !level.starts_with('0'))
}

/// The processors that the module's attributes name. Each overrides llc's `-mcpu`.
pub fn processors(module: &str) -> impl Iterator<Item = &str> {
    let lines = module.lines().filter(|line| !line.trim_start().starts_with([';', '!', '@']));
    let named = lines.flat_map(|line| line.split("\"target-cpu\"=\"").skip(1));
    named.filter_map(|rest| rest.split('"').next())
}

/// The functions whose first line has one of `marks`.
pub fn functions_marked(module: &str, marks: &[&str]) -> Vec<String> {
    let dump = read::functions("", module);
    let is_marked = |entry: &&read::Entry| {
        let mut words = dump.first_line(entry).split([' ', '\t', ',', '(', ')', '<', '"']);
        words.any(|word| marks.contains(&word))
    };
    dump.entries.iter().filter(is_marked).map(|entry| entry.name.clone()).collect()
}

/// The module with a name for each function that has only a number, since MIR cannot refer to one.
pub fn with_functions_named(module: &str) -> String {
    let number = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
    let defined = module.lines().filter(|line| line.starts_with("define ")).filter_map(|line| {
        let rest = line.split_once('@')?.1;
        Some(&rest[..number(rest)]).filter(|digits| !digits.is_empty())
    });
    let unnamed: rustc_hash::FxHashSet<&str> = defined.collect();
    let mut out = String::with_capacity(module.len());
    for line in module.split_inclusive('\n') {
        let mut is_quoted = false;
        for (at, c) in line.char_indices() {
            out.push(c);
            is_quoted ^= c == '"';
            if c == '@'
                && !is_quoted
                && unnamed.contains(&line[at + 1..][..number(&line[at + 1..])])
            {
                out += "__unnamed_function_";
            }
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_is_a_whole_word_of_the_signature() {
        let module = r#"define tailcc void @a() { ret void }
            define void @b(ptr %tailcc) { ret void }
            define void @"c(\41)"(<vscale x 4 x i32> %v) { ret void }"#;
        assert_eq!(functions_marked(module, &["tailcc", "vscale"]), ["a", "c(A)"]);
    }

    #[test]
    fn a_level_of_zero_is_not_position_independent() {
        assert!(is_position_independent("!0 = !{i32 8, !\"PIC Level\", i32 2}"));
        assert!(!is_position_independent("!0 = !{i32 8, !\"PIC Level\", i32 0}"));
    }
}
