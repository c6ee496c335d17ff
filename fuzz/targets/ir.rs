//! Fuzzes the reader of LLVM IR.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    satsel::fuzz::dump(bytes);
});
