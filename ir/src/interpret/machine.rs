//! One run of the interpreter, on a call stack of its own.

use super::{HostCall, Interpreter, Pinned, RunError};
use crate::{
    Access, Block, CallInfo, Entity, Frame, Function, Immediate, Inst, Node, Op, Outcome, Slack,
    Table, TrapCode, Type, evaluate,
};

/// The most values that all active frames can hold together.
const VALUE_LIMIT: usize = 1 << 25;

/// Why the machine stops.
enum Stop {
    Finished(Outcome),
    Failed(RunError),
}

impl From<TrapCode> for Stop {
    fn from(code: TrapCode) -> Self {
        Self::Finished(Outcome::Trapped(code))
    }
}

type Step<T = ()> = Result<T, Stop>;

#[derive(Clone, Copy)]
struct Activation<'a> {
    function: &'a Function,
    block: Block,
    /// The place in the block's order of the node to run next.
    next: usize,
    /// Where its nodes' values start.
    first_value: usize,
    /// Where its stack areas start.
    first_area: usize,
    pinned: Pinned,
    /// Whether its caller will restore the pinned registers.
    may_repin: bool,
}

impl Activation<'_> {
    /// The node that is running; in a caller, its call.
    fn node(&self) -> Node {
        self.function.order[self.block][self.next - 1]
    }
}

pub(super) struct Machine<'i, 'a> {
    interpreter: &'i mut Interpreter<'a>,
    active: Activation<'a>,
    callers: Vec<Activation<'a>>,
    values: Vec<u64>,
    /// The arguments, results or exception that the next nodes receive.
    passed: Vec<u64>,
}

impl<'i, 'a> Machine<'i, 'a> {
    pub(super) fn run(
        interpreter: &'i mut Interpreter<'a>,
        function: &'a Function,
        args: Vec<u64>,
    ) -> Result<Outcome, RunError> {
        interpreter.memory.stack.clear();
        let (fuel, pinned) = (interpreter.fuel, interpreter.pinned);
        let active = Activation {
            function,
            block: Block::ENTRY,
            next: 0,
            first_value: 0,
            first_area: 0,
            pinned,
            may_repin: true,
        };
        let values = vec![0; function.nodes.len()];
        let mut machine = Self { interpreter, active, callers: Vec::new(), values, passed: args };
        match (0..fuel).try_for_each(|_| machine.step()) {
            Ok(()) => Err(RunError::OutOfFuel),
            Err(Stop::Finished(outcome)) => Ok(outcome),
            Err(Stop::Failed(error)) => Err(error),
        }
    }

    fn get(&self, node: Node) -> u64 {
        let nodes = &self.active.function.nodes;
        let bits = match nodes.ops[node] {
            Op::Const => nodes.immediates[node],
            Op::Symbol | Op::Object => self.interpreter.address_of(nodes.immediate(node)),
            Op::Id => Type::I32.wrap(self.interpreter.address_of(nodes.immediate(node))),
            Op::Pinned => self.active.pinned[nodes.immediates[node] as usize],
            _ => self.values[self.active.first_value + node.index()],
        };
        self.type_of(node).wrap(bits)
    }

    fn type_of(&self, node: Node) -> Type {
        self.interpreter.sized(self.active.function.nodes.types[node])
    }

    fn get_all(&self, nodes: &[Node]) -> Vec<u64> {
        nodes.iter().map(|&node| self.get(node)).collect()
    }

    fn set(&mut self, node: Node, bits: u64) {
        self.values[self.active.first_value + node.index()] = bits;
    }

    fn undefined(&self, reason: &'static str) -> Stop {
        let name = self.interpreter.module.declarations.symbol_name(self.active.function.symbol);
        let (function, node) = (name.to_owned(), self.active.node());
        Stop::Failed(RunError::Undefined { function, node, reason })
    }

