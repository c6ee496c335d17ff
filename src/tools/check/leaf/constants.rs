//! What a function's symbolic operands stand for: constant pools, jump tables and its own labels.

use crate::machine::table::Known;
use crate::tools::check::labels::{ALIGNMENTS, Statements, is_inert};

/// What starts the name of a section that nothing writes to.
const READ_ONLY: [&str; 4] = [".rodata", ".rdata", ".text", "__TEXT"];

/// Every processor whose leaves are checked has instructions of this one size.
const INSTRUCTION_BYTES: i64 = 4;

/// No more of one constant is read.
const MAX_BYTES: usize = 1 << 16;

/// The objects that have been named so far.
pub struct ConstantPool<'a> {
    statements: &'a Statements,
    known: &'a Known,
    /// The place and the bytes of each. The code is one object without bytes, which starts at the
    /// first of its labels that was named.
    pub objects: Vec<(usize, Vec<u8>)>,
    /// The places that the latest jump table leads to.
    pub jump_targets: Vec<usize>,
    /// Whether a constant may lie among the code.
    allows_literals: bool,
}

impl<'a> ConstantPool<'a> {
    pub fn new(statements: &'a Statements, known: &'a Known, allows_literals: bool) -> Self {
        ConstantPool {
            statements,
            known,
            objects: Vec::new(),
            jump_targets: Vec::new(),
            allows_literals,
        }
    }

    /// The object and the offset of `LABEL` or `LABEL+NUMBER`, as the statement `user` has it.
    pub fn locate(&mut self, symbol: &str, user: usize) -> Option<(usize, i64)> {
        let (label, addend) = symbol.split_once('+').unwrap_or((symbol, "0"));
        let addend = i32::try_from(self.known.integer(addend.trim())?).ok()?;
        let (object, offset) = self.locate_place(self.statements.resolve(label.trim(), user)?)?;
        Some((object, offset + i64::from(addend)))
    }

    pub fn locate_place(&mut self, place: usize) -> Option<(usize, i64)> {
        let section = self.statements.section(place);
        READ_ONLY.iter().find(|&start| section.starts_with(start))?;
        let bytes = self.bytes(place);
        (self.allows_literals || bytes.is_empty() || !section.starts_with(".text")).then_some(())?;
        let is_same = |it: &(usize, Vec<u8>)| it.0 == place || it.1.is_empty() && bytes.is_empty();
        let Some(object) = self.objects.iter().position(is_same) else {
            self.objects.push((place, bytes));
            return Some((self.objects.len() - 1, 0));
        };
        Some((object, self.distance(self.objects[object].0, place)?))
    }

    /// The data from `place` to the next label, as far as it is understood.
    fn bytes(&mut self, place: usize) -> Vec<u8> {
        let (mut bytes, mut targets) = (Vec::new(), Vec::new());
        for (index, statement) in self.statements.all.iter().enumerate().skip(place) {
            let is_other = !bytes.is_empty() && self.statements.labelled.contains(&index);
            let is_silent = [".set", ".type", ".size"].contains(&statement.mnemonic());
            match self.data(index, &mut targets) {
                Some(data) if !is_other && bytes.len() < MAX_BYTES => bytes.extend(data),
                None if is_silent && bytes.is_empty() => {}
                _ => break,
            }
        }
        if !targets.is_empty() {
            targets.sort_unstable();
            targets.dedup();
            self.jump_targets = targets;
        }
        bytes
    }

    /// What one directive emits.
    fn data(&self, index: usize, targets: &mut Vec<usize>) -> Option<Vec<u8>> {
        let statement = &self.statements.all[index];
        if let ".zero" | ".space" = statement.mnemonic() {
            let count = usize::try_from(self.known.integer(statement.operands())?).ok()?;
            return (count <= MAX_BYTES).then(|| vec![0; count]);
        }
        let (_, width) = self.known.data_widths.iter().find(|it| it.0 == statement.mnemonic())?;
        let mut bytes = Vec::new();
        for operand in statement.operands().replace(' ', "").split(',') {
            let number = self.known.integer(operand);
            let number =
                number.or_else(|| Some(self.jump_offset(operand, index, targets)?.into()))?;
            bytes.extend(&number.to_le_bytes()[..*width]);
        }
        Some(bytes)
    }

    /// An entry of a jump table: `TO-FROM`, `(TO-FROM)>>2` or `(TO-FROM)/4`.
    fn jump_offset(&self, entry: &str, user: usize, targets: &mut Vec<usize>) -> Option<i64> {
        let scaled = entry.strip_suffix(")>>2").or(entry.strip_suffix(")/4"));
        let (difference, unit) = match scaled {
            Some(start) => (start.strip_prefix('(')?, 4),
            None => (entry, 1),
        };
        let (to, from) = difference.split_once('-')?;
        let (to, from) = (self.statements.resolve(to, user)?, self.statements.resolve(from, user)?);
        targets.push(to);
        Some(self.distance(from, to)? / unit)
    }

    /// How many bytes of code lead from one place to another, unless padding may lie between.
    fn distance(&self, from: usize, to: usize) -> Option<i64> {
        let (statements, mut bytes) = (self.statements, 0);
        let section = statements.section(from);
        (statements.section(to) == section).then_some(())?;
        for index in from.min(to)..from.max(to) {
            let (statement, own) = (&statements.all[index], statements.section(index));
            let is_free = match statement.directive() {
                _ if own != section => own.starts_with(READ_ONLY[0]),
                Some(name) if ALIGNMENTS.contains(&name) => {
                    matches!(statement.operands().split(',').next(), Some("0" | "1" | "2"))
                }
                Some(_) => is_inert(statement, self.known) || statement.closes_function(),
                None => {
                    bytes += INSTRUCTION_BYTES;
                    !statement.text.contains('=')
                }
            };
            is_free.then_some(())?;
        }
        Some(if from < to { bytes } else { -bytes })
    }
}
