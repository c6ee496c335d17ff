//! llc's AArch64 back end.

use crate::ir::Type;
use crate::machine::target::Backend;

pub const BACKEND: Backend = Backend {
    triple: |_| "aarch64-linux-gnu",
    architectures: &["aarch64", "arm64"],
    names_cpu: false,
    last_pass: "aarch64-mi-peephole-opt",
    id_features: &[],
    lossy_marks: &[
        "tailcc",
        "swifttailcc",
        "swiftasync",
        "cxx_fast_tlscc",
        "win64cc",
        "vscale",
        "aarch64.svcount",
    ],
    float_mode: "$fpcr",
    lifts_floats: |_| false,
    exec_mask: &[],
    zero_registers: &["$wzr", "$xzr"],
    constants: &["MOVi32imm", "MOVi64imm"],
    moves_for_constant: |_| 1,
    lane_readers: &[],
    whole_wave_marks: &[],
    lanewise_trait: "",
    cross_lane_trait: "",
    lane_move: None,
    subregister,
    register_class,
    waves: |_| None,
    occupancy: None,
    issue_slots: |_| 1,
    is_stall: |_, _| false,
    frame_effect,
};

fn register_class(bank: &str, ty: Type, _: &[&str]) -> &'static str {
    match (bank, ty.size()) {
        ("gpr", ..=32) => "gpr32common",
        ("gpr", _) => "gpr64common",
        (_, 8) => "fpr8",
        (_, 16) => "fpr16",
        (_, 32) => "fpr32",
        (_, 64) => "fpr64",
        _ => "fpr128",
    }
}

fn subregister(bank: &str, offset: u32, size: u32) -> Option<&'static str> {
    Some(match (bank, offset, size) {
        ("gpr", 0, 32) => "sub_32",
        ("fpr", 0, 8) => "bsub",
        ("fpr", 0, 16) => "hsub",
        ("fpr", 0, 32) => "ssub",
        ("fpr", 0, 64) => "dsub",
        _ => return None,
    })
}

fn frame_effect(instruction: &str) -> Option<&str> {
    let (_, operands) = instruction.split_once('\t')?;
    if operands.starts_with("sp,") {
        return Some(operands.rsplit_once(", #").map_or("sp", |_| instruction));
    }
    let address = &operands[operands.find("[sp")?..];
    (address.ends_with('!') || address.starts_with("[sp],")).then_some(address)
}
