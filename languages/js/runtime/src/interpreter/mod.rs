//! The interpreter.
//!
//! One native loop runs a function and all the interpreted functions that it calls. Its state is a
//! frame, a program counter and the accumulator, so it can start anywhere in any function.
//!
//! It trusts bytecode to be well formed: every `unsafe` block here relies on operands being in
//! range and on slots having the kind that their instruction needs.

mod access;
pub mod allocate;
mod arithmetic;
mod call;
mod dispatch;
mod rare;

use std::cell::Cell;

use surmise_js_bytecode::{Opcode, OperandKind, OperandReader, Reg, Width};

pub use call::{close_registers, create_receiver, kept_arguments};

use crate::function::{Code, Frame, frame_flag};
use crate::heap::{Gc, Store, Word};
use crate::raw::Raw;
use crate::vm::Vm;

/// Why the loop leaves its straight path.
enum Stop {
    /// An exception is pending.
    Threw,
    /// The frame that native code entered has returned or suspended, with the accumulator.
    Exited,
    /// The next instruction has wide operands.
    Widened,
}

type Flow<T = ()> = Result<T, Stop>;

/// The state of the loop. Its methods are all inlined, so that it lives in machine registers.
#[derive(Clone, Copy)]
struct Interpreter<'a> {
    vm: &'a Vm,
    frame: *mut Frame,
    pc: *const u8,
    feedback: *const u64,
    acc: Raw,
}

/// Reads the operands at the program counter, and moves it past them.
struct Operands<'a>(&'a mut *const u8, Width);

impl OperandReader for Operands<'_> {
    #[inline(always)]
    fn read(&mut self, kind: OperandKind) -> u32 {
        let (at, size) = (*self.0, kind.size(self.1));
        // SAFETY: the instruction has this operand.
        unsafe {
            *self.0 = at.add(size);
            match size {
                1 => at.read().into(),
                2 => u16::from_le_bytes(at.cast::<[u8; 2]>().read()).into(),
                _ => u32::from_le_bytes(at.cast::<[u8; 4]>().read()),
            }
        }
    }
}

impl<'a> Interpreter<'a> {
    #[inline(always)]
    fn frame(&self) -> &'a Frame {
        // SAFETY: the frame is on the stack while it runs.
        unsafe { &*self.frame }
    }

    #[inline(always)]
    fn code(&self) -> Gc<Code> {
        self.frame().code()
    }

    #[inline(always)]
    fn registers(&self, first: Reg, count: u32) -> &'a [Cell<Raw>] {
        debug_assert!(first.0 + count <= self.code().register_count.get());
        // SAFETY: the frame has the registers that its bytecode names.
        unsafe {
            std::slice::from_raw_parts(
                Frame::registers(self.frame).add(first.0 as usize).cast(),
                count as usize,
            )
        }
    }

    #[inline(always)]
    fn register(&self, register: Reg) -> &'a Cell<Raw> {
        &self.registers(register, 1)[0]
    }

    #[inline(always)]
    fn get(&self, register: Reg) -> Raw {
        self.register(register).get()
    }

    #[inline(always)]
    fn pair(&self, first: Reg) -> &'a [Cell<Raw>; 2] {
        self.registers(first, 2).as_array().expect("there are two")
    }

    #[inline(always)]
    fn slot<T>(&self, offset: u32) -> &'a T {
        // SAFETY: the vector has a slot at this offset, of the type that the instruction uses.
        unsafe { &*self.feedback.add(offset as usize).cast() }
    }

    /// The context `depth` links up the chain, and one of its slots.
    #[inline(always)]
    fn captured(&self, depth: u32, index: u32) -> (Gc<Store>, &'a Cell<Raw>) {
        let mut context = self.frame().context.get().cast::<Store>();
        for _ in 0..depth {
            // A volatile read keeps this loop, which is nearly always short, from being unrolled.
            // SAFETY: the first value of a context is its parent.
            context = unsafe { context.trailing::<Raw>().read_volatile() }.cast();
        }
        (context, context.known_slot(index + 1))
    }

    #[inline(always)]
    fn next_opcode(&mut self) -> Opcode {
        // SAFETY: the program counter is at an instruction, whose first byte is an opcode.
        unsafe {
            let opcode = self.pc.cast::<Opcode>().read();
            self.pc = self.pc.add(1);
            opcode
        }
    }

    #[inline(always)]
    fn jump_if(&mut self, condition: bool, distance: i32) {
        if condition {
            // Without this, the compiler may make the program counter wait for the condition.
            std::hint::black_box(());
            self.pc = self.pc.wrapping_offset(distance as isize);
        }
    }

    #[inline(always)]
    fn go_to(&mut self, offset: u32) {
        self.pc = self.code().bytecode.get().0.wrapping_add(offset as usize);
    }

    #[inline(always)]
    fn offset(&self) -> u32 {
        (self.pc.addr() - self.code().bytecode.get().0.addr()) as u32
    }

    /// Goes on as [`resume`] says.
    #[inline(always)]
    fn continue_at(&mut self, offset: u32, pending: Raw) -> Flow {
        self.go_to(offset);
        self.save_pc();
        self.acc = pending.checked().map_err(|_| Stop::Threw)?;
        Ok(())
    }

    /// A copy of the loop's body for all that is rare. It takes the state by value, so that the
    /// loop's own stays in registers.
    #[inline(never)]
    fn step_aside(mut self, width: Width) -> (Self, Flow) {
        let flow = self.step(width);
        (self, flow)
    }

    /// The state for a frame that returns to native code.
    #[inline(always)]
    fn entering(vm: &'a Vm, frame: *mut Frame) -> Self {
        let mut this = Interpreter {
            vm,
            frame,
            pc: std::ptr::null(),
            feedback: std::ptr::null(),
            acc: Raw::UNDEFINED,
        };
        this.frame().flags.update(|flags| flags | frame_flag::ENTRY);
        this.switch_to(frame);
        this
    }

    /// Makes the frame say where it is, for stack traces and handlers.
    #[inline(always)]
    fn save_pc(&self) {
        self.frame().pc.set(Word(self.pc));
    }

    /// Calls a generic operation. That may collect, so the accumulator is stale afterwards.
    #[inline(always)]
    fn operate(&mut self, operation: impl FnOnce(&Vm) -> Raw) -> Flow<Raw> {
        self.save_pc();
        operation(self.vm).checked().map_err(|_| Stop::Threw)
    }

    /// Calls a generic operation whose result goes to the accumulator.
    #[inline(always)]
    fn produce(&mut self, operation: impl FnOnce(&Vm) -> Raw) -> Flow {
        self.acc = self.operate(operation)?;
        Ok(())
    }

    /// A safepoint, at which the accumulator is dead.
    #[inline(always)]
    fn poll(&mut self) -> Flow {
        if self.vm.is_interrupted() { self.produce(crate::operations::poll) } else { Ok(()) }
    }

    #[inline(always)]
    fn switch_to(&mut self, frame: *mut Frame) {
        self.frame = frame;
        self.pc = self.frame().pc.get().0;
        self.feedback = self.code().feedback.get().0;
    }
}

