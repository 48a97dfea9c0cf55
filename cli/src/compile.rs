//! `surmise compile`.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use surmise::code::CompiledFunction;
use surmise::ir::{Function, Module};
use surmise::{Compiler, Error, Explanation, Options, Unit};

use crate::arguments::{Compile, Emit, refuse};
use crate::input::Input;
use crate::stats::Stats;
use crate::{cache, javascript, progress};

const STANDARD_OUTPUT: &str = "-";

/// Leaves room for the declarations, within the 2 GiB that an archive's offsets span.
const ARCHIVE_LIMIT: u64 = 3 << 29;

enum Product {
    Code(Vec<CompiledFunction>),
    Text(Vec<String>),
    Archive(Vec<Function>),
    Page(Vec<Explanation>),
}

pub fn run(arguments: &Compile, stats: &mut Stats) -> Result<ExitCode> {
    let Compile { emit, file, only, .. } = arguments;
    if only.is_some() && matches!(emit, Emit::Obj | Emit::Archive | Emit::Bytecode) {
        refuse("`--only` is for `--emit asm`, `ir` or `html`");
    }
    if javascript::is_javascript(file) {
        let (path, text) = (output_path(arguments)?, javascript::show(arguments, stats)?);
        let written = write_to(&path, |output| output.write_all(&text));
        written.with_context(|| format!("cannot write {}", path.display()))?;
        return Ok(ExitCode::SUCCESS);
    } else if *emit == Emit::Bytecode {
        refuse("only JavaScript compiles to `--emit bytecode`");
    }
    let options = arguments.compiling.options();
    let target = arguments.target.unwrap_or(options.target);
    let options = Options { target, standalone: *emit == Emit::Obj, ..options };
    let compiler = progress::show(cache::compiler(&arguments.compiling, options));
    let path = output_path(arguments)?;

    let in_file = || file.display().to_string();
    let input = Input::read(file, target).with_context(in_file)?;
    let product = produce(&compiler, &input, *emit, only.as_deref()).with_context(in_file)?;
    match &product {
        Product::Code(functions) => stats.record_code(&compiler, functions),
        Product::Text(functions) => stats.record(&compiler, functions.len(), 0),
        Product::Archive(functions) => stats.record(&compiler, functions.len(), 0),
        Product::Page(functions) => stats.record(&compiler, functions.len(), 0),
    }

    let declarations = input.declarations();
    let written = write_to(&path, |output| match product {
        Product::Code(functions) if *emit == Emit::Obj => {
            compiler.write_object(declarations, functions, output)
        }
        Product::Code(functions) => compiler.write_listing(declarations, &functions, output),
        Product::Page(functions) => compiler.write_html(declarations, &functions, output),
        Product::Archive(functions) => {
            output.write_all(&Module { declarations: declarations.clone(), functions }.to_archive())
        }
        Product::Text(functions) => {
            write!(output, "{declarations}")?;
            functions.iter().try_for_each(|function| write!(output, "\n{function}"))
        }
    });
    written.with_context(|| format!("cannot write {}", path.display()))?;
    Ok(ExitCode::SUCCESS)
}

fn produce(compiler: &Compiler, input: &Input, emit: Emit, only: Option<&str>) -> Result<Product> {
    Ok(match (emit, input) {
        (Emit::Asm, _) if only.is_some() => {
            Product::Code(map_ir(compiler, input, only, |unit| unit.optimize()?.compile())?)
        }
        (Emit::Obj | Emit::Asm, Input::Wasm(program)) => Product::Code(program.compile(compiler)?),
        (Emit::Obj | Emit::Asm, Input::Ir(module)) => {
            Product::Code(compiler.compile_module(module)?)
        }
        (Emit::Ir, _) => {
            Product::Text(map_ir(compiler, input, only, |unit| Ok(unit.optimize()?.to_string()))?)
        }
        (Emit::Bytecode, _) => unreachable!("only JavaScript has bytecode"),
        (Emit::Html, _) => Product::Page(map_ir(compiler, input, only, |unit| unit.explain())?),
        (Emit::Archive, _) => {
            let functions = map_ir(compiler, input, only, |unit| {
                let mut function = unit.optimize()?.function().clone();
                function.compact();
                Ok(function)
            })?;
            let size = |function: &Function| function.to_bytes(input.declarations()).len() as u64;
            let is_small = functions.iter().map(size).sum::<u64>() <= ARCHIVE_LIMIT;
            ensure!(is_small, "an archive holds at most {ARCHIVE_LIMIT} bytes of functions");
            Product::Archive(functions)
        }
    })
}

/// What `finish` makes of each function, or `only` of those whose names hold some text.
fn map_ir<T: Send>(
    compiler: &Compiler,
    input: &Input,
    only: Option<&str>,
    finish: impl Fn(Unit<'_, '_>) -> Result<T, Error> + Sync,
) -> Result<Vec<T>> {
    let finish = |unit: Unit<'_, '_>| {
        let name = input.declarations().symbol_name(unit.function().symbol);
        only.is_none_or(|text| name.contains(text)).then(|| finish(unit)).transpose()
    };
    let results = match input {
        Input::Wasm(program) => program.map_ir(compiler, finish)?,
        Input::Ir(module) => compiler.for_each(module.functions.len(), |session, (), index| {
            finish(session.load(&module.declarations, &module.functions[index])?)
        })?,
    };
    let results: Vec<_> = results.into_iter().flatten().collect();
    if let Some(text) = only {
        ensure!(!results.is_empty(), "no function's name holds `{text}`");
    }
    Ok(results)
}

fn output_path(Compile { output, emit, file, .. }: &Compile) -> Result<PathBuf> {
    let name = Path::new(file.file_name().unwrap_or_default());
    let path = output.clone().unwrap_or_else(|| match emit {
        Emit::Obj => name.with_extension("o"),
        Emit::Archive => name.with_extension("sira"),
        Emit::Html => name.with_extension("html"),
        Emit::Asm | Emit::Ir | Emit::Bytecode => STANDARD_OUTPUT.into(),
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
