//! Builds and runs one function, `f(i32, i32) -> i32`.

use std::collections::HashMap;

use surmise_ir::{
    Block, Builder, BuilderMemory, Convention, Cursor, Entity, Error, Function, HostCall, Inst,
    Interpreter, Module, Node, Op, Outcome, Signature, SignatureId, Simplifier, Type, Value,
    verify_module,
};

/// Every piece of the grammar, as the printer writes it.
pub const SAMPLE: &str = include_str!("sample.sir");

/// Shares equal nodes where the first dominates the second, and folds nothing.
#[derive(Default)]
struct Numbering(HashMap<(Op, Type, Vec<Node>, u64), Node>);

impl Simplifier for Numbering {
    fn reset(&mut self) {
        self.0.clear();
    }

    fn emit(&mut self, cursor: &mut Cursor<'_>, inst: Inst<'_>) -> Node {
        let key = (inst.op, inst.ty, inst.args.to_vec(), inst.immediate);
        let home = |node: Node| -> Block { cursor.function.nodes.blocks[node] };
        let known =
            self.0.get(&key).filter(|&&n| cursor.dominators.dominates(home(n), cursor.block));
        let node = known.copied().unwrap_or_else(|| cursor.append(inst));
        self.0.insert(key, node);
        node
    }
}

/// Builds `f` with its parameters in the first two of `locals` locals.
pub fn try_build(locals: u32, body: impl FnOnce(&mut Builder<'_>)) -> Result<Module, Error> {
    let mut module = Module::default();
    let declarations = &mut module.declarations;
    let signature = Signature::new(Convention::Fast, &[Type::I32; 2], &[Type::I32]);
    let signature = declarations.declare_signature(signature)?;
    let mut function = Function::new(declarations.declare_symbol("f"), signature);
    declarations.declare_symbol("note");
    let (mut memory, mut numbering) = (BuilderMemory::default(), Numbering::default());
    let mut builder =
        Builder::new(&mut function, declarations, locals, &mut memory, &mut numbering);
    for index in 0..2 {
        let param = builder.param(index);
        builder.set_local(index, param);
    }
    body(&mut builder);
    builder.finish()?;
    module.functions.push(function);
    verify_module(&module).unwrap_or_else(|error| panic!("{error}\n{module}"));
    Ok(module)
}

pub fn build(locals: u32, body: impl FnOnce(&mut Builder<'_>)) -> Module {
    try_build(locals, body).unwrap()
}

/// Calls the host, which notes `value` and gives it back, or throws it if `throws` holds.
pub fn note(builder: &mut Builder<'_>, value: Value, throws: Value) -> Value {
    let callee = builder.symbol(builder.declarations().find_symbol("note").unwrap());
    builder.call(SignatureId::new(0), callee, &[value, throws]).pop().unwrap_or_default()
}

/// The outcome of `f`, and the values that it noted. Unless it is huge, its code must agree.
pub fn trace(module: &Module, args: [u32; 2]) -> (Outcome, Vec<u64>) {
    let mut notes = Vec::new();
    let mut host = |HostCall { args, .. }: HostCall<'_, '_>| {
        notes.push(args[0]);
        Some(if args[1] == 0 { Outcome::Returned(vec![args[0]]) } else { Outcome::Threw(args[0]) })
    };
    let outcome = Interpreter::new(module).unwrap().host(&mut host).run("f", &args.map(u64::from));
    let traced = (outcome.unwrap(), notes);
    if module.functions[0].nodes.len() < 2000 {
        assert_eq!(crate::compiled::trace(module, args), traced, "{module}");
    }
    traced
}

#[track_caller]
pub fn assert_returns(module: &Module, cases: &[([u32; 2], u64)]) {
    for &(args, result) in cases {
        assert_eq!(trace(module, args).0, Outcome::Returned(vec![result]), "{args:?}");
    }
}

pub fn count(module: &Module, op: Op) -> usize {
    module.functions[0].nodes.ops.values().iter().filter(|&&other| other == op).count()
}

/// Short forms of what tests do most.
pub trait Shorthand {
    fn set(&mut self, local: u32, value: i32);
    /// `local = local op other`
    fn update(&mut self, local: u32, op: Op, other: u32);
    fn increase(&mut self, local: u32, by: i32);
    fn push_i32(&mut self, value: i32);
    fn if_local(&mut self, local: u32);
    fn return_local(&mut self, local: u32);
    fn return_top(&mut self);
}

impl Shorthand for Builder<'_> {
    fn set(&mut self, local: u32, value: i32) {
        let value = self.i32(value);
        self.set_local(local, value);
    }

    fn update(&mut self, local: u32, op: Op, other: u32) {
        let (left, right) = (self.local(local), self.local(other));
        let value = self.binary(op, left, right);
        self.set_local(local, value);
    }

    fn increase(&mut self, local: u32, by: i32) {
        let (left, right) = (self.local(local), self.i32(by));
        let value = self.binary(Op::Add, left, right);
        self.set_local(local, value);
    }

    fn push_i32(&mut self, value: i32) {
        let value = self.i32(value);
        self.push(value);
    }

    fn if_local(&mut self, local: u32) {
        let condition = self.local(local);
        self.begin_if(condition);
    }

    fn return_local(&mut self, local: u32) {
        let value = self.local(local);
        self.return_(&[value]);
    }

    fn return_top(&mut self) {
        let value = self.pop();
        self.return_(&[value]);
    }
}
