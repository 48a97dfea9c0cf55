//! Takes one function at a time through the pipeline.

use std::fmt;
use std::mem::replace;
use std::sync::LazyLock;

use surmise_codegen::{CompiledFunction, Generator, Input, Trace};
use surmise_ir::{
    Block, Builder, BuilderMemory, Declarations, Function, Nodes, SignatureId, Symbol, Type, verify,
};
use surmise_passes::vm::{Description, Vm};
use surmise_passes::{Reducer, Remark};

use crate::pipeline::{Context, When, Workspace};
use crate::target::BackEnd;
use crate::timings::Stopwatch;
use crate::{Compiler, Error, Pass};

/// One thread's use of a [`Compiler`]. It keeps its memory from function to function.
pub struct Session<'a> {
    compiler: &'a Compiler,
    builder: BuilderMemory,
    reducer: Reducer,
    workspace: Workspace,
    /// `None` if this build lacks the target's back end.
    generator: Option<Box<dyn Generator>>,
    stopwatch: Stopwatch,
}

impl<'a> Session<'a> {
    pub(crate) fn new(compiler: &'a Compiler) -> Self {
        let (builder, reducer, workspace) = Default::default();
        let options = compiler.options();
        let generator = options.target.back_end().ok().map(BackEnd::generator);
        let stopwatch = Stopwatch::new(options.time_phases);
        Self { compiler, builder, reducer, workspace, generator, stopwatch }
    }

    /// Builds the function `symbol`, with `locals` locals, by handing a builder to `body`.
    ///
    /// # Errors
    /// With the error of `body`, or the first mistake that it made with the builder.
    pub fn build<'s, E: From<Error>>(
        &'s mut self,
        declarations: &'s Declarations,
        symbol: Symbol,
        signature: SignatureId,
        locals: u32,
        body: impl FnOnce(&mut Builder<'_>) -> Result<(), E>,
    ) -> Result<Unit<'s, 'a>, E> {
        self.stopwatch.restart();
        let function = &mut self.workspace.function;
        (function.symbol, function.signature) = (symbol, signature);
        let mut builder =
            Builder::new(function, declarations, locals, &mut self.builder, &mut self.reducer);
        body(&mut builder)?;
        builder.finish().map_err(Error::from)?;
        self.stopwatch.charge("build");
        if self.compiler.options().verify {
            verify(function, declarations).map_err(Error::from)?;
            self.stopwatch.charge("verify");
        }
        Ok(self.unit(declarations))
    }

    /// Takes a copy of a finished function, such as one that was parsed.
    ///
    /// # Errors
    /// If it breaks a rule of the IR.
    pub fn load<'s>(
        &'s mut self,
        declarations: &'s Declarations,
        function: &Function,
    ) -> Result<Unit<'s, 'a>, Error> {
        self.stopwatch.restart();
        verify(function, declarations)?;
        self.workspace.function.clone_from(function);
        self.stopwatch.charge("verify");
        Ok(self.unit(declarations))
    }

    fn unit<'s>(&'s mut self, declarations: &'s Declarations) -> Unit<'s, 'a> {
        static NO_VM: LazyLock<Description> = LazyLock::new(Description::default);
        self.workspace.remarks.clear();
        let ops = self.workspace.function.nodes.ops.values();
        let context = Context {
            declarations,
            vm: &*NO_VM,
            pointer_bits: self.compiler.options().target.pointer_bits(),
            is_speculative: ops.iter().any(|op| op.is_speculative()),
        };
        Unit { session: self, context, knows_flow: false, is_settled: true }
    }

    /// Runs a phase of the front end's own, and counts its time under `name`.
    pub fn time<R>(&mut self, name: &'static str, phase: impl FnOnce() -> R) -> R {
        self.stopwatch.restart();
        let result = phase();
        self.stopwatch.charge(name);
        result
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        self.compiler.record(&self.stopwatch.timings);
    }
}

/// A function on its way through a [`Session`]. It displays in the text form.
///
/// ```
/// use surmise::ir::Module;
/// use surmise::{Compiler, Options};
///
/// let module = Module::parse("fn @eight(x: i32) -> i32 {\n y = mul x, 8\n return y\n}")?;
/// let compiler = Compiler::new(Options::default());
/// let mut session = compiler.session();
/// let unit = session.load(&module.declarations, &module.functions[0])?.optimize()?;
/// assert!(unit.to_string().contains("shl v0, 3"));
/// # Ok::<_, Box<dyn std::error::Error>>(())
/// ```
#[must_use = "a unit does nothing until it is compiled"]
pub struct Unit<'s, 'a> {
    session: &'s mut Session<'a>,
    context: Context<'s>,
    knows_flow: bool,
    /// Whether simplifying again would find nothing.
    is_settled: bool,
}

