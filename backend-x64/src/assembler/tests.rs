//! Every form of instruction, decoded again by Capstone.

use capstone::Capstone;
use capstone::arch::{BuildsCapstone, x86::ArchMode};
use surmise_codegen::{Callee, Jump, Linkage, Target};

use super::Size::{Byte, Double, Quad, Word};
use super::*;
use crate::X64;
use crate::registers::RAX;

const START: u64 = 1 << 32;
const SIZES: [Size; 4] = [Byte, Word, Double, Quad];
const FULL_SIZES: [Size; 2] = [Double, Quad];
/// The hardware's conditions, in the order of their numbers.
const CONDITIONS: [&str; 16] =
    ["o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g"];

/// The instructions of `code` as it would run at [`START`].
fn decode(code: &[u8]) -> String {
    thread_local!(static DECODER: Capstone = Capstone::new().x86().mode(ArchMode::Mode64).build().unwrap());
    DECODER.with(|decoder| {
        let instructions = decoder.disasm_all(code, START).unwrap();
        assert_eq!(
            instructions.iter().map(|i| i.len()).sum::<usize>(),
            code.len(),
            "{code:02x?} is not valid"
        );
        let lines = instructions.iter().map(|i| {
            format!("{} {}", i.mnemonic().unwrap(), i.op_str().unwrap()).trim_end().to_owned()
        });
        lines.collect::<Vec<_>>().join("; ")
    })
}

