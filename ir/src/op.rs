//! The opcode table. The builder, text form, verifier and effect query all derive from it.

use std::fmt;

use crate::Type;

/// What the table accepts as an operand, or yields as a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// No value.
    Void,
    /// An `i32` that holds when it is not zero. As a result it is 0 or 1.
    Bool,
    /// `i32`.
    I32,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `ptr`.
    Ptr,
    /// `ref`.
    Ref,
    /// `tagged`.
    Tagged,
    /// What a `tagged` value can hold: `i32`, `f64` or `ref`.
    Boxable,
    /// `i32`, `i64` or `ptr`.
    Int,
    /// `i32` or `i64`.
    Fixed,
    /// `i64` or `ptr`.
    Wide,
    /// `f32` or `f64`.
    Float,
    /// `ptr`, `ref` or `tagged`.
    Address,
    /// Any value but a float.
    Word,
    /// Any value.
    Any,
    /// The type of the operand before; as a result, of the last operand.
    Same,
    /// A frame state.
    State,
    /// A frame state, or `dead` for none.
    MaybeState,
    /// The one result of the node's signature, or no value.
    Declared,
    /// A `call` or an `invoke`.
    Call,
    /// Any number of further operands, which the opcode's description explains.
    Rest,
}

/// How to read a node's immediate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImmediateKind {
    /// It is zero.
    None,
    /// The bits of a constant, as [`Type::wrap`](crate::Type::wrap) gives them.
    Bits,
    /// A 32-bit number, which the opcode's description explains.
    Number,
    /// A [`Symbol`](crate::Symbol).
    Symbol,
    /// An [`Access`](crate::Access).
    Access,
    /// A [`CallInfo`](crate::CallInfo).
    CallInfo,
    /// A [`Checkpoint`](crate::Checkpoint).
    Checkpoint,
    /// A [`TrapCode`](crate::TrapCode).
    TrapCode,
    /// A [`Slack`](crate::Slack).
    Slack,
    /// A [`Table`](crate::Table).
    Table,
    /// A [`Reason`](crate::Reason).
    Reason,
    /// A [`ClassTest`](crate::ClassTest).
    ClassTest,
}

/// One row of the opcode table.
#[derive(Debug)]
pub struct OpInfo {
    /// The name in the text form.
    pub name: &'static str,
    /// What the operands must be.
    pub operands: &'static [Kind],
    /// What the result is.
    pub result: Kind,
    /// What the immediate is.
    pub immediate: ImmediateKind,
}

/// The two operands may be exchanged.
const COMMUTES: u32 = 1;
/// Belongs to no block: it is available everywhere, and made again where it is needed.
const FLOATS: u32 = 1 << 1;
/// Means what it does because of where it stands, so it is never moved or shared.
const ANCHORED: u32 = 1 << 2;
/// Reads the heap that its immediate names.
const READS: u32 = 1 << 3;
/// Writes the heap that its immediate names.
const WRITES: u32 = 1 << 4;
/// Has the effects of its signature.
const CALLS: u32 = 1 << 5;
/// May leave the function.
const EXITS: u32 = 1 << 6;
/// Is the last node of its block.
const ENDS: u32 = 1 << 7;
/// Takes several cycles on every target.
const SLOW: u32 = 1 << 8;
/// Is made only by splitting wide values for a 32-bit target.
const SPLIT: u32 = 1 << 9;
/// Means what the VM's description says, and is lowered before code is generated.
const MANAGED: u32 = 1 << 10;
/// May deoptimize to its last operand, which has no bearing on its outcome otherwise.
const GUARDS: u32 = 1 << 11;
/// Is valid only under the checks before it, so it may be shared but never runs ahead of them.
const GATED: u32 = 1 << 12;
/// Is never computed. It tells a deoptimization what to make, and only states may use it.
const DESCRIBES: u32 = 1 << 13;
/// Its second operand is an index.
const INDEXED: u32 = 1 << 14;
/// Other threads may see it or act through it, so it reads and writes the world.
const FENCES: u32 = 1 << 15;
/// May move objects.
const COLLECTS: u32 = 1 << 16;
/// May break assumptions.
const INVALIDATES: u32 = 1 << 17;
/// Has the effects of its signature, without being a call.
const APPLIES: u32 = 1 << 18;
/// Is needed although it computes nothing.
const KEPT: u32 = 1 << 19;

