//! Surmise's x86-64 back end.
