//! The global scope: the global object, and the lexical declarations of scripts.

use std::cell::RefCell;

use rustc_hash::{FxHashMap, FxHashSet};
use surmise_js_bytecode::{GlobalDeclarations, Text};

use crate::blueprint::Intrinsic;
use crate::cx::Cx;
use crate::error::{Completion, ErrorKind, Result, Thrown};
use crate::feedback::GlobalCache;
use crate::handle::Value;
use crate::heap::{Gc, Heap, Variable, Visitor};
use crate::key::Key;
use crate::object::{Attributes, Descriptor, Object};
use crate::raw::Raw;
use crate::vm::Vm;

#[derive(Clone, Copy)]
struct Lexical {
    variable: Gc<Variable>,
    is_constant: bool,
}

pub struct Globals {
    lexicals: RefCell<FxHashMap<Raw, Lexical>>,
    /// What an empty cache points at.
    pub missing: Gc<Variable>,
}

impl Globals {
    pub fn new(heap: &Heap) -> Globals {
        Globals { lexicals: RefCell::default(), missing: Variable::new(heap, Raw::HOLE) }
    }

    fn lexical(&self, name: Raw) -> Option<Lexical> {
        self.lexicals.borrow().get(&name).copied()
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        visitor.visit_old(self.missing.raw());
        for (&name, lexical) in self.lexicals.borrow().iter() {
            visitor.visit_old(name);
            visitor.visit_old(lexical.variable.raw());
        }
    }
}

impl<'s> Cx<'s> {
    /// The global object.
    pub fn global(&self) -> Object<'s> {
        self.intrinsic(Intrinsic::Global)
    }

    #[cold]
    pub(crate) fn not_defined(&self, name: Key<'_>) -> Thrown {
        self.throw_error(
            ErrorKind::Reference,
            format_args!("{} is not defined", name.describe(self)),
        )
    }

    /// The variable that a name means and whether it can be assigned, unless it needs a lookup.
    fn global_variable(&self, name: Key<'_>) -> Result<Option<(Gc<Variable>, bool)>> {
        match self.vm.global_variable(name.raw()) {
            Some((variable, _)) if variable.value.get() == Raw::HOLE => {
                Err(self.uninitialized(&name.describe(self)))
            }
            found => Ok(found),
        }
    }
}

impl Vm {
    /// The variable that a name means, initialized or not, and whether it can be assigned.
    pub fn global_variable(&self, name: Raw) -> Option<(Gc<Variable>, bool)> {
        if let Some(lexical) = self.globals.lexical(name) {
            return Some((lexical.variable, !lexical.is_constant));
        }
        let global = self.intrinsic(Intrinsic::Global);
        let shape = global.full_shape(self);
        let (position, attributes) = shape.find(name)?;
        Some((
            global.read(shape.location(position)).downcast()?,
            attributes.has(Attributes::WRITABLE),
        ))
    }
}

pub fn load_global<'s>(cx: &mut Cx<'s>, cache: &GlobalCache) -> Completion<'s> {
    cache.has_run.set(true);
    let name = Key(cx.root(cache.name));
    if let Some((variable, _)) = cx.global_variable(name)? {
        cache.variable.word.set(variable.raw());
        return Ok(cx.root(variable.value.get()));
    }
    match cx.global().get_if_present(cx, name)? {
        None if !cache.is_lenient => Err(cx.not_defined(name)),
        found => Ok(found.into()),
    }
}

pub fn store_global<'s>(cx: &mut Cx<'s>, value: Value<'s>, cache: &GlobalCache) -> Completion<'s> {
    cache.has_run.set(true);
    let (name, global) = (Key(cx.root(cache.name)), cx.global());
    if let Some((variable, true)) = cx.global_variable(name)? {
        variable.assign(cx.vm, value.raw());
        // A cached store does not check whether it ends the variable's being a constant.
        if !variable.is_constant() {
            cache.variable.word.set(variable.raw());
        }
    } else if cx.vm.globals.lexical(name.raw()).is_some() {
        return Err(
            cx.type_error(format_args!("Assignment to the constant '{}'", name.describe(cx)))
        );
    } else if cache.is_lenient {
        global.try_set(cx, name, value, global.0)?;
    } else if global.has(cx, name)? {
        global.set(cx, name, value)?;
    } else {
        return Err(cx.not_defined(name));
    }
    Ok(value)
}