macro_rules! opcodes {
    ($(
        $(#[doc = $doc:literal])+
        $op:ident $name:literal $(<$immediate:ident>)? ($($operand:ident),*) -> $result:ident
        [$($flag:ident),*];
    )+) => {
        /// What a node does.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum Op {
            $($(#[doc = $doc])+ $op,)+
        }

        impl Op {
            /// Every opcode.
            pub const ALL: &'static [Self] = &[$(Self::$op),+];

            /// What it does, as its documentation says.
            pub fn description(self) -> &'static str {
                [$(concat!($($doc),+)),+][self as usize]
            }

            /// The opcode called `name` in the text form.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$op),)+
                    _ => None,
                }
            }
        }

        const FLAGS: &[u32; Op::ALL.len()] = &[$(0 $(| $flag)*),+];

        const TABLE: &[OpInfo; Op::ALL.len()] = &[$(OpInfo {
            name: $name,
            operands: &[$(Kind::$operand),*],
            result: Kind::$result,
            immediate: [$(ImmediateKind::$immediate,)? ImmediateKind::None][0],
        }),+];
    };
}

opcodes! {
    /// A constant. A `ref` constant can only be null.
    Const         "const"  <Bits>   ()  -> Any [FLOATS];
    /// The address that the linker binds to a symbol.
    Symbol        "symbol" <Symbol> ()  -> Ptr [FLOATS];
    /// The heap constant that the linker binds to a symbol. A collector may move it.
    Object        "object" <Symbol> ()  -> Ref [FLOATS];
    /// The number that the linker binds to a symbol, such as the id of a shape. It must be below 2³².
    Id            "id"     <Symbol> ()  -> I32 [FLOATS];
    /// The value of the pinned register with this number.
    Pinned        "pinned" <Number> ()  -> Ptr [FLOATS];
    /// Stands in a frame state for a slot that will not be read again.
    Dead          "dead"            ()  -> Void [FLOATS];

    /// The parameter with this number. Parameters open the entry block, in order.
    Param         "param"  <Number> ()     -> Any [ANCHORED];
    /// Takes the operand of the predecessor that control came from.
    Phi           "phi"             (Rest) -> Any [ANCHORED];
    /// A call's result with this number. Results follow their `call`, or open the first
    /// successor of their `invoke`, in order.
    Result        "result" <Number> (Call) -> Any [ANCHORED];
    /// The thrown value. It opens the second successor of an `invoke`.
    Caught        "caught"          ()     -> Word [ANCHORED];
    /// The address of this many bytes in the frame, aligned to 8 and not initialized.
    StackArea     "stack_area" <Number> () -> Ptr [ANCHORED];
    /// The address that this function will return to.
    ReturnAddress "return_address"  ()     -> Ptr [ANCHORED];
    /// The VM's frame: its locals, operand stack and contexts. A first operand that is itself a
    /// state is the calling frame.
    State         "state"  <Checkpoint> (Rest) -> State [];

    /// An object that is made only if the code deoptimizes. Equal numbers are the same object.
    Virtual      "virtual"       <Number> ()                -> Ref    [FLOATS, DESCRIBES];
    /// A value that is boxed only if the code deoptimizes.
    Boxed        "boxed"                  (Boxable)         -> Tagged [DESCRIBES];
    /// The state, with a `virtual` object of this many bytes.
    Rebuild      "rebuild"       <Number> (State, Ref)      -> State  [];
    /// The state, with a value in a field of one of its `virtual` objects.
    RebuildField "rebuild_field" <Access> (State, Ref, Any) -> State  [];

    /// Wraps on overflow.
    Add      "add"        (Int, Same)   -> Same [COMMUTES];
    /// Wraps on overflow.
    Sub      "sub"        (Int, Same)   -> Same [];
    /// Wraps on overflow.
    Mul      "mul"        (Int, Same)   -> Same [COMMUTES, SLOW];
    /// The upper half of the signed product.
    MulHighS "mul_high_s" (Fixed, Same) -> Same [COMMUTES, SLOW];
    /// The upper half of the unsigned product.
    MulHighU "mul_high_u" (Fixed, Same) -> Same [COMMUTES, SLOW];
    /// Rounds toward zero. Traps on a zero divisor and on overflow.
    DivS     "div_s"      (Fixed, Same) -> Same [EXITS, SLOW];
    /// Traps on a zero divisor.
    DivU     "div_u"      (Fixed, Same) -> Same [EXITS, SLOW];
    /// Has the sign of the dividend. Traps on a zero divisor only.
    RemS     "rem_s"      (Fixed, Same) -> Same [EXITS, SLOW];
    /// Traps on a zero divisor.
    RemU     "rem_u"      (Fixed, Same) -> Same [EXITS, SLOW];
    /// Bitwise and.
    And      "and"        (Int, Same)   -> Same [COMMUTES];
    /// Bitwise or.
    Or       "or"         (Int, Same)   -> Same [COMMUTES];
    /// Bitwise exclusive or.
    Xor      "xor"        (Int, Same)   -> Same [COMMUTES];
    /// Shifts left. Like every shift and rotation, it takes its count modulo the width.
    Shl      "shl"        (Int, Same)   -> Same [];
    /// Shifts right, copying the sign.
    ShrS     "shr_s"      (Int, Same)   -> Same [];
    /// Shifts right, filling with zeros.
    ShrU     "shr_u"      (Int, Same)   -> Same [];
    /// Rotates left.
    RotL     "rotl"       (Fixed, Same) -> Same [];
    /// Rotates right.
    RotR     "rotr"       (Fixed, Same) -> Same [];
    /// Counts leading zeros; zero gives the width.
    Clz      "clz"        (Fixed)       -> Same [];
    /// Counts trailing zeros; zero gives the width.
    Ctz      "ctz"        (Fixed)       -> Same [];
    /// Counts one bits.
    Popcnt   "popcnt"     (Fixed)       -> Same [];
    /// Sign-extends the low 8 bits.
    Sext8    "sext8"      (Fixed)       -> Same [];
    /// Sign-extends the low 16 bits.
    Sext16   "sext16"     (Fixed)       -> Same [];

    /// Equal.
    Eq  "eq"   (Word, Same)  -> Bool [COMMUTES];
    /// Not equal.
    Ne  "ne"   (Word, Same)  -> Bool [COMMUTES];
    /// Less, signed. For "greater", exchange the operands.
    LtS "lt_s" (Int, Same)   -> Bool [];
    /// Less or equal, signed.
    LeS "le_s" (Int, Same)   -> Bool [];
    /// Less, unsigned.
    LtU "lt_u" (Int, Same)   -> Bool [];
    /// Less or equal, unsigned.
    LeU "le_u" (Int, Same)   -> Bool [];
    /// Equal, and neither is NaN.
    FEq "feq"  (Float, Same) -> Bool [COMMUTES];
    /// Not equal, or either is NaN.
    FNe "fne"  (Float, Same) -> Bool [COMMUTES];
    /// Less, and neither is NaN.
    FLt "flt"  (Float, Same) -> Bool [];
    /// Less or equal, and neither is NaN.
    FLe "fle"  (Float, Same) -> Bool [];

    /// Rounds to nearest even. Like all float arithmetic, it may give any quiet NaN for a NaN.
    FAdd      "fadd"      (Float, Same) -> Same [COMMUTES, SLOW];
    /// Rounds to nearest even.
    FSub      "fsub"      (Float, Same) -> Same [SLOW];
    /// Rounds to nearest even.
    FMul      "fmul"      (Float, Same) -> Same [COMMUTES, SLOW];
    /// Rounds to nearest even.
    FDiv      "fdiv"      (Float, Same) -> Same [SLOW];
    /// NaN if either is; −0 is less than +0.
    FMin      "fmin"      (Float, Same) -> Same [COMMUTES, SLOW];
    /// NaN if either is; +0 is greater than −0.
    FMax      "fmax"      (Float, Same) -> Same [COMMUTES, SLOW];
    /// The first operand with the sign bit of the second.
    FCopysign "fcopysign" (Float, Same) -> Same [];
    /// Clears the sign bit.
    FAbs      "fabs"      (Float)       -> Same [];
    /// Flips the sign bit.
    FNeg      "fneg"      (Float)       -> Same [];
    /// The square root.
    FSqrt     "fsqrt"     (Float)       -> Same [SLOW];
    /// Rounds up to an integer.
    FCeil     "fceil"     (Float)       -> Same [SLOW];
    /// Rounds down to an integer.
    FFloor    "ffloor"    (Float)       -> Same [SLOW];
    /// Rounds toward zero to an integer.
    FTrunc    "ftrunc"    (Float)       -> Same [SLOW];
    /// Rounds to the nearest integer, ties to even.
    FNearest  "fnearest"  (Float)       -> Same [SLOW];

    /// Widens with zeros.
    Zext         "zext"          (I32)   -> Wide  [];
    /// Widens with the sign.
    Sext         "sext"          (I32)   -> Wide  [];
    /// Keeps the low 32 bits.
    Trunc        "trunc"         (Wide)  -> I32   [];
    /// Keeps the bits: between `i32` and `f32`, between `i64` and `f64`, or among `i64`, `ptr`,
    /// `ref` and `tagged`, where it cuts or zero-extends if the widths differ.
    Bitcast      "bitcast"       (Any)   -> Any   [];
    /// The float nearest to a signed integer.
    FromSigned   "from_signed"   (Fixed) -> Float [SLOW];
    /// The float nearest to an unsigned integer.
    FromUnsigned "from_unsigned" (Fixed) -> Float [SLOW];
    /// Rounds toward zero and saturates; NaN gives 0.
    ToSigned     "to_signed"     (Float) -> Fixed [SLOW];
    /// Rounds toward zero and saturates; NaN gives 0.
    ToUnsigned   "to_unsigned"   (Float) -> Fixed [SLOW];
    /// Widens a float.
    Promote      "promote"       (F32)   -> F64   [SLOW];
    /// Narrows a float, to nearest even.
    Demote       "demote"        (F64)   -> F32   [SLOW];

    /// Joins the lower and the upper half of an `i64` or a `tagged` value.
    Pair "pair" (Word, I32) -> Word [SPLIT];
    /// The lower half of an `i64` or a `tagged` value.
    Low  "low"  (Word)      -> Word [SPLIT];
    /// The upper half of an `i64` or a `tagged` value.
    High "high" (Word)      -> I32  [SPLIT];

    /// The second operand if the first holds, else the third.
    Select "select" (Bool, Any, Same) -> Same [];

    /// Reads little-endian memory, at any alignment.
    Load   "load"    <Access>   (Address)      -> Any  [READS, SLOW];
    /// Writes little-endian memory, at any alignment.
    Store  "store"   <Access>   (Address, Any) -> Void [WRITES];
    /// Calls the first operand with new values for the pinned registers if it repins, then the
    /// arguments. A last operand that is a state describes the frame during the call.
    Call   "call"    <CallInfo> (Ptr, Rest)    -> Void [CALLS];
    /// Traps if the condition holds.
    TrapIf "trap_if" <TrapCode> (Bool)         -> Void [EXITS];
    /// Traps unless the first operand is below the second, unsigned. It may be left out where the
    /// index is known to miss by no more than the slack.
    Bound  "bound"   <Slack>    (I32, Same)    -> Void [EXITS];
    /// Deoptimizes to the state unless the condition holds.
    Guard  "guard"   <Reason>   (Bool, State)  -> Void [EXITS, GUARDS];
    /// Makes the code depend on the assumption that the linker binds to a symbol.
    Assume "assume"  <Symbol>   ()             -> Void [KEPT];

    /// Deoptimizes on signed overflow.
    CheckedAdd "checked_add" (I32, I32, State) -> I32 [EXITS, GUARDS];
    /// Deoptimizes on signed overflow.
    CheckedSub "checked_sub" (I32, I32, State) -> I32 [EXITS, GUARDS];
    /// Deoptimizes on signed overflow.
    CheckedMul "checked_mul" (I32, I32, State) -> I32 [EXITS, GUARDS, SLOW];

    /// Reads an aligned value in one piece. All threads agree on one order of atomic accesses.
    AtomicLoad  "atomic_load"  (Ptr)             -> Word [ANCHORED, FENCES];
    /// Writes an aligned value in one piece.
    AtomicStore "atomic_store" (Ptr, Word)       -> Void [ANCHORED, FENCES];
    /// Atomically writes the third operand if memory holds the second, and gives what it held.
    CompareSwap "compare_swap" (Ptr, Word, Same) -> Same [ANCHORED, FENCES];
    /// Other threads see all accesses before it ahead of all accesses after it.
    Fence       "fence"        ()                -> Void [ANCHORED, FENCES];
    /// Other threads see all stores before it ahead of all stores after it.
    StoreFence  "store_fence"  ()                -> Void [ANCHORED, FENCES];

    /// Encodes a value as the VM does. It allocates nothing.
    Box      "box"       (Boxable) -> Tagged  [MANAGED];
    /// Decodes a value that has passed its test. `unbox.f64` also converts an integer.
    Unbox    "unbox"     (Tagged)  -> Boxable [MANAGED, GATED];
    /// Whether the value is the box of an `i32`.
    IsInt    "is_int"    (Tagged)  -> Bool    [MANAGED];
    /// Whether the value is the box of an `i32` or an `f64`.
    IsNumber "is_number" (Tagged)  -> Bool    [MANAGED];
    /// Whether the value is the box of a `ref`.
    IsRef    "is_ref"    (Tagged)  -> Bool    [MANAGED];

    /// A new object of this many bytes, whose fields must be stored before the next safepoint.
    /// With a state, it deoptimizes if the heap is full.
    Allocate      "allocate"                (I32, MaybeState)   -> Ref  [MANAGED, ANCHORED, COLLECTS];
    /// A `load` with the VM's read barrier.
    LoadField     "load_field"     <Access> (Address)           -> Any  [MANAGED, READS, SLOW];
    /// A `store` with the VM's write barrier. It may initialize an immutable field.
    StoreField    "store_field"    <Access> (Address, Any)      -> Void [MANAGED, WRITES];
    /// A `load_field` from an array, at an unsigned index that is in bounds.
    LoadElement   "load_element"   <Access> (Address, I32)      -> Any  [MANAGED, READS, INDEXED, SLOW];
    /// A `store_field` to an array, at an unsigned index that is in bounds.
    StoreElement  "store_element"  <Access> (Address, I32, Any) -> Void [MANAGED, WRITES, INDEXED];
    /// An atomic `load_field`.
    LoadVolatile  "load_volatile"  <Access> (Address)           -> Any  [MANAGED, ANCHORED, FENCES];
    /// An atomic `store_field`.
    StoreVolatile "store_volatile" <Access> (Address, Any)      -> Void [MANAGED, ANCHORED, FENCES];

    /// The operand, which is known here to be null or an instance of this class or a subclass.
    Refine          "refine"           <Symbol>    (Ref)      -> Ref  [MANAGED, GATED];
    /// Whether the first class is the second, extends it or implements it.
    IsSubclass      "is_subclass"      <ClassTest> (Ptr, Ptr) -> Bool [MANAGED, GATED, SLOW];
    /// The method in this slot of a class's table.
    VirtualMethod   "virtual_method"   <Number>    (Ptr)      -> Ptr  [MANAGED, GATED, SLOW];
    /// The method in this slot of a class's table for an interface that it implements.
    InterfaceMethod "interface_method" <Number>    (Ptr, Ptr) -> Ptr  [MANAGED, GATED, SLOW];
    /// The code that a method has now. A call of it is a candidate for inlining, whose guards
    /// deoptimize to the state.
    Entry           "entry"               (Ptr, MaybeState)   -> Ptr  [MANAGED, ANCHORED];

    /// Lets the VM suspend the thread, if it has asked to. Whatever then changes memory that the
    /// code reads must invalidate the code.
    Poll       "poll"       (State)      -> Void    [MANAGED, ANCHORED, EXITS, COLLECTS, INVALIDATES];
    /// Enters an object's monitor.
    Lock       "lock"       (Ref, State) -> Void    [MANAGED, ANCHORED, EXITS, FENCES, COLLECTS, INVALIDATES];
    /// Leaves a monitor that the thread holds.
    Unlock     "unlock"     (Ref)        -> Void    [MANAGED, ANCHORED, FENCES];
    /// The class, method or string in a cell, which the VM fills on first use. It deoptimizes if
    /// that fails.
    Resolve    "resolve"    (Ptr, State) -> Address [MANAGED, EXITS, GUARDS, FENCES, COLLECTS, INVALIDATES];
    /// Has the VM initialize a class, unless it has. It deoptimizes if that fails.
    Initialize "initialize" (Ptr, State) -> Void    [MANAGED, EXITS, GUARDS, FENCES, COLLECTS, INVALIDATES];
    /// The VM's own operation with the symbol in the first operand, on the others. A last operand
    /// that is a state is there for it to deoptimize to.
    Apply      "apply" <CallInfo> (Ptr, Rest) -> Declared [MANAGED, APPLIES];

    /// Goes to the one successor.
    Jump     "jump"                 ()          -> Void [ENDS];
    /// Goes to the first successor if the condition holds, else to the second.
    Branch   "branch"               (Bool)      -> Void [ENDS];
    /// Goes to the successor at this unsigned index in the table, or past the end to its last.
    Switch   "switch"    <Table>    (I32)       -> Void [ENDS];
    /// A `call` that goes on to the first successor, or to the second if the callee throws.
    /// Neither successor has another predecessor.
    Invoke   "invoke"    <CallInfo> (Ptr, Rest) -> Void [ENDS, CALLS];
    /// Returns the operands.
    Return   "return"               (Rest)      -> Void [ENDS, EXITS];
    /// Replaces this frame by a `call` with the same results. Both conventions must be `fast`.
    TailCall "tail_call" <CallInfo> (Ptr, Rest) -> Void [ENDS, EXITS, CALLS];
    /// Throws to the nearest `invoke` among the callers.
    Throw    "throw"                (Word)      -> Void [ENDS, EXITS];
    /// Stops the program.
    Trap     "trap"      <TrapCode> ()          -> Void [ENDS, EXITS];
    /// Goes on in the VM, from the state.
    Deoptimize "deoptimize" <Reason> (State)    -> Void [ENDS, EXITS, GUARDS];
}

