//! Places functions side by side and fills in their references.

use std::sync::atomic::Ordering;

use indexmap::IndexSet;
use rustc_hash::{FxBuildHasher, FxHashMap};
use surmise_codegen::{CompiledFunction, Linkage, Linked, Relocation, RelocationKind};
use surmise_ir::{Declarations, Symbol};

use crate::arch::CODE_BIT;
use crate::image::{Loaded, Placed};
use crate::memory::Writable;
use crate::snapshot::Tables;

/// Why code could not be made ready to run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LinkError {
    /// A symbol has neither a function nor an address.
    #[error("undefined symbol `{0}`")]
    Undefined(String),
    /// Two functions have one symbol.
    #[error("symbol `{0}` is defined twice")]
    Duplicate(String),
    /// The code depends on an assumption that has been broken since it was compiled.
    #[error("assumption `{0}` no longer holds")]
    Broken(String),
    /// A symbol is bound to something that the code cannot use in its place.
    #[error("symbol `{0}` must be bound to {1}")]
    Misbound(String, &'static str),
    /// Code that starts at a loop calls its own symbol, and so would enter that loop.
    #[error("`{0}` is entered at a loop and calls itself: give it a signature of its own")]
    RecursiveLoop(String),
    /// The system refused.
    #[error("cannot map code: {0}")]
    Memory(std::io::Error),
}

// A message holds its cause. `#[from]` would make that its source too, and reports would repeat it.
impl From<std::io::Error> for LinkError {
    fn from(error: std::io::Error) -> Self {
        Self::Memory(error)
    }
}

const VENEER_SIZE: usize = 16;
const VENEER_CELL: usize = 8;

/// Functions that all reach each other and the veneers that follow them.
#[derive(Default)]
struct Island {
    functions: std::ops::Range<usize>,
    veneers: IndexSet<Linked, FxBuildHasher>,
    veneers_start: usize,
}

/// The addresses of the symbols that linked code refers to or defines.
pub(crate) type Addresses = FxHashMap<Symbol, usize>;

pub(crate) fn link(
    linkage: &dyn Linkage,
    declarations: &Declarations,
    functions: Vec<CompiledFunction>,
    resolve: &mut dyn FnMut(Symbol) -> Option<usize>,
) -> Result<Loaded, LinkError> {
    let name = |symbol| declarations.symbol_name(symbol).to_owned();
    let mut indices = FxHashMap::default();
    for (index, function) in functions.iter().enumerate() {
        if indices.insert(function.symbol, index).is_some() {
            return Err(LinkError::Duplicate(name(function.symbol)));
        }
    }
    let (islands, offsets, size) = lay_out(linkage.reach(), &functions, &indices);
    let mut memory = Writable::new(size)?;
    let bytes = memory.bytes();
    let base = bytes.as_ptr() as usize;

    let mut addresses: Addresses = indices
        .iter()
        .map(|(&symbol, &index)| (symbol, (base + offsets[index]) | CODE_BIT))
        .collect();
    for symbol in functions.iter().flat_map(CompiledFunction::references) {
        if let std::collections::hash_map::Entry::Vacant(entry) = addresses.entry(symbol) {
            entry.insert(resolve(symbol).ok_or_else(|| LinkError::Undefined(name(symbol)))?);
        }
    }
    let address_of = |target| address_of(target, &addresses);

    let mut veneers = Vec::new();
    let mut placed = Vec::with_capacity(functions.len());
    let mut functions = functions.into_iter().zip(offsets);
    for island in &islands {
        for (index, &target) in island.veneers.iter().enumerate() {
            let start = island.veneers_start + index * VENEER_SIZE;
            veneers.push((target, start));
            let veneer = &mut bytes[start..][..VENEER_SIZE];
            veneer.copy_from_slice(&linkage.veneer(address_of(target) as u64));
        }
        for (function, start) in functions.by_ref().take(island.functions.len()) {
            let code = &mut bytes[start..][..function.code.len()];
            code.copy_from_slice(&function.code);
            for &Relocation { offset, kind, target } in &function.relocations {
                let to = island.veneers.get_index_of(&target).map_or_else(
                    || address_of(target),
                    |index| {
                        let veneer = base + island.veneers_start + index * VENEER_SIZE;
                        match kind {
                            RelocationKind::Address => veneer + VENEER_CELL,
                            RelocationKind::Call | RelocationKind::Jump => veneer | CODE_BIT,
                        }
                    },
                );
                let from = base + start + offset as usize;
                linkage.patch(kind, &mut code[offset as usize..], from as u64, to as u64);
            }
            let CompiledFunction { symbol, code, metadata, .. } = function;
            let (len, metadata) = (code.len() as u32, Tables::Ready(metadata));
            placed.push(Placed { start: base + start, len, symbol, metadata });
        }
    }
    Ok(Loaded::new(memory.publish()?, placed, addresses, veneers))
}

