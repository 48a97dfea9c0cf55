//! A cache pack that is used while its file is damaged.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    surmise_fuzz::check_pack(bytes, surmise_fuzz::Scope::Sample);
});
