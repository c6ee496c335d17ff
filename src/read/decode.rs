//! Turns a file, however it was saved or pasted, into plain text with the same line numbers.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

/// How many bytes are looked at to tell UTF-16 without a byte order mark.
const SNIFFED_BYTES: usize = 256;

/// Why a file is not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("this is LLVM bitcode; turn it into text with `llvm-dis`")]
    Bitcode,
    #[error("this is a binary file, not text")]
    Binary,
}

/// The text of a file, with `\n` for line ends and ordinary spaces for all others.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    if bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
        return Err(DecodeError::Bitcode);
    }
    let (mut text, ..) = guess_encoding(bytes).decode(bytes);
    if text.contains('\0') {
        return Err(DecodeError::Binary);
    }
    if text.contains('\r') {
        text = Cow::Owned(text.replace('\r', if text.contains('\n') { "" } else { "\n" }));
    }
    if text.is_ascii() {
        return Ok(text.into_owned());
    }
    let is_invisible = |c: &char| matches!(c, '\u{200b}' | '\u{2060}' | '\u{feff}');
    let plain = |c: char| if c.is_whitespace() && !c.is_ascii() { ' ' } else { c };
    Ok(text.chars().filter(|c| !is_invisible(c)).map(plain).collect())
}

/// Blanks all that is outside Markdown fences, if there are any, and keeps the line numbers.
pub fn unfence(text: String) -> String {
    let is_fence = |line: &str| ["```", "~~~"].iter().any(|mark| line.trim().starts_with(mark));
    if !text.lines().any(is_fence) {
        return text;
    }
    let mut is_inside = false;
    let kept = text.lines().map(|line| {
        is_inside ^= is_fence(line);
        if is_inside && !is_fence(line) { line } else { "" }
    });
    kept.collect::<Vec<_>>().join("\n")
}

/// The encoding to use unless a byte order mark names one.
fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    let head = &bytes[..bytes.len().min(SNIFFED_BYTES)];
    let is_mostly_zero = |parity| {
        4 * head.iter().skip(parity).step_by(2).filter(|&&byte| byte == 0).count() > head.len()
    };
    match (is_mostly_zero(0), is_mostly_zero(1)) {
        (false, true) => UTF_16LE,
        (true, false) => UTF_16BE,
        // A file cut in the middle of a character is still UTF-8.
        _ if str::from_utf8(bytes).is_err_and(|error| error.error_len().is_some()) => WINDOWS_1252,
        _ => UTF_8,
    }
}
