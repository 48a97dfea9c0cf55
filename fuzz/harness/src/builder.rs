//! Calls of the builder in any order and with any arguments, which must give code or an error.

use arbitrary::{Arbitrary, Unstructured};
use surmise::ir::{Access, Builder, Construct, Convention, Declarations, Heap, Helper, Label};
use surmise::ir::{Liveness, Loop, NegativeZero, Op, Reason, Resume, Signature, TrapCode};
use surmise::ir::{Type, Value};
use surmise::{Compiler, Error, Options};

use crate::{Checked, Report, Scope};

const LOCALS: u32 = 4;
const PARAMS: [Type; 6] = [Type::I32, Type::I64, Type::F64, Type::Ptr, Type::Ref, Type::Tagged];
/// Each call is tried after all that were accepted, so the time is quadratic.
const CALL_LIMIT: usize = 200;

/// One call. Its numbers pick among the values, labels and constructs that there are.
#[derive(Arbitrary, Clone, Copy, Debug)]
enum Call {
    Constant(u8, i8),
    Unary(u8, u8),
    Binary(u8, u8, u8),
    Add(u8, u8),
    Convert(u8, u8, u8),
    Select(u8, u8, u8),
    Load(u8, u8),
    Store(u8, u8),
    Helper(u8),
    Local(u8),
    SetLocal(u8, u8),
    Push(u8),
    Pop,
    PushContext(u8),
    PopContext,
    Checkpoint(Option<u8>),
    Guard(u8, u8),
    Checked(u8, u8, u8),
    Deoptimize(u8),
    Bind(u8),
    BindLoop(u8, Kind),
    Jump(u8),
    JumpIf(u8, u8),
    Switch(u8, u8, u8, u8),
    If(u8),
    Else,
    Block,
    Loop(Kind),
    Step,
    BeginSwitch(u8),
    Case(Option<u8>),
    Try,
    Catch,
    TryFinally,
    Finally,
    End,
    Break(u8),
    Continue(u8),
    Throw(u8),
    Return(u8),
}

#[derive(Arbitrary, Clone, Copy, Debug)]
enum Kind {
    Assigning,
    Unknown,
    Irreducible,
}

impl From<Kind> for Loop<'_> {
    fn from(kind: Kind) -> Self {
        match kind {
            Kind::Assigning => Self::Assigning(&[0, 1]),
            Kind::Unknown => Self::Unknown,
            Kind::Irreducible => Self::Irreducible,
        }
    }
}

struct Caller<'b, 'a> {
    builder: &'b mut Builder<'a>,
    helper: Helper,
    values: Vec<Value>,
    /// Each with whether it is bound.
    labels: [(Label, bool); 4],
    constructs: Vec<Construct>,
    open: usize,
}

/// Counts from the end, where the items are that most likely fit.
fn pick<T: Copy>(items: &[T], number: u8) -> T {
    items[items.len() - 1 - usize::from(number) % items.len()]
}

impl Caller<'_, '_> {
    fn make(&mut self, call: Call) {
        let Self { builder: b, values, labels, constructs, .. } = self;
        let (v, label) = (|n| pick(values, n), |n| pick(labels, n).0);
        let (op, ty) = (|n| pick(Op::ALL, n), |n| pick(&Type::VALUES, n));
        let (access, local) = (Access::new(Heap::WORLD, 8), |n| u32::from(n) % (LOCALS + 1));
        let value = match call {
            Call::Constant(t, bits) => b.constant(ty(t), bits as u64),
            Call::Unary(o, x) => b.unary(op(o), v(x)),
            Call::Binary(o, x, y) => b.binary(op(o), v(x), v(y)),
            Call::Add(x, y) => b.binary(Op::Add, v(x), v(y)),
            Call::Convert(o, t, x) => b.convert(op(o), ty(t), v(x)),
            Call::Select(x, y, z) => b.select(v(x), v(y), v(z)),
            Call::Load(t, x) => b.load(ty(t), v(x), access),
            Call::Helper(x) => b.call_helper(self.helper, &[v(x)]),
            Call::Local(n) => b.local(local(n)),
            Call::Pop => b.pop(),
            Call::Catch => b.begin_catch(),
            Call::Checked(x, y, z) => b.checked(Op::Mul, [v(x), v(y)], NegativeZero::Ignored, v(z)),
            Call::Checkpoint(x) => b.checkpoint(0, Resume::Before, Liveness::Debuggable, x.map(v)),
            _ => {
                match call {
                    Call::Store(x, y) => b.store(v(x), v(y), access),
                    Call::SetLocal(n, x) => b.set_local(local(n), v(x)),
                    Call::Push(x) => b.push(v(x)),
                    Call::PushContext(x) => b.push_context(v(x)),
                    Call::PopContext => b.pop_context(),
                    Call::Guard(x, y) => b.guard(v(x), v(y), Reason::CONDITION),
                    Call::Deoptimize(x) => b.deoptimize(v(x), Reason::CONDITION),
                    Call::Bind(n) => b.bind(label(n)),
                    Call::BindLoop(n, kind) => b.bind_loop(label(n), kind.into()),
                    Call::Jump(n) => b.jump(label(n)),
                    Call::JumpIf(x, n) => b.jump_if(v(x), label(n)),
                    Call::Switch(x, k, m, n) => b.switch(v(x), &[label(k), label(m)], label(n)),
                    Call::If(x) => b.begin_if(v(x)),
                    Call::Else => b.begin_else(),
                    Call::Block => constructs.push(b.begin_block()),
                    Call::Loop(kind) => constructs.push(b.begin_loop(kind.into())),
                    Call::Step => b.begin_step(),
                    Call::BeginSwitch(x) => constructs.push(b.begin_switch(v(x), 3)),
                    Call::Case(case) => b.begin_case(case.map(|case| u32::from(case) % 4)),
                    Call::Try => b.begin_try(Type::I64),
                    Call::TryFinally => b.begin_try_finally(Type::I64),
                    Call::Finally => b.begin_finally(),
                    Call::Break(n) => b.break_(pick(constructs, n)),
                    Call::Continue(n) => b.continue_(pick(constructs, n)),
                    Call::Throw(x) => b.throw(v(x)),
                    Call::Return(x) => b.return_(&[v(x)]),
                    _ => b.end(),
                }
                return self.note(call);
            }
        };
        values.push(value);
    }

