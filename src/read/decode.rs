//! Turns the bytes of a file into text.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

/// Why a file is not text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DecodeError {
    #[error("this is LLVM bitcode; turn it into text with `llvm-dis`")]
    Bitcode,
    #[error("this is a binary file, or UTF-16 without a byte order mark; save it as UTF-8")]
    Binary,
}

/// The text of a file, which is UTF-8 unless a byte order mark says otherwise. A byte that is no
/// character becomes LLVM's escape for it, such as `\E9`, so a string or a name keeps its value.
pub fn decode(bytes: &[u8]) -> Result<String, DecodeError> {
    if bytes.starts_with(b"BC\xc0\xde") || bytes.starts_with(b"\xde\xc0\x17\x0b") {
        return Err(DecodeError::Bitcode);
    }
    let mut decoded = Vec::with_capacity(bytes.len());
    let mut reader =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    reader.read_to_end(&mut decoded).expect("memory can be read");
    if decoded.contains(&0) {
        return Err(DecodeError::Binary);
    }
    Ok(with_stray_bytes_marked(decoded, '\\'))
}

/// `bytes` as text, with each byte that is no character as `mark` and two hexadecimal digits.
pub(super) fn with_stray_bytes_marked(bytes: Vec<u8>, mark: char) -> String {
    String::from_utf8(bytes).unwrap_or_else(|error| {
        let mut text = String::with_capacity(error.as_bytes().len());
        for chunk in error.as_bytes().utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().map(|byte| format!("{mark}{byte:02X}")));
        }
        text
    })
}
