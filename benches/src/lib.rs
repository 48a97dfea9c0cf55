//! What the benchmarks compile: functions of awkward shapes, at any size.

use std::num::NonZeroUsize;
use std::sync::Arc;

use surmise::{Compiler, Options, Timings};
use surmise_wasm::{Program, wat_to_binary};

/// A family of functions that grow in one direction.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    /// Its name in reports.
    pub name: &'static str,
    /// The locals and body of the member of a given size. Local 0 is a parameter.
    body: fn(usize) -> String,
}

fn each(size: usize, part: impl Fn(usize) -> String) -> String {
    (1..=size).map(part).collect()
}

/// Loads `size` values, runs `between` for each, and only then adds them up.
fn holding(size: usize, between: impl Fn(usize) -> String) -> String {
    let load = each(size, |i| format!("(local.set {i} (i32.load offset={} (local.get 0)))", 4 * i));
    let sum = each(size, |i| format!("local.get {i} i32.add "));
    format!("(local {}) {load} {} call $other {sum}", "i32 ".repeat(size), each(size, between))
}

fn step(i: usize) -> String {
    format!("(local.set 0 (i32.xor (i32.load offset={i} (local.get 0)) (i32.const {i})))")
}

impl Shape {
    /// Every shape.
    pub const ALL: [Self; 12] = [
        Self {
            name: "straight",
            body: |size| {
                each(size, |i| format!("{} (i32.store (i32.const {i}) (local.get 0))", step(i)))
                    + "local.get 0"
            },
        },
        Self {
            name: "diamonds",
            body: |size| {
                each(size, |i| format!("local.get 0 if {} else {} end ", step(i), step(i + 1)))
                    + "local.get 0"
            },
        },
        Self {
            name: "nested_blocks",
            body: |size| {
                let open = each(size, |i| format!("block {} (br_if 0 (local.get 0))", step(i)));
                format!("{open} {} local.get 0", each(size, |i| format!("end {}", step(i))))
            },
        },
        Self {
            name: "nested_loops",
            body: |size| {
                let open = each(size, |i| format!("loop {}", step(i)));
                format!("{open} {} local.get 0", "(br_if 0 (local.get 0)) end ".repeat(size))
            },
        },
        Self {
            name: "nested_ifs_with_locals",
            body: |size| {
                let open = each(size, |i| format!("call $other local.tee {i} if "));
                let close = each(size, |i| {
                    format!(
                        "(local.set 0 (i32.add (local.get 0) (local.get {}))) end ",
                        size + 1 - i
                    )
                });
                format!("(local {}) {open} {close} local.get 0", "i32 ".repeat(size))
            },
        },
        Self {
            name: "nested_loops_with_locals",
            body: |size| {
                let open = each(size, |i| format!("(local.set {i} (local.get 0)) loop "));
                let close = (1..=size)
                    .rev()
                    .map(|i| format!("(br_if 0 (local.tee {i} (i32.load (local.get {i})))) end "));
                format!(
                    "(local {}) {open} {} local.get 0",
                    "i32 ".repeat(size),
                    String::from_iter(close)
                )
            },
        },
        Self {
            name: "interpreter",
            body: |size| {
                let targets = each(size, |i| format!("{} ", i - 1));
                let cases = each(size, |i| {
                    let (from, to) = (i % 8 + 1, i * 3 % 8 + 1);
                    format!(
                        "end (local.set {to} (i32.add (local.get {from}) (i32.const {i}))) (br_if $next (local.get {to})) "
                    )
                });
                let (locals, open) = ("i32 ".repeat(8), "block ".repeat(size));
                format!(
                    "(local {locals}) loop $next {open} (br_table {targets} (i32.load (local.get 1))) {cases} end local.get 2"
                )
            },
        },
        Self {
            name: "switch",
            body: |size| {
                let targets = each(size, |i| format!("{} ", i - 1));
                let cases = each(size, |i| format!("end {} br $out ", step(i)));
                format!(
                    "block $out {} local.get 0 br_table {targets} {cases} end local.get 0",
                    "block ".repeat(size)
                )
            },
        },
        Self { name: "live", body: |size| holding(size, |_| String::new()) },
        Self {
            name: "live_over_calls",
            body: |size| holding(size, |_| "call $other drop ".into()),
        },
        Self {
            name: "live_over_branches",
            body: |size| {
                holding(size, |i| format!("call $other if (local.set {i} (call $other)) end "))
            },
        },
        Self {
            name: "live_over_loops",
            body: |size| {
                holding(size, |i| {
                    format!("loop (br_if 0 (local.tee {i} (i32.load (local.get {i})))) end ")
                })
            },
        },
    ];

    /// A module with the member of this size.
    ///
    /// # Panics
    /// If the shape's text is malformed.
    pub fn module(self, size: usize) -> Arc<[u8]> {
        let text = format!(
            "(module (memory 1) (func $other (result i32) (memory.grow (i32.const 0))) \
             (func (param i32) (result i32) {}))",
            (self.body)(size)
        );
        wat_to_binary(&text, None).expect("the shape is valid text").into()
    }
}

/// Compiles a module on one thread, and gives the time of each phase.
///
/// # Panics
/// If the module is refused.
pub fn compile(module: &Arc<[u8]>, options: Options) -> Timings {
    let compiler = Compiler::new(Options { jobs: NonZeroUsize::MIN, time_phases: true, ..options });
    let program = Program::parse(Arc::clone(module), compiler.options().target);
    program.and_then(|program| program.compile(&compiler)).expect("the module compiles");
    compiler.timings()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_shape_compiles_under_the_checkers() {
        for shape in Shape::ALL {
            let timings =
                compile(&shape.module(300), Options { verify: true, ..Options::default() });
            assert!(timings.phases().iter().any(|&(phase, _)| phase == "emit"), "{}", shape.name);
        }
    }
}
