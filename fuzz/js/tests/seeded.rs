//! Runs seeded cases. `SURMISE_FUZZ_SEEDS=FIRST..END` picks others.

use rand::rngs::SmallRng;
use rand::{RngCore, SeedableRng};

#[test]
fn all_tiers_agree() {
    let default = if cfg!(target_arch = "x86_64") { "0..4" } else { "0..1" };
    let seeds = std::env::var("SURMISE_FUZZ_SEEDS").unwrap_or(default.into());
    let (first, end) = seeds.split_once("..").unwrap();
    let (mut deopts, mut inlined) = (0, 0);
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let mut bytes = [0; 1500];
        SmallRng::seed_from_u64(seed).fill_bytes(&mut bytes);
        println!("seed {seed}");
        let stats = surmise_fuzz_js::check_js_text(&surmise_fuzz_js::js_text(&bytes));
        (deopts, inlined) = (deopts + stats.deopts, inlined + stats.inlined_calls);
    }
    assert!(deopts > 0 && inlined > 0, "the cases do not speculate");
}
