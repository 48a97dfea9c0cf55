//! The real back ends, on machines with few registers. Spills, evictions and moves between slots
//! are then common even in small functions.

use surmise::ir::{Module, Node, Type};
use surmise::jit::Entry;
use surmise::{Compiler, Error, Pass};
use surmise_backend_arm::{A64, Thumb2};
use surmise_backend_x64::{Level, X64};
use surmise_codegen::{
    Backend, Callee, Class, CodeBuffer, CompiledFunction, Condition, Emitter, Exit, Generator,
    Input, Jump, Label, Machine, Place, Reg, RegSet, Selector, Target,
};
use surmise_passes::{ControlFlow, DeadCode, Layout, Split};

use super::{Case, Reference, machine};
use crate::choices::Choices;
use crate::{Checked, Report, Scope};

/// `target`, on another machine.
struct Scarce<T> {
    target: T,
    machine: Machine,
}

/// Hands methods of [`Target`] on to the real one.
macro_rules! forward {
    ($(fn $name:ident(&self $(, $param:ident: $ty:ty)*) $(-> $result:ty)?;)*) => {$(
        fn $name(&self $(, $param: $ty)*) $(-> $result)? {
            self.target.$name($($param),*)
        }
    )*};
}

impl<T: Target> Target for Scarce<T> {
    type Form = T::Form;

    const ALWAYS: Jump = T::ALWAYS;
    const CODE_LIMIT: u32 = T::CODE_LIMIT;
    const LITERAL_REACH: u32 = T::LITERAL_REACH;

    fn machine(&self) -> &Machine {
        &self.machine
    }

