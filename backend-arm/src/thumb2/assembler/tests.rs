//! Every form of instruction, decoded again by Capstone.

use std::collections::BTreeSet;

use capstone::Capstone;
use capstone::arch::{BuildsCapstone, arm::ArchMode};
use surmise_codegen::{Callee, Linkage, Linked, RegSet, RelocationKind};

use super::*;
use crate::common::Shift;
use crate::thumb2::Thumb2;
use crate::thumb2::registers::{LINK, PC, SP, upper};

const START: u64 = 1 << 30;
const NAMES: [&str; 16] = [
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "sb", "sl", "fp", "ip", "sp", "lr", "pc",
];
const SHIFTS: [(Shift, &str); 4] =
    [(Shift::Lsl, "lsl"), (Shift::Lsr, "lsr"), (Shift::Asr, "asr"), (Shift::Ror, "ror")];
const ALUS: [Alu; 10] = {
    use Alu::*;
    [And, Bic, Orr, Orn, Eor, Add, Adc, Sbc, Sub, Rsb]
};
const R1: Reg = Reg::int(1);
const R8: Reg = Reg::int(8);

/// The instructions of `code` as it would run at [`START`], without `.w`, and with integers as
/// decimal `i32`.
fn decode(code: &[u8]) -> String {
    thread_local!(static DECODER: Capstone = Capstone::new().arm().mode(ArchMode::Thumb).build().unwrap());
    let word = |word: &str| {
        let Some((before, rest)) = word.split_once("0x") else { return word.replace(".w", "") };
        let digits = rest.trim_end_matches([']', ',', '!']);
        let value = u64::from_str_radix(digits, 16).unwrap() as i32;
        let value = if before.ends_with('-') { value.wrapping_neg() } else { value };
        format!("#{value}{}", &rest[digits.len()..])
    };
    DECODER.with(|decoder| {
        let instructions = decoder.disasm_all(code, START).unwrap();
        assert_eq!(instructions.iter().map(|i| i.len()).sum::<usize>(), code.len(), "{code:02x?}");
        let lines = instructions.iter().map(|i| {
            let line = format!("{} {}", i.mnemonic().unwrap(), i.op_str().unwrap());
            line.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
        });
        lines.collect::<Vec<_>>().join("; ")
    })
}

