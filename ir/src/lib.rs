//! Surmise's intermediate representation.
