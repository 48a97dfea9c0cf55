//! Surmise's analyses and optimizations.
