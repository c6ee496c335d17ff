//! llc's assembly, divided among its functions by the comments that llc writes.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::target::Llc;

/// How many times more often a block is taken to run for each loop around it.
const LOOP_WEIGHT: u64 = 8;
/// Loops deeper than this weigh no more.
const MAX_LOOP_DEPTH: u32 = 12;

/// The words of the directives and metadata that follow from the registers and scratch used.
const RESOURCES: &[&str] = &[
    "gpr_count",
    "gpr_spill_count",
    "private_segment_fixed_size",
    "next_free_",
    "accum_offset",
    "reserve_vcc",
];

/// A run of whole lines. The parts of a text add up to it.
#[derive(Clone, Copy, PartialEq)]
pub struct Part<'a> {
    pub owner: Owner<'a>,
    pub text: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Owner<'a> {
    Module,
    /// The most registers of some kind that any function uses.
    Maximum,
    Code(&'a str),
    /// A kernel's entry in the metadata.
    Metadata(&'a str),
}

pub fn parts(text: &str) -> Vec<Part<'_>> {
    let mut starts = vec![(0, Owner::Module)];
    let (mut offset, mut has_ended, mut is_in_kernels) = (0, false, false);
    for line in text.split_inclusive('\n') {
        let follows_code = ["\t.set ", ";", "\t.section\t.AMDGPU.csdata"];
        let current = &mut starts.last_mut().expect("there is a first part").1;
        let next = if let Some((_, name)) = line.split_once(" -- Begin function ") {
            has_ended = false;
            Some(Owner::Code(name.trim_end()))
        } else if line.starts_with("\t.set amdgpu.max_num_") {
            Some(Owner::Maximum)
        } else if is_in_kernels && line.starts_with("  - ") {
            Some(Owner::Metadata(""))
        } else {
            let is_over = match current {
                Owner::Module => false,
                Owner::Maximum => true,
                Owner::Code(_) => has_ended && !follows_code.iter().any(|it| line.starts_with(it)),
                Owner::Metadata(name) => {
                    let named = line.strip_prefix("    .name:").map(str::trim);
                    *name = named.unwrap_or(name);
                    !line.starts_with(' ')
                }
            };
            is_over.then_some(Owner::Module)
        };
        starts.extend(next.map(|owner| (offset, owner)));
        has_ended |= line.ends_with(" -- End function\n");
        is_in_kernels = line == "amdhsa.kernels:\n" || is_in_kernels && line.starts_with(' ');
        offset += line.len();
    }
    let ends = starts.iter().skip(1).map(|start| start.0).chain([text.len()]);
    let part = |(&(start, owner), end)| Part { owner, text: &text[start..end] };
    starts.iter().zip(ends).map(part).collect()
}

/// What one function's code takes. What llc does not state for the target is absent.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Measures {
    pub instructions: u64,
    /// Instructions, with those in loops weighted by depth.
    pub weighted: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vector_registers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scalar_registers: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub occupancy: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scratch: Option<u64>,
}

impl Measures {
    pub fn of(code: &str) -> Measures {
        let stated = |key: &str| code.split_once(key)?.1.lines().next()?.trim().parse().ok();
        let mut measures = Measures {
            vector_registers: stated("; TotalNumVgprs:").or_else(|| stated("; NumVgprs:")),
            scalar_registers: stated("; TotalNumSgprs:"),
            occupancy: stated("; Occupancy:"),
            scratch: stated("; ScratchSize:"),
            ..Measures::default()
        };
        let mut depth = 0;
        for line in code.lines() {
            if line.starts_with(".LBB") || line.starts_with("LBB") || line.contains(" %bb.") {
                depth = 0;
            }
            let is_own = line.contains("Loop Header: ") || line.contains("in Loop: ");
            if let Some((_, number)) = line.split_once("Depth=").filter(|_| is_own) {
                depth = number.trim().parse().unwrap_or(0).min(MAX_LOOP_DEPTH);
            }
            if instruction(line).is_some() {
                measures.instructions += 1;
                measures.weighted += LOOP_WEIGHT.pow(depth);
            }
        }
        measures
    }

    /// What orders two codes of which neither is worse in any way.
    pub fn cost(&self) -> (u64, u64) {
        (self.weighted, self.instructions)
    }
}

/// The instruction on a line, without its comment.
pub fn instruction(line: &str) -> Option<&str> {
    let text =
        line.strip_prefix('\t').filter(|it| it.starts_with(|c: char| c.is_ascii_alphabetic()));
    Some(text?.split(';').next()?.split("//").next()?.trim_end())
}

pub fn instructions(code: &str) -> impl Iterator<Item = &str> {
    code.lines().filter_map(instruction)
}

/// What the code does to its frame, and says of it.
pub fn frame<'a>(llc: &Llc, code: &'a str) -> BTreeSet<&'a str> {
    let described = code.lines().filter(|line| line.starts_with("\t.cfi_def_cfa"));
    instructions(code).filter_map(llc.frame_effect).chain(described).collect()
}

/// The lines of a descriptor or of metadata that no choice of registers changes, and the sections.
pub fn settings(text: &str) -> impl Iterator<Item = &str> {
    let is_setting = |line: &&str| {
        let is_yaml = line.starts_with("  ") && line.trim_start().starts_with(['.', '-']);
        is_yaml || ["\t\t.amdhsa_", "\t.section", "\t.text"].iter().any(|it| line.starts_with(it))
    };
    text.lines().filter(is_setting).filter(|line| !is_resource(line))
}

fn is_resource(line: &str) -> bool {
    RESOURCES.iter().any(|word| line.contains(word))
}

/// A kernel's `old` metadata without the hidden argument that the round trip forgets, if `new`
/// lacks it. The code and the place of every other argument are the same either way.
pub fn without_lost_argument(old: &str, new: &str) -> String {
    const LOST: &str = "hidden_dynamic_lds_size\n";
    let found = old.split_once(LOST).filter(|_| !new.contains(LOST));
    let kept =
        found.and_then(|(before, after)| Some([&before[..before.rfind("      - .")?], after]));
    kept.map_or_else(|| old.to_owned(), |kept| kept.concat())
}

/// A kernel's `old` metadata, with the counts of registers and scratch that `new` has.
pub fn with_resources_of(old: &str, new: &str) -> String {
    let counts: Vec<&str> = new.split_inclusive('\n').filter(|line| is_resource(line)).collect();
    let mut counts = counts.into_iter();
    let line = |line| if is_resource(line) { counts.next().unwrap_or(line) } else { line };
    old.split_inclusive('\n').map(line).collect()
}

/// The words of the code that could be symbols.
pub fn symbols(code: &str) -> impl Iterator<Item = &str> {
    let is_part = |c: char| c.is_alphanumeric() || matches!(c, '_' | '.' | '$');
    let addressing = instructions(code).filter(|it| it.contains('@'));
    addressing.flat_map(move |text| text.split(move |c| !is_part(c)).chain(text.split('"')))
}
