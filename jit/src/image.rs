//! Linked code, and the way from an address back to its function.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, PoisonError, RwLock};

use surmise_codegen::{CallSite, CompiledFunction, Linkage, Linked, Safepoint};
use surmise_ir::{Declarations, Symbol};

use crate::link::{Addresses, LinkError, link};
use crate::memory::Executable;
use crate::snapshot::Tables;
use crate::tools::Announcement;

/// Every live image, by its first address.
static IMAGES: RwLock<BTreeMap<usize, Arc<Loaded>>> = RwLock::new(BTreeMap::new());

/// A function at its address.
#[derive(Debug)]
pub(crate) struct Placed {
    pub(crate) start: usize,
    pub(crate) len: u32,
    pub(crate) symbol: Symbol,
    pub(crate) metadata: Tables,
}

impl Placed {
    pub(crate) fn safepoint(&self, call: &CallSite) -> Option<Safepoint<'_>> {
        Some(self.metadata.speculation.as_ref()?.safepoint(call.safepoint?))
    }
}

#[derive(Debug)]
pub(crate) struct Loaded {
    pub(crate) code: Executable,
    pub(crate) functions: Vec<Placed>,
    pub(crate) addresses: Addresses,
    /// The target and offset of each veneer.
    pub(crate) veneers: Vec<(Linked, usize)>,
    /// The symbols that have one of the memory's cells, in order.
    pub(crate) cells: Vec<Symbol>,
    pub(crate) is_entered_in_loop: bool,
    is_invalid: AtomicBool,
}

impl Loaded {
    pub(crate) fn new(
        code: Executable,
        functions: Vec<Placed>,
        addresses: Addresses,
        veneers: Vec<(Linked, usize)>,
    ) -> Self {
        let (cells, is_entered_in_loop, is_invalid) = Default::default();
        Self { code, functions, addresses, veneers, cells, is_entered_in_loop, is_invalid }
    }

    /// What the code gets for `symbol` now.
    pub(crate) fn value_of(&self, symbol: Symbol) -> usize {
        match self.cells.binary_search(&symbol) {
            Ok(index) => self.code.cells()[index].load(Ordering::Relaxed),
            Err(_) => self.addresses[&symbol],
        }
    }

    pub(crate) fn is_invalid(&self) -> bool {
        self.is_invalid.load(Ordering::Acquire)
    }

    pub(crate) fn bytes_of(&self, function: &Placed) -> &[u8] {
        &self.code.bytes()[function.start - self.code.addresses().start..][..function.len as usize]
    }

    fn function_at(&self, address: usize) -> Option<&Placed> {
        let after = self.functions.partition_point(|function| function.start <= address);
        self.functions[..after].last().filter(|_| self.code.addresses().contains(&address))
    }
}

/// Functions that are ready to run. Dropping the image frees their code.
#[derive(Debug)]
pub struct Image(
    pub(crate) Arc<Loaded>,
    #[allow(dead_code, reason = "it is only dropped")] Announcement,
);

impl Image {
    /// Links `functions` to each other, and to the addresses that `resolve` gives for the rest.
    ///
    /// # Errors
    /// If a symbol is undefined or defined twice, or memory runs out.
    pub fn link(
        linkage: &dyn Linkage,
        declarations: &Declarations,
        functions: Vec<CompiledFunction>,
        mut resolve: impl FnMut(Symbol) -> Option<usize>,
    ) -> Result<Self, LinkError> {
        Ok(Self::register(link(linkage, declarations, functions, &mut resolve)?, declarations))
    }

    pub(crate) fn register(loaded: Loaded, declarations: &Declarations) -> Self {
        let announcement = Announcement::new(&loaded, declarations);
        let loaded = Arc::new(loaded);
        let mut images = IMAGES.write().unwrap_or_else(PoisonError::into_inner);
        images.insert(loaded.code.addresses().start, Arc::clone(&loaded));
        Self(loaded, announcement)
    }

    /// The address of a symbol that the image defines or refers to. A function's is ready to be
    /// called: on ARMv7 its lowest bit is set, as for any Thumb code.
    pub fn address(&self, symbol: Symbol) -> Option<usize> {
        self.0.addresses.get(&symbol).copied()
    }

    /// Marks the code as one that must not go on. Each thread that may be running it then has to
    /// [abandon](crate::Stack::abandon_invalid_frames) its frames.
    pub fn invalidate(&self) {
        self.0.is_invalid.store(true, Ordering::Release);
    }

    /// The function that holds `address`, if it is in this image.
    pub fn symbol_at(&self, address: usize) -> Option<Symbol> {
        self.0.function_at(address).map(|function| function.symbol)
    }
}

impl Drop for Image {
    fn drop(&mut self) {
        let mut images = IMAGES.write().unwrap_or_else(PoisonError::into_inner);
        images.remove(&self.0.code.addresses().start);
    }
}

/// Calls `inspect` with the image and function that hold `address`, and the offset in it.
pub(crate) fn with_function_at<R>(
    address: usize,
    inspect: impl FnOnce(&Loaded, &Placed, u32) -> R,
) -> Option<R> {
    let images = IMAGES.read().unwrap_or_else(PoisonError::into_inner);
    let (_, image) = images.range(..=address).next_back()?;
    let function = image.function_at(address)?;
    Some(inspect(image, function, (address - function.start) as u32))
}
