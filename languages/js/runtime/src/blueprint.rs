//! Built-in objects, declared in static tables.
//!
//! A built-in is created when something first refers to it, and gets its properties when one of
//! them is first looked for. So a machine pays only for the built-ins that its scripts use.

use std::cell::{Cell, RefCell};

use rkyv::{Archive, Deserialize, Serialize};
use rustc_hash::FxHashMap;

use crate::cx::Cx;
use crate::function::{Builtin, Code, Native, NativeFunction};
use crate::heap::{Gc, Store, Visitor};
use crate::key::{Name, ToKey};
use crate::object::{Attributes, Class, DEFAULT_CAPACITY, Object, ObjectCell, Property, Shape};
use crate::raw::Raw;
use crate::vm::Vm;

/// The built-ins that the language itself refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are the intrinsics of the specification")]
pub enum Intrinsic {
    ObjectPrototype,
    FunctionPrototype,
    ArrayPrototype,
    ArrayValues,
    ArrayIteratorPrototype,
    ArrayIteratorNext,
    BooleanPrototype,
    NumberPrototype,
    StringPrototype,
    SymbolPrototype,
    BigIntPrototype,
    ErrorPrototype,
    RangeErrorPrototype,
    ReferenceErrorPrototype,
    SyntaxErrorPrototype,
    TypeErrorPrototype,
    UriErrorPrototype,
    GeneratorFunctionPrototype,
    GeneratorPrototype,
    AsyncFunctionPrototype,
    AsyncGeneratorFunctionPrototype,
    AsyncGeneratorPrototype,
    AsyncFromSyncIteratorPrototype,
    Promise,
    PromisePrototype,
    HasInstance,
    ThrowTypeError,
    Eval,
    /// Takes a pattern and flags, or the result of an earlier call, and makes a regular expression.
    CreateRegExp,
    Global,
}

/// Gives the blueprint of each intrinsic.
pub type Library = fn(Intrinsic) -> &'static Blueprint;

/// The declaration of a built-in object. Its address is its identity, so it must be a `static`.
pub struct Blueprint {
    pub(crate) name: &'static str,
    parent: Parent,
    class: Class,
    function: Option<NativeFunction>,
    members: &'static [Member],
    is_extensible: bool,
}

#[derive(Clone, Copy)]
enum Parent {
    Null,
    Intrinsic(Intrinsic),
    Other(&'static Blueprint),
}

impl Blueprint {
    /// A plain object. The name must be unique: it identifies the object across runs.
    pub const fn object(name: &'static str, members: &'static [Member]) -> Blueprint {
        let parent = Parent::Intrinsic(Intrinsic::ObjectPrototype);
        Blueprint {
            name,
            parent,
            class: Class::Ordinary,
            function: None,
            members,
            is_extensible: true,
        }
    }

    /// A function. Its `length` and `name` come before the members.
    pub const fn function(function: NativeFunction, members: &'static [Member]) -> Blueprint {
        let parent = Parent::Intrinsic(Intrinsic::FunctionPrototype);
        Blueprint {
            parent,
            class: Class::Function,
            function: Some(function),
            ..Blueprint::object(function.name, members)
        }
    }

    /// The same with another prototype, or with none.
    pub const fn inheriting(self, parent: Option<&'static Blueprint>) -> Blueprint {
        Blueprint {
            parent: if let Some(parent) = parent { Parent::Other(parent) } else { Parent::Null },
            ..self
        }
    }

    /// The same with another class. A wrapper then wraps zero, false or the empty string.
    pub const fn of_class(self, class: Class) -> Blueprint {
        Blueprint { class, ..self }
    }

    /// The same, but not extensible.
    pub const fn closed(self) -> Blueprint {
        Blueprint { is_extensible: false, ..self }
    }

