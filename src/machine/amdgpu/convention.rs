//! llc's conventions for callable functions and for shaders.

use super::generation::Amdgpu;
use super::waits::REPLAY_MODE;
use crate::ir::{ElementKind, Passed, Type};
use crate::machine::target::{ArgumentLocation, Callee, Declined, Layout};

/// How many of a pixel shader's VGPR parameters are inputs that get a register only if enabled.
const PIXEL_INPUTS: usize = 16;
/// Among those, as bits: the perspective interpolants, all interpolants, and the position's w.
const PERSPECTIVE: u32 = 0xf;
const INTERPOLANTS: u32 = 0x7f;
const POSITION_W: u32 = 1 << 11;

pub fn layout(generation: Amdgpu, callee: Callee) -> Result<Layout, Declined> {
    let Callee { function, signature, table, .. } = callee;
    let is_shader = signature.convention.starts_with("amdgpu_");
    let first = if is_shader { callee.platform.preloaded } else { 0 };
    let mut scalars = (first..30).filter(|&number| is_shader || carries_argument(callee, number));
    let PixelInputs { skipped, first_register } = PixelInputs::of(callee)?;
    // v31 holds the work-item's number.
    let mut vectors = first_register..31;
    let mut layout = Layout { is_entry_point: is_shader, ..Layout::default() };
    for parameter in &signature.parameters {
        let ty = function.dag[parameter.value].ty;
        let mut slot = if skipped.contains(&parameter.source_index) {
            ArgumentLocation {
                bank: "vgpr",
                piece: ty,
                registers: Vec::new(),
                stack: Vec::new(),
                extension: None,
            }
        } else if parameter.inreg {
            slot(generation, parameter, ty, "sgpr", &mut scalars)?
        } else {
            slot(generation, parameter, ty, "vgpr", &mut vectors)?
        };
        // Two registers that make a pair can be read as they are.
        let bank = table.bank(table.bank_named(slot.bank).expect("conventions name real banks"));
        let is_pair = |at: &[u16]| bank.may_start(at[0].into(), 2) && at[1] == at[0] + 1;
        if ty.bits() == 64 && slot.registers.chunks(2).all(is_pair) {
            slot.piece = Type::int(64);
            slot.registers = slot.registers.into_iter().step_by(2).collect();
        }
        layout.parameters.push(slot);
    }
    let (mut scalars, mut vectors) = (0..30, 0..32);
    for result in &signature.results {
        let ty = function.dag[result.value].ty;
        let is_short_float = match result.kind {
            ElementKind::Integer => false,
            ElementKind::Float => ty.bits() < 64,
            // llc takes a pair of them for an integer.
            ElementKind::BFloat => !result.is_vector,
        };
        layout.results.push(if is_shader && !is_short_float {
            slot(generation, result, ty, "sgpr", &mut scalars)?
        } else if result.inreg {
            return Err(Declined::Passing("an `inreg` result".to_owned()));
        } else {
            slot(generation, result, ty, "vgpr", &mut vectors)?
        });
    }
    layout.prologue = match (generation, is_shader) {
        (Amdgpu::Gfx12, true) => &[REPLAY_MODE],
        (Amdgpu::Gfx12, false) => &["s_wait_loadcnt_dscnt 0x0", "s_wait_kmcnt 0x0"],
        (_, true) => &[],
        (_, false) => &["s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)"],
    };
    layout.epilogue = match (generation, is_shader) {
        (_, true) => signature.results.is_empty().then_some("s_endpgm"),
        (Amdgpu::Gfx12, false) => Some("s_set_pc_i64 s[30:31]"),
        (_, false) => Some("s_setpc_b64 s[30:31]"),
    };
    Ok(layout)
}

