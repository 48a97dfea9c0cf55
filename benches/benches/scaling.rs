//! How compile time grows when a function of each shape becomes ten times larger.

use std::time::{Duration, Instant};

use surmise::Options;
use surmise_benches::{Shape, compile};

const SIZES: [usize; 3] = [400, 4000, 40_000];
const RUNS: usize = 9;

fn main() {
    println!(
        "| Shape | {} parts, ms | {}, ms | Growth | {}, ms | Growth |",
        SIZES[0], SIZES[1], SIZES[2]
    );
    println!("|---|---:|---:|---:|---:|---:|");
    for shape in Shape::ALL {
        let modules = SIZES.map(|size| shape.module(size));
        let mut best = [Duration::MAX; SIZES.len()];
        for _ in 0..RUNS {
            for (module, best) in modules.iter().zip(&mut best) {
                let start = Instant::now();
                compile(module, Options::default());
                *best = start.elapsed().min(*best);
            }
        }
        let [small, medium, large] = best.map(|time| time.as_secs_f64() * 1000.0);
        println!(
            "| {} | {small:.2} | {medium:.1} | {:.1}× | {large:.0} | {:.1}× |",
            shape.name,
            medium / small,
            large / medium
        );
    }
}
