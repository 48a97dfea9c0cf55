//! Compiled functions as an ELF object, for a system linker.

use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::Range;

use object::write::{
    Object, Relocation, SectionId, StandardSection, Symbol, SymbolId, SymbolSection,
};
use object::{Architecture, BinaryFormat, Endianness, FileFlags, RelocationFlags, SectionKind};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};
use surmise_codegen::{CompiledFunction, Linked};
use surmise_ir::Declarations;

use crate::{Compiler, Target};

impl Compiler {
    /// Writes `functions` as a relocatable ELF object with a global symbol for each.
    ///
    /// The object has the code alone: no tables of traps, handlers or safepoints. For use outside
    /// Surmise's runtime, compile with [`Options::standalone`](crate::Options::standalone).
    ///
    /// # Errors
    /// If writing fails.
    pub fn write_object(
        &self,
        declarations: &Declarations,
        functions: Vec<CompiledFunction>,
        output: impl Write,
    ) -> io::Result<()> {
        let target = self.options().target;
        let linkage = target.back_end().map_err(io::Error::other)?;
        let mut object = empty_object(target);
        let text = object.section_id(StandardSection::Text);
        // Without this note, linkers make the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);

        // A routine and a symbol of the VM's may have one name, and are then the same thing.
        let mut ids = HashMap::new();
        let mut id_of = |object: &mut Object<'_>, linked: Linked| {
            *ids.entry(linked.name(declarations))
                .or_insert_with_key(|name| add_symbol(object, name))
        };
        for CompiledFunction { symbol, code, data, relocations, .. } in functions {
            let id = id_of(&mut object, Linked::Symbol(symbol));
            object.symbol_mut(id).kind = SymbolKind::Text;
            let start = object.add_symbol_data(id, text, &code, CompiledFunction::ALIGNMENT as u64);
            object.symbol_mut(id).value |= linkage.entry_bit() as u64;
            if target.is_armv7() {
                map_thumb_code(&mut object, text, start, &data);
            }
            for reference in relocations {
                let symbol = id_of(&mut object, reference.target);
                for part in linkage.elf_relocations(reference.kind) {
                    let offset = start + u64::from(reference.offset + part.offset);
                    let flags = RelocationFlags::Elf { r_type: elf::RelocationType(part.kind) };
                    let relocation = Relocation { offset, symbol, addend: part.addend, flags };
                    object.add_relocation(text, relocation).map_err(io::Error::other)?;
                }
            }
        }
        object.write_stream(output).map_err(|error| io::Error::other(error.to_string()))
    }
}

fn empty_object(target: Target) -> Object<'static> {
    let (architecture, e_flags) = match target {
        Target::Aarch64 => (Architecture::Aarch64, 0),
        Target::Armv7 | Target::Armv7Ve => {
            (Architecture::Arm, elf::EF_ARM_EABI_VER5.0 | elf::EF_ARM_ABI_FLOAT_HARD)
        }
        Target::X86_64 | Target::X86_64V3 => (Architecture::X86_64, 0),
    };
    let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
    object.flags = FileFlags::Elf {
        os_abi: elf::ELFOSABI_NONE,
        abi_version: 0,
        e_flags: elf::FileFlags(e_flags),
    };
    object
}

/// Adds the symbols that tell linkers and debuggers which bytes of a function are instructions.
fn map_thumb_code(object: &mut Object<'_>, text: SectionId, start: u64, data: &[Range<u32>]) {
    let changes = data.iter().flat_map(|data| [("$d", data.start), ("$t", data.end)]);
    for (name, offset) in [("$t", 0)].into_iter().chain(changes) {
        let id = add_symbol(object, name);
        let symbol = object.symbol_mut(id);
        (symbol.kind, symbol.scope) = (SymbolKind::Label, SymbolScope::Compilation);
        (symbol.section, symbol.value) = (SymbolSection::Section(text), start + u64::from(offset));
    }
}

fn add_symbol(object: &mut Object<'_>, name: &str) -> SymbolId {
    object.add_symbol(Symbol {
        // ELF ends each name at a zero byte.
        name: name.replace('\0', "\\0").into_bytes(),
        value: 0,
        size: 0,
        kind: SymbolKind::Unknown,
        scope: SymbolScope::Dynamic,
        weak: false,
        section: SymbolSection::Undefined,
        flags: SymbolFlags::None,
    })
}
