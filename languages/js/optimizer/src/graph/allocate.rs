//! Creates objects, arrays, closures and contexts inline, where escape analysis can remove them.

use surmise::ir::Type::{I64, Tagged};
use surmise::ir::{Access, Heap, Op, Value};
use surmise_js_bytecode::{Constant, Instruction, Reg};
use surmise_js_runtime::Class;
use surmise_js_runtime::layout::{cells, header, objects, slots, tag};
use surmise_js_runtime::tier::{
    Callee, CommonShape, Fact, FunctionKey, Helper, Instance, Recipe, ShapeKey, Site, local,
};

use super::{Form, Graph, Hint};
use crate::cells::{fixed, header_bits, new_header};
use crate::emit::Emit;

/// A value for a slot, and the heap through which that is read. What nothing reads before it is
/// overwritten is stored as immutable, so that it disturbs no other load.
pub type Slot = (Value, Heap);

impl Graph<'_, '_> {
    fn allocate(&mut self, head: &[(Value, Access)], first_slot: i32, slots: &[Slot]) -> Value {
        let bytes = self.b.i32(first_slot + 8 * slots.len() as i32);
        let cell = self.b.allocate(bytes, None);
        let slots = slots
            .iter()
            .zip(0..)
            .map(|(&(value, heap), index)| (value, Access::new(heap, first_slot + 8 * index)));
        head.iter()
            .copied()
            .chain(slots)
            .for_each(|(value, access)| self.b.store_field(cell, value, access));
        self.b.boxed(cell)
    }

    /// A store with a word of the header. `heaps` are those of that word and of the length.
    fn new_store(&mut self, word: Value, heaps: [Heap; 2], slots: &[Slot]) -> Value {
        let (zero, length) = (self.b.i32(0), self.b.i32(slots.len() as i32));
        let head = [
            (zero, fixed(header::SHAPE)),
            (word, Access::new(heaps[0], header::KIND)),
            (length, Access::new(heaps[1], cells::STORE_LENGTH)),
            (length, fixed(cells::STORE_CAPACITY)),
        ];
        self.allocate(&head, cells::STORE_VALUES, slots)
    }

    pub(super) fn new_context(&mut self, slots: &[Slot]) -> Value {
        let word = self.b.i32(new_header(tag::STORE, 0, 0));
        self.new_store(word, [Heap::IMMUTABLE; 2], slots)
    }

    /// Elements whose kind is in its place in `kind`.
    fn new_elements(&mut self, kind: Value, values: &[Value]) -> Value {
        let word = self.b.binary_with(Op::Or, kind, new_header(tag::STORE, 0, 0).into());
        let slots: Vec<_> = values.iter().map(|&value| (value, self.heaps.element)).collect();
        self.new_store(word, [self.heaps.element_kind, self.heaps.length], &slots)
    }

    pub(super) fn generic_elements(&mut self, values: &[Value]) -> Value {
        let kind = self.b.i32(header_bits(header::VARIANT, tag::GENERIC_ELEMENTS) as i32);
        self.new_elements(kind, values)
    }

    fn new_object(
        &mut self,
        class: Class,
        shape: ShapeKey,
        elements: Option<Value>,
        slots: &[Slot],
    ) -> Value {
        let is_indexed = matches!(class, Class::Array | Class::Arguments);
        let elements = elements.unwrap_or_else(|| self.constant_cell(Recipe::EmptyElements));
        let head = [
            (self.shape_id(shape), Access::new(self.heaps.shape, header::SHAPE)),
            (
                self.b.i32(new_header(tag::OBJECT, class as u8, slots.len() as u8)),
                fixed(header::KIND),
            ),
            (self.b.undefined(), fixed(objects::OVERFLOW)),
            (
                elements,
                Access::new(
                    if is_indexed { self.heaps.storage } else { Heap::IMMUTABLE },
                    objects::ELEMENTS,
                ),
            ),
        ];
        self.allocate(&head, objects::INLINE_SLOTS, slots)
    }

    pub(super) fn common_shape(&mut self, which: CommonShape) -> ShapeKey {
        let shapes = &self.snapshot.input.common_shapes;
        let key =
            shapes.iter().find(|it| it.0 == which).expect("the input has the common shapes").1;
        self.assume(Fact::Common(which, key));
        key
    }

    fn unset_slots(&mut self, count: u8) -> Vec<Slot> {
        vec![(self.b.undefined(), Heap::IMMUTABLE); count.into()]
    }

    pub(super) fn new_instance(&mut self, instance: Instance) -> Value {
        self.assume(Fact::Instance(instance));
        let slots = self.unset_slots(instance.slots);
        self.new_object(Class::Ordinary, instance.shape, None, &slots)
    }

    pub(super) fn empty_object(&mut self, capacity: u32) -> Form {
        if capacity > slots::OBJECT.into() {
            return Form::Generic;
        }
        let (shape, slots) =
            (self.common_shape(CommonShape::Object), self.unset_slots(slots::OBJECT));
        let object = self.new_object(Class::Ordinary, shape, None, &slots);
        self.set_acc(object);
        Form::Special
    }

