//! A function of LLVM IR as text: where each instruction is, what it defines and what it names.
//!
//! The DAG says what a function computes and forgets how that was written. Whoever cuts pieces out
//! of the text, or edits it, reads this beside the DAG.

use std::ops::Range;

use cranelift_entity::{EntityRef, PrimaryMap, entity_impl};
use rustc_hash::FxHashMap;

use super::reader::IrReader;
use super::statements::IrStatement;
use super::types::Plain;
use crate::ir::{Attribute, Value};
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
    pub attributes: Vec<Attribute>,
}

pub struct Local {
    /// Unless it is an aggregate, or is not understood.
    pub ty: Option<Plain>,
    /// The DAG's values that hold it. There are none if it cannot be held.
    pub pieces: Vec<Value>,
    /// Unless it is a parameter.
    pub definition: Option<StatementId>,
    pub users: Vec<StatementId>,
}

pub struct TextStatement<'a> {
    pub block: usize,
    /// From its opcode to before its metadata.
    pub operation: Range<usize>,
    /// Without `tail` and its like.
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
}

/// A statement as the reader met it.
pub(super) struct Visit<'s, 't, 'a> {
    pub block: usize,
    pub statement: &'s IrStatement<'t, 'a>,
    pub is_pure: bool,
}

impl<'a> Outline<'a> {
    pub(super) fn new(text: &'a str, reader: &IrReader<'a>, visits: &[Visit<'_, '_, 'a>]) -> Self {
        let attributes = reader.attributes.clone();
        let mut outline = Outline { text, attributes, ..Outline::default() };
        let parameters = reader.parameters.iter().map(|name| (name, None));
        let results = visits.iter().enumerate().filter_map(|(index, visit)| {
            Some((visit.statement.result.as_ref()?, Some(StatementId::new(index))))
        });
        let mut ids = FxHashMap::default();
        for (name, definition) in parameters.chain(results) {
            let value = reader.locals[name].as_ref();
            let members = value.into_iter().flat_map(|value| value.members.iter().flatten());
            let local = Local {
                ty: value.and_then(|value| value.ty.plain()),
                pieces: members.flat_map(|&it| reader.builder.pieces(it)).copied().collect(),
                definition,
                users: Vec::new(),
            };
            ids.insert(name.as_ref(), outline.locals.push(local));
        }
        visits.iter().for_each(|visit| outline.add(visit, &ids));
        outline
    }

    fn add(&mut self, visit: &Visit<'_, '_, 'a>, ids: &FxHashMap<&str, LocalId>) {
        let IrStatement { result, operation, metadata, .. } = visit.statement;
        let span = |tokens: &[Token]| tokens[0].offset..tokens[tokens.len() - 1].end();
        let locals = operation.iter().filter(|token| token.kind == TokenKind::Local);
        let mention = |token: &Token| {
            Some((*ids.get(&*lex::local_name(token.text))?, token.offset..token.end()))
        };
        let mut words = operation.iter().map(|token| token.text);
        let id = self.statements.push(TextStatement {
            block: visit.block,
            operation: span(operation),
            opcode: words.find(|word| !word.ends_with("tail")).unwrap_or_default(),
            global: operation.iter().find(|it| it.kind == TokenKind::Global).map(|it| it.text),
            result: result.as_ref().map(|name| ids[name.as_ref()]),
            mentions: locals.filter_map(mention).collect(),
            is_pure: visit.is_pure,
            location: metadata.windows(2).find(|it| it[0].text == "!dbg").map(|it| it[1].text),
        });
        for &(local, _) in &self.statements[id].mentions {
            let users = &mut self.locals[local].users;
            users.extend((users.last() != Some(&id)).then_some(id));
        }
        if self.blocks.len() == visit.block {
            self.blocks.push(TextBlock { statements: Vec::new() });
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
