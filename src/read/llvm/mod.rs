//! Reads one function of LLVM IR.
//!
//! Blocks are read with dominators first, so a pure instruction finds its operands already built.
//! What boundaries use is filled in at the end, when the values that phis name exist too.

mod address;
mod attributes;
mod definitions;
mod effects;
mod entity;
mod globals;
mod header;
mod instructions;
mod operands;
mod outline;
mod promises;
mod reader;
mod skeleton;
mod statements;
mod type_syntax;
mod types;
mod value;

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

pub use definitions::{Correspondence, ModuleDefinitions};
pub use entity::{Entity, EntityKind, entity};
pub use globals::Globals;
pub use header::interface;
pub use outline::{
    GenericForm, GenericRegisters, Local, LocalId, Outline, RegisterShape, StatementId, TextBlock,
    TextStatement,
};
pub use skeleton::{BareOperand, BareStatement, BareWord, HeldValue, Skeleton};
pub(super) use types::Plain;

use super::build::{self, Builder, Members};
use super::lex::{self, Cursor, Token, TokenKind};
use super::order::dominators_first;
use super::{Fault, fault};
use crate::ir::{BoundaryKind, Dialect, ElementKind, Function, InputFacts, mask};
use attributes::Attributes;
use instructions::InstructionResult;
use outline::Visit;
use reader::IrReader;
use skeleton::Stripper;
use statements::{BlockTokens, FunctionTokens, IrStatement, Numbering};
use types::Ty;
use value::TypedValue;

/// Reads the function that starts `text[span]`, and fills in an `outline` of it if one is given.
pub fn function<'a>(
    text: &'a str,
    span: Range<usize>,
    globals: &'a Globals<'a>,
    dialect: &'a dyn Dialect,
    outline: Option<&mut Outline<'a>>,
) -> Result<Function, Fault> {
    let definition = FunctionTokens::new(text, span)?;
    let mut reader = IrReader::new(globals, dialect);
    let mut numbering = Numbering::default();
    reader.header(definition.header(), &mut numbering)?;
    let (blocks, mut visits) = (definition.blocks(&mut numbering)?, Vec::new());
    reader.body(&blocks, |visit| visits.extend(outline.is_some().then_some(visit)))?;
    if let Some(outline) = outline {
        *outline = Outline::new(text, &reader, &blocks, flow(&blocks)?, &visits);
    }
    let IrReader { builder: Builder { mut function, .. }, signature, .. } = reader;
    function.signature = signature;
    Ok(function)
}

/// Reads the function that starts `text[span]`, with all that its DAG leaves out.
pub fn skeleton<'a>(
    text: &'a str,
    span: Range<usize>,
    globals: &'a Globals<'a>,
    dialect: &'a dyn Dialect,
) -> Result<Skeleton<'a>, Fault> {
    let definition = FunctionTokens::new(text, span)?;
    let (mut reader, mut numbering) = (IrReader::new(globals, dialect), Numbering::default());
    reader.header(definition.header(), &mut numbering)?;
    let assumptions = reader.builder.function.assumptions.clone();
    let (blocks, mut visits) = (definition.blocks(&mut numbering)?, Vec::new());
    reader.body(&blocks, |visit| visits.push(visit))?;
    let written = successors(&blocks)?;
    let (order, reachable) = dominators_first(written.clone());
    visits.retain(|visit| visit.block < reachable);
    let labels: FxHashMap<_, _> =
        order.iter().map(|&index| blocks[index].label.clone()).zip(0..).collect();
    let position = |&index: &usize| labels[&blocks[index].label];
    let successors =
        order[..reachable].iter().map(|&at| written[at].iter().map(position).collect()).collect();

    let results = visits.iter().map(|visit| visit.statement.result.clone());
    let names = reader.parameters.iter().cloned().map(Some).chain([None]).chain(results);
    let locals = names.zip(0..).filter_map(|(name, id)| Some((name?, StatementId::from_u32(id))));
    let (locals, current) = (locals.collect(), BareStatement::default());
    let mut stripper = Stripper { reader: &mut reader, locals, labels, reachable, current };
    let mut statements = stripper.header(definition.header());
    statements.last_mut().expect("the header is there").assumptions = assumptions;
    statements.extend(visits.iter().map(|&Visit { block, statement, is_pure, .. }| {
        BareStatement { block, ..stripper.instruction(statement, is_pure) }
    }));
    let statements = statements.into_iter().collect();
    Ok(Skeleton { function: reader.builder.function, statements, successors })
}

/// A boundary, by block and position, and the tokens among which its uses are.
type Mentions<'t, 'a> = ((usize, usize), &'t [Token<'a>]);