    fn step(&mut self) -> Step {
        self.active.next += 1;
        let (function, node) = (self.active.function, self.active.node());
        let inst @ Inst { op, ty, args, immediate } = function.nodes.inst(node);
        let operand = |index: usize| args.get(index).map_or(0, |&arg| self.get(arg));
        let (a, b) = (operand(0), operand(1));
        match op {
            Op::Param | Op::Result | Op::Caught => self.set(node, self.passed[immediate as usize]),
            // One area serves every time that the node runs in this frame.
            Op::StackArea if self.get(node) != 0 => {}
            Op::StackArea => {
                let address = self.interpreter.memory.allocate(immediate as usize);
                self.set(node, address.ok_or(TrapCode::STACK_OVERFLOW)?);
            }
            Op::ReturnAddress => {
                let site =
                    self.callers.last().map(|caller| (caller.function.symbol, caller.node()));
                let address = self.interpreter.return_address(site);
                self.set(node, address);
            }
            // A state dominates its guard, so its operands can be read when that fails.
            Op::State | Op::Assume | Op::Fence | Op::StoreFence => {}
            _ if op.is_managed() || op.only_describes() || ty == Type::State => {
                return Err(self.undefined("only the VM gives this node a meaning"));
            }
            Op::Select => self.set(node, if a != 0 { b } else { operand(2) }),
            Op::Pair => self.set(node, b << 32 | a),
            Op::Low => self.set(node, Type::I32.wrap(a)),
            Op::High => self.set(node, a >> 32),
            Op::Load | Op::AtomicLoad => {
                let is_signed = Access::unpack(immediate).width.is_signed();
                let bits = self.access(inst, ty, |bytes| widen(bytes, is_signed))?;
                self.set(node, bits);
            }
            Op::Store | Op::AtomicStore => {
                self.access(inst, function.nodes.types[args[1]], |bytes| narrow(b, bytes))?;
            }
            Op::CompareSwap => {
                let (new, old) = (operand(2), self.access(inst, ty, |bytes| widen(bytes, false))?);
                self.access(inst, ty, |bytes| narrow(if old == b { new } else { old }, bytes))?;
                self.set(node, old);
            }
            _ if let Some(op) = op.unchecked() => {
                let [a, b] = [a, b].map(|bits| ty.signed(bits) as u64);
                let exact = evaluate(op, Type::I64, Type::I64, a, b).expect("it is arithmetic")?;
                let fitted = i32::try_from(exact as i64).map_err(|_| self.deoptimize(args[2]))?;
                self.set(node, ty.wrap(fitted as u64));
            }
            Op::TrapIf if a == 0 => {}
            Op::TrapIf | Op::Trap => return Err(TrapCode::unpack(immediate).into()),
            Op::Bound if a < b => {}
            Op::Bound => return Err(Slack::unpack(immediate).trap.into()),
            Op::Guard if a != 0 => {}
            Op::Guard | Op::Deoptimize => return Err(self.deoptimize(args[args.len() - 1])),
            Op::Jump => self.follow(0),
            Op::Branch => self.follow(usize::from(a == 0)),
            Op::Switch => {
                let table = &function.tables[Table::unpack(immediate)];
                self.follow(table[(a as usize).min(table.len() - 1)] as usize);
            }
            Op::Call | Op::Invoke | Op::TailCall => self.call(inst)?,
            Op::Return => self.return_(self.get_all(args))?,
            Op::Throw => self.throw(a)?,
            _ => {
                let bits = evaluate(op, self.type_of(args[0]), self.type_of(node), a, b);
                self.set(node, bits.expect("every other listed opcode is arithmetic")?);
            }
        }
        Ok(())
    }

    /// Applies `touch` to the bytes that `inst` accesses, for a value of type `ty`.
    fn access<T>(&mut self, inst: Inst<'_>, ty: Type, touch: impl Fn(&mut [u8]) -> T) -> Step<T> {
        let Access { offset, width, trap, .. } = Access::unpack(inst.immediate);
        let address = self.get(inst.args[0]).wrapping_add_signed(offset.into());
        let address = self.interpreter.sized(Type::Ptr).wrap(address);
        let memory = &mut self.interpreter.memory;
        let touched =
            memory.bytes(address, width.bytes(ty, memory.pointer_bits) as usize).map(touch);
        touched.ok_or_else(|| match trap {
            Some(code) => code.into(),
            None => self.undefined("an access without a trap code faults"),
        })
    }

    /// Goes to the successor at `position`. Its phis all read before any of them writes.
    fn follow(&mut self, position: usize) {
        let Activation { function, block: from, .. } = self.active;
        let block = function.graph.successors[from][position];
        let phis = &function.phis[block];
        if !phis.is_empty() {
            let edge =
                function.graph.predecessors[block].iter().take_while(|&&b| b != from).count();
            let operands = phis.iter().map(|&phi| self.get(function.nodes.args[phi][edge]));
            for (&phi, bits) in phis.iter().zip(operands.collect::<Vec<_>>()) {
                self.set(phi, bits);
            }
        }
        (self.active.block, self.active.next) = (block, 0);
    }

    fn deoptimize(&self, state: Node) -> Stop {
        let nodes = &self.active.function.nodes;
        let value = |&node: &Node| (nodes.ops[node] != Op::Dead).then(|| self.get(node));
        let frame = |state| Frame {
            checkpoint: nodes.immediate(state),
            inlining: nodes.inlinings[state],
            values: nodes.split_caller(&nodes.args[state]).1.iter().map(value).collect(),
        };
        let mut frames: Vec<_> = nodes.frames(state).map(frame).collect();
        frames.reverse();
        Stop::Finished(Outcome::Deoptimized(frames))
    }

    /// Moves the last `count` arguments to a new stack area, and puts its address first.
    fn spread(&mut self, args: &mut Vec<u64>, count: usize) -> Step {
        let bytes: Vec<_> = args.drain(args.len() - count..).flat_map(u64::to_le_bytes).collect();
        // A call has no value of its own, so its slot keeps the area for the next time.
        let (call, memory) = (self.active.node(), &mut self.interpreter.memory);
        let area = &mut self.values[self.active.first_value + call.index()];
        if *area == 0 {
            *area = memory.allocate(bytes.len()).ok_or(TrapCode::STACK_OVERFLOW)?;
        }
        memory.bytes(*area, bytes.len()).expect("the area exists").copy_from_slice(&bytes);
        args[0] = *area;
        Ok(())
    }

