//! Generated JavaScript, which every tier must run alike.

use crate::{Checked, Report, Scope};

/// Runs the program that `bytes` generate in the interpreter, optimized, from the cache and under
/// stress.
///
/// # Panics
/// If those disagree.
pub fn check_js(bytes: &[u8], _: Scope) -> Checked {
    let text = surmise_fuzz_js::js_text(bytes);
    let _report = Report::new(|| text.clone());
    surmise_fuzz_js::check_js_text(&text);
    Checked::Compared
}
