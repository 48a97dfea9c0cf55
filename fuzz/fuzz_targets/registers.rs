//! Generated IR, allocated with few registers under the allocation checker.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_registers(bytes, surmise_fuzz::Scope::Sample);
});
