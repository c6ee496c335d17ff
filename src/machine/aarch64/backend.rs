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
    flags: "$nzcv",
    pinned_mask: None,
    zero_registers: &["$wzr", "$xzr"],
    constants: &["MOVi32imm", "MOVi64imm"],
    moves_for_constant: |_| 1,
    clearing_loads: &["LDR", "LDUR"],
    lane_readers: &[],
    whole_wave_marks: &[],
    lanewise_trait: "",
    cross_lane_trait: "",
    halves: ["sub_32", ""],
    low_vector: Some("dsub"),
    register_class,
    computed_spellings,
    waves: |_| None,
    frame_effect,
};

fn register_class(bank: &str, ty: Type, _: &[&str]) -> &'static str {
    match (bank, ty.size()) {
        ("gpr", ..=32) => "gpr32common",
        ("gpr", _) => "gpr64common",
        (_, ..=32) => "fpr32",
        (_, 64) => "fpr64",
        _ => "fpr128",
    }
}

/// MIR holds shifts, extensions, bit fields and logical immediates as they are encoded.
fn computed_spellings() -> Vec<(String, String, String)> {
    let mut all = Vec::new();
    let mut add = |kind: &str, mir: String, assembly| all.push((kind.to_owned(), mir, assembly));
    for (code, name) in ["lsl", "lsr", "asr", "ror"].into_iter().enumerate() {
        for by in usize::from(code == 0)..64 {
            add("shift", (code * 64 + by).to_string(), format!(", {name} #{by}"));
        }
    }
    for (code, name) in
        [(0, "uxtb"), (1, "uxth"), (2, "uxtw"), (4, "sxtb"), (5, "sxth"), (6, "sxtw")]
    {
        add("extend", (code * 8).to_string(), name.to_owned());
        (1..=4).for_each(|by| add("extend", (code * 8 + by).to_string(), format!("{name} #{by}")));
    }
    for size in [32u32, 64] {
        let [left, right, extract, insert, logical] =
            ["left", "right", "extract", "insert", "logical"].map(|kind| format!("{kind}{size}"));
        for low in 0..size {
            add(&right, format!("{low}, {}", size - 1), format!("#{low}"));
            add(&left, format!("{}, {}", (size - low) % size, size - 1 - low), format!("#{low}"));
            for width in 1..=size - low {
                let field = format!("#{low}, #{width}");
                add(&extract, format!("{low}, {}", low + width - 1), field.clone());
                add(&insert, format!("{}, {}", (size - low) % size, width - 1), field);
            }
        }
        for (code, value) in logical_immediates(size) {
            add(&logical, code.to_string(), format!("#{value:#x}"));
        }
    }
    all
}

/// Each run of ones, rotated right within a period and repeated, after its `N:immr:imms`.
fn logical_immediates(size: u32) -> impl Iterator<Item = (u32, u64)> {
    let periods = (1..=size.ilog2()).map(|power| 1u32 << power);
    let runs = periods.flat_map(|period| (1..period).map(move |ones| (period, ones)));
    runs.flat_map(move |(period, ones)| {
        let starts = (0..64).step_by(period as usize);
        let repeated = starts.fold(0u64, |all, start| all | ((1 << ones) - 1) << start);
        let length = u32::from(period == 64) << 12 | !(2 * period - 1) & 63 | (ones - 1);
        (0..period).map(move |by| (length | by << 6, repeated.rotate_right(by) >> (64 - size)))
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
