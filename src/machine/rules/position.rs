//! Where a list is data, so that its first word is not taken for the name of a macro.

use super::environment::MacroValue;
use super::macros::Macro;
use super::syntax::Sexp;
use crate::ir::Type;

/// What a list is expected to be, given what stands around it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Position {
    /// A form or an expression.
    Code,
    /// The values of a `for` with one variable, or the names under an option such as `:is`.
    Values,
    /// The rows of a `for` with this many variables.
    Rows(usize),
    Row(usize),
    Operands,
    Operand,
    Outputs,
    Output,
}

impl Position {
    /// The position of the item that follows `before`, in a list that is in this position.
    pub fn of_item(self, before: &[Sexp]) -> Position {
        match self {
            Position::Rows(width) => return Position::Row(width),
            Position::Operands => return Position::Operand,
            Position::Outputs => return Position::Output,
            _ => {}
        }
        match (before.last().and_then(Sexp::as_atom), before) {
            (Some(key), _) if key.starts_with(':') => match key {
                ":in" => Position::Operands,
                ":out" => Position::Outputs,
                ":is" | ":for" | ":forms" | ":banks" | ":writer" | ":user" | ":exempt" => {
                    Position::Values
                }
                _ => Position::Code,
            },
            (_, [head, _]) if head.as_atom() == Some("form") => Position::Operands,
            (_, [head, _, _]) if head.as_atom() == Some("intrinsic") => Position::Operands,
            _ => Position::Code,
        }
    }

    /// Whether a list here, of the name of `definition` and then `rest`, is a call.
    ///
    /// Where data is expected, `(neg abs)` and `(mask vgpr i32)` are data. A macro may still stand
    /// for rows or operands, as `(shapes)` does. Such a call is known by not having the shape of
    /// the data, or by naming a macro that is no expression. Only a user's own macro is known in
    /// the second way by its arguments, so that a new built-in one cannot take over their list.
    pub fn is_call(self, definition: &Macro, rest: &[MacroValue]) -> bool {
        let is_type =
            |item: &MacroValue| item.as_atom().is_some_and(|it| it.parse::<Type>().is_ok());
        let has_shape_of_data = match (self, rest) {
            (Position::Values, _) => true,
            (Position::Row(width), _) => 1 + rest.len() == width,
            (Position::Operand, [mode]) => mode.as_atom().is_some(),
            (Position::Operand | Position::Output, [_, ty, ..]) => is_type(ty),
            _ => false,
        };
        !has_shape_of_data
            || (!definition.is_expression
                && rest.len() == definition.positional().len()
                && (rest.is_empty() || !definition.is_built_in))
    }
}
