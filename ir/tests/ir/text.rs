use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use surmise_ir::{Block, Entity, Inst, Interpreter, Module, Node, Op, Outcome, Type};

use crate::harness::SAMPLE;

fn reprint(text: &str) -> String {
    Module::parse_verified(text).unwrap_or_else(|error| panic!("{error}\n{text}")).to_string()
}

#[test]
fn printed_text_is_a_fixed_point() {
    assert_eq!(reprint(SAMPLE), SAMPLE);
}

#[test]
fn the_documented_example_verifies() {
    let example = include_str!("../../../docs/ir.md").split("```").nth(1).unwrap();
    let printed = reprint(example.strip_prefix("text").unwrap());
    assert_eq!(reprint(&printed), printed);
}

#[test]
fn functions_can_be_printed_one_at_a_time() {
    let Module { declarations, functions } = Module::parse(SAMPLE).unwrap();
    let bodies = functions.iter().map(|function| format!("{:#}", function.display(&declarations)));
    assert_eq!(reprint(&(declarations.to_string() + &bodies.collect::<String>())), SAMPLE);
}

#[test]
fn a_bom_a_shebang_and_crlf_change_nothing() {
    let dressed = format!("\u{feff}#!/usr/bin/env surmise\n{SAMPLE}").replace('\n', "\r\n");
    assert_eq!(reprint(&dressed), SAMPLE);
}

#[test]
fn any_word_names_a_value_or_block_even_before_its_line() {
    let text = "fn @f(at: i32, pinned: i32) -> i32 {
            jump cold
        add:
            сумма = add 1, add
            return сумма at 3
        cold: cold
            one = const.i32 1
            fn = mul at, pinned
            add = sub fn, one
            jump add
        }";
    let module = Module::parse(&reprint(text)).unwrap();
    let outcome = Interpreter::new(&module).unwrap().run("f", &[6, 7]);
    assert_eq!(outcome, Ok(Outcome::Returned(vec![42])));
}

#[test]
fn every_constant_round_trips_exactly() {
    let mut random = SmallRng::seed_from_u64(1);
    let edges = [0, 1, 1 << 31, 1 << 63, u64::MAX, 0x7f80_0000, 0xff80_0001, 0xfff0 << 48];
    for bits in edges.into_iter().chain((0..200).map(|_| random.random())) {
        for ty in [Type::I32, Type::I64, Type::F32, Type::F64, Type::Ptr, Type::Tagged] {
            let mut module = Module::parse(&format!("fn @f() -> {ty} {{\nreturn 0\n}}")).unwrap();
            module.functions[0].nodes.replace(Node::new(1), Inst::constant(ty, bits));
            let parsed = Module::parse(&module.to_string()).unwrap();
            assert_eq!(parsed.functions[0].nodes.constant(Node::new(1)), Some(ty.wrap(bits)));
        }
    }
}

#[test]
fn any_name_round_trips() {
    for name in ["", "inf", "nan", "world", "1", "a.b", "a;b", "\"", "\\", "\r\n\0", "é𝄞", "_"]
    {
        let mut module = Module::parse("fn @f() {\nreturn\n}").unwrap();
        module.functions[0].symbol = module.declarations.declare_symbol(name);
        let heap = module.declarations.heaps.child(surmise_ir::Heap::WORLD, name).unwrap();
        let parsed = Module::parse(&module.to_string()).unwrap();
        assert!(parsed.function(name).is_some(), "{name:?}");
        assert_eq!(parsed.declarations.heaps.name(heap), name);
    }
}

