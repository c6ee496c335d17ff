//! What must be known of llc's back end for a family, to hand it MIR and to read its assembly.

use crate::ir::{Signature, Type};
use crate::read::Globals;

pub struct Backend {
    /// The triple for a module that names none.
    pub triple: fn(&Globals) -> &'static str,
    /// How the family's triples start.
    pub architectures: &'static [&'static str],
    /// Whether the target's name is passed as `-mcpu`.
    pub names_cpu: bool,
    /// The last pass before MIR is rewritten.
    pub last_pass: &'static str,
    /// The features that a target id may switch on or off, as in `gfx950:xnack-`.
    pub id_features: &'static [&'static str],
    /// Words in a function's first line that mean that MIR does not say all about it.
    pub lossy_marks: &'static [&'static str],

    /// The register that says how floats are computed.
    pub float_mode: &'static str,
    /// Whether a function's float arithmetic is worth lifting and is in the mode that the table
    /// describes, denormals aside, and whether no program can observe its exceptions.
    pub lifts_floats: fn(&Signature) -> bool,
    /// The register that says which threads run, and its parts.
    pub exec_mask: &'static [&'static str],
    /// The registers that read as zero and ignore writes.
    pub zero_registers: &'static [&'static str],
    /// The pseudo-instructions whose one operand is their result.
    pub constants: &'static [&'static str],
    /// How many instructions they are known to become.
    pub moves_for_constant: fn(u64) -> u32,
    /// The opcodes that ignore the inactive lanes of a mask.
    pub lane_readers: &'static [&'static str],
    /// Parts of opcodes that make a function compute in inactive lanes.
    pub whole_wave_marks: &'static [&'static str],
    /// The trait of instructions that run in the active lanes only.
    pub lanewise_trait: &'static str,
    /// The trait of instructions that read another thread's lane, which no meaning shows.
    pub cross_lane_trait: &'static str,
    pub lane_move: Option<LaneMove>,
    /// The name of the sub-register of a bank that has some offset and size.
    pub subregister: fn(&str, u32, u32) -> Option<&'static str>,
    /// The register class for a bank and a size that every instruction accepts, given the
    /// target's features.
    pub register_class: fn(&str, Type, &[&str]) -> &'static str,

    /// How many waves the registers that a callable function's text declares leave room for.
    pub waves: fn(&str) -> Option<u64>,
    /// Absent where the number of registers in use does not limit how many threads run.
    pub occupancy: Option<Occupancy>,
    /// How many turns of a wave an instruction takes, not counting waits for memory.
    pub issue_slots: fn(&str) -> u64,
    /// Whether the first of two instructions keeps a matrix unit idle until all memory has answered.
    pub is_stall: fn(&str, &str) -> bool,
    /// What an instruction does to the stack or frame pointer, if anything.
    pub frame_effect: fn(&str) -> Option<&str>,
}

/// The move that reads another thread's register. Its operands are the register that it overwrites,
/// its source, and immediates that control which thread reads which.
pub struct LaneMove {
    pub opcode: &'static str,
    /// The trait of the entries of two sources that can read the first in the same way.
    pub user_trait: &'static str,
    /// Whether these controls leave no thread with its old value.
    pub writes_every_lane: fn(&[i128]) -> bool,
    pub user: LaneMoveUser,
}

/// The MIR of such an entry, from its opcode, whether it is on floats, and its registers. With
/// controls it reads across lanes, and its first register is the one that it overwrites.
pub type LaneMoveUser = fn(&str, bool, &[&str], Option<&[i128]>) -> Option<String>;

/// How many vector registers, and how many scalar ones.
pub type RegisterCounts = [u64; 2];

/// How a function's registers limit the waves that run at once.
pub struct Occupancy {
    /// What a virtual register of a class takes.
    pub units: fn(&str) -> RegisterCounts,
    /// How many waves there is room for, given the target's features.
    pub waves: fn(RegisterCounts, &[&str]) -> u64,
    /// How many more registers than are ever live the allocator is taken to use, at most.
    pub margin: u64,
}