fn assemble(write: impl FnOnce(&mut Assembler<'_>)) -> Box<[u8]> {
    let mut code = CodeBuffer::default();
    write(&mut Assembler(&mut code));
    code.finish(&Thumb2::default()).unwrap()
}

/// The instructions must read as one of the `spellings`, which are parted by ` | `.
#[track_caller]
fn check(spellings: &str, write: impl FnOnce(&mut Assembler<'_>)) {
    let found = decode(&assemble(write));
    assert!(spellings.split(" | ").any(|text| text == found), "`{found}` is not `{spellings}`");
}

fn registers() -> impl Iterator<Item = (Reg, &'static str)> + Clone {
    (0..=12).chain([14]).map(|number| (Reg::int(number), NAMES[usize::from(number)]))
}

fn each_two(test: impl Fn([Reg; 2], [&str; 2])) {
    registers().for_each(|(a, x)| registers().for_each(|(b, y)| test([a, b], [x, y])));
}

fn each_three(test: impl Fn([Reg; 3], [&str; 3])) {
    each_two(|[a, b], [x, y]| registers().for_each(|(c, z)| test([a, b, c], [x, y, z])));
}

fn name(op: impl std::fmt::Debug) -> String {
    format!("{op:?}").to_lowercase()
}

/// The ways to write `d = n op second`.
fn spellings(op: Alu, flags: Flags, d: &str, n: &str, second: &str) -> String {
    let mut operands = vec![format!("{d}, {n}, {second}")];
    operands.extend((d == n).then(|| format!("{d}, {second}")));
    if d == second && op.commutes() {
        operands.extend([format!("{d}, {n}"), format!("{d}, {d}, {n}")]);
    }
    let suffixes = if flags == Flags::Set { &["s"][..] } else { &["s", "", "w"] };
    let all = suffixes
        .iter()
        .flat_map(|s| operands.iter().map(move |rest| format!("{}{s} {rest}", name(op))));
    all.collect::<Vec<_>>().join(" | ")
}

/// Every value that twelve bits can stand for, by the manual's expansion.
fn modified_immediates() -> BTreeSet<u32> {
    let repeated =
        (0..256).flat_map(|byte| [1, 0x0001_0001, 0x0100_0100, 0x0101_0101].map(|by| byte * by));
    repeated
        .chain((128..256_u32).flat_map(|byte| (8..32).map(move |by| byte.rotate_right(by))))
        .collect()
}

#[test]
fn operations_on_registers() {
    for (op, flags) in ALUS.into_iter().flat_map(|op| [(op, Flags::Any), (op, Flags::Set)]) {
        each_three(|[a, b, c], [d, n, m]| {
            check(&spellings(op, flags, d, n, m), |asm| asm.alu_with(flags, op, a, b, c.into()));
        });
    }
    each_two(|[a, b], [n, m]| {
        for (op, name) in
            [(Alu::And, "tst"), (Alu::Eor, "teq"), (Alu::Add, "cmn"), (Alu::Sub, "cmp")]
        {
            check(&format!("{name} {n}, {m}"), |asm| asm.test(op, a, b));
        }
        check(&format!("mov {n}, {m}"), |asm| asm.alu(Alu::Orr, a, PC, b));
        check(&format!("mvn {n}, {m} | mvns {n}, {m}"), |asm| asm.alu(Alu::Orn, a, PC, b));
        check(&format!("clz {n}, {m}"), |asm| asm.unary(Unary::Clz, a, b));
        check(&format!("rbit {n}, {m}"), |asm| asm.unary(Unary::Rbit, a, b));
    });
}

#[test]
fn every_modified_immediate_and_no_other() {
    let all = modified_immediates();
    for &value in &all {
        check(&format!("eor r1, r8, #{}", value as i32), |asm| asm.alu(Alu::Eor, R1, R8, value));
        for near in (0..32).map(|bit| value ^ 1 << bit) {
            assert_eq!(integers::modified(near).is_some(), all.contains(&near), "{near:#x}");
        }
    }
}

#[test]
fn immediates_at_the_edges_of_each_form() {
    each_two(|[a, b], [d, n]| {
        for value in [0, 7, 8, 255, 256, 257, 4095] {
            let text = format!("#{value}");
            for op in [Alu::Add, Alu::Sub, Alu::Rsb] {
                for flags in [Flags::Any, Flags::Set] {
                    if op.immediate(value, flags).is_some() {
                        check(&spellings(op, flags, d, n, &text), |asm| {
                            asm.alu_with(flags, op, a, b, value.into())
                        });
                    }
                }
            }
        }
    });
    for (reg, d) in registers() {
        for value in [0, 255, 256] {
            check(&format!("cmp {d}, #{value}"), |asm| asm.test(Alu::Sub, reg, value));
            check(&format!("mov {d}, #{value} | movs {d}, #{value}"), |asm| {
                asm.constant(reg, value)
            });
        }
        check(&format!("mvn {d}, #255"), |asm| asm.constant(reg, !255));
        check(&format!("movw {d}, #43981"), |asm| asm.constant(reg, 0xabcd));
    }
    for value in [2, 4, 508, 512, 1020, 1024, 4095] {
        let text = format!("#{value}");
        check(&spellings(Alu::Sub, Flags::Any, "sp", "sp", &text), |asm| asm.move_stack(-value));
        check(&spellings(Alu::Add, Flags::Any, "r1", "sp", &text), |asm| {
            asm.add_constant(R1, SP, value)
        });
    }
}

#[test]
fn shifts_and_fields() {
    for (shift, name) in SHIFTS {
        each_two(|[a, b], [d, m]| {
            check(&format!("mov {d}, {m}"), |asm| asm.shift(shift, a, b, 0));
            for count in [1, 4, 31] {
                let rest = format!("{d}, {m}, #{count}");
                check(&format!("{name} {rest} | {name}s {rest}"), |asm| {
                    asm.shift(shift, a, b, count)
                });
                let second = Operand::Shifted(b, shift, count);
                check(&format!("add {d}, r8, {m}, {name} #{count}"), |asm| {
                    asm.alu(Alu::Add, a, R8, second)
                });
            }
        });
        each_three(|[a, b, c], [d, n, m]| {
            let text = if d == n && is_low(a) && is_low(c) {
                format!("{name}s {d}, {m}")
            } else {
                format!("{name} {d}, {n}, {m}")
            };
            check(&text, |asm| asm.shift_by(shift, a, b, c));
        });
    }
    for (signed, s) in [(false, 'u'), (true, 's')] {
        each_two(|[a, b], [d, n]| {
            for (lowest, width) in [(0, 1), (0, 31), (30, 1), (5, 8)] {
                check(&format!("{s}bfx {d}, {n}, #{lowest}, #{width}"), |asm| {
                    asm.extract(signed, a, b, lowest, width)
                });
            }
            for (width, w) in [(8, 'b'), (16, 'h')] {
                check(&format!("{s}xt{w} {d}, {n}"), |asm| asm.extract(signed, a, b, 0, width));
                check(&format!("{s}xta{w} {d}, r8, {n}"), |asm| {
                    asm.extend_and_add(signed, width, a, R8, b)
                });
            }
        });
    }
}

#[test]
fn products_and_quotients() {
    each_three(|[a, b, c], [d, n, m]| {
        let all = format!("{d}, {n}, {m}");
        check(&format!("mul {all} | muls {all} | muls {d}, {m}, {n}"), |asm| {
            asm.multiply(Product::Mla, a, b, c, PC)
        });
        check(&format!("mla {all}, r8"), |asm| asm.multiply(Product::Mla, a, b, c, R8));
        check(&format!("mls {all}, r1"), |asm| asm.multiply(Product::Mls, a, b, c, R1));
        check(&format!("smmul {all}"), |asm| asm.multiply(Product::Smmla, a, b, c, PC));
        check(&format!("umull {all}, r8"), |asm| asm.umull(a, b, c, R8));
        check(&format!("sdiv {all}"), |asm| asm.divide(true, a, b, c));
        check(&format!("udiv {all}"), |asm| asm.divide(false, a, b, c));
    });
}

#[test]
fn transfers() {
    use Transfer::*;
    for transfer in [Str, Strh, Strb, Ldrsb, Ldr, Ldrh, Ldrb, Ldrsh] {
        let name = name(transfer);
        each_two(|[a, b], [t, n]| {
            check(&format!("{name} {t}, [{n}]"), |asm| asm.transfer(transfer, a, b, 0));
            for offset in [-255, -1, 1, 2, 31, 32, 62, 64, 124, 128, 1020, 1024, 4095] {
                let (base, n) = if a == b { (SP, "sp") } else { (b, n) };
                check(&format!("{name} {t}, [{n}, #{offset}]"), |asm| {
                    asm.transfer(transfer, a, base, offset)
                });
            }
            check(&format!("{name} {t}, [r1, {n}, lsl #3]"), |asm| {
                asm.transfer_indexed(transfer, a, R1, b, 3)
            });
        });
        each_three(|[a, b, c], [t, n, m]| {
            check(&format!("{name} {t}, [{n}, {m}]"), |asm| {
                asm.transfer_indexed(transfer, a, b, c, 0)
            });
        });
    }
    check("push {r1, lr}", |asm| asm.push(RegSet::of(&[R1, LINK])));
    check("push {r1, r8}", |asm| asm.push(RegSet::of(&[R1, R8])));
    check("str r8, [sp, #-4]!", |asm| asm.push(R8.into()));
    check("pop {r1, pc}", |asm| asm.pop(RegSet::of(&[R1, PC])));
    check("pop {r1, lr}", |asm| asm.pop(RegSet::of(&[R1, LINK])));
    check("ldr lr, [sp], #4", |asm| asm.pop(LINK.into()));
}

#[test]
fn floats() {
    use {FloatBinary::*, FloatUnary::*};
    for first in 0..16 {
        let numbers = [0, 5, 11].map(|step| (first + step) % 16);
        let [a, b, c] = numbers.map(Reg::float);
        let (singles, doubles) =
            (numbers.map(|n| format!("s{}", 2 * n)), numbers.map(|n| format!("d{n}")));
        let [sd, sn, _] = &singles;
        for (p, f, [d, n, m]) in
            [(Precision::Single, "f32", &singles), (Precision::Double, "f64", &doubles)]
        {
            for op in [Vadd, Vsub, Vmul, Vdiv] {
                check(&format!("{}.{f} {d}, {n}, {m}", name(op)), |asm| {
                    asm.float_binary(op, p, a, b, c)
                });
            }
            let plain =
                [Vmov, Vabs, Vneg, Vsqrt].map(|op| (op, format!("{}.{f} {d}, {n}", name(op))));
            let conversions = [
                (FromSigned, format!("vcvt.{f}.s32 {d}, {sn}")),
                (FromUnsigned, format!("vcvt.{f}.u32 {d}, {sn}")),
                (ToSigned, format!("vcvt.s32.{f} {sd}, {n}")),
                (ToUnsigned, format!("vcvt.u32.{f} {sd}, {n}")),
                (
                    ToOtherPrecision,
                    if f == "f32" {
                        format!("vcvt.f64.f32 {}, {n}", doubles[0])
                    } else {
                        format!("vcvt.f32.f64 {sd}, {n}")
                    },
                ),
            ];
            for (op, text) in plain.into_iter().chain(conversions) {
                check(&text, |asm| asm.float_unary(op, p, a, b));
            }
            for (y, text) in [(Some(b), n.as_str()), (None, "#0")] {
                check(&format!("vcmp.{f} {d}, {text}; vmrs apsr_nzcv, fpscr"), |asm| {
                    asm.float_compare(p, a, y)
                });
            }
            check(&format!("vldr {d}, [sp, #1020]"), |asm| asm.slot(true, p, a, 1020));
            check(&format!("add ip, sp, #1024; vstr {d}, [ip, #8]"), |asm| {
                asm.slot(false, p, a, 1032)
            });
        }
        check(&format!("vmov {sd}, r8"), |asm| asm.single_from_word(a, R8));
        check(&format!("vmov r8, s{}", 2 * first + 1), |asm| asm.word_from_single(R8, upper(a)));
        check(&format!("vmov d{first}, r1, r8"), |asm| asm.double_from_words(a, [R1, R8]));
        check(&format!("vmov r1, r8, d{first}"), |asm| asm.words_from_double([R1, R8], a));
    }
    check("vpush {d8, d9}", |asm| asm.vpush(Reg::float(8), 2));
    check("vpop {d15}", |asm| asm.vpop(Reg::float(15), 1));
}

#[test]
fn float_immediates_have_their_value() {
    let mut count = 0;
    for value in (0..1 << 13).map(|top: u32| f32::from_bits(top << 19)) {
        let forms = [
            (Precision::Single, value.to_bits().into()),
            (Precision::Double, f64::from(value).to_bits()),
        ];
        for (precision, bits) in
            forms.into_iter().filter(|(precision, bits)| precision.immediate(*bits).is_some())
        {
            let text = decode(&assemble(|asm| asm.float_constant(precision, Reg::float(0), bits)));
            assert_eq!(text.split_once('#').unwrap().1.parse(), Ok(value));
            assert_eq!(precision.immediate(bits + 1), None);
            count += 1;
        }
    }
    assert_eq!(count, 2 * 256);
}

#[test]
fn it_blocks() {
    for cc in Cc::ALL {
        let (yes, no) = (name(cc), name(cc.inverse()));
        check(&format!("ite {yes}; mov{yes} r1, #1; mov{no} r1, r8"), |asm| {
            asm.it(cc, [true, false]);
            asm.constant(R1, 1);
            asm.mov(R1, R8);
        });
    }
}

#[test]
fn branches_of_every_length() {
    let written = |jump, distance| {
        let mut code = Vec::new();
        branches::write(jump, distance, branches::size(jump, distance), &mut code);
        decode(&code)
    };
    let edges = [0, 7, 8, 11, 18, 19, 20, 22]
        .into_iter()
        .flat_map(|bit| [-2 << bit, 2 << bit, 1 << bit & !1]);
    for distance in edges.flat_map(|edge: i64| (-4..=8).step_by(2).map(move |near| edge + near)) {
        let at = |distance: i64| START as i64 + distance;
        let to = at(distance);
        assert_eq!(written(branches::ALWAYS, distance), format!("b #{to}"));
        let far = |cc: Cc, start: i64| {
            [
                format!("b{} #{to}", name(cc)),
                format!("b{} #{}; b #{to}", name(cc.inverse()), at(start + 6)),
            ]
        };
        for cc in Cc::ALL {
            assert!(far(cc, 0).contains(&written(branches::branch_if(cc), distance)), "{distance}");
        }
        let if_zero = Assembler(&mut CodeBuffer::default()).if_zero(R1);
        for (jump, name, cc) in
            [(if_zero, "cbz", Cc::Eq), (branches::inverse(if_zero), "cbnz", Cc::Ne)]
        {
            let found = written(jump, distance);
            match distance {
                2 => assert_eq!(found, "nop"),
                4..=130 => assert_eq!(found, format!("{name} r1, #{to}")),
                _ => assert!(far(cc, 2).contains(&found.replace("cmp r1, #0; ", "")), "{found}"),
            }
        }
    }
}

#[test]
fn references() {
    let (target, callee) = (Thumb2::default(), Callee::Direct(Linked::Throw));
    for to in [START - target.reach() as u64 + 4, START + 6, START + target.reach() as u64] {
        let mut call = assemble(|asm| asm.call(callee, LINK));
        target.patch(RelocationKind::Call, &mut call, START, to | 1);
        assert_eq!(decode(&call), format!("bl #{to}"));
        let mut jump = assemble(|asm| asm.jump(callee, LINK));
        target.patch(RelocationKind::Jump, &mut jump, START, to | 1);
        assert_eq!(decode(&jump), format!("b #{to}"));
    }
    check("blx lr", |asm| asm.call(Callee::Indirect, LINK));
    check("bx r8", |asm| asm.jump(Callee::Indirect, R8));

    let mut address = assemble(|asm| asm.address_of(R1, Linked::Throw));
    target.patch(RelocationKind::Address, &mut address[8..], START + 8, START + 100);
    assert_eq!(decode(&address[..8]), "ldr r1, [pc, #4]; add r1, pc; ldr r1, [r1]; nop");
    assert_eq!(address[8..], (100 - 6_u32).to_le_bytes());

    let veneer = target.veneer(0x1234_5679);
    assert_eq!(decode(&veneer[..4]), "ldr pc, [pc, #4]");
    assert_eq!(veneer[8..], 0x1234_5679_u64.to_le_bytes());
}
