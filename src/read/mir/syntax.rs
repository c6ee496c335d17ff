//! The syntax of a MIR body: blocks, instructions and operands, each with its place in the text.
//!
//! Nothing here knows what an opcode means. An operand of an unknown form is kept as text, so only
//! a line that is no instruction at all is a fault. Both the YAML form and that of logs are read.

use std::ops::Range;

use crate::read::lex::{self, Cursor, Token, TokenKind};
use crate::read::{Fault, fault, literal};

/// Reads the blocks in `text[body]`. Spans are positions in `text`.
pub fn parse(text: &str, body: Range<usize>) -> Result<Vec<MirBlock<'_>>, Fault> {
    let mut blocks: Vec<MirBlock> = Vec::new();
    let mut is_bundled = false;
    let mut tokens = lex::tokens(text, body).peekable();
    let mut line = Vec::new();
    while let Some(first) = tokens.next() {
        line.clear();
        // After register allocation, a log starts its lines with slot indexes such as `16B`.
        if first.text.strip_suffix('B').is_none_or(|slot| slot.parse::<u32>().is_err()) {
            line.push(first);
        }
        line.extend(std::iter::from_fn(|| tokens.next_if(|token| !token.starts_line)));
        let mut cursor = Cursor::new(&line);
        let Some(&Token { text: word, offset, .. }) = line.first() else { continue };
        if word.starts_with('#') {
            continue;
        } else if let Some(number) = word.strip_prefix("bb.").and_then(block_number) {
            blocks.push(MirBlock { name: word, number, offset, ..MirBlock::default() });
            continue;
        }
        let Some(block) = blocks.last_mut() else {
            return cursor.expected("a block such as `bb.0:`");
        };
        let words = line.iter().map(|token| token.text);
        match (word, line.split_last()) {
            ("successors", _) => block.successors.extend(words.filter_map(block_reference)),
            ("liveins", _) => block.live_ins.extend(words.filter(|word| word.starts_with('$'))),
            ("}", _) => is_bundled = false,
            (_, last) => {
                if let Some((Token { text: "{", .. }, head)) = last {
                    (cursor, is_bundled) = (Cursor::new(head), true);
                }
                block.instructions.push(instruction(text, cursor, is_bundled)?);
            }
        }
    }
    Ok(blocks)
}

#[derive(Clone, Debug, Default)]
pub struct MirBlock<'a> {
    /// Such as `bb.1.loop`.
    pub name: &'a str,
    pub number: u32,
    /// Where its label is.
    pub offset: usize,
    /// As listed. Without a list, they follow from the branches.
    pub successors: Vec<u32>,
    pub live_ins: Vec<&'a str>,
    pub instructions: Vec<MirInstruction<'a>>,
}

#[derive(Clone, Debug)]
pub struct MirInstruction<'a> {
    /// From its first token to its last, without indentation or a comment.
    pub span: Range<usize>,
    /// The registers before the `=`.
    pub defs: Vec<MirRegister<'a>>,
    /// Such as `nsw` and `frame-setup`.
    pub flags: Vec<&'a str>,
    pub opcode: &'a str,
    /// Explicit and implicit ones, in order.
    pub operands: Vec<MirOperand<'a>>,
    /// Such as `debug-location !7`.
    pub annotations: Vec<&'a str>,
    /// Each with its parentheses.
    pub memory_operands: Vec<&'a str>,
    /// Whether it heads a bundle or is inside one.
    pub is_bundled: bool,
}

#[derive(Clone, Debug)]
pub enum MirOperand<'a> {
    Register(MirRegister<'a>),
    Immediate(i128),
    /// The bits of a typed constant, such as `i32 -1` or `float 1.0`, with any above its width.
    Constant(u128),
    Block(u32),
    /// `%subreg.sub0`, without the prefix.
    Subregister(&'a str),
    /// The inside of `intpred(..)` or `floatpred(..)`.
    Predicate(&'a str),
    /// The name in `intrinsic(@..)`.
    Intrinsic(&'a str),
    /// With `None` for `undef`.
    ShuffleMask(Vec<Option<u32>>),
    /// A global, a stack slot, a register mask or anything else.
    Other,
}

#[derive(Clone, Debug)]
pub struct MirRegister<'a> {
    /// With its flags, class and type.
    pub span: Range<usize>,
    /// With its sigil: `%7` or `$scc`.
    pub name: &'a str,
    pub subregister: Option<&'a str>,
    /// Its class or bank, if one is written here and is not `_`.
    pub class: Option<&'a str>,
    pub ty: Option<LowLevelType>,
    pub flags: RegisterFlags,
    /// The index of the result that must have the same register, if that is written here.
    pub tied_def: Option<u32>,
}

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct RegisterFlags: u16 {
        const DEF = 1;
        const IMPLICIT = 1 << 1;
        const DEAD = 1 << 2;
        const KILLED = 1 << 3;
        const UNDEF = 1 << 4;
        const INTERNAL = 1 << 5;
        const EARLY_CLOBBER = 1 << 6;
        const DEBUG = 1 << 7;
        const RENAMABLE = 1 << 8;
    }
}

/// The type of a generic register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LowLevelType {
    Bits {
        bits: u32,
        lanes: u32,
    },
    Pointers {
        address_space: u32,
        lanes: u32,
    },
    /// A scalable vector, or a form that is not known.
    Other,
}

