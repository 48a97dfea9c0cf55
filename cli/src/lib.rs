//! The surmise command.
