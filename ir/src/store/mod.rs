//! Dense tables keyed by typed 32-bit indices.

mod column;
mod lists;
mod set;

pub use column::Column;
pub use lists::Lists;
pub use set::Set;

/// A typed index into [`Column`]s, [`Lists`] and [`Set`]s.
pub trait Entity: Copy + Eq {
    /// The entity at `index`.
    fn new(index: usize) -> Self;
    /// This entity's place in its columns.
    fn index(self) -> usize;
}

/// Declares an [`Entity`] that prints as its prefix and index.
#[macro_export]
macro_rules! entity {
    ($(#[$attribute:meta])* $visibility:vis struct $name:ident = $prefix:literal;) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(u32);

        impl $name {
            /// Stands for no entity; it is in no column.
            $visibility const NONE: Self = Self(u32::MAX);

            /// This entity, unless it is [`Self::NONE`].
            #[inline]
            #[allow(dead_code)]
            $visibility fn some(self) -> Option<Self> {
                (self != Self::NONE).then_some(self)
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::NONE
            }
        }

        impl $crate::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }

            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }

        impl ::std::fmt::Display for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                write!(f, concat!($prefix, "{}"), self.0)
            }
        }

        impl ::std::fmt::Debug for $name {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(self, f)
            }
        }
    };
}
