//! A function of LLVM IR as text: where each instruction is, what it defines and what it names.
//!
//! The DAG says what a function computes and forgets how that was written. Whoever cuts pieces out
//! of the text, or edits it, reads this beside the DAG. Generic MIR has an outline too.

use std::collections::BTreeSet;
use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::reader::IrReader;
use super::statements::{BlockTokens, IrStatement};
use super::types::Plain;
use crate::ir::{Signature, Value};
use crate::read::lex::{self, Token, TokenKind};

/// A parameter or the result of a statement.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LocalId(u32);
entity_impl!(LocalId, "local");

/// An instruction. They are numbered block by block, with dominators first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StatementId(u32);
entity_impl!(StatementId, "statement");

/// All ranges are of bytes in `text`.
#[derive(Default)]
pub struct Outline<'a> {
    /// The whole file.
    pub text: &'a str,
    /// The parameters come first.
    pub locals: PrimaryMap<LocalId, Local>,
    pub statements: PrimaryMap<StatementId, TextStatement<'a>>,
    /// In the order of the DAG's blocks.
    pub blocks: Vec<TextBlock>,
    /// Its triple and its attributes, and nothing else.
    pub signature: Signature,
    /// Present if the function is of generic MIR.
    pub generic: Option<GenericRegisters<'a>>,
}

/// What generic MIR says of its locals, and IR does not.
#[derive(Default)]
pub struct GenericRegisters<'a> {
    /// Whether every instruction must be legal for the target.
    pub is_legalized: bool,
    /// The bank or the class of each local that has one.
    pub banks: SecondaryMap<LocalId, Option<&'a str>>,
    /// The physical register of which a local is a copy.
    pub origins: SecondaryMap<LocalId, Option<&'a str>>,
    pub is_constant: SecondaryMap<LocalId, bool>,
    /// How often a constant is read. Its readers are not among its users.
    pub constant_uses: SecondaryMap<LocalId, u32>,
    /// Those of the function's instructions.
    pub forms: BTreeSet<GenericForm<'a>>,
}

/// What decides whether a generic instruction is legal.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct GenericForm<'a> {
    pub opcode: &'a str,
    /// Its results, then its operands.
    pub registers: Vec<RegisterShape<'a>>,
}

/// The type and the bank of a generic register that holds no pointer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct RegisterShape<'a> {
    pub bits: u32,
    pub lanes: u32,
    pub bank: Option<&'a str>,
}

pub struct Local {
    /// With its sigil, as LLVM would read it.
    pub name: String,
    /// Unless it is an aggregate, or is not understood.
    pub ty: Option<Plain>,
    /// The DAG's values that hold it. There are none if it cannot be held.
    pub pieces: Vec<Value>,
    /// Unless it is a parameter.
    pub definition: Option<StatementId>,
    pub users: Vec<StatementId>,
    /// Where debug records name it. They are not among its users.
    pub debug_mentions: Vec<Range<usize>>,
}

pub struct TextStatement<'a> {
    pub block: usize,
    /// From the name of its result to the end of its metadata.
    pub span: Range<usize>,
    /// From its opcode to before its metadata.
    pub operation: Range<usize>,
    /// Without `tail` and its like. A generic opcode that has a counterpart in IR gets its name.
    pub opcode: &'a str,
    /// The first global that it names, which for a call is the callee.
    pub global: Option<&'a str>,
    pub result: Option<LocalId>,
    /// Each place where it names a local.
    pub mentions: Vec<(LocalId, Range<usize>)>,
    /// Whether the DAG holds all that it does.
    pub is_pure: bool,
    /// The node of its `!dbg`.
    pub location: Option<&'a str>,
}

pub struct TextBlock {
    pub statements: Vec<StatementId>,
    pub successors: Vec<usize>,
    pub is_reachable: bool,
}

/// A statement as the reader met it.
pub(super) struct Visit<'s, 't, 'a> {
    pub block: usize,
    pub statement: &'s IrStatement<'t, 'a>,
    pub is_pure: bool,
}

