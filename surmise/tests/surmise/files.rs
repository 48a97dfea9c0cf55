//! One test for each text file.

macro_rules! files {
    ($folder:ident by $runner:ident: $($name:ident),+) => {
        mod $folder {
            $(#[test]
            fn $name() {
                let text = include_str!(concat!(stringify!($folder), "/", stringify!($name), ".sir"));
                crate::$runner::check(text);
            })+
        }
    };
}

files!(passes by filetest: branches, dead_code, dead_stores, division, checked, atomics, spread, folding, hoisting, layout, loads,
    numbering, phis, ranges, selects, split_arithmetic, split_shifts, split_values);
files!(bugs by filetest: arithmetic_mode, folded_load_width, neighbouring_indices, reload_extension,
    shared_folded_load, store_before_throw);
files!(managed by managed: allocation, barriers, budgets, calls, checks, chains, dispatch, effects, escape,
    generalized, lazy_cells, monitors, peeling, read_barrier_baker, read_barrier_call, representation, threading,
    type_tests);
