//! Loads, stores and their addressing modes.

use surmise_codegen::{Class, Selector};
use surmise_ir::{Access, Node, Type};

use super::operands::{declare, extended, shifted};
use crate::common::{Shift, Shifted};
use crate::thumb2::assembler::{Precision, Transfer};
use crate::thumb2::form::{Address, Kind};

#[inline]
pub(super) fn load(s: &mut Selector<'_>, ty: Type, pointer: Node, access: Access) -> Kind {
    let address = address(s, pointer, access);
    if ty.is_float() {
        return float_access(s, ty, address, access);
    }
    let transfer = Transfer::load(access.width.bytes(ty, 32), access.width.is_signed());
    Kind::Access { transfer, address, trap: access.trap }
}

/// Extends the sign of the low `kept` bytes of `value`, if it is a load that can do so itself.
pub(super) fn sign_extending_load(s: &mut Selector<'_>, kept: u32, value: Node) -> Option<Kind> {
    let (pointer, access) = s.foldable_load(value)?;
    // A load that traps must still touch all of its bytes.
    let bytes =
        Some(access.width.bytes(s.nodes.types[value], 32)).filter(|&bytes| bytes <= kept)?;
    let transfer = Transfer::load(bytes, bytes == kept || access.width.is_signed());
    s.absorb(value);
    Some(Kind::Access { transfer, address: address(s, pointer, access), trap: access.trap })
}

#[inline]
pub(super) fn store(s: &mut Selector<'_>, pointer: Node, value: Node, access: Access) -> Kind {
    let (ty, address) = (s.nodes.types[value], address(s, pointer, access));
    if ty.is_float() {
        declare(s, value);
        return float_access(s, ty, address, access);
    }
    let bytes = access.width.bytes(ty, 32);
    let unextended = extended(s, value).filter(|&(.., width)| u32::from(width) >= 8 * bytes);
    declare(s, unextended.map_or(value, |(narrow, ..)| narrow));
    Kind::Access { transfer: Transfer::store(bytes), address, trap: access.trap }
}

/// `vldr` and `vstr` fault at an address that is not aligned, so the words go one by one.
fn float_access(s: &mut Selector<'_>, ty: Type, address: Address, access: Access) -> Kind {
    let precision = Precision::of(ty);
    if precision == Precision::Double {
        s.temp(Class::Int);
    }
    if !address.is_near() {
        s.temp(Class::Int);
    }
    Kind::FloatAccess { precision, address, trap: access.trap }
}

/// An address has an offset or an index, never both.
#[inline]
fn address(s: &mut Selector<'_>, pointer: Node, access: Access) -> Address {
    let (base, offset) = s.base_and_offset(pointer, access.offset);
    if offset == 0
        && let Some([x, y]) = s.address_terms(base)
    {
        let scaled = |term| shifted(s, term).filter(|by| by.shift == Shift::Lsl && by.count <= 3);
        let (base, index) = match (scaled(x), scaled(y)) {
            (Some(index), None) => (y, index),
            (_, index) => (x, index.unwrap_or(Shifted::not(y))),
        };
        declare(s, base);
        declare(s, index.value);
        return Address::Indexed(index.count as u8);
    }
    declare(s, base);
    Address::Offset(offset)
}
