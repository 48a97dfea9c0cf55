//! Loads and runs the code that Surmise compiles.
