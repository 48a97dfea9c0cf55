//! The instructions that are chosen for AArch64.

use surmise::Target;

use crate::instructions;

/// The instructions without register numbers, branch distances, the words of notes, and copies
/// between registers.
fn shapes(text: &str) -> String {
    let shape = |line: String| {
        let line = line.split_once(';').map_or(line.clone(), |(code, _)| format!("{code}; noted"));
        let is_branch =
            ["b.", "b ", "bl ", "cb", "tb", "adr"].iter().any(|start| line.starts_with(start));
        let line =
            if is_branch { line.rsplit_once(" #").unwrap().0.trim_end_matches(',') } else { &line };
        let word = |word: &str| match word.trim_start_matches('[').as_bytes() {
            [b'w' | b'x' | b's' | b'd', b'0'..=b'9', ..] => word.replace(char::is_numeric, ""),
            _ => word.to_owned(),
        };
        line.split(' ').map(word).collect::<Vec<_>>().join(" ")
    };
    let is_copy = |line: &str| ["mov w, w", "mov x, x", "fmov d, d"].contains(&line);
    instructions(Target::Aarch64, text)
        .into_iter()
        .map(shape)
        .filter(|line| !is_copy(line))
        .collect::<Vec<_>>()
        .join(" | ")
}

fn function(results: &str, body: &str) -> String {
    let params = "a: i32, b: i32, c: i32, x: i64, y: i64, p: ptr, q: ptr, d: f64, e: f64";
    format!("pinned 2\nfn @f({params}) {results} {{\n{}\n}}", body.replace("; ", "\n"))
}

/// Each body defines `r`, of type `ty`.
#[track_caller]
fn check(ty: &str, cases: &[(&str, &str)]) {
    for (body, expected) in cases {
        let found = shapes(&function(&format!("-> {ty}"), &format!("{body}; return r")));
        assert_eq!(found, format!("{expected} | ret"), "{body}");
    }
}

#[test]
fn arithmetic() {
    check(
        "i32",
        &[
            ("r = add a, -1", "sub w, w, #1"),
            ("r = add a, 0x5000", "add w, w, #5, lsl #12"),
            ("r = add a, 0x123456", "add w, w, #0x123, lsl #12 | add w, w, #0x456"),
            ("r = sub 0, a", "neg w, w"),
            ("t = shl a, 3; r = add t, b", "add w, w, w, lsl #3"),
            ("t = shr_s a, 3; r = sub b, t", "sub w, w, w, asr #3"),
            ("t = rotr a, 3; r = add b, t", "ror w, w, #3 | add w, w, w"),
            ("t = and a, 255; r = add t, b", "add w, w, w, uxtb"),
            ("t = mul a, b; r = add t, c", "madd w, w, w, w"),
            ("t = mul a, b; r = sub c, t", "msub w, w, w, w"),
            ("t = mul a, b; r = sub 0, t", "mneg w, w, w"),
            ("t = mul a, b; r = add t, t", "mul w, w, w | add w, w, w"),
            ("r = mul a, 9", "add w, w, w, lsl #3"),
            ("r = mul a, -7", "sub w, w, w, lsl #3"),
            ("r = mul a, 7", "lsl w, w, #3 | sub w, w, w"),
            ("t = trunc x; r = add t, a", "add w, w, w"),
        ],
    );
    check(
        "i64",
        &[
            ("t = sext.i64 a; u = shl t, 2; r = add x, u", "add x, x, w, sxtw #2"),
            ("t = sext.i64 a; u = sext.i64 b; r = mul t, u", "smull x, w, w"),
            ("t = zext.i64 a; u = zext.i64 b; v = mul t, u; r = add v, x", "umaddl x, w, w, x"),
        ],
    );
    check(
        "f64",
        &[
            ("t = fmul d, e; r = fadd t, d", "fmul d, d, d | fadd d, d, d"),
            ("r = fadd d, 1.5", "fmov d, #1.50000000 | fadd d, d, d"),
        ],
    );
}

#[test]
fn logic_and_bitfields() {
    check(
        "i32",
        &[
            ("r = and a, 0x0f0f0f0f", "and w, w, #0xf0f0f0f"),
            ("r = xor a, -1", "mvn w, w"),
            ("t = xor a, -1; r = and t, b", "bic w, w, w"),
            ("t = shl a, 2; u = xor t, -1; r = or b, u", "orn w, w, w, lsl #2"),
            ("t = xor a, -1; r = xor b, t", "eon w, w, w"),
            ("t = rotr a, 7; r = xor t, b", "eor w, w, w, ror #7"),
            ("t = shr_u a, 4; r = and t, 7", "ubfx w, w, #4, #3"),
            ("t = and a, 7; r = shl t, 4", "ubfiz w, w, #4, #3"),
            ("t = shl a, 4; r = shr_s t, 9", "sbfx w, w, #5, #0x17"),
            ("t = shl a, 1; u = shr_u b, 31; r = or t, u", "extr w, w, w, #0x1f"),
            ("t = shl a, 0; u = shr_u b, 32; r = or t, u", "lsr w, w, #0 | orr w, w, w, lsr #0"),
            ("t = shr_u x, 16; r = trunc t", "ubfx x, x, #0x10, #0x20"),
        ],
    );
}

