//! How the evaluator reads and writes objects.

use std::sync::atomic::Ordering::SeqCst;

use surmise::ir::Type;
use surmise::vm::NanBoxing;
use surmise_test_vm::{CLASSES, Machine};

use super::bytecode::{ELEMENTS, LOCK, Place};

/// What a recursive lock adds to its word.
const RECURSION: u64 = 1 << 16;

/// An offset in an object, and a number of bytes.
pub(super) type Span = (i32, u32);

pub(super) fn field(ty: Type) -> Span {
    (Place::Field.offset(ty), ty.bits(usize::BITS) / 8)
}

fn shift_and_mask((offset, bytes): Span) -> (i32, u64) {
    (offset % 8 * 8, u64::MAX >> (64 - 8 * bytes))
}

pub(super) fn read(machine: &Machine<'_>, object: u64, span: Span) -> u64 {
    let (shift, mask) = shift_and_mask(span);
    machine.words(object)[span.0 as usize / 8].get() >> shift & mask
}

pub(super) fn write(machine: &Machine<'_>, object: u64, span: Span, bits: u64) {
    let (shift, mask) = shift_and_mask(span);
    let word = &machine.words(object)[span.0 as usize / 8];
    word.set(word.get() & !(mask << shift) | (bits & mask) << shift);
}

/// Enters or leaves a monitor, as the first thread.
pub(super) fn change_lock(machine: &Machine<'_>, object: u64, enters: bool) {
    let word = match (read(machine, object, (LOCK, 4)), enters) {
        (0, true) => 1,
        (1, false) => 0,
        (held, true) => held + RECURSION,
        (held, false) => held.checked_sub(RECURSION).expect("the monitor is held"),
    };
    write(machine, object, (LOCK, 4), word);
}

/// A value of any type as tagged ones, in which all NaNs are alike.
pub(super) fn as_tagged(ty: Type, bits: u64) -> Vec<u64> {
    match ty {
        Type::I64 => [bits, bits >> 32].map(|half| NanBoxing::encode(Type::I32, half)).into(),
        Type::F32 => as_tagged(Type::F64, f64::from(f32::from_bits(bits as u32)).to_bits()),
        _ => vec![NanBoxing::encode(ty, bits)],
    }
}

/// All that a program has done, as lines without addresses. `results` are tagged.
pub(super) fn summary(machine: &Machine<'_>, number: Type, results: &[u64]) -> Vec<String> {
    let mut lines = machine.events();
    lines.retain(|event| event.starts_with("observe"));
    let mut objects = vec![machine.root()];
    let name = |objects: &mut Vec<u64>, bits| match NanBoxing::decode(bits) {
        Some((Type::Ref, 1..)) => {
            let known = objects.iter().position(|&it| it == bits);
            objects.extend(known.is_none().then_some(bits));
            format!("#{}", known.unwrap_or(objects.len() - 1))
        }
        _ => format!("{bits:#x}"),
    };
    lines.extend(results.iter().map(|&bits| format!("result {}", name(&mut objects, bits))));
    let mut next = 0;
    while let Some(&object) = objects.get(next) {
        let get = |span| read(machine, object, span);
        let elements = (0..ELEMENTS).map(|index| (field(Type::Tagged).0 + 8 * index, 8));
        let traced = elements.chain([field(Type::Ref)]).map(|span| name(&mut objects, get(span)));
        lines.push(format!(
            "#{next} {} lock {:#x}, ints {:#x}, number {:x?}, {:?}",
            CLASSES[machine.class_of(object)].name,
            get((LOCK, 4)),
            get((16, 8)),
            as_tagged(number, get(field(number))),
            Vec::from_iter(traced),
        ));
        next += 1;
    }
    lines.push(format!("count {}", machine.counter.load(SeqCst)));
    lines
}
