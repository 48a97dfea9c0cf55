//! Type conversion.

use crate::bigint::{self, BigInt};
use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, ErrorKind, Result};
use crate::handle::{Unpacked, Value};
use crate::heap::Gc;
use crate::key::{Key, Name, ToKey};
use crate::number::{self, MAX_SAFE_INTEGER};
use crate::object::{Class, Object};
use crate::raw::Raw;
use crate::string::{Chars, Str, StringCell};
use crate::vm::Vm;

/// The type that a conversion to a primitive prefers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are the hints of the language")]
pub enum Hint {
    Default,
    Number,
    String,
}

impl<'s> Value<'s> {
    /// ToPrimitive.
    pub fn to_primitive(self, cx: &mut Cx<'s>, hint: Hint) -> Completion<'s> {
        let Some(object) = self.as_object() else { return Ok(self) };
        let Some(method) = self.get_method(cx, Name::ToPrimitive)? else {
            return object.ordinary_to_primitive(cx, hint);
        };
        let hint = match hint {
            Hint::Default => Name::Default,
            Hint::Number => Name::Number,
            Hint::String => Name::String,
        };
        let result = cx.call(method, self, &[hint.value(cx)])?;
        if result.is_object() { Err(cx.type_error(NOT_PRIMITIVE)) } else { Ok(result) }
    }

    /// ToNumber.
    #[inline]
    pub fn to_number(self, cx: &mut Cx<'s>) -> Result<f64> {
        self.as_number().map_or_else(|| self.other_to_number(cx), Ok)
    }

    fn other_to_number(self, cx: &mut Cx<'s>) -> Result<f64> {
        match self.unpack() {
            Unpacked::Undefined => Ok(f64::NAN),
            Unpacked::Null => Ok(0.0),
            Unpacked::Boolean(value) => Ok(value.into()),
            Unpacked::Number(value) => Ok(value),
            Unpacked::String(text) => Ok(number::parse(text.chars(cx))),
            Unpacked::Symbol(_) => Err(cx.type_error("Cannot convert a symbol to a number")),
            Unpacked::BigInt(_) => Err(cx.type_error("Cannot convert a BigInt to a number")),
            Unpacked::Object(_) => self.to_primitive(cx, Hint::Number)?.to_number(cx),
        }
    }

    /// ToNumeric.
    pub fn to_numeric(self, cx: &mut Cx<'s>) -> Completion<'s> {
        let primitive = self.to_primitive(cx, Hint::Number)?;
        if primitive.as_bigint().is_some() {
            Ok(primitive)
        } else {
            primitive.to_number(cx).map(Value::from)
        }
    }

    /// ToIntegerOrInfinity.
    #[inline]
    pub fn to_integer(self, cx: &mut Cx<'s>) -> Result<f64> {
        if let Some(int) = self.as_int() {
            return Ok(int.into());
        }
        let number = self.to_number(cx)?;
        // Adding zero turns a negative zero into a positive one.
        Ok(if number.is_nan() { 0.0 } else { number.trunc() + 0.0 })
    }

    /// ToInt32.
    #[inline]
    pub fn to_int32(self, cx: &mut Cx<'s>) -> Result<i32> {
        self.as_int().map_or_else(|| self.to_number(cx).map(number::to_int32), Ok)
    }

    /// ToUint32.
    #[inline]
    pub fn to_uint32(self, cx: &mut Cx<'s>) -> Result<u32> {
        self.to_int32(cx).map(i32::cast_unsigned)
    }

    /// ToLength.
    #[inline]
    pub fn to_length(self, cx: &mut Cx<'s>) -> Result<u64> {
        Ok((self.to_integer(cx)? as u64).min(MAX_SAFE_INTEGER))
    }

    /// ToIndex.
    pub fn to_index(self, cx: &mut Cx<'s>) -> Result<u64> {
        let integer = self.to_integer(cx)?;
        if !(0.0..=MAX_SAFE_INTEGER as f64).contains(&integer) {
            return Err(
                cx.range_error(format_args!("Invalid length or index: {}", cx.display(integer)))
            );
        }
        Ok(integer as u64)
    }

    /// ToBigInt.
    pub fn to_bigint(self, cx: &mut Cx<'s>) -> Result<BigInt<'s>> {
        let primitive = self.to_primitive(cx, Hint::Number)?;
        let refuse = |kind| {
            cx.throw_error(
                kind,
                format_args!("Cannot convert {} to a BigInt", cx.describe(primitive)),
            )
        };
        match primitive.unpack() {
            Unpacked::BigInt(value) => Ok(value),
            Unpacked::Boolean(value) => cx.bigint(value),
            Unpacked::String(text) => {
                cx.bigint(bigint::parse(text.chars(cx)).ok_or_else(|| refuse(ErrorKind::Syntax))?)
            }
            _ => Err(refuse(ErrorKind::Type)),
        }
    }

    /// ToString.
    #[inline]
    pub fn to_string(self, cx: &mut Cx<'s>) -> Result<Str<'s>> {
        self.as_string().map_or_else(|| self.other_to_string(cx), Ok)
    }

    fn other_to_string(self, cx: &mut Cx<'s>) -> Result<Str<'s>> {
        match self.unpack() {
            Unpacked::Undefined => Ok(Str(Name::Undefined.value(cx))),
            Unpacked::Null => Ok(Str(Name::Null.value(cx))),
            Unpacked::Boolean(value) => {
                Ok(Str(if value { Name::True } else { Name::False }.value(cx)))
            }
            Unpacked::Number(value) => Ok(cx.number_to_string(value)),
            Unpacked::String(text) => Ok(text),
            Unpacked::Symbol(_) => Err(cx.type_error("Cannot convert a symbol to a string")),
            Unpacked::BigInt(value) => Ok(cx.string(&value.value().to_string())),
            Unpacked::Object(_) => self.to_primitive(cx, Hint::String)?.to_string(cx),
        }
    }

    /// ToPropertyKey.
    #[inline]
    pub fn to_key(self, cx: &mut Cx<'s>) -> Result<Key<'s>> {
        match self.raw().as_key(cx.vm) {
            Some(key) => Ok(Key(cx.root(key))),
            None if self.is_object() => self.to_primitive(cx, Hint::String)?.to_key(cx),
            None => Ok(self.to_string(cx)?.key(cx)),
        }
    }

    /// RequireObjectCoercible.
    #[inline]
    pub fn require_coercible(self, cx: &Cx<'_>) -> Completion<'s> {
        if self.is_nullish() {
            return Err(
                cx.type_error(format_args!("Cannot convert {} to an object", cx.describe(self)))
            );
        }
        Ok(self)
    }

    /// ToObject.
    #[inline]
    pub fn to_object(self, cx: &Cx<'s>) -> Result<Object<'s>> {
        self.as_object().map_or_else(|| self.wrap(cx), Ok)
    }

    fn wrap(self, cx: &Cx<'s>) -> Result<Object<'s>> {
        let (class, prototype) = self.require_coercible(cx)?.wrapper_class();
        let wrapper = cx.instance(class, cx.intrinsic(prototype));
        wrapper.set_internal(cx, 0, self);
        Ok(wrapper)
    }

    /// The class and the prototype of the objects that wrap a primitive that is not nullish.
    pub(crate) fn wrapper_class(self) -> (Class, Intrinsic) {
        match self.unpack() {
            Unpacked::Number(_) => (Class::Number, Intrinsic::NumberPrototype),
            Unpacked::String(_) => (Class::String, Intrinsic::StringPrototype),
            Unpacked::Symbol(_) => (Class::Symbol, Intrinsic::SymbolPrototype),
            Unpacked::BigInt(_) => (Class::BigInt, Intrinsic::BigIntPrototype),
            _ => (Class::Boolean, Intrinsic::BooleanPrototype),
        }
    }
}

impl Raw {
    /// The property key of a value that needs no conversion to a string.
    #[inline(always)]
    pub fn as_key(self, vm: &crate::vm::Vm) -> Option<Raw> {
        if let Some(string) = self.downcast::<crate::string::StringCell>() {
            return Some(string.key(vm));
        }
        match self.as_number() {
            Some(number) => Some(number as u32)
                .filter(|&index| f64::from(index) == number && index != u32::MAX)
                .map(Raw::index_key),
            None => self.downcast::<crate::handle::SymbolCell>().map(|_| self),
        }
    }
}

const NOT_PRIMITIVE: &str = "Cannot convert the object to a primitive value";

impl<'s> Object<'s> {
    /// OrdinaryToPrimitive.
    pub fn ordinary_to_primitive(self, cx: &mut Cx<'s>, hint: Hint) -> Completion<'s> {
        let order = if hint == Hint::String {
            [Name::ToString, Name::ValueOf]
        } else {
            [Name::ValueOf, Name::ToString]
        };
        for name in order {
            let method = self.get(cx, name)?;
            if method.is_callable() {
                let result = cx.call(method, self, &[])?;
                if !result.is_object() {
                    return Ok(result);
                }
            }
        }
        Err(cx.type_error(NOT_PRIMITIVE))
    }
}

impl<'s> Cx<'s> {
    /// Number::toString in base ten.
    pub fn number_to_string(&self, number: f64) -> Str<'s> {
        Str(self.root(self.vm.number_string(number).raw()))
    }
}

impl Vm {
    pub fn number_string(&self, number: f64) -> Gc<StringCell> {
        number::with_text(number, |text| StringCell::new(self, Chars::Latin1(text)))
    }
}
