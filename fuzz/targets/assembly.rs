//! Fuzzes the reader of assembly.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    satsel::fuzz::assembly(bytes);
});
