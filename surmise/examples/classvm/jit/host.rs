//! The ways from compiled code into the VM: helpers and deoptimization.

use std::sync::atomic::Ordering;

use surmise::ir::Type;
use surmise::jit::{Abort, Deoptimization, Host, Pending};
use surmise::vm::NanBoxing;

use crate::interpreter::Transfer;
use crate::value::Value;
use crate::vm::{Completion, Vm};

/// Runs a method that has no code.
pub extern "C" fn interpret(vm: &Vm) -> Value {
    let method = vm.method_at(vm.mailbox[0].get() as usize).id;
    let code = vm.program.method(method);
    for (slot, index) in vm.mailbox[1..].iter().zip(0..code.params) {
        // A receiver fills only as much of its slot as an address does.
        let is_receiver = index == 0 && code.receiver.is_some();
        vm.push(Value(if is_receiver { slot.get() as usize as u64 } else { slot.get() }));
    }
    vm.stress();
    vm.status(vm.call(method))
}

/// Runs one instruction.
pub extern "C" fn operate(vm: &Vm) -> Value {
    let [method, offset, x, y] = [0, 1, 2, 3].map(|index| vm.mailbox[index].get());
    let (method, offset, base) =
        (vm.method_at(method as usize), offset as u32 as usize, vm.top.get());
    [x, y].into_iter().for_each(|bits| vm.push(Value(bits)));
    vm.stress();
    vm.top.set(base);
    let operands = [base, base + 1].map(|slot| vm.stack[slot].get());
    let result =
        vm.operate(vm.program.method(method.id).ops[offset], operands, &method.sites[offset]);
    vm.status(result.map_err(|fault| vm.thrown(fault)))
}

pub extern "C" fn allocate(vm: &Vm, bytes: u32) -> usize {
    vm.allocate(bytes as usize).map_or(0, |object| object.0)
}

pub extern "C" fn poll(vm: &Vm) {
    vm.interrupt.store(vm.config.stress.is_some().into(), Ordering::Relaxed);
    vm.stress();
    vm.jit().tiers.install_finished(vm);
}

impl Vm {
    fn status(&self, ended: Completion) -> Value {
        ended.inspect_err(|thrown| self.mailbox[0].set(thrown.0)).unwrap_or(Value::THROWN)
    }

    /// Makes interpreter frames of those that compiled code has given up, and tells how they go on.
    pub fn adopt(&self, exit: Deoptimization) -> Transfer {
        self.show_exit(&exit);
        for frame in exit.frames {
            self.push_frame(
                self.method_at(frame.function).id,
                frame.checkpoint.offset,
                self.top.get(),
            );
            frame.values.into_iter().for_each(|bits| self.push(bits.map_or(Value::NULL, Value)));
        }
        match exit.pending {
            Pending::Nothing => Transfer::Run,
            Pending::Results(results) => Transfer::Complete(Ok(Value(results[0]))),
            Pending::Exception(thrown) => Transfer::Complete(Err(Value(thrown))),
        }
    }
}

impl Host for Vm {
    fn resume(&self, exit: Deoptimization) -> Result<Vec<u64>, Abort> {
        let floor = self.frames.borrow().len();
        let ended = self.interpret(floor, self.adopt(exit));
        ended.map(|result| vec![result.0]).map_err(|thrown| Abort::Exception(thrown.0))
    }

    fn tag(&self, ty: Type, bits: u64) -> Option<u64> {
        Some(NanBoxing::encode(ty, bits))
    }

    fn allocate(&self, sizes: &[u32]) -> Option<Vec<usize>> {
        let mut next = self.allocate(sizes.iter().sum::<u32>() as usize).ok()?.0;
        let mut take = |size| {
            next += size;
            next - size
        };
        Some(sizes.iter().map(|&size| take(size as usize)).collect())
    }
}
