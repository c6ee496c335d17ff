//! Holds each function of our build against plain llc's, and puts together the better of each.
//!
//! The round trip through MIR loses things even with no edit, so plain llc's text is the reference.
//! A function is taken from our build only if it is better and in no way worse. Functions that rely
//! on each other's text are taken together or not at all.

mod assembly;
mod fault;
mod labels;
mod ties;

use rustc_hash::FxHashMap;

pub use assembly::{Measures, instructions};
pub use fault::Fault;
pub use labels::renumbered;

use crate::target::Llc;
use assembly::{
    Owner, Part, frame, instruction, parts, settings, with_resources_of, without_lost_argument,
};
use ties::Ties;

/// The position of each function among the module's, by its name.
type Numbers<'a> = FxHashMap<&'a str, usize>;

pub struct Merged<'a> {
    llc: &'static Llc,
    parts: Vec<String>,
    pub functions: Vec<Chosen<'a>>,
    ties: Ties,
}

/// One function, with plain llc's code.
#[derive(Default)]
pub struct Chosen<'a> {
    pub name: &'a str,
    pub reference: &'a str,
    /// Why our build's code is not taken.
    pub fallback: Option<String>,
    /// How that code is itself worse, if it is.
    pub fault: Option<Fault>,
    /// Whether it has no fault, but is tied to code that has.
    pub is_dragged: bool,
    part: usize,
}

/// What may become of a function's code in our build.
#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// It is taken if it is better.
    Candidate,
    /// It is taken only with a candidate to which it is tied.
    Bystander,
    /// MIR does not say all about the function, so the code may be wrong if it differs at all.
    Lossy,
}

/// `plain` is llc's assembly, or the text of an earlier merge with it.
pub fn merge<'a>(
    llc: &'static Llc,
    plain: &'a str,
    ours: &'a str,
    standing: impl Fn(&str) -> Standing,
) -> Merged<'a> {
    let old = parts(plain);
    let new = counterparts(&old, parts(ours));
    let (is_alike, new) = (new.is_some(), new.unwrap_or_else(|| old.clone()));
    let mut functions = Vec::new();
    for (part, Part { owner, text }) in old.iter().copied().enumerate() {
        if let Owner::Code(name) = owner {
            functions.push(Chosen { name, reference: text, part, ..Chosen::default() });
        }
    }
    let numbers: Numbers = functions.iter().map(|it| it.name).zip(0..).collect();
    for function in &mut functions {
        let (standing, new) = (standing(function.name), new[function.part].text);
        function.fault = Fault::of(llc, standing, function.reference, new);
    }
    let mut is_module_alike = is_alike;
    for (old, _) in old.iter().zip(&new).filter(|(old, new)| has_other_settings(old, new)) {
        match old.owner {
            Owner::Metadata(name) if let Some(&number) = numbers.get(name) => {
                functions[number].fault.get_or_insert(Fault::Metadata);
            }
            Owner::Module | Owner::Metadata(_) => is_module_alike = false,
            Owner::Code(_) | Owner::Maximum => {}
        }
    }
    let ties = Ties::of(llc, &old, &new, &functions, &numbers);
    let gains = |function: &Chosen| {
        let (old, new) = (function.reference, new[function.part].text);
        standing(function.name) == Standing::Candidate
            && old != new
            && Measures::of(new).cost() < Measures::of(old).cost()
    };
    decide(&mut functions, &ties.groups, is_module_alike, gains);
    let parts = chosen_parts(&old, &new, &functions, &numbers, ties.is_one_group);
    Merged { llc, parts, functions, ties }
}

fn has_other_settings(old: &Part, new: &Part) -> bool {
    old.text != new.text
        && !settings(&without_lost_argument(old.text, new.text)).eq(settings(new.text))
}

/// Gives a fallback to each function, unless its group has no fault and a member that `gains`.
fn decide(
    functions: &mut [Chosen],
    groups: &[usize],
    is_module_alike: bool,
    gains: impl Fn(&Chosen) -> bool,
) {
    let (mut culprits, mut has_gain) = (vec![None; groups.len()], vec![false; groups.len()]);
    for (function, &group) in functions.iter().zip(groups) {
        culprits[group] = culprits[group].or(function.fault.map(|_| function.name));
        has_gain[group] |= gains(function);
    }
    for (function, &group) in functions.iter_mut().zip(groups) {
        function.is_dragged = function.fault.is_none() && culprits[group].is_some();
        function.fallback = match (function.fault, culprits[group]) {
            _ if !is_module_alike => Some("the module's metadata differs".to_owned()),
            (Some(fault), _) => Some(fault.to_string()),
            (_, Some(culprit)) => Some(format!("it is tied to `{culprit}`, which came out worse")),
            _ => (!has_gain[group]).then(|| "it is no shorter".to_owned()),
        };
    }
}

