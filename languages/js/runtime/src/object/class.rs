//! The classes of object, and their internal slots.

macro_rules! classes {
    ($($(#[doc = $doc:literal])+ $name:ident $(= $value:literal)?: $private:literal + $open:literal,)+) => {
        /// What kind of object something is, which fixes its internal slots and exotic behaviour.
        ///
        /// The slots named here can be read with [`Object::internal`](crate::Object::internal).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(u8)]
        pub enum Class {
            $($(#[doc = $doc])+ $name $(= $value)?,)+
        }

        impl Class {
            /// How many inline slots only the VM may touch, and how many open ones follow them.
            #[inline]
            pub(crate) const fn slots(self) -> (u8, u8) {
                match self {
                    $(Class::$name => ($private, $open),)+
                }
            }
        }
    };
}

classes! {
    /// A plain object.
    Ordinary = 16: 0 + 0,
    /// An array.
    Array: 1 + 0,
    /// An `arguments` object that is a copy.
    Arguments: 0 + 0,
    /// A closure, a native function or a bound function.
    Function: 3 + 0,
    /// A proxy of a function.
    CallableProxy: 3 + 0,
    /// A proxy of another object.
    Proxy: 3 + 0,
    /// A typed array.
    TypedArray: 4 + 0,
    /// A string object: its string.
    String: 0 + 1,
    /// An `arguments` object that aliases parameters.
    MappedArguments: 2 + 0,
    /// The namespace of a module.
    Namespace: 0 + 0,
    /// The global object.
    Global: 0 + 0,
    /// The variables that sloppy `eval` has added to a function.
    Variables: 0 + 0,
    /// A promise.
    Promise: 3 + 0,
    /// A generator.
    Generator: 4 + 0,
    /// An asynchronous generator.
    AsyncGenerator: 5 + 0,
    /// The state of a call of an async function.
    AsyncCall: 5 + 0,
    /// An array buffer.
    ArrayBuffer: 1 + 0,
    /// A `Map`.
    Map: 1 + 0,
    /// A `Set`.
    Set: 1 + 0,
    /// A `WeakMap`.
    WeakMap: 1 + 0,
    /// A `WeakSet`.
    WeakSet: 1 + 0,
    /// A `WeakRef`, which is a weak table with one entry.
    WeakRef: 1 + 0,
    /// A `FinalizationRegistry`, which is a weak table of its tokens.
    FinalizationRegistry: 1 + 0,
    /// An object that holds only Rust data.
    Host: 1 + 0,
    /// A regular expression, with Rust data: its source and flags.
    RegExp: 1 + 2,
    /// An error.
    Error: 0 + 0,
    /// A boolean object: its boolean.
    Boolean: 0 + 1,
    /// A number object: its number.
    Number: 0 + 1,
    /// A symbol object: its symbol.
    Symbol: 0 + 1,
    /// A big integer object: its integer.
    BigInt: 0 + 1,
    /// A date: its time value.
    Date: 0 + 1,
    /// A data view: its buffer, offset and length.
    DataView: 0 + 3,
    /// An array iterator: its object, next index and [`ArrayIteration`](crate::ArrayIteration).
    ArrayIterator: 0 + 3,
    /// A string iterator: its string and next index.
    StringIterator: 0 + 2,
    /// A map iterator: its map, what it yields, and the two parts of its cursor.
    MapIterator: 0 + 4,
    /// A set iterator, with the slots of a map iterator.
    SetIterator: 0 + 4,
    /// The iterator of `matchAll`: its matcher, its string, and whether it is global and Unicode.
    RegExpStringIterator: 0 + 4,
    /// An asynchronous view of an iterator: that iterator and its `next` method.
    AsyncFromSyncIterator: 0 + 2,
}

impl Class {
    #[inline]
    pub(crate) const fn internal_slots(self) -> u8 {
        self.slots().0 + self.slots().1
    }

    /// Whether its objects can be called.
    #[inline(always)]
    pub fn is_callable(self) -> bool {
        matches!(self, Class::Function | Class::CallableProxy)
    }

    /// Whether its objects are proxies.
    #[inline(always)]
    pub fn is_proxy(self) -> bool {
        matches!(self, Class::Proxy | Class::CallableProxy)
    }

    /// Whether its objects have or intercept indices that are not in their elements.
    #[inline(always)]
    pub(crate) fn has_exotic_indices(self) -> bool {
        (Class::CallableProxy as u8..=Class::Namespace as u8).contains(&(self as u8))
    }

    /// Whether an object of it is valid with all its internal slots undefined.
    pub(crate) fn can_start_blank(self) -> bool {
        !self.is_callable()
            && !matches!(self, Class::Proxy | Class::TypedArray | Class::MappedArguments)
            && !matches!(
                self,
                Class::Namespace
                    | Class::Promise
                    | Class::Generator
                    | Class::AsyncGenerator
                    | Class::AsyncCall
            )
    }
}
