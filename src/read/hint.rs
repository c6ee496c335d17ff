//! What a dump says about the machine that it is meant for.

/// A triple and a processor, as far as the dump names them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetHint {
    /// A triple, or only its architecture if that is all that a RUN line gives.
    pub triple: Option<String>,
    pub cpu: Option<String>,
}

/// Takes each part from the module itself if it is there, and otherwise from the first RUN line.
pub fn target_hint(text: &str) -> TargetHint {
    let option = |names: &[&str]| {
        let commands = text.match_indices("RUN:").filter_map(|(at, _)| text[at..].lines().next());
        commands.take(MAX_RUN_LINES).find_map(|command| option_value(command, names))
    };
    let triple = quoted_after(text, "target triple")
        .or_else(|| option(&["mtriple", "triple", "target"]))
        .or_else(|| option(&["march"]));
    let cpu = quoted_after(text, "\"target-cpu\"").or_else(|| option(&["mcpu", "target-cpu"]));
    TargetHint { triple: triple.map(str::to_owned), cpu: cpu.map(str::to_owned) }
}

/// How many RUN lines are searched.
const MAX_RUN_LINES: usize = 100;

/// The value in the first `key = "value"` that is not commented out.
fn quoted_after<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.match_indices(key).find_map(|(at, _)| {
        let line = text[..at].rsplit('\n').next()?;
        (!line.trim_start().starts_with(';')).then_some(())?;
        let rest = text[at + key.len()..].trim_start().strip_prefix('=')?;
        let (value, _) = rest.trim_start().strip_prefix('"')?.split_once('"')?;
        (!value.is_empty()).then_some(value)
    })
}

/// The value in `-name=value` or `-name value`, with one dash or two.
fn option_value<'a>(command: &'a str, names: &[&str]) -> Option<&'a str> {
    let mut words = command.split([' ', '\t', '=']).filter(|word| !word.is_empty());
    words.find(|word| word.starts_with('-') && names.contains(&word.trim_start_matches('-')))?;
    words.next().map(|value| value.trim_matches(['"', '\'']))
}