/// Links one function into pages of its own. Each of `cells`, which are in the order of their
/// symbols, becomes a cell that can change while the code does not.
pub(crate) fn link_alone(
    linkage: &dyn Linkage,
    function: &CompiledFunction,
    cells: &[(Symbol, usize)],
) -> Result<Loaded, LinkError> {
    let own = Linked::Symbol(function.symbol);
    let is_far = |at: &&Relocation| at.kind != RelocationKind::Address && at.target != own;
    let veneers: IndexSet<_, FxBuildHasher> =
        function.relocations.iter().filter(is_far).map(|at| at.target).collect();
    let veneers_start = function.code.len().next_multiple_of(VENEER_SIZE);
    let mut memory = Writable::pooled(veneers_start + veneers.len() * VENEER_SIZE, cells.len())?;
    memory
        .cells()
        .iter()
        .zip(cells)
        .for_each(|(cell, &(_, value))| cell.store(value, Ordering::Relaxed));
    let first_cell = memory.cells().as_ptr() as usize;
    let index = |symbol| cells.partition_point(|&(other, _)| other < symbol);

    let bytes = memory.bytes();
    let base = bytes.as_ptr() as usize;
    bytes[..function.code.len()].copy_from_slice(&function.code);
    for (&target, veneer) in veneers.iter().zip(bytes[veneers_start..].as_chunks_mut().0) {
        *veneer = linkage.veneer(address_with(target, |symbol| cells[index(symbol)].1) as u64);
    }
    for &Relocation { offset, kind, target } in &function.relocations {
        let to = match (kind, target, veneers.get_index_of(&target)) {
            (RelocationKind::Address, Linked::Symbol(symbol), _) => {
                first_cell + index(symbol) * size_of::<usize>()
            }
            (_, _, Some(veneer)) => (base + veneers_start + veneer * VENEER_SIZE) | CODE_BIT,
            _ => base | CODE_BIT,
        };
        linkage.patch(
            kind,
            &mut bytes[offset as usize..],
            (base + offset as usize) as u64,
            to as u64,
        );
    }
    let (len, metadata) = (function.code.len() as u32, Tables::Ready(function.metadata.clone()));
    let placed = vec![Placed { start: base, len, symbol: function.symbol, metadata }];
    let mut loaded = Loaded::new(memory.publish()?, placed, Addresses::default(), Vec::new());
    loaded.cells.extend(cells.iter().map(|&(symbol, _)| symbol));
    Ok(loaded)
}

pub(crate) fn address_of(target: Linked, addresses: &Addresses) -> usize {
    address_with(target, |symbol| addresses[&symbol])
}

fn address_with(target: Linked, bound: impl Fn(Symbol) -> usize) -> usize {
    match target {
        Linked::Symbol(symbol) => bound(symbol),
        Linked::Throw => crate::arch::throw as *const () as usize,
        Linked::Exit => crate::arch::exit as *const () as usize,
        Linked::Helper => crate::arch::call_helper as *const () as usize,
        Linked::Routine(routine) => crate::routines::address(routine),
    }
}

/// Gives the islands, each function's offset, and the whole size.
fn lay_out(
    reach: usize,
    functions: &[CompiledFunction],
    indices: &FxHashMap<Symbol, usize>,
) -> (Vec<Island>, Vec<usize>, usize) {
    let padded = |function: &CompiledFunction| {
        function.code.len().next_multiple_of(CompiledFunction::ALIGNMENT)
    };
    let (mut islands, mut offsets, mut size) = (Vec::new(), Vec::new(), 0);
    while offsets.len() < functions.len() {
        // Leave room for the worst case, in which every reference needs its own veneer.
        let first = offsets.len();
        let mut span = 0;
        for function in &functions[first..] {
            span += padded(function) + function.relocations.len() * VENEER_SIZE;
            if span > reach && offsets.len() > first {
                break;
            }
            offsets.push(size);
            size += padded(function);
        }
        let members = first..offsets.len();
        let is_member = |target| match target {
            Linked::Symbol(symbol) => indices.get(&symbol).is_some_and(|i| members.contains(i)),
            _ => false,
        };
        let veneers: IndexSet<_, _> = (functions[members.clone()].iter())
            .flat_map(|function| &function.relocations)
            .filter(|at| at.kind == RelocationKind::Address || !is_member(at.target))
            .map(|at| at.target)
            .collect();
        let veneers_start = size;
        size += veneers.len() * VENEER_SIZE;
        islands.push(Island { functions: members, veneers, veneers_start });
    }
    (islands, offsets, size)
}
