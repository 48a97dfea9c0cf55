//! Replaces an optimized frame by the VM's own frames.

use surmise_codegen::{ExitSite, ExitState, FrameLayout, Located, Part, ValueLocation};
use surmise_ir::{Checkpoint, Origin, Reason, Type};

use crate::activation::{Abort, Activation};
use crate::arch::Context;
use crate::image::{Loaded, Placed};

/// What a VM does when its compiled code gives up. None of these methods may unwind.
pub trait Host {
    /// Runs the frames to the end of the outermost one, and gives its results. An
    /// [`Abort::Exception`] is thrown on to the callers, and any other abort ends the entry.
    ///
    /// No collector sees the values in `frames` until the VM has put them where it looks.
    ///
    /// # Errors
    /// If the outermost frame does not return.
    fn resume(&self, frames: Deoptimization) -> Result<Vec<u64>, Abort>;

    /// The bits of the `box` of a value of type `ty`. Only a VM that boxes needs it.
    fn tag(&self, _ty: Type, _bits: u64) -> Option<u64> {
        None
    }

    /// Gives objects of these sizes, as `allocate` would: they need no write barrier yet. It may
    /// collect before it takes the first. Only a VM that allocates needs it.
    fn allocate(&self, _sizes: &[u32]) -> Option<Vec<usize>> {
        None
    }

    /// The type of the VM's exceptions, as which a collector is shown one that is pending.
    fn exception_type(&self) -> Type {
        Type::Tagged
    }
}

/// The VM's frames in place of one optimized frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Deoptimization {
    /// Why the code gave up.
    pub reason: Reason,
    /// The frames, outermost first. All but the last are in a call of the next.
    pub frames: Vec<ResumedFrame>,
    /// What the last frame has yet to receive.
    pub pending: Pending,
    /// Where the code that gave up starts.
    pub(crate) code: usize,
}

/// One frame of the VM, with the values that the front end put in its state.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ResumedFrame {
    /// The address that the symbol of its function is bound to.
    pub function: usize,
    /// Where it goes on.
    pub checkpoint: Checkpoint,
    /// Its inlining id.
    pub inlining: u16,
    /// Locals, operands and contexts; `None` for a dead slot.
    pub values: Vec<Option<u64>>,
}

/// How a call ended whose caller was invalidated in the meantime.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pending {
    /// There was no such call, or it has no results.
    Nothing,
    /// It returned these.
    Results(Vec<u64>),
    /// It threw this.
    Exception(u64),
}

/// All that is needed from a frame and its code, which may be freed from here on.
pub(crate) struct Exit {
    state: ExitState,
    /// What was found for each of the state's values, in the order of [`located`], then an exception.
    found: Vec<(Type, u64)>,
    has_thrown: bool,
    outline: Deoptimization,
    frame: FrameLayout,
    returns: Vec<Located>,
    is_entered_in_loop: bool,
}

fn located(state: &ExitState) -> impl Iterator<Item = Located> {
    let frames = state.frames.iter().flat_map(|frame| frame.values.iter().flatten());
    state.fields.iter().map(|field| &field.value).chain(frames).chain(&state.results).copied()
}

impl Exit {
    /// # Safety
    /// `site` must be an exit of `function` whose state describes `context`.
    pub(crate) unsafe fn read(
        image: &Loaded,
        function: &Placed,
        site: &ExitSite,
        context: &Context,
        exception: Option<u64>,
    ) -> Self {
        let tables = function.metadata.speculation.as_ref().expect("an exit is in the tables");
        let mut state = tables.state(site);
        if exception.is_some() {
            state.results.clear();
        }
        let part = |ty: Type, part| match part {
            Part::Reg(reg) => (ty, ty.sized(usize::BITS).wrap(context.registers[reg.index()])),
            Part::Constant(bits) => (ty, ty.sized(usize::BITS).wrap(bits)),
            Part::Symbol(symbol) => (ty, image.value_of(symbol) as u64),
            // SAFETY: the compiler recorded a slot of this type in the frame.
            Part::Stack(offset) => (ty, unsafe { read_slot(ty, context.sp + offset as usize) }),
            Part::Virtual(_) => (Type::Void, 0),
        };
        let value = |(ty, location)| match location {
            ValueLocation::Whole(whole) => part(ty, whole),
            ValueLocation::Boxed(held, whole) => part(held, whole),
            ValueLocation::Pair(low, high) => {
                (ty, part(Type::I32, high).1 << 32 | part(Type::I32, low).1)
            }
        };
        let mut found = Vec::with_capacity(state.frames.iter().map(|it| it.values.len() + 1).sum());
        found.extend(located(&state).map(value).chain(exception.map(|bits| (Type::Void, bits))));
        let frames = state.frames.iter().map(|frame| {
            let origin = Origin { position: 0, inlining: frame.inlining };
            let symbol = origin.sources(function.symbol, &tables.inlined).next().map(|it| it.0);
            ResumedFrame {
                function: image.value_of(symbol.unwrap_or(function.symbol)),
                checkpoint: frame.checkpoint,
                inlining: frame.inlining,
                values: Vec::new(),
            }
        });
        let (reason, code) = (site.reason, function.start);
        Self {
            outline: Deoptimization {
                reason,
                frames: frames.collect(),
                pending: Pending::Nothing,
                code,
            },
            state,
            found,
            has_thrown: exception.is_some(),
            frame: function.metadata.frame,
            returns: tables.returns().collect(),
            is_entered_in_loop: image.is_entered_in_loop,
        }
    }

