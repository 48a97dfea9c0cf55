//! Keeps a program's bytecode, profiles, optimized IR and code between runs.
//!
//! A front end names each program and function by a [`Key`] of all that its entries depend on. The
//! build of the running binary and the compiler's options are added here.
//!
//! ```
//! use surmise::cache::{Key, Store};
//! use surmise::{Compiler, Options};
//!
//! # let parent = tempfile::tempdir()?;
//! # let folder = parent.path().join("cache");
//! let compiler = Compiler::new(Options::default()).with_cache(Store::open(&folder)?)?;
//! let (program, function) = (Key::new("the source"), Key::new("main"));
//!
//! let cache = compiler.open_cache(program).unwrap();
//! assert!(cache.profile(function).is_none());
//! cache.put_profile(function, b"feedback");
//! drop(cache);
//!
//! let cache = compiler.open_cache(program).unwrap();
//! assert_eq!(cache.profile(function).as_deref(), Some(&b"feedback"[..]));
//! # Ok::<_, Box<dyn std::error::Error>>(())
//! ```

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use findshlibs::{Segment, SharedLibrary, TargetSharedLibrary};
use rkyv::with::{AsVec, Inline};
use rkyv::{Archive, Serialize, rancor};
use surmise_cache::Pack;
pub use surmise_cache::{Bytes, Error, Key, Store, Summary};
use surmise_codegen::{CompiledFunction, Metadata};
use surmise_ir::{Declarations, Function, Module, Symbol};
use surmise_jit::{Image, Plan};

use crate::{Compiler, Options, Target};

/// A kind of entry. A function has at most one of each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layer {
    /// The front end's own bytes, such as bytecode.
    Data,
    /// The front end's feedback.
    Profile,
    /// Optimized IR. It serves every target, but only the same options.
    Ir,
    /// Machine code. It serves only the same target, CPU features and options.
    Code,
    /// Many functions' code, linked. It serves what [`Code`](Self::Code) does.
    Image,
}

/// IR or code, with the bytes that the front end stored beside it.
///
/// It refers to symbols, signatures and heaps by the numbers that they had when it was stored. If
/// its key does not fix those, the notes are the place to say what they stood for.
#[derive(Clone, Debug)]
pub struct Cached<T> {
    /// The IR or code.
    pub function: T,
    /// The front end's bytes.
    pub notes: Vec<u8>,
}

/// A compiler's store.
#[derive(Debug)]
pub(crate) struct Cache {
    store: Store,
    build: Vec<u8>,
    hits: Arc<AtomicUsize>,
}

impl Compiler {
    /// Turns the cache on.
    ///
    /// Entries are keyed by the linker's build ID, a hash of the binary that holds Surmise. They
    /// thus go stale with any change to the compiler, or to a front end in the same binary.
    ///
    /// # Errors
    /// If that binary has no build ID.
    pub fn with_cache(mut self, store: Store) -> Result<Self, Error> {
        let build = build_id().ok_or(Error::NoBuildId)?;
        self.cache = Some(Cache { store, build, hits: Arc::default() });
        Ok(self)
    }

    /// Whether the cache is on, and so whether keys are worth computing.
    pub fn has_cache(&self) -> bool {
        self.cache.is_some()
    }

    /// Opens the entries of `program`, if the cache is on. It reads only their index.
    pub fn open_cache(&self, program: Key) -> Option<ProgramCache> {
        Some(self.cache.as_ref()?.open(program, self.options()))
    }

    /// How many times a function's code was found in the cache, alone or in an image.
    pub fn cache_hits(&self) -> usize {
        self.cache.as_ref().map_or(0, |cache| cache.hits.load(Ordering::Relaxed))
    }
}

/// The build ID of the executable or shared library that holds this code.
fn build_id() -> Option<Vec<u8>> {
    let (here, mut id) = (findshlibs::Avma(build_id as *const () as usize), None);
    TargetSharedLibrary::each(|binary| {
        if binary.segments().any(|segment| segment.contains_avma(binary, here)) {
            id = binary.id().map(|id| id.as_bytes().to_vec());
        }
    });
    id
}

impl Cache {
    fn open(&self, program: Key, options: &Options) -> ProgramCache {
        // Any option counts unless it is named here. `verify` does, so that it is never skipped.
        let options = Options { jobs: NonZeroUsize::MIN, time_phases: false, ..options.clone() };
        let portable = Options { target: Target::ALL[0], standalone: false, ..options.clone() };
        let ir = Key::new("ir").with(format!("{portable:?}"));
        let code = Key::new("code").with(format!("{options:?}"));
        ProgramCache {
            pack: self.store.pack(program.with(&self.build)),
            layers: [Key::new("data"), Key::new("profile"), ir, code, code.with("image")],
            target: options.target,
            hits: Arc::clone(&self.hits),
        }
    }

    /// Keeps only code: IR costs more to write than it would save another target.
    pub(crate) fn compile_module(
        &self,
        compiler: &Compiler,
        Module { declarations, functions }: &Module,
    ) -> Result<Vec<CompiledFunction>, crate::Error> {
        let shared = Module { declarations: declarations.clone(), functions: Vec::new() };
        let cache = self.open(Key::new(shared.to_archive()), compiler.options());
        compiler.for_each(functions.len(), |session, (), index| {
            let unit = session.load(declarations, &functions[index])?;
            let key = Key::new(unit.function().to_bytes(declarations));
            if let Some(cached) = cache.code(key) {
                return Ok(cached.function);
            }
            let code = unit.optimize()?.compile()?;
            cache.put_code(key, &code, &[]);
            Ok(code)
        })
    }
}

