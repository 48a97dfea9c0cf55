//! Typed views of the 64 bits that each node carries beside its operands.

use std::num::NonZeroU8;

use rkyv::{Archive, Deserialize, Serialize};

use crate::{Entity, Heap, SignatureId, Type};

/// A value that packs into a node's immediate.
pub trait Immediate: Copy {
    /// The packed form.
    fn pack(self) -> u64;
    /// Reverses [`pack`](Self::pack).
    fn unpack(bits: u64) -> Self;
}

impl<E: Entity> Immediate for E {
    #[inline]
    fn pack(self) -> u64 {
        self.index() as u64
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        Self::new(bits as usize)
    }
}

/// Why a program stopped. Codes from [`TrapCode::FIRST_FREE`] up are the VM's to define.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct TrapCode(NonZeroU8);

impl TrapCode {
    /// Control reached a place that it never should.
    pub const UNREACHABLE: Self = Self::numbered(1);
    /// The stack is used up.
    pub const STACK_OVERFLOW: Self = Self::numbered(2);
    /// An integer was divided by zero.
    pub const DIVISION_BY_ZERO: Self = Self::numbered(3);
    /// An integer result does not fit its type.
    pub const INTEGER_OVERFLOW: Self = Self::numbered(4);
    /// A load or store touched memory that it may not.
    pub const OUT_OF_BOUNDS: Self = Self::numbered(5);
    /// The lowest number that Surmise gives no meaning.
    pub const FIRST_FREE: u8 = 16;

    /// The code with this number; zero is none.
    pub const fn new(number: u8) -> Option<Self> {
        match NonZeroU8::new(number) {
            Some(number) => Some(Self(number)),
            None => None,
        }
    }

    /// The VM's own code with this index, which must be below 240.
    pub const fn custom(index: u8) -> Self {
        Self::numbered(Self::FIRST_FREE + index)
    }

    const fn numbered(number: u8) -> Self {
        Self::new(number).expect("trap codes start at one")
    }

    /// This code's number.
    pub const fn number(self) -> u8 {
        self.0.get()
    }
}

impl std::fmt::Display for TrapCode {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match *self {
            Self::UNREACHABLE => f.write_str("unreachable code was reached"),
            Self::STACK_OVERFLOW => f.write_str("call stack exhausted"),
            Self::DIVISION_BY_ZERO => f.write_str("integer divide by zero"),
            Self::INTEGER_OVERFLOW => f.write_str("integer overflow"),
            Self::OUT_OF_BOUNDS => f.write_str("out of bounds memory access"),
            _ => write!(f, "trap code {}", self.0),
        }
    }
}

impl Immediate for TrapCode {
    #[inline]
    fn pack(self) -> u64 {
        self.number().into()
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        Self::new(bits as u8).unwrap_or(Self::UNREACHABLE)
    }
}

/// How much memory an access touches, and how a load widens it. Stores use the unsigned forms.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Width {
    /// The whole value.
    Full,
    /// One byte, zero-extended.
    U8,
    /// One byte, sign-extended.
    S8,
    /// Two bytes, zero-extended.
    U16,
    /// Two bytes, sign-extended.
    S16,
    /// Four bytes of an `i64`, zero-extended.
    U32,
    /// Four bytes of an `i64`, sign-extended.
    S32,
}

impl Width {
    /// Every width.
    pub const ALL: [Self; 7] =
        [Self::Full, Self::U8, Self::S8, Self::U16, Self::S16, Self::U32, Self::S32];

    /// The bytes that an access to a value of type `ty` touches.
    #[inline]
    pub fn bytes(self, ty: Type, pointer_bits: u32) -> u32 {
        match self {
            Self::Full => ty.bits(pointer_bits) / 8,
            Self::U8 | Self::S8 => 1,
            Self::U16 | Self::S16 => 2,
            Self::U32 | Self::S32 => 4,
        }
    }

    /// Whether a load copies the sign.
    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Self::S8 | Self::S16 | Self::S32)
    }
}

