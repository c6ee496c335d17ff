//! What a dump says about the machine that it is meant for.

/// A triple and a processor, as far as the dump names them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TargetHint {
    /// A triple, or only its architecture if that is all that a RUN line gives.
    pub triple: Option<String>,
    pub cpu: Option<String>,
}

/// A function's own `"target-cpu"` and `"target-features"`.
#[derive(Clone, Debug, Default)]
pub struct Subtarget {
    pub cpu: Option<String>,
    pub features: String,
}

impl TargetHint {
    /// What the command of a RUN line asks for.
    pub(super) fn of_command(command: &str) -> TargetHint {
        let option = |names: &[&str]| option_value(command, names).map(str::to_owned);
        let triple = option(&["mtriple", "triple", "target"]).or_else(|| option(&["march"]));
        TargetHint { triple, cpu: option(&["mcpu", "target-cpu"]) }
    }

    /// What an offload bundle's id says, as in `hip-amdgcn-amd-amdhsa--gfx950:xnack-`.
    pub(super) fn of_bundle(id: &str) -> TargetHint {
        let (_, target) = id.split_once('-').unwrap_or_default();
        let (triple, processor) = target.split_once("--").unwrap_or((target, ""));
        let cpu = processor.split(':').next().filter(|cpu| !cpu.is_empty());
        TargetHint { triple: Some(triple.to_owned()), cpu: cpu.map(str::to_owned) }
    }

    /// Each part from `self` if it is there, and otherwise from `other`.
    pub(super) fn or(self, other: TargetHint) -> TargetHint {
        TargetHint { triple: self.triple.or(other.triple), cpu: self.cpu.or(other.cpu) }
    }
}

/// The value in `-name=value` or `-name value`, with one dash or two.
fn option_value<'a>(command: &'a str, names: &[&str]) -> Option<&'a str> {
    let mut words = command.split([' ', '\t', '=']).filter(|word| !word.is_empty());
    words.find(|word| word.starts_with('-') && names.contains(&word.trim_start_matches('-')))?;
    words.next().map(|value| value.trim_matches(['"', '\'']))
}