impl<'a> IrReader<'a> {
    fn new(globals: &'a Globals<'a>, dialect: &'a dyn Dialect) -> Self {
        IrReader {
            builder: Builder::new(dialect),
            globals,
            has_known_layout: globals.has_known_layout(dialect),
            named_types: FxHashMap::default(),
            locals: FxHashMap::default(),
            labels: FxHashMap::default(),
            parameters: Vec::new(),
            attributes: Vec::new(),
            returned: Attributes::default(),
            signature: None,
            is_null_valid: false,
            is_reachable: true,
            addresses: FxHashMap::default(),
            computes_on_addresses: false,
        }
    }

    fn body<'s, 't>(
        &mut self,
        blocks: &'s [BlockTokens<'t, 'a>],
        mut visit: impl FnMut(Visit<'s, 't, 'a>),
    ) -> Result<(), Fault> {
        self.locals.reserve(blocks.iter().map(|block| block.statements.len()).sum());
        for statement in blocks.iter().flat_map(|block| &block.statements) {
            if let Some(name) = &statement.result {
                self.declare(name.clone(), statement.tokens[0].offset)?;
            }
        }
        let (order, reachable) = dominators_first(successors(blocks)?);
        self.labels =
            order[..reachable].iter().map(|&at| blocks[at].label.clone()).zip(0..).collect();
        let mut mentions = Vec::new();
        for (position, block) in order.into_iter().map(|index| &blocks[index]).enumerate() {
            self.is_reachable = position < reachable;
            self.addresses.clear();
            self.builder.start_block(block.label.to_string());
            self.builder.function.blocks[position].is_dead = !self.is_reachable;
            for statement in &block.statements {
                let boundaries = self.builder.function.blocks[position].boundaries.len();
                mentions.extend(self.statement(statement)?);
                let is_pure = statement.result.is_some()
                    && self.builder.function.blocks[position].boundaries.len() == boundaries;
                visit(Visit { block: position, statement, is_pure });
            }
            self.builder.end_block();
        }
        self.add_uses(&mentions);
        Ok(())
    }

    fn statement<'t>(
        &mut self,
        statement: &IrStatement<'t, 'a>,
    ) -> Result<Option<Mentions<'t, 'a>>, Fault> {
        let mut cursor = Cursor::new(statement.operation);
        self.computes_on_addresses =
            matches!(cursor.peek(), "getelementptr" | "ptrtoint" | "icmp" | "select");
        if cursor.eat("ret") {
            return self.ret(cursor, statement).map(|()| None);
        }
        let start = self.builder.position();
        let InstructionResult { mut result, mut attributes, callee } = self.instruction(cursor)?;
        if callee.is_some_and(build::is_ignored) {
            return Ok(None);
        }
        attributes.add_metadata(statement.metadata, self.globals);
        let mut mentions = None;
        if result.members.is_none() {
            let mut kind = self.effect(cursor).unwrap_or_default();
            let builtin = self.builtin(cursor, callee);
            let is_barrier = callee.is_some_and(|name| name == "asm" || build::is_barrier(name));
            let boundary = self.builder.boundary(lex::one_line(statement.tokens), is_barrier);
            let facts = InputFacts { producer: callee.map(str::to_owned), ..InputFacts::default() };
            result = self.inputs(result.ty, &attributes, facts);
            if let BoundaryKind::Load(access) = &mut kind {
                access.pieces = self.builder.boundary_mut(boundary).results.clone();
            }
            let made = self.builder.boundary_mut(boundary);
            (made.kind, made.alias_metadata) = (kind, attributes.alias_metadata.clone());
            made.builtin = builtin;
            mentions = Some((boundary, statement.operation));
        } else {
            self.builder.allow_error(attributes.max_error, start);
            result = self.promised(result, attributes.promises);
        }
        if let Some(name) = &statement.result {
            self.define(name, result, &attributes, start);
        }
        Ok(mentions)
    }

    fn ret(&mut self, mut cursor: Cursor<'_, 'a>, statement: &IrStatement) -> Result<(), Fault> {
        let mut result = match self.ty(&mut cursor) {
            Ty::Void => TypedValue::new(Ty::Void, Some(Members::new())),
            ty => self.value(&mut cursor, ty)?,
        };
        if let Some(value) = result.wide() {
            let restricted = self.builder.restrict(value, &self.returned.ranges);
            result = TypedValue::plain(result.ty, restricted);
        }
        // In a listing the promise would only make a region of a value that needs no work.
        if matches!(&self.builder.function.blocks[..], [only] if only.boundaries.is_empty()) {
            result = self.promised(result, self.returned.promises);
        }
        let boundary = self.builder.boundary(lex::one_line(statement.tokens), false);
        add_use(&mut self.builder, boundary, &result);
        let kind = self.pieces(&result).map(BoundaryKind::Return);
        self.builder.boundary_mut(boundary).kind = kind.unwrap_or_default();
        if self.is_reachable {
            self.pass_result(&result);
        }
        Ok(())
    }

