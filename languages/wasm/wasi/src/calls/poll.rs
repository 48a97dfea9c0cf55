//! Waiting for clocks and descriptors.

use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::{Errno as HostErrno, ioctl_fionread};
use rustix::time::ClockId;

use super::Call;
use super::clock::{host_clock, now};
use crate::abi::{Rights, field, record};
use crate::descriptor::Descriptors;
use crate::errno::{Errno, Result};
use crate::memory::Out;

/// Bounds the host memory that one call takes.
const MAX_SUBSCRIPTIONS: u32 = 1 << 16;

const EVENTTYPE_CLOCK: u8 = 0;
const EVENTTYPE_FD_READ: u8 = 1;
const EVENTTYPE_FD_WRITE: u8 = 2;
const SUBSCRIPTION_CLOCK_ABSTIME: u16 = 1;
const FD_READWRITE_HANGUP: u16 = 1;

struct Subscription {
    userdata: u64,
    event_type: u8,
    /// A subscription that cannot be waited for fires at once, with its error.
    condition: Result<Condition>,
}

enum Condition {
    /// This long has passed since the call began.
    Elapsed(Duration),
    /// The descriptor at this position among those polled is ready.
    Ready(usize),
}

impl Call<'_> {
    pub(crate) fn poll_oneoff(
        &mut self,
        input: u32,
        output: u32,
        count: u32,
        out: Out<4>,
    ) -> Result {
        if !(1..=MAX_SUBSCRIPTIONS).contains(&count) {
            return Err(Errno::INVAL);
        }
        let (input, output) = (self.memory.array(input, count)?, self.memory.array(output, count)?);
        let mut polled = Vec::new();
        let subscriptions = (self.memory.records(input).iter())
            .map(|record| Subscription::decode(record, &self.wasi.descriptors, &mut polled))
            .collect::<Result<Vec<_>>>()?;
        let events = wait(&subscriptions, &mut polled)?;
        self.memory.records_mut(output)[..events.len()].copy_from_slice(&events);
        self.memory.put_size(out, events.len())
    }
}

/// Blocks until at least one subscription fires, and returns the events of all that have.
fn wait(subscriptions: &[Subscription], polled: &mut [PollFd<'_>]) -> Result<Vec<[u8; 32]>> {
    let start = Instant::now();
    let limit = subscriptions.iter().filter_map(Subscription::time_limit).min();
    loop {
        let left =
            limit.and_then(|limit| Timespec::try_from(limit.saturating_sub(start.elapsed())).ok());
        match poll(polled, left.as_ref()) {
            Ok(_) | Err(HostErrno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        let elapsed = start.elapsed();
        let events: Vec<_> =
            subscriptions.iter().filter_map(|each| each.event(elapsed, polled)).collect();
        if !events.is_empty() {
            return Ok(events);
        }
    }
}

impl Subscription {
    /// Reads a `subscription` record, and adds its descriptor to `polled` if it has one.
    fn decode<'a>(
        record: &[u8; 48],
        descriptors: &'a Descriptors,
        polled: &mut Vec<PollFd<'a>>,
    ) -> Result<Self> {
        let id = u32::from_le_bytes(field(record, 16));
        let mut watch = |right, interest| {
            polled.push(PollFd::new(
                descriptors.get(id, right | Rights::POLL_FD_READWRITE)?,
                interest,
            ));
            Ok(Condition::Ready(polled.len() - 1))
        };
        let event_type = record[8];
        let condition = match event_type {
            EVENTTYPE_CLOCK => {
                let timeout = u64::from_le_bytes(field(record, 24));
                delay(id, timeout, u16::from_le_bytes(field(record, 40))).map(Condition::Elapsed)
            }
            EVENTTYPE_FD_READ => watch(Rights::FD_READ, PollFlags::IN),
            EVENTTYPE_FD_WRITE => watch(Rights::FD_WRITE, PollFlags::OUT),
            _ => return Err(Errno::INVAL),
        };
        Ok(Self { userdata: u64::from_le_bytes(field(record, 0)), event_type, condition })
    }

    fn time_limit(&self) -> Option<Duration> {
        match self.condition {
            Ok(Condition::Elapsed(delay)) => Some(delay),
            Ok(Condition::Ready(_)) => None,
            Err(_) => Some(Duration::ZERO),
        }
    }

    /// The `event` record, if this has fired.
    fn event(&self, elapsed: Duration, polled: &[PollFd<'_>]) -> Option<[u8; 32]> {
        let (result, available, flags) = match self.condition {
            Err(errno) => (Err(errno), 0, 0),
            Ok(Condition::Elapsed(delay)) => (elapsed >= delay).then_some((Ok(()), 0, 0))?,
            Ok(Condition::Ready(position)) => {
                let fd = &polled[position];
                if fd.revents().is_empty() {
                    return None;
                }
                // The count is a hint, and not every kind of file has one.
                let available = match self.event_type {
                    EVENTTYPE_FD_READ => ioctl_fionread(fd).unwrap_or(0),
                    _ => 0,
                };
                // After an error, as after a hang-up, the next transfer says what happened.
                let closed = fd.revents().intersects(PollFlags::HUP | PollFlags::ERR);
                (Ok(()), available, if closed { FD_READWRITE_HANGUP } else { 0 })
            }
        };
        Some(record! { 32;
            0 => self.userdata,
            8 => Errno::number(result),
            10 => self.event_type,
            16 => available,
            24 => flags,
        })
    }
}

/// How long from now a clock subscription fires.
fn delay(clock: u32, timeout: u64, flags: u16) -> Result<Duration> {
    let clock @ (ClockId::Realtime | ClockId::Monotonic) = host_clock(clock)? else {
        // A sleeping guest uses no CPU time, so it would never wake.
        return Err(Errno::NOTSUP);
    };
    match flags {
        0 => Ok(Duration::from_nanos(timeout)),
        SUBSCRIPTION_CLOCK_ABSTIME => Ok(Duration::from_nanos(timeout.saturating_sub(now(clock)))),
        _ => Err(Errno::INVAL),
    }
}
