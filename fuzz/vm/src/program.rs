//! A module with the VM's description, as the compiler sees it.

use std::collections::HashMap;
use std::mem::offset_of;

use surmise::code::CompiledFunction;
use surmise::ir::{
    Access, Builder, Convention, Declarations, Error, Heap, Module, Node, Op, Reason, Signature,
    Symbol, Type, Value,
};
use surmise::vm::{
    BakerBarrier, BumpAllocator, CallBarrier, Callee, CardMarking, Classes, Description, Feedback,
    Initializer, NanBoxing, OnlyMethod, Operation, Pattern, Poller, Resolver, Slot, ThinLocks, Vm,
};
use surmise::{Compiler, Folder, Remark};

use crate::classes::Class;
use crate::heap::CARD_SHIFT;
use crate::{CLASSES, ClassInfo, Thread};

/// Which read barrier compiled code has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ReadBarriers {
    /// None.
    #[default]
    None,
    /// Baker's.
    Baker,
    /// A call after every load.
    Call,
}

/// A module, and what the VM tells the compiler about it.
pub struct Program {
    /// The functions.
    pub module: Module,
    /// The description.
    pub description: Description,
    /// What the call at each position of each function has met.
    pub feedback: HashMap<(Symbol, u32), Feedback>,
    /// The functions that are inlined as patterns.
    pub patterns: HashMap<Symbol, Pattern>,
    /// What [`Vm::can_recompile`] says.
    pub can_recompile: bool,
}

impl Program {
    /// Adds the VM's own declarations to `module`.
    ///
    /// # Errors
    /// If the declarations are full.
    pub fn new(mut module: Module, barriers: ReadBarriers) -> Result<Self, Error> {
        let description = describe(&mut module.declarations, barriers)?;
        let (feedback, patterns) = Default::default();
        Ok(Self { module, description, feedback, patterns, can_recompile: true })
    }

    /// Makes each guard count [`Thread::countdown`] down.
    pub fn count_guards(&mut self) {
        self.description.guard_countdown = Some(offset_of!(Thread, countdown) as i32);
    }

    /// Compiles every function, and gives the remarks too.
    ///
    /// # Errors
    /// If the compiler does.
    pub fn compile(
        &self,
        compiler: &Compiler,
        optimizes: bool,
    ) -> Result<(Vec<CompiledFunction>, Vec<Remark>), surmise::Error> {
        let (mut session, mut code, mut remarks) = (compiler.session(), Vec::new(), Vec::new());
        for function in &self.module.functions {
            let unit = session.load(&self.module.declarations, function)?.with_vm(self);
            let unit = if optimizes { unit.optimize()? } else { unit };
            remarks.extend(unit.remarks());
            code.push(unit.compile()?);
        }
        Ok((code, remarks))
    }

    /// The function that `class` has in a virtual slot.
    pub fn method_of(&self, class: &'static ClassInfo, slot: u32) -> Option<Symbol> {
        class
            .ancestors()
            .find_map(|it| self.module.function(&format!("{}_{slot}", it.name)))
            .map(|it| it.symbol)
    }

    fn class(&self, symbol: Symbol) -> Option<&'static ClassInfo> {
        ClassInfo::named(self.module.declarations.symbol_name(symbol))
    }

    fn index(&self, slot: Slot) -> Option<u32> {
        match slot {
            Slot::Virtual(index) => Some(index),
            Slot::Interface(interface, _) => self.class(interface)?.slot,
        }
    }
}

impl Vm for Program {
    fn description(&self) -> &Description {
        &self.description
    }

    fn are_distinct(&self, _: Symbol, _: Symbol) -> bool {
        true
    }

    fn is_subclass(&self, class: Symbol, target: Symbol) -> Option<bool> {
        Some(self.class(class)?.is_subclass(self.class(target)?))
    }

    fn method(&self, class: Symbol, slot: Slot) -> Option<Symbol> {
        self.method_of(self.class(class)?, self.index(slot)?)
    }

    /// A class without subclasses is final.
    fn only_method(&self, class: Symbol, slot: Slot) -> Option<OnlyMethod> {
        let (bound, slot) = (self.class(class)?, self.index(slot)?);
        let classes = CLASSES.iter().filter(|it| it.slot.is_none() && it.is_subclass(bound));
        let methods: Vec<_> = classes.map(|it| self.method_of(it, slot)).collect();
        let method = (*methods.first()?).filter(|_| methods.iter().all(|it| *it == methods[0]))?;
        let assumption =
            self.module.declarations.find_symbol("hierarchy").filter(|_| methods.len() > 1);
        Some(OnlyMethod { method, assumption })
    }

