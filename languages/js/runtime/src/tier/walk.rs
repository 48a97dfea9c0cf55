//! The functions that are running, whichever tier each is in.

use surmise::jit::Stack;

use crate::function::{Code, frame_flag};
use crate::heap::Gc;
use crate::raw::Raw;
use crate::vm::Vm;

/// A function that is running.
#[derive(Clone, Copy)]
pub struct Running {
    pub code: Gc<Code>,
    /// The offset of a byte of its current instruction, if it has one.
    pub offset: Option<u32>,
}

impl Running {
    pub fn source_position<'a>(self) -> Option<(&'a surmise_js_bytecode::Source, u32)> {
        let (offset, function) = (self.offset?, self.code.pinned().script_function()?);
        Some((function.script.unit.source(), function.linked().bytecode.position_at(offset)))
    }
}

impl Vm {
    /// The functions that are running, from the innermost out.
    pub fn running(&self) -> impl Iterator<Item = Running> {
        let mut compiled = None;
        let mut entries = 0;
        // Each entry into compiled code has left a frame, which stands for all that runs there.
        self.stack.frames().flat_map(move |frame| {
            if frame.flags.get() & frame_flag::COMPILED == 0 {
                return vec![Running { code: frame.code(), offset: frame.offset() }];
            }
            let compiled = compiled.get_or_insert_with(|| {
                // SAFETY: compiled code calls all that gets here in the helper convention.
                unsafe { Stack::current().sources() }.into_iter().peekable()
            });
            entries += 1;
            std::iter::from_fn(|| compiled.next_if(|it| it.entries < entries))
                .map(|it| Running {
                    code: Raw::from_bits(it.function as u64).cast(),
                    offset: Some(it.position),
                })
                .collect()
        })
    }
}
