//! The table of the functions that compiled code calls.

use std::cell::Cell;

use rkyv::{Archive, Deserialize, Serialize};
use surmise::ir::{Convention, Signature, Type};

use super::{leaves, services};
use crate::feedback::PropertyCache;
use crate::function::{Code, Frame};
use crate::heap::{Gc, Header};
use crate::object::ObjectCell;
use crate::operations::{Relation, property};
use crate::raw::Raw;
use crate::string::StringCell;
use crate::vm::Vm;

/// A Rust type that crosses to compiled code.
trait Passed {
    const TYPE: Type;
}

macro_rules! passed_as {
    ($($ty:ident: $($type:ty),+;)+) => {$($(
        impl Passed for $type {
            const TYPE: Type = Type::$ty;
        }
    )+)+};
}

passed_as! {
    I32: i32, u32, Relation;
    F64: f64;
    Tagged: Raw;
    Ref: Gc<Header>, Object, Text;
    Ptr: &Vm, &Cell<Raw>, &PropertyCache, *const Raw, *mut Frame, Gc<Code>;
}

type Object = Gc<ObjectCell>;
type Text = Gc<StringCell>;

macro_rules! helpers {
    ($($convention:ident {$(
        $(#[doc = $doc:literal])+
        $name:ident = $module:ident::$function:ident($($parameter:ty),*) $(-> $result:ty)?;
    )+})+) => {
        /// A function that compiled code calls. Most take the VM first. An *attempt* gives the hole,
        /// or zero, if it has done nothing.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
        pub enum Helper {
            $($($(#[doc = $doc])+ $name,)+)+
        }

        impl Helper {
            /// Every helper, in the order of the discriminants.
            pub const ALL: &[Helper] = &[$($(Helper::$name,)+)+];

            /// How it is called. The effects are those of any call.
            pub fn signature(self) -> Signature {
                match self {$($(
                    Helper::$name => Signature::new(
                        Convention::$convention,
                        &[$(<$parameter>::TYPE),*],
                        &[$(<$result>::TYPE)?],
                    ),
                )+)+}
            }

            pub(super) fn address(self) -> usize {
                match self {$($(
                    Helper::$name => {
                        let function: extern "C" fn($($parameter),*) $(-> $result)? = $module::$function;
                        function as usize
                    }
                )+)+}
            }
        }
    };
}

helpers! {
    Helper {
        /// Interprets the instruction at an offset of some code, with an accumulator.
        Step = services::step(&Vm, Raw, Gc<Code>, u32) -> Raw;
        /// The same for one that had never run, in the unit of a function and an entry.
        StepUnvisited = services::step_unvisited(&Vm, Raw, Gc<Code>, u32, Gc<Code>, i32) -> Raw;
        /// A safepoint.
        Poll = services::poll(&Vm);
        /// Takes bytes from a nursery that is full. It does not collect.
        Allocate = services::allocate(&Vm, u32) -> Object;
        /// Raises the error for a full stack.
        OverflowStack = services::overflow_stack(&Vm) -> Raw;
        /// The shape of what a `new.target` creates, or undefined.
        InstanceShape = services::instance_shape(&Vm, Object) -> Raw;
    }
    C {
        /// Remembers a slot of an old cell.
        RecordWrite = leaves::record_write(&Vm, Gc<Header>, &Cell<Raw>);
        /// An attempt to load a property of a receiver through a cache.
        LoadNamed = property::probe_load(&Vm, Raw, &PropertyCache) -> Raw;
        /// An attempt to store a value in a receiver through a cache.
        StoreNamed = property::probe_store(&Vm, Raw, Raw, &PropertyCache) -> u32;
        /// An attempt to load a receiver's member with a private name.
        LoadPrivate = leaves::load_private(Raw, Raw, &PropertyCache) -> Raw;
        /// An attempt to store such a member, or with undefined as the name to define a property.
        StoreOwn = leaves::store_own(&Vm, Raw, Raw, Raw, &PropertyCache) -> u32;
        /// An attempt at `receiver[key]`.
        LoadKeyed = leaves::load_keyed(&Vm, Raw, Raw) -> Raw;
        /// An attempt at `receiver[key] = value`.
        StoreKeyed = leaves::store_keyed(&Vm, Raw, Raw, Raw) -> u32;
        /// An attempt to store or add a dense element.
        StoreElement = leaves::store_element(&Vm, Object, u32, Raw) -> u32;
        /// An attempt at `receiver.hasOwnProperty(key)`.
        HasOwn = leaves::has_own(&Vm, Raw, Raw) -> Raw;
        /// An attempt at `key in receiver`, with the receiver first.
        HasProperty = leaves::has_property(&Vm, Raw, Raw) -> Raw;
        /// Makes room for a slot of the overflow store.
        GrowOverflow = leaves::grow_overflow(&Vm, Object, u32);
        /// An attempt at `value instanceof target`.
        InstanceOf = leaves::instance_of(&Vm, Raw, Raw) -> Raw;
        /// The prototype of an object that is no proxy.
        PrototypeOf = leaves::prototype_of(&Vm, Raw) -> Raw;
        /// An attempt at `+`.
        Add = leaves::add(&Vm, Raw, Raw) -> Raw;
        /// An attempt at a comparison other than `===`.
        Compare = leaves::compare(&Vm, Relation, Raw, Raw) -> Raw;
        /// `===`.
        IsIdentical = leaves::is_identical(&Vm, Raw, Raw) -> u32;
        /// ToBoolean.
        IsTruthy = leaves::is_truthy(Raw) -> u32;
        /// `typeof`.
        TypeOf = leaves::type_of(&Vm, Raw) -> Raw;
        /// Turns a rope into a slice.
        Flatten = leaves::flatten(&Vm, Text);
        /// The string of one code unit, or the empty one for a negative number.
        Character = leaves::character(&Vm, i32) -> Text;
        /// ToInt32.
        ToInt32 = leaves::to_int32(f64) -> i32;
        /// `%`.
        Remainder = leaves::remainder(f64, f64) -> f64;
        /// `**`.
        Power = leaves::power(f64, f64) -> f64;
        /// `Math.sin`.
        Sin = leaves::sin(f64) -> f64;
        /// `Math.cos`.
        Cos = leaves::cos(f64) -> f64;
        /// `Math.exp`.
        Exp = leaves::exp(f64) -> f64;
        /// `Math.log`.
        Log = leaves::ln(f64) -> f64;
        /// An attempt at the next key of a `for`-`in` loop, which is undefined after the last.
        NextKey = leaves::next_key(Raw, Raw) -> Raw;
        /// A context with a parent and a size.
        NewContext = leaves::new_context(&Vm, Raw, u32) -> Raw;
        /// A copy of a context.
        CloneContext = leaves::clone_context(&Vm, Raw) -> Raw;
        /// An attempt to create the receiver for a `new.target`.
        NewInstance = leaves::new_instance(&Vm, Object) -> Raw;
        /// The arguments of a compiled function, as elements.
        GatherArguments = leaves::gather_arguments(&Vm, *const Raw, u32, Raw, Raw, Raw) -> Raw;
        /// The arguments of an interpreted frame, as elements.
        FrameArguments = leaves::frame_arguments(&Vm, *mut Frame) -> Raw;
        /// Such elements without the first few.
        RestElements = leaves::rest_elements(&Vm, Raw, u32) -> Raw;
    }
}
