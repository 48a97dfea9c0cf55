//! Exceptions, and the collector that frees them.
//!
//! Code can copy an `exnref` freely, so no point in it is known to be an exception's last use.
//! Instead, once enough have piled up, those are freed whose address is nowhere to be found: on the
//! stack, in a register, a global, a table or a live exception. Any word that looks like such an
//! address keeps one alive, which is safe because exceptions never move.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;

use super::stack::visit_stack;
use super::{Global, Handle, Runtime, StoreId, Tag, Val};
use crate::{Error, ValType};

/// The fewest exceptions that are made between two collections.
const BATCH: usize = 256;
/// A collection that looks at this many more words is put off by one more exception.
const WORDS_PER_EXCEPTION: usize = 16;

/// The tag's address, then the values. They are atomic only so that an [`Error`] can be sent.
type Slots = Arc<[AtomicU64]>;

/// A thrown exception. It is not freed while the host holds it.
#[derive(Clone, Debug)]
pub struct Exception {
    address: Handle,
    slots: Slots,
}

impl Exception {
    pub(super) fn address_in(&self, store: StoreId) -> Result<usize, Error> {
        self.address.place_in(store)
    }
}

impl PartialEq for Exception {
    fn eq(&self, other: &Self) -> bool {
        self.address == other.address
    }
}

#[derive(Default)]
pub(super) struct Exceptions {
    by_address: RefCell<FxHashMap<usize, Slots>>,
    /// How many more can be made before the next collection, beyond a batch.
    allowance: Cell<usize>,
    globals: RefCell<Vec<Global>>,
}

impl Exceptions {
    /// Makes a root of `global`, if it can hold an exception.
    pub(super) fn watch(&self, global: Global) {
        if global.1.content == ValType::ExnRef {
            self.globals.borrow_mut().push(global);
        }
    }

    pub(super) fn len(&self) -> usize {
        self.by_address.borrow().len()
    }
}

impl Runtime {
    pub(super) fn tag_address(&self, tag: usize) -> usize {
        Rc::as_ptr(&self.tags.get(tag)) as usize
    }

    /// Makes an exception with the store's tag `tag`, whose values are zero.
    pub(super) fn allocate_exception(&self, tag: usize) -> usize {
        if self.exceptions.len() >= BATCH + self.exceptions.allowance.get() {
            self.collect_exceptions();
        }
        let count = 1 + self.tags.get(tag).params.len();
        let slots: Slots = (0..count).map(|_| AtomicU64::new(0)).collect();
        slots[0].store(self.tag_address(tag) as u64, Relaxed);
        let address = slots.as_ptr() as usize;
        self.exceptions.by_address.borrow_mut().insert(address, slots);
        address
    }

    pub(super) fn new_exception(&self, tag: Tag, values: &[Val]) -> Result<Exception, Error> {
        let tag = tag.0.place_in(self.id)?;
        let values = self.lower_all(values, &self.tags.get(tag).params)?;
        let exception = self.exception_at(self.allocate_exception(tag));
        exception.slots[1..].iter().zip(values).for_each(|(slot, bits)| slot.store(bits, Relaxed));
        Ok(exception)
    }

    pub(super) fn exception_at(&self, address: usize) -> Exception {
        let slots = self.exceptions.by_address.borrow()[&address].clone();
        Exception { address: self.handle(address), slots }
    }

    pub(super) fn unpack(
        &self,
        exception: &Exception,
        tag: Tag,
    ) -> Result<Option<Vec<Val>>, Error> {
        let (tag, _) = (tag.0.place_in(self.id)?, exception.address_in(self.id)?);
        let mut slots = exception.slots.iter().map(|slot| slot.load(Relaxed));
        let matches = slots.next() == Some(self.tag_address(tag) as u64);
        Ok(matches.then(|| self.lift_all(slots, &self.tags.get(tag).params)))
    }

    #[cold]
    fn collect_exceptions(&self) {
        let mut live = self.exceptions.by_address.borrow_mut();
        let mut unseen = std::mem::take(&mut *live);
        let held = unseen.iter().filter(|(_, slots)| Arc::strong_count(slots) > 1);
        let mut found: Vec<_> = held.map(|(&address, _)| address).collect();
        let mut words = self.tables.len();
        self.visit_roots(&mut |word| {
            words += 1;
            found.extend(unseen.contains_key(&word).then_some(word));
        });
        while let Some(address) = found.pop() {
            if let Some(slots) = unseen.remove(&address) {
                found.extend(slots[1..].iter().map(|slot| slot.load(Relaxed) as usize));
                live.insert(address, slots);
            }
        }
        self.exceptions.allowance.set(2 * live.len() + words / WORDS_PER_EXCEPTION);
    }

    fn visit_roots(&self, visit: &mut dyn FnMut(usize)) {
        let globals = self.exceptions.globals.borrow();
        globals
            .iter()
            .flat_map(|&global| self.slot(global))
            .for_each(|it| visit(it.get() as usize));
        for table in self.tables.iter().filter(|table| table.element == ValType::ExnRef) {
            table.elements().iter().for_each(|element| visit(element.get()));
        }
        // SAFETY: the slot outlives the outermost call, whose thunk filled it before all else.
        // That call's stack is the one that this function runs on.
        unsafe {
            if let Some(&end) = self.stack_end.get().as_ref() {
                visit_stack(end as usize, visit);
            }
        }
    }
}
