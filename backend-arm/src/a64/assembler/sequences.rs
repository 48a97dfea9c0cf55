//! What takes one instruction or several, depending on a constant.

use surmise_codegen::{Callee, Class, CodeBuffer, Linked, Reg, RelocationKind};
use surmise_ir::TrapCode;

use super::{
    Arithmetic, Conversion, Extend, FloatUnary, Instruction, Logic, Shift, Size, Transfer,
};
use crate::a64::registers::{CALLEE, SCRATCH, SP, ZERO};

/// Appends instructions. Any sequence may change [`SCRATCH`].
pub(crate) struct Assembler<'a>(pub(crate) &'a mut CodeBuffer);

impl Assembler<'_> {
    #[inline]
    pub(crate) fn put(&mut self, instruction: Instruction) {
        self.0.word(instruction.0);
    }

    /// Copies bits between registers of any class.
    #[inline]
    pub(crate) fn copy(&mut self, size: Size, to: Reg, from: Reg) {
        let copy = match (to.class(), from.class()) {
            (Class::Int, Class::Int) => {
                Logic::Orr.shifted(size, Shift::Lsl, 0, false).n(ZERO).m(from)
            }
            (Class::Int, Class::Float) => Conversion::ToBits.of(size, size).n(from),
            (Class::Float, Class::Int) => Conversion::FromBits.of(size, size).n(from),
            (Class::Float, Class::Float) => FloatUnary::Fmov.of(size).n(from),
        };
        self.put(copy.d(to));
    }

    /// Puts `bits` in an integer register, starting from zeros or ones, whichever leaves less to do.
    #[inline]
    pub(crate) fn constant(&mut self, to: Reg, bits: u64) {
        if let Ok(half) = u16::try_from(bits) {
            return self.put(Instruction::movz(Size::Word, 0, half).d(to));
        }
        let size = if bits >> 32 == 0 { Size::Word } else { Size::Double };
        let halves = (0..size.bits() / 16).map(|index| (index, (bits >> (16 * index)) as u16));
        let other_than = |filler| halves.clone().filter(move |&(_, half)| half != filler);
        let (from_zeros, from_ones) = (other_than(0).count(), other_than(u16::MAX).count());
        if from_zeros.min(from_ones) > 1
            && let Some(orr) = Logic::Orr.immediate(size, bits)
        {
            return self.put(orr.d(to).n(ZERO));
        }
        let filler = if from_ones < from_zeros { u16::MAX } else { 0 };
        let start = if filler == 0 { Instruction::movz } else { Instruction::movn };
        let mut rest = other_than(filler);
        let (index, half) = rest.next().unwrap_or((0, filler));
        self.put(start(size, index, half).d(to));
        rest.for_each(|(index, half)| self.put(Instruction::movk(size, index, half).d(to)));
    }

    /// Uses no literal, since a long function would leave it out of reach.
    pub(crate) fn float_constant(&mut self, size: Size, to: Reg, bits: u64) {
        if bits == 0 {
            self.put(Instruction::MOVI_ZERO.d(to));
        } else if let Some(fmov) = Instruction::fmov_immediate(size, bits) {
            self.put(fmov.d(to));
        } else {
            self.constant(SCRATCH, bits);
            self.copy(size, to, SCRATCH);
        }
    }

    /// Either register may be the stack pointer.
    pub(crate) fn add_constant(&mut self, size: Size, to: Reg, from: Reg, value: i64) {
        let (add, low) = (|value| Arithmetic::Add.immediate(size, value), value % 0x1000);
        if let Some(add) = add(value) {
            self.put(add.d(to).n(from));
        } else if let Some((high, low)) = add(value - low).zip(add(low)) {
            self.put(high.d(to).n(from));
            self.put(low.d(to).n(to));
        } else {
            self.constant(SCRATCH, value as u64);
            self.put(Arithmetic::Add.extended(size, Extend::Uxtx, 0).d(to).n(from).m(SCRATCH));
        }
    }

    pub(crate) fn move_stack(&mut self, bytes: i64) {
        if bytes != 0 {
            self.add_constant(Size::Double, SP, SP, bytes);
        }
    }

    pub(crate) fn touch_stack(&mut self, offset: i32) {
        self.access(Transfer::load(Class::Int, 8), ZERO, SP, offset, None);
    }

    /// Loads or stores `data` at any offset.
    #[inline]
    pub(crate) fn access(
        &mut self,
        transfer: Transfer,
        data: Reg,
        base: Reg,
        offset: i32,
        trap: Option<TrapCode>,
    ) {
        let access = match transfer.at(offset) {
            Some(near) => near.n(base),
            None => self.far_access(transfer, base, offset),
        };
        self.0.may_trap(trap);
        self.put(access.d(data));
    }

    fn far_access(&mut self, transfer: Transfer, base: Reg, offset: i32) -> Instruction {
        let pages = Arithmetic::Add.immediate(Size::Double, (offset & !0xfff).into());
        if let Some((add, access)) = pages.zip(transfer.at(offset & 0xfff)) {
            self.put(add.d(SCRATCH).n(base));
            return access.n(SCRATCH);
        }
        self.constant(SCRATCH, i64::from(offset) as u64);
        transfer.indexed(Extend::Uxtx, false).n(base).m(SCRATCH)
    }

    /// Loads an address from its cell.
    pub(crate) fn address_of(&mut self, to: Reg, target: Linked) {
        self.0.relocate(RelocationKind::Address, target);
        self.put(Instruction::ADRP.d(to));
        self.put(Transfer::load(Class::Int, 8).at_base().d(to).n(to));
    }

    pub(crate) fn call(&mut self, callee: Callee) {
        self.go_to(callee, RelocationKind::Call, Instruction::BL, Instruction::BLR);
    }

    pub(crate) fn tail_call(&mut self, callee: Callee) {
        self.go_to(callee, RelocationKind::Jump, Instruction::B, Instruction::BR);
    }

    fn go_to(
        &mut self,
        callee: Callee,
        kind: RelocationKind,
        direct: Instruction,
        indirect: Instruction,
    ) {
        match callee {
            Callee::Direct(target) => {
                self.0.relocate(kind, target);
                self.put(direct);
            }
            Callee::Indirect => self.put(indirect.n(CALLEE)),
        }
    }
}
