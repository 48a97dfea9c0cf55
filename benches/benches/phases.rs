//! The time of each phase, on the module that `WASM_MODULE` names or else on a generated one.

use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use criterion::{Criterion, Throughput};
use surmise::{Options, Target};
use surmise_benches::{Shape, compile};

fn main() {
    let module: Arc<[u8]> = match env::var_os("WASM_MODULE") {
        Some(path) => fs::read(path).expect("WASM_MODULE names a file").into(),
        None => Shape::ALL[1].module(2000),
    };
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(50))
        .measurement_time(Duration::from_millis(200))
        .configure_from_args();
    for &target in Target::ALL {
        let run = || compile(&module, Options { target, ..Options::default() });
        let mut group = criterion.benchmark_group(target.name());
        group.throughput(Throughput::Bytes(module.len() as u64));
        for (index, &(phase, _)) in run().phases().iter().enumerate() {
            group.bench_function(phase, |bencher| {
                bencher.iter_custom(|runs| (0..runs).map(|_| run().phases()[index].1).sum());
            });
        }
    }
    criterion.final_summary();
}
