//! Prologues, epilogues, and moves between registers and the frame.

use surmise_codegen::{Class, Emitter, Exit, Frame, Linked, Place, Reg};
use surmise_ir::Type;

use super::assembler::{Assembler, Indexing, Instruction, Size, Transfer};
use super::registers::{FLOAT_SCRATCH, SCRATCH, SP, ZERO};

const PAGE: u32 = 4096;

/// One saved register, or two of a class that lie side by side.
#[derive(Clone, Copy)]
struct Save {
    first: Reg,
    second: Option<Reg>,
    /// Above the lowest saved register.
    offset: i32,
}

/// [`Transfer::load`] or [`Transfer::store`].
type Direction = fn(Class, u32) -> Transfer;

impl Save {
    fn all(frame: &Frame) -> impl Iterator<Item = Self> {
        let saves = frame.layout.saves;
        let mut registers = frame.layout.saved_registers().peekable();
        std::iter::from_fn(move || {
            let (first, offset) = registers.next()?;
            let second = registers.next_if(|(reg, _)| reg.class() == first.class());
            Some(Self {
                first,
                second: second.map(|(reg, _)| reg),
                offset: (offset - saves) as i32,
            })
        })
    }

    fn encode(self, direction: Direction, indexing: Indexing, offset: i32) -> Option<Instruction> {
        let transfer = direction(self.first.class(), 8);
        let instruction = match self.second {
            Some(second) => transfer.pair(indexing, offset)?.a(second),
            None => transfer.single(indexing, offset)?,
        };
        Some(instruction.d(self.first).n(SP))
    }

    /// For when the stack pointer is at the lowest saved register.
    fn in_place(self, direction: Direction) -> Instruction {
        self.encode(direction, Indexing::Offset, self.offset).expect("a pair reaches 64 registers")
    }
}

pub(crate) fn prologue(asm: &mut Assembler<'_>, frame: &Frame) {
    let (own, mut saves) = (frame.layout.size - frame.arguments, Save::all(frame));
    let Some(lowest) = saves.next() else { return reserve(asm, own) };
    let upper = own - frame.layout.saves;
    let push =
        lowest.encode(Transfer::store, Indexing::Pre, -(upper as i32)).unwrap_or_else(|| {
            reserve(asm, upper);
            lowest.in_place(Transfer::store)
        });
    asm.put(push);
    saves.for_each(|save| asm.put(save.in_place(Transfer::store)));
    reserve(asm, frame.layout.saves);
}

pub(crate) fn epilogue(asm: &mut Assembler<'_>, frame: &Frame, exit: Exit) {
    match exit {
        Exit::Return => {
            release(asm, frame, frame.layout.size);
            asm.put(Instruction::RET);
        }
        Exit::TailCall { callee, kept } => {
            release(asm, frame, frame.layout.size - kept);
            asm.tail_call(callee);
        }
    }
}

/// Lowers the stack pointer, touching each whole page.
fn reserve(asm: &mut Assembler<'_>, bytes: u32) {
    if bytes >= PAGE {
        asm.constant(SCRATCH, (bytes / PAGE).into());
        let again = asm.0.label();
        asm.0.bind(again);
        asm.move_stack(-i64::from(PAGE));
        asm.touch_stack(0);
        asm.add_constant(Size::Word, SCRATCH, SCRATCH, -1);
        asm.0.branch(Instruction::cbz(Size::Word).d(SCRATCH).inverse().jump(), again);
    }
    asm.move_stack(-i64::from(bytes % PAGE));
}

/// Restores the saved registers, and raises the stack pointer by `bytes`.
fn release(asm: &mut Assembler<'_>, frame: &Frame, bytes: u32) {
    let mut saves = Save::all(frame);
    let Some(lowest) = saves.next() else { return asm.move_stack(bytes.into()) };
    asm.move_stack(frame.layout.saves.into());
    saves.for_each(|save| asm.put(save.in_place(Transfer::load)));
    let upper = bytes - frame.layout.saves;
    if let Some(pop) = lowest.encode(Transfer::load, Indexing::Post, upper as i32) {
        return asm.put(pop);
    }
    asm.put(lowest.in_place(Transfer::load));
    asm.move_stack(upper.into());
}

#[inline]
pub(crate) fn copy(emitter: &mut Emitter<'_>, ty: Type, from: Place, to: Place) {
    let (nodes, size, asm) = (emitter.nodes, Size::of(ty), &mut Assembler(emitter.code));
    let destination = |scratch| if let Place::Reg(to) = to { to } else { scratch };
    let holder = match from {
        Place::Reg(from) => match to {
            Place::Reg(to) => return asm.copy(size, to, from),
            _ => from,
        },
        Place::Stack(offset) => {
            // A far slot needs the integer scratch register for its address.
            let reg = destination(FLOAT_SCRATCH);
            asm.access(Transfer::load(reg.class(), size.bytes()), reg, SP, offset as i32, None);
            reg
        }
        Place::Constant(node) => {
            let bits = nodes.constant(node);
            let reg = destination(if bits == Some(0) { ZERO } else { SCRATCH });
            match (bits, reg.class()) {
                _ if reg == ZERO => {}
                (Some(bits), Class::Int) => asm.constant(reg, bits),
                (Some(bits), Class::Float) => asm.float_constant(size, reg, bits),
                (None, _) => asm.address_of(reg, Linked::Symbol(nodes.immediate(node))),
            }
            reg
        }
    };
    if let Place::Stack(offset) = to {
        store(asm, size, offset as i32, holder);
    }
}

#[inline]
fn store(asm: &mut Assembler<'_>, size: Size, offset: i32, mut from: Reg) {
    if from == SCRATCH && Transfer::store(Class::Int, size.bytes()).at(offset).is_none() {
        asm.copy(size, FLOAT_SCRATCH, from);
        from = FLOAT_SCRATCH;
    }
    asm.access(Transfer::store(from.class(), size.bytes()), from, SP, offset, None);
}