    forward! {
        fn select(&self, selector: &mut Selector<'_>, node: Node) -> T::Form;
        fn select_condition(&self, selector: &mut Selector<'_>, condition: Condition) -> T::Form;
        fn emit(&self, emitter: &mut Emitter<'_>, form: T::Form);
        fn emit_condition(&self, emitter: &mut Emitter<'_>, form: T::Form) -> Jump;
        fn copy(&self, emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place);
        fn stack_address(&self, code: &mut CodeBuffer, offset: u32, to: Reg);
        fn prologue(&self, emitter: &mut Emitter<'_>);
        fn epilogue(&self, emitter: &mut Emitter<'_>, exit: Exit);
        fn call(&self, code: &mut CodeBuffer, callee: Callee);
        fn call_helper(&self, code: &mut CodeBuffer);
        fn exit(&self, code: &mut CodeBuffer);
        fn grow_stack(&self, code: &mut CodeBuffer, bytes: u32);
        fn probe_stack(&self, code: &mut CodeBuffer, bytes: u32);
        fn trap(&self, code: &mut CodeBuffer);
        fn test_below(&self, code: &mut CodeBuffer, index: Reg, limit: u32) -> Jump;
        fn jump_table(&self, emitter: &mut Emitter<'_>, labels: &[Label]);
    }

    fn invert(jump: Jump) -> Jump {
        T::invert(jump)
    }

    fn branch_size(jump: Jump, distance: i64) -> u8 {
        T::branch_size(jump, distance)
    }

    fn write_branch(jump: Jump, distance: i64, size: u8, code: &mut Vec<u8>) {
        T::write_branch(jump, distance, size, code);
    }

    fn write_padding(size: u8, code: &mut Vec<u8>) {
        T::write_padding(size, code);
    }
}

/// Takes registers from `machine`. Code can call C only if `keeps_c`.
fn deprive(mut machine: Machine, keeps_c: bool, choices: &mut Choices<'_>) -> Machine {
    // A wide operation on 32 bits has twice the operands, and a routine takes them in registers.
    let (arguments, least) = if machine.pointer_bits == 32 { (4, [8, 5]) } else { (2, [6, 5]) };
    let counts = [choices.pick(&[arguments, arguments, 4, 6]), choices.pick(&[1, 2, 4])];
    let Machine { fast, c, callee, .. } = &mut machine;
    let foreign = (!keeps_c).then_some(&mut c.arguments);
    for lists in [&mut fast.arguments, &mut fast.results].into_iter().chain(foreign) {
        *lists = [0, 1].map(|class| &lists[class][..counts[class].min(lists[class].len())]);
    }
    // Some instructions and every handler have their operands in the first registers.
    let mut kept = RegSet::span(Reg::int(0), Reg::int(2)) | *callee;
    for list in [fast.arguments, fast.results, c.arguments, c.results].as_flattened() {
        kept |= RegSet::of(list);
    }
    for (class, least) in Class::ALL.into_iter().zip(least) {
        let (all, wanted) = (class.registers(), least + choices.pick(&[0, 0, 1, 3]));
        let spare = (machine.allocatable & all) - RegSet::of(&machine.pinned);
        while (kept & all).len() < wanted && !(spare - kept).is_empty() {
            kept |= choices.pick(&Vec::from_iter(spare - kept));
        }
    }
    Machine { allocatable: kept, ..machine }
}

fn generator(
    target: surmise::Target,
    keeps_c: bool,
    choices: &mut Choices<'_>,
) -> Box<dyn Generator> {
    fn of(target: impl Target, keeps_c: bool, choices: &mut Choices<'_>) -> Box<dyn Generator> {
        let machine = deprive(*target.machine(), keeps_c, choices);
        Box::new(Backend::new(Scarce { target, machine }))
    }
    match target {
        surmise::Target::X86_64 => of(X64(Level::V2), keeps_c, choices),
        surmise::Target::X86_64V3 => of(X64(Level::V3), keeps_c, choices),
        surmise::Target::Aarch64 => of(A64, keeps_c, choices),
        _ => of(Thumb2 { divides: target == surmise::Target::Armv7Ve }, keeps_c, choices),
    }
}

/// Does what [`Unit::compile`](surmise::Unit::compile) does after lowering, with another generator.
fn generate(
    generator: &mut dyn Generator,
    pointer_bits: u32,
    module: &Module,
) -> Vec<CompiledFunction> {
    let (declarations, mut code) = (&module.declarations, Vec::new());
    let (mut flow, mut split, mut layout): (ControlFlow, Split, Layout) = Default::default();
    for mut function in module.functions.iter().cloned() {
        flow.compute(&function.graph);
        if pointer_bits == 32 && split.run(&mut function, &flow) {
            DeadCode::default().run(
                &function.nodes,
                declarations,
                &mut function.phis,
                &mut function.order,
            );
        }
        layout.run(&mut function, &flow);
        let (function, flow, layout, tags) = (&function, &flow, &layout, &split.tags);
        let input = Input { function, declarations, flow, layout, tags, guards_host_stack: true };
        generator.select(input);
        let checked = generator.allocate(input).and_then(|()| generator.check(input));
        let emitted = checked.and_then(|()| generator.emit(input, None));
        code.push(
            emitted.unwrap_or_else(|it| panic!("{it}\n{:#}", function.display(declarations))),
        );
    }
    code
}

impl Case<'_> {
    pub(crate) fn check_registers(&self, scope: Scope) -> Checked {
        let _report = Report::new(|| self.to_string());
        let (mut machine, mut choices) = (machine::Machine::new(self), Choices::new(&self.choices));
        let optimizations = if choices.one_in(2) { Pass::OPTIMIZATIONS } else { &[] };
        let passes: Vec<_> = optimizations.iter().chain([&Pass::LOWER]).collect();
        let compilers: Vec<Compiler> = self.compilers(scope).collect();
        // No pass knows the target, since there is no managed operation to lower.
        let module = self.run(&passes, &compilers[0], &self.module);
        let inputs = [machine.input(&mut Choices::new(&self.choices))];
        let reference = Reference::new(&machine, &self.module, &inputs, usize::BITS);
        for compiler in &compilers {
            let target = compiler.options().target;
            let runs = target.runs_here() && (scope == Scope::Execution || !choices.one_in(3));
            let mut generator = generator(target, runs, &mut choices);
            let mut compile = |module: &_| generate(&mut *generator, target.pointer_bits(), module);
            let code = compile(&module);
            if runs {
                let entry = Entry::new(self.signature(), module.declarations.pinned(), |adaptor| {
                    compiler.link(&adaptor.declarations, compile(adaptor), |_| None)
                });
                let entry = entry.unwrap_or_else(|error: Error| panic!("{error}"));
                let found = machine.execute(compiler, code, &entry, &reference.inputs);
                reference.compare(&found, || format!("on {target}:\n{module}"));
            }
        }
        reference.checked()
    }
}
