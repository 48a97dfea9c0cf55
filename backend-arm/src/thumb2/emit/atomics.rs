//! Atomic accesses and fences. Barriers give the order, and only the exclusive instructions move
//! two words in one piece on every core.

use surmise_codegen::{Label, Reg};
use surmise_ir::Op;

use super::Operation;
use crate::common::Cc;
use crate::thumb2::assembler::{Alu, Barrier, Operand, Transfer, branches};
use crate::thumb2::registers::SCRATCH;

impl Operation<'_, '_> {
    pub(super) fn atomic(&mut self) {
        let (op, nodes) = (self.emitter.op(), self.emitter.nodes);
        let is_wide = |value| nodes.types[value].is_wide();
        if op != Op::AtomicLoad {
            self.asm().dmb(if op == Op::StoreFence { Barrier::Stores } else { Barrier::All });
        }
        match nodes.args[self.emitter.node] {
            [] => return,
            [_] => {
                let (to, high, address) = (self.emitter.result(), self.high(), self.reg());
                match is_wide(self.emitter.node) {
                    true => self.asm().ldrexd([to, high], address),
                    false => self.asm().transfer(Transfer::Ldr, to, address, 0),
                }
            }
            [_, value] if is_wide(value) => {
                let ([address, low, high, temp], again) = (self.regs(), self.attempt());
                self.asm().ldrexd([temp, SCRATCH], address);
                self.asm().strexd(SCRATCH, [low, high], address);
                self.branch_unless_equal(SCRATCH, 0, again);
            }
            [_, _] => {
                let [address, value] = self.regs();
                self.asm().transfer(Transfer::Str, value, address, 0);
            }
            _ => self.compare_swap(),
        }
        self.asm().dmb(Barrier::All);
    }

    fn compare_swap(&mut self) {
        let (old, [address, expected, new]) = (self.emitter.result(), self.regs());
        let (again, done) = (self.attempt(), self.emitter.code.label());
        self.asm().ldrex(old, address);
        self.branch_unless_equal(old, expected, done);
        self.asm().strex(SCRATCH, new, address);
        self.branch_unless_equal(SCRATCH, 0, again);
        self.emitter.code.bind(done);
    }

    /// The start of a sequence that repeats until its exclusive store succeeds.
    fn attempt(&mut self) -> Label {
        let again = self.emitter.code.label();
        self.emitter.code.bind(again);
        again
    }

    fn branch_unless_equal(&mut self, x: Reg, y: impl Into<Operand>, label: Label) {
        self.asm().test(Alu::Sub, x, y);
        self.emitter.code.branch(branches::branch_if(Cc::Ne), label);
    }
}
