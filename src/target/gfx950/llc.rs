//! llc's AMDGPU back end.

use crate::ir::Type;
use crate::target::Llc;

pub const LLC: Llc = Llc {
    triple,
    architectures: &["amdgcn"],
    names_cpu: true,
    assembler_arguments: &[],
    stop_after: "si-shrink-instructions",
    start_after: "si-shrink-instructions",
    frugal_arguments: &["-amdgpu-use-amdgpu-trackers"],
    flags: "$scc",
    zero_registers: &[],
    constants: &["S_MOV_B64_IMM_PSEUDO", "V_MOV_B64_PSEUDO"],
    lane_readers: &["SI_IF"],
    whole_wave_marks: &["WWM", "WQM", "SET_INACTIVE", "WHOLE_WAVE"],
    lanewise_trait: "valu",
    cross_lane_trait: "reads-lane",
    halves: ["sub0", "sub1"],
    register_class,
    computed_spellings: Vec::new,
    allocates_across_calls: true,
    frame_effect,
    declare_registers,
};

/// HSA has no shaders.
fn triple(module: &str) -> &'static str {
    let shaders = ["ps", "vs", "gs", "cs", "hs", "es", "ls"].map(|kind| format!(" amdgpu_{kind} "));
    if shaders.iter().any(|kind| module.contains(kind)) { "amdgcn--" } else { "amdgcn-amd-amdhsa" }
}

fn register_class(bank: &str, ty: Type, features: &[&str]) -> &'static str {
    match (bank, ty.size() > 32) {
        ("vgpr", false) => "vgpr_32",
        ("vgpr", true) if features.contains(&"gfx942-insts") => "vreg_64_align2",
        ("vgpr", true) => "vreg_64",
        ("sgpr", false) => "sgpr_32",
        ("sgpr", true) => "sgpr_64",
        _ => "sreg_64_xexec",
    }
}

/// A kernel without calls uses s32 like any other register, but does not step it by a constant.
fn frame_effect(instruction: &str) -> Option<&str> {
    let step = instruction.strip_prefix("s_addk_i32 s32, ");
    let step = step.or_else(|| instruction.strip_prefix("s_add_i32 s32, s32, "));
    step.filter(|step| !step.starts_with('s'))
}

/// The counts of numbered registers stay, so the new instructions must keep within them.
fn declare_registers(text: &str, old: &[&str], new: &[&str]) -> Option<String> {
    let highest = |instructions: &[&str], letter: char| {
        let words = instructions.iter().flat_map(|it| it.split([' ', ',', '(', ')', '|', '-']));
        let numbers = words.filter_map(|word| word.strip_prefix(letter)?.rsplit(':').next());
        numbers.filter_map(|number| number.trim_end_matches(']').parse::<u16>().ok()).max()
    };
    let fits = ['v', 's'].into_iter().all(|letter| highest(new, letter) <= highest(old, letter));
    fits.then(|| match new.iter().any(|instruction| instruction.contains("vcc")) {
        true => text.replace(".uses_vcc, 0\n", ".uses_vcc, 1\n"),
        false => text.to_owned(),
    })
}
