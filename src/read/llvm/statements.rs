//! Cuts the tokens of a function into its header, blocks and instructions, and names the unnamed.

use std::borrow::Cow;
use std::ops::Range;

use crate::read::lex::{self, Token, TokenKind};
use crate::read::{Fault, fault};

/// The tokens of a function, up to its closing brace.
pub struct FunctionTokens<'a> {
    tokens: Vec<Token<'a>>,
    opening_brace: usize,
}

pub struct BlockTokens<'t, 'a> {
    pub label: Cow<'a, str>,
    pub offset: usize,
    pub statements: Vec<IrStatement<'t, 'a>>,
    pub debug_records: Vec<&'t [Token<'a>]>,
}

/// One instruction.
pub struct IrStatement<'t, 'a> {
    /// The name of its result, without sigil or quotes.
    pub result: Option<Cow<'a, str>>,
    /// Everything before the metadata. Never empty.
    pub tokens: &'t [Token<'a>],
    /// The end of `tokens`, from the opcode on.
    pub operation: &'t [Token<'a>],
    pub metadata: &'t [Token<'a>],
}

/// Gives unnamed parameters, blocks and results the numbers that LLVM gives them.
#[derive(Default)]
pub struct Numbering {
    next: u64,
}

impl Numbering {
    pub fn name<'a>(&mut self, written: Option<&'a str>) -> Cow<'a, str> {
        let name = written.map_or_else(|| self.next.to_string().into(), lex::local_name);
        if let Ok(number) = Cow::<str>::as_ref(&name).parse::<u32>() {
            self.next = u64::from(number) + 1;
        }
        name
    }
}

impl<'a> FunctionTokens<'a> {
    pub fn new(text: &'a str, span: Range<usize>) -> Result<Self, Fault> {
        let mut tokens: Vec<Token> = Vec::new();
        let (mut depth, mut is_named, mut opening_brace) = (0, false, None);
        for token in lex::tokens(text, span.clone()) {
            is_named |= token.kind == TokenKind::Global;
            match (opening_brace, depth, token.text) {
                (None, 0, "{") if is_named => opening_brace = Some(tokens.len()),
                (Some(opening_brace), 0, "}") => {
                    return Ok(FunctionTokens { tokens, opening_brace });
                }
                (Some(_), 0, ")" | "]" | ">") => {
                    return fault(token.offset, format!("this `{}` closes nothing", token.text));
                }
                _ => depth = token.nest(depth),
            }
            tokens.push(token);
        }
        let mut open = Vec::new();
        for token in &tokens[opening_brace.map_or(0, |brace| brace + 1)..] {
            match (token.kind, open.last()) {
                (TokenKind::Open, _) => open.push(token),
                (TokenKind::Close, Some(last)) if !is_pair(last.text, token.text) => {
                    return fault(last.offset, format!("this `{}` is never closed", last.text));
                }
                (TokenKind::Close, _) => _ = open.pop(),
                _ => {}
            }
        }
        let end = tokens.last().map_or(span.start, Token::end);
        fault(end, "the function is cut short: it has no closing `}`")
    }

    /// From `define` to before the body.
    pub fn header(&self) -> &[Token<'a>] {
        &self.tokens[..self.opening_brace]
    }

    pub fn blocks(&self, numbering: &mut Numbering) -> Result<Vec<BlockTokens<'_, 'a>>, Fault> {
        let mut blocks: Vec<BlockTokens> = Vec::new();
        let mut rest = &self.tokens[self.opening_brace + 1..];
        let mut is_open = false;
        while let Some(&Token { offset, text, kind, .. }) = rest.first() {
            if is_label(rest) {
                if is_open {
                    return fault(offset, "the block before this label has no terminator");
                }
                blocks.push(BlockTokens {
                    label: numbering.name(Some(text)),
                    offset,
                    statements: vec![],
                    debug_records: vec![],
                });
                (rest, is_open) = (&rest[2..], true);
                continue;
            }
            let tokens;
            (tokens, rest) = rest.split_at(statement_length(rest));
            if text.starts_with("uselistorder") {
                continue;
            } else if !is_open {
                blocks.push(BlockTokens {
                    label: numbering.name(None),
                    offset,
                    statements: vec![],
                    debug_records: vec![],
                });
            }
            if kind == TokenKind::Hash {
                blocks.last_mut().expect("a block is open").debug_records.push(tokens);
                is_open = true;
                continue;
            }
            let statement = IrStatement::new(tokens, numbering)?;
            is_open = !is_terminator(statement.operation[0].text);
            blocks.last_mut().expect("a block is open").statements.push(statement);
        }
        if is_open || blocks.is_empty() {
            let end = self.tokens.last().map_or(0, Token::end);
            return fault(end, "the function ends without a terminator such as `ret`");
        }
        Ok(blocks)
    }
}