    /// Keeps what it takes to end the function without a further mistake.
    fn note(&mut self, call: Call) {
        match call {
            Call::Bind(n) | Call::BindLoop(n, _) => self.labels[3 - usize::from(n) % 4].1 = true,
            Call::If(_) | Call::Block | Call::Loop(_) | Call::BeginSwitch(_) => self.open += 1,
            Call::Try | Call::TryFinally => self.open += 1,
            Call::End => self.open = self.open.saturating_sub(1),
            _ => {}
        }
    }
}

fn build(builder: &mut Builder<'_>, helper: Helper, calls: &[Call]) {
    let values: Vec<_> = (0..PARAMS.len() as u32).map(|index| builder.param(index)).collect();
    (0..LOCALS).for_each(|local| builder.set_local(local, values[local as usize / 2]));
    let (labels, constructs) =
        ([(); 4].map(|()| (builder.label(), false)), vec![builder.begin_block()]);
    let mut caller = Caller { builder, helper, values, labels, constructs, open: 1 };
    calls.iter().for_each(|&call| caller.make(call));
    let Caller { builder, labels, open, .. } = caller;
    (0..open).for_each(|_| builder.end());
    let result = builder.local(2);
    builder.return_(&[result]);
    for (label, _) in labels.into_iter().filter(|&(_, is_bound)| !is_bound) {
        builder.bind(label);
        builder.trap(TrapCode::UNREACHABLE);
    }
}

/// Makes calls until the bytes run out, and drops each one that the builder refuses.
///
/// # Panics
/// If the builder or the compiler does, with or without the verifier, or a pass breaks a function
/// that was valid.
pub fn check_builder(bytes: &[u8], scope: Scope) -> Checked {
    let mut declarations = Declarations::default();
    let helper = Signature::new(Convention::Fast, &[Type::I64], &[Type::I64]);
    let helper = declarations.declare_helper("helper", helper).unwrap();
    let signature = Signature::new(Convention::Fast, &PARAMS, &[Type::I64]);
    let signature = declarations.declare_signature(signature).unwrap();
    let symbol = declarations.declare_symbol("built");
    let attempt = |compiler: &Compiler, calls: &[Call], compiles: bool| {
        let _report = Report::new(|| format!("{calls:?}"));
        let mut session = compiler.session();
        let unit = session.build(&declarations, symbol, signature, LOCALS, |builder| {
            build(builder, helper, calls);
            Ok::<_, Error>(())
        })?;
        if compiles { unit.optimize()?.compile().map(drop) } else { Ok(()) }
    };

    let (mut choices, mut calls) = (Unstructured::new(bytes), Vec::new());
    let compilers: Vec<_> = scope.compilers(bytes.last()).collect();
    let unchecked = |compiler: &Compiler| {
        Compiler::new(Options { verify: false, ..compiler.options().clone() })
    };
    let checker = Compiler::new(Options { verify: true, ..compilers[0].options().clone() });
    for call in std::iter::from_fn(|| (!choices.is_empty()).then(|| choices.arbitrary().ok())?)
        .take(CALL_LIMIT)
    {
        calls.push(call);
        let Err(error) = attempt(&checker, &calls, false) else { continue };
        // Only the verifier has seen this mistake, and a release build does not run that.
        if matches!(error, Error::Invalid(_)) {
            compilers.iter().for_each(|compiler| _ = attempt(&unchecked(compiler), &calls, true));
        }
        calls.pop();
    }
    for compiler in &compilers {
        let compiled = attempt(compiler, &calls, true);
        // Without a description of the VM, managed operations cannot be lowered.
        assert!(
            matches!(compiled, Ok(()) | Err(Error::Build(_) | Error::Split)),
            "{compiled:?} for {calls:?}"
        );
    }
    Checked::Compared
}
