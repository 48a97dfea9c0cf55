//! Every form of instruction, decoded again by Capstone.

use std::collections::BTreeSet;

use capstone::Capstone;
use capstone::arch::{BuildsCapstone, arm64::ArchMode};
use surmise_codegen::{Callee, Class, CodeBuffer, Linkage, Linked, Reg, RelocationKind, Target};

use super::*;
use crate::a64::A64;
use crate::a64::registers::{SP, ZERO};

/// Each size, with the letters of its integer and float registers.
const SIZES: [(Size, char, char); 2] = [(Size::Word, 'w', 's'), (Size::Double, 'x', 'd')];
const START: u64 = 1 << 32;
const X1: Reg = Reg::int(1);
const X2: Reg = Reg::int(2);

/// The instructions of `code` as it would run at [`START`], with numbers in decimal.
fn decode(code: &[u8]) -> String {
    thread_local!(static DECODER: Capstone = Capstone::new().arm64().mode(ArchMode::Arm).build().unwrap());
    let decimal = |part: &str| {
        let digits = part.trim_end_matches(|c: char| !c.is_ascii_hexdigit());
        u64::from_str_radix(digits, 16).unwrap().to_string() + &part[digits.len()..]
    };
    let word =
        |word: &str| word.split_once("0x").map_or(word.into(), |(a, b)| a.to_owned() + &decimal(b));
    DECODER.with(|decoder| {
        let instructions = decoder.disasm_all(code, START).unwrap();
        assert_eq!(4 * instructions.len(), code.len(), "{code:02x?} is not valid");
        let lines = instructions.iter().map(|i| {
            let line = format!("{} {}", i.mnemonic().unwrap(), i.op_str().unwrap());
            // On a 32-bit host, Capstone negates the least `i32` before it widens it.
            let line = line.replace("-0xffffffff80000000", "-0x80000000");
            // Where a C `long` has 32 bits, Capstone gives this one number its sign twice.
            let line = line.replace("#-0xffffffff80000000", "#-0x80000000");
            line.split_whitespace().map(word).collect::<Vec<_>>().join(" ")
        });
        lines.collect::<Vec<_>>().join("; ")
    })
}

