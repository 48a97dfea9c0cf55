//! Property attributes, and the table that maps keys to slots.

use std::ops::BitOr;

use hashbrown::HashTable;

use crate::raw::Raw;

/// The attributes of a property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Attributes(u8);

impl Attributes {
    /// Neither writable, enumerable nor configurable.
    pub const FIXED: Attributes = Attributes(0);
    /// Writable.
    pub const WRITABLE: Attributes = Attributes(1);
    /// Enumerable.
    pub const ENUMERABLE: Attributes = Attributes(2);
    /// Configurable.
    pub const CONFIGURABLE: Attributes = Attributes(4);
    /// Writable and configurable, like a method.
    pub const HIDDEN: Attributes = Attributes(5);
    /// Writable, enumerable and configurable, as assignment makes a property.
    pub const PLAIN: Attributes = Attributes(7);
    /// The slot holds a store of a getter and a setter.
    pub(crate) const ACCESSOR: Attributes = Attributes(8);
    /// The slot holds a variable, which holds the value.
    pub(crate) const VARIABLE: Attributes = Attributes(16);
    /// A property of a prototype that has been overwritten, so that caches must not copy its value.
    pub(crate) const CHANGING: Attributes = Attributes(32);

    /// Whether any of the other attributes is among these.
    #[inline(always)]
    pub fn has(self, other: Attributes) -> bool {
        self.0 & other.0 != 0
    }

    pub(crate) fn with(self, other: Attributes, is_set: bool) -> Attributes {
        Attributes(if is_set { self.0 | other.0 } else { self.0 & !other.0 })
    }
}

impl BitOr for Attributes {
    type Output = Attributes;

    #[inline(always)]
    fn bitor(self, other: Attributes) -> Attributes {
        Attributes(self.0 | other.0)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Property {
    /// The hole, if the property has been deleted.
    pub key: Raw,
    pub attributes: Attributes,
}

/// Up to this many properties, searching them is quicker than hashing.
const MAX_UNINDEXED: usize = 8;

/// Properties in the order of their creation. A property's position is also that of its slot.
#[derive(Default)]
pub struct PropertyTable {
    entries: Vec<Property>,
    index: HashTable<u32>,
    deleted: u32,
}

#[inline(always)]
fn hash(key: Raw) -> u64 {
    let product = key.bits().wrapping_mul(0x9e37_79b9_7f4a_7c15);
    product ^ product >> 32
}

impl FromIterator<Property> for PropertyTable {
    fn from_iter<I: IntoIterator<Item = Property>>(properties: I) -> Self {
        let mut table = PropertyTable::default();
        properties.into_iter().for_each(|property| table.push(property));
        table
    }
}

impl PropertyTable {
    pub fn entries(&self) -> &[Property] {
        &self.entries
    }

    #[inline]
    pub fn find(&self, key: Raw) -> Option<(u32, Attributes)> {
        let position = if self.entries.len() <= MAX_UNINDEXED {
            self.entries.iter().position(|entry| entry.key == key)? as u32
        } else {
            *self.index.find(hash(key), |&position| self.entries[position as usize].key == key)?
        };
        Some((position, self.entries[position as usize].attributes))
    }

    pub fn push(&mut self, property: Property) {
        self.entries.push(property);
        let first_unindexed = match self.entries.len() {
            ..=MAX_UNINDEXED => return,
            length if length == MAX_UNINDEXED + 1 => 0,
            length => length - 1,
        };
        let hash_at = |position: &u32| hash(self.entries[*position as usize].key);
        for position in first_unindexed as u32..self.entries.len() as u32 {
            if self.entries[position as usize].key != Raw::HOLE {
                self.index.insert_unique(hash_at(&position), position, hash_at);
            }
        }
    }

    pub fn set_attributes(&mut self, position: u32, attributes: Attributes) {
        self.entries[position as usize].attributes = attributes;
    }

    /// Leaves a gap where a property was.
    pub fn remove(&mut self, position: u32) {
        let key = std::mem::replace(&mut self.entries[position as usize].key, Raw::HOLE);
        if let Ok(entry) = self.index.find_entry(hash(key), |&other| other == position) {
            entry.remove();
        }
        self.deleted += 1;
    }

    pub fn is_mostly_gaps(&self) -> bool {
        self.deleted as usize > MAX_UNINDEXED && self.deleted as usize * 2 > self.entries.len()
    }
}
