//! Surmise's side.

use std::sync::atomic::AtomicUsize;

use surmise::ir::{Access, Builder, Convention, Declarations, Heap, Loop, Op, Signature, Type};
use surmise::jit::{Binding, EnteredBy, Runtime};
use surmise::{Compiler, Error, Session};

use crate::program::{LOCALS, Operator, Statement, TRIPS};
use crate::{Jit, Result};

pub struct Surmise<'a> {
    session: Session<'a>,
    declarations: Declarations,
    runtime: Runtime,
}

impl<'a> Surmise<'a> {
    pub fn new(compiler: &'a Compiler) -> Result<Self> {
        let (session, runtime) = (compiler.session(), compiler.runtime()?);
        Ok(Self { session, declarations: Declarations::default(), runtime })
    }
}

impl Jit for Surmise<'_> {
    fn compile(&mut self, program: &[Statement]) -> Result<usize> {
        let signature = Signature::new(Convention::C, &[Type::Ptr, Type::I64], &[Type::I64]);
        let id = self.declarations.declare_signature(signature)?;
        let symbol = self.declarations.declare_symbol("function");
        let unit = self.session.build(&self.declarations, symbol, id, LOCALS + 1, |builder| {
            let start = builder.param(1);
            (0..LOCALS).for_each(|local| builder.set_local(local, start));
            translate(builder, program);
            let result = builder.local(0);
            builder.return_(&[result]);
            Ok::<_, Error>(())
        })?;
        let code = unit.optimize()?.compile()?;
        // Like Cranelift's, each function stays until the end.
        let cell = Box::leak(Box::new(AtomicUsize::new(0)));
        let identity = cell.as_ptr() as usize;
        let bind = |_| Some(Binding::Address(identity));
        // SAFETY: the cell is never freed.
        unsafe { self.runtime.install(&self.declarations, &code, EnteredBy::Cell(cell), bind) }?;
        Ok(*cell.get_mut())
    }
}

fn translate(builder: &mut Builder<'_>, statements: &[Statement]) {
    let array = builder.param(0);
    let element = |word: u32| Access::new(Heap::WORLD, 8 * word as i32);
    for statement in statements {
        match *statement {
            Statement::Assign { to, operator, from, word } => {
                let op = match operator {
                    Operator::Add => Op::Add,
                    Operator::Subtract => Op::Sub,
                    Operator::Multiply => Op::Mul,
                    Operator::Xor => Op::Xor,
                };
                let (x, y) = (builder.local(to), builder.local(from));
                let combined = builder.binary(op, x, y);
                let loaded = builder.load(Type::I64, array, element(word));
                let sum = builder.binary(Op::Add, combined, loaded);
                builder.set_local(to, sum);
            }
            Statement::Store { word, from } => {
                let value = builder.local(from);
                builder.store(array, value, element(word));
            }
            Statement::If { left, right, ref body } => {
                let (x, y) = (builder.local(left), builder.local(right));
                let holds = builder.binary(Op::LtS, x, y);
                builder.begin_if(holds);
                translate(builder, body);
                builder.end();
            }
            Statement::Repeat(ref body) => {
                let (trips, again) = (builder.i64(TRIPS), builder.label());
                builder.set_local(LOCALS, trips);
                builder.bind_loop(again, Loop::Unknown);
                translate(builder, body);
                let count = builder.local(LOCALS);
                let count = builder.binary_with(Op::Sub, count, 1);
                builder.set_local(LOCALS, count);
                let goes_on = builder.binary_with(Op::Ne, count, 0);
                builder.jump_if(goes_on, again);
            }
        }
    }
}