impl Op {
    /// This opcode's row of the table.
    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    #[inline]
    fn has(self, flags: u32) -> bool {
        FLAGS[self as usize] & flags != 0
    }

    /// Whether the two operands may be exchanged.
    #[inline]
    pub fn commutes(self) -> bool {
        self.has(COMMUTES)
    }

    /// Whether the node belongs to no block and is available everywhere.
    #[inline]
    pub fn floats(self) -> bool {
        self.has(FLOATS)
    }

    /// Whether the node depends on nothing but its operands and immediate, and does nothing.
    #[inline]
    pub fn is_pure(self) -> bool {
        !self.has(ANCHORED | READS | WRITES | CALLS | EXITS | ENDS | GATED | APPLIES | KEPT)
    }

    /// Whether the node ends its block.
    #[inline]
    pub fn is_terminator(self) -> bool {
        self.has(ENDS)
    }

    /// Whether the node calls its first operand.
    #[inline]
    pub fn is_call(self) -> bool {
        self.has(CALLS)
    }

    /// Whether the node compares its two operands.
    #[inline]
    pub fn is_comparison(self) -> bool {
        self.info().result == Kind::Bool
    }

    /// Whether the node takes several cycles on every target.
    #[inline]
    pub fn is_slow(self) -> bool {
        self.has(SLOW)
    }

