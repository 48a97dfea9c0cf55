//! A pass that would exceed its budget does less.

use surmise::ir::Op;
use surmise::{Pass, Target};

use crate::harness::{compiler, parse};

/// Whether escape analysis removes an object of 64 fields that so many exits would have to rebuild.
fn is_removed_with(exits: usize) -> bool {
    let fields = (0..64).map(|field| format!("store_field o, x, offset={}\n", 4 * field));
    let (fields, guards) = (String::from_iter(fields), "guard x, s\n".repeat(exits));
    let start = "fn @f(x: i32) {\no = allocate 256, _";
    let module = parse(&format!("{start}\n{fields}s = state pc=0 [o]\n{guards}return\n}}"));
    let escape = Pass::OPTIMIZATIONS.iter().find(|pass| pass.name == "escape").unwrap();
    let compiler = compiler(Target::host());
    let mut session = compiler.session();
    let unit =
        session.load(&module.declarations, &module.functions[0]).unwrap().run(escape).unwrap();
    let function = unit.function();
    let mut listed = function.blocks().flat_map(|block| &function.order[block]);
    !listed.any(|&node| function.nodes.ops[node] == Op::Allocate)
}

#[test]
fn an_object_stays_if_its_fields_times_the_exits_are_too_many() {
    assert!(is_removed_with(4000));
    assert!(!is_removed_with(4200));
}
