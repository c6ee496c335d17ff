//! Writes raised code as instructions of generic MIR.
//!
//! satsel does not know a target's legalizer. In a function that is legalized, an instruction is
//! known to be legal only if the function has one of the same opcode, types and banks already.

use rustc_hash::FxHashMap;

use super::edit::{self, TextEdit};
use super::raise::Raised;
use crate::ir::{Node, Op, Type, Value, mask, signed};
use crate::read::{GenericForm, GenericRegisters, LocalId, Outline, RegisterShape};

/// Why a cheaper form is not written.
#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    #[error("generic MIR has no opcode for `{}`", .0.name())]
    NoOpcode(Op),
    #[error("the function is legalized, and `{0}` may not be legal")]
    MaybeIllegal(String),
}

#[derive(Clone, PartialEq)]
struct GenericRegister<'a> {
    name: String,
    shape: RegisterShape<'a>,
}

/// An instruction, with its operands as they are written.
struct GenericLine<'a> {
    results: Vec<GenericRegister<'a>>,
    operation: String,
}

pub struct GenericPrinter<'a> {
    code: &'a Raised,
    outline: &'a Outline<'a>,
    registers: &'a GenericRegisters<'a>,
    inputs: &'a [LocalId],
    fresh_name: &'a mut dyn FnMut() -> String,
    /// The bank of the output that is being written, which all its new values get.
    bank: Option<&'a str>,
    printed: FxHashMap<Value, GenericRegister<'a>>,
    parts: FxHashMap<(Value, Type), Vec<GenericRegister<'a>>>,
    lines: Vec<GenericLine<'a>>,
}

type Printed<'a> = Result<GenericRegister<'a>, Unwritable>;

impl<'a> GenericPrinter<'a> {
    pub fn new(
        code: &'a Raised,
        (outline, registers): (&'a Outline<'a>, &'a GenericRegisters<'a>),
        inputs: &'a [LocalId],
        fresh_name: &'a mut dyn FnMut() -> String,
    ) -> Self {
        let (bank, printed, parts, lines) = Default::default();
        GenericPrinter { code, outline, registers, inputs, fresh_name, bank, printed, parts, lines }
    }

    /// The instructions that make `local` the output with this index, beyond those that the outputs
    /// before it needed.
    pub fn output(&mut self, index: usize, local: LocalId) -> Result<Vec<String>, Unwritable> {
        self.bank = self.registers.banks[local];
        let output = self.code.outputs[index];
        let mut value = self.value(output)?;
        if self.lines.last().is_none_or(|last| last.results != [value.clone()]) {
            value = self.push("COPY", self.code.dag[output].ty, &[value])?;
        }
        let last = self.lines.last_mut().map(|last| &mut last.results[0]);
        for register in self.printed.values_mut().chain(last).filter(|it| **it == value) {
            register.name.clone_from(&self.outline.locals[local].name);
        }
        let line = |GenericLine { results, operation }| {
            let results = results.iter().map(|it: &GenericRegister| {
                format!("{}:{}({})", it.name, it.shape.bank.unwrap_or("_"), spelled(it.shape))
            });
            format!("{} = {operation}", Vec::from_iter(results).join(", "))
        };
        Ok(self.lines.drain(..).map(line).collect())
    }

