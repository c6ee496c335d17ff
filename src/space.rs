//! What counts as space, in every language that satsel reads.

/// Web pages and word processors add several such characters.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}')
}
