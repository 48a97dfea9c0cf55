//! Units are compiled once, wait for their symbols, and leave the cache when they are discarded.

use std::cell::Cell;
use std::path::Path;
use std::sync::Arc;

use surmise::cache::{Key, Layer, Store};
use surmise::ir::{Builder, Convention, Declarations, Signature, SignatureId, Symbol, Type};
use surmise::jit::{Abort, Binder, Binding, Deoptimization, EnteredBy, Host};
use surmise::tiers::{Linker, Root, Snapshot, Tiers};
use surmise::vm::{Description, Vm};
use surmise::{Compiler, Options};

/// A function that assumes `fact` and gives the address of `thing`. Only it declares those.
struct Source(Arc<Declarations>, SignatureId, Description);

impl Source {
    fn symbol(&self, name: &str) -> Symbol {
        self.0.find_symbol(name).unwrap()
    }
}

impl Vm for Source {
    fn description(&self) -> &Description {
        &self.2
    }
}

impl Snapshot for Source {
    fn declarations(&self) -> &Arc<Declarations> {
        &self.0
    }

    fn root(&self) -> Root {
        Root { symbol: self.symbol("function"), signature: self.1, locals: 0 }
    }

    fn build_root(&self, builder: &mut Builder<'_>) {
        builder.assume(self.symbol("fact"));
        let thing = builder.symbol(self.symbol("thing"));
        builder.return_(&[thing]);
    }
}

struct Run {
    tiers: Tiers<()>,
    base: Declarations,
    signature: SignatureId,
    thing: Cell<Option<usize>>,
    fact: Cell<bool>,
}

// SAFETY: the code reads through no address, and has no entry cell.
unsafe impl Binder<()> for Run {
    fn bind(&self, declarations: &Declarations, symbol: Symbol) -> Option<Binding> {
        match declarations.symbol_name(symbol) {
            "function" => Some(Binding::Address(8)),
            "thing" => self.thing.get().map(Binding::Address),
            _ => None,
        }
    }

    fn entered_by(&self, (): ()) -> EnteredBy {
        EnteredBy::Loop
    }
}

impl Linker<()> for Run {
    fn holds(&self, declarations: &Declarations, symbol: Symbol) -> bool {
        declarations.symbol_name(symbol) == "fact" && self.fact.get()
    }
}

impl Host for Run {
    fn resume(&self, frames: Deoptimization) -> Result<Vec<u64>, Abort> {
        Err(Abort::Deoptimized(frames))
    }
}

impl Run {
    fn new(folder: &Path, layer: Layer, thing: Option<usize>) -> Self {
        let mut base = Declarations::default();
        let signature = Signature::new(Convention::Fast, &[], &[Type::Ptr]);
        let signature = base.declare_signature(signature).unwrap();
        let store = Store::open(folder.join("cache")).unwrap();
        let compiler = Compiler::new(Options::default()).with_cache(store).unwrap();
        let cache = compiler.open_cache(Key::new("program")).unwrap();
        let mut tiers = Tiers::new(compiler, base.clone().into()).unwrap();
        tiers.use_cache(cache, layer, |()| Key::new("unit"));
        Self { tiers, base, signature, thing: thing.into(), fact: true.into() }
    }

    fn request(&self) {
        let mut declarations = self.base.clone();
        for name in ["thing", "fact", "function"] {
            declarations.declare_symbol(name);
        }
        let source = Source(declarations.into(), self.signature, Description::default());
        self.tiers.request((), self, || Some(source));
    }

    fn restore(&self) -> bool {
        self.tiers.restore((), &Description::default(), self)
    }

    fn result(&self) -> Option<u64> {
        let (code, mut values) = (self.tiers.code(())?, [0]);
        let entry = self.tiers.entry(self.signature).unwrap();
        // SAFETY: the code has this signature, and touches no memory.
        unsafe { self.tiers.runtime().enter_loop(self, &entry, code, &mut values) }?.unwrap();
        Some(values[0])
    }
}

#[test]
fn a_later_run_binds_the_symbols_that_a_snapshot_has_added() {
    for layer in [Layer::Ir, Layer::Code] {
        let folder = tempfile::tempdir().unwrap();
        let first = Run::new(folder.path(), layer, Some(16));
        assert!(!first.restore());
        first.request();
        first.request();
        assert_eq!((first.result(), first.tiers.stats().functions_compiled), (Some(16), 1));
        drop(first);

        let second = Run::new(folder.path(), layer, None);
        assert!(second.restore());
        assert_eq!(second.result(), None);
        second.thing.set(Some(24));
        second.tiers.recheck(&second);
        assert_eq!((second.result(), second.tiers.stats().functions_compiled), (Some(24), 0));
        second.fact.set(false);
        second.tiers.recheck(&second);
        assert_eq!(second.result(), None);
        assert!(second.tiers.forget_discarded());
        drop(second);

        assert!(!Run::new(folder.path(), layer, Some(16)).restore());
    }
}
