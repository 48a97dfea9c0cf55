//! What compiled code and the runtime agree on: pinned registers, records, heaps and helpers.
//!
//! Each instance has a context. After a header it holds the globals, a pair of words for each
//! table, a word for each tag, a pair for each imported function, and the records of the functions
//! that can be referred to.

use std::cell::Cell;

use surmise::ir::{
    Access, Builder, Convention, Declarations, Error, Heap, Results, Signature, SignatureId,
    Symbol, Type, Value,
};

use crate::sections::Sections;

/// The pinned register with the running instance's context.
pub(crate) const CONTEXT: u32 = 0;
/// The pinned register with the first address of its memory.
pub(crate) const MEMORY_BASE: u32 = 1;

/// The bytes that a value of any type takes in a global, an exception or a list of arguments.
pub(crate) const SLOT: i32 = 8;

/// The start of a context.
#[repr(C)]
pub(crate) struct Header {
    /// The address of the runtime's view of the instance.
    pub(crate) instance: usize,
    /// The [`Callee`] that the next thunk is to call.
    pub(crate) callee: Cell<usize>,
    /// The address of the memory's [`Extent`], which counts pages.
    pub(crate) memory: usize,
    pub(crate) memory_base: usize,
}

/// What a `funcref` points to.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Callee {
    /// The context's address plus the canonical index of the type, so that one comparison tells
    /// whether a plain call will do. A context has more bytes than its module has types.
    pub(crate) key: usize,
    /// The code, or the index of a host function.
    pub(crate) code: usize,
    /// Zero for a host function, like its key.
    pub(crate) context: usize,
    /// The store's index for the type.
    pub(crate) ty: usize,
}

/// Where a memory or a table lies now, and how large it is.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Extent {
    pub(crate) base: Cell<usize>,
    pub(crate) size: Cell<usize>,
}

/// A context's entry for a table.
#[repr(C)]
pub(crate) struct TableEntry {
    /// The address of its [`Extent`].
    pub(crate) extent: usize,
    /// Its elements, if it cannot grow.
    pub(crate) fixed_base: usize,
}

/// A context's entry for an imported function.
#[repr(C)]
pub(crate) struct ImportEntry {
    /// The address of its [`Callee`].
    pub(crate) callee: usize,
    /// The thunk that calls it.
    pub(crate) thunk: usize,
}

/// A distance in a record whose fields are all words, which is thus the same on every target.
#[derive(Clone, Copy)]
pub(crate) struct Words(pub(crate) usize);

impl Words {
    const fn of<T>() -> Self {
        Self(size_of::<T>() / size_of::<usize>())
    }

    #[inline]
    pub(crate) fn bytes(self, pointer_bits: u32) -> i32 {
        self.0 as i32 * (pointer_bits / 8) as i32
    }
}

/// The place of a field in one of the records above.
macro_rules! field {
    ($record:ident.$field:ident) => {
        $crate::abi::Words(std::mem::offset_of!($crate::abi::$record, $field) / size_of::<usize>())
    };
}
pub(crate) use field;

/// The offsets in a module's context. Validation keeps every count small enough for them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    pub(crate) pointer_bits: u32,
    globals: i32,
    tables: i32,
    tags: i32,
    imports: i32,
    records: i32,
    pub(crate) size: usize,
}

impl Layout {
    pub(crate) fn new(sections: &Sections, pointer_bits: u32) -> Self {
        let globals = Words::of::<Header>().bytes(pointer_bits);
        let tables = globals + SLOT * sections.globals.len() as i32;
        let mut it =
            Self { pointer_bits, globals, tables, tags: 0, imports: 0, records: 0, size: 0 };
        it.tags = it.table(sections.tables.len() as u32);
        it.imports = it.tag(sections.tags.len() as u32);
        it.records = it.import(sections.imported_functions);
        it.size = sections.types.len().max(it.record(sections.records) as usize);
        it
    }

    #[inline]
    pub(crate) fn offset(&self, field: Words) -> i32 {
        field.bytes(self.pointer_bits)
    }

    /// The value of a defined global, or the address of an imported one.
    #[inline]
    pub(crate) fn global(&self, index: u32) -> i32 {
        self.globals + SLOT * index as i32
    }

    pub(crate) fn table(&self, index: u32) -> i32 {
        self.tables + self.offset(Words::of::<TableEntry>()) * index as i32
    }

    pub(crate) fn tag(&self, index: u32) -> i32 {
        self.tags + self.offset(Words(1)) * index as i32
    }

    pub(crate) fn import(&self, index: u32) -> i32 {
        self.imports + self.offset(Words::of::<ImportEntry>()) * index as i32
    }

    pub(crate) fn record(&self, index: u32) -> i32 {
        self.records + self.offset(Words::of::<Callee>()) * index as i32
    }
}

/// The place of an exception's tag. The values that it carries follow, in slots.
pub(crate) const EXCEPTION_TAG: i32 = 0;

/// How a host function ended.
#[repr(u32)]
pub(crate) enum HostStatus {
    Returned,
    /// The first slot holds the exception.
    Threw,
    Failed,
}

/// Declares the pinned registers.
pub(crate) fn declarations() -> Result<Declarations, Error> {
    let mut declarations = Declarations::default();
    declarations.pin_registers(MEMORY_BASE + 1)?;
    Ok(declarations)
}

