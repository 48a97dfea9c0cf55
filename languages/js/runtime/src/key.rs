//! Property keys: array indices, atoms and symbols.
//!
//! A raw key is an integer whose payload is an unsigned index, or a pointer to an old cell. Equal
//! keys have equal bits.

use crate::cx::Cx;
use crate::handle::{Symbol, SymbolCell, SymbolKind, Value};
use crate::raw::Raw;
use crate::string::{Chars, Str};
use crate::vm::Vm;

macro_rules! names {
    (strings { $($string:ident $text:literal,)+ } symbols { $($symbol:ident $description:literal,)+ }) => {
        /// A key that every machine has ready: a common string, or a well-known symbol.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Name {
            $(#[doc = concat!("`\"", $text, "\"`")] $string,)+
            $(#[doc = concat!("`", $description, "`")] $symbol,)+
        }

        const STRINGS: &[&str] = &[$($text),+];
        const SYMBOLS: &[&str] = &[$($description),+];
    };
}

names! {
    strings {
        // The results of `typeof` come first, in the order of `TypeTest`.
        Undefined "undefined", Object "object", Boolean "boolean", Number "number", String "string",
        Symbol "symbol", BigInt "bigint", Function "function",
        Empty "", Null "null", True "true", False "false", Default "default",
        Length "length", Name "name", Prototype "prototype", Constructor "constructor",
        Callee "callee", Message "message", Stack "stack", ToString "toString", ValueOf "valueOf",
        ToJson "toJSON", Value "value", Writable "writable", Get "get", Set "set",
        Enumerable "enumerable", Configurable "configurable", Next "next", Done "done",
        Return "return", Throw "throw", Then "then", Raw "raw", LastIndex "lastIndex",
        Index "index", Input "input", Groups "groups", Exec "exec", Flags "flags",
    }
    symbols {
        AsyncIterator "Symbol.asyncIterator", HasInstance "Symbol.hasInstance",
        IsConcatSpreadable "Symbol.isConcatSpreadable", Iterator "Symbol.iterator",
        Match "Symbol.match", MatchAll "Symbol.matchAll", Replace "Symbol.replace",
        Search "Symbol.search", Species "Symbol.species", Split "Symbol.split",
        ToPrimitive "Symbol.toPrimitive", ToStringTag "Symbol.toStringTag",
        Unscopables "Symbol.unscopables",
    }
}

impl Name {
    /// One more than there are names: the last is the private name of a class's field initializer.
    pub(crate) const COUNT: usize = STRINGS.len() + SYMBOLS.len() + 1;

    pub(crate) fn create_all(vm: &Vm) {
        let atom = |text: &&str| vm.intern(Chars::Latin1(text.as_bytes())).raw();
        let symbols =
            SYMBOLS.iter().map(|text| SymbolCell::new(vm, atom(text), SymbolKind::Plain).raw());
        let private = SymbolCell::new(vm, Raw::UNDEFINED, SymbolKind::Private).raw();
        let all = STRINGS.iter().map(atom).chain(symbols).chain([private]);
        vm.names.iter().zip(all).for_each(|(slot, name)| slot.set(name));
    }

    /// The string or symbol.
    #[inline]
    pub fn value<'s>(self, cx: &Cx<'s>) -> Value<'s> {
        Value::in_slot(&cx.vm.names[self as usize])
    }
}

impl Vm {
    #[inline(always)]
    pub fn name(&self, name: Name) -> Raw {
        self.names[name as usize].get()
    }

    pub fn field_initializer_name(&self) -> Raw {
        self.names[Name::COUNT - 1].get()
    }
}

impl Raw {
    #[inline(always)]
    pub const fn index_key(index: u32) -> Raw {
        Raw::int(index.cast_signed())
    }

    /// The array index that a key is.
    #[inline(always)]
    pub fn key_index(self) -> Option<u32> {
        self.is_int().then_some(self.low_bits())
    }

    pub fn is_private_key(self) -> bool {
        self.downcast::<SymbolCell>().is_some_and(|symbol| symbol.is(SymbolKind::Private))
    }
}

/// A property key.
#[derive(Clone, Copy, Debug)]
pub struct Key<'s>(pub(crate) Value<'s>);

impl<'s> Key<'s> {
    #[inline(always)]
    pub(crate) fn raw(self) -> Raw {
        self.0.raw()
    }

    /// The array index, if this is one.
    #[inline]
    pub fn as_index(self) -> Option<u32> {
        self.0.as_int().map(i32::cast_unsigned)
    }

    /// The symbol, if this is one.
    pub fn as_symbol(self) -> Option<Symbol<'s>> {
        self.0.as_symbol()
    }

    /// Whether this is a well-known name.
    pub fn is(self, cx: &Cx<'_>, name: Name) -> bool {
        self.raw() == cx.vm.name(name)
    }

    /// The key as scripts see it: a string or a symbol.
    pub fn to_value<'t>(self, cx: &Cx<'t>) -> Value<'t> {
        match self.as_index() {
            Some(index) => cx.number_to_string(index.into()).into(),
            None => cx.root(self.raw()),
        }
    }

    /// The key, for messages.
    pub fn describe(self, cx: &Cx<'_>) -> String {
        if self.raw().is_private_key() {
            return cx.display(Value::from(Symbol(self.0).description(cx)));
        }
        cx.display(self.to_value(cx))
    }
}

impl PartialEq for Key<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw() == other.raw()
    }
}

impl Eq for Key<'_> {}

/// The cells of keys never move, so their addresses can be hashed.
impl std::hash::Hash for Key<'_> {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.raw().hash(state);
    }
}

/// Something that names a property without running any JavaScript.
pub trait ToKey: Copy {
    /// The key.
    fn key<'s>(self, cx: &Cx<'s>) -> Key<'s>;
}

impl ToKey for Key<'_> {
    #[inline(always)]
    fn key<'s>(self, cx: &Cx<'s>) -> Key<'s> {
        Key(cx.root(self.raw()))
    }
}

impl ToKey for Name {
    #[inline(always)]
    fn key<'s>(self, cx: &Cx<'s>) -> Key<'s> {
        Key(self.value(cx))
    }
}

impl ToKey for &str {
    fn key<'s>(self, cx: &Cx<'s>) -> Key<'s> {
        if self.is_ascii() {
            Chars::Latin1(self.as_bytes()).key(cx)
        } else {
            cx.string(self).key(cx)
        }
    }
}

impl ToKey for Chars<'_> {
    fn key<'s>(self, cx: &Cx<'s>) -> Key<'s> {
        Key(cx.root(cx.vm.key_of_chars(self)))
    }
}

impl ToKey for Str<'_> {
    #[inline]
    fn key<'s>(self, cx: &Cx<'s>) -> Key<'s> {
        Key(cx.root(self.gc().key(cx.vm)))
    }
}

impl ToKey for u64 {
    #[inline]
    fn key<'s>(self, cx: &Cx<'s>) -> Key<'s> {
        match u32::try_from(self) {
            Ok(index) if index != u32::MAX => Key(Value::immediate(Raw::index_key(index))),
            _ => cx.number_to_string(self as f64).key(cx),
        }
    }
}
