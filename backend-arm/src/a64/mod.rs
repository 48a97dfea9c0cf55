//! The back end for ARMv8.0-A Linux, with the AAPCS64.

mod assembler;
mod atomics;
mod emit;
mod form;
mod frames;
mod linkage;
mod registers;
mod select;

use surmise_codegen::{
    Callee, CodeBuffer, Condition, Emitter, Exit, Jump, Label, Machine, Place, Reg, Selector,
    Target,
};
use surmise_ir::{Node, Type};

use assembler::{Arithmetic, Assembler, Cc, Extend, Instruction, Size, Transfer, branches};
use emit::Operation;
use form::{Form, Kind};
use registers::{SCRATCH, SP, SPARE, ZERO};

/// The AArch64 [`Target`].
#[derive(Clone, Copy, Debug, Default)]
pub struct A64;

impl Target for A64 {
    type Form = Form;

    const ALWAYS: Jump = Instruction::B.jump();

    #[inline]
    fn machine(&self) -> &Machine {
        &registers::MACHINE
    }

    #[inline]
    fn select(&self, selector: &mut Selector<'_>, node: Node) -> Form {
        Form(select::node(selector, node))
    }

    #[inline]
    fn select_condition(&self, selector: &mut Selector<'_>, condition: Condition) -> Form {
        Form(select::branch(selector, condition))
    }

    #[inline]
    fn emit(&self, emitter: &mut Emitter<'_>, form: Form) {
        Operation::new(emitter).emit(form.0);
    }

    #[inline]
    fn emit_condition(&self, emitter: &mut Emitter<'_>, form: Form) -> Jump {
        let mut operation = Operation::new(emitter);
        match form.0 {
            Kind::Branch(pattern) => operation.fill(pattern).jump(),
            Kind::Test(pattern, cc) => {
                operation.test(pattern);
                Instruction::branch_if(cc).jump()
            }
            Kind::Single(pattern) => {
                operation.define(pattern);
                Instruction::branch_if(Cc::Vc).jump()
            }
            Kind::Sequence => operation.checked_multiply(),
            _ => unreachable!("a condition is selected as a branch, a test or checked arithmetic"),
        }
    }

    #[inline]
    fn copy(&self, emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place) {
        frames::copy(emitter, ty, from, to);
    }

    fn stack_address(&self, code: &mut CodeBuffer, offset: u32, to: Reg) {
        Assembler(code).add_constant(Size::Double, to, SP, offset.into());
    }

    fn prologue(&self, emitter: &mut Emitter<'_>) {
        frames::prologue(&mut Assembler(emitter.code), emitter.frame);
    }

    fn epilogue(&self, emitter: &mut Emitter<'_>, exit: Exit) {
        frames::epilogue(&mut Assembler(emitter.code), emitter.frame, exit);
    }

    fn call(&self, code: &mut CodeBuffer, callee: Callee) {
        Assembler(code).call(callee);
    }

    fn grow_stack(&self, code: &mut CodeBuffer, bytes: u32) {
        Assembler(code).move_stack(-i64::from(bytes));
    }

    fn probe_stack(&self, code: &mut CodeBuffer, bytes: u32) {
        Assembler(code).touch_stack(-(bytes as i32));
    }

    fn trap(&self, code: &mut CodeBuffer) {
        Assembler(code).put(Instruction::UDF);
    }

    fn test_below(&self, code: &mut CodeBuffer, index: Reg, limit: u32) -> Jump {
        if limit == 1 {
            return Instruction::cbz(Size::Word).d(index).jump();
        }
        let mut asm = Assembler(code);
        let compare = Arithmetic::Subs.immediate(Size::Word, limit.into()).unwrap_or_else(|| {
            asm.constant(SCRATCH, limit.into());
            Arithmetic::Subs.registers(Size::Word).m(SCRATCH)
        });
        asm.put(compare.d(ZERO).n(index));
        Instruction::branch_if(Cc::Lo).jump()
    }

    fn jump_table(&self, emitter: &mut Emitter<'_>, labels: &[Label]) {
        let (index, mut asm) = (emitter.reg(0), Assembler(emitter.code));
        let load = Transfer::load_signed(4, Size::Double).indexed(Extend::Uxtw, true);
        let code = [
            load.d(SPARE).n(SCRATCH).m(index),
            Arithmetic::Add.registers(Size::Double).d(SCRATCH).n(SCRATCH).m(SPARE),
            Instruction::BR.n(SCRATCH),
        ];
        asm.put(Instruction::adr(1 + code.len() as u32).d(SCRATCH));
        code.into_iter().for_each(|instruction| asm.put(instruction));
        asm.0.table(labels);
    }

    #[inline]
    fn invert(jump: Jump) -> Jump {
        Instruction(jump.0).inverse().jump()
    }

    #[inline]
    fn branch_size(jump: Jump, distance: i64) -> u8 {
        branches::size(Instruction(jump.0), distance)
    }

    #[inline]
    fn write_branch(jump: Jump, distance: i64, size: u8, code: &mut Vec<u8>) {
        branches::write(Instruction(jump.0), distance, size, code);
    }

    fn write_padding(size: u8, code: &mut Vec<u8>) {
        (0..size / 4).for_each(|_| code.extend(Instruction::NOP.bytes()));
    }
}
