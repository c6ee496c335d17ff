//! Tells the pure instructions from the pinned ones, and reads those that only move bits.

use smallvec::SmallVec;

use super::function::{Inst, MachineFunction, Operation, Read, RegKind, Subregister};
use super::syntax::{MirOperand, MirRegister, RegisterFlags};
use crate::ir::{Dialect, PhysicalRegister};

/// How many copies are followed back to the instruction that wrote a register.
const MAX_COPIES: usize = 8;

/// Gives each instruction its operation. The reads of a move are put in the order that it asks for.
pub fn classify(function: &mut MachineFunction, dialect: &dyn Dialect) {
    // After register allocation there are no values to follow.
    if function.regs.values().all(|reg| reg.kind != RegKind::Virtual) {
        return;
    }
    for id in function.insts.keys() {
        function.insts[id].is_reselectable = is_reselectable(function, &function.insts[id]);
        let inst = &function.insts[id];
        let (operation, reads) = match inst.syntax.opcode {
            _ if !is_pure(function, inst, dialect) => continue,
            "PHI" | "G_PHI" | "IMPLICIT_DEF" => continue,
            "COPY" | "EXTRACT_SUBREG" | "INSERT_SUBREG" | "SUBREG_TO_REG" | "REG_SEQUENCE" => {
                let Some(found) = as_move(function, inst, dialect) else { continue };
                found
            }
            opcode if opcode.starts_with("G_") => (Operation::Generic, inst.reads.clone()),
            _ => (Operation::Selected, inst.reads.clone()),
        };
        (function.insts[id].operation, function.insts[id].reads) = (operation, reads);
    }
}

fn is_pure(function: &MachineFunction, inst: &Inst, dialect: &dyn Dialect) -> bool {
    let is_value = |register: &MirRegister| match function.reg(register.name) {
        Some(reg) => {
            let is_hidden_def = register.is_def() && register.is_implicit();
            let is_undefined = register.flags.contains(RegisterFlags::UNDEF);
            !(function.regs[reg].is_variable || is_hidden_def || is_undefined)
        }
        None => match dialect.physical_register(register.name) {
            PhysicalRegister::Flags { .. } => register.is_implicit(),
            PhysicalRegister::ExecMask | PhysicalRegister::FloatMode => register.is_implicit(),
            PhysicalRegister::Zero | PhysicalRegister::Other => register.is_dead(),
        },
    };
    !inst.writes.is_empty()
        && inst.syntax.memory_operands.is_empty()
        && is_ordinary(inst)
        && inst.syntax.registers().all(is_value)
}

/// Whether nothing but its operands and its place matter to LLVM.
fn is_ordinary(inst: &Inst) -> bool {
    let syntax = &inst.syntax;
    let is_of_frame = syntax.flags.iter().any(|flag| flag.starts_with("frame-"));
    !(inst.is_barrier || syntax.is_bundled || is_of_frame)
        && syntax.annotations.iter().all(|each| each.starts_with("debug-location"))
}

fn is_reselectable(function: &MachineFunction, inst: &Inst) -> bool {
    let is_value = |register: &MirRegister| match function.reg(register.name) {
        Some(reg) => {
            let odd = RegisterFlags::IMPLICIT | RegisterFlags::UNDEF | RegisterFlags::EARLY_CLOBBER;
            !function.regs[reg].is_variable && !register.flags.intersects(odd)
        }
        None => register.is_implicit() && !register.is_def(),
    };
    let syntax = &inst.syntax;
    let is_plain = match &syntax.memory_operands[..] {
        [] => syntax.targets().count() == 1 && syntax.operands.len() > 1,
        accesses => accesses.iter().all(|each| is_plain_access(each)),
    };
    is_plain && is_ordinary(inst) && syntax.registers().all(is_value)
}

