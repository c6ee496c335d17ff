//! Names a win by the instructions that go and those that come.

use std::collections::BTreeMap;

/// MIR's instructions that only give a value another name.
const COPY_LIKE: [&str; 5] =
    ["COPY", "REG_SEQUENCE", "SUBREG_TO_REG", "INSERT_SUBREG", "IMPLICIT_DEF"];

/// All the operations that only llc's code has, and those that only ours has.
pub fn shape(llc: &[String], ours: &[String]) -> String {
    let side = |operations: Vec<(String, usize)>| {
        let counted = |(name, count)| if count > 1 { format!("{count} {name}") } else { name };
        let names: Vec<String> = operations.into_iter().map(counted).collect();
        if names.is_empty() { "nothing".to_owned() } else { names.join(", ") }
    };
    format!("{} => {}", side(surplus(llc, ours)), side(surplus(ours, llc)))
}

/// The one instruction that matters on each side, as in `V_BITOP3_B32 replaces V_XOR_B32`.
pub fn title(llc: &[String], ours: &[String]) -> String {
    // A move matters only if nothing else does. Otherwise it is the commonest operation.
    let chief = |operations: Vec<(String, usize)>| {
        let rank = |(name, count): &(String, usize)| (!is_move(name), *count, name.len());
        operations.into_iter().max_by_key(rank).map(|(name, _)| name)
    };
    match (chief(surplus(llc, ours)), chief(surplus(ours, llc))) {
        (Some(gone), Some(new)) if !is_move(&new) || is_move(&gone) => {
            format!("{new} replaces {gone}")
        }
        (Some(gone), _) => {
            match ours.iter().rev().filter_map(|it| operation(it)).find(|it| !is_move(it)) {
                Some(user) if user != gone => format!("{gone} is not needed beside {user}"),
                _ => format!("{gone} is not needed"),
            }
        }
        (None, _) => "a copy is not needed".to_owned(),
    }
}

/// The instructions of llc's whose operation we have fewer of.
pub fn gone<'a>(llc: &'a [String], ours: &[String]) -> Vec<&'a String> {
    let surplus = surplus(llc, ours);
    let is_gone = |operation: String| surplus.iter().any(|(name, _)| *name == operation);
    llc.iter().filter(|text| operation(text).is_some_and(is_gone)).collect()
}

fn is_move(operation: &str) -> bool {
    operation.to_ascii_lowercase().contains("mov")
}

/// The operations that `code` has more of than `other`, and how many more.
fn surplus(code: &[String], other: &[String]) -> Vec<(String, usize)> {
    let mut counts = BTreeMap::<String, usize>::new();
    code.iter().filter_map(|it| operation(it)).for_each(|it| *counts.entry(it).or_default() += 1);
    for operation in other.iter().filter_map(|it| operation(it)) {
        counts.entry(operation).and_modify(|count| *count = count.saturating_sub(1));
    }
    counts.into_iter().filter(|&(_, count)| count > 0).collect()
}

/// An opcode of MIR, or a mnemonic with the shift or extension of its last operand, as in
/// `add/lsl`. The encoding is left out.
fn operation(text: &str) -> Option<String> {
    let bare = |word: &str| word.trim_end_matches("_e32").trim_end_matches("_e64").to_owned();
    let mut words = text.split_once(" = ").map_or(text, |(_, rest)| rest).split([' ', ',']);
    if text.contains('%') {
        let opcode = words.find(|word| word.starts_with(char::is_uppercase))?;
        return (!COPY_LIKE.contains(&opcode)).then(|| bare(opcode));
    }
    let mnemonic = bare(words.next()?);
    let last = text.rsplit(", ").next()?.split(' ').next()?;
    let is_modifier =
        last.starts_with("ls") || ["asr", "ror"].contains(&last) || last.contains("xt");
    Some(if is_modifier && text.contains(", ") { format!("{mnemonic}/{last}") } else { mnemonic })
}

#[cfg(test)]
mod tests {
    fn title(llc: &str, ours: &str) -> String {
        let [llc, ours] = [llc, ours].map(|it| Vec::from_iter(it.split('|').map(str::to_owned)));
        super::title(&llc, &ours)
    }

    #[test]
    fn a_title_names_the_instruction_that_matters() {
        let xor = "%1:vgpr_32 = V_XOR_B32_e32 %0, %2";
        let table = "%4:sgpr_32 = S_MOV_B32 7|%1:vgpr_32 = V_BITOP3_B32_e64 %0, %4|%5 = COPY %1";
        assert_eq!(title(&[xor; 3].join("|"), table), "V_BITOP3_B32 replaces V_XOR_B32");
        let folded = title("lsr w8, w1, #3|add w0, w0, w8|ret", "add w0, w0, w1, lsr #3|ret");
        assert_eq!(folded, "add/lsr replaces lsr");
        let masked = format!("%0:vgpr_32 = V_AND_B32_e32 255, %3|{xor}");
        assert_eq!(title(&masked, xor), "V_AND_B32 is not needed beside V_XOR_B32");
    }
}
