//! The bundled programs.

pub struct Bundled {
    pub name: &'static str,
    pub source: &'static str,
    /// The argument of `main`, for which the interpreter takes about a second.
    pub size: i32,
}

macro_rules! bundle {
    ($($name:literal: $size:literal,)*) => {
        &[$(Bundled { name: $name, source: include_str!(concat!($name, ".cvm")), size: $size }),*]
    };
}

pub const ALL: &[Bundled] = bundle! {
    "shapes": 16000,
    "trees": 1000,
    "nbody": 80000,
    "pipeline": 6000,
    "sorting": 300000,
    "exceptions": 5000,
    "subclass": 10000,
    "evaluator": 400000,
};
