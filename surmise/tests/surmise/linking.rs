//! Linking, and the memory that it makes executable.

use std::sync::atomic::{AtomicUsize, Ordering};

use surmise::ir::Outcome;
use surmise::jit::{Image, LinkError};
use surmise::{Error, Target};
use surmise_codegen::{ElfRelocation, Linkage, RelocationKind};

use crate::harness::{Program, compile, compiler, parse};

const HOST: &dyn Linkage = cfg_select! {
    target_arch = "aarch64" => &surmise_backend_arm::A64,
    target_arch = "arm" => &surmise_backend_arm::Thumb2 { divides: false },
    _ => &surmise_backend_x64::X64(surmise_backend_x64::Level::V2),
};

/// The host's linkage, with references that reach only so far.
struct Limited {
    reach: usize,
    veneers: AtomicUsize,
}

impl Linkage for Limited {
    fn reach(&self) -> usize {
        self.reach
    }

    fn veneer(&self, address: u64) -> [u8; 16] {
        self.veneers.fetch_add(1, Ordering::Relaxed);
        HOST.veneer(address)
    }

    fn patch(&self, kind: RelocationKind, code: &mut [u8], from: u64, to: u64) {
        assert!(from.abs_diff(to) <= self.reach as u64, "{kind:?} from {from:#x} to {to:#x}");
        HOST.patch(kind, code, from, to);
    }

    fn elf_relocations(&self, kind: RelocationKind) -> &'static [ElfRelocation] {
        HOST.elf_relocations(kind)
    }
}

#[test]
fn far_functions_are_reached_through_veneers() {
    const COUNT: u64 = 60;
    // Steps of 37 visit every function, in an order that crosses the whole image.
    let function = |index: u64| {
        let next = (index + 37) % COUNT;
        let end = match index % 3 {
            _ if next == 0 => "throw y".to_owned(),
            0 => format!("tail_call @f{next}(y)"),
            1 => format!("r = call @f{next}(y)\nreturn r"),
            _ => format!("to = select y, @f{next}, @f0\nr = call to(y): (i32) -> i32\nreturn r"),
        };
        format!("fn @f{index}(x: i32) -> i32 {{\ny = add x, 1\n{end}\n}}\n")
    };
    let module = parse(&(0..COUNT).map(function).collect::<String>());
    let [near, far] = [1 << 20, 256].map(|reach| {
        let linkage = Limited { reach, veneers: AtomicUsize::new(0) };
        let code = compile(Target::host(), &module);
        let image = Image::link(&linkage, &module.declarations, code, |_| None).unwrap();
        assert_eq!(Program::linked(module.clone(), image).run("f0", &[0]), Outcome::Threw(COUNT));
        linkage.veneers.into_inner()
    });
    assert!(far > near + 30, "{far} veneers against {near}");
}

#[test]
fn undefined_and_duplicate_symbols_are_named() {
    let module = parse("fn @f() {\ncall @missing(): ()\nreturn\n}");
    let code = compile(Target::host(), &module);
    let link = |code| compiler(Target::host()).link(&module.declarations, code, |_| None);
    let twice = [&code[..], &code].concat();
    assert!(
        matches!(link(code), Err(Error::Link(LinkError::Undefined(name))) if name == "missing")
    );
    assert!(matches!(link(twice), Err(Error::Link(LinkError::Duplicate(name))) if name == "f"));
}

#[test]
fn no_mapping_is_writable_and_executable() {
    let program = Program::new("fn @f() {\nreturn\n}", &[]);
    assert_eq!(program.run("f", &[]), Outcome::Returned(vec![]));
    let mut of_code = None;
    let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
    for line in maps.lines() {
        let fields: Vec<_> = line.split([' ', '-']).take(2).collect();
        let [start, end] = [0, 1].map(|index| usize::from_str_radix(fields[index], 16).unwrap());
        let permissions = line.split(' ').nth(1).unwrap();
        assert!(!permissions.contains("wx"), "{line}");
        if (start..end).contains(&program.address("f")) {
            of_code = Some(permissions);
        }
    }
    assert_eq!(of_code, Some("r-xp"));
}
