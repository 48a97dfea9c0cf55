//! Loaded classes. A class is loaded when its first instance is made, as in a JVM.

use std::ptr;

use crate::bytecode::{ClassId, Kind, MethodId, SelectorId};
use crate::vm::Vm;

/// It opens with what [`surmise::vm::Classes`] reads.
#[repr(C)]
pub struct Class {
    pub superclass: *const Class,
    pub methods: *const usize,
    pub interfaces: *const usize,
    pub id: ClassId,
    pub kind: Kind,
    pub fields: u32,
    /// For the interpreter: whether it is each class or interface, and its method for each selector.
    supertypes: Box<[bool]>,
    dispatch: Box<[Option<MethodId>]>,
    /// What `methods` and `interfaces` point to.
    tables: Vec<Vec<usize>>,
}

impl Class {
    pub fn is(&self, class: ClassId) -> bool {
        self.supertypes[class as usize]
    }

    pub fn method(&self, selector: SelectorId) -> Option<MethodId> {
        self.dispatch[selector as usize]
    }

    pub fn address(&self) -> usize {
        ptr::from_ref(self) as usize
    }
}

impl Vm {
    /// The class `id`, which this loads if need be. That may invalidate compiled code.
    #[inline]
    pub fn class(&self, id: ClassId) -> &Class {
        self.classes[id as usize].get().map_or_else(|| self.load(id), Box::as_ref)
    }

    pub fn loaded_classes(&self) -> impl Iterator<Item = &Class> {
        self.classes.iter().filter_map(|class| class.get().map(|class| &**class))
    }

    #[cold]
    fn load(&self, id: ClassId) -> &Class {
        let mut missing: Vec<_> = self.program.supertypes(id).collect();
        // A class is declared after its supertypes.
        missing.sort_unstable();
        missing.dedup();
        missing.retain(|&id| self.classes[id as usize].get().is_none());
        for id in missing {
            let class = self.classes[id as usize].get_or_init(|| Box::new(self.lay_out(id)));
            self.jit.get().inspect(|jit| jit.class_loaded(self, class));
        }
        self.class(id)
    }

    fn lay_out(&self, id: ClassId) -> Class {
        let (program, code) = (&self.program, self.program.class(id));
        let table_for = |class| -> Vec<_> {
            let methods = program.class(class).slots.iter().filter_map(|it| code.methods.get(it));
            methods.map(|&method| self.methods[method as usize].address()).collect()
        };
        let (methods, mut pairs, mut tables) = (table_for(id), Vec::new(), Vec::new());
        for &interface in &code.interfaces {
            let table = table_for(interface);
            pairs.extend([self.class(interface).address(), table.as_ptr() as usize]);
            tables.push(table);
        }
        pairs.push(0);
        let mut class = Class {
            superclass: code.superclass.map_or(ptr::null(), |parent| self.class(parent)),
            methods: methods.as_ptr(),
            interfaces: pairs.as_ptr(),
            id,
            kind: code.kind,
            fields: code.fields,
            supertypes: vec![false; program.classes.len()].into(),
            dispatch: (0..program.selectors.len() as u32)
                .map(|selector| code.methods.get(&selector).copied())
                .collect(),
            tables,
        };
        program.supertypes(id).for_each(|supertype| class.supertypes[supertype as usize] = true);
        class.tables.extend([methods, pairs]);
        class
    }
}
