//! The oracle: runs bytecode, from a method's start or from the frames of a deoptimization.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering::SeqCst;

use surmise::ir::{NegativeZero, Op, Resume, Type, evaluate};
use surmise::jit::{Abort, Deoptimization, Pending};
use surmise::vm::NanBoxing;
use surmise_test_vm::{CLASSES, Machine};

use super::bytecode::{Action, ELEMENTS, FAILED, Place, Reg, Target, UNDEFINED, conversion};
use super::objects::{Span, change_lock, field, read, write};
use super::profile::{Profile, Site};
use super::setting::Setting;
use super::tier::Tier;

/// What a register holds that a frame state has left out.
const DEAD: u64 = NanBoxing::OTHER | 12;
/// Flips bits of an `i64` in a handle, so that a small one cannot pass for an address.
const DISGUISE: u64 = 0xa5a5 << 48;
/// Ends a run that takes too long.
pub(super) const OUT_OF_FUEL: Abort = Abort::Unimplemented("fuel");
/// With this many steps an allocation, the heap cannot fill up before the fuel is spent.
const ALLOCATION_COST: u32 = 8;
const FUEL: u32 = 8000;

/// The results of a method, or why it has none.
pub(super) type Ended = Result<Vec<u64>, Abort>;

/// The state of one run.
pub(super) struct Evaluator<'a> {
    setting: &'a Setting<'a>,
    /// Compiled code, if the run has any.
    pub(super) tier: Option<Tier<'a>>,
    pub(super) profile: RefCell<Option<Profile>>,
    fuel: Cell<u32>,
}

/// A method's activation. Its registers are among the machine's handles, boxed.
#[derive(Clone, Copy)]
struct Frame<'a, 'm> {
    evaluator: &'a Evaluator<'a>,
    machine: &'a Machine<'m>,
    method: usize,
    first: usize,
    offset: u32,
}

impl<'a> Evaluator<'a> {
    pub(super) fn new(setting: &'a Setting<'a>, tier: Option<Tier<'a>>) -> Self {
        Self { setting, tier, profile: None.into(), fuel: FUEL.into() }
    }

    /// Calls `method`, by its code if it has any.
    pub(super) fn call(&self, machine: &Machine<'_>, method: usize, args: &[u64]) -> Ended {
        let compiled = self.tier.as_ref().and_then(|tier| tier.call(machine, method, args));
        compiled.unwrap_or_else(|| self.evaluate(machine, method, args))
    }

    pub(super) fn evaluate(&self, machine: &Machine<'_>, method: usize, args: &[u64]) -> Ended {
        let initial = |reg: Reg| if reg.ty() == Type::Ref { machine.root() } else { reg.initial() };
        let values = (0..self.setting.bytecode.locals).map(|index| Some(initial(Reg(index))));
        let frame = self.push(machine, method, 0, values);
        let params = &self.setting.bytecode.methods[method].shape.params;
        params.iter().zip(args).for_each(|(&param, &bits)| frame.set(param, bits));
        frame.finish(None)
    }

    pub(super) fn resume(&self, machine: &Machine<'_>, deoptimization: Deoptimization) -> Ended {
        let Deoptimization { frames, pending, .. } = deoptimization;
        let mut ended = match pending {
            Pending::Nothing => Ok(Vec::new()),
            Pending::Results(results) => Ok(results),
            Pending::Exception(exception) => Err(Abort::Exception(exception)),
        };
        let push = |frame: surmise::jit::ResumedFrame| {
            let is_own = |&place: &usize| {
                std::ptr::from_ref(machine.entry_cell(place)) as usize == frame.function
            };
            let method = (0..self.setting.methods.len()).find(is_own).expect("a method");
            let (checkpoint, values) = (frame.checkpoint, frame.values.into_iter());
            (self.push(machine, method, checkpoint.offset, values), checkpoint.resume)
        };
        for (frame, resume) in Vec::from_iter(frames.into_iter().map(push)).into_iter().rev() {
            ended = frame.finish((resume != Resume::Before).then_some(ended));
        }
        ended
    }

