//! The instructions that are too rare or too slow to be worth room in the loop.

use surmise_js_bytecode::{Accumulator, Instruction, Opcode, Reg, Width};

use super::call::kept_arguments;
use super::{Flow, Interpreter, Operands, Stop, allocate};
use crate::blueprint::Intrinsic;
use crate::coroutine::{self, State};
use crate::cx::Cx;
use crate::error::{ErrorKind, Thrown};
use crate::function::{Frame, slot};
use crate::handle::{SymbolCell, SymbolKind};
use crate::heap::{self, Variable};
use crate::object::{Attributes, Class, ObjectCell};
use crate::operations;
use crate::raw::Raw;
use crate::vm::Vm;

/// Runs the instruction whose operands are at the frame's `pc`, and returns the accumulator.
#[inline(never)]
pub(super) fn execute(vm: &Vm, frame: *mut Frame, opcode: Opcode, width: Width, acc: Raw) -> Raw {
    let mut this = Interpreter { vm, frame, pc: std::ptr::null(), feedback: std::ptr::null(), acc };
    this.switch_to(frame);
    let instruction = Instruction::decode(opcode, &mut Operands(&mut this.pc, width));
    this.save_pc();
    let cx = Cx::new(vm);
    let kept = matches!(opcode.accumulator(), Accumulator::Reads | Accumulator::Ignores)
        .then(|| cx.root(acc));
    let Ok(result) = this.rare(&cx, instruction) else { return Raw::THROWN };
    this.save_pc();
    kept.map_or(result, |kept| kept.raw())
}

impl From<Thrown> for Stop {
    fn from(_: Thrown) -> Stop {
        Stop::Threw
    }
}

