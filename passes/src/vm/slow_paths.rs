//! Operations that are a quick test, and a helper for when it fails.

use surmise_ir::{
    Builder, Convention, Declarations, Error, Helper, Op, Reason, Signature, Type, Value,
};

use super::description::{call_with_thread, leaf, load_from_thread, thread_helper};

/// The address `offset` bytes into `base`. For an object, it holds until the next safepoint.
pub(crate) fn address_in(builder: &mut Builder<'_>, mut base: Value, offset: i32) -> Value {
    if builder.type_of(base) != Type::Ptr {
        base = builder.convert(Op::Bitcast, Type::Ptr, base);
    }
    builder.binary_with(Op::Add, base, offset.into())
}

/// Declares a helper that may do anything but unwind.
fn open_helper(
    declarations: &mut Declarations,
    name: &str,
    params: &[Type],
    results: &[Type],
) -> Result<Helper, Error> {
    thread_helper(declarations, name, Signature::new(Convention::Helper, params, results))
}

/// Calls a helper when a flag of the thread's is set, which any thread may do.
#[derive(Clone, Copy, Debug)]
pub struct Poller {
    flag: i32,
    helper: Helper,
}

impl Poller {
    /// `flag` is the offset of an `i32` in the thread. The helper is `fn(thread)`.
    ///
    /// # Errors
    /// If no register is pinned.
    pub fn new(declarations: &mut Declarations, flag: i32, helper: &str) -> Result<Self, Error> {
        Ok(Self { flag, helper: open_helper(declarations, helper, &[], &[])? })
    }

    pub(crate) fn poll(self, builder: &mut Builder<'_>, state: Value) {
        let is_asked = load_from_thread(builder, Type::I32, self.flag);
        builder.begin_unlikely(is_asked);
        call_with_thread(builder, self.helper, &[state]);
        builder.end();
    }
}

/// Monitors in a word of the object: zero while it is free, and its owner's id while that holds it
/// once and nobody waits. Helpers deal with all else.
#[derive(Clone, Copy, Debug)]
pub struct ThinLocks {
    word: i32,
    id: i32,
    lock: Helper,
    unlock: Helper,
}

impl ThinLocks {
    /// `word` is the offset of an `i32` in an object, and `id` that of one in the thread. Both
    /// helpers are `fn(thread, object: ref)`, and only the first may walk the stack.
    ///
    /// # Errors
    /// If no register is pinned.
    pub fn new(
        declarations: &mut Declarations,
        word: i32,
        id: i32,
        [lock, unlock]: [&str; 2],
    ) -> Result<Self, Error> {
        let lock = open_helper(declarations, lock, &[Type::Ref], &[])?;
        Ok(Self {
            word,
            id,
            lock,
            unlock: thread_helper(declarations, unlock, leaf(&[Type::Ref], &[]))?,
        })
    }

    /// Locks with a state, and unlocks without.
    pub(crate) fn change(self, builder: &mut Builder<'_>, object: Value, state: Option<Value>) {
        let (free, own) = (builder.i32(0), load_from_thread(builder, Type::I32, self.id));
        let (before, after) = if state.is_some() { (free, own) } else { (own, free) };
        let word = address_in(builder, object, self.word);
        let found = builder.compare_swap(word, before, after);
        let has_failed = builder.binary(Op::Ne, found, before);
        builder.begin_unlikely(has_failed);
        match state {
            Some(state) => call_with_thread(builder, self.lock, &[object, state]),
            None => call_with_thread(builder, self.unlock, &[object]),
        };
        builder.end();
    }
}

/// Fills a cell that holds zero.
#[derive(Clone, Copy, Debug)]
pub struct Resolver(Helper);

impl Resolver {
    /// The helper is `fn(thread, cell: ptr) -> i32`, and tells whether it has filled the cell.
    ///
    /// # Errors
    /// If no register is pinned.
    pub fn new(declarations: &mut Declarations, helper: &str) -> Result<Self, Error> {
        open_helper(declarations, helper, &[Type::Ptr], &[Type::I32]).map(Self)
    }

    pub(crate) fn resolve(
        self,
        builder: &mut Builder<'_>,
        cell: Value,
        state: Value,
        load: impl Fn(&mut Builder<'_>) -> Value,
    ) -> Value {
        let found = load(builder);
        builder.push(found);
        let is_empty = builder.binary_with(Op::Eq, found, 0);
        builder.begin_unlikely(is_empty);
        let is_filled = call_with_thread(builder, self.0, &[cell, state]);
        builder.guard(is_filled, state, Reason::HELPER);
        let filled = load(builder);
        builder.poke(0, filled);
        builder.end();
        builder.pop()
    }
}

/// Runs a class's initializer before its first use.
#[derive(Clone, Copy, Debug)]
pub struct Initializer {
    status: i32,
    ready: i32,
    helper: Helper,
}

impl Initializer {
    /// `status` is the offset of an `i32` in a class, which holds `ready` once that is initialized.
    /// The helper is `fn(thread, class: ptr) -> i32`, and tells whether the thread may go on.
    ///
    /// # Errors
    /// If no register is pinned.
    pub fn new(
        declarations: &mut Declarations,
        status: i32,
        ready: i32,
        helper: &str,
    ) -> Result<Self, Error> {
        Ok(Self {
            status,
            ready,
            helper: open_helper(declarations, helper, &[Type::Ptr], &[Type::I32])?,
        })
    }

    pub(crate) fn initialize(self, builder: &mut Builder<'_>, class: Value, state: Value) {
        let address = address_in(builder, class, self.status);
        let status = builder.atomic_load(Type::I32, address);
        let is_pending = builder.binary_with(Op::Ne, status, self.ready.into());
        builder.begin_unlikely(is_pending);
        let may_go_on = call_with_thread(builder, self.helper, &[class, state]);
        builder.guard(may_go_on, state, Reason::HELPER);
        builder.end();
    }
}
