//! A function of LLVM IR without its names: what two versions must share beside their DAGs.
//!
//! Each statement becomes words, with a hole for each operand that the DAG holds. What the reader
//! does not understand stays a word, so two statements with equal words and operands do the same.

use std::borrow::Cow;

use cranelift_entity::PrimaryMap;
use rustc_hash::FxHashMap;

use super::attributes::Attributes;
use super::outline::StatementId;
use super::reader::IrReader;
use super::statements::IrStatement;
use super::types::{Ty, starts_type};
use super::value::TypedValue;
use crate::ir::{Function, Op, Value};
use crate::read::lex::{self, Cursor, Token, TokenKind};
use crate::read::literal;

/// The attributes whose meaning goes into the DAG, for a parameter, an argument or what is returned.
const MODELLED: &str = "noundef range nonnull nofpclass";

/// The other words, flags aside, that only promise something, and so may be dropped.
const PROMISES: &str = "tail inbounds nusw dereferenceable dereferenceable_or_null noalias \
                        nocapture captures readonly writeonly readnone";

/// The kinds of metadata that bear on no value.
const REMARKS: &str = "!dbg !prof !annotation !DIAssignID !srcloc !unpredictable";

/// The parameters, then the header, then the instructions of the blocks that can be reached.
pub struct Skeleton<'a> {
    pub function: Function,
    pub statements: PrimaryMap<StatementId, BareStatement<'a>>,
    /// For each block, in the DAG's order, the labels of its terminator as they are written.
    pub successors: Vec<Vec<usize>>,
}

#[derive(Default)]
pub struct BareStatement<'a> {
    pub block: usize,
    /// Without `tail` and its like. It is `parameter` for one, and `define` for the header.
    pub opcode: &'a str,
    /// As it is written, without its metadata.
    pub text: String,
    /// Whether it computes its result in the DAG.
    pub is_pure: bool,
    pub words: Vec<BareWord<'a>>,
    pub operands: Vec<BareOperand>,
    /// Each flag or attribute that may be dropped, after the number of words before it.
    pub promises: Vec<(usize, String)>,
    /// The tokens of each attachment that may matter.
    pub metadata: Vec<Vec<&'a str>>,
    pub result: HeldValue,
    /// For the header, what the attributes of the parameters assume.
    pub assumptions: Vec<Value>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BareWord<'a> {
    Token(&'a str),
    Block(usize),
    /// Stands for the next of the operands.
    Operand,
    /// A result that the DAG cannot hold.
    Unheld(StatementId),
}

#[derive(Clone, Default)]
pub struct HeldValue {
    pub pieces: Vec<Value>,
    pub has_pointer: bool,
    /// Whether poison here is undefined behaviour.
    pub is_noundef: bool,
}

pub struct BareOperand {
    pub value: HeldValue,
    /// Unless it is a constant.
    pub definition: Option<StatementId>,
    /// For a phi, the block at whose end it is read.
    pub incoming: Option<usize>,
}

impl<'a> BareStatement<'a> {
    /// The first global that a call names.
    pub fn callee(&self) -> Option<&'a str> {
        self.globals().next().filter(|_| self.opcode == "call")
    }

    pub fn globals(&self) -> impl Iterator<Item = &'a str> {
        self.words.iter().filter_map(|word| match word {
            BareWord::Token(text) if text.starts_with('@') => Some(*text),
            _ => None,
        })
    }

    pub fn has_word(&self, text: &str) -> bool {
        self.words.contains(&BareWord::Token(text))
    }
}

/// Writes the statements of a function that has been read whole.
pub(super) struct Stripper<'r, 'a> {
    pub reader: &'r mut IrReader<'a>,
    pub locals: FxHashMap<Cow<'a, str>, StatementId>,
    pub labels: FxHashMap<Cow<'a, str>, usize>,
    /// How many blocks can be reached.
    pub reachable: usize,
    pub current: BareStatement<'a>,
}