    fn value(&mut self, value: Value) -> Printed<'a> {
        if let Some(known) = self.printed.get(&value) {
            return Ok(known.clone());
        }
        let node = self.code.dag[value];
        let printed = match node.op {
            Op::Input => {
                let local = self.inputs[node.payload as usize];
                let shape =
                    RegisterShape { bank: self.registers.banks[local], ..self.shape(node.ty) };
                GenericRegister { name: self.outline.locals[local].name.clone(), shape }
            }
            Op::Const => self.constant(node.ty, node.payload)?,
            Op::Poison | Op::Undef => self.push("G_IMPLICIT_DEF", node.ty, &[])?,
            Op::Lo | Op::Hi => {
                self.parts(node.operands()[0], node.ty)?[usize::from(node.op == Op::Hi)].clone()
            }
            Op::Extract => self.lane(node.operands()[0], self.index(node)?)?,
            Op::Splat | Op::Insert if node.ty.is_vector() => {
                let lanes = (0..node.ty.lanes()).map(|lane| self.lane(value, lane));
                let lanes: Vec<_> = lanes.collect::<Result<_, _>>()?;
                self.push("G_BUILD_VECTOR", node.ty, &lanes)?
            }
            _ => self.operation(node)?,
        };
        self.printed.insert(value, printed.clone());
        Ok(printed)
    }

    fn operation(&mut self, node: Node) -> Printed<'a> {
        use Op::*;
        let (Node { op, ty, .. }, code) = (node, self.code);
        let from = code.dag[node.operands()[0]].ty;
        let opcode = format!("G_{}", op.name().replace('.', "").to_ascii_uppercase());
        if let (Shl | LShr | AShr, &[shifted, amount]) = (op, node.operands())
            && let Some(amount) = code.dag.as_constant(amount).filter(|_| !ty.is_vector())
        {
            let shifted = self.value(shifted)?;
            let amount = self.constant(self.amount_type(&opcode, ty, amount), amount)?;
            return self.push(&opcode, ty, &[shifted, amount]);
        }
        let sources = &node.operands()[..node.operands().len() - usize::from(op == Shuffle)];
        let operands: Vec<_> =
            sources.iter().map(|&it| self.value(it)).collect::<Result<_, _>>()?;
        match op {
            Add | Sub | Mul | UDiv | SDiv | URem | SRem | And | Or | Xor | Shl | LShr | AShr
            | UMulH | SMulH | Select | Freeze | ZExt | SExt | Trunc | Bitcast | Fshl | Fshr
            | UMin | UMax | SMin | SMax | UAddSat | USubSat | SAddSat | SSubSat | Ctpop | Bswap
            | Bitreverse | Abs | Ctlz | Cttz => self.push(&opcode, ty, &operands),
            Eq | Ne | Ult | Ule | Slt | Sle => {
                let text = format!("intpred({}), {}", op.name(), list(&operands));
                Ok(self.write("G_ICMP", &[self.shape(ty)], &operands, &text)?.remove(0))
            }
            UAddO | SAddO | SSubO | UMulO | SMulO => {
                let results = [from, ty].map(|it| self.shape(it));
                Ok(self.write(&opcode, &results, &operands, &list(&operands))?.remove(1))
            }
            ReduceAdd | ReduceUMin | ReduceUMax | ReduceSMin | ReduceSMax => {
                self.push(&opcode.replace("REDUCE", "VECREDUCE_"), ty, &operands)
            }
            FNeg | FAbs => {
                let sign = 1 << (ty.bits() - 1);
                let (opcode, bits) = if op == FNeg { ("G_XOR", sign) } else { ("G_AND", sign - 1) };
                let bits = self.constant(ty, ty.splat(bits))?;
                self.push(opcode, ty, &[operands[0].clone(), bits])
            }
            Concat if from.is_vector() => self.push("G_CONCAT_VECTORS", ty, &operands),
            Concat if ty.is_vector() => self.push("G_BUILD_VECTOR", ty, &operands),
            Concat => self.push("G_MERGE_VALUES", ty, &operands),
            // Which masks are legal does not show in the types.
            Shuffle if from.is_vector() && ty.is_vector() && !self.registers.is_legalized => {
                let selector = node.operands()[2];
                let bits = code.dag.as_constant(selector).ok_or(Unwritable::NoOpcode(op))?;
                let lanes = (0..ty.lanes()).map(|lane| code.dag[selector].ty.lane(bits, lane));
                let lanes =
                    lanes.map(|it| (it < (2 * from.lanes()).into()).then(|| it.to_string()));
                let lanes: Vec<_> = lanes.collect::<Option<_>>().ok_or(Unwritable::NoOpcode(op))?;
                let text = format!("{}, shufflemask({})", list(&operands), lanes.join(", "));
                Ok(self.write("G_SHUFFLE_VECTOR", &[self.shape(ty)], &operands, &text)?.remove(0))
            }
            _ => Err(Unwritable::NoOpcode(op)),
        }
    }

    /// A legalizer gives the amount of a shift a type of its own.
    fn amount_type(&self, opcode: &str, ty: Type, amount: u128) -> Type {
        let forms = self.registers.forms.iter().filter(|_| self.registers.is_legalized);
        let alike = forms.filter(|it| it.opcode == opcode && it.registers[0] == self.shape(ty));
        let widths = alike.filter_map(|form| Some(form.registers.get(2)?.bits));
        widths.filter(|&bits| amount <= mask(bits)).max().map_or(ty, Type::int)
    }

    /// The lane that an `extract` or an `insert` names.
    fn index(&self, node: Node) -> Result<u32, Unwritable> {
        let (dag, operands) = (&self.code.dag, node.operands());
        let (from, index) = (dag[operands[0]].ty, dag.as_constant(operands[operands.len() - 1]));
        let index = index.filter(|&it| from.is_vector() && it < from.lanes().into());
        index.map(|it| it as u32).ok_or(Unwritable::NoOpcode(node.op))
    }

    /// A lane of a vector, without making the vector if that is only put together.
    fn lane(&mut self, vector: Value, lane: u32) -> Printed<'a> {
        let node = self.code.dag[vector];
        match node.op {
            Op::Splat => self.value(node.operands()[0]),
            Op::Insert if self.index(node)? == lane => self.value(node.operands()[1]),
            Op::Insert => self.lane(node.operands()[0], lane),
            Op::Const => self.constant(node.ty.element(), node.ty.lane(node.payload, lane)),
            Op::Poison | Op::Undef => self.push("G_IMPLICIT_DEF", node.ty.element(), &[]),
            _ => Ok(self.parts(vector, node.ty.element())?[lane as usize].clone()),
        }
    }

    /// A value cut into parts of one type, from the lowest.
    fn parts(&mut self, whole: Value, ty: Type) -> Result<&[GenericRegister<'a>], Unwritable> {
        if !self.parts.contains_key(&(whole, ty)) {
            let shapes =
                vec![self.shape(ty); (self.code.dag[whole].ty.size() / ty.size()) as usize];
            let source = [self.value(whole)?];
            let parts = self.write("G_UNMERGE_VALUES", &shapes, &source, &list(&source))?;
            self.parts.insert((whole, ty), parts);
        }
        Ok(&self.parts[&(whole, ty)])
    }

    fn constant(&mut self, ty: Type, bits: u128) -> Printed<'a> {
        if ty.is_vector() {
            let (mut made, mut lanes) = (FxHashMap::default(), Vec::new());
            for bits in (0..ty.lanes()).map(|lane| ty.lane(bits, lane)) {
                let lane =
                    made.remove(&bits).map_or_else(|| self.constant(ty.element(), bits), Ok)?;
                lanes.push(made.entry(bits).or_insert(lane).clone());
            }
            return self.push("G_BUILD_VECTOR", ty, &lanes);
        }
        // Where the function makes its constants in another bank, this one is copied from there.
        let (own, forms) = (self.shape(ty), self.registers.forms.iter());
        let shapes = forms.filter(|it| it.opcode == "G_CONSTANT").map(|it| it.registers[0]);
        let shapes = shapes.filter(|it| it.bits == own.bits && self.registers.is_legalized);
        let shape = shapes.min_by_key(|&it| it != own).unwrap_or(own);
        let text = format!("i{} {}", ty.bits(), signed(bits, ty.bits()));
        let made = self.write("G_CONSTANT", &[shape], &[], &text)?.remove(0);
        if shape == own { Ok(made) } else { self.push("COPY", ty, &[made]) }
    }

    fn shape(&self, ty: Type) -> RegisterShape<'a> {
        RegisterShape { bits: ty.bits(), lanes: ty.lanes(), bank: self.bank }
    }

    /// Adds an instruction of one result, whose operands are all registers.
    fn push(&mut self, opcode: &str, ty: Type, operands: &[GenericRegister<'a>]) -> Printed<'a> {
        Ok(self.write(opcode, &[self.shape(ty)], operands, &list(operands))?.remove(0))
    }

    /// Adds an instruction that reads `operands`, which `text` names, and gives its results.
    fn write(
        &mut self,
        opcode: &str,
        results: &[RegisterShape<'a>],
        operands: &[GenericRegister<'a>],
        text: &str,
    ) -> Result<Vec<GenericRegister<'a>>, Unwritable> {
        let shapes = results.iter().copied().chain(operands.iter().map(|it| it.shape));
        let form = GenericForm { opcode, registers: shapes.collect() };
        let is_rename = opcode == "COPY" && form.registers[0] == form.registers[1];
        if self.registers.is_legalized && !is_rename && !self.registers.forms.contains(&form) {
            let shapes = form.registers.iter().map(|&it| match it.bank {
                Some(bank) => format!("{bank}({})", spelled(it)),
                None => spelled(it),
            });
            let shapes = Vec::from_iter(shapes).join(", ");
            return Err(Unwritable::MaybeIllegal(format!("{opcode} {shapes}")));
        }
        let name = |&shape| GenericRegister { name: (self.fresh_name)(), shape };
        let results: Vec<_> = results.iter().map(name).collect();
        let operation = format!("{opcode} {text}").trim_end().to_owned();
        self.lines.push(GenericLine { results: results.clone(), operation });
        Ok(results)
    }
}

/// The text of `new`, which is all of one function, without the constants that have lost their last
/// user since `old`. It is `None` if there are none.
pub fn without_idle_constants(old: &Outline, new: &Outline) -> Option<String> {
    let (before, now) = (old.generic.as_ref()?, new.generic.as_ref()?);
    let were_used = old.locals.iter().filter(|(id, _)| before.constant_uses[*id] > 0);
    let were_used: rustc_hash::FxHashSet<_> = were_used.map(|(_, it)| &it.name).collect();
    let idle = new.locals.iter().filter(|(id, local)| {
        let is_unused = now.constant_uses[*id] == 0 && local.users.is_empty();
        now.is_constant[*id] && is_unused && were_used.contains(&local.name)
    });
    let definitions = idle.filter_map(|(_, local)| local.definition);
    let edits: Vec<_> = definitions.flat_map(|id| TextEdit::removing(new, id)).collect();
    (!edits.is_empty()).then(|| edit::apply(new.text, 0..new.text.len(), &edits))
}

fn list(registers: &[GenericRegister]) -> String {
    Vec::from_iter(registers.iter().map(|it| &*it.name)).join(", ")
}

fn spelled(RegisterShape { bits, lanes, .. }: RegisterShape) -> String {
    if lanes > 1 { format!("<{lanes} x s{bits}>") } else { format!("s{bits}") }
}
