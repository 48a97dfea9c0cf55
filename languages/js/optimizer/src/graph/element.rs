//! Loads and stores at an index: of dense elements, typed arrays and strings.

use surmise::ir::Type::{F32, F64, I32, I64, Ptr, Tagged};
use surmise::ir::{Access, Label, Op, Reason, Type, Value, Width};
use surmise::vm::NanBoxing;
use surmise_js_bytecode::Reg;
use surmise_js_runtime::layout::{cells, header, objects, tag, value};
use surmise_js_runtime::tier::{Fact, Helper, Keyed, Site, Unvisited, seen};
use surmise_js_runtime::{Class, ElementType};

use super::arithmetic::ODDBALLS;
use super::{Form, Graph};
use crate::cells::{Cells, fixed, header_bits};
use crate::emit::Emit;

/// The types of typed array that are accessed inline, each with how an element lies in memory.
const TYPED: [(ElementType, Type, Width); 9] = [
    (ElementType::Int8, I32, Width::S8),
    (ElementType::Uint8, I32, Width::U8),
    (ElementType::Uint8Clamped, I32, Width::U8),
    (ElementType::Int16, I32, Width::S16),
    (ElementType::Uint16, I32, Width::U16),
    (ElementType::Int32, I32, Width::Full),
    (ElementType::Uint32, I32, Width::Full),
    (ElementType::Float32, F32, Width::Full),
    (ElementType::Float64, F64, Width::Full),
];

#[derive(Clone, Copy)]
enum Receiver {
    Typed((ElementType, Type, Width)),
    Dense,
    String,
}

/// The bits of [`Keyed::element_kinds`] for a kind, with holes and without.
const fn kinds(kind: u8) -> u8 {
    1 << kind | 1 << (kind | tag::HOLEY_ELEMENTS)
}

const INTEGER_ELEMENTS: u8 = 0;

/// The one kind that a site has met, holes aside, and whether that came with holes.
fn only_kind(seen: u8) -> Option<(u8, bool)> {
    let all = [INTEGER_ELEMENTS, tag::DOUBLE_ELEMENTS, tag::GENERIC_ELEMENTS];
    all.into_iter()
        .find(|&kind| seen != 0 && seen & !kinds(kind) == 0)
        .map(|kind| (kind, seen != 1 << kind))
}

impl Graph<'_, '_> {
    pub(super) fn elements_of(&mut self, object: Value) -> Value {
        let elements =
            self.b.load_field(Tagged, object, Access::new(self.heaps.storage, objects::ELEMENTS));
        self.b.as_cell(elements)
    }

    pub(super) fn length_of(&mut self, elements: Value) -> Value {
        self.b.load_field(I32, elements, Access::new(self.heaps.length, cells::STORE_LENGTH))
    }

    pub(super) fn first_element(&self) -> Access {
        Access::new(self.heaps.element, cells::STORE_VALUES)
    }

    /// Compares the kind of some elements with another.
    fn kind_is(&mut self, elements: Value, op: Op, kind: u8) -> Value {
        let own = self.b.header_byte(elements, self.heaps.element_kind, header::VARIANT);
        self.b.binary_with(op, own, header_bits(header::VARIANT, kind))
    }

    fn has_kind(&mut self, elements: Value, (kind, is_holey): (u8, bool)) -> Value {
        let own = self.b.header_byte(elements, self.heaps.element_kind, header::VARIANT);
        let holes = header_bits(header::VARIANT, if is_holey { tag::HOLEY_ELEMENTS } else { 0 });
        let own = self.b.binary_with(Op::And, own, !holes);
        self.b.binary_with(Op::Eq, own, header_bits(header::VARIANT, kind))
    }

    pub(super) fn check_index(&mut self, index: Value, length: Value) {
        let is_within = self.b.binary(Op::LtU, index, length);
        self.check(is_within, Reason::BOUNDS);
    }

