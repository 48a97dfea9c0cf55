//! Big integers. The heap holds their digits, and `num-bigint` does the arithmetic.

use num_bigint::{BigInt as Integer, Sign};

use crate::cx::Cx;
use crate::error::{Result, Thrown};
use crate::handle::Value;
use crate::heap::{Gc, Header, Kind};
use crate::number;
use crate::string::Chars;

/// The size of the largest big integer.
pub const MAX_BIGINT_BITS: u64 = 1 << 22;

/// A sign, followed by the magnitude in 32-bit digits from the least significant up.
#[repr(C)]
pub struct BigIntCell {
    pub header: Header,
    pub digit_count: u32,
    pub is_negative: bool,
}

impl BigIntCell {
    pub fn size(&self) -> usize {
        size_of::<BigIntCell>() + (self.digit_count as usize * 4).next_multiple_of(8)
    }
}

impl Gc<BigIntCell> {
    pub fn digits<'a>(self) -> &'a [u32] {
        // SAFETY: that many digits follow the cell, and they never change.
        unsafe { std::slice::from_raw_parts(self.trailing(), self.digit_count as usize) }
    }
}

/// A big integer.
#[derive(Clone, Copy, Debug)]
pub struct BigInt<'s>(pub(crate) Value<'s>);

impl BigInt<'_> {
    /// The integer.
    pub fn value(self) -> Integer {
        let cell = self.0.cell().cast::<BigIntCell>();
        Integer::from_slice(if cell.is_negative { Sign::Minus } else { Sign::Plus }, cell.digits())
    }

    /// The integer modulo 2⁶⁴.
    pub fn low_bits(self) -> u64 {
        let cell = self.0.cell().cast::<BigIntCell>();
        let magnitude =
            cell.digits().iter().take(2).rfold(0, |bits, &digit| bits << 32 | u64::from(digit));
        if cell.is_negative { magnitude.wrapping_neg() } else { magnitude }
    }
}

impl<'s> Cx<'s> {
    /// A big integer, unless it is larger than [`MAX_BIGINT_BITS`].
    pub fn bigint(&self, value: impl Into<Integer>) -> Result<BigInt<'s>> {
        let value = value.into();
        if value.bits() > MAX_BIGINT_BITS {
            return Err(self.bigint_too_large());
        }
        Ok(BigInt(self.root(allocate(&self.vm.heap, &value).raw())))
    }

    /// Throws the error for a big integer beyond [`MAX_BIGINT_BITS`].
    pub fn bigint_too_large(&self) -> Thrown {
        self.range_error(format_args!(
            "The BigInt is too large: the limit is {MAX_BIGINT_BITS} bits"
        ))
    }
}

pub fn allocate(heap: &crate::heap::Heap, value: &Integer) -> Gc<BigIntCell> {
    let digits = value.iter_u32_digits();
    let head = BigIntCell {
        header: Header::plain(Kind::BigInt),
        digit_count: digits.len() as u32,
        is_negative: value.sign() == Sign::Minus,
    };
    let size = head.size();
    let cell = heap.allocate(head, size);
    for (index, digit) in digits.enumerate() {
        // SAFETY: the cell has room for all the digits.
        unsafe { cell.trailing::<u32>().add(index).write(digit) };
    }
    cell
}

/// StringToBigInt. Text with more digits than the largest big integer has bits is not one.
pub fn parse(chars: Chars<'_>) -> Option<Integer> {
    let text = number::trim_end(number::trim_start(chars)).to_rust();
    if text.is_empty() {
        return Some(Integer::ZERO);
    }
    let (radix, digits) =
        number::radix_prefix(&text).unwrap_or((10, text.strip_prefix(['+', '-']).unwrap_or(&text)));
    let fits = digits.len() as u64 * u64::from(radix.ilog2()) <= MAX_BIGINT_BITS;
    let magnitude = (fits && digits.chars().all(|c| c.is_digit(radix)))
        .then(|| Integer::parse_bytes(digits.as_bytes(), radix))??;
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}