    fn virtual_slot(&self, class: Symbol, slot: Slot) -> Option<u32> {
        self.class(class)?.slot.is_none().then(|| self.index(slot))?
    }

    fn feedback(&self, function: Symbol, position: u32) -> Feedback {
        self.feedback.get(&(function, position)).cloned().unwrap_or_default()
    }

    /// A function whose name starts with `opaque` is never inlined.
    fn callee(&self, method: Symbol) -> Callee<'_> {
        let name = self.module.declarations.symbol_name(method);
        match (self.patterns.get(&method), self.module.function(name)) {
            (Some(pattern), _) => Callee::Pattern(pattern.clone()),
            (_, Some(function)) if !name.starts_with("opaque") => Callee::Ir(function),
            _ => Callee::Refused("it is opaque"),
        }
    }

    fn can_recompile(&self) -> bool {
        self.can_recompile
    }
}

fn describe(declarations: &mut Declarations, barriers: ReadBarriers) -> Result<Description, Error> {
    macro_rules! at {
        ($holder:ident.$field:ident) => {
            offset_of!($holder, $field) as i32
        };
    }
    declarations.pin_registers(1)?;
    CLASSES
        .iter()
        .map(|class| class.name)
        .chain(["hierarchy"])
        .for_each(|name| _ = declarations.declare_symbol(name));
    let is_subclass = Signature::new(Convention::C, &[Type::Ptr; 2], &[Type::I32]);
    let classes = Classes {
        field: Some(Access::new(Heap::IMMUTABLE, 0)),
        superclass: Some(at!(Class.superclass)),
        methods: Some(at!(Class.methods)),
        interfaces: Some(at!(Class.interfaces)),
        element: Some(at!(Class.element)),
        is_subclass: Some(declarations.declare_helper("is_subclass", is_subclass)?),
    };
    let slow = CallBarrier::new(declarations, "mark")?;
    let mut description = Description {
        tagging: Some(Box::new(NanBoxing)),
        allocator: Some(Box::new(BumpAllocator::new(
            declarations,
            at!(Thread.next),
            at!(Thread.limit),
            "allocate",
        )?)),
        write_barrier: Some(Box::new(CardMarking { table: at!(Thread.cards), shift: CARD_SHIFT })),
        read_barrier: match barriers {
            ReadBarriers::None => None,
            ReadBarriers::Baker => Some(Box::new(BakerBarrier {
                is_marking: at!(Thread.is_marking),
                color: 12,
                gray: 1,
                slow,
            })),
            ReadBarriers::Call => Some(Box::new(slow)),
        },
        classes,
        entry: Some(0),
        poller: Some(Poller::new(declarations, at!(Thread.is_asked), "poll")?),
        locks: Some(ThinLocks::new(declarations, 8, at!(Thread.id), ["lock", "unlock"])?),
        resolver: Some(Resolver::new(declarations, "resolve")?),
        initializer: Some(Initializer::new(declarations, at!(Class.status), 1, "initialize")?),
        ..Description::default()
    };
    description.operations.insert(declarations.declare_symbol("double"), Box::new(Double));
    description.operations.insert(declarations.declare_symbol("halve"), Box::new(halve));
    Ok(description)
}

struct Double;

impl Operation for Double {
    fn expand(&self, builder: &mut Builder<'_>, args: &[Value]) -> Option<Value> {
        Some(builder.binary(Op::Add, args[0], args[0]))
    }

    fn fold(&self, folder: &mut Folder<'_, '_>, args: &[Node]) -> Option<Node> {
        let value = folder.nodes().signed_constant(args[0])?;
        Some(folder.constant(Type::I32, 2 * value))
    }
}

fn halve(builder: &mut Builder<'_>, args: &[Value]) -> Option<Value> {
    let lowest = builder.binary_with(Op::And, args[0], 1);
    let is_even = builder.binary_with(Op::Eq, lowest, 0);
    builder.guard(is_even, *args.get(1)?, Reason::OVERFLOW);
    Some(builder.binary_with(Op::ShrS, args[0], 1))
}