/// Whether a memory operand has only harmless words before its size. A target's own are quoted.
fn is_plain_access(operand: &str) -> bool {
    const HARMLESS: [&str; 5] = ["load", "store", "non-temporal", "dereferenceable", "invariant"];
    let words = operand.trim_start_matches('(').split_whitespace();
    let mut words = words.take_while(|word| !word.starts_with('('));
    words.all(|word| HARMLESS.contains(&word) || word.starts_with('"'))
}

/// The operation of one of LLVM's opcodes that move bits, if all the sizes agree.
fn as_move<'a>(
    function: &MachineFunction<'a>,
    inst: &Inst<'a>,
    dialect: &dyn Dialect,
) -> Option<(Operation, Vec<Read<'a>>)> {
    use MirOperand::{Immediate, Register, Subregister as Index};
    let &[result] = &inst.writes[..] else { return None };
    let (size, reads) = (function.size(result.into())?, &inst.reads[..]);
    let is_whole = |read: Read| function.size(read) == Some(size);
    // The offset of a sub-register that `read` fills.
    let place = |read: Read, name: &str| {
        let (offset, bits) = dialect.subregister(name)?;
        (function.size(read) == Some(bits) && offset + bits <= size).then_some(offset)
    };
    Some(match (inst.syntax.opcode, &inst.syntax.operands[..], reads) {
        ("COPY", [Register(_), rest @ ..], &[source]) if is_whole(source) => {
            (if rest.is_empty() { Operation::Copy } else { Operation::MaskedCopy }, reads.into())
        }
        ("EXTRACT_SUBREG", &[Register(_), Index(name)], &[Read { reg, part: None }]) => {
            let (offset, size) = dialect.subregister(name)?;
            let source = Read { reg, part: Some(Subregister { name, offset, size }) };
            is_whole(source).then(|| (Operation::Copy, vec![source]))?
        }
        // As a value, an insertion into an undefined register would take instructions to keep
        // bits that are only garbage.
        ("INSERT_SUBREG", &[Register(_), Register(_), Index(name)], &[whole, part])
            if is_whole(whole) && !function.is_undefined(whole.reg) =>
        {
            (Operation::Insert { offset: place(part, name)? }, reads.into())
        }
        // LLVM 23 dropped the first operand.
        (
            "SUBREG_TO_REG",
            &[Immediate(0), Register(_), Index(name)] | &[Register(_), Index(name)],
            &[low],
        ) if place(low, name) == Some(0) && has_zeros_above(function, low, dialect) => {
            (Operation::ZeroExtend, reads.into())
        }
        ("REG_SEQUENCE", operands, _) if operands.len() == 2 * reads.len() => {
            let parts = operands.chunks(2).zip(reads).map(|(pair, &read)| match *pair {
                [Register(_), Index(name)] => Some((place(read, name)?, read)),
                _ => None,
            });
            let mut parts: SmallVec<[_; 4]> = parts.collect::<Option<_>>()?;
            parts.sort_by_key(|&(offset, _)| offset);
            let adjoin = |end, &(at, read): &(u32, Read)| {
                Some(at + function.size(read)?).filter(|_| at == end)
            };
            (parts.iter().try_fold(0, adjoin)? == size).then_some(())?;
            (Operation::Concat, parts.into_iter().map(|(_, read)| read).collect())
        }
        _ => return None,
    })
}

/// Whether the instruction that wrote a register cleared the bits above it. `SUBREG_TO_REG 0`
/// claims so of any source, but llc also widens shift amounts with it, whatever lies above them.
fn has_zeros_above<'a>(
    function: &MachineFunction<'a>,
    mut read: Read<'a>,
    dialect: &dyn Dialect,
) -> bool {
    for _ in 0..MAX_COPIES {
        let reg = &function.regs[read.reg];
        let is_whole = read.part.is_none() && !reg.is_variable;
        let Some(inst) = function.definition(read.reg).filter(|_| is_whole) else { break };
        if inst.operation != Operation::Copy {
            return reg.class.is_some_and(|it| dialect.clears_upper_bits(inst.syntax.opcode, it));
        }
        read = inst.reads[0];
    }
    false
}
