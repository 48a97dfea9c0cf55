//! Fused patterns, run with the constants at which they begin and cease to apply.

use crate::check_runs;

const VALUES: [u64; 8] =
    [0, 1, u64::MAX, 1 << 31, 1 << 63, 0x7fff_ffff, 0x8765_4321_fedc_ba98, 0x1234_5678_9abc_de7f];

/// Runs each body on all pairs of values for `x` and `y`. A body defines `r`, by way of `t` and `u`.
fn check(ty: &str, bodies: impl IntoIterator<Item = String>) {
    let (mut text, mut results) = (String::new(), Vec::new());
    for (index, body) in bodies.into_iter().enumerate() {
        let numbered = |word: &str| match word.trim_end_matches([',', ';']) {
            name @ ("r" | "t" | "u") => word.replace(name, &format!("{name}{index}")),
            _ => word.to_owned(),
        };
        text += &(body.split(' ').map(numbered).collect::<Vec<_>>().join(" ").replace("; ", "\n")
            + "\n");
        results.push(format!("r{index}"));
    }
    let (types, results) = (vec![ty; results.len()].join(", "), results.join(", "));
    let text = format!("fn @f(x: {ty}, y: {ty}) -> ({types}) {{\n{text}return {results}\n}}");
    check_runs(&text, VALUES.into_iter().flat_map(|x| VALUES.map(|y| [x, y])));
}

fn each_width(test: impl Fn(&str, [u32; 7])) {
    for (ty, width) in [("i32", 32), ("i64", 64)] {
        test(ty, [0, 1, 4, 5, width - 1, width, width + 1]);
    }
}

#[test]
fn pairs_of_shifts() {
    each_width(|ty, counts| {
        let pairs = counts.into_iter().flat_map(|left| counts.map(|right| (left, right)));
        check(
            ty,
            pairs.flat_map(|(left, right)| {
                [
                    format!("t = shl x, {left}; u = shr_u y, {right}; r = or t, u"),
                    format!("t = shl x, {left}; u = shr_s y, {right}; r = or u, t"),
                    format!("t = shl x, {left}; r = shr_u t, {right}"),
                    format!("t = shl x, {left}; r = shr_s t, {right}"),
                ]
            }),
        );
    });
}

#[test]
fn shifts_with_masks_and_extensions() {
    each_width(|ty, counts| {
        let mut bodies = Vec::new();
        for count in counts {
            for shift in ["shl", "shr_u", "shr_s", "rotr", "rotl"] {
                for mask in [
                    0,
                    1,
                    6,
                    0xf0,
                    0xff,
                    0xffff,
                    0xfff_fff0,
                    0x7fff_ffff,
                    0xffff_ffff,
                    -0x1_0000,
                    -1_i64,
                ] {
                    bodies.push(format!("t = {shift} x, {count}; r = and t, {mask}"));
                    bodies.push(format!("t = {shift} x, {count}; u = and t, {mask}; r = add u, y"));
                    bodies.push(format!("t = and x, {mask}; r = {shift} t, {count}"));
                    bodies.push(format!("t = and x, {mask}; u = {shift} t, {count}; r = sub y, u"));
                }
                bodies.push(format!("t = sext8 x; u = {shift} t, {count}; r = add u, y"));
                bodies.push(format!("t = {shift} x, {count}; u = xor t, -1; r = and u, y"));
            }
        }
        check(ty, bodies);
    });
}

#[test]
fn immediates() {
    let magnitudes = [0, 1, 2, 3, 7, 9, 4095, 4096, 4097, 0xff_f000, 0xff_ffff, 1 << 24, i32::MAX];
    let constants = magnitudes.into_iter().flat_map(|k| [k, -k]).chain([i32::MIN]);
    each_width(|ty, _| {
        let mut bodies = Vec::new();
        for k in constants.clone() {
            for op in ["add", "sub", "mul", "and", "or", "xor"] {
                bodies.extend([format!("r = {op} x, {k}"), format!("r = {op} {k}, x")]);
            }
            for op in ["eq", "lt_s", "le_s", "lt_u", "le_u"] {
                bodies.push(format!("t = {op} x, {k}; r = select t, y, {k}"));
                bodies.push(format!("t = {op} {k}, x; r = select t, {k}, y"));
            }
        }
        check(ty, bodies);
    });
}

#[test]
fn branches_on_zero_signs_and_bits() {
    each_width(|ty, counts| {
        let mut tests = Vec::new();
        for (op, k) in
            ["lt_s", "le_s", "lt_u", "le_u"].into_iter().flat_map(|op| [-1, 0, 1].map(|k| (op, k)))
        {
            tests.extend([format!("c = {op} x, {k}"), format!("c = {op} {k}, x")]);
        }
        tests
            .extend(counts.map(|count| format!("t = shr_u x, {count}\nu = and t, 2\nc = eq u, 0")));
        for test in tests {
            let text = format!("fn @f(x: {ty}) {{\n{test}\ntrap_if c, unreachable\nreturn\n}}");
            check_runs(&text, VALUES.map(|x| [x]));
        }
    });
}

#[test]
fn comparisons_as_values() {
    let tests = |y: String| {
        ["eq", "ne", "lt_s", "le_s", "lt_u", "le_u"]
            .map(|op| [format!("{op} x, {y}"), format!("{op} {y}, x")])
    };
    let operands = ["y", "0", "1", "-1", "255", "0x7fffffff", "0xffffffff"].map(String::from);
    let all = || operands.clone().into_iter().flat_map(tests).flatten();
    check("i32", all().map(|test| format!("r = {test}")));
    check("i64", all().map(|test| format!("t = {test}; r = zext.i64 t")));
}

#[test]
fn shifts_by_every_count() {
    each_width(|ty, _| {
        for op in ["shl", "shr_u", "shr_s", "rotl", "rotr"] {
            let text = format!("fn @f(x: {ty}, y: {ty}) -> {ty} {{\nr = {op} x, y\nreturn r\n}}");
            check_runs(&text, (0..=65).chain([255, 256]).flat_map(|y| VALUES.map(|x| [x, y])));
        }
    });
}

#[test]
fn division_traps() {
    each_width(|ty, _| {
        for op in ["div_s", "div_u", "rem_s", "rem_u"] {
            for divisor in ["y", "0", "-1", "3"] {
                check(ty, [format!("r = {op} x, {divisor}")]);
            }
        }
    });
}