impl<'t, 'a> IrStatement<'t, 'a> {
    fn new(all: &'t [Token<'a>], numbering: &mut Numbering) -> Result<Self, Fault> {
        let mut depth = 0;
        let attachment = all.windows(2).position(|pair| {
            depth = pair[0].nest(depth);
            depth == 0 && pair[0].text == "," && pair[1].kind == TokenKind::Metadata
        });
        let (tokens, metadata) = all.split_at(attachment.unwrap_or(all.len()));
        let written = is_assignment(tokens).then(|| tokens[0].text);
        let operation = &tokens[if written.is_some() { 2 } else { 0 }..];
        let is_opcode = |token: &Token| token.text.starts_with(|c: char| c.is_ascii_lowercase());
        if !operation.first().is_some_and(is_opcode) {
            return fault(operation.first().unwrap_or(&all[0]).offset, "expected an instruction");
        }
        let result = (written.is_some() || has_result(operation)).then(|| numbering.name(written));
        Ok(IrStatement { result, tokens, operation, metadata })
    }
}

impl BlockTokens<'_, '_> {
    /// The labels that the terminator names.
    pub fn targets(&self) -> impl Iterator<Item = &Token<'_>> {
        let terminator = self.statements.last().map_or(&[][..], |last| last.operation);
        terminator.windows(2).filter(|pair| pair[0].text == "label").map(|pair| &pair[1])
    }
}

/// How many tokens the first instruction has. A line end outside brackets ends it, unless the next
/// line can only be a continuation.
fn statement_length(tokens: &[Token]) -> usize {
    let mut depth = 0;
    let ends_before = |&at: &usize| {
        let (previous, token) = (&tokens[at - 1], &tokens[at]);
        depth = previous.nest(depth);
        if depth > 0 {
            return false;
        } else if is_assignment(&tokens[at..]) || is_label(&tokens[at..]) {
            return true;
        }
        match (token.kind, token.text) {
            (TokenKind::Hash, text) => text.starts_with("#dbg"),
            (TokenKind::Word, "ret" | "br" | "store") => true,
            (TokenKind::Word, "to" | "unwind" | "cleanup" | "catch" | "filter") => false,
            (TokenKind::Word, _) => token.starts_line && !matches!(previous.text, "," | "=" | "to"),
            _ => false,
        }
    };
    (1..tokens.len()).find(ends_before).unwrap_or(tokens.len())
}

fn is_pair(open: &str, close: &str) -> bool {
    matches!((open, close), ("(", ")") | ("[", "]") | ("{", "}") | ("<", ">"))
}

fn is_assignment(tokens: &[Token]) -> bool {
    matches!(tokens, [name, sign, ..] if name.kind == TokenKind::Local && sign.text == "=")
}

fn is_label(tokens: &[Token]) -> bool {
    let [name, colon, ..] = tokens else { return false };
    colon.text == ":" && matches!(name.kind, TokenKind::Word | TokenKind::String)
}

fn is_terminator(opcode: &str) -> bool {
    matches!(opcode, "ret" | "br" | "switch" | "indirectbr" | "invoke" | "callbr" | "unreachable")
        || matches!(opcode, "resume" | "catchswitch" | "catchret" | "cleanupret")
}

/// Whether an instruction that is not assigned to a name still takes a number.
fn has_result(operation: &[Token]) -> bool {
    match operation[0].text {
        "call" | "tail" | "musttail" | "notail" | "invoke" | "callbr" => {
            let before_callee =
                |token: &&Token| !matches!(token.kind, TokenKind::Global | TokenKind::Local);
            !operation.iter().take_while(before_callee).any(|token| token.text == "void")
        }
        "store" | "fence" => false,
        opcode => !is_terminator(opcode),
    }
}
