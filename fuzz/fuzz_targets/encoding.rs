//! The code of generated IR, as Capstone reads it.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_encoding(bytes, surmise_fuzz::Scope::Sample);
});
