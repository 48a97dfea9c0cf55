//! The opcode table. The builder, text form, verifier and effect query all derive from it.

use std::fmt;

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
const COMMUTES: u16 = 1;
/// Belongs to no block: it is available everywhere, and made again where it is needed.
const FLOATS: u16 = 1 << 1;
/// Means what it does because of where it stands, so it is never moved or shared.
const ANCHORED: u16 = 1 << 2;
/// Reads the heap that its immediate names.
const READS: u16 = 1 << 3;
/// Writes the heap that its immediate names.
const WRITES: u16 = 1 << 4;
/// Has the effects of its signature.
const CALLS: u16 = 1 << 5;
/// May leave the function.
const EXITS: u16 = 1 << 6;
/// Is the last node of its block.
const ENDS: u16 = 1 << 7;
/// Takes several cycles on every target.
const SLOW: u16 = 1 << 8;
/// Is made only by splitting wide values for a 32-bit target.
const SPLIT: u16 = 1 << 9;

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

            /// The opcode called `name` in the text form.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$op),)+
                    _ => None,
                }
            }
        }

        const FLAGS: &[u16; Op::ALL.len()] = &[$(0 $(| $flag)*),+];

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
    Guard  "guard"              (Bool, State)  -> Void [EXITS];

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
}

impl Op {
    /// This opcode's row of the table.
    #[inline]
    pub fn info(self) -> &'static OpInfo {
        &TABLE[self as usize]
    }

    #[inline]
    fn has(self, flags: u16) -> bool {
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
        !self.has(ANCHORED | READS | WRITES | CALLS | EXITS | ENDS)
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
