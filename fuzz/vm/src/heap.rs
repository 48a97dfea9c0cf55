//! A copying collector. Each collection moves every object, and poisons what it leaves.

use std::cell::{Cell, RefCell};
use std::ops::Range;

/// The size of every object.
pub const OBJECT_BYTES: usize = 64;
pub(crate) const CARD_SHIFT: u8 = OBJECT_BYTES.ilog2() as u8;
pub(crate) const FIELDS: Range<usize> = 2..8;
const OBJECTS: usize = 1024;
/// Enough that a stale reference is not made good by the next few collections.
const SPACES: usize = 5;
const POISON: u64 = 0xdead_dead_dead_dead;

#[derive(Clone, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Object(pub(crate) [Cell<u64>; 8]);

pub(crate) struct Heap {
    objects: Box<[Object]>,
    pub(crate) cards: Box<[Cell<u8>]>,
    space: Cell<usize>,
    /// While cards are watched, the objects as the last collection left them.
    survivors: RefCell<Option<Vec<Object>>>,
    pub(crate) missed_barriers: Cell<usize>,
}

impl Heap {
    pub(crate) fn new() -> Self {
        let objects = vec![Object::default(); SPACES * OBJECTS].into();
        let (space, survivors, missed_barriers) = Default::default();
        let cards = vec![Cell::new(0); SPACES * OBJECTS].into();
        Self { objects, cards, space, survivors, missed_barriers }
    }

    pub(crate) fn watch_cards(&self) {
        self.survivors.replace(Some(Vec::new()));
    }

    pub(crate) fn dirty(&self, object: u64) {
        self.cards[(object as usize - self.objects.as_ptr() as usize) >> CARD_SHIFT].set(1);
    }

    /// Counts the references that a generational collector would miss, and cleans the cards.
    fn check_cards(&self, survivors: &[Object]) {
        let first = self.space.get() * OBJECTS;
        let now = self.objects[first..].iter().zip(&self.cards[first..]);
        for (before, (after, _)) in survivors.iter().zip(now).filter(|(_, now)| now.1.get() == 0) {
            let fields = before.0[FIELDS].iter().zip(&after.0[FIELDS]);
            let missed =
                fields.filter(|&(old, new)| old != new && self.object(new.get()).is_some());
            self.missed_barriers.update(|count| count + missed.count());
        }
        self.cards[first..][..OBJECTS].iter().for_each(|card| card.set(0));
    }

    /// The addresses in which objects are now.
    pub(crate) fn space(&self) -> Range<usize> {
        let start = self.objects[self.space.get() * OBJECTS..].as_ptr() as usize;
        start..start + OBJECTS * OBJECT_BYTES
    }

    pub(crate) fn card_table(&self) -> usize {
        (self.cards.as_ptr() as usize).wrapping_sub(self.objects.as_ptr() as usize >> CARD_SHIFT)
    }

    /// The object at `bits`, if they are the address of one, alive or not.
    pub(crate) fn object(&self, bits: u64) -> Option<&Object> {
        let offset = usize::try_from(bits).ok()?.checked_sub(self.objects.as_ptr() as usize)?;
        self.objects.get(offset / OBJECT_BYTES).filter(|_| offset % OBJECT_BYTES == 0)
    }

    /// Moves what `roots` reach, of the objects below `next`. Gives the first free address.
    pub(crate) fn collect(
        &self,
        next: usize,
        roots: impl FnOnce(&mut dyn FnMut(u64) -> u64),
    ) -> usize {
        self.survivors.borrow().iter().for_each(|survivors| self.check_cards(survivors));
        let (old, old_index) = (self.space().start..next, self.space.get() * OBJECTS);
        self.space.set((self.space.get() + 1) % SPACES);
        let new = &self.objects[self.space.get() * OBJECTS..][..OBJECTS];
        new.iter()
            .take_while(|it| it.0[0].get() == POISON)
            .for_each(|it| it.0.iter().for_each(|word| word.set(0)));
        let (mut moved, copied) = (vec![0; old.len() / OBJECT_BYTES], Cell::new(0));
        let mut forward = |bits: u64| {
            let Some(object) = self.object(bits) else { return bits };
            assert!(
                old.contains(&(bits as usize)),
                "a reference was missed by an earlier collection"
            );
            let address = &mut moved[(bits as usize - old.start) / OBJECT_BYTES];
            if *address == 0 {
                let copy = &new[copied.replace(copied.get() + 1)];
                copy.0.iter().zip(&object.0).for_each(|(to, from)| to.set(from.get()));
                *address = std::ptr::from_ref(copy) as u64;
            }
            *address
        };
        roots(&mut forward);
        for object in
            new.iter().enumerate().map_while(|(index, it)| (index < copied.get()).then_some(it))
        {
            object.0[FIELDS].iter().for_each(|field| field.set(forward(field.get())));
        }
        self.objects[old_index..][..moved.len()]
            .iter()
            .flat_map(|it| &it.0)
            .for_each(|word| word.set(POISON));
        if let Some(survivors) = &mut *self.survivors.borrow_mut() {
            *survivors = new[..copied.get()].to_vec();
        }
        self.space().start + copied.get() * OBJECT_BYTES
    }
}