/// The text of each part, from the build that its function's code comes from.
fn chosen_parts(
    old: &[Part],
    new: &[Part],
    functions: &[Chosen],
    numbers: &Numbers,
    is_one_group: bool,
) -> Vec<String> {
    let is_taken = |function: &Chosen| function.fallback.is_none();
    let is_any_taken = functions.iter().any(is_taken);
    let is_all_taken = is_one_group && is_any_taken;
    let choose = |(old, new): (&Part, &Part)| {
        let takes_new = match old.owner {
            Owner::Code(name) | Owner::Metadata(name) if let Some(&number) = numbers.get(name) => {
                is_taken(&functions[number])
            }
            Owner::Maximum if !is_all_taken => {
                is_any_taken && last_number(new.text) > last_number(old.text)
            }
            _ => is_all_taken,
        };
        match old.owner {
            _ if !takes_new => old.text.to_owned(),
            Owner::Metadata(_) => with_resources_of(old.text, new.text),
            _ => new.text.to_owned(),
        }
    };
    old.iter().zip(new).map(choose).collect()
}

/// For each of the `old` parts, the one of `new` that stands for it. Functions may have moved,
/// unless debug information describes their order.
fn counterparts<'a>(old: &[Part<'a>], new: Vec<Part<'a>>) -> Option<Vec<Part<'a>>> {
    let has_moved = !old.iter().map(|part| part.owner).eq(new.iter().map(|part| part.owner));
    let is_described = || old.iter().any(|part| part.text.contains(".debug_"));
    (old.len() == new.len() && !(has_moved && is_described())).then_some(())?;
    let mut owned = FxHashMap::<Owner, Vec<Part>>::default();
    new.into_iter().rev().for_each(|part| owned.entry(part.owner).or_default().push(part));
    old.iter().map(|part| owned.get_mut(&part.owner)?.pop()).collect()
}

fn last_number(line: &str) -> Option<u64> {
    line.split_whitespace().last()?.parse().ok()
}

impl Merged<'_> {
    pub fn text(&self) -> String {
        self.parts.concat()
    }

    /// The code that `functions[index]` has now.
    pub fn code(&self, index: usize) -> &str {
        &self.parts[self.functions[index].part]
    }

    /// Whether `functions[index]` is plain instructions, about which nothing else knows anything.
    pub fn is_exchangeable(&self, index: usize) -> bool {
        let reference = self.functions[index].reference;
        let marks =
            ["Ltmp", "\t.loc\t", "LBB", "LCPI", ".amdhsa_kernel", "\thint", "\tbti", "\tpac"];
        !self.ties.is_relied_on[index]
            && frame(self.llc, reference).is_empty()
            && !marks.iter().any(|mark| reference.contains(mark))
    }

    /// Gives an exchangeable function the instructions of the complete function `assembly`, unless
    /// they need more than llc has declared for it.
    pub fn exchange(&mut self, index: usize, assembly: &str) -> bool {
        let Chosen { reference, part, .. } = self.functions[index];
        let new: Vec<&str> = instructions(assembly).collect();
        let old: Vec<&str> = instructions(reference).collect();
        let Some(declared) = (self.llc.declare_registers)(reference, &old, &new) else {
            return false;
        };
        if new.last() != old.last() || assembly.contains(".quad") {
            return false;
        }
        let (mut text, mut new) = (String::new(), Some(new));
        for line in declared.split_inclusive('\n') {
            match instruction(line) {
                Some(_) => {
                    text.extend(new.take().into_iter().flatten().flat_map(|it| ["\t", it, "\n"]))
                }
                // These comments spoke of the old instructions.
                None if ["kill:", "implicit-def:", "codeLenInByte"]
                    .iter()
                    .any(|it| line.contains(it)) => {}
                None => text += line,
            }
        }
        self.parts[part] = text;
        true
    }
}
