//! The declarations of a case, and the VM that it runs in.

use surmise::ir::Type::{I32, Ptr, Tagged};
use surmise::ir::{
    BytecodeFlow, CallInfo, Convention, Function, Heap, Helper, Module, Signature, SignatureId,
    Symbol, Type,
};
use surmise::vm::Budget;
use surmise_test_vm::{CLASSES, Program, ReadBarriers};

use super::bytecode::{Bytecode, Method, Reg, Shape, TYPES};
use crate::choices::Choices;

/// A method, as the compiler knows it.
pub(super) struct Declared {
    pub(super) symbol: Symbol,
    pub(super) flow: BytecodeFlow,
    pub(super) signature: SignatureId,
    pub(super) call: CallInfo,
    /// The signature of an entry at a loop, which takes every register.
    pub(super) in_loop: SignatureId,
}

pub(super) struct Helpers {
    pub(super) collect: Helper,
    pub(super) relocate: Helper,
    pub(super) invalidate: Helper,
    pub(super) count: Helper,
    pub(super) observe: Helper,
    pub(super) double: Helper,
    pub(super) halve: Helper,
}

pub(super) struct Setting<'a> {
    pub(super) bytecode: &'a Bytecode,
    /// Its functions are empty, and only give each method its place.
    pub(super) program: Program,
    pub(super) methods: Vec<Declared>,
    pub(super) helpers: Helpers,
    /// The heap of the field of each of [`TYPES`], and that of the bytes.
    pub(super) heaps: [Heap; TYPES.len() + 1],
    /// Whether all code depends on an assumption, needed or not.
    pub(super) always_assumes: bool,
    /// Whether a guess is at times made that the profile speaks against.
    pub(super) is_reckless: bool,
}

impl<'a> Setting<'a> {
    pub(super) fn new(bytecode: &'a Bytecode, choices: &mut Choices<'_>) -> Self {
        let mut module = Module::default();
        let declarations = &mut module.declarations;
        let mut child = |parent, name| declarations.heaps.child(parent, name).unwrap();
        let [fields, elements, log] = ["field", "element", "log"].map(|it| child(Heap::WORLD, it));
        let heaps = std::array::from_fn(|index| match TYPES.get(index) {
            Some(&Tagged) => child(elements, "tagged"),
            Some(ty) => child(fields, ty.name()),
            None => child(elements, "byte"),
        });
        let open = Signature::new(Convention::Helper, &[Ptr], &[]);
        let leaf = |params: &[Type], results: &[Type], heap| {
            Signature::new(Convention::C, params, results).with_effects(heap, heap)
        };
        let pure = leaf(&[I32], &[I32], Heap::IMMUTABLE);
        let mut helper = |name, signature| declarations.declare_helper(name, signature).unwrap();
        let helpers = Helpers {
            collect: helper("collect", open.clone()),
            relocate: helper("relocate", open.clone().with_effects(log, log)),
            invalidate: helper("invalidate", open),
            count: helper("count", leaf(&[Ptr], &[I32], log)),
            observe: helper("observe", leaf(&[Ptr, Tagged], &[], log)),
            double: helper("double", pure.clone()),
            halve: helper("halve", Signature { exits: true, ..pure }),
        };
        for name in ["stable", "root", "cell", "bad_cell"] {
            declarations.declare_symbol(name);
        }

        let registers: Vec<_> = (0..bytecode.registers).map(|index| Reg(index).ty()).collect();
        let declare = |Method { name, shape: Shape { params, results, spread }, code, .. }: &_| {
            let area = (*spread > 0).then_some(Ptr);
            let types: Vec<_> = area.into_iter().chain(params.iter().map(|it| it.ty())).collect();
            let [signature, call, in_loop] = [&types[..types.len() - spread], &types, &registers]
                .map(|params| Signature::new(Convention::Fast, params, results))
                .map(|signature| declarations.declare_signature(signature).unwrap());
            let flow = BytecodeFlow::new(code.len() as u32, bytecode.locals, |offset, step| {
                code[offset as usize].describe(step);
            });
            let symbol = declarations.declare_symbol(name.as_str());
            let call = CallInfo::from(call).spreading(*spread as u16);
            Declared { symbol, flow, signature, call, in_loop }
        };
        let methods: Vec<_> = bytecode.methods.iter().map(declare).collect();
        module.functions.extend(methods.iter().map(|it| Function::new(it.symbol, it.signature)));

        let barriers = [ReadBarriers::None, ReadBarriers::Baker, ReadBarriers::Call];
        let mut program = Program::new(module, barriers[choices.pick(&[0, 0, 0, 1, 2])]).unwrap();
        program.can_recompile = !choices.one_in(6);
        if choices.one_in(2) {
            program.count_guards();
        }
        if choices.one_in(4) {
            let (tiny, polymorphism) = (choices.pick(&[0, 100]), choices.pick(&[1, 2, 8]));
            program.description.budget =
                Budget { tiny, polymorphism, recursion: 2, total: 400, ..Budget::default() };
        }
        let [always_assumes, is_reckless] = [2, 3].map(|odds| choices.one_in(odds));
        Self { bytecode, program, methods, helpers, heaps, always_assumes, is_reckless }
    }

    pub(super) fn symbol(&self, name: &str) -> Symbol {
        self.program.module.declarations.find_symbol(name).expect("the name is declared")
    }

    pub(super) fn class(&self, class: usize) -> Symbol {
        self.symbol(CLASSES[class].name)
    }

    pub(super) fn place_of(&self, method: Symbol) -> usize {
        self.methods.iter().position(|it| it.symbol == method).expect("the symbol is a method's")
    }

    pub(super) fn method_of(&self, class: usize, slot: u32) -> usize {
        self.place_of(self.program.method_of(&CLASSES[class], slot).expect("the class has methods"))
    }

    /// The narrowest heap for a value of type `ty`.
    pub(super) fn heap(&self, ty: Type) -> Heap {
        self.heaps[Reg::new(ty, 0).0 as usize]
    }
}