fn assemble(write: impl FnOnce(&mut Assembler<'_>)) -> Box<[u8]> {
    let mut code = CodeBuffer::default();
    write(&mut Assembler(&mut code));
    code.finish(&X64::default()).unwrap()
}

#[track_caller]
fn check(text: impl AsRef<str>, write: impl FnOnce(&mut Assembler<'_>)) {
    assert_eq!(decode(&assemble(write)), text.as_ref());
}

fn name(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn number(value: u64) -> String {
    if value < 10 { value.to_string() } else { format!("{value:#x}") }
}

fn int(size: Size, reg: Reg) -> String {
    let (index, size) = (usize::from(reg.number()), size as usize);
    match ["ax", "cx", "dx", "bx", "sp", "bp", "si", "di"].get(index) {
        Some(word) if size == 0 => format!("{}l", word.trim_end_matches('x')),
        Some(word) => format!("{}{word}", ["", "", "e", "r"][size]),
        None => format!("r{index}{}", ["b", "w", "d", ""][size]),
    }
}

fn xmm(reg: Reg) -> String {
    format!("xmm{}", reg.number())
}

fn address(memory: Memory) -> String {
    let Memory::Computed { base, index, scale, offset } = memory else { unreachable!() };
    let scale = if scale == 0 { String::new() } else { format!("*{}", 1 << scale) };
    let index = index.map_or(String::new(), |index| format!(" + {}{scale}", int(Quad, index)));
    let offset = match offset {
        0 => String::new(),
        _ => format!(
            " {} {}",
            if offset < 0 { '-' } else { '+' },
            number(offset.unsigned_abs().into())
        ),
    };
    format!("[{}{index}{offset}]", int(Quad, base))
}

fn int_rm(size: Size, rm: Rm) -> String {
    match rm {
        Rm::Reg(reg) => int(size, reg),
        Rm::Memory(memory) => {
            format!("{} ptr {}", ["byte", "word", "dword", "qword"][size as usize], address(memory))
        }
    }
}

fn float_rm(size: Size, rm: Rm) -> String {
    if let Rm::Reg(reg) = rm { xmm(reg) } else { int_rm(size, rm) }
}

fn registers() -> impl Iterator<Item = Reg> {
    (0..16).map(Reg::int)
}

/// Every register, and an address for each combination of REX bits.
fn operands() -> impl Iterator<Item = Rm> {
    let addresses = [(0, 1), (13, 5), (4, 12), (12, 15)]
        .map(|(base, index)| Memory::indexed(Reg::int(base), Reg::int(index), 2, -8).into());
    registers().map(Rm::Reg).chain(addresses)
}

fn pairs() -> impl Iterator<Item = (Reg, Rm)> {
    registers().flat_map(|reg| operands().map(move |rm| (reg, rm)))
}

#[test]
fn addresses() {
    for base in registers() {
        for offset in [0, 1, 127, 128, -128, -129, i32::MAX, i32::MIN] {
            let indices = registers().filter(|&index| index != RSP);
            let indexed = indices.flat_map(|index| {
                (0..4).map(move |scale| Memory::indexed(base, index, scale, offset))
            });
            for memory in indexed.chain([Memory::based(base, offset)]) {
                check(format!("lea rax, {}", address(memory)), |asm| asm.lea(Quad, RAX, memory));
            }
        }
    }
    check("lea rax, [rip + 2]; ud2", |asm| {
        let label = asm.0.label();
        asm.lea(Quad, RAX, Memory::Label(label));
        asm.ud2();
        asm.0.bind(label);
    });
}

#[test]
fn moves() {
    for (reg, rm) in pairs() {
        for size in SIZES {
            if let Rm::Memory(to) = rm {
                check(format!("mov {}, {}", int_rm(size, rm), int(size, reg)), |asm| {
                    asm.store(size, to, reg)
                });
                check(format!("mov {}, 0x7f", int_rm(size, rm)), |asm| {
                    asm.store_immediate(size, to, 127)
                });
            }
        }
        for size in FULL_SIZES {
            let (to, from) = (int(size, reg), int_rm(size, rm));
            check(format!("mov {to}, {from}"), |asm| asm.load(size, reg, rm));
            check(format!("mov {to}, {from}"), |asm| asm.zero_extend(size, reg, rm));
            for narrow in [Byte, Word] {
                let from = int_rm(narrow, rm);
                check(format!("movsx {to}, {from}"), |asm| asm.sign_extend(size, narrow, reg, rm));
                check(format!("movzx {}, {from}", int(Double, reg)), |asm| {
                    asm.zero_extend(narrow, reg, rm)
                });
            }
            for (cc, suffix) in (0..).map(|cc| Cc::of(Jump(cc))).zip(CONDITIONS) {
                check(format!("cmov{suffix} {to}, {from}"), |asm| asm.cmov(cc, size, reg, rm));
            }
        }
        check(format!("movsxd {}, {}", int(Quad, reg), int_rm(Double, rm)), |asm| {
            asm.sign_extend(Quad, Double, reg, rm)
        });
    }
    for reg in registers() {
        let (low, all) = (int(Double, reg), int(Quad, reg));
        check(format!("xor {low}, {low}"), |asm| asm.constant(reg, 0));
        check(format!("mov {low}, 0xffffffff"), |asm| asm.constant(reg, u32::MAX.into()));
        check(format!("movabs {all}, 0x100000000"), |asm| asm.constant(reg, 1 << 32));
        check(format!("mov {all}, 0xffffffff80000000"), |asm| asm.constant(reg, !0x7fff_ffff));
        check(format!("movabs {all}, 0xffffffff7fffffff"), |asm| asm.constant(reg, !0x8000_0000));
        for (cc, suffix) in (0..).map(|cc| Cc::of(Jump(cc))).zip(CONDITIONS) {
            check(format!("set{suffix} {}", int(Byte, reg)), |asm| asm.set(cc, reg));
        }
    }
}

#[test]
fn arithmetic_on_registers() {
    for (reg, rm) in pairs() {
        for alu in [Alu::Add, Alu::Or, Alu::And, Alu::Sub, Alu::Xor, Alu::Cmp] {
            for size in SIZES {
                let (op, left, right) = (name(alu), int(size, reg), int_rm(size, rm));
                check(format!("{op} {right}, {left}"), |asm| asm.alu_into(alu, size, rm, reg));
                if size != Byte {
                    check(format!("{op} {left}, {right}"), |asm| asm.alu(alu, size, reg, rm));
                }
            }
        }
        for size in FULL_SIZES {
            let third = Reg::int(15 - reg.number());
            let (to, from, other) = (int(size, reg), int_rm(size, rm), int(size, third));
            check(format!("test {from}, {to}"), |asm| asm.test(size, rm, reg));
            check(format!("imul {to}, {from}"), |asm| asm.imul(size, reg, rm));
            for factor in [127, 128, i32::MAX] {
                check(format!("imul {to}, {from}, {factor:#x}"), |asm| {
                    asm.imul_immediate(size, reg, rm, factor)
                });
            }
            for count in
                [BitCount::Bsf, BitCount::Bsr, BitCount::Tzcnt, BitCount::Lzcnt, BitCount::Popcnt]
            {
                check(format!("{} {to}, {from}", name(count)), |asm| {
                    asm.count_bits(count, size, reg, rm)
                });
            }
            for shift in [Shift::Shl, Shift::Shr, Shift::Sar] {
                check(format!("{}x {to}, {from}, {other}", name(shift)), |asm| {
                    asm.shift_any(shift, size, reg, rm, third)
                });
            }
            check(format!("rorx {to}, {from}, 0x1f"), |asm| asm.rorx(size, reg, rm, 31));
            check(format!("andn {to}, {other}, {from}"), |asm| asm.andn(size, reg, third, rm));
        }
    }
}

#[test]
fn arithmetic_on_one_operand() {
    for rm in operands() {
        for size in SIZES {
            let (text, bits) = (int_rm(size, rm), size.bits().min(32));
            let greatest = i32::MAX >> (32 - bits);
            check(format!("test {text}, {greatest:#x}"), |asm| {
                asm.test_immediate(size, rm, greatest)
            });
            for value in [-greatest - 1, -129, -128, 127, 128, greatest] {
                // Capstone prints some negative immediates by their bits.
                let line = decode(&assemble(|asm| asm.alu_immediate(Alu::Add, size, rm, value)));
                let printed =
                    line.strip_prefix(&format!("add {text}, ")).unwrap().replace("0x", "");
                let difference = i128::from_str_radix(&printed, 16).unwrap() - i128::from(value);
                assert_eq!(difference % (1 << size.bits()), 0, "{line}");
            }
        }
        for size in FULL_SIZES {
            for op in [Unary::Not, Unary::Neg, Unary::Mul, Unary::Imul, Unary::Div, Unary::Idiv] {
                check(format!("{} {}", name(op), int_rm(size, rm)), |asm| asm.unary(op, size, rm));
            }
        }
    }
    for reg in registers() {
        for shift in [Shift::Rol, Shift::Ror, Shift::Shl, Shift::Shr, Shift::Sar] {
            for size in FULL_SIZES {
                let start = format!("{} {}", name(shift), int(size, reg));
                check(format!("{start}, cl"), |asm| asm.shift(shift, size, reg));
                check(format!("{start}, 0x1f"), |asm| asm.shift_immediate(shift, size, reg, 31));
            }
        }
        check(format!("bts {}, 0x3f", int(Quad, reg)), |asm| asm.bts(reg, 63));
    }
    check("cdq", |asm| asm.spread_sign(Double));
    check("cqo", |asm| asm.spread_sign(Quad));
}

#[test]
fn floats() {
    for (reg, rm) in pairs() {
        let to = xmm(reg);
        for (size, s, other, bits) in [(Double, "ss", "sd", 'd'), (Quad, "sd", "ss", 'q')] {
            let from = float_rm(size, rm);
            for op in [
                Scalar::Sqrt,
                Scalar::Add,
                Scalar::Mul,
                Scalar::Sub,
                Scalar::Min,
                Scalar::Div,
                Scalar::Max,
            ] {
                check(format!("{}{s} {to}, {from}", name(op)), |asm| asm.scalar(op, size, reg, rm));
            }
            check(format!("mov{s} {to}, {from}"), |asm| asm.scalar(Scalar::Load, size, reg, rm));
            check(format!("cvt{s}2{other} {to}, {from}"), |asm| {
                asm.scalar(Scalar::Convert, size, reg, rm)
            });
            check(format!("ucomi{s} {to}, {from}"), |asm| asm.compare_floats(size, reg, rm));
            let second = match rm {
                Rm::Reg(second) => second,
                Rm::Memory(memory) => {
                    check(format!("mov{s} {from}, {to}"), |asm| asm.store_float(size, memory, reg));
                    continue;
                }
            };
            for (mode, rounding) in
                (8..).zip([Rounding::Nearest, Rounding::Down, Rounding::Up, Rounding::TowardZero])
            {
                check(format!("round{s} {to}, {from}, {}", number(mode)), |asm| {
                    asm.round(rounding, size, reg, second)
                });
            }
            for (logic, op) in
                [(Logic::Move, "mova"), (Logic::And, "and"), (Logic::Or, "or"), (Logic::Xor, "xor")]
            {
                check(format!("{op}ps {to}, {from}"), |asm| asm.logic(logic, reg, second));
            }
            for width in FULL_SIZES {
                check(format!("cvtsi2{s} {to}, {}", int(width, second)), |asm| {
                    asm.int_to_float(size, width, reg, second)
                });
                check(format!("cvtt{s}2si {}, {from}", int(width, reg)), |asm| {
                    asm.float_to_int(width, size, reg, second)
                });
            }
            check(format!("mov{bits} {to}, {}", int(size, second)), |asm| {
                asm.bits_to_float(size, reg, second)
            });
            check(format!("mov{bits} {}, {from}", int(size, reg)), |asm| {
                asm.float_to_bits(size, reg, second)
            });
        }
    }
}

#[test]
fn stack_and_control() {
    for reg in registers() {
        let text = int(Quad, reg);
        check(format!("push {text}"), |asm| asm.push(reg));
        check(format!("pop {text}"), |asm| asm.pop(reg));
        check(format!("jmp {text}"), |asm| asm.jump_to(reg));
    }
    check("pop qword ptr [rsp + 8]", |asm| asm.pop_into(Memory::stack(8)));
    check("test dword ptr [rsp], eax", |asm| asm.touch(Memory::stack(0)));
    check("call r11", |asm| asm.call(Callee::Indirect));
    check("jmp r11", |asm| asm.tail_call(Callee::Indirect));
    check("ret", |asm| asm.ret(0));
    check("ret 0x8000", |asm| asm.ret(0x8000));
    for size in 1..16 {
        let mut code = Vec::new();
        write_padding(size, &mut code);
        assert_eq!(code.len(), size.into());
        assert!(decode(&code).split("; ").all(|line| line.starts_with("nop")));
    }
}

#[test]
fn branches_at_the_edges_of_their_reach() {
    for distance in (-132..136).chain([-1 << 26, 1 << 26]) {
        let to = START.wrapping_add_signed(distance);
        let written = |cc: Cc| {
            let (size, mut code) = (X64::branch_size(cc.jump(), distance), Vec::new());
            X64::write_branch(cc.jump(), distance, size, &mut code);
            assert_eq!(code.len(), size.into());
            (decode(&code), START + u64::from(size))
        };
        let plain = (0..).map(|cc| Cc::of(Jump(cc))).zip(CONDITIONS);
        for (cc, suffix) in plain.chain([(Cc::Always, "mp")]) {
            let (text, end) = written(cc);
            assert_eq!(text, format!("j{suffix} {to:#x}"));
            assert_eq!(end == START + 2, (-126..130).contains(&distance));
        }
        let (text, end) = written(Cc::FloatEqual);
        assert_eq!(text, format!("jp {end:#x}; je {to:#x}"));
        assert_eq!(written(Cc::FloatNotEqual).0, format!("jp {to:#x}; jne {to:#x}"));
    }
}

#[test]
fn veneers_and_patches() {
    let target = X64::default();
    let veneer = target.veneer(0x1122_3344_5566_7788);
    assert_eq!(decode(&veneer[..8]), "jmp qword ptr [rip + 2]; ud2");
    assert_eq!(veneer[8..], 0x1122_3344_5566_7788_u64.to_le_bytes());

    let patched = |mut code: Box<[u8]>, kind, to| {
        let offset = code.len() - 4;
        target.patch(kind, &mut code[offset..], START + offset as u64, to);
        decode(&code)
    };
    let (callee, reach) = (Callee::Direct(Linked::Throw), target.reach() as u64);
    for to in [START + 5 - reach, START, START + reach] {
        assert_eq!(
            patched(assemble(|asm| asm.call(callee)), RelocationKind::Call, to),
            format!("call {to:#x}")
        );
        assert_eq!(
            patched(assemble(|asm| asm.tail_call(callee)), RelocationKind::Jump, to),
            format!("jmp {to:#x}")
        );
    }
    let load = assemble(|asm| asm.load(Quad, RAX, Memory::Cell(Linked::Throw).into()));
    assert_eq!(
        patched(load, RelocationKind::Address, START + 0x107),
        "mov rax, qword ptr [rip + 0x100]"
    );
}
