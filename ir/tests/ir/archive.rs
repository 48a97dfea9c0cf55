use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};
use surmise_ir::{ArchiveError, Module, verify_module};

use crate::harness::SAMPLE;

/// The sample in the first version of the format. It must stay readable.
const STORED: &[u8] = include_bytes!("sample.sira");

#[test]
fn a_stored_archive_loads_at_any_alignment() {
    for padding in 0..8 {
        let padded = [&vec![0; padding], STORED].concat();
        assert_eq!(Module::from_archive(&padded[padding..]).unwrap().to_string(), SAMPLE);
    }
}

#[test]
fn every_host_writes_the_same_bytes() {
    assert_eq!(Module::parse(SAMPLE).unwrap().to_archive(), STORED);
    assert_eq!(Module::from_archive(STORED).unwrap().to_archive(), STORED);
}

#[test]
fn opcodes_are_stored_by_name() {
    let renamed = |name: &[u8]| {
        let mut bytes = STORED.to_vec();
        let at = bytes.windows(3).position(|window| window == b"clz").unwrap();
        bytes[at..at + 3].copy_from_slice(name);
        Module::from_archive(&bytes).map(|module| module.to_string())
    };
    assert_eq!(renamed(b"ctz"), Ok(SAMPLE.replace("clz", "ctz")));
    assert_eq!(renamed(b"xyz"), Err(ArchiveError::UnknownName("xyz".into())));
    assert!(matches!(renamed(b"add"), Err(ArchiveError::Invalid(_))));
}

#[test]
fn other_files_and_versions_are_told_apart() {
    assert_eq!(Module::from_archive(SAMPLE.as_bytes()).unwrap_err(), ArchiveError::NotAnArchive);
    let mut newer = STORED.to_vec();
    newer[8] = 2;
    assert_eq!(Module::from_archive(&newer).unwrap_err(), ArchiveError::Version(2));
}

#[test]
fn damaged_archives_are_refused_or_valid() {
    let mut random = SmallRng::seed_from_u64(4);
    let truncated = (0..STORED.len()).map(|len| STORED[..len].to_vec());
    let mutated = (0..4000).map(|_| {
        let mut bytes = STORED.to_vec();
        bytes[random.random_range(0..STORED.len())] ^= 1 << random.random_range(0..8);
        bytes
    });
    let loaded: Vec<_> = truncated.chain(mutated).flat_map(|b| Module::from_archive(&b)).collect();
    assert!(loaded.len() < 2000);
    for module in loaded {
        verify_module(&module).unwrap();
        let text = module.to_string();
        assert_eq!(Module::parse(&text).unwrap().to_string(), text);
    }
}
