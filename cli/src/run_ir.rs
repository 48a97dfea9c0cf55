//! `surmise run` for IR: calls `main` with numbers from the command line, and prints its
//! results.

#![allow(unsafe_code, reason = "text IR is native code that the user has asked to run")]

use std::ffi::{CString, OsString};
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};
use surmise::Compiler;
use surmise::ir::{Function, Interpreter, Module, Outcome, Signature, Type};
use surmise::jit::Abort;

use crate::arguments::{Run, Tier};
use crate::stats::Stats;

pub fn run(
    arguments: &Run,
    compiler: &Compiler,
    module: &Module,
    stats: &mut Stats,
) -> Result<ExitCode> {
    let main = module.function("main").context("there is no function `@main` to run")?;
    let signature = module.declarations.signature(main.signature);
    let args = parse_arguments(signature, &arguments.command[1..])?;
    let outcome = match arguments.tier {
        Tier::Interp => Interpreter::new(module)?.fuel(u64::MAX).run("main", &args)?,
        Tier::Auto | Tier::Eager => run_compiled(compiler, module, main, &args, stats)?,
    };
    match outcome {
        Outcome::Returned(results) => {
            let mut lines = signature.results.iter().zip(results).map(|(&ty, bits)| show(ty, bits));
            lines.try_for_each(|line| writeln!(io::stdout(), "{line}"))?;
            Ok(ExitCode::SUCCESS)
        }
        Outcome::Trapped(code) => bail!("trap: {code}"),
        Outcome::Threw(value) => bail!("uncaught exception: {value}"),
        Outcome::Deoptimized(frames) => {
            let offsets: Vec<_> = frames.iter().map(|frame| frame.checkpoint.offset).collect();
            bail!("a guard failed, with frames at offsets {offsets:?}")
        }
    }
}

fn run_compiled(
    compiler: &Compiler,
    module: &Module,
    main: &Function,
    args: &[u64],
    stats: &mut Stats,
) -> Result<Outcome> {
    let declarations = &module.declarations;
    let functions = compiler.compile_module(module)?;
    stats.record_code(compiler, &functions);
    let image = compiler.link(declarations, functions, |symbol| {
        find_in_process(declarations.symbol_name(symbol))
    })?;
    let entry = compiler.entry(declarations.signature(main.signature), declarations.pinned())?;
    let address = image.address(main.symbol).context("`@main` was not linked")?;
    let inputs = [&vec![0; declarations.pinned() as usize], args].concat();
    // SAFETY: the entry has the function's signature. What the program does is its author's
    // responsibility, as with any native program.
    let result = unsafe { entry.call(address, &inputs) };
    // SAFETY: a null stream asks for all of them, so that what C printed comes before the results.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    Ok(result.map(Outcome::Returned).or_else(Abort::into_outcome)?)
}

/// The address of a function of the C library.
fn find_in_process(name: &str) -> Option<usize> {
    let name = CString::new(name).ok()?;
    // SAFETY: the name ends in a zero byte.
    let address = unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    (!address.is_null()).then_some(address as usize)
}

fn parse_arguments(signature: &Signature, words: &[OsString]) -> Result<Vec<u64>> {
    let expected = signature.params.len();
    ensure!(words.len() == expected, "`@main` takes {expected} argument(s), not {}", words.len());
    let parse = |(&ty, word): (&Type, &OsString)| {
        word.to_str()
            .and_then(|word| parse(ty, word))
            .with_context(|| format!("{word:?} is not a valid {ty}"))
    };
    signature.params.iter().zip(words).map(parse).collect()
}

fn parse(ty: Type, word: &str) -> Option<u64> {
    match ty {
        Type::F32 => Some(word.parse::<f32>().ok()?.to_bits().into()),
        Type::F64 => Some(word.parse::<f64>().ok()?.to_bits()),
        _ => {
            let (value, bits) = (word.parse::<i128>().ok()?, ty.bits(usize::BITS));
            (-1 << (bits - 1)..1 << bits)
                .contains(&value)
                .then(|| ty.sized(usize::BITS).wrap(value as u64))
        }
    }
}

fn show(ty: Type, bits: u64) -> String {
    match ty {
        Type::F32 => f32::from_bits(bits as u32).to_string(),
        Type::F64 => f64::from_bits(bits).to_string(),
        _ => ty.sized(usize::BITS).signed(bits).to_string(),
    }
}
