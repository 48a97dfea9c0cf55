//! The instructions that are chosen.

use surmise::Target;

use crate::instructions;

/// The instructions without register numbers, widths, distances, notes and literals, and without
/// those that only copy registers or handle the frame.
fn shapes(target: Target, text: &str) -> String {
    let shape = |line: &str| {
        let word = |word: &str| {
            let name = word.trim_matches(['[', ']', ',']);
            match name.as_bytes() {
                [b'r', b'0'..=b'9'] | b"sb" | b"sl" | b"fp" | b"ip" | b"lr" => {
                    word.replace(name, "r")
                }
                [b's' | b'd', b'0'..=b'9', ..] => word.replace(char::is_numeric, ""),
                _ => word.trim_end_matches(".w").to_owned(),
            }
        };
        let has_distance = line.starts_with("cb")
            || line.contains("[pc")
            || line.starts_with('b') && !line.starts_with("bic");
        let words = line.split(' ').take(if has_distance { 1 } else { usize::MAX });
        words.map(word).collect::<Vec<_>>().join(" ")
    };
    let is_noise = |line: &str| {
        ["mov r, r", "vmov.f64 d, d", "bx", "nop"].contains(&line)
            || ["push", "pop", "udf", ".long"].iter().any(|start| line.starts_with(start))
    };
    let lines: Vec<_> = instructions(target, text).iter().map(|line| shape(line)).collect();
    lines.into_iter().filter(|line| !is_noise(line)).collect::<Vec<_>>().join(" | ")
}

/// Each body defines `r`, of type `ty`.
#[track_caller]
fn check_for(target: Target, params: &str, ty: &str, cases: &[(&str, &str)]) {
    let found = |body: &str| {
        let body = body.replace("; ", "\n");
        shapes(target, &format!("pinned 2\nfn @f({params}) -> {ty} {{\n{body}\nreturn r\n}}"))
    };
    let wrong = cases.iter().map(|&(body, expected)| (body, expected, found(body)));
    let wrong: Vec<_> = wrong.filter(|(_, expected, found)| expected != found).collect();
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[track_caller]
fn check(ty: &str, cases: &[(&str, &str)]) {
    check_for(Target::Armv7Ve, "a: i32, b: i32, c: i32, p: ptr, d: f64, e: f64", ty, cases);
}

#[test]
fn arithmetic() {
    check(
        "i32",
        &[
            ("r = add a, -1", "subs r, r, #1"),
            ("r = add a, 4001", "addw r, r, #0xfa1"),
            ("r = add a, 0x12345678", "ldr | adds r, r, r"),
            ("r = sub 7, a", "rsb r, r, #7"),
            ("t = shl a, 3; r = add t, b", "add r, r, r, lsl #3"),
            ("t = shr_s a, 3; r = sub t, b", "rsb r, r, r, asr #3"),
            ("t = and a, 255; r = add t, b", "uxtab r, r, r"),
            ("t = mul a, b; r = add t, c", "mla r, r, r, r"),
            ("t = mul a, b; r = sub c, t", "mls r, r, r, r"),
            ("r = mul a, 7", "rsb r, r, r, lsl #3"),
            ("r = mul_high_s a, b", "smmul r, r, r"),
            ("r = rem_u a, b", "cbz | udiv r, r, r | mls r, r, r, r"),
        ],
    );
}

#[test]
fn a_core_without_divide_calls_a_routine() {
    let case = ("r = div_u a, b", "cbz | sub r, sp, #0x1000 | ldr r, [r] | bl");
    check_for(Target::Armv7, "a: i32, b: i32", "i32", &[case]);
}

#[test]
fn logic_and_fields() {
    check(
        "i32",
        &[
            ("r = and a, -256", "bic r, r, #0xff"),
            ("r = and a, 0xffff", "uxth r, r"),
            ("t = xor b, -1; r = or t, a", "orn r, r, r"),
            ("t = rotl a, 5; r = xor b, t", "eor r, r, r, ror #27"),
            ("t = shr_u a, 5; r = and t, 0x3ff", "ubfx r, r, #5, #0xa"),
            ("t = shl a, 4; r = shr_s t, 20", "sbfx r, r, #0x10, #0xc"),
            ("r = shl a, b", "and r, r, #0x1f | lsl r, r, r"),
            (
                "t = shr_u a, 3; u = and t, 0xff0; r = add u, b",
                "ubfx r, r, #7, #8 | add r, r, r, lsl #4",
            ),
            ("t = shr_u a, 3; r = and t, 0x1ffff0", "ubfx r, r, #7, #0x11 | lsl r, r, #4"),
            ("r = ctz a", "rbit r, r | clz r, r"),
        ],
    );
}

#[test]
fn conditions() {
    check(
        "i32",
        &[
            ("r = eq a, 0", "clz r, r | lsrs r, r, #5"),
            ("r = lt_s a, b", "cmp r, r | ite lt | movlt r, #1 | movge r, #0"),
            ("t = lt_u 9, b; r = select t, 9, a", "cmp r, #9 | it hi | movhi r, #9"),
            ("t = and b, 8; r = select t, a, c", "tst r, #8 | it eq | moveq r, r"),
        ],
    );
}

#[test]
fn pairs() {
    let check = |ty, cases: &[_]| check_for(Target::Armv7, "x: i64, y: i64", ty, cases);
    check(
        "i64",
        &[
            ("r = add x, y", "adds r, r, r | adcs r, r"),
            ("r = add x, -1", "subs r, r, #1 | sbc r, r, #0"),
            ("r = mul x, y", "umull r, r, r, r | mla r, r, r, r | mla r, r, r, r"),
        ],
    );
    check(
        "i32",
        &[
            ("t = add x, y; r = trunc t", "adds r, r, r"),
            ("t = lt_s x, y; trap_if t, 20; r = trunc x", "cmp r, r | sbcs r, r, r | blt"),
            ("t = le_u x, 9; trap_if t, 20; r = trunc x", "cmp r, #0xa | sbcs r, r, #0 | blo"),
        ],
    );
}

#[test]
fn addresses() {
    check(
        "i32",
        &[
            ("r = load.i32 p, offset=-8", "ldr r, [r, #-0x8]"),
            ("r = load.i32 p, offset=0x12344", "add r, r, #0x12000 | ldr r, [r, #0x344]"),
            ("t = shl a, 3; u = zext.ptr t; q = add p, u; r = load.i32 q", "ldr r, [r, r, lsl #3]"),
            ("m = pinned 1; u = zext.ptr a; q = add m, u; r = load.i32 q", "ldr r, [r, r]"),
        ],
    );
}

#[test]
fn floats() {
    check(
        "f64",
        &[
            ("r = fmul d, 2.5", "vmov.f64 d, #2.500000e+00 | vmul.f64 d, d, d"),
            ("r = fmul d, 0.1", "vldr | vmul.f64 d, d, d"),
            ("r = load.f64 p", "ldr r, [r, #4] | ldr r, [r] | vmov d, r, r"),
        ],
    );
}

#[test]
fn a_leaf_has_no_frame_and_a_caller_returns_by_popping() {
    let listing = |body| instructions(Target::Armv7, &format!("fn @f() {{\n{body}return\n}}"));
    assert_eq!(listing(""), ["bx lr"]);
    let caller = listing("call @f()\n");
    assert_eq!([&caller[0], &caller[2]], ["push {r3, lr}", "pop {r3, pc}"]);
}
