//! What a VM says about itself: patterns, and mistakes.

use surmise::Target;
use surmise::ir::{Access, Builder, Convention, Declarations, Heap, Op, Signature, Type, Value};
use surmise::vm::{Description, Pattern, Poller, Term};
use surmise_test_vm::Program;

use crate::harness::compiler;
use crate::managed::{optimized, program, run, start};

fn error_of(program: &Program) -> String {
    program.compile(&compiler(Target::host()), true).unwrap_err().to_string()
}

fn with_pattern(results: &str, pattern: Pattern) -> Program {
    let (named, returned) = if results.is_empty() { ("", "") } else { ("r =", ", r") };
    let mut program = program(&format!(
        "fn @f(o: tagged, x: tagged) -> (tagged{}) {{
            e = entry @method, _
            {named} call e(o, x): (tagged, tagged) -> ({results})
            return o{returned}
        }}",
        returned.replace('r', results),
    ));
    program.patterns.insert(program.module.declarations.declare_symbol("method"), pattern);
    program
}

/// The method has no function, so a call of it would not link.
#[test]
fn a_pattern_needs_no_graph() {
    let [first, second] = [16, 24].map(|offset| Access::new(Heap::WORLD, offset));
    let constructor = vec![(0, first, Term::Argument(1)), (0, second, Term::Boxed(Type::I32, 9))];
    for (results, stores, result, expected) in [
        ("", vec![], None, "Star{}"),
        ("tagged", vec![], Some(Term::Argument(1)), "Star{}, int 4"),
        ("i32", vec![], Some(Term::Constant(Type::I32, 7)), "Star{}, 7"),
        ("tagged", vec![], Some(Term::Field(0, Type::Tagged, first)), "Star{}, 0"),
        ("", vec![(0, first, Term::Argument(1))], None, "Star{int 4}"),
        (
            "tagged",
            constructor,
            Some(Term::Field(0, Type::Tagged, second)),
            "Star{int 4, int 9}, int 9",
        ),
    ] {
        let program = with_pattern(results, Pattern { stores, result });
        assert_eq!(run(&program, &start(&program, &optimized(&program)), "f(Star, 4)"), expected);
    }
}

#[test]
fn a_wrong_pattern_is_named() {
    for (result, problem) in [
        (Term::Argument(2), "a missing argument"),
        (Term::Constant(Type::I32, 0), "another result"),
    ] {
        let error =
            error_of(&with_pattern("tagged", Pattern { stores: vec![], result: Some(result) }));
        assert!(error.contains("`method`") && error.contains(problem), "{error}");
    }
}

#[test]
fn a_missing_part_is_named() {
    for (line, part) in [
        ("r = box x", "tagging"),
        ("r = allocate x, _", "allocator"),
        ("r = is_subclass p, @Base, hierarchy", "classes.superclass"),
        ("r = is_subclass p, @Base, unknown", "classes.is_subclass"),
        ("r = virtual_method p, 0", "classes.methods"),
        ("r = interface_method p, @Named, 0", "classes.interfaces"),
        ("r = entry p, _", "entry"),
        ("r = resolve.ptr p, s", "resolver"),
        ("r = apply @hash(x): (i32) -> i32", "hash"),
        ("r = add x, 1\npoll s", "poller"),
        ("r = add x, 1\nlock 0, s", "locks"),
        ("r = add x, 1\ninitialize p, s", "initializer"),
    ] {
        let mut program = program(&format!(
            "fn @f(x: i32, p: ptr) {{\ns = state pc=0 []\n{line}\nstore p, r\nreturn\n}}"
        ));
        program.description = Description::default();
        let error = error_of(&program);
        assert!(error.contains(&format!("`{part}`: it is missing")), "{error}");
    }
}

#[test]
fn a_wrong_expansion_is_named() {
    type Expand = fn(&mut Builder<'_>, &[Value]) -> Option<Value>;
    let mistakes: [(Expand, &str); 5] = [
        (|_, _| None, "must give i32, not void"),
        (|builder, _| Some(builder.f64(1.0)), "must give i32, not f64"),
        (|builder, args| Some(builder.binary(Op::FAdd, args[0], args[0])), "`fadd` needs"),
        (
            |builder, args| {
                builder.throw(args[0]);
                None
            },
            "must reach its end",
        ),
        (
            |builder, args| {
                builder.allocate(args[0], None);
                Some(args[0])
            },
            "which its effects rule out",
        ),
    ];
    for (expand, problem) in mistakes {
        let mut program =
            program("fn @f(x: i32) -> i32 {\ny = apply @double(x): (i32) -> i32 c\nreturn y\n}");
        program
            .description
            .operations
            .insert(program.module.declarations.declare_symbol("double"), Box::new(expand));
        let error = error_of(&program);
        assert!(error.contains("`double`") && error.contains(problem), "{error}");
    }
}

#[test]
fn an_expansion_may_use_managed_operations_but_not_itself() {
    let mut program =
        program("fn @f(x: i32) -> ref {\no = apply @wrap(x): (i32) -> ref\nreturn o\n}");
    let declarations = &mut program.module.declarations;
    let own = declarations
        .declare_helper("wrap", Signature::new(Convention::Fast, &[Type::I32], &[Type::Ref]))
        .unwrap();
    let class = declarations.declare_symbol("Star");
    let wrap = move |builder: &mut Builder<'_>, args: &[Value]| {
        let (bytes, class, boxed) =
            (builder.i32(64), builder.symbol(class), builder.unary(Op::Box, args[0]));
        let object = builder.allocate(bytes, None);
        builder.store_field(object, class, Access::new(Heap::IMMUTABLE, 0));
        builder.store_field(object, boxed, Access::new(Heap::WORLD, 16));
        Some(object)
    };
    program.description.operations.insert(own.symbol, Box::new(wrap));
    assert_eq!(run(&program, &start(&program, &optimized(&program)), "f(3)"), "Star{int 3}");

    let endless =
        move |builder: &mut Builder<'_>, args: &[Value]| Some(builder.operation(own, args));
    program.description.operations.insert(own.symbol, Box::new(endless));
    assert!(error_of(&program).contains("leads back to it"));
}

#[test]
fn a_helper_of_the_thread_needs_a_pinned_register() {
    let error = Poller::new(&mut Declarations::default(), 0, "suspend").unwrap_err().to_string();
    assert!(error.contains("`suspend`") && error.contains("must be pinned"), "{error}");
}

#[test]
fn an_assumption_needs_a_state_at_each_call_that_may_break_it() {
    let text = |call: &str| {
        format!(
            "pinned 1\nheap other\nfn @f() {{\nassume @stable\ncall @collect(pinned 0): (ptr) {call}\nreturn\n}}"
        )
    };
    assert!(
        error_of(&program(&text("helper")))
            .contains("the call at position 5 may break an assumption")
    );
    for harmless in ["c", "helper writes=other"] {
        let code = optimized(&program(&text(harmless)));
        assert_eq!(code[0].metadata.speculation.as_ref().unwrap().assumptions.len(), 1);
    }
}