/// The parts of memory that compiled code tells apart, beside each defined global.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Heaps {
    /// `bytes` and `pages`.
    memory: Heap,
    pub(crate) bytes: Heap,
    /// The sizes of the memory and of the data segments.
    pub(crate) pages: Heap,
    /// `elements` and `extents`.
    tables: Heap,
    pub(crate) elements: Heap,
    /// The places and sizes of tables, and the sizes of element segments.
    pub(crate) extents: Heap,
    /// One heap for them all, because a global can be imported twice.
    pub(crate) imported_globals: Heap,
    pub(crate) callee: Heap,
    pub(crate) exceptions: Heap,
    nothing: Heap,
    everything: Heap,
}

impl Heaps {
    pub(crate) fn declare(declarations: &mut Declarations) -> Result<Self, Error> {
        let mut child = |parent, name| declarations.heaps.child(parent, name);
        let (memory, tables) = (child(Heap::WORLD, "memory")?, child(Heap::WORLD, "tables")?);
        Ok(Self {
            memory,
            bytes: child(memory, "bytes")?,
            pages: child(memory, "pages")?,
            tables,
            elements: child(tables, "elements")?,
            extents: child(tables, "extents")?,
            imported_globals: child(Heap::WORLD, "imported_globals")?,
            callee: child(Heap::WORLD, "callee")?,
            exceptions: child(Heap::WORLD, "exceptions")?,
            nothing: Heap::IMMUTABLE,
            everything: Heap::WORLD,
        })
    }
}

/// A helper as one module has declared it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct DeclaredHelper {
    pub(crate) symbol: Symbol,
    signature: SignatureId,
}

impl DeclaredHelper {
    /// Calls it with the context and `args`.
    pub(crate) fn call(self, builder: &mut Builder<'_>, args: &[Value]) -> Value {
        let (callee, mut operands) = (builder.symbol(self.symbol), Results::new());
        operands.push(builder.pinned(CONTEXT));
        operands.extend_from_slice(args);
        builder.call(self.signature, callee, &operands).pop().unwrap_or_default()
    }
}

macro_rules! helpers {
    ($($(#[$doc:meta])* $helper:ident $name:literal ($($param:ident),*) $(-> $result:ident)?
        [$reads:ident => $writes:ident];)+) => {
        /// A Rust function that compiled code calls, with the context as its first argument.
        /// Unless it says otherwise, its `i32` result tells whether an access was out of bounds.
        #[derive(Clone, Copy, Debug)]
        pub(crate) enum Helper {
            $($(#[$doc])* $helper,)+
        }

        impl Helper {
            pub(crate) const ALL: &[Self] = &[$(Self::$helper),+];

            fn describe(self, heaps: &Heaps) -> (&'static str, Signature) {
                match self {$(
                    Self::$helper => {
                        let params = [Type::Ptr $(, Type::$param)*];
                        let signature = Signature::new(Convention::C, &params, &[$(Type::$result)?])
                            .with_effects(heaps.$reads, heaps.$writes);
                        (concat!("wasm_", $name), signature)
                    }
                )+}
            }
        }
    };
}

helpers! {
    /// Gives the old size, or −1.
    MemoryGrow   "memory_grow"   (I32)                     -> I32 [memory => memory];
    MemoryCopy   "memory_copy"   (I32, I32, I32)           -> I32 [memory => bytes];
    MemoryFill   "memory_fill"   (I32, I32, I32)           -> I32 [pages => bytes];
    MemoryInit   "memory_init"   (I32, I32, I32, I32)      -> I32 [memory => bytes];
    DataDrop     "data_drop"     (I32)                            [nothing => pages];
    /// Gives the old size, or −1.
    TableGrow    "table_grow"    (I32, Ptr, I32)           -> I32 [tables => tables];
    TableCopy    "table_copy"    (I32, I32, I32, I32, I32) -> I32 [tables => elements];
    TableFill    "table_fill"    (I32, I32, Ptr, I32)      -> I32 [extents => elements];
    TableInit    "table_init"    (I32, I32, I32, I32, I32) -> I32 [tables => elements];
    ElemDrop     "elem_drop"     (I32)                            [nothing => extents];
    /// Takes a callee, the canonical type that it must have, and for a tail call the caller's
    /// return address. Gives the thunk to call, or null if the type is another.
    FindThunk    "find_thunk"    (Ptr, I32, Ptr)           -> Ptr [nothing => callee];
    /// Takes a tag's index. It reads globals and tables, to find the exceptions that it can free.
    NewException "new_exception" (I32)                     -> Ptr [everything => exceptions];
    /// Takes slots with the arguments, puts the results there, and gives a [`HostStatus`].
    CallHost     "call_host"     (Ptr)                     -> I32 [everything => everything];
}

impl Helper {
    pub(crate) fn declare(
        self,
        declarations: &mut Declarations,
        heaps: &Heaps,
    ) -> Result<DeclaredHelper, Error> {
        let (name, signature) = self.describe(heaps);
        let signature = declarations.declare_signature(signature)?;
        Ok(DeclaredHelper { symbol: declarations.declare_symbol(name), signature })
    }
}

/// The accesses to consecutive slots, from the one at `first` on.
pub(crate) fn slots(heap: Heap, first: i32) -> impl Iterator<Item = Access> {
    (first..).map(move |index| Access::new(heap, index * SLOT))
}
