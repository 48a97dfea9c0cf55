//! Loads, stores and their addressing modes.

use surmise_codegen::{Class, Selector};
use surmise_ir::{Access, Node, Type};

use super::on_two;
use super::operands::extended;
use crate::a64::assembler::{Extend, Shift, Size, Transfer};
use crate::a64::form::{Data, Kind, declare};
use crate::common::Shifted;

#[inline]
pub(super) fn load(s: &mut Selector<'_>, ty: Type, pointer: Node, access: Access) -> Kind {
    let bytes = access.width.bytes(ty, 64);
    let transfer = if access.width.is_signed() {
        Transfer::load_signed(bytes, Size::of(ty))
    } else {
        Transfer::load(Class::of(ty), bytes)
    };
    address(s, transfer, Data::Result, pointer, access)
}

/// Extends the sign of the low `kept` bytes of `value`, if it is a load that can do so itself.
pub(super) fn sign_extending_load(
    s: &mut Selector<'_>,
    size: Size,
    kept: u32,
    value: Node,
) -> Option<Kind> {
    let (pointer, access) = s.foldable_load(value)?;
    let transfer = match access.width.bytes(s.nodes.types[value], 64) {
        // A load that traps must still touch all of its bytes.
        bytes if bytes > kept => return None,
        bytes if bytes == kept || access.width.is_signed() => Transfer::load_signed(bytes, size),
        bytes => Transfer::load(Class::Int, bytes),
    };
    s.absorb(value);
    Some(address(s, transfer, Data::Result, pointer, access))
}

#[inline]
pub(super) fn store(s: &mut Selector<'_>, pointer: Node, value: Node, access: Access) -> Kind {
    let ty = s.nodes.types[value];
    let bytes = access.width.bytes(ty, 64);
    if s.nodes.constant(value) == Some(0) {
        return address(s, Transfer::store(Class::Int, bytes), Data::Zero, pointer, access);
    }
    let kind = address(s, Transfer::store(Class::of(ty), bytes), Data::Operand, pointer, access);
    let unextended = extended(s, value).filter(|(_, extend)| extend.bits() >= 8 * bytes);
    declare(s, unextended.map_or(value, |(narrow, _)| narrow));
    kind
}

/// An address has an offset or an index, never both.
#[inline]
fn address(
    s: &mut Selector<'_>,
    transfer: Transfer,
    data: Data,
    pointer: Node,
    access: Access,
) -> Kind {
    let ((base, offset), trap) = (s.base_and_offset(pointer, access.offset), access.trap);
    if offset == 0
        && let Some([x, y]) = s.address_terms(base)
    {
        let (base, (index, extend, is_scaled)) = match as_index(s, transfer, y) {
            (index, ..) if index == y => (y, as_index(s, transfer, x)),
            index => (x, index),
        };
        let pattern = on_two(s, transfer.indexed(extend, is_scaled), base, index);
        return Kind::Indexed { pattern, data, trap };
    }
    declare(s, base);
    Kind::Based { transfer, offset, data, trap }
}

/// The index that gives `term`, how it is widened, and whether it is scaled.
#[inline]
fn as_index(s: &Selector<'_>, transfer: Transfer, term: Node) -> (Node, Extend, bool) {
    let scaled = Shifted::by(s, term, Shift::Lsl).filter(|&(_, count)| count == transfer.scale());
    let wide = scaled.map_or(term, |(index, _)| index);
    let narrow = extended(s, wide).filter(|(_, extend)| extend.bits() == 32);
    let (index, extend) = narrow.unwrap_or((wide, Extend::Uxtx));
    (index, extend, scaled.is_some())
}
