//! Nothing outside the preopened directory can be read, changed or detected.

use std::fs;
use std::os::unix::fs::symlink;

use crate::guest::*;

#[test]
fn no_call_leaves_the_directory() {
    let mut guest = Guest::new();
    let outside = guest.outside.path().to_owned();
    let secret = outside.join("secret");
    fs::write(&secret, "secret").unwrap();
    fs::create_dir(outside.join("empty")).unwrap();
    fs::create_dir(guest.host("sub")).unwrap();
    fs::write(guest.host("file"), "").unwrap();
    symlink(&outside, guest.host("absolute")).unwrap();
    ok!(guest, path_symlink("..", ROOT, "up"));

    for route in ["..", "sub/../..", "up", "absolute", outside.to_str().unwrap()] {
        for name in ["secret", "empty", "empty/", "missing"] {
            let path = &*format!("{route}/{name}");
            let errnos = [
                call!(guest, path_open(ROOT, FOLLOW, path, 0, READ, 0, 0, OUT)),
                call!(guest, path_open(ROOT, 0, path, CREAT | TRUNC, WRITE, 0, 0, OUT)),
                call!(guest, path_filestat_get(ROOT, 0, path, OUT)),
                call!(guest, path_filestat_set_times(ROOT, 0, path, 0, 0, 5)),
                call!(guest, path_create_directory(ROOT, path)),
                call!(guest, path_remove_directory(ROOT, path)),
                call!(guest, path_unlink_file(ROOT, path)),
                call!(guest, path_readlink(ROOT, path, BUFFER, 64, OUT)),
                call!(guest, path_symlink("file", ROOT, path)),
                call!(guest, path_link(ROOT, 0, path, ROOT, "stolen")),
                call!(guest, path_link(ROOT, 0, "file", ROOT, path)),
                call!(guest, path_rename(ROOT, path, ROOT, "stolen")),
                call!(guest, path_rename(ROOT, "file", ROOT, path)),
            ];
            assert_eq!(errnos, [PERM; 13], "{path}");
        }
    }
    assert_eq!(fs::read(&secret).unwrap(), b"secret");
    assert_eq!(fs::read_dir(&outside).unwrap().count(), 3);
}

#[test]
fn a_final_link_is_not_followed_outside() {
    let mut guest = Guest::new();
    fs::write(guest.host("../secret"), "secret").unwrap();
    ok!(guest, path_symlink("../secret", ROOT, "leak"));
    ok!(guest, path_symlink("../new", ROOT, "dangling"));
    ok!(guest, path_symlink("..", ROOT, "up"));
    ok!(guest, path_symlink("up/", ROOT, "chain"));
    assert_eq!(call!(guest, path_symlink("/", ROOT, "absolute")), PERM);

    let followed = ["leak", "up", "chain"].map(|path| (FOLLOW, path));
    // A trailing slash or dot follows a link even when the flags say not to.
    let forced = ["up/", "up/.", "up//", "up/./", "chain/", ".."].map(|path| (0, path));
    for (lookup, path) in followed.into_iter().chain(forced) {
        let errnos = [
            call!(guest, path_open(ROOT, lookup, path, 0, READ, 0, 0, OUT)),
            call!(guest, path_filestat_get(ROOT, lookup, path, OUT)),
            call!(guest, path_filestat_set_times(ROOT, lookup, path, 0, 0, 5)),
            call!(guest, path_link(ROOT, lookup, path, ROOT, "stolen")),
        ];
        assert_eq!(errnos, [PERM; 4], "{path}");
    }
    assert_eq!(guest.open("dangling", CREAT, WRITE), Err(PERM));
    assert!(!guest.host("../new").exists());
}

#[test]
fn an_opened_directory_is_a_root_of_its_own() {
    let mut guest = Guest::new();
    ok!(guest, path_create_directory(ROOT, "sub"));
    let sub = guest.open("sub", DIRECTORY, READ).unwrap();
    assert_eq!(call!(guest, path_open(sub, 0, "..", 0, READ, 0, 0, OUT)), PERM);
    assert!(guest.open("sub/..", DIRECTORY, READ).is_ok());
}

#[test]
fn bad_pointers_fault_before_anything_happens() {
    let mut guest = Guest::new();
    let fd = guest.open("file", CREAT, READ | WRITE).unwrap();
    for bad in [MEMORY_SIZE - 1, MEMORY_SIZE + 1, u32::MAX.into()] {
        let errnos = [
            call!(guest, args_get(bad, BUFFER)),
            call!(guest, args_get(OUT, bad)),
            call!(guest, random_get(BUFFER, bad)),
            call!(guest, fd_write(fd, [[BUFFER, 1]], bad)),
            call!(guest, fd_write(fd, [[BUFFER, 1], [bad, 2]], OUT)),
            call!(guest, fd_write(fd, BUFFER, bad, OUT)),
            call!(guest, fd_read(fd, [[BUFFER, bad]], OUT)),
            call!(guest, fd_readdir(ROOT, BUFFER, bad, 0, OUT)),
            call!(guest, path_create_directory(ROOT, bad, 2)),
            call!(guest, path_open(ROOT, 0, "new", CREAT, WRITE, 0, 0, bad)),
            call!(guest, poll_oneoff(bad, BUFFER, 1, OUT)),
            call!(guest, poll_oneoff(BUFFER, bad, 1, OUT)),
        ];
        assert_eq!(errnos, [FAULT; 12]);
    }
    assert_eq!(fs::read(guest.host("file")).unwrap(), b"");
    assert!(!guest.host("new").exists());
    assert_eq!(guest.open(&"a/".repeat(3000), 0, READ), Err(NAMETOOLONG));
    assert_eq!(guest.open("a\0b", 0, READ), Err(INVAL));
}

#[test]
fn rights_only_shrink() {
    let mut guest = Guest::new();
    let fd = guest.open("file", CREAT, READ | WRITE).unwrap();
    ok!(guest, fd_fdstat_set_rights(fd, READ, 0));
    assert_eq!(guest.write(fd, "text"), BADF);
    assert_eq!(call!(guest, fd_seek(fd, 1, 0, OUT)), NOTCAPABLE);
    assert_eq!(call!(guest, fd_fdstat_set_rights(fd, READ | WRITE, 0)), NOTCAPABLE);

    const PATH_OPEN: u64 = 1 << 13;
    ok!(guest, fd_fdstat_set_rights(ROOT, PATH_OPEN, READ));
    assert_eq!(guest.open("file", 0, WRITE), Err(NOTCAPABLE));
    assert_eq!(guest.open("file", TRUNC, READ), Err(NOTCAPABLE));
    assert!(guest.open("file", 0, READ).is_ok());
}