/// Whether an SGPR is certain to be the next for the `inreg` arguments of a callable function.
fn carries_argument(Callee { processor, signature, .. }: Callee, number: u16) -> bool {
    match number {
        // Earlier processors reach scratch memory through a descriptor that is kept here.
        0..4 => processor.features.iter().any(|each| each == "gfx942-insts"),
        // These hold implicit inputs. If attributes free some of them, arguments move down.
        4..16 => false,
        _ => !signature.attributes.iter().any(|each| each.key.starts_with("amdgpu-no-")),
    }
}

/// After gfx6, lanes of 16 bits share a register by twos. Other short lanes have one each.
fn slot(
    generation: Amdgpu,
    passed: &Passed,
    ty: Type,
    bank: &'static str,
    free: &mut impl Iterator<Item = u16>,
) -> Result<ArgumentLocation, Declined> {
    let piece = match ty.bits() {
        // llc widens them to floats, which does not keep a NaN's bits.
        16 if generation == Amdgpu::Gfx6 && passed.kind != ElementKind::Integer => {
            return Err(Declined::Passing("floats of 16 bits".to_owned()));
        }
        16 if ty.is_vector() && generation != Amdgpu::Gfx6 => Type::int(32),
        bits @ ..32 => Type::int(bits),
        bits if passed.is_vector && bits % 32 != 0 => {
            return Err(Declined::Passing(format!("lanes of i{bits}")));
        }
        _ => Type::int(32),
    };
    let count = ty.size().div_ceil(piece.size());
    let registers = (0..count).map(|_| free.next()).collect::<Option<_>>();
    let registers = registers.ok_or(Declined::OnStack)?;
    let extension = passed.extension.filter(|_| !passed.is_vector).map(|how| (how, 32 * count));
    Ok(ArgumentLocation { bank, piece, registers, stack: Vec::new(), extension })
}

/// What the hardware's inputs do to the VGPR parameters of a pixel shader.
#[derive(Default)]
struct PixelInputs {
    /// The positions of the parameters that get no register.
    skipped: Vec<usize>,
    first_register: u16,
}

impl PixelInputs {
    fn of(Callee { function, signature, .. }: Callee) -> Result<PixelInputs, Declined> {
        let mut inputs = PixelInputs::default();
        if signature.convention != "amdgpu_ps" {
            return Ok(inputs);
        }
        let forced = signature.string("InitialPSInputAddr").unwrap_or("0");
        let is_octal = forced.len() > 1 && forced.starts_with('0') && !forced.starts_with("0x");
        let mut enabled = (crate::machine::expr::integer(forced).filter(|_| !is_octal))
            .ok_or_else(|| Declined::Passing(format!("inputs under the address `{forced}`")))?
            as u32;
        let is_live = function.dag.reachable(signature.results.iter().map(|result| result.value));
        let is_read = |part: &Passed| {
            function.dag.iter().any(|(_, node)| node.operands().contains(&part.value))
        };
        let parameters = signature.parameters.chunk_by(|a, b| a.source_index == b.source_index);
        let in_vgprs = parameters.filter(|parts| !parts[0].inreg);
        for (index, parts) in in_vgprs.take(PIXEL_INPUTS).enumerate() {
            if parts[1..].iter().any(|part| part.is_first_piece) {
                return Err(Declined::Passing("an aggregate to a pixel shader".to_owned()));
            } else if enabled >> index & 1 == 1 || parts.iter().any(|it| is_live[it.value.index()])
            {
                enabled |= 1 << index;
            } else if parts.iter().any(is_read) {
                // It depends on whether llc has removed the dead code by then.
                return Err(Declined::Passing(
                    "a pixel input that only dead code reads".to_owned(),
                ));
            } else {
                inputs.skipped.push(parts[0].source_index);
            }
        }
        // The hardware needs an interpolant, and a perspective one for w, so llc enables the first.
        if enabled & INTERPOLANTS == 0 || enabled & (PERSPECTIVE | POSITION_W) == POSITION_W {
            inputs.first_register = 2;
        }
        Ok(inputs)
    }
}
