//! Any calls of the builder, which must give code or an error.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_builder(bytes, surmise_fuzz::Scope::Sample);
});
