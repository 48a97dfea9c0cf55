//! Accesses at the edges of a memory, and copies and fills that are done in line.

use surmise_wasm::{Extern, Limits, Val};

use crate::harness::{call, instantiate, store};

const SIZE: usize = 1 << 16;

#[test]
fn short_copies_and_fills_overlap_and_trap_like_the_others() {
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

#[test]
fn no_index_and_offset_wrap_around() {
    let edges = [0_u32, 1 << 15, 1 << 16, 2 << 16, 3 << 16, 1 << 30, 1 << 31];
    let near = Vec::from_iter(edges.iter().flat_map(|it| [0, 1, 4, 5].map(|n| it.wrapping_sub(n))));
    let function = |offset| {
        format!(
            r#"(func (export "{offset}") (param i32) (drop (i32.load offset={offset} (local.get 0))))"#
        )
    };
    let text = format!("(memory 2 2) {}", String::from_iter(near.iter().map(function)));
    let mut store = store();
    let instance = instantiate(&mut store, &text, &[]);
    for &offset in &near {
        for index in near.iter().copied().chain([offset.wrapping_neg()]) {
            let outcome =
                call(&mut store, instance, &offset.to_string(), &[Val::I32(index as i32)]);
            let fits = u64::from(index) + u64::from(offset) + 4 <= 2 * SIZE as u64;
            assert_eq!(outcome.is_ok(), fits, "index {index:#x}, offset {offset:#x}");
        }
    }
}
