//! gdb's JIT interface: a list of ELF files in memory, and a function that gdb has a breakpoint in.

use std::hint::black_box;
use std::ptr::{NonNull, null_mut};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use object::build::elf::{Builder, SectionData};
use object::{Endianness, elf};
use surmise_ir::Declarations;

use super::{ELF_MACHINE, name, unwind_table};
use crate::arch::CODE_BIT;
use crate::image::Loaded;

const REGISTER: u32 = 1;
const UNREGISTER: u32 = 2;

#[repr(C)]
struct Entry {
    next: *mut Entry,
    previous: *mut Entry,
    file: *const u8,
    size: u64,
    /// What `file` points to. gdb reads only the fields above.
    bytes: Vec<u8>,
}

#[repr(C)]
struct Descriptor {
    version: u32,
    action: u32,
    changed: *mut Entry,
    first: *mut Entry,
}

#[unsafe(export_name = "__jit_debug_descriptor")]
static mut DESCRIPTOR: Descriptor =
    Descriptor { version: 1, action: 0, changed: null_mut(), first: null_mut() };

/// Guards the descriptor and its list.
static LOCK: Mutex<()> = Mutex::new(());
static IS_ENABLED: AtomicBool = AtomicBool::new(false);

#[unsafe(export_name = "__jit_debug_register_code")]
#[inline(never)]
extern "C" fn notify() {
    black_box(&raw const DESCRIPTOR);
}

pub(super) fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

/// An entry of the list.
#[derive(Debug)]
pub(super) struct Registration(NonNull<Entry>);

// SAFETY: the entry is touched only under the lock.
unsafe impl Send for Registration {}
// SAFETY: likewise.
unsafe impl Sync for Registration {}

pub(super) fn register(code: &Loaded, declarations: &Declarations) -> Option<Registration> {
    let bytes = IS_ENABLED.load(Ordering::Relaxed).then(|| symbol_file(code, declarations))??;
    let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
    // SAFETY: the lock is held, and every entry of the list is alive.
    unsafe {
        let (next, file, size) = (DESCRIPTOR.first, bytes.as_ptr(), bytes.len() as u64);
        let entry = Box::into_raw(Entry { next, previous: null_mut(), file, size, bytes }.into());
        if let Some(next) = next.as_mut() {
            next.previous = entry;
        }
        DESCRIPTOR = Descriptor { action: REGISTER, changed: entry, first: entry, ..DESCRIPTOR };
        notify();
        NonNull::new(entry).map(Registration)
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let _guard = LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the lock is held, and the entry came from a box.
        unsafe {
            let Entry { next, previous, .. } = *self.0.as_ptr();
            match previous.as_mut() {
                Some(previous) => previous.next = next,
                None => DESCRIPTOR.first = next,
            }
            if let Some(next) = next.as_mut() {
                next.previous = previous;
            }
            (DESCRIPTOR.action, DESCRIPTOR.changed) = (UNREGISTER, self.0.as_ptr());
            notify();
            drop(Box::from_raw(self.0.as_ptr()));
        }
    }
}

/// An ELF file that names and describes the code where it lies, without holding it.
fn symbol_file(code: &Loaded, declarations: &Declarations) -> Option<Vec<u8>> {
    let mut file = Builder::new(Endianness::Little, usize::BITS == 64);
    (file.header.e_type, file.header.e_machine) = (elf::ET_EXEC, elf::Machine(ELF_MACHINE));
    if cfg!(target_arch = "arm") {
        file.header.e_flags = elf::FileFlags(elf::EF_ARM_EABI_VER5.0 | elf::EF_ARM_ABI_FLOAT_HARD);
    }
    let addresses = code.code.addresses();
    let [text, ..] = [
        (".text", elf::SHT_NOBITS, SectionData::UninitializedData(addresses.len() as u64)),
        (".debug_frame", elf::SHT_PROGBITS, SectionData::Data(unwind_table::of(code).ok()?.into())),
        (".symtab", elf::SHT_SYMTAB, SectionData::Symbol),
        (".strtab", elf::SHT_STRTAB, SectionData::String),
        (".shstrtab", elf::SHT_STRTAB, SectionData::SectionString),
    ]
    .map(|(name, kind, data)| {
        let section = file.sections.add();
        (section.name, section.sh_type, section.data) = (name.into(), kind, data);
        section.sh_addralign = size_of::<usize>() as u64;
        section.id()
    });
    let section = file.sections.get_mut(text);
    (section.sh_addr, section.sh_size) = (addresses.start as u64, addresses.len() as u64);
    section.sh_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR;
    for function in &code.functions {
        let symbol = file.symbols.add();
        (symbol.name, symbol.section) =
            (name(function, declarations).into_bytes().into(), Some(text));
        (symbol.st_value, symbol.st_size) =
            ((function.start | CODE_BIT) as u64, function.len.into());
        symbol.set_st_info(elf::STB_GLOBAL, elf::STT_FUNC);
    }
    let mut bytes = Vec::new();
    file.write(&mut bytes).ok()?;
    Some(bytes)
}
