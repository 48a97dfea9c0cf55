//! Modules: loading them, and what is kept for each.

mod evaluate;
mod link;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;
use surmise_js_bytecode::{ExportTarget, Goal, ModuleRecord, Source, Text};

use crate::cx::Cx;
use crate::error::{Completion, ErrorKind, Result};
use crate::function::NativeFunction;
use crate::handle::Value;
use crate::heap::{Store, Variable, Visitor};
use crate::object::{Attributes, Class, Object};
use crate::promise::{Capability, Promise};
use crate::raw::Raw;
use crate::script::Script;

/// Finds the modules that scripts import. Without one, every import fails.
pub trait ModuleLoader {
    /// The one name of the module that a specifier means in a script or module, or why there is none.
    fn resolve(&self, referrer: &str, specifier: &str) -> std::result::Result<String, String>;

    /// The text of a module whose name `resolve` gave, or why it cannot be read.
    fn load(&self, name: &str) -> std::result::Result<String, String>;
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Unlinked,
    Linked,
    Evaluating,
    EvaluatingAsync,
    Evaluated,
}

/// A Source Text Module Record. Modules refer to each other by their index.
struct Module {
    id: usize,
    script: Rc<Script>,
    record: ModuleRecord,
    exports: FxHashMap<Text, ExportTarget>,
    /// The module of each request, once all have been loaded.
    dependencies: RefCell<Vec<usize>>,
    status: Cell<Status>,
    evaluation: RefCell<evaluate::Progress>,
    context: Cell<Raw>,
    /// The variable that holds its namespace object, once something needs that.
    namespace: Cell<Raw>,
    meta: Cell<Raw>,
    /// What it threw, or the hole.
    error: Cell<Raw>,
    /// The promise of its evaluation, if that was asked for directly.
    promise: Cell<Raw>,
}

#[derive(Default)]
pub struct Modules {
    loader: RefCell<Option<Rc<dyn ModuleLoader>>>,
    all: RefCell<Vec<Rc<Module>>>,
    by_name: RefCell<FxHashMap<Rc<str>, usize>>,
    /// Orders the modules that wait for others.
    async_count: Cell<u64>,
}

impl Modules {
    fn get(&self, id: usize) -> Rc<Module> {
        Rc::clone(&self.all.borrow()[id])
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        for module in self.all.borrow().iter() {
            [&module.context, &module.namespace, &module.meta, &module.error, &module.promise]
                .into_iter()
                .for_each(|slot| visitor.visit(slot));
        }
    }
}

/// The steps of `import()`: once a job runs, load and evaluate; then give the namespace.
static LOAD_IMPORT: NativeFunction = NativeFunction::new("", 0, |cx, args| {
    let [referrer, specifier] = [0, 1].map(|index| cx.display(args.captured(cx, index)));
    cx.import(&referrer, &specifier).map(|promise| promise.0.0)
});

static GET_NAMESPACE: NativeFunction = NativeFunction::new("", 0, |cx, args| {
    let module = cx.vm.modules.get(args.captured(cx, 0).raw().low_bits() as usize);
    Ok(cx.root(link::namespace(cx, &module)?.value.get()))
});

impl<'s> Cx<'s> {
    /// Lets scripts import modules.
    pub fn set_module_loader(&self, loader: impl ModuleLoader + 'static) {
        self.vm.modules.loader.replace(Some(Rc::new(loader)));
    }

