//! llc's conventions for callable functions and for shaders.

use crate::ir::{ElementKind, Function, Passed, Signature, Type};
use crate::target::{Layout, Slot};

/// A pixel shader's first VGPR inputs are interpolants, which get a register only if used.
const INTERPOLANTS: usize = 16;

pub fn layout(function: &Function, signature: &Signature) -> Result<Layout, String> {
    let is_shader = match signature.convention.as_str() {
        "ccc" | "fastcc" => false,
        "amdgpu_ps" | "amdgpu_vs" | "amdgpu_gs" | "amdgpu_cs" => true,
        other => return Err(format!("the calling convention is {other}")),
    };
    // s4 to s15 hold implicit inputs, unless attributes say that some are not needed, and v31 holds
    // the work-item's number.
    let drops_implicit = signature.attributes.iter().any(|(key, _)| key.starts_with("amdgpu-no-"));
    let mut scalars = (0..30).filter(|&number| is_shader || !(4..16).contains(&number));
    let mut scalars = (&mut scalars).take(if drops_implicit && !is_shader { 4 } else { 30 });
    let mut vectors = 0..31;
    let skipped = unused_interpolants(function, signature);
    let mut layout = Layout::default();
    for parameter in &signature.parameters {
        let ty = function.dag[parameter.value].ty;
        let mut slot = if skipped.contains(&parameter.source_index) {
            Slot { bank: "vgpr", piece: ty, registers: Vec::new(), extension: None }
        } else if parameter.inreg {
            slot(parameter, ty, "sgpr", &mut scalars)?
        } else {
            slot(parameter, ty, "vgpr", &mut vectors)?
        };
        // An aligned pair can be read as it is.
        if ty.bits() == 64
            && slot.registers.chunks(2).all(|at| at[0] % 2 == 0 && at[1] == at[0] + 1)
        {
            slot.piece = Type::int(64);
            slot.registers.retain(|number| number % 2 == 0);
        }
        layout.parameters.push(slot);
    }
    let (mut scalars, mut vectors) = (0..30, 0..32);
    for result in &signature.results {
        let ty = function.dag[result.value].ty;
        let is_short_float = result.kind != ElementKind::Integer && ty.bits() < 64;
        layout.results.push(if is_shader && !is_short_float {
            slot(result, ty, "sgpr", &mut scalars)?
        } else if result.inreg {
            return Err("the result is `inreg`".to_owned());
        } else {
            slot(result, ty, "vgpr", &mut vectors)?
        });
    }
    if !is_shader {
        layout.prologue = Some("s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)");
        layout.epilogue = Some("s_setpc_b64 s[30:31]");
    } else if signature.results.is_empty() {
        layout.epilogue = Some("s_endpgm");
    }
    Ok(layout)
}

/// Lanes of 16 bits share a register by twos, and other short lanes have one each.
fn slot(
    passed: &Passed,
    ty: Type,
    bank: &'static str,
    free: &mut impl Iterator<Item = u16>,
) -> Result<Slot, String> {
    let piece = match ty.bits() {
        16 if ty.is_vector() => Type::int(32),
        bits @ ..32 => Type::int(bits),
        bits if ty.is_vector() && bits % 32 != 0 => {
            return Err(format!("{ty} is passed in pieces"));
        }
        _ => Type::int(32),
    };
    let count = ty.size().div_ceil(piece.size());
    let registers = (0..count).map(|_| free.next()).collect::<Option<_>>();
    let registers = registers.ok_or("an argument or the result is on the stack")?;
    let extension = passed.extension.filter(|_| !passed.is_vector).map(|how| (how, 32 * count));
    Ok(Slot { bank, piece, registers, extension })
}

/// The positions of the parameters that a pixel shader gives no register.
fn unused_interpolants(function: &Function, signature: &Signature) -> Vec<usize> {
    if signature.convention != "amdgpu_ps" {
        return Vec::new();
    }
    let forced = signature.attributes.iter().find(|(key, _)| key == "InitialPSInputAddr");
    let forced = forced.and_then(|(_, value)| crate::rules::integer(value)).unwrap_or(0);
    let is_live = function.dag.reachable(signature.results.iter().map(|result| result.value));
    (signature.parameters.chunk_by(|a, b| a.source_index == b.source_index))
        .filter(|parts| !parts[0].inreg)
        .take(INTERPOLANTS)
        .enumerate()
        .filter(|(index, _)| forced >> index & 1 == 0)
        .filter(|(_, parts)| parts.iter().all(|part| !is_live[part.value.index()]))
        .map(|(_, parts)| parts[0].source_index)
        .collect()
}
