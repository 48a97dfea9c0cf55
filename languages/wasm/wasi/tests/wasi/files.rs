//! Opening, reading and writing files, and their attributes.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;

use crate::guest::*;

const APPEND: u64 = 1;

#[test]
fn opening_follows_posix() {
    let mut guest = Guest::new();
    assert_eq!(guest.open("file", 0, READ), Err(NOENT));
    assert_eq!(guest.open("file", CREAT | EXCL, READ), Ok(4));
    assert_eq!(guest.write(4, "text"), BADF);
    assert_eq!(guest.open("file", CREAT | EXCL, WRITE), Err(EXIST));
    assert_eq!(guest.open("file", DIRECTORY, READ), Err(NOTDIR));
    assert_eq!(guest.open("file", 1 << 4, READ), Err(INVAL));
    assert_eq!(guest.open(".", 0, WRITE), Err(ISDIR));
    ok!(guest, fd_close(4));
    assert_eq!(call!(guest, fd_close(4)), BADF);

    fs::write(guest.host("file"), "old").unwrap();
    assert_eq!(guest.open("file", TRUNC, WRITE), Ok(4));
    assert_eq!(fs::read(guest.host("file")).unwrap(), b"");
}

#[test]
fn transfers_gather_scatter_and_seek() {
    let mut guest = Guest::new();
    let fd = guest.open("file", CREAT, READ | WRITE).unwrap();
    let text = guest.store(b"abcdef");
    ok!(guest, fd_write(fd, [[text + 3, 3], [0, 0], [text, 3]], OUT));
    assert_eq!(guest.load(OUT, 4), 6);
    ok!(guest, fd_pwrite(fd, [[text, 1]], 1, OUT));
    ok!(guest, fd_pread(fd, [[BUFFER + 4, 2], [BUFFER, 4]], 0, OUT));
    assert_eq!(guest.bytes(BUFFER, 6), b"fabcda");
    ok!(guest, fd_pread(fd, [[BUFFER + 1, 2], [BUFFER, 4]], 3, OUT));
    assert_eq!((guest.load(OUT, 4), guest.bytes(BUFFER + 1, 2)), (2, &b"ab"[..]));

    ok!(guest, fd_tell(fd, OUT));
    assert_eq!(guest.load(OUT, 8), 6);
    ok!(guest, fd_seek(fd, 2u64.wrapping_neg(), 2, OUT));
    assert_eq!(guest.read(fd), b"bc");
    assert_eq!(guest.read(fd), b"");
    assert_eq!(call!(guest, fd_seek(fd, 7u64.wrapping_neg(), 1, OUT)), INVAL);
}

#[test]
fn append_can_be_switched_off() {
    let mut guest = Guest::new();
    fs::write(guest.host("log"), "one").unwrap();
    ok!(guest, path_open(ROOT, 0, "log", 0, WRITE, 0, APPEND, OUT));
    let fd = guest.load(OUT, 4);
    assert_eq!(guest.write(fd, "two"), 0);
    ok!(guest, fd_fdstat_get(fd, OUT));
    assert_eq!([guest.load(OUT, 1), guest.load(OUT + 2, 2)], [4, APPEND]);
    assert_eq!(guest.load(OUT + 8, 8) & (READ | WRITE | SEEK), WRITE | SEEK);

    ok!(guest, fd_fdstat_set_flags(fd, 0));
    ok!(guest, fd_seek(fd, 0, 0, OUT));
    assert_eq!(guest.write(fd, "1"), 0);
    assert_eq!(fs::read(guest.host("log")).unwrap(), b"1netwo");
}

#[test]
fn attributes_match_the_hosts() {
    let mut guest = Guest::new();
    let fd = guest.open("file", CREAT, WRITE).unwrap();
    ok!(guest, fd_filestat_set_size(fd, 77));
    ok!(guest, fd_advise(fd, 0, 0, 1));
    ok!(guest, fd_sync(fd));
    ok!(guest, fd_filestat_set_times(fd, 1_000_000_002, 9, 0b0101));
    ok!(guest, path_filestat_set_times(ROOT, FOLLOW, "file", 9, 3_000_000_004, 0b0100));
    assert_eq!(call!(guest, fd_filestat_set_times(fd, 0, 0, 0b0011)), INVAL);

    ok!(guest, fd_filestat_get(fd, OUT));
    let host = fs::metadata(guest.host("file")).unwrap();
    let fields = [0, 8, 16, 24, 32, 40, 48].map(|offset| guest.load(OUT + offset, 8));
    assert_eq!(fields, [host.dev(), host.ino(), 4, 1, 77, 1_000_000_002, 3_000_000_004]);
}

#[test]
fn streams_can_be_replaced_and_renumbered() {
    let mut guest = Guest::new();
    fs::write(guest.host("in"), "input").unwrap();
    guest.wasi.set_stdin(File::open(guest.host("in")).unwrap());
    guest.wasi.set_stdout(File::create(guest.host("out")).unwrap());
    assert_eq!(guest.read(0), b"input");
    assert_eq!(guest.write(1, "first"), 0);
    assert_eq!(call!(guest, fd_fdstat_set_flags(1, APPEND)), NOTCAPABLE);

    let fd = guest.open("other", CREAT, WRITE).unwrap();
    assert_eq!(call!(guest, fd_renumber(fd, u64::MAX)), BADF);
    ok!(guest, fd_renumber(fd, fd));
    ok!(guest, fd_renumber(fd, 1));
    assert_eq!([guest.write(1, "second"), guest.write(fd, "lost")], [0, BADF]);
    assert_eq!(fs::read(guest.host("out")).unwrap(), b"first");
    assert_eq!(fs::read(guest.host("other")).unwrap(), b"second");
}

#[test]
fn only_a_terminal_is_a_character_device_that_cannot_seek() {
    for (device, seek) in [("/dev/ptmx", 0), ("/dev/null", SEEK)] {
        let mut guest = Guest::new();
        guest.wasi.set_stderr(File::create(device).unwrap());
        ok!(guest, fd_fdstat_get(2, OUT));
        assert_eq!([guest.load(OUT, 1), guest.load(OUT + 8, 8) & SEEK], [2, seek], "{device}");
    }
}
