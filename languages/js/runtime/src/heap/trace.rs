//! The size and the pointers of each kind of cell.

use std::cell::Cell;

use super::{Gc, Header, Kind, Store, Variable};
use crate::bigint::BigIntCell;
use crate::function::Code;
use crate::handle::SymbolCell;
use crate::object::{ObjectCell, Shape};
use crate::raw::Raw;
use crate::string::StringCell;

/// What a collection does with each reference. Roots and cells report theirs to one of these.
pub trait Visitor {
    /// Visits a slot, which may hold any value, and updates it if its cell has moved.
    fn visit(&mut self, slot: &Cell<Raw>);

    /// Visits a reference to a shape by its id.
    fn visit_shape(&mut self, _id: u32) {}

    #[inline]
    fn visit_all(&mut self, slots: &[Cell<Raw>]) {
        slots.iter().for_each(|slot| self.visit(slot));
    }

    /// Visits a reference to a cell that never moves.
    #[inline]
    fn visit_old(&mut self, value: Raw) {
        self.visit(&Cell::new(value));
    }
}

/// The size of a cell that can be in the nursery.
#[inline]
pub(super) fn young_size(cell: Gc<Header>) -> usize {
    match cell.kind() {
        Kind::Object => ObjectCell::size_for(cell.extra.get()),
        Kind::Store | Kind::WeakStore => {
            Store::size_for(Gc::<Store>::from_raw(cell.raw()).capacity)
        }
        Kind::String => cell.raw().cast::<StringCell>().size(),
        Kind::BigInt => cell.raw().cast::<BigIntCell>().size(),
        other => unreachable!("a {other:?} is not young"),
    }
}

#[inline]
pub(super) fn trace(cell: Gc<Header>, visitor: &mut impl Visitor) {
    let raw = cell.raw();
    match cell.kind() {
        Kind::Object => raw.cast::<ObjectCell>().trace(visitor),
        Kind::Store | Kind::WeakStore => visitor.visit_all(Gc::<Store>::from_raw(raw).values()),
        Kind::String => raw.cast::<StringCell>().trace(visitor),
        Kind::Symbol => visitor.visit(&raw.cast::<SymbolCell>().description),
        Kind::Variable => visitor.visit(&raw.cast::<Variable>().value),
        Kind::Shape => raw.cast::<Shape>().trace(visitor),
        Kind::Code => raw.cast::<Code>().trace(visitor),
        Kind::BigInt | Kind::Bytes | Kind::Watch | Kind::Host => {}
        Kind::Forwarded | Kind::Free => unreachable!("a dead cell is reachable"),
    }
}