impl<'a> MirInstruction<'a> {
    /// Every register that it names, definitions first.
    pub fn registers(&self) -> impl Iterator<Item = &MirRegister<'a>> + Clone {
        self.defs.iter().chain(self.operands.iter().filter_map(MirOperand::register))
    }

    /// Whether it is for debuggers alone, and so must not keep a value alive.
    pub fn is_debug(&self) -> bool {
        self.opcode.starts_with("DBG_")
    }

    /// The intrinsic that it calls, if it is a generic call of one.
    pub fn intrinsic(&self) -> Option<&'a str> {
        self.operands.iter().find_map(|operand| match *operand {
            MirOperand::Intrinsic(name) => Some(name),
            _ => None,
        })
    }

    /// The numbers of the blocks to which it may branch.
    pub fn targets(&self) -> impl Iterator<Item = u32> {
        self.operands.iter().filter_map(|operand| match *operand {
            MirOperand::Block(number) if !self.opcode.ends_with("PHI") => Some(number),
            _ => None,
        })
    }
}

impl<'a> MirOperand<'a> {
    pub fn register(&self) -> Option<&MirRegister<'a>> {
        if let MirOperand::Register(register) = self { Some(register) } else { None }
    }
}

impl MirRegister<'_> {
    pub fn is_virtual(&self) -> bool {
        self.name.starts_with('%')
    }

    pub fn is_def(&self) -> bool {
        self.flags.contains(RegisterFlags::DEF)
    }

    pub fn is_dead(&self) -> bool {
        self.flags.contains(RegisterFlags::DEAD)
    }

    pub fn is_undef(&self) -> bool {
        self.flags.contains(RegisterFlags::UNDEF)
    }

    pub fn is_implicit(&self) -> bool {
        self.flags.contains(RegisterFlags::IMPLICIT)
    }
}

fn instruction<'a>(
    text: &'a str,
    mut cursor: Cursor<'_, 'a>,
    is_bundled: bool,
) -> Result<MirInstruction<'a>, Fault> {
    let (span, tokens) = (span_of(cursor), cursor.rest());
    let wants_more = |last: &Token| matches!(last.text, "," | "=" | ":" | "::");
    if lex::is_open(tokens) || tokens.last().is_some_and(wants_more) {
        return fault(span.end, "the instruction is cut short");
    }
    let mut defs = Vec::new();
    let mut after_defs = cursor;
    let written_defs = after_defs.until(|token| token.text == "=");
    if after_defs.eat("=") {
        cursor = after_defs;
        for item in written_defs.items() {
            let Some(def) = register(item) else { return item.expected("a register") };
            defs.push(MirRegister { flags: def.flags | RegisterFlags::DEF, ..def });
        }
    }
    let mut flags = Vec::new();
    while is_flag(cursor.peek()) {
        flags.push(cursor.take());
    }
    if !cursor.peek().starts_with(|c: char| c.is_ascii_alphabetic()) {
        return cursor.expected("an opcode");
    }
    let opcode = cursor.take();
    let (mut operands, mut annotations) = (Vec::new(), Vec::new());
    for item in cursor.until(|token| token.text == "::").items() {
        if item.is_empty() {
            return fault(item.offset(), "expected an operand");
        } else if is_annotation(item.peek()) {
            annotations.push(&text[span_of(item)]);
        } else {
            operands.push(operand(item).unwrap_or(MirOperand::Other));
        }
    }
    cursor.take();
    let memory_operands = cursor.items().map(|item| &text[span_of(item)]).collect();
    Ok(MirInstruction {
        span,
        defs,
        flags,
        opcode,
        operands,
        annotations,
        memory_operands,
        is_bundled,
    })
}