    fn instantiate(&'static self, vm: &Vm) -> Gc<ObjectCell> {
        let prototype = match self.parent {
            Parent::Null => Raw::NULL,
            Parent::Intrinsic(intrinsic) => vm.intrinsic(intrinsic).raw(),
            Parent::Other(blueprint) => vm.builtin(blueprint).raw(),
        };
        let first_slot = match (self.class, &self.function) {
            (Class::Function, Some(function)) => vm.native_code(function).raw(),
            (Class::Boolean, _) => Raw::FALSE,
            (Class::Number, _) => Raw::int(0),
            (Class::String, _) => vm.name(Name::Empty),
            (class, _) if class.can_start_blank() => Raw::UNDEFINED,
            (class, _) => panic!("a built-in cannot be a {class:?}"),
        };
        let shape = vm.builtin_shape(self, prototype, self.class);
        ObjectCell::with_slots(
            vm,
            shape,
            |index| if index == 0 { first_slot } else { Raw::UNDEFINED },
        )
    }

    pub(crate) fn populate(&'static self, vm: &Vm, object: Gc<ObjectCell>) {
        if self.class == Class::Function {
            object.create_function_properties(vm);
        }
        let cx = &Cx::new(vm);
        let function = |native: &'static NativeFunction, prefix: &str| {
            vm.native_function(native, prefix).raw()
        };
        for member in self.members {
            let key = member.symbol.map_or_else(|| member.name.key(cx), |symbol| symbol.key(cx));
            let value = match &member.content {
                Content::Undefined => Raw::UNDEFINED,
                Content::Number(number) => Raw::number(*number),
                Content::Flag => Raw::TRUE,
                Content::Text(text) => cx.string(text).0.raw(),
                Content::Symbol(name) => vm.name(*name),
                Content::Object(blueprint) => vm.builtin(blueprint).raw(),
                Content::Method(native) => function(native, ""),
                Content::Accessor(getter, setter) => {
                    let setter =
                        setter.as_ref().map_or(Raw::UNDEFINED, |setter| function(setter, "set "));
                    Store::of(&vm.heap, &[function(getter, "get "), setter]).raw()
                }
                Content::SharedAccessor(blueprint) => {
                    Store::of(&vm.heap, &[vm.builtin(blueprint).raw(); 2]).raw()
                }
            };
            let is_accessor =
                matches!(member.content, Content::Accessor(..) | Content::SharedAccessor(_));
            object.put(
                vm,
                key.raw(),
                member.attributes.with(Attributes::ACCESSOR, is_accessor),
                value,
            );
        }
        if !self.is_extensible {
            object.forbid_extensions(vm);
        }
    }

    /// Whether the object must be populated at once, because more than its properties would change.
    fn is_eager(&self) -> bool {
        !self.is_extensible
    }
}

/// The declaration of a property of a built-in.
pub struct Member {
    name: &'static str,
    symbol: Option<Name>,
    attributes: Attributes,
    content: Content,
}

