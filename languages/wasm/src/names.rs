//! Names a module's functions, for traps, listings and objects.

use wasmparser::{BinaryReader, ExternalKind, Name, NameSectionReader};

use crate::Program;

/// The most bytes of a name that go into a symbol.
const NAME_LIMIT: usize = 200;

/// Each body's symbol: its entry in the name section or else its first export, a dot and its index.
pub(crate) fn function_symbols(program: &Program) -> impl Iterator<Item = String> {
    let sections = &program.sections;
    let exports = sections.exports.iter().filter(|(_, (kind, _))| *kind == ExternalKind::Func);
    let exported = exports.rev().map(|(name, &(_, index))| (index, &**name));
    let named = sections.names.iter().flat_map(|range| read_names(program.bytes(range.clone())));
    let mut chosen = vec!["func"; sections.functions.len()];
    for (index, name) in exported.chain(named) {
        if let Some(place) = chosen.get_mut(index as usize) {
            *place = name;
        }
    }
    let symbol = |(index, name): (usize, &str)| {
        let symbol = format!("{}.{index}", &name[..name.floor_char_boundary(NAME_LIMIT)]);
        if symbol.contains(char::is_control) {
            symbol.replace(char::is_control, "?")
        } else {
            symbol
        }
    };
    chosen.into_iter().enumerate().skip(sections.imported_functions as usize).map(symbol)
}

/// A mistake in a custom section does not make a module invalid, so it only ends the names.
fn read_names(section: &[u8]) -> impl Iterator<Item = (u32, &str)> {
    let subsections = NameSectionReader::new(BinaryReader::new(section, 0)).map_while(Result::ok);
    let maps =
        subsections.filter_map(|it| if let Name::Function(map) = it { Some(map) } else { None });
    maps.flat_map(|map| map.into_iter().map_while(Result::ok)).map(|it| (it.index, it.name))
}
