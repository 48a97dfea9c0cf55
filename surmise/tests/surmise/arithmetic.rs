//! Compiled arithmetic against [`evaluate`], at the values where encodings and results change.

use std::fmt::Write;

use surmise::ir::{Interpreter, Module, Op, Outcome, Type, evaluate};

use crate::harness::{Program, compiler, parse, runnable_targets};

const NUMBERS: [Type; 5] = [Type::I32, Type::I64, Type::Ptr, Type::F32, Type::F64];

fn edges(ty: Type) -> Vec<u64> {
    let mut values = Vec::new();
    if ty.is_float() {
        let powers = [31, 32, 63, 64].map(|power| 2_f64.powi(power));
        let others = [0.0, 0.5, 1.0, 1.5, 2.5, 1e-40, f64::MAX, f64::INFINITY, f64::NAN];
        for value in others.into_iter().chain(powers).flat_map(|value| [value, -value]) {
            let bits =
                if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
            values.push(bits);
            values.extend(powers.contains(&value.abs()).then(|| bits - 1));
        }
    } else {
        values.extend([2, 3, 5, 7, 10, 33, 63, 64, 0xff00_ff00_ff00_ff00, 0x8000_0080_0000_0001]);
        for power in [0, 5, 7, 8, 12, 16, 31, 32, 63].map(|power| 1_u64 << power) {
            values.extend([power, power - 1, power.wrapping_neg()]);
        }
    }
    values.iter_mut().for_each(|bits| *bits = ty.wrap(*bits));
    values.sort_unstable();
    values.dedup();
    values
}

/// `module` compiled for each target that runs here, as it stands and optimized.
fn variants(module: Module) -> Vec<Program> {
    let compiler = compiler(surmise::Target::host());
    let (mut session, mut optimized) = (compiler.session(), module.clone());
    for function in &mut optimized.functions {
        let unit = session.load(&module.declarations, function).unwrap().optimize().unwrap();
        *function = unit.function().clone();
    }
    let link = |target| [&module, &optimized].map(|m| Program::for_target(target, m.clone(), &[]));
    runnable_targets().flat_map(link).collect()
}

/// Checks `op` with its operands in registers, and with each edge value as a constant on each side.
/// Tells whether it takes these types.
fn check_operation(op: Op, from: Type, to: Type) -> bool {
    let function = |name: &str, operands: &str| {
        format!(
            "fn @{name}(x: {from}, y: {from}) -> {to} {{\n r = {op}.{to} {operands}\n return r\n}}\n"
        )
    };
    let is_binary = op.info().operands.len() == 2;
    let mut text = function("plain", if is_binary { "x, y" } else { "x" });
    if evaluate(op, from, to, 1, 1).is_none() || Module::parse_verified(&text).is_err() {
        return false;
    }
    let (from_bits, to_bits) = (from.sized(usize::BITS), to.sized(usize::BITS));
    let values = edges(from_bits);
    for k in values.iter().filter(|_| is_binary) {
        text += &function(&format!("left{k}"), &format!("{k:#x}, y"));
        text += &function(&format!("right{k}"), &format!("x, {k:#x}"));
    }

    let keeps_bits = matches!(op, Op::Bitcast | Op::FAbs | Op::FNeg | Op::FCopysign);
    let quiet_nan = evaluate(Op::FDiv, to, to, 0, 0).and_then(Result::ok).filter(|_| !keeps_bits);
    let canonical = |bits: u64| quiet_nan.filter(|nan| bits & nan == *nan).unwrap_or(bits);
    let seconds = if is_binary { &values[..] } else { &[0] };
    for program in variants(parse(&text)) {
        for (&x, &y) in values.iter().flat_map(|x| seconds.iter().map(move |y| (x, y))) {
            let expected = evaluate(op, from_bits, to_bits, x, y).unwrap();
            let names = ["plain".into(), format!("left{x}"), format!("right{y}")];
            for name in &names[..if is_binary { 3 } else { 1 }] {
                let found = match program.run(name, &[x, y]) {
                    Outcome::Returned(results) => Ok(canonical(results[0])),
                    Outcome::Trapped(code) => Err(code),
                    other => panic!("{other:?}"),
                };
                assert_eq!(found, expected, "{name}: {op}.{to} of {from} {x:#x}, {y:#x}");
            }
        }
    }
    true
}

#[test]
fn every_opcode_agrees_with_its_definition() {
    let pairs = || NUMBERS.into_iter().flat_map(|from| NUMBERS.map(|to| (from, to)));
    for &op in Op::ALL {
        let is_arithmetic = pairs().any(|(from, to)| evaluate(op, from, to, 1, 1).is_some());
        let checked = pairs().filter(|&(from, to)| check_operation(op, from, to)).count();
        assert_eq!(checked > 0, is_arithmetic, "{op}");
    }
}

