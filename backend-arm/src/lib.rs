//! Surmise's ARM back ends.
