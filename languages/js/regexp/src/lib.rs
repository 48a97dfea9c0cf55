//! Compiles a JavaScript regular expression to a backtracking matcher for Latin-1 text.
//!
//! It leaves some patterns to a general engine: those that look behind by more than one character,
//! refer to a group by name or without regard to case, or unroll to a long program.

mod build;
mod program;
mod sets;

use std::cell::RefCell;
use std::ops::Range;

use surmise::Compiler;
use surmise::jit::Image;

use program::Program;

const FIRST_STACK_WORDS: usize = 1 << 12;
const MAX_STACK_WORDS: usize = 1 << 24;

/// What the code reads and writes. All is 32 bits wide or has 64 to itself.
#[repr(C)]
struct Request {
    subject: u64,
    sets: u64,
    slots: u64,
    stack: u64,
    /// Past this, another entry does not fit.
    stack_limit: u64,
    length: u32,
    first_start: u32,
    last_start: u32,
}

/// What the code returns.
mod status {
    pub const NO_MATCH: i32 = 0;
    pub const MATCH: i32 = 1;
    pub const FULL_STACK: i32 = 2;
}

/// The memory that matchers work in.
#[derive(Debug, Default)]
pub struct Scratch(RefCell<(Vec<i32>, Vec<i32>)>);

/// The match needs more memory to backtrack in than a matcher may take.
#[derive(Debug)]
pub struct TooDeep;

/// The machine code of one pattern.
#[derive(Debug)]
pub struct Matcher {
    _image: Image,
    code: extern "C" fn(&Request) -> i32,
    /// For each set of characters, whether it has each of the 256.
    sets: Vec<[bool; 256]>,
    groups: usize,
    slots: usize,
    is_anchored: bool,
}

impl Matcher {
    /// Compiles a valid pattern with a compiler for this machine, unless it is one that is left out.
    pub fn new(compiler: &Compiler, pattern: &str, flags: &str) -> Option<Matcher> {
        let program = Program::of(pattern, flags)?;
        let (image, address, sets) = build::compile(compiler, &program).ok()?;
        #[allow(unsafe_code, reason = "this is where the code is entered")]
        // SAFETY: the code has this signature, never traps, and stays within the request's buffers.
        let code = unsafe { std::mem::transmute::<usize, extern "C" fn(&Request) -> i32>(address) };
        let (groups, slots, is_anchored) =
            (program.groups, program.slots as usize, program.is_anchored());
        Some(Matcher { _image: image, code, sets, groups, slots, is_anchored })
    }

    /// The range of the match at `start` or, unless it must be sticky, of the first after that, and
    /// then the range of each group that took part.
    pub fn find<C: FromIterator<Option<Range<usize>>>>(
        &self,
        scratch: &Scratch,
        subject: &[u8],
        start: usize,
        is_sticky: bool,
    ) -> Result<Option<C>, TooDeep> {
        let length =
            i32::try_from(subject.len() + 1).map(|_| subject.len() as u32).or(Err(TooDeep))?;
        if start > subject.len() {
            return Ok(None);
        }
        let (slots, stack) = &mut *scratch.0.borrow_mut();
        stack.resize(stack.len().max(FIRST_STACK_WORDS), 0);
        loop {
            slots.clear();
            slots.resize(self.slots, -1);
            let room = stack.as_mut_ptr_range();
            let request = Request {
                subject: subject.as_ptr().expose_provenance() as u64,
                sets: self.sets.as_ptr().expose_provenance() as u64,
                slots: slots.as_mut_ptr().expose_provenance() as u64,
                stack: room.start.expose_provenance() as u64,
                stack_limit: room.end.wrapping_sub(build::ENTRY_WORDS).expose_provenance() as u64,
                length,
                first_start: start as u32,
                last_start: if is_sticky || self.is_anchored { start as u32 } else { length },
            };
            match (self.code)(&request) {
                status::NO_MATCH => return Ok(None),
                status::MATCH => break,
                _ if stack.len() < MAX_STACK_WORDS => stack.resize(stack.len() * 8, 0),
                _ => return Err(TooDeep),
            }
        }
        let range = |&[start, end]: &[i32; 2]| (end >= 0).then_some(start as usize..end as usize);
        Ok(Some(slots[..2 * self.groups].as_chunks().0.iter().map(range).collect()))
    }
}
