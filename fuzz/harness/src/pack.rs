//! A cache pack that is used while its file is damaged, with a table of entries as its oracle.

use std::fs;

use arbitrary::{Result, Unstructured};
use surmise::cache::{Key, Store};

use crate::damage::Damage;
use crate::{Checked, Scope};

const KEYS: u8 = 8;

/// All that a key has held, oldest first. It starts out absent.
type History = Vec<Option<Vec<u8>>>;

/// Plays the puts, removals, saves and damage that `bytes` choose.
///
/// # Panics
/// If a look-up gives what was never stored under its key, or if a pack that was not damaged gives
/// anything but the latest entry.
pub fn check_pack(bytes: &[u8], _: Scope) -> Checked {
    // It ends when the choices do.
    let _ = play(Unstructured::new(bytes));
    Checked::Compared
}

fn play(mut choices: Unstructured<'_>) -> Result<()> {
    let parent = tempfile::tempdir().unwrap();
    let (store, name) = (Store::open(parent.path().join("cache")).unwrap(), Key::new("program"));
    let (mut pack, mut is_damaged) = (store.pack(name), false);
    let mut histories: Vec<History> = vec![vec![None]; KEYS.into()];
    while !choices.is_empty() {
        let number = choices.int_in_range(0..=KEYS - 1)?;
        let (key, history) = (Key::new([number]), &mut histories[usize::from(number)]);
        match choices.int_in_range(0..=15)? {
            0..=6 => {
                let len = choices.int_in_range(0..=12)?;
                let entry = choices.bytes(len)?.repeat(len);
                pack.put(key, &entry);
                history.push(Some(entry));
            }
            7..=8 => {
                pack.remove(key);
                history.push(None);
            }
            9..=11 => pack.save().unwrap(),
            12..=14 => {
                drop(pack);
                pack = store.pack(name);
            }
            _ => {
                for file in fs::read_dir(store.folder()).unwrap() {
                    let path = file.unwrap().path();
                    let mut bytes = fs::read(&path).unwrap();
                    Damage::choose(&mut choices).inspect(|damage| damage.apply(&mut bytes));
                    fs::write(path, bytes).unwrap();
                    is_damaged = true;
                }
            }
        }
        for (number, history) in (0..).zip(&histories) {
            let found = pack.get(Key::new([number])).map(|bytes| bytes.to_vec());
            if let Some(found) = &found {
                let mut buffer = vec![0; found.len()];
                assert!(pack.get_into(Key::new([number]), &mut buffer) && buffer == *found);
            }
            let allowed = if is_damaged { history } else { &history[history.len() - 1..] };
            assert!(allowed.contains(&found), "{found:?} is not among {allowed:?}");
        }
    }
    assert!(store.verify().unwrap().damaged.is_empty() || is_damaged);
    Ok(())
}
