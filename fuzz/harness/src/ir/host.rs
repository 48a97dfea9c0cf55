//! The C functions that generated code calls, once for compiled code and once for the interpreter.

use surmise::ir::Type::{F32, F64, I32, I64, Ptr};
use surmise::ir::{Convention, Heap, HostCall, Outcome, Signature, Type};

pub(super) struct HostFunction {
    pub(super) name: &'static str,
    params: &'static [Type],
    result: Type,
    address: fn() -> *const (),
}

/// The index of the one function that takes an address, which is in the first mutable region.
pub(super) const EXCHANGE: usize = 0;

pub(super) const FUNCTIONS: [HostFunction; 4] = [
    HostFunction { name: "exchange", params: &[Ptr, I64], result: I64, address: || exchange as _ },
    // It is declared narrower than it is, so the upper half of its result is garbage.
    HostFunction { name: "narrow", params: &[I32], result: I32, address: || narrow as _ },
    HostFunction { name: "float", params: &[F32, I64], result: F64, address: || float as _ },
    HostFunction {
        name: "many",
        params: &[
            I32, F64, I64, F32, I32, F64, I64, F32, I32, F64, I64, F32, I32, F64, I64, F32, I32,
            F64, I64, F32,
        ],
        result: I64,
        address: || many as _,
    },
];

impl HostFunction {
    pub(super) fn signature(&self, exchanged: Heap) -> Signature {
        let signature = Signature::new(Convention::C, self.params, &[self.result]);
        match self.name {
            "exchange" => signature.with_effects(exchanged, exchanged),
            "many" => signature,
            _ => signature.with_effects(Heap::IMMUTABLE, Heap::IMMUTABLE),
        }
    }
}

pub(super) fn address(name: &str) -> Option<usize> {
    FUNCTIONS.iter().find(|f| f.name == name).map(|function| (function.address)() as usize)
}

pub(super) fn interpret(HostCall { name, args, memory, .. }: HostCall<'_, '_>) -> Option<Outcome> {
    let result = if name == FUNCTIONS[EXCHANGE].name {
        let cell = memory.bytes(args[0], 8)?.first_chunk_mut()?;
        u64::from_le_bytes(std::mem::replace(cell, args[1].to_le_bytes()))
    } else {
        hash(args)
    };
    Some(Outcome::Returned(vec![result]))
}

fn hash(words: &[u64]) -> u64 {
    words
        .iter()
        .fold(1, |hash, word| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(23))
}

extern "C" fn exchange(cell: &mut [u8; 8], value: u64) -> u64 {
    u64::from_le_bytes(std::mem::replace(cell, value.to_le_bytes()))
}

extern "C" fn narrow(x: u32) -> u64 {
    hash(&[x.into()])
}

extern "C" fn float(x: f32, y: u64) -> f64 {
    f64::from_bits(hash(&[x.to_bits().into(), y]))
}

macro_rules! hash_in_fours {
    ($name:ident: $($a:ident $b:ident $c:ident $d:ident),+) => {
        extern "C" fn $name($($a: u32, $b: f64, $c: u64, $d: f32),+) -> u64 {
            hash(&[$($a.into(), $b.to_bits(), $c, $d.to_bits().into()),+])
        }
    };
}

hash_in_fours!(many: a b c d, e f g h, i j k l, m n o p, q r s t);
