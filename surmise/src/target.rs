//! The machines that Surmise compiles for.

use std::fmt;

use surmise_codegen::{Backend, Generator, Linkage};

use crate::Error;

/// A machine running Linux.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Target {
    /// ARMv8.0-A in its 64-bit state.
    Aarch64,
    /// ARMv7-A with VFPv3-D16 and the hard-float convention. The code is Thumb-2.
    Armv7,
    /// ARMv7-A with hardware divide as well, as from the Cortex-A7 and A15 on.
    Armv7Ve,
    /// x86-64 with SSE4.2 and POPCNT: level 2 of the psABI.
    X86_64,
    /// x86-64 with BMI1, BMI2 and LZCNT as well, which level 3 includes.
    X86_64V3,
}

impl Target {
    /// Every target.
    pub const ALL: &[Self] =
        &[Self::Aarch64, Self::Armv7, Self::Armv7Ve, Self::X86_64, Self::X86_64V3];

    /// The most capable target that this machine runs.
    pub fn host() -> Self {
        Self::ALL.iter().copied().rfind(|target| target.runs_here()).unwrap_or(Self::X86_64)
    }

    /// Whether this machine runs the target's code.
    pub fn runs_here(self) -> bool {
        cfg_select! {
            target_arch = "x86_64" => {
                use std::arch::is_x86_feature_detected as has;
                let v2 = has!("sse4.2") && has!("popcnt");
                let v3 = v2 && has!("bmi1") && has!("bmi2") && has!("lzcnt");
                (self == Self::X86_64 && v2) || (self == Self::X86_64V3 && v3)
            }
            target_arch = "aarch64" => self == Self::Aarch64,
            target_arch = "arm" => self == Self::Armv7 || (self == Self::Armv7Ve && surmise_jit::divides_in_thumb_state()),
            _ => false,
        }
    }

    /// The target's name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Aarch64 => "aarch64",
            Self::Armv7 => "armv7",
            Self::Armv7Ve => "armv7ve",
            Self::X86_64 => "x86_64",
            Self::X86_64V3 => "x86_64_v3",
        }
    }

    /// The width of an address.
    pub fn pointer_bits(self) -> u32 {
        if self.is_armv7() { 32 } else { 64 }
    }

    /// Whether the instruction set is Thumb-2, with or without divide.
    pub fn is_armv7(self) -> bool {
        matches!(self, Self::Armv7 | Self::Armv7Ve)
    }

    /// Whether the instruction set is x86-64, at any level.
    pub fn is_x86_64(self) -> bool {
        matches!(self, Self::X86_64 | Self::X86_64V3)
    }

    pub(crate) fn back_end(self) -> Result<&'static dyn BackEnd, Error> {
        #[cfg(any(feature = "cross", target_arch = "aarch64"))]
        if self == Self::Aarch64 {
            return Ok(&surmise_backend_arm::A64);
        }
        #[cfg(any(feature = "cross", target_arch = "arm"))]
        if self.is_armv7() {
            use surmise_backend_arm::Thumb2;
            let divides = self == Self::Armv7Ve;
            return Ok(if divides {
                &Thumb2 { divides: true }
            } else {
                &Thumb2 { divides: false }
            });
        }
        #[cfg(any(feature = "cross", target_arch = "x86_64"))]
        if self.is_x86_64() {
            use surmise_backend_x64::{Level, X64};
            return Ok(if self == Self::X86_64V3 { &X64(Level::V3) } else { &X64(Level::V2) });
        }
        Err(Error::NoBackEnd(self))
    }

    /// How to link the code in this process.
    pub(crate) fn own_linkage(self) -> Result<&'static dyn Linkage, Error> {
        if self.runs_here() { Ok(self.back_end()?) } else { Err(Error::Foreign(self)) }
    }
}

/// All that a back end's crate gives.
pub(crate) trait BackEnd: Linkage {
    fn generator(&self) -> Box<dyn Generator>;
}

impl<T: surmise_codegen::Target + Linkage + Copy + 'static> BackEnd for T {
    fn generator(&self) -> Box<dyn Generator> {
        Box::new(Backend::new(*self))
    }
}

impl fmt::Display for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
