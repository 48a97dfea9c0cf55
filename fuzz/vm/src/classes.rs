//! A fixed hierarchy, and its form in memory.

use std::iter::successors;
use std::sync::atomic::AtomicI32;

/// A class or an interface.
#[derive(Debug)]
pub struct ClassInfo {
    /// Its symbol.
    pub name: &'static str,
    /// What it extends.
    pub superclass: Option<&'static str>,
    /// For an array class, that of its elements.
    pub element: Option<&'static str>,
    /// For an interface, the virtual slot that its one method has in every class.
    pub slot: Option<u32>,
}

const fn class(name: &'static str, superclass: Option<&'static str>) -> ClassInfo {
    ClassInfo { name, superclass, element: None, slot: None }
}

/// Every class. `Base` and its subclasses implement both interfaces, and the initializer of
/// `Other` fails.
pub const CLASSES: [ClassInfo; 12] = [
    ClassInfo { slot: Some(0), ..class("Sized", None) },
    ClassInfo { slot: Some(1), ..class("Named", None) },
    class("Base", None),
    class("Square", Some("Base")),
    class("Tile", Some("Square")),
    class("Circle", Some("Base")),
    class("Triangle", Some("Base")),
    class("Hexagon", Some("Base")),
    class("Star", Some("Base")),
    class("Other", None),
    ClassInfo { element: Some("Base"), ..class("BaseArray", None) },
    ClassInfo { element: Some("Square"), ..class("SquareArray", None) },
];

pub(crate) const SLOTS: usize = 2;

pub(crate) fn index_of(name: &str) -> Option<usize> {
    CLASSES.iter().position(|class| class.name == name)
}

impl ClassInfo {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        index_of(name).map(|index| &CLASSES[index])
    }

    /// This class, then its superclasses.
    pub(crate) fn ancestors(&'static self) -> impl Iterator<Item = &'static Self> {
        successors(Some(self), |class| Self::named(class.superclass?))
    }

    /// Whether this is `target`, extends it or implements it.
    pub fn is_subclass(&'static self, target: &Self) -> bool {
        let elements = self.element.and_then(Self::named).zip(target.element.and_then(Self::named));
        let is_target = |class: &Self| {
            class.name == target.name || (class.name == "Base" && target.slot.is_some())
        };
        elements.map_or_else(
            || self.ancestors().any(is_target),
            |(own, theirs)| own.is_subclass(theirs),
        )
    }
}

/// A class as compiled code sees it.
#[derive(Debug, Default)]
#[repr(C)]
pub(crate) struct Class {
    pub(crate) superclass: usize,
    pub(crate) methods: usize,
    pub(crate) interfaces: usize,
    pub(crate) element: usize,
    pub(crate) status: AtomicI32,
    pub(crate) index: usize,
    table: [usize; SLOTS],
    pairs: [[usize; 2]; 3],
}

/// Lays out [`CLASSES`], given the address of each class's method in a slot.
pub(crate) fn lay_out(method: impl Fn(&'static ClassInfo, u32) -> usize) -> Box<[Class]> {
    let mut classes: Box<[Class]> = CLASSES.iter().map(|_| Class::default()).collect();
    let first = classes.as_ptr();
    let address = |name: Option<&str>| {
        name.and_then(index_of).map_or(0, |index| first.wrapping_add(index) as usize)
    };
    for (index, (class, info)) in classes.iter_mut().zip(&CLASSES).enumerate() {
        (class.superclass, class.element, class.index) =
            (address(info.superclass), address(info.element), index);
        class.table = std::array::from_fn(|slot| method(info, slot as u32));
        (class.methods, class.interfaces) =
            (class.table.as_ptr() as usize, class.pairs.as_ptr() as usize);
        let implemented = CLASSES
            .iter()
            .filter(|it| it.slot.is_some() && info.slot.is_none() && info.is_subclass(it));
        for (pair, interface) in class.pairs.iter_mut().zip(implemented) {
            let table = &raw const class.table[interface.slot.unwrap_or(0) as usize];
            *pair = [address(Some(interface.name)), table as usize];
        }
    }
    classes
}
