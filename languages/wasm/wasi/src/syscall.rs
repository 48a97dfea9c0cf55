//! The table of system calls, and how their arguments are decoded.

use std::slice;

use crate::Wasi;
use crate::abi::{FdFlags, LookupFlags, OpenFlags, Rights, TimeFlags};
use crate::calls::Call;
use crate::descriptor::Fd;
use crate::errno::{Errno, Result};
use crate::memory::{Array, Bytes, IoVectors, Memory, Out};

/// The type of a system call's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Param {
    /// WebAssembly's `i32`.
    I32,
    /// WebAssembly's `i64`.
    I64,
}

/// The guest called `proc_exit` with this status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u32);

/// A function that a module can import from [`MODULE`](crate::MODULE).
#[derive(Clone, Copy, Debug)]
pub struct Syscall {
    params: &'static [Param],
    action: Action,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Return(fn(&mut Call<'_>, &mut Words<'_>) -> Result),
    Exit,
}

impl Syscall {
    /// The call that is imported as `name`, if there is one.
    pub fn named(name: &str) -> Option<Syscall> {
        match name {
            "proc_exit" => Some(Syscall { params: &[Param::I32], action: Action::Exit }),
            _ => returning_call(name),
        }
    }

    /// The parameters that the import must have.
    pub fn params(self) -> &'static [Param] {
        self.params
    }

    /// Whether the import has one `i32` result. Only `proc_exit` has none.
    pub fn returns_errno(self) -> bool {
        matches!(self.action, Action::Return(_))
    }

    /// Makes the call and returns its error number, which is zero on success.
    ///
    /// `args` has one value for each parameter; the upper half of an `i32` is ignored.
    pub fn call(
        self,
        wasi: &mut Wasi,
        memory: &mut [u8],
        args: &[u64],
    ) -> std::result::Result<u32, Exit> {
        match (self.action, args) {
            (Action::Return(run), _) => {
                let result = run(&mut Call { wasi, memory: Memory(memory) }, &mut args.iter());
                Ok(Errno::number(result).into())
            }
            (Action::Exit, &[status, ..]) => Err(Exit(status as u32)),
            (Action::Exit, []) => Ok(Errno::INVAL.0.into()),
        }
    }
}

/// Derives each call's parameters and its decoder from the types that its method takes.
macro_rules! syscalls {
    ($($name:ident($($argument:ty),*);)*) => {
        fn returning_call(name: &str) -> Option<Syscall> {
            match name {
                $(stringify!($name) => {
                    const PARAMS: ([Param; MAX_PARAMS], usize) = concat(&[$(<$argument>::PARAMS),*]);
                    let action = Action::Return(|call, _words| {
                        call.$name($(<$argument>::decode(_words, &call.memory)?),*)
                    });
                    Some(Syscall { params: const { PARAMS.0.split_at(PARAMS.1).0 }, action })
                })*
                _ => None,
            }
        }
    };
}

