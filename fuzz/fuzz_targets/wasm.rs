//! Generated WebAssembly, compiled and compared with wasmi.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_wasm(bytes, surmise_fuzz::Scope::Sample);
});
