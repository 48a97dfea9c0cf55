//! WASI's error numbers, and how the host's errors map to them.

use std::io;

use rustix::io::Errno as HostErrno;

/// The outcome of a system call.
pub(crate) type Result<T = ()> = std::result::Result<T, Errno>;

/// An error as the guest sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Errno(pub(crate) u16);

/// Declares the errors that have the same name on the host.
macro_rules! errnos {
    ($($name:ident = $number:literal),* $(,)?) => {
        impl Errno {
            $(pub(crate) const $name: Self = Self($number);)*
        }

        impl From<HostErrno> for Errno {
            fn from(error: HostErrno) -> Self {
                match error {
                    $(HostErrno::$name => Self::$name,)*
                    _ => Self::IO,
                }
            }
        }
    };
}

errnos! {
    TOOBIG = 1, ACCESS = 2, ADDRINUSE = 3, ADDRNOTAVAIL = 4, AFNOSUPPORT = 5, AGAIN = 6,
    ALREADY = 7, BADF = 8, BADMSG = 9, BUSY = 10, CANCELED = 11, CHILD = 12, CONNABORTED = 13,
    CONNREFUSED = 14, CONNRESET = 15, DEADLK = 16, DESTADDRREQ = 17, DOM = 18, DQUOT = 19,
    EXIST = 20, FAULT = 21, FBIG = 22, HOSTUNREACH = 23, IDRM = 24, ILSEQ = 25, INPROGRESS = 26,
    INTR = 27, INVAL = 28, IO = 29, ISCONN = 30, ISDIR = 31, LOOP = 32, MFILE = 33, MLINK = 34,
    MSGSIZE = 35, MULTIHOP = 36, NAMETOOLONG = 37, NETDOWN = 38, NETRESET = 39, NETUNREACH = 40,
    NFILE = 41, NOBUFS = 42, NODEV = 43, NOENT = 44, NOEXEC = 45, NOLCK = 46, NOLINK = 47,
    NOMEM = 48, NOMSG = 49, NOPROTOOPT = 50, NOSPC = 51, NOSYS = 52, NOTCONN = 53, NOTDIR = 54,
    NOTEMPTY = 55, NOTRECOVERABLE = 56, NOTSOCK = 57, NOTSUP = 58, NOTTY = 59, NXIO = 60,
    OVERFLOW = 61, OWNERDEAD = 62, PERM = 63, PIPE = 64, PROTO = 65, PROTONOSUPPORT = 66,
    PROTOTYPE = 67, RANGE = 68, ROFS = 69, SPIPE = 70, SRCH = 71, STALE = 72, TIMEDOUT = 73,
    TXTBSY = 74, XDEV = 75,
}

impl Errno {
    /// The descriptor lacks a right that the call needs.
    pub(crate) const NOTCAPABLE: Self = Self(76);

    /// The number that reports `result` to the guest.
    pub(crate) fn number(result: Result) -> u16 {
        result.err().map_or(0, |errno| errno.0)
    }
}

impl From<io::Error> for Errno {
    fn from(error: io::Error) -> Self {
        match (HostErrno::from_io_error(&error), error.kind()) {
            (Some(errno), _) => errno.into(),
            // This is how cap-std refuses a path that leaves its directory.
            (None, io::ErrorKind::PermissionDenied) => Self::PERM,
            (None, io::ErrorKind::InvalidInput) => Self::INVAL,
            (None, _) => Self::IO,
        }
    }
}
