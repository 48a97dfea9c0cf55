//! The text form of bytecode.

use std::fmt::{self, Display, Formatter};

use crate::bytecode::{Bytecode, Constant, SlotKind};
use crate::function::FunctionId;
use crate::instruction::{Instruction, Opcode};
use crate::operand::{OperandKind, Reg};
use crate::text::Text;
use crate::unit::Unit;

/// Text in quotes, with line breaks and other control characters escaped.
struct Quoted<'a>(&'a Text);

impl fmt::Debug for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.0.to_string(), f)
    }
}

fn quoted<'a>(texts: impl IntoIterator<Item = &'a Text>) -> Vec<Quoted<'a>> {
    texts.into_iter().map(Quoted).collect()
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(bits) => write!(f, "{:?}", f64::from_bits(*bits)),
            Self::String(text) => write!(f, "{:?}", Quoted(text)),
            Self::BigInt(digits) => write!(f, "{digits}n"),
            Self::Function(id, name) => write!(f, "function {} {:?}", id.0, Quoted(name)),
            Self::RegExp(pattern, flags) => {
                write!(f, "regexp {:?} {:?}", Quoted(pattern), Quoted(flags))
            }
            Self::Template(_, pieces) => {
                write!(f, "template {:?}", quoted(pieces.iter().map(|piece| &piece.raw)))
            }
            Self::Keys(keys) => write!(f, "keys {:?}", quoted(keys)),
            Self::ParameterSlots(slots) => write!(f, "parameter slots {slots:?}"),
            Self::Globals(globals) => write!(
                f,
                "functions {:?}, variables {:?}, lexicals {:?}",
                quoted(&globals.functions),
                quoted(globals.variables.iter().chain(&globals.block_functions)),
                quoted(globals.lexicals.iter().map(|(name, _)| name)),
            ),
            Self::EvalSite(_) => write!(f, "eval site"),
        }
    }
}

impl Bytecode {
    fn print_instruction(
        &self,
        f: &mut Formatter<'_>,
        instruction: Instruction,
        end: u32,
    ) -> fmt::Result {
        let (opcode, bits) = instruction.to_parts();
        write!(f, "{opcode:?}")?;
        let mut operands = opcode.operands().iter().zip(bits);
        let mut separator = " ";
        while let Some((kind, bits)) = operands.next() {
            f.write_str(std::mem::replace(&mut separator, ", "))?;
            match kind {
                OperandKind::In | OperandKind::Out | OperandKind::InOut => {
                    write!(f, "{}", Reg(bits))
                }
                OperandKind::Iteration | OperandKind::NewIteration => print_registers(f, bits, 2),
                OperandKind::List => {
                    print_registers(f, bits, operands.next().map_or(0, |count| count.1))
                }
                OperandKind::Small | OperandKind::Index => write!(f, "{bits}"),
                OperandKind::Const => write!(f, "k{bits}"),
                OperandKind::Slot => write!(f, "s{bits}"),
                OperandKind::Int => write!(f, "{}", bits.cast_signed()),
                OperandKind::Jump => write!(f, "@{}", end.wrapping_add(bits)),
            }?;
        }
        writeln!(f)
    }

    fn print_slot(&self, f: &mut Formatter<'_>, kind: SlotKind) -> fmt::Result {
        let name = |index: u32| Quoted(&self.names[index as usize]);
        let mode = |strict| if strict { "strict" } else { "sloppy" };
        match kind {
            SlotKind::Operands => writeln!(f, "operands"),
            SlotKind::LoadNamed { name: index } => writeln!(f, "load {:?}", name(index)),
            SlotKind::StoreNamed { name: index, strict } => {
                writeln!(f, "{} store {:?}", mode(strict), name(index))
            }
            SlotKind::DefineNamed { name: index } => writeln!(f, "define {:?}", name(index)),
            SlotKind::Private => writeln!(f, "private member"),
            SlotKind::LoadKeyed => writeln!(f, "keyed load"),
            SlotKind::StoreKeyed { strict } => writeln!(f, "{} keyed store", mode(strict)),
            SlotKind::LoadGlobal { name: index, .. } => {
                writeln!(f, "global load {:?}", name(index))
            }
            SlotKind::StoreGlobal { name: index, strict } => {
                writeln!(f, "{} global store {:?}", mode(strict), name(index))
            }
            SlotKind::Call => writeln!(f, "call"),
            SlotKind::Loop => writeln!(f, "loop"),
            SlotKind::Literal => writeln!(f, "literal"),
        }
    }
}

fn print_registers(f: &mut Formatter<'_>, first: u32, count: u32) -> fmt::Result {
    match count {
        0 => write!(f, "[]"),
        1 => write!(f, "[{}]", Reg(first)),
        _ => write!(f, "[{}-{}]", Reg(first), Reg(first + count - 1)),
    }
}

impl Display for Bytecode {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "  parameters {}, registers {}", self.parameter_count, self.register_count)?;
        for (range, instruction) in self.instructions() {
            let is_wide = self.code[range.start as usize] == Opcode::Wide as u8;
            write!(f, "{:6}  {}", range.start, if is_wide { "Wide " } else { "" })?;
            self.print_instruction(f, instruction, range.end)?;
        }
        for (index, constant) in self.constants.iter().enumerate() {
            writeln!(f, "  k{index} = {constant}")?;
        }
        for (offset, kind) in self.slot_offsets() {
            write!(f, "  s{offset} = ")?;
            self.print_slot(f, kind)?;
        }
        for (index, table) in self.switch_tables.iter().enumerate() {
            let (first, targets, default) = (table.first, &table.targets, table.default);
            writeln!(f, "  switch {index} = from {first} to {targets:?}, else @{default}")?;
        }
        for handler in &self.handlers {
            let (range, target, depth) = (&handler.range, handler.target, handler.context_depth);
            writeln!(f, "  handler {range:?} = @{target}, contexts {depth}")?;
        }
        Ok(())
    }
}

/// Generates and prints the bytecode of every function.
impl Display for Unit {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for id in (0..self.function_count()).map(FunctionId) {
            let info = self.function(id);
            let location = self.source().locate(info.span.start);
            writeln!(
                f,
                "function {} ({:?}) at {}:{}",
                id.0, info.kind, location.line, location.column
            )?;
            self.generate(id).fmt(f)?;
        }
        Ok(())
    }
}
