//! The platform's C convention, both ways, against what rustc makes of it.

use std::cell::RefCell;
use std::mem::transmute;

use surmise::ir::Outcome;

use crate::harness::Program;

/// More of each class than any target passes in registers.
type Mixed = extern "C" fn(
    u32,
    f64,
    u64,
    f32,
    u32,
    f64,
    u64,
    f32,
    u32,
    f64,
    u64,
    f32,
    u32,
    f64,
    u64,
    f32,
    u32,
    f64,
    u64,
    f32,
) -> f32;

thread_local!(static RECEIVED: RefCell<Vec<u64>> = const { RefCell::new(Vec::new()) });

macro_rules! record_in_fours {
    ($($a:ident $b:ident $c:ident $d:ident),+) => {
        extern "C" fn record($($a: u32, $b: f64, $c: u64, $d: f32),+) -> f32 {
            RECEIVED.set(vec![$($a.into(), $b.to_bits(), $c, $d.to_bits().into()),+]);
            2.5
        }
    };
}

record_in_fours!(a b c d, e f g h, i j k l, m n o p, q r s t);

fn list(item: impl Fn(usize, &str) -> String) -> String {
    let types = ["i32", "f64", "i64", "f32"];
    (0..20).map(|index| item(index, types[index % 4])).collect::<Vec<_>>().join(", ")
}

/// `@relay` passes its arguments on to [`record`], turned by one group of four.
fn relay(convention: &str) -> Program {
    let params = list(|index, ty| format!("a{index}: {ty}"));
    let (args, types) =
        (list(|index, _| format!("a{}", (index + 4) % 20)), list(|_, ty| ty.into()));
    let text = format!(
        "fn @relay({params}) -> f32 {convention} {{
            r = call @record({args}): ({types}) -> f32 c
            sum = fadd r, a19
            return sum
        }}"
    );
    Program::new(&text, &[("record", record as Mixed as _)])
}

fn call_mixed(f: Mixed) -> f32 {
    const TOP: u64 = 1 << 63;
    f(
        u32::MAX,
        1.0,
        TOP,
        3.0,
        4,
        5.0,
        TOP + 6,
        7.0,
        8,
        9.0,
        TOP + 10,
        11.0,
        12,
        13.0,
        TOP + 14,
        15.0,
        1 << 31,
        17.0,
        TOP + 18,
        19.0,
    )
}

#[test]
fn mixed_arguments_pass_both_ways() {
    call_mixed(record);
    let args = RECEIVED.take();
    let turned = [&args[4..], &args[..4]].concat();

    assert_eq!(relay("").run("relay", &args), Outcome::Returned(vec![21.5_f32.to_bits().into()]));
    assert_eq!(RECEIVED.take(), turned);

    let program = relay("c");
    // SAFETY: the function has this signature, and can neither trap nor throw.
    assert_eq!(call_mixed(unsafe { transmute::<usize, Mixed>(program.address("relay")) }), 21.5);
    assert_eq!(RECEIVED.take(), turned);
}

#[test]
#[cfg(target_pointer_width = "64")]
fn garbage_above_an_i32_is_ignored() {
    const DIRTY: u64 = 0xdead_beef_8000_0001;
    type Nine = extern "C" fn(u64, u64, u64, u64, u64, u64, u64, u64, u64) -> u64;
    extern "C" fn dirty() -> u64 {
        DIRTY
    }
    let text = "
        fn @widen(first: i32, _: i32, _: i32, _: i32, _: i32, _: i32, _: i32, _: i32, last: i32) -> i64 c {
            result = call @dirty(): () -> i32 c
            a = zext.i64 first
            b = zext.i64 last
            d = zext.i64 result
            ab = add a, b
            sum = add ab, d
            return sum
        }";
    let program = Program::new(text, &[("dirty", dirty as _)]);
    // SAFETY: on these targets an `i32` travels in the low half of where a `u64` does.
    let widen = unsafe { transmute::<usize, Nine>(program.address("widen")) };
    assert_eq!(widen(DIRTY, 0, 0, 0, 0, 0, 0, 0, DIRTY), 3 * 0x8000_0001);
}

/// On ARMv7 a single fills the gap that a double has left, until a float has gone to the stack,
/// and a 64-bit integer skips to an even register or word.
#[test]
fn gaps_between_arguments_are_filled_or_skipped() {
    macro_rules! check {
        ($($name:ident: $ty:ident),+) => {{
            type Relay = extern "C" fn($($ty),+);
            extern "C" fn record($($name: $ty),+) {
                RECEIVED.set(vec![$($name as u64),+]);
            }
            let (params, args) = (stringify!($($name: $ty),+), stringify!($($name),+));
            let types = stringify!($($ty),+);
            let text = format!("fn @relay({params}) c {{\ncall @record({args}): ({types}) c\nreturn\n}}");
            let program = Program::new(&text.replace(",\n", ", ").replace(":\n", ": "), &[("record", record as Relay as _)]);
            // SAFETY: the function has this signature, and can neither trap nor throw.
            let relay = unsafe { transmute::<usize, Relay>(program.address("relay")) };
            let mut sent = 0;
            relay($({ sent += 1; sent as $ty }),+);
            assert_eq!(RECEIVED.take(), Vec::from_iter(1..=sent), "{types}");
        }};
    }
    check!(a: f32, b: f64, c: f32, d: f32, e: f64, f: f32);
    check!(a: f32, b: f64, c: f64, d: f64, e: f64, f: f64, g: f64, h: f64, i: f64, j: f32);
    check!(a: f64, b: f64, c: f64, d: f64, e: f64, f: f64, g: f64, h: f32, i: f32, j: f32, k: f64);
    check!(a: i32, b: i64, c: i32, d: i64, e: i32);
    check!(a: i32, b: i32, c: i32, d: i64, e: i32);
}

#[test]
fn the_stack_is_aligned_at_a_call() {
    extern "C" fn misalignment() -> usize {
        let aligned = 0_u128;
        std::hint::black_box(&raw const aligned) as usize % align_of::<u128>()
    }
    for saved in 0..4 {
        let kept: String = (0..saved).map(|n| format!("k{n} = add x, {n}\n")).collect();
        let used: String = (0..saved).map(|n| format!("store area, k{n}\n")).collect();
        let text = format!(
            "fn @f(x: i32, area: ptr) -> ptr {{\n{kept}r = call @m(): () -> ptr c\n{used}return r\n}}"
        );
        let (program, mut area) = (Program::new(&text, &[("m", misalignment as _)]), 0_u32);
        assert_eq!(program.run("f", &[0, &raw mut area as u64]), Outcome::Returned(vec![0]));
    }
}
