//! A WebAssembly engine built on Surmise.
