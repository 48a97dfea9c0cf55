//! `surmise compile`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use surmise::code::CompiledFunction;
use surmise::ir::{Function, Module};
use surmise::{Compiler, Options};

use crate::arguments::{Compile, Emit};
use crate::cache;
use crate::input::Input;
use crate::stats::Stats;

const STANDARD_OUTPUT: &str = "-";

enum Product {
    Code(Vec<CompiledFunction>),
    Ir(Vec<Function>),
}

pub fn run(arguments: &Compile, stats: &mut Stats) -> Result<ExitCode> {
    let Compile { emit, file, .. } = arguments;
    let options = arguments.compiling.options();
    let target = arguments.target.unwrap_or(options.target);
    let options = Options { target, standalone: *emit == Emit::Obj, ..options };
    let compiler = cache::compiler(&arguments.compiling, options);
    let path = output_path(arguments)?;

    let in_file = || file.display().to_string();
    let input = Input::read(file, target).with_context(in_file)?;
    let product = produce(&compiler, &input, *emit).with_context(in_file)?;
    match &product {
        Product::Code(functions) => stats.record_code(&compiler, functions),
        Product::Ir(functions) => stats.record(&compiler, functions.len(), 0),
    }

    let declarations = match &input {
        Input::Wasm(program) => program.declarations(),
        Input::Ir(module) => &module.declarations,
    };
    let written = write_to(&path, |output| match product {
        Product::Code(functions) if *emit == Emit::Obj => {
            compiler.write_object(declarations, functions, output)
        }
        Product::Code(functions) => compiler.write_listing(declarations, &functions, output),
        Product::Ir(functions) if *emit == Emit::Archive => {
            output.write_all(&Module { declarations: declarations.clone(), functions }.to_archive())
        }
        Product::Ir(functions) => {
            write!(output, "{declarations}")?;
            functions
                .iter()
                .try_for_each(|function| write!(output, "\n{}", function.display(declarations)))
        }
    });
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn produce(compiler: &Compiler, input: &Input, emit: Emit) -> Result<Product> {
    Ok(match (input, emit) {
        (Input::Wasm(program), Emit::Ir | Emit::Archive) => {
            Product::Ir(program.optimized_ir(compiler)?)
        }
        (Input::Wasm(program), _) => Product::Code(program.compile(compiler)?),
        (Input::Ir(module), Emit::Ir | Emit::Archive) => {
            Product::Ir(compiler.for_each(module.functions.len(), |session, (), index| {
                let unit = session.load(&module.declarations, &module.functions[index])?;
                let mut function = unit.optimize()?.function().clone();
                function.compact();
                anyhow::Ok(function)
            })?)
        }
        (Input::Ir(module), _) => Product::Code(compiler.compile_module(module)?),
    })
}

fn output_path(Compile { output, emit, file, .. }: &Compile) -> Result<PathBuf> {
    let name = Path::new(file.file_name().unwrap_or_default());
    let path = output.clone().unwrap_or_else(|| match emit {
        Emit::Obj => name.with_extension("o"),
        Emit::Archive => name.with_extension("sira"),
        Emit::Asm | Emit::Ir => STANDARD_OUTPUT.into(),
    });
    let is_input =
        fs::canonicalize(&path).is_ok_and(|path| fs::canonicalize(file).ok() == Some(path));
    ensure!(!is_input, "the output would overwrite {}", file.display());
    Ok(path)
}

fn write_to(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let sink: Box<dyn Write> = if path == STANDARD_OUTPUT {
        Box::new(io::stdout().lock())
    } else {
        Box::new(File::create(path)?)
    };
    let mut output = BufWriter::with_capacity(1 << 16, sink);
    match write(&mut output).and_then(|()| output.flush()) {
        // A reader such as `head` has seen enough.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
