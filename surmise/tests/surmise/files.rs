//! One test for each text file.

macro_rules! files {
    ($folder:ident: $($name:ident),+) => {
        mod $folder {
            $(#[test]
            fn $name() {
                let text = include_str!(concat!(stringify!($folder), "/", stringify!($name), ".sir"));
                crate::filetest::check(text);
            })+
        }
    };
}

files!(passes: branches, dead_code, dead_stores, division, folding, hoisting, layout, loads,
    numbering, phis, ranges, selects, split_arithmetic, split_shifts, split_values);
files!(bugs: arithmetic_mode, folded_load_width, neighbouring_indices, reload_extension,
    shared_folded_load, store_before_throw);
