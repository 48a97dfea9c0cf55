//! Runs `.wast` scripts, the form in which the specification's tests are written.

mod values;

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use surmise::Compiler;
use wast::token::Id;
use wast::{QuoteWat, Wast, WastDirective, WastExecute, WastInvoke};

use crate::text::Source;
use crate::{Error, Extern, Import, Instance, Module, Program, Store, Val, wat_to_binary};

/// How a script went.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// How many assertions held.
    pub passed: usize,
    /// A message, which starts with `file:line:column`, for each directive that failed.
    pub failures: Vec<String>,
}

/// Runs the script `text` in a store of its own. `path` is only for messages.
///
/// # Errors
/// If the script is malformed, or the compiler's code does not run on this machine.
pub fn run(compiler: Arc<Compiler>, path: &Path, text: &str) -> Result<Report, Error> {
    let source = Source::new(text, Some(path));
    let tokens = source.tokens().map_err(|error| source.error(&error))?;
    let script: Wast<'_> = wast::parser::parse(&tokens).map_err(|error| source.error(&error))?;
    let mut runner = Runner::new(compiler)?;
    let mut failures = Vec::new();
    for directive in script.directives {
        let offset = directive.span().offset();
        if let Err(Failure(message)) = runner.run(directive) {
            failures.push((offset, message));
        }
    }
    Ok(Report { passed: runner.passed, failures: source.locate(failures) })
}

struct Failure(String);

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error.to_string())
    }
}

struct Runner<'a> {
    compiler: Arc<Compiler>,
    store: Store,
    /// The instances by their identifiers, and under `None` the latest.
    instances: HashMap<Option<&'a str>, Instance>,
    registered: HashMap<&'a str, Instance>,
    passed: usize,
}

impl<'a> Runner<'a> {
    fn new(compiler: Arc<Compiler>) -> Result<Self, Error> {
        let (store, (instances, registered)) = (Store::new(compiler.clone()), Default::default());
        let mut runner = Self { compiler, store, instances, registered, passed: 0 };
        let module = runner.compile_binary(wat_to_binary(include_str!("spectest.wat"), None)?)?;
        runner.registered.insert("spectest", runner.store.instantiate(&module, &[])?);
        Ok(runner)
    }

    fn run(&mut self, directive: WastDirective<'a>) -> Result<(), Failure> {
        match directive {
            WastDirective::Module(module) => {
                let names = [None, module.name().map(|id| id.name())];
                // If it fails, later directives must not reach an older module in its place.
                names.iter().for_each(|name| _ = self.instances.remove(name));
                let instance = self.instantiate(module)?;
                self.instances.extend(names.map(|name| (name, instance)));
            }
            WastDirective::ModuleDefinition(module) => _ = self.compile(module)?,
            WastDirective::Register { name, module, .. } => {
                self.registered.insert(name, self.instance(module)?);
            }
            WastDirective::Invoke(call) => _ = self.invoke(&call)?,
            assertion => {
                self.check(assertion)?;
                self.passed += 1;
            }
        }
        Ok(())
    }

    fn check(&mut self, assertion: WastDirective<'a>) -> Result<(), Failure> {
        match assertion {
            WastDirective::AssertReturn { exec, results, .. } => {
                let found = self.execute(exec)?;
                if values::all_match(&found, &results) {
                    return Ok(());
                }
                Err(Failure(format!("expected {results:?}, but got {found:?}")))
            }
            WastDirective::AssertTrap { exec, message, .. } => {
                expect_trap(self.execute(exec), message)
            }
            WastDirective::AssertExhaustion { call, message, .. } => {
                expect_trap(self.invoke(&call), message)
            }
            WastDirective::AssertException { exec, .. } => {
                expect(self.execute(exec), "an exception", |it| matches!(it, Error::Exception(_)))
            }
            // Decoding and validation are one step, and their messages are not the specification's.
            WastDirective::AssertMalformed { module, message, .. }
            | WastDirective::AssertInvalid { module, message, .. } => {
                expect(self.compile(module), message, |error| {
                    matches!(
                        error,
                        Error::Text(_) | Error::Invalid { .. } | Error::Unsupported { .. }
                    )
                })
            }
            WastDirective::AssertUnlinkable { module, message, .. } => {
                expect(self.instantiate(QuoteWat::Wat(module)), message, |error| {
                    matches!(error, Error::UnknownImport { .. } | Error::IncompatibleImport { .. })
                        && error.to_string().starts_with(message)
                })
            }
            _ => Err(Failure("this directive is not supported".to_owned())),
        }
    }

    fn execute(&mut self, action: WastExecute<'a>) -> Result<Vec<Val>, Error> {
        match action {
            WastExecute::Invoke(call) => self.invoke(&call),
            WastExecute::Wat(module) => self.instantiate(QuoteWat::Wat(module)).map(|_| Vec::new()),
            WastExecute::Get { module, global: name, .. } => {
                match self.store.export(self.instance(module)?, name)? {
                    Extern::Global(global) => Ok(vec![self.store.global(global)?]),
                    _ => Err(Error::UnknownExport(name.to_owned())),
                }
            }
        }
    }

    fn invoke(&mut self, call: &WastInvoke<'a>) -> Result<Vec<Val>, Error> {
        let func = self.store.exported_func(self.instance(call.module)?, call.name)?;
        let args = call.args.iter().map(values::argument).collect::<Result<Vec<_>, _>>()?;
        self.store.call(func, &args)
    }

    fn instance(&self, id: Option<Id<'a>>) -> Result<Instance, Error> {
        let instance = self.instances.get(&id.map(|id| id.name()));
        instance.copied().ok_or(Error::Misuse("there is no such module"))
    }

    fn instantiate(&mut self, module: QuoteWat<'_>) -> Result<Instance, Error> {
        let module = self.compile(module)?;
        let resolve = |import: &Import| {
            let instance = self.registered.get(&*import.module);
            let export = instance.and_then(|&it| self.store.export(it, &import.name).ok());
            export.ok_or_else(|| import.unknown())
        };
        let imports = module.imports().iter().map(resolve).collect::<Result<Vec<_>, _>>()?;
        self.store.instantiate(&module, &imports)
    }

    fn compile(&self, mut module: QuoteWat<'_>) -> Result<Module, Error> {
        self.compile_binary(module.encode().map_err(|error| Error::Text(error.message()))?)
    }

    fn compile_binary(&self, bytes: Vec<u8>) -> Result<Module, Error> {
        Module::new(Program::parse(bytes, self.compiler.options().target)?, &self.compiler)
    }
}

fn expect<T>(
    outcome: Result<T, Error>,
    expected: &str,
    is_expected: impl FnOnce(&Error) -> bool,
) -> Result<(), Failure> {
    match outcome {
        Err(error) if is_expected(&error) => Ok(()),
        Err(error) => Err(Failure(format!("expected {expected}, but got: {error}"))),
        Ok(_) => Err(Failure(format!("expected {expected}, but all went well"))),
    }
}

fn expect_trap<T>(outcome: Result<T, Error>, message: &str) -> Result<(), Failure> {
    // A script may add the index of an element, which traps here do not carry.
    let wanted = message.trim_end_matches(|it: char| it.is_ascii_digit()).trim_end();
    expect(
        outcome,
        &format!("the trap {message:?}"),
        |error| matches!(error, Error::Trap(trap) if trap.message().starts_with(wanted)),
    )
}
