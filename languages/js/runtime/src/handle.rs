//! Rooted values.

use std::cell::Cell;
use std::marker::PhantomData;

use crate::bigint::{BigInt, BigIntCell};
use crate::cx::Cx;
use crate::heap::{Gc, Header, Kind, NO_SHAPE};
use crate::object::{Class, Object, ObjectCell};
use crate::raw::Raw;
use crate::string::{Str, StringCell};
use crate::vm::Vm;

/// A JavaScript value that is valid for the scope `'s`.
///
/// Numbers, booleans, null and undefined are held directly, so making one needs no [`Cx`].
#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct Value<'s> {
    /// Like a raw value, but where that points at a cell this points at a slot that holds it.
    bits: Raw,
    scope: PhantomData<*const &'s ()>,
}

/// A value, by type.
#[derive(Clone, Copy, Debug)]
#[expect(missing_docs, reason = "these are the types of the language")]
pub enum Unpacked<'s> {
    Undefined,
    Null,
    Boolean(bool),
    Number(f64),
    String(Str<'s>),
    Symbol(Symbol<'s>),
    BigInt(BigInt<'s>),
    Object(Object<'s>),
}

impl<'s> Value<'s> {
    /// `undefined`
    pub const UNDEFINED: Value<'static> = Value::immediate(Raw::UNDEFINED);
    /// `null`
    pub const NULL: Value<'static> = Value::immediate(Raw::NULL);

    #[inline(always)]
    pub(crate) const fn immediate(bits: Raw) -> Value<'s> {
        debug_assert!(!bits.is_cell());
        Value { bits, scope: PhantomData }
    }

    /// A handle to a root slot that holds a cell, and will hold the same one throughout `'s`.
    #[inline(always)]
    pub(crate) fn in_slot(slot: *const Cell<Raw>) -> Value<'s> {
        Value { bits: Raw::from_address(slot), scope: PhantomData }
    }

    /// A handle to a root slot that nothing assigns to throughout `'s`.
    #[inline(always)]
    pub(crate) fn borrowing(slot: &'s Cell<Raw>) -> Value<'s> {
        if slot.get().is_cell() { Value::in_slot(slot) } else { Value::immediate(slot.get()) }
    }

    #[inline(always)]
    pub(crate) fn raw(self) -> Raw {
        if self.bits.is_cell() { self.cell() } else { self.bits }
    }

    /// The value of a handle that is known to be to a cell.
    #[inline(always)]
    pub(crate) fn cell(self) -> Raw {
        debug_assert!(self.bits.is_cell());
        // SAFETY: the handle points at a root slot, which outlives it.
        unsafe { &*self.bits.address::<Cell<Raw>>() }.get()
    }

    #[inline(always)]
    fn is(self, kind: Kind) -> bool {
        self.bits.is_cell() && Gc::<Header>::from_raw(self.cell()).kind() == kind
    }

    /// The value, by type.
    #[inline]
    pub fn unpack(self) -> Unpacked<'s> {
        if let Some(number) = self.as_number() {
            return Unpacked::Number(number);
        }
        match self.raw().as_cell().map(|cell| cell.kind()) {
            Some(Kind::Object) => Unpacked::Object(Object(self)),
            Some(Kind::String) => Unpacked::String(Str(self)),
            Some(Kind::Symbol) => Unpacked::Symbol(Symbol(self)),
            Some(Kind::BigInt) => Unpacked::BigInt(BigInt(self)),
            None if self.bits.is_boolean() => Unpacked::Boolean(self.bits == Raw::TRUE),
            None if self.is_null() => Unpacked::Null,
            _ => Unpacked::Undefined,
        }
    }

    /// Whether this is `undefined`.
    #[inline(always)]
    pub fn is_undefined(self) -> bool {
        self.bits == Raw::UNDEFINED
    }

    /// Whether this is `null`.
    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.bits == Raw::NULL
    }

    /// Whether this is `null` or `undefined`.
    #[inline(always)]
    pub fn is_nullish(self) -> bool {
        self.bits.is_nullish()
    }

    /// Whether this is an object, which may be a function.
    #[inline(always)]
    pub fn is_object(self) -> bool {
        self.is(Kind::Object)
    }

    /// IsCallable.
    #[inline]
    pub fn is_callable(self) -> bool {
        self.as_object().is_some_and(|object| object.class().is_callable())
    }

    /// IsConstructor.
    pub fn is_constructor(self) -> bool {
        self.is_callable() && self.raw().cast::<ObjectCell>().code().is_constructor
    }

    /// ToBoolean.
    #[inline]
    pub fn is_truthy(self) -> bool {
        self.raw().is_truthy()
    }

    /// The value, unless it is `undefined`.
    #[inline]
    pub fn defined(self) -> Option<Value<'s>> {
        (!self.is_undefined()).then_some(self)
    }

    /// The number, if this is one.
    #[inline(always)]
    pub fn as_number(self) -> Option<f64> {
        self.bits.as_number()
    }

    /// The number, if it is stored as a 32-bit integer. An integer may also be stored as a double.
    #[inline(always)]
    pub fn as_int(self) -> Option<i32> {
        self.bits.as_int()
    }

    /// The object, if this is one.
    #[inline(always)]
    pub fn as_object(self) -> Option<Object<'s>> {
        self.is_object().then_some(Object(self))
    }

    /// The object, if this is one of a class.
    #[inline(always)]
    pub fn as_instance(self, class: Class) -> Option<Object<'s>> {
        self.as_object().filter(|object| object.class() == class)
    }

    /// The string, if this is one.
    #[inline(always)]
    pub fn as_string(self) -> Option<Str<'s>> {
        self.is(Kind::String).then_some(Str(self))
    }

    /// The symbol, if this is one.
    pub fn as_symbol(self) -> Option<Symbol<'s>> {
        self.is(Kind::Symbol).then_some(Symbol(self))
    }

    /// The big integer, if this is one.
    pub fn as_bigint(self) -> Option<BigInt<'s>> {
        self.is(Kind::BigInt).then_some(BigInt(self))
    }
}