    /// An index. No feedback tells of one that is boxed as a double, but a failed guess does.
    pub(super) fn index(&mut self, key: Value) -> Value {
        if !self.has_failed {
            return self.int(key);
        }
        self.any_number(key);
        let index = self.b.operation(self.snapshot.world.operations.truncate, &[key]);
        let (number, back) = (self.b.convert(Op::Unbox, F64, key), self.b.widen(index));
        let is_exact = self.b.binary(Op::FEq, number, back);
        self.check(is_exact, Reason::TYPE);
        index
    }

    /// The receivers that a keyed site is specialized for, or else the form that it gets.
    fn receivers(&mut self, slot: u32) -> Result<(Keyed, Vec<Receiver>), Form> {
        let keyed = match self.site(slot) {
            Some(&Site::Keyed(keyed)) => keyed,
            _ if self.snapshot.input.unvisited == Unvisited::Generic => return Err(Form::Generic),
            _ => return Err(Form::Unvisited),
        };
        let typed = TYPED
            .into_iter()
            .filter(|it| keyed.element_types >> it.0 as u8 & 1 != 0)
            .map(Receiver::Typed);
        let others =
            [(keyed.element_kinds != 0, Receiver::Dense), (keyed.string, Receiver::String)];
        let receivers: Vec<_> = typed
            .chain(others.into_iter().filter_map(|(is_met, it)| is_met.then_some(it)))
            .collect();
        if keyed.other || keyed.element_types >> TYPED.len() != 0 {
            self.expect_misses();
        }
        if receivers.is_empty() { Err(Form::Generic) } else { Ok((keyed, receivers)) }
    }

    fn check_receiver(&mut self, cell: Value, receiver: Receiver, next: Option<Label>) {
        let holds = match receiver {
            Receiver::Dense => self.b.has_kind(cell, tag::OBJECT),
            Receiver::String => self.b.has_kind(cell, tag::STRING),
            Receiver::Typed((element_type, ..)) => {
                let is_typed = self.b.has_class(cell, Class::TypedArray);
                self.check_or(is_typed, next, Reason::CLASS);
                let own = self.b.fixed_byte(cell, objects::TYPED_ELEMENT_TYPE);
                self.b.binary_with(Op::Eq, own, element_type as i64)
            }
        };
        self.check_or(holds, next, Reason::CLASS);
    }

    pub(super) fn get_keyed(&mut self, object: Reg, slot: u32) -> Form {
        let (keyed, receivers) = match self.receivers(slot) {
            Ok(found) => found,
            Err(form) => return form,
        };
        if keyed.out_of_bounds {
            self.expect_misses();
        }
        let (receiver, key) = (self.get(object), self.acc());
        let (cell, index) = (self.cell(receiver), self.index(key));
        self.choose(&receivers, |this, &receiver, next| {
            this.check_receiver(cell, receiver, next);
            let value = match receiver {
                Receiver::Typed(typed) => this.load_typed(cell, index, typed),
                Receiver::Dense => this.load_dense(cell, index, keyed.element_kinds),
                Receiver::String => {
                    let unit = this.code_unit(cell, index);
                    this.help(Helper::Character, &[unit])
                }
            };
            this.set_acc(value);
        });
        Form::Special
    }

    pub(super) fn code_unit(&mut self, string: Value, index: Value) -> Value {
        let length = self.b.string_length(string);
        self.check_index(index, length);
        self.b.operation(self.snapshot.world.operations.code_unit, &[string, index])
    }

    /// An element that is in bounds and no hole. `seen` has the kinds that are to be expected.
    pub(super) fn load_dense(&mut self, object: Value, index: Value, seen: u8) -> Value {
        let elements = self.elements_of(object);
        let length = self.length_of(elements);
        self.check_index(index, length);
        // All kinds hold tagged values, so knowing one only spares the test of a number.
        let only =
            only_kind(seen).filter(|&(kind, _)| kind != tag::GENERIC_ELEMENTS && !self.has_failed);
        if let Some(only) = only {
            let has_kind = self.has_kind(elements, only);
            self.check(has_kind, Reason::TYPE);
        }
        let element = self.b.load_element(Tagged, elements, index, self.first_element());
        if only.is_none_or(|(_, is_holey)| is_holey) {
            let is_present = self.b.is_not(element, value::HOLE);
            self.check(is_present, Reason::BOUNDS);
        }
        match only {
            Some((INTEGER_ELEMENTS, _)) => self.b.as_int(element),
            Some(_) => {
                let bits = self.b.convert(Op::Bitcast, I64, element);
                let bits =
                    self.b.binary_with(Op::Sub, bits, NanBoxing::encode(F64, 0).cast_signed());
                self.b.convert(Op::Bitcast, F64, bits)
            }
            None => element,
        }
    }