impl<'s> Unit<'s, '_> {
    /// Gives the function the VM that its managed operations need.
    pub fn with_vm(mut self, vm: &'s dyn Vm) -> Self {
        self.context.vm = vm;
        self
    }

    /// What has been decided about each call so far, and why.
    pub fn remarks(&self) -> &[Remark] {
        &self.session.workspace.remarks
    }

    /// The function as it is now.
    pub fn function(&self) -> &Function {
        &self.session.workspace.function
    }

    pub(crate) fn declarations(&self) -> &'s Declarations {
        self.context.declarations
    }

    /// Runs [`Pass::OPTIMIZATIONS`].
    ///
    /// # Errors
    /// As [`run`](Self::run).
    pub fn optimize(self) -> Result<Self, Error> {
        Pass::OPTIMIZATIONS.iter().try_fold(self, Self::run_if_due)
    }

    pub(crate) fn run_if_due(mut self, pass: &Pass) -> Result<Self, Error> {
        let is_due = match pass.when {
            When::Always => true,
            When::Speculative => self.context.is_speculative,
            When::Unsettled => self.context.is_speculative && !replace(&mut self.is_settled, true),
        };
        if is_due { self.run(pass) } else { Ok(self) }
    }

    /// Runs one pass.
    ///
    /// # Errors
    /// If the VM has made a mistake, or verification is on and finds that the pass broke the function.
    pub fn run(mut self, pass: &Pass) -> Result<Self, Error> {
        let Session { compiler, workspace, stopwatch, .. } = self.session;
        let before = compiler.options().verify.then(|| workspace.function.clone());
        if pass.needs_flow && !self.knows_flow {
            workspace.flow.compute(&workspace.function.graph);
            self.knows_flow = true;
            stopwatch.charge("flow");
        }
        let (change, declarations) =
            ((pass.run)(workspace, self.context)?, self.context.declarations);
        self.knows_flow &= !change.edges;
        self.is_settled &= !change.values;
        stopwatch.charge(pass.name);
        if let Some(before) = before {
            let text = |function: &Function| format!("{:#}", function.display(declarations));
            verify(&workspace.function, declarations).map_err(|error| Error::Pass {
                pass: pass.name,
                error: error.into(),
                before: text(&before),
                after: text(&workspace.function),
            })?;
            stopwatch.charge("verify");
        }
        Ok(self)
    }

    /// The blocks in the order of their code, once [`Pass::LAYOUT`] has run.
    pub fn placement(&self) -> &[Block] {
        &self.session.workspace.layout.placement
    }

    /// Generates code.
    ///
    /// # Errors
    /// If the function is too large, uses a value where it may not be defined, or needs a part that
    /// the VM has not described.
    pub fn compile(self) -> Result<CompiledFunction, Error> {
        self.closing_passes()?.try_fold(self, Self::run_if_due)?.generate(None)
    }

    /// The passes that make the function ready for its target.
    pub(crate) fn closing_passes(
        &self,
    ) -> Result<impl Iterator<Item = &'static Pass> + use<>, Error> {
        let Nodes { ops, types, .. } = &self.function().nodes;
        if ops.values().iter().any(|op| op.is_from_splitting())
            || types.values().contains(&Type::Payload)
        {
            return Err(Error::Split);
        }
        let split = (self.context.pointer_bits == 32).then_some(&Pass::SPLIT);
        Ok([Some(&Pass::LOWER), split, Some(&Pass::LAYOUT)].into_iter().flatten())
    }

    pub(crate) fn generate(
        &mut self,
        trace: Option<&mut Trace>,
    ) -> Result<CompiledFunction, Error> {
        let declarations = self.context.declarations;
        let Session {
            compiler,
            workspace: Workspace { function, flow, layout, split, .. },
            generator,
            stopwatch,
            ..
        } = self.session;
        let options = compiler.options();
        let generator = generator.as_mut().ok_or(Error::NoBackEnd(options.target))?;
        let input = Input {
            function,
            declarations,
            flow,
            layout,
            tags: &split.tags,
            guards_host_stack: !options.standalone,
        };
        let generate = || {
            generator.select(input);
            stopwatch.charge("select");
            generator.allocate(input)?;
            stopwatch.charge("allocate");
            if options.verify {
                generator.check(input)?;
                stopwatch.charge("verify");
            }
            let code = generator.emit(input, trace);
            stopwatch.charge("emit");
            code
        };
        let name = || declarations.symbol_name(function.symbol).to_owned();
        generate().map_err(|error| Error::Generate { function: name(), error })
    }
}

/// The function in the text form.
impl fmt::Display for Unit<'_, '_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut function = self.function().clone();
        function.compact();
        function.display(self.context.declarations).fmt(f)
    }
}
