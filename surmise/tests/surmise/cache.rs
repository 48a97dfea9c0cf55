//! Which runs share which layers of the cache.

use surmise::cache::{Key, Layer, ProgramCache, Store};
use surmise::ir::Module;
use surmise::{Compiler, Options, Target};
use tempfile::TempDir;

use crate::harness::parse;

const TEXT: &str = include_str!("passes/hoisting.sir");

fn options(target: Target) -> Options {
    Options { target, verify: true, ..Options::default() }
}

fn compiler(folder: &TempDir, options: Options) -> Compiler {
    Compiler::new(options).with_cache(Store::open(folder.path().join("cache")).unwrap()).unwrap()
}

fn open(folder: &TempDir, options: Options) -> ProgramCache {
    compiler(folder, options).open_cache(Key::new("program")).unwrap()
}

fn key(index: usize) -> Key {
    Key::new(index.to_le_bytes())
}

/// Stores every layer of every function, as compiled for x86-64.
fn filled(module: &Module) -> TempDir {
    let folder = TempDir::new().unwrap();
    let compiler = compiler(&folder, options(Target::X86_64));
    let cache = compiler.open_cache(Key::new("program")).unwrap();
    let stored = compiler.for_each(module.functions.len(), |session, (), index| {
        let unit = session.load(&module.declarations, &module.functions[index])?.optimize()?;
        cache.put_data(key(index), b"data");
        cache.put_profile(key(index), b"profile");
        cache.put_ir(key(index), &module.declarations, unit.function(), b"about the IR");
        unit.compile().map(|code| cache.put_code(key(index), &code, b"about the code"))
    });
    stored.unwrap();
    folder
}

/// Whether the first function has data, a profile, IR and code.
fn layers(cache: &ProgramCache) -> [bool; 4] {
    [
        cache.data(key(0)).inspect(|bytes| assert_eq!(&bytes[..], b"data")).is_some(),
        cache.profile(key(0)).inspect(|bytes| assert_eq!(&bytes[..], b"profile")).is_some(),
        cache.ir(key(0)).inspect(|ir| assert_eq!(ir.notes, b"about the IR")).is_some(),
        cache.code(key(0)).inspect(|code| assert_eq!(code.notes, b"about the code")).is_some(),
    ]
}

#[test]
fn each_layer_depends_on_its_own_options() {
    let (folder, same) = (filled(&parse(TEXT)), options(Target::X86_64));
    let layers = |options| layers(&open(&folder, options));
    let jobs = 7.try_into().unwrap();
    assert_eq!(layers(Options { jobs, time_phases: true, ..same.clone() }), [true; 4]);
    assert_eq!(layers(options(Target::X86_64V3)), [true, true, true, false]);
    assert_eq!(layers(options(Target::Armv7)), [true, true, true, false]);
    assert_eq!(layers(Options { standalone: true, ..same.clone() }), [true, true, true, false]);
    assert_eq!(layers(Options { verify: false, ..same }), [true, true, false, false]);
}

#[test]
fn a_removed_layer_stays_removed() {
    let folder = filled(&parse(TEXT));
    let open = || open(&folder, options(Target::X86_64));
    for (index, layer) in [Layer::Data, Layer::Profile, Layer::Ir, Layer::Code].iter().enumerate() {
        open().remove(*layer, key(0));
        assert_eq!(layers(&open()), [0, 1, 2, 3].map(|other| other > index));
    }
    assert!(open().code(key(1)).is_some());
}

#[test]
fn cached_ir_gives_every_target_the_code_of_a_cold_run() {
    let module = parse(TEXT);
    let folder = filled(&module);
    for &target in Target::ALL {
        let (cold, cache) = (Compiler::new(options(target)), open(&folder, options(target)));
        let warm = cold.for_each(module.functions.len(), |session, (), index| {
            session.load(&module.declarations, &cache.ir(key(index)).unwrap().function)?.compile()
        });
        assert_eq!(warm.unwrap(), cold.compile_module(&module).unwrap(), "{target}");
    }
}

#[test]
fn a_module_is_compiled_once_for_each_target() {
    let (folder, mut module) = (TempDir::new().unwrap(), parse(TEXT));
    let hits = |module: &Module, target| {
        let compiler = compiler(&folder, options(target));
        let expected = Compiler::new(options(target)).compile_module(module).unwrap();
        assert_eq!(compiler.compile_module(module).unwrap(), expected);
        compiler.cache_hits()
    };
    let count = module.functions.len();
    for expected in [0, count] {
        Target::ALL.iter().for_each(|&target| assert_eq!(hits(&module, target), expected));
    }
    module.functions[1].nodes.positions.values_mut().fill(12_345);
    assert_eq!(hits(&module, Target::Aarch64), count - 1);
    module.declarations.pin_registers(2).unwrap();
    assert_eq!(hits(&module, Target::Aarch64), 0);
}
