//! The embedding API.

use std::fmt;
use std::io::Write;
use std::rc::Rc;

use surmise::Compiler;
use surmise_js_runtime::tier::Stats;
use surmise_js_runtime::{
    Attributes, Class, Completion, Cx, ErrorKind, Interrupter, Machine, ModuleLoader, Name,
    NativeFunction, Options, PromiseState, Termination, Thrown, Value,
};

use crate::data::Data;
use crate::{builtins, console, inspect};

/// Why running JavaScript failed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Error {
    /// Something was thrown and not caught, or a promise was rejected and not handled.
    Uncaught {
        /// What was thrown.
        value: Data,
        /// An error's type, message and stack, or a description of any other value.
        report: String,
    },
    /// An [`Interrupter`] stopped the script.
    Interrupted,
    /// The script kept allocating after it was told that the heap was full.
    OutOfMemory,
    /// A module awaits something at its top level that can no longer happen.
    Unsettled,
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Uncaught { report, .. } => write!(f, "Uncaught {report}"),
            Error::Interrupted => f.write_str("The script was interrupted"),
            Error::OutOfMemory => f.write_str("Out of memory: the heap is full"),
            Error::Unsettled => f.write_str("A top-level await can never finish"),
        }
    }
}

impl std::error::Error for Error {}

impl Error {
    /// Catches an exception, for code that uses [`Engine::enter`].
    pub fn from_thrown(cx: &mut Cx<'_>, thrown: Thrown) -> Error {
        match cx.catch(thrown) {
            Ok(value) => {
                Error::Uncaught { value: Data::of(cx, value), report: inspect::report(cx, value) }
            }
            Err(_) if cx.termination() == Some(Termination::OutOfMemory) => Error::OutOfMemory,
            Err(_) => Error::Interrupted,
        }
    }
}

type HostFunction = Box<dyn Fn(&[Data]) -> Result<Data, String>>;

static CALL_HOST: NativeFunction = NativeFunction::new("", 0, |cx, args| {
    let holder = args.captured(cx, 0).require_object(cx)?;
    let function = holder.host_data::<HostFunction>().expect("it was created with a function");
    let arguments: Vec<_> = args.iter().map(|argument| Data::of(cx, argument)).collect();
    function(&arguments).map_err(|message| cx.throw_error(ErrorKind::Error, message))?.to_value(cx)
});

/// One JavaScript realm. Scripts can reach nothing outside it that has not been given to them.
///
/// Each method that runs JavaScript also runs all the promise jobs that this queues. An engine
/// stays on its thread, and a host function must not use another engine.
pub struct Engine {
    machine: Machine,
}

impl Default for Engine {
    fn default() -> Engine {
        Engine::new()
    }
}

impl Engine {
    /// An engine with the default limits.
    pub fn new() -> Engine {
        Engine::with_options(Options::default())
    }

    /// An engine with other limits.
    pub fn with_options(options: Options) -> Engine {
        Engine { machine: Machine::new(builtins::library, surmise_js_optimizer::new, options) }
    }

    /// Gives the optimizing tier its compiler, before any script runs. If that has a cache, a later
    /// run of the same first script starts with the bytecode, feedback and code of this one.
    pub fn set_compiler(&mut self, compiler: Compiler) {
        self.machine.set_compiler(compiler);
    }

    /// Has each compilation, inlining decision and deoptimization described in a line of text.
    pub fn set_tracer(&mut self, tracer: impl Fn(&str) + 'static) {
        self.machine.set_tracer(tracer);
    }

    /// What the optimizing tier has done so far.
    pub fn stats(&self) -> Stats {
        self.machine.stats()
    }

    /// Writes to the cache what a later run can use. Dropping the engine does so too.
    pub fn save_cache(&mut self) {
        self.machine.save_cache();
    }

    /// Adds `console`, `print` and `performance`. `console.error` and `warn` write to `errors`.
    pub fn add_console(&mut self, output: impl Write + 'static, errors: impl Write + 'static) {
        self.enter(|cx| console::install(cx, Box::new(output), Box::new(errors)));
    }

