//! Walks a thread's compiled frames, for a collector, a stack trace or an invalidation.

use std::array;

use surmise_codegen::{Class, Part, Safepoint, ValueLocation};
use surmise_ir::Type;

use crate::activation::{Activation, INNERMOST};
use crate::arch::CODE_BIT;
use crate::deopt::{read_slot, write_slot};
use crate::image::{Loaded, Placed, with_function_at};

/// The compiled frames that a thread has at the moment.
///
/// # Safety
/// Its methods may be called, from any thread, only until the function that made it returns, and
/// only while its thread runs no compiled code. They panic if compiled code has called that
/// function, or one further out, in the C convention instead of the helper convention.
#[derive(Clone, Copy, Debug)]
pub struct Stack(*const Activation<'static>);

// SAFETY: only `unsafe` methods follow the pointer, and their callers keep its thread still.
unsafe impl Send for Stack {}

/// A function of the VM that is in a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SourceFrame {
    /// The address that its symbol is bound to.
    pub function: usize,
    /// The position of the call.
    pub position: u32,
    /// How many entries from Rust lie between it and the walker.
    pub entries: usize,
}

impl SourceFrame {
    /// The position of a call that stack traces leave out, such as a stub's.
    pub const HIDDEN: u32 = u32::MAX;
}

/// A compiled frame that is in a call.
struct Frame<'a> {
    image: &'a Loaded,
    function: &'a Placed,
    safepoint: Option<Safepoint<'a>>,
    /// The stack pointer of the function's body.
    sp: usize,
    /// Where each preserved integer register is kept for it.
    registers: &'a [usize; 32],
    /// Where the address is kept that the call returns to.
    return_slot: usize,
    entries: usize,
}

impl Stack {
    /// This thread's frames.
    pub fn current() -> Self {
        Self(INNERMOST.get())
    }

    /// Whether the thread is in no compiled code at all.
    pub fn is_empty(self) -> bool {
        self.0.is_null()
    }

    /// Replaces each `ref` and `tagged` value by what `visit` gives for its type and bits. A value
    /// may be null, and may be met in several places. A tagged one must keep its kind.
    ///
    /// # Safety
    /// See [`Stack`]. Compiled code goes on with the new values.
    pub unsafe fn visit_roots(self, mut visit: impl FnMut(Type, u64) -> u64) {
        // SAFETY: the caller keeps the activations alive and still.
        for activation in unsafe { self.activations() } {
            let mut held = activation.held.take();
            held.iter_mut()
                .filter(|(ty, _)| ty.is_traced())
                .for_each(|(ty, bits)| *bits = visit(*ty, *bits));
            activation.held.replace(held);
        }
        let visit_frame = |frame: Frame<'_>| {
            let address = |part| match part {
                Part::Reg(reg) => frame.registers[reg.index()],
                Part::Stack(offset) => frame.sp + offset as usize,
                _ => unreachable!("a root is in a register or a slot"),
            };
            for (ty, location) in frame.safepoint.iter().flat_map(Safepoint::roots) {
                // SAFETY: the compiler recorded values of these types there.
                unsafe {
                    let (slot, width, tag) = match location {
                        ValueLocation::Whole(part) | ValueLocation::Boxed(_, part) => (part, ty, 0),
                        ValueLocation::Pair(low, Part::Constant(tag)) => (low, Type::I32, tag),
                        ValueLocation::Pair(low, tag) => {
                            (low, Type::I32, read_slot(Type::I32, address(tag)))
                        }
                    };
                    let bits = visit(ty, tag << 32 | read_slot(width, address(slot)));
                    write_slot(width, address(slot), bits);
                }
            }
        };
        // SAFETY: as for this function.
        unsafe { self.walk(visit_frame) }
    }

    /// The VM's functions that are in a call, inlined ones included, innermost first.
    ///
    /// # Safety
    /// See [`Stack`].
    pub unsafe fn sources(self) -> Vec<SourceFrame> {
        let mut sources = Vec::new();
        let add = |Frame { image, function, safepoint, entries, .. }: Frame<'_>| {
            let Some((safepoint, tables)) = safepoint.zip(function.metadata.speculation.as_ref())
            else {
                return;
            };
            let chain = safepoint.origin.sources(function.symbol, &tables.inlined);
            let shown = chain.filter(|&(_, position)| position != SourceFrame::HIDDEN);
            sources.extend(shown.map(|(symbol, position)| SourceFrame {
                function: image.value_of(symbol),
                position,
                entries,
            }));
        };
        // SAFETY: as for this function.
        unsafe { self.walk(add) };
        sources
    }

    /// Makes each frame of [invalidated](crate::Image::invalidate) code deoptimize when its call
    /// ends, if that call has a state.
    ///
    /// # Safety
    /// See [`Stack`].
    pub unsafe fn abandon_invalid_frames(self) {
        // SAFETY: as for this function.
        unsafe { self.abandon(|_| {}) }
    }

    /// Also shows `held` where the invalid code of each such frame starts.
    pub(crate) unsafe fn abandon(self, mut held: impl FnMut(usize)) {
        let redirect = |frame: Frame<'_>| {
            if frame.image.is_invalid() {
                held(frame.function.start);
                if let Some(exit) = frame.safepoint.and_then(|safepoint| safepoint.exit) {
                    let stub = (frame.function.start + exit.offset as usize) | CODE_BIT;
                    // SAFETY: the slot holds the return address of this call, whose exit that is.
                    unsafe { (frame.return_slot as *mut usize).write(stub) };
                }
            }
        };
        // SAFETY: as for the public function.
        unsafe { self.walk(redirect) }
    }

    unsafe fn activations<'a>(self) -> impl Iterator<Item = &'a Activation<'static>> {
        // SAFETY: the caller keeps the innermost activation alive, and so those around it.
        unsafe { std::iter::successors(self.0.as_ref(), |inner| inner.outer.as_ref()) }
    }

    unsafe fn walk(self, mut visit: impl FnMut(Frame<'_>)) {
        // SAFETY: the caller keeps the activations alive.
        for (entries, Activation { top, .. }) in unsafe { self.activations() }.enumerate() {
            assert_ne!(
                top.pc.get(),
                0,
                "only a function in the helper convention may walk the stack"
            );
            let mut registers = array::from_fn(|number| top.registers[number].as_ptr() as usize);
            let (mut sp, mut return_slot) = (top.sp.get(), top.pc.as_ptr() as usize);
            // SAFETY: the slot is the top's, or that of a frame which is still on the stack.
            let returns_to = |slot: usize| unsafe { (slot as *const usize).read() } & !CODE_BIT;
            while let Some(()) =
                with_function_at(returns_to(return_slot), |image, function, offset| {
                    let call = function.metadata.call_at(offset);
                    sp -= call.map_or(0, |call| call.popped as usize);
                    let safepoint = call.and_then(|call| function.safepoint(call));
                    visit(Frame {
                        image,
                        function,
                        safepoint,
                        sp,
                        registers: &registers,
                        return_slot,
                        entries,
                    });

                    let layout = function.metadata.frame;
                    for (reg, offset) in
                        layout.saved_registers().filter(|(reg, _)| reg.class() == Class::Int)
                    {
                        registers[reg.index()] = sp + offset as usize;
                    }
                    (sp, return_slot) =
                        (sp + layout.size as usize, sp + layout.return_address as usize);
                })
            {}
        }
    }
}
