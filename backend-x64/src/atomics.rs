//! Atomic accesses and fences. Only a store that a load follows can be seen out of order here.

use surmise_codegen::Constraint::{Fixed, Late, Reg};
use surmise_codegen::{Class, Output, Selector};
use surmise_ir::{Node, Op};

use crate::assembler::{Memory, Size};
use crate::form::{Kind, Operation};
use crate::registers::RAX;

pub(crate) fn select(s: &mut Selector<'_>, op: Op, args: &[Node]) -> Kind {
    if let [address, expected, new] = *args {
        s.operand(address, Late);
        s.operand(new, Late);
        s.operand(expected, Fixed(RAX));
        s.output(Output::Fixed(RAX));
    } else {
        args.iter().for_each(|&arg| s.operand(arg, Reg));
    }
    if op == Op::AtomicStore {
        s.temp(Class::Int);
    }
    Kind::Atomic
}

impl Operation<'_, '_> {
    pub(crate) fn atomic(&mut self) {
        let (op, nodes) = (self.emitter.op(), self.emitter.nodes);
        let [.., last] = nodes.args[self.emitter.node] else {
            if op == Op::Fence {
                self.asm().mfence();
            }
            return;
        };
        let size =
            Size::of(if op == Op::AtomicLoad { self.emitter.ty() } else { nodes.types[last] });
        let memory = Memory::based(self.reg(), 0);
        match op {
            Op::AtomicLoad => {
                let to = self.emitter.result();
                self.asm().load(size, to, memory.into());
            }
            Op::AtomicStore => {
                let (value, copy) = (self.reg(), self.reg());
                self.asm().load(size, copy, value.into());
                self.asm().exchange(size, memory, copy);
            }
            _ => {
                let new = self.reg();
                self.asm().compare_exchange(size, memory, new);
            }
        }
    }
}
