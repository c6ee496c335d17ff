//! Rewrites the function of a request, and says the result as edits to its instructions.

use cranelift_entity::EntityRef;

use super::protocol::{InstEdit, NewInst, NewOperand, Remark, Request, Response};
use crate::llvm::rewrite::{
    self, Caution, Change, GLUE, Interface, MirRewriter, Refusal, RewrittenBody,
};
use crate::read::mir::syntax::{self, MirInstruction, MirOperand, MirRegister, RegisterFlags};
use crate::read::{self, Fault};

/// A function that cannot be read, or has a feature that is not known, is left alone with a note.
pub fn rewrite(rewriter: &MirRewriter, request: &Request, caution: Caution) -> RewrittenBody {
    RewrittenBody::contained(|| {
        let document = request.document();
        let dump = read::functions("", &document);
        let properties = dump.mir_properties(dump.entries.first().ok_or(Refusal::Attributes)?);
        let body = rewriter.on_subtarget(&dump.subtargets()[0], |rewriter| {
            let interface = Interface {
                frequencies: request.frequencies.clone(),
                registers: request.registers,
                caution,
                ..Interface::new(rewriter.machine(), &dump, Request::FUNCTION)?
            };
            rewrite::rewrite(rewriter, &request.body, &properties, &interface)
        });
        let body = body.ok_or(Refusal::RuleFiles)??;
        // Edits go by index, so both sides must have counted alike.
        let is_counted = body.changes.is_empty() || body.original_length == request.instructions;
        if is_counted { Ok(body) } else { Err(Refusal::Miscounted) }
    })
}

impl Response {
    /// The edits that turn the function of `request` into `body`.
    pub fn of(request: &Request, body: &RewrittenBody) -> Response {
        if body.changes.is_empty() {
            return Response::default();
        }
        let blocks = match syntax::parse(&body.text, 0..body.text.len()) {
            Ok(blocks) => blocks,
            Err(Fault { message, .. }) => {
                return Response::failure(format!("a bug in satsel: its own MIR has {message}"));
            }
        };
        let insts = || blocks.iter().flat_map(|block| &block.instructions);
        let new = NewRegisters::of(request.registers, insts().flat_map(|inst| &inst.defs));

        // What no instruction of the new body stems from is removed.
        let removal = |at| InstEdit { at, with: Vec::new(), kept_at: None };
        let mut edits: Vec<_> = (0..request.instructions).map(removal).collect();
        for (inst, origin) in insts().zip(&body.origins) {
            let edit = &mut edits[origin.inst.index()];
            match origin.is_new {
                true => edit.with.push(new.inst(inst)),
                false => edit.kept_at = Some(edit.with.len()),
            }
        }
        edits.retain(|edit| edit.kept_at.is_none() || !edit.with.is_empty());
        Response {
            error: None,
            edits,
            registers: new.defined.iter().map(|it| it.1.to_owned()).collect(),
            remarks: body.changes.iter().filter_map(remark).collect(),
        }
    }
}

/// The new virtual registers, numbered without the gaps that abandoned replacements leave.
struct NewRegisters<'a> {
    /// The first number that the function does not use itself.
    first: u32,
    /// Each one's number in the text and its class, in order.
    defined: Vec<(u32, &'a str)>,
}

impl<'a> NewRegisters<'a> {
    fn of(first: u32, defs: impl Iterator<Item = &'a MirRegister<'a>>) -> Self {
        let new =
            |def: &MirRegister<'a>| Some((number(def).filter(|&it| it >= first)?, def.class?));
        let mut defined: Vec<_> = defs.filter_map(new).collect();
        defined.sort_unstable();
        NewRegisters { first, defined }
    }

    fn inst(&self, inst: &MirInstruction) -> NewInst {
        let operand = |operand: &MirOperand| match *operand {
            MirOperand::Register(ref register) => self.register(register),
            MirOperand::Immediate(number) => {
                NewOperand { immediate: Some(number as i64), ..NewOperand::default() }
            }
            MirOperand::Subregister(name) => {
                NewOperand { subregister: name.to_owned(), ..NewOperand::default() }
            }
            MirOperand::Block(number) => {
                NewOperand { block: Some(number), ..NewOperand::default() }
            }
            _ => unreachable!("new instructions have only registers, numbers and blocks"),
        };
        let defs = inst.defs.iter().map(|def| self.register(def));
        NewInst {
            opcode: inst.opcode.to_owned(),
            nofpexcept: inst.flags.contains(&"nofpexcept"),
            inherits: !inst.memory_operands.is_empty() || inst.targets().next().is_some(),
            operands: defs.chain(inst.operands.iter().map(operand)).collect(),
        }
    }

    fn register(&self, register: &MirRegister) -> NewOperand {
        let renumber = |number| {
            let position = self.defined.binary_search_by_key(&number, |it| it.0);
            position.map_or(number, |position| self.first + position as u32)
        };
        NewOperand {
            immediate: None,
            block: None,
            number: number(register).map(renumber),
            physical: register.name.strip_prefix('$').unwrap_or_default().to_owned(),
            subregister: register.subregister.unwrap_or_default().to_owned(),
            def: register.is_def(),
            implicit: register.is_implicit(),
            dead: register.is_dead(),
            undef: register.flags.contains(RegisterFlags::UNDEF),
            tied_def: register.tied_def,
        }
    }
}

fn number(register: &MirRegister) -> Option<u32> {
    register.name.strip_prefix('%')?.parse().ok()
}

fn remark(change: &Change) -> Option<Remark> {
    let opcodes = |lines: &[String]| {
        let text = format!("bb.0:\n{}", lines.join("\n"));
        let blocks = syntax::parse(&text, 0..text.len()).unwrap_or_default();
        let insts = blocks.iter().flat_map(|block| &block.instructions);
        let opcodes: Vec<_> = insts.map(|it| it.opcode).filter(|it| !GLUE.contains(it)).collect();
        if opcodes.is_empty() { "nothing".to_owned() } else { opcodes.join(", ") }
    };
    let Change { before, after, saved, verdict, .. } = change;
    let (before, after) = (opcodes(before), opcodes(after));
    let text = format!("replaced {before} with {after}: {saved} fewer, {verdict}");
    Some(Remark { at: change.root?.index(), text })
}
