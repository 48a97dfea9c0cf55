use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use surmise_ir::{
    Block, Entity, Function, Inst, Module, Node, Op, Origin, Place, Rule, SignatureId, Table, Type,
    verify_module,
};

use crate::harness::SAMPLE;

/// Parsed, its nodes and blocks have the numbers of their names, and the constant is `v12`.
const VALID: &str = "fn @f(v0: i32, v1: i32) -> (i32, i32) {
    b0:
        v3, v4 = invoke @f(v0, v1), b1, b2
    b1:
        v5 = switch v3, [b3], b4
    b2:
        v6 = caught.i32
        v7 = jump b4
    b3:
        v8 = trap unreachable
    b4:
        v9 = phi.i32 [b1: v4, b2: v6]
        v10 = return v9, 1
    }";

fn v(index: usize) -> Node {
    Node::new(index)
}

fn b(index: usize) -> Block {
    Block::new(index)
}

#[track_caller]
fn assert_breaks(module: &Module, rule: Rule, place: impl Into<Place>) {
    let error = verify_module(module).unwrap_err();
    assert_eq!((error.rule, error.place), (rule, place.into()), "{error}\n{module}");
}

#[track_caller]
fn check(rule: Rule, place: impl Into<Place>, damage: impl FnOnce(&mut Function)) {
    let mut module = Module::parse_verified(VALID).unwrap();
    damage(&mut module.functions[0]);
    assert_breaks(&module, rule, place);
}

#[track_caller]
fn check_text(rule: Rule, place: impl Into<Place>, body: &str) {
    assert_breaks(&Module::parse(&format!("fn @f(v0: i32) {{\n{body}\n}}")).unwrap(), rule, place);
}

#[test]
fn rules_of_the_function() {
    check(Rule::Declared, Place::Function, |f| f.signature = SignatureId::NONE);
    check(Rule::Columns, Place::Function, |f| f.nodes.positions.clear());
    check(Rule::Columns, Place::Function, |f| f.cold.clear());
    let mut module = Module::parse(VALID).unwrap();
    module.functions.push(module.functions[0].clone());
    assert_breaks(&module, Rule::DefinedOnce, Place::Function);
}

#[test]
fn rules_of_lists() {
    check(Rule::ListedOnce, v(8), |f| f.order.push(b(3), v(8)));
    check(Rule::ListedOnce, v(99), |f| f.order.push(b(3), v(99)));
    check(Rule::NodeBlock, v(8), |f| f.nodes.blocks[v(8)] = b(1));
    check(Rule::Floating, v(12), |f| f.order.push(b(0), v(12)));
    check(Rule::Floating, v(12), |f| f.nodes.blocks[v(12)] = b(4));
    check(Rule::PhiPlacement, v(9), |f| f.nodes.ops[v(9)] = Op::Add);
    check(Rule::PhiPlacement, v(6), |f| f.nodes.ops[v(6)] = Op::Phi);
    check(Rule::PhiOperands, v(9), |f| f.nodes.args.truncate(v(9), 1));
}

#[test]
fn rules_of_edges() {
    check_text(Rule::Entry, b(0), "b0:\njump b0");
    check_text(Rule::DeadBlock, b(1), "jump b1\nb1:");
    check_text(Rule::DuplicateEdge, b(0), "branch v0, b1, b1\nb1:\nreturn");
    check_text(Rule::Reachable, b(1), "return\nb1:\njump b1");
    check_text(Rule::Terminator, b(0), "clz v0");
    check_text(Rule::Terminator, b(0), "return\nreturn");
    check_text(Rule::InvokeSuccessors, b(2), "invoke @f(v0), b1, b2\nb1:\njump b2\nb2:\nreturn");
    check(Rule::MirroredEdges, b(2), |f| f.graph.predecessors.truncate(b(4), 1));
    check(Rule::MirroredEdges, b(3), |f| f.graph.predecessors.push(b(3), b(99)));
    check(Rule::DuplicateEdge, b(3), |f| f.graph.predecessors.push(b(3), b(1)));
    check(Rule::SuccessorCount, b(2), |f| f.nodes.ops[v(7)] = Op::Trap);
    for table in [&[][..], &[0], &[0, 2], &[0, 1, 2]] {
        check(Rule::SwitchTable, v(5), |f| f.tables.set(Table::new(0), table.iter().copied()));
    }
}

#[test]
fn rules_of_operands() {
    check(Rule::LiveOperand, v(5), |f| f.nodes.args[v(5)][0] = v(99));
    check(Rule::LiveOperand, v(5), |f| f.order.set(b(1), [v(4), v(5)]));
    check(Rule::Dominance, v(10), |f| f.nodes.args[v(10)][0] = v(6));
    check(Rule::Dominance, v(9), |f| f.nodes.args[v(9)].swap(0, 1));
    check_text(Rule::Dominance, v(1), "v1 = clz v2\nv2 = clz v0\nreturn");
    check_text(Rule::Types, v(1), "add v0, 1:i64\nreturn");
    check(Rule::Types, v(12), |f| f.nodes.immediates[v(12)] = 1 << 32);
}

