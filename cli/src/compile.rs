//! `surmise compile`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use surmise::code::CompiledFunction;
use surmise::{Compiler, Options};

use crate::arguments::{Compile, Emit};
use crate::input::Input;
use crate::stats::Stats;

const STANDARD_OUTPUT: &str = "-";

enum Product {
    Code(Vec<CompiledFunction>),
    Text(Vec<String>),
}

pub fn run(arguments: &Compile, stats: &mut Stats) -> Result<ExitCode> {
    let Compile { emit, file, .. } = arguments;
    let options = arguments.compiling.options();
    let target = arguments.target.unwrap_or(options.target);
    let compiler = Compiler::new(Options { target, standalone: *emit == Emit::Obj, ..options });
    let path = output_path(arguments)?;

    let in_file = || file.display().to_string();
    let input = Input::read(file, target).with_context(in_file)?;
    let product = produce(&compiler, &input, *emit).with_context(in_file)?;
    match &product {
        Product::Code(functions) => stats.record_code(&compiler, functions),
        Product::Text(functions) => stats.record(&compiler, functions.len(), 0),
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
        Product::Text(functions) => {
            write!(output, "{declarations}")?;
            functions.iter().try_for_each(|function| write!(output, "\n{function}"))
        }
    });
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn produce(compiler: &Compiler, input: &Input, emit: Emit) -> Result<Product> {
    Ok(match (input, emit) {
        (Input::Wasm(program), Emit::Ir) => Product::Text(program.optimized_ir(compiler)?),
        (Input::Wasm(program), _) => Product::Code(program.compile(compiler)?),
        (Input::Ir(module), Emit::Ir) => {
            Product::Text(compiler.for_each(module.functions.len(), |session, (), index| {
                let unit = session.load(&module.declarations, &module.functions[index])?;
                anyhow::Ok(unit.optimize()?.to_string())
            })?)
        }
        (Input::Ir(module), _) => Product::Code(compiler.compile_module(module)?),
    })
}

fn output_path(Compile { output, emit, file, .. }: &Compile) -> Result<PathBuf> {
    let path = output.clone().unwrap_or_else(|| match emit {
        Emit::Obj => Path::new(file.file_name().unwrap_or_default()).with_extension("o"),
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
