//! Edited text IR, which must be refused or else be sound.

use arbitrary::Unstructured;
use surmise::ir::{Module, Op, verify_module};

use crate::{Checked, Report, Scope, check_module, ir_text};

/// Reads `bytes` as text, and also edits the words of the module that they generate.
///
/// # Panics
/// If parsing panics, or gives a module that does not round-trip or compile cleanly.
pub fn check_text(bytes: &[u8], scope: Scope) -> Checked {
    check_reading(&String::from_utf8_lossy(bytes), scope);
    let (edits, program) = bytes.split_at(bytes.len().min(80));
    let original = ir_text(program);
    let mut words: Vec<_> = original.split_inclusive([' ', ',', '\n', '.', '(', ')']).collect();
    let opcodes: Vec<_> = Op::ALL.iter().map(|op| format!("{op} ")).collect();

    let mut choices = Unstructured::new(edits);
    while !choices.is_empty() {
        let Ok((kind, at, from)) = choices.arbitrary::<(u8, u16, u16)>() else { break };
        let (at, from) = (usize::from(at) % words.len(), usize::from(from));
        let before = words[at];
        // A word that starts and ends alike is likely to parse in its place.
        let is_alike = |word: &&str| {
            word.get(..1) == before.get(..1) && word.chars().last() == before.chars().last()
        };
        let others = words.iter().copied().cycle().skip(from % words.len()).take(words.len());
        words[at] = match kind % 8 {
            0 => "",
            1 => words[from % words.len()],
            2 | 3 => &opcodes[from % opcodes.len()],
            _ => others.filter(is_alike).find(|&word| word != before).unwrap_or(before),
        };
        // Edits add up only while they go unnoticed, so that they reach ever deeper.
        if !check_reading(&words.concat(), scope) {
            words[at] = before;
        }
    }
    Checked::Compared
}

/// Tells whether the text was accepted.
pub(crate) fn check_reading(text: &str, scope: Scope) -> bool {
    let _report = Report::new(|| text.to_owned());
    let Ok(module) = Module::parse(text) else { return false };
    let printed = module.to_string();
    if verify_module(&module).is_err() {
        return false;
    }
    assert_eq!(Module::parse_verified(&printed).unwrap().to_string(), printed);
    check_module(&module, scope);
    true
}
