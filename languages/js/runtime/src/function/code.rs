//! Code: what all closures of one function share, its entry cell and its feedback included.

use std::cell::{Cell, OnceCell, RefCell};
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use surmise_js_bytecode::{
    Bytecode, Constant, FunctionId, FunctionInfo, FunctionKind, Instruction, SlotKind, Text,
};

use super::native::{Forwarding, NativeFunction, enter_native};
use super::{Builtin, Frame, forward};
use crate::feedback::Feedback;
use crate::heap::{Gc, Header, Kind, NO_SHAPE, Store, Visitor, Word};
use crate::interpreter;
use crate::key::Name;
use crate::raw::Raw;
use crate::script::Script;
use crate::string::Chars;
use crate::tier::{FunctionKey, History, Tiering};
use crate::vm::Vm;

/// About eight instructions.
const TRIVIAL_BYTES: usize = 24;

/// Runs the function of the innermost frame. Returns its result, or [`Raw::THROWN`].
pub type Entry = unsafe extern "C-unwind" fn(&Vm, *mut Frame) -> Raw;

/// How the interpreter calls code, where it can do better than go through the entry cell.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub enum Mode {
    /// It only needs its registers set up.
    Interpreted,
    /// It has no bytecode yet, or keeps its arguments.
    NeedsPreparing,
    /// It rewrites its frame into a call of another function.
    Forwards,
    /// Through the entry cell.
    External,
    /// It has become hot, or was in an earlier run.
    Due,
    /// It has compiled code, unless that has been discarded since.
    Compiled,
}

#[repr(C)]
pub struct Code {
    /// Its extra byte tells which [`Builtin`](super::Builtin) it is.
    pub header: Header,
    pub entry: Cell<Word<Entry>>,
    /// What compiled callers call: compiled code, or the stub that leads to `entry`.
    pub compiled: Word<AtomicUsize>,
    pub bytecode: Cell<Word<*const u8>>,
    pub feedback: Cell<Word<*const u64>>,
    pub constants: Cell<Word<*const Cell<Raw>>>,
    pub name: Cell<Raw>,
    pub parameter_count: Cell<u32>,
    pub register_count: Cell<u32>,
    /// How often it has been entered in the interpreter, modulo 2³².
    pub calls: Cell<u32>,
    /// How many more calls make it hot.
    pub budget: Cell<i32>,
    /// How often a coroutine of it has been resumed.
    pub resumptions: Cell<u32>,
    pub mode: Cell<Mode>,
    pub is_constructor: bool,
    /// Whether `new` creates its receiver, which a derived constructor leaves to its parent.
    pub creates_receiver: bool,
    pub body: Body,
}

pub enum Body {
    Native(&'static NativeFunction),
    Script(ScriptFunction),
}

pub struct ScriptFunction {
    pub script: Rc<Script>,
    pub id: FunctionId,
    pub info: FunctionInfo,
    linked: OnceCell<Box<Linked>>,
}

/// Bytecode, bound to the heap.
pub struct Linked {
    pub bytecode: Arc<Bytecode>,
    /// The value of each constant that has one. Some are made only when they are first used.
    pub constants: Box<[Cell<Raw>]>,
    pub feedback: Feedback,
    pub history: RefCell<History>,
    /// Whether interpreting it takes less time than going from Rust to compiled code and back.
    pub is_trivial: bool,
}

impl Linked {
    pub fn interpreted_mode(&self) -> Mode {
        if self.bytecode.reads_arguments { Mode::NeedsPreparing } else { Mode::Interpreted }
    }
}

impl Drop for ScriptFunction {
    fn drop(&mut self) {
        self.script.functions[self.id.0 as usize].set(None);
    }
}

impl ScriptFunction {
    /// The bytecode of a function that has been entered.
    pub fn linked(&self) -> &Linked {
        self.linked.get().expect("the function has been entered")
    }

    pub fn key(&self) -> FunctionKey {
        FunctionKey { script: self.script.key, id: self.id.0 }
    }
}

impl Vm {
    pub fn atom(&self, text: &Text) -> Raw {
        self.intern(Chars::Utf16(text.units())).raw()
    }
}

impl Code {
    fn allocate(vm: &Vm, name: Raw, body: Body) -> Gc<Code> {
        let (entry, mode, is_constructor, creates_receiver): (Entry, _, _, _) = match &body {
            Body::Native(native) if native.forwarding == Forwarding::None => {
                (enter_native, Mode::External, native.is_constructor, false)
            }
            Body::Native(native) => (forward::enter, Mode::Forwards, native.is_constructor, false),
            Body::Script(ScriptFunction { info, .. }) => {
                let is_plain =
                    info.kind == FunctionKind::Normal && !info.is_async && !info.is_generator;
                let creates_receiver = is_plain || info.kind == FunctionKind::BaseConstructor;
                (
                    interpreter::enter,
                    Mode::NeedsPreparing,
                    is_plain || info.kind.is_class(),
                    creates_receiver,
                )
            }
        };
        let builtin = if let Body::Native(native) = body { native.builtin } else { Builtin::Other };
        let code = Code {
            header: Header::new(Kind::Code, NO_SHAPE, 0, builtin as u8),
            entry: Word(entry).into(),
            compiled: Word(vm.bridge.stub.get().0.into()),
            bytecode: Cell::default(),
            feedback: Cell::default(),
            constants: Cell::default(),
            name: name.into(),
            parameter_count: Cell::new(0),
            register_count: Cell::new(0),
            calls: Cell::new(0),
            budget: vm.options.tiering.budget().into(),
            resumptions: Cell::new(0),
            mode: mode.into(),
            is_constructor,
            creates_receiver,
            body,
        };
        vm.heap.allocate_old(code, 0)
    }

