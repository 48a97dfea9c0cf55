//! Generators and oracles for fuzzing Surmise.
