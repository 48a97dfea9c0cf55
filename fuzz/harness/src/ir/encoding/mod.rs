//! Machine code as Capstone reads it, which needs no machine that can run it.

mod immediates;
mod structure;

use std::collections::BTreeMap;

use capstone::Capstone;
use capstone::arch::{self, BuildsCapstone};
use surmise::Target;
use surmise::code::CompiledFunction;

use super::{Case, Route};
use crate::choices::Choices;
use crate::{Checked, Report, Scope};

/// Where code is decoded to start, so that every address within its reach is a positive `i32`.
const START: u64 = 1 << 30;

#[derive(Debug)]
struct Instruction {
    /// Without the suffix that tells the width of a Thumb instruction.
    mnemonic: String,
    operands: String,
    end: u32,
}

/// The instructions of a function, by their offsets.
type Listing = BTreeMap<u32, Instruction>;

/// # Panics
/// If any byte outside the data is no part of an instruction.
fn decode(target: Target, function: &CompiledFunction) -> Listing {
    let decoder = if target.is_x86_64() {
        Capstone::new().x86().mode(arch::x86::ArchMode::Mode64).build()
    } else if target.is_armv7() {
        Capstone::new().arm().mode(arch::arm::ArchMode::Thumb).build()
    } else {
        Capstone::new().arm64().mode(arch::arm64::ArchMode::Arm).build()
    };
    let (decoder, len) = (decoder.unwrap(), function.code.len() as u32);
    let (mut listing, mut offset) = (Listing::new(), 0);
    for (start, end) in function.data.iter().map(|it| (it.start, it.end)).chain([(len, len)]) {
        let code = &function.code[offset as usize..start as usize];
        for decoded in decoder.disasm_all(code, START + u64::from(offset)).unwrap().iter() {
            let mnemonic = decoded.mnemonic().unwrap().trim_end_matches(".w").to_owned();
            let (operands, end) = (decoded.op_str().unwrap().into(), offset + decoded.len() as u32);
            listing.insert(offset, Instruction { mnemonic, operands, end });
            offset = end;
        }
        assert_eq!(offset, start, "there is no instruction of {target} here");
        offset = end;
    }
    listing
}

/// The bits of a number as Capstone writes it.
fn number(text: &str) -> Option<u64> {
    let text = text.trim_start_matches('#');
    match (text.strip_prefix('-'), text.strip_prefix("0x")) {
        (Some(magnitude), _) => number(magnitude).map(u64::wrapping_neg),
        (_, Some(digits)) => u64::from_str_radix(digits, 16).ok(),
        _ => text.parse().ok(),
    }
}

impl Case<'_> {
    pub(crate) fn check_encoding(&self, scope: Scope) -> Checked {
        let _report = Report::new(|| self.to_string());
        let mut choices = Choices::new(&self.choices);
        let route = choices.pick(&[Route::Unoptimized, Route::Optimized]);
        for compiler in self.compilers(scope) {
            let target = compiler.options().target;
            for function in route.follow(&compiler, self).1 {
                structure::check(target, &self.module, function, &mut choices);
            }
            if !target.is_x86_64() {
                (0..8).for_each(|_| immediates::check(&compiler, &mut choices));
            }
        }
        Checked::Compared
    }
}
