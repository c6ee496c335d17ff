//! Selected instructions. Those that only move registers about are the same on every target, and
//! the dialect says what the others mean.

use smallvec::{SmallVec, smallvec};

use super::Reader;
use super::syntax::{Instruction, Operand, Register};
use crate::ir::{MachineInstruction, MachineOperand, Op};
use crate::read::build::{Members, Wide, WideType};

const MOVES: [&str; 5] =
    ["COPY", "REG_SEQUENCE", "INSERT_SUBREG", "EXTRACT_SUBREG", "SUBREG_TO_REG"];
/// What defines a register though no instruction of the target is known to write it.
const NO_INSTRUCTIONS: [&str; 2] = ["PHI", "IMPLICIT_DEF"];

impl<'a> Reader<'a> {
    pub(super) fn selected(&mut self, instruction: &Instruction<'a>) -> Option<Members> {
        match instruction.opcode {
            opcode if MOVES.contains(&opcode) => {
                let ty = self.type_of(instruction.defs.first()?)?;
                let moved = self.moved(instruction.opcode, &instruction.operands, ty)?;
                Some(smallvec![moved])
            }
            // An undefined register holds whatever it held, and no instruction should clear it.
            opcode if NO_INSTRUCTIONS.contains(&opcode) => None,
            _ => self.target_instruction(instruction),
        }
    }

    fn moved(&mut self, opcode: &str, operands: &[Operand], ty: WideType) -> Option<Wide> {
        let value = match (opcode, operands) {
            // A copy with more operands reads the exec mask, and so is not its source.
            ("COPY", [source]) => {
                let register = source.register()?;
                let value = self.read(register)?;
                // The dialect may hold a value, such as a lane mask, in a type of its own.
                if register.subregister.is_none() && self.type_of(register) == Some(ty) {
                    return Some(value);
                }
                value
            }
            ("EXTRACT_SUBREG", [source, index]) => {
                let value = self.read(source.register()?)?;
                self.subregister(value, subregister_name(index)?)?
            }
            ("INSERT_SUBREG", [whole, part, index]) => {
                // As a value it would take instructions, to keep bits that are only garbage.
                let is_undefined =
                    |name| self.registers.get(name).is_some_and(|it| it.writer == "IMPLICIT_DEF");
                let whole = whole.register().filter(|whole| !is_undefined(whole.name))?;
                let (whole, (offset, part)) = (self.read(whole)?, self.part(part, index)?);
                self.builder.with_bit_field(whole, offset, part)?
            }
            ("SUBREG_TO_REG", [Operand::Immediate(0), part, index])
            | ("SUBREG_TO_REG", [part, index]) => {
                // llc also widens shift amounts in this way, whatever lies above them.
                let source = part.register().filter(|it| it.subregister.is_none())?;
                let writer = self.registers.get(source.name)?.writer;
                let is_written = !writer.is_empty()
                    && !writer.starts_with("G_")
                    && !MOVES.contains(&writer)
                    && !NO_INSTRUCTIONS.contains(&writer);
                is_written.then_some(())?;
                let (_, part) = self.part(part, index).filter(|&(offset, _)| offset == 0)?;
                let part = self.builder.merge(&[part])?;
                self.builder.resize(part, ty.size(), Op::ZExt)?
            }
            ("REG_SEQUENCE", _) if operands.len().is_multiple_of(2) => {
                let parts = operands.chunks(2).map(|pair| self.part(&pair[0], &pair[1]));
                let mut parts: SmallVec<[_; 4]> = parts.collect::<Option<_>>()?;
                parts.sort_by_key(|&(offset, _)| offset);
                let adjoin =
                    |end, (at, part): &(u32, Wide)| (*at == end).then(|| end + part.ty.size());
                parts.iter().try_fold(0, adjoin)?;
                self.builder.merge(&parts.iter().map(|&(_, part)| part).collect::<Members>())?
            }
            _ => return None,
        };
        self.builder.bitcast(value, ty)
    }

    /// A register that fills a sub-register, and that one's offset.
    fn part(&mut self, register: &Operand, index: &Operand) -> Option<(u32, Wide)> {
        let (offset, size) = self.builder.dialect.subregister(subregister_name(index)?)?;
        let value = self.read(register.register()?)?;
        (value.ty.size() == size).then_some((offset, value))
    }

    pub(super) fn subregister(&mut self, value: Wide, name: &str) -> Option<Wide> {
        let (offset, size) = self.builder.dialect.subregister(name)?;
        self.builder.bit_field(value, offset, size)
    }

    fn target_instruction(&mut self, instruction: &Instruction<'a>) -> Option<Members> {
        let (mut values, mut conditions) = (Members::new(), Members::new());
        // `None` marks the place of the next of `values`.
        let mut immediates = SmallVec::<[Option<i128>; 8]>::new();
        for operand in &instruction.operands {
            match operand {
                Operand::Immediate(immediate) => immediates.push(Some(*immediate)),
                Operand::Register(register) if register.is_def() => {}
                Operand::Register(register) if !register.is_implicit() => {
                    values.push(self.read(register)?);
                    immediates.push(None);
                }
                Operand::Register(register) if !register.is_virtual() => {
                    if self.builder.dialect.conditions(register.name) > 0 {
                        conditions.clone_from(self.conditions(register.name)?.0);
                    }
                }
                _ => return None,
            }
        }
        let size = |def: &Register| {
            let zero = || self.builder.dialect.zero_register(def.name).map(Into::into);
            self.type_of(def).or_else(zero).map_or(0, WideType::size)
        };
        let sizes: SmallVec<[u32; 2]> = instruction.defs.iter().map(size).collect();
        let count = values.len();
        values.extend(conditions);
        let mut results = self.builder.ask_dialect(&values, |dialect, dag, values| {
            let (values, flags) = values.split_at(count);
            let mut values = values.iter().copied().map(MachineOperand::Value);
            let sources = immediates.iter().map(|immediate| {
                immediate.map(MachineOperand::Immediate).or_else(|| values.next())
            });
            let sources: SmallVec<[_; 8]> = sources.collect::<Option<_>>()?;
            let (opcode, results, sources) = (instruction.opcode, &*sizes, &*sources);
            dialect.instruction(dag, &MachineInstruction { opcode, results, sources, flags })
        })?;
        for (result, def) in results.iter_mut().zip(&instruction.defs) {
            if let Some(ty) = self.type_of(def).filter(|ty| ty.size() == result.ty.size()) {
                *result = self.builder.bitcast(*result, ty)?;
            }
        }
        Some(results)
    }
}

fn subregister_name<'a>(operand: &Operand<'a>) -> Option<&'a str> {
    if let Operand::Subregister(name) = operand { Some(name) } else { None }
}