    /// The address of the elements of a typed array, once an index is known to be among them.
    fn typed_data(&mut self, array: Value, index: Value) -> Value {
        let length = self.b.load_field(
            I32,
            array,
            Access::new(self.heaps.typed_length, objects::TYPED_LENGTH),
        );
        self.check_index(index, length);
        // Reloading it after a call keeps the array, and so its buffer, alive until here.
        self.b.load_field(Ptr, array, Access::new(self.heaps.typed_length, objects::TYPED_DATA))
    }

    fn load_typed(
        &mut self,
        array: Value,
        index: Value,
        (element_type, ty, width): (ElementType, Type, Width),
    ) -> Value {
        let data = self.typed_data(array, index);
        let element = self.b.load_element(
            ty,
            data,
            index,
            Access::new(self.heaps.typed_data, 0).width(width),
        );
        match element_type {
            ElementType::Float32 => self.b.unary(Op::Promote, element),
            ElementType::Uint32 => {
                let (is_large, int) =
                    (self.b.binary_with(Op::LtS, element, 0), self.b.boxed(element));
                let number = self.b.convert(Op::FromUnsigned, F64, element);
                let number = self.b.boxed(number);
                self.b.select(is_large, number, int)
            }
            _ => element,
        }
    }

    pub(super) fn set_keyed(&mut self, object: Reg, key: Reg, slot: u32) -> Form {
        let (keyed, receivers) = match self.receivers(slot) {
            Ok(found) => found,
            Err(form) => return form,
        };
        let only =
            only_kind(keyed.element_kinds).filter(|_| !keyed.out_of_bounds && !self.has_failed);
        if keyed.element_kinds != 0 && only.is_none() && !self.snapshot.input.has_plain_indices {
            return Form::Generic;
        }
        let (receiver, key, value) = (self.get(object), self.get(key), self.acc());
        let (cell, index) = (self.cell(receiver), self.index(key));
        self.choose(&receivers, |this, &receiver, next| {
            this.check_receiver(cell, receiver, next);
            match (receiver, only) {
                (Receiver::Typed(typed), _) => this.store_typed(cell, index, value, typed),
                (_, Some(only)) => this.overwrite(cell, index, value, only),
                (_, None) => {
                    let is_plain = this.b.has_class_within(cell, Class::Ordinary, Class::Arguments);
                    this.check(is_plain, Reason::CLASS);
                    this.put(
                        cell,
                        index,
                        value,
                        keyed.element_kinds & kinds(tag::DOUBLE_ELEMENTS) != 0,
                    );
                }
            }
        });
        self.is_repeatable = false;
        Form::Special
    }

    fn store_typed(
        &mut self,
        array: Value,
        index: Value,
        value: Value,
        (element_type, ty, width): (ElementType, Type, Width),
    ) {
        let element = match element_type {
            ElementType::Float64 => self.any_number(value),
            ElementType::Float32 => {
                let number = self.any_number(value);
                self.b.unary(Op::Demote, number)
            }
            ElementType::Uint8Clamped => {
                let number = self.any_number(value);
                let rounded = self.b.unary(Op::FNearest, number);
                let (int, most) =
                    (self.b.convert(Op::ToUnsigned, I32, rounded), self.b.i32(u8::MAX.into()));
                let fits = self.b.binary(Op::LeU, int, most);
                self.b.select(fits, int, most)
            }
            _ => self.truncated(value, ODDBALLS, seen::LEFT_DOUBLE),
        };
        let width = match width.bytes(ty, 64) {
            1 => Width::U8,
            2 => Width::U16,
            _ => Width::Full,
        };
        let data = self.typed_data(array, index);
        self.b.store_element(
            data,
            index,
            element,
            Access::new(self.heaps.typed_data, 0).width(width),
        );
    }

