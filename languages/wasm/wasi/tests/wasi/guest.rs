//! A stand-in for a guest program, with its own copy of the specification's numbers.

use std::fs;
use std::path::PathBuf;

use surmise_wasi::{Syscall, Wasi};
use tempfile::TempDir;

pub const BADF: u32 = 8;
pub const EXIST: u32 = 20;
pub const FAULT: u32 = 21;
pub const INVAL: u32 = 28;
pub const ISDIR: u32 = 31;
pub const LOOP: u32 = 32;
pub const NAMETOOLONG: u32 = 37;
pub const NOENT: u32 = 44;
pub const NOTDIR: u32 = 54;
pub const NOTEMPTY: u32 = 55;
pub const NOTSOCK: u32 = 57;
pub const PERM: u32 = 63;
pub const NOTCAPABLE: u32 = 76;

pub const READ: u64 = 1 << 1;
pub const SEEK: u64 = 1 << 2;
pub const WRITE: u64 = 1 << 6;
pub const CREAT: u64 = 1;
pub const DIRECTORY: u64 = 2;
pub const EXCL: u64 = 4;
pub const TRUNC: u64 = 8;
pub const FOLLOW: u64 = 1;

/// The preopened directory.
pub const ROOT: u64 = 3;
/// Where tests have results written.
pub const OUT: u64 = 0;
/// Where tests have buffers filled.
pub const BUFFER: u64 = 0x100;
pub const MEMORY_SIZE: u64 = 0x10000;

/// Makes a call and returns its error number. A string stands for its pointer and length.
macro_rules! call {
    ($guest:expr, $name:ident($($argument:expr),*)) => {{
        let words = [$($crate::guest::Argument::words($argument, &mut $guest)),*].concat();
        $guest.call(stringify!($name), &words)
    }};
}

/// Makes a call that must succeed.
macro_rules! ok {
    ($($call:tt)*) => { assert_eq!(call!($($call)*), 0) };
}

pub trait Argument {
    fn words(self, guest: &mut Guest) -> Vec<u64>;
}

impl Argument for u64 {
    fn words(self, _: &mut Guest) -> Vec<u64> {
        vec![self]
    }
}

impl Argument for &str {
    fn words(self, guest: &mut Guest) -> Vec<u64> {
        vec![guest.store(self.as_bytes()), self.len() as u64]
    }
}

/// A list of buffers, each a pointer and a length.
impl<const N: usize> Argument for [[u64; 2]; N] {
    fn words(self, guest: &mut Guest) -> Vec<u64> {
        let fields = self.as_flattened().iter().flat_map(|&word| (word as u32).to_le_bytes());
        vec![guest.store(&fields.collect::<Vec<_>>()), N as u64]
    }
}

pub struct Guest {
    pub wasi: Wasi,
    pub memory: Vec<u8>,
    /// Holds the preopened directory, `root`.
    pub outside: TempDir,
    free: usize,
}

impl Guest {
    pub fn new() -> Self {
        let mut wasi = Wasi::new(vec!["program".into(), "λ".into()]);
        let outside = TempDir::new().unwrap();
        fs::create_dir(outside.path().join("root")).unwrap();
        wasi.preopen(&outside.path().join("root"), "/data").unwrap();
        Self { wasi, memory: vec![0; MEMORY_SIZE as usize], outside, free: 0x1000 }
    }

    pub fn host(&self, path: &str) -> PathBuf {
        self.outside.path().join("root").join(path)
    }

    pub fn call(&mut self, name: &str, args: &[u64]) -> u32 {
        let syscall = Syscall::named(name).unwrap();
        assert_eq!(syscall.params().len(), args.len(), "{name}");
        syscall.call(&mut self.wasi, &mut self.memory, args).unwrap()
    }

    pub fn store(&mut self, bytes: &[u8]) -> u64 {
        self.memory[self.free..][..bytes.len()].copy_from_slice(bytes);
        self.free += bytes.len();
        (self.free - bytes.len()) as u64
    }

    pub fn bytes(&self, address: u64, size: u64) -> &[u8] {
        &self.memory[address as usize..][..size as usize]
    }

    pub fn load(&self, address: u64, size: u64) -> u64 {
        self.bytes(address, size).iter().rfold(0, |value, &byte| value << 8 | u64::from(byte))
    }

    pub fn open(&mut self, path: &str, flags: u64, rights: u64) -> Result<u64, u32> {
        match call!(*self, path_open(ROOT, FOLLOW, path, flags, rights, 0, 0, OUT)) {
            0 => Ok(self.load(OUT, 4)),
            errno => Err(errno),
        }
    }

    pub fn write(&mut self, fd: u64, text: &str) -> u32 {
        let buffer = [self.store(text.as_bytes()), text.len() as u64];
        call!(*self, fd_write(fd, [buffer], OUT))
    }

    pub fn read(&mut self, fd: u64) -> &[u8] {
        ok!(*self, fd_read(fd, [[BUFFER, 0x100]], OUT));
        self.bytes(BUFFER, self.load(OUT, 4))
    }
}