    fn call(&mut self, inst: Inst<'_>) -> Step {
        let declarations = &self.interpreter.module.declarations;
        let call = CallInfo::unpack(inst.immediate);
        let mut args = self.get_all(self.active.function.nodes.split_state(&inst.args[1..]).0);
        let mut pinned = self.active.pinned;
        if call.repins {
            let values = args.drain(..declarations.pinned() as usize);
            pinned.iter_mut().zip(values).for_each(|(register, value)| *register = value);
        }
        if call.spread > 0 {
            self.spread(&mut args, call.spread.into())?;
        }
        let is_tail = inst.op == Op::TailCall;
        if is_tail && pinned != self.active.pinned && !self.active.may_repin {
            return Err(self.undefined("a tail call repins what its caller will not restore"));
        }
        let symbol = self.interpreter.symbol_at(self.get(inst.args[0]));
        let symbol = symbol.ok_or_else(|| self.undefined("no function is at the address"))?;
        let expected = declarations.signature(call.signature);

        if let Some(&callee) = self.interpreter.definitions.get(&symbol) {
            let found = declarations.signature(callee.signature);
            if (&found.params[..], &found.results, found.convention.is_native())
                != (
                    &expected.params[..args.len()],
                    &expected.results,
                    expected.convention.is_native(),
                )
            {
                return Err(self.undefined("the callee has another signature"));
            }
            if is_tail {
                self.release();
            } else {
                self.callers.push(self.active);
                self.active.may_repin = call.repins;
            }
            return self.enter(callee, pinned, args);
        }

        let Interpreter { host, memory, .. } = self.interpreter;
        let (name, pinned) =
            (declarations.symbol_name(symbol), &pinned[..declarations.pinned() as usize]);
        let outcome = host
            .as_mut()
            .and_then(|host| host.call(HostCall { name, args: &args, pinned, memory }));
        match outcome.ok_or_else(|| self.undefined("nothing defines the callee"))? {
            Outcome::Returned(results) => {
                let results = self
                    .interpreter
                    .wrapped(&expected.results, &results)
                    .ok_or_else(|| self.undefined("the host gives another number of results"))?;
                if is_tail {
                    return self.return_(results);
                }
                self.receive(results);
                Ok(())
            }
            Outcome::Threw(exception) => self.throw(exception),
            outcome => Err(Stop::Finished(outcome)),
        }
    }

    fn enter(&mut self, function: &'a Function, pinned: Pinned, args: Vec<u64>) -> Step {
        let (first_value, first_area) = (self.values.len(), self.interpreter.memory.stack.len());
        let end = first_value + function.nodes.len();
        if self.callers.len() >= self.interpreter.depth_limit || end > VALUE_LIMIT {
            return Err(TrapCode::STACK_OVERFLOW.into());
        }
        self.values.resize(end, 0);
        let (block, next, may_repin) = (Block::ENTRY, 0, self.active.may_repin);
        self.active =
            Activation { function, block, next, first_value, first_area, pinned, may_repin };
        self.passed = args;
        Ok(())
    }

    /// Frees the active frame's values and stack areas.
    fn release(&mut self) {
        self.values.truncate(self.active.first_value);
        self.interpreter.memory.stack.truncate(self.active.first_area);
    }

    /// Goes back to the caller, and tells whether there is one.
    fn leave(&mut self) -> bool {
        self.release();
        self.callers.pop().map(|caller| self.active = caller).is_some()
    }

    fn is_invoking(&self) -> bool {
        self.active.function.nodes.ops[self.active.node()] == Op::Invoke
    }

    fn return_(&mut self, results: Vec<u64>) -> Step {
        if !self.leave() {
            return Err(Stop::Finished(Outcome::Returned(results)));
        }
        self.receive(results);
        Ok(())
    }

    fn receive(&mut self, results: Vec<u64>) {
        self.passed = results;
        if self.is_invoking() {
            self.follow(0);
        }
    }

    fn throw(&mut self, exception: u64) -> Step {
        while !self.is_invoking() {
            if !self.leave() {
                return Err(Stop::Finished(Outcome::Threw(exception)));
            }
        }
        self.passed = vec![exception];
        self.follow(1);
        Ok(())
    }
}

fn narrow(bits: u64, bytes: &mut [u8]) {
    bytes.copy_from_slice(&bits.to_le_bytes()[..bytes.len()]);
}

fn widen(bytes: &[u8], is_signed: bool) -> u64 {
    let is_negative = is_signed && bytes.last() >= Some(&0x80);
    let mut widened = [if is_negative { 0xff } else { 0 }; 8];
    widened[..bytes.len()].copy_from_slice(bytes);
    u64::from_le_bytes(widened)
}
