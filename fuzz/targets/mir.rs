//! Fuzzes the reader of MIR.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    satsel::fuzz::dump(bytes);
});
