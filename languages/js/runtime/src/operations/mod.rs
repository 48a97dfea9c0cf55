//! The generic operations: the complete meaning of each instruction, without its fast paths.
//!
//! The interpreter calls them through the functions in this file. Each takes the
//! VM and raw operands, and returns its result or [`Raw::THROWN`]. Each may collect.

pub mod arithmetic;
mod binding;
mod create;
pub mod property;

use std::cell::Cell;

pub use arithmetic::{Binary, Relation, Unary};

use crate::cx::Cx;
use crate::error::Result;
use crate::feedback::{GlobalCache, Keyed, Operands, PropertyCache};
use crate::function::{Code, Frame};
use crate::handle::Value;
use crate::heap::Gc;
use crate::raw::Raw;
use crate::vm::Vm;
use crate::{coroutine, global, iterate, module};

/// An operand as it crosses the boundary, and what an operation gets in its place.
trait Argument<'s> {
    type Rooted;
    fn root(self, cx: &Cx<'s>) -> Self::Rooted;
}

impl<'s> Argument<'s> for Raw {
    type Rooted = Value<'s>;

    #[inline(always)]
    fn root(self, cx: &Cx<'s>) -> Value<'s> {
        cx.root(self)
    }
}

macro_rules! passed_as_they_are {
    ($($type:ty),+) => {$(
        impl<'s> Argument<'s> for $type {
            type Rooted = Self;

            #[inline(always)]
            fn root(self, _: &Cx<'s>) -> Self {
                self
            }
        }
    )+};
}

/// The two registers of an iteration.
pub type Pair = [Cell<Raw>; 2];

passed_as_they_are! {
    bool, u32, Binary, Unary, Relation, Gc<Code>, *mut Frame, &Cell<Raw>, &Pair,
    &Operands, &Keyed, &PropertyCache, &GlobalCache
}

#[inline(always)]
fn status<'s>(result: Result<impl Into<Value<'s>>>) -> Raw {
    result.map_or(Raw::THROWN, |value| value.into().raw())
}

macro_rules! operations {
    ($($module:ident::$name:ident($($operand:ident: $type:ty),*);)+) => {
        $(
            #[inline(never)]
            pub fn $name(vm: &Vm, $($operand: $type),*) -> Raw {
                let cx = &mut Cx::new(vm);
                $(let $operand = $operand.root(cx);)*
                status($module::$name(cx, $($operand),*))
            }
        )+
    };
}

operations! {
    arithmetic::binary(operator: Binary, left: Raw, right: Raw, feedback: &Operands);
    arithmetic::unary(operator: Unary, operand: Raw, feedback: &Operands);
    arithmetic::compare(relation: Relation, left: Raw, right: Raw, feedback: &Operands);
    arithmetic::to_string(value: Raw);
    arithmetic::to_object(value: Raw);
    arithmetic::to_key(value: Raw);

    property::get_named(object: Raw, cache: &PropertyCache, code: Gc<Code>);
    property::set_named(object: Raw, value: Raw, cache: &PropertyCache, code: Gc<Code>);
    property::define_named(object: Raw, value: Raw, cache: &PropertyCache, code: Gc<Code>);
    property::get_keyed(object: Raw, key: Raw, feedback: &Keyed);
    property::set_keyed(object: Raw, key: Raw, value: Raw, feedback: &Keyed);
    property::define_keyed(object: Raw, key: Raw, value: Raw, flags: u32);
    property::delete(object: Raw, key: Raw, is_strict: bool);
    property::has_property(key: Raw, object: Raw);
    property::instance_of(value: Raw, target: Raw);
    property::check_coercible(object: Raw);
    property::get_super_base(method: Raw);
    property::get_super(base: Raw, key: Raw, receiver: Raw);
    property::set_super(base: Raw, key: Raw, value: Raw, receiver: Raw, is_strict: bool);
    property::get_private(object: Raw, name: Raw, cache: &PropertyCache, code: Gc<Code>);
    property::set_private(object: Raw, name: Raw, value: Raw, cache: &PropertyCache, code: Gc<Code>);
    property::define_private(object: Raw, name: Raw, value: Raw, flags: u32);
    property::has_private(object: Raw, name: Raw);

    global::load_global(cache: &GlobalCache);
    global::store_global(value: Raw, cache: &GlobalCache);
    global::initialize_global(name: Raw, value: Raw);
    global::define_global_function(name: Raw, function: Raw, is_deletable: bool);
    global::store_global_var(name: Raw, value: Raw);
    global::delete_global(name: Raw);

    binding::declare_globals(code: Gc<Code>, declarations: u32);
    binding::has_binding(object: Raw, name: Raw);
    binding::get_binding(object: Raw, name: Raw, is_strict: bool);
    binding::set_binding(object: Raw, name: Raw, value: Raw, is_strict: bool);
    binding::call_eval(callee: Raw, receiver: Raw, arguments: Raw, context: Raw, code: Gc<Code>, site: u32);
    binding::coerce_this(this: Raw);
    binding::check_derived_result(result: Raw, this: Raw);
    binding::get_super_constructor(constructor: Raw);
    binding::throw_uninitialized(name: Raw);
    binding::throw_error(message: Raw, is_reference_error: bool);
    binding::throw_not_callable(callee: Raw, is_construction: bool);
    binding::poll();

    create::create_receiver(new_target: Raw);
    create::create_class(constructor: Gc<Code>, context: Raw, heritage: Raw, prototype: &Cell<Raw>);
    create::set_function_name(function: Raw, key: Raw, flags: u32);
    create::initialize_fields(object: Raw, class: Raw);
    create::copy_properties(target: Raw, source: Raw, excluded: Raw);
    create::append(array: Raw, value: Raw);
    create::append_spread(array: Raw, iterable: Raw);
    create::create_regexp(code: Gc<Code>, literal: u32);
    create::get_template(code: Gc<Code>, pieces: u32);
    create::get_iterator(iterable: Raw, iteration: &Pair, mode: u32);
    create::iterator_step(iteration: &Pair);
    create::iterator_return(iteration: &Pair);
    create::check_iterator_result(result: Raw);

    iterate::enumerate_keys(subject: Raw, iteration: &Pair);
    iterate::next_key(iteration: &Pair);
    coroutine::start_generator(frame: *mut Frame);
    coroutine::start_async(frame: *mut Frame);
    module::import_dynamically(specifier: Raw);
    module::import_meta();
}
