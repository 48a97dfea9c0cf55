//! Compiled functions as an ELF object, for a system linker.

use std::io::{self, Write};

use object::write::{Object, Relocation, StandardSection, Symbol, SymbolId, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, RelocationFlags, SectionKind};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};
use surmise_codegen::{CompiledFunction, Linked};
use surmise_ir::{Column, Declarations};

use crate::Compiler;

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
        let architecture =
            if target.is_x86_64() { Architecture::X86_64 } else { Architecture::Aarch64 };
        let mut object = Object::new(BinaryFormat::Elf, architecture, Endianness::Little);
        let text = object.section_id(StandardSection::Text);
        // Without this note, linkers make the stack executable.
        object.add_section(Vec::new(), b".note.GNU-stack".to_vec(), SectionKind::Other);

        let (mut ids, mut throw) = (Column::default(), None);
        ids.reset(declarations.symbols().len(), None);
        let mut id_of = |object: &mut Object<'_>, linked| {
            let id =
                if let Linked::Symbol(symbol) = linked { &mut ids[symbol] } else { &mut throw };
            *id.get_or_insert_with(|| add_symbol(object, linked.name(declarations)))
        };
        for CompiledFunction { symbol, code, relocations, .. } in functions {
            let id = id_of(&mut object, Linked::Symbol(symbol));
            object.symbol_mut(id).kind = SymbolKind::Text;
            let start = object.add_symbol_data(id, text, &code, CompiledFunction::ALIGNMENT as u64);
            for reference in relocations {
                let symbol = id_of(&mut object, reference.target);
                for part in target.linkage().elf_relocations(reference.kind) {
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