impl Raw {
    #[inline(always)]
    pub fn is_truthy(self) -> bool {
        match self.as_cell() {
            Some(cell) if cell.kind() == Kind::Object => true,
            Some(cell) => match cell.kind() {
                Kind::String => self.cast::<StringCell>().length != 0,
                Kind::BigInt => self.cast::<BigIntCell>().digit_count != 0,
                _ => true,
            },
            None if self.is_int() => self.low_bits() != 0,
            None => self.as_number().map_or(self == Raw::TRUE, |number| number.abs() > 0.0),
        }
    }
}

macro_rules! immediate_conversions {
    ($($type:ty => $convert:expr),+ $(,)?) => {$(
        impl From<$type> for Value<'_> {
            #[inline(always)]
            fn from(value: $type) -> Self {
                Value::immediate($convert(value))
            }
        }
    )+};
}

immediate_conversions! {
    () => |()| Raw::UNDEFINED,
    bool => Raw::boolean,
    i32 => Raw::int,
    u32 => Raw::unsigned,
    f64 => Raw::number,
    u64 => |value| i32::try_from(value).map_or(Raw::double(value as f64), Raw::int),
    usize => |value| i32::try_from(value).map_or(Raw::double(value as f64), Raw::int),
}

/// `None` becomes `undefined`.
impl<'s, T: Into<Value<'s>>> From<Option<T>> for Value<'s> {
    #[inline]
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::UNDEFINED, Into::into)
    }
}

macro_rules! typed_handles {
    ($($type:ident),+) => {$(
        impl<'s> From<$type<'s>> for Value<'s> {
            #[inline(always)]
            fn from(handle: $type<'s>) -> Self {
                handle.0
            }
        }
    )+};
}

typed_handles!(Object, Str, Symbol, BigInt);

#[derive(Clone, Copy, PartialEq)]
pub enum SymbolKind {
    Plain,
    Registered,
    /// A private name, which scripts never get hold of.
    Private,
}

/// Symbols are born old, so that property tables can compare and hash them by address.
#[repr(C)]
pub struct SymbolCell {
    pub header: Header,
    pub description: Cell<Raw>,
}

impl SymbolCell {
    pub fn new(vm: &Vm, description: Raw, kind: SymbolKind) -> Gc<SymbolCell> {
        let header = Header::new(Kind::Symbol, NO_SHAPE, kind as u8, 0);
        vm.heap.allocate_old(SymbolCell { header, description: description.into() }, 0)
    }

    pub fn is(&self, kind: SymbolKind) -> bool {
        self.header.variant.get() == kind as u8
    }
}

/// A symbol.
#[derive(Clone, Copy, Debug)]
pub struct Symbol<'s>(pub(crate) Value<'s>);

impl Symbol<'_> {
    /// Its description.
    pub fn description<'t>(self, cx: &Cx<'t>) -> Option<Str<'t>> {
        cx.root(self.0.cell().cast::<SymbolCell>().description.get()).as_string()
    }

    /// Whether it came from `Symbol.for`.
    pub fn is_registered(self) -> bool {
        self.0.cell().cast::<SymbolCell>().is(SymbolKind::Registered)
    }

    /// SymbolDescriptiveString, for messages.
    pub fn describe(self, cx: &Cx<'_>) -> String {
        format!("Symbol({})", self.description(cx).map(|text| text.to_rust(cx)).unwrap_or_default())
    }
}

impl<'s> Cx<'s> {
    /// A new symbol.
    pub fn symbol(&self, description: Option<Str<'_>>) -> Symbol<'s> {
        Symbol(self.root(
            SymbolCell::new(self.vm, Value::from(description).raw(), SymbolKind::Plain).raw(),
        ))
    }

    /// The symbol that the global registry has for a key.
    pub fn symbol_for(&self, key: Str<'_>) -> Symbol<'s> {
        let atom = self.vm.intern(key.chars(self)).raw();
        let mut registry = self.vm.symbol_registry.borrow_mut();
        let create = || SymbolCell::new(self.vm, atom, SymbolKind::Registered).raw();
        Symbol(self.root(*registry.entry(atom).or_insert_with(create)))
    }
}
