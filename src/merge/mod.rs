//! Holds each function of our build against plain llc's, and puts together the better of each.
//!
//! The round trip through MIR loses things even with no edit, so plain llc's text is the reference.
//! A function is taken from our build only if it is better and in no way worse. Functions that rely
//! on each other's text are taken together or not at all.

mod assembly;
mod labels;

use rustc_hash::FxHashMap;

pub use assembly::{Measures, instructions};
pub use labels::renumbered;

use crate::target::Llc;
use assembly::{
    Owner, Part, frame, instruction, parts, settings, symbols, with_resources_of,
    without_lost_argument,
};

/// What ties all functions of a module together: labels that are numbered throughout it, and the
/// register counts that an indirect call assumes.
const MODULE_WIDE: &[&str] = &["Ltmp", ".Lpost_getpc", "amdgpu.max_num_", "OUTLINED_FUNCTION"];

pub struct Merged<'a> {
    llc: &'static Llc,
    parts: Vec<String>,
    pub functions: Vec<Chosen<'a>>,
}

/// One function, with plain llc's code.
#[derive(Default)]
pub struct Chosen<'a> {
    pub name: &'a str,
    pub reference: &'a str,
    /// Why our build's code is not taken.
    pub fallback: Option<String>,
    /// Whether that code is itself to blame, and whether code that it is tied to is.
    pub is_worse: bool,
    pub is_dragged: bool,
    /// Whether it is worse only by the registers that it takes.
    pub lacks_registers: bool,
    part: usize,
    /// Whether another function may rely on the registers that it uses.
    is_tied: bool,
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
    let numbers: FxHashMap<&str, usize> = functions.iter().map(|it| it.name).zip(0..).collect();
    let judge = |it: &Chosen| fault(llc, standing(it.name), it.reference, new[it.part].text);
    let mut faults: Vec<_> = functions.iter().map(judge).collect();
    let (mut is_one_group, mut is_module_spoiled) = (false, false);
    for (old, new) in old.iter().zip(&new).filter(|(old, new)| old.text != new.text) {
        let is_spoiled =
            !settings(&without_lost_argument(old.text, new.text)).eq(settings(new.text));
        match old.owner {
            Owner::Metadata(name) if numbers.contains_key(name) => {
                faults[numbers[name]] = faults[numbers[name]].or(is_spoiled.then_some(METADATA));
            }
            Owner::Module | Owner::Metadata(_) => {
                (is_one_group, is_module_spoiled) = (true, is_module_spoiled || is_spoiled);
            }
            Owner::Code(_) => {
                is_one_group |=
                    MODULE_WIDE.iter().any(|it| old.text.contains(it) || new.text.contains(it));
            }
            Owner::Maximum => {}
        }
    }
    let has_indirect_calls = functions.iter().any(|it| it.reference.contains("amdgpu.max_num_"));
    is_one_group |= has_indirect_calls;

    let mut calls = Vec::new();
    for (caller, function) in functions.iter().enumerate().filter(|_| llc.allocates_across_calls) {
        calls
            .extend(symbols(function.reference).filter_map(|it| Some((caller, *numbers.get(it)?))));
    }
    calls.iter().for_each(|&(_, callee)| functions[callee].is_tied = true);
    functions.iter_mut().for_each(|function| function.is_tied |= has_indirect_calls);
    let differs = functions.iter().map(|it| it.reference != new[it.part].text).collect();
    let groups = if is_one_group { vec![0; functions.len()] } else { groups(&calls, differs) };
    let (mut culprits, mut gains) = (vec![None; groups.len()], vec![false; groups.len()]);
    for ((function, &group), fault) in functions.iter().zip(&groups).zip(&faults) {
        culprits[group] = culprits[group].or(fault.map(|_| function.name));
        let (old, new) = (function.reference, new[function.part].text);
        let cost = |code| Measures::of(code).cost();
        gains[group] |=
            standing(function.name) == Standing::Candidate && old != new && cost(new) < cost(old);
    }
    for ((function, &group), fault) in functions.iter_mut().zip(&groups).zip(faults) {
        function.is_worse = fault.is_some();
        function.lacks_registers = matches!(fault, Some(SCRATCH | OCCUPANCY | CALLERS));
        function.is_dragged = fault.is_none() && culprits[group].is_some();
        function.fallback = match (fault, culprits[group]) {
            _ if !is_alike || is_module_spoiled => Some("the module's metadata differs".to_owned()),
            (Some(fault), _) => Some(fault.to_owned()),
            (_, Some(culprit)) => Some(format!("it is tied to `{culprit}`, which came out worse")),
            _ => (!gains[group]).then(|| "it is no shorter".to_owned()),
        };
    }

    let is_taken = |number: usize| functions[number].fallback.is_none();
    let is_all_taken = is_one_group && !functions.is_empty() && is_taken(0);
    let choose = |(old, new): (&Part<'a>, &Part<'a>)| {
        let takes_new = match old.owner {
            Owner::Code(name) | Owner::Metadata(name) if numbers.contains_key(name) => {
                is_taken(numbers[name])
            }
            Owner::Maximum if !is_all_taken => {
                (0..functions.len()).any(is_taken) && last_number(new.text) > last_number(old.text)
            }
            _ => is_all_taken,
        };
        match old.owner {
            _ if !takes_new => old.text.to_owned(),
            Owner::Metadata(_) => with_resources_of(old.text, new.text),
            _ => new.text.to_owned(),
        }
    };
    Merged { llc, parts: old.iter().zip(&new).map(choose).collect(), functions }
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

const SCRATCH: &str = "it uses more scratch";
const OCCUPANCY: &str = "it has lower occupancy";
const CALLERS: &str = "its registers would lower its callers' occupancy";
const METADATA: &str = "its metadata differs";

/// The first way in which `new` is worse than `old`.
fn fault(llc: &Llc, standing: Standing, old: &str, new: &str) -> Option<&'static str> {
    if old == new {
        return None;
    }
    let (before, after) = (Measures::of(old), Measures::of(new));
    let faults = [
        (standing == Standing::Lossy, "its calling convention does not survive MIR"),
        (frame(llc, old) != frame(llc, new), "its frame code differs"),
        (!settings(old).eq(settings(new)), METADATA),
        (after.instructions > before.instructions, "it is longer"),
        (after.weighted > before.weighted, "it is dearer, with loops weighted by depth"),
        (after.scratch > before.scratch, SCRATCH),
        (after.occupancy < before.occupancy, OCCUPANCY),
        (before.occupancy.is_none() && (llc.waves)(new) < (llc.waves)(old), CALLERS),
    ];
    faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
}

/// A number for each function, shared with its callers if its text or a callee's `differs`.
fn groups(calls: &[(usize, usize)], mut differs: Vec<bool>) -> Vec<usize> {
    let mut groups: Vec<usize> = (0..differs.len()).collect();
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for &(caller, callee) in calls {
            if differs[callee] && (!differs[caller] || groups[caller] != groups[callee]) {
                let least = groups[caller].min(groups[callee]);
                (groups[caller], groups[callee], differs[caller]) = (least, least, true);
                has_changed = true;
            }
        }
    }
    groups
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
        let Chosen { reference, is_tied, .. } = self.functions[index];
        let marks =
            ["Ltmp", "\t.loc\t", "LBB", "LCPI", ".amdhsa_kernel", "\thint", "\tbti", "\tpac"];
        !is_tied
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