/// Compares each of `bodies`, which make `r` from `x` and `y`, with the interpreter.
fn check_patterns(ty: Type, bodies: impl IntoIterator<Item = String>) {
    let mut text = String::new();
    for (index, body) in bodies.into_iter().enumerate() {
        writeln!(text, "fn @f{index}(x: {ty}, y: {ty}) -> {ty} {{\n{body}\nreturn r\n}}").unwrap();
    }
    let module = parse(&text);
    let (programs, mut interpreter) =
        (variants(module.clone()), Interpreter::new(&module).unwrap());
    let values = edges(ty);
    for function in &module.functions {
        let name = module.declarations.symbol_name(function.symbol);
        for (&x, &y) in values.iter().zip(values.iter().rev()).chain(values.iter().zip(&values)) {
            let expected = interpreter.run(name, &[x, y]).unwrap();
            for program in &programs {
                let shown = function.display(&module.declarations);
                assert_eq!(program.run(name, &[x, y]), expected, "{x:#x}, {y:#x} in\n{shown}");
            }
        }
    }
}

#[test]
fn fused_shifts_hold_at_their_edges() {
    for (ty, width) in [(Type::I32, 32), (Type::I64, 64)] {
        let mut bodies = Vec::new();
        for count in [0, 1, 3, width - 1, width] {
            let rest = width - count;
            for op in ["or", "xor", "add", "sub", "and"] {
                bodies.extend(["x", "y"].map(|second| {
                    format!("a = shl x, {count}\nb = shr_u {second}, {rest}\nr = {op} a, b")
                }));
                bodies.extend(
                    ["shl", "shr_s", "shr_u", "rotr"]
                        .map(|shift| format!("a = {shift} y, {count}\nr = {op} x, a")),
                );
            }
            bodies.push(format!("a = shr_u x, {count}\nr = and a, 255"));
            bodies.push(format!("a = shl x, {count}\nr = shr_s a, {rest}"));
        }
        check_patterns(ty, bodies);
    }
}

#[test]
fn accumulated_and_negated_operands() {
    let inner = ["mul x, y", "xor y, -1", "sub 0, y", "sext8 y", "and y, 65535"];
    let outer = ["add x, a", "sub x, a", "sub a, x", "and x, a", "or a, x", "xor x, a", "mul a, x"];
    for ty in [Type::I32, Type::I64] {
        check_patterns(ty, inner.iter().flat_map(|a| outer.map(|r| format!("a = {a}\nr = {r}"))));
    }
}

#[test]
fn comparisons_fuse_into_selects_and_branches() {
    let uses = ["r = select c, x, y", "branch c, yes, no\nyes:\nreturn x\nno:\nr = select 1, y, y"];
    for ty in [Type::I32, Type::I64, Type::F32, Type::F64] {
        let compares = |op: &&Op| op.is_comparison() && op.info().operands[0].admits(ty, ty);
        let mut bodies = Vec::new();
        for op in Op::ALL.iter().filter(compares) {
            for operands in ["x, y", "x, 0", "0, x", "x, -1", "4096, x"] {
                bodies.extend(uses.map(|user| format!("c = {op} {operands}\n{user}")));
            }
        }
        check_patterns(ty, bodies);
    }
}

#[test]
fn switches_as_chains_and_tables() {
    let switch = |cases: usize| {
        let labels: Vec<_> = (0..cases).map(|case| format!("b{}", case % 3)).collect();
        let arms: String =
            (0..cases.min(3)).map(|arm| format!("b{arm}:\nreturn {arm}\n")).collect();
        format!("switch x, [{}], other\n{arms}other:\nr = add y, 9", labels.join(", "))
    };
    check_patterns(Type::I32, [0, 1, 2, 3, 4, 5, 8, 64, 4097].map(switch));
}

/// Over a mebibyte of guards lies between a float constant's use and the end of its function.
#[test]
fn literals_and_branches_reach_across_a_huge_block() {
    let key = |index: u64| 0x1234_5678_9abc_0001 + 2 * index;
    let mut text =
        "fn @far(x: f64, k: i64) -> f64 {\nr = fadd x, 0.1\ns = state pc=0 [k]\n".to_owned();
    for index in 0..56_000 {
        writeln!(text, "c{index} = ne k, {}\nguard c{index}, s", key(index)).unwrap();
    }
    let program = Program::new(&(text + "return r\n}"), &[]);
    assert_eq!(program.run("far", &[0, 0]), Outcome::Returned(vec![0.1_f64.to_bits()]));
    for k in [key(0), key(55_999)] {
        let Outcome::Deoptimized(frames) = program.run("far", &[0, k]) else {
            panic!("it returns")
        };
        assert_eq!(frames[0].values, [Some(k)]);
    }
}
