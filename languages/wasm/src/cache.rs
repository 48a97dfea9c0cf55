//! Keeps each function's code between runs.
//!
//! Whether a body is valid, and what it compiles to, depend only on its bytes, its index, the
//! module's [outline](crate::sections::Sections::outline) and the room of its memory. So a hit
//! needs no validation, and modules that differ only in bodies, data or names share a pack.

use surmise::Compiler;
use surmise::cache::{Cached, Key, ProgramCache};
use surmise::code::CompiledFunction;

use crate::room::Room;
use crate::{Error, Program};

pub(crate) struct CodeCache<'p> {
    program: &'p Program,
    entries: ProgramCache,
}

impl<'p> CodeCache<'p> {
    /// Gives nothing if the compiler has no cache.
    pub(crate) fn open(
        program: &'p Program,
        room: Option<Room>,
        compiler: &Compiler,
    ) -> Option<Self> {
        // Targets share no entry, so each has a pack of its own.
        let seed = Key::new("wasm")
            .with(compiler.options().target.name())
            .with(room.map_or(0, Room::bytes).to_le_bytes());
        let identity = (program.sections.outline.iter())
            .fold(seed, |key, (id, range)| key.with([*id]).with(program.bytes(range.clone())));
        Some(Self { program, entries: compiler.open_cache(identity)? })
    }

    /// The code of the body at `index`: from the cache, or else from `compile`.
    pub(crate) fn get_or_compile(
        &self,
        index: usize,
        compile: impl FnOnce() -> Result<CompiledFunction, Error>,
    ) -> Result<CompiledFunction, Error> {
        let body = self.program.sections.bodies[index].range.clone();
        let start = body.start as u32;
        let key = Key::new(self.program.bytes(body)).with(index.to_le_bytes());
        if let Some(code) = self.entries.code(key).and_then(|cached| moved_to(start, cached)) {
            return Ok(code);
        }
        compile().inspect(|code| self.entries.put_code(key, code, &start.to_le_bytes()))
    }
}

/// Corrects the positions in code whose body may have lain elsewhere in the module, as its notes say.
fn moved_to(start: u32, cached: Cached<CompiledFunction>) -> Option<CompiledFunction> {
    let Cached { function: mut code, notes } = cached;
    let old_start = u32::from_le_bytes(notes.try_into().ok()?);
    if old_start != start {
        // A trap that no instruction caused has position zero.
        for trap in code.metadata.traps.iter_mut().filter(|trap| trap.position >= old_start) {
            trap.position = trap.position - old_start + start;
        }
    }
    Some(code)
}