syscalls! {
    args_get(u32, u32);
    args_sizes_get(Out<4>, Out<4>);
    environ_get(u32, u32);
    environ_sizes_get(Out<4>, Out<4>);
    clock_res_get(u32, Out<8>);
    clock_time_get(u32, u64, Out<8>);
    fd_advise(Fd, u64, u64, u32);
    fd_allocate(Fd, u64, u64);
    fd_close(Fd);
    fd_datasync(Fd);
    fd_fdstat_get(Fd, Out<24>);
    fd_fdstat_set_flags(Fd, FdFlags);
    fd_fdstat_set_rights(Fd, Rights, Rights);
    fd_filestat_get(Fd, Out<64>);
    fd_filestat_set_size(Fd, u64);
    fd_filestat_set_times(Fd, u64, u64, TimeFlags);
    fd_pread(Fd, IoVectors, u64, Out<4>);
    fd_prestat_get(Fd, Out<8>);
    fd_prestat_dir_name(Fd, Bytes);
    fd_pwrite(Fd, IoVectors, u64, Out<4>);
    fd_read(Fd, IoVectors, Out<4>);
    fd_readdir(Fd, Bytes, u64, Out<4>);
    fd_renumber(Fd, Fd);
    fd_seek(Fd, u64, u32, Out<8>);
    fd_sync(Fd);
    fd_tell(Fd, Out<8>);
    fd_write(Fd, IoVectors, Out<4>);
    path_create_directory(Fd, Bytes);
    path_filestat_get(Fd, LookupFlags, Bytes, Out<64>);
    path_filestat_set_times(Fd, LookupFlags, Bytes, u64, u64, TimeFlags);
    path_link(Fd, LookupFlags, Bytes, Fd, Bytes);
    path_open(Fd, LookupFlags, Bytes, OpenFlags, Rights, Rights, FdFlags, Out<4>);
    path_readlink(Fd, Bytes, Bytes, Out<4>);
    path_remove_directory(Fd, Bytes);
    path_rename(Fd, Bytes, Fd, Bytes);
    path_symlink(Bytes, Fd, Bytes);
    path_unlink_file(Fd, Bytes);
    poll_oneoff(u32, u32, u32, Out<4>);
    proc_raise(u32);
    random_get(Bytes);
    sched_yield();
    sock_accept(Fd, u32, u32);
    sock_recv(Fd, IoVectors, u32, u32, u32);
    sock_send(Fd, IoVectors, u32, u32);
    sock_shutdown(Fd, u32);
}

/// How many parameters `path_open` has.
const MAX_PARAMS: usize = 9;

/// Joins lists at compile time, and returns the length of the result beside it.
const fn concat(mut lists: &[&[Param]]) -> ([Param; MAX_PARAMS], usize) {
    let (mut params, mut length) = ([Param::I32; MAX_PARAMS], 0);
    while let [list, rest @ ..] = lists {
        params.split_at_mut(length).1.split_at_mut(list.len()).0.copy_from_slice(list);
        length += list.len();
        lists = rest;
    }
    (params, length)
}

type Words<'a> = slice::Iter<'a, u64>;

/// A value that the guest passes. Decoding checks it, so a call with a bad one has no effect.
trait Argument: Sized {
    const PARAMS: &[Param];

    fn decode(words: &mut Words<'_>, memory: &Memory<'_>) -> Result<Self>;
}

impl Argument for u64 {
    const PARAMS: &[Param] = &[Param::I64];

    fn decode(words: &mut Words<'_>, _: &Memory<'_>) -> Result<Self> {
        words.next().copied().ok_or(Errno::INVAL)
    }
}

impl Argument for u32 {
    const PARAMS: &[Param] = &[Param::I32];

    fn decode(words: &mut Words<'_>, memory: &Memory<'_>) -> Result<Self> {
        Ok(u64::decode(words, memory)? as u32)
    }
}

impl<const SIZE: usize> Argument for Array<SIZE> {
    const PARAMS: &[Param] = &[Param::I32, Param::I32];

    fn decode(words: &mut Words<'_>, memory: &Memory<'_>) -> Result<Self> {
        memory.array(u32::decode(words, memory)?, u32::decode(words, memory)?)
    }
}

impl<const SIZE: usize> Argument for Out<SIZE> {
    const PARAMS: &[Param] = u32::PARAMS;

    fn decode(words: &mut Words<'_>, memory: &Memory<'_>) -> Result<Self> {
        memory.out(u32::decode(words, memory)?)
    }
}

impl Argument for Rights {
    const PARAMS: &[Param] = u64::PARAMS;

    /// Programs ask for every right by setting every bit, so unknown ones are not an error.
    fn decode(words: &mut Words<'_>, memory: &Memory<'_>) -> Result<Self> {
        u64::decode(words, memory).map(Self::from_bits_truncate)
    }
}

macro_rules! flag_arguments {
    ($($flags:ty),*) => {$(
        impl Argument for $flags {
            const PARAMS: &[Param] = u32::PARAMS;

            fn decode(words: &mut Words<'_>, memory: &Memory<'_>) -> Result<Self> {
                let bits = u32::decode(words, memory)?;
                bits.try_into().ok().and_then(Self::from_bits).ok_or(Errno::INVAL)
            }
        }
    )*};
}

flag_arguments!(FdFlags, LookupFlags, OpenFlags, TimeFlags);
