//! How compile time grows when a function of each shape becomes ten times larger.
//!
//! Each compilation has a process of its own. In a shared one, the allocator would spare small
//! functions the page faults that it cannot spare large ones.

use std::process::Command;
use std::sync::Arc;
use std::time::Instant;
use std::{env, fs};

use surmise::Options;
use surmise_benches::{Shape, compile};

/// Names the module that a child process is to compile.
const MODULE: &str = "SURMISE_SCALING_MODULE";
const SIZES: [usize; 3] = [400, 4000, 40_000];
const RUNS: usize = 9;

fn main() {
    if let Some(path) = env::var_os(MODULE) {
        let (module, start) = (Arc::from(fs::read(path).unwrap()), Instant::now());
        compile(&module, Options::default());
        return print!("{}", start.elapsed().as_secs_f64() * 1000.0);
    }
    println!(
        "| Shape | {} parts, ms | {}, ms | Growth | {}, ms | Growth |",
        SIZES[0], SIZES[1], SIZES[2]
    );
    println!("|---|---:|---:|---:|---:|---:|");
    for shape in Shape::ALL {
        let paths = SIZES.map(|size| {
            let path = format!("{}/scaling-{size}.wasm", env!("CARGO_TARGET_TMPDIR"));
            fs::write(&path, shape.module(size)).unwrap();
            path
        });
        let mut best = [f64::INFINITY; SIZES.len()];
        for _ in 0..RUNS {
            for (path, best) in paths.iter().zip(&mut best) {
                let child = Command::new(env::current_exe().unwrap()).env(MODULE, path).output();
                let milliseconds = String::from_utf8(child.unwrap().stdout).unwrap();
                *best = best.min(milliseconds.parse().unwrap());
            }
        }
        let [small, medium, large] = best;
        println!(
            "| {} | {small:.2} | {medium:.1} | {:.1}× | {large:.0} | {:.1}× |",
            shape.name,
            medium / small,
            large / medium
        );
    }
}
