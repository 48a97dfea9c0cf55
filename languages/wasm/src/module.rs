//! A program together with its own code, linked for this machine.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::{Arc, Mutex, PoisonError};

use surmise::Compiler;
use surmise::jit::Image;

use crate::cache::ImageCache;
use crate::room::Room;
use crate::{Error, Import, Program};

/// A module that is ready to be instantiated, in any store. Clones share its code.
#[derive(Clone)]
pub struct Module(Arc<Linked>);

struct Linked {
    program: Arc<Program>,
    image: Image,
    code_bytes: usize,
    /// The same program, compiled for memories that have another room than it expects.
    refits: Mutex<BTreeMap<Option<Room>, Module>>,
}

/// Refuses a compiler whose code would let the stack overflow inside the host's functions.
pub(crate) fn require_guarded_stack(compiler: &Compiler) -> Result<(), Error> {
    if compiler.options().standalone {
        return Err(Error::Misuse("standalone code cannot run in a store"));
    }
    Ok(())
}

impl Module {
    /// Compiles and links `program`.
    ///
    /// # Errors
    /// As [`Program::compile`], or if the compiler's code is not meant to run in this process.
    pub fn new(program: Program, compiler: &Compiler) -> Result<Self, Error> {
        let room = program.expected_room();
        Self::link(program.into(), room, compiler)
    }

    /// This module with code for a memory that has `room`, which its checks hold as a constant.
    pub(crate) fn fitted(&self, room: Option<Room>, compiler: &Compiler) -> Result<Self, Error> {
        let Linked { program, refits, .. } = &*self.0;
        if room == program.expected_room() {
            return Ok(self.clone());
        }
        Ok(match refits.lock().unwrap_or_else(PoisonError::into_inner).entry(room) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(Self::link(program.clone(), room, compiler)?).clone(),
        })
    }

    fn link(program: Arc<Program>, room: Option<Room>, compiler: &Compiler) -> Result<Self, Error> {
        require_guarded_stack(compiler)?;
        program.check_target(compiler)?;
        let cache = ImageCache::open(&program, room, compiler);
        let cached = cache.as_ref().and_then(|cache| cache.get(&program, room, compiler));
        let (image, code_bytes) = match cached {
            Some(cached) => cached,
            None => {
                let functions = program.compile_for(room, compiler)?;
                let code_bytes = functions.iter().map(|function| function.code.len()).sum();
                let resolve = |symbol| program.resolve(symbol);
                let image = compiler.link(program.declarations(), functions, resolve)?;
                cache.inspect(|cache| cache.put(&image, code_bytes));
                (image, code_bytes)
            }
        };
        Ok(Self(Arc::new(Linked { program, image, code_bytes, refits: Mutex::default() })))
    }

    /// What it needs from outside, in order.
    pub fn imports(&self) -> &[Import] {
        self.0.program.imports()
    }

    /// How many functions it defines.
    pub fn function_count(&self) -> usize {
        self.0.program.symbols.len()
    }

    /// The size of their machine code.
    pub fn code_bytes(&self) -> usize {
        self.0.code_bytes
    }

    pub(crate) fn program(&self) -> &Program {
        &self.0.program
    }

    /// The code of the body at `index`.
    pub(crate) fn code(&self, index: usize) -> usize {
        self.0.image.address(self.0.program.symbols[index]).expect("every body is linked")
    }

    /// The symbol of the function that holds `address`.
    pub(crate) fn function_at(&self, address: usize) -> Option<&str> {
        Some(self.0.program.declarations().symbol_name(self.0.image.symbol_at(address)?))
    }
}
