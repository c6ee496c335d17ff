//! llc's AMDGPU back end.

use crate::ir::{Signature, Type};
use crate::machine::target::{Backend, LaneMove, Occupancy, RegisterCounts};
use crate::read::Globals;

pub const GFX9: Backend = Backend {
    triple,
    architectures: &["amdgcn"],
    names_cpu: true,
    last_pass: "si-shrink-instructions",
    id_features: &["sramecc", "xnack"],
    lossy_marks: &[],
    float_mode: "$mode",
    lifts_floats,
    exec_mask: &["$exec", "$exec_lo", "$exec_hi"],
    zero_registers: &[],
    constants: &["S_MOV_B64_IMM_PSEUDO", "V_MOV_B64_PSEUDO"],
    moves_for_constant,
    lane_readers: &["SI_IF"],
    whole_wave_marks: &["WWM", "WQM", "SET_INACTIVE", "WHOLE_WAVE"],
    lanewise_trait: "valu",
    cross_lane_trait: "reads-lane",
    lane_move: Some(LaneMove {
        opcode: "V_MOV_B32_dpp",
        user_trait: "takes-dpp",
        // With all rows and banks, and with zero for a thread that has no neighbour.
        writes_every_lane: |controls| matches!(controls, [_, 0xf, 0xf, 1 | -1]),
        user: dpp_user,
    }),
    subregister,
    register_class,
    waves: |text| Some(room(declared(text)?, text.contains("; NumAgprs:"))),
    occupancy: Some(Occupancy {
        units,
        waves: |counts, features| room(counts, features.contains(&"aligned-vgprs")),
        margin: 4,
    }),
    issue_slots: |text| match text.strip_prefix("s_nop ") {
        Some(more) => 1 + more.parse().unwrap_or(0),
        None => u64::from(!text.starts_with("s_wait") && !text.starts_with("s_delay_alu")),
    },
    is_stall: |wait, next| {
        wait.contains("cnt(0)") && ["v_mfma", "v_smfmac"].iter().any(|it| next.starts_with(it))
    },
    frame_effect,
};

pub const GFX6: Backend = Backend {
    lane_move: None,
    waves: |text| declared(text).map(room_on_gfx6),
    occupancy: Some(Occupancy { units, waves: |counts, _| room_on_gfx6(counts), margin: 4 }),
    ..GFX9
};

pub const GFX12: Backend = Backend {
    // A literal may have 64 bits.
    moves_for_constant: |_| 1,
    lane_move: None,
    register_class: |bank, ty, features| match bank {
        "mask" => "sreg_32_xm0_xexec",
        _ => register_class(bank, ty, features),
    },
    waves: |text| declared(text).map(room_on_gfx12),
    occupancy: Some(Occupancy { units, waves: |counts, _| room_on_gfx12(counts), margin: 4 }),
    ..GFX9
};

/// Outside IEEE mode, where shaders start, minima and maxima pass over signalling NaNs.
fn lifts_floats(signature: &Signature) -> bool {
    let is_compute = ["ccc", "fastcc", "amdgpu_kernel"].contains(&&*signature.convention);
    signature.string("amdgpu-ieee").map_or(is_compute, |mode| mode == "true")
}

/// In the DPP form of an instruction on floats, each source follows its modifiers.
fn dpp_user(
    opcode: &str,
    is_float: bool,
    registers: &[&str],
    controls: Option<&[i128]>,
) -> Option<String> {
    let (flag, modifiers, mode) =
        if is_float { ("nofpexcept ", "0, ", "implicit $mode, ") } else { ("", "", "") };
    let name = opcode.strip_suffix("_e32")?;
    let operands = match (registers, controls) {
        ([a, b], None) => format!("e32 {a}, {b}"),
        ([old, a, b], Some([pattern, rows, banks, has_zeros])) => {
            format!(
                "dpp {old}, {modifiers}{a}, {modifiers}{b}, {pattern}, {rows}, {banks}, {}",
                has_zeros & 1
            )
        }
        _ => return None,
    };
    Some(format!("{flag}{name}_{operands}, {mode}implicit $exec"))
}

