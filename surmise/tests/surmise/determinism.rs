//! The same input gives the same bytes, whatever was compiled before and on however many threads.

use surmise::{Compiler, Options, Target};

use crate::harness::parse;

const FILES: [&str; 5] = [
    include_str!("bugs/reload_extension.sir"),
    include_str!("passes/hoisting.sir"),
    include_str!("passes/loads.sir"),
    include_str!("passes/folding.sir"),
    include_str!("bugs/store_before_throw.sir"),
];

#[test]
fn code_depends_on_neither_threads_nor_history() {
    // Two files may declare one heap, but not define one function.
    let renamed =
        FILES.iter().enumerate().map(|(n, text)| text.replace('@', &format!("@file{n}_")));
    let module = parse(&renamed.collect::<String>());
    for &target in Target::ALL {
        let compiler = |jobs: usize, verify| {
            Compiler::new(Options {
                target,
                jobs: jobs.try_into().unwrap(),
                verify,
                ..Options::default()
            })
        };
        let alone = compiler(1, true);
        let in_fresh_session =
            |function| alone.session().load(&module.declarations, function)?.optimize()?.compile();
        let mut expected: Vec<_> =
            module.functions.iter().map(in_fresh_session).collect::<Result<_, _>>().unwrap();
        for (jobs, verify) in [(1, true), (1, false), (4, false)] {
            assert_eq!(
                compiler(jobs, verify).compile_module(&module).unwrap(),
                expected,
                "{target}"
            );
        }
        let mut reversed = module.clone();
        reversed.functions.reverse();
        expected.reverse();
        assert_eq!(alone.compile_module(&reversed).unwrap(), expected, "{target}");
    }
}