    /// Whether only the splitting of wide values makes this opcode, so that no VM may.
    #[inline]
    pub fn is_from_splitting(self) -> bool {
        self.has(SPLIT)
    }

    /// Whether the node must be lowered before code is generated.
    #[inline]
    pub fn is_managed(self) -> bool {
        self.has(MANAGED)
    }

    /// Whether the node is of concern to the passes for speculative code.
    #[inline]
    pub fn is_speculative(self) -> bool {
        self.has(MANAGED | GUARDS)
    }

    /// Whether the node may deoptimize to its last operand, and otherwise does not depend on it.
    #[inline]
    pub fn is_guard(self) -> bool {
        self.has(GUARDS)
    }

    /// Whether the node only tells a deoptimization what to make.
    #[inline]
    pub fn only_describes(self) -> bool {
        self.has(DESCRIBES)
    }

    /// Whether the node's second operand is an index into an array.
    #[inline]
    pub fn is_indexed(self) -> bool {
        self.has(INDEXED)
    }

    /// Whether the node is an atomic access or a fence.
    #[inline]
    pub fn is_atomic(self) -> bool {
        self.has(FENCES) && !self.has(MANAGED)
    }

    /// The wrapping arithmetic that a checked opcode does unless it deoptimizes.
    #[inline]
    pub fn unchecked(self) -> Option<Self> {
        match self {
            Self::CheckedAdd => Some(Self::Add),
            Self::CheckedSub => Some(Self::Sub),
            Self::CheckedMul => Some(Self::Mul),
            _ => None,
        }
    }

