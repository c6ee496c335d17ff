//! What the DAG does not say of a value: the pointer that it is based on, and the promises, such as
//! `inbounds`, whose breach makes it poison.

use cranelift_entity::{EntityRef, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use crate::ir::{Dag, Op, Value};
use crate::read::{BareOperand, BareStatement, BareWord, HeldValue, Skeleton, StatementId};

/// A provenance. Pointers with equal ones and equal bits can stand for each other.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct BaseId(u32);
entity_impl!(BaseId, "base");

#[derive(PartialEq, Eq, Hash)]
enum Base<'a> {
    /// A parameter or a boundary of the first version.
    Result(StatementId),
    Global(&'a str),
    Null,
    /// Made by `inttoptr`.
    Integer,
    /// An instruction that picks among several bases, with its operands that are not pointers.
    Mixed(Vec<BareWord<'a>>, Vec<BaseId>, Vec<Value>),
}

#[derive(Default)]
pub struct Bases<'a>(FxHashMap<Base<'a>, BaseId>);

impl<'a> Bases<'a> {
    /// That of `poison` and `undef`, for which any pointer may stand.
    pub const ANY: BaseId = BaseId(0);

    fn id(&mut self, base: Base<'a>) -> BaseId {
        let next = BaseId::new(self.0.len() + 1);
        *self.0.entry(base).or_insert(next)
    }

    pub fn of_result(&mut self, statement: StatementId) -> BaseId {
        self.id(Base::Result(statement))
    }

    pub fn of_operand(
        &mut self,
        operand: &BareOperand,
        known: &SecondaryMap<StatementId, BaseId>,
        dag: &Dag,
    ) -> BaseId {
        match operand.definition {
            Some(definition) => known[definition],
            None if operand
                .value
                .pieces
                .iter()
                .all(|&it| matches!(dag[it].op, Op::Poison | Op::Undef)) =>
            {
                Self::ANY
            }
            None => self.id(Base::Null),
        }
    }

    /// The base of a pure statement's result. `pieces` are those of its operands, in the joint DAG.
    pub fn derived(
        &mut self,
        statement: &BareStatement<'a>,
        known: &SecondaryMap<StatementId, BaseId>,
        dag: &Dag,
        pieces: &[Value],
    ) -> BaseId {
        let (mut bases, mut others, mut pieces) = (Vec::new(), Vec::new(), pieces.iter().copied());
        for operand in &statement.operands {
            let own: Vec<Value> = pieces.by_ref().take(operand.value.pieces.len()).collect();
            match operand.value.has_pointer {
                true => bases.push(self.of_operand(operand, known, dag)),
                false => others.extend(own),
            }
        }
        for global in statement.globals().filter(|_| statement.opcode != "call") {
            bases.push(self.id(Base::Global(global)));
        }
        // The parts of one result may have different bases.
        let picks_part =
            matches!(statement.opcode, "extractvalue" | "extractelement" | "shufflevector");
        let mut definite = bases.iter().copied().filter(|&base| base != Self::ANY);
        match definite.next() {
            None if statement.opcode == "inttoptr" => self.id(Base::Integer),
            None if !bases.is_empty() && statement.opcode != "freeze" => Self::ANY,
            Some(first) if !picks_part && definite.all(|base| base == first) => first,
            _ => self.id(Base::Mixed(statement.words.clone(), bases, others)),
        }
    }
}

/// The address of a load or a store, unless it is a global's or a constant expression.
pub fn address<'s>(statement: &'s BareStatement) -> Option<&'s BareOperand> {
    let count = ["load", "store"].iter().position(|&opcode| opcode == statement.opcode)?;
    statement.operands.get(count).filter(|it| it.value.has_pointer)
}

/// A promise, and the words and operands that, with the result, decide whether it is kept.
pub type HiddenPromise<'a> = (String, Vec<BareWord<'a>>, Vec<Value>);

/// The promises of a pure statement that its nodes do not express in full. `operands` are its
/// operands' pieces.
pub fn hidden_promises<'a>(
    skeleton: &Skeleton<'a>,
    statement: &BareStatement<'a>,
    operands: &[Value],
) -> Vec<HiddenPromise<'a>> {
    let whole = |promise: &str| (promise.to_owned(), statement.words.clone(), operands.to_vec());
    let written = statement.promises.iter().map(|(_, promise)| promise.as_str());
    let dag = &skeleton.function.dag;
    if statement.opcode != "getelementptr" {
        // The readers drop these flags from what they express by integer operators.
        let is_lossy = statement.has_word("bfloat") || statement.opcode == "call";
        let lost = written.filter(|it| is_lossy && matches!(*it, "nnan" | "ninf" | "fast"));
        let flags = lost.flat_map(|it| {
            ["nnan", "ninf"].into_iter().filter(move |flag| it == "fast" || it == *flag)
        });
        // They pass over the attributes of an intrinsic's arguments too.
        let is_restricted = |BareOperand { value, definition, .. }: &BareOperand| match definition {
            Some(id) => skeleton.statements[*id].result.pieces != value.pieces,
            None => value.pieces.iter().any(|&piece| dag[piece].op == Op::PoisonUnless),
        };
        let has_attributes = statement.opcode == "call"
            && (statement.has_word("align") || statement.operands.iter().any(is_restricted));
        let flags = flags.filter(|_| !has_own_operator(statement));
        return flags.chain(has_attributes.then_some("attributes")).map(whole).collect();
    }
    let has_global = statement.globals().next().is_some();
    let bits = |value: &HeldValue| dag[value.pieces[0]].ty.bits();
    let is_plain = statement.operands.len() + usize::from(has_global) == 2
        && statement.operands.iter().all(|operand| bits(&operand.value) <= bits(&statement.result));
    let mut promises = Vec::new();
    for flag in written {
        if flag == "inbounds" {
            // Only the two ends count, however the offset is written.
            let base = statement.globals().map(BareWord::Token).collect();
            promises.push((flag.to_owned(), base, operands[..usize::from(!has_global)].to_vec()));
        }
        // The nodes add the offsets in another order, and cut a wide index without a promise.
        if !is_plain {
            promises.push(whole(flag));
            promises.extend((flag == "inbounds").then(|| whole("nusw")));
        }
    }
    promises
}

/// Whether a call is of an intrinsic that is one operator, which carries the flags.
fn has_own_operator(statement: &BareStatement) -> bool {
    let name = statement.callee().and_then(|callee| callee.split('.').nth(1));
    !statement.has_word("bfloat")
        && name.is_some_and(|name| Op::from_name(name).is_some() || name == "fmuladd")
}
