//! Benchmarks of Surmise.
