//! The small functions between instances, and between an instance and the host.
//!
//! Each kind is compiled for a type when the store first needs it.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use surmise::Compiler;
use surmise::ir::{
    Access, Builder, CallInfo, Convention, Heap, Op, Signature, SignatureId, Type, Value,
};
use surmise::jit::Image;

use super::{Runtime, helper_address};
use crate::abi::{
    self, CONTEXT, Callee, DeclaredHelper, Heaps, Helper, HostStatus, SLOT, Words, field, slots,
};
use crate::module::require_guarded_stack;
use crate::{Error, FuncType, ValType, trap};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Kind {
    /// From Rust to a callee, given with slots. The first receives the end of the stack that the
    /// call uses; the others hold the arguments, and afterwards the results.
    Enter,
    /// To the context's callee in another instance, and back.
    Switch,
    /// Like `Switch`, for a tail call that returns to a `Switch`. That one switches back, so this
    /// one keeps no frame, and a chain of tail calls needs only one however often it switches.
    SwitchForGood,
    /// To the context's callee in the host.
    Host,
}

pub(super) struct Thunks {
    pub(super) compiler: Arc<Compiler>,
    addresses: RefCell<FxHashMap<(Kind, usize), usize>>,
    images: RefCell<BTreeMap<usize, (Kind, Image)>>,
}

impl Thunks {
    pub(super) fn new(compiler: Arc<Compiler>) -> Self {
        Self { compiler, addresses: RefCell::default(), images: RefCell::default() }
    }

    fn is_in_switch(&self, address: usize) -> bool {
        let images = self.images.borrow();
        let before = images.range(..=address).next_back();
        before.is_some_and(|(_, (kind, image))| {
            *kind == Kind::Switch && image.symbol_at(address).is_some()
        })
    }

    fn compile(&self, kind: Kind, ty: &FuncType) -> Result<usize, Error> {
        require_guarded_stack(&self.compiler)?;
        let mut declarations = abi::declarations()?;
        let heaps = Heaps::declare(&mut declarations)?;
        let call_host = Helper::CallHost.declare(&mut declarations, &heaps)?;
        let signature = declarations.declare_signature(ty.signature())?;
        let from_rust = Signature::new(Convention::C, &[Type::Ptr; 2], &[]);
        let own = match kind {
            Kind::Enter => declarations.declare_signature(from_rust)?,
            _ => signature,
        };
        let symbol = declarations.declare_symbol("thunk");
        let mut session = self.compiler.session();
        let unit = session.build(&declarations, symbol, own, 0, |builder| {
            let mut thunk = Thunk { builder, ty, signature };
            match kind {
                Kind::Enter => thunk.enter(),
                Kind::Switch | Kind::SwitchForGood => thunk.switch(kind),
                Kind::Host => thunk.host(call_host),
            }
            Ok::<_, Error>(())
        })?;
        let code = vec![unit.optimize()?.compile()?];
        let image =
            self.compiler.link(&declarations, code, |_| Some(helper_address(Helper::CallHost)))?;
        let address = image.address(symbol).expect("the thunk is linked");
        self.images.borrow_mut().insert(address, (kind, image));
        Ok(address)
    }
}

impl Runtime {
    /// The thunk of this kind for the store's type `ty`.
    pub(super) fn thunk(&self, kind: Kind, ty: usize) -> Result<usize, Error> {
        if let Some(&address) = self.thunks.addresses.borrow().get(&(kind, ty)) {
            return Ok(address);
        }
        let address = self.thunks.compile(kind, &self.ty(ty))?;
        self.thunks.addresses.borrow_mut().insert((kind, ty), address);
        Ok(address)
    }

    /// The thunk through which code calls `callee`. `returns_to` is zero but for a tail call.
    pub(super) fn thunk_for(&self, callee: Callee, returns_to: usize) -> Result<usize, Error> {
        let kind = match callee.context {
            0 => Kind::Host,
            _ if self.thunks.is_in_switch(returns_to) => Kind::SwitchForGood,
            _ => Kind::Switch,
        };
        self.thunk(kind, callee.ty)
    }
}

struct Thunk<'t, 'b> {
    builder: &'t mut Builder<'b>,
    ty: &'t FuncType,
    signature: SignatureId,
}

impl Thunk<'_, '_> {
    fn enter(&mut self) {
        let (callee, values) = (self.builder.param(0), self.builder.param(1));
        let stack_end = self.builder.stack_area(SLOT as u32);
        self.builder.store(values, stack_end, Access::new(Heap::WORLD, 0));
        let args = self.load(values, 1, &self.ty.params);
        let (call, code, args) = self.repinning_call(callee, args);
        let results = self.builder.call(call, code, &args);
        self.store(values, 1, &results);
        self.builder.return_(&[]);
    }

    fn switch(&mut self, kind: Kind) {
        let (context, args) = (self.builder.pinned(CONTEXT), self.params());
        let callee = self.word(context, field!(Header.callee));
        let (call, code, args) = self.repinning_call(callee, args);
        if kind == Kind::SwitchForGood {
            self.builder.tail_call(call, code, &args);
        } else {
            let results = self.builder.call(call, code, &args);
            self.builder.return_(&results);
        }
    }

    fn host(&mut self, call_host: DeclaredHelper) {
        let values = self.builder.stack_area((host_slots(self.ty) * SLOT as usize) as u32);
        let args = self.params();
        self.store(values, 0, &args);
        let status = call_host.call(self.builder, &[values]);
        let abrupt = self.builder.label();
        self.builder.mark_cold(abrupt);
        self.builder.jump_if(status, abrupt);
        let results = self.load(values, 0, &self.ty.results);
        self.builder.return_(&results);

        self.builder.bind(abrupt);
        let failed = self.builder.i32(HostStatus::Failed as i32);
        let failed = self.builder.binary(Op::Eq, status, failed);
        self.builder.trap_if(failed, trap::HOST_FAILURE);
        let exception = self.word(values, Words(0));
        self.builder.throw(exception);
    }

    /// How to call the record `callee` in its own instance.
    fn repinning_call(&mut self, callee: Value, args: Vec<Value>) -> (CallInfo, Value, Vec<Value>) {
        let context = self.word(callee, field!(Callee.context));
        let pinned = vec![context, self.word(context, field!(Header.memory_base))];
        let call = CallInfo::from(self.signature).repinning();
        (call, self.word(callee, field!(Callee.code)), [pinned, args].concat())
    }

    fn params(&mut self) -> Vec<Value> {
        (0..self.ty.params.len() as u32).map(|index| self.builder.param(index)).collect()
    }

    fn word(&mut self, record: Value, field: Words) -> Value {
        self.builder.load(Type::Ptr, record, Access::new(Heap::WORLD, field.bytes(usize::BITS)))
    }

    fn load(&mut self, address: Value, first: i32, types: &[ValType]) -> Vec<Value> {
        let places = types.iter().zip(slots(Heap::WORLD, first));
        places.map(|(ty, slot)| self.builder.load(ty.ir(), address, slot)).collect()
    }

    fn store(&mut self, address: Value, first: i32, values: &[Value]) {
        for (&value, slot) in values.iter().zip(slots(Heap::WORLD, first)) {
            self.builder.store(address, value, slot);
        }
    }
}

/// The slots that a host function's arguments, results or exception need.
pub(super) fn host_slots(ty: &FuncType) -> usize {
    ty.params.len().max(ty.results.len()).max(1)
}