#[test]
fn rules_of_received_values() {
    check(Rule::ParamPlacement, v(0), |f| f.order[b(0)].swap(0, 1));
    check(Rule::ResultPlacement, v(3), |f| f.order[b(1)].swap(0, 1));
    check(Rule::ResultPlacement, v(6), |f| {
        f.nodes.replace(v(6), Inst::new(Op::Result, Type::I32, &[v(2)]));
    });
    check(Rule::CaughtPlacement, v(3), |f| {
        f.nodes.replace(v(3), Inst::new(Op::Caught, Type::I32, &[]))
    });
    check_text(Rule::ParamPlacement, v(2), "jump b1\nb1:\nparam.i32 0\nreturn");
}

#[test]
fn rules_of_states() {
    check_text(
        Rule::StateContexts,
        v(2),
        "s = state pc=0 []\nstate pc=0 contexts=2 [s, v0]\nreturn",
    );
    let chain: String = (2..=257).map(|i| format!("v{i} = state pc=0 [v{}]\n", i - 1)).collect();
    check_text(Rule::StateDepth, v(257), &format!("v1 = state pc=0 []\n{chain}return"));
}

#[test]
fn an_error_names_the_function_the_node_and_the_rule() {
    let module = Module::parse("fn @f() {\nx = clz.i32 x\nreturn\n}").unwrap();
    let message = verify_module(&module).unwrap_err().to_string();
    assert_eq!(message, "in @f, v0: a definition must dominate its uses (uses v0)");
}

#[test]
fn unused_received_values_may_be_missing_and_compaction_drops_the_dead() {
    let mut module = Module::parse(VALID).unwrap();
    let function = &mut module.functions[0];
    function.nodes.args.set(v(2), [v(11), v(1), v(1)]);
    function.nodes.args.set(v(5), [v(4)]);
    function.nodes.args.set(v(9), [v(4), v(1)]);
    function.order.keys().for_each(|block| function.order.retain(block, |n| n.index() % 3 != 0));
    function.add_block();
    function.tables.add([7]);
    function.append(Block::ENTRY, Inst::constant(Type::I32, 5), Origin::default());
    verify_module(&module).unwrap();

    let before = module.to_string();
    let function = &mut module.functions[0];
    function.compact();
    assert_eq!((function.nodes.len(), function.graph.len(), function.tables.len()), (10, 5, 1));
    assert_eq!(module.functions[0].display(&module.declarations).to_string(), before);
}

#[test]
fn no_damage_makes_the_verifier_the_printer_or_the_interpreter_panic() {
    let mut random = SmallRng::seed_from_u64(3);
    let sample = Module::parse(SAMPLE).unwrap();
    let mut refused = 0;
    for _ in 0..4000 {
        let mut module = sample.clone();
        let function = &mut module.functions[1];
        for _ in 0..random.random_range(1..3) {
            let node = v(random.random_range(0..function.nodes.len()));
            let block = b(random.random_range(0..function.graph.len()));
            let (any_node, any_block) =
                (v(random.random_range(0..40)), b(random.random_range(0..8)));
            match random.random_range(0..12) {
                0 => function.nodes.ops[node] = Op::ALL[random.random_range(0..Op::ALL.len())],
                1 => {
                    function.nodes.types[node] =
                        [Type::Void, Type::State, Type::I32][node.index() % 3]
                }
                2 => function.nodes.immediates[node] ^= 1 << random.random_range(0..64),
                3 => function.nodes.args.push(node, any_node),
                4 => function.nodes.args.truncate(node, random.random_range(0..2)),
                5 => function.nodes.args[node].iter_mut().take(1).for_each(|arg| *arg = any_node),
                6 => function.nodes.blocks[node] = any_block,
                7 => function.graph.successors.set(block, [any_block]),
                8 => function.graph.predecessors.set(block, [any_block]),
                9 => function.phis.push(block, any_node),
                10 => function.order.push(block, any_node),
                _ => function.order.retain(block, |other| other != node),
            }
        }
        assert!(module.to_string().ends_with("}\n"));
        match surmise_ir::Interpreter::new(&module) {
            Ok(run) => _ = run.fuel(100).memory(0, &mut [0; 16]).run("a b", &[8, 1]),
            Err(_) => refused += 1,
        }
    }
    assert!(refused > 2000);
}

/// Iterative dominator algorithms take one round for each block of this graph.
#[test]
fn a_long_two_way_chain_that_is_entered_at_both_ends_verifies() {
    const LENGTH: usize = 30_000;
    let link = |i| format!("b{i}:\nbranch c, b{}, b{}\n", i - 1, (i + 1) % (LENGTH + 1));
    let chain: String = (1..=LENGTH).map(link).collect();
    let text = format!("fn @f(c: i32) {{\nbranch c, b1, b{LENGTH}\nb0:\nreturn\n{chain}}}");
    assert_eq!(verify_module(&Module::parse(&text).unwrap()), Ok(()));
}