enum Content {
    Undefined,
    Flag,
    Number(f64),
    Text(&'static str),
    Symbol(Name),
    Object(&'static Blueprint),
    Method(NativeFunction),
    Accessor(NativeFunction, Option<NativeFunction>),
    SharedAccessor(&'static Blueprint),
}

impl Member {
    const fn new(name: &'static str, attributes: Attributes, content: Content) -> Member {
        Member { name, symbol: None, attributes, content }
    }

    /// A method.
    pub const fn method(name: &'static str, length: u8, call: Native) -> Member {
        Member::native(NativeFunction::new(name, length, call))
    }

    /// A method, from a function that is already declared.
    pub const fn native(function: NativeFunction) -> Member {
        Member::new(function.name, Attributes::HIDDEN, Content::Method(function))
    }

    /// A method that the optimizer knows.
    pub const fn known(builtin: Builtin, name: &'static str, length: u8, call: Native) -> Member {
        Member::native(NativeFunction::new(name, length, call).known_as(builtin))
    }

    /// An accessor without a setter.
    pub const fn getter(name: &'static str, get: Native) -> Member {
        Member::new(
            name,
            Attributes::CONFIGURABLE,
            Content::Accessor(NativeFunction::new(name, 0, get), None),
        )
    }

    /// An accessor.
    pub const fn accessor(name: &'static str, get: Native, set: Native) -> Member {
        let (get, set) = (NativeFunction::new(name, 0, get), NativeFunction::new(name, 1, set));
        Member::new(name, Attributes::CONFIGURABLE, Content::Accessor(get, Some(set)))
    }

    /// An accessor whose getter and setter are one built-in function.
    pub const fn shared_accessor(name: &'static str, function: &'static Blueprint) -> Member {
        Member::new(name, Attributes::CONFIGURABLE, Content::SharedAccessor(function))
    }

    /// Another built-in, with the attributes of a method.
    pub const fn object(name: &'static str, blueprint: &'static Blueprint) -> Member {
        Member::new(name, Attributes::HIDDEN, Content::Object(blueprint))
    }

    /// The `prototype` of a constructor.
    pub const fn prototype(blueprint: &'static Blueprint) -> Member {
        Member::object("prototype", blueprint).with(Attributes::FIXED)
    }

    /// A constant number.
    pub const fn number(name: &'static str, value: f64) -> Member {
        Member::new(name, Attributes::FIXED, Content::Number(value))
    }

    /// A constant that is undefined.
    pub const fn undefined(name: &'static str) -> Member {
        Member::new(name, Attributes::FIXED, Content::Undefined)
    }

    /// A plain property that is true.
    pub const fn flag(name: &'static str) -> Member {
        Member::new(name, Attributes::PLAIN, Content::Flag)
    }

    /// A constant that is a well-known symbol.
    pub const fn symbol(name: &'static str, symbol: Name) -> Member {
        Member::new(name, Attributes::FIXED, Content::Symbol(symbol))
    }

    /// A string, with the attributes of a method.
    pub const fn text(name: &'static str, text: &'static str) -> Member {
        Member::new(name, Attributes::HIDDEN, Content::Text(text))
    }

    /// `Symbol.toStringTag`.
    pub const fn tag(text: &'static str) -> Member {
        Member::text("", text).keyed(Name::ToStringTag).with(Attributes::CONFIGURABLE)
    }

    /// The same under a well-known symbol. The name then only names its function.
    pub const fn keyed(self, symbol: Name) -> Member {
        Member { symbol: Some(symbol), ..self }
    }

    /// The same with other attributes.
    pub const fn with(self, attributes: Attributes) -> Member {
        Member { attributes, ..self }
    }
}

/// The shapes of the objects that the VM creates most.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
#[expect(missing_docs, reason = "each is named after its objects")]
pub enum CommonShape {
    Object,
    Array,
    Function,
    IteratorResult,
    /// An array with `index`, `input` and `groups` inline, in that order.
    MatchResult,
    /// `length`, `callee` and `Symbol.iterator` are inline, in that order.
    SloppyArguments,
    MappedArguments,
    StrictArguments,
}

/// The built-ins that a machine has created.
pub struct Builtins {
    library: Library,
    intrinsics: [Cell<Raw>; Intrinsic::Global as usize + 1],
    shapes: [Cell<Raw>; CommonShape::StrictArguments as usize + 1],
    objects: RefCell<FxHashMap<*const Blueprint, Cell<Raw>>>,
    code: RefCell<FxHashMap<*const NativeFunction, Gc<Code>>>,
}

impl Builtins {
    pub fn new(library: Library) -> Builtins {
        let (intrinsics, shapes, objects, code) = Default::default();
        Builtins { library, intrinsics, shapes, objects, code }
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        visitor.visit_all(&self.intrinsics);
        self.objects.borrow().values().for_each(|object| visitor.visit(object));
    }

    pub fn trace_old(&self, visitor: &mut impl Visitor) {
        visitor.visit_all(&self.shapes);
        self.code.borrow().values().for_each(|code| visitor.visit_old(code.raw()));
    }
}

#[inline(always)]
fn cached(slot: &Cell<Raw>, create: impl FnOnce() -> Raw) -> Raw {
    if slot.get() == Raw::UNDEFINED {
        slot.set(create());
    }
    slot.get()
}

impl Vm {
    #[inline(always)]
    pub fn intrinsic(&self, intrinsic: Intrinsic) -> Gc<ObjectCell> {
        cached(&self.builtins.intrinsics[intrinsic as usize], || {
            self.builtin((self.builtins.library)(intrinsic)).raw()
        })
        .cast()
    }

    /// An intrinsic, or undefined if nothing has needed it yet.
    #[inline(always)]
    pub fn existing_intrinsic(&self, intrinsic: Intrinsic) -> Raw {
        self.builtins.intrinsics[intrinsic as usize].get()
    }

    #[inline(never)]
    pub fn builtin(&self, blueprint: &'static Blueprint) -> Gc<ObjectCell> {
        if let Some(object) = self.builtins.objects.borrow().get(&std::ptr::from_ref(blueprint)) {
            return object.get().cast();
        }
        let object = blueprint.instantiate(self);
        self.builtins.objects.borrow_mut().insert(blueprint, object.raw().into());
        if blueprint.is_eager() {
            object.full_shape(self);
        }
        object
    }

    /// The code that all closures of a native function share.
    pub fn native_code(&self, function: &'static NativeFunction) -> Gc<Code> {
        *self
            .builtins
            .code
            .borrow_mut()
            .entry(function)
            .or_insert_with(|| Code::native(self, function, ""))
    }

    #[inline(always)]
    pub fn common_shape(&self, which: CommonShape) -> Gc<Shape> {
        cached(&self.builtins.shapes[which as usize], || self.create_common_shape(which).raw())
            .cast()
    }

    #[cold]
    fn create_common_shape(&self, which: CommonShape) -> Gc<Shape> {
        let build = |class, properties: &[(Name, Attributes)]| {
            let prototype = if class == Class::Array {
                Intrinsic::ArrayPrototype
            } else {
                Intrinsic::ObjectPrototype
            };
            let root =
                self.root_shape(self.intrinsic(prototype).raw(), class, properties.len() as u8);
            let add = |shape: Gc<Shape>, &(name, attributes)| {
                shape.transition(self, Property { key: self.name(name), attributes })
            };
            properties.iter().fold(root, add)
        };
        let arguments = |class, callee| {
            build(
                class,
                &[
                    (Name::Length, Attributes::HIDDEN),
                    (Name::Callee, callee),
                    (Name::Iterator, Attributes::HIDDEN),
                ],
            )
        };
        match which {
            CommonShape::Object => self.root_shape(
                self.intrinsic(Intrinsic::ObjectPrototype).raw(),
                Class::Ordinary,
                DEFAULT_CAPACITY,
            ),
            CommonShape::Array => {
                self.root_shape(self.intrinsic(Intrinsic::ArrayPrototype).raw(), Class::Array, 0)
            }
            CommonShape::Function => {
                self.new_function_shape(self.intrinsic(Intrinsic::FunctionPrototype).raw())
            }
            CommonShape::IteratorResult => build(
                Class::Ordinary,
                &[(Name::Value, Attributes::PLAIN), (Name::Done, Attributes::PLAIN)],
            ),
            CommonShape::MatchResult => build(
                Class::Array,
                &[Name::Index, Name::Input, Name::Groups].map(|name| (name, Attributes::PLAIN)),
            ),
            CommonShape::SloppyArguments => arguments(Class::Arguments, Attributes::HIDDEN),
            CommonShape::MappedArguments => arguments(Class::MappedArguments, Attributes::HIDDEN),
            CommonShape::StrictArguments => arguments(Class::Arguments, Attributes::ACCESSOR),
        }
    }
}

impl<'s> Cx<'s> {
    /// One of the built-ins that the language refers to.
    #[inline]
    pub fn intrinsic(&self, intrinsic: Intrinsic) -> Object<'s> {
        self.root_object(self.vm.intrinsic(intrinsic))
    }

    /// This machine's instance of a built-in.
    pub fn builtin(&self, blueprint: &'static Blueprint) -> Object<'s> {
        self.root_object(self.vm.builtin(blueprint))
    }
}