    /// New inputs for a value of type `ty`, if it can be held.
    fn inputs(&mut self, ty: Ty, attributes: &Attributes, mut facts: InputFacts) -> TypedValue {
        // Outside its range a noundef value is undefined behaviour, so the range always holds.
        if let (true, &[(low, end)], Some(plain)) =
            (attributes.is_noundef, &attributes.ranges[..], ty.plain().and_then(|ty| ty.wide()))
        {
            facts.range = Some((low & mask(plain.bits), end.wrapping_sub(1) & mask(plain.bits)));
        }
        let input = |plain: &types::Plain| Some(self.builder.input(plain.wide()?, &facts));
        let members = ty.members().and_then(|members| members.iter().map(input).collect());
        TypedValue { ty, members }
    }

    fn declare(&mut self, name: Cow<'a, str>, offset: usize) -> Result<(), Fault> {
        match self.locals.insert(name.clone(), None) {
            Some(_) => fault(offset, format!("`%{name}` is defined twice")),
            None => Ok(()),
        }
    }

    /// Binds `name` to `value` as its attributes qualify it. Its nodes were made from `start` on.
    fn define(&mut self, name: &str, mut value: TypedValue, attributes: &Attributes, start: usize) {
        self.name(name, &value, attributes, start);
        if let Some(wide) = value.wide().filter(|_| !attributes.ranges.is_empty()) {
            value = TypedValue::plain(value.ty, self.builder.restrict(wide, &attributes.ranges));
            self.name(name, &value, attributes, start);
        }
        if let Some(local) = self.locals.get_mut(name) {
            *local = Some(value);
        }
    }

    /// Gives the nodes of `value` their name, and the promise of `noundef` if it is made.
    fn name(&mut self, name: &str, value: &TypedValue, attributes: &Attributes, start: usize) {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "-_$.".contains(c);
        let written = match name.trim_matches('"').chars().all(is_plain) {
            true => ["%", name].concat(),
            false => format!("%\"{}\"", name.escape_debug()),
        };
        let members = value.members.as_deref().unwrap_or_default();
        self.builder.name(members, &written, None);
        if attributes.is_noundef {
            members.iter().for_each(|&member| self.builder.promise_noundef(member, start));
        }
    }

    fn add_uses(&mut self, mentions: &[Mentions<'_, 'a>]) {
        for &(boundary, tokens) in mentions {
            if let Some(kind) = self.phi(Cursor::new(tokens)) {
                self.builder.boundary_mut(boundary).kind = kind;
            }
            let mut seen = FxHashSet::default();
            for token in tokens.iter().filter(|token| token.kind == TokenKind::Local) {
                if let Some(Some(local)) = self.locals.get(&lex::local_name(token.text))
                    && seen.insert(token.text)
                {
                    add_use(&mut self.builder, boundary, local);
                }
            }
        }
    }
}

fn add_use(builder: &mut Builder, boundary: (usize, usize), value: &TypedValue) {
    for (&member, ty) in value.members.iter().flatten().zip(value.ty.members().unwrap_or_default())
    {
        builder.add_use(boundary, member, None, ty.kind == ElementKind::Float);
    }
}

/// The blocks in the order in which they are read, as yet without their statements.
fn flow(blocks: &[BlockTokens]) -> Result<Vec<TextBlock>, Fault> {
    let successors = successors(blocks)?;
    let (order, reachable) = dominators_first(successors.clone());
    let mut positions = vec![0; order.len()];
    order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    let block = |(position, &block): (usize, &usize)| {
        let is_reachable = position < reachable;
        let successors = successors[block].iter().filter(|_| is_reachable);
        let successors = successors.map(|&next| positions[next]).collect();
        TextBlock { statements: Vec::new(), successors, is_reachable }
    };
    Ok(order.iter().enumerate().map(block).collect())
}

fn successors(blocks: &[BlockTokens]) -> Result<Vec<Vec<usize>>, Fault> {
    let mut indexes = FxHashMap::default();
    for (index, BlockTokens { label, offset, .. }) in blocks.iter().enumerate() {
        if indexes.insert(label.as_ref(), index).is_some() {
            return fault(*offset, format!("the label `{label}` is defined twice"));
        }
    }
    let index = |target: &Token| match indexes.get(&*lex::local_name(target.text)) {
        Some(&index) => Ok(index),
        None => fault(target.offset, format!("there is no block `{}`", target.text)),
    };
    blocks.iter().map(|block| block.targets().map(index).collect()).collect()
}
