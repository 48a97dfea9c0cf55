//! Surmise's x86-64 back end, for the System V ABI.

mod assembler;
mod atomics;
mod floats;
mod form;
mod frames;
mod integers;
mod linkage;
mod registers;
mod select;

use surmise_codegen::{
    Callee, CodeBuffer, Condition, Emitter, Exit, Jump, Label, Machine, Place, Reg, Selector,
    Target,
};
use surmise_ir::{Node, Type};

use assembler::{Alu, Assembler, Cc, Memory, Size};
pub use form::Form;
use form::{Kind, Operation};

/// The instructions that the code may use, by the levels of the x86-64 psABI.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Level {
    /// Up to SSE4.2 and POPCNT.
    #[default]
    V2,
    /// Also BMI1, BMI2 and LZCNT.
    V3,
}

/// The x86-64 [`Target`].
#[derive(Clone, Copy, Debug, Default)]
pub struct X64(pub Level);

impl Target for X64 {
    type Form = Form;

    const ALWAYS: Jump = Cc::Always.jump();

    #[inline]
    fn machine(&self) -> &Machine {
        &registers::MACHINE
    }

    #[inline]
    fn select(&self, selector: &mut Selector<'_>, node: Node) -> Form {
        Form(select::node(self.0, selector, node))
    }

    #[inline]
    fn select_condition(&self, selector: &mut Selector<'_>, condition: Condition) -> Form {
        Form(Kind::Test(select::condition(selector, condition)))
    }

    #[inline]
    fn emit(&self, emitter: &mut Emitter<'_>, form: Form) {
        Operation::new(self.0, emitter).emit(form);
    }

    #[inline]
    fn emit_condition(&self, emitter: &mut Emitter<'_>, form: Form) -> Jump {
        let mut operation = Operation::new(self.0, emitter);
        match form.0 {
            Kind::Test(test) => operation.test(test).jump(),
            Kind::With(source) => operation.checked(source).jump(),
            _ => unreachable!("a condition is selected as a test, or as checked arithmetic"),
        }
    }

    #[inline]
    fn copy(&self, emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place) {
        frames::copy(emitter, ty, from, to);
    }

    fn stack_address(&self, code: &mut CodeBuffer, offset: u32, to: Reg) {
        Assembler(code).lea(Size::Quad, to, Memory::stack(offset));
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
        Assembler(code).alu_immediate(Alu::Sub, Size::Quad, registers::RSP.into(), bytes as i32);
    }

    fn probe_stack(&self, code: &mut CodeBuffer, bytes: u32) {
        Assembler(code).touch(Memory::stack(bytes.wrapping_neg()));
    }

    fn trap(&self, code: &mut CodeBuffer) {
        Assembler(code).ud2();
    }

    fn test_below(&self, code: &mut CodeBuffer, index: Reg, limit: u32) -> Jump {
        Assembler(code).alu_immediate(Alu::Cmp, Size::Double, index.into(), limit as i32);
        Cc::Below.jump()
    }

    fn jump_table(&self, emitter: &mut Emitter<'_>, labels: &[Label]) {
        let (index, base, distance) = (emitter.reg(0), emitter.reg(1), emitter.reg(2));
        let (table, mut asm) = (emitter.code.label(), Assembler(emitter.code));
        asm.lea(Size::Quad, base, Memory::Label(table));
        asm.sign_extend(
            Size::Quad,
            Size::Double,
            distance,
            Memory::indexed(base, index, 2, 0).into(),
        );
        asm.alu(Alu::Add, Size::Quad, base, distance.into());
        asm.jump_to(base);
        asm.0.bind(table);
        asm.0.table(labels);
    }

    #[inline]
    fn invert(jump: Jump) -> Jump {
        Cc::of(jump).inverse().jump()
    }

    #[inline]
    fn branch_size(jump: Jump, distance: i64) -> u8 {
        Cc::of(jump).branch_size(distance)
    }

    #[inline]
    fn write_branch(jump: Jump, distance: i64, size: u8, code: &mut Vec<u8>) {
        Cc::of(jump).write_branch(distance, size, code);
    }

    fn write_padding(size: u8, code: &mut Vec<u8>) {
        assembler::write_padding(size, code);
    }
}
