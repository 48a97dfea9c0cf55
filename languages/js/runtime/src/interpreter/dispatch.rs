//! The common instructions, which the loop runs inline.

use surmise_js_bytecode::{Opcode, Reg, Width, operands};

use super::call::{Target, kept_arguments};
use super::{Flow, Interpreter, Operands, Stop, allocate, rare};
use crate::feedback::LoopCounter;
use crate::heap::Store;
use crate::object::ObjectCell;
use crate::operations::{self, Binary, Relation, Unary};
use crate::raw::Raw;
use crate::tier::{self, Continuation};

impl Interpreter<'_> {
    /// Runs the next instruction at once if it is a `Store`, as it is after most that produce a
    /// value. A test here is cheaper, and better predicted, than another dispatch.
    #[inline(always)]
    pub(super) fn store_ahead(&mut self) {
        // SAFETY: code does not end with an instruction that produces a value.
        if unsafe { self.pc.read() } == Opcode::Store as u8 {
            self.next_opcode();
            let target = operands::Store(&mut Operands(&mut self.pc, Width::Narrow));
            self.register(target).set(self.acc);
        }
    }

    #[inline(always)]
    fn load(&mut self, value: Raw) {
        self.acc = value;
        self.store_ahead();
    }

    /// Runs one instruction.
    #[inline(always)]
    pub(super) fn step(&mut self, width: Width) -> Flow {
        macro_rules! read {
            ($opcode:ident) => {
                operands::$opcode(&mut Operands(&mut self.pc, width))
            };
        }
        macro_rules! with {
            ($opcode:ident => $method:ident $(, $argument:expr)*) => {{
                let operands = read!($opcode);
                self.$method($($argument,)* operands)?
            }};
        }
        macro_rules! jump {
            ($opcode:ident if $condition:expr) => {{
                let target = read!($opcode);
                self.jump_if($condition, target)
            }};
        }

        let (vm, acc) = (self.vm, self.acc);
        match self.next_opcode() {
            Opcode::Wide => return Err(Stop::Widened),
            Opcode::Load => {
                let source = read!(Load);
                self.acc = self.get(source);
            }
            Opcode::Store => {
                let target = read!(Store);
                self.register(target).set(acc);
            }
            Opcode::Move => {
                let (source, target) = read!(Move);
                self.register(target).set(self.get(source));
            }
            Opcode::LoadUndefined => self.acc = Raw::UNDEFINED,
            Opcode::LoadNull => self.acc = Raw::NULL,
            Opcode::LoadTrue => self.acc = Raw::TRUE,
            Opcode::LoadFalse => self.acc = Raw::FALSE,
            Opcode::LoadHole => self.acc = Raw::HOLE,
            Opcode::LoadCallee => self.acc = self.frame().callee.get(),
            Opcode::LoadNewTarget => self.acc = self.frame().new_target.get(),
            Opcode::LoadInt => {
                let value = read!(LoadInt);
                self.load(Raw::int(value));
            }
            Opcode::LoadConstant => {
                let index = read!(LoadConstant);
                self.load(self.code().constant(index));
            }

            Opcode::LoadCaptured => {
                let (depth, index) = read!(LoadCaptured);
                self.load(self.captured(depth, index).1.get());
            }
            Opcode::LoadCapturedChecked => {
                let (depth, index, name) = read!(LoadCapturedChecked);
                self.acc = self.captured(depth, index).1.get();
                self.check_initialized(name)?;
                self.store_ahead();
            }
            Opcode::StoreCaptured => {
                let (depth, index) = read!(StoreCaptured);
                let (context, slot) = self.captured(depth, index);
                vm.heap.write(context.header(), slot, acc);
            }
            Opcode::LoadCell => self.acc = acc.cast::<crate::heap::Variable>().value.get(),
            Opcode::CheckInitialized => with!(CheckInitialized => check_initialized),
            Opcode::PushContext => {
                let (size, context) = (read!(PushContext), &self.frame().context);
                context.set(allocate::context(vm, context.get(), size));
            }
            Opcode::PopContext => {
                self.frame().context.update(|context| context.cast::<Store>().known_slot(0).get())
            }
            Opcode::LoadGlobal => with!(LoadGlobal => load_global),
            Opcode::StoreGlobal => with!(StoreGlobal => store_global),

            Opcode::GetNamed => {
                let (object, slot) = read!(GetNamed);
                self.get_named(self.get(object), slot)?;
            }
            Opcode::GetChained => with!(GetChained => get_named, acc),
            Opcode::SetNamed => with!(SetNamed => set_named),
            Opcode::DefineNamed => with!(DefineNamed => define_named),
            Opcode::GetKeyed => with!(GetKeyed => get_keyed),
            Opcode::SetKeyed => with!(SetKeyed => set_keyed),
            Opcode::GetPrivate => with!(GetPrivate => get_private),
            Opcode::SetPrivate => with!(SetPrivate => set_private),

            Opcode::Add => with!(Add => with_register, Binary::Add),
            Opcode::Subtract => with!(Subtract => with_register, Binary::Subtract),
            Opcode::Multiply => with!(Multiply => with_register, Binary::Multiply),
            Opcode::Divide => with!(Divide => with_register, Binary::Divide),
            Opcode::Remainder => with!(Remainder => with_register, Binary::Remainder),
            Opcode::Exponentiate => with!(Exponentiate => with_register, Binary::Exponentiate),
            Opcode::And => with!(And => with_register, Binary::And),
            Opcode::Or => with!(Or => with_register, Binary::Or),
            Opcode::Xor => with!(Xor => with_register, Binary::Xor),
            Opcode::ShiftLeft => with!(ShiftLeft => with_register, Binary::ShiftLeft),
            Opcode::ShiftRight => with!(ShiftRight => with_register, Binary::ShiftRight),
            Opcode::ShiftRightUnsigned => {
                with!(ShiftRightUnsigned => with_register, Binary::ShiftRightUnsigned)
            }
            Opcode::AddInt => with!(AddInt => with_int, Binary::Add),
            Opcode::SubtractInt => with!(SubtractInt => with_int, Binary::Subtract),
            Opcode::MultiplyInt => with!(MultiplyInt => with_int, Binary::Multiply),
            Opcode::AndInt => with!(AndInt => with_int, Binary::And),
            Opcode::OrInt => with!(OrInt => with_int, Binary::Or),
            Opcode::ShiftLeftInt => with!(ShiftLeftInt => with_int, Binary::ShiftLeft),
            Opcode::ShiftRightInt => with!(ShiftRightInt => with_int, Binary::ShiftRight),
            Opcode::ShiftRightUnsignedInt => {
                with!(ShiftRightUnsignedInt => with_int, Binary::ShiftRightUnsigned)
            }
            Opcode::Increment => with!(Increment => update, Unary::Increment),
            Opcode::Decrement => with!(Decrement => update, Unary::Decrement),
            Opcode::PostIncrement => with!(PostIncrement => update_after, Unary::Increment),
            Opcode::PostDecrement => with!(PostDecrement => update_after, Unary::Decrement),
            Opcode::Negate => with!(Negate => unary, Unary::Negate, acc),
            Opcode::Complement => with!(Complement => unary, Unary::Complement, acc),
            Opcode::ToNumber => with!(ToNumber => unary, Unary::ToNumber, acc),
            Opcode::ToString => self.produce(|vm| operations::to_string(vm, acc))?,
            Opcode::ToKeyOf if acc.downcast::<ObjectCell>().is_none() => drop(read!(ToKeyOf)),
            Opcode::Not => self.acc = Raw::boolean(!self.is_truthy()),
            Opcode::TypeOf => self.acc = vm.names[acc.type_of() as usize].get(),
            Opcode::TestType => self.acc = Raw::boolean(acc.type_of() as u32 == read!(TestType)),
            Opcode::InstanceOf => {
                let value = read!(InstanceOf);
                let value = self.get(value);
                self.produce(|vm| operations::instance_of(vm, value, acc))?;
            }

            Opcode::Jump => jump!(Jump if true),
            Opcode::Loop => with!(Loop => repeat),
            Opcode::JumpIfTrue => with!(JumpIfTrue => test, true),
            Opcode::JumpIfFalse => with!(JumpIfFalse => test, false),
            Opcode::JumpIfNullish => jump!(JumpIfNullish if acc.is_nullish()),
            Opcode::JumpUnlessNullish => jump!(JumpUnlessNullish if !acc.is_nullish()),
            Opcode::JumpIfUndefined => jump!(JumpIfUndefined if acc == Raw::UNDEFINED),
            Opcode::JumpUnlessUndefined => jump!(JumpUnlessUndefined if acc != Raw::UNDEFINED),
            Opcode::JumpIfEqual => with!(JumpIfEqual => branch, Relation::Equal, true),
            Opcode::JumpUnlessEqual => with!(JumpUnlessEqual => branch, Relation::Equal, false),
            Opcode::JumpIfIdentical => with!(JumpIfIdentical => branch, Relation::Identical, true),
            Opcode::JumpUnlessIdentical => {
                with!(JumpUnlessIdentical => branch, Relation::Identical, false)
            }
            Opcode::JumpIfLess => with!(JumpIfLess => branch, Relation::Less, true),
            Opcode::JumpUnlessLess => with!(JumpUnlessLess => branch, Relation::Less, false),
            Opcode::JumpIfAtMost => with!(JumpIfAtMost => branch, Relation::AtMost, true),
            Opcode::JumpUnlessAtMost => with!(JumpUnlessAtMost => branch, Relation::AtMost, false),
            Opcode::JumpIfGreater => with!(JumpIfGreater => branch, Relation::Greater, true),
            Opcode::JumpUnlessGreater => {
                with!(JumpUnlessGreater => branch, Relation::Greater, false)
            }
            Opcode::JumpIfAtLeast => with!(JumpIfAtLeast => branch, Relation::AtLeast, true),
            Opcode::JumpUnlessAtLeast => {
                with!(JumpUnlessAtLeast => branch, Relation::AtLeast, false)
            }
            Opcode::Switch => {
                let table = read!(Switch);
                self.switch(table);
            }

            Opcode::CallEmpty => {
                let (callee, slot) = read!(CallEmpty);
                self.call(false, Target::call(self.get(callee), Raw::UNDEFINED), &[], None, slot)?;
            }
            Opcode::Call => {
                let (callee, first, count, slot) = read!(Call);
                self.call(
                    width == Width::Wide,
                    Target::call(self.get(callee), Raw::UNDEFINED),
                    self.registers(first, count),
                    Some(acc),
                    slot,
                )?;
            }
            Opcode::CallMethodEmpty => {
                let (callee, receiver, slot) = read!(CallMethodEmpty);
                self.call(
                    false,
                    Target::call(self.get(callee), self.get(receiver)),
                    &[],
                    None,
                    slot,
                )?;
            }
            Opcode::CallMethod => {
                let (callee, receiver, first, count, slot) = read!(CallMethod);
                self.call(
                    width == Width::Wide,
                    Target::call(self.get(callee), self.get(receiver)),
                    self.registers(first, count),
                    Some(acc),
                    slot,
                )?;
            }
            Opcode::Construct => {
                let (callee, new_target, first, count, slot) = read!(Construct);
                self.call(
                    width == Width::Wide,
                    Target::construct(self.get(callee), self.get(new_target)),
                    self.registers(first, count),
                    None,
                    slot,
                )?;
            }
            opcode @ (Opcode::CallSpread | Opcode::ConstructSpread) => {
                let (callee, receiver, slot) = read!(CallSpread);
                let target =
                    if opcode == Opcode::CallSpread { Target::call } else { Target::construct };
                let arguments = acc.cast::<ObjectCell>().elements.get().values();
                self.call(
                    true,
                    target(self.get(callee), self.get(receiver)),
                    arguments,
                    None,
                    slot,
                )?;
            }
            Opcode::Return => self.leave()?,
            Opcode::CoerceThis => {
                let this = read!(CoerceThis);
                let value = self.get(this);
                if value.downcast::<ObjectCell>().is_none() {
                    self.produce(|vm| operations::coerce_this(vm, value))?;
                    self.register(this).set(self.acc);
                }
            }

            Opcode::CreateClosure => {
                let function = read!(CreateClosure);
                self.load(allocate::closure(
                    vm,
                    self.code().constant(function).cast(),
                    self.frame().context.get(),
                ));
            }
            Opcode::CreateObject => self.acc = allocate::object(vm, read!(CreateObject)),
            Opcode::CreateLiteral => {
                let (keys, first, count, slot) = read!(CreateLiteral);
                self.acc = allocate::literal(
                    vm,
                    self.code().constant(keys),
                    self.registers(first, count),
                    self.slot(slot),
                );
            }
            Opcode::CreateArray => {
                let (first, count) = read!(CreateArray);
                self.load(allocate::array(vm, self.registers(first, count)));
            }
            Opcode::CreateArguments => {
                self.load(allocate::arguments(vm, self.frame(), kept_arguments(self.frame), None))
            }
            Opcode::Append => {
                let array = read!(Append);
                let array = self.get(array);
                self.produce(|vm| operations::append(vm, array, acc))?;
            }
            Opcode::IteratorStep => with!(IteratorStep => iterator_step),
            Opcode::NextKey => {
                let (iteration, finished): (Reg, i32) = read!(NextKey);
                let registers = self.pair(iteration);
                self.produce(|vm| operations::next_key(vm, registers))?;
                self.jump_if_hole(finished);
            }

            opcode => {
                self.save_pc();
                let outcome = rare::execute(vm, self.frame, opcode, width, acc);
                self.pc = self.frame().pc.get().0;
                self.acc = outcome.checked().map_err(|_| Stop::Threw)?;
                if opcode.suspends() {
                    self.leave()?;
                }
            }
        }
        Ok(())
    }

    /// Goes back to the header of a loop, where compiled code may take over.
    #[inline(always)]
    fn repeat(&mut self, (slot, distance): (u32, i32)) -> Flow {
        self.poll()?;
        let counter = self.slot::<LoopCounter>(slot);
        if let Some(left) = counter.countdown.get().checked_sub(1) {
            counter.countdown.set(left);
            self.jump_if(true, distance);
            return Ok(());
        }
        self.save_pc();
        let header = self.offset().wrapping_add_signed(distance);
        // SAFETY: the frame is the innermost.
        match unsafe {
            tier::repeat_loop(self.vm, self.frame, counter, header, distance.unsigned_abs())
        } {
            Continuation::At(offset, pending) => self.continue_at(offset, pending),
            Continuation::Finished(status) => {
                // Its handlers have had their turn.
                self.frame().pc.take();
                self.acc = status.checked().map_err(|_| Stop::Threw)?;
                self.leave()
            }
        }
    }

    #[inline(always)]
    fn check_initialized(&mut self, name: u32) -> Flow {
        if self.acc != Raw::HOLE {
            return Ok(());
        }
        let name = self.code().constant(name);
        self.produce(|vm| operations::throw_uninitialized(vm, name))
    }
}
