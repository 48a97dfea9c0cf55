//! Keeps each function's code between runs, and the linked image of a large module.
//!
//! Whether a body is valid, and what it compiles to, depend only on its bytes, its index, the
//! module's [outline](crate::sections::Sections::outline) and the room of its memory. So a hit
//! needs no validation, and modules that differ only in bodies, data or names share a pack.

use std::sync::Arc;
use std::thread;

use surmise::cache::{Cached, Key, ProgramCache};
use surmise::code::{CompiledFunction, Metadata};
use surmise::jit::Image;
use surmise::{Compiler, Options};

use crate::room::Room;
use crate::translate::Scratch;
use crate::{Error, Program};

/// A module with fewer bytes of code than this links in about the time that reading an image takes.
const IMAGE_THRESHOLD: usize = 32 << 10;

/// The code of each body, by its index and bytes.
pub(crate) struct FunctionCache(ProgramCache);

impl FunctionCache {
    /// Gives nothing if the compiler has no cache.
    pub(crate) fn open(program: &Program, room: Option<Room>, compiler: &Compiler) -> Option<Self> {
        let key = compiler.has_cache().then(|| outline(program, room, compiler))?;
        compiler.open_cache(key).map(Self)
    }

    /// The code of the body at `index`: from the cache, or else from `compile`.
    pub(crate) fn get_or_compile(
        &self,
        program: &Program,
        index: usize,
        compile: impl FnOnce() -> Result<CompiledFunction, Error>,
    ) -> Result<CompiledFunction, Error> {
        let body = program.sections.bodies[index].range.clone();
        let start = body.start as u32;
        let key = Key::new(program.bytes(body)).with(index.to_le_bytes());
        if let Some(code) = self.0.code(key).and_then(|cached| moved_to(start, cached)) {
            return Ok(code);
        }
        compile().inspect(|code| self.0.put_code(key, code, &start.to_le_bytes()))
    }
}

fn outline(program: &Program, room: Option<Room>, compiler: &Compiler) -> Key {
    // Targets share no entry, so each has a pack of its own.
    let seed = Key::new("wasm")
        .with(compiler.options().target.name())
        .with(room.map_or(0, Room::bytes).to_le_bytes());
    (program.sections.outline.iter())
        .fold(seed, |key, (id, range)| key.with([*id]).with(program.bytes(range.clone())))
}

/// Corrects the positions in code whose body lay elsewhere in its module, as its notes say.
fn moved_to(start: u32, cached: Cached<CompiledFunction>) -> Option<CompiledFunction> {
    let Cached { function: mut code, notes } = cached;
    let old_start = u32::from_le_bytes(notes.try_into().ok()?);
    // A trap that no instruction caused has position zero.
    for trap in code.metadata.traps.iter_mut().filter(|trap| trap.position >= old_start) {
        trap.position = trap.position - old_start + start;
    }
    Some(code)
}

/// The linked code of all the bodies, in a pack of its own so that an edit does not rewrite it.
pub(crate) struct ImageCache {
    entries: ProgramCache,
    key: Key,
}

impl ImageCache {
    /// Gives nothing if the compiler has no cache, or the module is small.
    pub(crate) fn open(program: &Program, room: Option<Room>, compiler: &Compiler) -> Option<Self> {
        let code = program.bytes(program.sections.code.clone());
        if !compiler.has_cache() || code.len() < IMAGE_THRESHOLD {
            return None;
        }
        let key = outline(program, room, compiler).with(code);
        Some(Self { entries: compiler.open_cache(key)?, key })
    }

    /// The image, and the size of its functions.
    pub(crate) fn get(
        &self,
        program: &Arc<Program>,
        room: Option<Room>,
        compiler: &Compiler,
    ) -> Option<(Image, usize)> {
        let code_bytes = usize::from_le_bytes(self.entries.data(self.key)?[..].try_into().ok()?);
        let source = TableSource {
            functions: FunctionCache::open(program, room, compiler)?,
            program: Arc::clone(program),
            room,
            options: compiler.options().clone(),
        };
        let tables = move |symbol| source.tables(source.program.body_of(symbol));
        let resolve = |symbol| program.resolve(symbol);
        let image = self.entries.image(self.key, program.declarations(), resolve, tables)?;
        Some((image, code_bytes))
    }

    pub(crate) fn put(&self, image: &Image, code_bytes: usize) {
        self.entries.put_data(self.key, &code_bytes.to_le_bytes());
        self.entries.put_image(self.key, image);
    }
}

/// Finds the tables of a cached image's functions, when one first traps or is unwound.
struct TableSource {
    functions: FunctionCache,
    program: Arc<Program>,
    room: Option<Room>,
    options: Options,
}

impl TableSource {
    /// If the function's entry is gone, compiling it again gives the same code, and so its tables.
    fn tables(&self, index: usize) -> Metadata {
        let compile = || {
            let compiler = Compiler::new(self.options.clone());
            let (mut session, mut scratch) = (compiler.session(), Scratch::default());
            self.program.compile_body(index, self.room, &mut session, &mut scratch)
        };
        // This may be a signal's stack, which is small.
        let on_own_stack = || {
            thread::scope(|scope| {
                let thread = thread::Builder::new().spawn_scoped(scope, compile).ok();
                thread.and_then(|thread| thread.join().ok()).unwrap_or_else(compile)
            })
        };
        let code = self.functions.get_or_compile(&self.program, index, on_own_stack);
        code.expect("a function that compiled once compiles again").metadata
    }
}
