//! Derives the opcodes, the decoder and the encoder from the table of instructions.

macro_rules! instructions {
    ($(
        $(#[doc = $doc:literal])+
        $name:ident $(($($operand:ident: $kind:ident),+))? $accumulator:ident;
    )+) => {
        /// The first byte of an instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(u8)]
        pub enum Opcode {
            $($(#[doc = $doc])+ $name,)+
        }

        /// A decoded instruction.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Instruction {
            $($(#[doc = $doc])+ $name $(($(types::$kind),+))?,)+
        }

        /// For each opcode that has operands, a function that reads them. An interpreter that has
        /// already dispatched on the opcode uses these instead of [`Instruction::decode`].
        #[expect(non_snake_case, reason = "each function has the name of its opcode")]
        #[expect(unused_parens, reason = "a single operand is returned without a tuple")]
        pub mod operands {
            use super::*;
            $($(
                #[doc = concat!("Reads", $(" `", stringify!($operand), "`",)+ ".")]
                #[inline(always)]
                pub fn $name(reader: &mut impl OperandReader) -> ($(types::$kind),+) {
                    ($(<types::$kind>::from_bits(reader.read(OperandKind::$kind))),+)
                }
            )?)+
        }

        impl Opcode {
            /// Every opcode, in the order of their bytes.
            pub const ALL: &[Opcode] = &[$(Opcode::$name),+];

            /// The kinds of the operands, in order.
            pub const fn operands(self) -> &'static [OperandKind] {
                match self {
                    $(Opcode::$name => &[$($(OperandKind::$kind),+)?],)+
                }
            }

            /// What the instruction does with the accumulator.
            pub const fn accumulator(self) -> Accumulator {
                match self {
                    $(Opcode::$name => Accumulator::$accumulator,)+
                }
            }
        }

        impl Instruction {
            /// Reads the operands of `opcode`.
            #[inline]
            pub fn decode(opcode: Opcode, reader: &mut impl OperandReader) -> Instruction {
                match opcode {
                    $(Opcode::$name => Instruction::$name $((
                        $(Operand::from_bits(reader.read(OperandKind::$kind))),+
                    ))?,)+
                }
            }

            /// The opcode, and the bits of each of its [operands](Opcode::operands) followed by zeros.
            pub fn to_parts(self) -> (Opcode, [u32; MAX_OPERANDS]) {
                match self {
                    $(Instruction::$name $(($($operand),+))? => {
                        (Opcode::$name, $crate::table::padded([$($($operand.to_bits()),+)?]))
                    })+
                }
            }
        }
    };
}

pub(crate) use instructions;

pub(crate) const MAX_OPERANDS: usize = 5;

pub(crate) fn padded<const N: usize>(bits: [u32; N]) -> [u32; MAX_OPERANDS] {
    let mut all = [0; MAX_OPERANDS];
    all[..N].copy_from_slice(&bits);
    all
}
