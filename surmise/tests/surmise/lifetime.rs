//! Code is installed, invalidated and freed.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::mpsc::channel;

use surmise::jit::{Abort, Advice, Binding, EnteredBy, LinkError};
use surmise::{Background, Error, Target};

use crate::harness::compiler;
use crate::managed::{optimized, program, run, start};

const ASSUMING: &str = "pinned 1
    fn @f(breaks: i32) -> i32 {
        assume @stable
        branch breaks, breaking, exit
    breaking:
        s = state pc=1 resume=ignore []
        call @invalidate(pinned 0, s): (ptr) helper
        jump exit
    exit:
        return 1
    }";

#[test]
fn breaking_an_assumption_restores_the_entry_and_frees_the_code() {
    let program = program(ASSUMING);
    let (code, machine) = (optimized(&program), start(&program, &[]));
    let first = machine.install(&code[0]).unwrap();
    let second = machine.install(&code[0]).unwrap();
    assert_eq!(
        (machine.runtime.address(first), machine.runtime.address(second)),
        (None, Some(machine.code_of("f")))
    );
    assert_eq!(run(&program, &machine, "f(0)"), "1");

    let stale = [("stable", machine.binding("stable").unwrap())];
    machine.invalidate();
    assert_eq!((machine.code_of("f"), machine.runtime.stats().resident), (0, 0));
    let refused = machine.install_as(&code[0], EnteredBy::Loop, &stale);
    assert!(matches!(refused, Err(Error::Link(LinkError::Broken(name))) if name == "stable"));
}

#[test]
fn code_lives_for_as_long_as_a_stack_holds_it() {
    let text = format!(
        "{ASSUMING}\nfn @g() -> ref {{\nassume @stable\ne = entry @f, _\ns = state pc=2 resume=push [object @root]\nx = call e(1, s): (i32) -> i32\ntrap 16\n}}"
    );
    let (program, resident) = (program(&text), RefCell::new(Vec::new()));
    let code = crate::managed::compile(&program, &compiler(Target::host()), false);
    let mut machine = start(&program, &code);
    machine.resume = Box::new(|machine, exit| {
        machine.invalidate();
        resident.borrow_mut().push(machine.runtime.stats().resident);
        // The constants of invalid code are still traced.
        if exit.frames[0].values.is_empty() {
            machine.collect();
        }
        Ok(vec![exit.frames[0].values.first().map_or(0, |root| root.unwrap())])
    });
    assert_eq!(run(&program, &machine, "g()"), "Square{}");
    assert_eq!(*resident.borrow(), [1, 0]);
}

#[test]
fn cycles_of_installing_and_invalidating_reuse_their_memory() {
    let program = program(ASSUMING);
    let (code, machine) = (optimized(&program), start(&program, &[]));
    let mut addresses = std::collections::BTreeSet::new();
    for _ in 0..2000 {
        machine.install(&code[0]).unwrap();
        addresses.insert(machine.code_of("f"));
        machine.invalidate();
    }
    // Other tests take pages from the same pool meanwhile.
    assert!(addresses.len() < 200, "{}", addresses.len());
    assert_eq!((machine.runtime.stats().installed, machine.runtime.stats().resident), (2000, 0));
}

/// The VM here compiles at once, and ignores all advice but the last.
#[test]
fn recompiling_ends_even_if_the_first_guard_always_fails() {
    let program = program("fn @f(x: i32) {\ns = state pc=0 []\nguard x, s\nreturn\n}");
    let (code, machine) = (optimized(&program), start(&program, &[]));
    let Some(Binding::Address(function)) = machine.binding("f") else { panic!() };
    let advice = std::iter::repeat_with(|| {
        machine.install(&code[0]).unwrap();
        assert_eq!(run(&program, &machine, "f(0)"), "deopt condition f:0 []");
        assert_eq!(machine.code_of("f"), 0);
        machine.runtime.advice(function)
    });
    let advice: Vec<_> =
        advice.take_while(|&advice| advice != Advice::Interpret).take(100).collect();
    assert_eq!(advice, [&[Advice::Speculate; 7][..], &[Advice::Generalize; 2]].concat());
    machine.runtime.forget(function);
    assert_eq!(machine.runtime.advice(function), Advice::Speculate);
}

