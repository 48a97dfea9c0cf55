//! Modules from wasm-smith, with wasmi as their oracle.

mod oracle;
mod probes;
mod subject;

use std::sync::Arc;

use arbitrary::Unstructured;
use surmise_wasm::{Module, Program, wat_to_binary};

use crate::choices::Choices;
use crate::{Checked, Report, Scope};
use oracle::Oracle;

/// The calls and loop trips that an instance may make.
const FUEL: u32 = 200;
/// The most functions of a module that are called, each in an instance of its own.
const CALL_LIMIT: usize = 6 + PROBES;
const PROBES: usize = 3;
/// Starts a comment with the bits of an argument.
const SEED: &str = ";; argument: ";

/// A value in terms that both engines share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Bits {
    I32(i32),
    I64(i64),
    F32(u32),
    F64(u64),
    FuncRef { is_null: bool },
    ExternRef { is_null: bool },
}

/// One call of an export, and the exports to look at afterwards.
#[derive(Debug)]
struct Call {
    function: String,
    args: Vec<Bits>,
    globals: Vec<String>,
    memories: Vec<String>,
}

/// What can be seen after a call.
struct Observed {
    /// The results, or the message of a trap.
    results: Result<Vec<Bits>, String>,
    globals: Vec<Bits>,
    memories: Vec<Vec<u8>>,
}

/// The module that [`check_wasm`] makes of `bytes`, if there is one.
pub fn wasm_text(bytes: &[u8]) -> Option<String> {
    generate(&mut Unstructured::new(bytes), Scope::Everything).ok()
}

/// Generates a module, compiles it, and compares its runs with wasmi's. One with exceptions, which
/// wasmi lacks, is only compiled.
///
/// # Panics
/// If the module is refused, or a result, trap, global or memory differs.
pub fn check_wasm(bytes: &[u8], scope: Scope) -> Checked {
    let text = generate(&mut Unstructured::new(bytes), scope);
    text.map_or(Checked::Compiled, |text| check_wat(&text, scope))
}

/// Whether a shrunk text is still a module.
pub(crate) fn is_module(text: &str, _removed: &[&str]) -> bool {
    wat_to_binary(text, None).is_ok_and(|binary| wasmparser::validate(&binary).is_ok())
}

pub(crate) fn check_wat(text: &str, scope: Scope) -> Checked {
    let _report = Report::new(|| text.to_owned());
    let seeds = text.lines().filter_map(|line| line.strip_prefix(SEED)?.parse().ok());
    let seeds: Vec<u64> = seeds.chain([0]).collect();
    let has_exceptions = ["(tag", "try_table", "throw", "exn"].iter().any(|it| text.contains(it));
    let binary = wat_to_binary(text, None).unwrap();
    let mut runnable = Vec::new();
    for compiler in scope.compilers(seeds[0].to_le_bytes().first()).map(Arc::new) {
        let target = compiler.options().target;
        let program = Program::parse(binary.clone(), target).unwrap();
        if target.runs_here() {
            runnable.push((Module::new(program, &compiler).unwrap(), compiler));
        } else {
            program.compile(&compiler).unwrap();
        }
    }
    if has_exceptions {
        return Checked::Compiled;
    }

    let (oracle, mut checked) = (Oracle::new(&binary), Checked::Compiled);
    let mut calls = oracle.calls(&seeds);
    calls.sort_by_key(|call| !call.function.starts_with(probes::PREFIX));
    for call in calls.iter().take(CALL_LIMIT) {
        let expected = oracle.observe(call);
        for (module, compiler) in &runnable {
            let context = || format!("{call:?} on {}", compiler.options().target);
            let found = subject::observe(module, compiler, call);
            assert_eq!(found.is_some(), expected.is_some(), "instantiating for {}", context());
            let (Some(found), Some(expected)) = (found, &expected) else { continue };
            assert_eq!(found.results, expected.results, "{}", context());
            assert_eq!(found.globals, expected.globals, "{}", context());
            assert!(found.memories == expected.memories, "memory differs after {}", context());
            checked = Checked::Compared;
        }
    }
    checked
}

fn generate(choices: &mut Unstructured<'_>, scope: Scope) -> arbitrary::Result<String> {
    let seeds = choices.arbitrary::<[u64; 4]>()?.map(|seed| format!("{SEED}{seed}\n"));
    let for_probes: [u8; 16 * PROBES] = choices.arbitrary()?;
    let mut for_probes = Choices::new(&for_probes);
    let probes: String = (0..PROBES).map(|number| probes::probe(number, &mut for_probes)).collect();
    let exceptions_enabled = choices.ratio(1, 5)? && scope != Scope::Execution;
    let config = wasm_smith::Config {
        exceptions_enabled,
        // Otherwise most runs end at their first access.
        disallow_traps: choices.ratio(2, 3)?,
        canonicalize_nans: true,
        export_everything: true,
        allow_start_export: choices.ratio(1, 8)?,
        max_imports: 0,
        min_types: 1,
        max_types: 8,
        min_funcs: 1,
        max_funcs: 8,
        max_globals: 12,
        max_tags: 4,
        max_tables: 3,
        max_data_segments: 4,
        max_element_segments: 4,
        max_instructions: 1000,
        // Engines may differ on how far things grow, unless the module says.
        max_memory32_bytes: 4 << 16,
        memory_max_size_required: true,
        max_table_elements: 100,
        table_max_size_required: true,
        compact_imports_enabled: false,
        extended_const_enabled: false,
        gc_enabled: false,
        memory64_enabled: false,
        relaxed_simd_enabled: false,
        simd_enabled: false,
        threads_enabled: false,
        wide_arithmetic_enabled: false,
        ..wasm_smith::Config::default()
    };
    let mut module = wasm_smith::Module::new(config, choices)?;
    module.ensure_termination(FUEL).expect("every body is generated");
    let text = wasmprinter::print_bytes(module.to_bytes()).unwrap();
    let fields = text.trim_end().strip_suffix(')').expect("a module is in parentheses");
    Ok(seeds.concat() + &canonicalize_conversions(fields) + &probes + ")\n")
}

/// wasm-smith leaves open which NaN a conversion between float types gives.
fn canonicalize_conversions(fields: &str) -> String {
    let line = |line: &str| match line.trim() {
        op @ ("f32.demote_f64" | "f64.promote_f32") => format!("{line} call ${}\n", &op[..3]),
        _ => format!("{line}\n"),
    };
    let canonicalizer = |ty| {
        let is_number = format!("({ty}.eq (local.get 0) (local.get 0))");
        let body = format!("(select (local.get 0) ({ty}.const nan) {is_number})");
        format!("(func ${ty} (param {ty}) (result {ty}) {body})\n")
    };
    fields.lines().map(line).chain(["f32", "f64"].map(canonicalizer)).collect()
}
