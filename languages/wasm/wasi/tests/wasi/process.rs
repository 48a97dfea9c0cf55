//! Signatures, arguments, the environment and exiting.

use surmise_wasi::Param::{I32, I64};
use surmise_wasi::{Exit, Syscall};

use crate::guest::*;

#[test]
fn signatures_follow_the_specification() {
    let params = |name| Syscall::named(name).unwrap().params();
    assert_eq!(params("path_open"), [I32, I32, I32, I32, I32, I64, I64, I32, I32]);
    assert_eq!(params("fd_seek"), [I32, I64, I32, I32]);
    assert_eq!(params("sched_yield"), []);
    assert!(Syscall::named("fd_write").unwrap().returns_errno());
    assert!(Syscall::named("fork").is_none());
}

#[test]
fn exiting_gives_the_status_to_the_engine() {
    let exit = Syscall::named("proc_exit").unwrap();
    assert!(!exit.returns_errno());
    assert_eq!(exit.call(&mut Guest::new().wasi, &mut [], &[1 << 32 | 7]), Err(Exit(7)));
}

#[test]
fn arguments_and_environment_are_c_strings() {
    let mut guest = Guest::new();
    ok!(guest, args_get(OUT, BUFFER));
    assert_eq!([guest.load(OUT, 4), guest.load(OUT + 4, 4)], [BUFFER, BUFFER + 8]);
    assert_eq!(guest.bytes(BUFFER, 11), "program\0λ\0".as_bytes());

    guest.wasi.env("A", "old");
    guest.wasi.env("AB", "1");
    guest.wasi.env("A", "2");
    ok!(guest, environ_sizes_get(OUT, OUT + 4));
    assert_eq!([guest.load(OUT, 4), guest.load(OUT + 4, 4)], [2, 9]);
    ok!(guest, environ_get(OUT, BUFFER));
    assert_eq!(guest.bytes(BUFFER, 9), b"AB=1\0A=2\0");
}

#[test]
fn random_bytes_fill_exactly_their_buffer() {
    let mut guest = Guest::new();
    ok!(guest, random_get(BUFFER, 32));
    assert_ne!(guest.bytes(BUFFER + 16, 16), [0; 16]);
    assert_eq!(guest.bytes(BUFFER + 32, 16), [0; 16]);
}

#[test]
fn nothing_is_a_socket() {
    let mut guest = Guest::new();
    for (fd, errno) in [(ROOT, NOTSOCK), (99, BADF)] {
        assert_eq!(call!(guest, sock_accept(fd, 0, OUT)), errno);
        assert_eq!(call!(guest, sock_recv(fd, [[BUFFER, 1]], 0, OUT, OUT)), errno);
        assert_eq!(call!(guest, sock_send(fd, [[BUFFER, 1]], 0, OUT)), errno);
        assert_eq!(call!(guest, sock_shutdown(fd, 1)), errno);
    }
}