    /// The test that a `tagged` value must pass before it is unboxed as `ty`.
    pub fn testing(ty: Type) -> Self {
        match ty {
            Type::I32 => Self::IsInt,
            Type::F64 => Self::IsNumber,
            _ => Self::IsRef,
        }
    }

    #[inline]
    pub(crate) fn has_rare_effects(self) -> bool {
        self.has(MANAGED | FENCES | KEPT)
    }

    #[inline]
    pub(crate) fn fences(self) -> bool {
        self.has(FENCES)
    }

    #[inline]
    pub(crate) fn collects(self) -> bool {
        self.has(COLLECTS)
    }

    #[inline]
    pub(crate) fn invalidates(self) -> bool {
        self.has(INVALIDATES)
    }

    #[inline]
    pub(crate) fn applies(self) -> bool {
        self.has(APPLIES)
    }

    #[inline]
    pub(crate) fn is_kept(self) -> bool {
        self.has(KEPT)
    }

    #[inline]
    pub(crate) fn is_anchored(self) -> bool {
        self.has(ANCHORED | ENDS)
    }

    #[inline]
    pub(crate) fn reads(self) -> bool {
        self.has(READS)
    }

    #[inline]
    pub(crate) fn writes(self) -> bool {
        self.has(WRITES)
    }

    #[inline]
    pub(crate) fn exits(self) -> bool {
        self.has(EXITS)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.info().name)
    }
}