    /// Replaces an element of the one kind that the site has met.
    fn overwrite(
        &mut self,
        object: Value,
        index: Value,
        value: Value,
        only @ (kind, is_holey): (u8, bool),
    ) {
        let elements = self.elements_of(object);
        let (length, has_kind) = (self.length_of(elements), self.has_kind(elements, only));
        self.check_index(index, length);
        self.check(has_kind, Reason::TYPE);
        if is_holey {
            let old = self.b.load_element(Tagged, elements, index, self.first_element());
            let is_present = self.b.is_not(old, value::HOLE);
            self.check(is_present, Reason::BOUNDS);
        }
        let element = match kind {
            INTEGER_ELEMENTS => self.int(value),
            tag::DOUBLE_ELEMENTS => self.any_number(value),
            _ => value,
        };
        let element = self.b.boxed(element);
        self.b.store_element(elements, index, element, self.first_element());
    }

    /// Stores or adds an element of any kind, in an object that has no exotic indices.
    pub(super) fn put(&mut self, object: Value, index: Value, value: Value, expects_doubles: bool) {
        self.assume(Fact::PlainIndices);
        let elements = self.elements_of(object);
        let (length, capacity) = (
            self.length_of(elements),
            self.b.load_field(I32, elements, fixed(cells::STORE_CAPACITY)),
        );
        let [fits, rare, done] = [(); 3].map(|()| self.b.label());
        self.b.mark_cold(rare);
        for (op, limit) in [(Op::LeU, length), (Op::LtU, capacity)] {
            let is_within = self.b.binary(op, index, limit);
            self.b.jump_unless(is_within, rare);
        }
        let offer = |this: &mut Self, element: Value| {
            this.b.push(element);
            this.b.jump(fits);
        };
        let is_numeric = self.kind_is(elements, Op::LtU, tag::GENERIC_ELEMENTS);
        self.b.begin_if(is_numeric);
        let is_integral = self.kind_is(elements, Op::LtU, tag::DOUBLE_ELEMENTS);
        if expects_doubles {
            let is_double = self.b.not(is_integral);
            self.b.begin_if(is_double);
            let is_number = self.b.unary(Op::IsNumber, value);
            self.b.jump_unless(is_number, rare);
            let number = self.b.convert(Op::Unbox, F64, value);
            let number = self.b.boxed(number);
            offer(self, number);
            self.b.end();
        }
        let is_int = self.b.unary(Op::IsInt, value);
        [is_integral, is_int].into_iter().for_each(|holds| self.b.jump_unless(holds, rare));
        self.b.end();
        offer(self, value);

        self.b.bind(fits);
        let element = self.b.pop();
        self.b.store_element(elements, index, element, self.first_element());
        let appends = self.b.binary(Op::Eq, index, length);
        let length = self.b.binary(Op::Add, length, appends);
        self.store(elements, length, Access::new(self.heaps.length, cells::STORE_LENGTH));
        self.b.jump(done);
        self.b.bind(rare);
        self.attempt_effect(Helper::StoreElement, &[object, index, value]);
        self.b.bind(done);
    }

    pub(super) fn append(&mut self, array: Reg) -> Form {
        let (array, value) = (self.get(array), self.acc());
        if !self.snapshot.input.has_plain_indices || self.b.as_constant(value) == Some(value::HOLE)
        {
            return Form::Generic;
        }
        self.push(array, value, false);
        Form::Special
    }

    /// Adds an element at the end of an array, and gives the new length.
    pub(super) fn push(&mut self, array: Value, value: Value, expects_doubles: bool) -> Value {
        let array = self.b.as_cell(array);
        let elements = self.elements_of(array);
        let length = self.length_of(elements);
        self.put(array, length, value, expects_doubles);
        self.b.binary_with(Op::Add, length, 1)
    }
}
