//! What must be known of llc's back end for a family, to hand it MIR and to read its assembly.

use crate::ir::Type;

pub struct Llc {
    /// The triple for a module that names none.
    pub triple: fn(&str) -> &'static str,
    /// How the family's triples start.
    pub architectures: &'static [&'static str],
    /// Whether the target's name is passed as `-mcpu`.
    pub names_cpu: bool,
    /// What lets `llvm-mc` accept whatever llc wrote.
    pub assembler_arguments: &'static [&'static str],
    /// The last pass before MIR is rewritten, and the pass after which llc takes it up again.
    pub stop_after: &'static str,
    pub start_after: &'static str,
    /// Arguments with which llc may finish the MIR in fewer registers.
    pub frugal_arguments: &'static [&'static str],

    /// The physical register of the flags.
    pub flags: &'static str,
    /// The registers that read as zero and ignore writes.
    pub zero_registers: &'static [&'static str],
    /// The pseudo-instructions whose one operand is their result.
    pub constants: &'static [&'static str],
    /// The opcodes that ignore the inactive lanes of a mask.
    pub lane_readers: &'static [&'static str],
    /// Parts of opcodes that make a function compute in inactive lanes.
    pub whole_wave_marks: &'static [&'static str],
    /// The trait of instructions that run in the active lanes only.
    pub lanewise_trait: &'static str,
    /// The trait of instructions that read another thread's lane, which no meaning shows.
    pub cross_lane_trait: &'static str,
    /// The sub-registers that are the low and the high 32 bits of 64.
    pub halves: [&'static str; 2],
    /// The register class for a bank and a size that every instruction accepts, given the
    /// target's features.
    pub register_class: fn(&str, Type, &[&str]) -> &'static str,
    /// The `spelling` forms that are too many to write: a kind, its MIR and its assembly.
    pub computed_spellings: fn() -> Vec<(String, String, String)>,

    /// Whether a caller relies on which registers its callee happens to leave alone.
    pub allocates_across_calls: bool,
    /// What an instruction does to the stack or frame pointer, if anything.
    pub frame_effect: fn(&str) -> Option<&str>,
    /// A function's text, with what it declares made true of new instructions in place of the old.
    pub declare_registers: fn(&str, &[&str], &[&str]) -> Option<String>,
}
