use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use surmise_ir::{Defines, Effects, Entity, HeapLocation, HeapRange, Module, Node};

/// The effects of `N` lines that make one node each, and their nodes.
fn effects<const N: usize>(lines: [&str; N]) -> [(Effects, Node); N] {
    let heaps = "heap field.x\nheap field.y\nheap length";
    let text = format!("{heaps}\nfn @f(p: ptr, n: i32) {{\n{}\nreturn\n}}", lines.join("\n"));
    let Module { declarations, functions } = Module::parse_verified(&text).unwrap();
    std::array::from_fn(|line| {
        let node = functions[0].order[surmise_ir::Block::ENTRY][2 + line];
        (Effects::of(&functions[0].nodes, &declarations, node), node)
    })
}

#[test]
fn a_write_meets_the_reads_of_its_heap_its_ancestors_and_its_descendants() {
    let [loads @ .., (payload, _), (kind, _), (helper, _), (unknown, _)] = effects([
        "load.i32 p, heap=field.x",
        "load.i32 p, heap=field.y",
        "load.i32 p, heap=field",
        "load.i32 p, heap=length",
        "load.i32 p",
        "load.i32 p, heap=immutable",
        "store p, n, heap=field.x",
        "store p, n, heap=field",
        "call p(): () c reads=immutable writes=length no_exit",
        "call p(): ()",
    ]);
    let clobbered = |by: Effects| loads.map(|(load, _)| u8::from(by.writes.overlaps(load.reads)));
    assert_eq!(clobbered(payload), [1, 0, 1, 0, 1, 0]);
    assert_eq!(clobbered(kind), [1, 1, 1, 0, 1, 0]);
    assert_eq!(clobbered(helper), [0, 0, 0, 1, 1, 0]);
    assert_eq!(clobbered(unknown), [1, 1, 1, 1, 1, 0]);
    assert!(helper.observes().is_empty() && helper.must_run());
}

#[test]
fn an_exit_observes_everything_and_immutable_data_is_no_read() {
    let [exits @ .., _, (guard, _), (constant, _)] = effects([
        "trap_if n, 16",
        "div_s n, n",
        "load.i32 p, heap=immutable, trap=out_of_bounds",
        "call p(): () reads=immutable writes=immutable",
        "s = state pc=0 []",
        "guard n, s",
        "load.i32 p, heap=immutable, movable",
    ]);
    for exit in exits.map(|(exit, _)| exit).into_iter().chain([guard]) {
        assert!(exit.reads.is_empty() && exit.must_run());
        assert_eq!(exit.observes(), HeapRange::WORLD);
    }
    assert!(constant.observes().is_empty() && !constant.must_run() && !constant.depends_on_control);
}

#[test]
fn a_node_defines_a_value_a_location_or_nothing() {
    let [(add, _), (load, loaded), (store, _), (narrow, _), (beside, _), (call, _)] = effects([
        "add n, 1",
        "x = load.i32 p, offset=4",
        "store p, x, offset=4",
        "store p, x, offset=7, width=u8",
        "store p, x, offset=8",
        "call p(): ()",
    ]);
    let place = store.overwrites.unwrap();
    assert_eq!(add.defines, Defines::Value);
    assert_eq!([load.defines, store.defines], [Defines::Location(place, loaded); 2]);
    assert_eq!([narrow.defines, call.defines], [Defines::Nothing; 2]);
    assert!(!place.is_beside(narrow.overwrites.unwrap()));
    assert!(place.is_beside(beside.overwrites.unwrap()));
}

/// A table of what memory holds would otherwise take quadratic time on one array or object.
#[test]
fn locations_that_differ_in_one_part_of_their_address_differ_in_their_hash() {
    let [(store, _)] = effects(["store_element p, n, n"]);
    let (place, hasher) = (store.overwrites.unwrap(), RandomState::new());
    let hashes = |vary: &dyn Fn(usize) -> HeapLocation| {
        (0..1000).map(|number| hasher.hash_one(vary(number))).collect::<HashSet<_>>().len()
    };
    assert_eq!(hashes(&|n| HeapLocation { index: Node::new(n), ..place }), 1000);
    assert_eq!(hashes(&|n| HeapLocation { base: Node::new(n), ..place }), 1000);
    assert_eq!(hashes(&|n| HeapLocation { offset: 8 * n as i32, ..place }), 1000);
}
