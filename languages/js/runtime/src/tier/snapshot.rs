//! Gathers what one compilation reads: a function, and the callees that may be worth inlining.

use surmise_js_bytecode::Constant;

use super::{
    Callee, Fact, Function, FunctionKey, Input, Jit, Plan, Shapes, Site, Unit, Unvisited, observe,
};
use crate::blueprint::CommonShape;
use crate::function::Code;
use crate::heap::Gc;
use crate::vm::Vm;

/// A callee with this many bytes of bytecode is offered to the inliner from any site.
const SMALL_BYTES: usize = 64;
/// A larger one is offered from a site that runs in at least one of this many calls of its function.
const RARITY: u32 = 4;
const CALLEE_BYTES: usize = 400;
const TOTAL_BYTES: usize = 2400;

const COMMON_SHAPES: [CommonShape; 5] = [
    CommonShape::Object,
    CommonShape::Array,
    CommonShape::Function,
    CommonShape::SloppyArguments,
    CommonShape::StrictArguments,
];

impl Jit {
    pub(super) fn input(&self, vm: &Vm, code: Gc<Code>, unit: Unit, unvisited: Unvisited) -> Input {
        let (mut functions, mut next, mut room) = (vec![self.function(vm, code)], 0, TOTAL_BYTES);
        while let Some(caller) = functions.get(next).filter(|_| unvisited != Unvisited::Generic) {
            for (key, is_frequent) in callees(caller) {
                let is_new = functions.iter().all(|function| function.key != key);
                let Some(callee) = is_new.then(|| self.code(vm, key)).flatten() else { continue };
                let size = callee.link(vm).bytecode.code.len();
                let limit = if is_frequent { CALLEE_BYTES } else { SMALL_BYTES };
                if size <= limit.min(room) && may_be_inlined(callee) {
                    functions.push(self.function(vm, callee));
                    room -= size;
                }
            }
            next += 1;
        }
        Input {
            unit,
            functions,
            common_shapes: COMMON_SHAPES.map(|it| (it, vm.common_shape(it).key)).into(),
            unvisited,
            has_plain_indices: self.is_true(vm, Fact::PlainIndices),
            has_plain_iteration: self.is_true(vm, Fact::PlainIteration),
        }
    }

    fn function(&self, vm: &Vm, code: Gc<Code>) -> Function {
        let (function, bytecode) = (code.function(), code.link(vm).bytecode.clone());
        self.keep(code.raw());
        self.observed.borrow_mut().insert(function.key());
        let inner = bytecode.constants.iter().filter_map(|constant| match constant {
            Constant::Function(id, _) => Some((id.0, function.script.unit.function(*id))),
            _ => None,
        });
        Function {
            key: function.key(),
            name: code.describe(vm),
            info: function.info.clone(),
            coroutines: inner
                .filter(|(_, it)| it.is_async || it.is_generator)
                .map(|it| it.0)
                .collect(),
            may_be_inlined: may_be_inlined(code),
            profile: observe::profile(vm, code),
            bytecode,
        }
    }
}

fn may_be_inlined(code: Gc<Code>) -> bool {
    let function = code.function();
    let (info, bytecode) = (&function.info, &function.linked().bytecode);
    bytecode.code.len().max(bytecode.register_count as usize) <= CALLEE_BYTES
        && !info.is_async
        && !info.is_generator
}

/// The functions that one calls, the most frequent first, and whether each call is frequent.
fn callees(caller: &Function) -> Vec<(FunctionKey, bool)> {
    let (mut found, calls) = (Vec::new(), caller.profile.calls);
    for (_, site) in &caller.profile.sites {
        match site {
            Site::Call(site) => found.extend(&site.targets),
            Site::Named(Shapes { cases, .. }) => {
                found.extend(cases.iter().filter_map(|case| match case.plan {
                    Plan::Accessor(callee) => Some((callee, calls)),
                    _ => None,
                }))
            }
            _ => {}
        }
    }
    found.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let of_script = |(callee, count): (Callee, u32)| match callee {
        Callee::Script(key) => Some((key, count >= calls / RARITY)),
        Callee::Native(_) => None,
    };
    found.into_iter().filter_map(of_script).collect()
}