/// A constant that is neither inline nor a literal is made a half at a time.
fn moves_for_constant(bits: u64) -> u32 {
    let is_inline = (-16..0).contains(&(bits as i64))
        || [0.5, 1.0, 2.0, 4.0].contains(&f64::from_bits(bits).abs());
    if is_inline || bits >> 32 == 0 || bits >> 32 == bits & 0xffff_ffff { 1 } else { 2 }
}

/// The registers that a function's text declares. A count that depends on a callee is
/// `max(OWN, ...)`.
fn declared(text: &str) -> Option<RegisterCounts> {
    let count = |key: &str| -> Option<u64> {
        let rest = text.split_once(key)?.1.trim_start_matches("max(");
        rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    let vectors = count(".num_vgpr, ")?.max(1).next_multiple_of(4) + count(".num_agpr, ")?;
    Some([vectors, count(".numbered_sgpr, ")?])
}

/// Processors with accumulation registers have 512 of both kinds for eight waves, and the others
/// 256 for ten.
fn room([vectors, scalars]: RegisterCounts, has_accumulators: bool) -> u64 {
    let by_vectors = match has_accumulators {
        true => (512 / vectors.max(1).next_multiple_of(8)).min(8),
        false => (256 / vectors.max(1).next_multiple_of(4)).min(10),
    };
    // Six more scalar registers hold VCC and the like, and there are 800 in all.
    by_vectors.min(800 / scalars.saturating_add(6))
}

/// There are 512 scalar registers, and VCC takes two of a wave's. llc counts on five waves at least.
fn room_on_gfx6([vectors, scalars]: RegisterCounts) -> u64 {
    let scalars = scalars.min(100) + 2;
    room([vectors, 0], false).min((512 / scalars.next_multiple_of(8)).max(5))
}

/// Each wave has all the scalar registers that it can name.
fn room_on_gfx12([vectors, _]: RegisterCounts) -> u64 {
    (1024 / vectors.max(1).next_multiple_of(16)).min(16)
}

/// A class is named by its file and its bits, as `vreg_128_align2` and `sreg_64_xexec` are.
fn units(class: &str) -> RegisterCounts {
    let bits = class.split('_').find_map(|part| part.parse::<u64>().ok()).unwrap_or(0);
    if class.starts_with(['v', 'a']) { [bits.div_ceil(32), 0] } else { [0, bits.div_ceil(32)] }
}

/// HSA has no shaders.
fn triple(module: &Globals) -> &'static str {
    let stages = ["ps", "vs", "gs", "cs", "hs", "es", "ls"];
    let is_shader =
        |word: &str| word.strip_prefix("amdgpu_").is_some_and(|it| stages.contains(&it));
    if module.functions_with(is_shader).next().is_some() { "amdgcn--" } else { "amdgcn-amd-amdhsa" }
}

fn subregister(_: &str, offset: u32, size: u32) -> Option<&'static str> {
    ["sub0", "sub1"].get(offset as usize / 32).copied().filter(|_| size == 32)
}

fn register_class(bank: &str, ty: Type, features: &[&str]) -> &'static str {
    match (bank, ty.size() > 32) {
        ("vgpr", false) => "vgpr_32",
        ("vgpr", true) if features.contains(&"aligned-vgprs") => "vreg_64_align2",
        ("vgpr", true) => "vreg_64",
        ("sgpr", false) => "sgpr_32",
        ("sgpr", true) => "sgpr_64",
        _ => "sreg_64_xexec",
    }
}

/// A kernel without calls uses s32 like any other register, but does not step it by a constant.
fn frame_effect(instruction: &str) -> Option<&str> {
    let starts = [
        "s_addk_i32 s32, ",
        "s_add_i32 s32, s32, ",
        "s_addk_co_i32 s32, ",
        "s_add_co_i32 s32, s32, ",
    ];
    let step = starts.iter().find_map(|start| instruction.strip_prefix(start));
    step.filter(|step| !step.starts_with('s'))
}
