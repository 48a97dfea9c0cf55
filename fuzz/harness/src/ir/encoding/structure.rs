//! Holds decoded code against its tables, its target and its convention.

use surmise::Target;
use surmise::code::{CompiledFunction, Reg, RegSet, RelocationKind};
use surmise::ir::{Convention, Module};
use surmise_backend_arm::{A64, Thumb2};
use surmise_backend_x64::{Level, X64};
use surmise_codegen::{Linkage, Machine, Target as _};

use super::{Instruction, Listing, START, decode, number};
use crate::choices::Choices;

const CALLS: [&str; 4] = ["call", "bl", "blr", "blx"];
const CONDITIONS: [&str; 14] =
    ["eq", "ne", "hs", "lo", "mi", "pl", "vs", "vc", "hi", "ls", "ge", "lt", "gt", "le"];
/// What may stand last: control does not come back from it, or it only pads what does.
const LAST: [&str; 12] =
    ["jmp", "ret", "ud2", "b", "br", "bx", "udf", "tbh", "nop", "call", "bl", "pop"];

impl Instruction {
    /// The offset that it branches to or calls, if it names one.
    fn destination(&self) -> Option<u64> {
        let name = self.mnemonic.as_str();
        let condition = name.strip_prefix('b').map(|rest| rest.trim_start_matches('.'));
        let branches = name.starts_with('j')
            || ["b", "cbz", "cbnz", "tbz", "tbnz", "call", "bl"].contains(&name)
            || condition.is_some_and(|it| CONDITIONS.contains(&it));
        let address = number(self.operands.rsplit(", ").next().filter(|_| branches)?)?;
        Some(address.wrapping_sub(START))
    }

    fn registers(&self, target: Target) -> impl Iterator<Item = Reg> {
        let words = self.operands.split(|c: char| !c.is_ascii_alphanumeric());
        words.filter_map(move |word| register(target, word))
    }
}

/// The register called `name`, if it is one that a convention may preserve or reserve.
fn register(target: Target, name: &str) -> Option<Reg> {
    let (bank, number) = name.split_at_checked(1)?;
    let number = || number.trim_end_matches(['d', 'w', 'b']).parse().ok();
    Some(match (name, bank) {
        ("rbx" | "ebx" | "bx" | "bl", _) => Reg::int(3),
        ("rbp" | "ebp" | "bp" | "bpl", _) => Reg::int(5),
        ("sb", _) => Reg::int(9),
        ("sl", _) => Reg::int(10),
        ("fp", _) if target.is_armv7() => Reg::int(11),
        ("fp", _) => Reg::int(29),
        (_, "r" | "x" | "w") => Reg::int(number()?),
        (_, "s") if target.is_armv7() => Reg::float(number()? / 2),
        (_, "s" | "d" | "v" | "b") => Reg::float(number()?),
        _ => return None,
    })
}

fn back_end(target: Target) -> (&'static dyn Linkage, &'static Machine) {
    if target.is_x86_64() {
        (&X64(Level::V2), X64(Level::V2).machine())
    } else if target.is_armv7() {
        (&Thumb2 { divides: false }, Thumb2 { divides: false }.machine())
    } else {
        (&A64, A64.machine())
    }
}

/// The mnemonics that `target` lacks although its back end has them, and the registers that its
/// platform reserves or its least core lacks.
fn forbidden(target: Target) -> (&'static [&'static str], RegSet) {
    let upper_floats = RegSet::span(Reg::float(16), Reg::float(31));
    match target {
        Target::X86_64 => {
            (&["tzcnt", "lzcnt", "shlx", "shrx", "sarx", "rorx", "andn"], RegSet::EMPTY)
        }
        Target::Armv7 => (&["sdiv", "udiv"], upper_floats),
        Target::Armv7Ve => (&[], upper_floats),
        Target::Aarch64 => (&[], RegSet::of(&[Reg::int(18), Reg::int(29)])),
        _ => (&[], RegSet::EMPTY),
    }
}

pub(super) fn check(
    target: Target,
    module: &Module,
    mut function: CompiledFunction,
    choices: &mut Choices<'_>,
) {
    let (linkage, machine) = back_end(target);
    let mut linked = Vec::new();
    for at in function.relocations.iter().filter(|at| at.kind != RelocationKind::Address) {
        let distance = (linkage.reach() as u64).min(START / 2) >> choices.below(24) & !3;
        // Thumb code counts from the next instruction, which makes its reach four bytes less.
        let to = u64::from(at.offset)
            .wrapping_add(choices.pick(&[distance, 4_u64.wrapping_sub(distance)]));
        let (from, code) = (u64::from(at.offset), &mut function.code[at.offset as usize..]);
        linkage.patch(at.kind, code, START + from, START.wrapping_add(to));
        linked.push((at.offset, to));
    }
    let listing = decode(target, &function);
    check_tables(target, &function, &listing);

    let own = module.functions.iter().find(|it| it.symbol == function.symbol).expect("its IR");
    let is_fast = module.declarations.signature(own.signature).convention == Convention::Fast;
    let preserved = if is_fast { machine.fast.preserved } else { machine.c.preserved };
    let pinned = RegSet::of(&machine.pinned[..module.declarations.pinned() as usize]);
    let (mnemonics, reserved) = forbidden(target);
    let untouchable = (preserved - function.metadata.frame.saved - pinned) | reserved;
    for (&offset, instruction) in &listing {
        let context = || format!("{instruction:?} at {offset:#x}, for {target}");
        assert!(!mnemonics.contains(&instruction.mnemonic.as_str()), "{}", context());
        let touched = instruction.registers(target).find(|&reg| untouchable.contains(reg));
        assert_eq!(touched, None, "a register is not saved: {}", context());
        let to = instruction.destination();
        match linked.iter().find(|(at, _)| (offset..instruction.end).contains(at)) {
            Some(&(_, expected)) => assert_eq!(to, Some(expected), "{}", context()),
            // A branch over the literals that follow a trap never runs, and may lead nowhere.
            None if ending_at(&listing, offset) == Some("udf") => {}
            None => {
                assert!(to.is_none_or(|to| listing.contains_key(&(to as u32))), "{}", context())
            }
        }
    }
}

/// The mnemonic of the instruction that ends at this offset.
fn ending_at(listing: &Listing, end: u32) -> Option<&str> {
    let (_, before) = listing.range(..end).next_back()?;
    (before.end == end).then_some(before.mnemonic.as_str())
}

fn check_tables(target: Target, function: &CompiledFunction, listing: &Listing) {
    let tables = &function.metadata;
    let exits = tables.speculation.iter().flat_map(|it| &it.exits).map(|site| site.offset);
    let handlers = tables.calls.iter().filter_map(|site| site.handler);
    for offset in tables.traps.iter().map(|site| site.offset).chain(handlers).chain(exits) {
        assert!(
            listing.contains_key(&offset),
            "no instruction starts at {offset:#x}, for {target}"
        );
    }
    for site in &tables.calls {
        let before = ending_at(listing, site.offset);
        assert!(
            before.is_some_and(|it| CALLS.contains(&it)),
            "{before:?} is no call, for {target}"
        );
    }
    for end in function.data.iter().map(|it| it.start).chain([function.code.len() as u32]) {
        let last = ending_at(listing, end);
        assert!(last.is_none_or(|it| LAST.contains(&it)), "{last:?} runs into data, for {target}");
    }
}