    /// Lets scripts import the modules that a loader finds.
    pub fn set_module_loader(&mut self, loader: impl ModuleLoader + 'static) {
        self.enter(|cx| cx.set_module_loader(loader));
    }

    /// Adds a global function. An `Err` that it returns is thrown as an `Error`.
    pub fn define_function(
        &mut self,
        name: &str,
        function: impl Fn(&[Data]) -> Result<Data, String> + 'static,
    ) {
        self.enter(|cx| {
            let holder = cx.instance(Class::Host, None);
            holder.set_host_data(cx, Rc::new(Box::new(function) as HostFunction), 0);
            let function = cx.closure(&CALL_HOST, &[holder.into()]);
            function.insert(cx, Name::Name, cx.string(name), Attributes::CONFIGURABLE);
            cx.global().insert(cx, name, function, Attributes::HIDDEN);
        });
    }

    /// A handle with which any thread can stop the script that is running.
    pub fn interrupter(&self) -> Interrupter {
        self.machine.interrupter()
    }

    /// Runs a script, and returns its value. `name` appears in stack traces.
    pub fn eval(&mut self, name: &str, source: impl Into<String>) -> Result<Data, Error> {
        self.run(|cx| cx.evaluate_script(name, source))
    }

    /// Runs a module and all that it imports, and returns its namespace.
    pub fn eval_module(&mut self, name: &str, source: impl Into<String>) -> Result<Data, Error> {
        let namespace = self.run(|cx| {
            let promise = cx.evaluate_module(name, source)?;
            cx.run_jobs()?;
            promise.mark_handled();
            match promise.state(cx) {
                PromiseState::Fulfilled(namespace) => Ok(namespace),
                PromiseState::Rejected(reason) => Err(cx.throw(reason)),
                PromiseState::Pending => Ok(Value::UNDEFINED),
            }
        })?;
        if namespace == Data::Undefined { Err(Error::Unsettled) } else { Ok(namespace) }
    }

    /// Calls a function.
    pub fn call(&mut self, function: &Data, arguments: &[Data]) -> Result<Data, Error> {
        self.run(|cx| {
            let function = function.to_value(cx)?;
            let arguments = arguments
                .iter()
                .map(|argument| argument.to_value(cx))
                .collect::<Result<Vec<_>, _>>()?;
            cx.call(function, (), &arguments)
        })
    }

    /// The global object.
    pub fn global(&mut self) -> Data {
        self.enter(|cx| Data::of(cx, cx.global().into()))
    }

    /// Reads a property.
    pub fn get(&mut self, object: &Data, name: &str) -> Result<Data, Error> {
        self.run(|cx| object.to_value(cx)?.get(cx, name))
    }

    /// Assigns to a property.
    pub fn set(&mut self, object: &Data, name: &str, value: &Data) -> Result<(), Error> {
        self.run(|cx| {
            let (object, value) = (object.to_value(cx)?.require_object(cx)?, value.to_value(cx)?);
            object.set(cx, name, value).map(Value::from)
        })
        .map(drop)
    }

    /// Copies the arrays and plain objects of a value out of the engine, to any depth.
    pub fn copy(&mut self, data: &Data) -> Result<Data, Error> {
        self.enter(|cx| {
            data.to_value(cx)
                .and_then(|value| Data::copy_of(cx, value))
                .map_err(|thrown| Error::from_thrown(cx, thrown))
        })
    }

    /// Runs Rust code that works with handles.
    pub fn enter<R>(&mut self, run: impl for<'s> FnOnce(&mut Cx<'s>) -> R) -> R {
        self.machine.enter(run)
    }

    fn run(
        &mut self,
        run: impl for<'s> FnOnce(&mut Cx<'s>) -> Completion<'s>,
    ) -> Result<Data, Error> {
        self.enter(|cx| {
            let outcome = run(cx).and_then(|value| {
                cx.run_jobs()?;
                cx.take_unhandled_rejection().map_or(Ok(value), |reason| Err(cx.throw(reason)))
            });
            outcome
                .map(|value| Data::of(cx, value))
                .map_err(|thrown| Error::from_thrown(cx, thrown))
        })
    }
}