/// Were the host to resume it, each round would nest in the one before.
#[test]
fn code_that_is_entered_in_a_loop_hands_its_frames_back() {
    let program =
        program("fn @f(i: i32) {\nnext = add i, 1\ns = state pc=3 [next]\ndeoptimize s\n}");
    let (code, mut machine) = (optimized(&program), start(&program, &[]));
    machine.resume = Box::new(|_, _| panic!("the VM that entered goes on"));
    let signature = program.module.declarations.signature(program.module.functions[0].signature);
    let (entry, mut counter) = (compiler(Target::host()).entry(signature, 1).unwrap(), 0);
    while counter < 50 {
        let installed = machine.install_as(&code[0], EnteredBy::Loop, &[]).unwrap();
        // SAFETY: the entry has the function's signature.
        let enter = || unsafe {
            machine.runtime.enter_loop(&*machine, &entry, installed, &mut [0, counter])
        };
        let (Some(Err(Abort::Deoptimized(exit))), None) = (enter(), enter()) else {
            panic!("one exit")
        };
        counter = exit.frames[0].values[0].unwrap();
    }
    assert_eq!((machine.runtime.stats().osr_entries, machine.runtime.stats().deopts), (50, 50));
}

#[test]
fn a_late_symbol_matches_nothing_until_it_is_defined() {
    let program = program(
        "fn @f(o: ref) -> i32 {\nclass = load_field.ptr o, heap=immutable\nsame = eq class, @Star\nreturn same\n}",
    );
    let (code, machine) = (optimized(&program), start(&program, &[]));
    let Some(Binding::Address(cell)) = machine.binding("f") else { panic!() };
    machine
        .install_as(&code[0], EnteredBy::Cell(cell as _), &[("Star", Binding::Late(5))])
        .unwrap();
    for (key, expected) in [(4, "0"), (5, "1")] {
        // SAFETY: the code only compares with the address.
        unsafe { machine.runtime.define(key, machine.class("Star").unwrap()) };
        assert_eq!(run(&program, &machine, "f(Star)"), expected);
    }
}

#[test]
fn a_late_symbol_is_loaded_anew_after_a_call_that_may_define_it() {
    let loads = |between: &str| {
        let code = optimized(&program(&format!(
            "pinned 1
            fn @f(a: ptr, b: ptr) -> i32 {{
                before = eq a, @Star
                {between}
                after = eq b, @Star
                both = and before, after
                return both
            }}"
        )));
        code[0].relocations.len()
    };
    let call = "call @collect(pinned 0): (ptr) helper";
    assert_eq!(loads(call), 3, "the helper, and the symbol on both sides of it");
}

#[test]
fn code_from_the_background_is_checked_when_it_is_installed() {
    let program = program(ASSUMING);
    let (machine, (notifier, notices)) = (start(&program, &[]), channel());
    let mut background =
        Background::new(Arc::new(compiler(Target::host())), move || notifier.send(()).unwrap())
            .unwrap();
    for breaks_meanwhile in [false, true] {
        let bindings = [("stable", machine.binding("stable").unwrap())];
        background.submit(|session| {
            let snapshot = crate::managed::program(ASSUMING);
            session
                .load(&snapshot.module.declarations, &snapshot.module.functions[0])?
                .with_vm(&snapshot)
                .optimize()?
                .compile()
        });
        if breaks_meanwhile {
            machine.invalidate();
        }
        notices.recv().unwrap();
        let code = background.finished().unwrap().unwrap();
        assert_eq!(
            machine.install_as(&code, EnteredBy::Loop, &bindings).is_err(),
            breaks_meanwhile
        );
        assert!(background.wait().is_none());
    }
}

#[test]
fn a_recursive_call_never_enters_a_loop() {
    let program = program("fn @f() {\n call @f(): ()\n return\n}");
    let (code, machine) = (optimized(&program), start(&program, &[]));
    let refused = machine.install_as(&code[0], EnteredBy::Loop, &[]).unwrap_err();
    assert!(refused.to_string().contains("entered at a loop and calls itself"), "{refused}");
    machine.install(&code[0]).unwrap();
}
