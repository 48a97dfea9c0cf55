//! Turns one function body into IR, in two passes over its bytes.
//!
//! The first validates it and finds the locals that each loop assigns. The second drives the
//! builder, whose locals, operand stack and labels stand for Wasm's own. The builder ignores
//! unreachable code, so no operator has a case for it.

mod calls;
mod control;
mod exceptions;
mod locals;
mod loops;
mod memory;
mod numeric;
mod operators;
mod tables;
mod validate;
mod variables;

use surmise::ir::{Access, Builder, Heap, Label, Op, TrapCode, Type, Value};
use surmise::{Session, Unit};
use wasmparser::{BinaryReader, FuncValidatorAllocations};

use self::control::Frame;
use self::locals::Locals;
use self::loops::Loops;
use crate::abi::{CONTEXT, Helper};
use crate::room::Room;
use crate::{Error, FuncType, Program, features};

/// One thread's memory, kept from function to function.
#[derive(Default)]
pub(crate) struct Scratch {
    validator: FuncValidatorAllocations,
    locals: Locals,
    loops: Loops,
    frames: Vec<Frame>,
    values: Vec<Value>,
    labels: Vec<Label>,
}

/// Validates and builds the body at `index`.
pub(crate) fn translate<'s, 'c>(
    program: &'s Program,
    index: usize,
    room: Option<Room>,
    session: &'s mut Session<'c>,
    scratch: &mut Scratch,
) -> Result<Unit<'s, 'c>, Error> {
    let body = &program.sections.bodies[index];
    let (bytes, start) = (program.bytes(body.range.clone()), body.range.start as u64);
    let reader = BinaryReader::new_features(bytes, start, features::SUPPORTED);
    let locals =
        session.time("validate", || validate::validate(program, index, reader.clone(), scratch))?;

    let ty = program.sections.canonical[body.ty as usize];
    let (symbol, signature) = (program.symbols[index], program.signatures[ty as usize]);
    session.build(program.declarations(), symbol, signature, locals, |builder| {
        Translator { builder, program, scratch, room, ty: program.sections.ty(ty) }.body(reader)
    })
}

/// Builds a body that is known to be valid.
struct Translator<'t, 'b> {
    builder: &'t mut Builder<'b>,
    program: &'t Program,
    scratch: &'t mut Scratch,
    /// What indices are checked against, if they are.
    room: Option<Room>,
    /// The type of the function.
    ty: &'t FuncType,
}

impl Translator<'_, '_> {
    fn body(&mut self, mut reader: BinaryReader<'_>) -> Result<(), Error> {
        self.builder.set_position(reader.original_position() as u32);
        self.initialize_locals(&mut reader)?;
        self.begin_function();
        while !reader.eof() {
            self.builder.set_position(reader.original_position() as u32);
            reader.visit_operator(self)?;
        }
        self.return_();
        Ok(())
    }

    /// Pops `N` operands, and gives them in the order in which they were pushed.
    #[inline]
    fn pop<const N: usize>(&mut self) -> [Value; N] {
        let mut values = [Value::default(); N];
        values.iter_mut().rev().for_each(|value| *value = self.builder.pop());
        values
    }

    /// Moves the top `count` operands to `scratch.values`.
    fn pop_values(&mut self, count: usize) {
        let values = &mut self.scratch.values;
        values.clear();
        values.extend((0..count).map(|_| self.builder.pop()));
        values.reverse();
    }

    /// The context's address plus `offset`.
    fn context_plus(&mut self, offset: u64) -> Value {
        let (context, offset) =
            (self.builder.pinned(CONTEXT), self.builder.constant(Type::Ptr, offset));
        self.builder.binary(Op::Add, context, offset)
    }

    /// A word of the context that never changes.
    fn context_word(&mut self, offset: i32) -> Value {
        let context = self.builder.pinned(CONTEXT);
        self.builder.load(Type::Ptr, context, Access::new(Heap::IMMUTABLE, offset).movable())
    }

    fn is_null(&mut self, reference: Value) -> Value {
        let null = self.builder.constant(Type::Ptr, 0);
        self.builder.binary(Op::Eq, reference, null)
    }

    /// Calls `helper` with an instruction's `indices`, then its `operands`.
    fn call_helper(&mut self, helper: Helper, indices: &[u32], operands: &[Value]) -> Value {
        let indices = indices.iter().map(|&index| self.builder.i32(index as i32));
        let mut args = smallvec::SmallVec::<[Value; 8]>::from_iter(indices);
        args.extend_from_slice(operands);
        self.program.helpers[helper as usize].call(self.builder, &args)
    }

    /// Leaves an operation on a range to `helper`, and traps with `code` if it is out of bounds.
    fn bulk(&mut self, helper: Helper, indices: &[u32], code: TrapCode) {
        let operands = self.pop::<3>();
        let failed = self.call_helper(helper, indices, &operands);
        self.builder.trap_if(failed, code);
    }
}