/// Pops frames up to the nearest handler, and returns its frame with `pc` at the handler. Returns
/// nothing if the exception leaves the frame that native code entered.
#[cold]
fn unwind(vm: &Vm) -> Option<*mut Frame> {
    loop {
        let pointer = vm.stack.frame.get().0;
        // SAFETY: the interpreter's frames are the innermost.
        let frame = unsafe { &*pointer };
        let code = frame.code();
        let handler =
            frame.offset().and_then(|offset| code.function().linked().bytecode.handler_at(offset));
        if let Some(handler) = handler.filter(|_| vm.termination.get().is_none()) {
            let base = crate::function::context_of(frame.callee.get());
            let pushed = || {
                std::iter::successors(Some(frame.context.get()), |&context| {
                    (context != base).then(|| context.cast::<Store>().get(0))
                })
            };
            frame.context.set(
                pushed().nth(pushed().count() - 1 - handler.context_depth as usize).unwrap_or(base),
            );
            frame.pc.set(Word(code.bytecode.get().0.wrapping_add(handler.target as usize)));
            return Some(pointer);
        }
        if frame.flags.get() & frame_flag::ENTRY != 0 {
            return None;
        }
        // SAFETY: the frame is the innermost.
        unsafe { vm.stack.close(pointer) };
    }
}

/// Runs from a bytecode offset until the frame returns, throws or suspends.
///
/// `pending` becomes the accumulator. If it is [`Raw::THROWN`], the instruction before the offset
/// has thrown the VM's exception instead. Deoptimization and coroutines resume here.
///
/// # Safety
///
/// The frame must be the innermost, with all its registers, and with the contexts that its function
/// has at that offset, which must start an instruction.
#[inline(never)]
pub unsafe fn resume(vm: &Vm, frame: *mut Frame, offset: u32, pending: Raw) -> Raw {
    let mut this = Interpreter::entering(vm, frame);
    let mut flow = this.continue_at(offset, pending);
    loop {
        flow = match flow {
            Ok(()) => loop {
                if let stop @ Err(_) = this.step(Width::Narrow) {
                    break stop;
                }
            },
            Err(Stop::Widened) => {
                (this, flow) = this.step_aside(Width::Wide);
                flow
            }
            Err(Stop::Exited) => return this.acc,
            Err(Stop::Threw) => {
                let Some(frame) = unwind(vm) else { return Raw::THROWN };
                this.switch_to(frame);
                this.acc = vm.exception.take();
                Ok(())
            }
        };
    }
}

/// Runs the one instruction at an offset, and all that it calls. Gives the accumulator or
/// [`Raw::THROWN`], and the offset that it goes on to.
///
/// # Safety
///
/// The frame must be the innermost, and have all that the instruction reads. That must not be a
/// `Loop` or a `Return`.
#[inline]
pub unsafe fn step(vm: &Vm, frame: *mut Frame, offset: u32, acc: Raw) -> (Raw, u32) {
    let mut this = Interpreter { acc, ..Interpreter::entering(vm, frame) };
    this.go_to(offset);
    let (this, flow) = match this.step_aside(Width::Narrow) {
        (this, Err(Stop::Widened)) => this.step_aside(Width::Wide),
        stepped => stepped,
    };
    match flow {
        Err(Stop::Threw) => (Raw::THROWN, offset),
        // SAFETY: the instruction has prepared a frame for its callee.
        _ if this.frame != frame => (unsafe { resume(vm, this.frame, 0, Raw::UNDEFINED) }, offset),
        _ => (this.acc, this.offset()),
    }
}

/// The entry of the functions of scripts.
pub unsafe extern "C-unwind" fn enter(vm: &Vm, frame: *mut Frame) -> Raw {
    // SAFETY: an entry gets the innermost frame, which `prepare` completes.
    unsafe {
        let code = (*frame).code();
        if call::has_compiled_code(vm, code) && !code.link(vm).is_trivial {
            return crate::tier::call(vm, frame);
        }
        if call::prepare(vm, frame).is_err()
            || vm.is_interrupted() && crate::operations::poll(vm) == Raw::THROWN
        {
            return Raw::THROWN;
        }
        resume(vm, frame, 0, Raw::UNDEFINED)
    }
}