#[test]
fn conditions_as_values() {
    check(
        "i32",
        &[
            ("r = lt_s 5, a", "cmp w, #5 | cset w, gt"),
            ("r = eq a, -5", "cmn w, #5 | cset w, eq"),
            ("t = and a, 6; r = eq t, 0", "tst w, #6 | cset w, eq"),
            ("r = flt 0.0, d", "fcmp d, #0.0 | cset w, gt"),
            ("t = lt_u a, b; r = add c, t", "cmp w, w | cinc w, w, lo"),
            ("t = lt_u a, b; r = select t, c, 0", "cmp w, w | csel w, w, wzr, lo"),
            ("t = lt_u a, b; r = select t, 1, c", "cmp w, w | csinc w, w, wzr, hs"),
            ("t = lt_s a, 0; u = sub 0, a; r = select t, u, a", "cmp w, #0 | cneg w, w, lt"),
        ],
    );
    check("f64", &[("t = fle d, e; r = select t, d, e", "fcmp d, d | fcsel d, d, d, ls")]);
}

#[test]
fn conditions_as_branches() {
    for (body, expected) in [
        ("t = eq x, 0", "cbz x"),
        ("t = lt_u 0, a", "cbnz w"),
        ("t = and a, 8", "tbnz w, #3"),
        ("u = shr_u x, 40; v = and u, 1; t = eq v, 0", "tbz x, #0x28"),
        ("t = lt_s x, 0", "tbnz x, #0x3f"),
        ("t = le_s 0, a", "tbz w, #0x1f"),
        ("t = and a, b", "tst w, w | b.ne"),
        ("t = le_u a, b", "cmp w, w | b.ls"),
    ] {
        let found = shapes(&function("", &format!("{body}; trap_if t, unreachable; return")));
        assert_eq!(found, format!("{expected} | ret | udf #0 ; noted"), "{body}");
    }
}

#[test]
fn addressing() {
    let heap = "i = zext.ptr a; s = add pinned 1, i";
    check(
        "i64",
        &[
            ("r = load.i64 p, offset=32760", "ldr x, [x, #0x7ff8]"),
            ("r = load.i64 p, offset=-3", "ldur x, [x, #-3]"),
            ("r = load.i64 p, offset=0x10008", "add x, x, #0x10, lsl #12 | ldr x, [x, #8]"),
            ("i = shl q, 3; s = add i, p; r = load.i64 s", "ldr x, [x, x, lsl #3]"),
            (
                "i = sext.ptr a; j = shl i, 3; s = add p, j; r = load.i64 s",
                "ldr x, [x, w, sxtw #3]",
            ),
            (&format!("{heap}; r = load.i64 s"), "ldr x, [x, w, uxtw]"),
            (&format!("{heap}; r = load.i64 s, offset=8"), "add x, x, w, uxtw | ldr x, [x, #8]"),
            ("t = load.i32 p; r = sext.i64 t", "ldrsw x, [x]"),
            ("t = load.i32 p, width=u8; r = zext.i64 t", "ldrb w, [x]"),
            ("t = load.i64 p, width=u16; r = sext16 t", "ldrsh x, [x]"),
            (
                "t = load.i32 p; store q, 0:f64; r = sext.i64 t",
                "ldr w, [x] | str xzr, [x] | sxtw x, w",
            ),
            (
                "r = load.i64 p, offset=0x1000001, trap=out_of_bounds",
                "mov w, #1 | movk w, #0x100, lsl #16 | ldr x, [x, x] ; noted",
            ),
        ],
    );
}

#[test]
fn saves_are_paired_and_move_the_stack_pointer() {
    let text = function("-> (i64, i64, f64)", "call @g(): (); return x, y, d");
    let found = instructions(Target::Aarch64, &text);
    assert_eq!(
        found[..3],
        ["stp x19, x20, [sp, #-0x20]!", "str x30, [sp, #0x10]", "str d8, [sp, #0x18]"]
    );
    assert_eq!(found[found.len() - 2..], ["ldp x19, x20, [sp], #0x20", "ret"]);
}
