//! Fuzzes the reader of rule and cost files.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    satsel::fuzz::rules(bytes);
});
