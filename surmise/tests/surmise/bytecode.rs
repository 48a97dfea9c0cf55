//! A front end that walks bytecode, from its start or from a loop's header.

use surmise::ir::{
    Access, Builder, BytecodeFlow, Convention, Declarations, Frame, Heap, Module, NegativeZero, Op,
    Outcome, Reason, Resume, Signature, Step, Type,
};
use surmise::{Error, Target};

use crate::harness::{Program, compiler};
use Code::*;

#[derive(Clone, Copy)]
enum Code {
    Push(i32),
    Get(u32),
    Set(u32),
    /// Copies the operand this far below the top.
    Peek(u32),
    Checked(Op, NegativeZero),
    JumpIf(u32),
    Jump(u32),
    /// Makes the top operand the innermost context, or pushes that.
    Enter,
    Context,
    /// Throws the top operand to the handler at this offset, which keeps one operand.
    ThrowIf(u32),
    Guard,
    Return,
}

const LOCALS: u32 = 3;
const ADD: Code = Checked(Op::Add, NegativeZero::Ignored);

fn describe(code: Code, step: &mut Step) {
    step.ends = matches!(code, Jump(_) | Return);
    match code {
        Get(local) => step.reads.push(local),
        Set(local) => step.writes.push(local),
        JumpIf(target) | Jump(target) => step.targets.push(target),
        ThrowIf(handler) => step.handler = Some(handler),
        _ => {}
    }
}

fn translate(builder: &mut Builder<'_>, flow: &BytecodeFlow, offset: u32, code: Code) {
    let state = flow.checkpoint(builder, offset, Resume::Before);
    let operand = if matches!(code, Push(_) | Get(_) | Peek(_) | Context | Jump(_)) {
        state
    } else {
        builder.pop()
    };
    let pushed = match code {
        Push(value) => builder.i32(value),
        Get(local) => builder.local(local),
        Peek(below) => builder.peek(below),
        Context => builder.context(0),
        Checked(op, zero) => {
            let left = builder.pop();
            builder.checked(op, [left, operand], zero, state)
        }
        Set(local) => return builder.set_local(local, operand),
        Enter => return builder.push_context(operand),
        Guard => return builder.guard(operand, state, Reason::CONDITION),
        Return => return builder.return_(&[operand]),
        JumpIf(target) | Jump(target) => {
            let label = builder.label_at(target);
            return if let Jump(_) = code {
                builder.jump(label)
            } else {
                builder.jump_if(operand, label)
            };
        }
        ThrowIf(handler) => {
            let handler = builder.handler_at(handler, 1, 0, Type::I32);
            builder.set_handler(Some(handler));
            builder.begin_if(operand);
            builder.throw(operand);
            return builder.end();
        }
    };
    builder.push(pushed);
}

/// Runs `code` from `offset`, with a frame of locals, then operands, then `contexts` contexts.
/// Also tells whether the graph is reducible.
fn run(code: &[Code], offset: u32, frame: &[i32], contexts: usize) -> (Outcome, bool) {
    let flow = BytecodeFlow::new(code.len() as u32, LOCALS, |offset, step| {
        describe(code[offset as usize], step)
    });
    let mut declarations = Declarations::default();
    let signature = declarations
        .declare_signature(Signature::new(Convention::Fast, &[Type::Ptr], &[Type::I32]))
        .unwrap();
    let (symbol, compiler) = (declarations.declare_symbol("f"), compiler(Target::host()));
    let mut session = compiler.session();
    let unit = session.build(&declarations, symbol, signature, LOCALS, |builder| {
        let slots = builder.param(0);
        for slot in 0..frame.len() {
            let value = builder.load(Type::I32, slots, Access::new(Heap::WORLD, 4 * slot as i32));
            match slot as u32 {
                local @ ..LOCALS => builder.set_local(local, value),
                _ if slot < frame.len() - contexts => builder.push(value),
                _ => builder.push_context(value),
            }
        }
        let mut walk = flow.walk(offset);
        while let Some(offset) = walk.next(builder) {
            translate(builder, &flow, offset, code[offset as usize]);
        }
        Ok::<_, Error>(())
    });
    let function = unit.unwrap().optimize().unwrap().function().clone();
    let mut analysis = surmise_passes::ControlFlow::default();
    analysis.compute(&function.graph);
    let program = Program::for_target(
        Target::host(),
        Module { declarations, functions: vec![function] },
        &[],
    );
    (program.run("f", &[frame.as_ptr() as u64]), !analysis.irreducible)
}

fn returned(value: i32) -> Outcome {
    Outcome::Returned(vec![u64::from(value as u32)])
}

