//! The store, through its public API and through what can happen to its files.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};
use std::path::{Path, PathBuf};
use std::thread;

use surmise_cache::{Error, Key, Pack, Store};
use tempfile::TempDir;

fn key(number: usize) -> Key {
    Key::new(number.to_le_bytes())
}

fn value(number: usize) -> Vec<u8> {
    format!("entry {number};").repeat(number % 7).into()
}

fn get(pack: &Pack, number: usize) -> Option<Vec<u8>> {
    pack.get(key(number)).map(|bytes| bytes.to_vec())
}

fn fill(pack: &Pack, numbers: impl IntoIterator<Item = usize>) {
    numbers.into_iter().for_each(|number| pack.put(key(number), &value(number)));
}

/// Counts the first `count` entries that are there, each of which must be right.
#[track_caller]
fn hits(pack: &Pack, count: usize) -> usize {
    let found = (0..count).filter_map(|number| Some((get(pack, number)?, value(number))));
    found.inspect(|(found, expected)| assert_eq!(found, expected)).count()
}

fn files(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

/// A store whose pack 0 has five entries.
struct Filled {
    store: Store,
    file: PathBuf,
    _parent: TempDir,
}

impl Filled {
    fn new() -> Self {
        let parent = TempDir::new().unwrap();
        let store = Store::open(parent.path().join("new/store")).unwrap();
        fill(&store.pack(key(0)), 0..5);
        Self { file: files(store.folder()).remove(0), store, _parent: parent }
    }

    fn pack(&self) -> Pack {
        self.store.pack(key(0))
    }
}

#[test]
fn keys_tell_order_and_bounds() {
    let keys = [("ab", "c"), ("a", "bc"), ("c", "ab")].map(|(a, b)| Key::new(a).with(b));
    assert!(keys[0] != keys[1] && keys[0] != keys[2] && keys[0] != Key::new("abc"));
}

#[test]
fn changes_show_at_once_and_in_later_runs() {
    let it = Filled::new();
    let pack = it.pack();
    pack.put(key(1), b"replaced");
    pack.remove(key(2));
    pack.put(key(9), b"added");
    let check = |pack: &Pack| {
        let expected = [Some(b"replaced".to_vec()), None, Some(value(3)), Some(b"added".to_vec())];
        assert_eq!([1, 2, 3, 9].map(|number| get(pack, number)), expected);
    };
    check(&pack);
    assert_eq!(hits(&it.pack(), 5), 5);
    pack.save().unwrap();
    check(&pack);
    check(&it.pack());
    assert_eq!(hits(&it.store.pack(key(1)), 5), 0);
}

#[test]
fn nothing_is_written_unless_something_changed() {
    let it = Filled::new();
    // While it is open, no other file can get its number.
    let original = File::open(&it.file).unwrap();
    let pack = it.pack();
    fill(&pack, 0..5);
    pack.remove(key(77));
    drop((pack, it.store.pack(key(1))));
    assert_eq!(fs::metadata(&it.file).unwrap().ino(), original.metadata().unwrap().ino());
    assert_eq!(files(it.store.folder()).len(), 1);

    let pack = it.pack();
    (0..5).for_each(|number| pack.remove(key(number)));
    drop(pack);
    assert!(files(it.store.folder()).is_empty());
}

#[test]
fn a_save_keeps_what_another_run_has_done_meanwhile() {
    let it = Filled::new();
    let (first, second) = (it.pack(), it.pack());
    fill(&first, [5]);
    first.remove(key(1));
    assert_eq!(hits(&second, 5), 5);
    fill(&second, [6]);
    drop((first, second));
    assert_eq!((hits(&it.pack(), 7), get(&it.pack(), 1)), (6, None));
}

#[test]
fn threads_share_a_pack() {
    let it = Filled::new();
    let pack = &it.pack();
    thread::scope(|scope| {
        for first in (0..400).step_by(100) {
            scope.spawn(move || {
                for part in (first..first + 100).step_by(20) {
                    fill(pack, part..part + 20);
                    pack.save().unwrap();
                    assert!(hits(pack, 400) >= 20);
                }
            });
        }
    });
    assert_eq!(hits(&it.pack(), 400), 400);
}

#[test]
fn every_flipped_bit_and_truncation_is_a_miss() {
    let it = Filled::new();
    let sound = fs::read(&it.file).unwrap();
    let flipped = (0..sound.len()).map(|at| {
        let mut bytes = sound.clone();
        bytes[at] ^= 1 << (at % 8);
        bytes
    });
    for damaged in flipped.chain((0..sound.len()).map(|len| sound[..len].to_vec())) {
        fs::write(&it.file, &sound).unwrap();
        let open_before = it.pack();
        fs::write(&it.file, damaged).unwrap();
        assert!(hits(&it.pack(), 5) < 5);
        assert!(hits(&open_before, 5) >= 1, "the empty entry needs no byte of the file");
        assert_eq!(it.store.verify().unwrap().damaged, std::slice::from_ref(&it.file));
    }
}

#[test]
fn a_save_does_not_launder_damage() {
    let it = Filled::new();
    let mut bytes = fs::read(&it.file).unwrap();
    bytes[0] ^= 1;
    fs::write(&it.file, bytes).unwrap();
    fill(&it.pack(), [5]);
    assert_eq!(hits(&it.pack(), 6), 5);
    assert!(it.store.verify().unwrap().damaged.is_empty());
}

#[test]
fn a_pack_under_another_name_is_a_miss() {
    let it = Filled::new();
    fs::copy(&it.file, it.file.with_file_name(format!("{}.surmise-pack", key(1)))).unwrap();
    assert_eq!(hits(&it.store.pack(key(1)), 5), 0);
}

#[test]
fn only_what_is_private_is_used() {
    let it = Filled::new();
    let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
    assert_eq!((mode(it.store.folder()), mode(&it.file)), (0o700, 0o600));
    let is_refused = || matches!(Store::open(it.store.folder()), Err(Error::NotPrivate(_)));
    for shared in [0o020, 0o002] {
        set_mode(it.store.folder(), 0o700 | shared);
        set_mode(&it.file, 0o600 | shared);
        assert!(is_refused() && hits(&it.pack(), 5) == 0);
    }
    set_mode(it.store.folder(), 0o755);
    set_mode(&it.file, 0o644);
    assert!(!is_refused() && hits(&it.pack(), 5) == 5);

    // Only root can give a file away.
    let other = Some(fs::metadata(&it.file).unwrap().uid() + 1);
    if chown(&it.file, other, None).and(chown(it.store.folder(), other, None)).is_ok() {
        assert!(is_refused() && hits(&it.pack(), 5) == 0);
    }
}

#[test]
fn a_link_is_neither_read_nor_written_through() {
    let it = Filled::new();
    let elsewhere = it.file.with_file_name("elsewhere");
    fs::rename(&it.file, &elsewhere).unwrap();
    symlink(&elsewhere, &it.file).unwrap();
    let before = fs::read(&elsewhere).unwrap();
    assert_eq!(hits(&it.pack(), 5), 0);
    fill(&it.pack(), [1]);
    assert_eq!((hits(&it.pack(), 5), fs::read(&elsewhere).unwrap()), (1, before));
}

#[test]
fn a_failed_save_keeps_its_changes() {
    let it = Filled::new();
    let pack = it.pack();
    fill(&pack, [5]);
    fs::remove_dir_all(it.store.folder()).unwrap();
    assert!(matches!(pack.save(), Err(Error::Io { .. })));
    assert_eq!(hits(&pack, 6), 6);
    Store::open(it.store.folder()).unwrap();
    drop(pack);
    assert_eq!(hits(&it.pack(), 6), 6);
}

#[test]
fn the_least_recently_used_pack_is_evicted() {
    let it = Filled::new();
    let store = it.store.clone().with_limit(3 * fs::metadata(&it.file).unwrap().len());
    (1..3).for_each(|pack| fill(&store.pack(key(pack)), 0..5));
    assert_eq!(hits(&it.pack(), 5), 5);
    fill(&store.pack(key(3)), 0..5);
    assert_eq!([0, 1, 2, 3].map(|pack| hits(&store.pack(key(pack)), 5)), [5, 0, 5, 5]);

    fill(&store.pack(key(4)), 0..100);
    assert!((5..100).contains(&hits(&store.pack(key(4)), 100)));
    assert!(store.summarize().unwrap().bytes <= store.limit());
}

#[test]
fn entries_that_no_run_asks_for_do_not_pile_up() {
    let it = Filled::new();
    for number in 10..16 {
        let pack = it.pack();
        assert!(get(&pack, 4).is_some() && (number == 10 || get(&pack, 10).is_some()));
        pack.put(key(number), &vec![0; 6 << 20]);
    }
    let pack = it.pack();
    let kept: Vec<_> = (10..16).filter(|&number| get(&pack, number).is_some()).collect();
    assert_eq!(kept, [10, 13, 14, 15]);
}

#[test]
fn drafts_are_removed_once_their_writer_is_gone() {
    let it = Filled::new();
    let draft = it.file.with_extension("abcdef.surmise-draft");
    let writer = File::create(&draft).unwrap();
    set_mode(&draft, 0o600);
    writer.lock().unwrap();
    fill(&it.pack(), [5]);
    assert!(draft.exists());
    drop(writer);
    fill(&it.pack(), [6]);
    assert!(!draft.exists());
}

#[test]
fn clearing_and_eviction_spare_the_users_files() {
    let it = Filled::new();
    let folder = it.store.folder();
    let names = ["notes.txt", "mine.surmise-pack", "a.b.surmise-draft", &key(1).to_string()];
    names.iter().for_each(|name| fs::write(folder.join(name), "mine").unwrap());
    fs::create_dir(folder.join(format!("{}.surmise-pack", key(2)))).unwrap();
    let cleared = it.store.clear().unwrap();
    assert_eq!((cleared.packs, cleared.entries, it.file.exists()), (1, 5, false));
    fill(&it.store.clone().with_limit(0).pack(key(0)), 0..5);
    assert_eq!(files(folder).len(), names.len() + 1);
}