    /// Loads, links and starts a module that a specifier names. Returns a promise of its namespace.
    pub fn import(&mut self, referrer: &str, specifier: &str) -> Result<Promise<'s>> {
        let module = self.find_module(referrer, specifier)?;
        self.start_module(&module)
    }

    /// Like [`Self::import`], for a module whose text is given. Later imports of the name find it.
    pub fn evaluate_module(&mut self, name: &str, text: impl Into<String>) -> Result<Promise<'s>> {
        let module = self.add_module(name, text.into())?;
        self.start_module(&module)
    }

    fn start_module(&mut self, module: &Rc<Module>) -> Result<Promise<'s>> {
        link::link(self, module)?;
        let (evaluated, namespace) = (evaluate::evaluate(self, module)?, Promise::new(self));
        evaluated.then(
            self,
            self.closure(&GET_NAMESPACE, &[module.id.into()]).0,
            Value::UNDEFINED,
            Some(namespace.into()),
        );
        Ok(namespace)
    }

    fn find_module(&self, referrer: &str, specifier: &str) -> Result<Rc<Module>> {
        let modules = &self.vm.modules;
        let fail = |reason: String| {
            self.throw_error(
                ErrorKind::Error,
                format_args!("Cannot import '{specifier}' from '{referrer}': {reason}"),
            )
        };
        let loader = modules
            .loader
            .borrow()
            .clone()
            .ok_or_else(|| fail("this engine loads no modules".into()))?;
        let name = loader.resolve(referrer, specifier).map_err(fail)?;
        let known = modules.by_name.borrow().get(name.as_str()).copied();
        known.map_or_else(
            || self.add_module(&name, loader.load(&name).map_err(fail)?),
            |id| Ok(modules.get(id)),
        )
    }

    fn add_module(&self, name: &str, text: String) -> Result<Rc<Module>> {
        let (heap, modules) = (&self.vm.heap, &self.vm.modules);
        let script = self.parse(Source::new(name, text), Goal::Module, name.into())?;
        let record = script.unit.module_record().expect("it was parsed as a module");
        // The first value of a context is its parent.
        let context = Store::filled(heap, record.context_size + 1, Raw::UNDEFINED);
        for export in &record.exports {
            if let ExportTarget::Local(slot) = export.target {
                context.set(heap, slot + 1, Variable::new(heap, Raw::UNDEFINED).raw());
            }
        }
        let id = modules.all.borrow().len();
        modules.by_name.borrow_mut().insert(Rc::clone(&script.referrer), id);
        let module = Rc::new(Module {
            id,
            exports: record
                .exports
                .iter()
                .map(|export| (export.name.clone(), export.target.clone()))
                .collect(),
            script,
            record,
            dependencies: RefCell::default(),
            status: Cell::new(Status::Unlinked),
            evaluation: RefCell::default(),
            context: context.raw().into(),
            namespace: Cell::default(),
            meta: Cell::default(),
            error: Raw::HOLE.into(),
            promise: Cell::default(),
        });
        modules.all.borrow_mut().push(Rc::clone(&module));
        Ok(module)
    }
}

/// `import(specifier)`
pub fn import_dynamically<'s>(cx: &mut Cx<'s>, specifier: Value<'s>) -> Completion<'s> {
    let promise = Promise::new(cx);
    match specifier.to_string(cx) {
        Ok(specifier) => {
            let load = cx.closure(&LOAD_IMPORT, &[cx.string(&cx.active_referrer()).0, specifier.0]);
            Promise::of(cx, Value::UNDEFINED)?.then(
                cx,
                load.0,
                Value::UNDEFINED,
                Some(promise.into()),
            );
        }
        Err(thrown) => Capability::from(promise).complete(cx, Err(thrown))?,
    }
    Ok(promise.0.0)
}

/// `import.meta`, whose `filename` is the name of the module.
pub fn import_meta<'s>(cx: &mut Cx<'s>) -> Result<Object<'s>> {
    let name = cx.active_referrer();
    let module = cx.vm.modules.get(cx.vm.modules.by_name.borrow()[&name]);
    if module.meta.get() == Raw::UNDEFINED {
        let meta = cx.instance(Class::Ordinary, None);
        meta.insert(cx, "filename", cx.string(&name), Attributes::PLAIN);
        module.meta.set(meta.0.raw());
    }
    Ok(Object(cx.root(module.meta.get())))
}
