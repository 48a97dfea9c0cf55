//! Damaged IR archives, which must be refused or else be sound.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_archive(bytes, surmise_fuzz::Scope::Sample);
});
