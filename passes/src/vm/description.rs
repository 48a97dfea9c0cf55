//! What managed operations mean in one VM.

use std::collections::BTreeMap;

use surmise_ir::{
    Access, Builder, Convention, Declarations, Error, Heap, Helper, Node, Signature, Symbol, Type,
    Value,
};

use super::{
    Allocator, Classes, Initializer, Poller, ReadBarrier, Resolver, Tagging, ThinLocks,
    WriteBarrier,
};
use crate::Folder;

/// How a VM's values, objects and threads look. A part may be left out unless the code uses the
/// operations that its comment names.
///
/// The ready-made parts find the VM's thread in pinned register 0, and pass it to their helpers as
/// the first argument. Their expansions never throw: where one cannot go on, it deoptimizes.
#[derive(Default)]
pub struct Description {
    /// For `box`, `unbox` and their tests.
    pub tagging: Option<Box<dyn Tagging>>,
    /// For `allocate`.
    pub allocator: Option<Box<dyn Allocator>>,
    /// What follows a store of a reference into an object. Without it, nothing does.
    pub write_barrier: Option<Box<dyn WriteBarrier>>,
    /// How a reference is loaded. Without it, plainly.
    pub read_barrier: Option<Box<dyn ReadBarrier>>,
    /// For `is_subclass`, `virtual_method` and `interface_method`.
    pub classes: Classes,
    /// For `entry`: the offset in a method of the cell with its code.
    pub entry: Option<i32>,
    /// For `poll`.
    pub poller: Option<Poller>,
    /// For `lock` and `unlock`.
    pub locks: Option<ThinLocks>,
    /// For `resolve`.
    pub resolver: Option<Resolver>,
    /// For `initialize`.
    pub initializer: Option<Initializer>,
    /// For `apply`, by symbol.
    pub operations: BTreeMap<Symbol, Box<dyn Operation>>,
    /// How much is inlined.
    pub budget: Budget,
    /// For tests of deoptimization: the offset in the thread of an `i32` that each guard counts
    /// down. The one that brings it to zero fails.
    pub guard_countdown: Option<i32>,
}

/// One of the VM's own operations. Its effects are those of its signature, whose convention is C
/// unless it may collect. One without any is numbered like arithmetic.
pub trait Operation: Send + Sync {
    /// Builds it from other operations, which may be managed. `args` ends with the state, if the node has one.
    fn expand(&self, builder: &mut Builder<'_>, args: &[Value]) -> Option<Value>;

    /// A simpler node of the same type and with the same outcome, if there is one.
    fn fold(&self, _folder: &mut Folder<'_, '_>, _args: &[Node]) -> Option<Node> {
        None
    }
}

/// An operation without a folding hook.
impl<F: Fn(&mut Builder<'_>, &[Value]) -> Option<Value> + Send + Sync> Operation for F {
    fn expand(&self, builder: &mut Builder<'_>, args: &[Value]) -> Option<Value> {
        self(builder, args)
    }
}

/// The limits of inlining. Sizes count the nodes that are left once a callee is simplified for its
/// arguments, without frame states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Budget {
    /// A callee of this size is inlined whatever the limits below say, but for `recursion`.
    pub tiny: usize,
    /// The largest callee.
    pub callee: usize,
    /// All callees of one function together.
    pub total: usize,
    /// How deep inlined calls may nest.
    pub depth: usize,
    /// How often a function may be inlined into itself.
    pub recursion: usize,
    /// The most values in a chain of frame states.
    pub state_values: usize,
    /// The most classes or methods that one call is tested for.
    pub polymorphism: usize,
}

impl Default for Budget {
    fn default() -> Self {
        Self {
            tiny: 16,
            callee: 250,
            total: 1024,
            depth: 4,
            recursion: 1,
            state_values: 256,
            polymorphism: 4,
        }
    }
}

/// Declares a helper that takes the thread before `params`.
pub(super) fn thread_helper(
    declarations: &mut Declarations,
    name: &str,
    Signature { mut params, results, convention, reads, writes, exits }: Signature,
) -> Result<Helper, Error> {
    if declarations.pinned() == 0 {
        let problem = "its helper takes the thread, so a register must be pinned first".into();
        return Err(Error::Description { part: name.into(), problem });
    }
    params.insert(0, Type::Ptr);
    declarations
        .declare_helper(name, Signature { params, results, convention, reads, writes, exits })
}

/// The signature of a helper that leaves the stack alone.
pub(super) fn leaf(params: &[Type], results: &[Type]) -> Signature {
    Signature::new(Convention::C, params, results).with_effects(Heap::WORLD, Heap::WORLD)
}

/// Calls a [`thread_helper`].
pub(super) fn call_with_thread(builder: &mut Builder<'_>, helper: Helper, args: &[Value]) -> Value {
    let args = [&[builder.pinned(0)], args].concat();
    builder.call_helper(helper, &args)
}

pub(crate) fn load_from_thread(builder: &mut Builder<'_>, ty: Type, offset: i32) -> Value {
    let thread = builder.pinned(0);
    builder.load(ty, thread, Access::new(Heap::WORLD, offset))
}
