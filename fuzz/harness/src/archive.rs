//! Damaged IR archives, which must be refused or else be sound.

use surmise::ir::{Module, verify_module};
use surmise::{Error, code};

use crate::damage::Damage;
use crate::{Checked, Report, Scope, ir_text};

/// Reads `bytes` as an archive, and also damages the archive of the module that they generate.
///
/// # Panics
/// If reading panics, or gives a module that does not verify, round-trip or compile cleanly.
pub fn check_archive(bytes: &[u8], scope: Scope) -> Checked {
    check_reading(bytes, scope);
    let (damage, program) = bytes.split_at(bytes.len().min(24));
    let module = Module::parse(&ir_text(program)).unwrap();
    let mut archive = module.to_archive();
    assert_eq!(Module::from_archive(&archive).unwrap().to_archive(), archive);

    let mut choices = arbitrary::Unstructured::new(damage);
    while let Some(damage) = Damage::choose(&mut choices) {
        let before = archive.clone();
        damage.apply(&mut archive);
        // Damage adds up only while it goes unnoticed, so that it reaches ever deeper.
        if !check_reading(&archive, scope) {
            archive = before;
        }
    }
    Checked::Compared
}

/// Tells whether the archive was accepted.
fn check_reading(archive: &[u8], scope: Scope) -> bool {
    let Ok(module) = Module::from_archive(archive) else { return false };
    verify_module(&module).unwrap();
    let _report = Report::new(|| module.to_string());
    check_module(&module, scope);
    true
}

/// Takes any valid module through the pipeline, without running it.
///
/// # Panics
/// If it does not survive an archive, a pass breaks it, or the allocation checker objects.
pub fn check_module(module: &Module, scope: Scope) {
    let (text, again) = (module.to_string(), module.to_archive());
    assert_eq!(Module::from_archive(&again).unwrap().to_string(), text);
    for compiler in scope.compilers(Some(&(text.len() as u8))) {
        // It may be refused, as for a frame that is too large, but no phase may break it.
        let compiled = compiler.compile_module(module).map(drop);
        let is_broken = matches!(
            compiled,
            Err(Error::Pass { .. }
                | Error::Generate {
                    error: code::Error::Allocation { .. } | code::Error::Undefined(_),
                    ..
                })
        );
        assert!(!is_broken, "{compiled:?}");
    }
}
