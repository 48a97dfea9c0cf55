//! What all compilations share: signatures, helpers, and the description of the VM.

use std::sync::Arc;

use surmise::ir::Type::{I32, I64, Ptr, Tagged};
use surmise::ir::{
    self, Access, Builder, Convention, Declarations, Error, Heap, Op, Signature, SignatureId, Type,
    Value, Width,
};
use surmise::vm::{Budget, BumpAllocator, Description, NanBoxing, Poller, WriteBarrier};
use surmise_js_runtime::layout::{cells, context, header, tag};
use surmise_js_runtime::tier::{Helper, REGISTER_ARGUMENTS};

use crate::emit::Emit;
use crate::heaps::Heaps;
use crate::operations::Operations;

/// The most arguments of a call that compiled code makes by itself.
pub const MAX_ARGUMENTS: usize = 24;

/// The parameters of a compiled function.
pub mod parameter {
    pub const REST: u32 = 0;
    pub const CALLEE: u32 = 1;
    pub const THIS: u32 = 2;
    pub const NEW_TARGET: u32 = 3;
    pub const COUNT: u32 = 4;
    pub const ARGUMENTS: u32 = 5;
}

/// The helpers as the IR knows them. Their symbols come first, in the order of [`Helper::ALL`].
#[derive(Clone)]
pub struct Helpers(Arc<[ir::Helper]>);

impl Helpers {
    /// Calls a helper, with the VM before the arguments if it takes that.
    pub fn call(&self, b: &mut Builder<'_>, helper: Helper, args: &[Value]) -> Value {
        let declared = self.0[helper as usize];
        let given = args.iter().filter(|&&arg| b.type_of(arg) != Type::State).count();
        let vm = (given < b.declarations().signature(declared.signature).params.len())
            .then(|| b.pinned(0));
        b.call_helper(declared, &vm.into_iter().chain(args.iter().copied()).collect::<Vec<_>>())
    }
}

pub struct World {
    pub declarations: Arc<Declarations>,
    pub description: Description,
    pub heaps: Heaps,
    pub helpers: Helpers,
    pub operations: Operations,
    /// The signature of a call with each number of arguments. A missing one of the first three is
    /// undefined too, but typed as plain bits, so that an inlined callee can tell.
    pub calls: Vec<SignatureId>,
    /// `fn(frame, accumulator)`.
    pub take_over: SignatureId,
}

fn name_of(helper: Helper) -> String {
    format!("vm {helper:?}")
}

impl World {
    pub fn new(counts_guards: bool) -> Result<World, Error> {
        let mut declarations = Declarations::default();
        declarations.pin_registers(1)?;
        let heaps = Heaps::declare(&mut declarations.heaps)?;
        let helpers = Helper::ALL.iter().map(|&helper| {
            let (reads, writes) = heaps.effects_of(helper);
            declarations
                .declare_helper(&name_of(helper), helper.signature().with_effects(reads, writes))
        });
        let helpers = Helpers(helpers.collect::<Result<_, _>>()?);
        let mut signature = |params: &[Type]| {
            declarations.declare_signature(Signature::new(Convention::Fast, params, &[Tagged]))
        };
        let take_over = signature(&[Ptr, Tagged])?;
        let calls = (0..=MAX_ARGUMENTS).map(|count| {
            let arguments = (0..count.max(REGISTER_ARGUMENTS))
                .map(|index| if index < count { Tagged } else { I64 });
            signature(
                &[Ptr, Tagged, Tagged, Tagged, I32]
                    .into_iter()
                    .chain(arguments)
                    .collect::<Vec<_>>(),
            )
        });
        let calls = calls.collect::<Result<_, _>>()?;

        let (next, limit) = (context::NURSERY_NEXT, context::NURSERY_LIMIT);
        let mut description = Description {
            tagging: Some(Box::new(NanBoxing)),
            allocator: Some(Box::new(BumpAllocator::new(
                &mut declarations,
                next,
                limit,
                &name_of(Helper::Allocate),
            )?)),
            write_barrier: Some(Box::new(Generations(helpers.clone()))),
            entry: Some(cells::CODE_COMPILED),
            poller: Some(Poller::new(
                &mut declarations,
                context::INTERRUPT,
                &name_of(Helper::Poll),
            )?),
            guard_countdown: counts_guards.then_some(context::COUNTDOWN),
            // A property access alone takes about eight nodes.
            budget: Budget { tiny: 40, callee: 400, total: 1500, depth: 5, ..Budget::default() },
            ..Description::default()
        };
        let operations = Operations::declare(&mut declarations, &mut description, &helpers)?;
        Ok(World {
            declarations: declarations.into(),
            description,
            heaps,
            helpers,
            operations,
            calls,
            take_over,
        })
    }
}

/// Reports a young cell that is stored into an old one.
struct Generations(Helpers);

impl WriteBarrier for Generations {
    fn after_store(
        &self,
        b: &mut Builder<'_>,
        object: Value,
        value: Value,
        slot: &dyn Fn(&mut Builder<'_>) -> Value,
    ) {
        let has = |b: &mut Builder<'_>, cell, bit: u8| {
            let state = b.load(I32, cell, Access::new(Heap::WORLD, header::STATE).width(Width::U8));
            b.binary_with(Op::And, state, bit.into())
        };
        let done = b.label();
        let is_watched = has(b, object, tag::WATCHED);
        b.jump_unless(is_watched, done);
        let is_cell = b.unary(Op::IsRef, value);
        b.jump_unless(is_cell, done);
        let cell = b.as_cell(value);
        let is_young = has(b, cell, tag::YOUNG);
        b.begin_unlikely(is_young);
        let slot = slot(b);
        self.0.call(b, Helper::RecordWrite, &[object, slot]);
        b.end();
        b.bind(done);
    }
}
