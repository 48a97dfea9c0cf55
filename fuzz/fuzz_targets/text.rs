//! Edited text IR, which must be refused or else be sound.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_text(bytes, surmise_fuzz::Scope::Sample);
});
