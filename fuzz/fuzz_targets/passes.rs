//! Passes in any order, each compared with the reference interpreter.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_passes(bytes, surmise_fuzz::Scope::Sample);
});
