//! Preopens, listings, links and renames.

use std::fs;

use crate::guest::*;

#[test]
fn preopens_are_found_by_counting() {
    let mut guest = Guest::new();
    ok!(guest, fd_prestat_get(ROOT, OUT));
    assert_eq!([guest.load(OUT, 1), guest.load(OUT + 4, 4)], [0, 5]);
    ok!(guest, fd_prestat_dir_name(ROOT, BUFFER, 5));
    assert_eq!(guest.bytes(BUFFER, 5), b"/data");
    assert_eq!(call!(guest, fd_prestat_dir_name(ROOT, BUFFER, 4)), NAMETOOLONG);
    assert_eq!(call!(guest, fd_prestat_get(ROOT + 1, OUT)), BADF);
    // `open` in wasi-libc asks only for rights that the directory passes on.
    ok!(guest, fd_fdstat_get(ROOT, OUT));
    assert_eq!([guest.load(OUT, 1), guest.load(OUT + 16, 8)], [3, (1 << 30) - 1]);

    fs::write(guest.host("file"), "").unwrap();
    assert!(guest.wasi.preopen(&guest.host("file"), "file").is_err());
}

#[test]
fn cookies_survive_cut_entries_and_removals() {
    const SIZE: u64 = 40;
    let mut guest = Guest::new();
    let names: Vec<_> = (10..50).map(|number| format!("файл{number}")).collect();
    for name in &names {
        fs::write(guest.host(name), "").unwrap();
    }
    let fd = guest.open(".", DIRECTORY, READ).unwrap();
    let (mut files, mut directories, mut cookie) = (Vec::new(), 0, 0);
    loop {
        ok!(guest, fd_readdir(fd, BUFFER, SIZE, cookie, OUT));
        let used = guest.load(OUT, 4);
        if used == 0 {
            break;
        }
        let name = guest.bytes(BUFFER + 24, guest.load(BUFFER + 16, 4));
        let name = String::from_utf8(name.to_vec()).unwrap();
        cookie = guest.load(BUFFER, 8);
        assert_eq!(used < SIZE, files.len() + directories == names.len() + 1);
        if guest.load(BUFFER + 20, 1) == 3 {
            directories += 1;
        } else {
            ok!(guest, path_unlink_file(fd, &*name));
            files.push(name);
        }
    }
    files.sort();
    assert_eq!((files, directories), (names, 2));

    ok!(guest, fd_readdir(fd, BUFFER, 0x100, 0, OUT));
    assert_eq!(guest.load(OUT, 4), 24 + 1 + 24 + 2);
    ok!(guest, fd_readdir(fd, BUFFER, 0x100, u64::MAX, OUT));
    assert_eq!(guest.load(OUT, 4), 0);
}

#[test]
fn links_and_renames_work_inside() {
    let mut guest = Guest::new();
    fs::write(guest.host("file"), "text").unwrap();
    ok!(guest, path_create_directory(ROOT, "sub"));
    ok!(guest, path_symlink("../file", ROOT, "sub/soft"));
    ok!(guest, path_readlink(ROOT, "sub/soft", BUFFER, 5, OUT));
    assert_eq!(guest.bytes(BUFFER, guest.load(OUT, 4)), b"../fi");
    for (lookup, filetype) in [(0, 7), (FOLLOW, 4)] {
        ok!(guest, path_filestat_get(ROOT, lookup, "sub/soft", OUT));
        assert_eq!(guest.load(OUT + 16, 1), filetype);
    }
    assert_eq!(call!(guest, path_open(ROOT, 0, "sub/soft", 0, READ, 0, 0, OUT)), LOOP);

    ok!(guest, path_link(ROOT, FOLLOW, "sub/soft", ROOT, "hard"));
    ok!(guest, path_rename(ROOT, "hard", ROOT, "moved"));
    assert_eq!(fs::read(guest.host("moved")).unwrap(), b"text");
    assert_eq!(call!(guest, path_remove_directory(ROOT, "sub")), NOTEMPTY);
    ok!(guest, path_unlink_file(ROOT, "sub/soft"));
    ok!(guest, path_remove_directory(ROOT, "sub"));
    assert!(!guest.host("sub").exists());
}

#[test]
fn a_trailing_slash_names_a_directory() {
    let mut guest = Guest::new();
    ok!(guest, path_create_directory(ROOT, "old/"));
    ok!(guest, path_rename(ROOT, "old/", ROOT, "new/"));
    ok!(guest, path_filestat_get(ROOT, 0, "new/", OUT));
    ok!(guest, path_filestat_set_times(ROOT, 0, "new/", 0, 0, 0b1010));
    assert!(guest.open("new/", 0, READ).is_ok());
    assert_eq!(call!(guest, path_remove_directory(ROOT, "new/.")), INVAL);
    ok!(guest, path_remove_directory(ROOT, "new//"));

    fs::write(guest.host("file"), "").unwrap();
    assert_eq!(guest.open("file/", 0, READ), Err(NOTDIR));
    assert_eq!(call!(guest, path_unlink_file(ROOT, "file/")), NOTDIR);
}