#[test]
fn errors_have_a_line_and_a_column() {
    let cases = [
        ("x = frob a", 5, "expected an opcode, found `frob`"),
        ("é = add a, q", 12, "`q` is not defined"),
        ("a = add a, 1", 1, "`a` is already defined"),
        ("x = add x, 1", 1, "depends on itself"),
        ("x = add 1, 2", 1, "needs its type"),
        ("x = load a", 1, "needs its type"),
        ("x = add a, 4294967296", 12, "a constant of type i32"),
        ("x = add a 1", 11, "expected `,`"),
        ("x = clz a, 1", 10, "expected the end of the line"),
        ("x, y = clz a", 1, "only a call"),
        ("store a, 1", 10, "a number with its type"),
        ("store a, a, heap=typo", 18, "undeclared heap `typo`"),
        ("store a, a, offset=2147483648", 20, "fits i32"),
        ("jump nowhere", 6, "`nowhere` is not defined"),
        ("call @g()", 1, "give its signature"),
        ("x = call @f(a)", 1, "more names than results"),
        ("call @\"g()", 7, "must end on its line"),
        ("call @\"\\u{d800}\"()", 7, "an escape must be"),
        ("trap 0", 6, "a trap code"),
        ("x = add a, #", 12, "unexpected character '#'"),
        ("s = state pc=0 contexts=8192 []", 16, "too many contexts"),
        ("x = phi.i32 [b: a]", 1, "each predecessor once"),
        ("x = fneg a", 1, "in @f, v1: a node must fit its opcode"),
    ];
    for (line, column, message) in cases {
        let text = format!("fn @f(a: i32) {{\nb:\n{line}\nreturn\n}}");
        let error = Module::parse_verified(&text).unwrap_err();
        assert_eq!((error.line, error.column), (3, column), "{line}: {error}");
        assert!(error.message.contains(message), "{line}: {error}");
    }
    for (text, line) in [("\nfn @f() {", 2), ("pinned 3", 1), ("fn @f() {\n}\nfn @f() {\n}", 3)] {
        assert_eq!(Module::parse(text).unwrap_err().line, line);
    }
}

#[test]
fn source_maps_give_the_line_of_each_node() {
    let (module, maps) = Module::parse_with_source_maps(SAMPLE).unwrap();
    let ops = &module.functions[1].nodes.ops;
    let (guard, _) = ops.iter().find(|(_, op)| **op == Op::Guard).unwrap();
    let line = |number: Option<u32>| SAMPLE.lines().nth(number.unwrap() as usize - 1).unwrap();
    assert_eq!(line(maps[1].line(guard)), "    guard v1, v5");
    assert_eq!(line(maps[1].line(Block::new(5))), "b5: cold");
    assert_eq!(maps[1].line(Node::new(1000)), None);
}

#[test]
fn an_invalid_function_shows_the_index_of_every_node() {
    let module = Module::parse("fn @f(a: i32) {\nstore a, a\nreturn\n}").unwrap();
    assert!(module.to_string().contains("store v0, v0  ; v1"));
}

#[test]
fn long_chains_of_forward_references_need_no_recursion() {
    let blocks =
        (0..30_000).map(|i| format!("b{i}:\nx{i} = clz x{}\njump b{}\n", i + 1, i.max(1) - 1));
    let text = format!("fn @f(x30000: i64) {{\njump b29999\n{}}}", blocks.collect::<String>());
    let module = Module::parse_verified(&text.replacen("jump b0", "return", 1)).unwrap();
    assert_eq!(module.functions[0].nodes.types[Node::new(2)], Type::I64);
}

#[test]
fn mutated_text_is_refused_or_round_trips() {
    let mut random = SmallRng::seed_from_u64(2);
    let pieces: Vec<_> = SAMPLE.split_inclusive(|c: char| !c.is_alphanumeric()).collect();
    let mut accepted = 0;
    for _ in 0..4000 {
        let mut mutant = pieces.clone();
        for _ in 0..random.random_range(1..3) {
            let [at, from] = [(); 2].map(|()| random.random_range(0..pieces.len()));
            mutant[at] = if random.random() { pieces[from] } else { "" };
        }
        let Ok(module) = Module::parse(&mutant.concat()) else { continue };
        let printed = module.to_string();
        if surmise_ir::verify_module(&module).is_ok() {
            assert_eq!(reprint(&printed), printed);
            accepted += 1;
        }
    }
    assert!(accepted > 100);
}
