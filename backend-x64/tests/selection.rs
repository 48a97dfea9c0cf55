//! The instructions that are chosen for text IR, on any host.

use surmise::ir::Module;
use surmise::{Compiler, Options, Target};

/// Each body defines the result `r`. Its listing must have the fragments in order, and no `absent`.
#[track_caller]
fn check(ty: &str, body: &str, fragments: &[&str], absent: &str) {
    let params = "a: i32, b: i32, p: ptr, q: ptr, d: f64, v: tagged";
    let text = format!("fn @f({params}) -> {ty} {{\n{}\nreturn r\n}}", body.replace("; ", "\n"));
    let module = Module::parse_verified(&text).unwrap();
    for target in [Target::X86_64, Target::X86_64V3] {
        let compiler = Compiler::new(Options { target, verify: true, ..Options::default() });
        let (code, mut listing) = (compiler.compile_module(&module).unwrap(), Vec::new());
        compiler.write_listing(&module.declarations, &code, &mut listing).unwrap();
        let listing = String::from_utf8(listing).unwrap();
        let rest =
            fragments.iter().try_fold(&*listing, |rest, part| Some(rest.split_once(part)?.1));
        assert!(rest.is_some() && !listing.contains(absent), "{body}\n{listing}");
    }
}

#[test]
fn sums_and_small_products_use_lea() {
    check("i32", "t = shl b, 2; u = add a, t; r = add u, 5", &["lea", "[rdi + rsi*4 + 5]"], "shl");
    check("i32", "r = mul a, 9", &["lea", "[rdi + rdi*8]"], "imul");
}

#[test]
fn loads_fold_into_their_one_user() {
    check("i32", "t = load.i32 p, offset=8; r = xor a, t", &["xor", "dword ptr [rdx + 8]"], "lea");
    check("i64", "t = load.i32 p; r = sext.i64 t", &["movsxd", "dword ptr [rdx]"], "mov e");
    check("i32", "i = shl q, 2; s = add p, i; r = load.i32 s", &["[rdx + rcx*4]"], "shl");
}

#[test]
fn a_load_does_not_cross_a_store() {
    check("i32", "t = load.i32 p; store q, b; r = xor a, t", &["[rdx]", "[rcx]", "xor"], "lea");
}

#[test]
fn memory_is_modified_in_place() {
    let body = "t = load.i32 p; u = add t, b; store p, u; r = add a, 0";
    check("i32", body, &["add dword ptr [rdx], esi"], "mov dword");
}

#[test]
fn comparisons_fuse_with_branches_and_selects() {
    check(
        "i32",
        "t = lt_u a, b; trap_if t, unreachable; r = add a, 0",
        &["cmp edi, esi", "jb"],
        "set",
    );
    check("i32", "t = lt_s a, b; r = select t, a, b", &["cmp edi, esi", "cmovl"], "set");
}

#[test]
fn copysign_reads_only_the_double() {
    check("f64", "t = load.f64 p; r = fcopysign t, d", &["movsd", "qword ptr [rdx]"], "xmmword");
    check("f64", "t = load.f64 p; r = fcopysign d, t", &["movsd", "qword ptr [rdx]"], "xmmword");
}

#[test]
fn wide_constants_are_read_in_place() {
    for op in ["add", "and", "or", "xor"] {
        let body = format!("w = zext.i64 a; r = {op} w, 0x2000000000001");
        check("i64", &body, &[op, "[rip +"], "movabs");
    }
}

#[test]
fn a_tag_is_tested_without_a_copy() {
    let test = |condition: &str| {
        format!("w = bitcast.i64 v; {condition}; trap_if t, unreachable; r = add a, 0")
    };
    let upper = |comparison| test(&format!("s = shr_u w, 32; u = trunc s; t = {comparison}"));
    check("i32", &upper("le_u -7, u"), &["cmp r8, qword ptr [rip +", "jae"], "shr");
    check("i32", &upper("lt_u u, -7"), &["cmp r8, qword ptr [rip +", "jb"], "shr");
    // The lower half would decide this one when the upper half is equal.
    check("i32", &upper("le_u u, -7"), &["shr", "jbe"], "rip");
    let masked = test("m = and w, 0x2000000000002; t = eq m, 0");
    check("i32", &masked, &["test qword ptr [rip +", "r8"], "mov r");
    check("i32", "w = bitcast.i64 v; r = trunc w", &["mov eax, r8d"], "mov r");
}