    pub(super) fn object_literal(&mut self, keys: u32, first: Reg, count: u32, slot: u32) -> Form {
        let (Some(&Site::Literal(shape)), Constant::Keys(names)) =
            (self.site(slot), &self.function.bytecode.constants[keys as usize])
        else {
            return Form::Unvisited;
        };
        self.assume(Fact::Literal(self.function.key, keys, shape));
        let heaps = names.iter().map(|name| self.symbols.property(name));
        let slots: Vec<_> = self.list(first, count).into_iter().zip(heaps).collect();
        let object = self.new_object(Class::Ordinary, shape, None, &slots);
        self.set_acc(object);
        Form::Special
    }

    fn new_array(&mut self, elements: Option<Value>) -> Value {
        let (shape, sparse_length) = (self.common_shape(CommonShape::Array), self.unset_slots(1));
        self.new_object(Class::Array, shape, elements, &sparse_length)
    }

    /// An array of values that are no holes.
    pub(super) fn array_literal(&mut self, values: &[Value]) -> Value {
        let are_ints = values.iter().fold(self.b.i32(1), |all, &value| {
            let is_int = self.b.unary(Op::IsInt, value);
            self.b.binary(Op::And, all, is_int)
        });
        let [integers, generic] = [0, tag::GENERIC_ELEMENTS]
            .map(|kind| self.b.i32(header_bits(header::VARIANT, kind) as i32));
        let kind = self.b.select(are_ints, integers, generic);
        let elements = (!values.is_empty()).then(|| self.new_elements(kind, values));
        self.new_array(elements)
    }

    pub(super) fn rest_array(&mut self, skip: u32) -> Value {
        let arguments = self.b.local(local::ARGUMENTS);
        let Some(count) = self.argument_count else {
            let skip = self.b.i32(skip as i32);
            let elements = self.help(Helper::RestElements, &[arguments, skip]);
            return self.new_array(Some(elements));
        };
        let arguments = self.b.as_cell(arguments);
        let values: Vec<_> =
            (skip..count).map(|index| self.load_listed(arguments, index)).collect();
        let array = self.array_literal(&values);
        self.hints.insert(array, Hint::List(values.len() as u32));
        array
    }

    /// The element at a constant index that is in bounds.
    pub(super) fn load_listed(&mut self, elements: Value, index: u32) -> Value {
        let first = self.first_element();
        self.b.load_field(
            Tagged,
            elements,
            Access { offset: first.offset + 8 * index as i32, ..first },
        )
    }

    pub(super) fn arguments_shape(&mut self) -> (CommonShape, ShapeKey) {
        let info = &self.function.info;
        let is_strict = info.is_strict || !info.has_simple_parameters;
        let which =
            if is_strict { CommonShape::StrictArguments } else { CommonShape::SloppyArguments };
        (which, self.common_shape(which))
    }

    pub(super) fn arguments_object(&mut self) -> Form {
        // The object takes the elements for itself.
        if self
            .analysis
            .instructions
            .iter()
            .any(|it| matches!(it.instruction, Instruction::CreateRest(_)))
        {
            return Form::Generic;
        }
        let ((which, shape), elements) = (self.arguments_shape(), self.b.local(local::ARGUMENTS));
        let store = self.b.as_cell(elements);
        let length = self.length_of(store);
        let callee = match which {
            CommonShape::StrictArguments => self.constant_cell(Recipe::ArgumentsCallee),
            _ => self.b.local(local::CALLEE),
        };
        let slots = [
            (self.b.boxed(length), self.symbols.property(&"length".into())),
            (callee, Heap::IMMUTABLE),
            (self.constant_cell(Recipe::ArgumentsIterator), Heap::IMMUTABLE),
        ];
        let object = self.new_object(Class::Arguments, shape, Some(elements), &slots);
        self.hints.extend(self.argument_count.map(|count| (object, Hint::List(count))));
        self.set_acc(object);
        Form::Special
    }

    pub(super) fn closure(&mut self, constant: u32) -> Form {
        let key = match self.function.bytecode.constants[constant as usize] {
            Constant::Function(id, _) if !self.function.coroutines.contains(&id.0) => {
                FunctionKey { id: id.0, ..self.function.key }
            }
            _ => return Form::Generic,
        };
        let code = self.address(Recipe::Function(key));
        let values: [Value; slots::FUNCTION as usize] =
            [self.b.convert(Op::Bitcast, I64, code), self.context(0), self.b.undefined()];
        let shape = self.common_shape(CommonShape::Function);
        let closure = self.new_object(
            Class::Function,
            shape,
            None,
            &values.map(|value| (value, Heap::IMMUTABLE)),
        );
        self.hints.insert(closure, Hint::Function(Callee::Script(key)));
        self.set_acc(closure);
        Form::Special
    }
}
