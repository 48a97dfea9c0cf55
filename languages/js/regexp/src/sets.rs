//! Sets of Latin-1 characters.

use fixedbitset::FixedBitSet;

pub type Set = FixedBitSet;

pub fn empty() -> Set {
    Set::with_capacity(256)
}

pub fn of(characters: impl IntoIterator<Item = u32>) -> Set {
    let mut set = empty();
    set.extend(characters.into_iter().filter(|&it| it < 256).map(|it| it as usize));
    set
}

/// The characters that a pattern for one character matches. Asking the general engine keeps case
/// folding and Unicode properties in one place.
pub fn matched_by(atom: &str, flags: &str) -> Option<Set> {
    let all: Vec<u16> = (0..256).collect();
    let regex = regress::Regex::with_flags(atom, flags).ok()?;
    Some(of(regex.find_from_ucs2(&all, 0).map(|found| found.start() as u32)))
}

/// The first and the last character, if the set has all between them.
pub fn as_range(set: &Set) -> Option<(usize, usize)> {
    set.minimum().zip(set.maximum()).filter(|(first, last)| last - first + 1 == set.count_ones(..))
}
