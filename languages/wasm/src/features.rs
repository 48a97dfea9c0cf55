//! The features that the engine has, and names for those that it lacks.

use wasmparser::WasmFeatures as Features;

pub(crate) const SUPPORTED: Features = Features::WASM2
    .difference(Features::SIMD)
    .union(Features::TAIL_CALL)
    .union(Features::EXCEPTIONS);

pub(crate) const COMPONENTS: &str = "components";

const NAMES: &[(Features, &str)] = &[
    (Features::SIMD.union(Features::RELAXED_SIMD), "SIMD"),
    (Features::THREADS.union(Features::ACQUIRE_RELEASE_ATOMICS), "threads"),
    (Features::SHARED_EVERYTHING_THREADS, "shared-everything threads"),
    (Features::MEMORY64, "memory64"),
    (Features::MULTI_MEMORY, "multi-memory"),
    (Features::GC.union(Features::MULTIBYTE_ARRAY_ACCESS), "GC"),
    (Features::FUNCTION_REFERENCES, "function references"),
    (Features::EXTENDED_CONST, "extended const"),
    (Features::LEGACY_EXCEPTIONS, "legacy exceptions"),
    (Features::COMPONENT_MODEL, COMPONENTS),
    (Features::MEMORY_CONTROL, "memory control"),
    (Features::CUSTOM_PAGE_SIZES, "custom page sizes"),
    (Features::STACK_SWITCHING, "stack switching"),
    (Features::WIDE_ARITHMETIC, "wide arithmetic"),
    (Features::CUSTOM_DESCRIPTORS, "custom descriptors"),
    (Features::COMPACT_IMPORTS, "compact imports"),
];

/// The feature whose absence caused `error`, if that is its cause.
pub(crate) fn missing(error: &wasmparser::Error) -> Option<&'static str> {
    // wasmparser tags its errors with the feature, but for these two.
    let missing = match error.message() {
        "multiple memories" => Features::MULTI_MEMORY,
        message if message.starts_with("unexpected SIMD opcode") => Features::SIMD,
        _ => error.missing_wasm_feature()?,
    };
    NAMES.iter().find(|(features, _)| features.intersects(missing)).map(|&(_, name)| name)
}