fn assemble(write: impl FnOnce(&mut Assembler<'_>)) -> Box<[u8]> {
    let mut code = CodeBuffer::default();
    write(&mut Assembler(&mut code));
    code.finish(&A64).unwrap()
}

/// Puts every register in each field that `text` names by a capital letter.
#[track_caller]
fn check(instruction: Instruction, text: &str) {
    for first in 0..31 {
        let (mut instruction, mut text) = (instruction, text.to_owned());
        let fields = [("D", Field::D), ("N", Field::N), ("M", Field::M), ("A", Field::A)];
        for (step, (name, field)) in (0..).zip(fields) {
            let number = (first + 7 * step) % 31;
            if text.contains(name) {
                instruction = instruction.with(field, Reg::int(number));
                text = text.replace(name, &number.to_string());
            }
        }
        assert_eq!(decode(&instruction.bytes()), text);
    }
}

fn name(value: impl std::fmt::Debug) -> String {
    format!("{value:?}").to_lowercase()
}

fn last_number(text: &str) -> u64 {
    text.rsplit('#').next().unwrap().parse::<i128>().unwrap() as u64
}

#[test]
fn arithmetic() {
    for (size, r, _) in SIZES {
        for (op, opposite) in
            [(Arithmetic::Add, "sub"), (Arithmetic::Sub, "add"), (Arithmetic::Subs, "adds")]
        {
            let (start, op_name) = (format!("{r}D, {r}N"), name(op));
            for (value, text) in
                [(1, "#1"), (4095, "#4095"), (4096, "#1, lsl #12"), (0xff_f000, "#4095, lsl #12")]
            {
                check(op.immediate(size, value).unwrap(), &format!("{op_name} {start}, {text}"));
                check(op.immediate(size, -value).unwrap(), &format!("{opposite} {start}, {text}"));
            }
            for value in [4097, -4097, 1 << 24, i64::MIN] {
                assert_eq!(op.immediate(size, value), None);
            }
            check(op.registers(size), &format!("{op_name} {start}, {r}M"));
            for shift in [Shift::Lsl, Shift::Lsr, Shift::Asr] {
                for count in [1, size.bits() - 1] {
                    check(
                        op.shifted(size, shift, count),
                        &format!("{op_name} {start}, {r}M, {} #{count}", name(shift)),
                    );
                }
            }
            for extend in
                [Extend::Uxtb, Extend::Uxth, Extend::Uxtw, Extend::Sxtb, Extend::Sxth, Extend::Sxtw]
            {
                let text = format!("{op_name} {start}, wM, {}", name(extend));
                check(op.extended(size, extend, 0), &text);
                check(op.extended(size, extend, 4), &format!("{text} #4"));
            }
        }
        check(Instruction::ccmp(size, 31, Cc::Eq), &format!("ccmp {r}N, #31, #0, eq"));
    }
}

#[test]
fn logic_and_shifts() {
    for (size, r, _) in SIZES {
        let (three, top) = (format!("{r}D, {r}N, {r}M"), size.bits() - 1);
        for shift in [Shift::Lsl, Shift::Lsr, Shift::Asr, Shift::Ror] {
            check(shift.by_register(size), &format!("{} {three}", name(shift)));
            for (op, inverted) in [
                (Logic::And, "bic"),
                (Logic::Orr, "orn"),
                (Logic::Eor, "eon"),
                (Logic::Ands, "bics"),
            ] {
                let operands = format!("{three}, {} #{top}", name(shift));
                check(op.shifted(size, shift, top, false), &format!("{} {operands}", name(op)));
                check(op.shifted(size, shift, top, true), &format!("{inverted} {operands}"));
                check(op.immediate(size, 6).unwrap(), &format!("{} {r}D, {r}N, #6", name(op)));
            }
        }
        check(Instruction::extr(size, top), &format!("extr {three}, #{top}"));
        for (field, sign, right) in
            [(Bitfield::Unsigned, 'u', "lsr"), (Bitfield::Signed, 's', "asr")]
        {
            for lowest in 1..top {
                let operands = format!("{r}D, {r}N, #{lowest}");
                check(field.extract(size, lowest, 64), &format!("{right} {operands}"));
                for width in [1, top - lowest] {
                    check(
                        field.extract(size, lowest, width),
                        &format!("{sign}bfx {operands}, #{width}"),
                    );
                    check(
                        field.insert(size, lowest, width),
                        &format!("{sign}bfiz {operands}, #{width}"),
                    );
                }
            }
        }
        check(Bitfield::Unsigned.insert(size, top, 64), &format!("lsl {r}D, {r}N, #{top}"));
        check(Bitfield::Unsigned.insert(size, 0, 64), &format!("lsr {r}D, {r}N, #0"));
        check(Bitfield::Signed.extract(size, 0, 8), &format!("sxtb {r}D, wN"));
    }
}

#[test]
fn products_quotients_and_choices() {
    for (size, r, f) in SIZES {
        let three = format!("{r}D, {r}N, {r}M");
        for op in [Unary::Rbit, Unary::Clz] {
            check(op.of(size), &format!("{} {r}D, {r}N", name(op)));
        }
        for op in [Binary::Udiv, Binary::Sdiv] {
            check(op.of(size), &format!("{} {three}", name(op)));
        }
        check(Product::Plain.accumulate(size, false), &format!("madd {three}, {r}A"));
        check(Product::Plain.accumulate(size, true), &format!("msub {three}, {r}A"));
        for cc in Cc::ALL {
            check(Instruction::fcsel(size, cc), &format!("fcsel {f}D, {f}N, {f}M, {}", name(cc)));
            for op in [Choice::Csel, Choice::Csinc, Choice::Csinv, Choice::Csneg] {
                check(op.of(size, cc), &format!("{} {three}, {}", name(op), name(cc)));
            }
        }
    }
    for (product, high, sign) in
        [(Product::SignedLong, Binary::Smulh, 's'), (Product::UnsignedLong, Binary::Umulh, 'u')]
    {
        check(high.of(Size::Double), &format!("{sign}mulh xD, xN, xM"));
        check(product.accumulate(Size::Double, false), &format!("{sign}maddl xD, wN, wM, xA"));
        check(product.accumulate(Size::Double, true), &format!("{sign}msubl xD, wN, wM, xA"));
    }
}

#[test]
fn floats() {
    use {Conversion::*, FloatBinary::*, FloatUnary::*};
    for (size, r, f) in SIZES {
        for op in [Fmov, Fabs, Fneg, Fsqrt, Frintn, Frintp, Frintm, Frintz] {
            check(op.of(size), &format!("{} {f}D, {f}N", name(op)));
        }
        for op in [Fmul, Fdiv, Fadd, Fsub, Fmax, Fmin] {
            check(op.of(size), &format!("{} {f}D, {f}N, {f}M", name(op)));
        }
        for (int, r, _) in SIZES {
            for (from, to) in [(Scvtf, Fcvtzs), (Ucvtf, Fcvtzu)] {
                check(from.of(int, size), &format!("{} {f}D, {r}N", name(from)));
                check(to.of(int, size), &format!("{} {r}D, {f}N", name(to)));
            }
        }
        check(ToBits.of(size, size), &format!("fmov {r}D, {f}N"));
        check(FromBits.of(size, size), &format!("fmov {f}D, {r}N"));
        check(Instruction::fcmp(size), &format!("fcmp {f}N, {f}M"));
        check(Instruction::fcmp_zero(size), &format!("fcmp {f}N, #0.0"));
    }
    check(ToSingle.of(Size::Double), "fcvt sD, dN");
    check(ToDouble.of(Size::Word), "fcvt dD, sN");
    check(Instruction::MOVI_ZERO, "movi dD, #0000000000000000");
    check(Instruction::CNT, "cnt vD.8b, vN.8b");
    check(Instruction::ADDV, "addv bD, vN.8b");
    check(Instruction::take_sign(Size::Word), "ushr vD.2s, vN.2s, #31");
    check(Instruction::take_sign(Size::Double), "ushr dD, dN, #63");
    check(Instruction::insert_sign(Size::Word), "sli vD.2s, vN.2s, #31");
    check(Instruction::insert_sign(Size::Double), "sli dD, dN, #63");
}

fn logical_immediates(size: Size) -> BTreeSet<u64> {
    let mut masks = BTreeSet::new();
    for period in (1..=size.bits().ilog2()).map(|log| 1 << log) {
        for ones in 1..period {
            let bits = |start| (0..size.bits()).filter(move |bit| (bit + start) % period < ones);
            masks.extend((0..period).map(|start| bits(start).map(|bit| 1 << bit).sum::<u64>()));
        }
    }
    masks
}

#[test]
fn every_logical_immediate_and_no_neighbour() {
    for (size, count) in [(Size::Word, 1302), (Size::Double, 5334)] {
        let masks = logical_immediates(size);
        assert_eq!(masks.len(), count);
        for &mask in &masks {
            assert_eq!(
                last_number(&decode(&Logic::And.immediate(size, mask).unwrap().bytes())),
                mask
            );
            for other in (0..size.bits()).map(|bit| mask ^ 1 << bit) {
                assert_eq!(Logic::And.immediate(size, other).is_some(), masks.contains(&other));
            }
        }
    }
}

#[test]
fn every_float_immediate_and_no_neighbour() {
    let magnitudes = (16..32).flat_map(|n| (-7..=0).map(move |e| f64::from(n) * 2_f64.powi(e)));
    let values: Vec<_> = magnitudes.flat_map(|value| [value, -value]).collect();
    for (size, ..) in SIZES {
        let bits = |value: f64| {
            if size == Size::Word { (value as f32).to_bits().into() } else { value.to_bits() }
        };
        let all: BTreeSet<u64> = values.iter().map(|&value| bits(value)).collect();
        assert_eq!(all.len(), 256);
        for &value in &values {
            let text = decode(&Instruction::fmov_immediate(size, bits(value)).unwrap().bytes());
            assert_eq!(text.rsplit('#').next().unwrap().parse(), Ok(value));
            for other in (0..size.bits()).map(|bit| bits(value) ^ 1 << bit) {
                assert_eq!(
                    Instruction::fmov_immediate(size, other).is_some(),
                    all.contains(&other)
                );
            }
        }
    }
}

/// What a sequence that makes a constant leaves in its register.
fn evaluate(text: &str) -> u64 {
    text.split("; ").fold(0xdead, |before, line| {
        let (start, shift) = line.split_once(", lsl #").unwrap_or((line, "0"));
        let (value, shift) = (last_number(start), shift.parse::<u32>().unwrap());
        let after = match line.split_once(' ').unwrap().0 {
            "mov" | "movz" | "orr" => value << shift,
            "movn" => !(value << shift),
            "movk" => before & !(0xffff << shift) | value << shift,
            other => panic!("`{other}` in a constant"),
        };
        if line.contains(" w1,") { after & 0xffff_ffff } else { after }
    })
}

#[test]
fn constants_have_their_value_and_are_short() {
    let halves = [0_u64, 1, 0x8000, 0x1234, 0xfffe, 0xffff];
    for choice in 0..halves.len().pow(4) {
        let chosen =
            [0, 1, 2, 3].map(|place| halves[choice / halves.len().pow(place) % halves.len()]);
        let bits = chosen.iter().fold(0, |bits, half| bits << 16 | half);
        let code = assemble(|asm| asm.constant(X1, bits));
        assert_eq!(evaluate(&decode(&code)), bits);
        let other_than = |filler| chosen.iter().filter(|&&half| half != filler).count();
        assert!(code.len() / 4 <= other_than(0).min(other_than(0xffff)).max(1), "{bits:#x}");
    }
    for mask in SIZES.into_iter().flat_map(|(size, ..)| logical_immediates(size)) {
        let code = assemble(|asm| asm.constant(X1, mask));
        assert_eq!((evaluate(&decode(&code)), code.len()), (mask, 4));
    }
}

#[test]
fn loads_and_stores() {
    let (int, float) = (Class::Int, Class::Float);
    let mut transfers = vec![(Transfer::load_signed(4, Size::Double), "ld", "sw xD".to_owned())];
    for (class, bytes, rest) in [
        (int, 1, "b w"),
        (int, 2, "h w"),
        (int, 4, " w"),
        (int, 8, " x"),
        (float, 4, " s"),
        (float, 8, " d"),
    ] {
        transfers.push((Transfer::load(class, bytes), "ld", format!("{rest}D")));
        transfers.push((Transfer::store(class, bytes), "st", format!("{rest}D")));
    }
    for (size, r, _) in SIZES {
        transfers.push((Transfer::load_signed(1, size), "ld", format!("sb {r}D")));
        transfers.push((Transfer::load_signed(2, size), "ld", format!("sh {r}D")));
    }
    for (transfer, op, rest) in transfers {
        let (scale, start) = (transfer.scale(), format!("{op}r{rest}, [xN"));
        check(transfer.at(0).unwrap(), &format!("{start}]"));
        check(transfer.at(4095 << scale).unwrap(), &format!("{start}, #{}]", 4095 << scale));
        for offset in [-256, -1, 255].into_iter().filter(|&offset| offset < 0 || scale > 0) {
            check(transfer.at(offset).unwrap(), &format!("{op}ur{rest}, [xN, #{offset}]"));
        }
        for offset in [-257, 4096 << scale, (4095 << scale) + 1, i32::MIN] {
            assert_eq!(transfer.at(offset), None);
        }
        check(transfer.single(Indexing::Pre, -256).unwrap(), &format!("{start}, #-256]!"));
        check(transfer.single(Indexing::Post, 255).unwrap(), &format!("{start}], #255"));
        assert_eq!(transfer.single(Indexing::Post, 256), None);
        check(transfer.indexed(Extend::Uxtx, false), &format!("{start}, xM]"));
        check(transfer.indexed(Extend::Uxtx, true), &format!("{start}, xM, lsl #{scale}]"));
        check(transfer.indexed(Extend::Uxtw, false), &format!("{start}, wM, uxtw]"));
        check(transfer.indexed(Extend::Sxtw, true), &format!("{start}, wM, sxtw #{scale}]"));
    }
    for (class, r) in [(int, 'x'), (float, 'd')] {
        for (transfer, op) in
            [(Transfer::load(class, 8), "ldp"), (Transfer::store(class, 8), "stp")]
        {
            let start = format!("{op} {r}D, {r}A, [xN");
            check(transfer.pair(Indexing::Pre, -512).unwrap(), &format!("{start}, #-512]!"));
            check(transfer.pair(Indexing::Offset, 8).unwrap(), &format!("{start}, #8]"));
            check(transfer.pair(Indexing::Post, 504).unwrap(), &format!("{start}], #504"));
            assert_eq!(transfer.pair(Indexing::Post, 512), None);
        }
    }
}

#[test]
fn sequences() {
    let load = |offset| {
        decode(&assemble(|asm| asm.access(Transfer::load(Class::Int, 8), X1, SP, offset, None)))
    };
    assert_eq!(load(32768), "add x16, sp, #8, lsl #12; ldr x1, [x16]");
    assert_eq!(load(-264), "sub x16, sp, #1, lsl #12; ldr x1, [x16, #3832]");
    assert_eq!(load(257), "mov w16, #257; ldr x1, [sp, x16]");
    assert_eq!(load(i32::MIN), "mov x16, #-2147483648; ldr x1, [sp, x16]");

    let moved = |bytes| decode(&assemble(|asm| asm.move_stack(bytes)));
    assert_eq!(moved(0), "");
    assert_eq!(moved(-4112), "sub sp, sp, #1, lsl #12; sub sp, sp, #16");
    assert_eq!(moved(1 << 24), "mov w16, #16777216; add sp, sp, x16");

    let code = assemble(|asm| {
        asm.copy(Size::Word, X1, X1);
        asm.copy(Size::Double, X2, ZERO);
        asm.touch_stack(0);
        asm.call(Callee::Indirect);
        asm.tail_call(Callee::Indirect);
        [Instruction::RET, Instruction::NOP, Instruction::UDF].into_iter().for_each(|i| asm.put(i));
    });
    assert_eq!(
        decode(&code),
        "mov w1, w1; mov x2, xzr; ldr xzr, [sp]; blr x15; br x15; ret; nop; udf #0"
    );
    check(Instruction::adr(4), &format!("adr xD, #{}", START + 16));
}

#[test]
fn branches_at_the_edges_of_their_reach() {
    let on_flags = Cc::ALL.map(|cc| {
        (
            Instruction::branch_if(cc),
            format!("b.{}", name(cc)),
            format!("b.{}", name(cc.inverse())),
            1 << 20,
        )
    });
    let on_zero = SIZES.map(|(size, r, _)| {
        (Instruction::cbz(size).d(X2), format!("cbz {r}2,"), format!("cbnz {r}2,"), 1 << 20)
    });
    let on_bit = [(0, 'w'), (31, 'w'), (32, 'x'), (63, 'x')].map(|(bit, r)| {
        (
            Instruction::tbz(bit).d(X2),
            format!("tbz {r}2, #{bit},"),
            format!("tbnz {r}2, #{bit},"),
            1 << 15,
        )
    });
    let written = |jump, distance| {
        let mut code = Vec::new();
        A64::write_branch(jump, distance, A64::branch_size(jump, distance), &mut code);
        decode(&code)
    };
    let at = |distance| START.wrapping_add_signed(distance);
    for (branch, text, opposite, reach) in on_flags.into_iter().chain(on_zero).chain(on_bit) {
        for (jump, text, opposite) in
            [(branch.jump(), &text, &opposite), (A64::invert(branch.jump()), &opposite, &text)]
        {
            for distance in [-reach, 0, reach - 4] {
                assert_eq!(written(jump, distance), format!("{text} #{}", at(distance)));
            }
            for distance in [-1 << 26, -reach - 4, reach, 1 << 26] {
                assert_eq!(
                    written(jump, distance),
                    format!("{opposite} #{}; b #{}", at(8), at(distance))
                );
            }
        }
    }
    for distance in [-1 << 26, 1 << 26] {
        assert_eq!(written(A64::ALWAYS, distance), format!("b #{}", at(distance)));
    }
}

#[test]
fn veneers_and_patches() {
    let veneer = A64.veneer(0x1122_3344_5566_7788);
    assert_eq!(decode(&veneer[..8]), format!("ldr x16, #{}; br x16", START + 8));
    assert_eq!(veneer[8..], 0x1122_3344_5566_7788_u64.to_le_bytes());

    let patched = |mut code: Box<[u8]>, kind, to| {
        A64.patch(kind, &mut code, START, to);
        decode(&code)
    };
    let (callee, reach) = (Callee::Direct(Linked::Throw), A64.reach() as u64);
    for to in [START - reach, START, START + reach] {
        assert_eq!(
            patched(assemble(|asm| asm.call(callee)), RelocationKind::Call, to),
            format!("bl #{to}")
        );
        assert_eq!(
            patched(assemble(|asm| asm.tail_call(callee)), RelocationKind::Jump, to),
            format!("b #{to}")
        );
    }
    for cell in [START - 8, START + 8, START + 0x3ff8, START - reach + 4, START + reach - 4] {
        assert_eq!(
            patched(
                assemble(|asm| asm.address_of(X1, Linked::Throw)),
                RelocationKind::Address,
                cell
            ),
            format!("adrp x1, #{}; ldr x1, [x1, #{}]", cell & !0xfff, cell & 0xfff)
        );
    }
}