    pub fn native(vm: &Vm, function: &'static NativeFunction, prefix: &str) -> Gc<Code> {
        Code::allocate(
            vm,
            vm.atom(&[prefix, function.name].concat().as_str().into()),
            Body::Native(function),
        )
    }

    /// The code of a script's function. It is named when the function around it is linked.
    pub fn of_script(vm: &Vm, script: &Rc<Script>, id: FunctionId) -> Gc<Code> {
        let known = &script.functions[id.0 as usize];
        known.get().unwrap_or_else(|| {
            let (script, info) = (Rc::clone(script), script.unit.function(id));
            let function = ScriptFunction { script, id, info, linked: OnceCell::new() };
            let code = Code::allocate(vm, vm.name(Name::Empty), Body::Script(function));
            known.set(Some(code));
            code
        })
    }

    #[inline(always)]
    pub fn compiled_address(&self) -> usize {
        self.compiled.0.load(Ordering::Relaxed)
    }

    /// Brings it nearer to being hot.
    #[inline(always)]
    pub fn spend(&self, calls: i32) {
        self.budget.set(self.budget.get().wrapping_sub(calls));
        if self.budget.get() < 0 {
            self.budget.set(0);
            self.mode.update(|mode| if mode == Mode::Compiled { mode } else { Mode::Due });
        }
    }

    /// The instruction that starts at an offset, and the offsets that it occupies.
    pub fn instruction_at(&self, offset: u32) -> (Range<u32>, Instruction) {
        self.function()
            .linked()
            .bytecode
            .instructions_from(offset)
            .next()
            .expect("it is in the code")
    }

    pub fn script_function(&self) -> Option<&ScriptFunction> {
        match &self.body {
            Body::Script(function) => Some(function),
            Body::Native(_) => None,
        }
    }

    /// The function of code that is known to come from a script.
    pub fn function(&self) -> &ScriptFunction {
        self.script_function().expect("the code comes from a script")
    }

    /// The value of a constant that the bytecode names.
    #[inline(always)]
    pub fn constant(&self, index: u32) -> Raw {
        // SAFETY: bytecode names only constants that its pool has.
        unsafe { &*self.constants.get().0.add(index as usize) }.get()
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        visitor.visit(&self.name);
        if let Some(linked) = self.script_function().and_then(|function| function.linked.get()) {
            visitor.visit_all(&linked.constants);
            linked.feedback.trace(&linked.bytecode, visitor);
        }
    }
}

impl Gc<Code> {
    /// Generates the bytecode of a script's function, unless that has been done.
    #[inline]
    pub fn link(self, vm: &Vm) -> &Linked {
        let function = self.pinned().function();
        function.linked.get_or_init(|| self.generate(vm, function))
    }

    #[cold]
    fn generate(self, vm: &Vm, function: &ScriptFunction) -> Box<Linked> {
        let bytecode = vm.bytecode(&function.script, function.id);
        let constants = bytecode
            .constants
            .iter()
            .map(|constant| Cell::new(materialize(vm, &function.script, constant)));
        let linked = Box::new(Linked {
            constants: constants.collect(),
            feedback: Feedback::new(vm, &bytecode),
            history: vm.history(function.key()).into(),
            is_trivial: vm.options.tiering == Tiering::Auto
                && bytecode.code.len() <= TRIVIAL_BYTES
                && !bytecode.slots.iter().any(|it| matches!(it, SlotKind::Call | SlotKind::Loop)),
            bytecode,
        });
        vm.heap.wrote_into(self.header());
        self.bytecode.set(Word(linked.bytecode.code.as_ptr()));
        self.feedback.set(Word(linked.feedback.start()));
        self.constants.set(Word(linked.constants.as_ptr()));
        self.parameter_count.set(linked.bytecode.parameter_count);
        self.register_count.set(linked.bytecode.register_count);
        let is_due = self.budget.get() == 0 || linked.history.borrow().was_hot();
        self.mode.set(if is_due { Mode::Due } else { linked.interpreted_mode() });
        linked
    }

    /// The constant that an instruction of this code names, as the bytecode has it.
    pub fn declared_constant<'a>(self, index: u32) -> &'a Constant {
        &self.pinned().function().linked().bytecode.constants[index as usize]
    }

    pub fn set_constant(self, vm: &Vm, index: u32, value: Raw) {
        vm.heap.write(self.header(), &self.function().linked().constants[index as usize], value);
    }
}

fn materialize(vm: &Vm, script: &Rc<Script>, constant: &Constant) -> Raw {
    let list = |values: Vec<Raw>| Store::of(&vm.heap, &values).raw();
    match constant {
        Constant::Number(bits) => Raw::number(f64::from_bits(*bits)),
        Constant::String(text) => vm.atom(text),
        Constant::BigInt(digits) => {
            crate::bigint::allocate(&vm.heap, &digits.parse().expect("the parser wrote it")).raw()
        }
        Constant::Function(id, name) => {
            let code = Code::of_script(vm, script, *id);
            // Atoms are old, so this needs no write barrier.
            code.name.set(vm.atom(name));
            code.raw()
        }
        Constant::Keys(keys) => list(keys.iter().map(|key| vm.atom(key)).collect()),
        // The first value of a context is its parent.
        Constant::ParameterSlots(slots) => {
            let index = |slot: u32| Raw::unsigned(slot + 1);
            list(slots.iter().map(|slot| slot.map_or(Raw::UNDEFINED, index)).collect())
        }
        Constant::RegExp(..)
        | Constant::Template(..)
        | Constant::Globals(_)
        | Constant::EvalSite(_) => Raw::UNDEFINED,
    }
}