/// GlobalDeclarationInstantiation, and the part of EvalDeclarationInstantiation that is like it.
pub fn declare_globals(cx: &mut Cx<'_>, declarations: &GlobalDeclarations) -> Result<()> {
    let (vm, global) = (cx.vm, cx.global());
    let keys = |cx: &Cx<'_>, names: &[Text]| -> Vec<Raw> {
        names.iter().map(|name| cx.root(vm.atom(name)).raw()).collect()
    };
    let (functions, variables) =
        (keys(cx, &declarations.functions), keys(cx, &declarations.variables));
    let lexicals: Vec<_> = declarations
        .lexicals
        .iter()
        .map(|(name, is_constant)| (vm.atom(name), *is_constant))
        .collect();
    let attributes_of = |name: Raw| global.gc().own(vm, name).attributes();
    let is_extensible = global.is_extensible(cx)?;
    let refuse = |kind, name: Raw, why: &str| {
        cx.throw_error(kind, format_args!("'{}' {why}", Key(cx.root(name)).describe(cx)))
    };

    let lexical_names = || lexicals.iter().map(|(name, _)| name);
    let is_restricted =
        |name: &&Raw| attributes_of(**name).is_some_and(|it| !it.has(Attributes::CONFIGURABLE));
    let redeclared = lexical_names()
        .chain(&functions)
        .chain(&variables)
        .find(|&&name| vm.globals.lexical(name).is_some());
    if let Some(&name) = redeclared.or_else(|| lexical_names().find(is_restricted)) {
        return Err(refuse(ErrorKind::Syntax, name, "has already been declared"));
    }
    let is_replaceable = |it: Attributes| {
        it.has(Attributes::CONFIGURABLE)
            || it.has(Attributes::WRITABLE) && it.has(Attributes::ENUMERABLE)
    };
    let blocked_function =
        functions.iter().find(|&&name| !attributes_of(name).map_or(is_extensible, is_replaceable));
    let blocked_variable =
        variables.iter().find(|&&name| !is_extensible && attributes_of(name).is_none());
    if let Some(&name) = blocked_function.or(blocked_variable) {
        return Err(refuse(ErrorKind::Type, name, "cannot be declared on the global object"));
    }

    let own_lexicals: FxHashSet<Raw> = lexical_names().copied().collect();
    let block_functions = keys(cx, &declarations.block_functions).into_iter();
    let block_functions = block_functions.filter(|name| {
        is_extensible && !own_lexicals.contains(name) && vm.globals.lexical(*name).is_none()
    });
    for name in block_functions.chain(functions).chain(variables) {
        if attributes_of(name).is_none() {
            global.gc().put(
                vm,
                name,
                Attributes::PLAIN.with(Attributes::CONFIGURABLE, declarations.deletable),
                Raw::UNDEFINED,
            );
        }
    }
    for (name, is_constant) in lexicals {
        global.gc().renew_variable(vm, name);
        vm.globals
            .lexicals
            .borrow_mut()
            .insert(name, Lexical { variable: Variable::new(&vm.heap, Raw::HOLE), is_constant });
    }
    Ok(())
}

impl Gc<crate::object::ObjectCell> {
    /// Moves a global property to a new variable, so that the caches that hold the old one miss.
    fn renew_variable(self, vm: &Vm, name: Raw) {
        let shape = self.full_shape(vm);
        if let Some(location) = shape.find(name).map(|(position, _)| shape.location(position))
            && let Some(old) = self.read(location).downcast::<Variable>()
        {
            self.write(vm, location, Variable::new(&vm.heap, old.value.get()).raw());
            old.assign(vm, Raw::HOLE);
        }
    }
}

pub fn initialize_global(cx: &mut Cx<'_>, name: Value<'_>, value: Value<'_>) -> Result<()> {
    let lexical = cx.vm.globals.lexical(name.raw()).expect("the script has declared it");
    lexical.variable.assign(cx.vm, value.raw());
    Ok(())
}

/// CreateGlobalFunctionBinding.
pub fn define_global_function<'s>(
    cx: &mut Cx<'s>,
    name: Value<'s>,
    function: Value<'s>,
    is_deletable: bool,
) -> Result<()> {
    let descriptor = match cx.global().own_property(cx, Key(name))? {
        Some(existing) if existing.configurable == Some(false) => {
            Descriptor { value: Some(function), ..Descriptor::default() }
        }
        _ => Descriptor::data(
            function,
            Attributes::PLAIN.with(Attributes::CONFIGURABLE, is_deletable),
        ),
    };
    cx.global().define(cx, Key(name), descriptor)
}

pub fn store_global_var<'s>(cx: &mut Cx<'s>, name: Value<'s>, value: Value<'s>) -> Result<bool> {
    let global = cx.global();
    Ok(cx.vm.globals.lexical(name.raw()).is_none()
        && global.try_set(cx, Key(name), value, global.0)?)
}

pub fn delete_global<'s>(cx: &mut Cx<'s>, name: Value<'s>) -> Result<bool> {
    Ok(cx.vm.globals.lexical(name.raw()).is_none() && cx.global().try_delete(cx, Key(name))?)
}