/// What a load or store touches, beside its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Access {
    /// Added to the address.
    pub offset: i32,
    /// The abstract heap that holds the location.
    pub heap: Heap,
    /// How many bytes.
    pub width: Width,
    /// What a fault means. An access without a code must not fault.
    pub trap: Option<TrapCode>,
    /// The address is valid wherever it is defined, so a load may run ahead of the checks before it.
    pub movable: bool,
}

impl Access {
    /// An access to a whole value that cannot fault.
    pub const fn new(heap: Heap, offset: i32) -> Self {
        Self { offset, heap, width: Width::Full, trap: None, movable: false }
    }

    /// The same access with another width.
    pub const fn width(self, width: Width) -> Self {
        Self { width, ..self }
    }

    /// The same access, trapping with `code` if it faults.
    pub const fn trapping(self, code: TrapCode) -> Self {
        Self { trap: Some(code), ..self }
    }

    /// The same access, free to run early.
    pub const fn movable(self) -> Self {
        Self { movable: true, ..self }
    }
}

impl Immediate for Access {
    #[inline]
    fn pack(self) -> u64 {
        u64::from(self.offset as u32)
            | u64::from(self.trap.map_or(0, TrapCode::number)) << 32
            | (self.width as u64) << 40
            | u64::from(self.movable) << 43
            | self.heap.pack() << 44
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        Self {
            offset: bits as i32,
            trap: TrapCode::new((bits >> 32) as u8),
            width: *Width::ALL.get((bits >> 40) as usize & 7).unwrap_or(&Width::Full),
            movable: bits >> 43 & 1 != 0,
            heap: Heap::unpack(bits >> 44),
        }
    }
}

/// How far the index of a `bound` may miss and be caught without the check.
///
/// The VM promises that for such an index the next node that exits or writes raises the same trap,
/// as an access to a guard page does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Slack {
    /// The trap.
    pub trap: TrapCode,
    /// How many indices from −1 down are caught; at most [`Self::LIMIT`].
    pub below: u32,
    /// How many indices from the limit up are caught; at most [`Self::LIMIT`].
    pub above: u32,
}

impl Slack {
    const BITS: u32 = 28;
    /// The most slack on either side.
    pub const LIMIT: u32 = (1 << Self::BITS) - 1;

    /// No slack: only the check itself raises `trap`.
    pub const fn none(trap: TrapCode) -> Self {
        Self { trap, below: 0, above: 0 }
    }
}

impl Immediate for Slack {
    #[inline]
    fn pack(self) -> u64 {
        let [below, above] = [self.below, self.above].map(|side| u64::from(side.min(Self::LIMIT)));
        self.trap.pack() | below << 8 | above << (8 + Self::BITS)
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        let [below, above] = [8, 8 + Self::BITS].map(|shift| (bits >> shift) as u32 & Self::LIMIT);
        Self { trap: TrapCode::unpack(bits), below, above }
    }
}

/// How a call is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallInfo {
    /// The callee's signature.
    pub signature: SignatureId,
    /// The call gives the pinned registers new values, and a `call` restores them afterwards.
    /// A `tail_call` cannot, so it may repin only if this function's caller did.
    pub repins: bool,
    /// This many last arguments travel in memory, eight bytes apart, and are traced there until
    /// the call returns. Their address then replaces the first argument, a `ptr`. The callee's own
    /// signature ends before them, so one callee serves any number.
    pub spread: u16,
}

impl CallInfo {
    /// The same call, with new values for the pinned registers.
    pub const fn repinning(self) -> Self {
        Self { repins: true, ..self }
    }

    /// The same call, with its last `count` arguments in memory.
    pub const fn spreading(self, count: u16) -> Self {
        Self { spread: count, ..self }
    }
}

impl From<SignatureId> for CallInfo {
    fn from(signature: SignatureId) -> Self {
        Self { signature, repins: false, spread: 0 }
    }
}

impl Immediate for CallInfo {
    #[inline]
    fn pack(self) -> u64 {
        self.signature.pack() | u64::from(self.repins) << 32 | u64::from(self.spread) << 33
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        let signature = SignatureId::unpack(bits & 0xffff_ffff);
        Self { signature, repins: bits >> 32 & 1 != 0, spread: (bits >> 33) as u16 }
    }
}