    fn push<'s, 'm>(
        &'s self,
        machine: &'s Machine<'m>,
        method: usize,
        offset: u32,
        values: impl Iterator<Item = Option<u64>>,
    ) -> Frame<'s, 'm> {
        let (bytecode, values) = (self.setting.bytecode, Vec::from_iter(values));
        let homes = &bytecode.methods[method].code[offset as usize].homes;
        let registers: Vec<_> = (0..bytecode.locals).map(Reg).chain(homes.all()).collect();
        assert_eq!(values.len(), registers.len(), "the number of values in a frame");
        let first = machine.handles.borrow().len();
        machine.handles.borrow_mut().resize(first + bytecode.registers as usize, DEAD);
        let frame = Frame { evaluator: self, machine, method, first, offset };
        for (reg, value) in registers.into_iter().zip(values) {
            value.inspect(|&bits| frame.set(reg, bits));
        }
        frame
    }

    fn spend(&self, fuel: u32) -> Result<(), Abort> {
        self.fuel.set(self.fuel.get().checked_sub(fuel).ok_or(OUT_OF_FUEL)?);
        Ok(())
    }
}

impl<'a> Frame<'a, '_> {
    fn find(&self, reg: Reg) -> Option<u64> {
        let bits = self.machine.handles.borrow()[self.first + reg.0 as usize];
        match NanBoxing::decode(bits) {
            _ if bits == DEAD => None,
            _ if reg.ty() == Type::I64 => Some(bits ^ DISGUISE),
            Some((_, held)) if reg.ty() != Type::Tagged => Some(held),
            _ => Some(bits),
        }
    }

    fn get(&self, reg: Reg) -> u64 {
        let Self { method, offset, .. } = self;
        self.find(reg).unwrap_or_else(|| panic!("{reg:?} is dead in method {method} at {offset}"))
    }

    fn get_all(&self, regs: &[Reg]) -> Vec<u64> {
        regs.iter().map(|&reg| self.get(reg)).collect()
    }

    fn set(&self, reg: Reg, bits: u64) {
        self.machine.handles.borrow_mut()[self.first + reg.0 as usize] = match reg.ty() {
            Type::I64 => bits ^ DISGUISE,
            Type::F32 => NanBoxing::encode(Type::I32, bits),
            ty => NanBoxing::encode(ty, bits),
        };
    }

    fn record(&self, change: impl FnOnce(&mut Site)) {
        if let Some(profile) = &mut *self.evaluator.profile.borrow_mut() {
            change(&mut profile[self.method][self.offset as usize]);
        }
    }

    /// Records the outcome of the instruction's condition.
    fn test(&self, holds: bool) -> bool {
        self.record(|site| site.outcomes[usize::from(holds)] = true);
        holds
    }

    fn code(&self) -> &'a [super::bytecode::Instruction] {
        &self.evaluator.setting.bytecode.methods[self.method].code
    }

    /// Runs the frame to its end and pops it. `pending` is how its current instruction has ended.
    fn finish(mut self, pending: Option<Ended>) -> Ended {
        let ended = self.run(pending);
        self.machine.handles.borrow_mut().truncate(self.first);
        ended
    }

    fn run(&mut self, mut pending: Option<Ended>) -> Ended {
        loop {
            let (from, instruction) = (self.offset, &self.code()[self.offset as usize]);
            self.evaluator.spend(1)?;
            self.record(|site| site.is_visited = true);
            self.offset = match instruction.action {
                Action::Return(ref results) => return Ok(self.get_all(results)),
                Action::TailCall(target, ref args) => {
                    return self.call(target, &self.get_all(args));
                }
                Action::Jump(target) => target,
                Action::Branch(x, when, target) if self.test(self.get(x) != 0) == when => target,
                Action::Branch(..) => from + 1,
                Action::Switch(index, ref targets) => {
                    targets.get(self.get(index) as usize).copied().unwrap_or(from + 1)
                }
                ref action => {
                    match (pending.take().unwrap_or_else(|| self.act(action)), instruction.handler)
                    {
                        (Ok(values), _) => {
                            if let Action::Call(results, ..) = action {
                                assert_eq!(results.len(), values.len(), "the number of results");
                                results.iter().zip(values).for_each(|(&to, it)| self.set(to, it));
                            }
                            from + 1
                        }
                        (Err(Abort::Exception(exception)), Some(handler)) => {
                            let Action::Catch(to) = self.code()[handler as usize].action else {
                                unreachable!("a handler opens with `Catch`")
                            };
                            self.set(to, exception);
                            handler + 1
                        }
                        (Err(abort), _) => return Err(abort),
                    }
                }
            };
            if self.offset <= from
                && let Some(ended) = self.enter_loop()
            {
                return ended;
            }
        }
    }

    fn enter_loop(&self) -> Option<Ended> {
        let Self { evaluator, machine, method, offset, .. } = *self;
        let value = |reg: Reg| match reg.ty() {
            Type::Ref => self.find(reg).unwrap_or(machine.root()),
            _ => self.find(reg).unwrap_or(UNDEFINED),
        };
        let values = || (0..evaluator.setting.bytecode.registers).map(Reg).map(value).collect();
        Some(match evaluator.tier.as_ref()?.enter_loop(machine, method, offset, values)? {
            Err(Abort::Deoptimized(frames)) => evaluator.resume(machine, frames),
            ended => ended,
        })
    }

    /// Runs an instruction that does not jump. Only a call has results left to assign.
    fn act(&self, action: &Action) -> Ended {
        let machine = self.machine;
        let fail = Err(Abort::Exception(NanBoxing::encode(Type::I32, FAILED as u64)));
        match *action {
            Action::Call(_, target, ref args) => return self.call(target, &self.get_all(args)),
            Action::Throw(exception) => return Err(Abort::Exception(self.get(exception))),
            Action::Resolve(_, false) => return fail,
            Action::Initialize(class) if CLASSES[class].name == "Other" => return fail,
            Action::Store(object, value, place) => {
                if let Some(span) = self.span(place, value.ty()) {
                    write(machine, self.get(object), span, self.get(value));
                    machine.dirty(self.get(object));
                }
            }
            Action::New(to, class) => {
                self.evaluator.spend(ALLOCATION_COST)?;
                self.set(to, machine.new_object(CLASSES[class].name));
            }
            Action::Lock(object) => change_lock(machine, self.get(object), true),
            Action::Unlock(object) => change_lock(machine, self.get(object), false),
            Action::Collect | Action::Poll => machine.collect(),
            Action::Invalidate => {
                machine.thread.is_changed.store(1, SeqCst);
                machine.invalidate();
            }
            Action::Observe(x) => machine.observe(NanBoxing::encode(x.ty(), self.get(x))),
            _ => self.compute(action).into_iter().for_each(|(to, bits)| self.set(to, bits)),
        }
        Ok(Vec::new())
    }

    /// The register that `action` writes and its new value, if there is one.
    fn compute(&self, action: &Action) -> Option<(Reg, u64)> {
        let machine = self.machine;
        let or_failed = |result: Option<i32>| {
            self.test(result.is_some());
            result.unwrap_or(FAILED) as u64
        };
        Some(match *action {
            Action::Const(to, _) | Action::Resolve(to, _) if to.ty() == Type::Ref => {
                (to, machine.root())
            }
            Action::Const(to, bits) => (to, bits),
            Action::Move(to, from) => (to, self.convert(self.get(from), from.ty(), to.ty())?),
            Action::Push(to, from) | Action::Enter(to, from) => (to, self.get(from)),
            Action::Binary(to, op, [x, y]) => {
                let ty = if x.ty().is_traced() { Type::I64 } else { x.ty() };
                (to, evaluate(op, ty, to.ty(), self.get(x), self.get(y))?.ok()?)
            }
            Action::Checked(to, op, args, zero) => {
                (to, or_failed(checked(op, args.map(|arg| self.get(arg) as i32), zero)))
            }
            Action::Test(to, op, x) => {
                let held = NanBoxing::decode(self.get(x)).map(|it| it.0);
                let passes = match op {
                    Op::IsInt => held == Some(Type::I32),
                    Op::IsNumber => matches!(held, Some(Type::I32 | Type::F64)),
                    _ => held == Some(Type::Ref),
                };
                (to, passes.into())
            }
            Action::Select(to, [x, a, b]) => (to, self.get(if self.get(x) != 0 { a } else { b })),
            Action::Double(to, x) => (to, 2 * self.get(x)),
            Action::Halve(to, x) => {
                let x = self.get(x) as i32;
                (to, or_failed((x % 2 == 0).then_some(x / 2)))
            }
            Action::Load(to, object, place) => {
                let span = self.span(place, to.ty())?;
                let bits = read(machine, self.get(object), span);
                if to.ty().is_traced() && !self.test(bits != 0) {
                    return None;
                }
                (to, if span.1 == 1 { bits as i8 as u64 } else { bits })
            }
            Action::HasClass(to, object, class) => {
                (to, self.test(machine.class_of(self.get(object)) == class).into())
            }
            Action::IsSubclass(to, object, class, _) => (
                to,
                CLASSES[machine.class_of(self.get(object))].is_subclass(&CLASSES[class]).into(),
            ),
            Action::IsChanged(to) => (to, machine.thread.is_changed.load(SeqCst) as u64),
            Action::Count(to) => (to, machine.counter.fetch_add(1, SeqCst) as u64 + 1),
            _ => return None,
        })
    }

    fn convert(&self, bits: u64, from: Type, to: Type) -> Option<u64> {
        match (from, to) {
            _ if from == to => Some(bits),
            (_, Type::Tagged) => Some(NanBoxing::encode(from, bits)),
            (Type::Tagged, _) => {
                let fits = |&(held, _): &_| held == to || (held, to) == (Type::I32, Type::F64);
                let held = NanBoxing::decode(bits).filter(fits);
                self.test(held.is_some());
                held.and_then(|(held, bits)| self.convert(bits, held, to))
            }
            _ => evaluate(conversion(from, to), from, to, bits, 0)?.ok(),
        }
    }

    fn span(&self, place: Place, ty: Type) -> Option<Span> {
        let Place::Element(index, length) = place else { return Some(field(ty)) };
        let length = length.map_or(ELEMENTS as u64, |length| self.get(length) & 3);
        let (index, bytes) = (self.get(index), if ty == Type::I32 { 1 } else { 8 });
        self.test(index < length).then(|| (place.offset(ty) + index as i32 * bytes, bytes as u32))
    }

    fn call(&self, target: Target, args: &[u64]) -> Ended {
        let method = match target {
            Target::Static(method) => method,
            Target::Closure(x, methods) => methods[usize::from(self.get(x) != 0)],
            Target::Virtual(slot) | Target::Interface(slot) => {
                let class = self.machine.class_of(args[0]);
                self.record(|site| *site.classes.entry(class).or_default() += 1);
                self.evaluator.setting.method_of(class, slot)
            }
        };
        self.record(|site| *site.methods.entry(method).or_default() += 1);
        self.evaluator.call(self.machine, method, args)
    }
}

fn checked(op: Op, [x, y]: [i32; 2], zero: NegativeZero) -> Option<i32> {
    let [a, b] = [x, y].map(f64::from);
    let (result, double) = match op {
        Op::Add => (x.checked_add(y)?, a + b),
        Op::Sub => (x.checked_sub(y)?, a - b),
        Op::Mul => (x.checked_mul(y)?, a * b),
        Op::DivS => (x.checked_div(y)?, a / b),
        _ => ((y != 0).then(|| x.wrapping_rem(y))?, a % b),
    };
    (zero == NegativeZero::Ignored || result != 0 || double.is_sign_positive()).then_some(result)
}
