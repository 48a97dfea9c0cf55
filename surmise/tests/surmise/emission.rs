//! The session's builder folds and numbers nodes before they exist.

use surmise::ir::{Access, Builder, Convention, Declarations, Heap, Op, Signature, Type, Value};
use surmise::{Error, Target};

use crate::harness::compiler;

/// The opcodes that `body` leaves in a function of an `i32` and a `ptr`.
fn emitted(body: impl FnOnce(&mut Builder<'_>, Value)) -> Vec<Op> {
    let mut declarations = Declarations::default();
    let signature = Signature::new(Convention::Fast, &[Type::I32, Type::Ptr], &[]);
    let signature = declarations.declare_signature(signature).unwrap();
    let symbol = declarations.declare_symbol("f");
    let compiler = compiler(Target::host());
    let mut session = compiler.session();
    let unit = session.build(&declarations, symbol, signature, 0, |builder| {
        let x = builder.param(0);
        body(builder, x);
        builder.return_(&[]);
        Ok::<_, Error>(())
    });
    let ops = unit.unwrap().function().nodes.ops.values().to_vec();
    ops.into_iter().filter(|&op| !op.floats() && !matches!(op, Op::Param | Op::Return)).collect()
}

#[test]
fn constants_and_identities_make_no_node() {
    let ops = emitted(|b, x| {
        let (six, seven, zero) = (b.i32(6), b.i32(7), b.i32(0));
        let product = b.binary(Op::Mul, six, seven);
        assert_eq!(b.as_constant(product), Some(42));
        assert_eq!(b.binary(Op::Add, zero, x), x);
        let (never, label) = (b.binary(Op::LtS, x, x), b.label());
        b.jump_if(never, label);
        b.bind(label);
    });
    assert_eq!(ops, []);
}

#[test]
fn a_division_that_traps_is_not_folded() {
    let ops = emitted(|b, _| {
        let (one, zero) = (b.i32(1), b.i32(0));
        b.binary(Op::DivU, one, zero);
    });
    assert_eq!(ops, [Op::DivU]);
}

#[test]
fn a_value_is_shared_only_where_it_dominates() {
    let ops = emitted(|b, x| {
        let (before, end) = (b.unary(Op::Clz, x), b.label());
        b.jump_if(x, end);
        assert_eq!(b.unary(Op::Clz, x), before);
        let inside = b.unary(Op::Ctz, x);
        b.bind(end);
        assert_ne!(b.unary(Op::Ctz, x), inside);
    });
    assert_eq!(ops, [Op::Clz, Op::Branch, Op::Ctz, Op::Jump, Op::Ctz]);
}

#[test]
fn loads_across_a_store_stay_apart() {
    let ops = emitted(|b, x| {
        let (p, access) = (b.param(1), Access::new(Heap::WORLD, 0));
        let before = b.load(Type::I32, p, access);
        b.store(p, x, access);
        assert_ne!(b.load(Type::I32, p, access), before);
    });
    assert_eq!(ops, [Op::Load, Op::Store, Op::Load]);
}
