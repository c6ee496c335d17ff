//! What encoding and decoding both take from a `:mir` template.

use crate::ir::Type;
use crate::machine::table::{BankId, Entry, Holds, Piece, Table, Template};

/// What marks an operand that a new instruction takes over from the one that it replaces.
pub const KEPT: char = '?';
/// What stands for a branch's block.
pub const LABEL: &str = "@";

/// The template with the entry's results before it, unless it names them itself.
pub fn with_results(table: &Table, entry: &Entry, template: &Template) -> Template {
    if template.results().is_some() {
        return template.clone();
    }
    let explicit = (entry.shape.parameters.len()..).zip(&entry.results).filter(|(_, result)| {
        result.place.pinned.is_none() && table.bank(result.place.bank).is_allocated()
    });
    let mut pieces = Vec::new();
    for (index, _) in explicit {
        pieces.extend([Piece::Hole { index, style: String::new() }, Piece::Text(", ".into())]);
    }
    if let Some(last) = pieces.last_mut() {
        *last = Piece::Text(" = ".into());
    }
    Template([&pieces[..], &template.0].concat())
}

/// How many bits the register has that holds a `ty`. A style that is a number says otherwise.
pub fn register_size(table: &Table, bank: BankId, ty: Type, style: &str) -> u32 {
    style.parse().unwrap_or_else(|_| match table.bank(bank) {
        bank if bank.holds == Holds::Masks => bank.mask_bits,
        bank => bank.container(ty).map_or(0, Type::size),
    })
}
