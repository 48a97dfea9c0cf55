//! Atomic accesses and fences, with the acquire and release instructions of ARMv8.0.

use surmise_ir::Op;

use super::assembler::{Arithmetic, Cc, Instruction, Ordered, Size};
use super::emit::Operation;
use super::registers::{SCRATCH, ZERO};

impl Operation<'_, '_> {
    pub(crate) fn atomic(&mut self) {
        let (nodes, size) = (self.emitter.nodes, Size::of(self.emitter.ty()));
        match self.emitter.op() {
            Op::Fence => self.put(Instruction::DMB_ISH),
            Op::StoreFence => self.put(Instruction::DMB_ISHST),
            Op::AtomicLoad => {
                let (to, address) = (self.emitter.result(), self.reg());
                self.put(Ordered::Ldar.of(size).d(to).n(address));
            }
            Op::AtomicStore => {
                let size = Size::of(nodes.types[nodes.args[self.emitter.node][1]]);
                let (address, value) = (self.reg(), self.reg());
                self.put(Ordered::Stlr.of(size).d(value).n(address));
            }
            _ => self.compare_swap(size),
        }
    }

    fn compare_swap(&mut self, size: Size) {
        let (old, address, expected, new) =
            (self.emitter.result(), self.reg(), self.reg(), self.reg());
        let (again, done) = (self.emitter.code.label(), self.emitter.code.label());
        self.emitter.code.bind(again);
        self.put(Ordered::Ldaxr.of(size).d(old).n(address));
        self.put(Arithmetic::Subs.registers(size).d(ZERO).n(old).m(expected));
        self.emitter.code.branch(Instruction::branch_if(Cc::Ne).jump(), done);
        self.put(Ordered::Stlxr.of(size).m(SCRATCH).d(new).n(address));
        self.emitter.code.branch(Instruction::cbz(Size::Word).d(SCRATCH).inverse().jump(), again);
        self.emitter.code.bind(done);
    }
}
