//! Brings linked code back in another process, without linking it again.
//!
//! An image refers to what is outside it only through its veneers, and to itself by distances. Its
//! bytes therefore run at the start of any page, once the veneers are written anew.

use std::fmt;
use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use rkyv::{Archive, Deserialize, Serialize};
use surmise_codegen::{Linkage, Linked, Metadata};
use surmise_ir::{Declarations, Symbol};

use crate::Image;
use crate::arch::CODE_BIT;
use crate::image::{Loaded, Placed};
use crate::link::{Addresses, address_of};
use crate::memory::Writable;

/// Where things lie in the [bytes](Image::bytes) of an image.
#[derive(Clone, Debug, Archive, Serialize, Deserialize)]
pub struct Plan {
    size: usize,
    /// The offset and size of each.
    functions: Vec<(Symbol, usize, u32)>,
    veneers: Vec<(Linked, usize)>,
    /// The symbols that it refers to and does not define.
    imports: Vec<Symbol>,
}

impl Plan {
    /// How many functions the image has.
    pub fn function_count(&self) -> usize {
        self.functions.len()
    }
}

impl Image {
    /// Its code, with its veneers.
    pub fn bytes(&self) -> &[u8] {
        self.0.code.bytes()
    }

    /// What [`restore`](Self::restore) needs beside the bytes.
    pub fn plan(&self) -> Plan {
        let (loaded, code) = (&self.0, self.0.code.addresses());
        let imports = loaded.addresses.iter().filter(|(_, address)| !code.contains(address));
        Plan {
            size: code.len(),
            functions: loaded
                .functions
                .iter()
                .map(|f| (f.symbol, f.start - code.start, f.len))
                .collect(),
            veneers: loaded.veneers.clone(),
            imports: imports.map(|(&symbol, _)| symbol).collect(),
        }
    }

    /// Makes an image again, from its `plan` and the bytes that `read` puts in place. Gives nothing
    /// if `read` or `resolve` fails, or memory runs out.
    ///
    /// `tables` gives a function's metadata when a trap, an exception or a stack walk first needs
    /// it. It is called from compiled code, perhaps in a signal handler, so it must not link, drop
    /// an image, panic or use much stack.
    pub fn restore(
        linkage: &dyn Linkage,
        declarations: &Declarations,
        plan: Plan,
        read: impl FnOnce(&mut [u8]) -> bool,
        mut resolve: impl FnMut(Symbol) -> Option<usize>,
        tables: impl Fn(Symbol) -> Metadata + Send + Sync + 'static,
    ) -> Option<Self> {
        let Plan { size, functions, veneers, imports } = plan;
        let mut memory = Writable::new(size).ok()?;
        let bytes = memory.bytes();
        read(bytes).then_some(())?;

        let base = bytes.as_ptr() as usize;
        let defined =
            functions.iter().map(|&(symbol, start, _)| (symbol, (base + start) | CODE_BIT));
        let mut addresses: Addresses = defined.collect();
        for symbol in imports {
            addresses.insert(symbol, resolve(symbol)?);
        }
        for &(target, start) in &veneers {
            let veneer = linkage.veneer(address_of(target, &addresses) as u64);
            *bytes.get_mut(start..)?.first_chunk_mut()? = veneer;
        }
        let source: Arc<Source> = Arc::new(tables);
        let place = |(symbol, start, len)| {
            let metadata = Tables::Deferred(OnceLock::new(), symbol, Arc::clone(&source));
            Placed { start: base + start, len, symbol, metadata }
        };
        let functions = functions.into_iter().map(place).collect();
        let loaded = Loaded::new(memory.publish().ok()?, functions, addresses, veneers);
        Some(Self::register(loaded, declarations))
    }
}

type Source = dyn Fn(Symbol) -> Metadata + Send + Sync;

/// A function's metadata. Most functions never need theirs, and it is nearly as large as the code.
pub(crate) enum Tables {
    Ready(Metadata),
    Deferred(OnceLock<Box<Metadata>>, Symbol, Arc<Source>),
}

impl Deref for Tables {
    type Target = Metadata;

    fn deref(&self) -> &Metadata {
        match self {
            Self::Ready(metadata) => metadata,
            Self::Deferred(cell, symbol, source) => cell.get_or_init(|| source(*symbol).into()),
        }
    }
}

impl fmt::Debug for Tables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ready(metadata) => metadata.fmt(f),
            Self::Deferred(cell, ..) => cell.fmt(f),
        }
    }
}
