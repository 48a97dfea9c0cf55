//! Registers, and sets of them.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

use rkyv::{Archive, Deserialize, Serialize};
use surmise_ir::Type;

/// A bank of registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Holds integers, addresses and references.
    Int,
    /// Holds floats.
    Float,
}

impl Class {
    /// Both classes.
    pub const ALL: [Self; 2] = [Self::Int, Self::Float];

    /// The class that holds values of type `ty`.
    #[inline]
    pub fn of(ty: Type) -> Self {
        if ty.is_float() { Self::Float } else { Self::Int }
    }

    /// Every register that the class could have.
    #[inline]
    pub const fn registers(self) -> RegSet {
        RegSet(0xffff_ffff << (self as u32 * 32))
    }
}

/// A machine register.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Archive, Serialize, Deserialize)]
pub struct Reg(u8);

impl Reg {
    /// How many registers can be told apart.
    pub const COUNT: usize = 64;

    /// The integer register with this hardware number.
    pub const fn int(number: u8) -> Self {
        Self(number % 32)
    }

    /// The float register with this hardware number.
    pub const fn float(number: u8) -> Self {
        Self(32 + number % 32)
    }

    /// The register with this [`index`](Self::index).
    pub const fn at(index: usize) -> Self {
        Self((index % Self::COUNT) as u8)
    }

    /// This register and the `N` − 1 that follow it.
    pub const fn and_following<const N: usize>(self) -> [Self; N] {
        let mut registers = [self; N];
        let mut index = 0;
        while index < N {
            registers[index].0 += index as u8;
            index += 1;
        }
        registers
    }

    /// The register with the next number.
    pub const fn next(self) -> Self {
        Self(self.0 + 1)
    }

    /// Its number in instructions.
    #[inline]
    pub const fn number(self) -> u8 {
        self.0 % 32
    }

    /// Its place among all registers: integers from 0, floats from 32.
    #[inline]
    pub const fn index(self) -> usize {
        self.0 as usize % Self::COUNT
    }

    /// Its class.
    #[inline]
    pub fn class(self) -> Class {
        if self.0 < 32 { Class::Int } else { Class::Float }
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.class() == Class::Int { 'r' } else { 'f' }, self.number())
    }
}

/// A set of registers. It iterates in the order of [`Reg::index`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Archive, Serialize, Deserialize)]
pub struct RegSet(u64);

impl RegSet {
    /// No register.
    pub const EMPTY: Self = Self(0);

    /// The set of these registers.
    pub const fn of(mut registers: &[Reg]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = registers {
            bits |= 1 << first.index();
            registers = rest;
        }
        Self(bits)
    }

    /// The registers from `first` to `last`, both included.
    pub const fn span(first: Reg, last: Reg) -> Self {
        Self(u64::MAX << first.index() & u64::MAX >> (63 - last.index()))
    }

    /// The registers in either set; `|` for constants.
    pub const fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    /// Whether `reg` is in the set.
    #[inline]
    pub fn contains(self, reg: Reg) -> bool {
        self.0 >> reg.index() & 1 != 0
    }

    /// Whether the set has no register.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many registers it has.
    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Its lowest register.
    #[inline]
    pub fn first(self) -> Option<Reg> {
        (self.0 != 0).then(|| Reg(self.0.trailing_zeros() as u8))
    }

    /// This set, unless it is empty; then `other`.
    #[inline]
    pub fn or(self, other: Self) -> Self {
        if self.is_empty() { other } else { self }
    }
}

impl From<Reg> for RegSet {
    #[inline]
    fn from(reg: Reg) -> Self {
        Self(1 << reg.index())
    }
}

impl<T: Into<RegSet>> BitOr<T> for RegSet {
    type Output = Self;

    #[inline]
    fn bitor(self, other: T) -> Self {
        self.union(other.into())
    }
}

impl<T: Into<RegSet>> BitOrAssign<T> for RegSet {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<RegSet>> Sub<T> for RegSet {
    type Output = Self;

    #[inline]
    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl<T: Into<RegSet>> SubAssign<T> for RegSet {
    #[inline]
    fn sub_assign(&mut self, other: T) {
        *self = *self - other;
    }
}

impl BitAnd for RegSet {
    type Output = Self;

    #[inline]
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl IntoIterator for RegSet {
    type Item = Reg;
    type IntoIter = Registers;

    #[inline]
    fn into_iter(self) -> Registers {
        Registers(self.0)
    }
}

/// The registers of a [`RegSet`].
#[derive(Clone, Debug)]
pub struct Registers(u64);

impl Iterator for Registers {
    type Item = Reg;

    #[inline]
    fn next(&mut self) -> Option<Reg> {
        let reg = RegSet(self.0).first()?;
        self.0 &= self.0 - 1;
        Some(reg)
    }
}

impl DoubleEndedIterator for Registers {
    fn next_back(&mut self) -> Option<Reg> {
        let index = self.0.checked_ilog2()?;
        self.0 ^= 1 << index;
        Some(Reg(index as u8))
    }
}
