//! Clocks, and waiting for them and for descriptors.

use std::io::{self, Write};
use std::os::fd::OwnedFd;

use crate::guest::*;

const CLOCK: u64 = 0;
const FD_READ: u64 = 1;
const MONOTONIC: u64 = 1;
const ABSOLUTE: u64 = 1;

/// Polls subscriptions of six words each, and returns the events, of four words each.
fn poll(guest: &mut Guest, subscriptions: &[[u64; 6]]) -> Vec<[u64; 4]> {
    let bytes: Vec<_> =
        subscriptions.as_flattened().iter().flat_map(|word| word.to_le_bytes()).collect();
    let input = guest.store(&bytes);
    ok!(*guest, poll_oneoff(input, BUFFER, subscriptions.len() as u64, OUT));
    let event = |index| [0, 8, 16, 24].map(|offset| guest.load(BUFFER + 32 * index + offset, 8));
    (0..guest.load(OUT, 4)).map(event).collect()
}

fn now(guest: &mut Guest) -> u64 {
    ok!(*guest, clock_time_get(MONOTONIC, 0, OUT));
    guest.load(OUT, 8)
}

#[test]
fn the_earliest_clock_fires_no_sooner_than_asked() {
    const DELAY: u64 = 2_000_000;
    let mut guest = Guest::new();
    let never = [1, CLOCK, MONOTONIC, u64::MAX, 0, 0];
    for flags in [0, ABSOLUTE] {
        let deadline = now(&mut guest) + DELAY;
        let timeout = if flags == ABSOLUTE { deadline } else { DELAY };
        assert_eq!(
            poll(&mut guest, &[never, [2, CLOCK, MONOTONIC, timeout, 0, flags]]),
            [[2, 0, 0, 0]]
        );
        assert!(now(&mut guest) >= deadline);
    }
}

#[test]
fn a_pipe_fires_on_data_and_on_hangup() {
    let mut guest = Guest::new();
    let (reader, mut writer) = io::pipe().unwrap();
    guest.wasi.set_stdin(OwnedFd::from(reader).into());
    let stdin = [1, FD_READ, 0, 0, 0, 0];
    assert_eq!(poll(&mut guest, &[stdin, [2, CLOCK, MONOTONIC, 0, 0, 0]]), [[2, 0, 0, 0]]);
    writer.write_all(b"abc").unwrap();
    assert_eq!(poll(&mut guest, &[stdin]), [[1, FD_READ << 16, 3, 0]]);
    drop(writer);
    assert_eq!(poll(&mut guest, &[stdin]), [[1, FD_READ << 16, 3, 1]]);
}

#[test]
fn bad_subscriptions_do_not_block() {
    let mut guest = Guest::new();
    let events = poll(&mut guest, &[[1, FD_READ, 99, 0, 0, 0], [2, CLOCK, 9, u64::MAX, 0, 0]]);
    assert_eq!(events, [[1, FD_READ << 16 | u64::from(BADF), 0, 0], [2, INVAL.into(), 0, 0]]);
    assert_eq!(call!(guest, poll_oneoff(BUFFER, BUFFER, 0, OUT)), INVAL);
}

#[test]
fn there_are_four_clocks() {
    let mut guest = Guest::new();
    for clock in 0..4 {
        ok!(guest, clock_res_get(clock, OUT));
        assert_ne!(guest.load(OUT, 8), 0);
    }
    assert_eq!(call!(guest, clock_time_get(4, 0, OUT)), INVAL);
}