impl Interpreter<'_> {
    /// Returns the new accumulator, which is ignored unless the instruction writes it.
    fn rare(&mut self, cx: &Cx<'_>, instruction: Instruction) -> Flow<Raw> {
        use Instruction::*;
        let (vm, acc, frame, code) = (self.vm, self.acc, self.frame(), self.code());
        let (context, constant) = (frame.context.get(), |index| code.constant(index));
        let object = |register: Reg| self.get(register).cast::<ObjectCell>();
        let status = match instruction {
            StoreCell(cell) => {
                self.get(cell).cast::<Variable>().assign(vm, acc);
                acc
            }
            CloneContext => {
                let values = context.cast::<heap::Store>().values();
                frame
                    .context
                    .replace(heap::Store::copy_of(&vm.heap, values, values.len() as u32).raw())
            }
            LoadGlobalThis => vm.intrinsic(Intrinsic::Global).raw(),
            DeclareGlobals(declarations) => operations::declare_globals(vm, code, declarations),
            InitializeGlobal(name) => operations::initialize_global(vm, constant(name), acc),
            DefineGlobalFunction(name, deletable) => {
                operations::define_global_function(vm, constant(name), acc, deletable != 0)
            }
            StoreGlobalVar(name) => operations::store_global_var(vm, constant(name), acc),
            DeleteGlobal(name) => operations::delete_global(vm, constant(name)),

            CreateVariables => cx.blank(Class::Variables, None).raw(),
            DeclareVariable(name) => {
                let variables = acc.cast::<ObjectCell>();
                if variables.own(vm, constant(name)).attributes().is_none() {
                    variables.add_property(vm, constant(name), Attributes::PLAIN, Raw::UNDEFINED);
                }
                acc
            }
            JumpIfHasBinding(object, name, target) => {
                let is_bound =
                    operations::has_binding(vm, self.get(object), constant(name)).checked()?;
                self.jump_if(is_bound == Raw::TRUE, target);
                acc
            }
            GetBinding(object, name, strict) => {
                operations::get_binding(vm, self.get(object), constant(name), strict != 0)
            }
            SetBinding(object, name, strict) => {
                operations::set_binding(vm, self.get(object), constant(name), acc, strict != 0)
            }
            ToImplicitReceiver => acc.implicit_receiver(),

            DefineKeyed(object, key, flags) => {
                operations::define_keyed(vm, self.get(object), self.get(key), acc, flags)
            }
            Delete(object, strict) => operations::delete(vm, self.get(object), acc, strict != 0),
            GetSuperBase => operations::get_super_base(vm, acc),
            GetSuper(base, receiver) => {
                operations::get_super(vm, self.get(base), acc, self.get(receiver))
            }
            SetSuper(base, receiver, key, strict) => operations::set_super(
                vm,
                self.get(base),
                self.get(key),
                acc,
                self.get(receiver),
                strict != 0,
            ),
            CreatePrivateName(description) => {
                SymbolCell::new(vm, constant(description), SymbolKind::Private).raw()
            }
            DefinePrivate(object, name, flags) => {
                operations::define_private(vm, self.get(object), self.get(name), acc, flags)
            }
            HasPrivate(object) => operations::has_private(vm, self.get(object), acc),
            HasProperty(key) => operations::has_property(vm, self.get(key), acc),

            ToObject => operations::to_object(vm, acc),
            ToKey => operations::to_key(vm, acc),
            ToKeyOf(object) => operations::check_coercible(vm, self.get(object))
                .checked()
                .map(|_| operations::to_key(vm, acc))?,
            CheckCoercible(object) => operations::check_coercible(vm, self.get(object)),

            CallEval(callee, receiver, site) => operations::call_eval(
                vm,
                self.get(callee),
                self.get(receiver),
                acc,
                context,
                code,
                site,
            ),
            Throw => Err(cx.throw(cx.root(acc)))?,
            ThrowTypeError(message) => operations::throw_error(vm, constant(message), false),
            ThrowReferenceError(message) => operations::throw_error(vm, constant(message), true),

            CreateMappedArguments(slots) => allocate::arguments(
                vm,
                frame,
                kept_arguments(self.frame),
                Some(constant(slots).cast()),
            ),
            CreateRest(skip) => {
                allocate::array(vm, kept_arguments(self.frame).get(skip as usize..).unwrap_or(&[]))
            }
            CheckNew if frame.new_target.get() == Raw::UNDEFINED => Err(cx.needs_new(code))?,
            CheckThisUnbound if acc != Raw::HOLE => Err(cx.throw_error(
                ErrorKind::Reference,
                "The super constructor may only be called once",
            ))?,
            CheckNew | CheckThisUnbound => acc,
            GetSuperConstructor => operations::get_super_constructor(vm, acc),
            CheckDerivedResult(this) => operations::check_derived_result(vm, acc, self.get(this)),
            InitializeFields(object) => operations::initialize_fields(vm, self.get(object), acc),

            CreateClass(constructor, prototype) => operations::create_class(
                vm,
                constant(constructor).cast(),
                context,
                acc,
                self.register(prototype),
            ),
            SetFieldInitializer(class) => {
                object(class).add_property(vm, vm.field_initializer_name(), Attributes::FIXED, acc);
                acc
            }
            SetHome(home) => {
                acc.cast::<ObjectCell>().set_inline(vm, slot::EXTRA, self.get(home));
                acc
            }
            SetFunctionName(key, flags) => {
                operations::set_function_name(vm, acc, self.get(key), flags)
            }
            SetLiteralPrototype(literal)
                if acc == Raw::NULL || acc.downcast::<ObjectCell>().is_some() =>
            {
                object(literal).replace_prototype(vm, acc);
                acc
            }
            SetLiteralPrototype(_) => acc,
            CopyProperties(target, first, count) => operations::copy_properties(
                vm,
                self.get(target),
                acc,
                allocate::array(vm, self.registers(first, count)),
            ),
            AppendSpread(array) => operations::append_spread(vm, self.get(array), acc),
            CreateRegExp(literal) => operations::create_regexp(vm, code, literal),
            GetTemplate(pieces) => operations::get_template(vm, code, pieces),

            GetIterator(iteration, mode) => {
                operations::get_iterator(vm, acc, self.pair(iteration), mode)
            }
            IteratorReturn(iteration, skipped) => {
                self.acc = operations::iterator_return(vm, self.pair(iteration));
                self.jump_if_hole(skipped);
                self.acc
            }
            CheckIteratorResult => operations::check_iterator_result(vm, acc),
            EnumerateKeys(iteration) => operations::enumerate_keys(vm, acc, self.pair(iteration)),

            StartGenerator => operations::start_generator(vm, self.frame),
            StartAsync => operations::start_async(vm, self.frame),
            Yield(mode) => self.suspend(State::Yielded, Some(mode)),
            YieldResult(mode) => self.suspend(State::YieldedResult, Some(mode)),
            Await => self.suspend(State::Awaiting, None),
            Import => operations::import_dynamically(vm, acc),
            ImportMeta => operations::import_meta(vm),
            common => unreachable!("the loop runs {common:?} itself"),
        };
        Ok(status.checked()?)
    }

    fn suspend(&self, state: State, mode: Option<Reg>) -> Raw {
        // SAFETY: the frame has been resumed, so it has its coroutine, and `pc` has been saved.
        unsafe {
            coroutine::suspend(
                self.vm,
                self.frame,
                self.frame().new_target.get(),
                state,
                mode.map(|mode| mode.0),
            )
        };
        self.acc
    }
}
