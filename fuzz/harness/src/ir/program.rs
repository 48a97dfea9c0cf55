//! The plan of a module: its declarations, and the bytes from which each body is generated.

use surmise::ir::{
    Builder, BuilderMemory, CallInfo, Convention, Declarations, Function, Heap, Helper, Module,
    Signature, SignatureId, Symbol, Type, Verbatim,
};

use super::body::Body;
use super::{Operation, host};
use crate::choices::Choices;

/// A function that generated code may call.
#[derive(Clone, Copy)]
pub(super) struct Callee {
    pub(super) symbol: Symbol,
    pub(super) signature: SignatureId,
    /// Every call of it repins, so its tail calls may too.
    pub(super) is_repinned: bool,
    /// How it is called. Only with spread arguments does that differ from its own signature.
    pub(super) call: CallInfo,
}

/// Functions call only later ones, so nothing recurses. The first is the one that is run.
pub(super) struct Program<'a> {
    pub(super) declarations: Declarations,
    pub(super) functions: Vec<Callee>,
    /// In the order of [`host::FUNCTIONS`].
    pub(super) host: Vec<Callee>,
    pub(super) operations: Vec<Helper>,
    pub(super) memory: Symbol,
    /// The heaps of the mutable regions of memory, in order.
    pub(super) heaps: [Heap; 4],
    pub(super) stack_heap: Heap,
    pub(super) exception: Type,
    bodies: Vec<&'a [u8]>,
}

impl<'a> Program<'a> {
    pub(super) fn new(bytes: &'a [u8], operations: &[Operation]) -> Self {
        let mut choices = Choices::new(bytes);
        let mut declarations = Declarations::default();
        declarations.pin_registers(choices.below(3)).unwrap();
        let mut child = |parent, name| declarations.heaps.child(parent, name).unwrap();
        let field = child(Heap::WORLD, "field");
        let [elements, linear, stack_heap] =
            ["elements", "linear", "stack"].map(|name| child(Heap::WORLD, name));
        let heaps = [child(field, "x"), child(field, "y"), elements, linear];

        let mut declare = |name: &str, mut own: Signature, is_repinned, spread: Vec<Type>| {
            own.params.splice(..0, spread.first().map(|_| Type::Ptr));
            let called = Signature { params: [&own.params[..], &spread].concat(), ..own.clone() };
            let [signature, called] =
                [own, called].map(|it| declarations.declare_signature(it).unwrap());
            let call = CallInfo::from(called).spreading(spread.len() as u16);
            Callee { symbol: declarations.declare_symbol(name), signature, is_repinned, call }
        };
        let mut results = choices.types();
        let functions: Vec<_> = (0..=choices.below(5))
            .map(|index| {
                // Tail calls need functions that share their results.
                if choices.one_in(3) {
                    results = choices.types();
                }
                let is_c = results.len() < 2 && choices.one_in(3);
                let convention = if is_c { Convention::C } else { Convention::Fast };
                let signature = Signature::new(convention, &choices.types(), &results);
                let spread = if index > 0 && choices.one_in(4) { choices.types() } else { vec![] };
                declare(&format!("f{index}"), signature, index == 0 || choices.one_in(4), spread)
            })
            .collect();
        let host =
            host::FUNCTIONS.iter().map(|f| declare(f.name, f.signature(heaps[0]), false, vec![]));
        let host = host.collect();

        let operations = operations.iter().map(|it| it.declare(&mut declarations)).collect();
        let memory = declarations.declare_symbol("memory");
        let exception = choices.pick(&[Type::I64, Type::I32, Type::Ref, Type::Tagged]);
        let rest = choices.rest();
        let share = rest.len() / functions.len();
        let bodies = (0..functions.len()).map(|index| &rest[index * share..][..share]).collect();
        Self {
            declarations,
            functions,
            host,
            operations,
            memory,
            heaps,
            stack_heap,
            exception,
            bodies,
        }
    }

    pub(super) fn signature(&self, callee: Callee) -> &Signature {
        self.declarations.signature(callee.signature)
    }

    /// The types of the arguments in a call of `callee`.
    pub(super) fn arguments(&self, callee: Callee) -> &[Type] {
        &self.declarations.signature(callee.call.signature).params
    }

    /// Builds the same function, whatever the builder folds.
    pub(super) fn build(&self, index: usize, builder: &mut Builder<'_>) {
        Body::generate(self, index, Choices::new(self.bodies[index]), builder);
    }

    /// The module, with no node folded or shared.
    pub(super) fn verbatim(&self) -> Module {
        let (mut memory, mut simplifier) = (BuilderMemory::default(), Verbatim);
        let declarations = &self.declarations;
        let build = |(index, callee): (usize, &Callee)| {
            let mut function = Function::new(callee.symbol, callee.signature);
            let mut builder = Builder::new(
                &mut function,
                declarations,
                Body::LOCALS,
                &mut memory,
                &mut simplifier,
            );
            self.build(index, &mut builder);
            builder.finish().unwrap();
            function
        };
        let functions = self.functions.iter().enumerate().map(build).collect();
        Module { declarations: declarations.clone(), functions }
    }
}
