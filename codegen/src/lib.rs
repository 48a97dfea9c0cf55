//! The target-independent half of Surmise's back ends.