impl<'a> Stripper<'_, 'a> {
    /// The parameters, and then the rest of the header.
    pub fn header(&mut self, tokens: &[Token<'a>]) -> Vec<BareStatement<'a>> {
        let mut cursor = Cursor::new(tokens);
        let leading = cursor.until(|token| token.kind == TokenKind::Global);
        cursor.take();
        let (mut all, mut is_variadic) = (Vec::new(), false);
        for item in cursor.group().items() {
            let Some(name) = self.reader.parameters.get(all.len()).cloned() else {
                is_variadic = true;
                continue;
            };
            let written = match item.rest() {
                [written @ .., name] if !written.is_empty() && name.kind == TokenKind::Local => {
                    written
                }
                written => written,
            };
            let (mut ahead, value) = (item, self.local(&name));
            self.reader.ty(&mut ahead);
            self.plain(written, is_modelled(&value));
            self.current.result = self.held(&value, &Attributes::take(&mut ahead));
            all.push(self.finish("parameter", item.rest()));
        }
        let mut ahead = leading;
        Attributes::take(&mut ahead);
        let returned = self.reader.ty(&mut ahead).plain();
        self.plain(leading.rest(), returned.is_some_and(|ty| ty.bits <= 64 && ty.wide().is_some()));
        self.current.words.extend(is_variadic.then_some(BareWord::Token("...")));
        let attributes = cursor.until(|token| token.kind == TokenKind::Metadata);
        self.plain(attributes.rest(), false);
        self.attachments(cursor.rest());
        all.push(self.finish("define", tokens));
        all
    }

    pub fn instruction(
        &mut self,
        statement: &IrStatement<'_, 'a>,
        is_pure: bool,
    ) -> BareStatement<'a> {
        let mut words = statement.operation.iter().map(|token| token.text);
        let opcode = words.find(|word| !word.ends_with("tail")).unwrap_or_default();
        let mut cursor = Cursor::new(statement.operation);
        let mut attributes = Attributes::take(&mut { cursor });
        while !cursor.is_empty() {
            let is_type = starts_type(&cursor)
                && cursor.peek() != "label"
                && (cursor.kind() != Some(TokenKind::Local) || self.is_type(cursor.peek()));
            match is_type {
                true => self.typed(&mut cursor, opcode),
                false => self.word(&mut cursor, false),
            }
        }
        self.attachments(statement.metadata);
        if let Some(name) = &statement.result {
            attributes.add_metadata(statement.metadata, self.reader.globals);
            self.current.result = self.held(&self.local(name), &attributes);
        }
        // To the reader, taking a global's address is a boundary. Here it is a shared input.
        let Function { dag, names, .. } = &self.reader.builder.function;
        let is_computed = |piece: &Value| {
            dag[*piece].op != Op::Input || names.get(piece).is_some_and(|it| it.starts_with('@'))
        };
        self.current.is_pure = is_pure
            || matches!(opcode, "getelementptr" | "ptrtoint" | "icmp" | "select")
                && self.current.result.pieces.first().is_some_and(is_computed);
        self.finish(opcode, statement.tokens)
    }

    fn finish(&mut self, opcode: &'a str, tokens: &[Token]) -> BareStatement<'a> {
        BareStatement { opcode, text: lex::one_line(tokens), ..std::mem::take(&mut self.current) }
    }

    /// Takes a type, and the value after it if the DAG can hold that.
    fn typed(&mut self, cursor: &mut Cursor<'_, 'a>, opcode: &str) {
        let before = *cursor;
        let ty = self.reader.ty(cursor);
        if cursor.rest().len() == before.rest().len() {
            return self.word(cursor, false);
        }
        self.plain(taken(before, *cursor), false);
        if opcode == "phi" {
            return self.incoming(std::mem::replace(cursor, Cursor::new(&[])), &ty);
        }
        let mut ahead = *cursor;
        let mut attributes = Attributes::take(&mut ahead);
        let (written, start) = (taken(*cursor, ahead), ahead);
        if ahead.eat("splat") || ahead.kind() == Some(TokenKind::Open) {
            ahead.group();
        } else {
            ahead.take();
        }
        let Some((mut value, definition)) = self.value(taken(start, ahead), &ty) else {
            return;
        };
        self.plain(written, is_modelled(&value));
        if opcode == "ret" {
            let Attributes { is_noundef, ref ranges, promises, .. } = self.reader.returned;
            attributes = Attributes { is_noundef, ranges: ranges.clone(), promises, ..attributes };
        }
        if let Some(wide) = value.wide()
            && let Some(restricted) = self.reader.builder.restrict(wide, &attributes.ranges)
        {
            let restricted = TypedValue::plain(value.ty, Some(restricted));
            value = self.reader.promised(restricted, attributes.promises);
        }
        self.operand(self.held(&value, &attributes), definition, None);
        *cursor = ahead;
    }

    /// The entries of a phi, in the order of their blocks.
    fn incoming(&mut self, list: Cursor<'_, 'a>, ty: &Ty) {
        let mut entries = Vec::new();
        for mut item in list.items() {
            let mut entry = item.group();
            let value = entry.until(|token| token.text == ",").rest();
            let label =
                entry.rest().last().and_then(|it| self.labels.get(&lex::local_name(it.text)));
            entries.push((label.copied(), value));
        }
        entries.retain(|(block, _)| block.is_none_or(|block| block < self.reachable));
        entries.sort_by_key(|(block, _)| *block);
        for (block, tokens) in entries {
            self.current.words.extend(block.map(BareWord::Block));
            match self.value(tokens, ty) {
                Some((value, definition)) => {
                    self.operand(self.held(&value, &Attributes::default()), definition, block);
                }
                None => self.plain(tokens, false),
            }
        }
    }

    /// A local, or a constant of type `ty`, if the DAG can hold it.
    fn value(
        &mut self,
        tokens: &[Token<'a>],
        ty: &Ty,
    ) -> Option<(TypedValue, Option<StatementId>)> {
        let found = match tokens.first()?.kind {
            TokenKind::Local => {
                let name = lex::local_name(tokens[0].text);
                (self.local(&name), Some(*self.locals.get(&name)?))
            }
            TokenKind::Word | TokenKind::Open if tokens[0].text != "(" => {
                (self.reader.value(&mut Cursor::new(tokens), ty.clone()).ok()?, None)
            }
            _ => return None,
        };
        Some(found).filter(|(value, _)| value.members.as_ref().is_some_and(|all| !all.is_empty()))
    }

    fn plain(&mut self, tokens: &[Token<'a>], is_modelled: bool) {
        let mut cursor = Cursor::new(tokens);
        while !cursor.is_empty() {
            self.word(&mut cursor, is_modelled);
        }
    }

    /// Takes one token, or one promise with its arguments.
    fn word(&mut self, cursor: &mut Cursor<'_, 'a>, is_modelled: bool) {
        let (before, kind, text) = (*cursor, cursor.kind(), cursor.take());
        if is_among(text, MODELLED) || is_among(text, PROMISES) || literal::flag(text).is_some() {
            if cursor.peek() == "(" {
                cursor.group();
            }
            if !(is_modelled && is_among(text, MODELLED)) {
                let promise = lex::one_line(taken(before, *cursor));
                self.current.promises.push((self.current.words.len(), promise));
            }
            return;
        }
        let count = self.current.words.len();
        if kind == Some(TokenKind::Local) {
            let name = lex::local_name(text);
            self.current.words.extend(self.labels.get(&name).map(|&it| BareWord::Block(it)));
            if let Some(&definition) = self.locals.get(&name) {
                match self.held(&self.local(&name), &Attributes::default()) {
                    value if value.pieces.is_empty() => {
                        self.current.words.push(BareWord::Unheld(definition));
                    }
                    value => self.operand(value, Some(definition), None),
                }
            }
        }
        // A type may have the name of a local, and then both are compared.
        if self.current.words.len() == count || self.is_type(text) {
            self.current.words.push(BareWord::Token(text));
        }
    }

    fn attachments(&mut self, tokens: &[Token<'a>]) {
        let is_kind = |token: &Token| {
            token.kind == TokenKind::Metadata
                && !token.text[1..].starts_with(|c: char| c.is_ascii_digit())
        };
        let (mut depth, all) = (0, &mut self.current.metadata);
        for token in tokens {
            if depth == 0 && is_kind(token) {
                all.push(Vec::new());
            }
            if let Some(last) = all.last_mut().filter(|_| depth > 0 || token.text != ",") {
                last.push(token.text);
            }
            depth = token.nest(depth);
        }
        all.retain(|attachment| !is_among(attachment[0], REMARKS));
    }

    fn operand(
        &mut self,
        value: HeldValue,
        definition: Option<StatementId>,
        incoming: Option<usize>,
    ) {
        self.current.words.push(BareWord::Operand);
        self.current.operands.push(BareOperand { value, definition, incoming });
    }

    fn local(&self, name: &str) -> TypedValue {
        self.reader.locals.get(name).cloned().flatten().unwrap_or_default()
    }

    fn is_type(&self, name: &str) -> bool {
        name.starts_with('%') && self.reader.globals.named_type(name).is_some()
    }

    fn held(&self, value: &TypedValue, attributes: &Attributes) -> HeldValue {
        let members = value.members.iter().flatten();
        HeldValue {
            pieces: members.flat_map(|&it| self.reader.builder.pieces(it)).copied().collect(),
            has_pointer: value.ty.members().is_some_and(|all| all.iter().any(|ty| ty.is_pointer())),
            is_noundef: attributes.is_noundef || attributes.promises.is_dereferenceable,
        }
    }
}

/// Whether all the [`MODELLED`] attributes are understood at the type of `value`.
fn is_modelled(value: &TypedValue) -> bool {
    value.wide().is_some_and(|wide| wide.ty.bits <= 64)
}

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|each| each == word)
}

/// The tokens from one cursor to a later one.
fn taken<'t, 'a>(before: Cursor<'t, 'a>, after: Cursor) -> &'t [Token<'a>] {
    &before.rest()[..before.rest().len() - after.rest().len()]
}
