//! Generated JavaScript, across the interpreter, the optimizer and the cache.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_js(bytes, surmise_fuzz::Scope::Sample);
});
