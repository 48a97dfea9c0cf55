//! Copies and fills of a known length, which are done in line.

use surmise_wasm::{Extern, Limits, Val};

use crate::harness::{call, instantiate, store};

const SIZE: usize = 1 << 16;

#[test]
fn they_overlap_and_trap_like_the_others() {
    let function = |length| {
        let operands = format!("(param i32 i32) local.get 0 local.get 1 i32.const {length}");
        ["copy", "fill"]
            .map(|op| format!(r#"(func (export "{op}{length}") {operands} memory.{op})"#))
    };
    let text = String::from_iter((0..=66).flat_map(function));
    let mut store = store();
    let memory = store.new_memory(Limits { min: 1, max: None }).unwrap();
    let text = format!(r#"(import "" "" (memory 1)) {text}"#);
    let instance = instantiate(&mut store, &text, &[Extern::Memory(memory)]);
    // Runs of 0xff and 0x7f make NaNs, which a copy through float registers must not change.
    let pattern = (0..SIZE).map(|at| [at as u8, 0xf1, 0xff, 0x7f, at as u8][at % 5]);
    let before = Vec::from_iter(pattern);

    for length in 0..=66 {
        let last = SIZE - length;
        let places = [0, 3, last - 1, last, last + 1, u32::MAX as usize];
        for (to, from) in places.iter().flat_map(|&to| places.map(|from| (to, from))) {
            for op in ["copy", "fill"] {
                let mut expected = before.clone();
                let fits = to <= last && (op == "fill" || from <= last);
                match op {
                    "copy" if fits => expected.copy_within(from..from + length, to),
                    "fill" if fits => expected[to..to + length].fill(from as u8),
                    _ => {}
                }
                store.memory(memory).unwrap().copy_from_slice(&before);
                let args = [Val::I32(to as i32), Val::I32(from as i32)];
                let outcome = call(&mut store, instance, &format!("{op}{length}"), &args);
                let agrees = outcome.is_ok() == fits && *store.memory(memory).unwrap() == expected;
                assert!(agrees, "{op} of {length} bytes to {to} from {from}");
            }
        }
    }
}