    /// Has the VM finish the frame's work, and changes `context` into that of its return.
    ///
    /// # Safety
    /// `context` must be the one that this was read from.
    pub(crate) unsafe fn resume(mut self, context: &mut Context) -> Result<(), Abort> {
        let (body, returns) = (context.sp, std::mem::take(&mut self.returns));
        // SAFETY: the frame is intact until Rust returns, since Rust runs below it.
        unsafe { context.pop(self.frame) };
        let results = Activation::with_innermost(|activation| {
            Some(activation.top.suspend(context, || {
                // The VM that entered a loop goes on by itself, or each round would cost stack.
                let host = activation.host.filter(|_| !self.is_entered_in_loop);
                let frames = self.rebuild(activation)?;
                match host {
                    Some(host) => host.resume(frames),
                    None => Err(Abort::Deoptimized(frames)),
                }
            }))
        });
        let results = results.expect("code that deoptimizes is called through `enter`")?;
        let mut put = |ty, part, bits| match part {
            Part::Reg(reg) => context.registers[reg.index()] = bits,
            // SAFETY: the caller has made room for its callee's results there.
            Part::Stack(offset) => unsafe { write_slot(ty, body + offset as usize, bits) },
            _ => unreachable!("a result is in a register or on the stack"),
        };
        for ((ty, location), bits) in returns.into_iter().zip(results) {
            match location {
                ValueLocation::Pair(low, high) => {
                    put(Type::I32, low, bits);
                    put(Type::I32, high, bits >> 32);
                }
                ValueLocation::Whole(part) | ValueLocation::Boxed(_, part) => {
                    put(ty, part, ty.wrap(bits))
                }
            }
        }
        Ok(())
    }

    /// Makes the objects and boxes that the code went without.
    fn rebuild(mut self, activation: &Activation<'_>) -> Result<Deoptimization, Abort> {
        let addresses = self.allocate(activation)?;
        let Self { state, found, mut outline, .. } = self;
        let address =
            |number| addresses[state.objects.iter().position(|it| it.0 == number).unwrap_or(0)];
        let mut found = found.into_iter().map(|(_, bits)| bits);
        let mut next = |(_, location): Located| {
            let mut bits = found.next().unwrap_or_default();
            if let ValueLocation::Whole(Part::Virtual(number))
            | ValueLocation::Boxed(_, Part::Virtual(number)) = location
            {
                bits = address(number) as u64;
            }
            let ValueLocation::Boxed(held, _) = location else { return Ok(bits) };
            activation.host.and_then(|host| host.tag(held, bits)).ok_or(Abort::Unimplemented("tag"))
        };
        for field in &state.fields {
            let (slot, bits) = (address(field.object) + field.offset as usize, next(field.value)?);
            // SAFETY: the field lies within an object that the host has just handed out.
            unsafe { write_slot(field.value.0, slot, bits) };
        }
        for (frame, described) in outline.frames.iter_mut().zip(&state.frames) {
            frame.values.reserve_exact(described.values.len());
            for value in &described.values {
                frame.values.push(value.map(&mut next).transpose()?);
            }
        }
        let results = state.results.iter().copied().map(next).collect::<Result<Vec<_>, _>>()?;
        outline.pending = match found.next() {
            Some(exception) => Pending::Exception(exception),
            None if results.is_empty() => Pending::Nothing,
            None => Pending::Results(results),
        };
        Ok(outline)
    }

    fn allocate(&mut self, activation: &Activation<'_>) -> Result<Vec<usize>, Abort> {
        if self.state.objects.is_empty() {
            return Ok(Vec::new());
        }
        let host = activation.host.ok_or(Abort::Unimplemented("allocate"))?;
        if let Some((ty, _)) = self.found.last_mut().filter(|_| self.has_thrown) {
            *ty = host.exception_type();
        }
        let sizes: Vec<_> = self.state.objects.iter().map(|&(_, bytes)| bytes).collect();
        activation.held.replace(std::mem::take(&mut self.found));
        let addresses = host.allocate(&sizes);
        self.found = activation.held.take();
        addresses.filter(|all| all.len() == sizes.len()).ok_or(Abort::Unimplemented("allocate"))
    }
}

/// # Safety
/// `address` must hold a value of type `ty`.
pub(crate) unsafe fn read_slot(ty: Type, address: usize) -> u64 {
    // SAFETY: the caller vouches for the address.
    unsafe {
        match ty.bits(usize::BITS) {
            32 => (address as *const u32).read_unaligned().into(),
            _ => (address as *const u64).read_unaligned(),
        }
    }
}

/// # Safety
/// `address` must have room for a value of type `ty`.
pub(crate) unsafe fn write_slot(ty: Type, address: usize, bits: u64) {
    // SAFETY: the caller vouches for the address.
    unsafe {
        match ty.bits(usize::BITS) {
            32 => (address as *mut u32).write_unaligned(bits as u32),
            _ => (address as *mut u64).write_unaligned(bits),
        }
    }
}
