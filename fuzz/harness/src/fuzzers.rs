//! The fuzzers by name, and the files that hold their cases.
//!
//! A case lies in a folder that is named after its fuzzer. It holds the fuzzer's bytes, or else
//! text if it has the extension of the fuzzer's [`TextForm`].

use std::path::Path;
use std::{fs, io};

use crate::ir::Case;
use crate::{Checked, Scope, text, wasm};

/// A generator with its oracle.
#[derive(Clone, Copy, Debug)]
pub struct Fuzzer {
    /// The name of its target.
    pub name: &'static str,
    /// Checks the case that some bytes make.
    pub check: fn(&[u8], Scope) -> Checked,
    /// How its cases are kept without the generator, if they can be.
    pub text: Option<TextForm>,
}

/// Cases as source files, which stay the same when a generator changes.
#[derive(Clone, Copy, Debug)]
pub struct TextForm {
    /// The extension of such a file.
    pub extension: &'static str,
    /// Checks one.
    pub check: fn(&str, Scope),
    /// Whether a text is still a case now that it has lost these lines.
    pub survives: fn(&str, &[&str]) -> bool,
}

const fn generated_ir(check: fn(&str, Scope)) -> Option<TextForm> {
    Some(TextForm { extension: "sir", check, survives: Case::survives })
}

const ANY_IR: Option<TextForm> = Some(TextForm {
    extension: "sir",
    check: |text, scope| _ = text::check_reading(text, scope),
    survives: |_, _| true,
});

impl Fuzzer {
    /// Every fuzzer.
    pub const ALL: &[Self] = &[
        Self { name: "archive", check: crate::check_archive, text: ANY_IR },
        Self { name: "builder", check: crate::check_builder, text: None },
        Self {
            name: "encoding",
            check: crate::check_encoding,
            text: generated_ir(|text, scope| _ = Case::parse(text).check_encoding(scope)),
        },
        Self {
            name: "ir",
            check: crate::check_ir,
            text: generated_ir(|text, scope| _ = Case::parse(text).check_pipeline(scope)),
        },
        Self {
            name: "js",
            check: crate::check_js,
            text: Some(TextForm {
                extension: "js",
                check: |text, _| _ = surmise_fuzz_js::check_js_text(text),
                survives: |_, _| true,
            }),
        },
        Self { name: "managed", check: crate::check_managed, text: None },
        Self { name: "pack", check: crate::check_pack, text: None },
        Self {
            name: "passes",
            check: crate::check_passes,
            text: generated_ir(|text, scope| _ = Case::parse(text).check_passes(scope)),
        },
        Self {
            name: "registers",
            check: crate::check_registers,
            text: generated_ir(|text, scope| _ = Case::parse(text).check_registers(scope)),
        },
        Self { name: "text", check: crate::check_text, text: ANY_IR },
        Self {
            name: "wasm",
            check: crate::check_wasm,
            text: Some(TextForm {
                extension: "wat",
                check: |text, scope| _ = wasm::check_wat(text, scope),
                survives: wasm::is_module,
            }),
        },
    ];

    /// The fuzzer in whose folder `file` lies.
    pub fn of(file: &Path) -> Option<&'static Self> {
        let folder = file.parent()?.file_name()?;
        Self::ALL.iter().find(|fuzzer| folder == fuzzer.name)
    }

    /// Checks the case in `file`.
    ///
    /// # Errors
    /// If it cannot be read.
    ///
    /// # Panics
    /// If the check does.
    pub fn replay(&self, file: &Path, scope: Scope) -> io::Result<()> {
        match self.text.filter(|form| file.extension().is_some_and(|it| it == form.extension)) {
            Some(form) => (form.check)(&fs::read_to_string(file)?, scope),
            None => _ = (self.check)(&fs::read(file)?, scope),
        }
        Ok(())
    }
}