/// An operand counts the outer loop down, and local 1 the inner one, which adds that operand and
/// the context to local 0.
#[rustfmt::skip]
const NEST: [Code; 24] = [
    Push(100), Enter, Push(3),
    /* 3 */ Push(4), Set(1),
    /* 5 */ Get(0), Peek(1), ADD, Context, ADD, Set(0), Get(1), Push(-1), ADD, Set(1), Get(1), JumpIf(5),
    Push(-1), ADD, Peek(0), JumpIf(3),
    Get(0), ADD, Return,
];

#[test]
fn an_inner_loop_is_entered_with_operands_and_contexts_and_stays_reducible() {
    assert_eq!(run(&NEST, 0, &[0; 3], 0), (returned(4 * 306), true));
    // Two inner rounds are left of the outer round 2.
    assert_eq!(run(&NEST, 5, &[7, 2, 0, 2, 1000], 1), (returned(7 + 2 * 1002 + 4 * 1001), true));
    assert_eq!(run(&NEST, 3, &[7, 0, 0, 1, 1000], 1), (returned(7 + 4 * 1001), true));
}

#[test]
fn an_exit_after_an_entry_has_every_live_slot() {
    let (Outcome::Deoptimized(frames), _) = run(&NEST, 5, &[i32::MAX - 1000, 2, 9, 2, 1000], 1)
    else {
        panic!()
    };
    let [Frame { checkpoint, values, .. }] = &frames[..] else { panic!("one frame") };
    assert_eq!((checkpoint.offset, checkpoint.contexts), (9, 1));
    assert_eq!(
        values[..],
        [None, Some(2), None, Some(2), Some(i32::MAX as u64 - 998), Some(1000), Some(1000)]
    );
}

#[test]
fn a_loop_may_be_entered_at_its_test_or_at_two_places() {
    #[rustfmt::skip]
    let looping = |start: [Code; 2]| [
        start[0], start[1],
        /* 2 */ Get(0), Push(10), ADD, Set(0),
        /* 6 */ Get(1), Push(-1), ADD, Set(1), Get(1), JumpIf(2),
        Get(0), Return,
    ];
    assert_eq!(run(&looping([Jump(6), Jump(6)]), 0, &[0, 4, 0], 0), (returned(30), true));
    assert_eq!(run(&looping([Get(2), JumpIf(6)]), 0, &[0, 4, 0], 0), (returned(40), false));
    assert_eq!(run(&looping([Get(2), JumpIf(6)]), 0, &[0, 4, 1], 0), (returned(30), false));
}

#[test]
fn a_handler_trims_the_stack_and_keeps_its_locals_alive() {
    let code =
        [Push(5), Get(2), Guard, Push(6), Get(0), ThrowIf(7), Return, ADD, Get(1), ADD, Return];
    assert_eq!(run(&code, 0, &[0, 100, 1], 0).0, returned(6));
    assert_eq!(run(&code, 0, &[20, 100, 1], 0).0, returned(125));
    let (Outcome::Deoptimized(frames), _) = run(&code, 0, &[20, 100, 0], 0) else { panic!() };
    assert_eq!(frames[0].values, [Some(20), Some(100), None, Some(5), Some(0)]);
}

/// Constants are folded, and must give what variables do.
#[test]
fn the_arithmetic_mode_decides_about_negative_zero() {
    for (op, x, y, as_integer, is_negative_zero) in [
        (Op::RemS, -4, 2, Some(0), true),
        (Op::RemS, 4, -2, Some(0), false),
        (Op::RemS, i32::MIN, -1, Some(0), true),
        (Op::RemS, 1, 0, None, false),
        (Op::Mul, 0, -3, Some(0), true),
        (Op::Mul, 0, 3, Some(0), false),
        (Op::Mul, -3, 0, Some(0), true),
        (Op::Mul, 3, 0, Some(0), false),
        (Op::Mul, -2, 3, Some(-6), false),
        (Op::DivS, 0, -3, Some(0), true),
        (Op::DivS, 7, -2, Some(-3), false),
        (Op::DivS, i32::MIN, -1, None, false),
    ] {
        for zero in [NegativeZero::Ignored, NegativeZero::Checked] {
            let expected =
                as_integer.filter(|_| zero == NegativeZero::Ignored || !is_negative_zero);
            for [left, right] in
                [[Get(0), Get(1)], [Push(x), Push(y)], [Get(0), Push(y)], [Push(x), Get(1)]]
            {
                let (outcome, _) = run(&[left, right, Checked(op, zero), Return], 0, &[x, y, 0], 0);
                let found =
                    Some(outcome).filter(|outcome| !matches!(outcome, Outcome::Deoptimized(_)));
                assert_eq!(found, expected.map(returned), "{x} {op} {y}, {zero:?}");
            }
        }
    }
}
