//! The value stack and its frames.
//!
//! Interpreted, compiled and native functions are entered alike. The caller pushes a [`Frame`] and
//! the arguments, calls the entry cell of the callee's code, and pops the frame. An interpreted
//! function extends the frame with its registers, of which the first are `this` and the parameters.

use std::cell::Cell;
use std::mem::offset_of;

use super::{Code, MAX_ARGUMENTS};
use crate::heap::{Gc, Region, Visitor, Word};
use crate::raw::Raw;
use crate::tier::MAX_OPTIMIZED_REGISTERS;

/// Room beyond the limit for what is written unchecked: the frames of one deoptimization with their
/// arguments, and then a frame with up to 256 arguments.
const SLACK: usize = (MAX_ARGUMENTS + 4 * MAX_OPTIMIZED_REGISTERS as usize) * size_of::<Raw>();

pub mod flag {
    /// The frame was entered from native code, to which it returns.
    pub const ENTRY: u32 = 1;
    /// Unless it returns an object, its result is `this`.
    pub const CONSTRUCTS: u32 = 2;
    /// Compiled code runs in its place.
    pub const COMPILED: u32 = 4;
}

#[repr(C)]
pub struct Frame {
    pub caller: Word<*mut Frame>,
    /// An address inside or just past the instruction that is running, or null if there is none.
    pub pc: Cell<Word<*const u8>>,
    pub argument_count: Cell<u32>,
    pub flags: Cell<u32>,
    /// The callee's code, which the callee keeps alive.
    pub code: Cell<Raw>,
    pub context: Cell<Raw>,
    pub callee: Cell<Raw>,
    /// Undefined for a plain call. A resumed frame has its coroutine here.
    pub new_target: Cell<Raw>,
    /// The hole when constructing. The arguments follow.
    pub this: Cell<Raw>,
}

impl Frame {
    #[inline(always)]
    pub fn code(&self) -> Gc<Code> {
        self.code.get().cast()
    }

    /// The address of `this`, which is register 0.
    #[inline(always)]
    pub fn registers(frame: *mut Frame) -> *mut Raw {
        frame.wrapping_byte_add(offset_of!(Frame, this)).cast()
    }

    /// The offset of a byte of the instruction that is running.
    pub fn offset(&self) -> Option<u32> {
        let pc = self.pc.get().0;
        (!pc.is_null())
            .then(|| (pc.addr() - self.code().bytecode.get().0.addr()).saturating_sub(1) as u32)
    }
}

#[repr(C)]
pub struct Stack {
    /// The innermost frame.
    pub frame: Cell<Word<*mut Frame>>,
    /// The first free word. All below it are values or the native words of frames.
    pub top: Cell<Word<*mut Raw>>,
    pub limit: Word<*mut Raw>,
}

impl Stack {
    /// An empty stack of `size` bytes, and the memory that must outlive it.
    pub fn new(size: usize) -> (Stack, Region) {
        let size = size / 8 * 8;
        let region = Region::new(size + SLACK);
        let (top, limit) =
            (Word(region.start().cast()), Word(region.start().wrapping_add(size).cast()));
        (Stack { frame: Cell::default(), top: top.into(), limit }, region)
    }

    /// Whether `words` more values fit after an address.
    #[inline(always)]
    pub fn has_room(&self, from: *mut Raw, words: usize) -> bool {
        from <= self.limit.0 && words <= (self.limit.0.addr() - from.addr()) / size_of::<Raw>()
    }

    /// Writes a frame at the top and makes it the innermost, but leaves the top where it is.
    ///
    /// # Safety
    ///
    /// The top must not be past the limit. The caller writes the arguments and moves the top.
    #[inline(always)]
    pub unsafe fn open(
        &self,
        code: Gc<Code>,
        callee: Raw,
        this: Raw,
        new_target: Raw,
        count: u32,
    ) -> *mut Frame {
        // SAFETY: as for this function.
        unsafe { self.open_in(code, callee, super::context_of(callee), this, new_target, count) }
    }

    /// [`open`](Self::open), in any context.
    ///
    /// # Safety
    ///
    /// As for `open`.
    #[inline(always)]
    pub unsafe fn open_in(
        &self,
        code: Gc<Code>,
        callee: Raw,
        context: Raw,
        this: Raw,
        new_target: Raw,
        count: u32,
    ) -> *mut Frame {
        let frame = self.top.get().0.cast::<Frame>();
        let contents = Frame {
            caller: self.frame.get(),
            pc: Cell::default(),
            argument_count: count.into(),
            flags: Cell::new(0),
            code: code.raw().into(),
            context: context.into(),
            callee: callee.into(),
            new_target: new_target.into(),
            this: this.into(),
        };
        // SAFETY: a frame fits in the slack.
        unsafe { frame.write(contents) };
        self.frame.set(Word(frame));
        frame
    }

    /// Pops a frame and all above it.
    ///
    /// # Safety
    ///
    /// The frame must be on the stack.
    #[inline(always)]
    pub unsafe fn close(&self, frame: *mut Frame) {
        // SAFETY: the caller vouches for the frame.
        self.frame.set(unsafe { (*frame).caller });
        self.top.set(Word(frame.cast()));
    }

    /// The frames, from the innermost out.
    pub fn frames(&self) -> impl Iterator<Item = &Frame> {
        // SAFETY: the chain links the frames that are on the stack.
        let follow = |link: Word<*mut Frame>| unsafe { link.0.as_ref() };
        std::iter::successors(follow(self.frame.get()), move |frame| follow(frame.caller))
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        let (mut frame, mut end) = (self.frame.get().0, self.top.get().0);
        while !frame.is_null() {
            let start = frame.wrapping_byte_add(offset_of!(Frame, context)).cast::<Raw>();
            // SAFETY: from its context up to the next frame, a frame holds only values.
            unsafe {
                visitor.visit_all(std::slice::from_raw_parts(
                    start.cast(),
                    end.offset_from_unsigned(start),
                ));
                (frame, end) = ((*frame).caller.0, frame.cast());
            }
        }
    }
}
