//! Frames as DWARF call frame information. It is exact at a function's entry and in its body, but
//! not inside a prologue or an epilogue.

use gimli::write::{
    Address, CallFrameInstruction as Rule, CommonInformationEntry, DebugFrame, EndianVec,
    FrameDescriptionEntry, FrameTable, Result,
};
use gimli::{Encoding, Format, LittleEndian, Register};
use surmise_codegen::{Class, Reg};

use crate::image::{Loaded, Placed};

/// The numbers that the ABI's DWARF supplement gives to the stack pointer, the return address and
/// the first float register.
const NUMBERS: (Register, Register, u16) = cfg_select! {
    target_arch = "x86_64" => (Register(7), Register(16), 17),
    target_arch = "aarch64" => (Register(31), Register(30), 64),
    target_arch = "arm" => (Register(13), Register(14), 256),
};
const CALL_PUSHES: bool = cfg!(target_arch = "x86_64");

/// The contents of a `.debug_frame` section.
pub(super) fn of(code: &Loaded) -> Result<Vec<u8>> {
    let (stack_pointer, return_address, _) = NUMBERS;
    let address_size = size_of::<usize>() as u8;
    let encoding = Encoding { address_size, format: Format::Dwarf32, version: 1 };
    let mut on_entry = CommonInformationEntry::new(encoding, 1, -4, return_address);
    on_entry.add_instruction(Rule::Cfa(stack_pointer, if CALL_PUSHES { 8 } else { 0 }));
    if CALL_PUSHES {
        on_entry.add_instruction(Rule::Offset(return_address, -8));
    }
    let mut table = FrameTable::default();
    let on_entry = table.add_cie(on_entry);
    code.functions.iter().for_each(|function| table.add_fde(on_entry, describe(function)));
    let mut section = DebugFrame(EndianVec::new(LittleEndian));
    table.write_debug_frame(&mut section)?;
    Ok(section.0.into_vec())
}

fn describe(function: &Placed) -> FrameDescriptionEntry {
    let frame = function.metadata.frame;
    let (size, (_, return_address, _)) = (frame.size.cast_signed(), NUMBERS);
    let mut entry =
        FrameDescriptionEntry::new(Address::Constant(function.start as u64), function.len);
    entry.add_instruction(1, Rule::CfaOffset(size));
    let saved = frame.saved_registers().map(|(reg, offset)| (number(reg), offset));
    for (register, offset) in
        saved.chain(CALL_PUSHES.then_some((return_address, frame.return_address)))
    {
        entry.add_instruction(1, Rule::Offset(register, offset.cast_signed() - size));
    }
    // An unwinder looks up the last byte of a call, with the stack pointer that the callee leaves.
    for call in function.metadata.calls.iter().filter(|call| call.popped > 0) {
        entry.add_instruction(call.offset - 1, Rule::CfaOffset(size - call.popped.cast_signed()));
        entry.add_instruction(call.offset, Rule::CfaOffset(size));
    }
    entry
}

fn number(reg: Reg) -> Register {
    const X86_ORDER: [u16; 8] = [0, 2, 1, 3, 7, 6, 4, 5];
    Register(match reg.class() {
        Class::Int if cfg!(target_arch = "x86_64") && reg.number() < 8 => X86_ORDER[reg.index()],
        Class::Int => reg.number().into(),
        Class::Float => NUMBERS.2 + u16::from(reg.number()),
    })
}
