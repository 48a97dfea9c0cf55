//! Atoms: the one old string that stands for each text that is used as a name.

use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, RandomState};

use hashbrown::HashTable;

use super::{Chars, StringCell};
use crate::heap::{Gc, Visitor};
use crate::key::Name;
use crate::raw::Raw;
use crate::vm::Vm;

pub struct Atoms {
    /// The table does not keep its atoms alive.
    table: RefCell<HashTable<Gc<StringCell>>>,
    /// The atoms of one Latin-1 character, once needed.
    characters: [Cell<Raw>; 256],
    /// Random, so that a script cannot know which strings collide.
    seed: u64,
}

impl Default for Atoms {
    fn default() -> Self {
        let characters = std::array::from_fn(|_| Cell::default());
        Atoms {
            table: HashTable::with_capacity(512).into(),
            characters,
            seed: RandomState::new().hash_one(0),
        }
    }
}

const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;

/// Spreads a hash over the 64 bits that the table looks at.
fn spread(hash: u32) -> u64 {
    u64::from(hash).wrapping_mul(MULTIPLIER)
}

impl Atoms {
    /// A hash that is never zero, and is the same for both encodings of a text.
    pub fn hash(&self, chars: Chars<'_>) -> u32 {
        fn fold<T: Copy + Into<u64>>(seed: u64, units: &[T]) -> u64 {
            units.chunks(4).fold(seed ^ units.len() as u64, |hash, chunk| {
                let word = chunk.iter().fold(0, |word, &unit| word << 16 | unit.into());
                let product = (hash ^ word).wrapping_mul(MULTIPLIER);
                product ^ product >> 29
            })
        }
        let hash = match chars {
            Chars::Latin1(bytes) => fold(self.seed, bytes),
            Chars::Utf16(units) => fold(self.seed, units),
        };
        ((hash.wrapping_mul(MULTIPLIER) >> 32) as u32).max(1)
    }

    pub fn trace(&self, visitor: &mut impl Visitor) {
        visitor.visit_all(&self.characters);
    }

    pub fn retain(&self, is_live: impl Fn(Raw) -> bool) {
        self.table.borrow_mut().retain(|atom| is_live(atom.raw()));
    }
}

impl Vm {
    pub fn intern(&self, chars: Chars<'_>) -> Gc<StringCell> {
        let hash = self.atoms.hash(chars);
        let mut table = self.atoms.table.borrow_mut();
        let is_same = |atom: &Gc<StringCell>| atom.hash.get() == hash && atom.chars(self) == chars;
        let entry = table.entry(spread(hash), is_same, |atom| spread(atom.hash.get()));
        let atom = entry.or_insert_with(|| {
            let atom = StringCell::new_old(self, chars);
            atom.hash.set(hash);
            atom.key.set(chars.array_index().map_or(atom.raw(), Raw::index_key));
            atom
        });
        *atom.get()
    }

    #[inline(never)]
    pub fn key_of_chars(&self, chars: Chars<'_>) -> Raw {
        chars.array_index().map_or_else(|| self.intern(chars).raw(), Raw::index_key)
    }

    /// The string of one code unit, or of none.
    #[inline]
    pub fn short_string(&self, unit: Option<u16>) -> Gc<StringCell> {
        let Some(unit) = unit else { return self.name(Name::Empty).cast() };
        match self.atoms.characters.get(usize::from(unit)) {
            Some(slot) if slot.get().is_cell() => slot.get().cast(),
            slot => {
                let atom = self.intern(Chars::Utf16(&[unit]));
                slot.inspect(|slot| slot.set(atom.raw()));
                atom
            }
        }
    }
}