impl<'a> Outline<'a> {
    pub(super) fn new(
        text: &'a str,
        reader: &IrReader<'a>,
        blocks: &[BlockTokens<'_, 'a>],
        flow: Vec<TextBlock>,
        visits: &[Visit<'_, '_, 'a>],
    ) -> Self {
        let triple = reader.globals.triple.map(str::to_owned);
        let attributes = reader.attributes.clone();
        let signature = Signature { triple, attributes, ..Signature::default() };
        let mut outline = Outline { text, signature, blocks: flow, ..Outline::default() };
        let parameters = reader.parameters.iter().map(|name| (name, None));
        let results = visits.iter().enumerate().filter_map(|(index, visit)| {
            Some((visit.statement.result.as_ref()?, Some(StatementId::new(index))))
        });
        let mut ids = FxHashMap::default();
        for (name, definition) in parameters.chain(results) {
            let value = reader.locals[name].as_ref();
            let members = value.into_iter().flat_map(|value| value.members.iter().flatten());
            let local = Local {
                name: spelled(name),
                ty: value.and_then(|value| value.ty.plain()),
                pieces: members.flat_map(|&it| reader.builder.pieces(it)).copied().collect(),
                definition,
                users: Vec::new(),
                debug_mentions: Vec::new(),
            };
            ids.insert(name.as_ref(), outline.locals.push(local));
        }
        visits.iter().for_each(|visit| outline.add(visit, &ids));
        let records = blocks.iter().flat_map(|block| &block.debug_records).copied().flatten();
        for token in records.filter(|token| token.kind == TokenKind::Local) {
            if let Some(&local) = ids.get(&*lex::local_name(token.text)) {
                outline.locals[local].debug_mentions.push(token.offset..token.end());
            }
        }
        outline
    }

    fn add(&mut self, visit: &Visit<'_, '_, 'a>, ids: &FxHashMap<&str, LocalId>) {
        let IrStatement { result, tokens, operation, metadata } = visit.statement;
        let span = |tokens: &[Token]| tokens[0].offset..tokens[tokens.len() - 1].end();
        let locals = operation.iter().filter(|token| token.kind == TokenKind::Local);
        let mention = |token: &Token| {
            Some((*ids.get(&*lex::local_name(token.text))?, token.offset..token.end()))
        };
        let mut words = operation.iter().map(|token| token.text);
        let id = self.statements.push(TextStatement {
            block: visit.block,
            span: tokens[0].offset..metadata.last().map_or(span(tokens).end, Token::end),
            operation: span(operation),
            opcode: words.find(|word| !word.ends_with("tail")).unwrap_or_default(),
            global: operation.iter().find(|it| it.kind == TokenKind::Global).map(|it| it.text),
            result: result.as_ref().map(|name| ids[name.as_ref()]),
            mentions: locals.filter_map(mention).collect(),
            is_pure: visit.is_pure,
            location: metadata.windows(2).find(|it| it[0].text == "!dbg").map(|it| it[1].text),
        });
        let statement = &self.statements[id];
        let is_record = statement.global.is_some_and(|name| name.starts_with("@llvm.dbg."));
        for (local, place) in &statement.mentions {
            let Local { users, debug_mentions, .. } = &mut self.locals[*local];
            debug_mentions.extend(is_record.then(|| place.clone()));
            users.extend((!is_record && users.last() != Some(&id)).then_some(id));
        }
        self.blocks[visit.block].statements.push(id);
    }

    /// The locals that a statement names, with repeats.
    pub fn operands(&self, id: StatementId) -> impl Iterator<Item = LocalId> {
        self.statements[id].mentions.iter().map(|&(local, _)| local)
    }

    /// The statements that name the result of `id`.
    pub fn users(&self, id: StatementId) -> &[StatementId] {
        self.statements[id].result.map_or(&[], |local| &self.locals[local].users)
    }

    /// A statement's operation on one line, with other names for its locals and without its
    /// attribute groups, which belong to the module.
    pub fn renamed(&self, id: StatementId, mut name: impl FnMut(LocalId) -> String) -> String {
        let TextStatement { operation, mentions, .. } = &self.statements[id];
        let (mut text, mut done) = (String::new(), operation.start);
        for (local, place) in mentions {
            text.extend([&self.text[done..place.start], &name(*local)]);
            done = place.end;
        }
        text.push_str(&self.text[done..operation.end]);
        let mut tokens = lex::fragment(&text);
        tokens.retain(|token| token.kind != TokenKind::Hash);
        lex::one_line(&tokens)
    }
}

/// A name from [`lex::local_name`] as LLVM reads it.
fn spelled(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_$.".contains(&byte);
    let is_number = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let is_bare = name.bytes().all(is_plain) && !name.starts_with(|c: char| c.is_ascii_digit());
    if is_bare || is_number(name.trim_matches('"')) {
        return format!("%{name}");
    }
    let escaped = name.bytes().map(|byte| match is_plain(byte) {
        true => char::from(byte).to_string(),
        false => format!("\\{byte:02X}"),
    });
    format!("%\"{}\"", escaped.collect::<String>())
}
