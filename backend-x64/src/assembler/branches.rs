//! Condition codes, and the instructions whose size the code buffer decides.

use surmise_codegen::Jump;

/// A condition on the flags. The first sixteen have the hardware's numbers, and opposites differ
/// in the lowest bit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cc {
    Overflow,
    NoOverflow,
    Below,
    AboveOrEqual,
    Equal,
    NotEqual,
    BelowOrEqual,
    Above,
    Sign,
    NoSign,
    Parity,
    NoParity,
    Less,
    GreaterOrEqual,
    LessOrEqual,
    Greater,
    /// After a float comparison: equal and ordered. It takes two branches, like its opposite.
    FloatEqual,
    FloatNotEqual,
    Always,
}

use Cc::*;

impl Cc {
    #[rustfmt::skip]
    const ALL: [Self; 19] = [
        Overflow, NoOverflow, Below, AboveOrEqual, Equal, NotEqual, BelowOrEqual, Above, Sign, NoSign,
        Parity, NoParity, Less, GreaterOrEqual, LessOrEqual, Greater, FloatEqual, FloatNotEqual, Always,
    ];

    #[inline]
    pub(crate) const fn jump(self) -> Jump {
        Jump(self as u32)
    }

    #[inline]
    pub(crate) fn of(jump: Jump) -> Self {
        Self::ALL[jump.0 as usize]
    }

    #[inline]
    pub(crate) fn inverse(self) -> Self {
        Self::ALL[self as usize ^ 1]
    }

    /// The condition that asks the same with the operands exchanged.
    pub(crate) fn mirrored(self) -> Self {
        match self {
            Below => Above,
            BelowOrEqual => AboveOrEqual,
            Less => Greater,
            LessOrEqual => GreaterOrEqual,
            _ => self,
        }
    }

    /// The sizes of the short and the long form.
    #[inline]
    fn sizes(self) -> (u8, u8) {
        match self {
            Always => (2, 5),
            FloatEqual => (4, 8),
            FloatNotEqual => (4, 12),
            _ => (2, 6),
        }
    }

    #[inline]
    pub(crate) fn branch_size(self, distance: i64) -> u8 {
        let (short, long) = self.sizes();
        let reaches = |end: u8| i8::try_from(distance - i64::from(end)).is_ok();
        if reaches(2) && reaches(short) { short } else { long }
    }

    #[inline]
    pub(crate) fn write_branch(self, distance: i64, size: u8, code: &mut Vec<u8>) {
        let is_short = size == self.sizes().0;
        let displacement = (distance - i64::from(size)) as i32;
        match self {
            FloatEqual => {
                Parity.write_branch(size.into(), 2, code);
                return Equal.write_branch(distance - 2, size - 2, code);
            }
            FloatNotEqual => {
                Parity.write_branch(distance, size / 2, code);
                return NotEqual.write_branch(distance - i64::from(size / 2), size / 2, code);
            }
            Always if is_short => return code.extend([0xeb, displacement as u8]),
            _ if is_short => return code.extend([0x70 | self as u8, displacement as u8]),
            Always => code.push(0xe9),
            _ => code.extend([0x0f, 0x80 | self as u8]),
        }
        code.extend(displacement.to_le_bytes());
    }
}

/// Appends the no-operation instructions that Intel recommends.
pub(crate) fn write_padding(mut size: u8, code: &mut Vec<u8>) {
    const NOPS: [&[u8]; 9] = [
        &[0x90],
        &[0x66, 0x90],
        &[0x0f, 0x1f, 0x00],
        &[0x0f, 0x1f, 0x40, 0],
        &[0x0f, 0x1f, 0x44, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
        &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
        &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
        &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    ];
    while size > 0 {
        let part = size.min(NOPS.len() as u8);
        code.extend(NOPS[usize::from(part) - 1]);
        size -= part;
    }
}
