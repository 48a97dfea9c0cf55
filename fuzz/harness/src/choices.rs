//! Decisions, read from the fuzzer's bytes. Once those run out, each takes its simplest option.

use arbitrary::Unstructured;
use surmise::ir::Type;

const EDGE_FLOATS: [f64; 16] = [
    0.0,
    1.0,
    0.5,
    1.5,
    2.5,
    0.1,
    31.0,
    2_147_483_647.0,
    2_147_483_648.0,
    4_294_967_296.0,
    9_223_372_036_854_775_808.0,
    18_446_744_073_709_551_616.0,
    f64::MIN_POSITIVE,
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

pub(crate) struct Choices<'a>(Unstructured<'a>);

impl<'a> Choices<'a> {
    pub(crate) fn new(bytes: &'a [u8]) -> Self {
        Self(Unstructured::new(bytes))
    }

    /// The bytes that are yet to be read.
    pub(crate) fn rest(&self) -> &'a [u8] {
        self.0.peek_bytes(self.0.len()).unwrap_or_default()
    }

    pub(crate) fn below(&mut self, limit: u32) -> u32 {
        self.0.int_in_range(0..=limit - 1).unwrap_or(0)
    }

    pub(crate) fn one_in(&mut self, odds: u32) -> bool {
        self.below(odds) == odds - 1
    }

    pub(crate) fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.below(options.len() as u32) as usize]
    }

    pub(crate) fn ty(&mut self) -> Type {
        if self.one_in(2) { self.pick(&Type::VALUES) } else { self.fixed() }
    }

    pub(crate) fn fixed(&mut self) -> Type {
        self.pick(&[Type::I32, Type::I64])
    }

    /// A list of types: usually short, and sometimes longer than any set of registers.
    pub(crate) fn types(&mut self) -> Vec<Type> {
        let limit = self.pick(&[3, 3, 6, 14, 32]);
        (0..self.below(limit)).map(|_| self.ty()).collect()
    }

    /// The bits of a value, most likely one at which some encoding or operation changes.
    pub(crate) fn bits(&mut self, ty: Type) -> u64 {
        if ty.is_float() && !self.one_in(6) {
            let value = self.pick(&EDGE_FLOATS) * self.pick(&[1.0, -1.0]);
            let bits =
                if ty == Type::F32 { (value as f32).to_bits().into() } else { value.to_bits() };
            return ty.wrap(bits.wrapping_add_signed(self.pick(&[0, 0, 0, 1, -1])));
        }
        let width = ty.bits(64);
        let bits: u64 = match self.below(8) {
            0 => self.below(4).into(),
            1 => self.below(70).into(),
            2 => self.pick(&[7, 8, 15, 16, 24, 31, 32, 48, 56, 63, 64]),
            3 => (1 << self.pick(&[7, 8, 12, 16, 24, 31, 32, 63])) - self.pick(&[0, 1]),
            4 => (1 << self.below(width)) + self.pick(&[0, 1]),
            5 => (u64::MAX >> self.below(64)).rotate_left(self.pick(&[0, 0, 1, 8, 12, 32])),
            6 => u64::from(self.below(1 << 16)) << self.pick(&[0, 12, 16, 32, 48]),
            _ => self.0.arbitrary().unwrap_or(0),
        };
        ty.wrap(if self.one_in(4) { bits.wrapping_neg() } else { bits })
    }
}
