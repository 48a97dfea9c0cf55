//! The fuzz targets on seeded random bytes.
//!
//! `SURMISE_FUZZ_CASES` sets the number of cases, and `SURMISE_FUZZ_SEED` the first seed.
//! `SURMISE_FUZZ_SCOPE=execution` narrows each case to [`Scope::Execution`], and takes
//! the smaller half of the sizes twice as often.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use surmise::ir::{Builder, Op, Type, Value};
use surmise_fuzz::{Checked, Fuzzer, Operation, Scope};

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().expect("a number"))
}

fn bytes(seed: u64, size: usize) -> Vec<u8> {
    let mut bytes = vec![0; size];
    SmallRng::seed_from_u64(seed).fill(&mut bytes[..]);
    bytes
}

fn run(check: fn(&[u8], Scope) -> Checked, default_cases: u64, sizes: &[usize]) {
    let first = setting("SURMISE_FUZZ_SEED", 0);
    let cases = setting("SURMISE_FUZZ_CASES", default_cases);
    let scope = Scope::Everything.or_as_set();
    let extra = if scope == Scope::Execution { sizes.len() / 2 } else { 0 };
    let sizes = [sizes, &sizes[..extra]].concat();
    let is_compared = |&seed: &u64| {
        if std::env::var_os("SURMISE_FUZZ_PRINT").is_some() {
            eprintln!("; seed {seed}");
        }
        let bytes = bytes(seed, sizes[seed as usize % sizes.len()]);
        let checked = std::panic::catch_unwind(|| check(&bytes, scope));
        checked.unwrap_or_else(|_| panic!("seed {seed} fails")) == Checked::Compared
    };
    let compared = (first..first + cases).filter(is_compared).count() as u64;
    println!("{compared} of {cases} cases met their oracle");
    assert!(compared >= cases / 2, "only {compared} of {cases} cases met their oracle");
}

#[test]
fn ir() {
    run(surmise_fuzz::check_ir, 200, &[100, 200, 400, 800, 1600, 3200]);
}

#[test]
fn passes() {
    run(surmise_fuzz::check_passes, 100, &[100, 200, 400, 800]);
}

#[test]
fn registers() {
    run(surmise_fuzz::check_registers, 60, &[100, 200, 400, 800]);
}

#[test]
fn encoding() {
    run(surmise_fuzz::check_encoding, 30, &[100, 200, 400]);
}

#[test]
fn builder() {
    run(surmise_fuzz::check_builder, 100, &[100, 400, 1000]);
}

#[test]
fn text() {
    run(surmise_fuzz::check_text, 40, &[120, 200, 400]);
}

#[test]
fn wasm() {
    run(surmise_fuzz::check_wasm, 100, &[500, 2000, 4000, 8000]);
}

#[test]
fn archive() {
    run(surmise_fuzz::check_archive, 40, &[100, 200, 400]);
}

#[test]
fn pack() {
    run(surmise_fuzz::check_pack, 60, &[100, 200, 400]);
}

#[test]
fn managed() {
    run(surmise_fuzz::check_managed, 40, &[200, 400, 800, 1600]);
}

/// The mean of two unsigned numbers, rounded down. A signed shift makes it wrong.
fn mean<const IS_SIGNED: bool>(builder: &mut Builder<'_>, args: &[Value]) -> Option<Value> {
    let [shared, others] = [Op::And, Op::Xor].map(|op| builder.binary(op, args[0], args[1]));
    let half = builder.binary_with(if IS_SIGNED { Op::ShrS } else { Op::ShrU }, others, 1);
    Some(builder.binary(Op::Add, shared, half))
}

const MEAN: Operation = Operation {
    name: "mean",
    params: &[Type::I64; 2],
    result: Type::I64,
    meaning: |args| args[0].midpoint(args[1]),
    implementation: || Box::new(mean::<false>),
};

#[test]
fn a_right_operation_of_a_user_passes() {
    run(|bytes, scope| surmise_fuzz::check_operations(bytes, &[MEAN], scope), 10, &[200, 400]);
}

#[test]
#[should_panic(expected = "fails")]
fn a_wrong_operation_of_a_user_is_found() {
    const WRONG: Operation = Operation { implementation: || Box::new(mean::<true>), ..MEAN };
    run(|bytes, scope| surmise_fuzz::check_operations(bytes, &[WRONG], scope), 200, &[400]);
}

#[test]
fn findings_stay_fixed() {
    let findings = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/findings");
    let list = |folder: &Path| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    for file in list(&findings).flat_map(|folder| list(&folder)) {
        println!("{}", file.display());
        for scope in [Scope::Sample, Scope::Everything] {
            Fuzzer::of(&file).expect("a fuzzer's folder").replay(&file, scope).unwrap();
        }
    }
}

/// A generator that stopped reaching a pass or a decision would still agree with its oracle.
#[test]
fn generated_bytecode_reaches_every_pass_and_decision() {
    let cases = setting("SURMISE_FUZZ_CASES", 40);
    let mut counts = BTreeMap::<String, u64>::new();
    for event in (0..cases).flat_map(|seed| surmise_fuzz::managed_census(&bytes(seed, 600))) {
        *counts.entry(event).or_default() += 1;
    }
    println!("of {cases} cases: {counts:#?}");
    let passes = surmise::Pass::OPTIMIZATIONS.iter().map(|pass| pass.name);
    let decisions = ["KnownByType", "KnownByHierarchy", "MadeVirtual"];
    let entrances = ["Static", "ClassGuard", "MethodGuard", "Diamond"];
    for expected in passes.chain(decisions).chain(entrances).chain(["rebuild_field"]) {
        assert!(counts.keys().any(|event| event.contains(expected)), "no case reaches {expected}");
    }
}
