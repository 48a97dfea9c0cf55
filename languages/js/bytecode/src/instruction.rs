//! The instruction set. `acc` stands for the accumulator.

use crate::operand::{Accumulator, Operand, OperandKind, OperandReader, Reg, types};
use crate::table::{MAX_OPERANDS, instructions};

instructions! {
    /// A prefix: each operand of the next instruction has four bytes.
    Wide Ignores;

    /// `acc = source`
    Load(source: In) Writes;
    /// `target = acc`
    Store(target: Out) Reads;
    /// `target = source`
    Move(source: In, target: Out) Ignores;
    /// `acc = undefined`
    LoadUndefined Writes;
    /// `acc = null`
    LoadNull Writes;
    /// `acc = true`
    LoadTrue Writes;
    /// `acc = false`
    LoadFalse Writes;
    /// Loads the mark of an uninitialized binding or an absent element.
    LoadHole Writes;
    /// `acc = value`
    LoadInt(value: Int) Writes;
    /// Loads a number, a string or a big integer.
    LoadConstant(value: Const) Writes;

    /// Loads a slot of the context that lies `depth` links up the chain.
    LoadCaptured(depth: Small, index: Index) Writes;
    /// `LoadCaptured`, then `CheckInitialized`.
    LoadCapturedChecked(depth: Small, index: Index, name: Const) Writes;
    /// Stores into a slot of the context that lies `depth` links up the chain.
    StoreCaptured(depth: Small, index: Index) Reads;
    /// Replaces the cell of an imported or exported binding with its value.
    LoadCell Updates;
    /// Stores into the cell of an exported binding.
    StoreCell(cell: In) Reads;
    /// Throws a `ReferenceError` if `acc` is the hole.
    CheckInitialized(name: Const) Reads;
    /// Adds a context with `size` slots, all undefined, to the chain.
    PushContext(size: Index) Ignores;
    /// Drops the innermost context.
    PopContext Ignores;
    /// Replaces the innermost context with a copy, for the next iteration of a loop.
    CloneContext Ignores;

    /// Loads a global variable.
    LoadGlobal(cache: Slot) Writes;
    /// Assigns to a global variable.
    StoreGlobal(cache: Slot) Reads;
    /// Loads the global object.
    LoadGlobalThis Writes;
    /// Checks and creates the global bindings of a script.
    DeclareGlobals(declarations: Const) Ignores;
    /// Initializes a global `let`, `const` or `class`.
    InitializeGlobal(name: Const) Reads;
    /// Defines a global function.
    DefineGlobalFunction(name: Const, deletable: Small) Reads;
    /// Assigns to a property of the global object, unless a lexical binding hides it.
    StoreGlobalVar(name: Const) Reads;
    /// `acc = delete name`
    DeleteGlobal(name: Const) Writes;

    /// Creates the object that holds the variables that sloppy `eval` adds to a function.
    CreateVariables Writes;
    /// Adds a variable to the object in `acc`, unless it has one of that name.
    DeclareVariable(name: Const) Reads;
    /// Jumps if `object`, of a `with` statement or from `CreateVariables`, binds the name.
    JumpIfHasBinding(object: In, name: Const, target: Jump) Ignores;
    /// Loads a binding of such an object.
    GetBinding(object: In, name: Const, strict: Small) Writes;
    /// Assigns to a binding of such an object.
    SetBinding(object: In, name: Const, strict: Small) Reads;
    /// Replaces such an object with the receiver that functions found in it get.
    ToImplicitReceiver Updates;

    /// `acc = object.name`
    GetNamed(object: In, cache: Slot) Writes;
    /// `acc = acc.name`
    GetChained(cache: Slot) Updates;
    /// `object.name = acc`
    SetNamed(object: In, cache: Slot) Reads;
    /// Defines an own data property, as a literal or a class field does.
    DefineNamed(object: In, cache: Slot) Reads;
    /// `acc = object[acc]`
    GetKeyed(object: In, feedback: Slot) Updates;
    /// `object[key] = acc`
    SetKeyed(object: In, key: In, feedback: Slot) Reads;
    /// Defines an own property, as the [`Definition`](crate::Definition) flags say.
    DefineKeyed(object: In, key: In, flags: Small) Reads;
    /// `acc = delete object[acc]`
    Delete(object: In, strict: Small) Updates;
    /// Replaces a method with the prototype of its home object.
    GetSuperBase Updates;
    /// `acc = base[acc]`, with another receiver.
    GetSuper(base: In, receiver: In) Updates;
    /// `base[key] = acc`, with another receiver.
    SetSuper(base: In, receiver: In, key: In, strict: Small) Reads;
    /// Creates a private name.
    CreatePrivateName(description: Const) Writes;
    /// Loads the private member whose name is in `acc`.
    GetPrivate(object: In, cache: Slot) Updates;
    /// Assigns to a private member.
    SetPrivate(object: In, name: In, cache: Slot) Reads;
    /// Adds a private member, as the [`Definition`](crate::Definition) flags say.
    DefinePrivate(object: In, name: In, flags: Small) Reads;
    /// Whether `object` has the private member whose name is in `acc`.
    HasPrivate(object: In) Updates;

    /// `acc = left + acc`
    Add(left: In, feedback: Slot) Updates;
    /// `acc = left - acc`
    Subtract(left: In, feedback: Slot) Updates;
    /// `acc = left * acc`
    Multiply(left: In, feedback: Slot) Updates;
    /// `acc = left / acc`
    Divide(left: In, feedback: Slot) Updates;
    /// `acc = left % acc`
    Remainder(left: In, feedback: Slot) Updates;
    /// `acc = left ** acc`
    Exponentiate(left: In, feedback: Slot) Updates;
    /// `acc = left & acc`
    And(left: In, feedback: Slot) Updates;
    /// `acc = left | acc`
    Or(left: In, feedback: Slot) Updates;
    /// `acc = left ^ acc`
    Xor(left: In, feedback: Slot) Updates;
    /// `acc = left << acc`
    ShiftLeft(left: In, feedback: Slot) Updates;
    /// `acc = left >> acc`
    ShiftRight(left: In, feedback: Slot) Updates;
    /// `acc = left >>> acc`
    ShiftRightUnsigned(left: In, feedback: Slot) Updates;
    /// `acc = acc + right`
    AddInt(right: Int, feedback: Slot) Updates;
    /// `acc = acc - right`
    SubtractInt(right: Int, feedback: Slot) Updates;
    /// `acc = acc * right`
    MultiplyInt(right: Int, feedback: Slot) Updates;
    /// `acc = acc & right`
    AndInt(right: Int, feedback: Slot) Updates;
    /// `acc = acc | right`
    OrInt(right: Int, feedback: Slot) Updates;
    /// `acc = acc << right`
    ShiftLeftInt(right: Int, feedback: Slot) Updates;
    /// `acc = acc >> right`
    ShiftRightInt(right: Int, feedback: Slot) Updates;
    /// `acc = acc >>> right`
    ShiftRightUnsignedInt(right: Int, feedback: Slot) Updates;
    /// `acc = ++variable`
    Increment(variable: InOut, feedback: Slot) Writes;
    /// `acc = --variable`
    Decrement(variable: InOut, feedback: Slot) Writes;
    /// `acc = variable++`
    PostIncrement(variable: InOut, feedback: Slot) Writes;
    /// `acc = variable--`
    PostDecrement(variable: InOut, feedback: Slot) Writes;
    /// `acc = -acc`
    Negate(feedback: Slot) Updates;
    /// `acc = ~acc`
    Complement(feedback: Slot) Updates;
    /// `acc = +acc`
    ToNumber(feedback: Slot) Updates;
    /// Converts `acc` to a string.
    ToString Updates;
    /// Converts `acc` to an object.
    ToObject Updates;
    /// Converts an object in `acc` to a string or symbol. Other values stay as they are.
    ToKey Updates;
    /// `ToKey`, but throws rather than convert an object if `object` is null or undefined.
    ToKeyOf(object: In) Updates;
    /// Throws a `TypeError` if `object` is null or undefined.
    CheckCoercible(object: In) Ignores;
    /// `acc = !acc`
    Not Updates;
    /// `acc = typeof acc`
    TypeOf Updates;
    /// Whether `typeof acc` is the given [`TypeTest`](crate::TypeTest).
    TestType(test: Small) Updates;
    /// `acc = value instanceof acc`
    InstanceOf(value: In) Updates;
    /// `acc = key in acc`
    HasProperty(key: In) Updates;

    /// Jumps forward.
    Jump(target: Jump) Ignores;
    /// Jumps back to the header of a loop, counts the iteration and polls. Clobbers `acc`.
    Loop(counter: Slot, target: Jump) Writes;
    /// Jumps if `acc` is truthy.
    JumpIfTrue(feedback: Slot, target: Jump) Reads;
    /// Jumps if `acc` is falsy.
    JumpIfFalse(feedback: Slot, target: Jump) Reads;
    /// Jumps if `acc` is null or undefined.
    JumpIfNullish(target: Jump) Reads;
    /// Jumps unless `acc` is null or undefined.
    JumpUnlessNullish(target: Jump) Reads;
    /// Jumps if `acc` is undefined.
    JumpIfUndefined(target: Jump) Reads;
    /// Jumps unless `acc` is undefined.
    JumpUnlessUndefined(target: Jump) Reads;
    /// Jumps if `left == acc`, and clobbers `acc` as all comparisons do.
    JumpIfEqual(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps unless `left == acc`.
    JumpUnlessEqual(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps if `left === acc`.
    JumpIfIdentical(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps unless `left === acc`.
    JumpUnlessIdentical(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps if `left < acc`.
    JumpIfLess(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps unless `left < acc`.
    JumpUnlessLess(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps if `left <= acc`.
    JumpIfAtMost(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps unless `left <= acc`.
    JumpUnlessAtMost(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps if `left > acc`.
    JumpIfGreater(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps unless `left > acc`.
    JumpUnlessGreater(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps if `left >= acc`.
    JumpIfAtLeast(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps unless `left >= acc`.
    JumpUnlessAtLeast(left: In, feedback: Slot, target: Jump) Updates;
    /// Jumps to the target that a [`SwitchTable`](crate::SwitchTable) has for `acc`.
    Switch(table: Index) Reads;

    /// `acc = callee()`
    CallEmpty(callee: In, feedback: Slot) Writes;
    /// `acc = callee(...leading, acc)`
    Call(callee: In, leading: List, count: Small, feedback: Slot) Updates;
    /// `CallEmpty` with a receiver.
    CallMethodEmpty(callee: In, receiver: In, feedback: Slot) Writes;
    /// `Call` with a receiver.
    CallMethod(callee: In, receiver: In, leading: List, count: Small, feedback: Slot) Updates;
    /// Calls with the arguments that the array in `acc` holds.
    CallSpread(callee: In, receiver: In, feedback: Slot) Updates;
    /// Like `CallSpread`, but evaluates code at `site` if the callee is `eval`.
    CallEval(callee: In, receiver: In, site: Const) Updates;
    /// `acc = new callee(...arguments)`
    Construct(callee: In, new_target: In, arguments: List, count: Small, feedback: Slot) Writes;
    /// Constructs with the arguments that the array in `acc` holds.
    ConstructSpread(callee: In, new_target: In, feedback: Slot) Updates;
    /// Returns `acc`.
    Return Reads;
    /// Throws `acc`.
    Throw Reads;
    /// Throws a new `TypeError`.
    ThrowTypeError(message: Const) Ignores;
    /// Throws a new `ReferenceError`.
    ThrowReferenceError(message: Const) Ignores;

    /// Loads the function that is running.
    LoadCallee Writes;
    /// `acc = new.target`
    LoadNewTarget Writes;
    /// Makes `r0` an object, as sloppy functions need. Clobbers `acc`.
    CoerceThis(this: InOut) Writes;
    /// Creates an `arguments` object that is a copy of the arguments.
    CreateArguments Writes;
    /// Creates an `arguments` object that aliases parameters in the innermost context.
    CreateMappedArguments(slots: Const) Writes;
    /// Creates an array of the arguments after the first `skip`.
    CreateRest(skip: Small) Writes;
    /// Throws a `TypeError` unless the function was called with `new`.
    CheckNew Ignores;
    /// Replaces a derived constructor with its parent.
    GetSuperConstructor Updates;
    /// Throws a `ReferenceError` unless `acc`, the binding of `this`, is the hole.
    CheckThisUnbound Reads;
    /// Replaces what a derived constructor returns with the result of its `new` expression.
    CheckDerivedResult(this: In) Updates;
    /// Gives `object` the fields of the class in `acc`.
    InitializeFields(object: In) Reads;

    /// Creates a closure over the current context.
    CreateClosure(function: Const) Writes;
    /// Creates a class that extends `acc`, or nothing if that is the hole.
    CreateClass(constructor: Const, prototype: Out) Updates;
    /// Makes the function in `acc` the field initializer of `class`.
    SetFieldInitializer(class: In) Reads;
    /// Sets the home object of the function in `acc`.
    SetHome(home: In) Reads;
    /// Names the function in `acc` after a key and [`Definition`](crate::Definition) flags.
    SetFunctionName(key: In, flags: Small) Reads;
    /// Creates an empty object with room for `capacity` properties.
    CreateObject(capacity: Small) Writes;
    /// Creates an object from a list of distinct keys and their values.
    CreateLiteral(keys: Const, values: List, count: Small, shape: Slot) Writes;
    /// Sets the prototype of `object` to `acc`, if that is an object or null.
    SetLiteralPrototype(object: In) Reads;
    /// Copies the enumerable own properties of `acc`, except some keys, to `target`.
    CopyProperties(target: In, excluded: List, count: Small) Reads;
    /// Creates an array of values, some of which may be holes.
    CreateArray(values: List, count: Small) Writes;
    /// Appends `acc`, which may be the hole, to an array under construction.
    Append(array: In) Reads;
    /// Appends all that iterating over `acc` gives to an array under construction.
    AppendSpread(array: In) Reads;
    /// Creates a regular expression.
    CreateRegExp(literal: Const) Writes;
    /// Loads the template object of a tagged template.
    GetTemplate(pieces: Const) Writes;

    /// Starts to iterate over `acc`, in an [`IterationMode`](crate::IterationMode).
    GetIterator(iteration: NewIteration, mode: Small) Reads;
    /// Loads the next value, or else undefined and jumps. Once it ends or throws it stays finished.
    IteratorStep(iteration: Iteration, feedback: Slot, finished: Jump) Writes;
    /// Calls the iterator's `return` method, or jumps if it has none or has finished.
    IteratorReturn(iteration: Iteration, skipped: Jump) Writes;
    /// Throws a `TypeError` unless `acc` is an object.
    CheckIteratorResult Reads;
    /// Starts a `for`-`in` loop over `acc`.
    EnumerateKeys(iteration: NewIteration) Reads;
    /// Loads the next key of a `for`-`in` loop, or jumps.
    NextKey(iteration: Iteration, finished: Jump) Writes;

    /// Saves the frame in a new generator, which it returns. Resuming continues here.
    StartGenerator Writes;
    /// Continues in a coroutine, and returns its promise once that suspends or ends.
    StartAsync Writes;
    /// Suspends with `acc`. Resumes with the value sent and a [`ResumeMode`](crate::ResumeMode).
    Yield(mode: Out) Updates;
    /// Like `Yield`, but `acc` already is an iterator result.
    YieldResult(mode: Out) Updates;
    /// Suspends until `acc` settles, then resumes with its value or throws its reason.
    Await Updates;

    /// `acc = import(acc)`
    Import Updates;
    /// `acc = import.meta`
    ImportMeta Writes;
}

impl Opcode {
    /// Whether control never goes on to the next instruction.
    pub fn ends_path(self) -> bool {
        use Opcode::*;
        matches!(self, Jump | Loop | Switch | Return | Throw | ThrowTypeError | ThrowReferenceError)
    }

    /// Whether it saves the frame in a coroutine, and returns the accumulator.
    #[inline(always)]
    pub fn suspends(self) -> bool {
        use Opcode::*;
        matches!(self, StartGenerator | StartAsync | Yield | YieldResult | Await)
    }
}

impl Instruction {
    /// The registers that it reads.
    pub fn reads(self) -> impl Iterator<Item = Reg> {
        self.registers(|kind, next| match kind {
            OperandKind::In | OperandKind::InOut => 1,
            OperandKind::Iteration => 2,
            OperandKind::List => next,
            _ => 0,
        })
    }

    /// The registers that it writes.
    pub fn writes(self) -> impl Iterator<Item = Reg> {
        self.registers(|kind, _| match kind {
            OperandKind::Out | OperandKind::InOut => 1,
            OperandKind::Iteration | OperandKind::NewIteration => 2,
            _ => 0,
        })
    }

    /// Where it may jump to, if it has such an operand. `end` is the offset just past it.
    pub fn target(self, end: u32) -> Option<u32> {
        let (opcode, bits) = self.to_parts();
        let last = opcode.operands().len().checked_sub(1)?;
        (opcode.operands()[last] == OperandKind::Jump).then(|| end.wrapping_add(bits[last]))
    }

    /// `count` tells how many registers an operand names, from its kind and the operand after it.
    fn registers(self, count: fn(OperandKind, u32) -> u32) -> impl Iterator<Item = Reg> {
        let (opcode, bits) = self.to_parts();
        opcode.operands().iter().enumerate().flat_map(move |(index, &kind)| {
            let count = count(kind, bits.get(index + 1).copied().unwrap_or(0));
            (0..count).map(move |distance| Reg(bits[index] + distance))
        })
    }
}
