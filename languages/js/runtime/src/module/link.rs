//! Linking: loads what a module needs, and binds each import to the variable of an export.

use std::collections::BTreeSet;
use std::rc::Rc;

use rustc_hash::FxHashSet;
use surmise_js_bytecode::{ExportTarget, FunctionId, Text};

use super::{Module, Status};
use crate::cx::Cx;
use crate::error::{ErrorKind, Result};
use crate::heap::{Gc, Store, Variable};
use crate::key::Name;
use crate::object::{Attributes, Class};
use crate::raw::Raw;
use crate::string::Chars;

/// What the name of an export stands for.
#[derive(Clone, Copy, PartialEq)]
enum Resolution {
    Missing,
    Ambiguous,
    /// A slot of the context of a module.
    Binding(usize, u32),
    Namespace(usize),
}

impl Module {
    fn dependency(&self, cx: &Cx<'_>, request: usize) -> Rc<Module> {
        cx.vm.modules.get(self.dependencies.borrow()[request])
    }

    fn context(&self) -> Gc<Store> {
        self.context.get().cast()
    }

    /// ResolveExport.
    fn resolve(
        &self,
        cx: &Cx<'_>,
        name: &Text,
        visited: &mut FxHashSet<(usize, Text)>,
    ) -> Result<Resolution> {
        cx.check_recursion()?;
        if !visited.insert((self.id, name.clone())) {
            return Ok(Resolution::Missing);
        }
        match self.exports.get(name) {
            Some(&ExportTarget::Local(slot)) => return Ok(Resolution::Binding(self.id, slot)),
            Some(ExportTarget::Foreign(request, name)) => {
                return self.resolve_import(cx, *request, name.as_ref(), visited);
            }
            None if *name == "default".into() => return Ok(Resolution::Missing),
            None => {}
        }
        let mut found = Resolution::Missing;
        for &request in &self.record.star_exports {
            match self.dependency(cx, request).resolve(cx, name, visited)? {
                Resolution::Missing => {}
                other if found == Resolution::Missing || found == other => found = other,
                _ => return Ok(Resolution::Ambiguous),
            }
        }
        Ok(found)
    }

    fn resolve_import(
        &self,
        cx: &Cx<'_>,
        request: usize,
        name: Option<&Text>,
        visited: &mut FxHashSet<(usize, Text)>,
    ) -> Result<Resolution> {
        let dependency = self.dependency(cx, request);
        name.map_or(Ok(Resolution::Namespace(dependency.id)), |name| {
            dependency.resolve(cx, name, visited)
        })
    }

    /// The variable that an import means, or a `SyntaxError`.
    fn imported_variable(
        &self,
        cx: &Cx<'_>,
        request: usize,
        name: Option<&Text>,
    ) -> Result<Gc<Variable>> {
        let resolution = self.resolve_import(cx, request, name, &mut FxHashSet::default())?;
        variable(cx, resolution)?.ok_or_else(|| {
            let problem = if resolution == Resolution::Missing { "no" } else { "more than one" };
            let (specifier, importer, name) = (
                &self.record.requests[request],
                &self.script.referrer,
                name.cloned().unwrap_or_default(),
            );
            cx.throw_error(
                ErrorKind::Syntax,
                format_args!(
                    "'{specifier}' has {problem} export named '{name}', which '{importer}' imports"
                ),
            )
        })
    }

    /// GetExportedNames, in order, with those that turn out to be ambiguous.
    fn exported_names(self: &Rc<Self>, cx: &Cx<'_>) -> BTreeSet<Text> {
        let (mut names, mut visited, mut pending) =
            (BTreeSet::new(), FxHashSet::default(), vec![Rc::clone(self)]);
        while let Some(module) = pending.pop() {
            if visited.insert(module.id) {
                names.extend(module.exports.keys().cloned());
                pending.extend(
                    module
                        .record
                        .star_exports
                        .iter()
                        .map(|&request| module.dependency(cx, request)),
                );
            }
        }
        names
    }
}

fn variable(cx: &Cx<'_>, resolution: Resolution) -> Result<Option<Gc<Variable>>> {
    match resolution {
        Resolution::Missing | Resolution::Ambiguous => Ok(None),
        Resolution::Binding(id, slot) => {
            Ok(Some(cx.vm.modules.get(id).context().get(slot + 1).cast()))
        }
        Resolution::Namespace(id) => namespace(cx, &cx.vm.modules.get(id)).map(Some),
    }
}

/// GetModuleNamespace, as the variable that holds the object.
pub(super) fn namespace(cx: &Cx<'_>, module: &Rc<Module>) -> Result<Gc<Variable>> {
    if let Some(variable) = module.namespace.get().downcast() {
        return Ok(variable);
    }
    let (vm, object) = (cx.vm, cx.blank(Class::Namespace, None));
    module.namespace.set(Variable::new(&vm.heap, object.raw()).raw());
    for name in module.exported_names(cx) {
        if let Some(variable) = variable(cx, module.resolve(cx, &name, &mut FxHashSet::default())?)?
        {
            let attributes = Attributes::WRITABLE | Attributes::ENUMERABLE | Attributes::VARIABLE;
            object.put(vm, vm.key_of_chars(Chars::Utf16(name.units())), attributes, variable.raw());
        }
    }
    object.put(vm, vm.name(Name::ToStringTag), Attributes::FIXED, cx.string("Module").0.raw());
    object.forbid_extensions(vm);
    Ok(module.namespace.get().cast())
}

/// Links a module and all that it needs. If that fails, none of them counts as linked.
pub(super) fn link(cx: &mut Cx<'_>, root: &Rc<Module>) -> Result<()> {
    let (mut unlinked, mut visited, mut pending) =
        (Vec::new(), FxHashSet::default(), vec![Rc::clone(root)]);
    while let Some(module) = pending.pop() {
        if module.status.get() == Status::Unlinked && visited.insert(module.id) {
            let find =
                |specifier: &Text| cx.find_module(&module.script.referrer, &specifier.to_string());
            let dependencies =
                module.record.requests.iter().map(find).collect::<Result<Vec<_>>>()?;
            module
                .dependencies
                .replace(dependencies.iter().map(|dependency| dependency.id).collect());
            pending.extend(dependencies);
            unlinked.push(module);
        }
    }
    for module in &unlinked {
        for export in &module.record.exports {
            if let ExportTarget::Foreign(request, name) = &export.target {
                module.imported_variable(cx, *request, name.as_ref())?;
            }
        }
        for import in &module.record.imports {
            let variable: Raw =
                module.imported_variable(cx, import.request, import.name.as_ref())?.raw();
            module.context().set(&cx.vm.heap, import.slot + 1, variable);
        }
    }
    for module in &unlinked {
        let cx = &mut cx.scope();
        cx.call(
            cx.top_level(&module.script, FunctionId::MODULE_HOISTING, module.context.get()),
            (),
            &[],
        )?;
    }
    unlinked.iter().for_each(|module| module.status.set(Status::Linked));
    Ok(())
}