/// The entries of one program. Threads share it, and dropping it saves it.
///
/// Each look-up reads and decodes one entry. One that is missing, stale or damaged is `None`.
#[derive(Debug)]
pub struct ProgramCache {
    pack: Pack,
    /// What the entries of each [`Layer`] depend on, beside their function.
    layers: [Key; 5],
    target: Target,
    hits: Arc<AtomicUsize>,
}

#[derive(Archive, Serialize)]
struct CodeEntry<'a> {
    #[rkyv(with = Inline)]
    code: &'a CompiledFunction,
    #[rkyv(with = AsVec)]
    notes: &'a [u8],
}

impl ProgramCache {
    /// What [`put_data`](Self::put_data) stored.
    pub fn data(&self, function: Key) -> Option<Bytes> {
        self.pack.get(self.key(Layer::Data, function))
    }

    /// Stores or replaces the front end's own bytes.
    pub fn put_data(&self, function: Key, bytes: &[u8]) {
        self.pack.put(self.key(Layer::Data, function), bytes);
    }

    /// What [`put_profile`](Self::put_profile) stored.
    pub fn profile(&self, function: Key) -> Option<Bytes> {
        self.pack.get(self.key(Layer::Profile, function))
    }

    /// Stores or replaces feedback.
    pub fn put_profile(&self, function: Key, bytes: &[u8]) {
        self.pack.put(self.key(Layer::Profile, function), bytes);
    }

    /// What [`put_ir`](Self::put_ir) stored, for [`Session::load`](crate::Session::load) to verify.
    pub fn ir(&self, function: Key) -> Option<Cached<Function>> {
        let bytes = self.pack.get(self.key(Layer::Ir, function))?;
        let (rest, &ir_len) = bytes.split_last_chunk()?;
        let (ir, notes) = rest.split_at_checked(usize::from_le_bytes(ir_len))?;
        Some(Cached { function: Function::from_bytes(ir).ok()?, notes: notes.to_vec() })
    }

    /// Stores or replaces optimized IR. If the front end builds other IR for another target, the
    /// key must tell them apart.
    pub fn put_ir(&self, function: Key, declarations: &Declarations, ir: &Function, notes: &[u8]) {
        let ir = ir.to_bytes(declarations);
        let bytes = [&ir, notes, &ir.len().to_le_bytes()].concat();
        self.pack.put(self.key(Layer::Ir, function), &bytes);
    }

    /// What [`put_code`](Self::put_code) stored.
    pub fn code(&self, function: Key) -> Option<Cached<CompiledFunction>> {
        let bytes = self.pack.get(self.key(Layer::Code, function))?;
        let entry = rkyv::access::<ArchivedCodeEntry<'_>, rancor::Failure>(&bytes).ok()?;
        let function = rkyv::deserialize::<_, rancor::Failure>(&entry.code).ok()?;
        self.hits.fetch_add(1, Ordering::Relaxed);
        Some(Cached { function, notes: entry.notes.to_vec() })
    }

    /// Stores or replaces code.
    pub fn put_code(&self, function: Key, code: &CompiledFunction, notes: &[u8]) {
        match rkyv::to_bytes::<rancor::Failure>(&CodeEntry { code, notes }) {
            Ok(bytes) => self.pack.put(self.key(Layer::Code, function), &bytes),
            Err(_) => self.remove(Layer::Code, function),
        }
    }

    /// Makes what [`put_image`](Self::put_image) stored ready to run, which is quicker than linking
    /// its functions. `resolve` and `tables` are those of [`Image::restore`].
    pub fn image(
        &self,
        image: Key,
        declarations: &Declarations,
        resolve: impl FnMut(Symbol) -> Option<usize>,
        tables: impl Fn(Symbol) -> Metadata + Send + Sync + 'static,
    ) -> Option<Image> {
        let key = self.key(Layer::Image, image);
        let (linkage, entry) = (self.target.own_linkage().ok()?, self.pack.get(key)?);
        let plan = rkyv::from_bytes::<Plan, rancor::Failure>(&entry).ok()?;
        let functions = plan.function_count();
        let read = |bytes: &mut [u8]| self.pack.get_into(key.with(&entry), bytes);
        let image = Image::restore(linkage, declarations, plan, read, resolve, tables)?;
        self.hits.fetch_add(functions, Ordering::Relaxed);
        Some(image)
    }

    /// Stores or replaces linked code, without its functions' tables. The key must fix that code.
    pub fn put_image(&self, key: Key, image: &Image) {
        let key = self.key(Layer::Image, key);
        if let Ok(plan) = rkyv::to_bytes::<rancor::Failure>(&image.plan()) {
            // The bytes have an entry of their own, which is read straight into place.
            self.pack.put(key, &plan);
            self.pack.put(key.with(&plan), image.bytes());
        }
    }

    /// Removes an entry, such as code whose guess has failed.
    pub fn remove(&self, layer: Layer, function: Key) {
        self.pack.remove(self.key(layer, function));
    }

    /// Writes the changes so far, if there are any, in one step.
    ///
    /// # Errors
    /// If the folder cannot be written. The run can go on regardless.
    pub fn save(&self) -> Result<(), Error> {
        self.pack.save()
    }

    fn key(&self, layer: Layer, function: Key) -> Key {
        self.layers[layer as usize].with(function)
    }
}
