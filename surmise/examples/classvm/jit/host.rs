//! The ways from compiled code into the VM: stubs, helpers and deoptimization.

use std::mem::offset_of;
use std::sync::atomic::Ordering;

use surmise::ir::{Access, Convention, Declarations, Heap, Op, Signature, SignatureId, Type};
use surmise::jit::{Abort, Deoptimization, Host, Image, Pending};
use surmise::vm::NanBoxing;
use surmise::{Compiler, Error};

use crate::interpreter::Transfer;
use crate::object::WORD;
use crate::value::Value;
use crate::vm::{Completion, Stress, Vm};

pub type Helper = extern "C" fn(&Vm) -> Value;

/// Makes a function for each signature, which leaves its arguments in the mailbox, calls its helper,
/// and returns or throws as that says. Gives their addresses.
pub fn stubs(
    compiler: &Compiler,
    declarations: &Declarations,
    wanted: &[(SignatureId, Helper)],
) -> Result<(Image, Vec<usize>), Error> {
    let (mut own, mut session) = (Declarations::default(), compiler.session());
    own.pin_registers(1)?;
    let (mut functions, mut helpers) = (Vec::new(), Vec::new());
    for (index, &(id, address)) in wanted.iter().enumerate() {
        let signature = Signature::new(Convention::Helper, &[Type::Ptr], &[Type::Tagged]);
        let helper = own.declare_helper(&format!("helper {index}"), signature)?;
        let (symbol, signature) =
            (own.declare_symbol(format!("stub {index}")), declarations.signature(id));
        let id = own.declare_signature(signature.clone())?;
        let unit = session.build(&own, symbol, id, 0, |b| {
            let vm = b.pinned(0);
            let slot =
                |index| Access::new(Heap::WORLD, (offset_of!(Vm, mailbox) + index * WORD) as _);
            for index in 0..signature.params.len() {
                let arg = b.param(index as u32);
                b.store(vm, arg, slot(index));
            }
            let result = b.call_helper(helper, &[vm]);
            let has_thrown = b.binary_with(Op::Eq, result, Value::THROWN.0 as i64);
            b.begin_unlikely(has_thrown);
            let thrown = b.load(Type::Tagged, vm, slot(0));
            b.throw(thrown);
            b.end();
            b.return_(&[result]);
            Ok::<_, Error>(())
        })?;
        functions.push(unit.compile()?);
        helpers.push((helper.symbol, address as usize, symbol));
    }
    let resolve = |symbol| helpers.iter().find(|it| it.0 == symbol).map(|it| it.1);
    let image = compiler.link(&own, functions, resolve)?;
    let addresses = helpers.iter().filter_map(|it| image.address(it.2)).collect();
    Ok((image, addresses))
}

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
    vm.tiers.get().inspect(|tiers| tiers.install_finished(vm));
}

impl Vm {
    fn status(&self, ended: Completion) -> Value {
        ended.inspect_err(|thrown| self.mailbox[0].set(thrown.0)).unwrap_or(Value::THROWN)
    }

    fn stress(&self) {
        match self.config.stress {
            Some(Stress::Move) => self.heap.collect(true, &|forward| self.visit_roots(forward)),
            Some(Stress::Invalidate(_))
                if self.countdown.replace(self.countdown.get().wrapping_sub(1)) == 1 =>
            {
                self.tiers.get().inspect(|tiers| tiers.discard_all());
            }
            _ => {}
        }
    }

    /// Makes interpreter frames of those that compiled code has given up, and tells how they go on.
    pub fn adopt(&self, exit: Deoptimization) -> Transfer {
        self.tiers.get().inspect(|tiers| tiers.report.borrow_mut().note_exit(self, &exit));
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
