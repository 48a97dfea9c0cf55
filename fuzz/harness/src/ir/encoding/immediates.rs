//! ARM has many ways to squeeze a constant or an offset into instructions. This evaluates what
//! Capstone makes of them.

use surmise::Compiler;
use surmise::ir::{Module, Op, Type, evaluate};

use super::{Instruction, decode, number};
use crate::choices::Choices;

const BASE: u64 = 0x1234_5678;
const OPERAND: u64 = 0x9e37_79b9_7f4a_7c15;

/// Compiles a store of a value that is combined with a constant, and follows its instructions.
pub(super) fn check(compiler: &Compiler, choices: &mut Choices<'_>) {
    let target = compiler.options().target;
    let ty = if target.is_armv7() { Type::I32 } else { choices.fixed() };
    let op = choices.pick(&[Op::Add, Op::Sub, Op::And, Op::Or, Op::Xor]);
    // Both instruction sets have immediates in which a pattern repeats.
    let constant = match choices.pick(&[0, 0, 8, 16, 32]) {
        0 => choices.bits(ty),
        period => {
            let mask = u64::MAX >> (64 - period);
            ty.wrap((choices.bits(ty) & mask) * (u64::MAX / mask))
        }
    };
    let offset = choices.bits(Type::I32) as i32;
    let text = format!(
        "fn @f(p: ptr, x: {ty}) {{\ny = {op} x, {}\nstore p, y, offset={offset}\nreturn\n}}",
        ty.signed(constant)
    );
    let function = compiler.compile_module(&Module::parse(&text).unwrap()).unwrap().remove(0);
    let listing = decode(target, &function);

    let mut core = Core { registers: [0; 32], code: &function.code, stored: None };
    core.registers[..2].copy_from_slice(&[BASE, ty.wrap(OPERAND)]);
    for (&at, instruction) in &listing {
        if core.stored.is_none() {
            let known = core.run(at, instruction);
            assert!(known.is_some(), "the evaluator lacks {instruction:?}, for {target}:\n{text}");
        }
    }
    let as_address = |bits| Type::Ptr.sized(target.pointer_bits()).wrap(bits);
    let value = evaluate(op, ty, ty, ty.wrap(OPERAND), constant).unwrap().unwrap();
    let expected = (as_address(BASE.wrapping_add_signed(offset.into())), value);
    let found = core.stored.map(|(address, value)| (as_address(address), value));
    assert_eq!(found, Some(expected), "for {target}:\n{text}\n{listing:#?}");
}

/// Runs the integer instructions that both instruction sets share, up to a store.
struct Core<'a> {
    /// The last is the zero register.
    registers: [u64; 32],
    code: &'a [u8],
    /// An address and a value.
    stored: Option<(u64, u64)>,
}

/// The number of the register called `name`, and the type that it holds.
fn register(name: &str) -> Option<(usize, Type)> {
    let ty = if name.starts_with('x') { Type::I64 } else { Type::I32 };
    match name {
        "ip" => Some((12, ty)),
        "xzr" | "wzr" => Some((31, ty)),
        _ => Some((name.strip_prefix(['r', 'x', 'w'])?.parse().ok()?, ty)),
    }
}

impl Core<'_> {
    fn value(&self, operand: &str) -> Option<u64> {
        register(operand)
            .map(|(index, ty)| ty.wrap(self.registers[index]))
            .or_else(|| number(operand))
    }

    fn run(&mut self, at: u32, Instruction { mnemonic, operands, .. }: &Instruction) -> Option<()> {
        let (operands, shift) = operands.split_once(", lsl ").unwrap_or((operands, "0"));
        let operands: Vec<_> = operands.split(", ").map(|it| it.trim_matches(['[', ']'])).collect();
        let ((index, ty), shift) = (register(operands[0])?, number(shift)?);
        if let [_, "pc", distance] = operands[..] {
            let literal = ((u64::from(at) + 4) & !3).wrapping_add(number(distance)?);
            let bytes = self.code.get(literal as usize..)?.first_chunk()?;
            self.registers[index] = u32::from_le_bytes(*bytes).into();
            return Some(());
        }
        let values: Vec<_> = operands.iter().map(|it| self.value(it)).collect::<Option<_>>()?;
        // With two operands, the destination is also the first source.
        let &[a, b] = values.last_chunk()?;
        let b = b << shift;
        let result = match mnemonic.trim_end_matches(['s', 'w']) {
            "str" | "stur" => {
                let address = values[1..].iter().fold(0_u64, |sum, &it| sum.wrapping_add(it));
                self.stored = Some((address, values[0]));
                return Some(());
            }
            "mov" | "movz" => b,
            "mvn" | "movn" => !b,
            "movk" => a & !(0xffff << shift) | b,
            "add" => a.wrapping_add(b),
            "sub" => a.wrapping_sub(b),
            "and" => a & b,
            "bic" => a & !b,
            "orr" => a | b,
            "orn" => a | !b,
            "eor" => a ^ b,
            "uxtb" => b & 0xff,
            "uxth" => b & 0xffff,
            "ubfx" => values[1] >> a & u64::MAX >> (64 - b),
            _ => return None,
        };
        self.registers[index] = ty.wrap(result);
        Some(())
    }
}
