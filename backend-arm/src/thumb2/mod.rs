//! The back end for ARMv7-A Linux in Thumb state, with VFPv3-D16 and the hard-float AAPCS.

mod assembler;
mod emit;
mod form;
mod frames;
mod linkage;
mod registers;
mod select;

use surmise_codegen::{
    Callee, CodeBuffer, Condition, Emitter, Exit, Jump, Label, Linked, Machine, Place, Reg,
    Selector, Target,
};
use surmise_ir::{Node, Type};

use crate::common::Cc;
use assembler::{Alu, Assembler, Flags, NOP, branches, narrow_bytes};
use emit::Operation;
use form::{Form, Kind};
use registers::{LINK, SCRATCH, SP};

/// The ARMv7 [`Target`].
#[derive(Clone, Copy, Debug, Default)]
pub struct Thumb2 {
    /// Whether the core has `sdiv` and `udiv`.
    pub divides: bool,
}

impl Target for Thumb2 {
    type Form = Form;

    const ALWAYS: Jump = branches::ALWAYS;
    // Half the reach of `b.w` and `bl`, which also have to get to the veneers after the code.
    const CODE_LIMIT: u32 = 8 << 20;
    const LITERAL_REACH: u32 = branches::LITERAL_REACH;

    #[inline]
    fn machine(&self) -> &Machine {
        &registers::MACHINE
    }

    #[inline]
    fn select(&self, selector: &mut Selector<'_>, node: Node) -> Form {
        Form(select::node(*self, selector, node))
    }

    #[inline]
    fn select_condition(&self, selector: &mut Selector<'_>, condition: Condition) -> Form {
        let (check, cc) = select::check(selector, condition);
        Form(Kind::Condition(check, cc))
    }

    #[inline]
    fn emit(&self, emitter: &mut Emitter<'_>, form: Form) {
        Operation::new(emitter).emit(form.0);
    }

    #[inline]
    fn emit_condition(&self, emitter: &mut Emitter<'_>, form: Form) -> Jump {
        let operation = Operation::new(emitter);
        match form.0 {
            Kind::Condition(check, cc) => operation.condition(check, cc),
            Kind::Alu(pattern) => operation.checked(pattern),
            Kind::Plain => operation.checked_multiply(),
            _ => unreachable!("a condition is selected as one, or as checked arithmetic"),
        }
    }

    #[inline]
    fn copy(&self, emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place) {
        frames::copy(emitter, ty, from, to);
    }

    fn stack_address(&self, code: &mut CodeBuffer, offset: u32, to: Reg) {
        Assembler::start(code).add_constant(to, SP, offset as i32);
    }

    fn prologue(&self, emitter: &mut Emitter<'_>) {
        frames::prologue(&mut Assembler(emitter.code), emitter.frame);
    }

    fn epilogue(&self, emitter: &mut Emitter<'_>, exit: Exit) {
        frames::epilogue(emitter, exit);
    }

    fn call(&self, code: &mut CodeBuffer, callee: Callee) {
        Assembler::start(code).call(callee, LINK);
    }

    fn call_helper(&self, code: &mut CodeBuffer) {
        let mut asm = Assembler::start(code);
        asm.mov(SCRATCH, LINK);
        asm.call(Callee::Direct(Linked::Helper), LINK);
    }

    fn exit(&self, code: &mut CodeBuffer) {
        // The link register may hold a value of the state.
        let mut asm = Assembler::start(code);
        asm.push(LINK.into());
        asm.call(Callee::Direct(Linked::Exit), LINK);
    }

    fn grow_stack(&self, code: &mut CodeBuffer, bytes: u32) {
        Assembler(code).move_stack(-(bytes as i32));
    }

    fn probe_stack(&self, code: &mut CodeBuffer, bytes: u32) {
        Assembler::start(code).probe_stack(bytes);
    }

    fn trap(&self, code: &mut CodeBuffer) {
        // The tables already point here, so an island can only come afterwards.
        Assembler(code).udf();
        code.keep_literals_in_reach(0);
    }

    fn test_below(&self, code: &mut CodeBuffer, index: Reg, limit: u32) -> Jump {
        let mut asm = Assembler::start(code);
        match Alu::Sub.immediate(limit, Flags::Set) {
            _ if limit == 1 => return asm.if_zero(index),
            Some((op, immediate)) => asm.test(op, index, immediate),
            None => {
                asm.constant(SCRATCH, limit);
                asm.test(Alu::Sub, index, SCRATCH);
            }
        }
        branches::branch_if(Cc::Lo)
    }

    fn jump_table(&self, emitter: &mut Emitter<'_>, labels: &[Label]) {
        let index = emitter.reg(0);
        Assembler(emitter.code).jump_table(index, labels);
    }

    #[inline]
    fn invert(jump: Jump) -> Jump {
        branches::inverse(jump)
    }

    #[inline]
    fn branch_size(jump: Jump, distance: i64) -> u8 {
        branches::size(jump, distance)
    }

    #[inline]
    fn write_branch(jump: Jump, distance: i64, size: u8, code: &mut Vec<u8>) {
        branches::write(jump, distance, size, code);
    }

    fn write_padding(size: u8, code: &mut Vec<u8>) {
        (0..size / 2).for_each(|_| code.extend(narrow_bytes(NOP)));
    }
}
