//! Text IR through the ARM back ends.
//!
//! Listings are checked on any host. Execution is on the host's own target, so it covers AArch64
//! or ARMv7 when the tests are built for that.

mod a64;
mod edges;
mod far;
mod thumb2;

use surmise::code::CompiledFunction;
use surmise::ir::{Interpreter, Module, Outcome};
use surmise::jit::Abort;
use surmise::{Compiler, Options, Target};

fn repeat(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(line).collect()
}

fn list(count: usize, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(", ")
}

/// Compiles without optimizing, so that the back end sees the nodes as they are written.
fn compile(target: Target, text: &str) -> (Compiler, Module, Vec<CompiledFunction>) {
    let module = Module::parse_verified(text).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let compiler = Compiler::new(Options { target, verify: true, ..Options::default() });
    let code = compiler.for_each(module.functions.len(), |session, (), index| {
        session.load(&module.declarations, &module.functions[index])?.compile()
    });
    (compiler, module, code.unwrap())
}

/// The instructions of the first function.
fn instructions(target: Target, text: &str) -> Vec<String> {
    let (compiler, module, code) = compile(target, text);
    let mut listing = Vec::new();
    compiler.write_listing(&module.declarations, &code[..1], &mut listing).unwrap();
    let listing = String::from_utf8(listing).unwrap();
    let instruction = |line: &str| {
        Some(line.split_once(":  ")?.1.split_whitespace().collect::<Vec<_>>().join(" "))
    };
    listing.lines().filter_map(instruction).collect()
}

/// Runs `@f` on each input, and compares with the interpreter. It may touch only its own frame.
#[expect(unsafe_code, reason = "it runs compiled code")]
fn check_runs<const N: usize>(text: &str, inputs: impl IntoIterator<Item = [u64; N]>) {
    let (compiler, module, code) = compile(Target::host(), text);
    let Module { declarations, functions } = &module;
    let image = compiler.link(declarations, code, |_| None).unwrap();
    let signature = declarations.signature(functions[0].signature);
    let entry = compiler.entry(signature, 0).unwrap();
    let mut interpreter = Interpreter::new(&module).unwrap();
    for input in inputs {
        let args: Vec<_> =
            signature.params.iter().zip(input).map(|(ty, bits)| ty.wrap(bits)).collect();
        let expected = interpreter.run("f", &args).unwrap();
        // SAFETY: the entry has the function's signature, and the interpreter has found no fault.
        let result = unsafe { entry.call(image.address(functions[0].symbol).unwrap(), &args) };
        let found = result.map(Outcome::Returned).or_else(Abort::into_outcome).unwrap();
        assert_eq!(found, expected, "on {args:#x?}:\n{text:.2000}");
    }
}
