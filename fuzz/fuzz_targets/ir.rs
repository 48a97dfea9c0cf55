//! Generated IR, compiled and compared with the reference interpreter.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_ir(bytes, surmise_fuzz::Scope::Sample);
});