fn operand<'a>(mut cursor: Cursor<'_, 'a>) -> Option<MirOperand<'a>> {
    if let Some(register) = register(cursor) {
        return Some(MirOperand::Register(register));
    }
    let word = cursor.take();
    Some(match word {
        "intpred" | "floatpred" => MirOperand::Predicate(cursor.group().peek()),
        "intrinsic" => MirOperand::Intrinsic(cursor.group().peek().strip_prefix('@')?),
        "shufflemask" => {
            let index = |item: Cursor| item.peek().parse().ok();
            MirOperand::ShuffleMask(cursor.group().items().map(index).collect())
        }
        _ if word.starts_with("%subreg.") => MirOperand::Subregister(word.split_once('.')?.1),
        _ if word.starts_with('%') => MirOperand::Block(block_reference(word)?),
        _ if cursor.is_empty() => MirOperand::Immediate(word.parse().ok()?),
        _ => MirOperand::Constant(match literal::float_type(word) {
            Some((kind, bits)) => literal::float(cursor.peek(), kind, bits)?,
            None => word.strip_prefix('i').and(literal::integer(cursor.peek()))?,
        }),
    })
}

fn register<'a>(mut cursor: Cursor<'_, 'a>) -> Option<MirRegister<'a>> {
    const NOT_REGISTERS: &[&str] =
        &["%bb", "%subreg", "%stack", "%fixed-stack", "%const", "%jump-table", "%ir", "%ir-block"];
    let span = span_of(cursor);
    let mut flags = RegisterFlags::empty();
    while let Some(flag) = register_flag(cursor.peek()) {
        flags |= flag;
        cursor.take();
    }
    let word = Some(cursor.take()).filter(|word| word.starts_with(['%', '$']))?;
    let (name, subregister) = match word.split_once('.') {
        Some((name, _)) if NOT_REGISTERS.contains(&name) => return None,
        Some((name, subregister)) => (name, Some(subregister)),
        None => (word, None),
    };
    let class = cursor.eat(":").then(|| cursor.take()).filter(|&class| class != "_");
    let (mut ty, mut tied_def) = (None, None);
    while cursor.peek() == "(" {
        let mut inside = cursor.group();
        if inside.eat("tied-def") {
            tied_def = inside.peek().parse().ok();
        } else {
            ty = Some(low_level_type(inside).unwrap_or(LowLevelType::Other));
        }
    }
    Some(MirRegister { span, name, subregister, class, ty, flags, tied_def })
}

fn low_level_type(mut cursor: Cursor) -> Option<LowLevelType> {
    let mut lanes = 1;
    if cursor.kind() == Some(TokenKind::Open) {
        cursor = cursor.group();
        lanes = cursor.take().parse().ok()?;
        cursor.expect("x").ok()?;
    }
    let (letter, number) = cursor.peek().split_at_checked(1)?;
    match (letter, number.parse().ok()?) {
        ("s" | "i" | "f", bits) => Some(LowLevelType::Bits { bits, lanes }),
        ("p", address_space) => Some(LowLevelType::Pointers { address_space, lanes }),
        _ => None,
    }
}

fn register_flag(word: &str) -> Option<RegisterFlags> {
    Some(match word {
        "def" => RegisterFlags::DEF,
        "implicit" => RegisterFlags::IMPLICIT,
        "implicit-def" => RegisterFlags::IMPLICIT | RegisterFlags::DEF,
        "dead" => RegisterFlags::DEAD,
        "killed" => RegisterFlags::KILLED,
        "undef" => RegisterFlags::UNDEF,
        "internal" => RegisterFlags::INTERNAL,
        "early-clobber" => RegisterFlags::EARLY_CLOBBER,
        "debug-use" => RegisterFlags::DEBUG,
        "renamable" => RegisterFlags::RENAMABLE,
        _ => return None,
    })
}

fn is_flag(word: &str) -> bool {
    literal::flag(word).is_some()
        || matches!(word, "frame-setup" | "frame-destroy" | "nofpexcept" | "nomerge")
        || matches!(word, "unpredictable" | "noconvergent" | "nusw" | "inbounds")
}

fn is_annotation(word: &str) -> bool {
    matches!(word, "debug-location" | "debug-instr-number" | "pcsections" | "mmra" | "cfi-type")
        || matches!(word, "pre-instr-symbol" | "post-instr-symbol" | "heap-alloc-marker")
}

fn block_reference(word: &str) -> Option<u32> {
    block_number(word.strip_prefix("%bb.")?)
}

/// The number in `3` or `3.loop`.
fn block_number(rest: &str) -> Option<u32> {
    rest.split('.').next()?.parse().ok()
}

fn span_of(cursor: Cursor) -> Range<usize> {
    cursor.offset()..cursor.rest().last().map_or(cursor.offset(), Token::end)
}