/// Why code deoptimizes. Numbers from [`Reason::FIRST_FREE`] up are the VM's to define.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    Hash,
    PartialOrd,
    Ord,
    rkyv::Archive,
    rkyv::Serialize,
    rkyv::Deserialize,
)]
pub struct Reason(pub u8);

impl Reason {
    /// A condition does not hold.
    pub const CONDITION: Self = Self(0);
    /// A result does not fit an `i32`: it is too large, a fraction or −0.
    pub const OVERFLOW: Self = Self(1);
    /// A tagged value holds something else.
    pub const TYPE: Self = Self(2);
    /// An object has another class.
    pub const CLASS: Self = Self(3);
    /// A call has another target.
    pub const TARGET: Self = Self(4);
    /// An index is out of bounds.
    pub const BOUNDS: Self = Self(5);
    /// The code had never run when it was compiled.
    pub const UNVISITED: Self = Self(6);
    /// A helper of the VM could not allocate, resolve or initialize.
    pub const HELPER: Self = Self(7);
    /// An assumption was broken while the code was in a call.
    pub const INVALIDATED: Self = Self(8);
    /// A test has made a guard fail that would have held.
    pub const STRESS: Self = Self(9);
    /// The lowest number that Surmise gives no meaning.
    pub const FIRST_FREE: u8 = 32;
}

impl Immediate for Reason {
    #[inline]
    fn pack(self) -> u64 {
        self.0.into()
    }

    #[inline]
    fn unpack(bits: u64) -> Self {
        Self(bits as u8)
    }
}

/// What is known about the target of an `is_subclass`, which decides how it is tested.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ClassTest {
    /// It has no subclass: one comparison.
    Exact,
    /// It is a class: a walk up the superclasses.
    Hierarchy,
    /// It is an interface: a search of those that the class implements.
    Interface,
    /// It is an array class: the VM's helper, for other array classes only.
    Array,
    /// It is not known, as for an unresolved class or an array's elements: the VM's helper, unless
    /// the two are equal.
    Unknown,
}

impl Immediate for ClassTest {
    fn pack(self) -> u64 {
        self as u64
    }

    fn unpack(bits: u64) -> Self {
        let known = [Self::Exact, Self::Hierarchy, Self::Interface, Self::Array];
        known.into_iter().find(|test| test.pack() == bits).unwrap_or(Self::Unknown)
    }
}

/// How the VM goes on from a frame state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub enum Resume {
    /// It runs the operation at the offset.
    Before,
    /// The operation has run, and its result is dropped.
    Ignore,
    /// The operation has run, and its result goes on the operand stack.
    Push,
    /// The operation has run, and its result replaces the operand this far below the top.
    Poke(u16),
    /// The operation has run, and its result goes in this local.
    Local(u16),
}

/// The point in the VM's program that a frame state describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Archive, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The bytecode offset.
    pub offset: u32,
    /// How the VM goes on.
    pub resume: Resume,
    /// How many of the state's last values are contexts; at most [`Self::CONTEXT_LIMIT`].
    pub contexts: u16,
}

impl Checkpoint {
    /// The longest chain of contexts that a state can describe.
    pub const CONTEXT_LIMIT: u16 = (1 << 13) - 1;
}

impl Immediate for Checkpoint {
    fn pack(self) -> u64 {
        let (tag, slot) = match self.resume {
            Resume::Before => (0, 0),
            Resume::Ignore => (1, 0),
            Resume::Push => (2, 0),
            Resume::Poke(depth) => (3, depth),
            Resume::Local(index) => (4, index),
        };
        u64::from(self.offset) | u64::from(slot) << 32 | tag << 48 | u64::from(self.contexts) << 51
    }

    fn unpack(bits: u64) -> Self {
        let slot = (bits >> 32) as u16;
        let resume = match bits >> 48 & 7 {
            1 => Resume::Ignore,
            2 => Resume::Push,
            3 => Resume::Poke(slot),
            4 => Resume::Local(slot),
            _ => Resume::Before,
        };
        Self { offset: bits as u32, resume, contexts: (bits >> 51) as u16 }
    }
}
