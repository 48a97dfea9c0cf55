//! Tells Surmise how this VM's objects look, and names all that compiled code may refer to.

use std::mem::offset_of;
use std::sync::Arc;

use surmise::Recipes;
use surmise::ir::Type::{I32, Ptr, Ref, Tagged};
use surmise::ir::{Access, Convention, Declarations, Error, Heap, Signature, SignatureId, Symbol};
use surmise::vm::{BumpAllocator, CardMarking, Classes, Description, NanBoxing, Poller};

use crate::bytecode::{ClassCode, ClassId, Field, MethodCode, MethodId, Program};
use crate::classes::Class;
use crate::heap::CARD_SHIFT;
use crate::object::{FIELDS, ITEMS, WORD};
use crate::vm::{Method, Stress, Vm};

pub const CLASS: Access = Access::new(Heap::IMMUTABLE, 0);
/// An array's length, or a closure's method.
pub const DETAIL: Access = Access::new(Heap::IMMUTABLE, (FIELDS * WORD) as i32);

/// What a symbol stands for, in terms that hold in any run of the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recipe {
    Method(MethodId),
    Class(ClassId),
    String(u32),
    /// The assumption that a class is loaded, which code needs before it makes an instance.
    Loaded(ClassId),
    /// The assumption that no loaded class has another method for this one's selector.
    Only(MethodId),
    /// The stub that runs an instruction in the VM.
    Operate,
    Allocate,
    Poll,
}

/// What all compilations share. It depends only on the program, and so do all numbers in the IR.
pub struct World {
    pub program: Arc<Program>,
    pub declarations: Arc<Declarations>,
    pub description: Description,
    pub recipes: Recipes<Recipe>,
    /// A heap for each field of each class.
    fields: Vec<Vec<Heap>>,
    pub elements: Heap,
    /// By whether there is a receiver, then by the number of parameters.
    signatures: [Vec<SignatureId>; 2],
    /// `fn(method, offset, x, y)`.
    pub operate: SignatureId,
    /// `fn(method, frame)`, for code that is entered in a loop.
    pub enter_loop: SignatureId,
}

fn names(program: &Program) -> impl Iterator<Item = (Recipe, String)> {
    let helpers =
        [Recipe::Operate, Recipe::Allocate, Recipe::Poll].map(|it| (it, format!("vm {it:?}")));
    let methods = program.methods.iter().zip(0..).flat_map(|(MethodCode { name, .. }, id)| {
        [(Recipe::Method(id), name.clone()), (Recipe::Only(id), format!("only {name}"))]
    });
    let classes = program.classes.iter().zip(0..).flat_map(|(ClassCode { name, .. }, id)| {
        [(Recipe::Class(id), format!("class {name}")), (Recipe::Loaded(id), format!("has {name}"))]
    });
    let strings =
        (0..program.strings.len() as u32).map(|id| (Recipe::String(id), format!("string {id}")));
    helpers.into_iter().chain(methods).chain(classes).chain(strings)
}

fn describe(vm: &Vm, declarations: &mut Declarations) -> Result<Description, Error> {
    let (next, limit) = (offset_of!(Vm, heap.next) as _, offset_of!(Vm, heap.limit) as _);
    let table = offset_of!(Vm, heap.card_table) as _;
    let counts_guards = matches!(vm.config.stress, Some(Stress::Guard(_)));
    Ok(Description {
        tagging: Some(Box::new(NanBoxing)),
        allocator: Some(Box::new(BumpAllocator::new(declarations, next, limit, "vm Allocate")?)),
        write_barrier: Some(Box::new(CardMarking { table, shift: CARD_SHIFT })),
        classes: Classes {
            field: Some(CLASS),
            superclass: Some(offset_of!(Class, superclass) as _),
            methods: Some(offset_of!(Class, methods) as _),
            interfaces: Some(offset_of!(Class, interfaces) as _),
            ..Classes::default()
        },
        entry: Some(offset_of!(Method, entry) as _),
        poller: Some(Poller::new(declarations, offset_of!(Vm, interrupt) as _, "vm Poll")?),
        guard_countdown: counts_guards.then_some(offset_of!(Vm, countdown) as _),
        ..Description::default()
    })
}

impl World {
    pub fn new(vm: &Vm) -> Result<Self, Error> {
        let (mut declarations, program) = (Declarations::default(), &vm.program);
        declarations.pin_registers(1)?;
        let mut heap = |name: &str| declarations.heaps.child(Heap::WORLD, name);
        let fields = program.classes.iter().map(|class| {
            (0..class.fields).map(|index| heap(&format!("{}_{index}", class.name))).collect()
        });
        let (fields, elements) = (fields.collect::<Result<_, _>>()?, heap("elements")?);
        let mut signature = |params: &[_]| {
            declarations.declare_signature(Signature::new(Convention::Fast, params, &[Tagged]))
        };
        // A method gets itself first, so that one stub can interpret all that look alike.
        let [functions, methods] = [Tagged, Ref].map(|first| {
            let params = [Ptr, first, Tagged, Tagged, Tagged, Tagged, Tagged, Tagged, Tagged];
            (1..=params.len()).map(|len| signature(&params[..len])).collect::<Result<_, _>>()
        });
        Ok(Self {
            signatures: [functions?, methods?],
            operate: signature(&[Ptr, I32, Tagged, Tagged])?,
            enter_loop: signature(&[Ptr, Ptr])?,
            recipes: Recipes::declare(&mut declarations, names(program)),
            description: describe(vm, &mut declarations)?,
            declarations: declarations.into(),
            program: Arc::clone(program),
            fields,
            elements,
        })
    }

    /// The number of the class or method that `symbol` stands for.
    pub fn id(&self, symbol: Symbol) -> u32 {
        match self.recipes.get(symbol) {
            Some(Recipe::Class(id) | Recipe::Method(id)) => id,
            _ => unreachable!("the compiler asks only about classes and methods"),
        }
    }

    pub fn signature(&self, has_receiver: bool, params: u32) -> SignatureId {
        self.signatures[usize::from(has_receiver)][params as usize]
    }

    pub fn signature_of(&self, method: MethodId) -> SignatureId {
        let code = self.program.method(method);
        self.signature(code.receiver.is_some(), code.params)
    }

    pub fn symbol(&self, recipe: Recipe) -> Symbol {
        self.recipes.symbol(recipe)
    }

    pub fn field(&self, Field { owner, index }: Field) -> Access {
        let index = index as usize;
        Access::new(self.fields[owner as usize][index], ((FIELDS + index) * WORD) as i32)
    }
}

/// An element or a captured value.
pub fn item(heap: Heap, index: u32) -> Access {
    Access::new(heap, ((ITEMS + index as usize) * WORD) as i32)
}
